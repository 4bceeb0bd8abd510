// Evaluates a chain of functions of single elements, a block at a time, so that what lies between
// them stays in the cache.
#ifndef GRT_KERNELS_CPU_ARRAY_MAP_H
#define GRT_KERNELS_CPU_ARRAY_MAP_H

#include "kernels/cpu/array/layout.h"
#include "kernels/cpu/array/share.h"
#include "kernels/elementwise.h"

enum { GRT_MAP_MAX_STEPS = 144 };

// `out` overlaps no argument. Those beyond the function's arity are not read.
typedef void (*grt_map_loop)(const void *const *arguments, size_t count, void *out);

typedef struct {
  grt_map_loop loop;  // NULL for the vector loop of `function`.
  grt_map_function function;
  int size;  // Of the result's elements.
  // Each counts through the inputs, and on through the results of earlier steps. Those beyond the
  // arity are 0.
  uint8_t arguments[GRT_MAP_MAX_ARITY];
  uint8_t buffer;  // Planned.
} grt_map_step;

typedef struct {
  int size;
  grt_layout layout;  // Of the output's positions. Its innermost stride is 0 or 1.
  size_t period;      // Planned. If it is not 0, the input repeats after so few positions.
} grt_map_input;

// The last step gives the output. There is at least one.
typedef struct {
  size_t count;  // Of the output's elements.
  size_t cost;   // Of one.
  size_t input_count, step_count;
  grt_map_input *inputs;
  grt_map_step *steps;
  size_t buffer_bytes, task_bytes;  // Planned.
} grt_map;

void grt_map_plan(grt_map *map);

// `scratch` is aligned to 64 bytes, and has `task_bytes` for each thread.
void grt_cpu_map(const grt_map *map, const void *const *inputs, void *out, void *scratch,
                 const grt_parallel_for *parallel);

#endif
