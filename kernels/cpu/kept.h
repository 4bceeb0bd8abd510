// The boxes that greedy NMS has kept so far, against which it tries the next candidates.
//
// While they are few they are a list, which is scanned. Once they are many they move to a grid, and
// only those that it refuses stay in the list. They move back if they are so crowded that the grid
// is the slower.
#ifndef GRT_KERNELS_CPU_KEPT_H
#define GRT_KERNELS_CPU_KEPT_H

#include "kernels/cpu/grid.h"
#include "kernels/cpu/loops.h"

// The most candidates that are tried at once.
enum { GRT_TILE_BOXES = GRT_MASK_BITS };

typedef struct {
  const grt_cpu_loops *loops;
  grt_overlap_rule rule;
  size_t max_boxes;
  grt_box_block *list;
  size_t listed;
  bool has_grid;
  grt_grid grid;
  double grid_savings;  // Since it was made, in boxes scanned.
  size_t grid_min_boxes;
} grt_kept;

// The memory for up to `max_boxes`, a multiple of 64 bytes.
size_t grt_kept_size(size_t max_boxes);

// `memory` is aligned to 64 bytes.
void grt_kept_init(grt_kept *kept, const grt_cpu_loops *loops, grt_overlap_rule rule, void *memory,
                   size_t max_boxes);

// Tries a tile of candidates in order. Returns a bit for each, set if it survives.
uint64_t grt_kept_try(grt_kept *kept, grt_candidate *candidates, size_t count);

// Keeps the candidates whose bits are set. About `upcoming` more will be tried.
void grt_kept_add(grt_kept *kept, const grt_candidate *candidates, uint64_t chosen,
                  size_t upcoming);

#endif
