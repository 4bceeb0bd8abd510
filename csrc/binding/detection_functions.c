// graphrt.ops.get_valid_counts, non_max_suppression and all_class_non_max_suppression. Each takes
// its arguments in TVM's order.
#include "binding/op_call.h"
#include "binding/types.h"
#include "ops/detection.h"
#include "ops/kernel_call.h"

enum { INDEX_TYPES = GRT_TYPES_INT32 | GRT_TYPES_INT64 };

typedef struct {
  const void *operands;
  const grt_view *outputs[GRT_DETECTION_MAX_OUTPUTS];
} job;

// Relay rounds thresholds to float32, whatever the data's type.
static grt_status read_threshold(PyObject *value, const char *name, float *out_threshold) {
  double number = 0;
  GRT_TRY(grt_py_number(value, name, &number));
  *out_threshold = (float)number;
  return GRT_OK;
}

static grt_status run_planned(grt_py_call *call, const grt_detection_plan *plan,
                              grt_status (*run)(void *, grt_run_context *), const void *operands) {
  job work = {.operands = operands};
  for (int i = 0; i < plan->count; i++) {
    const grt_output_form *form = &plan->outputs[i];
    GRT_TRY(grt_py_call_output(call, form->dtype, form->rank, form->shape, &work.outputs[i]));
  }
  return grt_py_call_run(call, run, &work);
}

static grt_status run_valid_counts(void *argument, grt_run_context *context) {
  const job *work = argument;
  return grt_valid_counts_run(work->operands, work->outputs, context);
}

static grt_status valid_counts_op(grt_py_call *call, PyObject *const *args) {
  grt_valid_counts_operands filter = {0};
  GRT_TRY(grt_py_call_input(call, args[0], "data", GRT_TYPES_FLOATS, &filter.data));
  GRT_TRY(read_threshold(args[1], "score_threshold", &filter.score_threshold));
  GRT_TRY(grt_py_integer(args[2], "id_index", &filter.id_index));
  GRT_TRY(grt_py_integer(args[3], "score_index", &filter.score_index));
  grt_detection_plan plan;
  GRT_TRY(grt_valid_counts_plan(&filter, &plan));
  return run_planned(call, &plan, run_valid_counts, &filter);
}

static grt_status run_row_nms(void *argument, grt_run_context *context) {
  const job *work = argument;
  return grt_row_nms_run(work->operands, work->outputs, context);
}

static grt_status row_nms_op(grt_py_call *call, PyObject *const *args) {
  grt_row_nms_operands nms = {0};
  GRT_TRY(grt_py_call_input(call, args[0], "data", GRT_TYPES_FLOATS, &nms.data));
  GRT_TRY(grt_py_call_input(call, args[1], "valid_count", INDEX_TYPES, &nms.valid_count));
  GRT_TRY(grt_py_integer(args[3], "max_output_size", &nms.max_output_size));
  GRT_TRY(read_threshold(args[4], "iou_threshold", &nms.iou_threshold));
  GRT_TRY(grt_py_flag(args[5], "force_suppress", &nms.force_suppress));
  GRT_TRY(grt_py_integer(args[6], "top_k", &nms.top_k));
  GRT_TRY(grt_py_integer(args[7], "coord_start", &nms.coord_start));
  GRT_TRY(grt_py_integer(args[8], "score_index", &nms.score_index));
  GRT_TRY(grt_py_integer(args[9], "id_index", &nms.id_index));
  GRT_TRY(grt_py_flag(args[10], "return_indices", &nms.return_indices));
  GRT_TRY(grt_py_flag(args[11], "invalid_to_bottom", &nms.invalid_to_bottom));
  if (nms.return_indices) {
    GRT_TRY(grt_py_call_input(call, args[2], "indices", INDEX_TYPES, &nms.indices));
  }
  grt_detection_plan plan;
  GRT_TRY(grt_row_nms_plan(&nms, &plan));
  return run_planned(call, &plan, run_row_nms, &nms);
}

static grt_status run_class_nms(void *argument, grt_run_context *context) {
  const job *work = argument;
  return grt_class_nms_run(work->operands, work->outputs, context);
}

// The last argument says whether the output format is TensorFlow's.
static grt_status class_nms_op(grt_py_call *call, PyObject *const *args) {
  grt_class_nms_operands nms = {.tensorflow_format = args[5] == Py_True};
  GRT_TRY(grt_py_call_input(call, args[0], "boxes", GRT_TYPES_FLOATS, &nms.boxes));
  GRT_TRY(grt_py_call_input(call, args[1], "scores", GRT_TYPES_FLOATS, &nms.scores));
  GRT_TRY(grt_py_integer(args[2], "max_output_boxes_per_class", &nms.max_output_boxes_per_class));
  GRT_TRY(read_threshold(args[3], "iou_threshold", &nms.iou_threshold));
  GRT_TRY(read_threshold(args[4], "score_threshold", &nms.score_threshold));
  grt_detection_plan plan;
  GRT_TRY(grt_class_nms_plan(&nms, &plan));
  return run_planned(call, &plan, run_class_nms, &nms);
}

GRT_PY_DEFINE_OP(valid_counts_function, valid_counts_op, 4)
GRT_PY_DEFINE_OP(row_nms_function, row_nms_op, 12)
GRT_PY_DEFINE_OP(class_nms_function, class_nms_op, 6)

PyMethodDef grt_py_detection_functions[] = {
    {"get_valid_counts", GRT_PY_METHOD(valid_counts_function), METH_FASTCALL, NULL},
    {"non_max_suppression", GRT_PY_METHOD(row_nms_function), METH_FASTCALL, NULL},
    {"all_class_non_max_suppression", GRT_PY_METHOD(class_nms_function), METH_FASTCALL, NULL},
    {0},
};
