// Sorting on the GPU, by one of two methods.
//
// Small problems and short rows take one launch, in which each element counts those that precede
// it. The rest go through CUB's radix sort, all rows at once, as 32-bit digits paired with
// positions: by the key's lower half, then by its upper half, then by the row. Each stage is
// stable, so this one instantiation serves every type and shape. (CUB's segmented sorts either
// wait for the host or give a whole row to one block.)

#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/common.cuh"
#include "kernels/sort.h"
#include "kernels/sort_key.h"

namespace grt {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kRankTile = 8 * kThreads;  // Keys in shared memory at a time.
constexpr unsigned kRankLanes = 16;           // Threads that share an element of a longer row.
constexpr size_t kShortRow = 256;             // Rows up to this are ranked, however many.
constexpr size_t kRankMaxPairs = 1 << 26;     // Longer ones, up to this many comparisons in all.

// A position is an element's offset in the whole array.
__host__ __device__ uint32_t element_count(const grt_sort_problem &sort) {
  return static_cast<uint32_t>(sort.outer * sort.length);
}

__device__ uint64_t load_bits(const grt_sort_problem &sort, uint32_t position) {
  return grt_load_bits(sort.data, sort.type.size, position);
}

__device__ uint64_t load_key(const grt_sort_problem &sort, uint32_t position) {
  return grt_sort_key(load_bits(sort, position), sort.type, sort.descending);
}

__device__ void store(const grt_sort_problem &sort, uint32_t position, uint64_t bits,
                      uint32_t index) {
  if (sort.values) grt_store_bits(sort.values, sort.type.size, position, bits);
  if (sort.indices) grt_store_index(sort.indices, sort.index_type, position, index);
}

// A block places kThreads / lanes consecutive elements. The rows that they belong to pass through
// shared memory, and the `lanes` neighbouring threads of an element each compare a share.
template <typename Key>
__global__ void __launch_bounds__(kThreads) rank_sort(grt_sort_problem sort, uint32_t lanes) {
  __shared__ Key tile[kRankTile];
  const uint32_t length = sort.length;
  const uint32_t first = blockIdx.x * (kThreads / lanes);
  const uint32_t last = min(first + kThreads / lanes, element_count(sort)) - 1;
  const uint32_t rows_end = (last / length + 1) * length;

  // Threads past the end repeat the last element, so that all reach the barriers and shuffles.
  const uint32_t assigned = first + threadIdx.x / lanes;
  const uint32_t position = min(assigned, last);
  const uint32_t lane = threadIdx.x % lanes;
  const uint32_t row = position / length;
  const uint32_t row_begin = row * length;
  const uint32_t sorted_end = row_begin + grt_sort_row_count(&sort, row);
  const Key key = load_key(sort, position);

  uint32_t rank = 0;
  for (uint32_t base = first / length * length; base < rows_end; base += kRankTile) {
    const uint32_t tile_end = min(base + kRankTile, rows_end);
    for (uint32_t other = base + threadIdx.x; other < tile_end; other += kThreads) {
      tile[other - base] = load_key(sort, other);
    }
    __syncthreads();
    const uint32_t end = min(tile_end, sorted_end);
#pragma unroll 4
    for (uint32_t other = max(base, row_begin) + lane; other < end; other += lanes) {
      const Key other_key = tile[other - base];
      rank += (other_key < key) | ((other_key == key) & (other < position));
    }
    __syncthreads();
  }
  for (uint32_t step = lanes / 2; step > 0; step /= 2) rank += __shfl_xor_sync(~0u, rank, step);

  if (lane == 0 && assigned == position) {
    const uint32_t target = position < sorted_end ? row_begin + rank : position;
    store(sort, target, load_bits(sort, position), position - row_begin);
  }
}

enum class Stage { kLowerHalf, kUpperHalf, kRow };

// Writes the digits that a stage sorts by, in the order that the stage before left `positions` in.
__global__ void load_digits(grt_sort_problem sort, Stage stage, uint32_t *digits,
                            uint32_t *positions) {
  const uint32_t i = thread_index();
  if (i >= element_count(sort)) return;
  if (stage == Stage::kLowerHalf) positions[i] = i;
  const uint32_t position = positions[i];
  const uint32_t length = sort.length;
  if (stage == Stage::kRow) {
    digits[i] = position / length;
    return;
  }
  // With the greatest key, the elements past a row's count stay last, and in order.
  const bool stays =
      sort.counts && position % length >= grt_sort_row_count(&sort, position / length);
  const uint64_t key = stays ? grt_all_bits(sort.type.size) : load_key(sort, position);
  digits[i] = stage == Stage::kLowerHalf ? key : key >> 32;
}

// `keys` is optional: the sorted keys, which spare most values a scattered read.
__global__ void store_sorted(grt_sort_problem sort, const uint32_t *keys,
                             const uint32_t *positions) {
  const uint32_t i = thread_index();
  if (i >= element_count(sort)) return;
  const uint32_t position = positions[i];
  uint64_t bits;
  if (!keys || !grt_sort_key_invert(keys[i], sort.type, sort.descending, &bits)) {
    bits = load_bits(sort, position);
  }
  store(sort, i, bits, position % static_cast<uint32_t>(sort.length));
}

// A sort, with its method chosen and its scratch carved.
class Sorter {
 public:
  explicit Sorter(const grt_sort_problem &sort) : sort_(sort), count_(element_count(sort)) {}

