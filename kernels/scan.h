// Running sums.
#ifndef GRT_KERNELS_SCAN_H
#define GRT_KERNELS_SCAN_H

#include <stdbool.h>

#include "kernels/launch.h"
#include "kernels/scalar.h"

#ifdef __cplusplus
extern "C" {
#endif

// Converts each row of `data`, a dense [rows, length] array, to `sum_type` and writes its running
// sums to `sums`, which must not overlap it. Integers wrap. Floats are added in an order that
// depends on the shape alone, so the same input always gives the same bits.
typedef struct {
  const void *data;
  grt_scalar type;  // uint8, int32, int64, float32 or float64.
  size_t rows, length;
  bool exclusive;  // Leave each element out of its own sum, so that rows start with zero.
  void *sums;
  grt_scalar sum_type;  // Of 4 or 8 bytes, and a float if `type` is one.
} grt_scan_problem;

// Launchers: see launch.h, and call them through cuda/launchers.h. Arrays are not empty.
size_t grt_cuda_scan_scratch(const grt_scan_problem *scan);
grt_launch_result grt_cuda_scan(const grt_scan_problem *scan, void *scratch, void *stream);

#ifdef __cplusplus
}
#endif

#endif
