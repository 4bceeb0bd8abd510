// The steps that TVM's detection operators take around sorting (sort.h) and suppression (nms.h).
//
// There are two kinds. A pass does one small thing to each item of each image, as defined for both
// devices in detection_passes.h. A pack moves the items that a pass chose to the front.
// All arrays are dense, and none has more than INT32_MAX elements.
#ifndef GRT_KERNELS_DETECTION_H
#define GRT_KERNELS_DETECTION_H

#include <stdbool.h>

#include "kernels/box.h"
#include "kernels/launch.h"
#include "kernels/scalar.h"
#include "kernels/sort.h"

#ifdef __cplusplus
extern "C" {
#endif

// An array of floats or of signed integers, of `size` bytes each.
typedef struct {
  void *data;
  int size;
} grt_numbers;

// Detections: [images, rows, columns] floats.
typedef struct {
  grt_numbers values;
  size_t rows, columns;
  int score_column;
  int id_column;  // Negative if there is none.
} grt_table;

// get_valid_counts.
typedef struct {
  grt_table table;
  float score_threshold;
} grt_row_filter;

// non_max_suppression. A row's rank is its place in the order of falling scores.
typedef struct {
  grt_table table;
  grt_numbers valid_counts;  // [images]
  int box_column;
  bool across_ids;
  float iou_threshold;  // As grt_boxes_overlap takes it.
  size_t max_output;
  grt_numbers labels;         // Optional, [images, rows]: chosen in place of the rows' positions.
  bool needs_leading_number;  // Choose only rows whose column 0 is at least 0.

  // What the sort reads and writes. Without an order, nothing is ranked or suppressed.
  int32_t *counts;     // [images]: the valid counts, clamped to the rows.
  grt_numbers scores;  // [images, the most rows counted]
  int32_t *order;      // [images, ranks]: the row of each rank.

  // What suppression reads, [images, ranks], and writes.
  grt_box *boxes;
  float *priorities;  // Above 0 for the ranks that take part.
  void *groups;       // Optional; of the table's element size.
  grt_numbers kept;   // [images, kept_length]: ranks, in rising order.
  size_t kept_length;
  int64_t *kept_counts;
} grt_row_suppression;

// all_class_non_max_suppression. A list is one class of one image.
//
// Scores that are not above 0 are never suppressed, so those that pass the threshold are only
// sorted, and follow the kept ones as the list's tail.
typedef struct {
  grt_numbers scores;  // [lists, boxes]
  size_t classes, boxes;
  size_t limit;  // For each list; at most `boxes`.

  int64_t *kept;  // [lists, limit]
  int64_t *kept_counts;

  float tail_threshold;
  void *tail_scores;    // Optional. `scores`, with -infinity for all that are not in a tail.
  int32_t *tail_order;  // With them. [lists, limit]

  int32_t *selected;     // Positions in `scores`, packed and then -1; as many as it has.
  int64_t *out_indices;  // Rows of (image, class, box), or of (class, box) if scores are wanted.
  float *out_scores;     // Optional.
} grt_class_suppression;

// Beside each: the member of grt_pass that it uses, and what its images and items are.
typedef enum {
  GRT_PASS_CHOOSE_VALID,      // filter: images, rows
  GRT_PASS_EXTRACT_SCORES,    // rows: images, the most rows counted
  GRT_PASS_GATHER_BOXES,      // rows: images, ranks
  GRT_PASS_CHOOSE_UNCOVERED,  // rows: images, ranks
  GRT_PASS_CHOOSE_SURVIVORS,  // rows: images, ranks
  GRT_PASS_MASK_TAILS,        // classes: lists, boxes
  GRT_PASS_CHOOSE_SELECTED,   // classes: lists, limit
  GRT_PASS_WRITE_SELECTED,    // classes: lists, boxes
} grt_pass_kind;

typedef struct {
  grt_pass_kind kind;
  size_t images, items;  // Neither is 0.
  int32_t *choices;      // [images, items], from the passes that choose. -1 is "not this item".
  union {
    grt_row_filter filter;
    grt_row_suppression rows;
    grt_class_suppression classes;
  };
} grt_pass;

// Writes each image's choices that are not negative, in order, and then -1 up to `length`.
typedef struct {
  size_t images;         // Not 0.
  size_t items, length;  // items <= length
  const int32_t *choices;
  bool keep_gaps;  // Leave every choice in its place, negative or not.

  // Each output is optional.
  int32_t *packed;     // [images, length]
  grt_numbers counts;  // [images]
  void *rows;          // [images, length, columns]: the chosen rows of `table`, and rows of -1.
  grt_table table;
} grt_pack_problem;

void grt_cpu_pass(const grt_pass *pass, const grt_parallel_for *parallel);

// `scratch` is aligned to 4 bytes.
size_t grt_cpu_pack_scratch(const grt_pack_problem *pack);
void grt_cpu_pack(const grt_pack_problem *pack, void *scratch, const grt_parallel_for *parallel);

// Launchers: see launch.h, and call them through cuda/launchers.h.
grt_launch_result grt_cuda_pass(const grt_pass *pass, void *stream);

size_t grt_cuda_pack_scratch(const grt_pack_problem *pack);
grt_launch_result grt_cuda_pack(const grt_pack_problem *pack, void *scratch, void *stream);

#ifdef __cplusplus
}
#endif

#endif
