#include "base/checked.h"
#include "check.h"

static void sums_and_products_agree_with_wider_arithmetic(void) {
  static const size_t sizes[] = {
      0, 1, 2, 1 << 24, 1ul << 32, GRT_MAX_SIZE - 1, GRT_MAX_SIZE, 1ul << 63, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    for (size_t j = 0; j < COUNT_OF(sizes); j++) {
      const __uint128_t sum = (__uint128_t)sizes[i] + sizes[j];
      const __uint128_t product = (__uint128_t)sizes[i] * sizes[j];
      size_t result;
      CHECK_EQ(grt_checked_add(sizes[i], sizes[j], &result), sum <= GRT_MAX_SIZE);
      CHECK(sum > GRT_MAX_SIZE || result == sum);
      CHECK_EQ(grt_checked_mul(sizes[i], sizes[j], &result), product <= GRT_MAX_SIZE);
      CHECK(product > GRT_MAX_SIZE || result == product);
    }
  }
}

static void rounding_goes_to_the_next_multiple(void) {
  CHECK_EQ(grt_round_up(0, 256), 0);
  CHECK_EQ(grt_round_up(1, 256), 256);
  CHECK_EQ(grt_round_up(256, 256), 256);
  CHECK_EQ(grt_round_up(257, 256), 512);
  CHECK_EQ(grt_round_up(GRT_MAX_SIZE - 1, 256), GRT_MAX_SIZE);
}

int main(void) {
  RUN(sums_and_products_agree_with_wider_arithmetic);
  RUN(rounding_goes_to_the_next_multiple);
  return check_exit_status();
}
