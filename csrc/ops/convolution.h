// Convolutions on a GPU, by cuDNN. They only queue work, and take workspaces from the scratch.
#ifndef GRT_OPS_CONVOLUTION_H
#define GRT_OPS_CONVOLUTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "device/view.h"
#include "ops/op.h"
#include "vendor/cudnn.h"

#define GRT_CONVOLUTION_MAX_AXES 3

// The views are compact and checked. The numbers are as a model gave them, and not checked.
typedef struct {
  grt_convolve_direction direction;
  int axes;  // 2 or 3, besides the batch and the channels
  const grt_view *x, *w, *y;
  int64_t mode, format;  // cuDNN's
  // The shapes are given as NCHW and w is stored so, whatever the format of x and y.
  bool has_nchw_shapes;
  int64_t padding[GRT_CONVOLUTION_MAX_AXES];
  int64_t stride[GRT_CONVOLUTION_MAX_AXES];
  int64_t dilation[GRT_CONVOLUTION_MAX_AXES];
  int64_t groups;
  int math;  // cuDNN's

  // Both are wishes. If this cuDNN and GPU cannot grant them, or the workspace does not fit, the
  // algorithm gives way to cuDNN's favourite, and then the type to the usual one for x.
  int64_t algorithm;
  grt_dtype sum_type;
  bool insists;  // on the algorithm, which then does not give way

  const grt_view *bias;  // optional, going forward; the activation applies only with it
  int64_t activation;    // cuDNN's
  double coefficient;
} grt_convolution;

GRT_MUST_USE grt_status grt_convolve_on_gpu(const grt_convolution *convolution,
                                            grt_run_context *context);

#endif
