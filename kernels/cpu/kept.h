// The boxes that greedy NMS has kept so far, against which it tries the next candidates.
//
// While they are few they are a list, which is scanned. Once they are many they move to a grid, and
// only those that it refuses stay in the list.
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
} grt_kept;

// The memory for up to `max_boxes`, a multiple of 64 bytes.
size_t grt_kept_size(size_t max_boxes);

// `memory` is aligned to 64 bytes.
void grt_kept_init(grt_kept *kept, const grt_cpu_loops *loops, grt_overlap_rule rule, void *memory,
                   size_t max_boxes);

// Tries a tile of candidates in order. Gives the positions of those that survive, and returns how
// many they are.
size_t grt_kept_try(const grt_kept *kept, grt_candidate *candidates, size_t count,
                    uint8_t *out_positions);

// Keeps the candidates at `positions`. About `upcoming` more will be tried.
void grt_kept_add(grt_kept *kept, const grt_candidate *candidates, const uint8_t *positions,
                  size_t count, size_t upcoming);

#endif
