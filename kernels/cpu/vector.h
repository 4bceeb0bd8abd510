// What the loops share. It builds on an instruction set's definitions: see loops.h.
#ifndef GRT_KERNELS_CPU_VECTOR_H
#define GRT_KERNELS_CPU_VECTOR_H

#include <string.h>

#include "kernels/cpu/loops.h"

// For short loops of constant length, whose arrays must become registers.
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

TARGET GRT_KERNEL_INLINE words all_words(uint32_t value) { return value - (words){0}; }
TARGET GRT_KERNEL_INLINE floats all_floats(float value) { return value - (floats){0}; }

TARGET GRT_KERNEL_INLINE words load_words(const uint32_t *from) {
  words vector;
  memcpy(&vector, from, sizeof vector);
  return vector;
}

TARGET GRT_KERNEL_INLINE floats load_floats(const float *from) {
  floats vector;
  memcpy(&vector, from, sizeof vector);
  return vector;
}

TARGET GRT_KERNEL_INLINE void store_words(uint32_t *to, words vector) {
  memcpy(to, &vector, sizeof vector);
}

TARGET GRT_KERNEL_INLINE void store_floats(float *to, floats vector) {
  memcpy(to, &vector, sizeof vector);
}

TARGET GRT_KERNEL_INLINE words lane_numbers(void) {
  static const uint32_t numbers[GRT_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
  return load_words(numbers);
}

// The initialiser of an instruction set's grt_cpu_loops.
#define ALL_LOOPS                                                                                 \
  {                                                                                               \
    .lanes = LANES, .make_items = make_items, .mark = mark, .key_range = key_range, .pack = pack, \
    .sort_words = sort_words, .fill_block = fill_block, .sift_by_blocks = sift_by_blocks,         \
    .sift_by_table = sift_by_table, .settle = settle,                                             \
  }

#endif
