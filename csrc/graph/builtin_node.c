#include "graph/builtin_node.h"

#include <string.h>

#include "ops/builtin/builtin.h"

static grt_status resolve(grt_graph *graph, const grt_node *node, grt_device *gpu,
                          const grt_choice_settings *settings, grt_arena *scratch, grt_op *out_op) {
  grt_view *views = NULL;
  GRT_TRY(grt_arena_calloc(scratch, node->operand_count, sizeof *views, &views));
  for (size_t i = 0; i < node->operand_count; i++) views[i] = graph->values[node->operands[i]].view;
  grt_builtin_node builtin = {
      .inputs = views,
      .input_count = node->input_count,
      .outputs = views + node->input_count,
      .output_count = node->operand_count - node->input_count,
      .arena = &graph->arena,
      .gpu = gpu,
      .settings = settings,
  };
  const grt_bytes text = {(const uint8_t *)node->attributes, strlen(node->attributes)};
  GRT_TRY(grt_status_within(grt_json_parse(text, scratch, &builtin.attributes), "its attributes"));
  return grt_builtin_make(node->function, &builtin, out_op);
}

grt_status grt_builtin_node_resolve(grt_graph *graph, const grt_node *node, grt_device *gpu,
                                    const grt_choice_settings *settings, grt_op *out_op) {
  grt_arena scratch = {0};
  grt_status status = resolve(graph, node, gpu, settings, &scratch, out_op);
  grt_arena_release(&scratch);
  return grt_status_within(status, "node '%s'", node->name);
}
