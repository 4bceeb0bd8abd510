#include "ops/nms.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/half.h"
#include "device/cuda_mailbox.h"
#include "ops/kernel_call.h"

static grt_status wrong_shape(const grt_view *view, const char *name, const char *expected) {
  return grt_fail(GRT_BAD_ARGUMENT, "%s: expected shape %s, got %s", name, expected,
                  grt_shape_text(view).chars);
}

static grt_status expect_one_a_box(const grt_view *view, const char *name, size_t boxes) {
  if (view->rank == 1 && (size_t)view->shape[0] == boxes) return GRT_OK;
  return grt_fail(GRT_BAD_ARGUMENT, "%s: expected shape (%zu,), one for each box, got %s", name,
                  boxes, grt_shape_text(view).chars);
}

static grt_status describe_image(const grt_nms_operands *operands, grt_nms_problem *nms) {
  const grt_view *boxes = operands->boxes;
  const bool is_empty_list = boxes->rank == 1 && boxes->shape[0] == 0;
  if (!is_empty_list && (boxes->rank != 2 || boxes->shape[1] != 4)) {
    return wrong_shape(boxes, "boxes", "(N, 4)");
  }
  nms->images = nms->classes = 1;
  nms->boxes_per_image = (size_t)boxes->shape[0];
  GRT_TRY(expect_one_a_box(operands->scores, "scores", nms->boxes_per_image));
  if (!operands->groups) return GRT_OK;
  grt_scalar type;
  GRT_TRY(grt_operand_type(operands->groups, "idxs", GRT_TYPES_ALL, &type));
  nms->groups = operands->groups->data;
  nms->group_size = type.size;
  return expect_one_a_box(operands->groups, "idxs", nms->boxes_per_image);
}

static grt_status describe_batch(const grt_nms_operands *operands, grt_nms_problem *nms) {
  const grt_view *boxes = operands->boxes;
  const grt_view *scores = operands->scores;
  if (boxes->rank != 3 || boxes->shape[2] != 4) return wrong_shape(boxes, "boxes", "(B, N, 4)");
  nms->images = (size_t)boxes->shape[0];
  nms->boxes_per_image = (size_t)boxes->shape[1];
  if (scores->rank != 3 || memcmp(scores->shape, boxes->shape, 2 * sizeof *boxes->shape) != 0) {
    return grt_fail(GRT_BAD_ARGUMENT, "scores: expected shape (%zu, %zu, C), got %s", nms->images,
                    nms->boxes_per_image, grt_shape_text(scores).chars);
  }
  nms->classes = (size_t)scores->shape[2];
  return GRT_OK;
}

static double round_to(grt_scalar type, double value) {
  if (type.size == 2) return grt_half_to_float(grt_half_from_double(value));
  return type.size == 4 ? (float)value : value;
}

grt_status grt_nms_set_iou_threshold(grt_nms_problem *nms, double threshold) {
  if (!(threshold >= 0 && threshold <= 1)) {
    return grt_fail(GRT_BAD_ARGUMENT, "iou_threshold: expected from 0 to 1, got %.9g", threshold);
  }
  nms->iou_threshold = fabsf((float)threshold);  // never -0
  return GRT_OK;
}

static grt_status describe_thresholds(const grt_nms_operands *operands, grt_nms_problem *nms) {
  GRT_TRY(grt_nms_set_iou_threshold(nms, operands->iou_threshold));
  nms->has_score_threshold = operands->has_score_threshold;
  if (!nms->has_score_threshold) return GRT_OK;
  if (isnan(operands->score_threshold)) {
    return grt_fail(GRT_BAD_ARGUMENT, "score_threshold: expected a number, got nan");
  }
  nms->score_threshold = round_to(nms->score_type, operands->score_threshold);
  return GRT_OK;
}

static grt_status check_limit(int64_t limit, const char *name) {
  if (limit >= 0) return GRT_OK;
  return grt_fail(GRT_BAD_ARGUMENT, "%s: expected None or at least 0, got %" PRId64, name, limit);
}

static grt_status describe_limits(const grt_nms_operands *operands, grt_nms_problem *nms) {
  GRT_TRY(check_limit(operands->top_k, "top_k"));
  GRT_TRY(check_limit(operands->max_output, "max_output"));
  const size_t candidates = nms->boxes_per_image * nms->classes;
  if (candidates > GRT_NMS_MAX_CANDIDATES) {
    return grt_fail(GRT_UNSUPPORTED, "scores: expected at most %d for an image, got shape %s",
                    GRT_NMS_MAX_CANDIDATES, grt_shape_text(operands->scores).chars);
  }
  nms->top_k = grt_lesser((size_t)operands->top_k, candidates);
  // The outputs of a batch have the width that was asked for, so that it does not depend on N.
  const bool is_padded = operands->is_batch && operands->max_output != INT64_MAX;
  nms->max_output = grt_lesser((size_t)operands->max_output, is_padded ? SIZE_MAX : nms->top_k);
  return GRT_OK;
}

