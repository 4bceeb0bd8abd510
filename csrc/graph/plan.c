#include "graph/plan.h"

#include <stdbool.h>

#include "base/checked.h"
#include "device/device.h"

// Large tensors all start at one place in a page. A processor compares only that part of an address
// at first, so a loop whose output lies a little further on would see its loads wait for its
// stores.
#define PAGE 4096

typedef struct {
  int32_t device_type;  // 0 if no value has this storage number
  size_t bytes;
  bool is_port;
} demand;

static void gather_demands(const grt_graph *graph, demand *demands) {
  for (size_t i = 0; i < graph->value_count; i++) {
    const grt_value *value = &graph->values[i];
    demand *storage = &demands[value->storage];
    size_t bytes = grt_view_bytes(&value->view) + GRT_PLAN_SLACK;
    if (bytes > storage->bytes) storage->bytes = bytes;
    storage->device_type = value->view.place.type;
  }
  for (size_t i = 0; i < graph->input_count; i++) {
    demands[graph->values[graph->inputs[i].value].storage].is_port = true;
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    demands[graph->values[graph->outputs[i].value].storage].is_port = true;
  }
}

grt_status grt_plan_make(const grt_graph *graph, grt_arena *arena, grt_plan *out_plan) {
  size_t count = graph->value_count;
  grt_plan plan = {0};
  demand *demands = NULL;
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *demands, &demands));
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *plan.slots, &plan.slots));
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *plan.buffers, &plan.buffers));
  gather_demands(graph, demands);

  grt_planned_buffer *packed[GRT_CUDA + 1] = {0};  // by device type
  for (size_t i = 0; i < count; i++) {
    const demand *storage = &demands[i];
    if (!storage->device_type) continue;
    grt_planned_buffer *buffer = storage->is_port ? NULL : packed[storage->device_type];
    if (!buffer) {
      buffer = &plan.buffers[plan.buffer_count++];
      buffer->device_type = storage->device_type;
      if (!storage->is_port) packed[storage->device_type] = buffer;
    }
    size_t offset = grt_round_up(buffer->bytes, storage->bytes < PAGE ? GRT_ALIGNMENT : PAGE);
    plan.slots[i] = (grt_slot){(size_t)(buffer - plan.buffers), offset};
    if (!grt_checked_add(offset, storage->bytes, &buffer->bytes)) {
      return grt_fail(GRT_OUT_OF_MEMORY, "the graph's tensors together are too large");
    }
  }
  *out_plan = plan;
  return GRT_OK;
}
