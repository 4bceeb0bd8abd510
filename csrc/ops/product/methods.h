// The ways to compute a grt_product_problem on a GPU: graphrt's own kernels, cuBLASLt and cuDNN.
#ifndef GRT_OPS_PRODUCT_METHODS_H
#define GRT_OPS_PRODUCT_METHODS_H

#include "base/status.h"
#include "kernels/dense.h"
#include "ops/op.h"
#include "vendor/cublaslt.h"

enum { GRT_PRODUCT_PROVIDERS = 3, GRT_MAX_METHODS = 16 };

// It is cached as bytes, so it has no padding.
typedef struct {
  int32_t provider;  // in grt_product_providers
  int32_t variant;   // this and the rest are the provider's own
  uint64_t workspace;
  grt_cublaslt_algorithm algorithm;
} grt_product_method;

typedef struct {
  size_t count;
  grt_product_method items[GRT_MAX_METHODS];
} grt_product_methods;

// The build has CUDA kernels, and the context's GPU has been entered.
typedef struct {
  const char *name;
  bool (*suits)(const grt_product_problem *product);
  // Opens its library.
  grt_status (*find_version)(size_t *out_version);
  // Adds those worth trying, which a run may still refuse. It leaves their `provider` alone.
  grt_status (*list)(const grt_product_problem *product, grt_run_context *context,
                     grt_product_methods *methods);
  // With the whole epilogue.
  grt_status (*queue)(const grt_product_problem *product, const grt_product_method *method,
                      grt_run_context *context);
} grt_product_provider;

extern const grt_product_provider grt_by_own_kernels, grt_by_cublaslt, grt_by_cudnn;
// The first suits every product, and needs no library.
extern const grt_product_provider *const grt_product_providers[GRT_PRODUCT_PROVIDERS];

// The provider suits the product. It enters the GPU.
GRT_MUST_USE grt_status grt_product_list(const grt_product_problem *product, int provider,
                                         grt_device *gpu, grt_product_methods *out_methods);

GRT_MUST_USE grt_status grt_product_queue(const grt_product_problem *product,
                                          const grt_product_method *method,
                                          grt_run_context *context);

// Applies what a library has left of the epilogue, if anything, to the output.
GRT_MUST_USE grt_status grt_product_finish(const grt_product_problem *product, grt_epilogue rest,
                                           const grt_run_context *context);

#endif
