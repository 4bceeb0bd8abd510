#include "support.h"
#include "tvm/graph_json.h"

// With ' for ", to be readable. Its values are: data, p0, two of split, reshape, moved.
static const char sample[] =
    "{'nodes':[{'op':'null','name':'data','inputs':[]},{'op':'null','name':'p0','inputs':[]},"
    "{'op':'tvm_op','name':'split','inputs':[[1,0,0],[0,0]],'attrs':"
    "{'func_name':'fused_split','num_inputs':'2','num_outputs':'2','flatten_data':'1'}},"
    "{'op':'tvm_op','name':'reshape','inputs':[[2,1,0]],'attr':"
    "{'func_name':'__nop','num_inputs':'1','num_outputs':'1','flatten_data':'0'}},"
    "{'op':'tvm_op','name':'moved','inputs':[[3,0,0]],'attrs':"
    "{'func_name':'__copy','num_inputs':'1','num_outputs':'1','flatten_data':'0'}}],"
    "'arg_nodes':[0,1],'node_row_ptr':[0,1,2,4,5,6],'heads':[[4,0,0],[2,0]],'attrs':{"
    "'shape':['list_shape',[[2,3],[],[6],[2,3],[3,2],[3,2]]],"
    "'dltype':['list_str',['float32','bool','int8x4','float16','float16','float16']],"
    "'storage_id':['list_int',[7,0,900,3,3,1]],'device_index':['list_int',[1,1,1,1,1,2]]}}";

// The sample with one piece replaced. The text lasts until the next call.
static grt_bytes edited(const char *piece, const char *replacement) {
  static char text[2 * sizeof sample];
  const char *at = strstr(sample, piece);
  CHECK(at);
  snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sample), sample, replacement,
           at + strlen(piece));
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  return bytes_of(text);
}

static grt_bytes unedited(void) { return edited("", ""); }

static void touch_graph(const grt_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++) {
    const grt_node *node = &graph->nodes[i];
    touch_string(node->name);
    if (node->kind == GRT_NODE_CALL) touch_string(node->function);
    for (size_t k = 0; k < node->operand_count; k++) CHECK(node->operands[k] < graph->value_count);
  }
  for (size_t i = 0; i < graph->input_count; i++) touch_string(graph->inputs[i].name);
  for (size_t i = 0; i < graph->output_count; i++) touch_string(graph->outputs[i].name);
}

static grt_status read_graph(uint8_t *data, size_t size) {
  grt_graph graph = {0};
  const int64_t *storage_ids;
  grt_status status = grt_tvm_graph_read((grt_bytes){data, size}, &graph, &storage_ids);
  if (!status) status = grt_graph_check(&graph);
  if (!status) {
    touch_graph(&graph);
    touch(storage_ids, graph.value_count * sizeof *storage_ids);
  }
  grt_graph_release(&graph);
  return status;
}

static void check_nodes(const grt_graph *graph) {
  CHECK_EQ(graph->node_count, 3);
  const grt_node *split = &graph->nodes[0];
  CHECK(split->kind == GRT_NODE_CALL && split->flatten);
  CHECK_STR_EQ(split->name, "split");
  CHECK_STR_EQ(split->function, "fused_split");
  CHECK(split->input_count == 2 && split->operand_count == 4);
  CHECK(memcmp(split->operands, (size_t[]){1, 0, 2, 3}, sizeof(size_t[4])) == 0);
  CHECK(graph->nodes[1].kind == GRT_NODE_ALIAS && graph->nodes[1].operands[0] == 3);
  CHECK(graph->nodes[2].kind == GRT_NODE_COPY && !graph->nodes[2].flatten);
}

static void entries_become_values_and_operators_become_nodes(void) {
  grt_graph graph = {0};
  const int64_t *storage_ids;
  CHECK_OK(grt_tvm_graph_read(unedited(), &graph, &storage_ids));
  CHECK_OK(grt_graph_check(&graph));
  check_nodes(&graph);
  CHECK_EQ(graph.value_count, 6);
  CHECK_STR_EQ(grt_view_text(&graph.values[0].view).chars, "float32 (2, 3)");
  CHECK_STR_EQ(grt_view_text(&graph.values[1].view).chars, "bool ()");
  CHECK_EQ(graph.values[5].view.place.type, GRT_CUDA);
  CHECK_EQ(storage_ids[2], 900);
  for (size_t i = 0; i < graph.value_count; i++) {
    for (size_t k = 0; k < i; k++) {
      CHECK_EQ(graph.values[i].storage == graph.values[k].storage, i == 4 && k == 3);
    }
  }
  CHECK(graph.input_count == 2 && graph.inputs[1].value == 1);
  CHECK_STR_EQ(graph.inputs[1].name, "p0");
  CHECK(graph.output_count == 2 && graph.outputs[0].value == 5 && graph.outputs[1].value == 2);
  CHECK_STR_EQ(graph.outputs[0].name, "moved");
  grt_graph_release(&graph);
}

static void an_inconsistent_graph_is_refused(void) {
  static const char *const edits[][2] = {
      {"'nodes'", "'knots'"},
      {"'op':'tvm_op'", "'op':'conv2d'"},
      {"'name':'data'", "'name':7"},
      {"'func_name':'fused_split',", ""},
      {"'num_outputs':'2'", "'num_outputs':'3'"},
      {"'num_outputs':'2'", "'num_outputs':'18446744073709551618'"},
      {"[[1,0,0],", "[[1,1,0],"},
      {"[[1,0,0],", "[[5,0,0],"},
      {"[[1,0,0],", "[[-1,0,0],"},
      {"[[1,0,0],", "[[1],"},
      {"'arg_nodes':[0,1]", "'arg_nodes':[0,2]"},
      {"'arg_nodes':[0,1]", "'arg_nodes':[0,1,5]"},
      {"[0,1,2,4,5,6]", "[0,1,2,4,5]"},
      {"[0,1,2,4,5,6]", "[0,1,4,2,5,6]"},
      {"[0,1,2,4,5,6]", "[0,1,2,4,5,9223372036854775807]"},
      {"'heads':[[4,0,0]", "'heads':[[4,1,0]"},
      {"[[2,3],[],", "[[2,3],"},
      {"[[2,3],[],", "[[2,-3],[],"},
      {"[[2,3],[],", "[[2,3.5],[],"},
      {"'float32',", "'real',"},
      {"[7,0,900,", "[7,0,-1,"},
      {"[1,1,1,1,1,2]", "[1,1,1,1,1]"},
  };
  for (size_t i = 0; i < COUNT_OF(edits); i++) {
    grt_status status = read_copy(read_graph, edited(edits[i][0], edits[i][1]));
    if (!status) FAIL("%s was accepted in place of %s", edits[i][1], edits[i][0]);
    CHECK_FAILS(status, GRT_BAD_FILE, "");
  }
}

static grt_status read_sample(void) { return read_copy(read_graph, unedited()); }

static void damage_gives_a_status(void) {
  check_truncations(read_graph, unedited());
  check_mutations(read_graph, unedited(), 20000);
  check_out_of_memory(read_sample);
}

int main(void) {
  RUN(entries_become_values_and_operators_become_nodes);
  RUN(an_inconsistent_graph_is_refused);
  RUN(damage_gives_a_status);
  return check_exit_status();
}
