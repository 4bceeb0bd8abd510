// A product as that of two matrices, a tile to each block, with the epilogue in the same pass.
//
// The left matrix has a row for each pixel of the output, and its terms are the channels of each
// tap in turn. It is gathered from the input as it is needed. Where tiles are few, the warps of a
// block also share the terms.
#ifndef GRT_KERNELS_CUDA_DENSE_TILED_CUH
#define GRT_KERNELS_CUDA_DENSE_TILED_CUH

#include "kernels/cuda/dense/product.cuh"
#include "kernels/cuda/dense/warp_tile.cuh"

namespace grt {

template <typename T>
struct TiledJob {
  Operands<T> operands;
  Output<T> output;
  WindowAxis down, across;
  Pixels pixels;
  Divisor column_tiles, groups, group_inputs, kernel_width, stride_down, stride_across;
  int rows, columns, terms;  // Of one group of one product.
  uint32_t input_channels, output_channels;
  bool is_transposed;
};

template <grt_precision P, bool kOutputsFirst, int kWarpsDown, int kWarpsAcross, int kWarpsDeep>
class Tile {
 public:
  using T = Stored<P>;
  static constexpr int kThreads = 32 * kWarpsDown * kWarpsAcross * kWarpsDeep;
  static constexpr int kRows = kWarpSide * kWarpsDown, kColumns = kWarpSide * kWarpsAcross;

 private:
  static constexpr int kTerms = kStep<T> * kWarpsDeep, kStages = kWarpsDeep > 4 ? 3 : 4;
  // The padding keeps rows in different banks.
  static constexpr int kLeftStride = kTerms + kPiece<T>, kSumsStride = kColumns + 4;
  static constexpr int kRightStride = kOutputsFirst ? kLeftStride : kColumns + 8;
  static constexpr int kLeftSize = kRows * kLeftStride;
  static constexpr int kStageSize = kLeftSize + (kOutputsFirst ? kColumns : kTerms) * kRightStride;
  // A thread fetches the same piece of several rows.
  static constexpr int kRowPieces = kTerms / kPiece<T>, kRowsAtOnce = kThreads / kRowPieces;
  static constexpr int kOwnRows = kRows / kRowsAtOnce;

 public:
  static constexpr size_t kSharedBytes = kStages * kStageSize * sizeof(T);
  static_assert(kWarpsDeep * kRows * kSumsStride * sizeof(float) <= kSharedBytes);

  __device__ explicit Tile(const TiledJob<T> &job) : job_(job) {
    const auto [row_tile, column_tile] = job.column_tiles.divide(blockIdx.x);
    const auto [product, group] = job.groups.divide(blockIdx.y);
    first_row_ = row_tile * kRows;
    first_column_ = column_tile * kColumns;
    first_channel_ = group * job.columns + first_column_;
    first_output_ = (product * job.rows + first_row_) * job.output_channels + first_channel_;
    const Operands<T> &operands = job.operands;
    input_ =
        operands.input + operands.input_stack.offset(product) + group * job.group_inputs.value();
    weights_ = operands.weights + operands.weights_stack.offset(product) +
               group * job.columns * (kOutputsFirst || job.is_transposed ? job.terms : 1);
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      // A row beyond the last repeats it, and is never written.
      const Pixel pixel = job.pixels.at(min(first_row_ + own_row(i), job.rows - 1));
      windows_[i] = {pixel.image * job.down.input, corner(job.down, pixel.y),
                     corner(job.across, pixel.x)};
    }
  }

  __device__ void run(void *shared) const {
    await_earlier_work();
    const bool is_wide = job_.columns % 4 == 0;
    const Floats<4> bias = is_wide ? own_bias<4>() : Floats<4>{{own_bias<1>()[0]}};
    sum(static_cast<T *>(shared));
    if (is_wide) return write(static_cast<float *>(shared), bias);
    write(static_cast<float *>(shared), Floats<1>{{bias[0]}});
  }

 private:
  struct Window {
    uint32_t first_line;
    int top, left;
  };

  // From a window's corner.
  struct Term {
    int down, across;
    uint32_t channel;
    bool exists;
  };

  static __device__ int own_row(int i) { return i * kRowsAtOnce + threadIdx.x / kRowPieces; }
  static __device__ int own_term() { return threadIdx.x % kRowPieces * kPiece<T>; }
  __device__ bool is_transposed() const { return !kOutputsFirst && job_.is_transposed; }

