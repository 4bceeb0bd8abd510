#include "ops/kernel_call.h"

#include "base/checked.h"
#include "base/thread_pool.h"
#include "device/cuda_device.h"

// In the order of the GRT_TYPES_ bits.
static const char *const type_names[] = {
    "bool", "int32", "int64", "other integers", "float16", "float32, float64",
};

// The GRT_TYPES_ bit of `dtype`, or 0 if kernels do not know it.
static int type_bit(grt_dtype dtype) {
  const int bits = dtype.bits;
  if (dtype.lanes != 1) return 0;
  if (dtype.code == GRT_UINT && bits == 1) return GRT_TYPES_BOOL;
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return 0;
  switch (dtype.code) {
    case GRT_INT:
      return bits == 32 ? GRT_TYPES_INT32 : bits == 64 ? GRT_TYPES_INT64 : GRT_TYPES_OTHER_INTEGERS;
    case GRT_UINT:
      return GRT_TYPES_OTHER_INTEGERS;
    case GRT_FLOAT:
      return bits == 8 ? 0 : bits == 16 ? GRT_TYPES_FLOAT16 : GRT_TYPES_FLOAT32_64;
    default:
      return 0;
  }
}

static grt_status wrong_type(const grt_view *view, const char *role, int types) {
  grt_text names = {0};
  for (size_t i = 0; i < GRT_COUNT_OF(type_names); ++i) {
    if (types >> i & 1) grt_text_append(&names, "%s%s", names.length ? ", " : "", type_names[i]);
  }
  return grt_fail(GRT_BAD_TYPE, "%s: expected one of (%s), got %s", role, names.chars,
                  grt_dtype_text(view->dtype).chars);
}

grt_status grt_operand_type(const grt_view *view, const char *role, int types,
                            grt_scalar *out_type) {
  size_t bytes;
  GRT_TRY(grt_status_within(grt_view_check(view, GRT_BAD_ARGUMENT, &bytes), "%s", role));
  if (!(type_bit(view->dtype) & types)) return wrong_type(view, role, types);
  out_type->kind = view->dtype.code == GRT_FLOAT ? GRT_SCALAR_FLOAT
                   : view->dtype.code == GRT_INT ? GRT_SCALAR_SIGNED
                                                 : GRT_SCALAR_UNSIGNED;
  out_type->size = (int)grt_dtype_size(view->dtype);
  return GRT_OK;
}

grt_status grt_operand_match(const grt_view *view, const char *role, const grt_view *expected) {
  size_t bytes;
  GRT_TRY(grt_status_within(grt_view_check(view, GRT_BAD_ARGUMENT, &bytes), "%s", role));
  GRT_TRY(grt_status_within(grt_view_expect(expected, view), "%s", role));
  if (!grt_place_equal(view->place, expected->place)) {
    return grt_fail(GRT_BAD_ARGUMENT, "%s: expected a tensor on %s, got one on %s", role,
                    grt_place_text(expected->place).chars, grt_place_text(view->place).chars);
  }
  return GRT_OK;
}

grt_status grt_operand_on(const grt_view *view, const char *role, int device_type) {
  if (view->place.type == device_type) return GRT_OK;
  return grt_fail(GRT_BAD_ARGUMENT, "%s: expected a tensor on %s, got one on %s", role,
                  device_type == GRT_CPU ? "the CPU" : "a GPU", grt_place_text(view->place).chars);
}

typedef struct {
  int count;
  void (*task)(void *argument, int i);
  void *argument;
} task_list;

static void run_share(void *argument, int member, int team_size, grt_team *team) {
  (void)team;
  const task_list *tasks = argument;
  for (int i = member; i < tasks->count; i += team_size) tasks->task(tasks->argument, i);
}

static void run_on_team(int count, void (*task)(void *argument, int i), void *argument) {
  grt_team_run(count, run_share, &(task_list){count, task, argument});
}

grt_parallel_for grt_run_parallel(const grt_run_context *context) {
  return (grt_parallel_for){run_on_team, context->threads};
}

grt_status grt_launch_is_possible(size_t elements) {
  if (elements > GRT_LAUNCH_MAX_ELEMENTS) {
    return grt_fail(GRT_UNSUPPORTED, "expected at most %d elements on a GPU, got %zu",
                    GRT_LAUNCH_MAX_ELEMENTS, elements);
  }
  if (!grt_cuda_launchers()) {
    return grt_fail(GRT_UNSUPPORTED,
                    "this needs graphrt's own CUDA kernels, and this copy was built without them. "
                    "Reinstall graphrt with nvcc on PATH or, for a TVM model, compile it without "
                    "Thrust or cuBLAS");
  }
  return GRT_OK;
}

grt_status grt_launch_prepare(grt_run_context *context, grt_place place, size_t elements,
                              const grt_launchers **out_launchers, grt_scratch **out_scratch) {
  GRT_TRY(grt_launch_is_possible(elements));
  *out_launchers = grt_cuda_launchers();
  return grt_run_scratch(context, place, out_scratch);
}

grt_status grt_launch_check(const grt_run_context *context, grt_launch_result result) {
  if (result.error == 0) return GRT_OK;
  if (!result.unsupported) {
    return grt_cuda_check(context->gpu, result.error, "launching a built-in kernel");
  }
  const grt_gpu_info *gpu = &grt_as_cuda(context->gpu)->info;
  return grt_fail(GRT_UNSUPPORTED,
                  "graphrt's own CUDA kernels were not built for %s with a CUDA %d.%d driver (%s). "
                  "Reinstall graphrt with GRAPHRT_CUDA_ARCHS=%d%d and an nvcc no newer than the "
                  "driver or, for a TVM model, compile it without Thrust or cuBLAS",
                  gpu->name, gpu->driver_version / 1000, gpu->driver_version % 1000 / 10,
                  result.text, gpu->compute_major, gpu->compute_minor);
}
