// tvm.contrib.sort.*: sorting on the CPU. Each function's comment lists its arguments.
#include <string.h>

#include "ops/sort.h"
#include "tvm/function.h"

// data, counts, indices, axis, and a flag that is true for the direction `flag_descends` names.
static grt_status argsort_counted(const grt_tvm_args *args, bool flag_descends,
                                  grt_run_context *context) {
  GRT_TRY(grt_tvm_args_check(args, "TTTii"));
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .counts = args->values[1].tensor,
      .indices = args->values[2].tensor,
      .axis = args->values[3].integer,
      .descending = (args->values[4].integer != 0) == flag_descends,
  };
  return grt_sort_on_cpu(&operands, context);
}

// data, counts, indices, axis, is_ascend
static grt_status argsort_nms(const grt_tvm_function *self, const grt_tvm_args *args,
                              grt_run_context *context) {
  (void)self;
  return argsort_counted(args, false, context);
}

// data, indices, axis, is_ascend. In TVM 0.5: data, counts, indices, axis, is_descend
static grt_status argsort(const grt_tvm_function *self, const grt_tvm_args *args,
                          grt_run_context *context) {
  (void)self;
  if (args->count == 5) return argsort_counted(args, true, context);
  GRT_TRY(grt_tvm_args_check(args, "TTii"));
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .indices = args->values[1].tensor,
      .axis = args->values[2].integer,
      .descending = !args->values[3].integer,
  };
  return grt_sort_on_cpu(&operands, context);
}

// data, values, axis, is_ascend
static grt_status sort(const grt_tvm_function *self, const grt_tvm_args *args,
                       grt_run_context *context) {
  (void)self;
  GRT_TRY(grt_tvm_args_check(args, "TTii"));
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .values = args->values[1].tensor,
      .axis = args->values[2].integer,
      .descending = !args->values[3].integer,
  };
  return grt_sort_on_cpu(&operands, context);
}

// data, the one or two outputs that ret_type names, k (below 1 for all), axis, ret_type, is_ascend
static grt_status topk(const grt_tvm_function *self, const grt_tvm_args *args,
                       grt_run_context *context) {
  (void)self;
  const bool both = args->count >= 7;
  GRT_TRY(grt_tvm_args_check(args, both ? "TTTiisi" : "TTiisi"));
  const grt_tvm_value *settings = args->values + args->count - 4;
  const char *ret_type = settings[2].string;
  const bool values = strcmp(ret_type, both ? "both" : "values") == 0;
  const bool indices = strcmp(ret_type, both ? "both" : "indices") == 0;
  if (!values && !indices) {
    return grt_fail(GRT_BAD_ARGUMENT, "ret_type: expected %s, got '%s'",
                    both ? "'both' with two outputs" : "'values' or 'indices' with one output",
                    ret_type);
  }
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .values = values ? args->values[1].tensor : NULL,
      .indices = indices ? args->values[both ? 2 : 1].tensor : NULL,
      .k = settings[0].integer < 1 ? 0 : settings[0].integer,
      .axis = settings[1].integer,
      .descending = !settings[3].integer,
  };
  return grt_sort_on_cpu(&operands, context);
}

const grt_tvm_function grt_tvm_sort_functions[] = {
    {.name = "tvm.contrib.sort.argsort", .call = argsort},
    {.name = "tvm.contrib.sort.argsort_nms", .call = argsort_nms},
    {.name = "tvm.contrib.sort.sort", .call = sort},
    {.name = "tvm.contrib.sort.topk", .call = topk},
    {.name = NULL},
};
