// The sorting operators. kernels/sort.h defines the order.
//
// Tensors are compact, on one device, and do not overlap. Types and shapes are checked first.
#ifndef GRT_OPS_SORT_H
#define GRT_OPS_SORT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "device/view.h"
#include "kernels/sort.h"
#include "ops/op.h"

typedef struct {
  const grt_view *data;
  int64_t axis;  // negative counts from the end
  bool descending;
  // Optional: an int32 for each row. Only that many of its elements are sorted; the rest stay put.
  const grt_view *counts;
  // The outputs' extent along the axis, or 0 for the data's. What the data cannot fill is zeros.
  int64_t k;
  const grt_view *values;   // optional
  const grt_view *indices;  // optional; integers, float32 or float64
} grt_sort_operands;

GRT_MUST_USE grt_status grt_sort_on_cpu(const grt_sort_operands *operands,
                                        grt_run_context *context);

GRT_MUST_USE grt_status grt_sort_on_gpu(const grt_sort_operands *operands,
                                        grt_run_context *context);

// Runs a problem that is known to be right, whose arrays are at `place`. They may be empty.
GRT_MUST_USE grt_status grt_run_sort(const grt_sort_problem *sort, grt_place place,
                                     grt_run_context *context);

// Four vectors of one length.
typedef struct {
  const grt_view *keys;
  const grt_view *values;
  bool wrap_negative;  // first add the length to negative keys
  const grt_view *sorted_keys;
  const grt_view *sorted_values;
} grt_sort_by_key_operands;

// Ascending.
GRT_MUST_USE grt_status grt_sort_by_key_on_gpu(const grt_sort_by_key_operands *operands,
                                               grt_run_context *context);

#endif
