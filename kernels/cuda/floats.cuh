// Neighbouring floats of either width, and the activations, which are computed in float32.
#ifndef GRT_KERNELS_CUDA_FLOATS_CUH
#define GRT_KERNELS_CUDA_FLOATS_CUH

#include <cuda_fp16.h>

#include "kernels/elementwise.h"

namespace grt {

// Moved by one instruction.
template <typename T, int N>
struct alignas(sizeof(T) * N <= 16 ? sizeof(T) * N : 16) Pack {
  T items[N];

  __device__ T &operator[](int i) { return items[i]; }
  __device__ const T &operator[](int i) const { return items[i]; }

  template <typename To>
  __device__ Pack<To, N> as() const {
    Pack<To, N> result;
#pragma unroll
    for (int i = 0; i < N; ++i) result[i] = static_cast<To>(items[i]);
    return result;
  }
};

template <int N>
using Floats = Pack<float, N>;

template <int N, typename T>
__device__ Pack<T, N> load_pack(const T *place) {
  return *reinterpret_cast<const Pack<T, N> *>(place);
}

template <int N, typename T>
__device__ Floats<N> load_floats(const T *place) {
  return load_pack<N>(place).template as<float>();
}

template <int N, typename T>
__device__ void store_floats(T *place, const Floats<N> &values) {
  *reinterpret_cast<Pack<T, N> *>(place) = values.template as<T>();
}

template <int N>
__device__ void operator+=(Floats<N> &sums, const Floats<N> &terms) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] += terms[i];
}

// All of these pass NaN on.

template <typename T>
__device__ T lesser(T a, T b) {
  return a < b || a != a ? a : b;
}

template <typename T>
__device__ T greater(T a, T b) {
  return a > b || a != a ? a : b;
}

__device__ inline float relu(float x) { return x < 0 ? 0 : x; }
__device__ inline float leaky_relu(float x, float slope) { return x < 0 ? x * slope : x; }
__device__ inline float clip(float x, float low, float high) {
  return lesser(greater(x, low), high);
}
__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }
__device__ inline float softplus(float x) { return relu(x) + log1pf(expf(-fabsf(x))); }
__device__ inline float silu(float x) { return x * sigmoid(x); }
__device__ inline float mish(float x) { return x * tanhf(softplus(x)); }
__device__ inline float hard_swish(float x) { return x * clip(x * (1.0f / 6) + 0.5f, 0, 1); }
__device__ inline float gelu(float x) { return 0.5f * x * (1 + erff(x * 0.70710678f)); }
__device__ inline float gelu_tanh(float x) {
  return x * sigmoid(1.5957691f * x * (1 + 0.044715f * x * x));
}

// A call, so that each kernel does not carry N copies of every long formula.
static __device__ __noinline__ float activate_rarely(grt_activation_kind kind, float x) {
  switch (kind) {
    case GRT_ACTIVATION_SIGMOID:
      return sigmoid(x);
    case GRT_ACTIVATION_TANH:
      return tanhf(x);
    case GRT_ACTIVATION_MISH:
      return mish(x);
    case GRT_ACTIVATION_HARD_SWISH:
      return hard_swish(x);
    case GRT_ACTIVATION_GELU:
      return gelu(x);
    default:
      return gelu_tanh(x);
  }
}

template <int N>
__device__ void activate(const grt_activation &activation, Floats<N> &values) {
  const auto each = [&](auto function) {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = function(values[i]);
  };
  switch (activation.kind) {
    case GRT_ACTIVATION_NONE:
      return;
    case GRT_ACTIVATION_RELU:
      return each([](float x) { return relu(x); });
    case GRT_ACTIVATION_LEAKY_RELU:
      return each([&](float x) { return leaky_relu(x, activation.alpha); });
    case GRT_ACTIVATION_CLIP:
      return each([&](float x) { return clip(x, activation.alpha, activation.beta); });
    case GRT_ACTIVATION_SILU:
      return each([](float x) { return silu(x); });
    default:
      return each([&](float x) { return activate_rarely(activation.kind, x); });
  }
}

}  // namespace grt

#endif
