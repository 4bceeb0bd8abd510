// The running-sum operator. kernels/scan.h defines the arithmetic.
#ifndef GRT_OPS_SCAN_H
#define GRT_OPS_SCAN_H

#include <stdbool.h>

#include "base/status.h"
#include "device/view.h"
#include "ops/op.h"

// Sums along the last axis, in the dtype of `sums`. The two are compact and do not overlap.
GRT_MUST_USE grt_status grt_scan_on_gpu(const grt_view *data, bool exclusive, const grt_view *sums,
                                        grt_run_context *context);

#endif
