// Top-k by radix selection: finds a bound that a row's wanted items and few others are under,
// collects those, and sorts them.
//
// A pass over the row counts one digit of the items that match the bound so far, and so settles
// that digit of the bound. The digits of the index follow those of the key, so equal keys need no
// rule of their own. Passes stop once the items under the bound fit: usually after one or two.

#include <algorithm>

#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/sort_rows.cuh"

namespace grt {
namespace {

constexpr unsigned kThreads = 512;
constexpr int kItems = 8;  // Loads in flight, for each thread.
constexpr uint32_t kBatch = kThreads * kItems;
constexpr int kDigitBits = 11;
constexpr uint32_t kBins = 1 << kDigitBits;
constexpr int kBinsPerThread = kBins / kThreads;

// Blocks share a row only if it is longer than this, and until there are about so many in all.
constexpr size_t kMaxUnsharedLength = 65536;
constexpr size_t kBlocksWanted = 512;

// Room for unwanted candidates: a part of the row, within limits. More saves passes, and less
// saves sorting.
constexpr size_t kSlackDivisor = 64;
constexpr size_t kMaxSlack = 1024;

// The bits of an item that a pass counts: from `low` up to `high`, of the key or the index.
struct Digit {
  bool of_index;
  int high;

  __host__ __device__ int low() const { return high > kDigitBits ? high - kDigitBits : 0; }

  __host__ __device__ Digit next(int index_bits) const {
    return low() > 0 ? Digit{of_index, low()} : Digit{true, index_bits};
  }
};

// How far the search of a row has come. All zeros at the start.
template <typename Key>
struct Search {
  Item<Key> prefix;   // The bound's settled bits.
  Item<Key> settled;  // Their mask.
  uint32_t below;     // How many items are less than all that match the prefix.
  bool done;
};

// What the blocks that share a row have in common. All zeros at the start.
template <typename Key>
struct SharedRow {
  uint32_t bins[kBins];
  Search<Key> search;
  uint32_t arrivals;
};

// One block's part in the search of a row: every `parts`-th batch of it.
template <typename Key>
class Selector {
 public:
  struct Storage {
    uint32_t bins[kBins];
    uint32_t warp_sums[kThreads / 32];
    Search<Key> search;
  };

  __device__ Selector(const Rows &rows, Candidates<Key> candidates, Storage &storage)
      : rows_(rows),
        candidates_(candidates),
        storage_(storage),
        row_(blockIdx.x % rows.count),
        part_(blockIdx.x / rows.count),
        parts_(gridDim.x / rows.count),
        sorted_(grt_sort_row_count(&rows.sort, row_)),
        end_(max(sorted_, rows.kept)) {}

  __device__ uint32_t row() const { return row_; }
  __device__ uint32_t parts() const { return parts_; }

  // Fills the bins in the storage.
  __device__ void count(Search<Key> search, Digit digit) {
    for (uint32_t bin = threadIdx.x; bin < kBins; bin += kThreads) storage_.bins[bin] = 0;
    __syncthreads();
    const int low = digit.low();
    const uint32_t mask = (1u << (digit.high - low)) - 1;
    for_each_batch([&](const Item<Key>(&items)[kItems]) {
#pragma unroll
      for (const Item<Key> &item : items) {
        const bool matches = (item.index < end_) &
                             ((item.key & search.settled.key) == search.prefix.key) &
                             ((item.index & search.settled.index) == search.prefix.index);
        const Key field = digit.of_index ? item.index : item.key;
        if (matches) atomicAdd(&storage_.bins[field >> low & mask], 1);
      }
    });
    __syncthreads();
  }

  // Settles a digit, given the whole row's bins in the storage.
  __device__ Search<Key> settle(Search<Key> search, Digit digit) {
    const uint32_t *const bins = storage_.bins + threadIdx.x * kBinsPerThread;
    uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < kBinsPerThread; ++i) sum += bins[i];
    const uint32_t sum_in_warp = warp_inclusive_sum(sum);
    if (threadIdx.x % 32 == 31) storage_.warp_sums[threadIdx.x / 32] = sum_in_warp;
    __syncthreads();
    search.below += sum_in_warp - sum;
    for (uint32_t warp = 0; warp < threadIdx.x / 32; ++warp) {
      search.below += storage_.warp_sums[warp];
    }

