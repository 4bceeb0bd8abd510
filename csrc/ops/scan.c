#include "ops/scan.h"

#include "kernels/scan.h"
#include "ops/kernel_call.h"

static grt_status check_operands(const grt_view *data, const grt_view *sums,
                                 grt_scan_problem *scan) {
  GRT_TRY(grt_operand_type(data, "the data", GRT_TYPES_BOOL | GRT_TYPES_WIDE, &scan->type));
  const int sum_types = scan->type.kind == GRT_SCALAR_FLOAT ? GRT_TYPES_FLOAT32_64 : GRT_TYPES_WIDE;
  GRT_TRY(grt_operand_type(sums, "the sums", sum_types, &scan->sum_type));
  if (data->rank == 0) {
    return grt_fail(GRT_BAD_ARGUMENT, "the data: expected at least one axis, got %s",
                    grt_view_text(data).chars);
  }
  grt_view expected = *data;
  expected.dtype = sums->dtype;
  GRT_TRY(grt_operand_match(sums, "the sums", &expected));
  return grt_operand_on(data, "the data", GRT_CUDA);
}

grt_status grt_scan_on_gpu(const grt_view *data, bool exclusive, const grt_view *sums,
                           grt_run_context *context) {
  grt_scan_problem scan = {.data = data->data, .exclusive = exclusive, .sums = sums->data};
  GRT_TRY(check_operands(data, sums, &scan));
  const size_t elements = grt_view_elements(data);
  if (elements == 0) return GRT_OK;
  scan.length = (size_t)data->shape[data->rank - 1];
  scan.rows = elements / scan.length;

  const grt_launchers *launchers;
  grt_scratch *stack;
  void *scratch;
  GRT_TRY(grt_launch_prepare(context, data->place, elements, &launchers, &stack));
  GRT_TRY(grt_scratch_take(stack, launchers->scan_scratch(&scan), &scratch));
  GRT_TRY(grt_launch_check(context, launchers->scan(&scan, scratch, context->stream)));
  return grt_scratch_give_back(stack, scratch);
}
