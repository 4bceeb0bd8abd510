// Device code loaded on one GPU.
#ifndef GRT_DEVICE_CUDA_MODULE_H
#define GRT_DEVICE_CUDA_MODULE_H

#include <stddef.h>

#include "base/bytes.h"
#include "base/status.h"
#include "device/device.h"

typedef struct grt_cuda_module grt_cuda_module;

typedef struct {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
} grt_launch_shape;

// Loads PTX, a cubin or a fatbin and finds the named kernels, which are then known by position.
// A failure gives the compiler's log, the GPU and the driver.
GRT_MUST_USE grt_status grt_cuda_module_load(grt_device *device, grt_bytes code,
                                             const char *const *names, size_t count,
                                             grt_cuda_module **out_module);

// No queued work may still use it. Accepts NULL.
void grt_cuda_module_unload(grt_cuda_module *module);

// These two are thread-safe, and need the device to have been entered.
GRT_MUST_USE grt_status grt_cuda_module_launch(grt_cuda_module *module, size_t kernel,
                                               const grt_launch_shape *shape, void **parameters,
                                               grt_stream stream);
GRT_MUST_USE grt_status grt_cuda_module_zero_global(grt_cuda_module *module, const char *name,
                                                    grt_stream stream);

#endif
