// How the passes and packs of detection.h read tables and settings.
#ifndef GRT_KERNELS_DETECTION_READS_H
#define GRT_KERNELS_DETECTION_READS_H

#include "kernels/detection.h"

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

// As many of those as fill 8 bytes.
GRT_KERNEL_INLINE uint64_t grt_minus_ones_bits(int size) {
  const uint64_t repeats = size == 2 ? 0x0001000100010001 : size == 4 ? 0x0000000100000001 : 1;
  return grt_minus_one_bits(size) * repeats;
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

GRT_KERNEL_INLINE float grt_threshold_value(grt_threshold threshold) {
  return threshold.tensor ? *threshold.tensor : threshold.value;
}

GRT_KERNEL_INLINE int32_t grt_choice_of(const grt_pack_problem *pack, size_t image, size_t item) {
  if (pack->choices) return pack->choices[image * pack->items + item];
  const grt_table *table = &pack->table;
  const size_t start = grt_row_start(table, image, item);
  const bool passes =
      grt_cell(table, start, table->score_column) > grt_threshold_value(pack->score_threshold);
  return passes && !grt_is_background(table, start) ? (int32_t)item : -1;
}

// No count reaches the value that stands for no limit.
GRT_KERNEL_INLINE size_t grt_limit_value(grt_limit limit) {
  const int64_t value = limit.tensor.data ? grt_integer_at(limit.tensor, 0) : limit.value;
  const bool is_none = value < 0 || value > INT32_MAX || (value == 0 && limit.zero_is_none);
  return is_none ? UINT32_MAX : (size_t)value;
}

// TVM suppresses where IoU >= threshold, and nms.h where it is above its own. At a threshold that
// is not above 0, TVM's loop keeps nothing.
GRT_KERNEL_INLINE grt_late_settings grt_suppression_settings(grt_threshold iou_threshold,
                                                             float score_threshold,
                                                             grt_limit limit) {
  const float iou = grt_threshold_value(iou_threshold);
  const grt_late_settings settings = {iou > 0 ? fminf(nextafterf(iou, 0), 1) : 1,
                                      score_threshold < 0 ? 0 : score_threshold,
                                      iou > 0 ? (uint32_t)grt_limit_value(limit) : 0};
  return settings;
}

#endif
