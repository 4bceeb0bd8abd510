// Greedy non-maximum suppression, with one answer on every device.
//
// Each image is on its own. Its candidates are the pairs (box, class), numbered box x classes +
// class. Those that pass the score threshold are ranked in sort.h's descending order, so ties go to
// the lower number, and the best `top_k` remain. In that order, a candidate is kept unless it
// overlaps (box.h) a rival that was kept before it. Work stops when `max_output` are kept.
#ifndef GRT_KERNELS_NMS_H
#define GRT_KERNELS_NMS_H

#include <stdbool.h>

#include "kernels/box.h"
#include "kernels/complaint.h"
#include "kernels/launch.h"
#include "kernels/scalar.h"
#include "kernels/sort.h"

#ifdef __cplusplus
extern "C" {
#endif

// Of one image.
#define GRT_NMS_MAX_CANDIDATES INT32_MAX

// Settings that only the GPU knows when a launch is queued.
typedef struct {
  float iou_threshold, score_threshold;  // These replace the problem's.
  uint32_t max_kept;                     // A further limit, which may be 0.
} grt_late_settings;

// All arrays are dense, and aligned only to their element. No extent is 0.
typedef struct {
  size_t images, boxes_per_image, classes;

  const void *boxes;    // [images / images_per_box_set, boxes_per_image, 4]
  grt_scalar box_type;  // A float, which is rounded to float32 before all else.
  grt_box_format box_format;
  size_t images_per_box_set;  // So many consecutive images use the same boxes. Usually 1.

  const void *scores;     // [images, boxes_per_image, classes]
  grt_scalar score_type;  // A float. Scores are ranked at their full precision.
  bool has_score_threshold;
  double score_threshold;  // Only scores above it pass, which NaN never is.

  // Two candidates are rivals if they have the same class, unless that is ignored, and the same
  // group, if there are groups.
  bool ignore_classes;
  const void *groups;  // Optional, [images, boxes_per_image]. Compared as bits.
  int group_size;      // 1, 2, 4 or 8 bytes.

  float iou_threshold;  // From 0 to 1.
  grt_rounding rounding;
  size_t top_k;                   // From 1 to the number of candidates.
  size_t max_output;              // At least 1. It may exceed the number of candidates.
  const grt_late_settings *late;  // Optional, and only for a launcher: in device memory.

  // The kept candidates by rank, then padding. Each is optional, and is [images, max_output].
  int64_t *kept_indices;  // The box's position in its image. Padded with -1.
  int64_t *kept_classes;  // Padded with -1.
  void *kept_scores;      // Of `score_type`. Padded with 0.
  void *kept_boxes;       // With a last axis of 4, exactly as they were given. Padded with 0.
  // [images]. For a launcher this may be mapped host memory: each is written once, and never read.
  int64_t *kept_counts;
} grt_nms_problem;

// `scratch` is aligned to 64 bytes and sized for the same number of threads.
size_t grt_cpu_nms_scratch(const grt_nms_problem *nms, int threads);
void grt_cpu_nms(const grt_nms_problem *nms, void *scratch, const grt_parallel_for *parallel);

// Launchers: see launch.h, and call them through cuda/launchers.h.
grt_launch_result grt_cuda_nms_scratch(const grt_nms_problem *nms, size_t *out_size);
grt_launch_result grt_cuda_nms(const grt_nms_problem *nms, void *scratch, void *stream);

// Reads two thresholds in device memory, and complains of one for the IoU that is not from 0 to 1.
grt_launch_result grt_cuda_nms_settings(const float *iou_threshold, const float *score_threshold,
                                        grt_complainant complainant, grt_late_settings *out_late,
                                        void *stream);

// Lists what `nms` has kept as ONNX does: rows of box set, image within it, and box. Zeros follow,
// up to `images` x `max_output` rows. `kept_so_far` has the running sums of its counts.
grt_launch_result grt_cuda_nms_rows(const grt_nms_problem *nms, const int64_t *kept_so_far,
                                    int64_t *out_rows, int64_t *out_count, void *stream);

#ifdef __cplusplus
}
#endif

#endif
