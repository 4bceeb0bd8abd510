// Numbers the kernels for products. The first takes any: a thread sums one output, term by term.
#include "kernels/cuda/dense/product.cuh"
#include "kernels/taps.h"

namespace grt {
namespace {

constexpr int kFirstDepthwise = 1, kFirstTiled = kFirstDepthwise + kDepthwiseKernels;
static_assert(kFirstTiled + kTiledKernels == GRT_PRODUCT_KERNELS);

template <typename T, typename W>
struct Job {
  Operands<T, W> operands;
  Output<T, W> output;
  grt_window_axis down, across;
  Pixels pixels;
  Divisor channels, batch, group_outputs;
  uint32_t count, input_channels, group_inputs;
  // Between the weights of neighbours.
  uint32_t group_step, output_step, tap_step, input_step;
  bool is_transposed;
};

// Those that may bring an input to the output's `position`.
__device__ grt_span taps_of(const grt_window_axis &axis, bool is_transposed, int64_t position) {
  if (!is_transposed) return grt_taps_in_input(&axis, position);
  const int64_t end = position + axis.before + 1;
  return grt_steps_within(0, axis.dilation, axis.kernel, {end - axis.input * axis.stride, end});
}

// The input's position that one of those brings, or -1 if it falls between two.
__device__ int64_t source_of(const grt_window_axis &axis, bool is_transposed, int64_t position,
                             int64_t tap) {
  if (!is_transposed) return grt_tap_place(&axis, position, tap);
  const int64_t distance = position - grt_tap_place(&axis, 0, tap);
  return distance % axis.stride ? -1 : distance / axis.stride;
}

template <typename T, typename W>
__global__ void sum_directly(const Job<T, W> job) {
  await_earlier_work();
  if (thread_index() >= job.count) return;
  const auto [number, channel] = job.channels.divide(thread_index());
  const auto [group, own] = job.group_outputs.divide(channel);
  const Pixel pixel = job.pixels.at(number);
  const auto [product, image] = job.batch.divide(pixel.image);
  const Operands<T, W> &operands = job.operands;
  const T *input = operands.input + operands.input_stack.offset(product) + group * job.group_inputs;
  const W *weights = operands.weights + operands.weights_stack.offset(product) +
                     group * job.group_step + own * job.output_step;
  Floats<1> sum = job.output.template bias_at<1>(channel);
  const grt_span rows = taps_of(job.down, job.is_transposed, pixel.y);
  const grt_span columns = taps_of(job.across, job.is_transposed, pixel.x);
  for (uint32_t i = rows.first; i < rows.end; ++i) {
    const int64_t y = source_of(job.down, job.is_transposed, pixel.y, i);
    for (uint32_t j = columns.first; y >= 0 && j < columns.end; ++j) {
      const int64_t x = source_of(job.across, job.is_transposed, pixel.x, j);
      if (x < 0) continue;
      const T *values =
          input + ((image * job.down.input + y) * job.across.input + x) * job.input_channels;
      const W *factors = weights + (i * job.across.kernel + j) * job.tap_step;
      for (uint32_t k = 0; k < job.group_inputs; ++k) {
        sum[0] += static_cast<float>(values[k]) * static_cast<float>(factors[k * job.input_step]);
      }
    }
  }
  job.output.finish(thread_index(), sum);
}

template <typename T, typename W>
cudaError_t launch_direct(const grt_product_problem &product, void *stream) {
  const grt_images &images = product.conv.images;
  const auto inputs = static_cast<uint32_t>(images.input_channels / product.conv.groups);
  const auto outputs = static_cast<uint32_t>(images.output_channels / product.conv.groups);
  const auto taps = static_cast<uint32_t>(images.down.kernel * images.across.kernel);
  const auto channels = static_cast<uint32_t>(images.output_channels);
  const bool is_hwio = !product.is_transposed && !product.outputs_first;
  const Job<T, W> job = {
      Operands<T, W>(product),
      Output<T, W>(product.conv),
      images.down,
      images.across,
      Pixels(images),
      Divisor(channels),
      Divisor(images.batch),
      Divisor(outputs),
      static_cast<uint32_t>(grt_product_outputs(&product)),
      static_cast<uint32_t>(images.input_channels),
      inputs,
      is_hwio ? outputs : outputs * taps * inputs,
      product.outputs_first ? taps * inputs : 1,
      is_hwio                 ? inputs * channels
      : product.outputs_first ? inputs
                              : outputs,
      is_hwio                 ? channels
      : product.outputs_first ? 1
                              : taps * outputs,
      product.is_transposed,
  };
  return launch_chained(sum_directly<T, W>, thread_for_each(job.count), stream, job);
}

template <typename T, int N>
__global__ void finish_sums(const Output<T> output, Divisor channels, uint32_t count) {
  await_earlier_work();
  const uint32_t offset = thread_index() * N;
  if (offset >= count) return;
  Floats<N> sums = load_floats<N>(output.data + offset);
  sums += output.template bias_at<N>(channels.divide(offset).rest);
  output.finish(offset, sums);
}

template <typename T>
cudaError_t launch_epilogue(const grt_product_problem &product, void *stream) {
  constexpr int kWidest = 16 / sizeof(T);
  const size_t channels = product.conv.images.output_channels,
               count = grt_product_outputs(&product);
  const bool is_wide = channels % kWidest == 0;
  return launch_chained(is_wide ? finish_sums<T, kWidest> : finish_sums<T, 1>,
                        thread_for_each(is_wide ? count / kWidest : count), stream,
                        Output<T>(product.conv), Divisor(channels), static_cast<uint32_t>(count));
}

TiledKernel tiled(const grt_product_problem &product, int kernel) {
  const auto find = product.precision == GRT_FP16   ? tiled_kernel<GRT_FP16>
                    : product.precision == GRT_TF32 ? tiled_kernel<GRT_TF32>
                                                    : tiled_kernel<GRT_FP32>;
  return find(kernel - kFirstTiled, product.outputs_first);
}

bool has_shared_memory(size_t bytes) {
  int device = 0, most = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error)
    error = cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  return !finish(error).error && bytes <= static_cast<size_t>(most);
}

bool suits_tiles(const grt_product_problem &product) {
  constexpr size_t kMostLayers = 65535, kLeastArea = 16;
  const grt_conv_problem &conv = product.conv;
  // Of a tile's rows and columns, narrow groups would use too few.
  const size_t area = grt_conv_terms(&conv) * conv.images.output_channels / conv.groups;
  return is_usual(conv.images) && area >= kLeastArea &&
         product.count * conv.groups <= kMostLayers &&
         (conv.groups == 1 || conv.groups < conv.images.input_channels);
}

}  // namespace
}  // namespace grt

bool grt_cuda_product_suits(const grt_product_problem *product, int kernel) {
  if (kernel >= grt::kFirstTiled) {
    return grt::suits_tiles(*product) &&
           grt::has_shared_memory(grt::tiled(*product, kernel).shared_bytes);
  }
  return kernel == 0 || grt::suits_depthwise(*product, kernel - grt::kFirstDepthwise);
}

grt_launch_result grt_cuda_multiply(const grt_product_problem *product, int kernel, void *stream) {
  if (kernel == 0) {
    return grt::finish(grt::with_types(*product, [&](auto pixel, auto weight) {
      return grt::launch_direct<decltype(pixel), decltype(weight)>(*product, stream);
    }));
  }
  if (kernel < grt::kFirstTiled) {
    return grt::finish(grt::launch_depthwise(*product, kernel - grt::kFirstDepthwise, stream));
  }
  return grt::finish(grt::tiled(*product, kernel).launch(*product, stream));
}

grt_launch_result grt_cuda_epilogue(const grt_product_problem *product, void *stream) {
  const bool is_half = product->precision == GRT_FP16;
  return grt::finish(
      (is_half ? grt::launch_epilogue<half> : grt::launch_epilogue<float>)(*product, stream));
}
