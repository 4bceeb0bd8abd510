// One warp's sums of 32 rows by 32 columns, from operands in shared memory.
//
// `a` has a row for each row of sums. `b` has one for each column if kByColumn, and else one for
// each term. A step takes kStep terms. Tiles start at multiples of 32 bytes, and their rows are a
// multiple of 16 bytes apart.
#ifndef GRT_KERNELS_CUDA_DENSE_WARP_TILE_CUH
#define GRT_KERNELS_CUDA_DENSE_WARP_TILE_CUH

#include <cuda_pipeline.h>
#include <mma.h>

#include <type_traits>

#include "kernels/cuda/floats.cuh"
#include "kernels/dense.h"

namespace grt {

template <grt_precision P>
using Stored = std::conditional_t<P == GRT_FP16, half, float>;

constexpr int kWarpSide = 32;
// The elements in one load, and in one step.
template <typename T>
constexpr int kPiece = 16 / sizeof(T);
template <typename T>
constexpr int kStep = 4 * kPiece<T>;

// Starts to copy a piece to shared memory, or writes zeros. __pipeline_commit must follow.
template <typename T>
__device__ void fetch_piece(T *to, const T *from, bool exists) {
  if (exists) {
    __pipeline_memcpy_async(to, from, 16);
  } else {
    *reinterpret_cast<uint4 *>(to) = {};
  }
}

// The same for a row's piece that need not be aligned, and of which only `count` elements exist.
template <typename T>
__device__ void fetch_piece(T *to, const T *from, int count, bool is_aligned) {
  if (is_aligned) return fetch_piece(to, from, count > 0);
  Pack<T, kPiece<T>> piece;
#pragma unroll
  for (int i = 0; i < kPiece<T>; ++i) piece[i] = i < count ? from[i] : T{};
  *reinterpret_cast<Pack<T, kPiece<T>> *>(to) = piece;
}

// Each lane has 8 rows and 4 columns.
template <typename T, bool kByColumn>
class PlainTile {
 public:
  __device__ void add_step(const T *a, int a_stride, const T *b, int b_stride) {
#pragma unroll 2
    for (int term = 0; term < kStep<T>; term += 4) {
      Floats<4> right[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        right[j] = load_floats<4>(kByColumn ? b + column(j) * b_stride + term
                                            : b + (term + j) * b_stride + column(0));
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const Floats<4> left = load_floats<4>(a + row(i) * a_stride + term);
#pragma unroll
        for (int k = 0; k < 4; ++k) {
#pragma unroll
          for (int j = 0; j < 4; ++j)
            sums_[i][j] += left[k] * (kByColumn ? right[j][k] : right[k][j]);
        }
      }
    }
  }

  __device__ void store(float *to, int stride) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) to[row(i) * stride + column(j)] = sums_[i][j];
    }
  }

 private:
  static __device__ int row(int i) { return 4 * i + threadIdx.x % 32 / 8; }
  static __device__ int column(int j) {
    return kByColumn ? 8 * j + threadIdx.x % 8 : 4 * (threadIdx.x % 8) + j;
  }

  float sums_[8][4] = {};
};

#if __CUDA_ARCH__ >= 700

namespace wmma = nvcuda::wmma;

template <typename T, typename Operand, bool kByColumn>
class TensorCoreTile {
 public:
  __device__ TensorCoreTile() {
    for_quarters([&](int i, int j) { wmma::fill_fragment(sums_[i][j], 0.0f); });
  }

  __device__ void add_step(const T *a, int a_stride, const T *b, int b_stride) {
    using Order = std::conditional_t<kByColumn, wmma::col_major, wmma::row_major>;
#pragma unroll
    for (int term = 0; term < kStep<T>; term += kTerms) {
      wmma::fragment<wmma::matrix_a, 16, 16, kTerms, Operand, wmma::row_major> left[2];
      wmma::fragment<wmma::matrix_b, 16, 16, kTerms, Operand, Order> right[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        load(left[i], a + 16 * i * a_stride + term, a_stride);
        load(right[i], kByColumn ? b + 16 * i * b_stride + term : b + term * b_stride + 16 * i,
             b_stride);
      }
      for_quarters(
          [&](int i, int j) { wmma::mma_sync(sums_[i][j], left[i], right[j], sums_[i][j]); });
    }
  }

  __device__ void store(float *to, int stride) const {
    for_quarters([&](int i, int j) {
      wmma::store_matrix_sync(to + 16 * (i * stride + j), sums_[i][j], stride, wmma::mem_row_major);
    });
  }

 private:
  static constexpr int kTerms = kStep<T> / 2;

  template <typename Visit>
  static __device__ void for_quarters(Visit visit) {
    visit(0, 0), visit(0, 1), visit(1, 0), visit(1, 1);
  }

  template <typename Fragment>
  static __device__ void load(Fragment &fragment, const T *from, int stride) {
    wmma::load_matrix_sync(fragment, from, stride);
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, float>) {
#pragma unroll
      for (int i = 0; i < fragment.num_elements; ++i) {
        fragment.x[i] = wmma::__float_to_tf32(fragment.x[i]);
      }
    }
#endif
  }

  wmma::fragment<wmma::accumulator, 16, 16, kTerms, float> sums_[2][2];
};

#endif

// A GPU without tensor cores for a precision multiplies in float32.
template <grt_precision P, bool kByColumn>
class WarpTile : public PlainTile<Stored<P>, kByColumn> {};
#if __CUDA_ARCH__ >= 700
template <bool kByColumn>
class WarpTile<GRT_FP16, kByColumn> : public TensorCoreTile<half, half, kByColumn> {};
#endif
#if __CUDA_ARCH__ >= 800
template <bool kByColumn>
class WarpTile<GRT_TF32, kByColumn>
    : public TensorCoreTile<float, wmma::precision::tf32, kByColumn> {};
#endif

}  // namespace grt

#endif
