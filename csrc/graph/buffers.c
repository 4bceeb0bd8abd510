#include "graph/buffers.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/lock.h"
#include "graph/aliases.h"

typedef struct {
  size_t value;
  grt_tensor *own;
  grt_tensor *bound;  // or NULL
} port;

struct grt_buffers {
  const grt_program *program;
  grt_arena arena;         // holds the arrays below
  grt_storage **storages;  // by planned buffer; NULL once given up, until it is needed
  grt_lock lock;           // held to change a port's tensors, or to read them out of turn
  port *ports[2];          // by side
  size_t port_count[2];

  bool is_unsettled;
  bool has_moved;       // kept over an attempt to settle that fails
  grt_aliases aliases;  // these three are made at the first binding
  void **elsewhere;     // by source value: its address, if that is not as planned
  void **spare;         // the same, as it was before
  bool needs_copies;
  grt_gpu_binding gpu_binding;
};

static grt_slot slot_of(const grt_buffers *buffers, size_t value) {
  return buffers->program->plan.slots[buffers->program->graph.values[value].storage];
}

static grt_tensor *tensor_of(const port *at) { return at->bound ? at->bound : at->own; }

static grt_status create_storage(grt_buffers *buffers, size_t buffer) {
  const grt_planned_buffer *planned = &buffers->program->plan.buffers[buffer];
  grt_device *device = planned->device_type == GRT_CUDA ? buffers->program->gpu : grt_cpu_device();
  return grt_storage_create(device, planned->bytes, GRT_TO_DEVICE, &buffers->storages[buffer]);
}

// Refuses a model that cannot fit before any of it is allocated.
static grt_status expect_room(const grt_plan *plan, grt_device *device) {
  size_t total = 0;
  for (size_t i = 0; i < plan->buffer_count; i++) {
    if (plan->buffers[i].device_type == device->place.type) total += plan->buffers[i].bytes;
  }
  return grt_status_within(grt_allocator_expect_room(device, total), "the model's tensors");
}

static grt_status create_ports(grt_buffers *buffers, grt_side side, const grt_port *ports,
                               size_t count) {
  GRT_TRY(grt_arena_calloc(&buffers->arena, count, sizeof(port), &buffers->ports[side]));
  buffers->port_count[side] = count;
  for (size_t i = 0; i < count; i++) {
    port *made = &buffers->ports[side][i];
    made->value = ports[i].value;
    GRT_TRY(grt_tensor_over(buffers->storages[slot_of(buffers, made->value).buffer],
                            &buffers->program->graph.values[made->value].view, &made->own));
  }
  return GRT_OK;
}

static grt_status create_all(grt_buffers *buffers) {
  const grt_program *program = buffers->program;
  const grt_graph *graph = &program->graph;
  const size_t count = program->plan.buffer_count;
  GRT_TRY(expect_room(&program->plan, grt_cpu_device()));
  if (program->gpu) GRT_TRY(expect_room(&program->plan, program->gpu));
  GRT_TRY(grt_arena_calloc(&buffers->arena, count, sizeof(grt_storage *), &buffers->storages));
  for (size_t i = 0; i < count; i++) GRT_TRY(create_storage(buffers, i));
  GRT_TRY(create_ports(buffers, GRT_INPUTS, graph->inputs, graph->input_count));
  return create_ports(buffers, GRT_OUTPUTS, graph->outputs, graph->output_count);
}

grt_status grt_buffers_create(const grt_program *program, grt_buffers **out_buffers) {
  grt_buffers *buffers = NULL;
  GRT_TRY(grt_calloc(1, sizeof *buffers, &buffers));
  buffers->program = program;
  grt_status status = create_all(buffers);
  if (status) {
    grt_buffers_release(buffers);
    return status;
  }
  *out_buffers = buffers;
  return GRT_OK;
}

void grt_buffers_release(grt_buffers *buffers) {
  if (!buffers) return;
  for (grt_side side = GRT_INPUTS; side <= GRT_OUTPUTS; side++) {
    for (size_t i = 0; i < buffers->port_count[side]; i++) {
      grt_tensor_release(buffers->ports[side][i].own);
      grt_tensor_release(buffers->ports[side][i].bound);
    }
  }
  for (size_t i = 0; buffers->storages && i < buffers->program->plan.buffer_count; i++) {
    grt_storage_release(buffers->storages[i]);
  }
  grt_arena_release(&buffers->arena);
  free(buffers);
}

grt_tensor *grt_buffers_port(grt_buffers *buffers, grt_side side, size_t index, bool is_own) {
  const port *at = &buffers->ports[side][index];
  (void)grt_lock_acquire(&buffers->lock);
  grt_tensor *tensor = grt_tensor_retain(is_own ? at->own : tensor_of(at));
  grt_lock_release(&buffers->lock);
  return tensor;
}

