// What the GPU's methods of sorting share: how they read rows, and how they write results.
#ifndef GRT_KERNELS_CUDA_SORT_ROWS_CUH
#define GRT_KERNELS_CUDA_SORT_ROWS_CUH

#include "kernels/cuda/common.cuh"
#include "kernels/sort.h"
#include "kernels/sort_key.h"

namespace grt {

// An element's key and its index in its row. No two items of a row are equal, so any way to sort
// or select them gives the stable order. `Key` is uint64_t for 8-byte types, and else uint32_t.
template <typename Key>
struct alignas(2 * sizeof(Key)) Item {
  uint32_t index;
  Key key;
};

__device__ inline bool operator<(Item<uint32_t> a, Item<uint32_t> b) {
  return (uint64_t{a.key} << 32 | a.index) < (uint64_t{b.key} << 32 | b.index);
}

__device__ inline bool operator<(Item<uint64_t> a, Item<uint64_t> b) {
  return (a.key < b.key) | ((a.key == b.key) & (a.index < b.index));
}

// A sort problem that is not empty, with its extents in the 32 bits that GPUs are quick at.
struct Rows {
  explicit Rows(const grt_sort_problem &problem)
      : sort(problem),
        count(problem.outer * problem.inner),
        length(problem.length),
        inner(problem.inner),
        kept(problem.k < problem.length ? problem.k : problem.length) {}

  __host__ __device__ uint32_t elements() const { return count * length; }
  __host__ __device__ bool has_wide_keys() const { return sort.type.size == 8; }

  // Where an element is in an array whose rows have `extent` elements.
  template <typename Offset>
  __device__ Offset offset(uint32_t row, uint32_t index, Offset extent) const {
    if (inner == 1) return row * extent + index;
    return (row / inner * extent + index) * inner + row % inner;
  }

  // Reads the keys at these offsets. The type is settled outside the loop, so that all the loads
  // are in flight together.
  template <typename Key, int N>
  __device__ void load_keys(const uint32_t (&offsets)[N], Key (&out_keys)[N]) const {
    if (sizeof(Key) == 8 || sort.type.size == 4) {
      load_keys_from(static_cast<const Key *>(sort.data), offsets, out_keys);
    } else if (sort.type.size == 2) {
      load_keys_from(static_cast<const uint16_t *>(sort.data), offsets, out_keys);
    } else {
      load_keys_from(static_cast<const uint8_t *>(sort.data), offsets, out_keys);
    }
  }

  // The greatest key. Elements past their row's count take it, and so stay last and in order.
  __host__ __device__ uint64_t last_key() const { return grt_all_bits(sort.type.size); }

  __device__ bool stays(uint32_t row, uint32_t index) const {
    return sort.counts && index >= grt_sort_row_count(&sort, row);
  }

  // Writes the result for one rank of a row. Most keys tell the value, which spares a scattered
  // read; last_key() never does.
  template <typename Key>
  __device__ void store(uint32_t row, uint32_t rank, Item<Key> item) const {
    const size_t target = offset(row, rank, sort.k);
    if (sort.indices) grt_store_index(sort.indices, sort.index_type, target, item.index);
    if (!sort.values) return;
    uint64_t bits;
    if (item.key == last_key() ||
        !grt_sort_key_invert(item.key, sort.type, sort.descending, &bits)) {
      bits = grt_load_bits(sort.data, sort.type.size, offset(row, item.index, length));
    }
    grt_store_bits(sort.values, sort.type.size, target, bits);
  }

  grt_sort_problem sort;
  uint32_t count, length, inner;
  uint32_t kept;  // The ranks of each row that are wanted.

 private:
  template <typename Bits, typename Key, int N>
  __device__ void load_keys_from(const Bits *data, const uint32_t (&offsets)[N],
                                 Key (&out_keys)[N]) const {
#pragma unroll
    for (int i = 0; i < N; ++i) out_keys[i] = data[offsets[i]];
    if (sizeof(Bits) > 1 && sort.type.kind == GRT_SCALAR_FLOAT) {
      to_keys({GRT_SCALAR_FLOAT, sizeof(Bits)}, out_keys);
    } else {
      const bool is_signed = sort.type.kind == GRT_SCALAR_SIGNED;
      to_keys({is_signed ? GRT_SCALAR_SIGNED : GRT_SCALAR_UNSIGNED, sizeof(Bits)}, out_keys);
    }
  }

  template <typename Key, int N>
  __device__ void to_keys(grt_scalar type, Key (&bits)[N]) const {
#pragma unroll
    for (int i = 0; i < N; ++i) bits[i] = grt_sort_key(bits[i], type, sort.descending);
  }
};

// Some items of each row, in any order, among which are all that are wanted.
template <typename Key>
struct Candidates {
  Item<Key> *items;  // [rows, capacity]
  uint32_t *counts;  // [rows]
  uint32_t capacity;
};

// The longest row that one block sorts.
constexpr uint32_t kSortTile = 2048;

// The methods. Each carves its scratch from `arena` and, unless that only measures, queues the
// work.

cudaError_t rank_sort(const Rows &rows, Arena &arena, cudaStream_t stream);
cudaError_t merge_sort(const Rows &rows, Arena &arena, cudaStream_t stream);
cudaError_t radix_sort(const Rows &rows, Arena &arena, cudaStream_t stream);
cudaError_t select_and_sort(const Rows &rows, Arena &arena, cudaStream_t stream);

// rank_sort takes only these. select_and_sort takes rows longer than a tile, of which a small part
// is wanted, and the others take any.
bool suits_rank_sort(const Rows &rows);

// Sorts `candidates` in place of the rows. With null `items`, they are the rows themselves.
template <typename Key>
cudaError_t merge_sort(const Rows &rows, Candidates<Key> candidates, Arena &arena,
                       cudaStream_t stream);

}  // namespace grt

#endif
