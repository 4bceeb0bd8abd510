#include "fake_device.h"

#include "check.h"

// Each allocation is preceded by GRT_ALIGNMENT bytes that start with its size.
static grt_status allocate(grt_device *device, size_t bytes, void **out_data) {
  fake_device *fake = (fake_device *)device;
  CHECK(bytes > 0);
  if (fake->broken) return grt_fail(GRT_DEVICE_FAILED, "the fake device is broken");
  void *start;
  if (bytes > fake->capacity - fake->bytes_in_use ||
      posix_memalign(&start, GRT_ALIGNMENT, GRT_ALIGNMENT + bytes) != 0) {
    return grt_fail(GRT_OUT_OF_MEMORY, "the fake device is out of memory");
  }
  *(size_t *)start = bytes;
  *out_data = memset((char *)start + GRT_ALIGNMENT, 0xA5, bytes);
  fake->bytes_in_use += bytes;
  fake->allocations++;
  return GRT_OK;
}

static void release(grt_device *device, void *data) {
  size_t *start = (size_t *)((char *)data - GRT_ALIGNMENT);
  ((fake_device *)device)->bytes_in_use -= *start;
  free(start);
}

grt_device *fake_device_init(fake_device *fake, size_t cache_limit) {
  *fake = (fake_device){.base = {.ops = &fake->ops, .place = {GRT_CUDA, 0}},
                        .ops = *grt_cpu_device()->ops,
                        .capacity = 1 << 30};
  fake->ops.allocate = allocate;
  fake->ops.free = release;
  grt_allocator_init(&fake->base.allocator, cache_limit);
  return &fake->base;
}

void fake_device_finish(fake_device *fake) {
  grt_allocator_trim(&fake->base);
  CHECK_EQ(fake->bytes_in_use, 0);
}
