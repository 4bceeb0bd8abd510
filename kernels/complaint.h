// How a GPU kernel tells of a value that it cannot use. It goes on, and stays inside its arrays.
#ifndef GRT_KERNELS_COMPLAINT_H
#define GRT_KERNELS_COMPLAINT_H

#include <stdint.h>

typedef enum { GRT_NO_COMPLAINT, GRT_BAD_INDEX, GRT_BAD_IOU_THRESHOLD } grt_complaint_kind;

// In device memory, and zeroed. Only the first complaint is written.
typedef struct {
  uint32_t kind;
  uint32_t source;
  int64_t index;
  uint32_t extent;  // Of the axis that `index` is for.
  float threshold;
} grt_complaint;

typedef struct {
  grt_complaint *complaint;
  uint32_t source;  // The caller's number for this launch.
} grt_complainant;

#endif
