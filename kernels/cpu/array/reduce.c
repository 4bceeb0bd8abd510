// A reduction is a series of passes, each of which folds short pieces of one axis. So rounding
// errors grow only with the logarithm of the length, and even one long sum is shared over the
// threads.
#include "kernels/cpu/array/reduce.h"

#include "kernels/cpu/array/loops.h"
#include "kernels/cpu/array/plain_loops.h"
#include "kernels/cpu/array/short_rows.h"

enum {
  TERMS_ACROSS = 1024,  // Of a piece whose terms are side by side, and so spread over the lanes.
  TERMS_DOWN = 128,
  STRIP_COLUMNS = 512,
  PIECE_COST = 16,
};

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot have them
#define FOLD(name, type, result)                                                          \
  static void name(const void *x, size_t terms, size_t stride, size_t width, void *out) { \
    for (size_t column = 0; column < width; ++column) {                                   \
      type a = ((const type *)x)[column];                                                 \
      for (size_t i = 1; i < terms; ++i) {                                                \
        const type b = ((const type *)x)[i * stride + column];                            \
        a = (result);                                                                     \
      }                                                                                   \
      ((type *)out)[column] = a;                                                          \
    }                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define INTEGER_FOLDS(name, type, bits)   \
  FOLD(sum_##name, bits, a + b)           \
  FOLD(prod_##name, bits, a * b)          \
  FOLD(min_##name, type, a < b ? a : b)   \
  FOLD(max_##name, type, a > b ? a : b)   \
  static const grt_column_loop name##_folds[GRT_FOLDS] = {sum_##name, prod_##name, min_##name, max_##name};

INTEGER_FOLDS(int32, int32_t, uint32_t)
INTEGER_FOLDS(int64, int64_t, uint64_t)
// clang-format on

typedef struct {
  grt_around_axis around;
  size_t terms, pieces;  // The result has a length of `pieces`.
  int group;             // Whose folded elements are the length.
  bool is_last;
} pass;

static size_t result_count(pass p) { return p.around.outer * p.pieces * p.around.inner; }

static pass pass_over(const grt_reduce *reduce, grt_around_axis around, int group) {
  const size_t terms = around.inner == 1 ? TERMS_ACROSS : TERMS_DOWN;
  const size_t pieces = grt_pieces_of(around.length, terms);
  // Only the outermost group can have nothing to fold.
  const bool is_last_group =
      group + 1 == reduce->group_count || reduce->groups[group + 1].folded == 1;
  return (pass){around, terms, pieces, group, pieces == 1 && is_last_group};
}

static pass first_pass(const grt_reduce *reduce) {
  size_t outer = 1;
  for (int i = 1; i < reduce->group_count; ++i)
    outer *= reduce->groups[i].kept * reduce->groups[i].folded;
  return pass_over(reduce,
                   (grt_around_axis){outer, reduce->groups[0].folded, reduce->groups[0].kept}, 0);
}

static pass next_pass(const grt_reduce *reduce, pass p) {
  grt_around_axis around = {p.around.outer, p.pieces, p.around.inner};
  if (p.pieces == 1) {
    const size_t kept = reduce->groups[++p.group].kept;
    around.length = reduce->groups[p.group].folded;
    around.outer /= kept * around.length;
    around.inner *= kept;
  }
  return pass_over(reduce, around, p.group);
}

typedef struct {
  pass pass;
  grt_column_loop fold;
  size_t size;
  float divisor;  // 0 for none.
  const char *x;
  char *y;
} pass_job;

static void divide(const pass_job *job, void *sums, size_t count) {
  const float divisor = job->divisor;
  if (divisor != 0) GRT_FOR_EACH_APART(i, count, ((float *)sums)[i] /= divisor);
}

static void fold_short_rows(const void *argument, grt_share_of_work share) {
  const pass_job *job = argument;
  grt_reduce_short_rows(job->fold, job->x, job->pass.around.length, share, job->y, job->size);
  divide(job, job->y + share.first * job->size, share.end - share.first);
}

static void fold_pieces(const void *argument, grt_share_of_work share) {
  const pass_job *job = argument;
  const grt_around_axis around = job->pass.around;
  for (size_t unit = share.first; unit < share.end; ++unit) {
    const grt_strip across = grt_strip_at(unit, around.inner, STRIP_COLUMNS);
    const grt_strip down = grt_strip_at(across.matrix, around.length, job->pass.terms);
    const size_t first = (down.matrix * around.length + down.column) * around.inner + across.column;
    void *out = job->y + (across.matrix * around.inner + across.column) * job->size;
    job->fold(job->x + first * job->size, down.width, around.inner, across.width, out);
    divide(job, out, across.width);
  }
}

// Passes write to its two halves in turn, and the first writes the most.
size_t grt_cpu_reduce_scratch(const grt_reduce *reduce) {
  const pass first = first_pass(reduce);
  return first.is_last ? 0 : 2 * result_count(first) * (size_t)grt_element_size(reduce->element);
}

static grt_column_loop fold_loop(const grt_reduce *reduce) {
  if (reduce->element == GRT_ELEMENT_FLOAT32)
    return GRT_LOOPS_IN_USE(array_loops)->fold[reduce->fold];
  return (reduce->element == GRT_ELEMENT_INT32 ? int32_folds : int64_folds)[reduce->fold];
}

void grt_cpu_reduce(const grt_reduce *reduce, const void *x, void *y, void *scratch,
                    const grt_parallel_for *parallel) {
  pass_job job = {first_pass(reduce), fold_loop(reduce), (size_t)grt_element_size(reduce->element),
                  .x = x};
  if (result_count(job.pass) == 0) return;
  size_t terms = 1;
  for (int i = 0; i < reduce->group_count; ++i) terms *= reduce->groups[i].folded;
  const size_t half = grt_cpu_reduce_scratch(reduce) / 2;
  for (size_t turn = 0;; ++turn) {
    const pass p = job.pass;
    job.y = p.is_last ? y : (char *)scratch + turn % 2 * half;
    job.divisor = p.is_last && reduce->is_mean ? (float)terms : 0;
    const size_t units = p.around.outer * p.pieces * grt_pieces_of(p.around.inner, STRIP_COLUMNS);
    const size_t cost =
        grt_min_size(p.around.length, p.terms) * grt_min_size(p.around.inner, STRIP_COLUMNS);
    grt_share_work(parallel, units, cost + PIECE_COST,
                   grt_has_short_rows(reduce->element, p.around) ? fold_short_rows : fold_pieces,
                   &job);
    if (p.is_last) return;
    job.x = job.y;
    job.pass = next_pass(reduce, p);
  }
}
