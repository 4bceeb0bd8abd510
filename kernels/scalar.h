// The element types of kernels, and access to arrays whose type is known only at run time.
#ifndef GRT_KERNELS_SCALAR_H
#define GRT_KERNELS_SCALAR_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// For code that CPU and GPU kernels share. Inlining lets a constant type remove the switches.
#ifdef __CUDACC__
#define GRT_KERNEL_INLINE static __host__ __device__ __forceinline__
#else
#define GRT_KERNEL_INLINE static inline __attribute__((always_inline, unused))
#endif

typedef enum { GRT_SCALAR_UNSIGNED, GRT_SCALAR_SIGNED, GRT_SCALAR_FLOAT } grt_scalar_kind;

// An integer of 1, 2, 4 or 8 bytes, or an IEEE float of 2, 4 or 8.
typedef struct {
  grt_scalar_kind kind;
  int size;
} grt_scalar;

// Element `i` of an array of `size`-byte elements, extended with zeros.
GRT_KERNEL_INLINE uint64_t grt_load_bits(const void *array, int size, size_t i) {
  switch (size) {
    case 1:
      return ((const uint8_t *)array)[i];
    case 2:
      return ((const uint16_t *)array)[i];
    case 4:
      return ((const uint32_t *)array)[i];
    default:
      return ((const uint64_t *)array)[i];
  }
}

// Element `i` of an array of `size`-byte floats, exactly.
GRT_KERNEL_INLINE double grt_load_float(const void *array, int size, size_t i) {
  if (size == 4) return ((const float *)array)[i];
  if (size == 8) return ((const double *)array)[i];
  const int bits = ((const uint16_t *)array)[i];
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                          : exponent     ? (float)(1024 + fraction) * (float)(1 << (exponent - 1))
                                         : (float)fraction;
  return (bits >> 15 ? -magnitude : magnitude) / (1 << 24);
}

// Writes the low `size` bytes of `bits` to element `i`.
GRT_KERNEL_INLINE void grt_store_bits(void *array, int size, size_t i, uint64_t bits) {
  switch (size) {
    case 1:
      ((uint8_t *)array)[i] = (uint8_t)bits;
      break;
    case 2:
      ((uint16_t *)array)[i] = (uint16_t)bits;
      break;
    case 4:
      ((uint32_t *)array)[i] = (uint32_t)bits;
      break;
    default:
      ((uint64_t *)array)[i] = bits;
  }
}

// Converts `index` as a C cast does and writes it to element `i`. `type` is not float16.
GRT_KERNEL_INLINE void grt_store_index(void *array, grt_scalar type, size_t i, uint32_t index) {
  if (type.kind != GRT_SCALAR_FLOAT) {
    grt_store_bits(array, type.size, i, index);
  } else if (type.size == 4) {
    ((float *)array)[i] = (float)index;
  } else {
    ((double *)array)[i] = index;
  }
}

#endif
