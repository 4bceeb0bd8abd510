#include "ops/product/named_method.h"

#include <stdlib.h>
#include <string.h>

static grt_status read_name(const char *name, int *out_provider, size_t *out_number) {
  const size_t length = strcspn(name, ":");
  const char *digits = name + length + (name[length] == ':');
  *out_number = strtoul(digits, NULL, 10);
  for (*out_provider = 0; *out_provider < GRT_PRODUCT_PROVIDERS; ++*out_provider) {
    const char *known = grt_product_providers[*out_provider]->name;
    if (strlen(known) == length && strncmp(name, known, length) == 0 &&
        !digits[strspn(digits, "0123456789")])
      return GRT_OK;
  }
  return grt_fail(GRT_UNSUPPORTED,
                  "GRAPHRT_GPU_METHOD is '%s'; expected own, cublaslt or cudnn, perhaps with a "
                  "number, as in 'own:2'",
                  name);
}

grt_status grt_product_method_named(const grt_product_problem *product, grt_device *gpu,
                                    const char *name, grt_product_method *out_method) {
  int provider = 0;
  size_t number = 0;
  GRT_TRY(read_name(name, &provider, &number));
  if (!grt_product_providers[provider]->suits(product)) provider = 0;
  grt_product_methods methods;
  GRT_TRY(grt_product_list(product, provider, gpu, &methods));
  if (!methods.count)
    return grt_fail(GRT_UNSUPPORTED, "GRAPHRT_GPU_METHOD is '%s', which has no method for it",
                    name);
  *out_method = methods.items[number % methods.count];
  return GRT_OK;
}
