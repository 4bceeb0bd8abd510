// Writes out the matrix that tiled.cuh gathers as it goes. Each thread moves 16 bytes.
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/dense/windows.cuh"

namespace grt {
namespace {

struct Job {
  WindowAxis down, across;
  Pixels pixels;
  Divisor pieces, kernel_width, kernel_height;
  uint32_t count;
};

__global__ void copy_patches(const Job job, const uint4 *input, uint4 *patches) {
  const auto [taps, piece] = job.pieces.divide(thread_index());
  const auto [lines, j] = job.kernel_width.divide(taps);
  const auto [number, i] = job.kernel_height.divide(lines);
  const Pixel pixel = job.pixels.at(number);
  const int y = pixel.y * job.down.stride + i * job.down.dilation - job.down.before;
  const int x = pixel.x * job.across.stride + j * job.across.dilation - job.across.before;
  const uint32_t source = (pixel.image * job.down.input + y) * job.across.input + x;
  await_earlier_work();
  if (thread_index() >= job.count) return;
  const bool is_inside = job.down.has(y) && job.across.has(x);
  patches[thread_index()] = is_inside ? input[source * job.pieces.value() + piece] : uint4{};
}

size_t pixel_bytes(const grt_product_problem &product) {
  return product.conv.images.input_channels * grt_precision_size(product.precision);
}

}  // namespace
}  // namespace grt

size_t grt_cuda_patches_size(const grt_product_problem *product) {
  const grt_images &images = product->conv.images;
  const size_t elements = grt_output_pixels(&images) * grt_conv_terms(&product->conv);
  const bool suits = !product->is_transposed && product->conv.groups == 1 && product->count == 1 &&
                     grt::is_usual(images) && grt::pixel_bytes(*product) % sizeof(uint4) == 0 &&
                     elements <= GRT_LAUNCH_MAX_ELEMENTS;
  return suits ? elements * grt_precision_size(product->precision) : 0;
}

grt_launch_result grt_cuda_patches(const grt_product_problem *product, void *out, void *stream) {
  const grt_images &images = product->conv.images;
  const grt::Job job = {
      grt::WindowAxis(images.down),
      grt::WindowAxis(images.across),
      grt::Pixels(images),
      grt::Divisor(grt::pixel_bytes(*product) / sizeof(uint4)),
      grt::Divisor(images.across.kernel),
      grt::Divisor(images.down.kernel),
      static_cast<uint32_t>(grt_cuda_patches_size(product) / sizeof(uint4)),
  };
  return grt::finish(launch_chained(grt::copy_patches, grt::thread_for_each(job.count), stream, job,
                                    reinterpret_cast<const uint4 *>(images.input),
                                    static_cast<uint4 *>(out)));
}
