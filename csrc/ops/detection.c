// Each operator is one sequence of steps for both devices: see kernels/detection.h.
#include "ops/detection.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/detection_passes.h"
#include "ops/kernel_call.h"
#include "ops/nms.h"
#include "ops/sort.h"

// Where the steps run. The scratch that they take is given back when the operator returns.
typedef struct {
  grt_run_context *context;
  grt_place place;
  const grt_launchers *launchers;  // NULL on the CPU
  grt_parallel_for parallel;
  grt_scratch *stack;
} runner;

static grt_numbers numbers_of(const grt_view *view) {
  return (grt_numbers){view->data, (int)grt_dtype_size(view->dtype)};
}

static grt_table table_of(const grt_view *data, int64_t score_index, int64_t id_index) {
  return (grt_table){numbers_of(data), (size_t)data->shape[1], (size_t)data->shape[2],
                     (int)score_index, id_index < 0 ? -1 : (int)id_index};
}

// TVM suppresses where IoU >= threshold, and the kernels where it is above theirs.
static float lowered(float iou_threshold) { return fminf(nextafterf(iou_threshold, 0), 1); }

static grt_status begin(const grt_view *input, const grt_detection_plan *plan,
                        const grt_view *const *outputs, grt_run_context *context, runner *out_run) {
  for (int i = 0; i < plan->count; ++i) {
    const grt_output_form *form = &plan->outputs[i];
    const grt_view expected = {
        .place = input->place, .rank = form->rank, .dtype = form->dtype, .shape = form->shape};
    GRT_TRY(grt_operand_match(outputs[i], "an output", &expected));
  }
  *out_run = (runner){context, input->place, .parallel = grt_run_parallel(context)};
  if (input->place.type == GRT_CPU) return grt_run_scratch(context, input->place, &out_run->stack);
  return grt_launch_prepare(context, input->place, grt_view_elements(input), &out_run->launchers,
                            &out_run->stack);
}

typedef struct {
  void *pointer;  // the address of the pointer to set, to NULL if there are no bytes
  size_t bytes;
} request;

// Takes several arrays in one piece, since each piece may cost a call of another library.
static grt_status take(const runner *run, const request *requests, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; ++i) total += grt_round_up(requests[i].bytes, GRT_ALIGNMENT);
  void *piece;
  GRT_TRY(grt_scratch_take(run->stack, total, &piece));
  for (size_t i = 0, offset = 0; i < count; ++i) {
    void *array = requests[i].bytes ? (char *)piece + offset : NULL;
    memcpy(requests[i].pointer, &array, sizeof array);
    offset += grt_round_up(requests[i].bytes, GRT_ALIGNMENT);
  }
  return GRT_OK;
}

static grt_status run_pass(const runner *run, grt_pass *pass, grt_pass_kind kind, size_t items) {
  pass->kind = kind;
  pass->items = items;
  if (pass->images == 0 || items == 0) return GRT_OK;
  if (run->launchers) {
    return grt_launch_check(run->context, run->launchers->pass(pass, run->context->stream));
  }
  grt_cpu_pass(pass, &run->parallel);
  return GRT_OK;
}

static grt_status run_pack(const runner *run, const grt_pack_problem *pack) {
  if (pack->images == 0) return GRT_OK;
  const grt_launchers *gpu = run->launchers;
  void *scratch;
  GRT_TRY(grt_scratch_take(run->stack, gpu ? gpu->pack_scratch(pack) : grt_cpu_pack_scratch(pack),
                           &scratch));
  if (gpu) return grt_launch_check(run->context, gpu->pack(pack, scratch, run->context->stream));
  grt_cpu_pack(pack, scratch, &run->parallel);
  return GRT_OK;
}

