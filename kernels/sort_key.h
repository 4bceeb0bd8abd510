// The one definition of the sort order, shared by CPU and GPU: every element maps to an unsigned
// key of its own width, and a stable ascending sort of the keys is the answer in both directions.
#ifndef GRT_KERNELS_SORT_KEY_H
#define GRT_KERNELS_SORT_KEY_H

#include <stdbool.h>

#include "kernels/scalar.h"

GRT_KERNEL_INLINE uint64_t grt_top_bit(int size) { return (uint64_t)1 << (8 * size - 1); }

GRT_KERNEL_INLINE uint64_t grt_all_bits(int size) { return 2 * grt_top_bit(size) - 1; }

GRT_KERNEL_INLINE uint64_t grt_infinity_bits(int size) {
  return size == 2 ? 0x7C00 : size == 4 ? 0x7F800000 : 0x7FF0000000000000;
}

// Both zeros get one key, and all NaNs get another, which ranks above infinity's.
GRT_KERNEL_INLINE uint64_t grt_sort_key(uint64_t bits, grt_scalar type, bool descending) {
  const uint64_t top = grt_top_bit(type.size);
  uint64_t key = bits;
  if (type.kind == GRT_SCALAR_SIGNED) {
    key = bits ^ top;
  } else if (type.kind == GRT_SCALAR_FLOAT) {
    // top + magnitude or top - magnitude, with no branch: signs are hard to predict.
    const uint64_t magnitude = bits & (top - 1);
    const uint64_t negate = 0 - (bits >> (8 * type.size - 1));
    key = top + ((magnitude ^ negate) - negate);
    if (magnitude > grt_infinity_bits(type.size)) key = grt_all_bits(type.size);
  }
  return key ^ (descending ? grt_all_bits(type.size) : 0);
}

// The inverse of grt_sort_key. Fails for the keys of zeros and NaNs, which several elements share.
GRT_KERNEL_INLINE bool grt_sort_key_invert(uint64_t key, grt_scalar type, bool descending,
                                           uint64_t *out_bits) {
  const uint64_t top = grt_top_bit(type.size);
  if (descending) key ^= grt_all_bits(type.size);
  if (type.kind != GRT_SCALAR_FLOAT) {
    *out_bits = type.kind == GRT_SCALAR_SIGNED ? key ^ top : key;
    return true;
  }
  *out_bits = key > top ? key - top : (top - key) | top;
  return key != top && key != grt_all_bits(type.size);
}

#endif
