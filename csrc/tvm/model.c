#include "tvm/model.h"

#include <stdlib.h>
#include <string.h>

#include "tvm/callbacks.h"
#include "tvm/compiled_op.h"
#include "tvm/graph_json.h"
#include "tvm/substitution/substitution.h"

// The library's factory whose graph's text, or whose list of weights, is at that address, or NULL.
static const grt_tvm_factory *factory_of(const grt_tvm_library *library, const void *part) {
  const grt_tvm_factory *factory = grt_tvm_library_factories(library);
  while (factory && part != factory->graph_json.data && part != &factory->params) {
    factory = factory->next;
  }
  return factory;
}

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; *at && (at = strstr(at, word)); at++) {
    if ((at == text || strchr(" \n", at[-1])) && strchr(" :;,.)\n", at[strlen(word)])) return true;
  }
  return false;
}

static grt_status within_factory(grt_status status, const grt_tvm_library *library,
                                 const grt_tvm_factory *factory) {
  const char *path = grt_tvm_library_path(library);
  // Failures of device code name their file themselves, since they also come at a launch.
  if (has_word(grt_status_message(status), path)) {
    return grt_status_within(status, "model '%s'", factory->name);
  }
  return grt_status_within(status, "%s: model '%s'", path, factory->name);
}

// Older graphs do not say which device they were compiled for. Not all compiled code checks where
// its tensors are, and on the wrong device it would crash.
static grt_status check_device(const grt_tvm_library *library, const grt_program *program) {
  for (size_t i = 0; i < program->graph.node_count; i++) {
    const grt_node *node = &program->graph.nodes[i];
    if (node->kind != GRT_NODE_CALL) continue;
    if (!program->gpu) {
      if (grt_tvm_kernel_set_find_for(grt_tvm_library_kernels(library), node->function)) {
        return grt_program_wrong_device(GRT_CUDA, grt_cpu_device()->place);
      }
    } else if (!grt_tvm_library_may_use_gpu(library) &&
               grt_program_node_uses(program, node, GRT_CUDA)) {
      return grt_program_wrong_device(GRT_CPU, program->gpu->place);
    }
  }
  return GRT_OK;
}

// The library does not give the constant's size, so the graph's word for it is checked.
static grt_status feed_linked(const grt_tvm_library *library, grt_executor *executor, size_t input,
                              const void *data) {
  const grt_view *view = grt_executor_port_view(executor, GRT_INPUTS, input);
  if (grt_tvm_library_holds(library, data, grt_view_bytes(view))) {
    grt_feed feed = {.input = input, .host_data = data};
    return grt_executor_feed(executor, &feed, 1, GRT_INPUT_WEIGHT);
  }
  return grt_fail(
      GRT_BAD_FILE, "the graph JSON makes '%s' %s, which is more than the library holds",
      grt_executor_program(executor)->graph.inputs[input].name, grt_view_text(view).chars);
}

// A TVM 0.8 library may hold weights as constants, which it finds by storage id.
static grt_status load_linked_params(grt_tvm_library *library, grt_executor *executor,
                                     const int64_t *storage_ids) {
  grt_tvm_entry look_up = grt_tvm_library_entry(library, "_lookup_linked_param");
  if (!look_up) return GRT_OK;
  const grt_graph *graph = &grt_executor_program(executor)->graph;
  grt_scratch scratch = {.device = grt_cpu_device()};
  grt_run_context context = {.threads = 1, .host_scratch = &scratch};
  grt_status status = GRT_OK;
  for (size_t i = 0; !status && i < graph->input_count; i++) {
    grt_tvm_value id = {.integer = storage_ids[graph->inputs[i].value]};
    grt_tvm_args args = {&id, &(int){GRT_TVM_INT}, 1};
    grt_tvm_value data = {0};
    int code = 0;
    status = grt_tvm_call(look_up, &args, grt_tvm_library_kernels(library), NULL, &context, &data,
                          &code);
    if (status || code != GRT_TVM_POINTER || !data.pointer) continue;
    status = feed_linked(library, executor, i, data.pointer);
  }
  grt_scratch_release(&scratch);
  return grt_status_within(status, "linked parameters");
}

