// Products by cuBLASLt. A convolution with a window first has its patches written out as a matrix.
//
// cuBLASLt is column-major, so it is asked for the transposed product: the weights times the rows.
#include "ops/kernel_call.h"
#include "ops/product/methods.h"

enum { MOST_WORKSPACE = 32 << 20, MOST_PATCH_BYTES = 128 << 20, ALGORITHMS = 12 };

static bool is_identity(grt_window_axis axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
}

static bool needs_patches(const grt_product_problem *product) {
  return !is_identity(product->conv.images.down) || !is_identity(product->conv.images.across);
}

static bool suits(const grt_product_problem *product) {
  if (needs_patches(product)) {
    const size_t bytes = grt_cuda_launchers()->patches_size(product);
    return bytes && bytes <= MOST_PATCH_BYTES;
  }
  return product->conv.groups == 1 && !product->is_transposed &&
         product->conv.images.input_channels && product->input_stack.rank <= 1 &&
         product->weights_stack.rank <= 1;
}

static grt_status find_version(size_t *out_version) {
  const grt_cublaslt *library = NULL;
  GRT_TRY(grt_cublaslt_open(&library));
  *out_version = library->version();
  return GRT_OK;
}

// Its GELU is an approximation, within 5e-4, which is as float16 rounds numbers near 1.
static int activation_of(const grt_product_problem *product) {
  const grt_activation_kind kind = product->conv.epilogue.activation.kind;
  const bool is_gelu = kind == GRT_ACTIVATION_GELU || kind == GRT_ACTIVATION_GELU_TANH;
  if (is_gelu && product->precision == GRT_FP16) return GRT_CUBLASLT_EPILOGUE_GELU;
  return kind == GRT_ACTIVATION_RELU ? GRT_CUBLASLT_EPILOGUE_RELU : 0;
}

typedef struct {
  const grt_cublaslt *library;
  const grt_product_problem *product;
  grt_run_context *context;
  void *handle, *operation, *weights, *rows, *output;
} job;

static grt_status check(const job *self, int result) {
  return grt_gpu_library_check(&self->library->base, self->context->gpu, result,
                               "multiplying matrices");
}

static int describe_matrix(const job *self, size_t rows, size_t columns, int64_t step,
                           void **out_matrix) {
  const grt_cublaslt *lt = self->library;
  const int type = self->product->precision == GRT_FP16 ? GRT_CUDA_R_16F : GRT_CUDA_R_32F;
  const int32_t count = (int32_t)self->product->count;
  int result = lt->cublasLtMatrixLayoutCreate(out_matrix, type, rows, columns, (int64_t)rows);
  if (result || count == 1) return result;
  result = lt->cublasLtMatrixLayoutSetAttribute(*out_matrix, GRT_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                &count, sizeof count);
  return result ? result
                : lt->cublasLtMatrixLayoutSetAttribute(
                      *out_matrix, GRT_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step,
                      sizeof step);
}

static int describe_matrices(job *self) {
  const grt_product_problem *product = self->product;
  const size_t m = grt_output_pixels(&product->conv.images), k = grt_conv_terms(&product->conv);
  const size_t n = product->conv.images.output_channels;
  const bool is_turned = product->outputs_first;
  int result = describe_matrix(self, is_turned ? k : n, is_turned ? n : k,
                               grt_layout_axis(&product->weights_stack, 0).stride, &self->weights);
  if (result) return result;
  result =
      describe_matrix(self, k, m, grt_layout_axis(&product->input_stack, 0).stride, &self->rows);
  return result ? result : describe_matrix(self, n, m, (int64_t)(m * n), &self->output);
}

static int describe_operation(job *self) {
  const grt_product_problem *product = self->product;
  const void *bias = product->conv.epilogue.bias;
  const int32_t is_turned = product->outputs_first;
  int32_t epilogue = activation_of(product) | (bias ? GRT_CUBLASLT_EPILOGUE_BIAS : 0);
  if (!epilogue) epilogue = GRT_CUBLASLT_EPILOGUE_DEFAULT;
  int result = self->library->cublasLtMatmulDescCreate(
      &self->operation,
      product->precision == GRT_TF32 ? GRT_CUBLAS_COMPUTE_32F_FAST_TF32 : GRT_CUBLAS_COMPUTE_32F,
      GRT_CUDA_R_32F);
#define SET(name, value)                                                                        \
  self->library->cublasLtMatmulDescSetAttribute(self->operation, GRT_CUBLASLT_##name, &(value), \
                                                sizeof(value))
  if (!result) result = SET(MATMUL_DESC_TRANSA, is_turned);
  if (!result) result = SET(MATMUL_DESC_EPILOGUE, epilogue);
  if (!result && bias) result = SET(MATMUL_DESC_BIAS_POINTER, bias);
#undef SET
  return result;
}