  __device__ int corner(const WindowAxis &axis, int position) const {
    return is_transposed() ? position + axis.before : position * axis.stride - axis.before;
  }

  __device__ Term term_at(int number) const {
    const auto [tap, channel] = job_.group_inputs.divide(number);
    const auto [i, j] = job_.kernel_width.divide(tap);
    const int sign = is_transposed() ? -1 : 1;
    return {sign * static_cast<int>(i) * job_.down.dilation,
            sign * static_cast<int>(j) * job_.across.dilation, channel, number < job_.terms};
  }

  static __device__ int unstrided(const Divisor &stride, int place) {
    const Division steps = stride.divide(place);
    return place < 0 || steps.rest ? -1 : static_cast<int>(steps.quotient);
  }

  // Null for a zero.
  __device__ const T *find(const Window &window, const Term &term) const {
    int y = window.top + term.down, x = window.left + term.across;
    if (is_transposed()) y = unstrided(job_.stride_down, y), x = unstrided(job_.stride_across, x);
    const uint32_t pixel = (window.first_line + y) * job_.across.input + x;
    const bool exists = term.exists && job_.down.has(y) && job_.across.has(x);
    return exists ? input_ + (pixel * job_.input_channels + term.channel) : nullptr;
  }

  __device__ void fetch_left(T *to, int first_term) const {
    to += own_term();
    if (job_.group_inputs.value() % kPiece<T> == 0) {
      const Term term = term_at(first_term + own_term());
#pragma unroll
      for (int i = 0; i < kOwnRows; ++i) {
        const T *from = find(windows_[i], term);
        fetch_piece(to + own_row(i) * kLeftStride, from, from != nullptr);
      }
      return;
    }
    Pack<T, kPiece<T>> pieces[kOwnRows];
#pragma unroll
    for (int k = 0; k < kPiece<T>; ++k) {
      const Term term = term_at(first_term + own_term() + k);
#pragma unroll
      for (int i = 0; i < kOwnRows; ++i) {
        const T *from = find(windows_[i], term);
        pieces[i][k] = from ? *from : T{};
      }
    }
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      *reinterpret_cast<Pack<T, kPiece<T>> *>(to + own_row(i) * kLeftStride) = pieces[i];
    }
  }

  __device__ void fetch_right(T *to, int first_term) const {
    if constexpr (kOutputsFirst) {
      const int term = first_term + own_term();
#pragma unroll
      for (int i = 0; i < kColumns / kRowsAtOnce; ++i) {
        const uint32_t column = min(first_column_ + own_row(i), job_.columns - 1);
        fetch_piece(to + own_row(i) * kRightStride + own_term(),
                    weights_ + (column * job_.terms + term), job_.terms - term,
                    job_.terms % kPiece<T> == 0);
      }
    } else {
      constexpr int kPieces = kColumns / kPiece<T>, kAtOnce = kThreads / kPieces;
      const int own = threadIdx.x % kPieces * kPiece<T>, column = first_column_ + own;
#pragma unroll
      for (int i = 0; i < kTerms / kAtOnce; ++i) {
        const int row = i * kAtOnce + threadIdx.x / kPieces, term = first_term + row;
        fetch_piece(to + row * kRightStride + own, weights_ + (weights_of(term) + column),
                    term < job_.terms ? job_.columns - column : 0, job_.columns % kPiece<T> == 0);
      }
    }
  }

  __device__ uint32_t weights_of(uint32_t term) const {
    if (!is_transposed()) return term * job_.output_channels;
    const auto [tap, channel] = job_.group_inputs.divide(term);
    return (channel * job_.down.kernel * job_.across.kernel + tap) * job_.columns;
  }

  // Leaves a tile of sums for each warp along the terms.
  __device__ void sum(T *stages) const {
    const int warp = threadIdx.x / 32, depth = warp / (kWarpsDown * kWarpsAcross);
    const int row = warp % kWarpsDown * kWarpSide;
    const int column = warp / kWarpsDown % kWarpsAcross * kWarpSide, term = depth * kStep<T>;
    const int rounds = (job_.terms - 1) / kTerms + 1;
    WarpTile<P, kOutputsFirst> sums;
#pragma unroll 1
    for (int round = 1 - kStages; round < rounds; ++round) {
      if (round >= 0) {
        __pipeline_wait_prior(kStages - 2);
        __syncthreads();
      }
      if (const int ahead = round + kStages - 1; ahead < rounds) {
        T *stage = stages + ahead % kStages * kStageSize;
        fetch_right(stage + kLeftSize, ahead * kTerms);
        fetch_left(stage, ahead * kTerms);
      }
      __pipeline_commit();
      if (round < 0) continue;
      const T *left = stages + round % kStages * kStageSize, *right = left + kLeftSize;
      right += kOutputsFirst ? column * kRightStride + term : term * kRightStride + column;
      sums.add_step(left + row * kLeftStride + term, kLeftStride, right, kRightStride);
    }
    __syncthreads();
    float *tiles = reinterpret_cast<float *>(stages);
    sums.store(tiles + (depth * kRows + row) * kSumsStride + column, kSumsStride);
    __syncthreads();
  }

  // A thread writes the same N columns of several rows.
  template <int N>
  static __device__ int own_column() {
    return threadIdx.x % (kColumns / N) * N;
  }

  template <int N>
  __device__ Floats<N> own_bias() const {
    if (first_column_ + own_column<N>() >= job_.columns) return {};
    return job_.output.template bias_at<N>(first_channel_ + own_column<N>());
  }

  template <int N>
  __device__ void write(const float *tiles, const Floats<N> &bias) const {
    const int column = own_column<N>(), rows = min(kRows, job_.rows - first_row_);
    if (first_column_ + column >= job_.columns) return;
#pragma unroll 1
    for (int row = threadIdx.x / (kColumns / N); row < rows; row += kThreads / (kColumns / N)) {
      Floats<N> sums = bias;
#pragma unroll
      for (int depth = 0; depth < kWarpsDeep; ++depth) {
        sums += load_floats<N>(tiles + (depth * kRows + row) * kSumsStride + column);
      }
      job_.output.finish(first_output_ + row * job_.output_channels + column, sums);
    }
  }

  const TiledJob<T> &job_;
  const T *input_, *weights_;
  int first_row_, first_column_;
  uint32_t first_channel_, first_output_;
  Window windows_[kOwnRows];
};

