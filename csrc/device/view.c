#include "device/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

// Each width is a power of two, so a set of them is their sum.
static const struct dtype_family {
  const char *name;
  uint8_t code;
  uint8_t default_bits;
  uint8_t widths;
} families[] = {
    {"int", GRT_INT, 32, 1 + 4 + 8 + 16 + 32 + 64},
    {"uint", GRT_UINT, 32, 1 + 4 + 8 + 16 + 32 + 64},
    {"float", GRT_FLOAT, 32, 16 + 32 + 64},
    {"handle", GRT_HANDLE, 64, 64},
    {"bfloat", GRT_BFLOAT, 16, 16},
    {"e4m3_float", GRT_E4M3_FLOAT, 8, 8},
    {"e5m2_float", GRT_E5M2_FLOAT, 8, 8},
};

static const grt_dtype boolean = {GRT_UINT, 1, 1};

static const struct dtype_family *family_of(grt_dtype dtype) {
  for (size_t i = 0; i < GRT_COUNT_OF(families); i++) {
    if (families[i].code == dtype.code) return &families[i];
  }
  return NULL;
}

bool grt_dtype_is_valid(grt_dtype dtype) {
  const struct dtype_family *family = family_of(dtype);
  return family && dtype.lanes > 0 && (dtype.bits & (dtype.bits - 1)) == 0 &&
         (dtype.bits & family->widths) != 0;
}

// The number at the front of `*inout_text`, which is moved past it, or `otherwise`.
static unsigned long take_number(const char **inout_text, unsigned long otherwise) {
  if (**inout_text < '0' || **inout_text > '9') return otherwise;
  char *end = NULL;
  unsigned long number = strtoul(*inout_text, &end, 10);
  *inout_text = end;
  return number;
}

grt_status grt_dtype_parse(const char *name, grt_dtype *out_dtype) {
  *out_dtype = boolean;
  if (strcmp(name, "bool") == 0) return GRT_OK;
  for (size_t i = 0; i < GRT_COUNT_OF(families); i++) {
    size_t length = strlen(families[i].name);
    if (strncmp(name, families[i].name, length) != 0) continue;
    const char *rest = name + length;
    unsigned long bits = take_number(&rest, families[i].default_bits);
    unsigned long lanes = 1;
    if (*rest == 'x') {
      rest++;
      lanes = take_number(&rest, 0);
    }
    *out_dtype = (grt_dtype){families[i].code, (uint8_t)bits, (uint16_t)lanes};
    if (!*rest && bits <= UINT8_MAX && lanes <= UINT16_MAX && grt_dtype_is_valid(*out_dtype)) {
      return GRT_OK;
    }
  }
  return grt_fail(GRT_BAD_TYPE,
                  "unknown dtype '%s'; expected a name such as float32, float16, int8 or bool",
                  name);
}

grt_status grt_view_check(const grt_view *view, grt_code code, size_t *out_bytes) {
  if (!grt_dtype_is_valid(view->dtype)) {
    return grt_fail(code, "unknown dtype %s", grt_dtype_text(view->dtype).chars);
  }
  if (view->rank < 0 || view->rank > GRT_MAX_RANK) {
    return grt_fail(code, "expected a rank from 0 to %d, got %d", GRT_MAX_RANK, view->rank);
  }
  // Empty axes are left out of the product, so that no part of it can overflow later.
  size_t bytes = grt_dtype_size(view->dtype);
  bool empty = false;
  for (int32_t axis = 0; axis < view->rank; axis++) {
    int64_t extent = view->shape[axis];
    if (extent < 0) {
      return grt_fail(code, "the shape %s has a negative extent", grt_shape_text(view).chars);
    }
    empty |= extent == 0;
    if (extent && !grt_checked_mul(bytes, (size_t)extent, &bytes)) {
      return grt_fail(code, "%s is too large", grt_view_text(view).chars);
    }
  }
  *out_bytes = empty ? 0 : bytes;
  return GRT_OK;
}

