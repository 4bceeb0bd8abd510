#include "kernels/array.h"

static bool is_padded(grt_padded_axis axis) { return axis.before || axis.after; }

void grt_pad_wrap(grt_pad *pad, grt_padded_axis axis) {
  if (!is_padded(axis) && pad->rank == 0) {
    pad->cell *= axis.extent;
  } else if (!is_padded(axis) && !is_padded(pad->axes[pad->rank - 1])) {
    pad->axes[pad->rank - 1].extent *= axis.extent;
  } else {
    pad->axes[pad->rank++] = axis;
  }
}

void grt_reduce_wrap(grt_reduce *reduce, size_t extent, bool is_folded) {
  int last = reduce->group_count - 1;
  if (is_folded) {
    reduce->groups[last].folded *= extent;
  } else if (reduce->groups[last].folded == 1) {
    reduce->groups[last].kept *= extent;
  } else {
    reduce->groups[++last].kept = extent;
    reduce->groups[last].folded = 1;
    reduce->group_count++;
  }
}
