#include "ops/builtin/dense/epilogue.h"

#include "base/checked.h"
#include "ops/builtin/attributes.h"
#include "ops/builtin/dense/extents.h"
#include "ops/builtin/making.h"

enum { OWN_INPUTS = 2 };

static grt_status read_attributes(const grt_json *json, grt_epilogue_form *out_form) {
#define NAME_OF(suffix, name) name,
  static const char *const activations[] = {GRT_ACTIVATIONS(NAME_OF)};
  static const char *const places[] = {"none", "before", "after"};
  int kind = 0, place = 0;
  GRT_TRY(grt_json_expect(json, GRT_JSON_OBJECT, "epilogue"));
  GRT_TRY(grt_attribute_flag(json, "has_bias", &out_form->has_bias));
  GRT_TRY(grt_attribute_choice(json, "activation", activations, GRT_COUNT_OF(activations), &kind));
  GRT_TRY(grt_attribute_float(json, "alpha", &out_form->activation.alpha));
  GRT_TRY(grt_attribute_float(json, "beta", &out_form->activation.beta));
  GRT_TRY(grt_attribute_choice(json, "residual", places, GRT_COUNT_OF(places), &place));
  out_form->activation.kind = (grt_activation_kind)kind;
  out_form->residual = (grt_residual_place)place;
  return GRT_OK;
}

grt_status grt_epilogue_read(const grt_builtin_node *node, grt_epilogue_form *out_form) {
  GRT_TRY(read_attributes(grt_json_member(node->attributes, "epilogue"), out_form));
  const size_t has_bias = out_form->has_bias,
               has_residual = out_form->residual != GRT_RESIDUAL_NONE;
  GRT_TRY(grt_expect_counts(node, OWN_INPUTS + has_bias + has_residual, 1));
  const grt_view *output = node->outputs, *extra = node->inputs + OWN_INPUTS;
  if (!output->rank) return grt_fail(GRT_BAD_FILE, "the output has no axes");
  if (has_bias)
    GRT_TRY(
        grt_dense_expect_weights(node, extra++, "the bias", 1, output->shape + output->rank - 1));
  return has_residual ? grt_dense_expect(node, extra, "the residual", output->rank, output->shape)
                      : GRT_OK;
}

grt_epilogue grt_epilogue_bind(const grt_epilogue_form *form, grt_view *const *tensors) {
  grt_epilogue epilogue = {.activation = form->activation};
  grt_view *const *extra = tensors + OWN_INPUTS;
  if (form->has_bias) epilogue.bias = (*extra++)->data;
  if (form->residual == GRT_RESIDUAL_BEFORE) epilogue.before = (*extra)->data;
  if (form->residual == GRT_RESIDUAL_AFTER) epilogue.after = (*extra)->data;
  return epilogue;
}

grt_conv_problem grt_conv_bind(const grt_conv_problem *conv, const grt_epilogue_form *form,
                               grt_view *const *tensors, size_t count) {
  grt_conv_problem bound = *conv;
  bound.images.input = tensors[0]->data;
  bound.weights = tensors[1]->data;
  bound.images.output = tensors[count - 1]->data;
  bound.epilogue = grt_epilogue_bind(form, tensors);
  return bound;
}