// Writes the positions of the `k` highest of each row of [rows, length] scores. With `counts`, a
// row has only so many.
static grt_status rank_scores(const runner *run, grt_numbers scores, size_t rows, size_t length,
                              const int32_t *counts, size_t k, int32_t *order) {
  const grt_sort_problem sort = {
      .data = scores.data,
      .type = {GRT_SCALAR_FLOAT, scores.size},
      .outer = rows,
      .length = length,
      .inner = 1,
      .descending = true,
      .counts = counts,
      .k = k,
      .indices = order,
      .index_type = {GRT_SCALAR_SIGNED, sizeof *order},
  };
  return grt_run_sort(&sort, run->place, run->context);
}

grt_status grt_valid_counts_run(const grt_valid_counts_operands *operands,
                                const grt_view *const *outputs, grt_run_context *context) {
  grt_detection_plan plan;
  runner run;
  GRT_TRY(grt_valid_counts_plan(operands, &plan));
  GRT_TRY(begin(operands->data, &plan, outputs, context, &run));
  const grt_table table = table_of(operands->data, operands->score_index, operands->id_index);
  grt_pass pass = {
      .images = (size_t)operands->data->shape[0],
      .filter = {table, operands->score_threshold},
  };
  GRT_TRY(take(&run, &(request){&pass.choices, pass.images * table.rows * sizeof(int32_t)}, 1));
  GRT_TRY(run_pass(&run, &pass, GRT_PASS_CHOOSE_VALID, table.rows));
  const grt_pack_problem pack = {
      .images = pass.images,
      .items = table.rows,
      .length = table.rows,
      .choices = pass.choices,
      .counts = numbers_of(outputs[0]),
      .rows = outputs[1]->data,
      .packed = outputs[2]->data,
      .table = table,
  };
  return run_pack(&run, &pack);
}

// A bound on the valid counts. A GPU's own cannot be read without waiting for it.
static size_t most_valid_rows(const runner *run, const grt_pass *pass) {
  if (run->launchers && pass->images) return pass->rows.table.rows;
  size_t most = 0;
  for (size_t image = 0; image < pass->images; ++image) {
    const size_t count = grt_valid_count(&pass->rows, image);
    if (count > most) most = count;
  }
  return most;
}

// Adds to the kept ranks the background rows that survive, which suppression did not see.
static grt_status keep_uncovered(const runner *run, grt_pass *pass, size_t ranks, int32_t *merged) {
  grt_row_suppression *rows = &pass->rows;
  GRT_TRY(run_pass(run, pass, GRT_PASS_CHOOSE_UNCOVERED, ranks));
  rows->kept = (grt_numbers){merged, sizeof *merged};
  rows->kept_length = ranks;
  const grt_pack_problem pack = {
      .images = pass->images,
      .items = ranks,
      .length = ranks,
      .choices = pass->choices,
      .packed = merged,
      .counts = {rows->kept_counts, sizeof *rows->kept_counts},
  };
  return run_pack(run, &pack);
}

// Ranks the first `length` rows, and finds which of the best `ranks` are kept.
static grt_status suppress_rows(const runner *run, grt_pass *pass, size_t length, size_t ranks) {
  grt_row_suppression *rows = &pass->rows;
  const int size = rows->table.values.size;
  const bool has_ids = rows->table.id_column >= 0;
  const size_t images = pass->images, all_ranks = images * ranks;
  int32_t *merged;
  rows->scores.size = size;
  rows->kept.size = sizeof(int64_t);
  rows->kept_length = grt_lesser(rows->max_output, ranks);
  const request arrays[] = {
      {&pass->choices, all_ranks * sizeof *pass->choices},
      {&rows->counts, images * sizeof *rows->counts},
      {&rows->scores.data, images * length * (size_t)size},
      {&rows->order, all_ranks * sizeof *rows->order},
      {&rows->boxes, all_ranks * sizeof *rows->boxes},
      {&rows->priorities, all_ranks * sizeof *rows->priorities},
      {&rows->groups, has_ids && !rows->across_ids ? all_ranks * (size_t)size : 0},
      {&rows->kept.data, images * rows->kept_length * sizeof(int64_t)},
      {&rows->kept_counts, images * sizeof *rows->kept_counts},
      {&merged, has_ids && rows->across_ids ? all_ranks * sizeof *merged : 0},
  };
  GRT_TRY(take(run, arrays, GRT_COUNT_OF(arrays)));
  GRT_TRY(run_pass(run, pass, GRT_PASS_EXTRACT_SCORES, length));
  GRT_TRY(rank_scores(run, rows->scores, images, length, rows->counts, ranks, rows->order));
  GRT_TRY(run_pass(run, pass, GRT_PASS_GATHER_BOXES, ranks));
  const grt_scalar float32 = {GRT_SCALAR_FLOAT, sizeof(float)};
  const grt_nms_problem nms = {
      .images = images,
      .boxes_per_image = ranks,
      .classes = 1,
      .boxes = rows->boxes,
      .box_type = float32,
      .box_format = GRT_BOX_CORNERS,
      .images_per_box_set = 1,
      .scores = rows->priorities,
      .score_type = float32,
      .has_score_threshold = true,
      .score_threshold = 0,
      .groups = rows->groups,
      .group_size = size,
      .iou_threshold = rows->iou_threshold,
      .top_k = ranks,
      .max_output = rows->kept_length,
      .kept_indices = rows->kept.data,
      .kept_counts = rows->kept_counts,
  };
  GRT_TRY(grt_run_nms(&nms, run->place, run->context));
  return merged ? keep_uncovered(run, pass, ranks, merged) : GRT_OK;
}

