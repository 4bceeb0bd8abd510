// The work of the kernels that move, index and reduce arrays, and its launchers. The CPU's kernels
// are in cpu/array/, whose headers say what each computes.
#ifndef GRT_KERNELS_ARRAY_H
#define GRT_KERNELS_ARRAY_H

#include "kernels/complaint.h"
#include "kernels/elementwise.h"

#ifdef __cplusplus
extern "C" {
#endif

// Joins matrices side by side.
typedef struct {
  size_t rows, row_bytes;
  size_t part_count;
  const size_t *part_bytes;  // Of a row of each.
} grt_concat;

typedef enum { GRT_PAD_CONSTANT, GRT_PAD_EDGE, GRT_PAD_REFLECT, GRT_PAD_WRAP } grt_pad_mode;

typedef struct {
  size_t before, extent, after;
} grt_padded_axis;

// As NumPy's. Only with GRT_PAD_CONSTANT may the input be empty. Zero `rank` and set `cell` to 1.
typedef struct {
  grt_pad_mode mode;
  int size;
  size_t cell;  // The elements inside the innermost axis that is padded.
  int rank;
  grt_padded_axis axes[GRT_MAX_AXES];  // From that axis outwards.
} grt_pad;

// Adds an axis outside the others.
void grt_pad_wrap(grt_pad *pad, grt_padded_axis axis);

GRT_KERNEL_INLINE size_t grt_padded_extent(grt_padded_axis axis) {
  return axis.before + axis.extent + axis.after;
}

#define GRT_PAD_OUTSIDE SIZE_MAX

// The input's position that the output's repeats, or GRT_PAD_OUTSIDE.
GRT_KERNEL_INLINE size_t grt_pad_source(grt_pad_mode mode, grt_padded_axis axis, size_t position) {
  if (position - axis.before < axis.extent) return position - axis.before;
  if (mode == GRT_PAD_CONSTANT) return GRT_PAD_OUTSIDE;
  if (mode == GRT_PAD_EDGE || axis.extent <= 1) return position < axis.before ? 0 : axis.extent - 1;
  const size_t period = mode == GRT_PAD_WRAP ? axis.extent : 2 * (axis.extent - 1);
  const size_t phase = (position + period - axis.before % period) % period;
  return phase < axis.extent ? phase : period - phase;
}

// Each passes NaN on.
typedef enum { GRT_FOLD_SUM, GRT_FOLD_PROD, GRT_FOLD_MIN, GRT_FOLD_MAX, GRT_FOLDS } grt_fold;

typedef struct {
  grt_element element;
  grt_fold fold;
  bool is_mean;  // Of a sum of floats.
  // From the innermost, how many elements are in turn kept and folded. None that is folded is 0.
  // Start with one group of {1, 1}.
  int group_count;
  struct {
    size_t kept, folded;
  } groups[GRT_MAX_AXES];
} grt_reduce;

// Adds an axis outside the others.
void grt_reduce_wrap(grt_reduce *reduce, size_t extent, bool is_folded);

// `count` tuples, each with an index for `depth` neighbouring axes. Negative ones count from the
// end.
typedef struct {
  size_t count, depth;
  size_t extents[GRT_MAX_AXES];
} grt_index_tuples;

typedef enum { GRT_GATHER, GRT_GATHER_ELEMENTS, GRT_SCATTER, GRT_INTERPOLATE } grt_indexing_kind;

// The data has the shape `around`. So has the output, but for a length of `count` unless it is
// scattered to.
typedef struct {
  grt_indexing_kind kind;
  grt_index_tuples tuples;
  int size;  // Of an element.
  grt_around_axis around;
  size_t count, taps;
} grt_indexing_problem;

typedef struct {
  const void *x;
  const int64_t *indices;
  const void *more;  // The updates, or the weights.
  void *y;
} grt_indexing_arrays;

// Launchers: see launch.h, and call them through cuda/launchers.h. Arrays are aligned to 16 bytes.
// An output is not empty, and overlaps no input.

// The offsets of `source` count from element `first` of `x`.
grt_launch_result grt_cuda_strided_copy(const grt_layout *source, int size, const void *x,
                                        size_t first, void *y, void *stream);
grt_launch_result grt_cuda_concat(const grt_concat *concat, const void *const *parts, void *y,
                                  void *stream);
grt_launch_result grt_cuda_pad(const grt_pad *pad, const void *x, const void *fill, void *y,
                               void *stream);

// What an index out of range would give is unspecified. Only GRT_SCATTER needs scratch: an int32
// for each of `around.length`.
grt_launch_result grt_cuda_index(const grt_indexing_problem *indexing, grt_indexing_arrays arrays,
                                 grt_complainant complainant, void *scratch, void *stream);

grt_launch_result grt_cuda_reduce(const grt_reduce *reduce, const void *x, void *y, void *stream);
grt_launch_result grt_cuda_arg_reduce(grt_element element, grt_around_axis around,
                                      bool seeks_greatest, const void *x, int64_t *y, void *stream);
grt_launch_result grt_cuda_cum_sum(grt_element element, grt_around_axis around, const void *x,
                                   void *y, void *stream);
grt_launch_result grt_cuda_softmax(grt_around_axis around, bool as_logarithm, const float *x,
                                   float *y, void *stream);

// Of each row. The scale and the bias are as long as one.
typedef struct {
  size_t rows, length;
  float epsilon;
  const float *x, *scale, *bias;
  float *y;
} grt_layer_norm;

// With `is_half`, the four arrays hold float16.
grt_launch_result grt_cuda_layer_norm(const grt_layer_norm *norm, bool is_half, void *stream);

#ifdef __cplusplus
}
#endif

#endif
