#include "graph/steps.h"

#include "base/interrupt.h"

static grt_status prepare_tensors(const grt_graph *graph, const grt_node *node, grt_arena *arena,
                                  grt_view ***out_tensors) {
  struct operand {
    grt_view view;
    int64_t flat_extent;
  } *operands = NULL;
  GRT_TRY(grt_arena_calloc(arena, node->operand_count, sizeof *operands, &operands));
  GRT_TRY(grt_arena_calloc(arena, node->operand_count, sizeof(grt_view *), out_tensors));
  for (size_t i = 0; i < node->operand_count; i++) {
    grt_view *view = (*out_tensors)[i] = &operands[i].view;
    *view = graph->values[node->operands[i]].view;
    if (node->flatten) {
      operands[i].flat_extent = (int64_t)grt_view_elements(view);
      view->shape = &operands[i].flat_extent;
      view->rank = 1;
    }
  }
  return GRT_OK;
}

grt_status grt_steps_prepare(const grt_program *program, grt_arena *arena, grt_steps *out_steps) {
  const grt_graph *graph = &program->graph;
  out_steps->program = program;
  GRT_TRY(grt_arena_calloc(arena, graph->node_count, sizeof(grt_view **), &out_steps->tensors));
  for (size_t i = 0; i < graph->node_count; i++) {
    GRT_TRY(prepare_tensors(graph, &graph->nodes[i], arena, &out_steps->tensors[i]));
  }
  return GRT_OK;
}

void grt_steps_point(const grt_steps *steps, const grt_buffers *buffers) {
  const grt_graph *graph = &steps->program->graph;
  for (size_t i = 0; i < graph->node_count; i++) {
    const grt_node *node = &graph->nodes[i];
    for (size_t k = 0; k < node->operand_count; k++) {
      steps->tensors[i][k]->data = grt_buffers_address(buffers, node->operands[k]);
    }
  }
}

static void note_scratch(grt_pass *pass, size_t node) {
  const grt_tasks *tasks = &pass->steps->program->tasks;
  if (!tasks->count) return;
  size_t *need = &pass->scratch_needs[tasks->items[node].lane];
  if (pass->context.gpu_scratch->reach > *need) *need = pass->context.gpu_scratch->reach;
}

grt_status grt_step_run(void *step, grt_stream stream) {
  const grt_step *next = step;
  const grt_steps *steps = next->pass->steps;
  const grt_op *op = &steps->program->ops[next->node];
  grt_run_context *context = &next->pass->context;
  context->stream = stream;
  context->complainant.source = (uint32_t)next->node;
  grt_status status = op->run(op->self, steps->tensors[next->node],
                              steps->program->graph.nodes[next->node].operand_count, context);
  note_scratch(next->pass, next->node);
  status = grt_status_first(status, grt_scratch_reset(context->host_scratch));
  return grt_status_first(status, grt_scratch_reset(context->gpu_scratch));
}

grt_status grt_pass_run(void *pass, grt_stream stream) {
  grt_pass *current = pass;
  const grt_program *program = current->steps->program;
  grt_device *gpu = program->gpu;
  for (grt_step next = {current, current->first}; next.node < current->end; next.node++) {
    if (!program->ops[next.node].run) continue;
    if (!current->is_captured) GRT_TRY(grt_interrupt_check());
    const char *name = program->graph.nodes[next.node].name;
    grt_status status = current->is_watched
                            ? gpu->ops->run_watched(gpu, grt_step_run, &next, stream)
                            : grt_step_run(&next, stream);
    if (status) return grt_status_within(status, "node '%s'", name);
    if (current->context.host_work && !current->replay_blocker->length) {
      grt_text_append(current->replay_blocker, "node '%s' works on the host (%s)", name,
                      current->context.host_work);
    }
  }
  return GRT_OK;
}
