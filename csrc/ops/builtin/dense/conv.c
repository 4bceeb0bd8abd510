// conv and conv_transpose.
#include <inttypes.h>

#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/epilogue.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/dense/on_gpu.h"
#include "ops/builtin/dense/window.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/dense_call.h"
#include "vendor/blas.h"

typedef struct {
  grt_conv_problem problem;
  grt_epilogue_form epilogue;
  bool is_transposed;
} conv_op;

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const conv_op *op = self;
  const grt_conv_problem problem = grt_conv_bind(&op->problem, &op->epilogue, tensors, count);
  return (op->is_transposed ? grt_dense_convolve_transposed : grt_dense_convolve)(&problem,
                                                                                  context);
}

static grt_status check_weights(const grt_builtin_node *node, const conv_op *op,
                                bool outputs_first) {
  const grt_view *weights = &node->inputs[1];
  const grt_images *images = &op->problem.images;
  const int64_t inputs = (int64_t)images->input_channels, groups = (int64_t)op->problem.groups;
  const int64_t outputs = (int64_t)images->output_channels;
  if (!inputs || inputs % groups || outputs % groups) {
    return grt_fail(GRT_BAD_FILE,
                    "%" PRId64 " input and %" PRId64 " output channels do not make %" PRId64
                    " groups",
                    inputs, outputs, groups);
  }
  const int64_t height = images->down.kernel, width = images->across.kernel;
  const int64_t ihwo[] = {inputs, height, width, outputs / groups};
  const int64_t hwio[] = {height, width, inputs / groups, outputs};
  const int64_t ohwi[] = {outputs, height, width, inputs / groups};
  const bool is_depthwise = !op->is_transposed && !outputs_first && groups == inputs && groups > 1;
  const int64_t *shape = op->is_transposed ? ihwo : outputs_first ? ohwi : hwio;
  GRT_TRY(is_depthwise ? grt_dense_expect_weights(node, weights, "the weights", 4, shape)
                       : grt_dense_expect(node, weights, "the weights", 4, shape));
  return grt_dense_limit(grt_view_elements(weights), "the number of weights");
}

static grt_status make(const grt_builtin_node *node, bool is_transposed, grt_op *out_op) {
  conv_op op = {.problem.may_transform = true, .is_transposed = is_transposed};
  int64_t groups = 0;
  GRT_TRY(grt_epilogue_read(node, &op.epilogue));
  GRT_TRY(grt_window_read(node, &op.problem.images));
  GRT_TRY(grt_attribute_integer(node->attributes, "groups", (grt_bounds){1, GRT_DENSE_MAX_EXTENT},
                                &groups));
  op.problem.groups = (size_t)groups;
  grt_product_problem product = {.conv = op.problem, .is_transposed = is_transposed, .count = 1};
  if (!is_transposed) GRT_TRY(grt_read_gpu_layout(node, "outputs_first", &product.outputs_first));
  GRT_TRY(check_weights(node, &op, product.outputs_first));
  product.has_float_weights = grt_has_float_weights(node);
  if (node->gpu) return grt_make_gpu_product(node, &product, &op.epilogue, out_op);
  GRT_TRY(grt_blas_open());
  return GRT_KEEP_OP(node, run, op, out_op);
}

grt_status grt_make_conv(const grt_builtin_node *node, grt_op *out_op) {
  return make(node, false, out_op);
}

grt_status grt_make_conv_transpose(const grt_builtin_node *node, grt_op *out_op) {
  return make(node, true, out_op);
}
