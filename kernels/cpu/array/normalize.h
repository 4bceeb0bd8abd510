// Softmax and layer normalisation of dense arrays of floats, which may be empty.
#ifndef GRT_KERNELS_CPU_ARRAY_NORMALIZE_H
#define GRT_KERNELS_CPU_ARRAY_NORMALIZE_H

#include "kernels/array.h"
#include "kernels/cpu/array/share.h"

typedef struct {
  grt_around_axis around;
  bool as_logarithm;
  const float *x;
  float *y;
} grt_softmax;

void grt_cpu_softmax(const grt_softmax *softmax, const grt_parallel_for *parallel);

void grt_cpu_layer_norm(const grt_layer_norm *norm, const grt_parallel_for *parallel);

#endif
