// Plays real TVM in the same process: it exports the callbacks' names and counts calls to them.

int other_runtime_calls;

static int refuse(void) {
  other_runtime_calls++;
  return -1;
}

#define REFUSING(name) int name(void) __attribute__((alias("refuse")))

REFUSING(TVMAPISetLastError);
REFUSING(TVMFuncCall);
REFUSING(TVMBackendGetFuncFromEnv);
REFUSING(TVMBackendAllocWorkspace);
REFUSING(TVMBackendFreeWorkspace);
REFUSING(TVMBackendParallelLaunch);
REFUSING(TVMBackendParallelBarrier);
REFUSING(TVMBackendRegisterSystemLibSymbol);
