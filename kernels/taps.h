// Where a window's taps lie.
#ifndef GRT_KERNELS_TAPS_H
#define GRT_KERNELS_TAPS_H

#include "kernels/dense.h"

// From `first` to before `end`, which is no less.
typedef struct {
  int64_t first, end;
} grt_span;

GRT_KERNEL_INLINE size_t grt_span_length(grt_span span) { return (size_t)(span.end - span.first); }

GRT_KERNEL_INLINE int64_t grt_tap_place(const grt_window_axis *axis, int64_t position,
                                        int64_t tap) {
  return position * axis->stride + tap * axis->dilation - axis->before;
}

// How many steps, up to `most`, it takes to go at least so far.
GRT_KERNEL_INLINE int64_t grt_steps_to_cover(int64_t distance, int64_t step, int64_t most) {
  const int64_t steps = distance <= 0 ? 0 : step == 1 ? distance : (distance - 1) / step + 1;
  return steps < most ? steps : most;
}

// The i below `count` for which start + i x step is among `places`.
GRT_KERNEL_INLINE grt_span grt_steps_within(int64_t start, int64_t step, int64_t count,
                                            grt_span places) {
  return (grt_span){grt_steps_to_cover(places.first - start, step, count),
                    grt_steps_to_cover(places.end - start, step, count)};
}

// A bit for each of fewer than 64 places from `start` on: whether it lies from 0 to before
// `extent`.
GRT_KERNEL_INLINE uint64_t grt_bits_within(int64_t start, int64_t count, int64_t extent) {
  const grt_span inside = grt_steps_within(start, 1, count, (grt_span){0, extent});
  return ((uint64_t)1 << inside.end) - ((uint64_t)1 << inside.first);
}

GRT_KERNEL_INLINE grt_span grt_taps_within(const grt_window_axis *axis, int64_t position,
                                           grt_span places) {
  return grt_steps_within(grt_tap_place(axis, position, 0), axis->dilation, axis->kernel, places);
}

GRT_KERNEL_INLINE grt_span grt_taps_in_input(const grt_window_axis *axis, int64_t position) {
  return grt_taps_within(axis, position, (grt_span){0, axis->input});
}

#endif
