#include "device/cuda_device.h"

#include <pthread.h>

#include "device/cuda_recording.h"
#include "device/cuda_release.h"
#include "device/cuda_timing.h"
#include "device/cuda_transfer.h"
#include "device/cuda_wait.h"
#include "device/life_cycle.h"

enum {
  ATTRIBUTE_COMPUTE_MAJOR = 75,
  ATTRIBUTE_COMPUTE_MINOR = 76,
  STREAM_BLOCKING = 0,
};

// The cache keeps at most this share of the GPU's memory from other libraries and processes.
#define CACHE_SHARE 8

static const grt_cuda_driver *driver_of(grt_device *device) { return grt_as_cuda(device)->driver; }

static grt_status cuda_allocate(grt_device *device, size_t bytes, void **out_data) {
  GRT_TRY(grt_cuda_enter(device));
  int result = driver_of(device)->cuMemAlloc_v2(out_data, bytes);
  if (result == GRT_CU_OUT_OF_MEMORY) {
    *out_data = NULL;
    result = GRT_CU_SUCCESS;
  }
  return grt_cuda_finish(device, result, "allocating memory");
}

// cuMemFree does not promise to wait.
static bool cuda_free(grt_device *device, void *data) {
  if (!grt_cuda_enter_when_done(device)) return false;
  (void)driver_of(device)->cuMemFree_v2(data);
  grt_cuda_leave(device);
  return true;
}

static bool cuda_unused_memory(grt_device *device, size_t *out_bytes) {
  if (!grt_cuda_enter_to_release(device)) return false;
  size_t total = 0;
  const int result = driver_of(device)->cuMemGetInfo_v2(out_bytes, &total);
  grt_cuda_leave(device);
  return result == GRT_CU_SUCCESS;
}

static grt_status cuda_fill(grt_device *device, void *data, unsigned char byte, size_t bytes,
                            grt_stream stream) {
  GRT_TRY(grt_cuda_enter(device));
  return grt_cuda_finish(device, driver_of(device)->cuMemsetD8Async(data, byte, bytes, stream),
                         "filling memory");
}

static grt_status cuda_copy(grt_device *device, void *to, const void *from, size_t bytes,
                            grt_stream stream) {
  GRT_TRY(grt_cuda_enter(device));
  return grt_cuda_finish(device, driver_of(device)->cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                         "copying within the GPU");
}

static bool cuda_drain(grt_device *device) {
  grt_cuda_device *gpu = grt_as_cuda(device);
  if (!grt_cuda_enter_when_done(device)) return false;
  (void)grt_lock_acquire(&gpu->capturing);
  const int result = grt_cuda_note(device, gpu->driver->cuCtxSynchronize());
  grt_lock_release(&gpu->capturing);
  grt_cuda_leave(device);
  return result == GRT_CU_SUCCESS;
}

static bool cuda_is_busy(grt_device *device) {
  if (!grt_cuda_enter_to_release(device)) return false;
  const int result = grt_cuda_note(device, driver_of(device)->cuStreamQuery(GRT_DEFAULT_STREAM));
  grt_cuda_leave(device);
  return result == GRT_CU_NOT_READY;
}

static grt_status cuda_stream_create(grt_device *device, grt_stream *out_stream) {
  GRT_TRY(grt_cuda_enter(device));
  return grt_cuda_finish(device, driver_of(device)->cuStreamCreate(out_stream, STREAM_BLOCKING),
                         "creating a stream");
}

static void cuda_stream_destroy(grt_device *device, grt_stream stream) {
  grt_cuda_release(device, GRT_CUDA_STREAM, stream);
}

static int order(const grt_cuda_driver *driver, grt_stream first, grt_stream second) {
  int is_captured = 0;
  int result = driver->cuStreamIsCapturing(first ? first : second, &is_captured);
  if (result || is_captured) return result;
  void *event = NULL;
  result = driver->cuEventCreate(&event, GRT_CU_EVENT_WITHOUT_TIMING);
  if (result) return result;
  result = driver->cuEventRecord(event, first);
  if (!result) result = driver->cuStreamWaitEvent(second, event, 0);
  (void)driver->cuEventDestroy_v2(event);
  return result;
}

static grt_status cuda_order_streams(grt_device *device, grt_stream first, grt_stream second) {
  GRT_TRY(grt_cuda_enter(device));
  return grt_cuda_finish(device, order(driver_of(device), first, second),
                         "ordering another library's stream");
}

static grt_status cuda_run_watched(grt_device *device, grt_queue_work work, void *argument,
                                   grt_stream stream) {
  grt_cuda_blame_operator(true);
  grt_status status = work(argument, stream);
  if (!status) status = grt_cuda_wait(device, stream);
  grt_cuda_blame_operator(false);
  return status;
}

static grt_status cuda_replay(grt_device *device, grt_recording recording, grt_stream stream) {
  GRT_TRY(grt_cuda_enter(device));
  return grt_cuda_finish(device, driver_of(device)->cuGraphLaunch(recording, stream),
                         "launching a CUDA graph");
}

