// TVM's detection operators, on either device. docs/tvm-ops.md has their rules.
//
// Fields and messages use the names of TVM's arguments. Tensors are compact, on one device, and do
// not overlap. Each operator has a `_plan`, which checks the operands and says what the outputs
// must be, and a `_run`, which checks all that again and writes every element of every output.
#ifndef GRT_OPS_DETECTION_H
#define GRT_OPS_DETECTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "device/view.h"
#include "ops/op.h"

#define GRT_DETECTION_MAX_OUTPUTS 3

typedef struct {
  grt_dtype dtype;
  int rank;
  int64_t shape[3];
} grt_output_form;

typedef struct {
  int count;
  grt_output_form outputs[GRT_DETECTION_MAX_OUTPUTS];
} grt_detection_plan;

// get_valid_counts
typedef struct {
  const grt_view *data;
  float score_threshold;
  int64_t id_index, score_index;
} grt_valid_counts_operands;

GRT_MUST_USE grt_status grt_valid_counts_plan(const grt_valid_counts_operands *operands,
                                              grt_detection_plan *out_plan);
GRT_MUST_USE grt_status grt_valid_counts_run(const grt_valid_counts_operands *operands,
                                             const grt_view *const *outputs,
                                             grt_run_context *context);

// non_max_suppression
typedef struct {
  const grt_view *data, *valid_count;
  const grt_view *indices;  // read only with `return_indices`
  float iou_threshold;
  int64_t max_output_size, top_k;
  int64_t coord_start, score_index, id_index;
  bool force_suppress, return_indices, invalid_to_bottom;
} grt_row_nms_operands;

GRT_MUST_USE grt_status grt_row_nms_plan(const grt_row_nms_operands *operands,
                                         grt_detection_plan *out_plan);
GRT_MUST_USE grt_status grt_row_nms_run(const grt_row_nms_operands *operands,
                                        const grt_view *const *outputs, grt_run_context *context);

// all_class_non_max_suppression
typedef struct {
  const grt_view *boxes, *scores;
  int64_t max_output_boxes_per_class;
  float iou_threshold, score_threshold;
  bool tensorflow_format;  // rather than ONNX's
} grt_class_nms_operands;

GRT_MUST_USE grt_status grt_class_nms_plan(const grt_class_nms_operands *operands,
                                           grt_detection_plan *out_plan);
GRT_MUST_USE grt_status grt_class_nms_run(const grt_class_nms_operands *operands,
                                          const grt_view *const *outputs, grt_run_context *context);

#endif
