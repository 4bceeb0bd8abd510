#include "device/cuda_module.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/cuda_device.h"

enum {
  JIT_ERROR_LOG = 5,
  JIT_ERROR_LOG_SIZE = 6,
  FUNCTION_MAX_DYNAMIC_SHARED = 8,
};

// A kernel must ask before it uses this much dynamic shared memory.
#define DEFAULT_SHARED_LIMIT (48U << 10)

typedef struct {
  void *function;
  atomic_uint shared_limit;  // the most it has asked for
} loaded_kernel;

struct grt_cuda_module {
  grt_device *device;
  void *handle;
  loaded_kernel kernels[];
};

// What follows a directive at the start of a line of PTX. Empty for machine code.
static grt_text ptx_directive(const char *code, const char *directive) {
  grt_text value = {0};
  for (const char *at = strstr(code, directive); at && !value.length;
       at = strstr(at + 1, directive)) {
    if (at != code && at[-1] != '\n') continue;
    const char *start = at + strlen(directive) + strspn(at + strlen(directive), " \t");
    grt_text_append(&value, "%.*s", (int)strcspn(start, ", \t\r\n"), start);
  }
  return value;
}

static grt_status explain_refusal(grt_device *device, grt_status status, const char *code,
                                  const char *log) {
  if (!status || grt_status_code(status) != GRT_DEVICE_FAILED) return status;
  grt_text needs = {0};
  grt_text target = ptx_directive(code, ".target");
  if (target.length) {
    grt_text_append(&needs, " The code is PTX %s for %s.", ptx_directive(code, ".version").chars,
                    target.chars);
  }
  const grt_gpu_info *gpu = &grt_as_cuda(device)->info;
  int architecture = 10 * gpu->compute_major + gpu->compute_minor;
  grt_status explained = grt_fail(
      GRT_DEVICE_FAILED,
      "%s.%s This GPU (%s) is sm_%d and its driver supports CUDA %d.%d: compile the model with "
      "-arch=sm_%d and a toolkit no newer than the driver.%s%s",
      grt_status_message(status), needs.chars, gpu->name, architecture, gpu->driver_version / 1000,
      gpu->driver_version % 1000 / 10, architecture, *log ? " The compiler's log:\n" : "", log);
  grt_status_free(status);
  return explained;
}

static grt_status load_code(grt_cuda_module *module, grt_bytes code) {
  // The copy aligns machine code, and ends PTX with a NUL.
  char *image = NULL;
  GRT_TRY(grt_calloc(code.size + 1, 1, &image));
  if (code.size) memcpy(image, code.data, code.size);

  char log[4096] = "";
  int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
  void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
  void *handle = NULL;
  int result =
      grt_as_cuda(module->device)->driver->cuModuleLoadDataEx(&handle, image, 2, options, values);
  grt_status status = grt_cuda_check(module->device, result, "loading the device code");
  status = explain_refusal(module->device, status, image, log);
  free(image);
  if (!status) module->handle = handle;
  return status;
}

static grt_status find_kernels(grt_cuda_module *module, const char *const *names, size_t count) {
  const grt_cuda_driver *driver = grt_as_cuda(module->device)->driver;
  for (size_t i = 0; i < count; i++) {
    int result =
        driver->cuModuleGetFunction(&module->kernels[i].function, module->handle, names[i]);
    GRT_TRY(
        grt_status_within(grt_cuda_check(module->device, result, "finding it in the device code"),
                          "kernel '%s'", names[i]));
  }
  return GRT_OK;
}

grt_status grt_cuda_module_load(grt_device *device, grt_bytes code, const char *const *names,
                                size_t count, grt_cuda_module **out_module) {
  grt_cuda_module *module = NULL;
  GRT_TRY(grt_calloc(1, sizeof *module + count * sizeof(loaded_kernel), &module));
  module->device = device;
  grt_status status = device->ops->enter(device);
  if (!status) {
    status = load_code(module, code);
    if (!status) status = find_kernels(module, names, count);
    device->ops->leave(device);
  }
  if (status) {
    grt_cuda_module_unload(module);
    return status;
  }
  *out_module = module;
  return GRT_OK;
}

void grt_cuda_module_unload(grt_cuda_module *module) {
  if (module && module->handle && grt_cuda_enter_to_release(module->device)) {
    (void)grt_as_cuda(module->device)->driver->cuModuleUnload(module->handle);
    module->device->ops->leave(module->device);
  }
  free(module);
}

grt_status grt_cuda_module_launch(grt_cuda_module *module, size_t kernel,
                                  const grt_launch_shape *shape, void **parameters,
                                  grt_stream stream) {
  const grt_cuda_driver *driver = grt_as_cuda(module->device)->driver;
  loaded_kernel *loaded = &module->kernels[kernel];
  unsigned shared = shape->shared_bytes;
  int result = GRT_CU_SUCCESS;
  if (shared >= DEFAULT_SHARED_LIMIT && shared > atomic_load(&loaded->shared_limit)) {
    result = driver->cuFuncSetAttribute(loaded->function, FUNCTION_MAX_DYNAMIC_SHARED, (int)shared);
    if (result == GRT_CU_SUCCESS) atomic_store(&loaded->shared_limit, shared);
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
  return device->ops->zero(device, data, bytes, stream);
}
