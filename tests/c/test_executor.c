// The program and the executor, on operators that owe nothing to TVM.
#include "base/thread_pool.h"
#include "graph/executor.h"
#include "sketch.h"

enum { LENGTH = 3 };

static sketch s;
static int source_releases;

// Adds through scratch that it does not give back, and refuses a negative first input.
static grt_status add(const void *self, grt_view *const *tensors, size_t count,
                      grt_run_context *context) {
  (void)self;
  CHECK_EQ(count, 3);
  const float *a = tensors[0]->data, *b = tensors[1]->data;
  grt_scratch *scratch;
  void *sum;
  GRT_TRY(grt_run_scratch(context, tensors[0]->place, &scratch));
  GRT_TRY(grt_scratch_take(scratch, sizeof(float[LENGTH]), &sum));
  if (a[0] < 0) return grt_fail(GRT_OPERATOR_FAILED, "negative");
  for (int i = 0; i < LENGTH; i++) ((float *)sum)[i] = a[i] + b[i];
  memcpy(tensors[2]->data, sum, sizeof(float[LENGTH]));
  return GRT_OK;
}

static grt_status resolve(void *self, const grt_node *node, grt_device *gpu, grt_arena *arena,
                          grt_op *out_op) {
  (void)self, (void)arena;
  CHECK(!gpu);
  if (strcmp(node->function, "add") != 0) return grt_fail(GRT_MISSING_FUNCTION, "no such function");
  *out_op = (grt_op){.run = add};
  return GRT_OK;
}

static void count_release(void *self) { ++*(int *)self; }

// output = 2x + w, by way of an alias and a copy.
static void draw(void) {
  s = (sketch){0};
  const size_t x = sketch_input(&s, "x", LENGTH, 0), w = sketch_input(&s, "w", LENGTH, 1);
  size_t value = sketch_node(&s, GRT_NODE_CALL, "add", x, w, 2);
  value = sketch_node(&s, GRT_NODE_ALIAS, "reshape", value, NO_VALUE, 2);
  value = sketch_node(&s, GRT_NODE_COPY, "copy", value, NO_VALUE, 3);
  sketch_output(&s, sketch_node(&s, GRT_NODE_CALL, "add", value, x, 4));
}

static grt_status create_program(grt_program **out_program) {
  const grt_op_source source = {resolve, count_release, &source_releases};
  return grt_program_create(&s.graph, source, &(grt_place){GRT_CPU, 0}, 1,
                            &(grt_choice_settings){0}, out_program);
}

static grt_status create(grt_executor **out_executor) {
  grt_program *program;
  draw();
  GRT_TRY(create_program(&program));
  grt_status status = grt_executor_create(program, GRT_RUN_REPLAYED, out_executor);
  grt_program_release(program);
  return status;
}

static grt_status set_w(grt_executor *executor, float w, grt_input_state state) {
  const grt_feed feed = {.input = 1, .host_data = (float[LENGTH]){w, w, w}};
  return grt_executor_feed(executor, &feed, 1, state);
}

static grt_status call_and_check(grt_executor *executor, float x, float w) {
  const float input[LENGTH] = {x, x + 1, x + 2};
  float output[LENGTH];
  GRT_TRY(grt_executor_call(executor, 2, &(grt_feed){.host_data = input}, 1, (void *[]){output}));
  for (int i = 0; i < LENGTH; i++) CHECK(output[i] == 2 * input[i] + w);
  return GRT_OK;
}

static void instances_share_a_program_but_no_values(void) {
  grt_program *program;
  grt_executor *first, *second;
  draw();
  CHECK_OK(create_program(&program));
  CHECK_OK(grt_executor_create(program, GRT_RUN_REPLAYED, &first));
  CHECK_OK(grt_executor_create(program, GRT_RUN_REPLAYED, &second));
  grt_program_release(program);
  CHECK_OK(set_w(first, 10, GRT_INPUT_SET));
  CHECK_OK(call_and_check(first, 1, 10));
  grt_executor_release(first);
  CHECK_OK(call_and_check(second, 5, 0));
  CHECK_EQ(source_releases, 0);
  grt_executor_release(second);
  CHECK_EQ(source_releases, 1);
}

