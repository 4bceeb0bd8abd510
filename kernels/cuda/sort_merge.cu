// Merge sort, for short rows and for problems too small to repay the radix sort's many launches.
//
// A block sorts a tile in shared memory: several short rows, or a piece of a long one. Pieces are
// then merged several at a time, each item finding its rank by a binary search in each other piece.
// Only the wanted ranks of a piece go on to the next step.

#include <algorithm>

#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/sort_rows.cuh"

namespace grt {
namespace {

constexpr int kItems = 8;  // Of a tile, for each thread.
constexpr unsigned kThreads = kSortTile / kItems;

// The most runs merged in one launch. More save launches, and fewer save searches.
constexpr size_t kMaxWays = 6;

// Fills a row up. It follows every real item, and differs from other padding.
template <typename Key>
__device__ Item<Key> padding(uint32_t position) {
  return {position | 1u << 31, ~Key{0}};
}

// A gap after every 16 items spreads the threads' own items over all banks.
template <typename Key>
class Tile {
 public:
  __device__ Item<Key> &operator[](uint32_t slot) { return items_[slot + slot / 16]; }

  __device__ Item<Key> before(uint32_t end, uint32_t slot) {
    return slot < end ? (*this)[slot] : padding<Key>(~0u);
  }

 private:
  Item<Key> items_[kSortTile + kSortTile / 16];
};

// How rows are dealt to tiles. A tile is cut into segments, each for one row or one piece of it.
struct Tiling {
  explicit Tiling(uint32_t row_length)
      : length(row_length),
        segment_bits(bits_to_count(std::min(row_length, kSortTile))),
        pieces(ceil_div(row_length, kSortTile)) {}

  __host__ __device__ uint32_t segment() const { return 1u << segment_bits; }
  __host__ __device__ uint32_t rows_per_tile() const { return kSortTile >> segment_bits; }

  uint32_t length, segment_bits, pieces;
};

struct Place {
  uint32_t slot;           // In the tile.
  uint32_t row, position;  // Either may be past the end.
};

// The part of the rows that this block's tile holds.
class TileMap {
 public:
  __device__ TileMap(const Rows &rows, Tiling tiling)
      : tiling_(tiling),
        first_row_(blockIdx.x / tiling.pieces * tiling.rows_per_tile()),
        first_position_(blockIdx.x % tiling.pieces * kSortTile),
        interleaved_(rows.inner > 1) {}

  __device__ Place at(uint32_t slot) const {
    return {slot, first_row_ + (slot >> tiling_.segment_bits),
            first_position_ + (slot & (tiling_.segment() - 1))};
  }

  // The thread's i-th place to read or write. Neighbouring threads get neighbouring addresses.
  __device__ Place transfer(int i) const {
    const uint32_t n = i * kThreads + threadIdx.x;
    if (!interleaved_) return at(n);
    const uint32_t spread = n << tiling_.segment_bits;
    return at(spread % kSortTile + spread / kSortTile);
  }

 private:
  Tiling tiling_;
  uint32_t first_row_, first_position_;
  bool interleaved_;
};

template <typename Key>
__device__ void load_rows(const Rows &rows, const TileMap &map, Tile<Key> &tile) {
  uint32_t offsets[kItems];
  Key keys[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const Place place = map.transfer(i);
    const bool exists = place.row < rows.count && place.position < rows.length;
    offsets[i] = exists ? rows.offset(place.row, place.position, rows.length) : 0;
  }
  rows.load_keys(offsets, keys);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const Place place = map.transfer(i);
    Item<Key> item = padding<Key>(place.position);
    if (place.row < rows.count && place.position < rows.length) {
      item = {place.position, keys[i]};
      if (rows.stays(place.row, place.position)) item.key = rows.last_key();
    }
    tile[place.slot] = item;
  }
}

template <typename Key>
__device__ void load_candidates(const Rows &rows, Candidates<Key> candidates, const TileMap &map,
                                Tile<Key> &tile) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const Place place = map.at(i * kThreads + threadIdx.x);
    const bool exists = place.row < rows.count && place.position < candidates.counts[place.row];
    tile[place.slot] = exists ? candidates.items[place.row * candidates.capacity + place.position]
                              : padding<Key>(place.position);
  }
}

