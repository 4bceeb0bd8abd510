// graphrt.ops.sort, argsort and topk.
#include <inttypes.h>
#include <string.h>

#include "binding/op_call.h"
#include "binding/types.h"
#include "ops/kernel_call.h"
#include "ops/sort.h"

static grt_status run_sort(void *operands, grt_run_context *context) {
  return context->gpu ? grt_sort_on_gpu(operands, context) : grt_sort_on_cpu(operands, context);
}

// Also sets `k` to the whole length.
static grt_status read_data(grt_py_call *call, PyObject *x, PyObject *axis,
                            grt_sort_operands *sort) {
  GRT_TRY(grt_py_call_input(call, x, "x", GRT_TYPES_ALL, &sort->data));
  GRT_TRY(grt_py_integer(axis, "axis", &sort->axis));
  const int rank = sort->data->rank;
  if (sort->axis < -rank || sort->axis >= rank) {
    return grt_fail(GRT_BAD_ARGUMENT, "axis: x, of shape %s, has no axis %" PRId64,
                    grt_shape_text(sort->data).chars, sort->axis);
  }
  if (sort->axis < 0) sort->axis += rank;
  sort->k = sort->data->shape[sort->axis];
  return GRT_OK;
}

static grt_status sort_into(grt_py_call *call, bool values, bool indices, grt_sort_operands *sort) {
  const grt_view *data = sort->data;
  int64_t shape[GRT_MAX_RANK];
  memcpy(shape, data->shape, (size_t)data->rank * sizeof *shape);
  shape[sort->axis] = sort->k;
  if (values) GRT_TRY(grt_py_call_output(call, data->dtype, data->rank, shape, &sort->values));
  if (indices) GRT_TRY(grt_py_call_output(call, GRT_INT64, data->rank, shape, &sort->indices));
  return sort->k ? grt_py_call_run(call, run_sort, sort) : GRT_OK;
}

// x, axis, descending, and whether indices are wanted instead of values
static grt_status sort_op(grt_py_call *call, PyObject *const *args) {
  grt_sort_operands sort = {0};
  GRT_TRY(read_data(call, args[0], args[1], &sort));
  GRT_TRY(grt_py_flag(args[2], "descending", &sort.descending));
  const bool indices = args[3] == Py_True;
  return sort_into(call, !indices, indices, &sort);
}

// x, k, axis, largest
static grt_status topk_op(grt_py_call *call, PyObject *const *args) {
  grt_sort_operands sort = {0};
  GRT_TRY(read_data(call, args[0], args[2], &sort));
  const int64_t length = sort.k;
  GRT_TRY(grt_py_integer(args[1], "k", &sort.k));
  if (sort.k < 0 || sort.k > length) {
    return grt_fail(GRT_BAD_ARGUMENT,
                    "k: expected from 0 to %" PRId64 ", the length of the axis, got %" PRId64,
                    length, sort.k);
  }
  GRT_TRY(grt_py_flag(args[3], "largest", &sort.descending));
  return sort_into(call, true, true, &sort);
}

GRT_PY_DEFINE_OP(sort_function, sort_op, 4)
GRT_PY_DEFINE_OP(topk_function, topk_op, 4)

PyMethodDef grt_py_sort_functions[] = {
    {"sort", GRT_PY_METHOD(sort_function), METH_FASTCALL, NULL},
    {"topk", GRT_PY_METHOD(topk_function), METH_FASTCALL, NULL},
    {0},
};
