// A cache of freed device memory in size classes. Thread-safe.
//
// A block may be released while queued work still uses it. That is safe because the first use of
// every block must be on the device's default stream, which follows all of graphrt's streams.
#ifndef GRT_DEVICE_ALLOCATOR_H
#define GRT_DEVICE_ALLOCATOR_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct grt_device grt_device;

typedef struct grt_block {
  void *data;
  size_t size;             // at least what was asked for
  struct grt_block *next;  // in the cache
} grt_block;

// Eight classes to each doubling, so a block is at most an eighth too large.
#define GRT_SIZE_CLASSES 320

typedef struct {
  size_t cache_limit;  // in bytes; 0 turns the cache off, and the lock is then never taken
  pthread_mutex_t lock;
  size_t cached_bytes;                  // under `lock`
  grt_block *cached[GRT_SIZE_CLASSES];  // under `lock`
} grt_allocator;

// `allocator` is zeroed. One that stays zeroed has no cache.
void grt_allocator_init(grt_allocator *allocator, size_t cache_limit);

// The contents are undefined. If the device is full, the cache is emptied and it is asked again.
GRT_MUST_USE grt_status grt_block_allocate(grt_device *device, size_t bytes, grt_block **out_block);

// Pass `reusable` false if another library's streams may be using the block: it then goes back to
// the driver, so that graphrt's own next use cannot overtake them.
void grt_block_release(grt_device *device, grt_block *block, bool reusable);

// Gives all cached blocks back to the device, and returns their total size.
size_t grt_allocator_trim(grt_device *device);

#endif
