// The one kind of operator that the executor knows: a function over tensors on a stream.
#ifndef GRT_OPS_OP_H
#define GRT_OPS_OP_H

#include <stddef.h>

#include "base/status.h"
#include "device/device.h"
#include "device/scratch.h"
#include "device/view.h"
#include "kernels/complaint.h"

// Of each tensor in a run. It is the most that compiled operators assume.
#define GRT_OPERAND_ALIGNMENT 128

// What an instance lends to the operator that is running.
typedef struct {
  grt_device *gpu;    // already entered; NULL if the graph is all on the CPU
  grt_stream stream;  // for all work on `gpu`
  grt_scratch *gpu_scratch;
  grt_complainant complainant;  // for an operator that may complain
  int threads;                  // the most that grt_team_run should be asked for
  grt_scratch *host_scratch;    // one for each member of that team, the caller's first

  // An operator that does work on the host, which a replay would leave out, names that work here.
  // The text must outlive the instance.
  const char *host_work;
} grt_run_context;

// Immutable, and shared by all instances of a program.
typedef struct {
  // `tensors` are the node's inputs and then its outputs, which alone may be written. GPU work is
  // queued on the context's stream, and may not depend on the tensors' values on the host.
  grt_status (*run)(const void *self, grt_view *const *tensors, size_t count,
                    grt_run_context *context);
  const void *self;
  bool may_complain;   // its GPU kernels may find fault with its inputs' values
  bool is_substitute;  // it stands in for the node's own function
  const char *note;    // what it is, or why there is no substitute; NULL if none was sought
} grt_op;

// The scratch stack of the calling thread for `place`. What is taken from it is given back when the
// operator returns, if not before. Fails if the instance does not run there.
GRT_MUST_USE grt_status grt_run_scratch(grt_run_context *context, grt_place place,
                                        grt_scratch **out_scratch);

#endif
