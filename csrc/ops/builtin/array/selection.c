// Top-k and non-maximum suppression, by the kernels that graphrt.ops uses.
#include <string.h>

#include "ops/builtin/makers.h"
#include "ops/builtin/making.h"
#include "ops/nms.h"
#include "ops/sort.h"

static grt_status run_topk(const void *self, grt_view *const *tensors, size_t count,
                           grt_run_context *context) {
  grt_sort_problem sort = *(const grt_sort_problem *)self;
  sort.data = tensors[0]->data;
  sort.values = tensors[1]->data;
  sort.indices = tensors[count - 1]->data;
  return grt_run_sort(&sort, tensors[0]->place, context);
}

grt_status grt_make_topk(const grt_builtin_node *node, grt_op *out_op) {
  GRT_TRY(grt_expect_counts(node, 1, 2));
  const grt_view *x = node->inputs;
  int axis = 0;
  GRT_TRY(grt_read_axis(node, &axis));
  const grt_around_axis around = grt_view_around(x, axis);
  grt_sort_problem sort = {.outer = around.outer,
                           .length = around.length,
                           .inner = around.inner,
                           .index_type = {GRT_SCALAR_SIGNED, sizeof(int64_t)}};
  grt_expected expected = grt_expected_like(x);
  GRT_TRY(grt_check_limit("the axis", around.length, "elements", GRT_SORT_MAX_LENGTH));
  GRT_TRY(grt_operand_type(x, "the input", GRT_TYPES_ALL, &sort.type));
  GRT_TRY(grt_attribute_flag(node->attributes, "largest", &sort.descending));
  GRT_TRY(grt_attribute_integer(node->attributes, "k", (grt_bounds){0, x->shape[axis]},
                                &expected.shape[axis]));
  sort.k = (size_t)expected.shape[axis];
  GRT_TRY(grt_expect_tensor(&node->outputs[0], "the values", &expected));
  expected.dtype = GRT_INT64;
  GRT_TRY(grt_expect_tensor(&node->outputs[1], "the indices", &expected));
  return GRT_KEEP_OP(node, run_topk, sort, out_op);
}

enum { BOXES, SCORES, IOU_THRESHOLD, SCORE_THRESHOLD, ROWS, ROW_COUNT };

typedef struct {
  int64_t image, label, box;
} nms_row;

// To the kernel, each class of each image is an image.
static size_t write_rows(const grt_nms_problem *nms, nms_row *rows) {
  size_t count = 0;
  for (size_t i = 0; i < nms->images; i++) {
    const int64_t image = (int64_t)(i / nms->images_per_box_set),
                  label = (int64_t)(i % nms->images_per_box_set);
    for (size_t rank = 0; rank < (size_t)nms->kept_counts[i]; rank++) {
      rows[count++] = (nms_row){image, label, nms->kept_indices[i * nms->max_output + rank]};
    }
  }
  return count;
}

// `kept` has room for the indices, and then the counts.
static grt_status suppress(grt_nms_problem *nms, grt_view *const *tensors, int64_t *kept,
                           grt_run_context *context) {
  nms->boxes = tensors[BOXES]->data;
  nms->scores = tensors[SCORES]->data;
  nms->kept_indices = kept;
  nms->kept_counts = kept + nms->images * nms->max_output;
  return grt_run_nms(nms, tensors[BOXES]->place, context);
}

static grt_status run_nms(const void *self, grt_view *const *tensors, size_t count,
                          grt_run_context *context) {
  (void)count;
  grt_nms_problem nms = *(const grt_nms_problem *)self;
  const size_t slots = nms.images * nms.max_output;
  int64_t *row_count = tensors[ROW_COUNT]->data;
  *row_count = 0;
  GRT_TRY(grt_nms_set_iou_threshold(&nms, *(const float *)tensors[IOU_THRESHOLD]->data));
  if (slots == 0) return GRT_OK;
  void *scratch = NULL;
  GRT_TRY(
      grt_scratch_take(context->host_scratch, (slots + nms.images) * sizeof(int64_t), &scratch));
  nms.score_threshold = *(const float *)tensors[SCORE_THRESHOLD]->data;
  GRT_TRY(suppress(&nms, tensors, scratch, context));
  nms_row *rows = tensors[ROWS]->data;
  const size_t kept = write_rows(&nms, rows);
  memset(rows + kept, 0, (slots - kept) * sizeof *rows);
  *row_count = (int64_t)kept;
  return GRT_OK;
}

