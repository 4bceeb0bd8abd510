// What LLVM calls for float16 on a processor that has no instructions for it.
#include <string.h>

#include "base/half.h"
#include "tvm/callbacks.h"

#if defined(__x86_64__)
// LLVM passes a half in an integer register up to version 14, and in a vector register from 15 on.
// libgcc's routines suit only the latter, so ours replace them: this struct is returned in both.
// Only the later versions call the widening routine by this name.
typedef struct {
  uint64_t integer_register;
  double vector_register;
} half_in_both;

static half_in_both in_both_registers(uint16_t half) {
  half_in_both result = {.integer_register = half};
  memcpy(&result.vector_register, &result.integer_register, sizeof(double));
  return result;
}

static half_in_both truncate_float(float value) {
  return in_both_registers(grt_half_from_float(value));
}
static half_in_both truncate_double(double value) {
  return in_both_registers(grt_half_from_double(value));
}

static float extend_half(float vector_register) {
  uint16_t half = 0;
  memcpy(&half, &vector_register, sizeof half);
  return grt_half_to_float(half);
}
#endif

const grt_tvm_export grt_tvm_half_routines[] = {
    {"__gnu_f2h_ieee", (grt_any_function)grt_half_from_float},
    {"__gnu_h2f_ieee", (grt_any_function)grt_half_to_float},
#if defined(__x86_64__)
    {"__truncsfhf2", (grt_any_function)truncate_float},
    {"__truncdfhf2", (grt_any_function)truncate_double},
    {"__extendhfsf2", (grt_any_function)extend_half},
#endif
    {NULL, NULL},
};
