// Kernels that only move bytes do so in the widest units that their runs allow.
#ifndef GRT_KERNELS_CUDA_UNITS_CUH
#define GRT_KERNELS_CUDA_UNITS_CUH

#include "kernels/cuda/common.cuh"

namespace grt {

// `bytes` is a length, or the bits of several together.
inline size_t widest_unit(size_t bytes) {
  bytes |= 16;
  return bytes & -bytes;
}

// Calls `work` with a value whose type has that size.
template <typename Work>
cudaError_t with_unit(size_t size, Work work) {
  return size == 1   ? work(uint8_t{})
         : size == 2 ? work(uint16_t{})
         : size == 4 ? work(uint32_t{})
         : size == 8 ? work(uint2{})
                     : work(uint4{});
}

}  // namespace grt

#endif
