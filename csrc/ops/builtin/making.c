#include "ops/builtin/making.h"

#include <string.h>

grt_status grt_expect_counts(const grt_builtin_node *node, size_t inputs, size_t outputs) {
  if (node->input_count == inputs && node->output_count == outputs) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "expected %zu inputs and %zu outputs, got %zu and %zu", inputs,
                  outputs, node->input_count, node->output_count);
}

const char *const grt_element_names[GRT_ELEMENTS] = {
    "bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
    "uint32", "int64", "uint64", "float16", "float32", "float64",
};

grt_status grt_expect_element(const grt_view *view, const char *role, int elements,
                              grt_element *out_element) {
  const grt_text name = grt_dtype_text(view->dtype);
  for (*out_element = 0; *out_element < GRT_ELEMENTS; ++*out_element) {
    if (elements >> *out_element & 1 && strcmp(name.chars, grt_element_names[*out_element]) == 0)
      return GRT_OK;
  }
  return grt_fail(GRT_BAD_FILE, "%s cannot be of %s", role, name.chars);
}

static const grt_dtype float16 = {GRT_FLOAT, 16, 1};

bool grt_is_half(const grt_builtin_node *node) {
  return node->gpu && grt_dtype_equal(node->inputs->dtype, float16);
}

grt_dtype grt_float_dtype(const grt_builtin_node *node) {
  return grt_is_half(node) ? float16 : GRT_FLOAT32;
}

grt_expected grt_expected_like(const grt_view *view) {
  grt_expected expected = {.dtype = view->dtype};
  grt_expected_extend(&expected, view, 0, view->rank);
  return expected;
}

void grt_expected_extend(grt_expected *expected, const grt_view *view, int first, int end) {
  for (int axis = first; axis < end; axis++) expected->shape[expected->rank++] = view->shape[axis];
}

grt_status grt_expect_tensor(const grt_view *view, const char *role, const grt_expected *expected) {
  const grt_view wanted = {
      .rank = expected->rank, .dtype = expected->dtype, .shape = expected->shape};
  return grt_status_within(grt_view_expect(&wanted, view), "%s", role);
}

grt_status grt_read_axis(const grt_builtin_node *node, int *out_axis) {
  int64_t axis = 0;
  GRT_TRY(grt_attribute_integer(node->attributes, "axis", (grt_bounds){0, node->inputs[0].rank - 1},
                                &axis));
  *out_axis = (int)axis;
  return GRT_OK;
}

int64_t grt_extent_back(const grt_view *view, int back) {
  return back <= view->rank ? view->shape[view->rank - back] : 1;
}

size_t grt_extents_between(const grt_view *view, int first, int end) {
  size_t product = 1;
  for (int axis = first; axis < end; axis++) product *= (size_t)view->shape[axis];
  return product;
}

grt_around_axis grt_view_around(const grt_view *view, int axis) {
  return (grt_around_axis){grt_extents_between(view, 0, axis), (size_t)view->shape[axis],
                           grt_extents_between(view, axis + 1, view->rank)};
}

grt_status grt_limit_gpu_axes(size_t axes, size_t most) {
  if (axes <= most) return GRT_OK;
  return grt_fail(GRT_UNSUPPORTED, "its broadcasting takes %zu axes, and a GPU has room for %zu",
                  axes, most);
}

grt_status grt_keep_op(const grt_builtin_node *node, grt_op op, size_t bytes, grt_op *out_op) {
  void *kept = NULL;
  GRT_TRY(grt_arena_calloc(node->arena, 1, bytes, &kept));
  op.self = memcpy(kept, op.self, bytes);
  *out_op = op;
  return GRT_OK;
}
