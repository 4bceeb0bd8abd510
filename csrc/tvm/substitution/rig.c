#include "tvm/substitution/rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "ops/sort.h"

#define CHUNK ((size_t)1 << 20)

static bool is_on_gpu(const grt_rig *rig) { return rig->device != grt_cpu_device(); }

static int operand_count(const grt_rig *rig) {
  return rig->signature.input_count + rig->signature.output_count;
}

typedef struct {
  grt_rig *rig;
  grt_op op;
  grt_view *views;
} job;

static grt_status run_job(void *argument, grt_stream stream) {
  const job *work = argument;
  grt_rig *rig = work->rig;
  grt_view *tensors[GRT_SIGNATURE_MAX_OPERANDS];
  for (int i = 0; i < operand_count(rig); i++) tensors[i] = &work->views[i];
  grt_run_context context = {.gpu = work->views->place.type == GRT_CPU ? NULL : rig->device,
                             .stream = stream,
                             .gpu_scratch = &rig->gpu_scratch,
                             .threads = 1,
                             .host_scratch = &rig->host_scratch};
  grt_status status = work->op.run(work->op.self, tensors, (size_t)operand_count(rig), &context);
  status = grt_status_first(status, grt_scratch_reset(&rig->host_scratch));
  return grt_status_first(status, grt_scratch_reset(&rig->gpu_scratch));
}

static grt_status run_on(grt_rig *rig, grt_op op, grt_view *views) {
  GRT_TRY(grt_interrupt_check());
  job work = {rig, op, views};
  if (views->place.type == GRT_CPU) return run_job(&work, GRT_DEFAULT_STREAM);
  grt_device *gpu = rig->device;
  GRT_TRY(gpu->ops->synchronize(gpu));
  GRT_TRY(gpu->ops->enter(gpu));
  grt_status status = gpu->ops->run_watched(gpu, run_job, &work, GRT_DEFAULT_STREAM);
  gpu->ops->leave(gpu);
  return status;
}

// Only a launch shows whether this build has code for the GPU. Every buffer has room for this one.
static grt_status sort_one_byte(const void *self, grt_view *const *tensors, size_t count,
                                grt_run_context *context) {
  (void)self;
  const grt_sort_problem sort = {.data = tensors[0]->data,
                                 .type = {GRT_SCALAR_UNSIGNED, 1},
                                 .outer = 1,
                                 .length = 1,
                                 .inner = 1,
                                 .k = 1,
                                 .values = tensors[count - 1]->data};
  return grt_run_sort(&sort, tensors[0]->place, context);
}

grt_status grt_rig_open(const grt_program *program, const grt_node *node, grt_signature signature,
                        grt_op compiled, grt_rig *out_rig) {
  grt_rig *rig = out_rig;
  const grt_view *data = &program->graph.values[node->operands[0]].view;
  grt_device *device = data->place.type == GRT_CPU ? grt_cpu_device() : program->gpu;
  *rig = (grt_rig){.compiled = compiled,
                   .signature = signature,
                   .device = device,
                   .host_scratch = {.device = grt_cpu_device(), .release_to = GRT_TO_DEVICE},
                   .gpu_scratch = {.device = device, .release_to = GRT_TO_DEVICE}};
  // Some compiled operators go up to a row past their tensors.
  const size_t slack =
      GRT_ALIGNMENT + (data->rank == 3 ? (size_t)data->shape[2] * sizeof(float) : 0);
  for (int i = 0; i < operand_count(rig); i++) {
    rig->views[i] = program->graph.values[node->operands[i]].view;
    GRT_TRY(grt_storage_create(device, grt_view_bytes(&rig->views[i]) + slack, GRT_TO_DEVICE,
                               &rig->storages[i]));
    rig->views[i].data = rig->storages[i]->data;
  }
  return run_on(rig, (grt_op){.run = sort_one_byte}, rig->views);
}

void grt_rig_close(grt_rig *rig) {
  grt_scratch_release(&rig->host_scratch);
  grt_scratch_release(&rig->gpu_scratch);
  for (int i = 0; i < operand_count(rig); i++) grt_storage_release(rig->storages[i]);
  grt_arena_release(&rig->arena);
}

grt_status grt_rig_doubt(grt_rig *rig, const char *format, ...) {
  char reason[sizeof rig->doubt.chars];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  grt_text_append(&rig->doubt, "%s", reason);
  return grt_fail(GRT_UNSUPPORTED, "%s", reason);
}

grt_status grt_rig_host_copy(grt_rig *rig, int operand, void *out_data) {
  void **copy = &rig->copies[operand];
  if (!*copy && operand < rig->signature.input_count && !is_on_gpu(rig))
    *copy = rig->views[operand].data;
  if (!*copy) GRT_TRY(grt_arena_calloc(&rig->arena, grt_view_bytes(&rig->views[operand]), 1, copy));
  memcpy(out_data, copy, sizeof *copy);
  return GRT_OK;
}

grt_status grt_rig_write(grt_rig *rig, int operand, const void *from, size_t bytes) {
  void *to = rig->views[operand].data;
  return to == from ? GRT_OK : grt_device_transfer(rig->device, to, grt_cpu_device(), from, bytes);
}

