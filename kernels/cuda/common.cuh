// Helpers for the CUDA launchers.
#ifndef GRT_KERNELS_CUDA_COMMON_CUH
#define GRT_KERNELS_CUDA_COMMON_CUH

#include <cuda_runtime.h>

#include "kernels/launch.h"

#define GRT_CUDA_TRY(call)                    \
  do {                                        \
    const cudaError_t error_ = (call);        \
    if (error_ != cudaSuccess) return error_; \
  } while (0)

namespace grt {

__host__ __device__ constexpr size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }

// The fewest bits that tell `count` things apart.
constexpr int bits_to_count(size_t count) {
  int bits = 0;
  while (size_t{1} << bits < count) ++bits;
  return bits;
}

// The thread's number in a one-dimensional grid.
__device__ inline uint32_t thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// All threads of the warp must call it.
__device__ inline uint32_t warp_inclusive_sum(uint32_t value) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const uint32_t other = __shfl_up_sync(~0u, value, distance);
    if (threadIdx.x % 32 >= distance) value += other;
  }
  return value;
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), size_t blocks, unsigned threads,
                   cudaStream_t stream, Arguments... arguments) {
  kernel<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(arguments...);
  return cudaGetLastError();
}

// Ends every launcher. It also clears the runtime's last error, which would fail the next launch.
inline grt_launch_result finish(cudaError_t error) {
  if (error == cudaSuccess) return {0, "", false};
  cudaGetLastError();
  const bool unsupported =
      error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorInsufficientDriver || error == cudaErrorInvalidPtx ||
      error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound;
  return {error, cudaGetErrorString(error), unsupported};
}

// Cuts scratch into arrays. A default-constructed arena only measures, so that one routine can
// both size and carve a launcher's scratch.
class Arena {
 public:
  Arena() = default;
  explicit Arena(void *memory)
      : measures_(false), start_(round_up(reinterpret_cast<uintptr_t>(memory))) {}

  bool measures() const { return measures_; }

  template <typename T>
  T *take(size_t count) {
    T *const array = measures_ ? nullptr : reinterpret_cast<T *>(start_ + used_);
    used_ += round_up(count * sizeof(T));
    return array;
  }

  // The scratch that holds all arrays taken so far, however it is aligned.
  size_t size() const { return used_ ? used_ + kAlignment : 0; }

 private:
  static constexpr size_t kAlignment = 256;
  static size_t round_up(size_t size) { return ceil_div(size, kAlignment) * kAlignment; }

  bool measures_ = true;
  uintptr_t start_ = 0;
  size_t used_ = 0;
};

}  // namespace grt

#endif
