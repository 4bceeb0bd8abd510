// Kernels that take indices. Each thread writes one unit of the output.
#include "kernels/array.h"
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/complaint.cuh"
#include "kernels/cuda/positions.cuh"
#include "kernels/cuda/units.cuh"

namespace grt {
namespace {

constexpr int32_t kNowhere = -1;

struct Job {
  grt_indexing_arrays arrays;
  grt_complainant complainant;
  uint32_t units, length, taps, depth;
  Divisor inner, count;  // The first is in units.
  uint32_t extents[GRT_MAX_AXES];

  // A tuple's position along its axes taken as one, or kNowhere.
  __device__ int32_t place_of(uint32_t tuple) const {
    uint32_t place = 0;
    for (uint32_t axis = 0; axis < depth; ++axis) {
      const int64_t index = arrays.indices[tuple * depth + axis];
      const uint64_t position = static_cast<uint64_t>(index) + (index < 0 ? extents[axis] : 0);
      if (position >= extents[axis]) {
        if (grt_complaint *complaint = complain(complainant, GRT_BAD_INDEX)) {
          complaint->index = index;
          complaint->extent = extents[axis];
        }
        return kNowhere;
      }
      place = place * extents[axis] + static_cast<uint32_t>(position);
    }
    return static_cast<int32_t>(place);
  }

  template <typename Unit>
  __device__ Unit read(uint32_t matrix, int32_t place, uint32_t column) const {
    if (place == kNowhere) return {};
    return static_cast<const Unit *>(arrays.x)[(matrix * length + place) * inner.value() + column];
  }
};

template <typename Unit>
__global__ void gather(Job job, bool has_index_each) {
  await_earlier_work();
  const uint32_t i = thread_index();
  if (i >= job.units) return;
  const auto [rows, column] = job.inner.divide(i);
  const auto [matrix, row] = job.count.divide(rows);
  static_cast<Unit *>(job.arrays.y)[i] =
      job.read<Unit>(matrix, job.place_of(has_index_each ? i : row), column);
}

__global__ void interpolate(Job job) {
  await_earlier_work();
  if (thread_index() >= job.units) return;
  const auto [rows, column] = job.inner.divide(thread_index());
  const auto [matrix, row] = job.count.divide(rows);
  const auto *weights = static_cast<const float *>(job.arrays.more);
  float sum = 0;
  for (uint32_t tap = row * job.taps; tap < (row + 1) * job.taps; ++tap) {
    sum += weights[tap] * job.read<float>(matrix, job.place_of(tap), column);
  }
  static_cast<float *>(job.arrays.y)[thread_index()] = sum;
}

__global__ void find_last_updates(Job job, int32_t *last_updates) {
  await_earlier_work();
  if (thread_index() >= job.count.value()) return;
  const int32_t place = job.place_of(thread_index());
  if (place != kNowhere) atomicMax(&last_updates[place], static_cast<int32_t>(thread_index()));
}

template <typename Unit>
__global__ void take_updates(Job job, const int32_t *last_updates) {
  await_earlier_work();
  const uint32_t i = thread_index();
  if (i >= job.units) return;
  const auto [row, column] = job.inner.divide(i);
  const int32_t update = last_updates[row];
  static_cast<Unit *>(job.arrays.y)[i] =
      update == kNowhere
          ? static_cast<const Unit *>(job.arrays.x)[i]
          : static_cast<const Unit *>(job.arrays.more)[update * job.inner.value() + column];
}

cudaError_t index(const grt_indexing_problem &problem, Job job, int32_t *last_updates,
                  void *stream) {
  const grt_around_axis &around = problem.around;
  const bool moves_rows = problem.kind == GRT_GATHER || problem.kind == GRT_SCATTER;
  const size_t row_bytes = around.inner * problem.size;
  const size_t unit = moves_rows ? widest_unit(row_bytes) : problem.size;
  const size_t rows = around.outer * (problem.kind == GRT_SCATTER ? around.length : problem.count);
  job.units = static_cast<uint32_t>(rows * row_bytes / unit);
  job.length = static_cast<uint32_t>(around.length);
  job.taps = static_cast<uint32_t>(problem.taps);
  job.depth = static_cast<uint32_t>(problem.tuples.depth);
  job.inner = Divisor(row_bytes / unit);
  job.count = Divisor(problem.count);
  for (size_t i = 0; i < job.depth; ++i) {
    job.extents[i] = static_cast<uint32_t>(problem.tuples.extents[i]);
  }
  const Grid grid = thread_for_each(job.units);
  if (problem.kind == GRT_INTERPOLATE) return launch_chained(interpolate, grid, stream, job);
  if (problem.kind != GRT_SCATTER) {
    return with_unit(unit, [&](auto example) {
      return launch_chained(gather<decltype(example)>, grid, stream, job, !moves_rows);
    });
  }
  GRT_CUDA_TRY(cudaMemsetAsync(last_updates, kNowhere, rows * sizeof *last_updates,
                               static_cast<cudaStream_t>(stream)));
  if (problem.count) {
    GRT_CUDA_TRY(launch_chained(find_last_updates, thread_for_each(problem.count), stream, job,
                                last_updates));
  }
  return with_unit(unit, [&](auto example) {
    return launch_chained(take_updates<decltype(example)>, grid, stream, job, last_updates);
  });
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_index(const grt_indexing_problem *indexing, grt_indexing_arrays arrays,
                                 grt_complainant complainant, void *scratch, void *stream) {
  return grt::finish(
      grt::index(*indexing, {arrays, complainant}, static_cast<int32_t *>(scratch), stream));
}
