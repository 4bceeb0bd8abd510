#include "ops/builtin/dense/window.h"

#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/extents.h"

grt_status grt_window_read(const grt_builtin_node *node, grt_images *out_images) {
  bool channels_last = false;
  GRT_TRY(grt_attribute_flag(node->attributes, "channels_last", &channels_last));
  if (!channels_last) return grt_fail(GRT_UNSUPPORTED, "expected images with channels last");

  const int64_t most = GRT_DENSE_MAX_EXTENT, any = GRT_ANY_EXTENT;
  const grt_json *json = grt_json_member(node->attributes, "window");
  int64_t size[2], kernel[2], strides[2], dilations[2], before[2];
  GRT_TRY(grt_json_expect(json, GRT_JSON_OBJECT, "window"));
  GRT_TRY(grt_attribute_integers(json, "size", (grt_bounds){0, most}, 2, size));
  GRT_TRY(grt_attribute_integers(json, "kernel", (grt_bounds){1, most}, 2, kernel));
  GRT_TRY(grt_attribute_integers(json, "strides", (grt_bounds){1, most}, 2, strides));
  GRT_TRY(grt_attribute_integers(json, "dilations", (grt_bounds){1, most}, 2, dilations));
  GRT_TRY(grt_attribute_integers(json, "before", (grt_bounds){-most, most}, 2, before));

  GRT_TRY(grt_dense_expect(node, node->inputs, "the input", 4, (int64_t[]){any, any, any, any}));
  const int64_t *input = node->inputs->shape;
  GRT_TRY(grt_dense_expect(node, node->outputs, "the output", 4,
                           (int64_t[]){input[0], size[0], size[1], any}));
  *out_images = (grt_images){
      .batch = (size_t)input[0],
      .input_channels = (size_t)input[3],
      .output_channels = (size_t)node->outputs->shape[3],
      .down = {input[1], size[0], kernel[0], strides[0], dilations[0], before[0]},
      .across = {input[2], size[1], kernel[1], strides[1], dilations[1], before[1]},
  };
  return GRT_OK;
}
