#include "ops/convolution_problem.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "ops/kernel_call.h"

static grt_status read_number(int64_t value, const char *role, int least, int most, int *out) {
  if (value < least || value > most) {
    return grt_fail(GRT_BAD_ARGUMENT, "%s: expected %d to %d, got %lld", role, least, most,
                    (long long)value);
  }
  *out = (int)value;
  return GRT_OK;
}

static grt_status read_numbers(const grt_convolution *given, grt_convolution_problem *problem) {
  GRT_TRY(read_number(given->mode, "the mode", GRT_CUDNN_CONVOLUTION, GRT_CUDNN_CROSS_CORRELATION,
                      &problem->mode));
  GRT_TRY(read_number(given->format, "the format", GRT_CUDNN_TENSOR_NCHW, GRT_CUDNN_TENSOR_NHWC,
                      &problem->x.format));
  problem->y.format = problem->bias.format = problem->x.format;
  problem->w.format = given->has_nchw_shapes ? GRT_CUDNN_TENSOR_NCHW : problem->x.format;
  GRT_TRY(read_number(given->groups, "the groups", 1, INT_MAX, &problem->groups));
  for (int i = 0; i < given->axes; i++) {
    GRT_TRY(read_number(given->padding[i], "the padding", 0, INT_MAX, &problem->padding[i]));
    GRT_TRY(read_number(given->stride[i], "the stride", 1, INT_MAX, &problem->stride[i]));
    GRT_TRY(read_number(given->dilation[i], "the dilation", 1, INT_MAX, &problem->dilation[i]));
  }
  if (given->algorithm >= 0 &&
      given->algorithm < grt_convolution_algorithm_count(given->direction)) {
    problem->algorithm = (int)given->algorithm;
  }
  return grt_status_within(grt_cudnn_type(given->sum_type, &problem->sum_type), "the type of sums");
}

static grt_status check_tensor(const grt_convolution *given, const grt_view *view, int *out_type) {
  if (!grt_place_equal(view->place, given->x->place)) {
    return grt_fail(GRT_BAD_ARGUMENT, "expected a tensor on %s, got one on %s",
                    grt_place_text(given->x->place).chars, grt_place_text(view->place).chars);
  }
  return grt_cudnn_check_tensor(view, out_type);
}

static grt_status read_tensor(const grt_convolution *given, const grt_view *view,
                              grt_convolution_tensor *tensor) {
  if (view->rank != given->axes + 2) {
    return grt_fail(GRT_BAD_ARGUMENT, "expected rank %d, got %s", given->axes + 2,
                    grt_view_text(view).chars);
  }
  GRT_TRY(check_tensor(given, view, &tensor->type));
  const bool channels_last = given->format == GRT_CUDNN_TENSOR_NHWC && !given->has_nchw_shapes;
  for (int i = 0; i < view->rank; i++) {
    const int axis = !channels_last || i == 0 ? i : i == 1 ? view->rank - 1 : i - 1;
    tensor->extents[i] = (int)view->shape[axis];
  }
  return GRT_OK;
}

static bool shapes_agree(const grt_convolution_problem *problem) {
  const int *x = problem->x.extents, *w = problem->w.extents, *y = problem->y.extents;
  for (int i = 0; i < problem->axes; i++) {
    const int64_t reach = (int64_t)(w[2 + i] - 1) * problem->dilation[i] + 1;
    const int64_t room = x[2 + i] + 2 * (int64_t)problem->padding[i] - reach;
    if (room < 0 || y[2 + i] != room / problem->stride[i] + 1) return false;
  }
  return y[0] == x[0] && y[1] == w[0] && x[1] == (int64_t)w[1] * problem->groups &&
         w[0] % problem->groups == 0;
}

static grt_status read_bias(const grt_convolution *given, grt_convolution_problem *problem) {
  GRT_TRY(check_tensor(given, given->bias, &problem->bias.type));
  const int channels = problem->y.extents[1];
  if (grt_view_elements(given->bias) != (size_t)channels) {
    return grt_fail(GRT_BAD_ARGUMENT, "expected %d elements, got %s", channels,
                    grt_view_text(given->bias).chars);
  }
  for (int i = 0; i < given->axes + 2; i++) problem->bias.extents[i] = i == 1 ? channels : 1;
  return GRT_OK;
}

grt_status grt_convolution_problem_make(const grt_convolution *convolution,
                                        grt_convolution_problem *out_problem) {
  const grt_view *x = convolution->x, *w = convolution->w, *y = convolution->y;
  *out_problem = (grt_convolution_problem){
      .gpu = x->place.id,
      .direction = (int)convolution->direction,
      .axes = convolution->axes,
      .math = convolution->math,
      .insists = convolution->insists,
      .algorithm = GRT_CONVOLUTION_NONE,
      .activation = GRT_CONVOLUTION_NONE,
  };
  GRT_TRY(read_numbers(convolution, out_problem));
  GRT_TRY(grt_status_within(read_tensor(convolution, x, &out_problem->x), "x"));
  GRT_TRY(grt_status_within(read_tensor(convolution, w, &out_problem->w), "w"));
  GRT_TRY(grt_status_within(read_tensor(convolution, y, &out_problem->y), "y"));
  if (!shapes_agree(out_problem)) {
    return grt_fail(GRT_BAD_ARGUMENT,
                    "x %s and w %s do not give y %s with this format, padding, stride, dilation "
                    "and number of groups",
                    grt_shape_text(x).chars, grt_shape_text(w).chars, grt_shape_text(y).chars);
  }
  if (convolution->bias) {
    GRT_TRY(grt_status_within(read_bias(convolution, out_problem), "the bias"));
    GRT_TRY(read_number(convolution->activation, "the activation", 0, GRT_CUDNN_ACTIVATION_IDENTITY,
                        &out_problem->activation));
  }
  return grt_operand_on(x, "x", GRT_CUDA);
}

int grt_convolution_algorithm_count(grt_convolve_direction direction) {
  static const int counts[] = {
      [GRT_CONVOLVE_FORWARD] = GRT_CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
      [GRT_CONVOLVE_BACKWARD_DATA] = GRT_CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
      [GRT_CONVOLVE_BACKWARD_FILTER] = GRT_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
  };
  return counts[direction];
}

// Entries are only ever put at the head of a list, so lists are read without a lock.
typedef struct entry {
  const struct entry *next;
  grt_convolution_problem problem;
  grt_convolution_method method;
} entry;

static _Atomic(const entry *) *list_for(const grt_convolution_problem *problem) {
  static _Atomic(const entry *) lists[251];
  uint32_t hash = 0;
  for (int i = 0; i < problem->axes + 2; i++) {
    hash = (hash * 31 + (uint32_t)problem->x.extents[i]) * 31 + (uint32_t)problem->w.extents[i];
  }
  return &lists[hash % GRT_COUNT_OF(lists)];
}

const grt_convolution_method *grt_convolution_method_find(const grt_convolution_problem *problem) {
  for (const entry *known = atomic_load(list_for(problem)); known; known = known->next) {
    if (memcmp(&known->problem, problem, sizeof *problem) == 0) return &known->method;
  }
  return NULL;
}

grt_status grt_convolution_method_keep(const grt_convolution_problem *problem,
                                       const grt_convolution_method *method) {
  entry *added = NULL;
  GRT_TRY(grt_calloc(1, sizeof *added, &added));
  *added = (entry){NULL, *problem, *method};
  while (!atomic_compare_exchange_weak(list_for(problem), &added->next, added)) continue;
  return GRT_OK;
}
