#include "base/checked.h"
#include "kernels/cpu/dense/dense.h"
#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/dense/window.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/kernel_call.h"

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  grt_pool_problem problem = *(const grt_pool_problem *)self;
  problem.images.input = tensors[0]->data;
  problem.images.output = tensors[count - 1]->data;
  if (tensors[0]->place.type == GRT_CUDA) {
    return GRT_LAUNCH(context, pool, &problem, tensors[0]->dtype.bits == 16);
  }
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_cpu_pool(&problem, &parallel);
  return GRT_OK;
}

grt_status grt_make_pool(const grt_builtin_node *node, grt_op *out_op) {
  static const char *const functions[] = {"max", "mean"};
  grt_pool_problem problem = {0};
  int function = 0;
  GRT_TRY(grt_expect_counts(node, 1, 1));
  GRT_TRY(grt_window_read(node, &problem.images));
  GRT_TRY(grt_attribute_choice(node->attributes, "function", functions, GRT_COUNT_OF(functions),
                               &function));
  problem.is_mean = function == 1;
  GRT_TRY(grt_attribute_integers(node->attributes, "counted_pads",
                                 (grt_bounds){0, GRT_DENSE_MAX_EXTENT},
                                 GRT_COUNT_OF(problem.counted_pads), problem.counted_pads));
  const int64_t any = GRT_ANY_EXTENT;
  GRT_TRY(grt_dense_expect(node, node->outputs, "the output", 4,
                           (int64_t[]){any, any, any, node->inputs->shape[3]}));
  return GRT_KEEP_OP(node, run, problem, out_op);
}
