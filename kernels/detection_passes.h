// What each pass of detection.h does to one item. These are TVM's rules, shared by CPU and GPU.
#ifndef GRT_KERNELS_DETECTION_PASSES_H
#define GRT_KERNELS_DETECTION_PASSES_H

#include "kernels/detection.h"
#include "kernels/sort_key.h"

GRT_KERNEL_INLINE double grt_float_at(grt_numbers floats, size_t i) {
  return grt_load_float(floats.data, floats.size, i);
}

GRT_KERNEL_INLINE int64_t grt_integer_at(grt_numbers integers, size_t i) {
  return integers.size == 4 ? ((const int32_t *)integers.data)[i]
                            : ((const int64_t *)integers.data)[i];
}

GRT_KERNEL_INLINE uint64_t grt_minus_one_bits(int size) {
  return size == 2 ? 0xBC00 : size == 4 ? 0xBF800000 : 0xBFF0000000000000;
}

// Where a row starts among the table's values.
GRT_KERNEL_INLINE size_t grt_row_start(const grt_table *table, size_t image, size_t row) {
  return (image * table->rows + row) * table->columns;
}

GRT_KERNEL_INLINE double grt_cell(const grt_table *table, size_t start, int column) {
  return grt_float_at(table->values, start + (size_t)column);
}

GRT_KERNEL_INLINE uint64_t grt_cell_bits(const grt_table *table, size_t start, int column) {
  return grt_load_bits(table->values.data, table->values.size, start + (size_t)column);
}

// Whether the row's id is negative or NaN.
GRT_KERNEL_INLINE bool grt_is_background(const grt_table *table, size_t start) {
  return table->id_column >= 0 && !(grt_cell(table, start, table->id_column) >= 0);
}

// get_valid_counts

GRT_KERNEL_INLINE int32_t grt_choose_valid(const grt_pass *pass, size_t image, size_t row) {
  const grt_table *table = &pass->filter.table;
  const size_t start = grt_row_start(table, image, row);
  const bool passes = grt_cell(table, start, table->score_column) > pass->filter.score_threshold;
  return passes && !grt_is_background(table, start) ? (int32_t)row : -1;
}

// non_max_suppression

GRT_KERNEL_INLINE size_t grt_valid_count(const grt_row_suppression *nms, size_t image) {
  const int64_t count = grt_integer_at(nms->valid_counts, image);
  return count < 0 ? 0 : (size_t)count < nms->table.rows ? (size_t)count : nms->table.rows;
}

GRT_KERNEL_INLINE void grt_extract_score(const grt_pass *pass, size_t image, size_t row) {
  const grt_row_suppression *nms = &pass->rows;
  const size_t count = grt_valid_count(nms, image);
  if (row == 0) nms->counts[image] = (int32_t)count;
  if (row >= count) return;
  const size_t start = grt_row_start(&nms->table, image, row);
  grt_store_bits(nms->scores.data, nms->scores.size, image * pass->items + row,
                 grt_cell_bits(&nms->table, start, nms->table.score_column));
}

GRT_KERNEL_INLINE size_t grt_ranked_row(const grt_pass *pass, size_t image, size_t rank) {
  return pass->rows.order ? (size_t)pass->rows.order[image * pass->items + rank] : rank;
}

// Only rows with a score above 0 can be suppressed, and count towards the limit.
GRT_KERNEL_INLINE bool grt_competes(const grt_table *table, size_t start) {
  return grt_cell(table, start, table->score_column) > 0;
}

// A background row suppresses nothing. Among its own id it is therefore safe, and takes part with
// an empty box. Across ids it can be suppressed, so it is left out here, for grt_choose_uncovered.
GRT_KERNEL_INLINE void grt_gather_box(const grt_pass *pass, size_t image, size_t rank) {
  const grt_row_suppression *nms = &pass->rows;
  const grt_table *table = &nms->table;
  grt_box box = {0, 0, 0, 0};
  uint64_t group = 0;
  bool takes_part = false;
  if (rank < grt_valid_count(nms, image)) {
    const size_t start = grt_row_start(table, image, grt_ranked_row(pass, image, rank));
    const bool is_background = grt_is_background(table, start);
    takes_part = grt_competes(table, start) && !(is_background && nms->across_ids);
    if (!is_background || nms->across_ids) {
      const int x = nms->box_column;
      box = grt_box_make((float)grt_cell(table, start, x), (float)grt_cell(table, start, x + 1),
                         (float)grt_cell(table, start, x + 2), (float)grt_cell(table, start, x + 3),
                         GRT_BOX_ANY_CORNERS);
    }
    // Without its sign, so that -0 and +0 are one id.
    if (nms->groups) {
      group = grt_cell_bits(table, start, table->id_column) & (grt_top_bit(table->values.size) - 1);
    }
  }
  const size_t i = image * pass->items + rank;
  nms->boxes[i] = box;
  nms->priorities[i] = takes_part ? (float)(pass->items - rank) : 0;
  if (nms->groups) grt_store_bits(nms->groups, table->values.size, i, group);
}

GRT_KERNEL_INLINE size_t grt_kept_rank(const grt_row_suppression *nms, size_t image, size_t i) {
  return (size_t)grt_integer_at(nms->kept, image * nms->kept_length + i);
}

// Whether `rank` was kept, and how many better ranks were.
GRT_KERNEL_INLINE bool grt_find_kept(const grt_row_suppression *nms, size_t image, size_t rank,
                                     size_t *out_before) {
  const size_t count = (size_t)nms->kept_counts[image];
  size_t low = 0, high = count;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (grt_kept_rank(nms, image, middle) < rank) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  *out_before = low;
  return low < count && grt_kept_rank(nms, image, low) == rank;
}

