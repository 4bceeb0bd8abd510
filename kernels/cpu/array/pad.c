#include <string.h>

#include "kernels/cpu/array/movement.h"

static size_t source_row(const grt_pad *pad, size_t row) {
  size_t source = 0, stride = 1;
  for (int i = 1; i < pad->rank; ++i) {
    const size_t extent = grt_padded_extent(pad->axes[i]);
    const size_t position = grt_pad_source(pad->mode, pad->axes[i], row % extent);
    if (position == GRT_PAD_OUTSIDE) return GRT_PAD_OUTSIDE;
    source += position * stride;
    stride *= pad->axes[i].extent;
    row /= extent;
  }
  return source;
}

typedef struct {
  const grt_pad *pad;
  grt_padded_axis across;
  const char *x, *fill;
  char *y;
} pad_job;

// Writes the cells from `first` to before `end` of a row. `from` is NULL for one that is all
// outside.
static void write_border(const pad_job *job, const char *from, size_t first, size_t end, char *to) {
  const grt_pad *pad = job->pad;
  const size_t cell_bytes = pad->cell * (size_t)pad->size;
  if (!from || pad->mode == GRT_PAD_CONSTANT) {
    grt_copy_matrix(pad->size, job->fill, (grt_axis){1, 0},
                    (grt_axis){(end - first) * pad->cell, 0}, to + first * cell_bytes, 0);
    return;
  }
  for (size_t i = first; i < end; ++i) {
    memcpy(to + i * cell_bytes, from + grt_pad_source(pad->mode, job->across, i) * cell_bytes,
           cell_bytes);
  }
}

static void pad_rows(const void *argument, grt_share_of_work share) {
  const pad_job *job = argument;
  const grt_padded_axis across = job->across;
  const size_t cell_bytes = job->pad->cell * (size_t)job->pad->size,
               cells = grt_padded_extent(across);
  for (size_t row = share.first; row < share.end; ++row) {
    char *to = job->y + row * cells * cell_bytes;
    const size_t source = across.extent ? source_row(job->pad, row) : GRT_PAD_OUTSIDE;
    if (source == GRT_PAD_OUTSIDE) {
      write_border(job, NULL, 0, cells, to);
      continue;
    }
    const char *from = job->x + source * across.extent * cell_bytes;
    write_border(job, from, 0, across.before, to);
    memcpy(to + across.before * cell_bytes, from, across.extent * cell_bytes);
    write_border(job, from, across.before + across.extent, cells, to);
  }
}

void grt_cpu_pad(const grt_pad *pad, const void *x, const void *fill, void *y,
                 const grt_parallel_for *parallel) {
  const pad_job job = {pad, pad->rank ? pad->axes[0] : (grt_padded_axis){0, 1, 0}, x, fill, y};
  size_t rows = 1;
  for (int i = 1; i < pad->rank; ++i) rows *= grt_padded_extent(pad->axes[i]);
  grt_share_work(parallel, rows, grt_padded_extent(job.across) * pad->cell, pad_rows, &job);
}
