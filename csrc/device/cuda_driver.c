#include "device/cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

enum { NOT_STARTED, RUNNING, FORKED, EXITING };

static atomic_int life = NOT_STARTED;
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static grt_cuda_driver entry_points;  // written under `start_lock`, before `life` is RUNNING

static void note_fork(void) { atomic_store(&life, FORKED); }
static void note_exit(void) { atomic_store(&life, EXITING); }

static grt_status find_entry_points(void *library, const char *path) {
  static const struct {
    const char *name;
    size_t offset;
  } entries[] = {
#define GRT_CUDA_LOCATE(name, parameters) {#name, offsetof(grt_cuda_driver, name)},
      GRT_CUDA_ENTRY_POINTS(GRT_CUDA_LOCATE)
#undef GRT_CUDA_LOCATE
  };
  for (size_t i = 0; i < GRT_COUNT_OF(entries); i++) {
    void *address = dlsym(library, entries[i].name);
    if (!address) {
      return grt_fail(GRT_DEVICE_FAILED,
                      "the CUDA driver %s lacks %s; graphrt needs a driver for CUDA 10.2 or later",
                      path, entries[i].name);
    }
    memcpy((char *)&entry_points + entries[i].offset, &address, sizeof address);
  }
  return GRT_OK;
}

static grt_status start(void) {
  const char *path = getenv("GRAPHRT_CUDA_DRIVER");
  if (!path || !*path) path = "libcuda.so.1";
  // Never closed: the driver starts threads of its own.
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return grt_fail(GRT_DEVICE_FAILED, "no CUDA driver was found (%s)", dlerror());
  GRT_TRY(find_entry_points(library, path));
  GRT_TRY(grt_cuda_status(&entry_points, entry_points.cuInit(0), "starting the CUDA driver"));

  // Handlers run in reverse order, so this one comes before those that the driver just added.
  (void)atexit(note_exit);
  (void)pthread_atfork(NULL, NULL, note_fork);
  atomic_store(&life, RUNNING);
  return GRT_OK;
}

grt_status grt_cuda_driver_open(const grt_cuda_driver **out_driver) {
  if (atomic_load(&life) == NOT_STARTED) {
    (void)pthread_mutex_lock(&start_lock);
    grt_status status = atomic_load(&life) == NOT_STARTED ? start() : GRT_OK;
    (void)pthread_mutex_unlock(&start_lock);
    GRT_TRY(status);
  }
  *out_driver = &entry_points;
  return grt_cuda_driver_usable();
}

grt_status grt_cuda_driver_usable(void) {
  switch (atomic_load(&life)) {
    case FORKED:
      return grt_fail(GRT_DEVICE_LOST,
                      "CUDA cannot be used in a process forked after CUDA started; "
                      "start workers with multiprocessing's 'spawn' method instead");
    case EXITING:
      return grt_fail(GRT_DEVICE_LOST, "CUDA cannot be used while the process exits");
    default:
      return GRT_OK;
  }
}

// The results after which NVIDIA documents no recovery but a new process.
static bool ends_context(int result) {
  static const int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715,
                              716, 717, 718, 719, 721, 810, 911};
  for (size_t i = 0; i < GRT_COUNT_OF(fatal); i++) {
    if (result == fatal[i]) return true;
  }
  return false;
}

grt_status grt_cuda_status(const grt_cuda_driver *driver, int result, const char *action) {
  if (result == GRT_CU_SUCCESS) return GRT_OK;
  const char *name = NULL;
  const char *meaning = NULL;
  if (driver->cuGetErrorName(result, &name) != GRT_CU_SUCCESS) name = "CUDA error";
  if (driver->cuGetErrorString(result, &meaning) != GRT_CU_SUCCESS) meaning = "unknown";
  if (ends_context(result)) {
    return grt_fail(GRT_DEVICE_LOST,
                    "a GPU fault came to light while %s: %s (%d: %s). The device is lost; "
                    "restart the process to use it again",
                    action, name, result, meaning);
  }
  return grt_fail(result == GRT_CU_OUT_OF_MEMORY ? GRT_OUT_OF_MEMORY : GRT_DEVICE_FAILED,
                  "%s failed: %s (%d: %s)", action, name, result, meaning);
}