// `end` must follow, also after a failure.
static grt_status begin(job *self) {
  const grt_run_context *context = self->context;
  GRT_TRY(grt_cublaslt_open(&self->library));
  GRT_TRY(
      grt_gpu_library_handle(&self->library->base, context->gpu, context->stream, &self->handle));
  GRT_TRY(check(self, describe_operation(self)));
  return check(self, describe_matrices(self));
}

static grt_status end(const job *self, grt_status status) {
  if (self->operation) (void)self->library->cublasLtMatmulDescDestroy(self->operation);
  if (self->weights) (void)self->library->cublasLtMatrixLayoutDestroy(self->weights);
  if (self->rows) (void)self->library->cublasLtMatrixLayoutDestroy(self->rows);
  if (self->output) (void)self->library->cublasLtMatrixLayoutDestroy(self->output);
  return status;
}

// Sums that are split must be joined in float32, and in a fixed order.
static int state_wishes(const grt_cublaslt *lt, void *wishes) {
  const uint64_t workspace = MOST_WORKSPACE;
  const uint32_t scheme = GRT_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  const uint32_t alignment = GRT_OPERAND_ALIGNMENT;
#define SET(name, value) \
  lt->cublasLtMatmulPreferenceSetAttribute(wishes, name, &(value), sizeof(value))
  int result = SET(GRT_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace);
  if (!result) result = SET(GRT_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, scheme);
  for (int name = GRT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
       !result && name <= GRT_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES; name++) {
    result = SET(name, alignment);
  }
#undef SET
  return result;
}

static grt_status rank(const job *self, grt_product_methods *methods) {
  const grt_cublaslt *lt = self->library;
  void *wishes = NULL;
  grt_cublaslt_ranked ranked[ALGORITHMS];
  int count = 0;
  GRT_TRY(check(self, lt->cublasLtMatmulPreferenceCreate(&wishes)));
  int result = state_wishes(lt, wishes);
  if (!result) {
    result = lt->cublasLtMatmulAlgoGetHeuristic(self->handle, self->operation, self->weights,
                                                self->rows, self->output, self->output, wishes,
                                                ALGORITHMS, ranked, &count);
  }
  (void)lt->cublasLtMatmulPreferenceDestroy(wishes);
  for (int i = 0; !result && i < count; i++) {
    if (ranked[i].status) continue;
    methods->items[methods->count].algorithm = ranked[i].algorithm;
    methods->items[methods->count++].workspace = ranked[i].workspace;
  }
  return check(self, result);
}

static grt_status list(const grt_product_problem *product, grt_run_context *context,
                       grt_product_methods *methods) {
  job self = {.product = product, .context = context};
  grt_status status = begin(&self);
  return end(&self, status ? status : rank(&self, methods));
}

static grt_status find_rows(const grt_product_problem *product, grt_run_context *context,
                            const void **out_rows) {
  *out_rows = product->conv.images.input;
  if (!needs_patches(product)) return GRT_OK;
  void *patches = NULL;
  const size_t bytes = grt_cuda_launchers()->patches_size(product);
  GRT_TRY(grt_scratch_take(context->gpu_scratch, bytes, &patches));
  *out_rows = patches;
  return GRT_LAUNCH(context, patches, product, patches);
}

static grt_status multiply(const job *self, const grt_product_method *method) {
  const grt_conv_problem *conv = &self->product->conv;
  grt_run_context *context = self->context;
  const void *rows = NULL, *residual = conv->epilogue.before;
  void *workspace = NULL, *output = conv->images.output;
  const float one = 1, residuals = residual ? 1 : 0;
  GRT_TRY(find_rows(self->product, context, &rows));
  GRT_TRY(grt_scratch_take(context->gpu_scratch, method->workspace, &workspace));
  GRT_TRY(check(
      self, self->library->cublasLtMatmul(
                self->handle, self->operation, &one, conv->weights, self->weights, rows, self->rows,
                &residuals, residual ? residual : output, self->output, output, self->output,
                &method->algorithm, workspace, method->workspace, context->stream)));
  grt_epilogue rest = {.after = conv->epilogue.after};
  if (!activation_of(self->product)) rest.activation = conv->epilogue.activation;
  return grt_product_finish(self->product, rest, context);
}

static grt_status queue(const grt_product_problem *product, const grt_product_method *method,
                        grt_run_context *context) {
  job self = {.product = product, .context = context};
  grt_status status = begin(&self);
  return end(&self, status ? status : multiply(&self, method));
}

const grt_product_provider grt_by_cublaslt = {"cublaslt", suits, find_version, list, queue};