// Batcher's odd-even network, which stops when its runs are a segment long.
template <typename Key>
__device__ void sort_in_registers(Item<Key> (&items)[kItems], uint32_t segment) {
  static_assert(kItems == 8, "the network is for eight items");
  const auto order = [&](int a, int b) {
    const Item<Key> first = items[a], second = items[b];
    const bool swaps = second < first;
    items[a] = swaps ? second : first;
    items[b] = swaps ? first : second;
  };
  if (segment < 2) return;
  order(0, 1), order(2, 3), order(4, 5), order(6, 7);
  if (segment < 4) return;
  order(0, 2), order(1, 3), order(4, 6), order(5, 7);
  order(1, 2), order(5, 6);
  if (segment < 8) return;
  order(0, 4), order(1, 5), order(2, 6), order(3, 7);
  order(2, 4), order(3, 5);
  order(1, 2), order(3, 4), order(5, 6);
}

// Gives the items that merging the tile's runs in pairs puts in the slots from `first` on.
template <typename Key>
__device__ void merge_pair(Tile<Key> &tile, uint32_t run, uint32_t first,
                           Item<Key> (&out_items)[kItems]) {
  const uint32_t rank = first & (2 * run - 1);
  const uint32_t begin = first - rank, middle = begin + run, end = middle + run;

  // Find how many of the items before `rank` come from the left run.
  uint32_t low = rank > run ? rank - run : 0, high = min(rank, run);
  while (low < high) {
    const uint32_t guess = (low + high) / 2;
    if (tile[begin + guess] < tile[middle + rank - 1 - guess]) {
      low = guess + 1;
    } else {
      high = guess;
    }
  }

  uint32_t left = begin + low, right = middle + rank - low;
  Item<Key> left_item = tile.before(middle, left), right_item = tile.before(end, right);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const bool from_left = left_item < right_item;
    out_items[i] = from_left ? left_item : right_item;
    left += from_left;
    right += !from_left;
    const Item<Key> next = tile.before(from_left ? middle : end, from_left ? left : right);
    left_item = from_left ? next : left_item;
    right_item = from_left ? right_item : next;
  }
}

// A barrier for the threads that share a run of this length.
__device__ void sync_run(uint32_t run) { run <= 32 * kItems ? __syncwarp() : __syncthreads(); }

// Sorts each segment. A thread is `idle` if all its slots hold padding, which is in place already.
template <typename Key>
__device__ void sort_segments(Tile<Key> &tile, uint32_t segment, bool idle) {
  const uint32_t first = threadIdx.x * kItems;
  Item<Key> *const own = &tile[first];
  Item<Key> items[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) items[i] = own[i];
  sort_in_registers(items, segment);
  for (uint32_t run = kItems;; run *= 2) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) own[i] = items[i];
    if (run >= segment) return;
    sync_run(2 * run);
    if (!idle) merge_pair(tile, run, first, items);
    sync_run(2 * run);
  }
}

// Sorts the candidates if there are any, and else the rows. Rows of one piece are then finished,
// and the pieces of others go to `runs`.
template <typename Key>
__global__ void __launch_bounds__(kThreads)
    sort_tiles(Rows rows, Candidates<Key> candidates, Tiling tiling, Item<Key> *runs) {
  __shared__ Tile<Key> tile;
  await_earlier_work();
  const TileMap map(rows, tiling);
  candidates.items ? load_candidates(rows, candidates, map, tile) : load_rows(rows, map, tile);
  __syncthreads();

  const Place own = map.at(threadIdx.x * kItems);
  const bool idle = own.row >= rows.count ||
                    own.position >= (candidates.items ? candidates.counts[own.row] : rows.length);
  sort_segments(tile, tiling.segment(), idle);
  __syncthreads();

#pragma unroll 2
  for (int i = 0; i < kItems; ++i) {
    const Place place = map.transfer(i);
    const uint32_t rank = place.position % kSortTile;
    if (place.row >= rows.count || place.position >= tiling.length || rank >= rows.kept) continue;
    if (runs) {
      runs[place.row * tiling.length + place.position] = tile[place.slot];
    } else {
      rows.store(place.row, rank, tile[place.slot]);
    }
  }
}

// One step of merging. A row of `length` items holds `runs` sorted runs, one every `span` items,
// of which only the first `size` are wanted. Each `ways` consecutive runs become one.
struct Merge {
  uint32_t length, runs, span, size, ways;

  __device__ uint32_t size_of(uint32_t run) const { return min(size, length - run * span); }
};

