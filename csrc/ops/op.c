#include "ops/op.h"

grt_status grt_run_scratch(grt_run_context *context, grt_place place, grt_scratch **out_scratch) {
  if (place.type == GRT_CPU) {
    *out_scratch = context->host_scratch;
  } else if (context->gpu && grt_place_equal(place, context->gpu->place)) {
    *out_scratch = context->gpu_scratch;
  } else {
    return grt_fail(GRT_BAD_ARGUMENT,
                    "it needs %s, but the executor was not created on that device",
                    grt_place_text(place).chars);
  }
  return GRT_OK;
}
