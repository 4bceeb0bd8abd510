// The operators that only move elements.
#include "kernels/cpu/array/movement.h"

#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"

static const grt_bounds any_size = {0, GRT_MAX_SIZE};

typedef struct {
  int size;
  size_t offset;
  grt_layout source;
} strided_copy_plan;

static grt_status run_strided_copy(const void *self, grt_view *const *tensors, size_t count,
                                   grt_run_context *context) {
  const strided_copy_plan *plan = self;
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_strided_copy(&plan->source, plan->size,
                       (const char *)tensors[0]->data + plan->offset * (size_t)plan->size,
                       tensors[count - 1]->data, &parallel);
  return GRT_OK;
}

static grt_status launch_strided_copy(const void *self, grt_view *const *tensors, size_t count,
                                      grt_run_context *context) {
  const strided_copy_plan *plan = self;
  return GRT_LAUNCH(context, strided_copy, &plan->source, plan->size, tensors[0]->data,
                    plan->offset, tensors[count - 1]->data);
}

// `y` is not empty.
static bool stays_inside(const grt_view *x, const grt_view *y, size_t offset,
                         const int64_t *strides) {
  size_t behind = 0, last = offset;
  for (int axis = 0; axis < y->rank; axis++) {
    size_t span = 0, *reach = strides[axis] < 0 ? &behind : &last;
    const size_t step = (size_t)(strides[axis] < 0 ? -strides[axis] : strides[axis]);
    if (!grt_checked_mul((size_t)y->shape[axis] - 1, step, &span) ||
        !grt_checked_add(*reach, span, reach))
      return false;
  }
  return behind <= offset && last < grt_view_elements(x);
}

grt_status grt_make_strided_copy(const grt_builtin_node *node, grt_op *out_op) {
  GRT_TRY(grt_expect_counts(node, 1, 1));
  const grt_view *x = node->inputs, *y = node->outputs;
  grt_element element;
  int64_t offset = 0, strides[GRT_MAX_RANK];
  GRT_TRY(grt_expect_element(x, "the input", GRT_ANY_ELEMENT, &element));
  GRT_TRY(grt_expect_element(y, "the output", 1 << element, &element));
  GRT_TRY(grt_attribute_integer(node->attributes, "offset", any_size, &offset));
  GRT_TRY(grt_attribute_integers(node->attributes, "strides",
                                 (grt_bounds){-any_size.most, any_size.most}, (size_t)y->rank,
                                 strides));
  const size_t count = grt_view_elements(y);
  if (count && !stays_inside(x, y, (size_t)offset, strides)) {
    return grt_fail(GRT_BAD_FILE, "the offset and the strides lead outside the input, which is %s",
                    grt_view_text(x).chars);
  }
  strided_copy_plan plan = {.size = grt_element_size(element), .offset = (size_t)offset};
  for (int axis = y->rank - 1; count && axis >= 0; axis--) {
    grt_layout_wrap(&plan.source, (grt_axis){(size_t)y->shape[axis], strides[axis]});
  }
  return GRT_KEEP_OP(node, node->gpu ? launch_strided_copy : run_strided_copy, plan, out_op);
}

static grt_status run_concat(const void *self, grt_view *const *tensors, size_t count,
                             grt_run_context *context) {
  void *scratch = NULL;
  GRT_TRY(grt_scratch_take(context->host_scratch, count * sizeof(void *), &scratch));
  const void **parts = scratch;
  for (size_t i = 0; i + 1 < count; i++) parts[i] = tensors[i]->data;
  if (tensors[0]->place.type == GRT_CUDA) {
    return GRT_LAUNCH(context, concat, self, parts, tensors[count - 1]->data);
  }
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_concat(self, parts, tensors[count - 1]->data, &parallel);
  return GRT_OK;
}

