// Sorting by counting, for problems so small that only latency matters. A warp finds an element's
// rank as the number of items that precede it, so even one short row spreads over the whole GPU.

#include "kernels/cuda/sort_rows.cuh"

namespace grt {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kWarps = kThreads / 32;
constexpr int kItems = 2;  // Loads in flight, for each thread.
constexpr uint32_t kMaxLength = 4096;
constexpr size_t kMaxBlocks = 512;
static_assert(kMaxLength % (kThreads * kItems) == 0, "whole batches of keys must fit");

size_t block_count(const Rows &rows) { return rows.count * ceil_div(rows.length, kWarps); }

template <typename Key>
__global__ void __launch_bounds__(kThreads) rank_elements(Rows rows) {
  __shared__ Key row_keys[kMaxLength];
  const uint32_t row = blockIdx.x % rows.count;
  const uint32_t start = rows.offset(row, 0, rows.length);
  for (uint32_t first = threadIdx.x; first < rows.length; first += kThreads * kItems) {
    uint32_t offsets[kItems];
    Key keys[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      offsets[i] = start + min(first + i * kThreads, rows.length - 1) * rows.inner;
    }
    rows.load_keys(offsets, keys);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const uint32_t index = first + i * kThreads;
      row_keys[index] = rows.stays(row, index) ? rows.last_key() : keys[i];
    }
  }
  __syncthreads();

  const uint32_t index = blockIdx.x / rows.count * kWarps + threadIdx.x / 32;
  if (index >= rows.length) return;
  const Item<Key> item = {index, row_keys[index]};
  uint32_t before = 0;
#pragma unroll 4
  for (uint32_t other = threadIdx.x % 32; other < rows.length; other += 32) {
    before += Item<Key>{other, row_keys[other]} < item;
  }
  const uint32_t rank = warp_inclusive_sum(before);
  if (threadIdx.x % 32 == 31 && rank < rows.kept) rows.store(row, rank, item);
}

}  // namespace

bool suits_rank_sort(const Rows &rows) {
  return rows.length <= kMaxLength && block_count(rows) <= kMaxBlocks;
}

cudaError_t rank_sort(const Rows &rows, Arena &arena, cudaStream_t stream) {
  if (arena.measures()) return cudaSuccess;
  const auto kernel = rows.has_wide_keys() ? rank_elements<uint64_t> : rank_elements<uint32_t>;
  return launch(kernel, block_count(rows), kThreads, stream, rows);
}

}  // namespace grt
