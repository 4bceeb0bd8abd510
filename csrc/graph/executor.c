#include "graph/executor.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/thread_pool.h"
#include "graph/branches.h"
#include "graph/complaints.h"
#include "graph/profile.h"
#include "graph/steps.h"

// A capture can fail by chance, as when another thread synchronises the whole GPU during it.
#define CAPTURE_ATTEMPTS 3

struct grt_executor {
  grt_program *program;
  grt_buffers *buffers;
  grt_arena arena;           // holds the two below
  atomic_int *input_states;  // written under `lock`
  grt_steps steps;
  grt_stream stream;
  grt_run_mode mode;

  grt_lock lock;  // held while the tensors are fed or the graph runs; guards what follows
  grt_scratch gpu_scratch;
  grt_branches branches;
  grt_complaints complaints;
  grt_scratch *host_scratch;
  size_t host_scratch_count;
  bool has_run;
  bool has_moved;  // some tensor has, since the last run
  grt_recording recording;
  int failed_captures;
  grt_text replay_blocker;
};

// What rules replay out before anything has run. Empty if nothing does.
static grt_text known_replay_blocker(const grt_executor *executor) {
  grt_text blocker = {0};
  if (!executor->program->gpu) {
    grt_text_append(&blocker, "the model runs on the CPU");
  } else if (executor->mode == GRT_RUN_PLAIN) {
    grt_text_append(&blocker, "replay is turned off (GRAPHRT_CUDA_GRAPH=0)");
  } else if (executor->mode == GRT_RUN_WATCHED) {
    grt_text_append(&blocker, "each operator is waited for (GRAPHRT_CUDA_SYNC=1)");
  }
  const grt_program *program = executor->program;
  for (size_t i = 0; i < program->graph.node_count && !blocker.length; i++) {
    const grt_node *node = &program->graph.nodes[i];
    if (program->ops[i].run && grt_program_node_uses(program, node, GRT_CPU)) {
      grt_text_append(&blocker, "node '%s' uses the CPU", node->name);
    }
  }
  return blocker;
}

static void start_scratch(grt_executor *executor) {
  executor->gpu_scratch =
      (grt_scratch){.device = executor->program->gpu, .release_to = GRT_TO_DEVICE};
  executor->branches = (grt_branches){0};
  executor->host_scratch = NULL;
  executor->host_scratch_count = 0;
}

static grt_status prepare(grt_executor *executor) {
  const grt_graph *graph = &executor->program->graph;
  grt_device *gpu = executor->program->gpu;
  if (gpu) GRT_TRY(gpu->ops->stream_create(gpu, &executor->stream));
  start_scratch(executor);
  GRT_TRY(grt_buffers_create(executor->program, &executor->buffers));
  GRT_TRY(grt_complaints_create(executor->program, &executor->complaints));
  GRT_TRY(grt_arena_calloc(&executor->arena, graph->input_count, sizeof(atomic_int),
                           &executor->input_states));
  GRT_TRY(grt_steps_prepare(executor->program, &executor->arena, &executor->steps));
  grt_steps_point(&executor->steps, executor->buffers);
  executor->replay_blocker = known_replay_blocker(executor);
  return GRT_OK;
}

grt_status grt_executor_create(grt_program *program, grt_run_mode mode,
                               grt_executor **out_executor) {
  grt_executor *executor = NULL;
  GRT_TRY(grt_calloc(1, sizeof *executor, &executor));
  executor->program = grt_program_retain(program);
  executor->mode = mode;
  grt_status status = prepare(executor);
  if (status) {
    grt_executor_release(executor);
    return status;
  }
  *out_executor = executor;
  return GRT_OK;
}

static grt_status take_turn(grt_executor *executor) {
  bool is_intact = true;
  GRT_TRY(grt_lock_wait(&executor->lock, &is_intact));
  // If this process was forked in the middle of a run, the scratch cannot be trusted, or freed.
  if (!is_intact) start_scratch(executor);
  return GRT_OK;
}

void grt_executor_release(grt_executor *executor) {
  if (!executor) return;
  if (!grt_lock_acquire(&executor->lock)) start_scratch(executor);  // as in take_turn
  grt_lock_release(&executor->lock);
  grt_program *program = executor->program;
  grt_device *gpu = program->gpu;
  if (executor->stream) gpu->ops->stream_destroy(gpu, executor->stream);
  if (executor->recording) gpu->ops->recording_destroy(gpu, executor->recording);

  grt_scratch_release(&executor->gpu_scratch);
  grt_branches_release(&executor->branches);
  for (size_t i = 0; i < executor->host_scratch_count; i++) {
    grt_scratch_release(&executor->host_scratch[i]);
  }
  free(executor->host_scratch);
  grt_storage_release(executor->complaints.storage);
  grt_buffers_release(executor->buffers);
  grt_arena_release(&executor->arena);
  free(executor);
  grt_program_release(program);
}

