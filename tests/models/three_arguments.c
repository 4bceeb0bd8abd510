// An operator as TVM 0.5 and 0.6 compiled it for NNVM: three parameters, and tensors of rank 1.

#include "model.h"

TVM_EXPORT const char tvm_main[] __asm__("__tvm_main__") = "fuse_subtract";

TVM_EXPORT int fuse_subtract(TVMValue *args, int *codes, int num_args) {
  CHECK_TENSORS(3, kDLCPU);
  for (int i = 0; i < num_args; i++) {
    if (tensor_of(args[i])->ndim != 1) return tvm_fail("ndim is expected to equal 1");
  }
  const float *a = data_of(args[0]), *b = data_of(args[1]);
  float *out = data_of(args[2]);
  for (int64_t i = 0; i < tensor_of(args[2])->shape[0]; i++) out[i] = a[i] - b[i];
  return 0;
}
