// How a product's method is chosen: all that the layers above need to know of choice.h.
#ifndef GRT_OPS_PRODUCT_CHOICE_SETTINGS_H
#define GRT_OPS_PRODUCT_CHOICE_SETTINGS_H

#include "base/finding_cache.h"

typedef struct {
  const grt_finding_cache *cache;
  // GRAPHRT_GPU_METHOD. Unless it is NULL or empty, it names the method, and nothing is timed.
  const char *method;
} grt_choice_settings;

#endif
