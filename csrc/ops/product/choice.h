// The fastest method for a product, which is found once and kept: in the process, so that all its
// executors round alike, and in the user's cache.
#ifndef GRT_OPS_PRODUCT_CHOICE_H
#define GRT_OPS_PRODUCT_CHOICE_H

#include "ops/product/choice_settings.h"
#include "ops/product/methods.h"

// Thread-safe. The product is as for grt_product_race.
GRT_MUST_USE grt_status grt_product_choose(const grt_product_problem *product, grt_device *gpu,
                                           const grt_choice_settings *settings,
                                           grt_product_method *out_method);

#endif
