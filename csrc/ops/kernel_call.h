// What built-in operators share on their way to a kernel: checks, threads and CUDA launches.
//
// A `role` names a tensor in messages, as in "the indices".
#ifndef GRT_OPS_KERNEL_CALL_H
#define GRT_OPS_KERNEL_CALL_H

#include "base/status.h"
#include "device/view.h"
#include "kernels/cuda/launchers.h"
#include "kernels/parallel.h"
#include "kernels/scalar.h"
#include "ops/op.h"

// Sets of dtypes. Each element is a bit.
enum {
  GRT_TYPES_BOOL = 1 << 0,
  GRT_TYPES_INT32 = 1 << 1,
  GRT_TYPES_INT64 = 1 << 2,
  GRT_TYPES_OTHER_INTEGERS = 1 << 3,
  GRT_TYPES_FLOAT16 = 1 << 4,
  GRT_TYPES_FLOAT32_64 = 1 << 5,
  GRT_TYPES_INTEGERS = GRT_TYPES_INT32 | GRT_TYPES_INT64 | GRT_TYPES_OTHER_INTEGERS,
  GRT_TYPES_FLOATS = GRT_TYPES_FLOAT16 | GRT_TYPES_FLOAT32_64,
  GRT_TYPES_WIDE = GRT_TYPES_INT32 | GRT_TYPES_INT64 | GRT_TYPES_FLOAT32_64,
  GRT_TYPES_ALL = GRT_TYPES_BOOL | GRT_TYPES_INTEGERS | GRT_TYPES_FLOATS,
};

#define GRT_FLOAT32 ((grt_dtype){GRT_FLOAT, 32, 1})
#define GRT_INT64 ((grt_dtype){GRT_INT, 64, 1})

// Checks that `view` is well formed and of one of `types`, and gives its type as kernels know it.
GRT_MUST_USE grt_status grt_operand_type(const grt_view *view, const char *role, int types,
                                         grt_scalar *out_type);

// Checks that `view` has the dtype, shape and place of `expected`.
GRT_MUST_USE grt_status grt_operand_match(const grt_view *view, const char *role,
                                          const grt_view *expected);

// Checks that `view` is on the kind of device, GRT_CPU or GRT_CUDA, that the kernel runs on.
GRT_MUST_USE grt_status grt_operand_on(const grt_view *view, const char *role, int device_type);

// The threads that a CPU kernel may use.
grt_parallel_for grt_run_parallel(const grt_run_context *context);

// Checks that one launch can take so many elements. Fails with advice if the build has no CUDA
// kernels.
GRT_MUST_USE grt_status grt_launch_is_possible(size_t elements);

// The same at `place`, the instance's GPU. Gives the launchers and their scratch stack.
GRT_MUST_USE grt_status grt_launch_prepare(grt_run_context *context, grt_place place,
                                           size_t elements, const grt_launchers **out_launchers,
                                           grt_scratch **out_scratch);

GRT_MUST_USE grt_status grt_launch_check(const grt_run_context *context, grt_launch_result result);

// Calls a launcher whose last argument is the stream, in a build that is known to have launchers.
#define GRT_LAUNCH(context, name, ...) \
  grt_launch_check(context, grt_cuda_launchers()->name(__VA_ARGS__, (context)->stream))

#endif