bool grt_buffers_was_touched(grt_buffers *buffers, size_t input) {
  (void)grt_lock_acquire(&buffers->lock);
  const grt_storage *storage = buffers->ports[GRT_INPUTS][input].own->storage;
  const bool was_touched = atomic_load(&storage->written) || atomic_load(&storage->exported);
  grt_lock_release(&buffers->lock);
  return was_touched;
}

static void replace(grt_buffers *buffers, grt_tensor **held, grt_tensor *tensor) {
  grt_tensor *last = *held;
  if (last == tensor) return;
  buffers->is_unsettled = true;  // first, since another thread may fork
  (void)grt_lock_acquire(&buffers->lock);
  *held = tensor ? grt_tensor_retain(tensor) : NULL;
  grt_lock_release(&buffers->lock);
  grt_tensor_release(last);
}

void grt_buffers_bind(grt_buffers *buffers, grt_side side, size_t index, grt_tensor *tensor) {
  replace(buffers, &buffers->ports[side][index].bound, tensor);
  if (side == GRT_OUTPUTS) atomic_store(&tensor->storage->written, true);
}

// A port's storage is a buffer of its own. The tensors over it keep the memory.
static void give_up_storage(grt_buffers *buffers, const port *at) {
  grt_storage **storage = &buffers->storages[slot_of(buffers, at->value).buffer];
  grt_storage *last = *storage;
  *storage = NULL;
  grt_storage_release(last);
}

void grt_buffers_share(grt_buffers *buffers, size_t input, grt_tensor *tensor) {
  port *at = &buffers->ports[GRT_INPUTS][input];
  if (at->own == tensor) return;
  replace(buffers, &at->bound, NULL);
  replace(buffers, &at->own, tensor);
  give_up_storage(buffers, at);
}

grt_status grt_buffers_copy_input(grt_buffers *buffers, size_t input) {
  const port *at = &buffers->ports[GRT_INPUTS][input];
  const size_t bytes = buffers->program->plan.buffers[slot_of(buffers, at->value).buffer].bytes;
  grt_storage *storage = NULL;
  GRT_TRY(grt_storage_create(at->own->storage->device, bytes, GRT_TO_DEVICE, &storage));
  grt_tensor *copy = NULL;
  grt_status status = grt_tensor_over(storage, &at->own->view, &copy);
  grt_storage_release(storage);
  if (!status) status = grt_tensor_copy(copy, at->own);
  if (!status) grt_buffers_share(buffers, input, copy);
  grt_tensor_release(copy);
  return status;
}

static bool overlaps(const grt_tensor *tensor, const void *start, size_t bytes) {
  const uintptr_t first = (uintptr_t)tensor->view.data;
  return first < (uintptr_t)start + bytes &&
         (uintptr_t)start < first + grt_view_bytes(&tensor->view);
}

static const grt_storage *storage_of(const grt_buffers *buffers, const port *at) {
  return buffers->storages[slot_of(buffers, at->value).buffer];
}

// A caller may bind a view of this instance's own. That memory is then the caller's, and runs get
// a new buffer, so that they write to a port's tensor only as that port.
static void give_up_storage_under(grt_buffers *buffers, const grt_tensor *bound) {
  for (grt_side side = GRT_INPUTS; side <= GRT_OUTPUTS; side++) {
    for (size_t i = 0; i < buffers->port_count[side]; i++) {
      const port *at = &buffers->ports[side][i];
      const grt_storage *storage = storage_of(buffers, at);
      if (storage && overlaps(bound, storage->data, storage->block->size))
        give_up_storage(buffers, at);
    }
  }
}

static bool overlaps_another(const grt_buffers *buffers, const port *at, grt_side side) {
  for (size_t i = 0; i < buffers->port_count[side]; i++) {
    const port *other = &buffers->ports[side][i];
    const grt_view *view = &tensor_of(other)->view;
    if (other != at && overlaps(tensor_of(at), view->data, grt_view_bytes(view))) return true;
  }
  return false;
}

static void place_port(grt_buffers *buffers, grt_side side, const port *at) {
  const grt_tensor *tensor = tensor_of(at);
  const size_t source = buffers->aliases.sources[at->value];
  const grt_mobility needed = side == GRT_INPUTS ? GRT_MOVES_AS_INPUT : GRT_MOVES_AS_OUTPUT;
  if (tensor->storage == storage_of(buffers, at) || buffers->aliases.mobility[source] != needed ||
      buffers->elsewhere[source] || (uintptr_t)tensor->view.data % GRT_OPERAND_ALIGNMENT ||
      overlaps_another(buffers, at, GRT_OUTPUTS) ||
      (side == GRT_OUTPUTS && overlaps_another(buffers, at, GRT_INPUTS))) {
    return;
  }
  buffers->elsewhere[source] = tensor->view.data;
}

