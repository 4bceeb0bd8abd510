// An IoU above t forces that of each axis above t. So the sides of two such boxes differ by less
// than a factor of 1/t, and their centres by less than (1 - t) / (1 + t) of the mean of the sides.
// The float32 IoU is within a few roundings of the true one unless the intersection underflows,
// which takes a tiny area. Here the work is in double, where no float32 overflows or underflows.

#include "kernels/cpu/grid.h"

#include <string.h>

#define THRESHOLD_MARGIN 0x1p-10
// Below this, cells are so wide and levels so many that a plain scan is as fast.
#define MIN_THRESHOLD 0x1p-7
#define MIN_AREA (4 * FLT_MIN / MIN_THRESHOLD)
// In units of the widest reach that a box has on a level. A box enters at most 2 x 2 cells a level.
#define CELL_WIDTH 1.5

enum {
  MAX_BOXES = 1 << 30,  // Bucket numbers have 32 bits.
  LINKED_BUCKETS_PER_BOX = 2,
  CANDIDATES_PER_HEAD = 6,
  MAX_LOAD = 6,  // Entries for each head, beyond which the heads are multiplied
  GROWTH = 4,    // by this.
  MAX_CELLS_PER_LEVEL = 4,
};

static size_t whole_lines(size_t bytes) { return (bytes + 63) / 64 * 64; }

static size_t buckets_size(size_t max_boxes) {
  return (1 + LINKED_BUCKETS_PER_BOX) * max_boxes * sizeof(grt_bucket);
}

size_t grt_grid_size(size_t max_boxes) {
  max_boxes = grt_min_size(max_boxes, MAX_BOXES);
  return whole_lines(buckets_size(max_boxes) +
                     (max_boxes + 1) * (sizeof(grt_box) + sizeof(uint32_t)));
}

static void clear_buckets(grt_grid *grid, size_t heads) {
  grid->heads = grid->used_buckets = grt_min_size(heads, grid->max_boxes);
  grid->entries = 0;
  memset(grid->table.buckets, 0, grid->heads * sizeof(grt_bucket));
}

void grt_grid_init(grt_grid *grid, void *memory, size_t max_boxes, size_t candidates,
                   float threshold) {
  max_boxes = grt_min_size(max_boxes, MAX_BOXES);
  grt_box *const boxes = (grt_box *)((char *)memory + buckets_size(max_boxes));
  const double t = threshold * (1 - THRESHOLD_MARGIN);
  *grid = (grt_grid){
      .table = {memory, boxes, (uint32_t *)(boxes + max_boxes + 1)},
      .threshold = t,
      .cell_scale = t / (1 - t) / CELL_WIDTH,
      .max_boxes = t < MIN_THRESHOLD ? 0 : max_boxes,
  };
  boxes[0] = (grt_box){0};
  clear_buckets(grid, candidates / CANDIDATES_PER_HEAD + 1);
}

// A level is a double's biased exponent.
static uint64_t level_of(double side) {
  uint64_t bits;
  memcpy(&bits, &side, sizeof bits);
  return bits >> 52;
}

static double least_side(uint64_t level) {
  const uint64_t bits = level << 52;
  double side;
  memcpy(&side, &bits, sizeof side);
  return side;
}

// Turns the sum of two coordinates into the cell of their mean. The number always fits 64 bits,
// since a box's side is at least the spacing of the floats around it.
static double level_scale(const grt_grid *grid, uint64_t level) {
  const uint64_t one = level_of(1);
  return grid->cell_scale * least_side(2 * one - level - 2);
}

static double max_double(double a, double b) { return a > b ? a : b; }
static double min_double(double a, double b) { return a < b ? a : b; }

// The multipliers are irrational fractions of 2^64, which spread a lattice of cells evenly.
static uint32_t bucket_of(size_t heads, uint32_t label, uint64_t level, int64_t x, int64_t y) {
  const uint64_t hash = (uint64_t)x * 0xC13FA9A902A6328F + (uint64_t)y * 0x91E10DA5C79E7B1D +
                        level * 0x6A09E667F3BCC909 + label * 0x9E3779B97F4A7C15;
  return (uint32_t)((hash >> 32) * heads >> 32);
}

