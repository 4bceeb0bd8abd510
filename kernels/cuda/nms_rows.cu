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

constexpr unsigned kThreads = 128;

// A block takes one image. Its rows follow those of the images before it, and so does its padding.
__global__ void write_rows(grt_nms_problem nms, int64_t *rows, int64_t *count) {
  __shared__ uint32_t kept_before, kept_in_all;
  if (threadIdx.x == 0) kept_before = kept_in_all = 0;
  await_earlier_work();
  __syncthreads();
  const uint32_t image = blockIdx.x, width = nms.max_output;
  uint32_t before = 0, all = 0;
  for (uint32_t i = threadIdx.x; i < nms.images; i += kThreads) {
    all += nms.kept_counts[i];
    if (i < image) before += nms.kept_counts[i];
  }
  if (before) atomicAdd(&kept_before, before);
  if (all) atomicAdd(&kept_in_all, all);
  __syncthreads();
  const uint32_t kept = nms.kept_counts[image], box_set = nms.images_per_box_set;
  for (uint32_t rank = threadIdx.x; rank < width; rank += kThreads) {
    const bool is_kept = rank < kept;
    const uint32_t slot = image * width + rank;
    int64_t *row =
        rows + 3 * (is_kept ? kept_before + rank : kept_in_all + slot - kept_before - kept);
    row[0] = is_kept ? image / box_set : 0;
    row[1] = is_kept ? image % box_set : 0;
    row[2] = is_kept ? nms.kept_indices[slot] : 0;
  }
  if (thread_index() == 0) *count = kept_in_all;
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_nms_settings(const float *iou_threshold, const float *score_threshold,
                                        grt_complainant complainant, grt_late_settings *out_late,
                                        void *stream) {
  return grt::finish(grt::launch_chained(grt::read_settings, {1, 1}, stream, iou_threshold,
                                         score_threshold, complainant, out_late));
}

grt_launch_result grt_cuda_nms_rows(const grt_nms_problem *nms, int64_t *out_rows,
                                    int64_t *out_count, void *stream) {
  const grt::Grid grid = {static_cast<unsigned>(nms->images), grt::kThreads};
  return grt::finish(grt::launch_chained(grt::write_rows, grid, stream, *nms, out_rows, out_count));
}
