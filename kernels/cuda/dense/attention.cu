// Attention in one pass. A block takes 32 queries of one head, and 64 of the values' features. It
// meets the keys 128 at a time, and scales down what it has summed when a greater score comes.
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/dense/warp_tile.cuh"
#include "kernels/cuda/positions.cuh"

namespace grt {
namespace {

constexpr int kThreads = 128, kQueries = kWarpSide, kKeys = 128, kFeatures = 64;
// So many neighbouring threads share a query. Each has every fourth group of four floats.
constexpr int kSharers = kThreads / kQueries;
constexpr int kScoreStride = kKeys + 4, kSumStride = kFeatures + 4;

template <typename T>
struct Job {
  const T *q, *k, *v;
  const float *mask;
  T *output;
  int queries, keys, features, value_features;
  Divisor feature_tiles, query_tiles, heads;
  uint32_t input_heads;  // Of a position of q, k and v.
  uint32_t mask_steps[4];
  float scale;
};

template <typename T>
struct Shared {
  static constexpr int kStride = kFeatures + kPiece<T>, kShareStride = kKeys + kPiece<T>;

  // Each is done with before the next is written.
  union {
    T queries[kQueries * kStride];
    float scores[kQueries * kScoreStride];
    T shares[kQueries * kShareStride];
    float sums[2 * kQueries * kSumStride];
  };
  T keys_or_values[kKeys * kStride];
};

// Starts to fetch kRows by kFeatures, with zeros beyond `rows` and `columns`.
template <int kRows, typename T>
__device__ void fetch_tile(T *to, const T *from, uint32_t stride, int rows, int columns,
                           bool is_aligned) {
  constexpr int kPieces = kFeatures / kPiece<T>;
  const int column = threadIdx.x % kPieces * kPiece<T>;
  constexpr int kRowsAtOnce = kThreads / kPieces;
  const int first = threadIdx.x / kPieces;
  to += first * Shared<T>::kStride + column;
  from += first * stride + column;
  rows = column < columns ? rows - first : 0;
  if (is_aligned) {
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsAtOnce) {
      fetch_piece(to + row * Shared<T>::kStride, from + row * stride, row < rows);
    }
  } else {
#pragma unroll 1
    for (int row = 0; row < kRows; row += kRowsAtOnce) {
      fetch_piece(to + row * Shared<T>::kStride, from + row * stride,
                  row < rows ? columns - column : 0, false);
    }
  }
  __pipeline_commit();
}

__device__ void await_tiles() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

template <typename Join>
__device__ float among_sharers(float value, Join join) {
  value = join(value, __shfl_xor_sync(~0u, value, 1));
  return join(value, __shfl_xor_sync(~0u, value, 2));
}

template <grt_precision P>
class Block {
  using T = Stored<P>;
  static constexpr int kStride = Shared<T>::kStride, kShareStride = Shared<T>::kShareStride;
  static constexpr int kOwnScores = kKeys / kSharers / 4, kOwnSums = kFeatures / kSharers / 4;

 public:
  __device__ Block(const Job<T> &job, Shared<T> &shared) : job_(job), shared_(shared) {
    const auto [rest, feature_tile] = job.feature_tiles.divide(blockIdx.x);
    const auto [pair, query_tile] = job.query_tiles.divide(rest);
    const auto [batch, head] = job.heads.divide(pair);
    batch_ = batch, head_ = head;
    first_query_ = query_tile * kQueries, first_feature_ = feature_tile * kFeatures;
  }

  __device__ void run() {
    for (uint32_t key = 0; key < job_.keys; key += kKeys) {
      score(key);
      const int width = job_.value_features;
      fetch_tile<kKeys>(shared_.keys_or_values,
                        row_of(job_.v, job_.keys, key, width) + first_feature_,
                        job_.input_heads * width, job_.keys - key, width - first_feature_,
                        width % kPiece<T> == 0);
      share(key);
      await_tiles();
      add_values();
    }
    write();
  }

 private:
  static __device__ int warp() { return threadIdx.x / 32; }
  static __device__ int own_query() { return threadIdx.x / kSharers; }
  static __device__ int own_column(int i) { return 4 * (i * kSharers + threadIdx.x % kSharers); }
  static __device__ float power(float x) { return P == GRT_FP32 ? expf(x) : __expf(x); }

  __device__ const T *row_of(const T *input, int positions, int position, int width) const {
    return input + ((batch_ * positions + position) * job_.input_heads + head_) * width;
  }

  __device__ void score(int key) {
    WarpTile<P, true> tile;
    const int width = job_.features;
    const uint32_t stride = job_.input_heads * width;
    const bool is_aligned = width % kPiece<T> == 0;
    for (uint32_t first = 0; first < width; first += kFeatures) {
      fetch_tile<kQueries>(shared_.queries,
                           row_of(job_.q, job_.queries, first_query_, width) + first, stride,
                           job_.queries - first_query_, width - first, is_aligned);
      fetch_tile<kKeys>(shared_.keys_or_values, row_of(job_.k, job_.keys, key, width) + first,
                        stride, job_.keys - key, width - first, is_aligned);
      await_tiles();
      const T *keys = shared_.keys_or_values + warp() * kWarpSide * kStride;
#pragma unroll
      for (int term = 0; term < kFeatures; term += kStep<T>) {
        tile.add_step(shared_.queries + term, kStride, keys + term, kStride);
      }
      __syncthreads();
    }
    tile.store(shared_.scores + warp() * kWarpSide, kScoreStride);
    __syncthreads();
  }

  template <typename Visit>
  static __device__ void for_own(Floats<4> (&scores)[kOwnScores], Visit visit) {
#pragma unroll
    for (int i = 0; i < kOwnScores; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) visit(scores[i][j], own_column(i) + j);
    }
  }

