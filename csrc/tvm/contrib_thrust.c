// tvm.contrib.thrust.*: sorts and sums on the GPU. Each function's comment lists its arguments.
//
// The workspace that TVM 0.16 and later may pass goes unused: it was sized for Thrust's needs.
#include "ops/scan.h"
#include "ops/sort.h"
#include "tvm/function.h"

// data, values, indices, is_ascend [, workspace]
static grt_status sort(const grt_tvm_function *self, const grt_tvm_args *args,
                       grt_run_context *context) {
  (void)self;
  GRT_TRY(grt_tvm_args_check(args, "TTTi|T"));
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .values = args->values[1].tensor,
      .indices = args->values[2].tensor,
      .axis = -1,
      .descending = !args->values[3].integer,
  };
  return grt_sort_on_gpu(&operands, context);
}

// data, counts, values, indices, is_ascend
//
// TVM's answer is right only for the first row, and leaves the indices past its count unwritten.
// Here every row is sorted, and the later positions hold their own index, as on the CPU.
static grt_status sort_nms(const grt_tvm_function *self, const grt_tvm_args *args,
                           grt_run_context *context) {
  (void)self;
  GRT_TRY(grt_tvm_args_check(args, "TTTTi"));
  const grt_sort_operands operands = {
      .data = args->values[0].tensor,
      .counts = args->values[1].tensor,
      .values = args->values[2].tensor,
      .indices = args->values[3].tensor,
      .axis = -1,
      .descending = !args->values[4].integer,
  };
  return grt_sort_on_gpu(&operands, context);
}

// keys, values, sorted keys, sorted values, for_scatter [, workspace]
static grt_status stable_sort_by_key(const grt_tvm_function *self, const grt_tvm_args *args,
                                     grt_run_context *context) {
  (void)self;
  GRT_TRY(grt_tvm_args_check(args, "TTTTi|T"));
  const grt_sort_by_key_operands operands = {
      .keys = args->values[0].tensor,
      .values = args->values[1].tensor,
      .sorted_keys = args->values[2].tensor,
      .sorted_values = args->values[3].tensor,
      .wrap_negative = args->values[4].integer != 0,
  };
  return grt_sort_by_key_on_gpu(&operands, context);
}

// data, sums [, exclusive [, workspace]]
static grt_status sum_scan(const grt_tvm_function *self, const grt_tvm_args *args,
                           grt_run_context *context) {
  (void)self;
  GRT_TRY(grt_tvm_args_check(args, "TT|iT"));
  const bool exclusive = args->count > 2 && args->values[2].integer != 0;
  return grt_scan_on_gpu(args->values[0].tensor, exclusive, args->values[1].tensor, context);
}

const grt_tvm_function grt_tvm_thrust_functions[] = {
    {.name = "tvm.contrib.thrust.sort", .call = sort, .capturable = true},
    {.name = "tvm.contrib.thrust.sort_nms", .call = sort_nms, .capturable = true},
    {.name = "tvm.contrib.thrust.stable_sort_by_key",
     .call = stable_sort_by_key,
     .capturable = true},
    {.name = "tvm.contrib.thrust.sum_scan", .call = sum_scan, .capturable = true},
    {.name = NULL},
};
