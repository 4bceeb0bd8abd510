// The functions of a chain, on elements that are held as the low bits of words.
#ifndef GRT_KERNELS_CUDA_ARRAY_MAP_FUNCTIONS_CUH
#define GRT_KERNELS_CUDA_ARRAY_MAP_FUNCTIONS_CUH

#include <type_traits>

#include "kernels/cuda/floats.cuh"

namespace grt {

template <typename T>
__device__ T from_word(uint64_t word) {
  T value;
  memcpy(&value, &word, sizeof value);
  return value;
}

template <typename T>
__device__ uint64_t to_word(T value) {
  uint64_t word = 0;
  memcpy(&word, &value, sizeof value);
  return word;
}

template <typename T>
__device__ uint64_t converted(T value, grt_element to) {
  switch (to) {
    case GRT_ELEMENT_BOOL:
      return value != 0;
    case GRT_ELEMENT_FLOAT16:
      return __half_as_ushort(__double2half(static_cast<double>(value)));
    case GRT_ELEMENT_FLOAT32:
      return to_word(static_cast<float>(value));
    case GRT_ELEMENT_FLOAT64:
      return to_word(static_cast<double>(value));
    default:
      return value > 0 ? static_cast<uint64_t>(value) : static_cast<int64_t>(value);
  }
}

__device__ inline float half_in(uint64_t word) {
  return __half2float(__ushort_as_half(static_cast<uint16_t>(word)));
}

static __device__ __noinline__ uint64_t cast(uint64_t word, grt_element from, grt_element to) {
  if (from >= GRT_ELEMENT_FLOAT16) {
    return converted(from == GRT_ELEMENT_FLOAT16   ? half_in(word)
                     : from == GRT_ELEMENT_FLOAT32 ? from_word<float>(word)
                                                   : from_word<double>(word),
                     to);
  }
  const int spare_bits = 64 - 8 * grt_element_size(from);
  const uint64_t top = word << spare_bits;
  const bool is_signed = from == GRT_ELEMENT_INT8 || from == GRT_ELEMENT_INT16 ||
                         from == GRT_ELEMENT_INT32 || from == GRT_ELEMENT_INT64;
  if (is_signed) return converted(static_cast<int64_t>(top) >> spare_bits, to);
  return converted(from == GRT_ELEMENT_BOOL ? uint64_t{top != 0} : top >> spare_bits, to);
}

// Integers wrap around, and dividing one by zero gives zero.
static __device__ __noinline__ uint64_t on_integers(grt_map_function function, int64_t a,
                                                    int64_t b) {
  const uint64_t x = a, y = b;
  switch (function) {
    case GRT_MAP_NEG:
      return -x;
    case GRT_MAP_ABS:
      return a < 0 ? -x : x;
    case GRT_MAP_SIGN:
      return int64_t{(a > 0) - (a < 0)};
    case GRT_MAP_ADD:
      return x + y;
    case GRT_MAP_SUB:
      return x - y;
    case GRT_MAP_MUL:
      return x * y;
    case GRT_MAP_DIV:
      return b == 0 ? 0 : b == -1 ? -x : a / b;
    case GRT_MAP_MOD:
    case GRT_MAP_FMOD: {
      const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
      return function == GRT_MAP_MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case GRT_MAP_MIN:
      return a < b ? a : b;
    case GRT_MAP_MAX:
      return a > b ? a : b;
    case GRT_MAP_LESS:
      return a < b;
    case GRT_MAP_LESS_EQUAL:
      return a <= b;
    case GRT_MAP_NOT:
      return !a;
    case GRT_MAP_AND:
      return a && b;
    case GRT_MAP_OR:
      return a || b;
    default:
      return a == b;
  }
}

__device__ inline int64_t integer_in(uint64_t word, grt_element element) {
  return element == GRT_ELEMENT_BOOL    ? from_word<uint8_t>(word) != 0
         : element == GRT_ELEMENT_INT32 ? from_word<int32_t>(word)
                                        : from_word<int64_t>(word);
}

// The long formulas are not repeated for each of a thread's elements.
static __device__ __noinline__ float on_floats_rarely(grt_map_function function, float a, float b) {
  switch (function) {
    case GRT_MAP_SIGN:
      return a > 0 ? 1 : a < 0 ? -1 : a;
    case GRT_MAP_FLOOR:
      return floorf(a);
    case GRT_MAP_CEIL:
      return ceilf(a);
    case GRT_MAP_ROUND:
      return rintf(a);
    case GRT_MAP_SQRT:
      return sqrtf(a);
    case GRT_MAP_LOG:
      return logf(a);
    case GRT_MAP_SIN:
      return sinf(a);
    case GRT_MAP_COS:
      return cosf(a);
    case GRT_MAP_TANH:
      return tanhf(a);
    case GRT_MAP_ERF:
      return erff(a);
    case GRT_MAP_SOFTPLUS:
      return softplus(a);
    case GRT_MAP_MISH:
      return mish(a);
    case GRT_MAP_HARD_SWISH:
      return hard_swish(a);
    case GRT_MAP_GELU:
      return gelu(a);
    case GRT_MAP_GELU_TANH:
      return gelu_tanh(a);
    case GRT_MAP_POW:
      return b == 2 ? a * a : powf(a, b);
    default: {
      const float rest = fmodf(a, b);
      if (function == GRT_MAP_FMOD) return rest;
      return rest == 0 ? copysignf(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
  }
}

// `each` applies a function of two floats to all of a thread's elements.
template <typename Each>
__device__ void on_floats(grt_map_function function, Each each) {
#define GRT_CASE(suffix, result) \
  case GRT_MAP_##suffix:         \
    return each([](float a, float b) { return result; })
  switch (function) {
    GRT_CASE(NEG, -a);
    GRT_CASE(ABS, fabsf(a));
    GRT_CASE(EXP, expf(a));
    GRT_CASE(RELU, relu(a));
    GRT_CASE(SIGMOID, sigmoid(a));
    GRT_CASE(SILU, silu(a));
    GRT_CASE(LEAKY_RELU, leaky_relu(a, b));
    GRT_CASE(ADD, a + b);
    GRT_CASE(SUB, a - b);
    GRT_CASE(MUL, a * b);
    GRT_CASE(DIV, a / b);
    GRT_CASE(MIN, lesser(a, b));
    GRT_CASE(MAX, greater(a, b));
    GRT_CASE(EQUAL, a == b);
    GRT_CASE(LESS, a < b);
    GRT_CASE(LESS_EQUAL, a <= b);
    default:
      return each([=](float a, float b) { return on_floats_rarely(function, a, b); });
  }
#undef GRT_CASE
}

// `from` is the element of the last argument, and `to` that of the result.
template <typename Word, int N>
__device__ Pack<Word, N> apply(grt_map_function function, grt_element from, grt_element to,
                               const Pack<Word, N> &a, const Pack<Word, N> &b,
                               const Pack<Word, N> &c) {
  Pack<Word, N> result;
  const auto each = [&](auto word_at) {
#pragma unroll
    for (int i = 0; i < N; ++i) result[i] = static_cast<Word>(word_at(i));
  };
  if (function == GRT_MAP_WHERE) {
    each([&](int i) { return from_word<uint8_t>(a[i]) ? b[i] : c[i]; });
  } else if (function != GRT_MAP_CAST && from == GRT_ELEMENT_FLOAT32) {
    on_floats(function, [&](auto of) {
      each([&](int i) { return to_word(of(from_word<float>(a[i]), from_word<float>(b[i]))); });
    });
  } else if (function != GRT_MAP_CAST) {
    each([&](int i) {
      return on_integers(function, integer_in(a[i], from), integer_in(b[i], from));
    });
  } else if (from == GRT_ELEMENT_FLOAT16 && to == GRT_ELEMENT_FLOAT32) {
    each([&](int i) { return to_word(half_in(a[i])); });
  } else if (from == GRT_ELEMENT_FLOAT32 && to == GRT_ELEMENT_FLOAT16) {
    each([&](int i) { return __half_as_ushort(__float2half(from_word<float>(a[i]))); });
  } else {
    each([&](int i) { return cast(a[i], from, to); });
  }
  return result;
}

}  // namespace grt

#endif