grt_status grt_make_concat(const grt_builtin_node *node, grt_op *out_op) {
  GRT_TRY(grt_expect_counts(node, node->input_count ? node->input_count : 1, 1));
  grt_element element;
  int axis = 0;
  size_t *part_bytes = NULL, length = 0;
  GRT_TRY(grt_expect_element(node->inputs, "the inputs", GRT_ANY_ELEMENT, &element));
  GRT_TRY(grt_read_axis(node, &axis));
  GRT_TRY(grt_arena_calloc(node->arena, node->input_count, sizeof *part_bytes, &part_bytes));
  const grt_around_axis around = grt_view_around(node->inputs, axis);
  const size_t cell_bytes = around.inner * (size_t)grt_element_size(element);
  grt_expected expected = grt_expected_like(node->inputs);
  for (size_t i = 0; i < node->input_count; i++) {
    const grt_view *part = &node->inputs[i];
    if (axis < part->rank) expected.shape[axis] = part->shape[axis];
    GRT_TRY(grt_expect_tensor(part, "an input", &expected));
    part_bytes[i] = (size_t)expected.shape[axis] * cell_bytes;
    if (!grt_checked_add(length, (size_t)expected.shape[axis], &length)) {
      return grt_fail(GRT_BAD_FILE, "the inputs are too long together");
    }
  }
  expected.shape[axis] = (int64_t)length;
  GRT_TRY(grt_expect_tensor(node->outputs, "the output", &expected));
  const grt_concat concat = {around.outer, length * cell_bytes, node->input_count, part_bytes};
  return GRT_KEEP_OP(node, run_concat, concat, out_op);
}

static grt_status run_pad(const void *self, grt_view *const *tensors, size_t count,
                          grt_run_context *context) {
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_pad(self, tensors[0]->data, tensors[1]->data, tensors[count - 1]->data, &parallel);
  return GRT_OK;
}

static grt_status launch_pad(const void *self, grt_view *const *tensors, size_t count,
                             grt_run_context *context) {
  return GRT_LAUNCH(context, pad, self, tensors[0]->data, tensors[1]->data,
                    tensors[count - 1]->data);
}

grt_status grt_make_pad(const grt_builtin_node *node, grt_op *out_op) {
  static const char *const modes[] = {[GRT_PAD_CONSTANT] = "constant",
                                      [GRT_PAD_EDGE] = "edge",
                                      [GRT_PAD_REFLECT] = "reflect",
                                      [GRT_PAD_WRAP] = "wrap"};
  GRT_TRY(grt_expect_counts(node, 2, 1));
  const grt_view *x = node->inputs;
  grt_element element;
  int mode = 0;
  int64_t before[GRT_MAX_RANK], after[GRT_MAX_RANK];
  GRT_TRY(grt_expect_element(x, "the input", GRT_ANY_ELEMENT, &element));
  GRT_TRY(grt_expect_tensor(&node->inputs[1], "the value to fill with",
                            &(grt_expected){.dtype = x->dtype}));
  GRT_TRY(grt_attribute_choice(node->attributes, "mode", modes, GRT_COUNT_OF(modes), &mode));
  GRT_TRY(grt_attribute_integers(node->attributes, "before", any_size, (size_t)x->rank, before));
  GRT_TRY(grt_attribute_integers(node->attributes, "after", any_size, (size_t)x->rank, after));
  if (mode != GRT_PAD_CONSTANT && grt_view_elements(x) == 0) {
    return grt_fail(GRT_BAD_FILE, "an empty tensor has nothing to repeat");
  }
  grt_expected expected = grt_expected_like(x);
  grt_pad pad = {.mode = (grt_pad_mode)mode, .size = grt_element_size(element), .cell = 1};
  for (int axis = x->rank - 1; axis >= 0; axis--) {
    expected.shape[axis] += before[axis] + after[axis];
    grt_pad_wrap(
        &pad, (grt_padded_axis){(size_t)before[axis], (size_t)x->shape[axis], (size_t)after[axis]});
  }
  GRT_TRY(grt_expect_tensor(node->outputs, "the output", &expected));
  return GRT_KEEP_OP(node, node->gpu ? launch_pad : run_pad, pad, out_op);
}
