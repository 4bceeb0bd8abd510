// Strided copies, concatenation and padding. Each thread writes one unit of the output.
#include <algorithm>

#include "kernels/array.h"
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/positions.cuh"
#include "kernels/cuda/units.cuh"

namespace grt {
namespace {

template <typename Unit>
__global__ void copy_strided(Layout<> source, uint32_t count, const void *x, void *y) {
  await_earlier_work();
  const uint32_t i = thread_index();
  if (i < count) static_cast<Unit *>(y)[i] = static_cast<const Unit *>(x)[source.offset(i)];
}

cudaError_t strided_copy(grt_layout source, size_t size, const char *x, size_t first, void *y,
                         void *stream) {
  size_t count = 1, runs = first;
  for (int i = 0; i < source.rank; ++i) {
    count *= source.axes[i].extent;
    runs |= i ? static_cast<size_t>(source.axes[i].stride) : source.axes[i].extent;
  }
  const size_t unit = grt_layout_axis(&source, 0).stride == 1 ? widest_unit(runs * size) : size;
  const size_t elements = unit / size;
  source.axes[0].extent /= elements;
  for (int i = 1; i < source.rank; ++i) source.axes[i].stride /= static_cast<ptrdiff_t>(elements);
  return with_unit(unit, [&](auto example) {
    return launch_chained(copy_strided<decltype(example)>, thread_for_each(count / elements),
                          stream, Layout<>(source), static_cast<uint32_t>(count / elements),
                          x + first * size, y);
  });
}

constexpr size_t kPartsAtOnce = 8;

// Some neighbouring parts. Columns count from that of the first.
struct Parts {
  uint32_t count, output_width;
  Divisor width;
  struct {
    const void *data;
    uint32_t start, width;
  } items[kPartsAtOnce];
};

template <typename Unit>
__global__ void join_parts(Parts parts, void *y) {
  await_earlier_work();
  if (thread_index() >= parts.count) return;
  const auto [row, column] = parts.width.divide(thread_index());
  int i = 0;
  while (column - parts.items[i].start >= parts.items[i].width) ++i;
  static_cast<Unit *>(y)[row * parts.output_width + column] = static_cast<const Unit *>(
      parts.items[i].data)[row * parts.items[i].width + column - parts.items[i].start];
}

cudaError_t concat(const grt_concat &concat, const void *const *data, char *y, void *stream) {
  size_t lengths = 0;
  for (size_t i = 0; i < concat.part_count; ++i) lengths |= concat.part_bytes[i];
  const size_t unit = widest_unit(lengths);
  for (size_t first = 0; first < concat.part_count; first += kPartsAtOnce) {
    Parts parts = {0, static_cast<uint32_t>(concat.row_bytes / unit)};
    uint32_t width = 0;
    for (size_t i = first; i < std::min(first + kPartsAtOnce, concat.part_count); ++i) {
      const auto own = static_cast<uint32_t>(concat.part_bytes[i] / unit);
      parts.items[i - first] = {data[i], width, own};
      width += own;
    }
    if (width == 0) continue;
    parts.count = static_cast<uint32_t>(concat.rows * width);
    parts.width = Divisor(width);
    GRT_CUDA_TRY(with_unit(unit, [&](auto example) {
      return launch_chained(join_parts<decltype(example)>, thread_for_each(parts.count), stream,
                            parts, y);
    }));
    y += width * unit;
  }
  return cudaSuccess;
}

template <typename Unit>
__global__ void pad_elements(grt_pad pad, uint32_t count, const void *x, const void *fill,
                             void *y) {
  await_earlier_work();
  const uint32_t i = thread_index();
  if (i >= count) return;
  uint32_t stride = pad.cell, offset = i % stride, position = i / stride;
  bool is_inside = true;
  for (int axis = 0; axis < pad.rank; ++axis) {
    const uint32_t extent = grt_padded_extent(pad.axes[axis]);
    const size_t source = grt_pad_source(pad.mode, pad.axes[axis], position % extent);
    is_inside &= source != GRT_PAD_OUTSIDE;
    offset += source * stride;
    stride *= pad.axes[axis].extent;
    position /= extent;
  }
  static_cast<Unit *>(y)[i] =
      is_inside ? static_cast<const Unit *>(x)[offset] : *static_cast<const Unit *>(fill);
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_strided_copy(const grt_layout *source, int size, const void *x,
                                        size_t first, void *y, void *stream) {
  return grt::finish(grt::strided_copy(*source, static_cast<size_t>(size),
                                       static_cast<const char *>(x), first, y, stream));
}

grt_launch_result grt_cuda_concat(const grt_concat *concat, const void *const *parts, void *y,
                                  void *stream) {
  return grt::finish(grt::concat(*concat, parts, static_cast<char *>(y), stream));
}

grt_launch_result grt_cuda_pad(const grt_pad *pad, const void *x, const void *fill, void *y,
                               void *stream) {
  size_t count = pad->cell;
  for (int i = 0; i < pad->rank; ++i) count *= grt_padded_extent(pad->axes[i]);
  return grt::finish(grt::with_unit(static_cast<size_t>(pad->size), [&](auto example) {
    return grt::launch_chained(grt::pad_elements<decltype(example)>, grt::thread_for_each(count),
                               stream, *pad, static_cast<uint32_t>(count), x, fill, y);
  }));
}
