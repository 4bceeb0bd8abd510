#include "device/cuda_module.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/code_fit.h"
#include "device/code_report.h"
#include "device/cuda_device.h"
#include "device/cuda_release.h"

enum {
  JIT_ERROR_LOG = 5,
  JIT_ERROR_LOG_SIZE = 6,
  FUNCTION_MAX_DYNAMIC_SHARED = 8,
};

typedef struct {
  void *function;
  grt_kernel_limits limits;
  atomic_bool has_asked;  // for all the shared memory that the GPU allows
} loaded_kernel;

struct grt_cuda_module {
  grt_device *device;
  void *handle;
  grt_gpu_limits limits;
  grt_text warning;
  loaded_kernel kernels[];
};

// Gives the driver an image, and frees it.
static void offer(grt_cuda_module *module, char *image, grt_load_attempt *attempt) {
  const grt_cuda_device *gpu = grt_as_cuda(module->device);
  int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
  void *values[] = {attempt->log, (void *)(uintptr_t)(sizeof attempt->log - 1)};
  void *handle = NULL;
  memset(attempt->log, 0, sizeof attempt->log);
  attempt->result = gpu->driver->cuModuleLoadDataEx(&handle, image, 2, options, values);
  if (attempt->result == GRT_CU_OUT_OF_MEMORY) {
    grt_allocator_make_room(module->device);
    attempt->result = gpu->driver->cuModuleLoadDataEx(&handle, image, 2, options, values);
  }
  free(image);
  if (attempt->result == GRT_CU_SUCCESS) module->handle = handle;
  if (!attempt->newest_ptx) {
    attempt->newest_ptx = grt_newest_ptx(gpu->info.driver_version, attempt->log);
  }
}

// False if no lower header could change the driver's answer.
static bool lower_header(grt_load_attempt *attempt) {
  int result = attempt->result;
  bool may_be_header = result == GRT_CU_INVALID_PTX || result == GRT_CU_NO_BINARY_FOR_GPU ||
                       result == GRT_CU_UNSUPPORTED_PTX_VERSION;
  if (attempt->code.kind != GRT_PTX || !may_be_header) return false;
  int newest = attempt->newest_ptx;
  if (!newest && result == GRT_CU_UNSUPPORTED_PTX_VERSION) newest = GRT_LAST_KNOWN_PTX;
  grt_ptx_header before = attempt->tried;
  attempt->tried =
      grt_ptx_header_to_fit(before, grt_gpu_sm(&grt_as_cuda(attempt->device)->info), newest);
  return !grt_ptx_header_equal(attempt->tried, before);
}

// TVM declares the very block that it launches, so this much is known before any run.
static grt_status check_declared_block(const grt_cuda_module *module, grt_ptx_block widest) {
  return grt_status_within(grt_limits_check_threads(&module->limits, widest.threads),
                           "kernel '%.*s'", (int)grt_lesser(widest.kernel.size, 300),
                           (const char *)widest.kernel.data);
}

// The code goes to the driver as it is first, because only the driver knows all that it takes.
static grt_status load_code(grt_cuda_module *module, grt_bytes code, const char *file) {
  grt_load_attempt attempt = {.device = module->device, .file = file};
  GRT_TRY(
      grt_status_within(grt_device_code_read(code, &attempt.code), "the CUDA code of %s", file));
  GRT_TRY(check_declared_block(module, attempt.code.widest));
  attempt.tried = attempt.code.images[0];

  // The copy aligns machine code, and ends PTX with a NUL.
  char *image = NULL;
  GRT_TRY(grt_calloc(code.size + 1, 1, &image));
  offer(module, memcpy(image, code.data, code.size), &attempt);
  // A driver names one fault at a time, so the target and the version may each take a turn.
  while (lower_header(&attempt)) {
    GRT_TRY(grt_ptx_lower(code, attempt.tried, &image));
    offer(module, image, &attempt);
  }
  if (attempt.result != GRT_CU_SUCCESS) {
    GRT_TRY(grt_limits_check_log(&module->limits, attempt.log));
    return grt_report_refusal(&attempt);
  }
  module->warning = grt_report_lowering(&attempt);
  return GRT_OK;
}

