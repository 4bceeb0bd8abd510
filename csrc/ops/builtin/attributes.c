#include "ops/builtin/attributes.h"

#include <inttypes.h>
#include <string.h>

static grt_status read_integer(const grt_json *json, const char *key, grt_bounds bounds,
                               int64_t *out_value) {
  GRT_TRY(grt_json_expect(json, GRT_JSON_INTEGER, key));
  *out_value = json->integer;
  if (json->integer >= bounds.least && json->integer <= bounds.most) return GRT_OK;
  return grt_fail(GRT_BAD_FILE, "%s is %" PRId64 ", out of range: expected %" PRId64 " to %" PRId64,
                  key, json->integer, bounds.least, bounds.most);
}

grt_status grt_attribute_integer(const grt_json *object, const char *key, grt_bounds bounds,
                                 int64_t *out_value) {
  return read_integer(grt_json_member(object, key), key, bounds, out_value);
}

grt_status grt_attribute_integers(const grt_json *object, const char *key, grt_bounds bounds,
                                  size_t count, int64_t *out_values) {
  const grt_json *list = grt_json_member(object, key);
  GRT_TRY(grt_json_expect(list, GRT_JSON_ARRAY, key));
  if (list->count != count) {
    return grt_fail(GRT_BAD_FILE, "%s should have %zu items, but has %zu", key, count, list->count);
  }
  for (const grt_json *item = list->first; item; item = item->next) {
    GRT_TRY(read_integer(item, key, bounds, out_values++));
  }
  return GRT_OK;
}

grt_status grt_attribute_float(const grt_json *object, const char *key, float *out_value) {
  int64_t bits = 0;
  GRT_TRY(grt_attribute_integer(object, key, (grt_bounds){0, UINT32_MAX}, &bits));
  memcpy(out_value, &(uint32_t){(uint32_t)bits}, sizeof *out_value);
  return GRT_OK;
}

grt_status grt_attribute_flag(const grt_json *object, const char *key, bool *out_flag) {
  const grt_json *json = grt_json_member(object, key);
  GRT_TRY(grt_json_expect(json, GRT_JSON_BOOLEAN, key));
  *out_flag = json->integer != 0;
  return GRT_OK;
}

grt_status grt_attribute_option(const grt_json *object, const char *key, bool *out_flag) {
  *out_flag = false;
  return grt_json_member(object, key) ? grt_attribute_flag(object, key, out_flag) : GRT_OK;
}

grt_status grt_attribute_choice(const grt_json *object, const char *key, const char *const *names,
                                size_t count, int *out_position) {
  const grt_json *json = grt_json_member(object, key);
  GRT_TRY(grt_json_expect(json, GRT_JSON_STRING, key));
  for (*out_position = 0; (size_t)*out_position < count; ++*out_position) {
    if (strcmp(json->string, names[*out_position]) == 0) return GRT_OK;
  }
  return grt_fail(GRT_BAD_FILE, "unknown %s '%.100s'", key, json->string);
}
