// Kernels that take indices. Arrays are dense and may be empty, and an output overlaps no input.
//
// Indices are first checked and turned into places, which the kernels then trust.
#ifndef GRT_KERNELS_CPU_ARRAY_INDEXING_H
#define GRT_KERNELS_CPU_ARRAY_INDEXING_H

#include "kernels/array.h"
#include "kernels/cpu/array/layout.h"
#include "kernels/cpu/array/share.h"

typedef struct {
  int64_t index;
  size_t extent;
} grt_bad_index;

// A tuple's place is its position along those axes taken as one. False if an index is out of range.
bool grt_cpu_find_places(const grt_index_tuples *tuples, const int64_t *indices, size_t *out_places,
                         grt_bad_index *out_bad);

// `x` has the shape `around`, and `y` the same but for a length of `count`.
typedef struct {
  int size;  // Of an element: 1, 2, 4 or 8 bytes.
  grt_around_axis around;
  size_t count;
  const size_t *places;
  const void *x;
  void *y;
} grt_indexing;

// There are `count` places.
void grt_cpu_gather(const grt_indexing *gather, const grt_parallel_for *parallel);

// The places have the shape of `y`.
void grt_cpu_gather_elements(const grt_indexing *gather, const grt_parallel_for *parallel);

// Here `y` is a copy of `x`, whose `outer` is 1, with `count` rows of `updates` put at the places.
void grt_cpu_scatter(const grt_indexing *scatter, const void *updates,
                     const grt_parallel_for *parallel);

// Of floats. The places and the weights are [count, taps].
void grt_cpu_interpolate(const grt_indexing *resize, const float *weights, size_t taps,
                         const grt_parallel_for *parallel);

#endif