grt_status grt_nms_describe(const grt_nms_operands *operands, grt_nms_problem *out_nms) {
  *out_nms = (grt_nms_problem){
      .boxes = operands->boxes->data,
      .box_format = operands->box_format,
      .images_per_box_set = 1,
      .scores = operands->scores->data,
      .ignore_classes = operands->ignore_classes,
  };
  GRT_TRY(grt_operand_type(operands->boxes, "boxes", GRT_TYPES_FLOATS, &out_nms->box_type));
  GRT_TRY(grt_operand_type(operands->scores, "scores", GRT_TYPES_FLOATS, &out_nms->score_type));
  GRT_TRY((operands->is_batch ? describe_batch : describe_image)(operands, out_nms));
  GRT_TRY(describe_thresholds(operands, out_nms));
  return describe_limits(operands, out_nms);
}

// Kernels are not given these.
static bool keeps_nothing(const grt_nms_problem *nms) {
  return !nms->images || !nms->boxes_per_image || !nms->classes || !nms->top_k || !nms->max_output;
}

static grt_status fill(void *data, unsigned char byte, size_t bytes, grt_place place,
                       const grt_run_context *context) {
  if (!data || !bytes) return GRT_OK;
  grt_device *device = place.type == GRT_CPU ? grt_cpu_device() : context->gpu;
  return device->ops->fill(device, data, byte, bytes, context->stream);
}

static grt_status pad_all(const grt_nms_problem *nms, grt_place place, grt_run_context *context) {
  const size_t slots = nms->images * nms->max_output;
  GRT_TRY(fill(nms->kept_indices, 0xFF, slots * sizeof(int64_t), place, context));
  GRT_TRY(fill(nms->kept_classes, 0xFF, slots * sizeof(int64_t), place, context));
  GRT_TRY(fill(nms->kept_scores, 0, slots * (size_t)nms->score_type.size, place, context));
  GRT_TRY(fill(nms->kept_boxes, 0, slots * 4 * (size_t)nms->box_type.size, place, context));
  return fill(nms->kept_counts, 0, nms->images * sizeof(int64_t), place, context);
}

grt_status grt_run_nms(const grt_nms_problem *nms, grt_place place, grt_run_context *context) {
  if (keeps_nothing(nms)) return pad_all(nms, place, context);
  grt_scratch *stack;
  void *scratch;
  if (place.type == GRT_CPU) {
    const grt_parallel_for parallel = grt_run_parallel(context);
    GRT_TRY(grt_run_scratch(context, place, &stack));
    GRT_TRY(grt_scratch_take(stack, grt_cpu_nms_scratch(nms, parallel.threads), &scratch));
    grt_cpu_nms(nms, scratch, &parallel);
  } else {
    const grt_launchers *launchers;
    size_t size;
    const size_t width = nms->boxes_per_image * nms->classes;
    const size_t elements = nms->images * (width > nms->max_output ? width : nms->max_output);
    GRT_TRY(grt_launch_prepare(context, place, elements, &launchers, &stack));
    GRT_TRY(grt_launch_check(context, launchers->nms_scratch(nms, &size)));
    GRT_TRY(grt_scratch_take(stack, size, &scratch));
    GRT_TRY(grt_launch_check(context, launchers->nms(nms, scratch, context->stream)));
  }
  return grt_scratch_give_back(stack, scratch);
}

typedef struct {
  grt_nms_problem nms;
  grt_place place;
  grt_run_context *context;
} counted_run;

static grt_status run_counting_into(void *argument, int64_t *count) {
  counted_run *run = argument;
  run->nms.kept_counts = count;
  return grt_run_nms(&run->nms, run->place, run->context);
}

grt_status grt_run_nms_and_count(const grt_nms_problem *nms, grt_place place,
                                 grt_run_context *context, int64_t *out_count) {
  *out_count = 0;
  if (keeps_nothing(nms)) return pad_all(nms, place, context);
  counted_run run = {*nms, place, context};
  if (place.type == GRT_CPU) return run_counting_into(&run, out_count);
  return grt_cuda_receive(context->gpu, context->stream, run_counting_into, &run,
                          "nms and batched_nms must wait for the length of their result. "
                          "multiclass_nms pads its result instead, and can be captured",
                          out_count);
}
