// Convolution of each channel by itself. A thread takes four channels of one pixel, or of a strip
// of neighbours in a row, which share most of their inputs.
#include "kernels/cuda/dense/product.cuh"

namespace grt {
namespace {

constexpr int kChannels = 4, kStrip = 4;

template <typename T, typename W>
struct Job {
  const T *input;
  const W *weights;
  Output<T, W> output;
  WindowAxis down, across;
  Divisor packs, strips, height;
  uint32_t count, channels, width;
};

// kSide is that of a square kernel, or 0 for any. A strip needs one, and steps of one along a row.
template <typename T, typename W, int kSide, int kPixels>
__global__ void convolve_channels(const Job<T, W> job) {
  const auto [place, pack] = job.packs.divide(thread_index());
  const auto [row, strip] = job.strips.divide(place);
  const auto [image, y] = job.height.divide(row);
  const uint32_t channel = pack * kChannels, first = strip * kPixels;
  const int height = kSide ? kSide : job.down.kernel, width = kSide ? kSide : job.across.kernel;
  const int left = first * job.across.stride - job.across.before;
  await_earlier_work();
  if (thread_index() >= job.count) return;

  Floats<kChannels> sums[kPixels] = {};
#pragma unroll
  for (int i = 0; i < height; ++i) {
    const int source = y * job.down.stride + i * job.down.dilation - job.down.before;
    const uint32_t line = (image * job.down.input + source) * job.across.input;
    const auto read = [&](int x) {
      Pack<T, kChannels> values = {};
      if (job.down.has(source) && job.across.has(x)) {
        values = load_pack<kChannels>(job.input + ((line + x) * job.channels + channel));
      }
      return values.template as<float>();
    };
    Floats<kChannels> values[kPixels > 1 ? kPixels + kSide - 1 : 1];
    if (kPixels > 1) {
#pragma unroll
      for (int j = 0; j < kPixels + kSide - 1; ++j) values[j] = read(left + j);
    }
#pragma unroll
    for (int j = 0; j < width; ++j) {
      const auto factors =
          load_floats<kChannels>(job.weights + ((i * width + j) * job.channels + channel));
#pragma unroll
      for (int p = 0; p < kPixels; ++p) {
        const auto terms = kPixels > 1 ? values[p + j] : read(left + j * job.across.dilation);
#pragma unroll
        for (int k = 0; k < kChannels; ++k) sums[p][k] += terms[k] * factors[k];
      }
    }
  }
  const auto bias = job.output.template bias_at<kChannels>(channel);
#pragma unroll
  for (int p = 0; p < kPixels; ++p) {
    sums[p] += bias;
    if (first + p >= job.width) break;
    job.output.finish((row * job.width + first + p) * job.channels + channel, sums[p]);
  }
}

int side_of(const grt_images &images) {
  const int64_t side = images.down.kernel;
  return side == images.across.kernel && (side == 3 || side == 5) ? static_cast<int>(side) : 0;
}

template <typename T, typename W>
cudaError_t launch_as(const grt_conv_problem &conv, bool in_strips, void *stream) {
  const grt_images &images = conv.images;
  const size_t packs = images.output_channels / kChannels;
  const size_t strips = ceil_div(images.across.output, in_strips ? kStrip : 1);
  const Job<T, W> job = {
      reinterpret_cast<const T *>(images.input),
      reinterpret_cast<const W *>(conv.weights),
      Output<T, W>(conv),
      WindowAxis(images.down),
      WindowAxis(images.across),
      Divisor(packs),
      Divisor(strips),
      Divisor(images.down.output),
      static_cast<uint32_t>(images.batch * images.down.output * strips * packs),
      static_cast<uint32_t>(images.output_channels),
      static_cast<uint32_t>(images.across.output),
  };
  const int side = side_of(images);
  const auto kernel =
      side == 3   ? in_strips ? convolve_channels<T, W, 3, kStrip> : convolve_channels<T, W, 3, 1>
        : side == 5 ? in_strips ? convolve_channels<T, W, 5, kStrip> : convolve_channels<T, W, 5, 1>
                    : convolve_channels<T, W, 0, 1>;
  return launch_chained(kernel, thread_for_each(job.count, 128), stream, job);
}

}  // namespace

bool suits_depthwise(const grt_product_problem &product, int kernel) {
  const grt_images &images = product.conv.images;
  const size_t groups = product.conv.groups;
  const bool has_strips =
      side_of(images) && images.across.stride == 1 && images.across.dilation == 1;
  return !product.is_transposed && !product.outputs_first && is_usual(images) &&
         groups == images.input_channels && groups == images.output_channels &&
         groups % kChannels == 0 && (kernel == 0 || has_strips);
}

cudaError_t launch_depthwise(const grt_product_problem &product, int kernel, void *stream) {
  return with_types(product, [&](auto pixel, auto weight) {
    return launch_as<decltype(pixel), decltype(weight)>(product.conv, kernel == 1, stream);
  });
}

}  // namespace grt
