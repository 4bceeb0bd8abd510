// The passes of detection.h, item by item. These are TVM's rules, shared by CPU and GPU.
#ifndef GRT_KERNELS_DETECTION_PASSES_H
#define GRT_KERNELS_DETECTION_PASSES_H

#include "kernels/class_passes.h"
#include "kernels/row_passes.h"

// `kind` is the pass's own. It is apart so that a caller can make it a constant.
GRT_KERNEL_INLINE void grt_pass_item(grt_pass_kind kind, const grt_pass *pass, size_t image,
                                     size_t item) {
  const size_t i = image * pass->items + item;
  switch (kind) {
    case GRT_PASS_EXTRACT_SCORES:
      grt_extract_score(pass, image, item);
      break;
    case GRT_PASS_GATHER_BOXES:
      grt_gather_box(&pass->rows, image, item);
      break;
    case GRT_PASS_CHOOSE_UNCOVERED:
      pass->choices[i] = grt_choose_uncovered(&pass->rows, image, item);
      break;
    case GRT_PASS_CHOOSE_SURVIVORS:
      pass->choices[i] = grt_choose_survivor(&pass->rows, image, item);
      break;
    case GRT_PASS_FINISH_ROWS:
      grt_finish_rows(pass, image, item);
      break;
    case GRT_PASS_MASK_TAILS:
      grt_mask_tail(&pass->classes, image, item);
      break;
    case GRT_PASS_CHOOSE_SELECTED:
      pass->choices[i] = grt_choose_selected(&pass->classes, image, item);
      break;
    case GRT_PASS_WRITE_SELECTED:
      grt_write_selected(&pass->classes, i);
      break;
    case GRT_PASS_KINDS:
      break;
  }
}

#endif
