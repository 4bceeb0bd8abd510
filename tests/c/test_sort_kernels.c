// The CPU sort kernel and the sort keys, against an oracle that compares numbers as numbers.
#include <math.h>

#include "check.h"
#include "kernels/sort.h"
#include "kernels/sort_key.h"

static const grt_scalar types[] = {
    {GRT_SCALAR_FLOAT, 2},    {GRT_SCALAR_FLOAT, 4},    {GRT_SCALAR_FLOAT, 8},
    {GRT_SCALAR_SIGNED, 1},   {GRT_SCALAR_SIGNED, 2},   {GRT_SCALAR_SIGNED, 4},
    {GRT_SCALAR_SIGNED, 8},   {GRT_SCALAR_UNSIGNED, 1}, {GRT_SCALAR_UNSIGNED, 2},
    {GRT_SCALAR_UNSIGNED, 4}, {GRT_SCALAR_UNSIGNED, 8},
};

static const grt_scalar index_types[] = {
    {GRT_SCALAR_SIGNED, 4},
    {GRT_SCALAR_SIGNED, 8},
    {GRT_SCALAR_FLOAT, 4},
    {GRT_SCALAR_FLOAT, 8},
};

static uint64_t seed = 1;

static size_t random_below(size_t limit) { return check_random(&seed) % limit; }

