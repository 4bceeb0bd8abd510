#include "ops/builtin/dense/epilogue.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/dense/on_gpu.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/dense_call.h"
#include "vendor/blas.h"

typedef struct {
  grt_matmul_problem problem;
  grt_layout a_stack, b_stack;
  grt_epilogue_form epilogue;
} matmul_op;

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const matmul_op *op = self;
  grt_matmul_problem problem = op->problem;
  problem.a = tensors[0]->data;
  problem.b = tensors[1]->data;
  problem.a_stack = &op->a_stack;
  problem.b_stack = &op->b_stack;
  problem.output = tensors[count - 1]->data;
  problem.epilogue = grt_epilogue_bind(&op->epilogue, tensors);
  return grt_dense_multiply_stacks(&problem, context);
}

static grt_status check_shapes(const grt_builtin_node *node, const grt_view *b) {
  const grt_view *a = node->inputs, *output = node->outputs;
  GRT_TRY(grt_dense_expect(node, a, "the left side", a->rank, a->shape));
  GRT_TRY(grt_dense_expect(node, b, "the right side", b->rank, b->shape));
  bool fits = a->rank >= 2 && b->rank >= 2 && grt_extent_back(a, 1) == grt_extent_back(b, 2);
  const int32_t rank = a->rank > b->rank ? a->rank : b->rank;
  int64_t shape[GRT_MAX_RANK];
  for (int32_t back = 1; back <= rank; back++) {
    const int64_t left = grt_extent_back(a, back), right = grt_extent_back(b, back);
    fits &= back <= 2 || left == right || left == 1 || right == 1;
    shape[rank - back] = back == 1 || (back > 2 && left == 1) ? right : left;
  }
  if (fits) return grt_dense_expect(node, output, "the output", rank, shape);
  return grt_fail(GRT_BAD_FILE, "matrices of the shapes %s and %s cannot be multiplied",
                  grt_shape_text(a).chars, grt_shape_text(b).chars);
}

// The innermost axes that b is broadcast along become more rows of one product.
static void read_stack(const grt_builtin_node *node, matmul_op *op) {
  const grt_view *a = &node->inputs[0], *b = &node->inputs[1], *output = node->outputs;
  grt_matmul_problem *problem = &op->problem;
  int32_t back = 3;
  for (; back <= output->rank && grt_extent_back(b, back) == 1; back++) {
    problem->m *= (size_t)grt_extent_back(a, back);
  }
  size_t a_step = problem->m * problem->k, b_step = problem->k * problem->n;
  for (problem->count = 1; back <= output->rank; back++) {
    const size_t left = (size_t)grt_extent_back(a, back), right = (size_t)grt_extent_back(b, back);
    const size_t extent = (size_t)grt_extent_back(output, back);
    grt_layout_wrap(&op->a_stack, (grt_axis){extent, left == 1 ? 0 : (ptrdiff_t)a_step});
    grt_layout_wrap(&op->b_stack, (grt_axis){extent, right == 1 ? 0 : (ptrdiff_t)b_step});
    a_step *= left, b_step *= right, problem->count *= extent;
  }
}

static grt_status make_for_gpu(const grt_builtin_node *node, const matmul_op *op,
                               bool outputs_first, grt_op *out_op) {
  const int axes = op->a_stack.rank > op->b_stack.rank ? op->a_stack.rank : op->b_stack.rank;
  GRT_TRY(grt_limit_gpu_axes((size_t)axes, GRT_STACK_MAX_AXES));
  const grt_window_axis single = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
  const grt_product_problem product = {
      .conv.images = {.batch = op->problem.m,
                      .input_channels = op->problem.k,
                      .output_channels = op->problem.n,
                      .down = single,
                      .across = single},
      .conv.groups = 1,
      .outputs_first = outputs_first,
      .count = op->problem.count,
      .input_stack = op->a_stack,
      .weights_stack = op->b_stack,
  };
  return grt_make_gpu_product(node, &product, &op->epilogue, out_op);
}

grt_status grt_make_matmul(const grt_builtin_node *node, grt_op *out_op) {
  matmul_op op = {0};
  GRT_TRY(grt_epilogue_read(node, &op.epilogue));
  bool outputs_first = false;
  GRT_TRY(grt_read_gpu_layout(node, "outputs_first", &outputs_first));
  grt_view b = node->inputs[1];
  const int64_t turned[] = {grt_extent_back(&b, 1), grt_extent_back(&b, 2)};
  if (outputs_first) {
    if (b.rank != 2) return grt_fail(GRT_BAD_FILE, "expected one matrix with its outputs first");
    b.shape = turned;
  }
  GRT_TRY(check_shapes(node, &b));
  op.problem.m = (size_t)grt_extent_back(node->outputs, 2);
  op.problem.n = (size_t)grt_extent_back(node->outputs, 1);
  op.problem.k = (size_t)grt_extent_back(&node->inputs[0], 1);
  read_stack(node, &op);
  if (node->gpu) return make_for_gpu(node, &op, outputs_first, out_op);
  GRT_TRY(grt_blas_open());
  return GRT_KEEP_OP(node, run, op, out_op);
}
