// The BLAS has threads of its own, whose number belongs to NumPy. Where that number will not do, a
// product is cut into tiles, and our own team takes them.
#include "ops/matmul.h"

#include <math.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "kernels/cpu/dense/tiles.h"
#include "ops/kernel_call.h"
#include "vendor/blas.h"

// The side of a square of c that one thread computes.
#define TILE ((size_t)64)

static void *element(const grt_matrix *matrix, size_t item, size_t row, size_t column) {
  const size_t stride = (size_t)matrix->row_stride;
  const size_t index = item * (size_t)matrix->batch_stride +
                       (matrix->transposed ? column * stride + row : row * stride + column);
  return (char *)matrix->data + index * grt_dtype_size(matrix->dtype);
}

// The terms from `first` on of each sum in a tile.
static grt_gemm gemm_of(const grt_matmul *product, const grt_tile *part, size_t first,
                        size_t terms) {
  return (grt_gemm){
      .is_double = product->c.dtype.bits == 64,
      .transa = product->a.transposed,
      .transb = product->b.transposed,
      .m = (int64_t)part->rows,
      .n = (int64_t)part->columns,
      .k = (int64_t)terms,
      .alpha = product->alpha,
      .beta = product->beta,
      .a = element(&product->a, part->item, part->row, first),
      .b = element(&product->b, part->item, first, part->column),
      .c = element(&product->c, part->item, part->row, part->column),
      .lda = product->a.row_stride,
      .ldb = product->b.row_stride,
      .ldc = product->c.row_stride,
  };
}

// Copies a block of bytes, as it is stored, to rows of TILE floats.
static void widen(const grt_matrix *matrix, const void *corner, size_t rows, size_t columns,
                  float *restrict out) {
  const size_t stored_rows = matrix->transposed ? columns : rows;
  const size_t length = matrix->transposed ? rows : columns;
  const int sign = matrix->dtype.code == GRT_INT ? 0x80 : 0;
  for (size_t row = 0; row < stored_rows; row++) {
    const uint8_t *from = (const uint8_t *)corner + row * (size_t)matrix->row_stride;
    for (size_t i = 0; i < length; i++) out[row * TILE + i] = (float)((from[i] ^ sign) - sign);
  }
}

// A sum of TILE products of bytes is below 2^24, so float32 holds it exactly.
static void multiply_bytes(const grt_matmul *product, const grt_tile *part) {
  float a[TILE * TILE];
  float b[TILE * TILE];
  float sums[TILE * TILE] = {0};
  double totals[TILE * TILE] = {0};
  const size_t k = (size_t)product->k;
  for (size_t first = 0; first < k; first += TILE) {
    const size_t terms = grt_lesser(TILE, k - first);
    grt_gemm gemm = gemm_of(product, part, first, terms);
    widen(&product->a, gemm.a, part->rows, terms, a);
    widen(&product->b, gemm.b, terms, part->columns, b);
    gemm.a = a, gemm.b = b, gemm.c = sums;
    gemm.lda = gemm.ldb = gemm.ldc = TILE;
    gemm.alpha = 1, gemm.beta = 0;
    grt_blas_gemm(&gemm);
    for (size_t i = 0; i < part->rows * TILE; i++) totals[i] += sums[i];
  }
  for (size_t row = 0; row < part->rows; row++) {
    int32_t *c = element(&product->c, part->item, part->row + row, part->column);
    for (size_t i = 0; i < part->columns; i++) {
      double value = product->alpha * totals[row * TILE + i];
      if (product->beta != 0) value += product->beta * c[i];
      c[i] = value >= INT32_MAX ? INT32_MAX : value > INT32_MIN ? (int32_t)lrint(value) : INT32_MIN;
    }
  }
}

static void multiply_tile(const void *argument, const grt_tile *part) {
  const grt_matmul *product = argument;
  if (product->c.dtype.code == GRT_INT) {
    multiply_bytes(product, part);
  } else {
    const grt_gemm gemm = gemm_of(product, part, 0, (size_t)product->k);
    grt_blas_gemm_alone(&gemm);
  }
}

static void multiply_in_tiles(const grt_matmul *product, const grt_run_context *context) {
  const grt_tile_grid grid = {
      .items = (size_t)product->batch, .rows = (size_t)product->m, .columns = (size_t)product->n};
  const size_t tiles =
      grid.items * grt_pieces_of(grid.rows, TILE) * grt_pieces_of(grid.columns, TILE);
  const size_t threads = grt_lesser((size_t)context->threads, GRT_BLAS_MAX_CALLERS);
  const grt_tiling tiling = {grid, TILE, TILE, (int)grt_lesser(tiles, threads)};
  const grt_parallel_for parallel = grt_run_parallel(context);
  grt_tiling_run(&tiling, &parallel, multiply_tile, product);
}

static bool has_dtypes(const grt_matmul *product, grt_dtype a, grt_dtype b, grt_dtype c) {
  return grt_dtype_equal(product->a.dtype, a) && grt_dtype_equal(product->b.dtype, b) &&
         grt_dtype_equal(product->c.dtype, c);
}

static grt_status check(const grt_matmul *product) {
  if (product->place.type != GRT_CPU) {
    return grt_fail(GRT_BAD_ARGUMENT, "expected tensors on the CPU, got them on %s",
                    grt_place_text(product->place).chars);
  }
  const grt_dtype float32 = {GRT_FLOAT, 32, 1};
  const grt_dtype float64 = {GRT_FLOAT, 64, 1};
  if (has_dtypes(product, float32, float32, float32) ||
      has_dtypes(product, float64, float64, float64) ||
      has_dtypes(product, (grt_dtype){GRT_UINT, 8, 1}, (grt_dtype){GRT_INT, 8, 1},
                 (grt_dtype){GRT_INT, 32, 1})) {
    return GRT_OK;
  }
  return grt_fail(GRT_BAD_TYPE,
                  "expected all float32, all float64, or uint8 times int8 into int32; "
                  "got %s times %s into %s",
                  grt_dtype_text(product->a.dtype).chars, grt_dtype_text(product->b.dtype).chars,
                  grt_dtype_text(product->c.dtype).chars);
}

// Whole products are quicker than pieces. An executor that may use every core lets the BLAS do so
// in its own way, which may count each core twice.
static bool blas_threads_suit(int threads) {
  const int theirs = grt_blas_threads();
  return theirs == threads || (theirs > threads && threads > 1 && threads >= grt_cpu_cores());
}

grt_status grt_matmul_on_cpu(const grt_matmul *product, const grt_run_context *context) {
  GRT_TRY(check(product));
  GRT_TRY(grt_blas_open());
  if (!product->batch || !product->m || !product->n) return GRT_OK;
  const bool is_small = (double)product->m * product->n * product->k <= GRT_BLAS_ONE_THREAD_WORK;
  const bool is_thin = product->m <= GRT_BLAS_THIN_ROWS;
  grt_blas_enter();
  if (!is_small && !is_thin && product->c.dtype.code == GRT_FLOAT &&
      blas_threads_suit(context->threads)) {
    grt_tile whole = {.rows = (size_t)product->m, .columns = (size_t)product->n};
    for (; whole.item < (size_t)product->batch; whole.item++) {
      const grt_gemm gemm = gemm_of(product, &whole, 0, (size_t)product->k);
      grt_blas_gemm(&gemm);
    }
  } else {
    multiply_in_tiles(product, context);
  }
  grt_blas_leave();
  return GRT_OK;
}
