// Where an instance's GPU kernels tell of a bad index or threshold. A program that has such kernels
// is waited for at the end of each run, so that the run itself fails.
#ifndef GRT_GRAPH_COMPLAINTS_H
#define GRT_GRAPH_COMPLAINTS_H

#include "base/status.h"
#include "device/tensor.h"
#include "graph/program.h"

typedef struct {
  grt_storage *storage;  // NULL if no operator may complain; the owner releases it
  bool is_used;          // it may hold something
} grt_complaints;

GRT_MUST_USE grt_status grt_complaints_create(const grt_program *program,
                                              grt_complaints *out_complaints);

// Comes before operators are queued.
GRT_MUST_USE grt_status grt_complaints_clear(grt_complaints *complaints);

// Comes after them, and fails with the first complaint.
GRT_MUST_USE grt_status grt_complaints_hear(grt_complaints *complaints, const grt_program *program);

#endif
