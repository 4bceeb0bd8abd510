#include "base/bytes.h"
#include "writer.h"

static writer sample(void) {
  writer out = {0};
  put(&out, "abc", 3);  // so that all the rest is unaligned
  put_u64(&out, 0x0102030405060708);
  put_array(&out, (uint16_t[]){5, 6, 7}, 3, sizeof(uint16_t));
  put_string(&out, "name");
  PUT_STRINGS(&out, "first", "", "third");
  return out;
}

typedef struct {
  grt_bytes span, array;
  uint64_t value;
  const char *string;
  const char **strings;
  size_t count;
} fields;

static grt_status read_fields(grt_bytes *rest, grt_arena *arena, fields *out) {
  GRT_TRY(grt_read_span(rest, 3, "span", &out->span));
  GRT_TRY(grt_read_value(rest, sizeof out->value, "value", &out->value));
  GRT_TRY(grt_read_array(rest, sizeof(uint16_t), "array", &out->array));
  GRT_TRY(grt_read_string(rest, arena, "string", &out->string));
  return grt_read_strings(rest, arena, "strings", &out->strings, &out->count);
}

static grt_status read_sample(uint8_t *data, size_t size) {
  grt_arena arena = {0};
  fields read;
  grt_status status = read_fields(&(grt_bytes){data, size}, &arena, &read);
  if (!status) touch(read.array.data, read.array.size);
  grt_arena_release(&arena);
  return status;
}

static void items_come_off_the_front(void) {
  const writer file = sample();
  grt_bytes rest = written(&file);
  grt_arena arena = {0};
  fields read;
  CHECK_OK(read_fields(&rest, &arena, &read));
  CHECK_EQ(rest.size, 0);
  CHECK(read.span.data == file.data && read.span.size == 3);
  CHECK_EQ(read.value, 0x0102030405060708);
  CHECK(read.array.size == 6 && memcmp(read.array.data, "\5\0\6\0\7\0", 6) == 0);
  CHECK_STR_EQ(read.string, "name");
  CHECK_EQ(read.count, 3);
  CHECK_STR_EQ(read.strings[1], "");
  CHECK_STR_EQ(read.strings[2], "third");
  grt_arena_release(&arena);
}

static grt_status read_count_before_24_bytes(uint64_t count) {
  const uint64_t words[4] = {count};
  size_t read;
  GRT_TRY(grt_read_count(&(grt_bytes){(const uint8_t *)words, sizeof words}, 8, "axes", &read));
  CHECK_EQ(read, count);
  return GRT_OK;
}

static void a_count_must_fit_the_rest(void) {
  CHECK_OK(read_count_before_24_bytes(3));
  CHECK_FAILS(read_count_before_24_bytes(4), GRT_BAD_FILE, "axes");
  CHECK_FAILS(read_count_before_24_bytes(1ul << 61), GRT_BAD_FILE, "axes");  // x 8 wraps to 0
  CHECK_FAILS(read_count_before_24_bytes(UINT64_MAX), GRT_BAD_FILE, "axes");
}

static void a_string_cannot_hold_nul(void) {
  writer file = {0};
  put_array(&file, "a\0b", 3, 1);
  grt_bytes rest = written(&file);
  grt_arena arena = {0};
  const char *string;
  CHECK_FAILS(grt_read_string(&rest, &arena, "the key", &string), GRT_BAD_FILE, "the key");
  grt_arena_release(&arena);
}

static void damage_gives_a_status(void) {
  const writer file = sample();
  check_truncations(read_sample, written(&file));
  check_mutations(read_sample, written(&file), 5000);
}

int main(void) {
  RUN(items_come_off_the_front);
  RUN(a_count_must_fit_the_rest);
  RUN(a_string_cannot_hold_nul);
  RUN(damage_gives_a_status);
  return check_exit_status();
}