  cudaError_t reserve(Arena &arena) {
    if (ranks()) return cudaSuccess;
    for (int side = 0; side < 2; ++side) {
      digits_.d_buffers[side] = arena.take<uint32_t>(count_);
      positions_.d_buffers[side] = arena.take<uint32_t>(count_);
    }
    // CUB would report a driver that is too old as an invalid device. This call names the cause.
    int device;
    GRT_CUDA_TRY(cudaGetDevice(&device));
    // No stage has more than 32 bits, and fewer never need more storage.
    GRT_CUDA_TRY(cub::DeviceRadixSort::SortPairs(nullptr, storage_size_, digits_, positions_,
                                                 static_cast<int>(count_)));
    storage_ = arena.take<char>(storage_size_);
    return cudaSuccess;
  }

  cudaError_t run(cudaStream_t stream) { return ranks() ? run_rank(stream) : run_radix(stream); }

 private:
  bool ranks() const { return sort_.length <= kShortRow || count_ * sort_.length <= kRankMaxPairs; }

  cudaError_t run_rank(cudaStream_t stream) const {
    const uint32_t lanes = sort_.length <= kShortRow ? 1 : kRankLanes;
    const auto kernel = sort_.type.size > 4 ? rank_sort<uint64_t> : rank_sort<uint32_t>;
    return launch(kernel, ceil_div(count_, kThreads / lanes), kThreads, stream, sort_, lanes);
  }

  cudaError_t run_radix(cudaStream_t stream) {
    const bool wide = sort_.type.size > 4;
    int row_bits = 0;
    while ((sort_.outer - 1) >> row_bits) ++row_bits;
    GRT_CUDA_TRY(run_stage(Stage::kLowerHalf, wide ? 32 : 8 * sort_.type.size, stream));
    if (wide) GRT_CUDA_TRY(run_stage(Stage::kUpperHalf, 32, stream));
    if (row_bits > 0) GRT_CUDA_TRY(run_stage(Stage::kRow, row_bits, stream));
    const bool digits_are_keys = !wide && row_bits == 0 && !sort_.counts;
    return launch(store_sorted, ceil_div(count_, kThreads), kThreads, stream, sort_,
                  digits_are_keys ? digits_.Current() : nullptr, positions_.Current());
  }

  cudaError_t run_stage(Stage stage, int bits, cudaStream_t stream) {
    GRT_CUDA_TRY(launch(load_digits, ceil_div(count_, kThreads), kThreads, stream, sort_, stage,
                        digits_.Current(), positions_.Current()));
    return cub::DeviceRadixSort::SortPairs(storage_, storage_size_, digits_, positions_,
                                           static_cast<int>(count_), 0, bits, stream);
  }

