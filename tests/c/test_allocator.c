#include "base/checked.h"
#include "base/thread_pool.h"
#include "device/allocator.h"
#include "fake_device.h"
#include "support.h"

static const size_t KIB = 1024, MIB = 1 << 20;

static fake_device fake;

static grt_block *allocate(size_t bytes) {
  grt_block *block;
  CHECK_OK(grt_block_allocate(&fake.base, bytes, &block));
  CHECK(block->data && block->size >= bytes);
  return block;
}

static void release(grt_block *block) { grt_block_release(&fake.base, block, true); }

static void a_block_is_at_most_an_eighth_too_large(void) {
  fake_device_init(&fake, 256 * MIB);
  release(allocate(0));
  for (size_t step = 16; step <= MIB / 4; step *= 2) {
    for (size_t steps = 16; steps < 32; steps++) {
      for (size_t bytes = steps * step - 1; bytes <= steps * step + 1; bytes++) {
        grt_block *block = allocate(bytes);
        CHECK(block->size <= grt_round_up(bytes + bytes / 8, GRT_ALIGNMENT));
        release(block);
      }
    }
  }
  fake_device_finish(&fake);
}

static void a_released_block_serves_its_own_class_only(void) {
  fake_device_init(&fake, MIB);
  release(allocate(64 * KIB));
  release(allocate(63 * KIB));
  CHECK_EQ(fake.allocations, 1);
  release(allocate(65 * KIB));
  release(allocate(32 * KIB));
  CHECK_EQ(fake.allocations, 3);
  fake_device_finish(&fake);
}

static void the_cache_stays_within_its_limit(void) {
  fake_device_init(&fake, 200 * KIB);
  grt_block *blocks[5];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate(64 * KIB);
  for (size_t i = 0; i < COUNT_OF(blocks); i++) release(blocks[i]);
  CHECK_EQ(fake.bytes_in_use, 192 * KIB);
  CHECK_EQ(grt_allocator_trim(&fake.base), 192 * KIB);
  CHECK_EQ(grt_allocator_trim(&fake.base), 0);
  fake_device_finish(&fake);
}

static void a_limit_of_zero_keeps_nothing(void) {
  fake_device_init(&fake, 0);
  release(allocate(KIB));
  release(allocate(0));
  CHECK_EQ(fake.bytes_in_use, 0);
}

static void a_block_that_others_may_use_is_not_kept(void) {
  grt_device *device = fake_device_init(&fake, MIB);
  grt_block_release(device, allocate(KIB), false);
  CHECK_EQ(fake.bytes_in_use, 0);
}

static void a_full_device_gets_the_cache_back(void) {
  grt_device *device = fake_device_init(&fake, MIB);
  fake.capacity = MIB;
  release(allocate(MIB / 2));
  grt_block *all = allocate(MIB), *more;
  CHECK_FAILS(grt_block_allocate(device, KIB, &more), GRT_OUT_OF_MEMORY, "");
  release(all);
  release(allocate(KIB));
  fake_device_finish(&fake);
}

static void other_failures_leave_the_cache_alone(void) {
  grt_device *device = fake_device_init(&fake, MIB);
  release(allocate(KIB));
  fake.broken = true;
  grt_block *block;
  CHECK_FAILS(grt_block_allocate(device, MIB, &block), GRT_DEVICE_FAILED, "broken");
  release(allocate(KIB));
  fake_device_finish(&fake);
}

static void the_largest_sizes_are_refused(void) {
  grt_device *device = fake_device_init(&fake, MIB);
  static const size_t sizes[] = {GRT_MAX_SIZE - 1, GRT_MAX_SIZE, GRT_MAX_SIZE + 1, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    grt_block *block;
    CHECK_FAILS(grt_block_allocate(device, sizes[i], &block), GRT_OUT_OF_MEMORY, "");
  }
}

static grt_status allocate_once(void) {
  grt_block *block;
  grt_status status = grt_block_allocate(&fake.base, KIB, &block);
  if (!status) release(block);
  fake_device_finish(&fake);
  return status;
}

static void a_full_host_loses_no_device_memory(void) {
  fake_device_init(&fake, MIB);
  check_out_of_memory(allocate_once);
}

static void churn(void *argument, int member, int team_size, grt_team *team) {
  (void)argument, (void)team_size, (void)team;
  uint64_t seed = (uint64_t)member;
  for (int round = 0; round < 5000; round++) {
    grt_block *block = allocate(KIB << check_random(&seed) % 4);
    volatile int *owner = block->data;
    *owner = member;
    if (round % 100 == 0) grt_allocator_trim(&fake.base);
    CHECK_EQ(*owner, member);
    release(block);
  }
}

static void threads_never_share_a_block(void) {
  fake_device_init(&fake, 16 * KIB);
  grt_team_run(4, churn, NULL);
  fake_device_finish(&fake);
}

int main(void) {
  RUN(a_block_is_at_most_an_eighth_too_large);
  RUN(a_released_block_serves_its_own_class_only);
  RUN(the_cache_stays_within_its_limit);
  RUN(a_limit_of_zero_keeps_nothing);
  RUN(a_block_that_others_may_use_is_not_kept);
  RUN(a_full_device_gets_the_cache_back);
  RUN(other_failures_leave_the_cache_alone);
  RUN(the_largest_sizes_are_refused);
  RUN(a_full_host_loses_no_device_memory);
  RUN(threads_never_share_a_block);
  return check_exit_status();
}
