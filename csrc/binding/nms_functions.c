// graphrt.ops.nms, batched_nms and multiclass_nms.
#include "binding/op_call.h"
#include "binding/types.h"
#include "ops/kernel_call.h"
#include "ops/nms.h"

typedef struct {
  grt_nms_problem problem;
  grt_place place;
  int64_t count;
} nms_job;

static grt_status run_padded(void *argument, grt_run_context *context) {
  const nms_job *job = argument;
  return grt_run_nms(&job->problem, job->place, context);
}

static grt_status run_counted(void *argument, grt_run_context *context) {
  nms_job *job = argument;
  return grt_run_nms_and_count(&job->problem, job->place, context, &job->count);
}

static grt_status read_limit(PyObject *value, const char *name, int64_t *out_limit) {
  *out_limit = INT64_MAX;
  return value == Py_None ? GRT_OK : grt_py_integer(value, name, out_limit);
}

// boxes, scores, iou_threshold, score_threshold, top_k, max_output
static grt_status read_common(grt_py_call *call, PyObject *const *args, grt_nms_operands *nms) {
  GRT_TRY(grt_py_call_input(call, args[0], "boxes", GRT_TYPES_FLOATS, &nms->boxes));
  GRT_TRY(grt_py_call_input(call, args[1], "scores", GRT_TYPES_FLOATS, &nms->scores));
  GRT_TRY(grt_py_number(args[2], "iou_threshold", &nms->iou_threshold));
  nms->has_score_threshold = args[3] != Py_None;
  if (nms->has_score_threshold) {
    GRT_TRY(grt_py_number(args[3], "score_threshold", &nms->score_threshold));
  }
  GRT_TRY(read_limit(args[4], "top_k", &nms->top_k));
  return read_limit(args[5], "max_output", &nms->max_output);
}

static grt_status add_output(grt_py_call *call, grt_dtype dtype, int rank, const int64_t *shape,
                             void **out_data) {
  const grt_view *view = NULL;
  GRT_TRY(grt_py_call_output(call, dtype, rank, shape, &view));
  *out_data = view->data;
  return GRT_OK;
}

static grt_status add_int64_output(grt_py_call *call, int rank, const int64_t *shape,
                                   int64_t **out_data) {
  void *data = NULL;
  grt_status status = add_output(call, GRT_INT64, rank, shape, &data);
  *out_data = data;
  return status;
}

static grt_status list_kept(grt_py_call *call, const grt_nms_operands *operands) {
  nms_job job = {.place = operands->boxes->place};
  GRT_TRY(grt_nms_describe(operands, &job.problem));
  const int64_t room = (int64_t)job.problem.max_output;
  GRT_TRY(add_int64_output(call, 1, &room, &job.problem.kept_indices));
  GRT_TRY(grt_py_call_run(call, run_counted, &job));
  return grt_py_call_truncate(call, job.count);
}

// The common arguments.
static grt_status nms_op(grt_py_call *call, PyObject *const *args) {
  grt_nms_operands operands = {0};
  GRT_TRY(read_common(call, args, &operands));
  return list_kept(call, &operands);
}

// The common arguments, idxs
static grt_status batched_nms_op(grt_py_call *call, PyObject *const *args) {
  grt_nms_operands operands = {0};
  GRT_TRY(read_common(call, args, &operands));
  GRT_TRY(grt_py_call_input(call, args[6], "idxs", GRT_TYPES_ALL, &operands.groups));
  return list_kept(call, &operands);
}

static grt_status read_box_format(PyObject *value, grt_box_format *out_format) {
  const bool is_text = PyUnicode_Check(value);
  const bool is_center = is_text && PyUnicode_CompareWithASCIIString(value, "cxcywh") == 0;
  *out_format = is_center ? GRT_BOX_CENTER : GRT_BOX_CORNERS;
  if (is_center || (is_text && PyUnicode_CompareWithASCIIString(value, "xyxy") == 0)) return GRT_OK;
  const char *given = is_text ? PyUnicode_AsUTF8(value) : NULL;
  PyErr_Clear();
  return grt_fail(GRT_BAD_ARGUMENT, "box_format: expected 'xyxy' or 'cxcywh', got %.40s",
                  given ? given : Py_TYPE(value)->tp_name);
}

// The common arguments, class_agnostic, box_format
static grt_status multiclass_nms_op(grt_py_call *call, PyObject *const *args) {
  grt_nms_operands operands = {.is_batch = true};
  GRT_TRY(read_common(call, args, &operands));
  GRT_TRY(grt_py_flag(args[6], "class_agnostic", &operands.ignore_classes));
  GRT_TRY(read_box_format(args[7], &operands.box_format));
  nms_job job = {.place = operands.boxes->place};
  grt_nms_problem *nms = &job.problem;
  GRT_TRY(grt_nms_describe(&operands, nms));
  const int64_t shape[] = {(int64_t)nms->images, (int64_t)nms->max_output, 4};
  GRT_TRY(add_output(call, operands.boxes->dtype, 3, shape, &nms->kept_boxes));
  GRT_TRY(add_output(call, operands.scores->dtype, 2, shape, &nms->kept_scores));
  GRT_TRY(add_int64_output(call, 2, shape, &nms->kept_classes));
  GRT_TRY(add_int64_output(call, 2, shape, &nms->kept_indices));
  GRT_TRY(add_int64_output(call, 1, shape, &nms->kept_counts));
  return grt_py_call_run(call, run_padded, &job);
}

GRT_PY_DEFINE_OP(nms_function, nms_op, 6)
GRT_PY_DEFINE_OP(batched_nms_function, batched_nms_op, 7)
GRT_PY_DEFINE_OP(multiclass_nms_function, multiclass_nms_op, 8)

PyMethodDef grt_py_nms_functions[] = {
    {"nms", GRT_PY_METHOD(nms_function), METH_FASTCALL, NULL},
    {"batched_nms", GRT_PY_METHOD(batched_nms_function), METH_FASTCALL, NULL},
    {"multiclass_nms", GRT_PY_METHOD(multiclass_nms_function), METH_FASTCALL, NULL},
    {0},
};
