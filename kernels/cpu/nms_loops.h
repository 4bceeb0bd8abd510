// The loops of NMS, for any instruction set. loops.h has their contracts.
//
// Whether a box is suppressed is hard to predict, so the loops avoid branching on it.
#ifndef GRT_KERNELS_CPU_NMS_LOOPS_H
#define GRT_KERNELS_CPU_NMS_LOOPS_H

#include "kernels/cpu/vector.h"

typedef struct {
  floats x1, y1, x2, y2, area;
} box_vector;

TARGET GRT_KERNEL_INLINE box_vector all_boxes(const grt_candidate *from) {
  return (box_vector){all_floats(from->box.x1), all_floats(from->box.y1), all_floats(from->box.x2),
                      all_floats(from->box.y2), all_floats(from->area)};
}

// grt_boxes_overlap, step for step. Where the boxes are apart the quotient is at most 0, or NaN.
TARGET GRT_KERNEL_INLINE uint32_t overlaps(box_vector a, box_vector b, float threshold) {
  const floats width = min_floats(a.x2, b.x2) - max_floats(a.x1, b.x1);
  const floats height = min_floats(a.y2, b.y2) - max_floats(a.y1, b.y1);
  const floats intersection = max_floats(width, all_floats(0)) * height;
  return lanes_above(intersection / ((a.area + b.area) - intersection), all_floats(threshold));
}

// A bit for each box of the block that is a rival of `candidate` and overlaps it.
TARGET GRT_KERNEL_INLINE uint32_t block_hits(const grt_box_block *block, grt_overlap_rule rule,
                                             const grt_candidate *candidate) {
  const box_vector box = all_boxes(candidate);
  uint32_t hits = 0;
  UNROLLED for (int i = 0; i < GRT_BLOCK_BOXES; i += LANES) {
    const box_vector others = {load_floats(block->x1 + i), load_floats(block->y1 + i),
                               load_floats(block->x2 + i), load_floats(block->y2 + i),
                               load_floats(block->area + i)};
    uint32_t lanes = overlaps(box, others, rule.threshold);
    if (rule.has_labels) {
      lanes &= lanes_at_most(load_words(block->label + i) ^ candidate->label, all_words(0));
    }
    hits |= lanes << i;
  }
  return hits;
}

TARGET GRT_KERNEL_INLINE size_t sift_by_block(const grt_box_block *block, grt_overlap_rule rule,
                                              const grt_candidate *candidates,
                                              uint8_t *restrict alive, size_t count) {
  size_t left = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t position = alive[i];
    alive[left] = position;
    left += block_hits(block, rule, &candidates[position]) == 0;
  }
  return left;
}

TARGET static size_t sift_by_blocks(const grt_box_block *blocks, size_t boxes,
                                    grt_overlap_rule rule, const grt_candidate *candidates,
                                    uint8_t *alive, size_t count) {
  const grt_overlap_rule labelled = {rule.threshold, true}, plain = {rule.threshold, false};
  for (size_t i = 0; i * GRT_BLOCK_BOXES < boxes && count > 0; ++i) {
    count = rule.has_labels ? sift_by_block(&blocks[i], labelled, candidates, alive, count)
                            : sift_by_block(&blocks[i], plain, candidates, alive, count);
  }
  return count;
}

// Whether one of the LANES boxes from place `first` of the bucket suppresses `candidate`.
TARGET GRT_KERNEL_INLINE bool bucket_hit(const grt_box_table *table, const grt_bucket *bucket,
                                         int first, grt_overlap_rule rule,
                                         const grt_candidate *candidate) {
  const grt_box *boxes[LANES];
  UNROLLED for (int i = 0; i < LANES; ++i) {
    boxes[i] = table->boxes + (first + i < GRT_BUCKET_BOXES ? bucket->ids[first + i] : 0);
  }
  floats sides[4];
  gather_boxes(boxes, sides);
  const floats area = (sides[2] - sides[0]) * (sides[3] - sides[1]);
  const box_vector others = {sides[0], sides[1], sides[2], sides[3], area};
  uint32_t hits = overlaps(all_boxes(candidate), others, rule.threshold);
  // Labels are part of the hash, so a hit nearly always has the right one.
  while (rule.has_labels && hits &&
         table->labels[bucket->ids[first + __builtin_ctz(hits)]] != candidate->label) {
    hits &= hits - 1;
  }
  return hits != 0;
}

TARGET GRT_KERNEL_INLINE bool chain_hit(const grt_box_table *table, grt_overlap_rule rule,
                                        const grt_candidate *candidate) {
  for (const grt_bucket *bucket = &table->buckets[candidate->bucket];;) {
    UNROLLED for (int first = 0; first < GRT_BUCKET_BOXES; first += LANES) {
      const bool hit = bucket_hit(table, bucket, first, rule, candidate);
      const uint32_t more = bucket->next | (bucket->count > (uint32_t)(first + LANES));
      // One branch, and it is nearly always taken. Two would each be a guess.
      if ((more & ((uint32_t)hit - 1)) == 0) return hit;
    }
    bucket = &table->buckets[bucket->next];
  }
}

TARGET static size_t sift_by_table(const grt_box_table *shared, grt_overlap_rule rule,
                                   const grt_candidate *candidates, uint8_t *alive, size_t count) {
  const grt_box_table table = *shared;  // A copy, which stores to `alive` cannot change.
  size_t left = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t position = alive[i];
    alive[left] = position;
    left += !chain_hit(&table, rule, &candidates[position]);
  }
  return left;
}

// The comparisons do not depend on what is kept, so the processor runs them far ahead.
TARGET static uint64_t settle(const grt_box_block *blocks, size_t count, grt_overlap_rule rule) {
  uint64_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    const grt_candidate candidate = grt_block_get(blocks, i);
    uint64_t hits = 0;
    for (size_t first = 0; first < i; first += GRT_BLOCK_BOXES) {
      hits |= (uint64_t)block_hits(&blocks[first / GRT_BLOCK_BOXES], rule, &candidate) << first;
    }
    kept |= (uint64_t)((hits & kept) == 0) << i;
  }
  return kept;
}

#endif
