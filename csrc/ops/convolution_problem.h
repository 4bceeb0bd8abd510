// A convolution as cuDNN is told of it, and the methods that have been found to work.
#ifndef GRT_OPS_CONVOLUTION_PROBLEM_H
#define GRT_OPS_CONVOLUTION_PROBLEM_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "ops/convolution.h"

#define GRT_CONVOLUTION_NONE (-1)

typedef struct {
  int type, format;
  int extents[2 + GRT_CONVOLUTION_MAX_AXES];  // the batch and the channels first
} grt_convolution_tensor;

// All that decides which methods work. It holds only ints, so that its bytes can be compared.
typedef struct {
  int gpu, direction, axes, mode, groups, math, sum_type, insists;
  int algorithm, activation;  // either may be GRT_CONVOLUTION_NONE
  int padding[GRT_CONVOLUTION_MAX_AXES];
  int stride[GRT_CONVOLUTION_MAX_AXES];
  int dilation[GRT_CONVOLUTION_MAX_AXES];
  grt_convolution_tensor x, w, y, bias;
} grt_convolution_problem;

// Checks all that can be checked without cuDNN.
GRT_MUST_USE grt_status grt_convolution_problem_make(const grt_convolution *convolution,
                                                     grt_convolution_problem *out_problem);

int grt_convolution_algorithm_count(grt_convolve_direction direction);

typedef struct {
  int sum_type, algorithm;
  bool is_fused;  // with the bias and the activation
  size_t workspace;
} grt_convolution_method;

// Methods are kept for the whole process, so that a capture, and every other executor, repeats what
// the first run did. Both calls are thread-safe. The newest method is found, or NULL.
const grt_convolution_method *grt_convolution_method_find(const grt_convolution_problem *problem);
GRT_MUST_USE grt_status grt_convolution_method_keep(const grt_convolution_problem *problem,
                                                    const grt_convolution_method *method);

#endif
