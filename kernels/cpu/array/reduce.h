// Kernels that combine the elements along axes. Arrays are dense, and of float32, int32 or int64.
// Integers wrap around. The order of a sum depends on the shape and the instruction set alone.
#ifndef GRT_KERNELS_CPU_ARRAY_REDUCE_H
#define GRT_KERNELS_CPU_ARRAY_REDUCE_H

#include "kernels/array.h"
#include "kernels/cpu/array/elements.h"
#include "kernels/cpu/array/share.h"

// Works down each of `width` columns, in `terms` rows that are `stride` elements apart.
typedef void (*grt_column_loop)(const void *x, size_t terms, size_t stride, size_t width,
                                void *out);

size_t grt_cpu_reduce_scratch(const grt_reduce *reduce);
void grt_cpu_reduce(const grt_reduce *reduce, const void *x, void *y, void *scratch,
                    const grt_parallel_for *parallel);

// Where the first greatest or least is, or the first NaN. The length is from 1 to UINT32_MAX.
void grt_cpu_arg_reduce(grt_element element, grt_around_axis around, bool seeks_greatest,
                        const void *x, int64_t *y, const grt_parallel_for *parallel);

// Each sum includes its own element.
void grt_cpu_cum_sum(grt_element element, grt_around_axis around, const void *x, void *y,
                     const grt_parallel_for *parallel);

#endif
