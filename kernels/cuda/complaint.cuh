// Writes a grt_complaint.
#ifndef GRT_KERNELS_CUDA_COMPLAINT_CUH
#define GRT_KERNELS_CUDA_COMPLAINT_CUH

#include "kernels/complaint.h"

namespace grt {

// Gives the complaint whose details are to be filled in, or null if another came first.
__device__ inline grt_complaint *complain(grt_complainant from, grt_complaint_kind kind) {
  if (atomicCAS(&from.complaint->kind, GRT_NO_COMPLAINT, kind) != GRT_NO_COMPLAINT) return nullptr;
  from.complaint->source = from.source;
  return from.complaint;
}

}  // namespace grt

#endif
