// Conversions to and from 16-bit floats, held as their bits. Narrowing rounds to nearest, ties to
// even, and keeps NaN a NaN.
#ifndef GRT_BASE_HALF_H
#define GRT_BASE_HALF_H

#include <stdint.h>

float grt_half_to_float(uint16_t half);
uint16_t grt_half_from_float(float value);
uint16_t grt_half_from_double(double value);
uint16_t grt_bfloat16_from_float(float value);

#endif
