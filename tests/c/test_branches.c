// Executors of a graph with branches, on the stand-in for the CUDA driver.
#include "graph/executor.h"
#include "graph/profile.h"
#include "sketch.h"
#include "stand_in_driver.h"

enum { LENGTH = 3, NOT_SUPPORTED = 801 };

static bool keeps_storage;
static bool bypasses_scratch;

// Copies by way of the scratch.
static grt_status relay(const void *self, grt_view *const *tensors, size_t count,
                        grt_run_context *context) {
  (void)self, (void)count;
  grt_device *gpu = context->gpu;
  const size_t bytes = sizeof(float[LENGTH]);
  void *halfway;
  context->gpu_scratch->is_bypassed |= bypasses_scratch;
  GRT_TRY(grt_scratch_take(context->gpu_scratch, bytes, &halfway));
  GRT_TRY(gpu->ops->copy(gpu, halfway, tensors[0]->data, bytes, context->stream));
  return gpu->ops->copy(gpu, tensors[1]->data, halfway, bytes, context->stream);
}

static grt_status resolve(void *self, const grt_node *node, grt_device *gpu, grt_arena *arena,
                          grt_op *out_op) {
  (void)self, (void)node, (void)gpu, (void)arena;
  *out_op = (grt_op){.run = relay};
  return GRT_OK;
}

static void release_nothing(void *self) { (void)self; }

// Each of two inputs goes to an output, by way of one storage.
static grt_status create(grt_executor **out_executor) {
  static sketch s;
  s = (sketch){0};
  for (size_t i = 0; i < 2; i++) {
    const size_t input = sketch_input(&s, "x", LENGTH, 1 + i);
    const size_t shared = sketch_node(&s, GRT_NODE_CALL, "in", input, NO_VALUE, 0);
    sketch_output(&s, sketch_node(&s, GRT_NODE_CALL, "out", shared, NO_VALUE, 3 + i));
  }
  for (size_t i = 0; i < s.graph.value_count; i++) s.values[i].view.place.type = GRT_CUDA;
  grt_program *program;
  const grt_op_source source = {resolve, release_nothing, NULL};
  GRT_TRY(grt_program_create(&s.graph, source, &(grt_place){GRT_CUDA, 0}, 1,
                             &(grt_choice_settings){0}, &program));
  grt_status status = keeps_storage ? GRT_OK : grt_program_spread(program);
  CHECK(!keeps_storage || s.values[1].storage == s.values[4].storage);
  if (!status) status = grt_executor_create(program, GRT_RUN_REPLAYED, out_executor);
  grt_program_release(program);
  return status;
}

static grt_status call_and_check(grt_executor *executor, float x) {
  const float inputs[2][LENGTH] = {{x, x, x}, {-x, -x, -x}};
  const grt_feed feeds[] = {{0, NULL, inputs[0]}, {1, NULL, inputs[1]}};
  float outputs[2][LENGTH];
  GRT_TRY(grt_executor_call(executor, 1, feeds, 2, (void *[]){outputs[0], outputs[1]}));
  CHECK(outputs[0][0] == x && outputs[1][0] == -x);
  return GRT_OK;
}

static grt_status cycle(void) {
  grt_executor *executor = NULL;
  grt_status status = create(&executor);
  for (int run = 1; !status && run < 20; run++) status = call_and_check(executor, (float)run);
  grt_arena arena = {0};
  grt_profile profile;
  if (!status) status = grt_profile_create(4, 1, &arena, &profile);
  if (!status) status = grt_executor_profile(executor, 1, &profile);
  grt_arena_release(&arena);
  grt_executor_release(executor);
  return status;
}

static void check_replays(bool has_branches) {
  use_stand_in();
  CHECK_OK(cycle());
  CHECK(stand_in.calls("cuGraphLaunch") > 0);
  CHECK_EQ(stand_in.calls("cuStreamWaitEvent") > 0, has_branches);
  check_driver_is_clean();
}

static void branches_are_recorded(void) { check_replays(true); }

static void a_graph_that_keeps_its_storage_has_none(void) {
  keeps_storage = true;
  check_replays(false);
}

static void nor_has_one_whose_operators_share_memory(void) {
  bypasses_scratch = true;
  check_replays(false);
}

static void any_host_allocation_may_fail(void) {
  use_stand_in();
  check_out_of_memory(cycle);
  check_driver_is_clean();
}

static void any_call_on_a_stream_or_an_event_may_fail(void) {
  static const char *const names[] = {"cuStreamCreate",      "cuStreamWaitEvent", "cuEventCreate",
                                      "cuEventRecord",       "cuMemAlloc_v2",     "cuMemGetInfo_v2",
                                      "cuMemcpyDtoDAsync_v2"};
  use_stand_in();
  CHECK_OK(cycle());
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    for (int skipped = 0;; skipped++) {
      const int failing = stand_in.calls(names[i]) + skipped;
      stand_in.fail(names[i], NOT_SUPPORTED, failing, failing + 1);
      grt_status_free(cycle());
      stand_in.fail(names[i], 0, 0, 0);
      const bool has_failed = stand_in.calls(names[i]) > failing;
      check_driver_is_clean();
      if (!has_failed) break;
    }
  }
}

int main(void) {
  RUN(branches_are_recorded);
  RUN(a_graph_that_keeps_its_storage_has_none);
  RUN(nor_has_one_whose_operators_share_memory);
  RUN(any_host_allocation_may_fail);
  RUN(any_call_on_a_stream_or_an_event_may_fail);
  return check_exit_status();
}
