// Times every method for a product, on arrays of its own.
#ifndef GRT_OPS_PRODUCT_RACE_H
#define GRT_OPS_PRODUCT_RACE_H

#include "ops/product/methods.h"

typedef struct {
  grt_product_method winner;
  uint64_t versions[GRT_PRODUCT_PROVIDERS];  // 0 for a provider that did not take part
} grt_race_result;

// That of its library, or 0 if the library is missing or the provider does not suit.
uint64_t grt_entrant_version(const grt_product_problem *product, int provider);

// Of the product's pointers it reads only which of the epilogue's are set. It fails if no method
// works. It was not fair if some method may have lacked only memory.
GRT_MUST_USE grt_status grt_product_race(const grt_product_problem *product, grt_device *gpu,
                                         grt_race_result *out_result, bool *out_was_fair);

#endif