const grt_program *grt_executor_program(const grt_executor *executor) { return executor->program; }

static const grt_port *port_of(const grt_executor *executor, grt_side side, size_t index) {
  const grt_graph *graph = &executor->program->graph;
  return side == GRT_INPUTS ? &graph->inputs[index] : &graph->outputs[index];
}

const grt_view *grt_executor_port_view(const grt_executor *executor, grt_side side, size_t index) {
  return &executor->program->graph.values[port_of(executor, side, index)->value].view;
}

grt_tensor *grt_executor_port(const grt_executor *executor, grt_side side, size_t index) {
  return grt_buffers_port(executor->buffers, side, index, false);
}

grt_input_state grt_executor_input_state(const grt_executor *executor, size_t index) {
  grt_input_state state = (grt_input_state)atomic_load(&executor->input_states[index]);
  return state < GRT_INPUT_SET && grt_buffers_was_touched(executor->buffers, index) ? GRT_INPUT_SET
                                                                                    : state;
}

static void raise_state(grt_executor *executor, size_t input, grt_input_state state) {
  atomic_int *known = &executor->input_states[input];
  if (atomic_load(known) < (int)state) atomic_store(known, (int)state);
}

static grt_status within_port(grt_status status, const grt_executor *executor, grt_side side,
                              size_t index) {
  return grt_status_within(status, "%s '%s'", side == GRT_INPUTS ? "input" : "output",
                           port_of(executor, side, index)->name);
}

static grt_status feed_one(grt_executor *executor, const grt_feed *next, grt_input_state state) {
  grt_tensor *input = grt_buffers_port(executor->buffers, GRT_INPUTS, next->input, true);
  grt_status status = next->tensor ? grt_tensor_copy(input, next->tensor)
                                   : grt_tensor_write(input, next->host_data);
  // That flag stands for a value which was set, and is how those who share the tensor know of one.
  if (!status && state < GRT_INPUT_SET) atomic_store(&input->storage->written, false);
  grt_tensor_release(input);
  if (status) return within_port(status, executor, GRT_INPUTS, next->input);
  grt_buffers_bind(executor->buffers, GRT_INPUTS, next->input, NULL);
  raise_state(executor, next->input, state);
  return GRT_OK;
}

static bool are_only_queued(const grt_feed *feeds, size_t count, const grt_device *gpu) {
  for (size_t i = 0; i < count; i++) {
    const grt_storage *from = feeds[i].tensor ? feeds[i].tensor->storage : NULL;
    if (!from || from->device != gpu || !from->block) return false;
  }
  return true;
}

static grt_status feed(grt_executor *executor, const grt_feed *feeds, size_t count,
                       grt_input_state state) {
  if (count == 1 && (!feeds->tensor || feeds->tensor->storage->block)) {
    return feed_one(executor, feeds, state);
  }
  // The copies' wait for the GPU is made first, where an interruption changes nothing.
  grt_device *gpu = executor->program->gpu;
  if (gpu && !are_only_queued(feeds, count, gpu)) GRT_TRY(gpu->ops->synchronize(gpu));
  grt_status status = GRT_OK;
  grt_interrupter none = {0};
  grt_interrupter_push(&none);
  for (size_t i = 0; !status && i < count; i++) status = feed_one(executor, &feeds[i], state);
  grt_interrupter_pop(&none);
  return status;
}

static grt_status check_stand_in(const grt_executor *executor, grt_side side, size_t index,
                                 const grt_tensor *tensor) {
  const grt_view *expected = grt_executor_port_view(executor, side, index);
  grt_status status = grt_view_expect_size(expected, &tensor->view);
  if (!status && !grt_view_same_layout(expected, &tensor->view)) {
    status = grt_view_expect(expected, &tensor->view);
  }
  if (!status && !grt_place_equal(expected->place, tensor->view.place)) {
    status =
        grt_fail(GRT_BAD_ARGUMENT, "expected an array on %s, got one on %s",
                 grt_place_text(expected->place).chars, grt_place_text(tensor->view.place).chars);
  }
  if (!status && side == GRT_OUTPUTS && tensor->storage->loan.read_only) {
    status = grt_fail(GRT_BAD_ARGUMENT, "the array is read-only");
  }
  return within_port(status, executor, side, index);
}

