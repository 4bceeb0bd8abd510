#include "graph/program.h"

#include <stdlib.h>

#include "graph/builtin_node.h"
#include "graph/schedule.h"

static const grt_place *first_of_type(const grt_place *places, size_t count, int32_t type) {
  for (size_t i = 0; i < count; i++) {
    if (places[i].type == type) return &places[i];
  }
  return NULL;
}

grt_status grt_program_wrong_device(int32_t compiled_for, grt_place given) {
  return grt_fail(GRT_BAD_ARGUMENT, "the model was compiled for %s, but was given %s; pass %s",
                  compiled_for == GRT_CUDA ? "a CUDA GPU" : "the CPU", grt_place_text(given).chars,
                  grt_place_text((grt_place){compiled_for, 0}).chars);
}

static grt_status place_values(grt_program *program, const grt_place *places, size_t place_count) {
  if (place_count == 0) return grt_fail(GRT_BAD_ARGUMENT, "expected at least one device, got none");
  // Opening a type that is not supported says so.
  if (places[0].type != GRT_CPU && places[0].type != GRT_CUDA) {
    return grt_device_open(places[0], &program->gpu);
  }
  const grt_place *gpu = first_of_type(places, place_count, GRT_CUDA);
  grt_graph *graph = &program->graph;
  bool uses_gpu = false;
  for (size_t i = 0; i < graph->value_count; i++) {
    grt_place *place = &graph->values[i].view.place;
    int32_t type = place->type ? place->type : places[0].type;
    if (type == GRT_CUDA && !gpu) return grt_program_wrong_device(GRT_CUDA, places[0]);
    *place = type == GRT_CUDA ? *gpu : grt_cpu_device()->place;
    uses_gpu |= type == GRT_CUDA;
  }
  if (uses_gpu) return grt_device_open(*gpu, &program->gpu);
  if (first_of_type(places, place_count, GRT_CPU)) return GRT_OK;
  return grt_program_wrong_device(GRT_CPU, places[0]);
}

bool grt_program_node_uses(const grt_program *program, const grt_node *node, int32_t device_type) {
  for (size_t i = 0; i < node->operand_count; i++) {
    if (program->graph.values[node->operands[i]].view.place.type == device_type) return true;
  }
  return false;
}

static grt_status run_copy(const void *self, grt_view *const *tensors, size_t count,
                           grt_run_context *context) {
  (void)self, (void)count;
  const grt_view *from = tensors[0];
  const grt_view *to = tensors[1];
  size_t bytes = grt_view_bytes(from);
  grt_device *from_device = from->place.type == GRT_CUDA ? context->gpu : grt_cpu_device();
  grt_device *to_device = to->place.type == GRT_CUDA ? context->gpu : grt_cpu_device();
  if (from_device == to_device && bytes && to->data != from->data) {
    return to_device->ops->copy(to_device, to->data, from->data, bytes, context->stream);
  }
  return grt_device_transfer(to_device, to->data, from_device, from->data, bytes);
}

static grt_status resolve_ops(grt_program *program, const grt_choice_settings *settings) {
  grt_graph *graph = &program->graph;
  GRT_TRY(grt_arena_calloc(&graph->arena, graph->node_count, sizeof(grt_op), &program->ops));
  for (size_t i = 0; i < graph->node_count; i++) {
    const grt_node *node = &graph->nodes[i];
    if (node->kind == GRT_NODE_COPY) program->ops[i].run = run_copy;
    grt_device *gpu = grt_program_node_uses(program, node, GRT_CUDA) ? program->gpu : NULL;
    if (node->kind == GRT_NODE_BUILTIN) {
      GRT_TRY(grt_builtin_node_resolve(graph, node, gpu, settings, &program->ops[i]));
    }
    if (node->kind != GRT_NODE_CALL) continue;
    GRT_TRY(
        program->source.resolve(program->source.self, node, gpu, &graph->arena, &program->ops[i]));
  }
  return GRT_OK;
}

// Positions are counted from the end, because the table prefers the least of equal names.
static grt_status index_inputs(grt_program *program) {
  size_t count = program->graph.input_count;
  for (size_t i = 0; i < count; i++) {
    GRT_TRY(grt_names_add(&program->input_names, program->graph.inputs[i].name, count - i));
  }
  grt_names_sort(&program->input_names);
  return GRT_OK;
}

bool grt_program_find_input(const grt_program *program, const char *name, size_t *out_index) {
  const grt_name *found = grt_names_find(&program->input_names, name);
  if (found) *out_index = program->graph.input_count - found->value;
  return found != NULL;
}

static grt_status prepare(grt_program *program, const grt_place *places, size_t place_count) {
  grt_graph *graph = &program->graph;
  const char *origin = graph->origin ? graph->origin : "the graph";
  GRT_TRY(grt_status_within(grt_graph_check(graph), "%s is inconsistent", origin));
  GRT_TRY(place_values(program, places, place_count));
  GRT_TRY(grt_status_within(grt_plan_make(graph, &graph->arena, &program->plan), "%s", origin));
  GRT_TRY(grt_status_within(grt_plan_check_host(graph, &program->plan), "%s", origin));
  return index_inputs(program);
}

grt_status grt_program_create(grt_graph *graph, grt_op_source source, const grt_place *places,
                              size_t place_count, const grt_choice_settings *settings,
                              grt_program **out_program) {
  grt_program *program = NULL;
  grt_status status = grt_calloc(1, sizeof *program, &program);
  if (status) {
    grt_graph_release(graph);
    source.release(source.self);
    return status;
  }
  program->graph = *graph;
  program->source = source;
  *graph = (grt_graph){0};
  status = prepare(program, places, place_count);
  if (!status) status = resolve_ops(program, settings);
  if (status) {
    grt_program_release(program);
    return status;
  }
  *out_program = program;
  return GRT_OK;
}

// Branches run side by side only in a replay, which needs every node to be on the GPU.
grt_status grt_program_spread(grt_program *program) {
  grt_graph *graph = &program->graph;
  grt_device *gpu = program->gpu;
  if (!gpu) return GRT_OK;
  for (size_t i = 0; i < graph->node_count; i++) {
    if (grt_program_node_uses(program, &graph->nodes[i], GRT_CPU)) return GRT_OK;
  }
  GRT_TRY(grt_schedule_make(graph, grt_allocator_spare_bytes(gpu), &graph->arena, &program->tasks));
  return grt_plan_make(graph, &graph->arena, &program->plan);
}

grt_program *grt_program_retain(grt_program *program) {
  grt_refcount_retain(&program->references);
  return program;
}

void grt_program_release(grt_program *program) {
  if (!program || !grt_refcount_release(&program->references)) return;
  grt_names_release(&program->input_names);
  grt_graph_release(&program->graph);
  program->source.release(program->source.self);
  free(program);
}
