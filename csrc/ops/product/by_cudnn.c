// Products by cuDNN. With channels last, only one of its algorithms is both quick and exact, and
// sums in a fixed order. It has the same number going backward.
#include "ops/convolution.h"
#include "ops/product/methods.h"

enum { PLAIN, FUSED };  // The variants. The second adds the bias and applies a ReLU.

// cuDNN pads both ends alike, and has every window that then fits.
static bool is_regular(grt_window_axis axis, bool is_transposed) {
  const int64_t image = is_transposed ? axis.output : axis.input;
  const int64_t room = image + 2 * axis.before - (axis.kernel - 1) * axis.dilation - 1;
  return image > 0 && axis.before >= 0 && axis.before < (axis.kernel - 1) * axis.dilation + 1 &&
         room >= 0 && room / axis.stride + 1 == (is_transposed ? axis.input : axis.output);
}

// What is a plain matrix product is left to cuBLASLt.
static bool suits(const grt_product_problem *product) {
  const grt_window_axis down = product->conv.images.down, across = product->conv.images.across;
  const bool has_window = down.kernel * across.kernel > 1 || down.stride * across.stride > 1;
  return (product->outputs_first || product->is_transposed) &&
         (has_window || product->conv.groups > 1) && is_regular(down, product->is_transposed) &&
         is_regular(across, product->is_transposed);
}

static grt_status find_version(size_t *out_version) {
  const grt_cudnn *cudnn = NULL;
  GRT_TRY(grt_cudnn_open(&cudnn));
  *out_version = cudnn->version;
  return GRT_OK;
}

static grt_status list(const grt_product_problem *product, grt_run_context *context,
                       grt_product_methods *methods) {
  const grt_cudnn *cudnn = NULL;
  void *handle = NULL;
  GRT_TRY(grt_cudnn_open(&cudnn));
  GRT_TRY(grt_gpu_library_handle(&cudnn->base, context->gpu, context->stream, &handle));
  const grt_epilogue *epilogue = &product->conv.epilogue;
  methods->items[methods->count++].variant = PLAIN;
  if (!product->is_transposed && epilogue->bias && !epilogue->before &&
      epilogue->activation.kind == GRT_ACTIVATION_RELU) {
    methods->items[methods->count++].variant = FUSED;
  }
  return GRT_OK;
}

static grt_status queue(const grt_product_problem *product, const grt_product_method *method,
                        grt_run_context *context) {
  const grt_images *images = &product->conv.images;
  const grt_window_axis down = images->down, across = images->across;
  const int64_t batch = (int64_t)images->batch, groups = (int64_t)product->conv.groups;
  const int64_t inputs = (int64_t)images->input_channels,
                outputs = (int64_t)images->output_channels;
  const bool is_backward = product->is_transposed, is_fused = method->variant == FUSED;
  const int64_t shapes[][4] = {
      {batch, down.input, across.input, inputs},
      {batch, down.output, across.output, outputs},
      {is_backward ? inputs : outputs, down.kernel, across.kernel,
       (is_backward ? outputs : inputs) / groups},
      {1, 1, 1, outputs},
  };
  const grt_epilogue rest = product->conv.epilogue;
  const float *data[] = {images->input, images->output, product->conv.weights, rest.bias};
  const grt_dtype dtype = {GRT_FLOAT, (uint8_t)(8 * grt_precision_size(product->precision)), 1};
  grt_view views[4];
  for (size_t i = 0; i < 4; i++) {
    views[i] = (grt_view){(void *)data[i], context->gpu->place, 4, dtype, shapes[i], NULL, 0};
  }
  const grt_convolution convolution = {
      .direction = is_backward ? GRT_CONVOLVE_BACKWARD_DATA : GRT_CONVOLVE_FORWARD,
      .axes = 2,
      .x = &views[is_backward],
      .y = &views[!is_backward],
      .w = &views[2],
      .mode = GRT_CUDNN_CROSS_CORRELATION,
      .format = GRT_CUDNN_TENSOR_NHWC,
      .padding = {down.before, across.before},
      .stride = {down.stride, across.stride},
      .dilation = {down.dilation, across.dilation},
      .groups = groups,
      .math = product->precision == GRT_FP32 ? GRT_CUDNN_FMA_MATH : GRT_CUDNN_TENSOR_OP_MATH,
      .algorithm = GRT_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
      .insists = true,
      .sum_type = {GRT_FLOAT, 32, 1},
      .bias = is_fused ? &views[3] : NULL,
      .activation = GRT_CUDNN_ACTIVATION_RELU,
  };
  GRT_TRY(grt_convolve_on_gpu(&convolution, context));
  return grt_product_finish(product, is_fused ? (grt_epilogue){.after = rest.after} : rest,
                            context);
}

const grt_product_provider grt_by_cudnn = {"cudnn", suits, find_version, list, queue};
