// The pixels of an output, and the windows that they have on the input.
#ifndef GRT_KERNELS_CUDA_DENSE_WINDOWS_CUH
#define GRT_KERNELS_CUDA_DENSE_WINDOWS_CUH

#include "kernels/cuda/positions.cuh"
#include "kernels/dense.h"

namespace grt {

struct Pixel {
  uint32_t image, y, x;
};

// Numbers the pixels of the output.
class Pixels {
 public:
  explicit Pixels(const grt_images &images)
      : height_(images.down.output), width_(images.across.output) {}

  __device__ Pixel at(uint32_t number) const {
    const auto [rows, x] = width_.divide(number);
    const auto [image, y] = height_.divide(rows);
    return {image, y, x};
  }

 private:
  Divisor height_, width_;
};

// A grt_window_axis that is_usual.
struct WindowAxis {
  int input, kernel, stride, dilation, before;

  explicit WindowAxis(const grt_window_axis &axis)
      : input(static_cast<int>(axis.input)),
        kernel(static_cast<int>(axis.kernel)),
        stride(static_cast<int>(axis.stride)),
        dilation(static_cast<int>(axis.dilation)),
        before(static_cast<int>(axis.before)) {}

  __device__ bool has(int place) const {
    return static_cast<unsigned>(place) < static_cast<unsigned>(input);
  }
};

// Whether the place of every tap fits an int, and the window is not far larger than the image.
inline bool is_usual(const grt_images &images) {
  constexpr int64_t kMost = 1 << 28, kSpareTaps = 32;
  for (const grt_window_axis &axis : {images.down, images.across}) {
    if (axis.output * axis.stride > kMost || axis.kernel * axis.dilation > kMost ||
        axis.kernel > 2 * axis.input + kSpareTaps || axis.before > kMost || axis.before < -kMost) {
      return false;
    }
  }
  return true;
}

}  // namespace grt

#endif
