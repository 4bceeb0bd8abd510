// The table through which C code reaches the CUDA launchers, which a build may lack.
#ifndef GRT_KERNELS_CUDA_LAUNCHERS_H
#define GRT_KERNELS_CUDA_LAUNCHERS_H

#include "kernels/array.h"
#include "kernels/dense.h"
#include "kernels/detection.h"
#include "kernels/nms.h"
#include "kernels/scan.h"
#include "kernels/sort.h"
#include "kernels/untile.h"

// Each entry is the function of the same name with grt_cuda_ in front.
// clang-format off
#define GRT_LAUNCHERS(X)                                                                  \
  X(sort_scratch) X(sort) X(sort_by_key_scratch) X(sort_by_key) X(scan_scratch) X(scan)   \
  X(pass) X(pack_scratch) X(pack) X(nms_scratch) X(nms) X(nms_settings) X(nms_rows)       \
  X(map) X(strided_copy) X(concat) X(pad) X(index) X(untile)                              \
  X(reduce) X(arg_reduce) X(cum_sum) X(softmax) X(layer_norm)                             \
  X(product_suits) X(multiply) X(patches_size) X(patches) X(epilogue) X(attention) X(pool)
// clang-format on

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define GRT_DECLARE_LAUNCHER(name) __typeof__(grt_cuda_##name) *name;
  GRT_LAUNCHERS(GRT_DECLARE_LAUNCHER)
#undef GRT_DECLARE_LAUNCHER
} grt_launchers;

// NULL in a build without nvcc.
const grt_launchers *grt_cuda_launchers(void);

#endif
