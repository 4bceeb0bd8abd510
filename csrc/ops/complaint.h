// The failures for values that a kernel cannot use, which are the same on every device.
#ifndef GRT_OPS_COMPLAINT_H
#define GRT_OPS_COMPLAINT_H

#include "base/status.h"
#include "kernels/complaint.h"

GRT_MUST_USE grt_status grt_index_out_of_range(int64_t index, size_t extent);

// Success for GRT_NO_COMPLAINT.
GRT_MUST_USE grt_status grt_complaint_status(const grt_complaint *complaint);

#endif
