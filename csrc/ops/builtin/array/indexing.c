// The operators that take indices. Their inputs are the data, the indices, and at most one more.
#include "kernels/cpu/array/indexing.h"

#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/complaint.h"

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const grt_indexing_problem *plan = self;
  void *places = NULL;
  grt_bad_index bad;
  GRT_TRY(grt_scratch_take(context->host_scratch, plan->tuples.count * sizeof(size_t), &places));
  if (!grt_cpu_find_places(&plan->tuples, tensors[1]->data, places, &bad)) {
    return grt_index_out_of_range(bad.index, bad.extent);
  }
  const grt_parallel_for parallel = grt_run_parallel(context);
  const grt_indexing indexing = {plan->size, plan->around,     plan->count,
                                 places,     tensors[0]->data, tensors[count - 1]->data};
  switch (plan->kind) {
    case GRT_GATHER:
      grt_cpu_gather(&indexing, &parallel);
      break;
    case GRT_GATHER_ELEMENTS:
      grt_cpu_gather_elements(&indexing, &parallel);
      break;
    case GRT_SCATTER:
      grt_cpu_scatter(&indexing, tensors[2]->data, &parallel);
      break;
    case GRT_INTERPOLATE:
      grt_cpu_interpolate(&indexing, tensors[2]->data, plan->taps, &parallel);
      break;
  }
  return GRT_OK;
}

static grt_status launch(const void *self, grt_view *const *tensors, size_t count,
                         grt_run_context *context) {
  const grt_indexing_problem *plan = self;
  const grt_indexing_arrays arrays = {tensors[0]->data, tensors[1]->data, tensors[2]->data,
                                      tensors[count - 1]->data};
  void *scratch = NULL;
  if (plan->kind == GRT_SCATTER) {
    GRT_TRY(
        grt_scratch_take(context->gpu_scratch, plan->around.length * sizeof(int32_t), &scratch));
  }
  return GRT_LAUNCH(context, index, plan, arrays, context->complainant, scratch);
}

static grt_status start_plan(const grt_builtin_node *node, grt_indexing_kind which,
                             grt_indexing_problem *out_plan) {
  GRT_TRY(grt_expect_counts(node, which == GRT_SCATTER || which == GRT_INTERPOLATE ? 3 : 2, 1));
  grt_element element;
  GRT_TRY(grt_expect_element(&node->inputs[1], "the indices", GRT_ONLY_INT64, &element));
  GRT_TRY(grt_expect_element(node->inputs, "the data",
                             which == GRT_INTERPOLATE ? GRT_ONLY_FLOAT32 : GRT_ANY_ELEMENT,
                             &element));
  *out_plan = (grt_indexing_problem){.kind = which, .size = grt_element_size(element)};
  return GRT_OK;
}

// For indices along the axis that the node names.
static grt_status plan_along_axis(const grt_builtin_node *node, grt_indexing_kind which,
                                  grt_indexing_problem *out_plan, int *out_axis) {
  GRT_TRY(start_plan(node, which, out_plan));
  GRT_TRY(grt_read_axis(node, out_axis));
  const grt_around_axis around = grt_view_around(node->inputs, *out_axis);
  out_plan->around = around;
  out_plan->tuples = (grt_index_tuples){grt_view_elements(&node->inputs[1]), 1, {around.length}};
  return GRT_OK;
}

// For indices whose last axis holds coordinates. `out_picked` describes what they pick.
static grt_status plan_by_coordinates(const grt_builtin_node *node, grt_indexing_kind which,
                                      grt_indexing_problem *out_plan, grt_expected *out_picked) {
  GRT_TRY(start_plan(node, which, out_plan));
  const grt_view *x = node->inputs, *indices = &node->inputs[1];
  const int last = indices->rank - 1;
  if (last < 0 || indices->shape[last] < 1 || indices->shape[last] > x->rank) {
    return grt_fail(GRT_BAD_FILE, "indices of the shape %s are no coordinates in %s",
                    grt_shape_text(indices).chars, grt_shape_text(x).chars);
  }
  const int depth = (int)indices->shape[last];
  out_plan->tuples.count = out_plan->count = grt_extents_between(indices, 0, last);
  out_plan->tuples.depth = (size_t)depth;
  for (int axis = 0; axis < depth; axis++) out_plan->tuples.extents[axis] = (size_t)x->shape[axis];
  out_plan->around = (grt_around_axis){1, grt_extents_between(x, 0, depth),
                                       grt_extents_between(x, depth, x->rank)};
  *out_picked = (grt_expected){.dtype = x->dtype};
  grt_expected_extend(out_picked, indices, 0, last);
  grt_expected_extend(out_picked, x, depth, x->rank);
  return GRT_OK;
}

