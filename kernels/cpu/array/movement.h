// Kernels that only move elements, which have a `size` of 1, 2, 4 or 8 bytes. Arrays are dense and
// may be empty, and an output overlaps no input.
#ifndef GRT_KERNELS_CPU_ARRAY_MOVEMENT_H
#define GRT_KERNELS_CPU_ARRAY_MOVEMENT_H

#include "kernels/array.h"
#include "kernels/cpu/array/layout.h"
#include "kernels/cpu/array/share.h"

// `y` has an element for each position of `source`, which says where that lies in `x`.
void grt_cpu_strided_copy(const grt_layout *source, int size, const void *x, void *y,
                          const grt_parallel_for *parallel);

void grt_cpu_concat(const grt_concat *concat, const void *const *parts, void *y,
                    const grt_parallel_for *parallel);

void grt_cpu_pad(const grt_pad *pad, const void *x, const void *fill, void *y,
                 const grt_parallel_for *parallel);

#endif
