#include "device/view.h"
#include "support.h"

static void dtype_names_go_both_ways(void) {
  static const struct {
    const char *name;
    grt_dtype dtype;
    size_t size;
  } cases[] = {
      {"bool", {GRT_UINT, 1, 1}, 1},
      {"int4", {GRT_INT, 4, 1}, 1},
      {"int8x4", {GRT_INT, 8, 4}, 4},
      {"uint64", {GRT_UINT, 64, 1}, 8},
      {"float16", {GRT_FLOAT, 16, 1}, 2},
      {"float32x16", {GRT_FLOAT, 32, 16}, 64},
      {"bfloat16", {GRT_BFLOAT, 16, 1}, 2},
      {"e4m3_float8", {GRT_E4M3_FLOAT, 8, 1}, 1},
      {"e5m2_float8", {GRT_E5M2_FLOAT, 8, 1}, 1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    grt_dtype dtype;
    CHECK_OK(grt_dtype_parse(cases[i].name, &dtype));
    CHECK(grt_dtype_equal(dtype, cases[i].dtype));
    CHECK_EQ(grt_dtype_size(dtype), cases[i].size);
    CHECK_STR_EQ(grt_dtype_text(dtype).chars, cases[i].name);
  }
}

static int bits_of(const char *name) {
  grt_dtype dtype;
  CHECK_OK(grt_dtype_parse(name, &dtype));
  return dtype.bits;
}

static void a_name_without_bits_has_the_usual_ones(void) {
  CHECK_EQ(bits_of("int"), 32);
  CHECK_EQ(bits_of("float"), 32);
  CHECK_EQ(bits_of("handle"), 64);
  CHECK_EQ(bits_of("bfloat"), 16);
  CHECK_EQ(bits_of("e4m3_float"), 8);
}

static void other_names_are_refused(void) {
  static const char *const names[] = {
      "",     "double", "Float32", "float32 ", "float 32",   "int0",          "int-8",
      "int7", "int264", "int8x",   "int8x0",   "int8x65537", "int4294967304", "int8x4x2"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    grt_dtype dtype;
    CHECK_FAILS(grt_dtype_parse(names[i], &dtype), GRT_BAD_TYPE, names[i]);
  }
}

static void a_dtype_is_valid_if_its_name_leads_back_to_it(void) {
  for (int code = 0; code < 10; code++) {
    for (int bits = 0; bits <= UINT8_MAX; bits++) {
      for (uint16_t lanes = 0; lanes < 3; lanes++) {
        const grt_dtype dtype = {(uint8_t)code, (uint8_t)bits, lanes};
        grt_dtype parsed;
        grt_status status = grt_dtype_parse(grt_dtype_text(dtype).chars, &parsed);
        CHECK_EQ(grt_dtype_is_valid(dtype), !status && grt_dtype_equal(parsed, dtype));
        grt_status_free(status);
      }
    }
  }
}

static size_t checked_bytes(const grt_view *view) {
  size_t bytes;
  CHECK_OK(grt_view_check(view, GRT_BAD_ARGUMENT, &bytes));
  CHECK_EQ(grt_view_bytes(view), bytes);
  CHECK_EQ(grt_view_elements(view) * sizeof(float), bytes);
  return bytes;
}

static void sizes_follow_the_shape(void) {
  CHECK_EQ(checked_bytes(&FLOATS(2, 3, 5)), 120);
  CHECK_EQ(checked_bytes(&FLOATS(2, 0, 5)), 0);
  CHECK_EQ(checked_bytes(&(grt_view){.dtype = FLOAT32}), 4);
}

static void impossible_views_fail_with_the_code_given(void) {
  const int64_t zeros[GRT_MAX_RANK + 1] = {0};
  const grt_view views[] = {
      FLOATS(2, -1),
      FLOATS(0, -1),
      FLOATS(1l << 32, 1l << 32),
      FLOATS(1l << 47),
      {.dtype = FLOAT32, .rank = -1},
      {.dtype = FLOAT32, .rank = GRT_MAX_RANK + 1, .shape = zeros},
      {.dtype = {GRT_FLOAT, 32, 0}},
  };
  for (size_t i = 0; i < COUNT_OF(views); i++) {
    size_t bytes;
    CHECK_FAILS(grt_view_check(&views[i], GRT_BAD_FILE, &bytes), GRT_BAD_FILE, "");
  }
}

static bool is_compact(grt_view view, const int64_t *strides) {
  view.strides = strides;
  return grt_view_is_compact(&view);
}

static void only_row_major_strides_are_compact(void) {
  CHECK(is_compact(FLOATS(2, 3), NULL));
  CHECK(is_compact(FLOATS(2, 3), (int64_t[]){3, 1}));
  CHECK(is_compact(FLOATS(2, 1, 3), (int64_t[]){3, 99, 1}));  // that stride is never taken
  CHECK(!is_compact(FLOATS(2, 3), (int64_t[]){1, 2}));
  CHECK(!is_compact(FLOATS(2, 3), (int64_t[]){4, 1}));
  CHECK(!is_compact(FLOATS(3), (int64_t[]){-1}));
}

static void shapes_are_compared_and_described(void) {
  CHECK(grt_view_same_shape(&FLOATS(2, 3), &FLOATS(2, 3)));
  CHECK(!grt_view_same_shape(&FLOATS(2, 3), &FLOATS(3, 2)));
  CHECK(!grt_view_same_shape(&FLOATS(2, 3), &FLOATS(2, 3, 1)));
  CHECK_STR_EQ(grt_view_text(&FLOATS(1, 3)).chars, "float32 (1, 3)");
  CHECK_STR_EQ(grt_shape_text(&(grt_view){0}).chars, "()");
  CHECK_STR_EQ(grt_place_text((grt_place){GRT_CUDA, 2}).chars, "cuda(2)");
}

int main(void) {
  RUN(dtype_names_go_both_ways);
  RUN(a_name_without_bits_has_the_usual_ones);
  RUN(other_names_are_refused);
  RUN(a_dtype_is_valid_if_its_name_leads_back_to_it);
  RUN(sizes_follow_the_shape);
  RUN(impossible_views_fail_with_the_code_given);
  RUN(only_row_major_strides_are_compact);
  RUN(shapes_are_compared_and_described);
  return check_exit_status();
}
