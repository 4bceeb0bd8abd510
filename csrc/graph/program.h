// A checked graph with its devices, memory plan and operators. Instances share it, so it does
// not change once there is one.
#ifndef GRT_GRAPH_PROGRAM_H
#define GRT_GRAPH_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>

#include "base/names.h"
#include "base/refcount.h"
#include "base/status.h"
#include "device/device.h"
#include "graph/graph.h"
#include "graph/plan.h"
#include "ops/op.h"
#include "ops/product/choice_settings.h"

// Supplies the operators of a graph.
typedef struct {
  // Finds the operator of a GRT_NODE_CALL. `gpu` is where its tensors are, or NULL if all are on
  // the CPU. What the operator points to lives in `arena` or as long as `self`.
  grt_status (*resolve)(void *self, const grt_node *node, grt_device *gpu, grt_arena *arena,
                        grt_op *out_op);
  void (*release)(void *self);
  void *self;
} grt_op_source;

typedef struct {
  grt_refcount references;
  grt_graph graph;  // every value has its place
  grt_plan plan;
  grt_tasks tasks;  // by node; none where the nodes only run one by one
  grt_device *gpu;  // NULL if no value is on one
  grt_op *ops;      // by node; `run` is NULL where there is nothing to do
  grt_op_source source;
  grt_names input_names;
} grt_program;

// Takes over `graph` and `source`, also on failure. A value goes to the first of `places` that has
// its device type; beside a GPU, the CPU need not be listed. `settings` are for the
// built-in operators of a GPU.
GRT_MUST_USE grt_status grt_program_create(grt_graph *graph, grt_op_source source,
                                           const grt_place *places, size_t place_count,
                                           const grt_choice_settings *settings,
                                           grt_program **out_program);

// Lets the branches of a program that is all on a GPU run side by side, and plans its memory again
// to suit. It has no instance yet. After a failure it can only be released.
GRT_MUST_USE grt_status grt_program_spread(grt_program *program);

grt_program *grt_program_retain(grt_program *program);
void grt_program_release(grt_program *program);  // accepts NULL

// The last input of that name.
bool grt_program_find_input(const grt_program *program, const char *name, size_t *out_index);

// Whether any of a node's tensors is on a device of that type.
bool grt_program_node_uses(const grt_program *program, const grt_node *node, int32_t device_type);

// The failure for a model that needs a device of the type `compiled_for`.
GRT_MUST_USE grt_status grt_program_wrong_device(int32_t compiled_for, grt_place given);

#endif
