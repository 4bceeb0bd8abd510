// A clock for short waits.
#ifndef GRT_BASE_CLOCK_H
#define GRT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

// Since some fixed moment. It never goes back.
static inline int64_t grt_nanoseconds(void) {
  struct timespec now;
  (void)clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
