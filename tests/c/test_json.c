#include "base/json.h"
#include "support.h"

static const char sample[] =
    "{\"list\": [1, -2.5e+3, true, false, null, [], {}],\r\n"
    "\t\"text\": \"a\\n\\u00e9\\ud83d\\ude00\", \"inner\": {\"\": 0}}";

static grt_arena arena;  // for the cases that look at a tree

static const grt_json *parse(const char *text) {
  const grt_json *root;
  CHECK_OK(grt_json_parse(bytes_of(text), &arena, &root));
  return root;
}

static void walk(const grt_json *value) {
  if (value->kind == GRT_JSON_STRING) touch_string(value->string);
  if (value->kind != GRT_JSON_ARRAY && value->kind != GRT_JSON_OBJECT) return;
  size_t count = 0;
  for (const grt_json *item = value->first; item; item = item->next, count++) {
    if (value->kind == GRT_JSON_OBJECT) touch_string(item->key);
    walk(item);
  }
  CHECK_EQ(value->count, count);
}

static grt_status read_json(uint8_t *data, size_t size) {
  grt_arena own = {0};
  const grt_json *root;
  grt_status status = grt_json_parse((grt_bytes){data, size}, &own, &root);
  if (!status) walk(root);
  grt_arena_release(&own);
  return status;
}

static void items_keep_their_kind_and_order(void) {
  static const grt_json_kind kinds[] = {GRT_JSON_INTEGER, GRT_JSON_REAL, GRT_JSON_BOOLEAN,
                                        GRT_JSON_BOOLEAN, GRT_JSON_NULL, GRT_JSON_ARRAY,
                                        GRT_JSON_OBJECT};
  const grt_json *item = grt_json_member(parse(sample), "list")->first;
  for (size_t i = 0; i < COUNT_OF(kinds); i++, item = item->next) CHECK_EQ(item->kind, kinds[i]);
  CHECK(!item);
  CHECK_EQ(parse("true")->integer, 1);
  CHECK_EQ(parse("false")->integer, 0);
}

static void integers_are_exact_up_to_64_bits(void) {
  CHECK_EQ(parse("9223372036854775807")->integer, INT64_MAX);
  CHECK_EQ(parse("-9223372036854775808")->integer, INT64_MIN);
  CHECK_EQ(parse("-0")->integer, 0);
  static const char *const reals[] = {
      "9223372036854775808", "-9223372036854775809", "18446744073709551617", "1.0", "1e2", "1E-2"};
  for (size_t i = 0; i < COUNT_OF(reals); i++) CHECK_EQ(parse(reals[i])->kind, GRT_JSON_REAL);
}

static void escapes_become_utf8(void) {
  CHECK_STR_EQ(parse("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"")->string, "\"\\/\b\f\n\r\t");
  CHECK_STR_EQ(parse("\"\\u007f\\u0080\\u07FF\\u0800\\uffff\"")->string,
               "\x7f\xc2\x80\xdf\xbf\xe0\xa0\x80\xef\xbf\xbf");
  CHECK_STR_EQ(parse("\"\\ud800\\udc00\\uDBFF\\uDFFF\"")->string, "\U00010000\U0010FFFF");
  CHECK_STR_EQ(parse("\"\u6570\u636e\"")->string, "\u6570\u636e");
  CHECK_STR_EQ(parse("\xef\xbb\xbf\"after a mark\"")->string, "after a mark");
}

static void what_is_not_json_is_refused(void) {
  static const char *const texts[] = {
      " ",          "[1,]",        "[,1]",        "[1 2]",       "[1}",
      "{\"a\"}",    "{\"a\":}",    "{\"a\":1,}",  "{a:1}",       "{1:1}",
      "1 1",        "-",           "+1",          "1.",          ".5",
      "1e",         "0x10",        "tru",         "nulls",       "'a'",
      "\"\\x41\"",  "\"\\u12g4\"", "\"\\u0000\"", "\"\\ud800\"", "\"\\ud800\\u0041\"",
      "\"\\udc00\""};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    grt_status status = read_copy(read_json, bytes_of(texts[i]));
    if (!status) FAIL("%s was accepted", texts[i]);
    CHECK_FAILS(status, GRT_BAD_FILE, "line 1");
  }
  CHECK_FAILS(read_copy(read_json, (grt_bytes){(const uint8_t *)"\"a\0b\"", 5}), GRT_BAD_FILE, "");
  CHECK_FAILS(read_copy(read_json, bytes_of("[1,\n 2,\n   ?]")), GRT_BAD_FILE, "line 3, column 4");
}

static grt_status read_nested(size_t depth) {
  static uint8_t text[1 << 20];
  memset(text, '[', depth);
  memset(text + depth, ']', depth);
  return read_json(text, 2 * depth);
}

static void depth_is_limited(void) {
  CHECK_OK(read_nested(GRT_JSON_MAX_DEPTH));
  CHECK_FAILS(read_nested(GRT_JSON_MAX_DEPTH + 1), GRT_BAD_FILE, "");
  CHECK_FAILS(read_nested(1 << 19), GRT_BAD_FILE, "");
}

static void members_are_found_and_checked(void) {
  const grt_json *root = parse(sample);
  CHECK_OK(grt_json_expect(grt_json_member(root, "text"), GRT_JSON_STRING, "text"));
  CHECK(grt_json_member(grt_json_member(root, "inner"), ""));
  CHECK(!grt_json_member(root, "tex"));
  CHECK(!grt_json_member(grt_json_member(root, "list"), "text"));
  CHECK(!grt_json_member(NULL, "text"));
  CHECK_FAILS(grt_json_expect(root, GRT_JSON_ARRAY, "nodes"), GRT_BAD_FILE, "nodes");
  CHECK_FAILS(grt_json_expect(NULL, GRT_JSON_NULL, "heads"), GRT_BAD_FILE, "heads");
}

static grt_status read_sample(void) { return read_copy(read_json, bytes_of(sample)); }

static void damage_gives_a_status(void) {
  check_truncations(read_json, bytes_of(sample));
  check_mutations(read_json, bytes_of(sample), 20000);
  check_out_of_memory(read_sample);
}

int main(void) {
  RUN(items_keep_their_kind_and_order);
  RUN(integers_are_exact_up_to_64_bits);
  RUN(escapes_become_utf8);
  RUN(what_is_not_json_is_refused);
  RUN(depth_is_limited);
  RUN(members_are_found_and_checked);
  RUN(damage_gives_a_status);
  return check_exit_status();
}
