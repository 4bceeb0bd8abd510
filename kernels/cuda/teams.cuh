// Gives each output of a reduction a team of threads, which share its terms.
#ifndef GRT_KERNELS_CUDA_TEAMS_CUH
#define GRT_KERNELS_CUDA_TEAMS_CUH

#include <algorithm>

#include "kernels/cuda/chained.cuh"

namespace grt {

class Teams {
 public:
  static constexpr int kBlockBits = 8;
  static constexpr unsigned kThreads = 1 << kBlockBits;

  // `neighbours` outputs have their terms side by side. If that is one, so have a team's members.
  Teams(size_t outputs, size_t terms, size_t neighbours)
      : outputs_(static_cast<uint32_t>(outputs)), is_along_rows_(neighbours == 1) {
    constexpr int kWarpBits = 5, kSectorBits = 3, kBusyBits = 17;
    const int to_be_busy = kBusyBits - bits_to_count(outputs);
    size_bits_ = std::min({bits_to_count(ceil_div(terms, 4)),
                           kBlockBits - std::min(bits_to_count(neighbours), kSectorBits),
                           std::max(to_be_busy, is_along_rows_ ? kWarpBits : 0)});
  }

  Grid grid() const { return thread_for_each(size_t{outputs_} << size_bits_, kThreads); }

  __device__ uint32_t size() const { return 1u << size_bits_; }
  __device__ uint32_t member() const {
    return is_along_rows_ ? threadIdx.x & (size() - 1) : threadIdx.x >> (kBlockBits - size_bits_);
  }

  // A spare team repeats the last output, so that all threads reach each barrier.
  __device__ uint32_t output() const { return min(team(), outputs_ - 1); }
  __device__ bool is_spare() const { return team() >= outputs_; }
  __device__ bool is_writer() const { return !is_spare() && member() == 0; }

  // All threads of the block must call these.

  // Joins the values of this member and of those before it, in their order.
  template <typename T, typename Join>
  __device__ T scan(T value, Join join) const {
    for (uint32_t distance = 1; distance < size(); distance *= 2) {
      const bool has_other = member() >= distance;
      const T other = of_member(value, has_other ? member() - distance : 0);
      if (has_other) value = join(other, value);
    }
    return value;
  }

  // Each member gets the whole team's result.
  template <typename T, typename Join>
  __device__ T fold(T value, Join join) const {
    return size() == 1 ? value : of_member(scan(value, join), size() - 1);
  }

  template <typename T>
  __device__ T of_member(T own, uint32_t other) const {
    __shared__ T values[kThreads];
    values[threadIdx.x] = own;
    __syncthreads();
    const T value = values[threadIdx.x + (other - member()) * spacing()];
    __syncthreads();
    return value;
  }

 private:
  __device__ uint32_t teams_in_block() const { return kThreads >> size_bits_; }
  __device__ uint32_t spacing() const { return is_along_rows_ ? 1 : teams_in_block(); }
  __device__ uint32_t team() const {
    const uint32_t own = is_along_rows_ ? threadIdx.x >> size_bits_ : threadIdx.x;
    return blockIdx.x * teams_in_block() + (own & (teams_in_block() - 1));
  }

  uint32_t outputs_;
  int size_bits_;
  bool is_along_rows_;
};

struct Plus {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

}  // namespace grt

#endif
