// Reductions, running sums and softmax. A team of threads takes each line of terms.
#include <type_traits>

#include "kernels/array.h"
#include "kernels/cuda/floats.cuh"
#include "kernels/cuda/positions.cuh"
#include "kernels/cuda/teams.cuh"

namespace grt {
namespace {

// Long sums of floats stay accurate in it, and integers wrap around.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, uint64_t>;

template <typename Work>
cudaError_t with_type(grt_element element, Work work) {
  return element == GRT_ELEMENT_FLOAT32 ? work(float{})
         : element == GRT_ELEMENT_INT32 ? work(int32_t{})
                                        : work(int64_t{});
}

struct Reduction {
  Layout<> kept, folded;
  uint32_t terms;
  grt_fold fold;
  bool is_mean;
};

template <typename T>
__global__ void reduce(Teams teams, Reduction job, const void *input, void *y) {
  await_earlier_work();
  const T *x = static_cast<const T *>(input) + job.kept.offset(teams.output());
  const auto fold_from = [&](auto value, auto join) {
    for (uint32_t i = teams.member(); i < job.terms; i += teams.size()) {
      value = join(value, static_cast<decltype(value)>(x[job.folded.offset(i)]));
    }
    return teams.fold(value, join);
  };
  T result;
  if (job.fold == GRT_FOLD_SUM) {
    result = static_cast<T>(fold_from(Total<T>{0}, Plus{}) / (job.is_mean ? job.terms : 1));
  } else if (job.fold == GRT_FOLD_PROD) {
    result = static_cast<T>(fold_from(Total<T>{1}, [](Total<T> a, Total<T> b) { return a * b; }));
  } else {
    const bool is_min = job.fold == GRT_FOLD_MIN;
    result = fold_from(x[0], [=](T a, T b) { return is_min ? lesser(a, b) : greater(a, b); });
  }
  if (teams.is_writer()) static_cast<T *>(y)[teams.output()] = result;
}

// The elements along one axis.
struct Lines {
  Teams teams;
  uint32_t length;
  Divisor inner;

  explicit Lines(grt_around_axis around)
      : teams(around.outer * around.inner, around.length, around.inner),
        length(static_cast<uint32_t>(around.length)),
        inner(around.inner) {}

  // Of element `i` of this team's line.
  __device__ uint32_t offset(uint32_t i) const {
    const auto [matrix, column] = inner.divide(teams.output());
    return (matrix * length + i) * inner.value() + column;
  }

  template <typename Visit>
  __device__ void for_own(Visit visit) const {
    for (uint32_t i = teams.member(); i < length; i += teams.size()) visit(i, offset(i));
  }
};

template <typename T>
struct Candidate {
  T value;
  uint32_t index;
};

template <typename T>
__global__ void arg_reduce(Lines lines, bool seeks_greatest, const void *input, int64_t *y) {
  await_earlier_work();
  const T *x = static_cast<const T *>(input);
  const auto beats = [=](T a, T b) {
    return b == b && (a != a || (seeks_greatest ? a > b : a < b));
  };
  const auto better = [=](Candidate<T> a, Candidate<T> b) {
    return beats(b.value, a.value) || (!beats(a.value, b.value) && b.index < a.index) ? b : a;
  };
  Candidate<T> best = {x[lines.offset(0)], 0};
  lines.for_own([&](uint32_t i, uint32_t offset) { best = better(best, {x[offset], i}); });
  best = lines.teams.fold(best, better);
  if (lines.teams.is_writer()) y[lines.teams.output()] = best.index;
}

// Each member takes one piece of the line, and reads it twice.
template <typename T>
__global__ void cum_sum(Lines lines, const void *input, void *y) {
  await_earlier_work();
  const T *x = static_cast<const T *>(input);
  const Teams &teams = lines.teams;
  const uint32_t member = teams.member(), piece = ceil_div(lines.length, teams.size());
  const uint32_t first = member * piece, end = min(first + piece, lines.length);
  Total<T> sum = 0;
  for (uint32_t i = first; i < end; ++i) sum += x[lines.offset(i)];
  sum = teams.of_member(teams.scan(sum, Plus{}), member ? member - 1 : 0);
  if (member == 0) sum = 0;
  for (uint32_t i = first; i < end && !teams.is_spare(); ++i) {
    sum += x[lines.offset(i)];
    static_cast<T *>(y)[lines.offset(i)] = static_cast<T>(sum);
  }
}

__global__ void softmax(Lines lines, bool as_logarithm, const float *x, float *y) {
  await_earlier_work();
  float most = -INFINITY;
  lines.for_own([&](uint32_t, uint32_t offset) { most = fmaxf(most, x[offset]); });
  most = lines.teams.fold(most, [](float a, float b) { return fmaxf(a, b); });
  double sum = 0;
  lines.for_own([&](uint32_t, uint32_t offset) { sum += expf(x[offset] - most); });
  const auto total = static_cast<float>(lines.teams.fold(sum, Plus{}));
  if (lines.teams.is_spare()) return;
  const float logarithm = logf(total);
  lines.for_own([&](uint32_t, uint32_t offset) {
    y[offset] = as_logarithm ? x[offset] - most - logarithm : expf(x[offset] - most) / total;
  });
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_reduce(const grt_reduce *reduce, const void *x, void *y, void *stream) {
  grt_layout kept = {}, folded = {};
  size_t outputs = 1, terms = 1;
  for (int i = 0; i < reduce->group_count; ++i) {
    grt_layout_wrap(&kept, {reduce->groups[i].kept, static_cast<ptrdiff_t>(outputs * terms)});
    outputs *= reduce->groups[i].kept;
    grt_layout_wrap(&folded, {reduce->groups[i].folded, static_cast<ptrdiff_t>(outputs * terms)});
    terms *= reduce->groups[i].folded;
  }
  const grt::Teams teams(outputs, terms, reduce->groups[0].kept);
  const grt::Reduction job = {grt::Layout<>(kept), grt::Layout<>(folded),
                              static_cast<uint32_t>(terms), reduce->fold, reduce->is_mean};
  return grt::finish(grt::with_type(reduce->element, [&](auto example) {
    return launch_chained(grt::reduce<decltype(example)>, teams.grid(), stream, teams, job, x, y);
  }));
}

grt_launch_result grt_cuda_arg_reduce(grt_element element, grt_around_axis around,
                                      bool seeks_greatest, const void *x, int64_t *y,
                                      void *stream) {
  const grt::Lines lines(around);
  return grt::finish(grt::with_type(element, [&](auto example) {
    return launch_chained(grt::arg_reduce<decltype(example)>, lines.teams.grid(), stream, lines,
                          seeks_greatest, x, y);
  }));
}

grt_launch_result grt_cuda_cum_sum(grt_element element, grt_around_axis around, const void *x,
                                   void *y, void *stream) {
  const grt::Lines lines(around);
  return grt::finish(grt::with_type(element, [&](auto example) {
    return launch_chained(grt::cum_sum<decltype(example)>, lines.teams.grid(), stream, lines, x, y);
  }));
}

grt_launch_result grt_cuda_softmax(grt_around_axis around, bool as_logarithm, const float *x,
                                   float *y, void *stream) {
  const grt::Lines lines(around);
  return grt::finish(
      launch_chained(grt::softmax, lines.teams.grid(), stream, lines, as_logarithm, x, y));
}
