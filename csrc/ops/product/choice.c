#include "ops/product/choice.h"

#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "device/cuda_context.h"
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
                epilogue->activation.kind},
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

// The winner's library must be the same, and none may have been installed since. The others are not
// opened, which takes long.
static bool still_holds(const grt_race_result *result, const grt_product_problem *product) {
  const int winner = result->winner.provider;
  for (int provider = 0; provider < GRT_PRODUCT_PROVIDERS; provider++) {
    const uint64_t version = result->versions[provider];
    if ((provider == winner || !version) && grt_entrant_version(product, provider) != version) {
      return false;
    }
  }
  return winner >= 0 && winner < GRT_PRODUCT_PROVIDERS && result->versions[winner];
}

static grt_status find(const course *key, const grt_product_problem *product, grt_device *gpu,
                       const grt_finding_cache *cache, grt_race_result *out_result) {
  const grt_finding_key name = {{{(const uint8_t *)key, sizeof *key}}};
  if (grt_finding_cache_find(cache, &name, sizeof *out_result, out_result) &&
      still_holds(out_result, product)) {
    return GRT_OK;
  }
  GRT_TRY(grt_product_race(product, gpu, out_result));
  grt_finding_cache_keep(cache, &name,
                         (grt_bytes){(const uint8_t *)out_result, sizeof *out_result});
  return GRT_OK;
}

typedef struct choice {
  struct choice *next;
  course key;
  grt_product_method method;
} choice;

// Choices are only ever added at the end, so of two for one course the first stands.
static grt_lock lock;
static choice *choices;

static const choice *look_up_or_add(const course *key, choice *added) {
  (void)grt_lock_acquire(&lock);
  choice **place = &choices;
  while (*place && memcmp(&(*place)->key, key, sizeof *key) != 0) place = &(*place)->next;
  if (!*place) *place = added;
  const choice *found = *place;
  grt_lock_release(&lock);
  return found;
}

// Reads a provider's name, and perhaps a colon and a number.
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

static grt_status take_named(const grt_product_problem *product, grt_device *gpu, const char *name,
                             grt_product_method *out_method) {
  int provider = 0;
  size_t number = 0;
  GRT_TRY(read_name(name, &provider, &number));
  if (!grt_product_providers[provider]->suits(product)) provider = 0;
  grt_product_methods methods = {0};
  GRT_TRY(gpu->ops->enter(gpu));
  grt_status status =
      grt_product_providers[provider]->list(product, &(grt_run_context){.gpu = gpu}, &methods);
  gpu->ops->leave(gpu);
  GRT_TRY(status);
  if (!methods.count)
    return grt_fail(GRT_UNSUPPORTED, "GRAPHRT_GPU_METHOD is '%s', which has no method for it",
                    name);
  *out_method = methods.items[number % methods.count];
  out_method->provider = provider;
  return GRT_OK;
}

grt_status grt_product_choose(const grt_product_problem *product, grt_device *gpu,
                              const grt_choice_settings *settings, grt_product_method *out_method) {
  if (settings->method && *settings->method)
    return take_named(product, gpu, settings->method, out_method);
  const course key = course_of(product, &grt_as_cuda(gpu)->info);
  const choice *known = look_up_or_add(&key, NULL);
  if (!known) {
    grt_race_result result;
    choice *added = NULL;
    GRT_TRY(find(&key, product, gpu, settings->cache, &result));
    GRT_TRY(grt_calloc(1, sizeof *added, &added));
    *added = (choice){NULL, key, result.winner};
    known = look_up_or_add(&key, added);
    if (known != added) free(added);
  }
  *out_method = known->method;
  return GRT_OK;
}