// Counts the items that precede `item` in N of a row's runs: those from `first` on, as they are
// numbered without run `own`. The searches go in step, to overlap their loads.
template <int N, typename Key>
__device__ uint32_t count_before(Item<Key> item, const Item<Key> *row, const Merge &merge,
                                 uint32_t first, uint32_t own) {
  uint32_t next[N], end[N], count = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const uint32_t run = first + i + (first + i >= own);
    next[i] = run * merge.span;
    end[i] = next[i] + merge.size_of(run);
    count -= next[i];
  }
  for (uint32_t step = 1u << (31 - __clz(merge.size)); step > 0; step /= 2) {
    Item<Key> probes[N];
#pragma unroll
    for (int i = 0; i < N; ++i) probes[i] = row[min(next[i] + step, end[i]) - 1];
#pragma unroll
    for (int i = 0; i < N; ++i) next[i] = probes[i] < item ? min(next[i] + step, end[i]) : next[i];
  }
#pragma unroll
  for (int i = 0; i < N; ++i) count += next[i];
  return count;
}

// A thread moves one item: to `merged`, or to the outputs if that is null.
template <typename Key>
__global__ void __launch_bounds__(kThreads)
    merge_runs(Rows rows, Merge merge, const Item<Key> *__restrict__ runs,
               Item<Key> *__restrict__ merged) {
  const uint32_t row = thread_index() / merge.size / merge.runs;
  const uint32_t own = thread_index() / merge.size % merge.runs;
  uint32_t rank = thread_index() % merge.size;
  if (row >= rows.count || rank >= merge.size_of(own)) return;
  const Item<Key> *const items = runs + row * merge.length;
  const Item<Key> item = items[own * merge.span + rank];

  const uint32_t first = own / merge.ways * merge.ways;
  const uint32_t end = min(first + merge.ways, merge.runs) - 1;
  uint32_t other = first;
  for (; other + 4 <= end; other += 4) rank += count_before<4>(item, items, merge, other, own);
  for (; other + 2 <= end; other += 2) rank += count_before<2>(item, items, merge, other, own);
  if (other < end) rank += count_before<1>(item, items, merge, other, own);

  if (rank >= rows.kept) return;
  if (merged) {
    merged[row * merge.length + first * merge.span + rank] = item;
  } else {
    rows.store(row, rank, item);
  }
}

// The fewest ways that merge `runs` in as few steps as kMaxWays would.
uint32_t choose_ways(uint32_t runs) {
  const auto steps = [runs](uint32_t ways) {
    int count = 0;
    for (size_t merged = 1; merged < runs; merged *= ways) ++count;
    return count;
  };
  uint32_t ways = 2;
  while (steps(ways) > steps(kMaxWays)) ++ways;
  return ways;
}

}  // namespace

template <typename Key>
cudaError_t merge_sort(const Rows &rows, Candidates<Key> candidates, Arena &arena,
                       cudaStream_t stream) {
  const Tiling tiling(candidates.capacity);
  const size_t items = size_t{rows.count} * tiling.length;
  Item<Key> *runs = tiling.pieces > 1 ? arena.take<Item<Key>>(items) : nullptr;
  Item<Key> *spare = tiling.pieces > kMaxWays ? arena.take<Item<Key>>(items) : nullptr;
  if (arena.measures()) return cudaSuccess;

  const size_t tiles = ceil_div(rows.count, tiling.rows_per_tile()) * tiling.pieces;
  GRT_CUDA_TRY(launch_chained(sort_tiles<Key>, {static_cast<unsigned>(tiles), kThreads}, stream,
                              rows, candidates, tiling, runs));
  for (uint32_t count = tiling.pieces, span = kSortTile; count > 1;) {
    const Merge merge = {tiling.length, count, span, std::min(span, rows.kept), choose_ways(count)};
    const size_t blocks = ceil_div(size_t{rows.count} * count * merge.size, kThreads);
    count = ceil_div(count, merge.ways);
    span *= merge.ways;
    GRT_CUDA_TRY(launch(merge_runs<Key>, blocks, kThreads, stream, rows, merge, runs,
                        count > 1 ? spare : nullptr));
    std::swap(runs, spare);
  }
  return cudaSuccess;
}

template cudaError_t merge_sort(const Rows &, Candidates<uint32_t>, Arena &, cudaStream_t);
template cudaError_t merge_sort(const Rows &, Candidates<uint64_t>, Arena &, cudaStream_t);

cudaError_t merge_sort(const Rows &rows, Arena &arena, cudaStream_t stream) {
  return rows.has_wide_keys()
             ? merge_sort<uint64_t>(rows, {nullptr, nullptr, rows.length}, arena, stream)
             : merge_sort<uint32_t>(rows, {nullptr, nullptr, rows.length}, arena, stream);
}

}  // namespace grt
