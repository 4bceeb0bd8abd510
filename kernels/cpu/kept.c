#include "kernels/cpu/kept.h"

#include <string.h>

enum {
  GRID_MIN_BOXES = 128,      // Scanning fewer is as fast as a look-up.
  GRID_MIN_UPCOMING = 1024,  // Fewer candidates do not repay the making of a grid.
  BUCKET_COST = 48,          // A visit to one takes as long as a scan of so many boxes.
};

static size_t list_size(size_t boxes) {
  return (boxes + GRT_BLOCK_BOXES - 1) / GRT_BLOCK_BOXES * sizeof(grt_box_block);
}

size_t grt_kept_size(size_t max_boxes) {
  return list_size(max_boxes) + (max_boxes >= GRID_MIN_BOXES ? grt_grid_size(max_boxes) : 0);
}

void grt_kept_init(grt_kept *kept, const grt_cpu_loops *loops, grt_overlap_rule rule, void *memory,
                   size_t max_boxes) {
  *kept = (grt_kept){.loops = loops,
                     .rule = rule,
                     .max_boxes = max_boxes,
                     .list = memory,
                     .grid_min_boxes = GRID_MIN_BOXES};
}

static void append(grt_box_block *blocks, size_t i, const grt_candidate *candidate) {
  if (i % GRT_BLOCK_BOXES == 0) memset(&blocks[i / GRT_BLOCK_BOXES], 0, sizeof *blocks);
  grt_block_set(blocks, i, candidate);
}

static uint64_t first_bits(size_t count) { return UINT64_MAX >> (GRT_MASK_BITS - count); }

uint64_t grt_kept_try(grt_kept *kept, grt_candidate *candidates, size_t count) {
  const grt_cpu_loops *loops = kept->loops;
  uint64_t alive = first_bits(count);
  if (kept->has_grid && kept->grid.boxes > 0) {
    size_t visits = 0;
    grt_grid_locate(&kept->grid, candidates, count);
    alive = loops->sift_by_table(&kept->grid.table, kept->rule, candidates, alive, &visits);
    kept->grid_savings += (double)(count * kept->grid.boxes) - (double)(visits * BUCKET_COST);
  }
  alive = loops->sift_by_blocks(kept->list, kept->listed, kept->rule, candidates, alive);

  // Those that are left may still suppress one another.
  _Alignas(64) grt_box_block blocks[GRT_TILE_BOXES / GRT_BLOCK_BOXES];
  size_t left = 0;
  GRT_FOR_EACH_BIT(i, alive) append(blocks, left++, &candidates[i]);
  uint64_t verdicts = loops->settle(blocks, left, kept->rule), survivors = 0;
  GRT_FOR_EACH_BIT(i, alive) {
    survivors |= (verdicts & 1) << i;
    verdicts >>= 1;
  }
  return survivors;
}

static void add(grt_kept *kept, const grt_candidate *candidates, uint64_t chosen) {
  if (kept->has_grid) chosen = grt_grid_add(&kept->grid, candidates, chosen);
  GRT_FOR_EACH_BIT(i, chosen) {
    if (candidates[i].area > 0) append(kept->list, kept->listed++, &candidates[i]);
  }
}

static void start_grid(grt_kept *kept, size_t upcoming) {
  void *const memory = (char *)kept->list + list_size(kept->max_boxes);
  grt_grid_init(&kept->grid, memory, kept->max_boxes, upcoming, kept->rule.threshold);
  kept->has_grid = true;
  const size_t listed = kept->listed;
  kept->listed = 0;  // It is refilled no faster than it is read.
  for (size_t first = 0; first < listed; first += GRT_TILE_BOXES) {
    grt_candidate tile[GRT_TILE_BOXES];
    const size_t count = grt_min_size(listed - first, GRT_TILE_BOXES);
    for (size_t i = 0; i < count; ++i) tile[i] = grt_block_get(kept->list, first + i);
    add(kept, tile, first_bits(count));
  }
}

// The scene may thin out, so there is another try once the boxes have doubled.
static void drop_grid(grt_kept *kept) {
  const grt_box_table *table = &kept->grid.table;
  for (size_t i = 1; i <= kept->grid.boxes; ++i) {
    const grt_candidate candidate = {table->boxes[i], grt_box_area(table->boxes[i]),
                                     .label = table->labels[i]};
    append(kept->list, kept->listed++, &candidate);
  }
  kept->has_grid = false;
  kept->grid_savings = 0;
  kept->grid_min_boxes = 2 * kept->listed;
}

void grt_kept_add(grt_kept *kept, const grt_candidate *candidates, uint64_t chosen,
                  size_t upcoming) {
  add(kept, candidates, chosen);
  if (kept->grid_savings < 0) {
    drop_grid(kept);
  } else if (!kept->has_grid && kept->listed >= kept->grid_min_boxes &&
             upcoming >= GRID_MIN_UPCOMING) {
    start_grid(kept, upcoming);
  }
}
