// The CPU's kernels for the problems of kernels/dense.h.
#ifndef GRT_KERNELS_CPU_DENSE_DENSE_H
#define GRT_KERNELS_CPU_DENSE_DENSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/cpu/array/layout.h"
#include "kernels/cpu/maths/rows.h"
#include "kernels/dense.h"
#include "kernels/parallel.h"

// Row-major c = scale a b, or c += scale a b, where a is m by k and b is k by n. No extent is 0.
typedef struct {
  size_t m, n, k;
  const float *a, *b;
  float *c;
  size_t a_stride, b_stride, c_stride;
  float scale;
  bool is_b_transposed, adds;
} grt_matrix_product;

// What the caller lends to a kernel.
typedef struct {
  grt_parallel_for parallel;
  void (*multiply)(const grt_matrix_product *product);  // on the thread that calls it
  float *scratch;  // as many floats as the kernel's query gave for so many threads
} grt_dense_host;

// Here `k` may be 0, and `m` may be beyond GRT_DENSE_MAX_EXTENT.
typedef struct {
  const float *a, *b;
  float *output;
  size_t count, m, n, k;
  const grt_layout *a_stack, *b_stack;  // where each of the `count` products has its operands
  grt_epilogue epilogue;
} grt_matmul_problem;

// It needs no scratch.
void grt_cpu_matmul(const grt_matmul_problem *matmul, const grt_dense_host *host);

size_t grt_cpu_attention_scratch(const grt_attention_problem *attention, int threads);
void grt_cpu_attention(const grt_attention_problem *attention, const grt_dense_host *host);

// The weights are HWIO.
size_t grt_cpu_conv_scratch(const grt_conv_problem *conv, int threads);
void grt_cpu_conv(const grt_conv_problem *conv, const grt_dense_host *host);

// The weights are IHWO. The window's positions are the input's, and its taps lie in the output.
size_t grt_cpu_conv_transpose_scratch(const grt_conv_problem *conv, int threads);
void grt_cpu_conv_transpose(const grt_conv_problem *conv, const grt_dense_host *host);

void grt_cpu_pool(const grt_pool_problem *pool, const grt_parallel_for *parallel);

#endif
