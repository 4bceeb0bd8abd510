// Operators of an int8 model and of a float16 one.

#include "model.h"

// LLVM calls these on CPUs with no float16 instructions, and leaves them to the runtime.
float half_to_float(uint16_t bits) __asm__("__gnu_h2f_ieee");
uint16_t float_to_half(float value) __asm__("__gnu_f2h_ieee");

// int8 [rows, depth] by int8 [units, depth], plus int32 [units], into int32 [rows, units].
TVM_OPERATOR(dense_int8) {
  CHECK_TENSORS(4, kDLCPU);
  if (!has_dtype(args[0], kDLInt, 8) || !has_dtype(args[1], kDLInt, 8) ||
      !has_dtype(args[2], kDLInt, 32) || !has_dtype(args[3], kDLInt, 32)) {
    return tvm_fail("wrong dtype");
  }
  const int8_t *x = data_of(args[0]), *w = data_of(args[1]);
  const int32_t *bias = data_of(args[2]);
  int32_t *out = data_of(args[3]);
  int64_t depth = tensor_of(args[0])->shape[1], units = size_of(args[2]);
  for (int64_t i = 0; i < size_of(args[3]); i++) {
    out[i] = bias[i % units];
    for (int64_t k = 0; k < depth; k++) {
      out[i] += x[i / units * depth + k] * w[i % units * depth + k];
    }
  }
  return 0;
}

// Shifts int32 values right by an int32 scalar, and saturates them to int8.
TVM_OPERATOR(requantize) {
  CHECK_TENSORS(3, kDLCPU);
  const int32_t *x = data_of(args[0]), *shift = data_of(args[1]);
  int8_t *out = data_of(args[2]);
  for (int64_t i = 0; i < size_of(args[0]); i++) {
    int32_t value = x[i] >> *shift;
    out[i] = (int8_t)(value < INT8_MIN ? INT8_MIN : value > INT8_MAX ? INT8_MAX : value);
  }
  return 0;
}

TVM_OPERATOR(multiply_float16) {
  CHECK_TENSORS(3, kDLCPU);
  if (!has_dtype(args[0], kDLFloat, 16)) return tvm_fail("wrong dtype");
  const uint16_t *a = data_of(args[0]), *b = data_of(args[1]);
  uint16_t *out = data_of(args[2]);
  for (int64_t i = 0; i < size_of(args[0]); i++) {
    out[i] = float_to_half(half_to_float(a[i]) * half_to_float(b[i]));
  }
  return 0;
}

TVM_OPERATOR(widen_float16) {
  CHECK_TENSORS(2, kDLCPU);
  const uint16_t *x = data_of(args[0]);
  float *out = data_of(args[1]);
  for (int64_t i = 0; i < size_of(args[0]); i++) out[i] = half_to_float(x[i]);
  return 0;
}

TVM_OPERATOR(narrow_to_float16) {
  CHECK_TENSORS(2, kDLCPU);
  const float *x = data_of(args[0]);
  uint16_t *out = data_of(args[1]);
  for (int64_t i = 0; i < size_of(args[0]); i++) out[i] = float_to_half(x[i]);
  return 0;
}

#if defined(__x86_64__)
// As LLVM 14 calls it. libgcc has a function of this name that returns in another register.
uint16_t double_to_half(double value) __asm__("__truncdfhf2");

TVM_OPERATOR(narrow_float64_to_float16) {
  CHECK_TENSORS(2, kDLCPU);
  const double *x = data_of(args[0]);
  uint16_t *out = data_of(args[1]);
  for (int64_t i = 0; i < size_of(args[0]); i++) out[i] = double_to_half(x[i]);
  return 0;
}
#endif
