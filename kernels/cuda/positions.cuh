// From a thread's number to an element's offset. Both are below 2^31.
#ifndef GRT_KERNELS_CUDA_POSITIONS_CUH
#define GRT_KERNELS_CUDA_POSITIONS_CUH

#include "kernels/cuda/common.cuh"
#include "kernels/layout.h"

namespace grt {

struct Division {
  uint32_t quotient, rest;
};

// Divides by a multiplication and a shift. Zero is taken as one.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(size_t value)
      : value_(value ? static_cast<uint32_t>(value) : 1), shift_(bits_to_count(value_)) {
    multiplier_ = static_cast<uint32_t>((((uint64_t{1} << shift_) - value_) << 32) / value_ + 1);
  }

  __host__ __device__ uint32_t value() const { return value_; }

  __device__ Division divide(uint32_t n) const {
    const uint32_t quotient = (__umulhi(n, multiplier_) + n) >> shift_;
    return {quotient, n - quotient * value_};
  }

 private:
  uint32_t value_, shift_, multiplier_;
};

struct Axis {
  Divisor extent;
  int32_t stride;
};

inline void convert_axes(const grt_layout &layout, Axis *out_axes) {
  for (int i = 0; i < layout.rank; ++i) {
    out_axes[i] = {Divisor(layout.axes[i].extent), static_cast<int32_t>(layout.axes[i].stride)};
  }
}

__device__ __forceinline__ int32_t offset_along(const Axis *axes, int rank, uint32_t position) {
  int32_t offset = 0;
#pragma unroll 1
  for (int i = 0; i < rank; ++i) {
    const Division step = axes[i].extent.divide(position);
    offset += static_cast<int32_t>(step.rest) * axes[i].stride;
    position = step.quotient;
  }
  return offset;
}

// A grt_layout of at most so many axes.
template <int kMostAxes = GRT_MAX_AXES>
class Layout {
 public:
  explicit Layout(const grt_layout &layout) : rank_(layout.rank), axes_() {
    convert_axes(layout, axes_);
  }

  __device__ int32_t offset(uint32_t position) const {
    return offset_along(axes_, rank_, position);
  }

 private:
  int rank_;
  Axis axes_[kMostAxes];
};

}  // namespace grt

#endif
