#include "ops/builtin/builtin.h"

#include <string.h>

#include "base/checked.h"
#include "ops/builtin/makers.h"
#include "ops/kernel_call.h"

static const struct {
  const char *kind;
  grt_builtin_maker *make;
} builtins[] = {
    {"arg_reduce", grt_make_arg_reduce},
    {"attention", grt_make_attention},
    {"concat", grt_make_concat},
    {"conv", grt_make_conv},
    {"conv_transpose", grt_make_conv_transpose},
    {"cum_sum", grt_make_cum_sum},
    {"gather", grt_make_gather},
    {"gather_elements", grt_make_gather_elements},
    {"gather_nd", grt_make_gather_nd},
    {"interpolate", grt_make_interpolate},
    {"layer_norm", grt_make_layer_norm},
    {"map", grt_make_map},
    {"matmul", grt_make_matmul},
    {"nms", grt_make_nms},
    {"pad", grt_make_pad},
    {"pool", grt_make_pool},
    {"reduce", grt_make_reduce},
    {"scatter_nd", grt_make_scatter_nd},
    {"softmax", grt_make_softmax},
    {"strided_copy", grt_make_strided_copy},
    {"topk", grt_make_topk},
};

static grt_builtin_maker *maker_of(const char *kind) {
  for (size_t i = 0; i < GRT_COUNT_OF(builtins); i++) {
    if (strcmp(kind, builtins[i].kind) == 0) return builtins[i].make;
  }
  return NULL;
}

static bool gives_nothing(const grt_builtin_node *node) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (grt_view_elements(&node->outputs[i])) return false;
  }
  return true;
}

static grt_status do_nothing(const void *self, grt_view *const *tensors, size_t count,
                             grt_run_context *context) {
  (void)self, (void)tensors, (void)count, (void)context;
  return GRT_OK;
}

static grt_status check_gpu(const grt_builtin_node *node) {
  for (size_t i = 0; i < node->input_count + node->output_count; i++) {
    const grt_view *view =
        i < node->input_count ? &node->inputs[i] : &node->outputs[i - node->input_count];
    GRT_TRY(grt_operand_on(view, "an operand", GRT_CUDA));
    GRT_TRY(grt_launch_is_possible(grt_view_elements(view)));
  }
  return GRT_OK;
}

// The checks that makers share with other operators blame an argument, but here the file is at
// fault.
static grt_status blame_file(grt_status status, const char *kind) {
  const grt_code code = grt_status_code(status);
  const bool is_misfit = code == GRT_BAD_ARGUMENT || code == GRT_BAD_TYPE;
  grt_status failure =
      grt_fail(is_misfit ? GRT_BAD_FILE : code, "%s: %s", kind, grt_status_message(status));
  grt_status_free(status);
  return failure;
}

grt_status grt_builtin_make(const char *kind, const grt_builtin_node *node, grt_op *out_op) {
  grt_builtin_maker *make = maker_of(kind);
  if (!make) {
    return grt_fail(GRT_UNSUPPORTED, "this graphrt has no built-in operator '%.100s'", kind);
  }
  grt_status status = grt_json_expect(node->attributes, GRT_JSON_OBJECT, "the attributes");
  if (!status && node->gpu) status = check_gpu(node);
  if (!status) status = make(node, out_op);
  if (status) return blame_file(status, kind);
  if (gives_nothing(node)) out_op->run = do_nothing;
  return GRT_OK;
}
