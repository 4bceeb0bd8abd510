// TVM's packed calling convention, and the functions that compiled code can ask for by name.
#ifndef GRT_TVM_FUNCTION_H
#define GRT_TVM_FUNCTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "device/view.h"
#include "ops/op.h"

enum {
  GRT_TVM_INT = 0,
  GRT_TVM_UINT = 1,
  GRT_TVM_FLOAT = 2,
  GRT_TVM_POINTER = 3,
  GRT_TVM_NULL = 4,
  GRT_TVM_TENSOR = 7,
  GRT_TVM_STRING = 11,
  GRT_TVM_NDARRAY = 13,
  GRT_TVM_BOOL = 15,
};

typedef union {
  int64_t integer;
  double real;
  void *pointer;
  const char *string;
  const grt_view *tensor;
} grt_tvm_value;

// A function that a library exports. Older ones read only the first three or five arguments.
typedef int (*grt_tvm_entry)(const grt_tvm_value *values, const int *codes, int count,
                             grt_tvm_value *result, int *result_code, void *resource);

typedef struct {
  const grt_tvm_value *values;
  const int *codes;
  int count;
} grt_tvm_args;

// Libraries cache its address, so it is immutable and holds no instance state.
typedef struct grt_tvm_function {
  const char *name;
  // A failure is given the function's name by the caller.
  grt_status (*call)(const struct grt_tvm_function *self, const grt_tvm_args *args,
                     grt_run_context *context);
  bool capturable;  // all it does is queue work on the context's stream
  // Optional. Fails, as a call would, if something that the function needs is not on this machine.
  // It is asked when an executor is made, from any thread, with no device entered.
  grt_status (*check_available)(void);
} grt_tvm_function;

// Checks the arguments against one letter each: 'T' a compact tensor with no byte offset, 'S' a
// tensor that may have strides and an offset, 'i' an integer or bool, 'f' any number, 's' a string.
// Those after a '|' may be left out.
GRT_MUST_USE grt_status grt_tvm_args_check(const grt_tvm_args *args, const char *signature);

// The value of an argument that was checked as 'f'.
static inline double grt_tvm_args_real(const grt_tvm_args *args, int index) {
  const grt_tvm_value value = args->values[index];
  return args->codes[index] == GRT_TVM_FLOAT ? value.real : (double)value.integer;
}

// tvm.contrib.sort.* and tvm.contrib.thrust.*, by full name. Each table ends with a NULL name.
extern const grt_tvm_function grt_tvm_sort_functions[];
extern const grt_tvm_function grt_tvm_thrust_functions[];
// tvm.contrib.cudnn.*, and tvm.contrib.cublas.* with cublaslt.*.
extern const grt_tvm_function grt_tvm_cudnn_functions[];
extern const grt_tvm_function grt_tvm_cublas_functions[];
// The same for tvm.contrib.{cblas,mkl,mkldnn,dnnl}.* and tvm.contrib.random.*.
extern const grt_tvm_function grt_tvm_blas_functions[];
extern const grt_tvm_function grt_tvm_random_functions[];

// Every operator compiled for a GPU calls this function first.
#define GRT_TVM_SET_DEVICE "__tvm_set_device"

// The function of that name that graphrt offers to every library, or NULL.
const grt_tvm_function *grt_tvm_global_function(const char *name);

#endif
