#include "ops/builtin/dense/on_gpu.h"

#include "ops/builtin/making.h"
#include "ops/product/choice.h"

typedef struct {
  grt_product_problem product;
  grt_epilogue_form epilogue;
  grt_product_method method;
} product_op;

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const product_op *op = self;
  grt_product_problem product = op->product;
  product.conv = grt_conv_bind(&op->product.conv, &op->epilogue, tensors, count);
  return grt_product_queue(&product, &op->method, context);
}

grt_status grt_make_gpu_product(const grt_builtin_node *node, const grt_product_problem *product,
                                const grt_epilogue_form *epilogue, grt_op *out_op) {
  product_op op = {.product = *product, .epilogue = *epilogue};
  GRT_TRY(grt_read_precision(node, &op.product.precision));
  if (grt_view_elements(node->outputs)) {
    // The choice asks only which arrays there are.
    grt_view any = {.data = &op};
    op.product.conv.epilogue = grt_epilogue_bind(epilogue, (grt_view *[]){&any, &any, &any, &any});
    GRT_TRY(grt_product_choose(&op.product, node->gpu, node->settings, &op.method));
    op.product.conv.epilogue = (grt_epilogue){0};
  }
  return GRT_KEEP_OP(node, run, op, out_op);
}

grt_status grt_read_gpu_layout(const grt_builtin_node *node, const char *key, bool *out_is_used) {
  GRT_TRY(grt_attribute_option(node->attributes, key, out_is_used));
  if (node->gpu || !*out_is_used) return GRT_OK;
  return grt_fail(GRT_UNSUPPORTED, "the graph was laid out for a GPU; pass cuda(0)");
}

grt_status grt_read_precision(const grt_builtin_node *node, grt_precision *out_precision) {
  bool is_tf32 = false;
  GRT_TRY(grt_attribute_option(node->attributes, "tf32", &is_tf32));
  *out_precision = grt_is_half(node) ? GRT_FP16 : is_tf32 ? GRT_TF32 : GRT_FP32;
  return GRT_OK;
}
