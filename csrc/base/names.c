#include "base/names.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

grt_status grt_names_add(grt_names *names, const char *name, uintptr_t value) {
  GRT_TRY(grt_reserve(names->count + 1, sizeof(grt_name), &names->capacity, &names->items));
  names->items[names->count++] = (grt_name){name, value};
  return GRT_OK;
}

static int compare_items(const void *left, const void *right) {
  const grt_name *a = left;
  const grt_name *b = right;
  int order = strcmp(a->name, b->name);
  return order ? order : (a->value > b->value) - (a->value < b->value);
}

void grt_names_sort(grt_names *names) {
  if (names->count) qsort(names->items, names->count, sizeof(grt_name), compare_items);
}

static int compare_prefix(const char *name, const char *stem, const char *more) {
  size_t length = strlen(stem);
  int order = strncmp(name, stem, length);
  return order ? order : strncmp(name + length, more, strlen(more));
}

const grt_name *grt_names_find_prefix(const grt_names *names, const char *stem, const char *more) {
  size_t low = 0;
  for (size_t high = names->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (compare_prefix(names->items[middle].name, stem, more) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  bool found = low < names->count && compare_prefix(names->items[low].name, stem, more) == 0;
  return found ? &names->items[low] : NULL;
}

const grt_name *grt_names_find(const grt_names *names, const char *name) {
  const grt_name *first = grt_names_find_prefix(names, name, "");
  return first && strcmp(first->name, name) == 0 ? first : NULL;
}

void grt_names_release(grt_names *names) {
  free(names->items);
  *names = (grt_names){0};
}
