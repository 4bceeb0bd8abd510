// Sorting and top-k on the CPU.
//
// A row is sorted as an array of 64-bit items, each with 32 bits of key above the element's index.
// Items are therefore all different, and their numeric order is the stable order. Keys of 64 bits
// are sorted by their upper half, then by their lower half wherever the upper halves tie.

#include "kernels/sort.h"

#include <string.h>

#include "kernels/sort_key.h"

enum {
  RANK_SORT_MAX_ITEMS = 16,   // Beyond this, comparing all pairs costs more than merging.
  MERGE_SORT_MAX_ITEMS = 96,  // Beyond this, a radix sort repays the cost of its tables.
  SELECTION_MIN_RATIO = 8,    // Selection pays when it drops all but one element in so many.
  SELECTION_MIN_SLACK = 8,    // The fewest candidates that selection gathers between two sorts.
  TASK_MIN_ELEMENTS = 8192,   // Less than this is not worth waking a thread for.
  DIGIT_BITS = 8,
  DIGIT_VALUES = 1 << DIGIT_BITS,
  DIGITS = 32 / DIGIT_BITS,
};

typedef uint64_t sort_item;

static sort_item make_item(uint32_t key, size_t index) { return (sort_item)key << 32 | index; }
static uint32_t item_key(sort_item item) { return (uint32_t)(item >> 32); }
static uint32_t item_index(sort_item item) { return (uint32_t)item; }
static size_t item_digit(sort_item item, int digit) {
  return item >> (32 + digit * DIGIT_BITS) & (DIGIT_VALUES - 1);
}

static size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

// Quadratic, but free of the mispredicted branches that dominate other sorts of a few items.
static void rank_sort(sort_item *items, sort_item *spare, size_t count) {
  memcpy(spare, items, count * sizeof *items);
  for (size_t i = 0; i < count; ++i) {
    const sort_item item = spare[i];
    size_t rank = 0;
    for (size_t j = 0; j < count; ++j) rank += spare[j] < item;
    items[rank] = item;
  }
}

// Branch-free too. It fills both ends at once, as two chains of work that the processor overlaps;
// with halves this even, neither end can run past a half.
static void merge_sort(sort_item *items, sort_item *spare, size_t count) {
  if (count <= RANK_SORT_MAX_ITEMS) {
    rank_sort(items, spare, count);
    return;
  }
  const size_t half = count / 2;
  merge_sort(items, spare, half);
  merge_sort(items + half, spare, count - half);
  memcpy(spare, items, count * sizeof *items);
  size_t left = 0, left_end = half, right = half, right_end = count;
  for (size_t i = 0; i < half; ++i) {
    const bool least_is_left = spare[left] < spare[right];
    items[i] = least_is_left ? spare[left] : spare[right];
    left += least_is_left;
    right += !least_is_left;
    const bool greatest_is_left = spare[left_end - 1] > spare[right_end - 1];
    items[count - 1 - i] = greatest_is_left ? spare[left_end - 1] : spare[right_end - 1];
    left_end -= greatest_is_left;
    right_end -= !greatest_is_left;
  }
  if (count % 2) items[half] = spare[left < left_end ? left : right];
}

// Stable, least significant digit first. A digit that all keys share costs no pass.
static void radix_sort(sort_item *items, sort_item *spare, size_t count) {
  uint32_t buckets[DIGITS][DIGIT_VALUES] = {{0}};
  for (size_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (int digit = 0; digit < DIGITS; ++digit) ++buckets[digit][item_digit(items[i], digit)];
  }
  sort_item *from = items;
  sort_item *to = spare;
#pragma GCC unroll 4
  for (int digit = 0; digit < DIGITS; ++digit) {
    uint32_t *next = buckets[digit];
    if (next[item_digit(from[0], digit)] == count) continue;
    uint32_t start = 0;
    for (int value = 0; value < DIGIT_VALUES; ++value) {
      const uint32_t size = next[value];
      next[value] = start;
      start += size;
    }
    for (size_t i = 0; i < count; ++i) to[next[item_digit(from[i], digit)]++] = from[i];
    sort_item *const sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, count * sizeof *items);
}

// Items with equal keys must arrive in the order of their indices.
static void sort_items(sort_item *items, sort_item *spare, size_t count) {
  if (count <= MERGE_SORT_MAX_ITEMS) {
    merge_sort(items, spare, count);
  } else {
    radix_sort(items, spare, count);
  }
}

// One row, and the memory in which it is sorted.
typedef struct {
  const void *data;
  size_t stride;  // In elements.
  grt_scalar type;
  bool descending;
  sort_item *items;
  sort_item *spare;
  size_t capacity;  // Of `items` and of `spare`.
} sort_row;

// `type` repeats row->type, so that callers can make it a constant.
GRT_KERNEL_INLINE uint64_t row_key(const sort_row *row, grt_scalar type, size_t index) {
  return grt_sort_key(grt_load_bits(row->data, type.size, index * row->stride), type,
                      row->descending);
}

// Sorts the row's first `count` items by their elements' whole keys.
static void sort_candidates(const sort_row *row, size_t count) {
  sort_item *const items = row->items;
  sort_items(items, row->spare, count);
  if (row->type.size <= 4) return;
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    const uint32_t upper = item_key(items[begin]);
    while (end < count && item_key(items[end]) == upper) ++end;
    if (end - begin == 1) continue;
    for (size_t i = begin; i < end; ++i) {
      const uint32_t index = item_index(items[i]);
      items[i] = make_item((uint32_t)row_key(row, row->type, index), index);
    }
    sort_items(items + begin, row->spare, end - begin);
    for (size_t i = begin; i < end; ++i) items[i] = make_item(upper, item_index(items[i]));
  }
}