static grt_row_suppression describe_rows(const grt_row_nms_operands *operands) {
  return (grt_row_suppression){
      .table = table_of(operands->data, operands->score_index, operands->id_index),
      .valid_counts = numbers_of(operands->valid_count),
      .box_column = (int)operands->coord_start,
      .across_ids = operands->force_suppress,
      .iou_threshold = lowered(operands->iou_threshold),
      .max_output = operands->max_output_size < 0 ? SIZE_MAX : (size_t)operands->max_output_size,
      .labels = operands->return_indices ? numbers_of(operands->indices) : (grt_numbers){0},
      .needs_leading_number = operands->invalid_to_bottom && !operands->return_indices,
  };
}

grt_status grt_row_nms_run(const grt_row_nms_operands *operands, const grt_view *const *outputs,
                           grt_run_context *context) {
  grt_detection_plan plan;
  runner run;
  GRT_TRY(grt_row_nms_plan(operands, &plan));
  GRT_TRY(begin(operands->data, &plan, outputs, context, &run));
  grt_pass pass = {.images = (size_t)operands->data->shape[0], .rows = describe_rows(operands)};
  const size_t length = most_valid_rows(&run, &pass);
  size_t ranks = length;
  if (operands->iou_threshold > 0) {
    if (operands->top_k > 0) ranks = grt_lesser(length, (size_t)operands->top_k);
    if (operands->max_output_size == 0) ranks = 0;
    if (ranks) GRT_TRY(suppress_rows(&run, &pass, length, ranks));
  } else {
    GRT_TRY(take(&run, &(request){&pass.choices, pass.images * ranks * sizeof(int32_t)}, 1));
  }
  GRT_TRY(run_pass(&run, &pass, GRT_PASS_CHOOSE_SURVIVORS, ranks));
  grt_pack_problem pack = {
      .images = pass.images,
      .items = ranks,
      .length = pass.rows.table.rows,
      .choices = pass.choices,
      .table = pass.rows.table,
  };
  if (operands->return_indices) {
    pack.packed = outputs[0]->data;
    pack.counts = numbers_of(outputs[1]);
  } else {
    pack.rows = outputs[0]->data;
    pack.keep_gaps = !operands->invalid_to_bottom;
  }
  return run_pack(&run, &pack);
}

