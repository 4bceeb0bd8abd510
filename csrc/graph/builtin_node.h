// Finds the operator of a node that needs no library.
#ifndef GRT_GRAPH_BUILTIN_NODE_H
#define GRT_GRAPH_BUILTIN_NODE_H

#include "base/status.h"
#include "graph/graph.h"
#include "ops/op.h"
#include "ops/product/choice_settings.h"

// `node` is a GRT_NODE_BUILTIN of a checked graph, in whose arena the operator lives.
// `settings` are read only with a GPU.
GRT_MUST_USE grt_status grt_builtin_node_resolve(grt_graph *graph, const grt_node *node,
                                                 grt_device *gpu,
                                                 const grt_choice_settings *settings,
                                                 grt_op *out_op);

#endif
