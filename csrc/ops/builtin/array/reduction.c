// The operators that combine the elements along axes.
#include "kernels/cpu/array/normalize.h"
#include "kernels/cpu/array/reduce.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"

static grt_status nothing_to_reduce(const grt_view *x, int axis) {
  return grt_fail(GRT_BAD_FILE, "there is nothing to reduce along axis %d of %s", axis,
                  grt_view_text(x).chars);
}

static grt_status run_reduce(const void *self, grt_view *const *tensors, size_t count,
                             grt_run_context *context) {
  const grt_parallel_for parallel = grt_run_parallel(context);
  void *scratch = NULL;
  GRT_TRY(grt_scratch_take(context->host_scratch, grt_cpu_reduce_scratch(self), &scratch));
  grt_cpu_reduce(self, tensors[0]->data, tensors[count - 1]->data, scratch, &parallel);
  return GRT_OK;
}

static grt_status launch_reduce(const void *self, grt_view *const *tensors, size_t count,
                                grt_run_context *context) {
  return GRT_LAUNCH(context, reduce, self, tensors[0]->data, tensors[count - 1]->data);
}

static grt_status read_axes(const grt_builtin_node *node, bool *out_is_folded) {
  const grt_json *list = grt_json_member(node->attributes, "axes");
  GRT_TRY(grt_json_expect(list, GRT_JSON_ARRAY, "axes"));
  int64_t axes[GRT_MAX_RANK];
  const int rank = node->inputs[0].rank;
  const size_t count = grt_lesser(list->count, (size_t)rank);
  GRT_TRY(grt_attribute_integers(node->attributes, "axes", (grt_bounds){0, rank - 1}, count, axes));
  for (size_t i = 0; i < count; i++) {
    if (i > 0 && axes[i] <= axes[i - 1]) return grt_fail(GRT_BAD_FILE, "the axes do not rise");
    out_is_folded[axes[i]] = true;
  }
  return GRT_OK;
}

grt_status grt_make_reduce(const grt_builtin_node *node, grt_op *out_op) {
  static const char *const functions[] = {[GRT_FOLD_SUM] = "sum",
                                          [GRT_FOLD_PROD] = "prod",
                                          [GRT_FOLD_MIN] = "min",
                                          [GRT_FOLD_MAX] = "max",
                                          [GRT_FOLDS] = "mean"};
  GRT_TRY(grt_expect_counts(node, 1, 1));
  const grt_view *x = node->inputs;
  int function = 0;
  bool is_folded[GRT_MAX_RANK] = {0};
  GRT_TRY(grt_attribute_choice(node->attributes, "function", functions, GRT_COUNT_OF(functions),
                               &function));
  GRT_TRY(read_axes(node, is_folded));
  const bool is_mean = function == GRT_FOLDS;
  grt_reduce reduce = {.fold = is_mean ? GRT_FOLD_SUM : (grt_fold)function,
                       .is_mean = is_mean,
                       .group_count = 1,
                       .groups = {{1, 1}}};
  GRT_TRY(grt_expect_element(x, "the input", is_mean ? GRT_ONLY_FLOAT32 : GRT_ARITHMETIC,
                             &reduce.element));
  grt_expected expected = grt_expected_like(x);
  for (int axis = x->rank - 1; axis >= 0; axis--) {
    if (is_folded[axis] && x->shape[axis] == 0) return nothing_to_reduce(x, axis);
    if (is_folded[axis]) expected.shape[axis] = 1;
    grt_reduce_wrap(&reduce, (size_t)x->shape[axis], is_folded[axis]);
  }
  GRT_TRY(grt_expect_tensor(node->outputs, "the output", &expected));
  return GRT_KEEP_OP(node, node->gpu ? launch_reduce : run_reduce, reduce, out_op);
}

// Of an operator with one input and one axis.
typedef struct {
  grt_element element;
  int axis;
  grt_around_axis around;
  bool seeks_greatest, as_logarithm;
} axis_plan;

static grt_status plan_axis(const grt_builtin_node *node, int elements, axis_plan *out_plan) {
  *out_plan = (axis_plan){0};
  GRT_TRY(grt_expect_counts(node, 1, 1));
  GRT_TRY(grt_expect_element(node->inputs, "the input", elements, &out_plan->element));
  GRT_TRY(grt_read_axis(node, &out_plan->axis));
  out_plan->around = grt_view_around(node->inputs, out_plan->axis);
  return GRT_OK;
}

static grt_status run_arg_reduce(const void *self, grt_view *const *tensors, size_t count,
                                 grt_run_context *context) {
  const axis_plan *plan = self;
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_arg_reduce(plan->element, plan->around, plan->seeks_greatest, tensors[0]->data,
                     tensors[count - 1]->data, &parallel);
  return GRT_OK;
}

static grt_status launch_arg_reduce(const void *self, grt_view *const *tensors, size_t count,
                                    grt_run_context *context) {
  const axis_plan *plan = self;
  return GRT_LAUNCH(context, arg_reduce, plan->element, plan->around, plan->seeks_greatest,
                    tensors[0]->data, tensors[count - 1]->data);
}

