// The operator that applies a chain of functions to inputs that broadcast.
#include <string.h>

#include "base/half.h"
#include "kernels/cpu/array/loops.h"
#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"

enum { MOST_LOOPS_OF_A_CAST = 3 };
_Static_assert(GRT_MAP_MAX_STEPS >= GRT_MAP_MAX_CALLS * MOST_LOOPS_OF_A_CAST,
               "every step may be a cast");

#define NAME_OF(suffix, name, arity, cost) name,
#define ARITY_OF(suffix, name, arity, cost) arity,
#define COST_OF(suffix, name, arity, cost) cost,
static const char *const names[] = {GRT_MAP_FUNCTION_LIST(NAME_OF)};
static const size_t arities[] = {GRT_MAP_FUNCTION_LIST(ARITY_OF)};
static const size_t costs[] = {GRT_MAP_FUNCTION_LIST(COST_OF)};

static void half_to_float(const void *const *arguments, size_t count, void *out) {
  const uint16_t *halves = arguments[0];
  for (size_t i = 0; i < count; i++) ((float *)out)[i] = grt_half_to_float(halves[i]);
}

static void double_to_half(const void *const *arguments, size_t count, void *out) {
  const double *doubles = arguments[0];
  for (size_t i = 0; i < count; i++) ((uint16_t *)out)[i] = grt_half_from_double(doubles[i]);
}

// An input or a result of the node.
typedef struct {
  uint8_t number;  // as the kernel counts them, where a cast may take several steps
  grt_element element;
} value;

// Making the CPU's form checks the steps for either device.
typedef struct {
  grt_chain chain;
  grt_map map;
  grt_map_step steps[GRT_MAP_MAX_STEPS];
  value values[GRT_MAP_MAX_INPUTS + GRT_MAP_MAX_CALLS];
  size_t value_count;
} builder;

static value append(builder *b, grt_map_step step, grt_element element) {
  step.size = grt_element_size(element);
  b->map.cost += costs[step.function];
  b->steps[b->map.step_count] = step;
  return (value){(uint8_t)(b->map.input_count + b->map.step_count++), element};
}

static value append_loop(builder *b, grt_map_loop loop, value x, grt_element to) {
  return append(b, (grt_map_step){.loop = loop, .function = GRT_MAP_CAST, .arguments = {x.number}},
                to);
}

// It rounds at most once, but for integers that are too large for float16 anyway.
static value append_cast(builder *b, value x, grt_element to) {
  if (x.element == GRT_ELEMENT_FLOAT16) {
    x = append_loop(b, half_to_float, x, GRT_ELEMENT_FLOAT32);
    if (to == x.element) return x;
  }
  const grt_element goal = to == GRT_ELEMENT_FLOAT16 ? GRT_ELEMENT_FLOAT64 : to;
  if (!grt_cast_loop(x.element, goal)) {
    const grt_element wide =
        grt_cast_loop(x.element, GRT_ELEMENT_INT32) ? GRT_ELEMENT_INT32 : GRT_ELEMENT_INT64;
    x = append_loop(b, grt_cast_loop(x.element, wide), x, wide);
  }
  x = append_loop(b, grt_cast_loop(x.element, goal), x, goal);
  return to == goal ? x : append_loop(b, double_to_half, x, to);
}

static grt_status append_function(builder *b, grt_map_function function, const value *arguments,
                                  value *out_result) {
  const size_t arity = grt_lesser(arities[function], GRT_MAP_MAX_ARITY);
  const grt_element element = arguments[arity - 1].element;
  grt_map_step step = {.loop = grt_plain_loop(function, element), .function = function};
  bool is_known =
      step.loop || (element == GRT_ELEMENT_FLOAT32 && grt_scalar_array_loops.map[function]);
  for (size_t i = 0; i < arity; i++) {
    const bool is_condition = function == GRT_MAP_WHERE && i == 0;
    is_known &= arguments[i].element == (is_condition ? GRT_ELEMENT_BOOL : element);
    step.arguments[i] = arguments[i].number;
  }
  if (!is_known) {
    grt_text given = {0};
    for (size_t i = 0; i < arity; i++)
      grt_text_append(&given, "%s%s", i ? ", " : "", grt_element_names[arguments[i].element]);
    return grt_fail(GRT_BAD_FILE, "%s does not take (%s)", names[function], given.chars);
  }
  const bool is_test =
      function == GRT_MAP_EQUAL || function == GRT_MAP_LESS || function == GRT_MAP_LESS_EQUAL;
  *out_result = append(b, step, is_test ? GRT_ELEMENT_BOOL : element);
  return GRT_OK;
}

static grt_status read_step(builder *b, const grt_json *json) {
  int function = 0, element = 0;
  int64_t positions[GRT_MAP_MAX_ARITY] = {0};
  GRT_TRY(grt_attribute_choice(json, "function", names, GRT_COUNT_OF(names), &function));
  GRT_TRY(grt_attribute_choice(json, "dtype", grt_element_names, GRT_ELEMENTS, &element));
  GRT_TRY(grt_attribute_integers(json, "arguments", (grt_bounds){0, (int64_t)b->value_count - 1},
                                 arities[function], positions));
  const value arguments[] = {b->values[positions[0]], b->values[positions[1]],
                             b->values[positions[2]]};
  grt_map_call *call = &b->chain.calls[b->chain.call_count++];
  *call = (grt_map_call){.function = (grt_map_function)function, .element = (grt_element)element};
  for (size_t i = 0; i < GRT_MAP_MAX_ARITY; i++) {
    call->arguments[i] = (uint8_t)positions[grt_lesser(i, arities[function] - 1)];
  }
  value *result = &b->values[b->value_count++];
  if (function == GRT_MAP_CAST) {
    *result = append_cast(b, arguments[0], (grt_element)element);
  } else {
    GRT_TRY(append_function(b, (grt_map_function)function, arguments, result));
  }
  if (result->element == (grt_element)element) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "%s gives %s, not %s", names[function],
                  grt_element_names[result->element], grt_element_names[element]);
}