// Finds each list's kept boxes and, if there is room for it, its tail.
static grt_status suppress_classes(const runner *run, const grt_class_nms_operands *operands,
                                   grt_pass *pass) {
  const grt_class_suppression *lists = &pass->classes;
  const grt_nms_problem nms = {
      .images = pass->images,
      .boxes_per_image = lists->boxes,
      .classes = 1,
      .boxes = operands->boxes->data,
      .box_type = {GRT_SCALAR_FLOAT, numbers_of(operands->boxes).size},
      .box_format = GRT_BOX_ANY_CORNERS,
      .images_per_box_set = lists->classes,
      .scores = lists->scores.data,
      .score_type = {GRT_SCALAR_FLOAT, lists->scores.size},
      .has_score_threshold = true,
      .score_threshold = fmaxf(operands->score_threshold, 0),
      .iou_threshold = lowered(operands->iou_threshold),
      .top_k = lists->boxes,
      .max_output = lists->limit,
      .kept_indices = lists->kept,
      .kept_counts = lists->kept_counts,
  };
  GRT_TRY(grt_run_nms(&nms, run->place, run->context));
  if (!lists->tail_scores) return GRT_OK;
  GRT_TRY(run_pass(run, pass, GRT_PASS_MASK_TAILS, lists->boxes));
  return rank_scores(run, (grt_numbers){lists->tail_scores, lists->scores.size}, pass->images,
                     lists->boxes, NULL, lists->limit, lists->tail_order);
}

static grt_class_suppression describe_classes(const grt_class_nms_operands *operands,
                                              const grt_view *const *outputs) {
  const size_t boxes = (size_t)operands->scores->shape[2];
  const int64_t most = operands->max_output_boxes_per_class;
  const size_t limit = most > 0 ? grt_lesser((size_t)most, boxes) : boxes;
  return (grt_class_suppression){
      .scores = numbers_of(operands->scores),
      .classes = (size_t)operands->scores->shape[1],
      .boxes = boxes,
      .limit = operands->iou_threshold > 0 ? limit : 0,
      // TVM marks a suppressed box with a score of -1, and so selects none that is as low.
      .tail_threshold = fmaxf(operands->score_threshold, -1),
      .out_indices = outputs[0]->data,
      .out_scores = operands->tensorflow_format ? outputs[1]->data : NULL,
  };
}

grt_status grt_class_nms_run(const grt_class_nms_operands *operands, const grt_view *const *outputs,
                             grt_run_context *context) {
  grt_detection_plan plan;
  runner run;
  GRT_TRY(grt_class_nms_plan(operands, &plan));
  GRT_TRY(begin(operands->scores, &plan, outputs, context, &run));
  const size_t batch = (size_t)operands->scores->shape[0];
  grt_pass pass = {.classes = describe_classes(operands, outputs)};
  grt_class_suppression *lists = &pass.classes;
  pass.images = batch * lists->classes;
  const size_t scores = pass.images * lists->boxes, places = pass.images * lists->limit;
  const bool has_tails = places && lists->tail_threshold < 0;
  const request arrays[] = {
      {&pass.choices, places * sizeof *pass.choices},
      {&lists->kept, places * sizeof *lists->kept},
      {&lists->kept_counts, places ? pass.images * sizeof *lists->kept_counts : 0},
      {&lists->tail_scores, has_tails ? scores * (size_t)lists->scores.size : 0},
      {&lists->tail_order, has_tails ? places * sizeof *lists->tail_order : 0},
      {&lists->selected, scores * sizeof *lists->selected},
  };
  GRT_TRY(take(&run, arrays, GRT_COUNT_OF(arrays)));
  if (places) GRT_TRY(suppress_classes(&run, operands, &pass));
  GRT_TRY(run_pass(&run, &pass, GRT_PASS_CHOOSE_SELECTED, lists->limit));
  // TensorFlow's form packs each image's lists together, and ONNX's those of the whole batch.
  const size_t lists_together = operands->tensorflow_format ? lists->classes : pass.images;
  const grt_pack_problem pack = {
      .images = operands->tensorflow_format ? batch : 1,
      .items = lists_together * lists->limit,
      .length = lists_together * lists->boxes,
      .choices = pass.choices,
      .packed = lists->selected,
      .counts = numbers_of(outputs[plan.count - 1]),
  };
  GRT_TRY(run_pack(&run, &pack));
  return run_pass(&run, &pass, GRT_PASS_WRITE_SELECTED, lists->boxes);
}
