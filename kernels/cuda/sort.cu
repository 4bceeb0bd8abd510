// Sorting and top-k on the GPU: chooses a method by the shape alone.

#include <algorithm>

#include "kernels/cuda/sort_rows.cuh"

namespace grt {
namespace {

constexpr unsigned kThreads = 256;

// Rough times in picoseconds, fitted to an H200's on rows of 2^11 to 2^24 elements. What they
// estimate only chooses among methods that give the same answer.
constexpr size_t kTileTime = 18;                 // For an item.
constexpr size_t kMergeLevelTime = 16;           // For an item, at each doubling of its run.
constexpr size_t kRadixPassTime = 8;             // For an element, in each pass.
constexpr size_t kRadixLaunchTime = 11'000'000;  // For a pass.
constexpr size_t kSelectTime = 8;                // For an element.
constexpr size_t kSelectRowTime = 500;  // For an element of the row, while one block reads it all.
constexpr size_t kSelectLaunchTime = 25'000'000;  // For the passes of many blocks instead.

constexpr size_t kMinSelectedRatio = 4;  // Of a row's length to the ranks that are wanted.

size_t merge_time(const Rows &rows, size_t length) {
  const size_t levels = bits_to_count(ceil_div(length, kSortTile));
  const size_t merging = kMergeLevelTime * levels * std::min(rows.kept, kSortTile) / kSortTile;
  const size_t time = rows.count * length * (kTileTime + merging);
  return rows.has_wide_keys() ? time * 3 / 2 : time;
}

// A pass sorts by a byte of the key or of the row's number. Loading and storing count as one more.
size_t radix_time(const Rows &rows) {
  const size_t passes = rows.sort.type.size + ceil_div(bits_to_count(rows.count), 8) + 1;
  return passes * (kRadixLaunchTime + rows.elements() * kRadixPassTime);
}

size_t select_time(const Rows &rows) {
  return std::min(rows.length * kSelectRowTime, kSelectLaunchTime) + rows.elements() * kSelectTime +
         merge_time(rows, rows.kept);
}

using Method = cudaError_t (*)(const Rows &, Arena &, cudaStream_t);

Method choose_method(const Rows &rows) {
  if (suits_rank_sort(rows)) return rank_sort;
  if (rows.length <= kSortTile) return merge_sort;
  const size_t merge = merge_time(rows, rows.length), radix = radix_time(rows);
  if (rows.length / rows.kept >= kMinSelectedRatio && select_time(rows) < std::min(merge, radix)) {
    return select_and_sort;
  }
  if (merge < radix) return merge_sort;
  return radix_sort;
}

cudaError_t clear_outputs(const grt_sort_problem &sort, cudaStream_t stream) {
  const size_t count = sort.outer * sort.k * sort.inner;
  if (sort.values) GRT_CUDA_TRY(cudaMemsetAsync(sort.values, 0, count * sort.type.size, stream));
  if (!sort.indices) return cudaSuccess;
  return cudaMemsetAsync(sort.indices, 0, count * sort.index_type.size, stream);
}

cudaError_t sort_rows(const grt_sort_problem &sort, Arena &arena, cudaStream_t stream) {
  if (sort.k > sort.length && !arena.measures()) GRT_CUDA_TRY(clear_outputs(sort, stream));
  const Rows rows(sort);
  if (rows.count == 0 || rows.kept == 0) return cudaSuccess;
  return choose_method(rows)(rows, arena, stream);
}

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
