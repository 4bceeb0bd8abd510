// Products by graphrt's kernels. A variant is a kernel's number.
#include "ops/kernel_call.h"
#include "ops/product/methods.h"

// Beyond so many multiplications, kernel 0 is too slow even to time, unless no other suits.
#define PLAIN_KERNEL_LIMIT 1e8

static bool suits(const grt_product_problem *product) {
  (void)product;
  return true;
}

static grt_status find_version(size_t *out_version) {
  *out_version = 1;
  return GRT_OK;
}

static grt_status list(const grt_product_problem *product, grt_run_context *context,
                       grt_product_methods *methods) {
  (void)context;
  _Static_assert((int)GRT_PRODUCT_KERNELS <= GRT_MAX_METHODS, "all may suit");
  for (int kernel = 1; kernel < GRT_PRODUCT_KERNELS; kernel++) {
    if (grt_cuda_launchers()->product_suits(product, kernel)) {
      methods->items[methods->count++].variant = kernel;
    }
  }
  const double work = (double)grt_product_outputs(product) * (double)grt_conv_terms(&product->conv);
  if (!methods->count || work < PLAIN_KERNEL_LIMIT) methods->items[methods->count++].variant = 0;
  return GRT_OK;
}

static grt_status queue(const grt_product_problem *product, const grt_product_method *method,
                        grt_run_context *context) {
  return GRT_LAUNCH(context, multiply, product, method->variant);
}

const grt_product_provider grt_by_own_kernels = {"own", suits, find_version, list, queue};
