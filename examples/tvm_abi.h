// What it takes to write, in C, an operator library that looks like one compiled by TVM.
//
// A library reaches the runtime in one of two ways. By default it exports a pointer variable for
// each callback, which the loader fills in, as libraries built through LLVM do. With
// -DTVM_ABI_DIRECT_CALLS the callbacks are undefined symbols, as with TVM's C back end.
// Either way, code calls them by their plain names.

#ifndef GRAPHRT_EXAMPLES_TVM_ABI_H_
#define GRAPHRT_EXAMPLES_TVM_ABI_H_

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TVM_EXPORT __attribute__((visibility("default")))
#define TVM_UNUSED __attribute__((unused))

enum { kDLCPU = 1, kDLCUDA = 2 };

typedef struct {
  int32_t device_type;
  int32_t device_id;
} DLDevice;

enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLOpaqueHandle = 3, kDLBfloat = 4 };

// TVM's bool is {kDLUInt, 1, 1}, stored one to a byte.
typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void *data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape;
  int64_t *strides;  // NULL means compact and row-major.
  uint64_t byte_offset;
} DLTensor;

// An argument or a result. A type code beside it says which member is live.
typedef union {
  int64_t v_int64;
  double v_float64;
  void *v_handle;
  const char *v_str;
  DLDataType v_type;
  DLDevice v_device;
} TVMValue;

_Static_assert(sizeof(DLTensor) == 48 && sizeof(TVMValue) == 8, "the ABI assumes LP64");

enum {
  kTVMArgInt = 0,
  kTVMArgUInt = 1,
  kTVMArgFloat = 2,
  kTVMOpaqueHandle = 3,
  kTVMNullptr = 4,
  kTVMDataType = 5,
  kTVMDevice = 6,
  kTVMDLTensorHandle = 7,
  kTVMObjectHandle = 8,
  kTVMModuleHandle = 9,
  kTVMPackedFuncHandle = 10,
  kTVMStr = 11,
  kTVMBytes = 12,
  kTVMNDArrayHandle = 13,
  kTVMObjectRValueRefArg = 14,
  kTVMArgBool = 15,
};

// Opens the definition of an operator: `TVM_OPERATOR(fused_add) { ... }`. In a graph, `args` holds
// the node's inputs and then its outputs. The result is 0, or -1 once an error has been recorded.
#define TVM_OPERATOR(name)                                                                       \
  TVM_EXPORT int name(TVM_UNUSED TVMValue *args, TVM_UNUSED int *codes, TVM_UNUSED int num_args, \
                      TVM_UNUSED TVMValue *ret, TVM_UNUSED int *ret_code,                        \
                      TVM_UNUSED void *resource_handle)

typedef struct {
  void *sync_handle;  // The runtime's own.
  int32_t num_task;
} TVMParallelGroupEnv;

// One of `env->num_task` tasks of a parallel launch. Each works out its own share from `task_id`.
typedef int (*TVMParallelTask)(int task_id, TVMParallelGroupEnv *env, void *data);

// The variables are weak, so that several source files of a library may include this header.
#ifdef TVM_ABI_DIRECT_CALLS
#define TVM_CALLBACK(result, name, ...) TVM_EXPORT result name(__VA_ARGS__)
#else
#define TVM_CALLBACK(result, name, ...) \
  TVM_EXPORT __attribute__((weak)) result (*name)(__VA_ARGS__) __asm__("__" #name)
#endif

// Callbacks that return an int give 0 for success, and otherwise have recorded an error.
TVM_CALLBACK(void, TVMAPISetLastError, const char *message);
TVM_CALLBACK(int, TVMBackendGetFuncFromEnv, void *module_ctx, const char *name, void **out_func);
TVM_CALLBACK(int, TVMFuncCall, void *func, TVMValue *args, int *codes, int num_args, TVMValue *ret,
             int *ret_code);
// Scratch memory: 64-byte aligned, not zeroed, NULL on failure. Free it before returning.
TVM_CALLBACK(void *, TVMBackendAllocWorkspace, int device_type, int device_id, uint64_t bytes,
             int dtype_code_hint, int dtype_bits_hint);
TVM_CALLBACK(int, TVMBackendFreeWorkspace, int device_type, int device_id, void *workspace);
// Runs the tasks and waits for them all. A `num_task` of 0 leaves their number to the runtime.
TVM_CALLBACK(int, TVMBackendParallelLaunch, TVMParallelTask task, void *data, int num_task);
TVM_CALLBACK(int, TVMBackendParallelBarrier, int task_id, TVMParallelGroupEnv *env);

// Set by the loader. It tells the runtime which library is asking for a function.
TVM_EXPORT __attribute__((weak)) void *tvm_module_ctx __asm__("__tvm_module_ctx");

// Records `message` as the error and returns what a failing operator returns.
static inline int tvm_fail(const char *message) {
  TVMAPISetLastError(message);
  return -1;
}

// A function that the runtime supplies: a device kernel, or a global such as tvm.contrib.sort.sort.
// Declare it as `static TVMPackedFunc sort = {.name = "tvm.contrib.sort.sort"};`.
typedef struct {
  const char *name;
  void *_Atomic handle;
} TVMPackedFunc;

// Calls `func` and drops its result. Like compiled code, this looks the name up at the first call
// and keeps the handle for as long as the library is mapped.
static inline int tvm_call_packed(TVMPackedFunc *func, TVMValue *args, int *codes, int num_args) {
  void *handle = atomic_load(&func->handle);
  if (handle == NULL) {
    if (TVMBackendGetFuncFromEnv(tvm_module_ctx, func->name, &handle) != 0) return -1;
    atomic_store(&func->handle, handle);
  }
  TVMValue ret = {0};
  int ret_code = kTVMNullptr;
  return TVMFuncCall(handle, args, codes, num_args, &ret, &ret_code) != 0 ? -1 : 0;
}

#endif  // GRAPHRT_EXAMPLES_TVM_ABI_H_
