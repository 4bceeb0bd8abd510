// CUB's radix sort, for long rows.
//
// All rows are sorted at once, as pairs of 32 bits of key and a tag that names the element: by the
// key's lower half, then by its upper half, then by the row in the tag. Each stage is stable, so
// one instantiation serves every type and shape. (CUB's segmented sorts either wait for the host
// or give a whole row to one block.)

#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/sort_rows.cuh"

namespace grt {
namespace {

constexpr unsigned kThreads = 256;
constexpr int kItems = 4;  // For each thread.

// The thread's i-th element of an array of `count`. Threads past the end get the last.
__device__ uint32_t assigned(int i, uint32_t count) {
  return min((blockIdx.x * kItems + i) * kThreads + threadIdx.x, count - 1);
}

__device__ bool is_assigned(int i, uint32_t count) {
  return (blockIdx.x * kItems + i) * kThreads + threadIdx.x < count;
}

struct Element {
  uint32_t row, index;
};

// The inverse of Rows::offset.
__device__ Element element_at(const Rows &rows, uint32_t offset, uint32_t extent) {
  if (rows.count == 1) return {0, offset};
  const uint32_t line = offset / rows.inner;
  return {line / extent * rows.inner + offset % rows.inner, line % extent};
}

// A tag holds the row above the index. As there are under 2^31 elements, both fit.
struct TagFormat {
  int index_bits;

  __device__ uint32_t pack(Element element) const {
    return element.row << index_bits | element.index;
  }
  __device__ Element unpack(uint32_t tag) const {
    return {tag >> index_bits, tag & ((1u << index_bits) - 1)};
  }
};

template <typename Key>
__global__ void __launch_bounds__(kThreads)
    load_lower_halves(Rows rows, TagFormat format, uint32_t *halves, uint32_t *tags) {
  uint32_t offsets[kItems];
  Key keys[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) offsets[i] = assigned(i, rows.elements());
  rows.load_keys(offsets, keys);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (!is_assigned(i, rows.elements())) return;
    const Element element = element_at(rows, offsets[i], rows.length);
    halves[offsets[i]] = rows.stays(element.row, element.index) ? rows.last_key() : keys[i];
    tags[offsets[i]] = format.pack(element);
  }
}

__global__ void __launch_bounds__(kThreads)
    load_upper_halves(Rows rows, TagFormat format, uint32_t *halves, const uint32_t *tags) {
  Element elements[kItems];
  uint32_t offsets[kItems];
  uint64_t keys[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) elements[i] = format.unpack(tags[assigned(i, rows.elements())]);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    offsets[i] = rows.offset(elements[i].row, elements[i].index, rows.length);
  }
  rows.load_keys(offsets, keys);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (!is_assigned(i, rows.elements())) return;
    const bool stays = rows.stays(elements[i].row, elements[i].index);
    halves[assigned(i, rows.elements())] = (stays ? rows.last_key() : keys[i]) >> 32;
  }
}

// `keys` is optional: without it, values are read from the data.
__global__ void __launch_bounds__(kThreads)
    store_sorted(Rows rows, TagFormat format, const uint32_t *keys, const uint32_t *tags) {
  const uint32_t outputs = rows.count * rows.kept;
  Element targets[kItems];
  Item<uint64_t> items[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    targets[i] = element_at(rows, assigned(i, outputs), rows.kept);
    const uint32_t source = targets[i].row * rows.length + targets[i].index;
    items[i] = {tags[source], keys ? keys[source] : rows.last_key()};
  }
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (!is_assigned(i, outputs)) return;
    items[i].index = format.unpack(items[i].index).index;
    rows.store(targets[i].row, targets[i].index, items[i]);
  }
}

}  // namespace

cudaError_t radix_sort(const Rows &rows, Arena &arena, cudaStream_t stream) {
  using Buffers = cub::DoubleBuffer<uint32_t>;
  const int count = static_cast<int>(rows.elements());
  Buffers halves, tags;
  for (int side = 0; side < 2; ++side) {
    halves.d_buffers[side] = arena.take<uint32_t>(count);
    tags.d_buffers[side] = arena.take<uint32_t>(count);
  }
  // CUB would report a driver that is too old as an invalid device. This call names the cause.
  int device;
  GRT_CUDA_TRY(cudaGetDevice(&device));
  // No stage has more than 32 bits, and fewer never need more storage.
  size_t storage_size = 0;
  GRT_CUDA_TRY(cub::DeviceRadixSort::SortPairs(nullptr, storage_size, halves, tags, count));
  void *const storage = arena.take<char>(storage_size);
  if (arena.measures()) return cudaSuccess;

  const auto sort_by = [&](Buffers &keys, Buffers &values, int first_bit, int bits) {
    return cub::DeviceRadixSort::SortPairs(storage, storage_size, keys, values, count, first_bit,
                                           first_bit + bits, stream);
  };
  const TagFormat format = {bits_to_count(rows.length)};
  const auto for_each = [&](auto kernel, size_t elements, uint32_t *keys) {
    return launch(kernel, ceil_div(elements, kThreads * kItems), kThreads, stream, rows, format,
                  keys, tags.Current());
  };
  const bool wide = rows.has_wide_keys();
  const auto load = wide ? load_lower_halves<uint64_t> : load_lower_halves<uint32_t>;
  GRT_CUDA_TRY(for_each(load, count, halves.Current()));
  GRT_CUDA_TRY(sort_by(halves, tags, 0, wide ? 32 : 8 * rows.sort.type.size));
  if (wide) {
    GRT_CUDA_TRY(for_each(load_upper_halves, count, halves.Current()));
    GRT_CUDA_TRY(sort_by(halves, tags, 0, 32));
  }
  if (rows.count > 1) {
    GRT_CUDA_TRY(sort_by(tags, halves, format.index_bits, bits_to_count(rows.count)));
  }
  const bool uses_keys = !wide && rows.sort.values;
  return for_each(store_sorted, rows.count * rows.kept, uses_keys ? halves.Current() : nullptr);
}

}  // namespace grt
