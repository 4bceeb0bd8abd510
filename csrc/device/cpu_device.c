// The host as a device. Its work is done when a call returns, and malloc is its cache.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "device/device.h"

// No huge pages: they put the power-of-two strides of convolutions into the same cache sets, which
// costs YOLOv3 in benchmarks/compare.py up to a fifth of its speed.
static grt_status cpu_allocate(grt_device *device, size_t bytes, void **out_data) {
  (void)device;
  if (posix_memalign(out_data, GRT_ALIGNMENT, bytes) != 0) *out_data = NULL;
  return GRT_OK;
}

static bool cpu_free(grt_device *device, void *data) {
  (void)device;
  free(data);
  return true;
}

static grt_status cpu_fill(grt_device *device, void *data, unsigned char byte, size_t bytes,
                           grt_stream stream) {
  (void)device, (void)stream;
  memset(data, byte, bytes);
  return GRT_OK;
}

static grt_status cpu_move(grt_device *device, void *to, const void *from, size_t bytes) {
  (void)device;
  memmove(to, from, bytes);
  return GRT_OK;
}

static grt_status cpu_copy(grt_device *device, void *to, const void *from, size_t bytes,
                           grt_stream stream) {
  (void)stream;
  return cpu_move(device, to, from, bytes);
}

static grt_status cpu_synchronize(grt_device *device) {
  (void)device;
  return GRT_OK;
}

static const grt_device_ops cpu_ops = {
    .allocate = cpu_allocate,
    .free = cpu_free,
    .fill = cpu_fill,
    .copy = cpu_copy,
    .upload = cpu_move,
    .download = cpu_move,
    .synchronize = cpu_synchronize,
};

static grt_device cpu = {.ops = &cpu_ops, .place = {GRT_CPU, 0}};

// Linux may grant more than it has, and kill the process that uses it. The capacity prevents that.
static void start_cpu(void) { grt_allocator_init(&cpu.allocator, grt_cpu_memory(), 0); }

grt_device *grt_cpu_device(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)pthread_once(&once, start_cpu);
  return &cpu;
}
