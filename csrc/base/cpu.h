// What the process may use of the machine's processors.
#ifndef GRT_BASE_CPU_H
#define GRT_BASE_CPU_H

// Physical cores in the affinity mask, capped by a container's CPU quota. At least 1. Measured at
// the first call.
int grt_cpu_cores(void);

#endif
