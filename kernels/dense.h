// Matrix products, attention, convolution and pooling of floats. python/graphrt/_ir/ defines them.
//
// Tensors are compact, and images have their channels last. No output is empty or overlaps another
// tensor. Every extent, and every number of a window, lies within +-GRT_DENSE_MAX_EXTENT.
#ifndef GRT_KERNELS_DENSE_H
#define GRT_KERNELS_DENSE_H

#include "kernels/elementwise.h"

#ifdef __cplusplus
extern "C" {
#endif

// A BLAS takes no more, and two products of such numbers still add up within 64 bits.
#define GRT_DENSE_MAX_EXTENT INT32_MAX

// output = activation(sums + bias + before) + after. Each pointer may be NULL. The bias has an
// element for each column or channel, and the residuals have the output's shape.
typedef struct {
  const float *bias, *before, *after;
  grt_activation activation;
} grt_epilogue;

// The axes of q, k, v and the output are batch, position, head and feature. `features` may be 0.
// A position's features, over all heads, are at most GRT_DENSE_MAX_EXTENT.
typedef struct {
  const float *q, *k, *v;
  const float *mask;  // or NULL
  float *output;
  size_t batch, heads, queries, keys, features, value_features;
  size_t mask_steps[4];  // for batch, head, query and key; the last is 0 or 1
  float scale;
  // Only for a launcher: q, k and v are one array, with three times the heads, and theirs in turn.
  bool is_packed;
} grt_attention_problem;

// Tap j of position i lies at i x stride + j x dilation - before, which may be outside.
typedef struct {
  int64_t input, output;  // the images' extents; the first may be 0
  int64_t kernel, stride, dilation, before;
} grt_window_axis;

typedef struct {
  const float *input;
  float *output;
  size_t batch, input_channels, output_channels;
  grt_window_axis down, across;
} grt_images;

// The weights have at most GRT_DENSE_MAX_EXTENT elements.
typedef struct {
  grt_images images;
  const float *weights;
  size_t groups;
  // Allows Winograd's method. It rounds a few times worse, and a value that is not finite, or is
  // far larger than its neighbours, also spoils outputs up to 3 pixels beyond its windows.
  bool may_transform;
  grt_epilogue epilogue;
} grt_conv_problem;

typedef struct {
  grt_images images;
  bool is_mean;             // else the maximum, which passes NaN on
  int64_t counted_pads[4];  // how far above, left, below and right taps count as zeros in a mean
} grt_pool_problem;

// How a GPU multiplies. Sums are float32. With GRT_FP16 each array but a mask holds float16,
// whatever the type of its pointer.
typedef enum { GRT_FP32, GRT_TF32, GRT_FP16 } grt_precision;

GRT_KERNEL_INLINE size_t grt_precision_size(grt_precision precision) {
  return precision == GRT_FP16 ? 2 : 4;
}

enum { GRT_STACK_MAX_AXES = 4 };

// To a GPU, a matrix product is a convolution of single pixels, one for each row.
typedef struct {
  grt_conv_problem conv;
  grt_precision precision;
  bool is_transposed;      // The weights are then IHWO.
  bool outputs_first;      // The weights are OHWI, not HWIO.
  bool has_float_weights;  // And bias, with GRT_FP16. Only for HWIO, with a group for each channel.
  size_t count;            // Of products, whose outputs follow one another.
  // Where each has its operands. They have at most GRT_STACK_MAX_AXES.
  grt_layout input_stack, weights_stack;
} grt_product_problem;

// Each output of a group sums so many terms.
GRT_KERNEL_INLINE size_t grt_conv_terms(const grt_conv_problem *conv) {
  const grt_images *images = &conv->images;
  return (size_t)(images->down.kernel * images->across.kernel) * images->input_channels /
         conv->groups;
}

GRT_KERNEL_INLINE size_t grt_input_pixels(const grt_images *images) {
  return images->batch * (size_t)images->down.input * (size_t)images->across.input;
}

GRT_KERNEL_INLINE size_t grt_output_pixels(const grt_images *images) {
  return images->batch * (size_t)images->down.output * (size_t)images->across.output;
}

GRT_KERNEL_INLINE size_t grt_product_outputs(const grt_product_problem *product) {
  const grt_images *images = &product->conv.images;
  return product->count * grt_output_pixels(images) * images->output_channels;
}

// Launchers, with the rules of array.h.

// graphrt's kernels for a product are numbered. Which is the fastest is for the caller to measure.
enum { GRT_PRODUCT_KERNELS = 9 };
// On the current GPU. Kernel 0 suits every product.
bool grt_cuda_product_suits(const grt_product_problem *product, int kernel);
grt_launch_result grt_cuda_multiply(const grt_product_problem *product, int kernel, void *stream);

// Writes a row for each pixel of the output, with the channels of each of its taps in turn. The
// size is in bytes, and 0 if the product does not suit.
size_t grt_cuda_patches_size(const grt_product_problem *product);
grt_launch_result grt_cuda_patches(const grt_product_problem *product, void *out, void *stream);

// Applies the product's epilogue to the sums that are in its output.
grt_launch_result grt_cuda_epilogue(const grt_product_problem *product, void *stream);

grt_launch_result grt_cuda_attention(const grt_attention_problem *attention,
                                     grt_precision precision, void *stream);
grt_launch_result grt_cuda_pool(const grt_pool_problem *pool, bool is_half, void *stream);

#ifdef __cplusplus
}
#endif

#endif