  const grt_sort_problem sort_;
  const size_t count_;
  cub::DoubleBuffer<uint32_t> digits_, positions_;
  void *storage_ = nullptr;
  size_t storage_size_ = 0;
};

// The sum of a negative key and the length cannot overflow.
template <typename Key>
__device__ void wrap_key(const grt_sort_by_key_problem &sort, void *wrapped, uint32_t i) {
  const Key key = static_cast<const Key *>(sort.keys)[i];
  static_cast<Key *>(wrapped)[i] = key < 0 ? key + static_cast<Key>(sort.length) : key;
}

__global__ void wrap_keys(grt_sort_by_key_problem sort, void *wrapped) {
  const uint32_t i = thread_index();
  if (i >= sort.length) return;
  const bool wide = sort.key_type.size == 8;
  if (sort.key_type.kind == GRT_SCALAR_FLOAT) {
    wide ? wrap_key<double>(sort, wrapped, i) : wrap_key<float>(sort, wrapped, i);
  } else {
    wide ? wrap_key<int64_t>(sort, wrapped, i) : wrap_key<int32_t>(sort, wrapped, i);
  }
}

__global__ void gather_values(grt_sort_by_key_problem sort, const uint32_t *order) {
  const uint32_t i = thread_index();
  if (i >= sort.length) return;
  grt_store_bits(sort.sorted_values, sort.value_size, i,
                 grt_load_bits(sort.values, sort.value_size, order[i]));
}

// Each of these carves its scratch from `arena` and, unless that only measures, queues the work.

cudaError_t sort_rows(const grt_sort_problem &sort, Arena &arena, cudaStream_t stream) {
  Sorter sorter(sort);
  GRT_CUDA_TRY(sorter.reserve(arena));
  return arena.measures() ? cudaSuccess : sorter.run(stream);
}

cudaError_t sort_by_key(const grt_sort_by_key_problem &sort, Arena &arena, cudaStream_t stream) {
  const bool wraps = sort.wrap_negative;
  void *const wrapped = arena.take<char>(wraps ? sort.length * sort.key_type.size : 0);
  uint32_t *const order = arena.take<uint32_t>(sort.length);

  grt_sort_problem keys = {};
  keys.data = wraps ? wrapped : sort.keys;
  keys.type = sort.key_type;
  keys.outer = keys.inner = 1;
  keys.length = keys.k = sort.length;
  keys.values = sort.sorted_keys;
  keys.indices = order;
  keys.index_type = {GRT_SCALAR_UNSIGNED, sizeof *order};
  if (arena.measures()) return sort_rows(keys, arena, stream);

  const size_t blocks = ceil_div(sort.length, kThreads);
  if (wraps) GRT_CUDA_TRY(launch(wrap_keys, blocks, kThreads, stream, sort, wrapped));
  GRT_CUDA_TRY(sort_rows(keys, arena, stream));
  return launch(gather_values, blocks, kThreads, stream, sort, order);
}

template <typename Problem>
grt_launch_result measure(cudaError_t (*method)(const Problem &, Arena &, cudaStream_t),
                          const Problem &problem, size_t *out_size) {
  Arena arena;
  const cudaError_t error = method(problem, arena, nullptr);
  *out_size = arena.size();
  return finish(error);
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_sort_scratch(const grt_sort_problem *sort, size_t *out_size) {
  return grt::measure(grt::sort_rows, *sort, out_size);
}

grt_launch_result grt_cuda_sort(const grt_sort_problem *sort, void *scratch, void *stream) {
  grt::Arena arena(scratch);
  return grt::finish(grt::sort_rows(*sort, arena, static_cast<cudaStream_t>(stream)));
}

grt_launch_result grt_cuda_sort_by_key_scratch(const grt_sort_by_key_problem *sort,
                                               size_t *out_size) {
  return grt::measure(grt::sort_by_key, *sort, out_size);
}

grt_launch_result grt_cuda_sort_by_key(const grt_sort_by_key_problem *sort, void *scratch,
                                       void *stream) {
  grt::Arena arena(scratch);
  return grt::finish(grt::sort_by_key(*sort, arena, static_cast<cudaStream_t>(stream)));
}
