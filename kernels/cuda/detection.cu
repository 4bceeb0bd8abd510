// Passes and packs on the GPU.
//
// A pass has a kernel for each kind, and a thread for each item or few. A pack has a block for each
// tile of an image: one launch counts the tiles' choices, a scan sums the counts, and a last launch
// moves and pads. That last one is enough when nothing moves from one tile to another.

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/positions.cuh"
#include "kernels/cuda/units.cuh"
#include "kernels/detection_passes.h"
#include "kernels/scan.h"

namespace grt {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kThreads = 256;
constexpr unsigned kItems = 4;  // Per thread.
constexpr unsigned kTile = kThreads * kItems;

// Starting more blocks than a large GPU holds at once costs more than looping.
constexpr size_t kMostPassBlocks = 1024;

template <grt_pass_kind kKind>
__global__ void __launch_bounds__(kThreads) run_pass(grt_pass pass, Divisor items) {
  await_earlier_work();
  const uint32_t end = pass.images * pass.items;
  for (uint32_t i = thread_index(); i < end; i += gridDim.x * kThreads) {
    const Division at = items.divide(i);
    grt_pass_item(kKind, &pass, at.quotient, at.rest);
  }
}

template <size_t... kKinds>
cudaError_t launch_pass(const grt_pass &pass, void *stream, std::index_sequence<kKinds...>) {
  void (*const kernels[])(grt_pass, Divisor) = {run_pass<static_cast<grt_pass_kind>(kKinds)>...};
  const size_t threads = std::min(pass.images * pass.items, kMostPassBlocks * kThreads);
  return launch_chained(kernels[pass.kind], thread_for_each(threads, kThreads), stream, pass,
                        Divisor(pass.items));
}

__host__ __device__ uint32_t count_tiles(size_t length) {
  return length ? ceil_div(length, kTile) : 1;
}

size_t row_bytes(const grt_table &table) { return table.columns * table.values.size; }

// Where a warp's bits for a stripe are, among the words of its tile.
__device__ unsigned word_of(unsigned item) { return (item * kThreads + threadIdx.x) / kLanes; }

// A thread's share of the tile of choices that starts at `begin`: one from each stripe. With the
// tile's `ballots`, the table need not be read again to know them.
struct Share {
  __device__ Share(const grt_pack_problem &pack, uint32_t image, uint32_t begin,
                   const uint32_t *ballots = nullptr) {
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      const uint32_t i = begin + item * kThreads + threadIdx.x;
      if (ballots) {
        choices[item] = ballots[word_of(item)] >> threadIdx.x % kLanes & 1 ? int32_t(i) : -1;
      } else {
        choices[item] = i < pack.items ? grt_choice_of(&pack, image, i) : -1;
      }
      keeps[item] = pack.keep_gaps ? i < pack.items : choices[item] >= 0;
    }
  }

  int32_t choices[kItems];
  bool keeps[kItems];
};

__global__ void __launch_bounds__(kThreads)
    count_choices(grt_pack_problem pack, int32_t *counts, uint32_t *ballots) {
  await_earlier_work();
  const uint32_t tiles = count_tiles(pack.items);
  const Share share(pack, blockIdx.x / tiles, blockIdx.x % tiles * kTile);
  int32_t count = 0;
#pragma unroll
  for (unsigned item = 0; item < kItems; ++item) {
    const uint32_t ballot = __ballot_sync(~0U, share.keeps[item]);
    if (ballots && threadIdx.x % kLanes == 0) ballots[blockIdx.x * kLanes + word_of(item)] = ballot;
    count += __syncthreads_count(share.keeps[item]);
  }
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// Puts what a tile keeps into `packed`, in order, and returns how many that is.
__device__ uint32_t pack_tile(const Share &share, int32_t *packed) {
  static_assert(kTile == kLanes * kLanes, "one warp sums the counts of all the tile's ballots");
  __shared__ uint32_t ballots[kLanes];
  const unsigned lane = threadIdx.x % kLanes;
#pragma unroll
  for (unsigned item = 0; item < kItems; ++item) {
    const uint32_t ballot = __ballot_sync(~0U, share.keeps[item]);
    if (lane == 0) ballots[word_of(item)] = ballot;
  }
  __syncthreads();
  const uint32_t end = warp_inclusive_sum(__popc(ballots[lane]));
#pragma unroll
  for (unsigned item = 0; item < kItems; ++item) {
    const unsigned own = word_of(item);
    const uint32_t place = __shfl_sync(~0U, end, own) - __popc(ballots[own] >> lane);
    if (share.keeps[item]) packed[place] = share.choices[item];
  }
  __syncthreads();
  return __shfl_sync(~0U, end, kLanes - 1);
}

// A table's rows as they are moved: in units that hold one or more of its values.
template <typename Unit>
struct UnitRows {
  explicit UnitRows(const grt_table &table) : width(row_bytes(table) / sizeof(Unit)) {
    const uint64_t bits = grt_minus_ones_bits(table.values.size), repeated[] = {bits, bits};
    std::memcpy(&blank, repeated, sizeof blank);
  }

  Divisor width;
  Unit blank;
};

// Writes `count` places of an image from `begin` on, with `choose(i)` for the i-th. Neighbouring
// threads take neighbouring units.
template <typename Unit, typename Choose>
__device__ void put(const grt_pack_problem &pack, UnitRows<Unit> rows, uint32_t image,
                    uint32_t begin, uint32_t count, Choose choose) {
  const size_t place = image * pack.length + begin;
  if (pack.packed) {
    for (uint32_t i = threadIdx.x; i < count; i += kThreads) pack.packed[place + i] = choose(i);
  }
  if (!pack.rows) return;
  const uint32_t width = rows.width.value(), end = count * width;
  const Unit *const from =
      static_cast<const Unit *>(pack.table.values.data) + image * pack.table.rows * width;
  Unit *const to = static_cast<Unit *>(pack.rows) + place * width;
  // Loads go first and together, so that their latencies overlap.
  for (uint32_t base = threadIdx.x; base < end; base += kTile) {
    Unit units[kItems];
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      const uint32_t i = base + item * kThreads;
      const Division at = rows.width.divide(i);
      const int32_t row = i < end ? choose(at.quotient) : -1;
      units[item] = row < 0 ? rows.blank : from[row * width + at.rest];
    }
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      const uint32_t i = base + item * kThreads;
      if (i < end) to[i] = units[item];
    }
  }
}

