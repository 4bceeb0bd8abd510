// TVM's graph JSON, as NNVM and Relay write it.
#ifndef GRT_TVM_GRAPH_JSON_H
#define GRT_TVM_GRAPH_JSON_H

#include <stdint.h>

#include "base/bytes.h"
#include "base/status.h"
#include "graph/graph.h"

// Fills a zeroed graph, which the caller releases whatever the result, and should check with
// grt_graph_check. `out_storage_ids` gives the file's own storage id for each value, and lives in
// the graph's arena.
GRT_MUST_USE grt_status grt_tvm_graph_read(grt_bytes json, grt_graph *out_graph,
                                           const int64_t **out_storage_ids);

#endif