grt_status grt_rig_read(grt_rig *rig, int operand, void *to, size_t bytes) {
  return grt_device_transfer(grt_cpu_device(), to, rig->device, rig->views[operand].data, bytes);
}

grt_status grt_rig_send(grt_rig *rig, int operand) {
  return grt_rig_write(rig, operand, rig->copies[operand], grt_view_bytes(&rig->views[operand]));
}

grt_status grt_rig_set(grt_rig *rig, grt_settings settings) {
  const grt_signature *s = &rig->signature;
  // An int32 is the first half of the int64.
  if (s->max_output)
    GRT_TRY(grt_rig_write(rig, s->max_output, &settings.max_output,
                          grt_view_bytes(&rig->views[s->max_output])));
  if (s->iou_threshold)
    GRT_TRY(grt_rig_write(rig, s->iou_threshold, &settings.iou_threshold, sizeof(float)));
  return s->score_threshold
             ? grt_rig_write(rig, s->score_threshold, &settings.score_threshold, sizeof(float))
             : GRT_OK;
}

grt_status grt_rig_run(grt_rig *rig) {
  const int64_t start = grt_nanoseconds();
  grt_status status = run_on(rig, rig->compiled, rig->views);
  rig->last_nanoseconds = grt_nanoseconds() - start;
  return grt_status_within(status, "probing it");
}

static grt_status zero_outputs(grt_rig *rig) {
  for (int i = rig->signature.input_count; i < operand_count(rig); i++) {
    GRT_TRY(rig->device->ops->fill(rig->device, rig->views[i].data, 0,
                                   grt_view_bytes(&rig->views[i]), GRT_DEFAULT_STREAM));
  }
  return GRT_OK;
}

grt_status grt_rig_observe(grt_rig *rig, int times) {
  GRT_TRY(zero_outputs(rig));
  for (int i = 0; i < times; i++) GRT_TRY(grt_rig_run(rig));
  for (int i = rig->signature.input_count; i < operand_count(rig); i++) {
    void *copy = NULL;
    GRT_TRY(grt_rig_host_copy(rig, i, &copy));
    GRT_TRY(grt_rig_read(rig, i, copy, grt_view_bytes(&rig->views[i])));
  }
  return GRT_OK;
}

grt_status grt_rig_predict(grt_rig *rig, const grt_attributes *attributes, grt_view *views,
                           bool *out_suits) {
  const grt_substitute substitute = {.signature = rig->signature, .attributes = *attributes};
  grt_status status = run_on(rig, grt_substitute_op(&substitute), views);
  *out_suits = !status;
  if (!status) return GRT_OK;
  const grt_code code = grt_status_code(status);
  if (code != GRT_BAD_ARGUMENT && code != GRT_BAD_TYPE && code != GRT_UNSUPPORTED) return status;
  grt_status_free(status);
  return GRT_OK;
}

static grt_status is_as_observed(grt_rig *rig, int operand, void *chunk, bool *out_is_same) {
  const size_t size = grt_view_bytes(&rig->views[operand]);
  for (size_t done = 0; done < size && *out_is_same; done += CHUNK) {
    const size_t bytes = grt_lesser(size - done, CHUNK);
    GRT_TRY(grt_device_transfer(grt_cpu_device(), chunk, rig->device,
                                (char *)rig->views[operand].data + done, bytes));
    *out_is_same = memcmp(chunk, (char *)rig->copies[operand] + done, bytes) == 0;
  }
  return GRT_OK;
}

static grt_status matches(void *self, const grt_attributes *attributes, bool *out_matches) {
  grt_rig *rig = self;
  GRT_TRY(zero_outputs(rig));
  GRT_TRY(grt_rig_predict(rig, attributes, rig->views, out_matches));
  void *chunk = NULL;
  grt_status status = grt_scratch_take(&rig->host_scratch, CHUNK, &chunk);
  for (int i = rig->signature.input_count; !status && i < operand_count(rig); i++) {
    // Of the get_valid_counts that works in place, the count and the indices come of races.
    const bool races = attributes->in_place && i != rig->signature.input_count + 1;
    if (!races) status = is_as_observed(rig, i, chunk, out_matches);
  }
  return grt_status_first(status, grt_scratch_reset(&rig->host_scratch));
}

grt_status grt_rig_keep_passing(grt_rig *rig, grt_candidate_test test, void *self,
                                grt_attributes *candidates, size_t *inout_count) {
  size_t kept = 0;
  for (size_t i = 0; i < *inout_count; i++) {
    bool passes = false;
    GRT_TRY(test(self, &candidates[i], &passes));
    if (passes) candidates[kept++] = candidates[i];
  }
  *inout_count = kept;
  return kept ? GRT_OK : grt_rig_doubt(rig, GRT_NO_MATCH);
}

grt_status grt_rig_keep_matching(grt_rig *rig, grt_attributes *candidates, size_t *inout_count) {
  return grt_rig_keep_passing(rig, matches, rig, candidates, inout_count);
}