static grt_status launch_nms(const void *self, grt_view *const *tensors, size_t count,
                             grt_run_context *context) {
  (void)count;
  grt_nms_problem nms = *(const grt_nms_problem *)self;
  const size_t slots = nms.images * nms.max_output;
  void *late = NULL, *kept = NULL;
  GRT_TRY(grt_scratch_take(context->gpu_scratch, sizeof *nms.late, &late));
  GRT_TRY(GRT_LAUNCH(context, nms_settings, tensors[IOU_THRESHOLD]->data,
                     tensors[SCORE_THRESHOLD]->data, context->complainant, late));
  void *row_count = tensors[ROW_COUNT]->data;
  if (slots == 0)
    return context->gpu->ops->fill(context->gpu, row_count, 0, sizeof(int64_t), context->stream);
  GRT_TRY(
      grt_scratch_take(context->gpu_scratch, (slots + 2 * nms.images) * sizeof(int64_t), &kept));
  nms.late = late;
  GRT_TRY(suppress(&nms, tensors, kept, context));
  int64_t *sums = nms.kept_counts + nms.images;
  GRT_TRY(GRT_LAUNCH(context, cum_sum, GRT_ELEMENT_INT64, (grt_around_axis){1, nms.images, 1},
                     nms.kept_counts, sums));
  return GRT_LAUNCH(context, nms_rows, &nms, sums, tensors[ROWS]->data, row_count);
}

grt_status grt_make_nms(const grt_builtin_node *node, grt_op *out_op) {
  GRT_TRY(grt_expect_counts(node, 4, 2));
  const grt_view *scores = &node->inputs[SCORES];
  grt_element element;
  GRT_TRY(grt_expect_element(scores, "the scores", GRT_ONLY_FLOAT32, &element));
  if (scores->rank != 3) {
    return grt_fail(GRT_BAD_FILE, "the scores: expected shape (B, C, N), got %s",
                    grt_shape_text(scores).chars);
  }
  const int64_t images = scores->shape[0], classes = scores->shape[1], boxes = scores->shape[2];
  int64_t most = 0;
  const grt_expected threshold = {.dtype = scores->dtype};
  GRT_TRY(grt_check_limit("an image", (size_t)boxes, "boxes", GRT_NMS_MAX_CANDIDATES));
  GRT_TRY(grt_attribute_integer(node->attributes, "most_per_class", (grt_bounds){0, boxes}, &most));
  GRT_TRY(grt_expect_tensor(&node->inputs[BOXES], "the boxes",
                            &(grt_expected){scores->dtype, 3, {images, boxes, 4}}));
  GRT_TRY(grt_expect_tensor(&node->inputs[IOU_THRESHOLD], "the IoU's threshold", &threshold));
  GRT_TRY(grt_expect_tensor(&node->inputs[SCORE_THRESHOLD], "the score's threshold", &threshold));
  GRT_TRY(grt_expect_tensor(&node->outputs[0], "the rows",
                            &(grt_expected){GRT_INT64, 2, {images * classes * most, 3}}));
  GRT_TRY(grt_expect_tensor(&node->outputs[1], "the count", &(grt_expected){.dtype = GRT_INT64}));
  const grt_scalar float32 = {GRT_SCALAR_FLOAT, sizeof(float)};
  const grt_nms_problem nms = {
      .images = (size_t)(images * classes),
      .boxes_per_image = (size_t)boxes,
      .classes = 1,
      .box_type = float32,
      .box_format = GRT_BOX_CORNERS,
      .images_per_box_set = (size_t)classes,
      .score_type = float32,
      .has_score_threshold = true,
      .top_k = (size_t)boxes,
      .max_output = (size_t)most,
  };
  GRT_TRY(GRT_KEEP_OP(node, node->gpu ? launch_nms : run_nms, nms, out_op));
  out_op->may_complain = node->gpu != NULL;
  return GRT_OK;
}