    // One thread has the bin of the last wanted item.
    if (search.below < rows_.kept && rows_.kept <= search.below + sum) {
      int i = 0;
      while (search.below + bins[i] < rows_.kept) search.below += bins[i++];
      search.done = search.below + bins[i] <= candidates_.capacity;
      const Key bin = threadIdx.x * kBinsPerThread + i;
      if (digit.of_index) {
        search.prefix.index |= bin << digit.low();
        search.settled.index = ~0u << digit.low();
      } else {
        search.prefix.key |= bin << digit.low();
        search.settled.key = ~Key{0} << digit.low();
      }
      storage_.search = search;
    }
    __syncthreads();
    return storage_.search;
  }

  // Appends the items up to the bound to the row's candidates, which `count` counts.
  __device__ void collect(Search<Key> search, uint32_t *count) const {
    const Item<Key> bound = {search.prefix.index | ~search.settled.index,
                             search.prefix.key | ~search.settled.key};
    const auto passes = [&](Item<Key> item) { return (item.index < end_) & !(bound < item); };
    for_each_batch([&](const Item<Key>(&items)[kItems]) {
      uint32_t found = 0;
#pragma unroll
      for (const Item<Key> &item : items) found += passes(item);
      if (!__any_sync(~0u, found)) return;
      const uint32_t found_in_warp = warp_inclusive_sum(found);
      const uint32_t start = threadIdx.x % 32 == 31 ? atomicAdd(count, found_in_warp) : 0;
      Item<Key> *target = candidates_.items + row_ * candidates_.capacity +
                          (__shfl_sync(~0u, start, 31) + found_in_warp - found);
#pragma unroll
      for (const Item<Key> &item : items) {
        if (passes(item)) *target++ = item;
      }
    });
  }

 private:
  // Calls `visit` in all threads alike. The last batch has indices from end_ on.
  template <typename Visit>
  __device__ void for_each_batch(Visit visit) const {
    const uint32_t start = rows_.offset(row_, 0, rows_.length);
    const Key last_key = rows_.last_key();
    for (uint32_t first = part_ * kBatch; first < end_; first += parts_ * kBatch) {
      Item<Key> items[kItems];
      uint32_t offsets[kItems];
      Key keys[kItems];
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        items[i].index = first + i * kThreads + threadIdx.x;
        offsets[i] = start + min(items[i].index, end_ - 1) * rows_.inner;
      }
      rows_.load_keys(offsets, keys);
#pragma unroll
      for (int i = 0; i < kItems; ++i) items[i].key = items[i].index < sorted_ ? keys[i] : last_key;
      visit(items);
    }
  }

  const Rows &rows_;
  const Candidates<Key> candidates_;
  Storage &storage_;
  const uint32_t row_, part_, parts_;
  const uint32_t sorted_;  // The row's count.
  const uint32_t end_;     // No later element is wanted.
};

// The whole selection, with a block for each row.
template <typename Key>
__global__ void __launch_bounds__(kThreads)
    select_rows(Rows rows, Candidates<Key> candidates, Digit digit, int index_bits) {
  __shared__ typename Selector<Key>::Storage storage;
  __shared__ uint32_t count;
  if (threadIdx.x == 0) count = 0;
  Selector<Key> selector(rows, candidates, storage);
  Search<Key> search = {};
  for (; !search.done; digit = digit.next(index_bits)) {
    selector.count(search, digit);
    search = selector.settle(search, digit);
  }
  selector.collect(search, &count);
  __syncthreads();
  if (threadIdx.x == 0) candidates.counts[selector.row()] = count;
}

