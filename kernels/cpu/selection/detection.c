// Passes and packs on the CPU. Both cut each image into tiles, and give a thread a run of tiles.

#include "kernels/detection.h"

#include <string.h>

#include "kernels/cpu/family.h"
#include "kernels/cpu/selection/fill.h"
#include "kernels/detection_passes.h"

enum {
  TILE = 2048,
  TILE_WORDS = TILE / 64,
  CACHED_BYTES = 8 << 20,    // Padding more than this would only push other data out of the cache.
  ITEMS_PER_THREAD = 32768,  // Less work than this does not pay for waking a thread.
};

static size_t count_tiles(size_t length) { return length ? (length + TILE - 1) / TILE : 1; }

typedef struct {
  size_t image;
  size_t number;  // In its image.
  size_t begin, end;
} tile;

typedef struct {
  void (*visit)(const void *argument, tile part);
  const void *argument;
  size_t images, length, tasks;
} tiled_job;

static void visit_share(void *argument, int task) {
  const tiled_job *job = argument;
  const size_t per_image = count_tiles(job->length), tiles = job->images * per_image;
  const size_t end = tiles * ((size_t)task + 1) / job->tasks;
  for (size_t i = tiles * (size_t)task / job->tasks; i < end; ++i) {
    const size_t number = i % per_image, begin = number * TILE;
    job->visit(job->argument,
               (tile){i / per_image, number, begin, grt_min_size(begin + TILE, job->length)});
  }
}

static void for_each_tile(size_t images, size_t length, void (*visit)(const void *, tile),
                          const void *argument, const grt_parallel_for *parallel) {
  const size_t tasks =
      grt_min_size(images * length / ITEMS_PER_THREAD + 1, (size_t)parallel->threads);
  tiled_job job = {visit, argument, images, length, tasks};
  if (tasks == 1) {
    visit_share(&job, 0);
  } else {
    parallel->run((int)tasks, visit_share, &job);
  }
}

GRT_KERNEL_INLINE void pass_items(grt_pass_kind kind, const grt_pass *pass, tile part) {
  for (size_t i = part.begin; i < part.end; ++i) grt_pass_item(kind, pass, part.image, i);
}

static void pass_tile(const void *argument, tile part) {
  const grt_pass pass = *(const grt_pass *)argument;  // A copy, which no store can alias.
  // The passes that see every row of the input get loops of their own.
  switch (pass.kind) {
    case GRT_PASS_EXTRACT_SCORES:
      pass_items(GRT_PASS_EXTRACT_SCORES, &pass, part);
      break;
    case GRT_PASS_WRITE_SELECTED:
      pass_items(GRT_PASS_WRITE_SELECTED, &pass, part);
      break;
    default:
      pass_items(pass.kind, &pass, part);
  }
}

void grt_cpu_pass(const grt_pass *pass, const grt_parallel_for *parallel) {
  for_each_tile(pass->images, pass->items, pass_tile, pass, parallel);
}

typedef struct {
  const grt_pack_problem *pack;
  uint64_t *masks;   // For each tile: a bit for each item, set if its choice is not negative.
  uint32_t *starts;  // For each image: where the choices of each tile go, and then their total.
} pack_job;

static uint64_t *masks_of(const pack_job *job, tile part) {
  return job->masks + (part.image * count_tiles(job->pack->items) + part.number) * TILE_WORDS;
}

static uint32_t *starts_of(const pack_job *job, size_t image) {
  return job->starts + image * (count_tiles(job->pack->items) + 1);
}

// Of up to 64 items. Most rows of a detector fail on their score, so nothing else of them is read.
static uint64_t mask_of(const grt_pack_problem *pack, size_t image, size_t first, size_t count) {
  const grt_table *table = &pack->table;
  uint64_t mask = grt_first_bits(count);
  if (!pack->choices && table->values.size == sizeof(float)) {
    const float *score = (const float *)table->values.data + grt_row_start(table, image, first) +
                         table->score_column;
    const float threshold = grt_threshold_value(pack->score_threshold);
    mask = 0;
    for (size_t i = 0; i < count; ++i)
      mask |= (uint64_t)(score[i * table->columns] > threshold) << i;
  }
  GRT_FOR_EACH_BIT(i, mask) mask ^= (uint64_t)(grt_choice_of(pack, image, first + i) < 0) << i;
  return mask;
}