// Leaves the first k of the row's first `length` elements, sorted, at the front of its items.
// Candidates gather until the items are full; all but the best k are then dropped, and from there
// on only an element that beats the k-th is a candidate. With room for all, this is a plain sort.
GRT_KERNEL_INLINE void select_as(grt_scalar type, const sort_row *shared, size_t length, size_t k) {
  const sort_row row = *shared;  // A copy, which stores to the items cannot change.
  const int shift = type.size > 4 ? 32 : 0;
  size_t count = min_size(length, row.capacity);
  for (size_t i = 0; i < count; ++i) {
    row.items[i] = make_item((uint32_t)(row_key(&row, type, i) >> shift), i);
  }
  sort_candidates(shared, count);
  for (size_t i = count; i < length;) {
    const uint64_t kth = row_key(&row, type, item_index(row.items[k - 1]));
    for (count = k; i < length; ++i) {
      const uint64_t key = row_key(&row, type, i);
      if (__builtin_expect(key >= kth, 1)) continue;
      if (count == row.capacity) break;
      row.items[count++] = make_item((uint32_t)(key >> shift), i);
    }
    sort_candidates(shared, count);
  }
}

// Each width gets loops of its own, and so does float32, by far the commonest type.
static void select_row(const sort_row *row, size_t length, size_t k) {
  const grt_scalar_kind kind = row->type.kind;
  if (row->type.size == 1) {
    select_as((grt_scalar){kind, 1}, row, length, k);
  } else if (row->type.size == 2) {
    select_as((grt_scalar){kind, 2}, row, length, k);
  } else if (row->type.size == 8) {
    select_as((grt_scalar){kind, 8}, row, length, k);
  } else if (kind == GRT_SCALAR_FLOAT) {
    select_as((grt_scalar){GRT_SCALAR_FLOAT, 4}, row, length, k);
  } else {
    select_as((grt_scalar){kind, 4}, row, length, k);
  }
}

// Writes a row's outputs, which start at element `first`, from its `sorted` leading items.
static void store_row(const grt_sort_problem *shared, const sort_row *row, size_t sorted,
                      size_t first) {
  const grt_sort_problem sort = *shared;  // A copy, which stores to the outputs cannot change.
  for (size_t i = 0; i < sort.k; ++i) {
    const bool padding = i >= sort.length;
    const uint32_t index = i < sorted ? item_index(row->items[i]) : padding ? 0 : (uint32_t)i;
    const size_t at = first + i * sort.inner;
    if (sort.indices) grt_store_index(sort.indices, sort.index_type, at, index);
    if (sort.values) {
      const int size = sort.type.size;
      const uint64_t bits = padding ? 0 : grt_load_bits(row->data, size, index * sort.inner);
      grt_store_bits(sort.values, size, at, bits);
    }
  }
}

static size_t row_capacity(const grt_sort_problem *sort) {
  if (sort->k > sort->length / SELECTION_MIN_RATIO) return sort->length;
  return min_size(sort->length, sort->k + max_size(sort->k, SELECTION_MIN_SLACK));
}

// Zero when there is nothing to write.
static int task_count(const grt_sort_problem *sort, int threads) {
  const size_t rows = sort->k == 0 ? 0 : sort->outer * sort->inner;
  const size_t worthwhile = max_size(rows * sort->length / TASK_MIN_ELEMENTS, 1);
  return (int)min_size(min_size(rows, worthwhile), (size_t)threads);
}

// The items of one task: two arrays, and a cache line that keeps the next task's apart.
static size_t task_items(const grt_sort_problem *sort) {
  return 2 * row_capacity(sort) + 64 / sizeof(sort_item);
}

typedef struct {
  const grt_sort_problem *sort;
  sort_item *scratch;
  int tasks;
} sort_job;

static void sort_rows(void *argument, int task) {
  const sort_job *job = argument;
  const grt_sort_problem *sort = job->sort;
  sort_row row = {
      .data = sort->data,
      .stride = sort->inner,
      .type = sort->type,
      .descending = sort->descending,
      .items = job->scratch + (size_t)task * task_items(sort),
      .capacity = row_capacity(sort),
  };
  row.spare = row.items + row.capacity;

  const size_t rows = sort->outer * sort->inner;
  const size_t end = rows * ((size_t)task + 1) / (size_t)job->tasks;
  for (size_t r = rows * (size_t)task / (size_t)job->tasks; r < end; ++r) {
    const size_t outer = r / sort->inner;
    const size_t inner = r % sort->inner;
    if (sort->length > 0) {
      const size_t start = outer * sort->length * sort->inner + inner;
      row.data = (const char *)sort->data + start * (size_t)sort->type.size;
    }
    const size_t count = grt_sort_row_count(sort, r);
    if (count > 0) select_row(&row, count, sort->k);
    store_row(sort, &row, count, outer * sort->k * sort->inner + inner);
  }
}

size_t grt_cpu_sort_scratch(const grt_sort_problem *sort, int threads) {
  return (size_t)task_count(sort, threads) * task_items(sort) * sizeof(sort_item);
}

void grt_cpu_sort(const grt_sort_problem *sort, void *scratch, const grt_parallel_for *parallel) {
  sort_job job = {sort, scratch, task_count(sort, parallel->threads)};
  if (job.tasks == 1) {
    sort_rows(&job, 0);
  } else if (job.tasks > 1) {
    parallel->run(job.tasks, sort_rows, &job);
  }
}
