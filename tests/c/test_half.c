#include <float.h>
#include <math.h>

#include "base/half.h"
#include "check.h"

enum { SIGN = 0x8000, HALF_INFINITY = 0x7c00 };

// By the definition of binary16. Infinity counts as 65,536, which is how rounding treats it.
static double magnitude(unsigned half) {
  const int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
  return exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
}

static float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool is_nan(unsigned half) { return half % SIGN > HALF_INFINITY; }

static void every_half_widens_exactly_and_comes_back(void) {
  for (unsigned half = 0; half <= UINT16_MAX; half++) {
    const float value = grt_half_to_float((uint16_t)half);
    if (is_nan(half)) {
      CHECK(isnan(value));
      continue;
    }
    CHECK(fabsf(value) == (half % SIGN == HALF_INFINITY ? INFINITY : magnitude(half)));
    CHECK_EQ(signbit(value) != 0, half >= SIGN);
    CHECK_EQ(grt_half_from_float(value), half);
    CHECK_EQ(grt_half_from_double(value), half);
  }
}

// A double next to a tie also shows whether it was wrongly rounded to a float first.
static void every_tie_goes_to_even_and_its_neighbours_to_the_nearest(void) {
  for (unsigned inner = 0; inner <= UINT16_MAX; inner++) {
    if (inner % SIGN >= HALF_INFINITY) continue;
    const double tie = (magnitude(inner) + magnitude(inner + 1)) / (inner >= SIGN ? -2 : 2);
    const unsigned even = inner + inner % 2;
    CHECK_EQ(grt_half_from_double(tie), even);
    CHECK_EQ(grt_half_from_double(nextafter(tie, 0)), inner);
    CHECK_EQ(grt_half_from_double(nextafter(tie, 2 * tie)), inner + 1);
    CHECK_EQ(grt_half_from_float((float)tie), even);
    CHECK_EQ(grt_half_from_float(nextafterf((float)tie, 0)), inner);
    CHECK_EQ(grt_half_from_float(nextafterf((float)tie, (float)(2 * tie))), inner + 1);
  }
}

static void values_out_of_range_become_infinity_or_zero(void) {
  for (int exponent = 16; exponent < DBL_MAX_EXP; exponent++) {
    CHECK_EQ(grt_half_from_double(ldexp(1.5, exponent)), HALF_INFINITY);
    CHECK_EQ(grt_half_from_double(ldexp(-1.5, -10 - exponent)), SIGN);
  }
  CHECK_EQ(grt_half_from_float(-FLT_MAX), SIGN | HALF_INFINITY);
  CHECK_EQ(grt_half_from_float(FLT_TRUE_MIN), 0);
}

static void nan_stays_nan_whichever_bits_it_has(void) {
  for (int bits = 1; bits <= 23; bits++) {
    const float values[] = {float_of(0x7f800000u | 1u << (bits - 1)),
                            float_of(0xff800000u | ((1u << bits) - 1))};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
      CHECK(is_nan(grt_half_from_float(values[i])));
      CHECK(is_nan(grt_half_from_double(values[i])));
    }
  }
}

int main(void) {
  RUN(every_half_widens_exactly_and_comes_back);
  RUN(every_tie_goes_to_even_and_its_neighbours_to_the_nearest);
  RUN(values_out_of_range_become_infinity_or_zero);
  RUN(nan_stays_nan_whichever_bits_it_has);
  return check_exit_status();
}
