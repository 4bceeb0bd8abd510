#include "base/text.h"
#include "check.h"

static void names_are_listed_in_quotes(void) {
  grt_text text = {0};
  grt_text_list(&text, "data");
  grt_text_list(&text, "%s");
  CHECK_STR_EQ(text.chars, "'data', '%s'");
}

static void text_that_does_not_fit_ends_in_dots(void) {
  for (int step = 1; step < 500; step++) {
    grt_text text = {0};
    for (size_t total = (size_t)step; total < 1000; total += (size_t)step) {
      grt_text_append(&text, "%0*d", step, 0);
      CHECK_EQ(text.length, strlen(text.chars));
      if (total < sizeof text.chars) {
        CHECK_EQ(strspn(text.chars, "0"), total);
      } else {
        CHECK_STR_EQ(text.chars + text.length - 4, "0...");
      }
    }
  }
}

int main(void) {
  RUN(names_are_listed_in_quotes);
  RUN(text_that_does_not_fit_ends_in_dots);
  return check_exit_status();
}
