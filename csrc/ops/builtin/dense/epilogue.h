// The bias, activation and residual that follow a product or a convolution.
#ifndef GRT_OPS_BUILTIN_DENSE_EPILOGUE_H
#define GRT_OPS_BUILTIN_DENSE_EPILOGUE_H

#include "kernels/dense.h"
#include "ops/builtin/builtin.h"

typedef enum { GRT_RESIDUAL_NONE, GRT_RESIDUAL_BEFORE, GRT_RESIDUAL_AFTER } grt_residual_place;

typedef struct {
  bool has_bias;
  grt_residual_place residual;
  grt_activation activation;
} grt_epilogue_form;

// Also checks that the node has two inputs besides the epilogue's, and one output.
GRT_MUST_USE grt_status grt_epilogue_read(const grt_builtin_node *node,
                                          grt_epilogue_form *out_form);

// `tensors` are those of the node's run.
grt_epilogue grt_epilogue_bind(const grt_epilogue_form *form, grt_view *const *tensors);

// Gives a convolution all of those `count`.
grt_conv_problem grt_conv_bind(const grt_conv_problem *conv, const grt_epilogue_form *form,
                               grt_view *const *tensors, size_t count);

#endif