static void cuda_recording_destroy(grt_device *device, grt_recording recording) {
  grt_cuda_release(device, GRT_CUDA_RECORDING, recording);
}

static const grt_device_ops cuda_ops = {
    .allocate = cuda_allocate,
    .free = cuda_free,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .upload = grt_cuda_upload,
    .download = grt_cuda_download,
    .synchronize = grt_cuda_synchronize,
    .unused_memory = cuda_unused_memory,
    .drain = cuda_drain,
    .is_busy = cuda_is_busy,
    .enter = grt_cuda_enter,
    .leave = grt_cuda_leave,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .order_streams = cuda_order_streams,
    .run_watched = cuda_run_watched,
    .run_timed = grt_cuda_run_timed,
    .record = grt_cuda_record,
    .record_tasks = grt_cuda_record_tasks,
    .replay = cuda_replay,
    .recording_destroy = cuda_recording_destroy,
};

static grt_status find_gpu(int id, const grt_cuda_driver **out_driver, grt_gpu_info *info) {
  GRT_TRY(grt_cuda_driver_open(out_driver));
  const grt_cuda_driver *driver = *out_driver;
  int count = 0;
  GRT_TRY(grt_cuda_status(driver, driver->cuDeviceGetCount(&count), "counting the GPUs"));
  if (id < 0 || id >= count || id >= GRT_MAX_GPUS) {
    return grt_fail(GRT_DEVICE_FAILED, "the driver sees %d GPU%s", count, count == 1 ? "" : "s");
  }
  int result = driver->cuDeviceGet(&info->handle, id);
  int handle = info->handle;
  if (!result) result = driver->cuDeviceGetName(info->name, sizeof info->name, handle);
  if (!result) {
    result = driver->cuDeviceGetAttribute(&info->compute_major, ATTRIBUTE_COMPUTE_MAJOR, handle);
  }
  if (!result) {
    result = driver->cuDeviceGetAttribute(&info->compute_minor, ATTRIBUTE_COMPUTE_MINOR, handle);
  }
  if (!result) result = driver->cuDeviceTotalMem_v2(&info->memory, handle);
  if (!result) result = driver->cuDriverGetVersion(&info->driver_version);
  return grt_cuda_status(driver, result, "reading the GPU's properties");
}

static grt_status unavailable(grt_status status, int id) {
  return grt_status_within(status, "cuda(%d) is not available", id);
}

grt_status grt_cuda_describe(int id, grt_gpu_info *out_info) {
  GRT_TRY(grt_driver_hold());
  const grt_cuda_driver *driver = NULL;
  grt_status status = find_gpu(id, &driver, out_info);
  grt_driver_let_go();
  return unavailable(status, id);
}

static grt_cuda_device gpus[GRT_MAX_GPUS];
static atomic_bool is_open[GRT_MAX_GPUS];

static void name_gpus(void) {
  for (int id = 0; id < GRT_MAX_GPUS; id++) {
    gpus[id].base.place = (grt_place){GRT_CUDA, id};
    gpus[id].base.ops = &cuda_ops;
    grt_allocator_init(&gpus[id].base.allocator, 0, 0);
  }
}

grt_status grt_cuda_device_at(int id, grt_device **out_device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (id < 0 || id >= GRT_MAX_GPUS) {
    return unavailable(grt_fail(GRT_DEVICE_FAILED, "GPUs are numbered 0 to %d", GRT_MAX_GPUS - 1),
                       id);
  }
  (void)pthread_once(&once, name_gpus);
  *out_device = &gpus[id].base;
  return GRT_OK;
}

static grt_status start_gpu(int id) {
  grt_cuda_device *gpu = &gpus[id];
  GRT_TRY(unavailable(find_gpu(id, &gpu->driver, &gpu->info), id));
  GRT_TRY(grt_cuda_context_start(gpu));
  grt_allocator_resize(&gpu->base, gpu->info.memory, gpu->info.memory / CACHE_SHARE);
  atomic_store(&is_open[id], true);
  return GRT_OK;
}

// A GPU may be lost before it could be opened.
bool grt_cuda_is_lost(int id) {
  if (grt_life_cycle_is_forked()) return true;
  if (id < 0 || id >= GRT_MAX_GPUS) return false;
  if (atomic_load(&is_open[id])) (void)cuda_is_busy(&gpus[id].base);
  return atomic_load(&gpus[id].loss) != 0;
}

grt_status grt_cuda_device_open(int id, grt_device **out_device) {
  static grt_lock lock;
  GRT_TRY(grt_cuda_device_at(id, out_device));
  if (atomic_load(&is_open[id])) return grt_driver_check();
  GRT_TRY(grt_driver_hold());
  (void)grt_lock_acquire(&lock);
  grt_status status = atomic_load(&is_open[id]) ? GRT_OK : start_gpu(id);
  grt_lock_release(&lock);
  grt_driver_let_go();
  return status;
}
