#include "ops/product/race.h"

#include <math.h>

#include "base/interrupt.h"

// Runs follow one another, as in a model, up to this many and for about so long.
#define MOST_RUNS 10
#define HEAT_SECONDS 1e-3
#define HEATS 2
// A method that takes so many times the best, and more than a timing's own cost, is only run
// singly.
#define HOPELESS_FACTOR 2
#define TIMING_SECONDS 20e-6
// Bytes of this value make normal floats of both widths.
#define FILLER 0x2C

typedef struct {
  grt_product_problem product;
  grt_run_context context;
  grt_scratch arrays, workspace;
  grt_product_method method;
  int runs;
  double best_seconds;
  bool is_fair;
  grt_status refusal;  // the first
} race;

static grt_status lend_array(race *self, size_t elements, const float **out_array) {
  grt_device *gpu = self->context.gpu;
  const size_t bytes = elements * grt_precision_size(self->product.precision);
  void *data = NULL;
  GRT_TRY(grt_scratch_take(&self->arrays, bytes, &data));
  *out_array = data;
  return gpu->ops->fill(gpu, data, FILLER, bytes, self->context.stream);
}

static size_t last_offset(const grt_layout *stack, size_t count) {
  return (size_t)grt_layout_offset(stack, count - 1);
}

static grt_status lend_arrays(race *self) {
  const grt_product_problem *product = &self->product;
  grt_conv_problem *conv = &self->product.conv;
  grt_images *images = &conv->images;
  const size_t outputs = grt_product_outputs(product);
  const size_t inputs = grt_input_pixels(images) * images->input_channels;
  const size_t width = product->has_float_weights ? 2 : 1;  // of a weight, in elements
  const size_t weights = grt_conv_terms(conv) * images->output_channels * width;
  const float *output = NULL;
  GRT_TRY(lend_array(self, inputs + last_offset(&product->input_stack, product->count),
                     &images->input));
  GRT_TRY(lend_array(self, weights + last_offset(&product->weights_stack, product->count),
                     &conv->weights));
  GRT_TRY(lend_array(self, outputs, &output));
  images->output = (float *)output;
  if (conv->epilogue.bias)
    GRT_TRY(lend_array(self, images->output_channels * width, &conv->epilogue.bias));
  if (conv->epilogue.before) GRT_TRY(lend_array(self, outputs, &conv->epilogue.before));
  return conv->epilogue.after ? lend_array(self, outputs, &conv->epilogue.after) : GRT_OK;
}

static grt_status queue_runs(void *argument, grt_stream stream) {
  (void)stream;
  race *self = argument;
  for (int i = 0; i < self->runs; i++) {
    grt_status status = grt_product_queue(&self->product, &self->method, &self->context);
    GRT_TRY(grt_status_first(status, grt_scratch_reset(&self->workspace)));
  }
  return GRT_OK;
}

// Lowers `seconds` to the least that a run takes.
static grt_status time_heats(race *self, double *seconds) {
  grt_device *gpu = self->context.gpu;
  for (int heat = 0; heat < HEATS; heat++) {
    double all = 0;
    GRT_TRY(gpu->ops->run_timed(gpu, queue_runs, self, self->context.stream, &all));
    *seconds = fmin(*seconds, all / self->runs);
  }
  return GRT_OK;
}

// The first run loads code and sizes the workspace.
static grt_status time_method(race *self, const grt_product_method *method, double *out_seconds) {
  grt_device *gpu = self->context.gpu;
  *out_seconds = INFINITY;
  self->method = *method;
  self->runs = 1;
  GRT_TRY(grt_interrupt_check());
  GRT_TRY(gpu->ops->run_watched(gpu, queue_runs, self, self->context.stream));
  GRT_TRY(time_heats(self, out_seconds));
  if (*out_seconds > HOPELESS_FACTOR * self->best_seconds + TIMING_SECONDS) return GRT_OK;
  self->runs = (int)fmin(MOST_RUNS, 1 + HEAT_SECONDS / *out_seconds);
  return self->runs > 1 ? time_heats(self, out_seconds) : GRT_OK;
}

// Passes on only what ends the race. Consumes `status`.
static grt_status excuse(race *self, grt_status status) {
  if (!status) return GRT_OK;
  const grt_code code = grt_status_code(status);
  if (code == GRT_DEVICE_LOST || code == GRT_INTERRUPTED) return status;
  if (code == GRT_OUT_OF_MEMORY) self->is_fair = false;
  self->refusal = grt_status_first(self->refusal, status);
  return GRT_OK;
}

static grt_status time_provider(race *self, int provider, grt_product_method *best) {
  grt_product_methods methods;
  grt_status unlisted = grt_product_list(&self->product, provider, self->context.gpu, &methods);
  // Whatever a library says when it cannot make a handle, the usual cause is a lack of memory.
  if (unlisted) self->is_fair = false;
  GRT_TRY(excuse(self, unlisted));
  for (size_t i = 0; i < methods.count; i++) {
    double seconds = 0;
    grt_status status = time_method(self, &methods.items[i], &seconds);
    if (!status && seconds < self->best_seconds) {
      self->best_seconds = seconds;
      *best = methods.items[i];
    }
    GRT_TRY(excuse(self, status));
  }
  return GRT_OK;
}

uint64_t grt_entrant_version(const grt_product_problem *product, int provider) {
  const grt_product_provider *entrant = grt_product_providers[provider];
  size_t version = 0;
  if (entrant->suits(product)) grt_status_free(entrant->find_version(&version));
  return version;
}

static grt_status time_all(race *self, grt_race_result *result) {
  GRT_TRY(lend_arrays(self));
  for (int provider = 0; provider < GRT_PRODUCT_PROVIDERS; provider++) {
    result->versions[provider] = grt_entrant_version(&self->product, provider);
    if (result->versions[provider]) GRT_TRY(time_provider(self, provider, &result->winner));
  }
  if (isfinite(self->best_seconds)) return GRT_OK;
  grt_status refusal = self->refusal;
  self->refusal = GRT_OK;
  return refusal;
}

grt_status grt_product_race(const grt_product_problem *product, grt_device *gpu,
                            grt_race_result *out_result, bool *out_was_fair) {
  const grt_scratch empty = {.device = gpu, .release_to = GRT_TO_DEVICE};
  race self = {.product = *product,
               .context = {.gpu = gpu, .gpu_scratch = &self.workspace},
               .arrays = empty,
               .workspace = empty,
               .best_seconds = INFINITY,
               .is_fair = true};
  *out_result = (grt_race_result){0};
  GRT_TRY(gpu->ops->synchronize(gpu));
  GRT_TRY(gpu->ops->stream_create(gpu, &self.context.stream));
  grt_status status = gpu->ops->enter(gpu);
  if (!status) {
    status = time_all(&self, out_result);
    gpu->ops->leave(gpu);
  }
  gpu->ops->stream_destroy(gpu, self.context.stream);
  grt_scratch_release(&self.workspace);
  grt_scratch_release(&self.arrays);
  grt_status_free(self.refusal);
  *out_was_fair = self.is_fair;
  return status;
}
