#include "device/cuda_context.h"
#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/dense/on_gpu.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/dense_call.h"
#include "vendor/blas.h"

enum { RANK = 4 };

static size_t unmasked_inputs(const grt_attention_problem *problem) {
  return problem->is_packed ? 1 : 3;
}

typedef struct {
  grt_attention_problem problem;
  grt_precision precision;
} attention_op;

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const attention_op *op = self;
  grt_attention_problem problem = op->problem;
  problem.q = tensors[0]->data;
  problem.k = tensors[problem.is_packed ? 0 : 1]->data;
  problem.v = tensors[problem.is_packed ? 0 : 2]->data;
  problem.mask = count - 1 > unmasked_inputs(&problem) ? tensors[count - 2]->data : NULL;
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

static grt_status read_shapes(const grt_builtin_node *node, const grt_view *q, const grt_view *k,
                              const grt_view *v, grt_attention_problem *problem) {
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

static grt_status read_packed_shapes(const grt_builtin_node *node, grt_attention_problem *problem) {
  grt_view third = node->inputs[0];
  if (third.rank != RANK || third.shape[2] % 3) {
    return grt_fail(GRT_BAD_FILE, "expected queries, keys and values in one, got the shape %s",
                    grt_shape_text(&third).chars);
  }
  const int64_t shape[] = {third.shape[0], third.shape[1], third.shape[2] / 3, third.shape[3]};
  third.shape = shape;
  return read_shapes(node, &third, &third, &third, problem);
}

// With floats, a block takes 51 KiB of shared memory. Before sm_70 it may have 48.
static grt_status check_shared_memory(grt_device *gpu, grt_precision precision) {
  const grt_gpu_info *info = &grt_as_cuda(gpu)->info;
  if (info->compute_major >= 7 || precision == GRT_FP16) return GRT_OK;
  return grt_fail(GRT_UNSUPPORTED,
                  "attention in float32 needs sm_70 or later, and this GPU is sm_%d%d; build the "
                  "model with precision=\"fp16\", or run it on the CPU",
                  info->compute_major, info->compute_minor);
}

grt_status grt_make_attention(const grt_builtin_node *node, grt_op *out_op) {
  attention_op op = {0};
  grt_attention_problem *problem = &op.problem;
  GRT_TRY(grt_read_gpu_layout(node, "is_packed", &problem->is_packed));
  const size_t unmasked = unmasked_inputs(problem);
  const bool has_mask = node->input_count > unmasked;
  const grt_view *inputs = node->inputs;
  GRT_TRY(grt_expect_counts(node, unmasked + (size_t)has_mask, 1));
  GRT_TRY(grt_attribute_float(node->attributes, "scale", &problem->scale));
  GRT_TRY(problem->is_packed ? read_packed_shapes(node, problem)
                             : read_shapes(node, &inputs[0], &inputs[1], &inputs[2], problem));
  if (has_mask) GRT_TRY(read_mask(&inputs[unmasked], problem));
  GRT_TRY(grt_read_precision(node, &op.precision));
  GRT_TRY(node->gpu ? check_shared_memory(node->gpu, op.precision) : grt_blas_open());
  return GRT_KEEP_OP(node, run, op, out_op);
}
