// What convolutions and matrix products share on a GPU.
#ifndef GRT_OPS_BUILTIN_DENSE_ON_GPU_H
#define GRT_OPS_BUILTIN_DENSE_ON_GPU_H

#include "ops/builtin/dense/epilogue.h"

// The node has been checked. `product` lacks only its arrays and its precision.
GRT_MUST_USE grt_status grt_make_gpu_product(const grt_builtin_node *node,
                                             const grt_product_problem *product,
                                             const grt_epilogue_form *epilogue, grt_op *out_op);

// Reads the attribute "outputs_first", which only a GPU allows.
GRT_MUST_USE grt_status grt_read_weights_order(const grt_builtin_node *node,
                                               bool *out_outputs_first);

// From the first input's dtype, and the attribute "tf32".
GRT_MUST_USE grt_status grt_read_precision(const grt_builtin_node *node,
                                           grt_precision *out_precision);

#endif
