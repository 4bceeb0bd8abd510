#include "kernels/cpu/array/elements.h"

#include "kernels/cpu/array/plain_loops.h"

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot have them
#define UNARY(name, from, to, result)                                       \
  static void name(const void *const *arguments, size_t count, void *out) { \
    const from *first = arguments[0];                                       \
    GRT_FOR_EACH_APART(i, count, {                                          \
      const from a = first[i];                                              \
      ((to *)out)[i] = (to)(result);                                        \
    });                                                                     \
  }

#define BINARY(name, from, to, result)                                      \
  static void name(const void *const *arguments, size_t count, void *out) { \
    const from *first = arguments[0], *second = arguments[1];               \
    GRT_FOR_EACH_APART(i, count, {                                          \
      const from a = first[i], b = second[i];                               \
      ((to *)out)[i] = (to)(result);                                        \
    });                                                                     \
  }

// A mask, since a branch on the condition would often be mispredicted.
#define WHERE(name, type)                                                   \
  static void name(const void *const *arguments, size_t count, void *out) { \
    const uint8_t *which = arguments[0];                                    \
    const type *first = arguments[1], *second = arguments[2];               \
    GRT_FOR_EACH_APART(i, count, {                                          \
      const type mask = (type) - (type)(which[i] != 0);                     \
      ((type *)out)[i] = (type)((first[i] & mask) | (second[i] & ~mask));   \
    });                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

static int64_t quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? (int64_t) - (uint64_t)a : a / b;
}

