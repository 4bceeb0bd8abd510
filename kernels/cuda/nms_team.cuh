// The blocks that work on one image together, and the scratch that they share.
#ifndef GRT_KERNELS_CUDA_NMS_TEAM_CUH
#define GRT_KERNELS_CUDA_NMS_TEAM_CUH

#include <cooperative_groups.h>

#include "kernels/cuda/common.cuh"

namespace grt {
namespace nms {

// A tile is 32 items, one for each lane of a warp, and a block has a warp for each bit of a word.
constexpr uint32_t kTile = 32;
constexpr uint32_t kWarps = 32;
constexpr uint32_t kThreads = kWarps * kTile;
constexpr uint32_t kAllLanes = ~0u;

__device__ inline uint32_t lane() { return threadIdx.x % kTile; }
__device__ inline uint32_t warp() { return threadIdx.x / kTile; }
__device__ inline uint32_t lanes_below() { return (1u << lane()) - 1; }
__host__ __device__ inline uint32_t tiles_of(uint32_t items) { return (items + kTile - 1) / kTile; }

// A value's place among those of a warp or block.
struct Sums {
  uint32_t before, total;
};

__device__ inline Sums sum_lanes(uint32_t value) {
  const uint32_t sum = warp_inclusive_sum(value);
  return {sum - value, __shfl_sync(kAllLanes, sum, kTile - 1)};
}

// `value` is the same in all lanes of a warp. A barrier must separate two calls.
__device__ inline Sums sum_warps(uint32_t value) {
  __shared__ uint32_t values[kWarps];
  if (lane() == 0) values[warp()] = value;
  __syncthreads();
  const Sums sums = sum_lanes(values[lane()]);
  return {__shfl_sync(kAllLanes, sums.before, warp()), sums.total};
}

// Spreads every bit of `x` over the result.
__device__ inline uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x9E3779B1u;
  x = (x ^ (x >> 15)) * 0x9E3779B1u;
  return x ^ (x >> 16);
}

// An array for each team.
template <typename T>
struct TeamArrays {
  T *first;
  size_t length;

  void reserve(Arena &arena, size_t teams, size_t count) {
    length = count;
    first = arena.take<T>(teams * count);
  }
  __device__ T &operator[](size_t i) const { return first[blockIdx.y * length + i]; }
};

// All are zero when a team starts or resumes an image. Each team's have a cache line to themselves.
struct alignas(128) Counters {
  uint32_t arrivals;   // At the team's barriers.
  uint32_t passing;    // Candidates above the score threshold.
  uint32_t kept;       // Candidates kept so far.
  uint32_t undecided;  // Candidates of this round for which the index had no answer.
};

// A row of the grid. Blocks wait for each other, so a team of several needs a cooperative launch.
class Team {
 public:
  // Every thread of the grid makes one for each of its images. A team of several has one image.
  __device__ explicit Team(Counters &counters) : counters(counters) {
    __syncthreads();
    if (thread() == 0) counters = {};
    __syncthreads();
    if (blocks() > 1) cooperative_groups::this_grid().sync();
  }

  __device__ static uint32_t blocks() { return gridDim.x; }
  __device__ static uint32_t warps() { return blocks() * kWarps; }
  __device__ static uint32_t threads() { return blocks() * kThreads; }
  __device__ static bool leads() { return blockIdx.x == 0; }

  // Consecutive warps are in different blocks, so that even a little work reaches all of them.
  __device__ static uint32_t warp() { return nms::warp() * blocks() + blockIdx.x; }
  __device__ static uint32_t thread() { return warp() * kTile + lane(); }

  // Waits for the whole team, whose writes are then visible.
  __device__ void sync() {
    __syncthreads();
    if (blocks() == 1) return;
    expected_ += blocks();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(&counters.arrivals, 1);
      const volatile uint32_t &arrivals = counters.arrivals;
      while (static_cast<int32_t>(arrivals - expected_) < 0) continue;
      __threadfence();
    }
    __syncthreads();
  }

  Counters &counters;

 private:
  uint32_t expected_ = 0;
};

}  // namespace nms
}  // namespace grt

#endif