// Chooses the kept ranks, and those of background rows that no better kept box overlaps.
GRT_KERNEL_INLINE int32_t grt_choose_uncovered(const grt_pass *pass, size_t image, size_t rank) {
  const grt_row_suppression *nms = &pass->rows;
  if (rank >= grt_valid_count(nms, image)) return -1;
  size_t before;
  if (grt_find_kept(nms, image, rank, &before)) return (int32_t)rank;
  const size_t start = grt_row_start(&nms->table, image, grt_ranked_row(pass, image, rank));
  if (!grt_competes(&nms->table, start) || !grt_is_background(&nms->table, start)) return -1;
  const grt_box *boxes = nms->boxes + image * pass->items;
  if (!grt_box_is_solid(boxes[rank])) return (int32_t)rank;
  for (size_t i = 0; i < before; ++i) {
    const grt_box kept = boxes[grt_kept_rank(nms, image, i)];
    if (grt_box_is_solid(kept) && grt_boxes_overlap(kept, boxes[rank], nms->iou_threshold)) {
      return -1;
    }
  }
  return (int32_t)rank;
}

GRT_KERNEL_INLINE int32_t grt_choose_survivor(const grt_pass *pass, size_t image, size_t rank) {
  const grt_row_suppression *nms = &pass->rows;
  if (rank >= grt_valid_count(nms, image)) return -1;
  const size_t row = grt_ranked_row(pass, image, rank);
  const size_t start = grt_row_start(&nms->table, image, row);
  if (nms->order) {
    size_t before;
    const bool is_kept = grt_find_kept(nms, image, rank, &before);
    if (before >= nms->max_output || (!is_kept && grt_competes(&nms->table, start))) return -1;
  }
  if (nms->needs_leading_number && !(grt_cell(&nms->table, start, 0) >= 0)) return -1;
  if (!nms->labels.data) return (int32_t)row;
  return (int32_t)grt_integer_at(nms->labels, image * nms->table.rows + row);
}

// all_class_non_max_suppression

GRT_KERNEL_INLINE bool grt_is_in_tail(const grt_class_suppression *nms, size_t position) {
  const double score = grt_float_at(nms->scores, position);
  return score > nms->tail_threshold && score <= 0;
}

GRT_KERNEL_INLINE void grt_mask_tail(const grt_class_suppression *nms, size_t position) {
  const int size = nms->scores.size;
  grt_store_bits(nms->tail_scores, size, position,
                 grt_is_in_tail(nms, position) ? grt_load_bits(nms->scores.data, size, position)
                                               : grt_top_bit(size) | grt_infinity_bits(size));
}

// Chooses the position in the scores of a list's i-th selection.
GRT_KERNEL_INLINE int32_t grt_choose_selected(const grt_class_suppression *nms, size_t list,
                                              size_t i) {
  const size_t kept_count = (size_t)nms->kept_counts[list];
  const size_t first = list * nms->boxes;
  if (i < kept_count) return (int32_t)(first + (size_t)nms->kept[list * nms->limit + i]);
  if (!nms->tail_order) return -1;
  const size_t position = first + (size_t)nms->tail_order[list * nms->limit + i - kept_count];
  return grt_is_in_tail(nms, position) ? (int32_t)position : -1;
}

GRT_KERNEL_INLINE void grt_write_selected(const grt_class_suppression *nms, size_t i) {
  const int32_t position = nms->selected[i];
  const int64_t padding = nms->out_scores ? 0 : -1;
  int64_t image = padding, class_id = padding, box = padding;
  if (position >= 0) {
    const uint32_t list = (uint32_t)position / (uint32_t)nms->boxes;
    image = list / (uint32_t)nms->classes;
    class_id = list % (uint32_t)nms->classes;
    box = (uint32_t)position % (uint32_t)nms->boxes;
  }
  int64_t *row = nms->out_indices + i * (nms->out_scores ? 2 : 3);
  if (nms->out_scores) {
    nms->out_scores[i] = position >= 0 ? (float)grt_float_at(nms->scores, (size_t)position) : 0;
  } else {
    *row++ = image;
  }
  row[0] = class_id;
  row[1] = box;
}

// `kind` is the pass's own. It is apart so that a caller can make it a constant.
GRT_KERNEL_INLINE void grt_pass_item(grt_pass_kind kind, const grt_pass *pass, size_t image,
                                     size_t item) {
  const size_t i = image * pass->items + item;
  switch (kind) {
    case GRT_PASS_CHOOSE_VALID:
      pass->choices[i] = grt_choose_valid(pass, image, item);
      break;
    case GRT_PASS_EXTRACT_SCORES:
      grt_extract_score(pass, image, item);
      break;
    case GRT_PASS_GATHER_BOXES:
      grt_gather_box(pass, image, item);
      break;
    case GRT_PASS_CHOOSE_UNCOVERED:
      pass->choices[i] = grt_choose_uncovered(pass, image, item);
      break;
    case GRT_PASS_CHOOSE_SURVIVORS:
      pass->choices[i] = grt_choose_survivor(pass, image, item);
      break;
    case GRT_PASS_MASK_TAILS:
      grt_mask_tail(&pass->classes, i);
      break;
    case GRT_PASS_CHOOSE_SELECTED:
      pass->choices[i] = grt_choose_selected(&pass->classes, image, item);
      break;
    case GRT_PASS_WRITE_SELECTED:
      grt_write_selected(&pass->classes, i);
      break;
  }
}

#endif