grt_status grt_executor_bind(grt_executor *executor, grt_side side, const grt_feed *feeds,
                             size_t count) {
  for (size_t i = 0; i < count; i++) {
    GRT_TRY(check_stand_in(executor, side, feeds[i].input, feeds[i].tensor));
  }
  GRT_TRY(take_turn(executor));
  for (size_t i = 0; i < count; i++) {
    grt_buffers_bind(executor->buffers, side, feeds[i].input, feeds[i].tensor);
    if (side == GRT_INPUTS) raise_state(executor, feeds[i].input, GRT_INPUT_SET);
  }
  grt_lock_release(&executor->lock);
  return GRT_OK;
}

grt_status grt_executor_share(grt_executor *executor, const grt_executor *owner,
                              const grt_share *shares, size_t count) {
  for (size_t i = 0; i < count; i++) {
    grt_tensor *tensor = grt_buffers_port(owner->buffers, GRT_INPUTS, shares[i].owners_input, true);
    grt_tensor *in_use = grt_executor_port(owner, GRT_INPUTS, shares[i].owners_input);
    grt_status status = check_stand_in(executor, GRT_INPUTS, shares[i].input, tensor);
    if (!status && in_use != tensor) {
      status = within_port(grt_fail(GRT_BAD_ARGUMENT,
                                    "the other executor has it by set_input_zero_copy; give this "
                                    "one the same array in that way"),
                           executor, GRT_INPUTS, shares[i].input);
    }
    grt_tensor_release(in_use);
    grt_tensor_release(tensor);
    GRT_TRY(status);
  }
  GRT_TRY(take_turn(executor));
  for (size_t i = 0; i < count; i++) {
    grt_tensor *tensor = grt_buffers_port(owner->buffers, GRT_INPUTS, shares[i].owners_input, true);
    grt_buffers_share(executor->buffers, shares[i].input, tensor);
    grt_tensor_release(tensor);
    const bool is_set = grt_executor_input_state(owner, shares[i].owners_input) != GRT_INPUT_UNSET;
    atomic_store(&executor->input_states[shares[i].input],
                 is_set ? GRT_INPUT_WEIGHT : GRT_INPUT_UNSET);
  }
  grt_lock_release(&executor->lock);
  return GRT_OK;
}

grt_status grt_executor_adopt(grt_executor *executor, size_t input, grt_tensor *tensor) {
  GRT_TRY(check_stand_in(executor, GRT_INPUTS, input, tensor));
  GRT_TRY(take_turn(executor));
  grt_buffers_share(executor->buffers, input, tensor);
  raise_state(executor, input, GRT_INPUT_WEIGHT);
  grt_lock_release(&executor->lock);
  return GRT_OK;
}

grt_status grt_executor_copy_input(grt_executor *executor, size_t input) {
  GRT_TRY(take_turn(executor));
  grt_status status = grt_buffers_copy_input(executor->buffers, input);
  grt_lock_release(&executor->lock);
  return within_port(status, executor, GRT_INPUTS, input);
}

// A bound tensor may be another executor's, and only the default stream is ordered with its work.
static grt_stream stream_of(const grt_executor *executor) {
  const bool is_bound = grt_buffers_gpu_binding(executor->buffers) != GRT_NOT_BOUND;
  return is_bound ? GRT_DEFAULT_STREAM : executor->stream;
}

// Takes up the bindings that have changed.
static grt_status settle(grt_executor *executor) {
  bool has_moved = false;
  GRT_TRY(grt_buffers_settle(executor->buffers, &has_moved));
  if (!has_moved) return GRT_OK;
  executor->has_moved = true;
  grt_steps_point(&executor->steps, executor->buffers);
  grt_device *gpu = executor->program->gpu;
  if (executor->recording) gpu->ops->recording_destroy(gpu, executor->recording);
  executor->recording = NULL;
  return GRT_OK;
}