// Substitutes come first, since they tie the plan less than the operators they replace.
static grt_status optimize(grt_tvm_library *library, grt_program *program,
                           const grt_tvm_options *options) {
  GRT_TRY(grt_tvm_substitute(library, program, &options->cache, !options->shows_values));
  const bool may_spread = options->mode == GRT_RUN_REPLAYED && !options->shows_values;
  return may_spread ? grt_program_spread(program) : GRT_OK;
}

static grt_status create_executor(grt_tvm_library *library, grt_bytes graph_json,
                                  const grt_place *places, size_t place_count,
                                  const grt_tvm_options *options, grt_executor **out_executor) {
  grt_graph graph = {0};
  const int64_t *storage_ids = NULL;
  grt_status status = grt_tvm_graph_read(graph_json, &graph, &storage_ids);
  if (status) {
    grt_graph_release(&graph);
    return status;
  }
  grt_program *program = NULL;
  const grt_choice_settings settings = {&options->cache, options->gpu_method.chars};
  GRT_TRY(grt_program_create(&graph, grt_tvm_op_source(library), places, place_count, &settings,
                             &program));
  grt_executor *executor = NULL;
  status = check_device(library, program);
  if (!status && options->optimize) status = optimize(library, program, options);
  if (!status) status = grt_executor_create(program, options->mode, &executor);
  grt_program_release(program);
  if (!status) status = load_linked_params(library, executor, storage_ids);
  if (status) {
    grt_executor_release(executor);
    return status;
  }
  *out_executor = executor;
  return GRT_OK;
}

grt_status grt_tvm_executor_create(grt_tvm_library *library, grt_bytes graph_json,
                                   const grt_place *places, size_t place_count,
                                   const grt_tvm_options *options, grt_executor **out_executor) {
  GRT_TRY(grt_tvm_library_check_cpu(library));
  grt_status status =
      create_executor(library, graph_json, places, place_count, options, out_executor);
  if (!status) return GRT_OK;
  const grt_tvm_factory *factory = factory_of(library, graph_json.data);
  if (factory) return within_factory(status, library, factory);
  if (grt_status_code(status) != GRT_MISSING_FUNCTION) return status;
  return grt_status_within(status, "%s", grt_tvm_library_path(library));
}

const grt_tvm_library *grt_tvm_executor_library(const grt_executor *executor) {
  return grt_executor_program(executor)->source.self;
}

// Says where the weights come from.
static grt_status within_weights(grt_status status, const grt_executor *executor,
                                 const grt_tvm_params *params) {
  const grt_tvm_library *library = grt_tvm_executor_library(executor);
  const grt_tvm_factory *factory = factory_of(library, params);
  return factory ? within_factory(status, library, factory)
                 : grt_status_within(status, "params file");
}

grt_status grt_tvm_executor_load(grt_executor *executor, const grt_tvm_params *params,
                                 bool is_trial, grt_tvm_load_notes *out_notes) {
  *out_notes = (grt_tvm_load_notes){0};
  grt_feed *feeds = NULL;
  GRT_TRY(grt_calloc(params->count, sizeof *feeds, &feeds));
  size_t count = 0;
  grt_status status = GRT_OK;
  for (size_t i = 0; !status && i < params->count; i++) {
    const grt_tvm_param *param = &params->items[i];
    size_t input = 0;
    if (!grt_program_find_input(grt_executor_program(executor), param->name, &input)) {
      grt_text_list(&out_notes->skipped, param->name);
      continue;
    }
    const grt_view *expected = grt_executor_port_view(executor, GRT_INPUTS, input);
    status =
        grt_status_within(grt_view_expect_size(expected, &param->view), "weight '%s'", param->name);
    if (!grt_view_same_layout(expected, &param->view))
      grt_text_list(&out_notes->reshaped, param->name);
    feeds[count++] = (grt_feed){.input = input, .host_data = param->view.data};
  }
  if (status) status = within_weights(status, executor, params);
  if (!status && !is_trial) status = grt_executor_feed(executor, feeds, count, GRT_INPUT_WEIGHT);
  free(feeds);
  return status;
}
