#include "ops/product/methods.h"

#include "ops/kernel_call.h"

const grt_product_provider *const grt_product_providers[] = {&grt_by_own_kernels, &grt_by_cublaslt,
                                                             &grt_by_cudnn};

grt_status grt_product_list(const grt_product_problem *product, int provider, grt_device *gpu,
                            grt_product_methods *out_methods) {
  *out_methods = (grt_product_methods){0};
  GRT_TRY(gpu->ops->enter(gpu));
  grt_status status =
      grt_product_providers[provider]->list(product, &(grt_run_context){.gpu = gpu}, out_methods);
  gpu->ops->leave(gpu);
  for (size_t i = 0; i < out_methods->count; i++) out_methods->items[i].provider = provider;
  return status;
}

grt_status grt_product_queue(const grt_product_problem *product, const grt_product_method *method,
                             grt_run_context *context) {
  return grt_product_providers[method->provider]->queue(product, method, context);
}

grt_status grt_product_finish(const grt_product_problem *product, grt_epilogue rest,
                              const grt_run_context *context) {
  if (!rest.bias && !rest.before && !rest.after && rest.activation.kind == GRT_ACTIVATION_NONE) {
    return GRT_OK;
  }
  grt_product_problem unfinished = *product;
  unfinished.conv.epilogue = rest;
  return GRT_LAUNCH(context, epilogue, &unfinished);
}