grt_status grt_make_arg_reduce(const grt_builtin_node *node, grt_op *out_op) {
  static const char *const functions[] = {"min", "max"};
  axis_plan plan;
  int function = 0;
  GRT_TRY(plan_axis(node, GRT_ARITHMETIC, &plan));
  GRT_TRY(grt_attribute_choice(node->attributes, "function", functions, GRT_COUNT_OF(functions),
                               &function));
  plan.seeks_greatest = function == 1;
  if (plan.around.length == 0) return nothing_to_reduce(node->inputs, plan.axis);
  GRT_TRY(grt_check_limit("the axis", plan.around.length, "elements", UINT32_MAX));
  grt_expected expected = grt_expected_like(node->inputs);
  expected.dtype = GRT_INT64;
  expected.shape[plan.axis] = 1;
  GRT_TRY(grt_expect_tensor(node->outputs, "the output", &expected));
  return GRT_KEEP_OP(node, node->gpu ? launch_arg_reduce : run_arg_reduce, plan, out_op);
}

static grt_status expect_output_like_input(const grt_builtin_node *node) {
  return grt_status_within(grt_view_expect(node->inputs, node->outputs), "the output");
}

static grt_status run_cum_sum(const void *self, grt_view *const *tensors, size_t count,
                              grt_run_context *context) {
  const axis_plan *plan = self;
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_cum_sum(plan->element, plan->around, tensors[0]->data, tensors[count - 1]->data,
                  &parallel);
  return GRT_OK;
}

static grt_status launch_cum_sum(const void *self, grt_view *const *tensors, size_t count,
                                 grt_run_context *context) {
  const axis_plan *plan = self;
  return GRT_LAUNCH(context, cum_sum, plan->element, plan->around, tensors[0]->data,
                    tensors[count - 1]->data);
}

grt_status grt_make_cum_sum(const grt_builtin_node *node, grt_op *out_op) {
  axis_plan plan;
  GRT_TRY(plan_axis(node, GRT_ARITHMETIC, &plan));
  GRT_TRY(expect_output_like_input(node));
  return GRT_KEEP_OP(node, node->gpu ? launch_cum_sum : run_cum_sum, plan, out_op);
}

static grt_status run_softmax(const void *self, grt_view *const *tensors, size_t count,
                              grt_run_context *context) {
  const axis_plan *plan = self;
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_softmax(
      &(grt_softmax){plan->around, plan->as_logarithm, tensors[0]->data, tensors[count - 1]->data},
      &parallel);
  return GRT_OK;
}

static grt_status launch_softmax(const void *self, grt_view *const *tensors, size_t count,
                                 grt_run_context *context) {
  const axis_plan *plan = self;
  return GRT_LAUNCH(context, softmax, plan->around, plan->as_logarithm, tensors[0]->data,
                    tensors[count - 1]->data);
}

grt_status grt_make_softmax(const grt_builtin_node *node, grt_op *out_op) {
  axis_plan plan;
  GRT_TRY(plan_axis(node, GRT_ONLY_FLOAT32, &plan));
  GRT_TRY(grt_attribute_flag(node->attributes, "as_logarithm", &plan.as_logarithm));
  GRT_TRY(expect_output_like_input(node));
  return GRT_KEEP_OP(node, node->gpu ? launch_softmax : run_softmax, plan, out_op);
}

static grt_status run_layer_norm(const void *self, grt_view *const *tensors, size_t count,
                                 grt_run_context *context) {
  grt_layer_norm norm = *(const grt_layer_norm *)self;
  norm.x = tensors[0]->data;
  norm.scale = tensors[1]->data;
  norm.bias = tensors[2]->data;
  norm.y = tensors[count - 1]->data;
  if (tensors[0]->place.type == GRT_CUDA) {
    return GRT_LAUNCH(context, layer_norm, &norm, tensors[0]->dtype.bits == 16);
  }
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_layer_norm(&norm, &parallel);
  return GRT_OK;
}

grt_status grt_make_layer_norm(const grt_builtin_node *node, grt_op *out_op) {
  GRT_TRY(grt_expect_counts(node, 3, 1));
  const grt_view *x = node->inputs;
  grt_element element;
  GRT_TRY(grt_expect_element(x, "the input", grt_is_half(node) ? GRT_ANY_ELEMENT : GRT_ONLY_FLOAT32,
                             &element));
  if (x->rank == 0) return grt_fail(GRT_BAD_FILE, "the input has no axis");
  const grt_expected row = {x->dtype, 1, {x->shape[x->rank - 1]}};
  GRT_TRY(grt_expect_tensor(&node->inputs[1], "the scale", &row));
  GRT_TRY(grt_expect_tensor(&node->inputs[2], "the bias", &row));
  GRT_TRY(expect_output_like_input(node));
  grt_layer_norm norm = {.rows = grt_extents_between(x, 0, x->rank - 1),
                         .length = (size_t)row.shape[0]};
  GRT_TRY(grt_attribute_float(node->attributes, "epsilon", &norm.epsilon));
  return GRT_KEEP_OP(node, run_layer_norm, norm, out_op);
}
