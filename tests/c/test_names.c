#include "base/names.h"
#include "support.h"

static grt_names table;

static void fill_table(void) {
  static const grt_name items[] = {
      {"add_1_kernel", 1}, {"sum", 7}, {"add", 2}, {"sum", 3}, {"add_kernel0", 4}};
  for (size_t i = 0; i < COUNT_OF(items); i++) {
    CHECK_OK(grt_names_add(&table, items[i].name, items[i].value));
  }
  grt_names_sort(&table);
}

static uintptr_t value_or_zero(const grt_name *found) { return found ? found->value : 0; }

static void a_whole_name_finds_its_least_value(void) {
  grt_names_sort(&table);
  CHECK(!grt_names_find(&table, "add"));
  fill_table();
  CHECK_EQ(value_or_zero(grt_names_find(&table, "add")), 2);
  CHECK_EQ(value_or_zero(grt_names_find(&table, "sum")), 3);
  CHECK(!grt_names_find(&table, "ad") && !grt_names_find(&table, "total"));
  grt_names_release(&table);
}

static void a_prefix_may_come_in_two_parts(void) {
  fill_table();
  CHECK_EQ(value_or_zero(grt_names_find_prefix(&table, "add", "_kernel")), 4);
  CHECK_EQ(value_or_zero(grt_names_find_prefix(&table, "add_1", "_kernel")), 1);
  CHECK(!grt_names_find_prefix(&table, "sum", "_kernel"));
  CHECK(!grt_names_find_prefix(&table, "a name longer than any", "_kernel"));
  grt_names_release(&table);
}

int main(void) {
  RUN(a_whole_name_finds_its_least_value);
  RUN(a_prefix_may_come_in_two_parts);
  return check_exit_status();
}
