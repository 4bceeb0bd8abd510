// A table from names to numbers that is filled once, sorted, and then only searched.
#ifndef GRT_BASE_NAMES_H
#define GRT_BASE_NAMES_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
  const char *name;  // borrowed
  uintptr_t value;
} grt_name;

// A zeroed table is empty.
typedef struct {
  grt_name *items;
  size_t count;
  size_t capacity;
} grt_names;

GRT_MUST_USE grt_status grt_names_add(grt_names *names, const char *name, uintptr_t value);
void grt_names_sort(grt_names *names);

// NULL if there is none. Of equal names, the one with the least value.
const grt_name *grt_names_find(const grt_names *names, const char *name);

// The first item whose name is `stem`, then `more`, then anything. NULL if there is none.
const grt_name *grt_names_find_prefix(const grt_names *names, const char *stem, const char *more);

void grt_names_release(grt_names *names);

#endif
