// Size arithmetic that cannot wrap.
#ifndef GRT_BASE_CHECKED_H
#define GRT_BASE_CHECKED_H

#include <stdbool.h>
#include <stddef.h>

// The largest size graphrt handles: 256 TiB. The sum of two sizes, padded, still fits a size_t.
#define GRT_MAX_SIZE ((size_t)1 << 48)

#define GRT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Both return false if the result would pass GRT_MAX_SIZE.
static inline bool grt_checked_add(size_t a, size_t b, size_t *out_sum) {
  return !__builtin_add_overflow(a, b, out_sum) && *out_sum <= GRT_MAX_SIZE;
}

static inline bool grt_checked_mul(size_t a, size_t b, size_t *out_product) {
  return !__builtin_mul_overflow(a, b, out_product) && *out_product <= GRT_MAX_SIZE;
}

static inline size_t grt_lesser(size_t a, size_t b) { return a < b ? a : b; }

// `size` is at most GRT_MAX_SIZE and `step` is a power of two.
static inline size_t grt_round_up(size_t size, size_t step) {
  return (size + step - 1) & ~(step - 1);
}

#endif