// One pass over shared rows. The last block to arrive settles the digit, so none waits for another.
template <typename Key>
__global__ void __launch_bounds__(kThreads)
    settle_digit(Rows rows, Candidates<Key> candidates, SharedRow<Key> *shared_rows, Digit digit) {
  __shared__ typename Selector<Key>::Storage storage;
  await_earlier_work();
  Selector<Key> selector(rows, candidates, storage);
  SharedRow<Key> &shared = shared_rows[selector.row()];
  Search<Key> search = shared.search;
  if (search.done) return;

  selector.count(search, digit);
  for (uint32_t bin = threadIdx.x; bin < kBins; bin += kThreads) {
    if (storage.bins[bin]) atomicAdd(&shared.bins[bin], storage.bins[bin]);
  }
  __threadfence();
  __syncthreads();
  const uint32_t last = selector.parts() - 1;
  if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(&shared.arrivals, last) == last)) return;

  __threadfence();
#pragma unroll
  for (int i = 0; i < kBinsPerThread; ++i) {
    const uint32_t bin = i * kThreads + threadIdx.x;
    storage.bins[bin] = atomicExch(&shared.bins[bin], 0);
  }
  __syncthreads();
  search = selector.settle(search, digit);
  if (threadIdx.x == 0) {
    shared.search = search;
    candidates.counts[selector.row()] = 0;
  }
}

template <typename Key>
__global__ void __launch_bounds__(kThreads)
    collect_candidates(Rows rows, Candidates<Key> candidates, const SharedRow<Key> *shared_rows) {
  __shared__ typename Selector<Key>::Storage storage;
  await_earlier_work();
  const Selector<Key> selector(rows, candidates, storage);
  selector.collect(shared_rows[selector.row()].search, &candidates.counts[selector.row()]);
}

template <typename Key>
cudaError_t select(const Rows &rows, Candidates<Key> candidates, Arena &arena,
                   cudaStream_t stream) {
  const size_t parts = rows.length <= kMaxUnsharedLength
                           ? 1
                           : std::min(kBlocksWanted / rows.count, ceil_div(rows.length, kBatch));
  SharedRow<Key> *const shared = arena.take<SharedRow<Key>>(parts > 1 ? rows.count : 0);
  if (arena.measures()) return cudaSuccess;

  const int index_bits = bits_to_count(rows.length);
  Digit digit = {false, 8 * rows.sort.type.size};
  if (parts <= 1) {
    return launch(select_rows<Key>, rows.count, kThreads, stream, rows, candidates, digit,
                  index_bits);
  }
  // Queue the passes that the worst row needs: until the open bits tell apart few enough items.
  const Grid grid = {static_cast<unsigned>(rows.count * parts), kThreads};
  GRT_CUDA_TRY(cudaMemsetAsync(shared, 0, rows.count * sizeof *shared, stream));
  for (;; digit = digit.next(index_bits)) {
    GRT_CUDA_TRY(launch_chained(settle_digit<Key>, grid, stream, rows, candidates, shared, digit));
    if (digit.of_index && rows.kept - 1 + (1u << digit.low()) <= candidates.capacity) break;
  }
  return launch_chained(collect_candidates<Key>, grid, stream, rows, candidates, shared);
}

template <typename Key>
cudaError_t select_and_sort(const Rows &rows, Arena &arena, cudaStream_t stream) {
  // The sort works on whole segments or tiles, so the rest of the last is free room.
  const size_t needed = rows.kept + std::min(rows.length / kSlackDivisor, kMaxSlack);
  Candidates<Key> candidates;
  candidates.capacity =
      needed <= kSortTile ? 1u << bits_to_count(needed) : ceil_div(needed, kSortTile) * kSortTile;
  candidates.items = arena.take<Item<Key>>(size_t{rows.count} * candidates.capacity);
  candidates.counts = arena.take<uint32_t>(rows.count);
  GRT_CUDA_TRY(select(rows, candidates, arena, stream));
  return merge_sort(rows, candidates, arena, stream);
}

}  // namespace

cudaError_t select_and_sort(const Rows &rows, Arena &arena, cudaStream_t stream) {
  return rows.has_wide_keys() ? select_and_sort<uint64_t>(rows, arena, stream)
                              : select_and_sort<uint32_t>(rows, arena, stream);
}

}  // namespace grt
