// What ONNX's NonMaxSuppression needs before and after nms.cu.
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/complaint.cuh"
#include "kernels/nms.h"

namespace grt {
namespace {

__global__ void read_settings(const float *iou_threshold, const float *score_threshold,
                              grt_complainant complainant, grt_late_settings *late) {
  await_earlier_work();
  const float given = *iou_threshold;
  const bool is_valid = given >= 0 && given <= 1;
  *late = {is_valid ? fabsf(given) : 1, *score_threshold, UINT32_MAX};
  if (is_valid) return;
  if (grt_complaint *complaint = complain(complainant, GRT_BAD_IOU_THRESHOLD)) {
    complaint->threshold = given;
  }
}

// An image's rows follow those of the images before it, and so does its padding.
__global__ void write_rows(grt_nms_problem nms, const int64_t *kept_so_far, int64_t *rows,
                           int64_t *count) {
  await_earlier_work();
  const uint32_t slot = thread_index(), width = nms.max_output, box_set = nms.images_per_box_set;
  const uint32_t image = slot / width, rank = slot % width;
  if (image >= nms.images) return;
  const int64_t all = kept_so_far[nms.images - 1], so_far = kept_so_far[image];
  const int64_t kept = nms.kept_counts[image];
  const bool is_kept = rank < kept;
  int64_t *row = rows + 3 * (is_kept ? so_far - kept + rank : all + slot - so_far);
  row[0] = is_kept ? image / box_set : 0;
  row[1] = is_kept ? image % box_set : 0;
  row[2] = is_kept ? nms.kept_indices[slot] : 0;
  if (slot == 0) *count = all;
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_nms_settings(const float *iou_threshold, const float *score_threshold,
                                        grt_complainant complainant, grt_late_settings *out_late,
                                        void *stream) {
  return grt::finish(grt::launch_chained(grt::read_settings, {1, 1}, stream, iou_threshold,
                                         score_threshold, complainant, out_late));
}

grt_launch_result grt_cuda_nms_rows(const grt_nms_problem *nms, const int64_t *kept_so_far,
                                    int64_t *out_rows, int64_t *out_count, void *stream) {
  const grt::Grid grid = grt::thread_for_each(nms->images * nms->max_output);
  return grt::finish(
      grt::launch_chained(grt::write_rows, grid, stream, *nms, kept_so_far, out_rows, out_count));
}
