// What the makers of built-in operators share.
#ifndef GRT_OPS_BUILTIN_MAKING_H
#define GRT_OPS_BUILTIN_MAKING_H

#include "base/checked.h"
#include "kernels/cpu/array/elements.h"
#include "ops/builtin/attributes.h"
#include "ops/builtin/builtin.h"
#include "ops/kernel_call.h"

_Static_assert(GRT_MAX_AXES >= GRT_MAX_RANK, "kernels must take every rank");

// Checks how many tensors a node has.
GRT_MUST_USE grt_status grt_expect_counts(const grt_builtin_node *node, size_t inputs,
                                          size_t outputs);

// Sets of elements, with a bit for each.
enum {
  GRT_ONLY_FLOAT32 = 1 << GRT_ELEMENT_FLOAT32,
  GRT_ONLY_INT64 = 1 << GRT_ELEMENT_INT64,
  GRT_ARITHMETIC = GRT_ONLY_FLOAT32 | GRT_ONLY_INT64 | 1 << GRT_ELEMENT_INT32,
  GRT_ANY_ELEMENT = (1 << GRT_ELEMENTS) - 1,
};

// By grt_element.
extern const char *const grt_element_names[GRT_ELEMENTS];

// Checks that the dtype of `view`, which messages call `role`, is in the set `elements`.
GRT_MUST_USE grt_status grt_expect_element(const grt_view *view, const char *role, int elements,
                                           grt_element *out_element);

// Whether the node computes on floats that are stored as float16, which only a GPU does. It has an
// input.
bool grt_is_half(const grt_builtin_node *node);
// The dtype that follows from that.
grt_dtype grt_float_dtype(const grt_builtin_node *node);

// A dtype and a shape that a tensor should have. Its extents need not be sane.
typedef struct {
  grt_dtype dtype;
  int rank;
  int64_t shape[2 * GRT_MAX_RANK];
} grt_expected;

grt_expected grt_expected_like(const grt_view *view);
// Appends the extents of `view` from axis `first` to before `end`.
void grt_expected_extend(grt_expected *expected, const grt_view *view, int first, int end);
GRT_MUST_USE grt_status grt_expect_tensor(const grt_view *view, const char *role,
                                          const grt_expected *expected);

// Reads the attribute "axis", which must be one of the first input's.
GRT_MUST_USE grt_status grt_read_axis(const grt_builtin_node *node, int *out_axis);

// The extent of the axis `back` from the end, where the last is 1. An axis that `view` lacks has
// the extent 1, as in broadcasting.
int64_t grt_extent_back(const grt_view *view, int back);
// The product of the extents from axis `first` to before `end`.
size_t grt_extents_between(const grt_view *view, int first, int end);
grt_around_axis grt_view_around(const grt_view *view, int axis);

// Fails with GRT_UNSUPPORTED if broadcasting takes more axes than a GPU's kernel has room for.
GRT_MUST_USE grt_status grt_limit_gpu_axes(size_t axes, size_t most);

// Gives `op` a copy of the `bytes` at its `self` that lasts as long as the graph.
GRT_MUST_USE grt_status grt_keep_op(const grt_builtin_node *node, grt_op op, size_t bytes,
                                    grt_op *out_op);
#define GRT_KEEP_OP(node, run_function, plan, out_op) \
  grt_keep_op(node, (grt_op){.run = (run_function), .self = &(plan)}, sizeof(plan), out_op)

#endif
