#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/dense/on_gpu.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/dense_call.h"
#include "vendor/blas.h"

enum { UNMASKED_INPUTS = 3, RANK = 4 };

typedef struct {
  grt_attention_problem problem;
  grt_precision precision;
} attention_op;

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const attention_op *op = self;
  grt_attention_problem problem = op->problem;
  problem.q = tensors[0]->data;
  problem.k = tensors[1]->data;
  problem.v = tensors[2]->data;
  problem.mask = count - 1 > UNMASKED_INPUTS ? tensors[UNMASKED_INPUTS]->data : NULL;
  problem.output = tensors[count - 1]->data;
  if (tensors[0]->place.type == GRT_CUDA)
    return GRT_LAUNCH(context, attention, &problem, op->precision);
  return grt_dense_attend(&problem, context);
}

static grt_status read_mask(const grt_view *mask, grt_attention_problem *problem) {
  const size_t scores[RANK] = {problem->batch, problem->heads, problem->queries, problem->keys};
  grt_expected expected = {.dtype = GRT_FLOAT32, .rank = RANK};
  int64_t *shape = expected.shape;
  size_t step = 1;
  for (int axis = RANK; axis--;) {
    shape[axis] = mask->rank == RANK && mask->shape[axis] == 1 ? 1 : (int64_t)scores[axis];
    problem->mask_steps[axis] = shape[axis] == 1 ? 0 : step;
    step *= (size_t)shape[axis];
  }
  return grt_expect_tensor(mask, "the mask", &expected);
}

static grt_status read_shapes(const grt_builtin_node *node, grt_attention_problem *problem) {
  const grt_view *q = &node->inputs[0], *k = &node->inputs[1], *v = &node->inputs[2];
  const int64_t any = GRT_ANY_EXTENT;
  GRT_TRY(grt_dense_expect(node, q, "the queries", RANK, (int64_t[]){any, any, any, any}));
  const int64_t batch = q->shape[0], queries = q->shape[1], heads = q->shape[2];
  GRT_TRY(grt_dense_expect(node, k, "the keys", RANK, (int64_t[]){batch, any, heads, q->shape[3]}));
  GRT_TRY(
      grt_dense_expect(node, v, "the values", RANK, (int64_t[]){batch, k->shape[1], heads, any}));
  GRT_TRY(grt_dense_expect(node, node->outputs, "the output", RANK,
                           (int64_t[]){batch, queries, heads, v->shape[3]}));
  problem->batch = (size_t)batch;
  problem->heads = (size_t)heads;
  problem->queries = (size_t)queries;
  problem->keys = (size_t)k->shape[1];
  problem->features = (size_t)q->shape[3];
  problem->value_features = (size_t)v->shape[3];
  if (!problem->keys) return grt_fail(GRT_BAD_FILE, "expected at least one key");
  GRT_TRY(grt_dense_limit(problem->heads * problem->features, "the features of a query"));
  return grt_dense_limit(problem->heads * problem->value_features, "the features of a value");
}

grt_status grt_make_attention(const grt_builtin_node *node, grt_op *out_op) {
  const bool has_mask = node->input_count > UNMASKED_INPUTS;
  grt_attention_problem problem = {0};
  GRT_TRY(grt_expect_counts(node, UNMASKED_INPUTS + (size_t)has_mask, 1));
  GRT_TRY(grt_attribute_float(node->attributes, "scale", &problem.scale));
  GRT_TRY(read_shapes(node, &problem));
  if (has_mask) GRT_TRY(read_mask(&node->inputs[UNMASKED_INPUTS], &problem));
  attention_op op = {.problem = problem};
  GRT_TRY(grt_read_precision(node, &op.precision));
  if (!node->gpu) GRT_TRY(grt_blas_open());
  return GRT_KEEP_OP(node, run, op, out_op);
}
