// A grt_product_problem as its kernels take it, and the families of those kernels.
#ifndef GRT_KERNELS_CUDA_DENSE_PRODUCT_CUH
#define GRT_KERNELS_CUDA_DENSE_PRODUCT_CUH

#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/dense/windows.cuh"
#include "kernels/cuda/floats.cuh"
#include "kernels/cuda/positions.cuh"
#include "kernels/dense.h"

namespace grt {

// W is the type of the weights and the bias.
template <typename T, typename W = T>
struct Output {
  T *data;
  const W *bias;
  const T *before, *after;
  grt_activation activation;

  explicit Output(const grt_conv_problem &conv)
      : data(reinterpret_cast<T *>(conv.images.output)),
        bias(reinterpret_cast<const W *>(conv.epilogue.bias)),
        before(reinterpret_cast<const T *>(conv.epilogue.before)),
        after(reinterpret_cast<const T *>(conv.epilogue.after)),
        activation(conv.epilogue.activation) {}

  // What sums start from.
  template <int N>
  __device__ Floats<N> bias_at(uint32_t channel) const {
    return bias ? load_floats<N>(bias + channel) : Floats<N>{};
  }

  template <int N>
  __device__ void finish(uint32_t offset, Floats<N> sums) const {
    if (before) sums += load_floats<N>(before + offset);
    activate(activation, sums);
    if (after) sums += load_floats<N>(after + offset);
    store_floats(data + offset, sums);
  }
};

template <typename T, typename W = T>
struct Operands {
  const T *input;
  const W *weights;
  Layout<GRT_STACK_MAX_AXES> input_stack, weights_stack;

  explicit Operands(const grt_product_problem &product)
      : input(reinterpret_cast<const T *>(product.conv.images.input)),
        weights(reinterpret_cast<const W *>(product.conv.weights)),
        input_stack(product.input_stack),
        weights_stack(product.weights_stack) {}
};

// Calls `work` with a value of the images' type, and one of the weights'.
template <typename Work>
cudaError_t with_types(const grt_product_problem &product, Work work) {
  if (product.precision != GRT_FP16) return work(float{}, float{});
  return product.has_float_weights ? work(half{}, float{}) : work(half{}, half{});
}

constexpr int kDepthwiseKernels = 2, kTiledKernels = 6;

bool suits_depthwise(const grt_product_problem &product, int kernel);
cudaError_t launch_depthwise(const grt_product_problem &product, int kernel, void *stream);

struct TiledKernel {
  cudaError_t (*launch)(const grt_product_problem &product, void *stream);
  size_t shared_bytes;
};

// Each precision is compiled in a file of its own, since it takes long.
template <grt_precision P>
TiledKernel tiled_kernel(int number, bool outputs_first);

}  // namespace grt

#endif
