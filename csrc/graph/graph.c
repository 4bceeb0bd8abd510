#include "graph/graph.h"

#include <stdint.h>

// A value's contents are known by the value that first held them: an alias has its source's.
#define NOTHING SIZE_MAX

typedef struct {
  const grt_graph *graph;
  size_t *contents;  // by value; NOTHING until it is made
  size_t *held;      // by storage: the contents that are in it now
} checker;

static grt_status check_value(const grt_graph *graph, const grt_value *value,
                              int32_t *device_types) {
  size_t bytes = 0;
  GRT_TRY(grt_view_check(&value->view, GRT_BAD_FILE, &bytes));
  if (value->storage >= graph->value_count) {
    return grt_fail(GRT_BAD_FILE, "its storage, %zu, is out of range", value->storage);
  }
  int32_t type = value->view.place.type;
  if (type != 0 && type != GRT_CPU && type != GRT_CUDA) {
    return grt_fail(GRT_BAD_FILE, "its device type, %d, is neither CPU nor CUDA", type);
  }
  int32_t *shared = &device_types[value->storage];
  if (*shared >= 0 && *shared != type) {
    return grt_fail(GRT_BAD_FILE, "it shares its storage with a tensor on another device");
  }
  *shared = type;
  return GRT_OK;
}

static grt_status check_index(const checker *c, size_t value) {
  if (value < c->graph->value_count) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "tensor %zu is out of range; there are %zu", value,
                  c->graph->value_count);
}

static size_t *held_for(const checker *c, size_t value) {
  return &c->held[c->graph->values[value].storage];
}

// "tensor 3 of 'conv1'", after the node or the input that gives it.
static grt_text value_text(const grt_graph *graph, size_t value) {
  const char *source = NULL;
  for (size_t i = 0; i < graph->input_count; i++) {
    if (graph->inputs[i].value == value) source = graph->inputs[i].name;
  }
  for (size_t n = 0; n < graph->node_count; n++) {
    const grt_node *node = &graph->nodes[n];
    for (size_t i = node->input_count; i < node->operand_count; i++) {
      if (node->operands[i] == value) source = node->name;
    }
  }
  grt_text text = {0};
  grt_text_append(&text, "tensor %zu", value);
  if (source) grt_text_append(&text, " of '%s'", source);
  return text;
}

static grt_status check_made(const checker *c, size_t value) {
  GRT_TRY(check_index(c, value));
  if (c->contents[value] != NOTHING) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "it reads %s before any node computes it",
                  value_text(c->graph, value).chars);
}

static grt_status check_read(const checker *c, size_t value) {
  GRT_TRY(check_made(c, value));
  size_t held = *held_for(c, value);
  if (held == c->contents[value]) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "it reads %s after %s, which shares its storage, overwrote it",
                  value_text(c->graph, value).chars, value_text(c->graph, held).chars);
}

static grt_status define(const checker *c, size_t value, size_t contents) {
  GRT_TRY(check_index(c, value));
  if (c->contents[value] != NOTHING) {
    return grt_fail(GRT_BAD_FILE, "tensor %zu is computed twice", value);
  }
  c->contents[value] = *held_for(c, value) = contents;
  return GRT_OK;
}

// An assignment lists both a variable and its new value, so only one input has to be current. From
// then on the variable stands for that value.
static grt_status check_alias(const checker *c, const grt_node *node, size_t output) {
  GRT_TRY(check_index(c, output));
  const size_t *held = held_for(c, output);
  bool holds_an_input = false;
  for (size_t i = 0; i < node->input_count; i++) {
    size_t input = node->operands[i];
    if (held_for(c, input) != held) continue;
    holds_an_input |= c->contents[input] == *held;
    c->contents[input] = *held;
  }
  if (holds_an_input) return define(c, output, *held);
  return grt_fail(GRT_BAD_FILE,
                  "it does nothing, yet the storage of its output holds none of its inputs");
}

static grt_status check_copy(const checker *c, const grt_node *node) {
  if (node->input_count != 1 || node->operand_count != 2) {
    return grt_fail(GRT_BAD_FILE, "a copy needs 1 input and 1 output, but has %zu and %zu",
                    node->input_count, node->operand_count - node->input_count);
  }
  const grt_view *from = &c->graph->values[node->operands[0]].view;
  const grt_view *to = &c->graph->values[node->operands[1]].view;
  if (grt_view_bytes(from) == grt_view_bytes(to)) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "it copies %s to %s, which is of another size",
                  grt_view_text(from).chars, grt_view_text(to).chars);
}

static grt_status check_node(const checker *c, const grt_node *node) {
  bool is_alias = node->kind == GRT_NODE_ALIAS;
  for (size_t i = 0; i < node->input_count; i++) {
    GRT_TRY(is_alias ? check_made(c, node->operands[i]) : check_read(c, node->operands[i]));
  }
  for (size_t i = node->input_count; i < node->operand_count; i++) {
    size_t output = node->operands[i];
    GRT_TRY(is_alias ? check_alias(c, node, output) : define(c, output, output));
  }
  return node->kind == GRT_NODE_COPY ? check_copy(c, node) : GRT_OK;
}

static grt_status check_input(const checker *c, size_t value) {
  GRT_TRY(check_index(c, value));
  if (c->contents[value] == NOTHING && *held_for(c, value) != NOTHING) {
    return grt_fail(GRT_BAD_FILE, "it shares its storage with another input");
  }
  return define(c, value, value);
}

static grt_status check_graph(const grt_graph *graph, grt_arena *arena) {
  size_t count = graph->value_count;
  checker c = {.graph = graph};
  int32_t *device_types = NULL;
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *c.contents, &c.contents));
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *c.held, &c.held));
  GRT_TRY(grt_arena_calloc(arena, count, sizeof *device_types, &device_types));
  for (size_t i = 0; i < count; i++) {
    c.contents[i] = c.held[i] = NOTHING;
    device_types[i] = -1;
  }

  for (size_t i = 0; i < count; i++) {
    GRT_TRY(
        grt_status_within(check_value(graph, &graph->values[i], device_types), "tensor %zu", i));
  }
  for (size_t i = 0; i < graph->input_count; i++) {
    const grt_port *input = &graph->inputs[i];
    GRT_TRY(grt_status_within(check_input(&c, input->value), "input '%s'", input->name));
  }
  for (size_t i = 0; i < graph->node_count; i++) {
    const grt_node *node = &graph->nodes[i];
    GRT_TRY(grt_status_within(check_node(&c, node), "node '%s'", node->name));
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    GRT_TRY(grt_status_within(check_read(&c, graph->outputs[i].value), "output %zu", i));
  }
  return GRT_OK;
}

grt_status grt_graph_check(const grt_graph *graph) {
  grt_arena arena = {0};
  grt_status status = check_graph(graph, &arena);
  grt_arena_release(&arena);
  return status;
}

void grt_graph_release(grt_graph *graph) {
  grt_arena_release(&graph->arena);
  *graph = (grt_graph){0};
}