  __device__ void mask(int first_key, Floats<4> (&scores)[kOwnScores]) const {
    const int keys = job_.keys - first_key;
    if (job_.mask) {
      const uint32_t query = min(first_query_ + own_query(), job_.queries - 1);
      const uint32_t *steps = job_.mask_steps;
      const float *row = job_.mask + (batch_ * steps[0] + head_ * steps[1] + query * steps[2] +
                                      first_key * steps[3]);
      for_own(scores, [&](float &score, int key) { score += row[min(key, keys - 1) * steps[3]]; });
    }
    if (keys < kKeys) {
      for_own(scores, [&](float &score, int key) { score = key < keys ? score : -INFINITY; });
    }
  }

  // Turns the scores into shares, which are yet to be divided by their total.
  __device__ void share(int first_key) {
    Floats<4> scores[kOwnScores];
#pragma unroll
    for (int i = 0; i < kOwnScores; ++i) {
      scores[i] = load_floats<4>(shared_.scores + own_query() * kScoreStride + own_column(i));
    }
    for_own(scores, [&](float &score, int) { score *= job_.scale; });
    mask(first_key, scores);
    float most = most_;
    for_own(scores, [&](float score, int) { most = fmaxf(most, score); });
    most = among_sharers(most, [](float a, float b) { return fmaxf(a, b); });
    // All scores so far may be -infinity, and later ones not.
    const float shift = most == -INFINITY ? 0 : most;
    decay_ = power(most_ - shift);
    most_ = most;
    total_ *= decay_;
    for_own(scores, [&](float &score, int) { total_ += score = power(score - shift); });
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kOwnScores; ++i) {
      store_floats(shared_.shares + own_query() * kShareStride + own_column(i), scores[i]);
    }
  }

  // A warp takes half of the keys and half of the features.
  __device__ void add_values() {
    const int part = warp() / 2, column = warp() % 2 * kWarpSide;
    WarpTile<P, false> tile;
#pragma unroll
    for (int step = 0; step < kKeys / 2; step += kStep<T>) {
      const int key = part * (kKeys / 2) + step;
      tile.add_step(shared_.shares + key, kShareStride,
                    shared_.keys_or_values + key * kStride + column, kStride);
    }
    __syncthreads();
    tile.store(shared_.sums + part * kQueries * kSumStride + column, kSumStride);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kOwnSums; ++i) {
      const float *parts = shared_.sums + own_query() * kSumStride + own_column(i);
#pragma unroll
      for (int j = 0; j < 4; ++j) sums_[i][j] *= decay_;
      sums_[i] += load_floats<4>(parts);
      sums_[i] += load_floats<4>(parts + kQueries * kSumStride);
    }
    __syncthreads();
  }

  __device__ void write() {
    const float factor = 1 / among_sharers(total_, [](float a, float b) { return a + b; });
    const int query = first_query_ + own_query(), width = job_.value_features;
    if (query >= job_.queries) return;
    T *row = job_.output + ((batch_ * job_.queries + query) * job_.heads.value() + head_) * width;
#pragma unroll
    for (int i = 0; i < kOwnSums; ++i) {
      const int column = first_feature_ + own_column(i);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        sums_[i][j] *= factor;
        if (width % 4 && column + j < width) row[column + j] = sums_[i][j];
      }
      if (width % 4 == 0 && column < width) store_floats(row + column, sums_[i]);
    }
  }

  const Job<T> &job_;
  Shared<T> &shared_;
  uint32_t batch_, head_;
  int first_query_, first_feature_;
  float most_ = -INFINITY, total_ = 0, decay_;
  Floats<4> sums_[kOwnSums] = {};
};

template <grt_precision P>
__global__ void __launch_bounds__(kThreads) attend(const Job<Stored<P>> job) {
  extern __shared__ __align__(32) unsigned char memory[];
  Block<P> block(job, *reinterpret_cast<Shared<Stored<P>> *>(memory));
  await_earlier_work();
  block.run();
}

template <grt_precision P>
cudaError_t attention(const grt_attention_problem &problem, void *stream) {
  using T = Stored<P>;
  const size_t feature_tiles = ceil_div(problem.value_features, kFeatures);
  const size_t query_tiles = ceil_div(problem.queries, kQueries);
  const size_t third = problem.is_packed ? problem.heads * problem.features : 0;
  Job<T> job = {
      reinterpret_cast<const T *>(problem.q),
      reinterpret_cast<const T *>(problem.k) + third,
      reinterpret_cast<const T *>(problem.v) + 2 * third,
      problem.mask,
      reinterpret_cast<T *>(problem.output),
      static_cast<int>(problem.queries),
      static_cast<int>(problem.keys),
      static_cast<int>(problem.features),
      static_cast<int>(problem.value_features),
      Divisor(feature_tiles),
      Divisor(query_tiles),
      Divisor(problem.heads),
      static_cast<uint32_t>(problem.heads * (problem.is_packed ? 3 : 1)),
      {},
      problem.scale,
  };
  for (int i = 0; i < 4; ++i) job.mask_steps[i] = static_cast<uint32_t>(problem.mask_steps[i]);
  const size_t blocks = problem.batch * problem.heads * query_tiles * feature_tiles;
  return launch_chained(attend<P>, {static_cast<unsigned>(blocks), kThreads, sizeof(Shared<T>)},
                        stream, job);
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_attention(const grt_attention_problem *attention,
                                     grt_precision precision, void *stream) {
  const auto launch = precision == GRT_FP16   ? grt::attention<GRT_FP16>
                      : precision == GRT_TF32 ? grt::attention<GRT_TF32>
                                              : grt::attention<GRT_FP32>;
  return grt::finish(launch(*attention, stream));
}
