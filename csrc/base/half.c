#include "base/half.h"

#include <string.h>

#define HALF_INFINITY 0x7C00U
#define HALF_QUIET_BIT 0x0200U

float grt_half_to_float(uint16_t half) {
  uint32_t magnitude = half & 0x7FFFU;
  uint32_t bits = magnitude << 13;
  if (magnitude >= HALF_INFINITY) {
    bits |= 0x7F800000U;
  } else if (magnitude >= 0x0400U) {
    bits += (127U - 15U) << 23;
  } else {
    float subnormal = (float)magnitude * 0x1p-24F;
    memcpy(&bits, &subnormal, sizeof bits);
  }
  bits |= (uint32_t)(half & 0x8000U) << 16;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Drops the low `count` bits, rounding to nearest and ties to even.
static inline uint64_t round_off(uint64_t bits, int count) {
  return (bits + (UINT64_C(1) << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

// Narrows the IEEE number with that many bits of exponent and of fraction.
static inline uint16_t narrow(uint64_t bits, int exponent_bits, int fraction_bits) {
  uint64_t sign = bits >> (exponent_bits + fraction_bits) << 15;
  uint64_t one = UINT64_C(1) << fraction_bits;
  uint64_t fraction = bits & (one - 1);
  int top_exponent = (1 << exponent_bits) - 1;
  int biased = (int)(bits >> fraction_bits) & top_exponent;
  int exponent = biased - top_exponent / 2;
  int dropped = fraction_bits - 10;

  uint64_t magnitude = 0;
  if (biased == top_exponent && fraction) {
    magnitude = HALF_INFINITY | HALF_QUIET_BIT | fraction >> dropped;
  } else if (exponent > 15) {
    magnitude = HALF_INFINITY;
  } else if (exponent >= -14) {
    // A carry out of the fraction raises the exponent, to infinity at the top.
    magnitude = round_off((uint64_t)(exponent + 15) << fraction_bits | fraction, dropped);
  } else if (exponent >= -25) {
    magnitude = round_off(one | fraction, dropped - 14 - exponent);
  }
  return (uint16_t)(sign | magnitude);
}

uint16_t grt_half_from_float(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return narrow(bits, 8, 23);
}

uint16_t grt_half_from_double(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return narrow(bits, 11, 52);
}