static grt_status read_steps(builder *b, const grt_builtin_node *node) {
  const grt_json *steps = grt_json_member(node->attributes, "steps");
  GRT_TRY(grt_json_expect(steps, GRT_JSON_ARRAY, "steps"));
  if (steps->count < 1 || steps->count > GRT_MAP_MAX_CALLS) {
    return grt_fail(GRT_BAD_FILE, "expected 1 to %d steps, got %zu", GRT_MAP_MAX_CALLS,
                    steps->count);
  }
  for (const grt_json *step = steps->first; step; step = step->next) GRT_TRY(read_step(b, step));
  GRT_TRY(grt_arena_calloc(node->arena, b->map.step_count, sizeof *b->steps, &b->map.steps));
  memcpy(b->map.steps, b->steps, b->map.step_count * sizeof *b->steps);
  return GRT_OK;
}

static grt_status check_broadcast(const grt_builtin_node *node) {
  grt_expected expected = {.dtype = node->outputs->dtype};
  for (size_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i].rank > expected.rank) expected.rank = node->inputs[i].rank;
  }
  for (int back = 1; back <= expected.rank; back++) {
    int64_t *extent = &expected.shape[expected.rank - back];
    *extent = 1;
    for (size_t i = 0; i < node->input_count; i++) {
      const int64_t own = grt_extent_back(&node->inputs[i], back);
      if (own == 1 || own == *extent) continue;
      if (*extent != 1) {
        return grt_fail(GRT_BAD_FILE, "the shape %s does not broadcast with those before it",
                        grt_shape_text(&node->inputs[i]).chars);
      }
      *extent = own;
    }
  }
  return grt_expect_tensor(node->outputs, "the output", &expected);
}

static grt_status read_input(builder *b, const grt_view *x, const grt_view *y) {
  grt_map_input *input = &b->map.inputs[b->value_count];
  grt_element element;
  GRT_TRY(grt_expect_element(x, "an input", GRT_ANY_ELEMENT, &element));
  input->size = grt_element_size(element);
  ptrdiff_t stride = 1;
  for (int back = 1; back <= y->rank; back++) {
    const int64_t own = grt_extent_back(x, back);
    grt_layout_wrap(&input->layout,
                    (grt_axis){(size_t)grt_extent_back(y, back), own == 1 ? 0 : stride});
    stride *= own;
  }
  b->chain.elements[b->value_count] = element;
  b->chain.layouts[b->value_count] = &input->layout;
  b->values[b->value_count] = (value){(uint8_t)b->value_count, element};
  b->value_count++;
  return GRT_OK;
}

static grt_status run(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  const grt_map *map = self;
  const grt_parallel_for parallel = grt_run_parallel(context);
  const void *inputs[GRT_MAP_MAX_INPUTS];
  for (size_t i = 0; i < map->input_count; i++) inputs[i] = tensors[i]->data;
  void *scratch = NULL;
  GRT_TRY(grt_scratch_take(context->host_scratch, map->task_bytes * (size_t)parallel.threads,
                           &scratch));
  grt_cpu_map(map, inputs, tensors[count - 1]->data, scratch, &parallel);
  return GRT_OK;
}

static grt_status launch(const void *self, grt_view *const *tensors, size_t count,
                         grt_run_context *context) {
  const void *inputs[GRT_MAP_MAX_INPUTS];
  for (size_t i = 0; i + 1 < count; i++) inputs[i] = tensors[i]->data;
  return GRT_LAUNCH(context, map, self, inputs, tensors[count - 1]->data);
}

static grt_status keep_for_gpu(const grt_builtin_node *node, builder *b, grt_op *out_op) {
  size_t axes = 0;
  b->chain.count = b->map.count;
  b->chain.input_count = b->map.input_count;
  for (size_t i = 0; i < b->chain.input_count; i++) axes += (size_t)b->chain.layouts[i]->rank;
  GRT_TRY(grt_limit_gpu_axes(axes, GRT_CHAIN_MAX_AXES));
  return GRT_KEEP_OP(node, launch, b->chain, out_op);
}

grt_status grt_make_map(const grt_builtin_node *node, grt_op *out_op) {
  const size_t inputs = node->input_count;
  if (inputs < 1 || inputs > GRT_MAP_MAX_INPUTS) {
    return grt_fail(GRT_BAD_FILE, "expected 1 to %d inputs, got %zu", GRT_MAP_MAX_INPUTS, inputs);
  }
  GRT_TRY(grt_expect_counts(node, inputs, 1));
  GRT_TRY(check_broadcast(node));
  const grt_view *y = node->outputs;
  builder b = {.map = {.count = grt_view_elements(y), .input_count = inputs}};
  GRT_TRY(grt_arena_calloc(node->arena, inputs, sizeof *b.map.inputs, &b.map.inputs));
  for (size_t i = 0; i < inputs; i++) GRT_TRY(read_input(&b, &node->inputs[i], y));
  GRT_TRY(read_steps(&b, node));
  grt_element element = b.values[b.value_count - 1].element;
  GRT_TRY(grt_expect_element(y, "the output", 1 << element, &element));
  if (node->gpu) return keep_for_gpu(node, &b, out_op);
  grt_map_plan(&b.map);
  return GRT_KEEP_OP(node, run, b.map, out_op);
}
