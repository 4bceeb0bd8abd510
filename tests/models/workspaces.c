// An operator that allocates and frees CPU workspaces as its input tells it to.

#include <string.h>

#include "model.h"

enum { kAllocate, kFree, kFail };
enum { kSlots = 16 };

// The input is int64 rows of (action, slot, bytes). Each workspace is filled when allocated and
// checked when freed. The output gets the address that each row concerned.
TVM_OPERATOR(use_workspaces) {
  CHECK_TENSORS(2, kDLCPU);
  const int64_t(*rows)[3] = data_of(args[0]);
  int64_t *addresses = data_of(args[1]);
  unsigned char *blocks[kSlots] = {0};
  int64_t sizes[kSlots] = {0};
  for (int64_t i = 0; i < size_of(args[1]); i++) {
    int64_t action = rows[i][0], slot = rows[i][1];
    if (action == kFail) return tvm_fail("failed as told");
    if (action == kAllocate) {
      sizes[slot] = rows[i][2];
      blocks[slot] = TVMBackendAllocWorkspace(kDLCPU, 0, (uint64_t)sizes[slot], kDLUInt, 8);
      if (blocks[slot] == NULL) return -1;
      memset(blocks[slot], (int)slot + 1, (size_t)sizes[slot]);
    } else {
      for (int64_t k = 0; k < sizes[slot]; k++) {
        if (blocks[slot][k] != slot + 1) return tvm_fail("a workspace was overwritten");
      }
      if (TVMBackendFreeWorkspace(kDLCPU, 0, blocks[slot]) != 0) return -1;
    }
    addresses[i] = (int64_t)(uintptr_t)blocks[slot];
  }
  return 0;
}
