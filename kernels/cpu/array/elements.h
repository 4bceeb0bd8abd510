// The loops of map.h that are in plain C: for integers and bools, casts, and a few for floats.
#ifndef GRT_KERNELS_CPU_ARRAY_ELEMENTS_H
#define GRT_KERNELS_CPU_ARRAY_ELEMENTS_H

#include "kernels/cpu/array/map.h"

// For a function other than a cast, whose last argument is of `element`. NULL if there is none
// here.
grt_map_loop grt_plain_loop(grt_map_function function, grt_element element);

// There is none for float16. From int32, int64, uint64, float32 and float64 there is one to every
// other element. From the rest there is one to int32 or to int64, which loses nothing.
// A float that an integer cannot hold gives an unspecified value.
grt_map_loop grt_cast_loop(grt_element from, grt_element to);

#endif
