// Keeps what is slow to find out at load, such as what a compiled operator does or which algorithm
// is the fastest. Thread-safe. A cache that cannot be read or written is no failure.
#ifndef GRT_BASE_FINDING_CACHE_H
#define GRT_BASE_FINDING_CACHE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"
#include "base/cache_folder.h"

// Zeroed, it keeps nothing.
typedef struct {
  grt_cache_folder folder;
  const char *version;  // graphrt's: another may mean something else by the same bytes
} grt_finding_cache;

// All that a finding depends on: code, shapes and device.
typedef struct {
  grt_bytes parts[4];
} grt_finding_key;

// Finds only what was kept, whole, and of that size.
bool grt_finding_cache_find(const grt_finding_cache *cache, const grt_finding_key *key, size_t size,
                            void *out_finding);

void grt_finding_cache_keep(const grt_finding_cache *cache, const grt_finding_key *key,
                            grt_bytes finding);

#endif
