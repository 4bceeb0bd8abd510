#include "ops/product/choice.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "device/cuda_context.h"
#include "ops/product/named_method.h"
#include "ops/product/race.h"

// Raise it whenever a kernel's number, a variant's meaning or grt_race_result changes.
#define METHODS_VERSION 1

// All that a race depends on. It has no padding, so that its bytes can be compared.
typedef struct {
  size_t sizes[16];
  grt_window_axis down, across;
  grt_axis stacks[2][GRT_STACK_MAX_AXES];
  char gpu[sizeof((grt_gpu_info){0}.name)];
} course;

static course course_of(const grt_product_problem *product, const grt_gpu_info *gpu) {
  const grt_images *images = &product->conv.images;
  const grt_epilogue *epilogue = &product->conv.epilogue;
  course result = {
      .sizes = {METHODS_VERSION, (size_t)gpu->driver_version, product->precision,
                product->is_transposed, product->outputs_first, product->count,
                product->conv.groups, images->batch, images->input_channels,
                images->output_channels, !epilogue->bias, !epilogue->before, !epilogue->after,
                epilogue->activation.kind, product->has_float_weights},
      .down = images->down,
      .across = images->across,
  };
  for (int i = 0; i < GRT_STACK_MAX_AXES; i++) {
    result.stacks[0][i] = grt_layout_axis(&product->input_stack, i);
    result.stacks[1][i] = grt_layout_axis(&product->weights_stack, i);
  }
  memcpy(result.gpu, gpu->name, strnlen(gpu->name, sizeof result.gpu));
  return result;
}

static bool is_listed(const grt_product_method *method, const grt_product_problem *product,
                      grt_device *gpu) {
  grt_product_methods methods;
  grt_status_free(grt_product_list(product, method->provider, gpu, &methods));
  for (size_t i = 0; i < methods.count; i++) {
    if (memcmp(method, &methods.items[i], sizeof *method) == 0) return true;
  }
  return false;
}

// The winner's library must be the same, and none may have been installed since. The others are not
// opened, which takes long.
static bool still_holds(const grt_race_result *result, const grt_product_problem *product,
                        grt_device *gpu) {
  const int winner = result->winner.provider;
  if (winner < 0 || winner >= GRT_PRODUCT_PROVIDERS || !result->versions[winner]) return false;
  for (int provider = 0; provider < GRT_PRODUCT_PROVIDERS; provider++) {
    const uint64_t version = result->versions[provider];
    if ((provider == winner || !version) && grt_entrant_version(product, provider) != version)
      return false;
  }
  return is_listed(&result->winner, product, gpu);
}

static grt_status find(const course *key, const grt_product_problem *product, grt_device *gpu,
                       const grt_finding_cache *cache, grt_product_method *out_method) {
  const grt_finding_key name = {{{(const uint8_t *)key, sizeof *key}}};
  grt_race_result result;
  if (!grt_finding_cache_find(cache, &name, sizeof result, &result) ||
      !still_holds(&result, product, gpu)) {
    bool was_fair = true;
    GRT_TRY(grt_product_race(product, gpu, &result, &was_fair));
    if (was_fair)
      grt_finding_cache_keep(cache, &name, (grt_bytes){(const uint8_t *)&result, sizeof result});
  }
  *out_method = result.winner;
  return GRT_OK;
}

typedef struct choice {
  const struct choice *next;
  course key;
  grt_product_method method;
} choice;

static grt_lock lock;  // also keeps races apart, which would spoil each other's times
static const choice *choices;

static grt_status choose(const grt_product_problem *product, grt_device *gpu,
                         const grt_finding_cache *cache, grt_product_method *out_method) {
  const course key = course_of(product, &grt_as_cuda(gpu)->info);
  for (const choice *known = choices; known; known = known->next) {
    if (memcmp(&known->key, &key, sizeof key) != 0) continue;
    *out_method = known->method;
    return GRT_OK;
  }
  choice *added = NULL;
  GRT_TRY(find(&key, product, gpu, cache, out_method));
  GRT_TRY(grt_calloc(1, sizeof *added, &added));
  *added = (choice){choices, key, *out_method};
  choices = added;
  return GRT_OK;
}

grt_status grt_product_choose(const grt_product_problem *product, grt_device *gpu,
                              const grt_choice_settings *settings, grt_product_method *out_method) {
  if (settings->method && *settings->method) {
    return grt_product_method_named(product, gpu, settings->method, out_method);
  }
  bool is_intact = true;  // A forked child cannot use the GPU anyway.
  GRT_TRY(grt_lock_wait(&lock, &is_intact));
  grt_status status = choose(product, gpu, settings->cache, out_method);
  grt_lock_release(&lock);
  return status;
}
