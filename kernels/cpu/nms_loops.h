// The loops of NMS, for any instruction set. loops.h has their contracts.
//
// Whether a box is suppressed is hard to predict, so the loops never branch on it. They make passes
// over a mask of the candidates that are still in doubt.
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

TARGET GRT_KERNEL_INLINE uint64_t sift_by_block(const grt_box_block *block, grt_overlap_rule rule,
                                                const grt_candidate *candidates, uint64_t alive) {
  uint64_t left = 0;
  GRT_FOR_EACH_BIT(i, alive) left |= (uint64_t)(block_hits(block, rule, &candidates[i]) == 0) << i;
  return left;
}

TARGET static uint64_t sift_by_blocks(const grt_box_block *blocks, size_t boxes,
                                      grt_overlap_rule rule, const grt_candidate *candidates,
                                      uint64_t alive) {
  const grt_overlap_rule labelled = {rule.threshold, true}, plain = {rule.threshold, false};
  for (size_t i = 0; i * GRT_BLOCK_BOXES < boxes && alive; ++i) {
    alive = rule.has_labels ? sift_by_block(&blocks[i], labelled, candidates, alive)
                            : sift_by_block(&blocks[i], plain, candidates, alive);
  }
  return alive;
}

// Whether one of the LANES boxes from place `first` of the bucket suppresses `candidate`.
TARGET GRT_KERNEL_INLINE bool bucket_hit(const grt_box_table *table, const grt_bucket *bucket,
                                         int first, grt_overlap_rule rule,
                                         const grt_candidate *candidate) {
  const grt_box *boxes[LANES];
  UNROLLED for (int i = 0; i < LANES; ++i) {
    const uint32_t offset = first + i < GRT_BUCKET_BOXES ? bucket->offsets[first + i] : 0;
    boxes[i] = (const grt_box *)((const char *)table->boxes + offset);
  }
  floats sides[4];
  gather_boxes(boxes, sides);
  const floats area = (sides[2] - sides[0]) * (sides[3] - sides[1]);
  const box_vector others = {sides[0], sides[1], sides[2], sides[3], area};
  uint32_t hits = overlaps(all_boxes(candidate), others, rule.threshold);
  // Labels are part of the hash, so a hit nearly always has the right one.
  while (rule.has_labels && hits &&
         table->labels[bucket->offsets[first + __builtin_ctz(hits)] / sizeof(grt_box)] !=
             candidate->label) {
    hits &= hits - 1;
  }
  return hits != 0;
}

TARGET GRT_KERNEL_INLINE uint64_t sift_by_chains(const grt_box_table *table, grt_overlap_rule rule,
                                                 grt_candidate *candidates, uint64_t alive,
                                                 size_t *visits) {
  for (uint64_t in_doubt = alive; in_doubt;) {
    *visits += (size_t)__builtin_popcountll(in_doubt);
    UNROLLED for (int first = 0; first < GRT_BUCKET_BOXES; first += LANES) {
      uint64_t hit = 0, has_more = 0;
      GRT_FOR_EACH_BIT(i, in_doubt) {
        const grt_bucket *bucket = &table->buckets[candidates[i].bucket];
        hit |= (uint64_t)bucket_hit(table, bucket, first, rule, &candidates[i]) << i;
        has_more |= (uint64_t)((bucket->next != 0) | (bucket->count > (uint32_t)(first + LANES)))
                    << i;
      }
      alive &= ~hit;
      in_doubt = alive & has_more;
    }
    GRT_FOR_EACH_BIT(i, in_doubt) candidates[i].bucket = table->buckets[candidates[i].bucket].next;
  }
  return alive;
}

TARGET static uint64_t sift_by_table(const grt_box_table *table, grt_overlap_rule rule,
                                     grt_candidate *candidates, uint64_t alive, size_t *visits) {
  const grt_overlap_rule labelled = {rule.threshold, true}, plain = {rule.threshold, false};
  return rule.has_labels ? sift_by_chains(table, labelled, candidates, alive, visits)
                         : sift_by_chains(table, plain, candidates, alive, visits);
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
