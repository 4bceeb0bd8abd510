// Greedy suppression within a window: the best candidates that the sieve left, one for each thread
// of a block. The team finds all their conflicts, and then one block settles them in order.
#ifndef GRT_KERNELS_CUDA_NMS_WINDOW_CUH
#define GRT_KERNELS_CUDA_NMS_WINDOW_CUH

#include "kernels/cuda/nms_sieve.cuh"

namespace grt {
namespace nms {

// A thread's view of the window. Every block has the same one, with the items in its tiles.
struct Window {
  uint32_t size;
  uint32_t consumed;   // How many of the batch are in the window, or were struck before its end.
  uint32_t candidate;  // This thread's, or kNone.
};

// For a whole block. Each warp packs the survivors of one stretch of the batch.
__device__ inline Window fill_window(const Image &image, Tiles &tiles, Batch batch) {
  __shared__ uint32_t candidates[kThreads];
  __shared__ uint32_t consumed;
  const uint32_t stretch = (batch.size + kThreads - 1) / kThreads * kTile;
  const uint32_t start = warp() * stretch, end = start + stretch;
  const auto load = [&](uint32_t i) { return i < batch.size ? batch.candidates[i] : kNone; };

  uint32_t survivors = 0;
#pragma unroll 4
  for (uint32_t i = start + lane(); i < end; i += kTile) survivors += load(i) != kNone;
  const Sums sums = sum_warps(sum_lanes(survivors).total);
  for (uint32_t base = start, first = sums.before; base < end && first <= kThreads; base += kTile) {
    const uint32_t candidate = load(base + lane());
    const uint32_t present = __ballot_sync(kAllLanes, candidate != kNone);
    const uint32_t place = first + __popc(present & lanes_below());
    if (candidate != kNone && place < kThreads) candidates[place] = candidate;
    if (candidate != kNone && place == kThreads) consumed = base + lane();
    first += __popc(present);
  }
  __syncthreads();

  const Window window = {min(sums.total, kThreads), sums.total > kThreads ? consumed : batch.size,
                         threadIdx.x < sums.total ? candidates[threadIdx.x] : kNone};
  tiles.items[warp()][lane()] = image.item(window.candidate);
  __syncthreads();
  return window;
}

// For each member of the window, a bit for each better one that conflicts with it.
class Conflicts {
 public:
  void reserve(Arena &arena, size_t teams, const grt_nms_problem &problem) {
    const uint32_t rows = tiles_of(problem.top_k < kThreads ? problem.top_k : kThreads);
    words_.reserve(arena, teams, pairs_before(rows) * kTile);
  }

  // For the whole team, which must sync before `settle`. A warp takes a pair of tiles.
  __device__ void find(const Tiles &tiles, Window window, float threshold) const {
    const uint32_t pairs = pairs_before(tiles_of(window.size));
    for (uint32_t pair = Team::warp(); pair < pairs; pair += Team::warps()) {
      // The row is the last that starts at or before the pair.
      const uint32_t row = __popc(__ballot_sync(kAllLanes, pairs_before(lane()) <= pair)) - 1;
      const uint32_t column = pair - pairs_before(row);
      const Item item = tiles.items[row][lane()];
      const uint32_t word = item.conflicts_in(tiles.items[column], threshold);
      words_[pair * kTile + lane()] = column == row ? word & lanes_below() : word;
    }
  }

  // For one block. Returns how many of the window are kept, and in `out_place` this thread's place
  // among them, or kNone. Warps take turns, so that even a chain of conflicts takes only 32 steps.
  __device__ uint32_t settle(Window window, uint32_t *out_place) const {
    __shared__ uint32_t kept_lanes[kWarps];
    constexpr uint32_t kAhead = 8;  // Words that are read while earlier ones are used.
    const uint32_t rows = tiles_of(window.size);
    bool alive = window.candidate != kNone;
    const auto load = [&](uint32_t column) {
      return alive && column <= warp() ? words_[(pairs_before(warp()) + column) * kTile + lane()]
                                       : 0;
    };
    uint32_t ahead[kAhead];
#pragma unroll
    for (uint32_t i = 0; i < kAhead; ++i) ahead[i] = load(i);

    for (uint32_t base = 0; base < rows; base += kAhead) {
      uint32_t words[kAhead];
#pragma unroll
      for (uint32_t i = 0; i < kAhead; ++i) words[i] = ahead[i], ahead[i] = load(base + kAhead + i);
#pragma unroll
      for (uint32_t i = 0; i < kAhead; ++i) {
        if (warp() == base + i) {
          const uint32_t lanes = settle_tile(alive, words[i]);
          if (lane() == 0) kept_lanes[warp()] = lanes;
        }
        __syncthreads();
        if (words[i] & kept_lanes[base + i]) alive = false;
      }
    }
    const Sums sums = sum_lanes(lane() < rows ? __popc(kept_lanes[lane()]) : 0);
    const uint32_t before = __shfl_sync(kAllLanes, sums.before, warp());
    *out_place = alive ? before + __popc(kept_lanes[warp()] & lanes_below()) : kNone;
    return sums.total;
  }

 private:
  // Tile `row` is paired with itself and each before it.
  __host__ __device__ static uint32_t pairs_before(uint32_t row) { return row * (row + 1) / 2; }

  // Returns the lanes that are kept. A lane depends only on lower ones, so each step makes at least
  // one more of them right, and the only fixed point is the greedy answer.
  __device__ static uint32_t settle_tile(bool alive, uint32_t conflicts) {
    uint32_t lanes = __ballot_sync(kAllLanes, alive), before;
    do {
      before = lanes;
      lanes = __ballot_sync(kAllLanes, alive && !(conflicts & before));
    } while (lanes != before);
    return lanes;
  }

  TeamArrays<uint32_t> words_;  // [pair of tiles, lane]
};

}  // namespace nms
}  // namespace grt

#endif
