// The family of inner loops (kernels/cpu/family.h) behind dense.h. Steps count floats.
#ifndef GRT_KERNELS_CPU_DENSE_LOOPS_H
#define GRT_KERNELS_CPU_DENSE_LOOPS_H

#include "kernels/cpu/dense/dense.h"
#include "kernels/taps.h"

// Part of a matrix.
typedef struct {
  float *data;
  size_t rows, columns, step;
} grt_block;

// One row of an output image, in which each channel depends on the same channel of the input.
typedef struct {
  const grt_window_axis *across;
  // These two are at the first of the window's rows that is in the image. Pooling has no weights.
  const float *pixels, *weights;
  size_t rows, row_step;  // of those in the image
  grt_block output;       // a row for each pixel; its step is also that of pixels and weights
  const float *bias;      // for a convolution, or NULL
  float least, most;      // what a convolution's results are clipped to
  size_t counted_rows;    // for a mean
  grt_span counted_columns;
} grt_window_row;

// Along each axis, so many inputs and taps give so many outputs.
enum { GRT_WINOGRAD_INPUTS = 6, GRT_WINOGRAD_TAPS = 3, GRT_WINOGRAD_OUTPUTS = 4 };

// A few rows and columns of an image.
typedef struct {
  size_t corner;  // which wraps around, if it lies before the image
  size_t row_step, pixel_step, channels;
  uint64_t rows, columns;  // a bit for each that is in the image
} grt_square;

typedef struct {
  bool has_vectors;

  // `block` lies in `output`, whose rows are as long as its step.
  void (*finish)(const grt_epilogue *epilogue, const float *output, grt_block block);
  // With a step of 0, one row serves all.
  void (*copy)(grt_block block, const float *from, size_t from_step);
  void (*clear)(grt_block block);
  // Each row is first multiplied by the row `factors`, unless that is NULL.
  void (*add)(grt_block block, const float *from, size_t from_step, const float *factors);
  // For these two b is not transposed. The first reads it once, in order, and `k` may be 0.
  void (*multiply_thin)(const grt_matrix_product *product);
  void (*multiply_small)(const grt_matrix_product *product);

  void (*convolve_row)(const grt_window_row *row);
  void (*max_row)(const grt_window_row *row);
  void (*mean_row)(const grt_window_row *row);

  // Each writes or reads a row of channels in each of the planes of conv_by_winograd.c.
  void (*transform_inputs)(const float *image, grt_square square, float *planes, size_t plane_step);
  void (*transform_weights)(const float *weights, size_t tap_step, size_t channels, float *planes,
                            size_t plane_step);
  void (*transform_sums)(const float *planes, size_t plane_step, grt_square square, float *image);
} grt_cpu_dense_loops;

GRT_DECLARE_LOOPS(grt_cpu_dense_loops, dense_loops);

// Chooses between the BLAS and the loops above. Here `k` may be 0.
void grt_dense_multiply(const grt_cpu_dense_loops *loops, const grt_dense_host *host,
                        const grt_matrix_product *product);

#endif