template <typename Shape>
__global__ void __launch_bounds__(Shape::kThreads)
    multiply_tiles(const TiledJob<typename Shape::T> job) {
  extern __shared__ __align__(32) unsigned char stages[];
  Shape(job).run(stages);
}

template <typename Shape>
cudaError_t launch_shape(const grt_product_problem &product, void *stream) {
  using T = typename Shape::T;
  const grt_conv_problem &conv = product.conv;
  const grt_images &images = conv.images;
  const size_t rows = grt_output_pixels(&images), columns = images.output_channels / conv.groups;
  const size_t column_tiles = ceil_div(columns, Shape::kColumns);
  const TiledJob<T> job = {
      Operands<T>(product),
      Output<T>(conv),
      WindowAxis(images.down),
      WindowAxis(images.across),
      Pixels(images),
      Divisor(column_tiles),
      Divisor(conv.groups),
      Divisor(images.input_channels / conv.groups),
      Divisor(images.across.kernel),
      Divisor(images.down.stride),
      Divisor(images.across.stride),
      static_cast<int>(rows),
      static_cast<int>(columns),
      static_cast<int>(grt_conv_terms(&conv)),
      static_cast<uint32_t>(images.input_channels),
      static_cast<uint32_t>(images.output_channels),
      product.is_transposed,
  };
  const dim3 blocks(static_cast<unsigned>(ceil_div(rows, Shape::kRows) * column_tiles),
                    static_cast<unsigned>(product.count * conv.groups));
  return launch_chained(multiply_tiles<Shape>, {blocks, Shape::kThreads, Shape::kSharedBytes},
                        stream, job);
}

template <grt_precision P, bool kOutputsFirst, int... kWarps>
constexpr TiledKernel kKernel = {launch_shape<Tile<P, kOutputsFirst, kWarps...>>,
                                 Tile<P, kOutputsFirst, kWarps...>::kSharedBytes};

// The first fits the shared memory of every GPU.
template <grt_precision P, bool kFirst>
constexpr TiledKernel kKernels[kTiledKernels] = {
    kKernel<P, kFirst, 2, 2, 1>, kKernel<P, kFirst, 4, 1, 1>, kKernel<P, kFirst, 2, 1, 2>,
    kKernel<P, kFirst, 2, 2, 2>, kKernel<P, kFirst, 1, 1, 4>, kKernel<P, kFirst, 1, 1, 8>};

template <grt_precision P>
TiledKernel tiled_kernel(int number, bool outputs_first) {
  return outputs_first ? kKernels<P, true>[number] : kKernels<P, false>[number];
}

}  // namespace grt

#endif
