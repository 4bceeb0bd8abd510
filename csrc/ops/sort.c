#include "ops/sort.h"

#include <inttypes.h>
#include <string.h>

#include "ops/kernel_call.h"

// Views the data as [outer, length, inner].
static grt_status split_at_axis(const grt_view *data, int axis, grt_sort_problem *sort) {
  if (data->shape[axis] > GRT_SORT_MAX_LENGTH) {
    return grt_fail(GRT_UNSUPPORTED, "expected at most %d elements along axis %d, got %s",
                    GRT_SORT_MAX_LENGTH, axis, grt_view_text(data).chars);
  }
  sort->outer = sort->inner = 1;
  sort->length = (size_t)data->shape[axis];
  for (int i = 0; i < axis; ++i) sort->outer *= (size_t)data->shape[i];
  for (int i = axis + 1; i < data->rank; ++i) sort->inner *= (size_t)data->shape[i];
  return GRT_OK;
}

// Counts may have any shape: TVM's own are sometimes flat.
static grt_status describe_counts(const grt_sort_operands *operands, grt_sort_problem *sort) {
  const grt_view *counts = operands->counts;
  grt_scalar type;
  GRT_TRY(grt_operand_type(counts, "the counts", GRT_TYPES_INT32, &type));
  const size_t rows = sort->outer * sort->inner;
  if (grt_view_elements(counts) < rows) {
    return grt_fail(GRT_BAD_ARGUMENT, "the counts: expected one for each of %zu rows, got %s", rows,
                    grt_view_text(counts).chars);
  }
  grt_view expected = *counts;
  expected.place = operands->data->place;
  sort->counts = counts->data;
  return grt_operand_match(counts, "the counts", &expected);
}

static grt_status describe_outputs(const grt_sort_operands *operands, int axis,
                                   grt_sort_problem *sort) {
  grt_view expected = *operands->data;
  int64_t shape[GRT_MAX_RANK];
  memcpy(shape, expected.shape, (size_t)expected.rank * sizeof *shape);
  if (operands->k != 0) shape[axis] = operands->k;
  expected.shape = shape;
  sort->k = (size_t)shape[axis];
  if (operands->values) {
    GRT_TRY(grt_operand_match(operands->values, "the values", &expected));
    sort->values = operands->values->data;
  }
  if (operands->indices) {
    GRT_TRY(grt_operand_type(operands->indices, "the indices",
                             GRT_TYPES_INTEGERS | GRT_TYPES_FLOAT32_64, &sort->index_type));
    expected.dtype = operands->indices->dtype;
    GRT_TRY(grt_operand_match(operands->indices, "the indices", &expected));
    sort->indices = operands->indices->data;
  }
  return GRT_OK;
}

// Checks the operands and puts them in the kernels' terms.
static grt_status describe(const grt_sort_operands *operands, int device_type,
                           grt_sort_problem *out_sort) {
  const grt_view *data = operands->data;
  *out_sort = (grt_sort_problem){.data = data->data, .descending = operands->descending};
  GRT_TRY(grt_operand_type(data, "the data", GRT_TYPES_ALL, &out_sort->type));
  if (operands->axis < -data->rank || operands->axis >= data->rank) {
    return grt_fail(GRT_BAD_ARGUMENT,
                    "the data: expected a tensor with an axis %" PRId64 ", got %s", operands->axis,
                    grt_view_text(data).chars);
  }
  const int axis = (int)operands->axis + (operands->axis < 0 ? data->rank : 0);
  GRT_TRY(split_at_axis(data, axis, out_sort));
  if (operands->counts) GRT_TRY(describe_counts(operands, out_sort));
  GRT_TRY(describe_outputs(operands, axis, out_sort));
  return grt_operand_on(data, "the data", device_type);
}