// Follows a plain run, which has sized the scratch and shown that all the work is on the GPU.
// Nothing is computed again.
static grt_status record(grt_executor *executor, grt_pass *current) {
  grt_device *gpu = executor->program->gpu;
  grt_recording recording = NULL;
  current->is_watched = false;
  current->is_captured = executor->gpu_scratch.frozen = true;
  grt_status status = grt_branches_record(&executor->branches, current, &recording);
  if (!status && !recording) status = gpu->ops->record(gpu, grt_pass_run, current, &recording);
  executor->gpu_scratch.frozen = false;
  if (status && grt_status_code(status) == GRT_DEVICE_LOST) return status;
  if (status) {
    if (++executor->failed_captures == CAPTURE_ATTEMPTS) {
      grt_text_append(&executor->replay_blocker, "capture failed: %s", grt_status_message(status));
    }
    grt_status_free(status);
  } else if (executor->replay_blocker.length) {
    gpu->ops->recording_destroy(gpu, recording);
  } else {
    executor->recording = recording;
  }
  return GRT_OK;
}

static grt_status reserve_host_scratch(grt_executor *executor, int threads) {
  if (threads < 1 || threads > GRT_MAX_THREADS) {
    return grt_fail(GRT_BAD_ARGUMENT, "expected 1 to %d threads, got %d", GRT_MAX_THREADS, threads);
  }
  size_t known = executor->host_scratch_count;
  GRT_TRY(grt_reserve((size_t)threads, sizeof(grt_scratch), &executor->host_scratch_count,
                      &executor->host_scratch));
  for (size_t i = known; i < executor->host_scratch_count; i++) {
    executor->host_scratch[i].device = grt_cpu_device();
  }
  return GRT_OK;
}

// A pass through the whole graph.
static grt_status prepare_pass(grt_executor *executor, int threads, grt_pass *out_pass) {
  GRT_TRY(reserve_host_scratch(executor, threads));
  const grt_storage *complaint = executor->complaints.storage;
  *out_pass = (grt_pass){.steps = &executor->steps,
                         .end = executor->program->graph.node_count,
                         .context = {.gpu = executor->program->gpu,
                                     .gpu_scratch = &executor->gpu_scratch,
                                     .complainant.complaint = complaint ? complaint->data : NULL,
                                     .threads = threads,
                                     .host_scratch = executor->host_scratch},
                         .replay_blocker = &executor->replay_blocker};
  return GRT_OK;
}

// Calls the nodes from `first` to before `end`. `out_pass` can then be recorded.
static grt_status run_plainly(grt_executor *executor, int threads, size_t first, size_t end,
                              bool is_watched, grt_pass *out_pass) {
  grt_device *gpu = executor->program->gpu;
  GRT_TRY(prepare_pass(executor, threads, out_pass));
  out_pass->first = first;
  out_pass->end = end;
  out_pass->is_watched = gpu && is_watched;
  if (!gpu) return grt_pass_run(out_pass, GRT_DEFAULT_STREAM);
  if (is_watched) GRT_TRY(gpu->ops->synchronize(gpu));
  GRT_TRY(gpu->ops->enter(gpu));
  grt_status status = grt_pass_run(out_pass, stream_of(executor));
  gpu->ops->leave(gpu);
  return status;
}

static grt_status run_graph(grt_executor *executor, int threads) {
  grt_device *gpu = executor->program->gpu;
  if (executor->recording) return gpu->ops->replay(gpu, executor->recording, stream_of(executor));
  grt_pass pass;
  GRT_TRY(run_plainly(executor, threads, 0, executor->program->graph.node_count,
                      !executor->has_run || executor->mode == GRT_RUN_WATCHED, &pass));
  // A caller who binds new addresses for every run would pay for recordings that are never used.
  const bool may_last = !executor->has_run || !executor->has_moved;
  executor->has_run = true;
  executor->has_moved = false;
  return may_last && !executor->replay_blocker.length ? record(executor, &pass) : GRT_OK;
}

static grt_status begin_running(grt_executor *executor) {
  GRT_TRY(settle(executor));
  return grt_complaints_clear(&executor->complaints);
}

static grt_status run(grt_executor *executor, int threads) {
  GRT_TRY(begin_running(executor));
  grt_status status = grt_buffers_copy(executor->buffers, GRT_INPUTS, stream_of(executor));
  if (!status) status = run_graph(executor, threads);
  if (!status) status = grt_buffers_copy(executor->buffers, GRT_OUTPUTS, stream_of(executor));
  if (!status) status = grt_complaints_hear(&executor->complaints, executor->program);
  const bool uses_loan = grt_buffers_gpu_binding(executor->buffers) == GRT_BOUND_TO_LOAN;
  return uses_loan ? grt_settle_loans(executor->program->gpu, status) : status;
}