static grt_status prepare_to_move(grt_buffers *buffers) {
  const grt_graph *graph = &buffers->program->graph;
  GRT_TRY(grt_aliases_find(graph, &buffers->arena, &buffers->aliases));
  GRT_TRY(grt_arena_calloc(&buffers->arena, graph->value_count, sizeof(void *), &buffers->spare));
  return grt_arena_calloc(&buffers->arena, graph->value_count, sizeof(void *), &buffers->elsewhere);
}

static void place_ports(grt_buffers *buffers) {
  const size_t count = buffers->program->graph.value_count;
  for (size_t i = 0; i < count; i++) {
    buffers->spare[i] = buffers->elsewhere[i];
    buffers->elsewhere[i] = NULL;
  }
  for (grt_side side = GRT_INPUTS; side <= GRT_OUTPUTS; side++) {
    for (size_t i = 0; i < buffers->port_count[side]; i++) {
      place_port(buffers, side, &buffers->ports[side][i]);
    }
  }
  for (size_t i = 0; i < count; i++)
    buffers->has_moved |= buffers->spare[i] != buffers->elsewhere[i];
}

static grt_status finish_port(grt_buffers *buffers, const port *at) {
  const size_t source = buffers->aliases.sources[at->value];
  // An output's storage may hold other values too.
  const bool needs_storage =
      !buffers->elsewhere[source] || buffers->aliases.mobility[source] != GRT_MOVES_AS_INPUT;
  if (needs_storage && !storage_of(buffers, at)) {
    buffers->has_moved = true;
    GRT_TRY(create_storage(buffers, slot_of(buffers, at->value).buffer));
  }
  buffers->needs_copies |= tensor_of(at)->view.data != grt_buffers_address(buffers, at->value);
  if (at->bound && at->bound->view.place.type != GRT_CPU) {
    const grt_gpu_binding binding = at->bound->storage->block ? GRT_BOUND : GRT_BOUND_TO_LOAN;
    if (binding > buffers->gpu_binding) buffers->gpu_binding = binding;
  }
  return GRT_OK;
}

grt_status grt_buffers_settle(grt_buffers *buffers, bool *out_moved) {
  *out_moved = false;
  if (!buffers->is_unsettled) return GRT_OK;
  if (!buffers->elsewhere) GRT_TRY(prepare_to_move(buffers));
  for (grt_side side = GRT_INPUTS; side <= GRT_OUTPUTS; side++) {
    for (size_t i = 0; i < buffers->port_count[side]; i++) {
      const grt_tensor *bound = buffers->ports[side][i].bound;
      if (bound) give_up_storage_under(buffers, bound);
    }
  }
  place_ports(buffers);
  buffers->needs_copies = false;
  buffers->gpu_binding = GRT_NOT_BOUND;
  for (grt_side side = GRT_INPUTS; side <= GRT_OUTPUTS; side++) {
    for (size_t i = 0; i < buffers->port_count[side]; i++) {
      GRT_TRY(finish_port(buffers, &buffers->ports[side][i]));
    }
  }
  *out_moved = buffers->has_moved;
  buffers->is_unsettled = buffers->has_moved = false;
  return GRT_OK;
}

void *grt_buffers_address(const grt_buffers *buffers, size_t value) {
  void *elsewhere = buffers->elsewhere ? buffers->elsewhere[buffers->aliases.sources[value]] : NULL;
  const grt_slot slot = slot_of(buffers, value);
  return elsewhere ? elsewhere : (char *)buffers->storages[slot.buffer]->data + slot.offset;
}

grt_status grt_buffers_copy(const grt_buffers *buffers, grt_side side, grt_stream stream) {
  for (size_t i = 0; buffers->needs_copies && i < buffers->port_count[side]; i++) {
    const port *at = &buffers->ports[side][i];
    const grt_tensor *tensor = tensor_of(at);
    void *inside = grt_buffers_address(buffers, at->value);
    void *outside = tensor->view.data;
    const size_t bytes = grt_view_bytes(&tensor->view);
    if (inside == outside || !bytes) continue;
    grt_device *device = tensor->storage->device;
    GRT_TRY(side == GRT_INPUTS ? device->ops->copy(device, inside, outside, bytes, stream)
                               : device->ops->copy(device, outside, inside, bytes, stream));
  }
  return GRT_OK;
}

grt_gpu_binding grt_buffers_gpu_binding(const grt_buffers *buffers) { return buffers->gpu_binding; }
