// What every CUDA launcher has in common.
//
// A launcher queues work on the caller's stream, in the current context, and returns. It never
// allocates, waits or reads device memory, so it can be captured in a CUDA graph. Its scratch is
// device memory of at least the size that its query gave, and stays in use until the work is done.
#ifndef GRT_KERNELS_LAUNCH_H
#define GRT_KERNELS_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

// The most elements that one launch takes.
#define GRT_LAUNCH_MAX_ELEMENTS INT32_MAX

typedef struct {
  int error;         // A cudaError_t: zero on success.
  const char *text;  // The CUDA runtime's static description of `error`.
  bool unsupported;  // The build has no code that this GPU and driver can run.
} grt_launch_result;

#endif
