// Runs built-in operators in place of a graph's compiled sorts and detection operators.
//
// Their attributes exist only in machine code, so each is probed: run on crafted inputs, in buffers
// of its own. It is replaced only if the built-in one then gives the same bytes on further inputs.
#ifndef GRT_TVM_SUBSTITUTION_SUBSTITUTION_H
#define GRT_TVM_SUBSTITUTION_SUBSTITUTION_H

#include <stdbool.h>

#include "base/finding_cache.h"
#include "base/status.h"
#include "graph/program.h"
#include "tvm/library.h"

// Replaces operators of a program that has no instance yet, and gives each that it considered a
// note. With `may_join`, values that only pass between two may be incomplete.
// A probe that fails is noted, unless it was interrupted or lost the GPU.
GRT_MUST_USE grt_status grt_tvm_substitute(grt_tvm_library *library, grt_program *program,
                                           const grt_finding_cache *cache, bool may_join);

#endif
