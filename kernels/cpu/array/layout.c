#include "kernels/cpu/array/layout.h"

#include "kernels/cpu/array/plain_loops.h"
#include "kernels/cpu/family.h"

GRT_KERNEL_INLINE void copy_runs(size_t move, bool is_twice, const char *from, grt_axis rows,
                                 size_t bytes, char *to, size_t to_stride) {
  for (size_t row = 0; row < rows.extent; ++row) {
    grt_copy_run(move, is_twice, to + row * to_stride, from + (ptrdiff_t)row * rows.stride, bytes);
  }
}

GRT_KERNEL_INLINE void copy_elements(int size, const char *from, grt_axis rows, grt_axis columns,
                                     char *to, size_t to_stride) {
  for (size_t row = 0; row < rows.extent; ++row) {
    const char *source = from + (ptrdiff_t)row * rows.stride * size;
    char *target = to + row * to_stride * (size_t)size;
    const uint64_t first = grt_load_bits(source, size, 0);
    if (columns.stride == 0) {
      GRT_FOR_EACH_APART(i, columns.extent, grt_store_bits(target, size, i, first));
    } else {
      GRT_FOR_EACH_APART(
          i, columns.extent,
          grt_store_bits(target, size, i,
                         grt_load_bits(source + (ptrdiff_t)i * columns.stride * size, size, 0)));
    }
  }
}

// Constant strides and extents let the compiler use vectors, or at least drop the inner loop.
static void copy_words(const char *from, grt_axis rows, grt_axis columns, char *to,
                       size_t to_stride) {
  if (columns.stride == 2) {
    copy_elements(4, from, rows, (grt_axis){columns.extent, 2}, to, to_stride);
  } else if (columns.stride == 0 && columns.extent == 2) {
    copy_elements(4, from, rows, (grt_axis){2, 0}, to, to_stride);
  } else if (columns.stride == 0 && columns.extent == 3) {
    copy_elements(4, from, rows, (grt_axis){3, 0}, to, to_stride);
  } else if (columns.stride == 0 && columns.extent == 4) {
    copy_elements(4, from, rows, (grt_axis){4, 0}, to, to_stride);
  } else {
    copy_elements(4, from, rows, columns, to, to_stride);
  }
}

void grt_copy_matrix(int size, const void *from, grt_axis rows, grt_axis columns, void *to,
                     size_t to_stride) {
  if (columns.extent == 0) return;
  if (columns.stride == 1 || columns.extent == 1) {
    const size_t bytes = columns.extent * (size_t)size;
    rows.stride *= size;
    GRT_FOR_RUN(copy_runs, bytes, from, rows, bytes, to, to_stride * (size_t)size);
  } else if (size == 4) {
    copy_words(from, rows, columns, to, to_stride);
  } else {
    GRT_FOR_SIZE(copy_elements, size, from, rows, columns, to, to_stride);
  }
}

void grt_layout_read(const grt_layout *layout, int size, const void *data, size_t first,
                     size_t count, void *out) {
  const grt_axis all_columns = grt_layout_axis(layout, 0), all_rows = grt_layout_axis(layout, 1);
  for (size_t done = 0; done < count;) {
    const size_t position = first + done, left = count - done;
    const size_t column = position % all_columns.extent;
    grt_axis rows = {1, all_rows.stride}, columns = all_columns;
    if (column || left < columns.extent) {
      columns.extent = grt_min_size(left, columns.extent - column);
    } else {
      const size_t row = position / columns.extent % all_rows.extent;
      rows.extent = grt_min_size(left / columns.extent, all_rows.extent - row);
    }
    grt_copy_matrix(size, (const char *)data + grt_layout_offset(layout, position) * size, rows,
                    columns, (char *)out + done * (size_t)size, columns.extent);
    done += rows.extent * columns.extent;
  }
}
