// The weight with storage id 1 is linked into the library, read-only, as TVM 0.8 could do.

#include "model.h"

static _Alignas(kAlignment) const float kWeight[] = {1, 2, 3, 4, 5, 6};

TVM_OPERATOR(_lookup_linked_param) {
  if (num_args != 1 || codes[0] != kTVMArgInt) return tvm_fail("expected a storage id");
  bool is_linked = args[0].v_int64 == 1;
  ret->v_handle = is_linked ? (void *)kWeight : NULL;
  *ret_code = is_linked ? kTVMOpaqueHandle : kTVMNullptr;
  return 0;
}
