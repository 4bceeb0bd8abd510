#include "tvm/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/thread_pool.h"

static bool is_off(const char *variable) {
  static const char *const words[] = {"0", "false", "no", "off"};
  const char *value = getenv(variable);
  for (size_t i = 0; value && i < GRT_COUNT_OF(words); i++) {
    if (strcasecmp(value, words[i]) == 0) return true;
  }
  return false;
}

static grt_run_mode run_mode(void) {
  const char *sync = getenv("GRAPHRT_CUDA_SYNC");
  if (sync && *sync && strcmp(sync, "0") != 0) return GRT_RUN_WATCHED;
  return is_off("GRAPHRT_CUDA_GRAPH") ? GRT_RUN_PLAIN : GRT_RUN_REPLAYED;
}

grt_tvm_options grt_tvm_default_options(const char *version) {
  grt_tvm_options options = {
      .mode = run_mode(), .optimize = !is_off("GRAPHRT_OPTIMIZE"), .cache.version = version};
  grt_cache_folder_find(&options.cache.folder);
  const char *method = getenv("GRAPHRT_GPU_METHOD");
  if (method) grt_text_append(&options.gpu_method, "%s", method);
  return options;
}

static long number_in_environment(const char *name) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : 0;
}

static _Thread_local int own_thread_count;

void grt_tvm_set_thread_count(int count) { own_thread_count = count; }

int grt_tvm_thread_count(void) {
  long count = own_thread_count;
  if (count < 1) count = number_in_environment("TVM_NUM_THREADS");
  if (count < 1) count = number_in_environment("OMP_NUM_THREADS");
  if (count < 1) count = grt_cpu_cores();
  return count < GRT_MAX_THREADS ? (int)count : GRT_MAX_THREADS;
}
