// A library's functions as the operators of a graph.
#ifndef GRT_TVM_COMPILED_OP_H
#define GRT_TVM_COMPILED_OP_H

#include "graph/program.h"
#include "tvm/library.h"

// The source retains `library`.
grt_op_source grt_tvm_op_source(grt_tvm_library *library);

#endif
