// Turns arithmetic.c into a system library: a constructor registers its symbols under PREFIX.

#include "tvm_abi.h"

#ifndef PREFIX
#define PREFIX ""
#endif

int TVMBackendRegisterSystemLibSymbol(const char *name, void *symbol);

TVM_OPERATOR(add);
TVM_OPERATOR(multiply);
TVM_OPERATOR(sort_rows);
extern char blob[] __asm__("__tvm_dev_mblob") __attribute__((weak));

__attribute__((constructor)) static void register_symbols(void) {
  TVMBackendRegisterSystemLibSymbol(PREFIX "add", (void *)add);
  TVMBackendRegisterSystemLibSymbol(PREFIX "multiply", (void *)multiply);
  TVMBackendRegisterSystemLibSymbol(PREFIX "sort_rows", (void *)sort_rows);
  TVMBackendRegisterSystemLibSymbol(PREFIX "__tvm_module_ctx", &tvm_module_ctx);
  if (blob != NULL) TVMBackendRegisterSystemLibSymbol(PREFIX "__tvm_dev_mblob", blob);
}
