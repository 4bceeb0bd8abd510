// Shared by the test libraries: access to arguments, and the checks that compiled code makes.

#ifndef GRAPHRT_TESTS_MODELS_MODEL_H_
#define GRAPHRT_TESTS_MODELS_MODEL_H_

#include <stdbool.h>

#include "tvm_abi.h"

// The strictest that any version of TVM assumes.
enum { kAlignment = 128 };

static inline DLTensor *tensor_of(TVMValue value) { return value.v_handle; }

static inline void *data_of(TVMValue value) { return tensor_of(value)->data; }

static inline int64_t size_of(TVMValue value) {
  int64_t size = 1;
  for (int i = 0; i < tensor_of(value)->ndim; i++) size *= tensor_of(value)->shape[i];
  return size;
}

// Fails, with the error recorded, unless there are `expected` plain tensors on `device_type`.
static inline int check_tensors(const TVMValue *args, const int *codes, int num_args, int expected,
                                int device_type) {
  if (num_args != expected) return tvm_fail("wrong number of arguments");
  for (int i = 0; i < num_args; i++) {
    if (codes[i] != kTVMDLTensorHandle) return tvm_fail("argument is not a tensor");
    const DLTensor *tensor = tensor_of(args[i]);
    if (tensor->device.device_type != device_type) return tvm_fail("wrong device_type");
    if (tensor->strides != NULL || tensor->byte_offset != 0) return tvm_fail("not compact");
    if (tensor->data == NULL) return tvm_fail("data is NULL");
    if ((uintptr_t)tensor->data % kAlignment != 0) return tvm_fail("data is misaligned");
  }
  return 0;
}

#define CHECK_TENSORS(expected, device_type) \
  if (check_tensors(args, codes, num_args, expected, device_type) != 0) return -1

static inline bool has_dtype(TVMValue value, int code, int bits) {
  DLDataType dtype = tensor_of(value)->dtype;
  return dtype.code == code && dtype.bits == bits && dtype.lanes == 1;
}

static inline float *allocate_floats(int device_type, int64_t count) {
  return TVMBackendAllocWorkspace(device_type, 0, (uint64_t)count * sizeof(float), kDLFloat, 32);
}

#endif  // GRAPHRT_TESTS_MODELS_MODEL_H_
