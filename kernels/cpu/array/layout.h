// Reads the elements of an array in another order, or more than once.
#ifndef GRT_KERNELS_CPU_ARRAY_LAYOUT_H
#define GRT_KERNELS_CPU_ARRAY_LAYOUT_H

#include "kernels/layout.h"

// Elements have a `size` of 1, 2, 4 or 8 bytes.

// Copies those at `count` positions from `first` on.
void grt_layout_read(const grt_layout *layout, int size, const void *data, size_t first,
                     size_t count, void *out);

// Copies a matrix. The rows of `to` are dense, and `to_stride` elements apart.
void grt_copy_matrix(int size, const void *from, grt_axis rows, grt_axis columns, void *to,
                     size_t to_stride);

#endif
