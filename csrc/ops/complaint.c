#include "ops/complaint.h"

#include <inttypes.h>

#include "ops/nms.h"

grt_status grt_index_out_of_range(int64_t index, size_t extent) {
  return grt_fail(GRT_OUT_OF_RANGE, "index %" PRId64 " is out of range for an axis of extent %zu",
                  index, extent);
}

grt_status grt_complaint_status(const grt_complaint *complaint) {
  switch (complaint->kind) {
    case GRT_BAD_INDEX:
      return grt_index_out_of_range(complaint->index, complaint->extent);
    case GRT_BAD_IOU_THRESHOLD:
      return grt_nms_set_iou_threshold(&(grt_nms_problem){0}, complaint->threshold);
    default:
      return GRT_OK;
  }
}
