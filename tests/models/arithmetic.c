// Small CPU operators. Between them they use every callback, so one source serves for each way in
// which a library can be linked.

#include <string.h>

#include "model.h"

TVM_OPERATOR(add) {
  CHECK_TENSORS(3, kDLCPU);
  const float *a = data_of(args[0]), *b = data_of(args[1]);
  float *out = data_of(args[2]);
  for (int64_t i = 0; i < size_of(args[2]); i++) out[i] = a[i] + b[i];
  return 0;
}

typedef struct {
  const float *a, *b;
  float *scratch, *out;
  int64_t size;
} Product;

// Each task hands in what its neighbour computed, which is right only if the barrier works.
static int multiply_task(int id, TVMParallelGroupEnv *env, void *data) {
  const Product *p = data;
  int tasks = env->num_task;
  for (int64_t i = id; i < p->size; i += tasks) p->scratch[i] = p->a[i] * p->b[i];
  if (TVMBackendParallelBarrier(id, env) != 0) return -1;
  for (int64_t i = (id + 1) % tasks; i < p->size; i += tasks) p->out[i] = p->scratch[i];
  return 0;
}

TVM_OPERATOR(multiply) {
  CHECK_TENSORS(3, kDLCPU);
  int64_t size = size_of(args[2]);
  float *scratch = allocate_floats(kDLCPU, size);
  if (scratch == NULL) return -1;
  Product product = {data_of(args[0]), data_of(args[1]), scratch, data_of(args[2]), size};
  if (TVMBackendParallelLaunch(multiply_task, &product, 0) != 0) return -1;
  return TVMBackendFreeWorkspace(kDLCPU, 0, scratch);
}

TVM_OPERATOR(sum_and_difference) {
  CHECK_TENSORS(4, kDLCPU);
  const float *a = data_of(args[0]), *b = data_of(args[1]);
  float *sum = data_of(args[2]), *difference = data_of(args[3]);
  for (int64_t i = 0; i < size_of(args[0]); i++) {
    sum[i] = a[i] + b[i];
    difference[i] = a[i] - b[i];
  }
  return 0;
}

// Copies a tensor of any dtype.
TVM_OPERATOR(identity) {
  CHECK_TENSORS(2, kDLCPU);
  DLDataType dtype = tensor_of(args[0])->dtype;
  int64_t bits = size_of(args[0]) * dtype.lanes * (dtype.bits == 1 ? 8 : dtype.bits);
  memcpy(data_of(args[1]), data_of(args[0]), (size_t)(bits + 7) / 8);
  return 0;
}

// Writes how the input arrived, as int64: code, bits, lanes, rank and the first extent, if any.
TVM_OPERATOR(describe) {
  CHECK_TENSORS(2, kDLCPU);
  const DLTensor *x = tensor_of(args[0]);
  int64_t facts[] = {x->dtype.code, x->dtype.bits, x->dtype.lanes, x->ndim,
                     x->ndim > 0 ? x->shape[0] : -1};
  memcpy(data_of(args[1]), facts, sizeof facts);
  return 0;
}

TVM_OPERATOR(copy_unless_negative) {
  CHECK_TENSORS(2, kDLCPU);
  const float *x = data_of(args[0]);
  float *out = data_of(args[1]);
  for (int64_t i = 0; i < size_of(args[0]); i++) {
    if (x[i] < 0) return tvm_fail("found a negative value (100%s sure)");
    out[i] = x[i];
  }
  return 0;
}

TVM_OPERATOR(fail_without_message) { return -1; }

TVM_OPERATOR(sort_rows) {
  static TVMPackedFunc sort = {.name = "tvm.contrib.sort.sort"};
  CHECK_TENSORS(2, kDLCPU);
  TVMValue values[] = {args[0], args[1], {.v_int64 = -1}, {.v_int64 = 1}};
  int types[] = {kTVMDLTensorHandle, kTVMDLTensorHandle, kTVMArgInt, kTVMArgBool};
  return tvm_call_packed(&sort, values, types, 4);
}

TVM_OPERATOR(call_unknown_function) {
  static TVMPackedFunc unknown = {.name = "vendor.unknown.function"};
  return tvm_call_packed(&unknown, args, codes, num_args);
}