void grt_grid_locate(const grt_grid *shared, grt_candidate *candidates, size_t count) {
  const grt_grid grid = *shared;  // A copy, which stores to the candidates cannot change.
  for (grt_candidate *candidate = candidates; candidate < candidates + count; ++candidate) {
    const grt_box box = candidate->box;
    const uint64_t level = level_of(max_double((double)box.x2 - box.x1, (double)box.y2 - box.y1));
    const double scale = level_scale(&grid, level);
    const int64_t x = (int64_t)(((double)box.x1 + box.x2) * scale);
    const int64_t y = (int64_t)(((double)box.y1 + box.y2) * scale);
    candidate->bucket = bucket_of(grid.heads, candidate->label, level, x, y);
    __builtin_prefetch(&grid.table.buckets[candidate->bucket]);
  }
}

// A head keeps its first boxes, which are the best and suppress the most. The others go to the
// bucket after it, the only one of the chain that may have room.
static void enter(grt_grid *grid, uint32_t head, uint32_t id) {
  grt_bucket *const buckets = grid->table.buckets;
  grt_bucket *bucket = &buckets[head];
  if (bucket->count == GRT_BUCKET_BOXES) {
    if (!bucket->next || buckets[bucket->next].count == GRT_BUCKET_BOXES) {
      buckets[grid->used_buckets] = (grt_bucket){.next = bucket->next};
      bucket->next = (uint32_t)grid->used_buckets++;
    }
    bucket = &buckets[bucket->next];
  }
  bucket->ids[bucket->count++] = id;
  ++grid->entries;
}

// The cells along one axis where the centre of an overlapping box may be.
typedef struct {
  int64_t first, last;
} cell_span;

static cell_span reach(const grt_grid *grid, double low, double high, uint64_t level) {
  const double t = grid->threshold, side = high - low;
  const double other_side = min_double(side * (1 / t), least_side(level + 1));
  const double distance = (side + other_side) * ((1 - t) / (1 + t));
  const double scale = level_scale(grid, level);
  return (cell_span){(int64_t)((low + high - distance) * scale),
                     (int64_t)((low + high + distance) * scale)};
}

static void enter_everywhere(grt_grid *grid, uint32_t id) {
  const grt_box box = grid->table.boxes[id];
  const uint32_t label = grid->table.labels[id];
  const double side = max_double((double)box.x2 - box.x1, (double)box.y2 - box.y1);
  const uint64_t last_level = level_of(side / grid->threshold);
  for (uint64_t level = level_of(side * grid->threshold); level <= last_level; ++level) {
    const cell_span xs = reach(grid, box.x1, box.x2, level),
                    ys = reach(grid, box.y1, box.y2, level);
    for (int64_t y = ys.first; y <= ys.last; ++y) {
      for (int64_t x = xs.first; x <= xs.last; ++x) {
        enter(grid, bucket_of(grid->heads, label, level, x, y), id);
      }
    }
  }
}

bool grt_grid_add(grt_grid *grid, grt_box box, uint32_t label) {
  if (grid->boxes == grid->max_boxes || grt_box_area(box) < MIN_AREA) return false;
  // A linked bucket follows a full one, so counting entries bounds them, whatever the hashes.
  const size_t max_levels = 2 * (level_of(1) - level_of(MIN_THRESHOLD)) + 1;
  const size_t max_entries = grid->max_boxes * LINKED_BUCKETS_PER_BOX * GRT_BUCKET_BOXES;
  if (grid->entries + max_levels * MAX_CELLS_PER_LEVEL > max_entries) return false;

  if (grid->entries > MAX_LOAD * grid->heads && grid->heads < grid->max_boxes) {
    clear_buckets(grid, GROWTH * grid->heads);
    for (uint32_t id = 1; id <= grid->boxes; ++id) enter_everywhere(grid, id);
  }
  const uint32_t id = (uint32_t)++grid->boxes;
  grid->table.boxes[id] = box;
  grid->table.labels[id] = label;
  enter_everywhere(grid, id);
  return true;
}
