// The operators that a graph can name with no library. python/graphrt/_ir/ defines each one.
//
// A graph is untrusted. So an operator's maker checks its attributes and every tensor's dtype and
// shape, and what it has made stays inside those tensors whatever they hold.
#ifndef GRT_OPS_BUILTIN_BUILTIN_H
#define GRT_OPS_BUILTIN_BUILTIN_H

#include <stddef.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/status.h"
#include "device/view.h"
#include "ops/op.h"
#include "ops/product/choice_settings.h"

// The views are well formed and have no data. Any may be empty. In a run they are compact and
// aligned to GRT_OPERAND_ALIGNMENT, and no output overlaps another tensor.
typedef struct {
  const grt_json *attributes;  // an object, which does not outlive the making
  const grt_view *inputs;
  size_t input_count;
  const grt_view *outputs;
  size_t output_count;
  grt_arena *arena;  // for what the operator points to
  grt_device *gpu;   // NULL for the CPU
  const grt_choice_settings *settings;
} grt_builtin_node;

// A node that does not suit its operator fails with GRT_BAD_FILE. On a GPU, making it may take
// the time to try several methods.
// If all its outputs are empty, the operator does nothing, so no kernel meets that case.
GRT_MUST_USE grt_status grt_builtin_make(const char *kind, const grt_builtin_node *node,
                                         grt_op *out_op);

#endif
