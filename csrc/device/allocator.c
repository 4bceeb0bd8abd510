#include "device/allocator.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/device.h"

#define CLASSES_PER_DOUBLING 8
#define SMALLEST_STEP_LOG2 8

_Static_assert(1 << SMALLEST_STEP_LOG2 == GRT_ALIGNMENT, "sizes keep the alignment");

typedef struct {
  size_t index;
  size_t size;
} size_class;

// Up to 4 KiB the sizes step by 256 bytes. From there on the step doubles with the size.
static size_class classify(size_t bytes) {
  int size_log2 = 63 - __builtin_clzll((bytes - 1) | 1);
  int step_log2 = size_log2 - 3 > SMALLEST_STEP_LOG2 ? size_log2 - 3 : SMALLEST_STEP_LOG2;
  size_t steps = ((bytes - 1) >> step_log2) + 1;
  size_t doublings = (size_t)(step_log2 - SMALLEST_STEP_LOG2);
  return (size_class){doublings * CLASSES_PER_DOUBLING + steps - 1, steps << step_log2};
}

// Whether a request, or the block made for it, goes through the cache.
static bool fits_cache(const grt_allocator *allocator, size_t bytes) {
  size_class class = classify(bytes);
  return class.size <= allocator->cache_limit && class.index < GRT_SIZE_CLASSES;
}

void grt_allocator_init(grt_allocator *allocator, size_t cache_limit) {
  allocator->cache_limit = cache_limit;
  (void)pthread_mutex_init(&allocator->lock, NULL);
}

static grt_block *take_cached(grt_allocator *allocator, size_t class_index) {
  (void)pthread_mutex_lock(&allocator->lock);
  grt_block *block = allocator->cached[class_index];
  if (block) {
    allocator->cached[class_index] = block->next;
    allocator->cached_bytes -= block->size;
  }
  (void)pthread_mutex_unlock(&allocator->lock);
  return block;
}

static bool put_cached(grt_allocator *allocator, grt_block *block) {
  (void)pthread_mutex_lock(&allocator->lock);
  bool has_room = block->size <= allocator->cache_limit - allocator->cached_bytes;
  if (has_room) {
    grt_block **list = &allocator->cached[classify(block->size).index];
    block->next = *list;
    *list = block;
    allocator->cached_bytes += block->size;
  }
  (void)pthread_mutex_unlock(&allocator->lock);
  return has_room;
}

grt_status grt_block_allocate(grt_device *device, size_t bytes, grt_block **out_block) {
  if (bytes > GRT_MAX_SIZE) {
    return grt_fail(GRT_OUT_OF_MEMORY, "%s is out of memory: cannot allocate %zu bytes",
                    grt_place_text(device->place).chars, bytes);
  }
  size_t size = bytes ? bytes : 1;
  if (fits_cache(&device->allocator, size)) {
    size_class class = classify(size);
    *out_block = take_cached(&device->allocator, class.index);
    if (*out_block) return GRT_OK;
    size = class.size;
  }
  grt_block *block = NULL;
  GRT_TRY(grt_calloc(1, sizeof *block, &block));
  block->size = size;
  grt_status status = device->ops->allocate(device, size, &block->data);
  if (status && grt_status_code(status) == GRT_OUT_OF_MEMORY && grt_allocator_trim(device) > 0) {
    grt_status_free(status);
    status = device->ops->allocate(device, size, &block->data);
  }
  if (status) {
    free(block);
    return status;
  }
  *out_block = block;
  return GRT_OK;
}

void grt_block_release(grt_device *device, grt_block *block, bool reusable) {
  grt_allocator *allocator = &device->allocator;
  if (reusable && fits_cache(allocator, block->size) && put_cached(allocator, block)) return;
  device->ops->free(device, block->data);
  free(block);
}

size_t grt_allocator_trim(grt_device *device) {
  grt_allocator *allocator = &device->allocator;
  if (allocator->cache_limit == 0) return 0;
  size_t freed = 0;
  for (size_t index = 0; index < GRT_SIZE_CLASSES; index++) {
    // One block at a time, so that the lock is not held while the device frees it.
    for (grt_block *block; (block = take_cached(allocator, index));) {
      freed += block->size;
      grt_block_release(device, block, false);
    }
  }
  return freed;
}
