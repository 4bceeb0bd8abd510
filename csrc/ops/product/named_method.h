// The method that GRAPHRT_GPU_METHOD names.
#ifndef GRT_OPS_PRODUCT_NAMED_METHOD_H
#define GRT_OPS_PRODUCT_NAMED_METHOD_H

#include "ops/product/methods.h"

// `name` is a provider's, perhaps with a colon and a number, which counts round its methods. If it
// does not suit the product, graphrt's kernels stand in.
GRT_MUST_USE grt_status grt_product_method_named(const grt_product_problem *product,
                                                 grt_device *gpu, const char *name,
                                                 grt_product_method *out_method);

#endif
