#include "ops/builtin/dense/extents.h"

#include "ops/builtin/making.h"

grt_status grt_dense_limit(size_t count, const char *what) {
  if (count <= GRT_DENSE_MAX_EXTENT) return GRT_OK;
  return grt_fail(GRT_UNSUPPORTED, "%s: expected at most %d, got %zu", what, GRT_DENSE_MAX_EXTENT,
                  count);
}

static grt_status expect(grt_dtype dtype, const grt_view *view, const char *role, int32_t rank,
                         const int64_t *shape) {
  if (view->rank != rank) {
    return grt_fail(GRT_BAD_FILE, "%s: expected rank %d, got %s", role, rank,
                    grt_view_text(view).chars);
  }
  grt_expected expected = {.dtype = dtype, .rank = rank};
  for (int32_t axis = 0; axis < rank; axis++) {
    expected.shape[axis] = shape[axis] == GRT_ANY_EXTENT ? view->shape[axis] : shape[axis];
    GRT_TRY(grt_status_within(grt_dense_limit((size_t)view->shape[axis], "an extent"), "%s", role));
  }
  return grt_expect_tensor(view, role, &expected);
}

grt_status grt_dense_expect(const grt_builtin_node *node, const grt_view *view, const char *role,
                            int32_t rank, const int64_t *shape) {
  return expect(grt_float_dtype(node), view, role, rank, shape);
}

bool grt_has_float_weights(const grt_builtin_node *node) {
  return grt_is_half(node) && grt_dtype_equal(node->inputs[1].dtype, GRT_FLOAT32);
}

grt_status grt_dense_expect_weights(const grt_builtin_node *node, const grt_view *view,
                                    const char *role, int32_t rank, const int64_t *shape) {
  return expect(grt_has_float_weights(node) ? GRT_FLOAT32 : grt_float_dtype(node), view, role, rank,
                shape);
}
