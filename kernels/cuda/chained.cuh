// Kernels that may be started while the one before them is still running. From Hopper on, that
// hides most of the gap between two short kernels.
#ifndef GRT_KERNELS_CUDA_CHAINED_CUH
#define GRT_KERNELS_CUDA_CHAINED_CUH

#include "kernels/cuda/common.cuh"

namespace grt {

// Each kernel of launch_chained calls this before it touches global memory. Its pointers must not
// be __restrict__ or read by __ldg, which would let the compiler load from them earlier.
__device__ inline void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

struct Grid {
  dim3 blocks;
  unsigned threads;
  size_t shared_bytes = 0;
};

inline Grid thread_for_each(size_t count, unsigned threads = 256) {
  return {static_cast<unsigned>(ceil_div(count, threads)), threads};
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch_chained(void (*kernel)(Parameters...), Grid grid, void *stream,
                           const Arguments &...arguments) {
  constexpr size_t kUsualSharedBytes = 48 << 10;
  if (grid.shared_bytes > kUsualSharedBytes) {
    GRT_CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(grid.shared_bytes)));
  }
  const auto queue = static_cast<cudaStream_t>(stream);
#if CUDART_VERSION >= 12030  // Earlier ones cannot capture such a launch.
  cudaFuncAttributes compiled;
  int driver = 0;
  GRT_CUDA_TRY(cudaFuncGetAttributes(&compiled, kernel));
  GRT_CUDA_TRY(cudaDriverGetVersion(&driver));
  // Code for an older GPU does not wait, even if the driver has translated it for a newer one.
  if (compiled.ptxVersion >= 90 && driver >= 12030) {
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t how = {grid.blocks, grid.threads, grid.shared_bytes, queue, &early, 1};
    return cudaLaunchKernelEx(&how, kernel, arguments...);
  }
#endif
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, queue>>>(arguments...);
  return cudaGetLastError();
}

}  // namespace grt

#endif