grt_status grt_run_sort(const grt_sort_problem *sort, grt_place place, grt_run_context *context) {
  const size_t rows = sort->outer * sort->inner;
  if (rows == 0 || sort->k == 0) return GRT_OK;
  grt_scratch *stack;
  void *scratch;
  if (place.type == GRT_CPU) {
    const grt_parallel_for parallel = grt_run_parallel(context);
    GRT_TRY(grt_run_scratch(context, place, &stack));
    GRT_TRY(grt_scratch_take(stack, grt_cpu_sort_scratch(sort, parallel.threads), &scratch));
    grt_cpu_sort(sort, scratch, &parallel);
  } else {
    const grt_launchers *launchers;
    size_t size;
    GRT_TRY(grt_launch_prepare(context, place, rows * sort->length, &launchers, &stack));
    GRT_TRY(grt_launch_check(context, launchers->sort_scratch(sort, &size)));
    GRT_TRY(grt_scratch_take(stack, size, &scratch));
    GRT_TRY(grt_launch_check(context, launchers->sort(sort, scratch, context->stream)));
  }
  return grt_scratch_give_back(stack, scratch);
}

grt_status grt_sort_on_cpu(const grt_sort_operands *operands, grt_run_context *context) {
  grt_sort_problem sort;
  GRT_TRY(describe(operands, GRT_CPU, &sort));
  return grt_run_sort(&sort, operands->data->place, context);
}

grt_status grt_sort_on_gpu(const grt_sort_operands *operands, grt_run_context *context) {
  grt_sort_problem sort;
  GRT_TRY(describe(operands, GRT_CUDA, &sort));
  return grt_run_sort(&sort, operands->data->place, context);
}

static grt_status describe_by_key(const grt_sort_by_key_operands *operands,
                                  grt_sort_by_key_problem *out_sort) {
  const grt_view *keys = operands->keys;
  grt_scalar key_type;
  grt_scalar value_type;
  GRT_TRY(grt_operand_type(keys, "the keys", GRT_TYPES_WIDE, &key_type));
  GRT_TRY(grt_operand_type(operands->values, "the values", GRT_TYPES_ALL, &value_type));
  if (keys->rank != 1) {
    return grt_fail(GRT_BAD_ARGUMENT, "the keys: expected one axis, got %s",
                    grt_view_text(keys).chars);
  }
  grt_view expected = *keys;
  expected.dtype = operands->values->dtype;
  GRT_TRY(grt_operand_match(operands->values, "the values", &expected));
  GRT_TRY(grt_operand_match(operands->sorted_keys, "the sorted keys", keys));
  GRT_TRY(grt_operand_match(operands->sorted_values, "the sorted values", &expected));
  *out_sort = (grt_sort_by_key_problem){
      .keys = keys->data,
      .values = operands->values->data,
      .key_type = key_type,
      .value_size = value_type.size,
      .length = (size_t)keys->shape[0],
      .wrap_negative = operands->wrap_negative,
      .sorted_keys = operands->sorted_keys->data,
      .sorted_values = operands->sorted_values->data,
  };
  return grt_operand_on(keys, "the keys", GRT_CUDA);
}

grt_status grt_sort_by_key_on_gpu(const grt_sort_by_key_operands *operands,
                                  grt_run_context *context) {
  grt_sort_by_key_problem sort = {0};
  GRT_TRY(describe_by_key(operands, &sort));
  if (sort.length == 0) return GRT_OK;
  const grt_launchers *launchers;
  grt_scratch *stack;
  size_t size;
  void *scratch;
  GRT_TRY(grt_launch_prepare(context, operands->keys->place, sort.length, &launchers, &stack));
  GRT_TRY(grt_launch_check(context, launchers->sort_by_key_scratch(&sort, &size)));
  GRT_TRY(grt_scratch_take(stack, size, &scratch));
  GRT_TRY(grt_launch_check(context, launchers->sort_by_key(&sort, scratch, context->stream)));
  return grt_scratch_give_back(stack, scratch);
}