static grt_status find_kernel(grt_cuda_module *module, const char *name, loaded_kernel *kernel) {
  grt_device *device = module->device;
  int result =
      grt_as_cuda(device)->driver->cuModuleGetFunction(&kernel->function, module->handle, name);
  GRT_TRY(grt_cuda_check(device, result, "finding it in the CUDA code"));
  return grt_kernel_limits_read(device, kernel->function, &kernel->limits);
}

static grt_status load(grt_cuda_module *module, grt_bytes code, const char *file,
                       const char *const *names, size_t count) {
  GRT_TRY(grt_gpu_limits_read(module->device, file, &module->limits));
  GRT_TRY(load_code(module, code, file));
  for (size_t i = 0; i < count; i++) {
    GRT_TRY(grt_status_within(find_kernel(module, names[i], &module->kernels[i]),
                              "kernel '%s' of %s", names[i], file));
  }
  return GRT_OK;
}

grt_status grt_cuda_module_load(grt_device *device, grt_bytes code, const char *file,
                                const char *const *names, size_t count,
                                grt_cuda_module **out_module) {
  grt_cuda_module *module = NULL;
  GRT_TRY(grt_calloc(1, sizeof *module + count * sizeof(loaded_kernel), &module));
  module->device = device;
  grt_status status = device->ops->enter(device);
  if (!status) {
    status = load(module, code, file, names, count);
    device->ops->leave(device);
  }
  if (status) {
    grt_cuda_module_unload(module);
    return status;
  }
  *out_module = module;
  return GRT_OK;
}

const char *grt_cuda_module_warning(const grt_cuda_module *module) {
  return module->warning.length ? module->warning.chars : NULL;
}

void grt_cuda_module_unload(grt_cuda_module *module) {
  if (module && module->handle) grt_cuda_release(module->device, GRT_CUDA_MODULE, module->handle);
  free(module);
}

grt_status grt_cuda_module_launch(grt_cuda_module *module, size_t kernel,
                                  const grt_launch_shape *shape, void **parameters,
                                  grt_stream stream) {
  const grt_cuda_driver *driver = grt_as_cuda(module->device)->driver;
  loaded_kernel *loaded = &module->kernels[kernel];
  GRT_TRY(grt_limits_check_launch(&module->limits, &loaded->limits, shape));
  unsigned shared = shape->shared_bytes;
  unsigned fixed = loaded->limits.static_shared_bytes;
  int result = GRT_CU_SUCCESS;
  if (fixed + shared > GRT_DEFAULT_SHARED_BYTES && !atomic_load(&loaded->has_asked)) {
    // Asking for less could undo what another thread has just asked for.
    result = driver->cuFuncSetAttribute(loaded->function, FUNCTION_MAX_DYNAMIC_SHARED,
                                        (int)(module->limits.shared_bytes - fixed));
    if (result == GRT_CU_SUCCESS) atomic_store(&loaded->has_asked, true);
  }
  const unsigned *grid = shape->grid;
  const unsigned *block = shape->block;
  if (result == GRT_CU_SUCCESS) {
    result = driver->cuLaunchKernel(loaded->function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], shared, stream, parameters, NULL);
  }
  if (result == GRT_CU_SUCCESS) return GRT_OK;
  grt_text action = {0};
  grt_text_append(&action, "launching grid (%u, %u, %u), block (%u, %u, %u), %u shared bytes",
                  grid[0], grid[1], grid[2], block[0], block[1], block[2], shared);
  return grt_cuda_check(module->device, result, action.chars);
}

grt_status grt_cuda_module_zero_global(grt_cuda_module *module, const char *name,
                                       grt_stream stream) {
  grt_device *device = module->device;
  void *data = NULL;
  size_t bytes = 0;
  int result =
      grt_as_cuda(device)->driver->cuModuleGetGlobal_v2(&data, &bytes, module->handle, name);
  GRT_TRY(grt_status_within(grt_cuda_check(device, result, "finding it in the device code"),
                            "variable '%s'", name));
  return device->ops->fill(device, data, 0, bytes, stream);
}
