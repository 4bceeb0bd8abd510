// Conversions to and from float16, held as their bits. Narrowing rounds to nearest, ties to
// even, and keeps NaN a NaN.
#ifndef GRT_BASE_HALF_H
#define GRT_BASE_HALF_H

#include <stdint.h>

float grt_half_to_float(uint16_t half);
uint16_t grt_half_from_float(float value);
uint16_t grt_half_from_double(double value);

#endif
