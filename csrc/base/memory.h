// Host memory for bookkeeping. Tensor data comes from device/allocator.h instead.
#ifndef GRT_BASE_MEMORY_H
#define GRT_BASE_MEMORY_H

#include <stddef.h>

#include "base/status.h"

// Zeroed memory for `count` items, to be freed with free(). `out_items` is the address of a
// pointer of any type, which is NULL only on failure.
GRT_MUST_USE grt_status grt_calloc(size_t count, size_t item_size, void *out_items);

// Makes the array at `*inout_items` hold at least `count` items, doubling its capacity as needed.
// New items are zero. On failure the array is unchanged.
GRT_MUST_USE grt_status grt_reserve(size_t count, size_t item_size, size_t *inout_capacity,
                                    void *inout_items);

// Many allocations with one lifetime. A zeroed arena is empty. Not thread-safe.
typedef struct {
  struct grt_arena_chunk *newest;
} grt_arena;

// As grt_calloc, but the memory lives until grt_arena_release.
GRT_MUST_USE grt_status grt_arena_calloc(grt_arena *arena, size_t count, size_t item_size,
                                         void *out_items);
// Copies `length` bytes and adds a NUL.
GRT_MUST_USE grt_status grt_arena_string(grt_arena *arena, const void *bytes, size_t length,
                                         const char **out_string);
void grt_arena_release(grt_arena *arena);

#endif
