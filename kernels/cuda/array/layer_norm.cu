// A row is centred on its rounded mean. What that leaves is summed with the squares, and corrects
// both, so a mean far from zero costs no digits.
#include "kernels/array.h"
#include "kernels/cuda/floats.cuh"
#include "kernels/cuda/teams.cuh"

namespace grt {
namespace {

template <typename T>
struct Rows {
  uint32_t count, length;
  float epsilon;
  const T *x, *scale, *bias;
  T *y;
};

// Of the centred row.
template <typename Total>
struct Moments {
  Total sum, squares;

  __device__ void add(float value) { sum += value, squares += value * value; }
  __device__ Moments operator+(Moments other) const {
    return {sum + other.sum, squares + other.squares};
  }
};

struct Normalizer {
  float mean, factor;

  template <typename Total>
  __device__ Normalizer(Moments<Total> moments, uint32_t length, float epsilon)
      : mean(moments.sum / length),
        factor(1 / sqrtf(relu(moments.squares / length - mean * mean) + epsilon)) {}

  __device__ float operator()(float centred, float scale, float bias) const {
    return (centred - mean) * factor * scale + bias;
  }
};

template <typename T>
__global__ void normalize_any_rows(Teams teams, Rows<T> rows) {
  await_earlier_work();
  const uint32_t start = teams.output() * rows.length;
  const auto for_own = [&](auto visit) {
    for (uint32_t i = teams.member(); i < rows.length; i += teams.size()) {
      visit(i, static_cast<float>(rows.x[start + i]));
    }
  };
  double sum = 0;
  for_own([&](uint32_t, float x) { sum += x; });
  const float centre = teams.fold(sum, Plus{}) / rows.length;
  Moments<double> moments = {};
  for_own([&](uint32_t, float x) { moments.add(x - centre); });
  const Normalizer normalize(teams.fold(moments, Plus{}), rows.length, rows.epsilon);
  if (teams.is_spare()) return;
  for_own([&](uint32_t i, float x) {
    rows.y[start + i] = normalize(x - centre, rows.scale[i], rows.bias[i]);
  });
}

constexpr uint32_t kShortRow = 1024, kWarps = 4;

__device__ float warp_sum(float value) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  return value;
}

// A warp keeps its row in registers.
template <typename T, int N = 16 / sizeof(T)>
__global__ void normalize_short_rows(Rows<T> rows) {
  await_earlier_work();
  constexpr int kPacks = kShortRow / (32 * N);
  const uint32_t row = thread_index() / 32;
  if (row >= rows.count) return;
  const auto for_own = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      const uint32_t column = (i * 32 + threadIdx.x % 32) * N;
      if (column < rows.length) visit(i, column);
    }
  };
  Pack<T, N> x[kPacks], scale[kPacks], bias[kPacks];
  for_own([&](int i, uint32_t column) {
    x[i] = load_pack<N>(rows.x + row * rows.length + column);
    scale[i] = load_pack<N>(rows.scale + column);
    bias[i] = load_pack<N>(rows.bias + column);
  });
  const auto for_elements = [&](auto visit) {
    for_own([&](int i, uint32_t) {
#pragma unroll
      for (int j = 0; j < N; ++j) visit(static_cast<float>(x[i][j]));
    });
  };
  float sum = 0;
  for_elements([&](float value) { sum += value; });
  const float centre = warp_sum(sum) / rows.length;
  Moments<float> own = {};
  for_elements([&](float value) { own.add(value - centre); });
  const Normalizer normalize(Moments<float>{warp_sum(own.sum), warp_sum(own.squares)}, rows.length,
                             rows.epsilon);
  for_own([&](int i, uint32_t column) {
    Floats<N> y = x[i].template as<float>();
#pragma unroll
    for (int j = 0; j < N; ++j) y[j] = normalize(y[j] - centre, scale[i][j], bias[i][j]);
    store_floats(rows.y + row * rows.length + column, y);
  });
}

template <typename T>
cudaError_t layer_norm(const grt_layer_norm &norm, void *stream) {
  const Rows<T> rows = {static_cast<uint32_t>(norm.rows),
                        static_cast<uint32_t>(norm.length),
                        norm.epsilon,
                        reinterpret_cast<const T *>(norm.x),
                        reinterpret_cast<const T *>(norm.scale),
                        reinterpret_cast<const T *>(norm.bias),
                        reinterpret_cast<T *>(norm.y)};
  if (norm.length <= kShortRow && norm.length * sizeof(T) % 16 == 0 && norm.rows < INT32_MAX / 32) {
    return launch_chained(normalize_short_rows<T>, thread_for_each(32 * norm.rows, 32 * kWarps),
                          stream, rows);
  }
  const Teams teams(norm.rows, norm.length, 1);
  return launch_chained(normalize_any_rows<T>, teams.grid(), stream, teams, rows);
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_layer_norm(const grt_layer_norm *norm, bool is_half, void *stream) {
  return grt::finish((is_half ? grt::layer_norm<half> : grt::layer_norm<float>)(*norm, stream));
}