static grt_status finish(const grt_builtin_node *node, const grt_indexing_problem *plan,
                         const grt_expected *output, grt_op *out_op) {
  GRT_TRY(grt_expect_tensor(node->outputs, "the output", output));
  GRT_TRY(GRT_KEEP_OP(node, node->gpu ? launch : run, *plan, out_op));
  out_op->may_complain = node->gpu != NULL;
  return GRT_OK;
}

grt_status grt_make_gather(const grt_builtin_node *node, grt_op *out_op) {
  grt_indexing_problem plan;
  int axis = 0;
  GRT_TRY(plan_along_axis(node, GRT_GATHER, &plan, &axis));
  const grt_view *x = node->inputs, *indices = &node->inputs[1];
  plan.count = plan.tuples.count;
  grt_expected output = {.dtype = x->dtype};
  grt_expected_extend(&output, x, 0, axis);
  grt_expected_extend(&output, indices, 0, indices->rank);
  grt_expected_extend(&output, x, axis + 1, x->rank);
  return finish(node, &plan, &output, out_op);
}

grt_status grt_make_gather_elements(const grt_builtin_node *node, grt_op *out_op) {
  grt_indexing_problem plan;
  int axis = 0;
  GRT_TRY(plan_along_axis(node, GRT_GATHER_ELEMENTS, &plan, &axis));
  const grt_view *indices = &node->inputs[1];
  grt_expected expected = grt_expected_like(node->inputs);
  if (axis < indices->rank) expected.shape[axis] = indices->shape[axis];
  expected.dtype = GRT_INT64;
  GRT_TRY(grt_expect_tensor(indices, "the indices", &expected));
  expected.dtype = node->inputs[0].dtype;
  plan.count = (size_t)expected.shape[axis];
  return finish(node, &plan, &expected, out_op);
}

grt_status grt_make_gather_nd(const grt_builtin_node *node, grt_op *out_op) {
  grt_indexing_problem plan;
  grt_expected picked;
  GRT_TRY(plan_by_coordinates(node, GRT_GATHER, &plan, &picked));
  return finish(node, &plan, &picked, out_op);
}

grt_status grt_make_scatter_nd(const grt_builtin_node *node, grt_op *out_op) {
  grt_indexing_problem plan;
  grt_expected picked;
  GRT_TRY(plan_by_coordinates(node, GRT_SCATTER, &plan, &picked));
  GRT_TRY(grt_expect_tensor(&node->inputs[2], "the updates", &picked));
  const grt_expected output = grt_expected_like(node->inputs);
  return finish(node, &plan, &output, out_op);
}

grt_status grt_make_interpolate(const grt_builtin_node *node, grt_op *out_op) {
  grt_indexing_problem plan;
  int axis = 0;
  GRT_TRY(plan_along_axis(node, GRT_INTERPOLATE, &plan, &axis));
  const grt_view *indices = &node->inputs[1];
  if (indices->rank != 2) {
    return grt_fail(GRT_BAD_FILE, "expected a table of indices, got the shape %s",
                    grt_shape_text(indices).chars);
  }
  grt_expected weights = grt_expected_like(indices), output = grt_expected_like(node->inputs);
  weights.dtype = output.dtype;
  GRT_TRY(grt_expect_tensor(&node->inputs[2], "the weights", &weights));
  output.shape[axis] = indices->shape[0];
  plan.count = (size_t)indices->shape[0];
  plan.taps = (size_t)indices->shape[1];
  return finish(node, &plan, &output, out_op);
}
