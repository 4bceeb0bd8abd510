#include "kernels/cuda/launchers.h"

const grt_launchers *grt_cuda_launchers(void) {
#ifdef GRT_WITH_CUDA_KERNELS
#define ENTRY(name) grt_cuda_##name,
  static const grt_launchers launchers = {GRT_LAUNCHERS(ENTRY)};
  return &launchers;
#else
  return NULL;
#endif
}