static void a_program_that_fails_still_releases_its_source(void) {
  grt_program *program;
  draw();
  s.nodes[3].function = "subtract";
  CHECK_FAILS(create_program(&program), GRT_MISSING_FUNCTION, "no such function");
  draw();
  s.outputs[0].value = 99;
  CHECK_FAILS(create_program(&program), GRT_BAD_FILE, "output 0");
  draw();
  s.values[0].view.place.type = GRT_CUDA;
  CHECK_FAILS(create_program(&program), GRT_BAD_ARGUMENT, "cpu(0)");
  CHECK_EQ(source_releases, 3);
}

static void an_input_is_found_by_the_last_use_of_its_name(void) {
  static const char *const names[] = {"p1", "data", "p10", "p1", "p0", "data"};
  static const size_t last_uses[] = {3, 5, 2, 3, 4, 5};
  for (size_t i = 0; i < COUNT_OF(names); i++) sketch_input(&s, names[i], 1, i);
  grt_program *program;
  CHECK_OK(create_program(&program));
  size_t index;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    CHECK(grt_program_find_input(program, names[i], &index));
    CHECK_EQ(index, last_uses[i]);
  }
  CHECK(!grt_program_find_input(program, "", &index));
  CHECK(!grt_program_find_input(program, "p", &index));
  CHECK(!grt_program_find_input(program, "z", &index));
  grt_program_release(program);
}

static void the_state_of_an_input_only_rises(void) {
  grt_executor *executor;
  CHECK_OK(create(&executor));
  CHECK_EQ(grt_executor_input_state(executor, 0), GRT_INPUT_UNSET);
  CHECK_OK(set_w(executor, 1, GRT_INPUT_WEIGHT));
  CHECK_OK(set_w(executor, 2, GRT_INPUT_SET));
  CHECK_OK(call_and_check(executor, 1, 2));
  CHECK_EQ(grt_executor_input_state(executor, 0), GRT_INPUT_CALLED);
  CHECK_EQ(grt_executor_input_state(executor, 1), GRT_INPUT_WEIGHT);
  grt_executor_release(executor);
}

static void a_failed_run_names_its_node_and_the_next_one_works(void) {
  grt_executor *executor;
  CHECK_OK(create(&executor));
  CHECK_FAILS(call_and_check(executor, -1, 0), GRT_OPERATOR_FAILED, "node 'add': negative");
  CHECK_OK(call_and_check(executor, 1, 0));
  grt_executor_release(executor);
}

static void an_output_outlives_its_executor(void) {
  grt_executor *executor;
  CHECK_OK(create(&executor));
  grt_tensor *output = grt_executor_port(executor, GRT_OUTPUTS, 0);
  CHECK_OK(call_and_check(executor, 4, 0));
  grt_executor_release(executor);
  CHECK(((float *)output->view.data)[0] == 8);
  grt_tensor_release(output);
}

static void call_repeatedly(void *executor, int member, int team_size, grt_team *team) {
  (void)team_size, (void)team;
  for (int i = 0; i < 2000; i++) CHECK_OK(call_and_check(executor, (float)(member * 2000 + i), 0));
}

static void calls_from_several_threads_take_turns(void) {
  grt_executor *executor;
  CHECK_OK(create(&executor));
  grt_team_run(3, call_repeatedly, executor);
  grt_executor_release(executor);
}

static grt_status create_call_and_release(void) {
  grt_executor *executor = NULL;
  source_releases = 0;
  grt_status status = create(&executor);
  if (!status) status = call_and_check(executor, 1, 0);
  grt_executor_release(executor);
  CHECK_EQ(source_releases, 1);
  return status;
}

static void any_allocation_may_fail(void) { check_out_of_memory(create_call_and_release); }

int main(void) {
  RUN(instances_share_a_program_but_no_values);
  RUN(a_program_that_fails_still_releases_its_source);
  RUN(an_input_is_found_by_the_last_use_of_its_name);
  RUN(the_state_of_an_input_only_rises);
  RUN(a_failed_run_names_its_node_and_the_next_one_works);
  RUN(an_output_outlives_its_executor);
  RUN(calls_from_several_threads_take_turns);
  RUN(any_allocation_may_fail);
  return check_exit_status();
}
