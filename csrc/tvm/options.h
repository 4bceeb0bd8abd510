// How executors are made and run, and the settings that say so.
//
// Both functions that read settings need no other thread to be changing the environment.
#ifndef GRT_TVM_OPTIONS_H
#define GRT_TVM_OPTIONS_H

#include <stdbool.h>

#include "base/finding_cache.h"
#include "graph/executor.h"

typedef struct {
  grt_run_mode mode;
  bool optimize;      // substitute operators, and run branches side by side
  bool shows_values;  // even so, each value is computed in full and lies where the graph says
  grt_finding_cache cache;
  grt_text gpu_method;  // as in grt_choice_settings
} grt_tvm_options;

// What the GRAPHRT_ settings ask for. `version` is graphrt's, and must outlive the options.
grt_tvm_options grt_tvm_default_options(const char *version);

// Sets the count below for the calling thread alone, as TVM does. 0 undoes that.
void grt_tvm_set_thread_count(int count);

// That, else TVM_NUM_THREADS, else OMP_NUM_THREADS, else the number of cores.
int grt_tvm_thread_count(void);

#endif