size_t grt_view_elements(const grt_view *view) {
  size_t elements = 1;
  for (int32_t axis = 0; axis < view->rank; axis++) elements *= (size_t)view->shape[axis];
  return elements;
}

size_t grt_view_bytes(const grt_view *view) {
  return grt_view_elements(view) * grt_dtype_size(view->dtype);
}

bool grt_view_same_shape(const grt_view *a, const grt_view *b) {
  bool same = a->rank == b->rank;
  for (int32_t axis = 0; same && axis < a->rank; axis++) same = a->shape[axis] == b->shape[axis];
  return same;
}

bool grt_view_same_layout(const grt_view *a, const grt_view *b) {
  for (int32_t i = 0, j = 0;; i++, j++) {
    while (i < a->rank && a->shape[i] == 1) i++;
    while (j < b->rank && b->shape[j] == 1) j++;
    if (i == a->rank || j == b->rank) return i == a->rank && j == b->rank;
    if (a->shape[i] != b->shape[j]) return false;
  }
}

bool grt_view_is_compact(const grt_view *view) {
  if (!view->strides || grt_view_elements(view) == 0) return true;
  int64_t stride = 1;
  for (int32_t axis = view->rank - 1; axis >= 0; axis--) {
    if (view->shape[axis] != 1 && view->strides[axis] != stride) return false;
    stride *= view->shape[axis];
  }
  return true;
}

static grt_status expect(const grt_view *expected, const grt_view *actual, bool shape_fits) {
  bool dtype_fits = grt_dtype_equal(expected->dtype, actual->dtype);
  if (dtype_fits && shape_fits) return GRT_OK;
  return grt_fail(dtype_fits ? GRT_BAD_ARGUMENT : GRT_BAD_TYPE, "expected %s, got %s",
                  grt_view_text(expected).chars, grt_view_text(actual).chars);
}

grt_status grt_view_expect(const grt_view *expected, const grt_view *actual) {
  return expect(expected, actual, grt_view_same_shape(expected, actual));
}

grt_status grt_view_expect_size(const grt_view *expected, const grt_view *actual) {
  return expect(expected, actual, grt_view_elements(expected) == grt_view_elements(actual));
}

grt_text grt_place_text(grt_place place) {
  static const char *const names[] = {
      [GRT_CPU] = "cpu", [GRT_CUDA] = "cuda", [3] = "cuda_host", [4] = "opencl",
      [7] = "vulkan",    [8] = "metal",       [10] = "rocm",     [16] = "hexagon",
  };
  grt_text text = {0};
  if (place.type >= 0 && (size_t)place.type < GRT_COUNT_OF(names) && names[place.type]) {
    grt_text_append(&text, "%s(%d)", names[place.type], place.id);
  } else {
    grt_text_append(&text, "device(%d, %d)", place.type, place.id);
  }
  return text;
}

grt_text grt_dtype_text(grt_dtype dtype) {
  grt_text text = {0};
  const struct dtype_family *family = family_of(dtype);
  if (grt_dtype_equal(dtype, boolean)) {
    grt_text_append(&text, "bool");
  } else if (!family) {
    grt_text_append(&text, "(code %d, %d bits)", dtype.code, dtype.bits);
  } else {
    grt_text_append(&text, "%s%d", family->name, dtype.bits);
  }
  if (dtype.lanes != 1) grt_text_append(&text, "x%d", dtype.lanes);
  return text;
}

grt_text grt_shape_text(const grt_view *view) {
  grt_text text = {0};
  grt_text_append(&text, "(");
  for (int32_t axis = 0; axis < view->rank; axis++) {
    grt_text_append(&text, "%s%" PRId64, axis ? ", " : "", view->shape[axis]);
  }
  grt_text_append(&text, view->rank == 1 ? ",)" : ")");
  return text;
}

grt_text grt_view_text(const grt_view *view) {
  grt_text text = grt_dtype_text(view->dtype);
  grt_text_append(&text, " %s", grt_shape_text(view).chars);
  return text;
}
