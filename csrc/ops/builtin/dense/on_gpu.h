// What the dense operators share on a GPU.
#ifndef GRT_OPS_BUILTIN_DENSE_ON_GPU_H
#define GRT_OPS_BUILTIN_DENSE_ON_GPU_H

#include "ops/builtin/dense/epilogue.h"

// The node has been checked. `product` lacks only its arrays and its precision.
GRT_MUST_USE grt_status grt_make_gpu_product(const grt_builtin_node *node,
                                             const grt_product_problem *product,
                                             const grt_epilogue_form *epilogue, grt_op *out_op);

// Reads a flag for a layout that only a GPU allows.
GRT_MUST_USE grt_status grt_read_gpu_layout(const grt_builtin_node *node, const char *key,
                                            bool *out_is_used);

// From the first input's dtype, and the attribute "tf32".
GRT_MUST_USE grt_status grt_read_precision(const grt_builtin_node *node,
                                           grt_precision *out_precision);

#endif
