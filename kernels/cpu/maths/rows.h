// Activations and softmax over rows of floats. functions.h has the same functions for one vector.
#ifndef GRT_KERNELS_CPU_MATHS_ROWS_H
#define GRT_KERNELS_CPU_MATHS_ROWS_H

#include "kernels/cpu/family.h"
#include "kernels/elementwise.h"

// A row may have any length, and `out` may be `row` itself.
typedef struct {
  void (*activate)(grt_activation activation, const float *row, size_t count, float *out);
  // A row with NaN or +infinity, or with only -infinity, gives NaN throughout.
  void (*softmax)(const float *row, size_t count, float *out);
  void (*log_softmax)(const float *row, size_t count, float *out);
} grt_cpu_row_loops;

// Get them with GRT_LOOPS_IN_USE(row_loops), or from another family with LOOPS_OF(row_loops).
GRT_DECLARE_LOOPS(grt_cpu_row_loops, row_loops);

#endif