static grt_status run_nodes(grt_executor *executor, int threads, size_t first, size_t end,
                            size_t times) {
  grt_device *gpu = executor->program->gpu;
  GRT_TRY(begin_running(executor));
  if (first == 0) GRT_TRY(grt_buffers_copy(executor->buffers, GRT_INPUTS, stream_of(executor)));
  for (size_t i = 0; i < times; i++) {
    grt_pass pass;
    GRT_TRY(run_plainly(executor, threads, first, end, executor->mode == GRT_RUN_WATCHED, &pass));
  }
  if (end == executor->program->graph.node_count) {
    GRT_TRY(grt_buffers_copy(executor->buffers, GRT_OUTPUTS, stream_of(executor)));
  }
  if (!gpu) return GRT_OK;
  return grt_settle_loans(gpu, grt_complaints_hear(&executor->complaints, executor->program));
}

// Round 0 is the warm-up.
static grt_status profile_round(grt_executor *executor, const grt_pass *pass,
                                const grt_profile *profile, size_t round) {
  grt_device *gpu = executor->program->gpu;
  grt_stream stream = stream_of(executor);
  GRT_TRY(grt_buffers_copy(executor->buffers, GRT_INPUTS, stream));
  if (gpu) GRT_TRY(gpu->ops->synchronize(gpu));
  if (gpu) GRT_TRY(gpu->ops->enter(gpu));
  grt_status status = round ? grt_profile_measure(profile, round - 1, pass, stream)
                            : grt_profile_warm_up(profile, pass, stream);
  if (gpu) gpu->ops->leave(gpu);
  return status ? status : grt_buffers_copy(executor->buffers, GRT_OUTPUTS, stream);
}

static grt_status fill_profile(grt_executor *executor, int threads, const grt_profile *profile) {
  GRT_TRY(begin_running(executor));
  grt_pass pass;
  grt_status status = prepare_pass(executor, threads, &pass);
  for (size_t round = 0; !status && round <= profile->run_count; round++) {
    status = profile_round(executor, &pass, profile, round);
  }
  if (!status) status = grt_complaints_hear(&executor->complaints, executor->program);
  grt_device *gpu = executor->program->gpu;
  return gpu ? grt_settle_loans(gpu, status) : status;
}

static grt_status copy_value(grt_executor *executor, size_t value, grt_tensor **out_tensor) {
  const grt_view *view = &executor->program->graph.values[value].view;
  GRT_TRY(settle(executor));
  GRT_TRY(grt_tensor_create_at(view, out_tensor));
  grt_device *device = (*out_tensor)->storage->device;
  grt_status status =
      grt_device_transfer(device, (*out_tensor)->view.data, device,
                          grt_buffers_address(executor->buffers, value), grt_view_bytes(view));
  if (status) grt_tensor_release(*out_tensor);
  return status;
}

grt_status grt_executor_feed(grt_executor *executor, const grt_feed *feeds, size_t count,
                             grt_input_state state) {
  GRT_TRY(take_turn(executor));
  grt_status status = feed(executor, feeds, count, state);
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_run(grt_executor *executor, int threads) {
  GRT_TRY(take_turn(executor));
  grt_status status = run(executor, threads);
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_call(grt_executor *executor, int threads, const grt_feed *feeds,
                             size_t count, void *const *host_outputs) {
  GRT_TRY(take_turn(executor));
  grt_status status = feed(executor, feeds, count, GRT_INPUT_CALLED);
  if (!status) status = run(executor, threads);
  for (size_t i = 0; !status && i < executor->program->graph.output_count; i++) {
    grt_tensor *output = grt_executor_port(executor, GRT_OUTPUTS, i);
    status = grt_tensor_read(output, host_outputs[i]);
    grt_tensor_release(output);
  }
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_run_nodes(grt_executor *executor, int threads, size_t first, size_t end,
                                  size_t times) {
  GRT_TRY(take_turn(executor));
  grt_status status = run_nodes(executor, threads, first, end, times);
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_profile(grt_executor *executor, int threads, const grt_profile *profile) {
  GRT_TRY(take_turn(executor));
  grt_status status = fill_profile(executor, threads, profile);
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_copy_value(grt_executor *executor, size_t value, grt_tensor **out_tensor) {
  GRT_TRY(take_turn(executor));
  grt_status status = copy_value(executor, value, out_tensor);
  grt_lock_release(&executor->lock);
  return status;
}

grt_status grt_executor_replay_state(grt_executor *executor, bool *out_is_replayed,
                                     grt_text *out_blocker) {
  GRT_TRY(take_turn(executor));
  *out_is_replayed = executor->recording != NULL;
  *out_blocker = executor->replay_blocker;
  grt_lock_release(&executor->lock);
  return GRT_OK;
}
