// Shares a kernel's units of work over the caller's threads.
#ifndef GRT_KERNELS_CPU_ARRAY_SHARE_H
#define GRT_KERNELS_CPU_ARRAY_SHARE_H

#include "kernels/cpu/family.h"
#include "kernels/layout.h"
#include "kernels/parallel.h"

typedef struct {
  size_t first, end;
  size_t task;  // Below the number of threads, and different for shares that run at once.
} grt_share_of_work;

// Calls `work` on ranges that cover `units`. `cost` is how many floats could be copied in the time
// of one unit. If either is 0 there is no call, so the other extents of an empty array cost
// nothing.
void grt_share_work(const grt_parallel_for *parallel, size_t units, size_t cost,
                    void (*work)(const void *job, grt_share_of_work share), const void *job);

// A unit of work that is some neighbouring columns of a matrix, in a stack of matrices.
typedef struct {
  size_t matrix, column, width;
} grt_strip;

// Each matrix has `columns` of them, and strips are `width` wide but for its last.
GRT_KERNEL_INLINE grt_strip grt_strip_at(size_t unit, size_t columns, size_t width) {
  if (columns <= width) return (grt_strip){unit, 0, columns};
  const size_t strips = grt_pieces_of(columns, width), column = unit % strips * width;
  return (grt_strip){unit / strips, column, grt_min_size(width, columns - column)};
}

#endif