// Moves a tile's choices to wherever they go, and pads the tile's own places. `ends` are the
// running sums of the tiles' counts, or null if every tile keeps its choices to itself.
template <typename Unit>
__global__ void __launch_bounds__(kThreads)
    move_choices(grt_pack_problem pack, UnitRows<Unit> rows, const int32_t *ends,
                 const uint32_t *ballots) {
  __shared__ int32_t choices[kTile];
  await_earlier_work();
  const uint32_t tiles = count_tiles(pack.length);
  const uint32_t image = blockIdx.x / tiles, tile = blockIdx.x % tiles, begin = tile * kTile;
  uint32_t total = 0;  // The image's. A tile past the items is all padding, whatever that is.
  if (begin < pack.items) {
    const uint32_t counted_tiles = count_tiles(pack.items);
    if (ballots) ballots += (image * counted_tiles + tile) * kLanes;
    const uint32_t count = pack_tile(Share(pack, image, begin, ballots), choices);
    uint32_t start = begin;
    total = pack.keep_gaps ? pack.items : count;
    if (ends) {
      start = ends[image * counted_tiles + tile] - count;
      total = ends[(image + 1) * counted_tiles - 1];
    }
    put(pack, rows, image, start, count, [](uint32_t i) { return choices[i]; });
  }
  const uint32_t first = max(begin, total), end = min(begin + kTile, uint32_t(pack.length));
  if (first < end && !pack.skips_padding) {
    put(pack, rows, image, first, end - first, [](uint32_t) { return -1; });
  }
  if (pack.counts.data && tile == 0 && threadIdx.x == 0) {
    grt_store_bits(pack.counts.data, pack.counts.size, image, total);
  }
}

// The scan of the tiles' counts. Its arrays are null if none is needed.
struct TileScan {
  TileScan(const grt_pack_problem &pack, Arena &arena) {
    const size_t tiles = count_tiles(pack.items);
    if (pack.keep_gaps || tiles == 1) return;
    counts = arena.take<int32_t>(pack.images * tiles);
    ends = arena.take<int32_t>(pack.images * tiles);
    if (!pack.choices) ballots = arena.take<uint32_t>(pack.images * tiles * kLanes);
    const grt_scalar type = {GRT_SCALAR_SIGNED, sizeof(int32_t)};
    problem = {counts, type, pack.images, tiles, false, ends, type};
    scratch = arena.take<char>(grt_cuda_scan_scratch(&problem));
  }

  int32_t *counts = nullptr, *ends = nullptr;
  uint32_t *ballots = nullptr;
  grt_scan_problem problem = {};
  void *scratch = nullptr;
};

Grid block_for_each_tile(const grt_pack_problem &pack, size_t length) {
  return {static_cast<unsigned>(pack.images * count_tiles(length)), kThreads};
}

cudaError_t pack_images(const grt_pack_problem &pack, void *scratch, cudaStream_t stream) {
  Arena arena(scratch);
  const TileScan scan(pack, arena);
  if (scan.counts) {
    GRT_CUDA_TRY(launch_chained(count_choices, block_for_each_tile(pack, pack.items), stream, pack,
                                scan.counts, scan.ballots));
    GRT_CUDA_TRY(cudaError_t(grt_cuda_scan(&scan.problem, scan.scratch, stream).error));
  }
  const size_t lengths = row_bytes(pack.table) |
                         reinterpret_cast<uintptr_t>(pack.table.values.data) |
                         reinterpret_cast<uintptr_t>(pack.rows);
  return with_unit(widest_unit(lengths), [&](auto example) {
    using Unit = decltype(example);
    return launch_chained(move_choices<Unit>, block_for_each_tile(pack, pack.length), stream, pack,
                          UnitRows<Unit>(pack.table), scan.ends, scan.ballots);
  });
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_pass(const grt_pass *pass, void *stream) {
  return grt::finish(grt::launch_pass(*pass, stream, std::make_index_sequence<GRT_PASS_KINDS>()));
}

size_t grt_cuda_pack_scratch(const grt_pack_problem *pack) {
  grt::Arena arena;
  grt::TileScan(*pack, arena);
  return arena.size();
}

grt_launch_result grt_cuda_pack(const grt_pack_problem *pack, void *scratch, void *stream) {
  return grt::finish(grt::pack_images(*pack, scratch, static_cast<cudaStream_t>(stream)));
}
