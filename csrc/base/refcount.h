// A reference count that any thread may change.
#ifndef GRT_BASE_REFCOUNT_H
#define GRT_BASE_REFCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>

// Counts the references beyond the creator's, so a zeroed object starts with one owner.
typedef struct {
  atomic_long extra;
} grt_refcount;

static inline void grt_refcount_retain(grt_refcount *count) {
  atomic_fetch_add_explicit(&count->extra, 1, memory_order_relaxed);
}

// True if that was the last reference.
static inline bool grt_refcount_release(grt_refcount *count) {
  return atomic_fetch_sub_explicit(&count->extra, 1, memory_order_acq_rel) == 0;
}

#endif
