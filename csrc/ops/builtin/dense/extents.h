// Checks that tensors suit the dense kernels, which take only floats and limited extents.
#ifndef GRT_OPS_BUILTIN_DENSE_EXTENTS_H
#define GRT_OPS_BUILTIN_DENSE_EXTENTS_H

#include "base/status.h"
#include "device/view.h"
#include "kernels/dense.h"
#include "ops/builtin/builtin.h"

// Checks that a tensor has the node's grt_float_dtype and that shape. An extent of GRT_ANY_EXTENT
// matches all that the kernels take.
#define GRT_ANY_EXTENT ((int64_t)-1)
GRT_MUST_USE grt_status grt_dense_expect(const grt_builtin_node *node, const grt_view *view,
                                         const char *role, int32_t rank, const int64_t *shape);

// Whether the second input is float32 although the first is float16.
bool grt_has_float_weights(const grt_builtin_node *node);
// As grt_dense_expect, for a tensor that is then float32 too.
GRT_MUST_USE grt_status grt_dense_expect_weights(const grt_builtin_node *node, const grt_view *view,
                                                 const char *role, int32_t rank,
                                                 const int64_t *shape);

// Fails with GRT_UNSUPPORTED if `count` is more than GRT_DENSE_MAX_EXTENT.
GRT_MUST_USE grt_status grt_dense_limit(size_t count, const char *what);

#endif
