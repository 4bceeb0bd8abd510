// Where the elements of an array lie.
#ifndef GRT_KERNELS_LAYOUT_H
#define GRT_KERNELS_LAYOUT_H

#include "kernels/scalar.h"

#ifdef __cplusplus
extern "C" {
#endif

// A dense array seen from one of its axes.
typedef struct {
  size_t outer, length, inner;
} grt_around_axis;

enum { GRT_MAX_AXES = 32 };

typedef struct {
  size_t extent;
  ptrdiff_t stride;  // In elements. It may be 0 or negative.
} grt_axis;

// Gives each position of a dense array an offset in another. Zeroed, it has one position.
typedef struct {
  int rank;
  grt_axis axes[GRT_MAX_AXES];  // From the innermost.
} grt_layout;

// Adds an axis outside the others. It is merged with the last, or left out, if that reads the same.
void grt_layout_wrap(grt_layout *layout, grt_axis axis);

// Beyond the rank, axes have one element.
GRT_KERNEL_INLINE grt_axis grt_layout_axis(const grt_layout *layout, int i) {
  return i < layout->rank ? layout->axes[i] : (grt_axis){1, 0};
}

GRT_KERNEL_INLINE ptrdiff_t grt_layout_offset(const grt_layout *layout, size_t position) {
  ptrdiff_t offset = 0;
  for (const grt_axis *axis = layout->axes; position; ++axis) {
    if (position < axis->extent) return offset + (ptrdiff_t)position * axis->stride;
    offset += (ptrdiff_t)(position % axis->extent) * axis->stride;
    position /= axis->extent;
  }
  return offset;
}

#ifdef __cplusplus
}
#endif

#endif
