// The steps that TVM's detection operators take around sorting (sort.h) and suppression (nms.h).
//
// There are two kinds. A pass does one small thing to each item of each image, as defined for both
// devices through detection_passes.h. A pack moves the items that a pass chose to the front.
// All arrays are dense, and none has more than INT32_MAX elements.
#ifndef GRT_KERNELS_DETECTION_H
#define GRT_KERNELS_DETECTION_H

#include <stdbool.h>

#include "kernels/box.h"
#include "kernels/launch.h"
#include "kernels/nms.h"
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

// Two kinds of setting. Each is its `value`, unless there is a tensor of one element to read it
// from.
typedef struct {
  float value;
  const float *tensor;
} grt_threshold;

typedef struct {
  int64_t value;  // Negative for no limit.
  grt_numbers tensor;
  bool zero_is_none;
} grt_limit;

// What a row does whose id is negative or NaN.
typedef enum {
  GRT_BACKGROUND_YIELDS,    // It removes no other, but can be removed across ids.
  GRT_BACKGROUND_INERT,     // It neither removes nor is removed.
  GRT_BACKGROUND_COMPETES,  // As any other. NaN equals no id.
} grt_background;

// What becomes of the ranked rows.
typedef enum {
  GRT_ROWS_SURVIVE,  // Those that are removed, or come after the limit, are not chosen.
  GRT_ROWS_MARKED,  // All are chosen. GRT_PASS_FINISH_ROWS gives the removed an id and score of -1.
  GRT_ROWS_LISTED,  // Survivors above -1 are chosen. That pass cuts them at the limit, and labels
                    // them.
} grt_row_outcome;

// non_max_suppression. A row's rank is its place in the order of falling scores.
typedef struct {
  grt_table table;
  grt_numbers valid_counts;  // [images]
  size_t ranks;              // The most that remain after top_k.
  int box_column;
  grt_box_format box_format;
  grt_background background;
  bool across_ids;
  grt_threshold iou_threshold;  // As TVM takes it.
  grt_rounding rounding;
  grt_limit max_output;
  grt_row_outcome outcome;
  grt_numbers labels;         // Optional, [images, rows]: given in place of the rows' positions.
  bool needs_leading_number;  // Choose only rows whose column 0 is at least 0.
  bool ranks_all_rows;        // Those past the valid count too. So many still remain.
  bool rest_is_blank;   // The rows past the valid count stand for rows of -1, and are not read.
  bool copies_if_idle;  // With no valid row or no threshold, the rows stay as they are.

  // What the sort reads and writes. Without an order, nothing is ranked or suppressed.
  int32_t *counts;     // [images]: how many rows are sorted.
  grt_numbers scores;  // [images, the most rows sorted]
  int32_t *order;      // [images, ranks]: the row of each rank.

  // What suppression reads, [images, ranks], and writes.
  grt_late_settings *late;  // Optional.
  grt_box *boxes;
  float *priorities;  // Above 0 for the ranks that take part.
  void *groups;       // Optional; of the table's element size.
  grt_numbers kept;   // [images, kept_length]: ranks, in rising order.
  size_t kept_length;
  int64_t *kept_counts;

  // What the pack has written, for GRT_PASS_FINISH_ROWS.
  void *out_rows;
  int32_t *out_positions, *out_counts;
} grt_row_suppression;

// all_class_non_max_suppression. A list is one class of one image.
//
// Scores that are not above 0 are never suppressed, so those that pass the threshold are only
// sorted, and follow the kept ones as the list's tail.
typedef struct {
  grt_numbers scores;  // [lists, boxes]
  size_t classes, boxes;
  grt_threshold iou_threshold, score_threshold;  // As TVM takes them.
  grt_limit max_output;
  size_t limit;             // A bound on that, at most `boxes`.
  grt_late_settings *late;  // Optional.

  int64_t *kept;  // [lists, limit]
  int64_t *kept_counts;

  void *tail_scores;     // Optional. `scores`, with -infinity for all that are not in a tail.
  int32_t *tail_counts;  // With them. [lists]: how many of those need sorting.
  int32_t *tail_order;   // [lists, limit]

  int32_t *selected;     // Positions in `scores`, packed and then -1; as many as it has.
  int64_t *out_indices;  // Rows of (image, class, box), or of (class, box) if scores are wanted.
  float *out_scores;     // Optional.
  bool skips_padding;    // The rows past the selections are left as they are.
} grt_class_suppression;

// Beside each: the member of grt_pass that it uses, and what its images and items are.
typedef enum {
  GRT_PASS_EXTRACT_SCORES,    // rows: images, the most rows sorted
  GRT_PASS_GATHER_BOXES,      // rows: images, ranks
  GRT_PASS_CHOOSE_UNCOVERED,  // rows: images, ranks
  GRT_PASS_CHOOSE_SURVIVORS,  // rows: images, ranks
  GRT_PASS_FINISH_ROWS,       // rows: images, any number
  GRT_PASS_MASK_TAILS,        // classes: lists, boxes
  GRT_PASS_CHOOSE_SELECTED,   // classes: lists, limit
  GRT_PASS_WRITE_SELECTED,    // classes: lists, boxes
  GRT_PASS_KINDS,
} grt_pass_kind;

typedef struct {
  grt_pass_kind kind;
  size_t images, items;  // Neither is 0.
  int32_t *choices;      // [images, items], from the passes that choose. -1 is "not this item".
  union {
    grt_row_suppression rows;
    grt_class_suppression classes;
  };
} grt_pass;

// Writes each image's choices that are not negative, in order, and then -1 up to `length`.
typedef struct {
  size_t images;         // Not 0.
  size_t items, length;  // items <= length
  // Without choices, those are the rows of `table` whose score is above the threshold and whose id
  // is at least 0.
  const int32_t *choices;
  grt_threshold score_threshold;
  bool keep_gaps;      // Leave every choice in its place, negative or not.
  bool skips_padding;  // Leave the places after the choices as they are.

  // Each output is optional.
  int32_t *packed;     // [images, length]
  grt_numbers counts;  // [images]
  void *rows;          // [images, length, columns]: the chosen rows of `table`, and rows of -1.
  grt_table table;
} grt_pack_problem;

void grt_cpu_pass(const grt_pass *pass, const grt_parallel_for *parallel);

// `scratch` is aligned to 8 bytes.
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
