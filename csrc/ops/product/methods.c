#include "ops/product/methods.h"

#include "ops/kernel_call.h"

// Beyond so many multiplications, the kernel that suits every product is too slow even to time.
#define PLAIN_KERNEL_LIMIT 1e8

static bool suits_all(const grt_product_problem *product) {
  (void)product;
  return true;
}

static grt_status find_own_version(size_t *out_version) {
  *out_version = 1;
  return GRT_OK;
}

static grt_status list_kernels(const grt_product_problem *product, grt_run_context *context,
                               grt_product_methods *methods) {
  (void)context;
  _Static_assert((int)GRT_PRODUCT_KERNELS <= GRT_MAX_METHODS, "all may suit");
  for (int kernel = GRT_PRODUCT_KERNELS - 1; kernel > 0; kernel--) {
    if (grt_cuda_launchers()->product_suits(product, kernel)) {
      methods->items[methods->count++].variant = kernel;
    }
  }
  const double work = (double)grt_product_outputs(product) * (double)grt_conv_terms(&product->conv);
  if (!methods->count || work < PLAIN_KERNEL_LIMIT) methods->items[methods->count++].variant = 0;
  return GRT_OK;
}

static grt_status queue_kernel(const grt_product_problem *product, const grt_product_method *method,
                               grt_run_context *context) {
  return GRT_LAUNCH(context, multiply, product, method->variant);
}

const grt_product_provider grt_by_own_kernels = {"own", suits_all, find_own_version, list_kernels,
                                                 queue_kernel};

const grt_product_provider *const grt_product_providers[] = {&grt_by_own_kernels, &grt_by_cublaslt,
                                                             &grt_by_cudnn};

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