static void count_tile(const void *argument, tile part) {
  const pack_job *job = argument;
  const grt_pack_problem pack = *job->pack;  // A copy, which no store can alias.
  uint64_t *masks = masks_of(job, part);
  uint32_t count = 0;
  for (size_t first = part.begin; first < part.end; first += 64, ++masks) {
    *masks = mask_of(&pack, part.image, first, grt_min_size(part.end - first, 64));
    if (*masks) count += (uint32_t)__builtin_popcountll(*masks);
  }
  starts_of(job, part.image)[part.number + 1] =
      pack.keep_gaps ? (uint32_t)(part.end - part.begin) : count;
}

// Writes -1 to the places from `begin` up to `end`, counted over all images.
static void pad(const grt_pack_problem *pack, size_t begin, size_t end) {
  const size_t row_bytes = pack->table.columns * (size_t)pack->table.values.size;
  const bool is_large = pack->images * pack->length * row_bytes > CACHED_BYTES;
  if (pack->packed)
    grt_fill(pack->packed + begin, (end - begin) * sizeof *pack->packed, UINT64_MAX, is_large);
  if (!pack->rows) return;
  grt_fill((char *)pack->rows + begin * row_bytes, (end - begin) * row_bytes,
           grt_minus_ones_bits(pack->table.values.size), is_large);
}

// Writes `count` consecutive choices, from `choice` up, starting at `place`.
static void put(const grt_pack_problem *pack, size_t image, size_t place, int32_t choice,
                size_t count) {
  if (pack->packed) {
    for (size_t i = 0; i < count; ++i) pack->packed[place + i] = choice + (int32_t)i;
  }
  if (!pack->rows) return;
  const grt_table *table = &pack->table;
  const size_t size = (size_t)table->values.size, row_bytes = table->columns * size;
  memcpy((char *)pack->rows + place * row_bytes,
         (const char *)table->values.data + grt_row_start(table, image, (size_t)choice) * size,
         count * row_bytes);
}

// Moves the choices of up to 64 items, in runs, and returns the place after them.
static size_t move_word(const grt_pack_problem *pack, size_t image, size_t first, size_t count,
                        uint64_t mask, size_t place) {
  const int32_t *choices = pack->choices ? pack->choices + image * pack->items + first : NULL;
  for (size_t i = 0, run; i < count; i += run) {
    const uint64_t rest = mask >> i;
    if (!(rest & 1)) {
      run = rest ? (size_t)__builtin_ctzll(rest) : count - i;
      if (!pack->keep_gaps) continue;
      pad(pack, place, place + run);
    } else {
      run = 1;
      while (i + run < count && rest >> run & 1 &&
             (!choices || choices[i + run] == choices[i] + (int64_t)run))
        ++run;
      put(pack, image, place, choices ? choices[i] : (int32_t)(first + i), run);
    }
    place += run;
  }
  return place;
}

// Moves a tile's choices to wherever they go, and pads the tile's own places.
static void move_tile(const void *argument, tile part) {
  const pack_job *job = argument;
  const grt_pack_problem *pack = job->pack;
  const uint32_t *starts = starts_of(job, part.image);
  const size_t first = part.image * pack->length;
  if (part.begin < pack->items && starts[part.number + 1] > starts[part.number]) {
    const uint64_t *masks = masks_of(job, part);
    const size_t end = grt_min_size(part.end, pack->items);
    size_t place = first + starts[part.number];
    for (size_t item = part.begin; item < end; item += 64) {
      place = move_word(pack, part.image, item, grt_min_size(end - item, 64), *masks++, place);
    }
  }
  const size_t total = starts[count_tiles(pack->items)];
  const size_t begin = total > part.begin ? total : part.begin;
  if (begin < part.end && !pack->skips_padding) pad(pack, first + begin, first + part.end);
}

static size_t count_words(const grt_pack_problem *pack) {
  return pack->images * count_tiles(pack->items) * TILE_WORDS;
}

size_t grt_cpu_pack_scratch(const grt_pack_problem *pack) {
  return count_words(pack) * sizeof(uint64_t) +
         pack->images * (count_tiles(pack->items) + 1) * sizeof(uint32_t);
}

void grt_cpu_pack(const grt_pack_problem *pack, void *scratch, const grt_parallel_for *parallel) {
  const pack_job job = {pack, scratch, (uint32_t *)((uint64_t *)scratch + count_words(pack))};
  for_each_tile(pack->images, pack->items, count_tile, &job, parallel);
  const size_t tiles = count_tiles(pack->items);
  for (size_t image = 0; image < pack->images; ++image) {
    uint32_t *starts = starts_of(&job, image);
    starts[0] = 0;
    for (size_t i = 0; i < tiles; ++i) starts[i + 1] += starts[i];
    if (pack->counts.data) {
      grt_store_bits(pack->counts.data, pack->counts.size, image, starts[tiles]);
    }
  }
  for_each_tile(pack->images, pack->length, move_tile, &job, parallel);
}