static long double half_value(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const long double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                                : exponent == 0 ? ldexpl(fraction, -24)
                                                : ldexpl(1024 + fraction, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

// A long double holds every value of every type exactly.
static long double value_at(const void *array, grt_scalar type, size_t i) {
  const uint64_t bits = grt_load_bits(array, type.size, i);
  if (type.kind == GRT_SCALAR_FLOAT) {
    if (type.size == 2) return half_value((uint16_t)bits);
    return type.size == 4 ? ((const float *)array)[i] : ((const double *)array)[i];
  }
  const bool negative = type.kind == GRT_SCALAR_SIGNED && bits >> (8 * type.size - 1);
  return (long double)bits - (negative ? ldexpl(1, 8 * type.size) : 0);
}

typedef struct {
  long double value;
  size_t index;
  int direction;
} entry;

static int compare_entries(const void *left, const void *right) {
  const entry *a = left;
  const entry *b = right;
  int order = (a->value > b->value) - (a->value < b->value);
  if (isnan(a->value) || isnan(b->value)) order = !isnan(b->value) - !isnan(a->value);
  return order ? order * a->direction : (a->index > b->index) - (a->index < b->index);
}

enum { GUARD_SIZE = 64, GUARD_BYTE = 0xA5 };

static void *guarded_new(size_t size) {
  const size_t padded = GUARD_SIZE + size + GUARD_SIZE;
  uint8_t *block = malloc(padded);
  CHECK(block);
  memset(block, GUARD_BYTE, padded);
  return block + GUARD_SIZE;
}

static void guarded_free(void *data, size_t size) {
  uint8_t *block = (uint8_t *)data - GUARD_SIZE;
  for (size_t i = 0; i < GUARD_SIZE; ++i) {
    CHECK_EQ(block[i], GUARD_BYTE);
    CHECK_EQ(block[GUARD_SIZE + size + i], GUARD_BYTE);
  }
  free(block);
}

typedef enum { ANY_BITS, EXTREMES, FEW_VALUES, RISING, FALLING, PATTERN_COUNT } pattern;

static uint64_t sample_bits(pattern kind, int size, size_t i) {
  const uint64_t top = grt_top_bit(size);
  const uint64_t infinity = grt_infinity_bits(size);
  const uint64_t extremes[] = {0, 1, infinity - 1, infinity, infinity + 1, top - 1};
  switch (kind) {
    case EXTREMES:
      return extremes[random_below(COUNT_OF(extremes))] | top * random_below(2);
    case FEW_VALUES:  // They differ at both ends, so both halves of a wide key matter.
      return random_below(3) << (8 * size - 2) | random_below(5);
    case RISING:
      return i;
    case FALLING:
      return 1000000 - i;
    default:
      return check_random(&seed);
  }
}

static void check_row(const grt_sort_problem *sort, size_t outer, size_t inner) {
  const size_t source = outer * sort->length * sort->inner + inner;
  entry *entries = calloc(sort->length + sort->k + 1, sizeof *entries);
  CHECK(entries);
  size_t count = 0;
  for (size_t i = 0; i < sort->length; ++i) {
    const long double value = value_at(sort->data, sort->type, source + i * sort->inner);
    entries[i] = (entry){value, i, sort->descending ? -1 : 1};
    count += !sort->counts || (int32_t)i < sort->counts[outer * sort->inner + inner];
  }
  qsort(entries, count, sizeof *entries, compare_entries);
  for (size_t i = 0; i < sort->k; ++i) {
    const size_t at = (outer * sort->k + i) * sort->inner + inner;
    const size_t from = source + entries[i].index * sort->inner;
    const uint64_t bits = i < sort->length ? grt_load_bits(sort->data, sort->type.size, from) : 0;
    if (sort->values) CHECK_EQ(grt_load_bits(sort->values, sort->type.size, at), bits);
    if (sort->indices) CHECK_EQ(value_at(sort->indices, sort->index_type, at), entries[i].index);
  }
  free(entries);
}

static int tasks_run;

// Backwards, since tasks may run in any order.
static void run_tasks(int count, void (*task)(void *argument, int i), void *argument) {
  for (int i = count - 1; i >= 0; --i) task(argument, i);
  tasks_run += count;
}

// Gives `sort` data and outputs, runs it, and checks every row. Some runs lack one of the outputs.
static void check_sort(grt_sort_problem sort, pattern kind, int threads) {
  const size_t rows = sort.outer * sort.inner;
  sort.index_type = index_types[random_below(COUNT_OF(index_types))];
  const size_t data_size = rows * sort.length * (size_t)sort.type.size;
  const size_t values_size = rows * sort.k * (size_t)sort.type.size;
  const size_t indices_size = rows * sort.k * (size_t)sort.index_type.size;
  const size_t scratch_size = grt_cpu_sort_scratch(&sort, threads);
  void *data = guarded_new(data_size);
  void *values = guarded_new(values_size);
  void *indices = guarded_new(indices_size);
  void *scratch = guarded_new(scratch_size);
  for (size_t i = 0; i < rows * sort.length; ++i) {
    grt_store_bits(data, sort.type.size, i, sample_bits(kind, sort.type.size, i));
  }
  const size_t omitted = random_below(8);
  sort.data = data;
  sort.values = omitted == 0 ? NULL : values;
  sort.indices = omitted == 1 ? NULL : indices;

  grt_cpu_sort(&sort, scratch, &(grt_parallel_for){run_tasks, threads});

  for (size_t row = 0; row < rows; ++row) check_row(&sort, row / sort.inner, row % sort.inner);
  guarded_free(data, data_size);
  guarded_free(values, values_size);
  guarded_free(indices, indices_size);
  guarded_free(scratch, scratch_size);
}

static void check_every_type(grt_sort_problem sort) {
  for (size_t type = 0; type < COUNT_OF(types); ++type) {
    for (int variant = 0; variant < 2 * PATTERN_COUNT; ++variant) {
      sort.type = types[type];
      sort.descending = variant % 2;
      check_sort(sort, (pattern)(variant / 2), 1);
    }
  }
}

static void sorts_rows_of_every_small_length(void) {
  for (size_t n = 0; n <= 130; ++n) {
    check_every_type((grt_sort_problem){.outer = 1, .length = n, .inner = 1, .k = n});
  }
}

static void sorts_long_rows(void) {
  check_every_type((grt_sort_problem){.outer = 1, .length = 2000, .inner = 1, .k = 2000});
  const size_t n = 70000;
  check_sort((grt_sort_problem){.type = types[1], .outer = 1, .length = n, .inner = 1, .k = n},
             ANY_BITS, 1);
}

static void sorts_along_a_middle_axis(void) {
  check_every_type((grt_sort_problem){.outer = 2, .length = 50, .inner = 3, .k = 50});
  check_every_type((grt_sort_problem){.outer = 2, .length = 50, .inner = 3, .k = 4});
}

static void selects_the_first_k(void) {
  static const size_t ks[] = {0, 1, 2, 8, 9, 48, 49, 50, 51, 399};
  for (size_t i = 0; i < COUNT_OF(ks); ++i) {
    check_every_type((grt_sort_problem){.outer = 1, .length = 400, .inner = 1, .k = ks[i]});
  }
  for (size_t n = 1; n <= 20; ++n) {
    check_every_type((grt_sort_problem){.outer = 1, .length = n, .inner = 1, .k = 1});
  }
}

static void pads_when_k_exceeds_the_length(void) {
  check_every_type((grt_sort_problem){.outer = 2, .length = 5, .inner = 2, .k = 8});
  check_every_type((grt_sort_problem){.outer = 2, .length = 0, .inner = 2, .k = 3});
}

static void sorts_only_the_counted_elements(void) {
  static const int32_t counts[] = {0, 1, 7, 99, 100, 101, -1, INT32_MAX, INT32_MIN, 60};
  grt_sort_problem sort = {.outer = 5, .length = 100, .inner = 2, .counts = counts, .k = 100};
  check_every_type(sort);
  sort.k = 10;
  check_every_type(sort);
}

static void shares_large_work_among_threads(void) {
  grt_sort_problem sort = {.type = types[1], .outer = 7, .length = 20, .inner = 11, .k = 20};
  check_sort(sort, ANY_BITS, 4);
  CHECK_EQ(tasks_run, 0);
  sort.length = sort.k = 500;
  check_sort(sort, ANY_BITS, 3);
  CHECK_EQ(tasks_run, 3);
  sort.outer = 0;
  check_sort(sort, ANY_BITS, 3);
  CHECK_EQ(tasks_run, 3);
}

static void keys_invert_except_for_zeros_and_nans(void) {
  for (size_t i = 0; i < 100000; ++i) {
    const grt_scalar type = types[random_below(COUNT_OF(types))];
    const bool descending = random_below(2);
    void *element = guarded_new(8);
    grt_store_bits(element, type.size, 0, sample_bits(i % 2 ? EXTREMES : ANY_BITS, type.size, i));
    const uint64_t bits = grt_load_bits(element, type.size, 0);
    const long double value = value_at(element, type, 0);
    const bool shared = type.kind == GRT_SCALAR_FLOAT && (value == 0 || isnan(value));
    uint64_t inverse;
    const uint64_t key = grt_sort_key(bits, type, descending);
    CHECK_EQ(grt_sort_key_invert(key, type, descending, &inverse), !shared);
    if (!shared) CHECK_EQ(inverse, bits);
    guarded_free(element, 8);
  }
}

int main(void) {
  RUN(sorts_rows_of_every_small_length);
  RUN(sorts_long_rows);
  RUN(sorts_along_a_middle_axis);
  RUN(selects_the_first_k);
  RUN(pads_when_k_exceeds_the_length);
  RUN(sorts_only_the_counted_elements);
  RUN(shares_large_work_among_threads);
  RUN(keys_invert_except_for_zeros_and_nans);
  return check_exit_status();
}
