#include "kernels/layout.h"

void grt_layout_wrap(grt_layout *layout, grt_axis axis) {
  if (axis.extent == 1) return;
  if (layout->rank > 0) {
    grt_axis *last = &layout->axes[layout->rank - 1];
    if (axis.stride == last->stride * (ptrdiff_t)last->extent) {
      last->extent *= axis.extent;
      return;
    }
  }
  layout->axes[layout->rank++] = axis;
}
