#include "kernels/cpu/kept.h"

#include <string.h>

enum {
  GRID_MIN_BOXES = 128,      // Scanning fewer is as fast as a look-up.
  GRID_MIN_UPCOMING = 1024,  // Fewer candidates do not repay the making of a grid.
};

static size_t list_size(size_t boxes) {
  return (boxes + GRT_BLOCK_BOXES - 1) / GRT_BLOCK_BOXES * sizeof(grt_box_block);
}

size_t grt_kept_size(size_t max_boxes) {
  return list_size(max_boxes) + (max_boxes >= GRID_MIN_BOXES ? grt_grid_size(max_boxes) : 0);
}

void grt_kept_init(grt_kept *kept, const grt_cpu_loops *loops, grt_overlap_rule rule, void *memory,
                   size_t max_boxes) {
  *kept = (grt_kept){.loops = loops, .rule = rule, .max_boxes = max_boxes, .list = memory};
}

static void append(grt_box_block *blocks, size_t i, const grt_candidate *candidate) {
  if (i % GRT_BLOCK_BOXES == 0) memset(&blocks[i / GRT_BLOCK_BOXES], 0, sizeof *blocks);
  grt_block_set(blocks, i, candidate);
}

size_t grt_kept_try(const grt_kept *kept, grt_candidate *candidates, size_t count,
                    uint8_t *out_positions) {
  const grt_cpu_loops *loops = kept->loops;
  uint8_t *const alive = out_positions;
  for (size_t i = 0; i < GRT_TILE_BOXES; ++i) alive[i] = (uint8_t)i;
  if (kept->grid.boxes > 0) {
    grt_grid_locate(&kept->grid, candidates, count);
    count = loops->sift_by_table(&kept->grid.table, kept->rule, candidates, alive, count);
  }
  count = loops->sift_by_blocks(kept->list, kept->listed, kept->rule, candidates, alive, count);

  // Those that are left may still suppress one another.
  _Alignas(64) grt_box_block blocks[GRT_TILE_BOXES / GRT_BLOCK_BOXES];
  for (size_t i = 0; i < count; ++i) append(blocks, i, &candidates[alive[i]]);
  size_t survivors = 0;
  for (uint64_t mask = loops->settle(blocks, count, kept->rule); mask; mask &= mask - 1) {
    alive[survivors++] = alive[__builtin_ctzll(mask)];
  }
  return survivors;
}

static void add(grt_kept *kept, const grt_candidate *candidate) {
  if (!kept->has_grid || !grt_grid_add(&kept->grid, candidate->box, candidate->label)) {
    append(kept->list, kept->listed++, candidate);
  }
}

static void start_grid(grt_kept *kept, size_t upcoming) {
  void *const memory = (char *)kept->list + list_size(kept->max_boxes);
  grt_grid_init(&kept->grid, memory, kept->max_boxes, upcoming, kept->rule.threshold);
  kept->has_grid = true;
  const size_t listed = kept->listed;
  kept->listed = 0;
  for (size_t first = 0; first < listed; first += GRT_BLOCK_BOXES) {
    const grt_box_block block = kept->list[first / GRT_BLOCK_BOXES];  // The list is refilled.
    for (size_t i = 0; i < GRT_BLOCK_BOXES && first + i < listed; ++i) {
      const grt_candidate candidate = grt_block_get(&block, i);
      add(kept, &candidate);
    }
  }
}

void grt_kept_add(grt_kept *kept, const grt_candidate *candidates, const uint8_t *positions,
                  size_t count, size_t upcoming) {
  for (size_t i = 0; i < count; ++i) {
    if (candidates[positions[i]].area > 0) add(kept, &candidates[positions[i]]);
  }
  if (!kept->has_grid && kept->listed >= GRID_MIN_BOXES && upcoming >= GRID_MIN_UPCOMING) {
    start_grid(kept, upcoming);
  }
}