static int64_t remainder_like_dividend(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

static int64_t remainder_like_divisor(int64_t a, int64_t b) {
  const int64_t rest = remainder_like_dividend(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static float float_remainder_like_divisor(float a, float b) {
  const float rest = fmodf(a, b);
  return rest == 0 ? copysignf(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// clang-format off
#define COMPARISONS(name, type)                     \
  BINARY(equal_##name, type, uint8_t, a == b)       \
  BINARY(less_##name, type, uint8_t, a < b)         \
  BINARY(less_equal_##name, type, uint8_t, a <= b)
#define COMPARISON_ENTRIES(name)                                  \
  [GRT_MAP_EQUAL] = equal_##name, [GRT_MAP_LESS] = less_##name,   \
  [GRT_MAP_LESS_EQUAL] = less_equal_##name

// Unsigned arithmetic wraps around.
#define INTEGER_LOOPS(name, type, bits)                           \
  UNARY(neg_##name, bits, bits, -a)                               \
  UNARY(abs_##name, type, bits, a < 0 ? -(bits)a : (bits)a)       \
  UNARY(sign_##name, type, type, (a > 0) - (a < 0))               \
  BINARY(add_##name, bits, bits, a + b)                           \
  BINARY(sub_##name, bits, bits, a - b)                           \
  BINARY(mul_##name, bits, bits, a * b)                           \
  BINARY(div_##name, type, bits, quotient(a, b))                  \
  BINARY(mod_##name, type, type, remainder_like_divisor(a, b))    \
  BINARY(fmod_##name, type, type, remainder_like_dividend(a, b))  \
  BINARY(min_##name, type, type, a < b ? a : b)                   \
  BINARY(max_##name, type, type, a > b ? a : b)                   \
  COMPARISONS(name, type)
#define INTEGER_ENTRIES(name)                                                             \
  {[GRT_MAP_NEG] = neg_##name, [GRT_MAP_ABS] = abs_##name, [GRT_MAP_SIGN] = sign_##name,  \
   [GRT_MAP_ADD] = add_##name, [GRT_MAP_SUB] = sub_##name, [GRT_MAP_MUL] = mul_##name,    \
   [GRT_MAP_DIV] = div_##name, [GRT_MAP_MOD] = mod_##name, [GRT_MAP_FMOD] = fmod_##name,  \
   [GRT_MAP_MIN] = min_##name, [GRT_MAP_MAX] = max_##name, COMPARISON_ENTRIES(name)}

INTEGER_LOOPS(int32, int32_t, uint32_t)
INTEGER_LOOPS(int64, int64_t, uint64_t)
COMPARISONS(float32, float)
UNARY(sin_float32, float, float, sinf(a))
UNARY(cos_float32, float, float, cosf(a))
BINARY(mod_float32, float, float, float_remainder_like_divisor(a, b))
BINARY(fmod_float32, float, float, fmodf(a, b))
UNARY(not_bool, uint8_t, uint8_t, a == 0)
BINARY(and_bool, uint8_t, uint8_t, (a != 0) & (b != 0))
BINARY(or_bool, uint8_t, uint8_t, (a | b) != 0)
BINARY(equal_bool, uint8_t, uint8_t, (a != 0) == (b != 0))
WHERE(where_1, uint8_t)
WHERE(where_2, uint16_t)
WHERE(where_4, uint32_t)
WHERE(where_8, uint64_t)

static const grt_map_loop where_loops[] = {[1] = where_1, [2] = where_2, [4] = where_4, [8] = where_8};
static const grt_map_loop plain_loops[GRT_ELEMENTS][GRT_MAP_FUNCTIONS] = {
    [GRT_ELEMENT_BOOL] = {[GRT_MAP_NOT] = not_bool, [GRT_MAP_AND] = and_bool,
                          [GRT_MAP_OR] = or_bool, [GRT_MAP_EQUAL] = equal_bool},
    [GRT_ELEMENT_INT32] = INTEGER_ENTRIES(int32),
    [GRT_ELEMENT_INT64] = INTEGER_ENTRIES(int64),
    [GRT_ELEMENT_FLOAT32] = {[GRT_MAP_SIN] = sin_float32, [GRT_MAP_COS] = cos_float32,
                             [GRT_MAP_MOD] = mod_float32, [GRT_MAP_FMOD] = fmod_float32,
                             COMPARISON_ENTRIES(float32)},
};
// clang-format on

grt_map_loop grt_plain_loop(grt_map_function function, grt_element element) {
  return function == GRT_MAP_WHERE ? where_loops[grt_element_size(element)]
                                   : plain_loops[element][function];
}

// The low bits of the integer towards zero.
GRT_KERNEL_INLINE uint64_t truncated(double a) {
  return fabs(a) < 0x1p63      ? (uint64_t)(int64_t)a
         : a > 0 && a < 0x1p64 ? (uint64_t)a
                               : UINT64_C(1) << 63;
}

// clang-format off
// `whole` is `a` as an integer. Signed and unsigned results have the same bits.
#define CASTS(name, type, whole)              \
  UNARY(name##_to_bool, type, uint8_t, a != 0) \
  UNARY(name##_to_8, type, uint8_t, whole)    \
  UNARY(name##_to_16, type, uint16_t, whole)  \
  UNARY(name##_to_32, type, uint32_t, whole)  \
  UNARY(name##_to_64, type, uint64_t, whole)  \
  UNARY(name##_to_float32, type, float, a)    \
  UNARY(name##_to_float64, type, double, a)
#define CAST_ENTRIES(name)                                                  \
  {[GRT_ELEMENT_BOOL] = name##_to_bool,                                     \
   [GRT_ELEMENT_INT8] = name##_to_8, [GRT_ELEMENT_UINT8] = name##_to_8,     \
   [GRT_ELEMENT_INT16] = name##_to_16, [GRT_ELEMENT_UINT16] = name##_to_16, \
   [GRT_ELEMENT_INT32] = name##_to_32, [GRT_ELEMENT_UINT32] = name##_to_32, \
   [GRT_ELEMENT_INT64] = name##_to_64, [GRT_ELEMENT_UINT64] = name##_to_64, \
   [GRT_ELEMENT_FLOAT32] = name##_to_float32, [GRT_ELEMENT_FLOAT64] = name##_to_float64}

CASTS(int32, int32_t, a)
CASTS(int64, int64_t, a)
CASTS(uint64, uint64_t, a)
CASTS(float32, float, truncated(a))
CASTS(float64, double, truncated(a))
UNARY(widen_bool, uint8_t, int32_t, a != 0)
UNARY(widen_int8, int8_t, int32_t, a)
UNARY(widen_uint8, uint8_t, int32_t, a)
UNARY(widen_int16, int16_t, int32_t, a)
UNARY(widen_uint16, uint16_t, int32_t, a)
UNARY(widen_uint32, uint32_t, int64_t, a)

static const grt_map_loop cast_loops[GRT_ELEMENTS][GRT_ELEMENTS] = {
    [GRT_ELEMENT_BOOL][GRT_ELEMENT_INT32] = widen_bool,
    [GRT_ELEMENT_INT8][GRT_ELEMENT_INT32] = widen_int8,
    [GRT_ELEMENT_UINT8][GRT_ELEMENT_INT32] = widen_uint8,
    [GRT_ELEMENT_INT16][GRT_ELEMENT_INT32] = widen_int16,
    [GRT_ELEMENT_UINT16][GRT_ELEMENT_INT32] = widen_uint16,
    [GRT_ELEMENT_UINT32][GRT_ELEMENT_INT64] = widen_uint32,
    [GRT_ELEMENT_INT32] = CAST_ENTRIES(int32),
    [GRT_ELEMENT_INT64] = CAST_ENTRIES(int64),
    [GRT_ELEMENT_UINT64] = CAST_ENTRIES(uint64),
    [GRT_ELEMENT_FLOAT32] = CAST_ENTRIES(float32),
    [GRT_ELEMENT_FLOAT64] = CAST_ENTRIES(float64),
};
// clang-format on

grt_map_loop grt_cast_loop(grt_element from, grt_element to) { return cast_loops[from][to]; }
