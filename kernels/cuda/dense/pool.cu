// Pooling. A team of threads takes each element of the output, and shares the taps that are inside.
#include "kernels/cuda/dense/windows.cuh"
#include "kernels/cuda/floats.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/taps.h"

namespace grt {
namespace {

__device__ float counted_taps(const grt_window_axis &axis, int64_t position, int64_t before,
                              int64_t after) {
  return grt_span_length(grt_taps_within(&axis, position, {-before, axis.input + after}));
}

template <typename T>
__global__ void pool_windows(const grt_pool_problem pool, Teams teams, Pixels pixels,
                             Divisor channels) {
  const grt_window_axis &down = pool.images.down, &across = pool.images.across;
  const auto [number, channel] = channels.divide(teams.output());
  const Pixel pixel = pixels.at(number);
  const grt_span rows = grt_taps_in_input(&down, pixel.y);
  const grt_span columns = grt_taps_in_input(&across, pixel.x);
  const uint32_t width = grt_span_length(columns), taps = grt_span_length(rows) * width;
  const uint32_t top = pixel.image * down.input + grt_tap_place(&down, pixel.y, rows.first);
  const uint32_t corner = top * across.input + grt_tap_place(&across, pixel.x, columns.first);
  const uint32_t step_down = down.dilation * across.input, step_across = across.dilation;
  const auto join = [&](float a, float b) { return pool.is_mean ? a + b : greater(a, b); };
  await_earlier_work();

  const T *input = reinterpret_cast<const T *>(pool.images.input) + channel;
  float result = pool.is_mean ? 0 : -INFINITY;
#pragma unroll 4
  for (uint32_t tap = teams.member(); tap < taps; tap += teams.size()) {
    const uint32_t source = corner + tap / width * step_down + tap % width * step_across;
    result = join(result, input[source * channels.value()]);
  }
  result = teams.fold(result, join);
  if (pool.is_mean) {
    const int64_t *pads = pool.counted_pads;
    result /= counted_taps(down, pixel.y, pads[0], pads[2]) *
              counted_taps(across, pixel.x, pads[1], pads[3]);
  }
  if (teams.is_writer()) reinterpret_cast<T *>(pool.images.output)[teams.output()] = result;
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_pool(const grt_pool_problem *pool, bool is_half, void *stream) {
  const grt_images &images = pool->images;
  const size_t channels = images.output_channels;
  const size_t taps = std::min(images.down.kernel, images.down.input) *
                      std::min(images.across.kernel, images.across.input);
  const grt::Teams teams(grt_output_pixels(&images) * channels, taps, channels);
  return grt::finish(launch_chained(is_half ? grt::pool_windows<half> : grt::pool_windows<float>,
                                    teams.grid(), stream, *pool, teams, grt::Pixels(images),
                                    grt::Divisor(channels)));
}
