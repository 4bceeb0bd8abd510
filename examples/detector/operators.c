// The detector's operators, written to behave as TVM's compiled ones do. graph.py joins them up.
//
// Tensors have a batch of 1. A row is a candidate detection: a class, a score and a box.

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../tvm_abi.h"

enum { kClass, kScore, kLeft, kTop, kRight, kBottom, kRowSize };

// As in network.py.
enum { kGridSize = 16, kCellCount = kGridSize * kGridSize, kClassCount = 3 };
enum { kOffsetX = kClassCount, kOffsetY, kLogWidth, kLogHeight, kCellSize };
static const float kAnchorSize = 0.25F;

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Argument checks

enum { kAnyExtent = -1 };

// What an operator expects of an argument. Elements are always 32 bits wide.
typedef struct {
  const char *name;
  uint8_t type_code;
  int ndim;
  int64_t shape[4];
} Parameter;

// Says what is wrong with an argument, or returns NULL.
static const char *find_fault(const Parameter *parameter, TVMValue value, int code) {
  if (code != kTVMDLTensorHandle && code != kTVMNDArrayHandle) return "is not a tensor";
  const DLTensor *tensor = value.v_handle;
  if (tensor->device.device_type != kDLCPU) return "is not on the CPU";
  const DLDataType dtype = tensor->dtype;
  if (dtype.code != parameter->type_code || dtype.bits != 32 || dtype.lanes != 1) {
    return parameter->type_code == kDLFloat ? "is not float32" : "is not int32";
  }
  if (tensor->ndim != parameter->ndim) return "has the wrong rank";
  if (tensor->byte_offset != 0) return "has a byte offset";
  int64_t stride = 1;
  for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
    const int64_t extent = tensor->shape[axis];
    const int64_t expected = parameter->shape[axis];
    if (expected != kAnyExtent && extent != expected) return "has the wrong shape";
    if (tensor->strides && extent != 1 && tensor->strides[axis] != stride) return "is not compact";
    stride *= extent;
  }
  return NULL;
}

// Checks the arguments against `count` parameters. Records an error if they differ.
static bool accepts(const Parameter *parameters, int count, const TVMValue *args, const int *codes,
                    int num_args) {
  char message[96];
  if (num_args != count) {
    (void)snprintf(message, sizeof message, "expected %d arguments, got %d", count, num_args);
    TVMAPISetLastError(message);
    return false;
  }
  for (int i = 0; i < count; ++i) {
    const char *fault = find_fault(&parameters[i], args[i], codes[i]);
    if (fault == NULL) continue;
    (void)snprintf(message, sizeof message, "argument %d (%s) %s", i, parameters[i].name, fault);
    TVMAPISetLastError(message);
    return false;
  }
  return true;
}

static void *data_of(TVMValue tensor) { return ((DLTensor *)tensor.v_handle)->data; }

static const int64_t *shape_of(TVMValue tensor) { return ((DLTensor *)tensor.v_handle)->shape; }

// Convolution

static size_t float_bytes(int64_t count) { return (size_t)count * sizeof(float); }

typedef struct {
  const float *padded;  // [padded_size, padded_size, in_channels]
  const float *weight;  // [kernel, kernel, in_channels, out_channels]
  const float *bias;    // [out_channels]
  float *output;        // [out_size, out_size, out_channels]
  int64_t kernel, stride, padded_size, out_size, in_channels, out_channels;
  bool relu;
} Convolution;

static void convolve_pixel(const Convolution *conv, int64_t y, int64_t x, float *restrict sums) {
  const int64_t channels = conv->out_channels;
  const float *weight = conv->weight;
  memcpy(sums, conv->bias, float_bytes(channels));
  for (int64_t line = y * conv->stride; line < y * conv->stride + conv->kernel; ++line) {
    const float *seen =
        conv->padded + (line * conv->padded_size + x * conv->stride) * conv->in_channels;
    for (int64_t i = 0; i < conv->kernel * conv->in_channels; ++i, weight += channels) {
      for (int64_t c = 0; c < channels; ++c) sums[c] += seen[i] * weight[c];
    }
  }
  if (!conv->relu) return;
  for (int64_t c = 0; c < channels; ++c) sums[c] = sums[c] < 0 ? 0 : sums[c];
}

static int convolve_lines(int task_id, TVMParallelGroupEnv *env, void *data) {
  const Convolution *conv = data;
  const int64_t size = conv->out_size;
  const int64_t end = size * (task_id + 1) / env->num_task;
  for (int64_t y = size * task_id / env->num_task; y < end; ++y) {
    for (int64_t x = 0; x < size; ++x) {
      convolve_pixel(conv, y, x, conv->output + (y * size + x) * conv->out_channels);
    }
  }
  return 0;
}

// Compiled code has one function for each shape. Here the input's side and the weight set the rest.
static int convolve(const TVMValue *args, const int *codes, int num_args, int64_t kernel,
                    int64_t stride, bool relu) {
  const Parameter ranks[] = {
      {"input", kDLFloat, 4, {1, kAnyExtent, kAnyExtent, kAnyExtent}},
      {"weight", kDLFloat, 4, {kernel, kernel, kAnyExtent, kAnyExtent}},
      {"bias", kDLFloat, 1, {kAnyExtent}},
      {"output", kDLFloat, 4, {1, kAnyExtent, kAnyExtent, kAnyExtent}},
  };
  if (!accepts(ranks, COUNT_OF(ranks), args, codes, num_args)) return -1;
  const int64_t size = shape_of(args[0])[1];
  const int64_t margin = kernel / 2;
  Convolution conv = {
      .weight = data_of(args[1]),
      .bias = data_of(args[2]),
      .output = data_of(args[3]),
      .kernel = kernel,
      .stride = stride,
      .padded_size = size + 2 * margin,
      .out_size = size / stride,
      .in_channels = shape_of(args[1])[2],
      .out_channels = shape_of(args[1])[3],
      .relu = relu,
  };
  const Parameter shapes[] = {
      {"input", kDLFloat, 4, {1, size, size, conv.in_channels}},
      ranks[1],
      {"bias", kDLFloat, 1, {conv.out_channels}},
      {"output", kDLFloat, 4, {1, conv.out_size, conv.out_size, conv.out_channels}},
  };
  if (!accepts(shapes, COUNT_OF(shapes), args, codes, num_args)) return -1;

  const size_t bytes = float_bytes(conv.padded_size * conv.padded_size * conv.in_channels);
  float *padded = TVMBackendAllocWorkspace(kDLCPU, 0, bytes, kDLFloat, 32);
  if (padded == NULL) return -1;
  memset(padded, 0, bytes);
  const float *input = data_of(args[0]);
  for (int64_t y = 0; y < size; ++y) {
    memcpy(padded + ((y + margin) * conv.padded_size + margin) * conv.in_channels,
           input + y * size * conv.in_channels, float_bytes(size * conv.in_channels));
  }
  conv.padded = padded;
  if (TVMBackendParallelLaunch(convolve_lines, &conv, 0) != 0) return -1;
  return TVMBackendFreeWorkspace(kDLCPU, 0, padded);
}

TVM_OPERATOR(tvmgen_default_fused_conv3x3_stride2_relu) {
  return convolve(args, codes, num_args, 3, 2, true);
}

TVM_OPERATOR(tvmgen_default_fused_conv3x3_stride1_relu) {
  return convolve(args, codes, num_args, 3, 1, true);
}

TVM_OPERATOR(tvmgen_default_fused_conv1x1_stride1) {
  return convolve(args, codes, num_args, 1, 1, false);
}

// Decoding

static void decode_cell(const float *cell, int x, int y, float *row) {
  int best = 0;
  for (int i = 1; i < kClassCount; ++i) best = cell[i] > cell[best] ? i : best;
  const float centre_x = ((float)x + 0.5F + cell[kOffsetX]) / kGridSize;
  const float centre_y = ((float)y + 0.5F + cell[kOffsetY]) / kGridSize;
  const float half_width = kAnchorSize / 2 * expf(cell[kLogWidth]);
  const float half_height = kAnchorSize / 2 * expf(cell[kLogHeight]);
  row[kClass] = (float)best;
  row[kScore] = 1 / (1 + expf(-cell[best]));
  row[kLeft] = centre_x - half_width;
  row[kTop] = centre_y - half_height;
  row[kRight] = centre_x + half_width;
  row[kBottom] = centre_y + half_height;
}

TVM_OPERATOR(tvmgen_default_fused_decode_boxes) {
  static const Parameter parameters[] = {
      {"cells", kDLFloat, 3, {1, kCellCount, kCellSize}},
      {"rows", kDLFloat, 3, {1, kCellCount, kRowSize}},
  };
  if (!accepts(parameters, COUNT_OF(parameters), args, codes, num_args)) return -1;
  float(*cells)[kCellSize] = data_of(args[0]);
  float(*rows)[kRowSize] = data_of(args[1]);
  for (int i = 0; i < kCellCount; ++i) decode_cell(cells[i], i % kGridSize, i / kGridSize, rows[i]);
  return 0;
}

// Selection

// Fills the rows from `first` on with -1, which marks them as empty.
static void clear_rows(float (*rows)[kRowSize], int first) {
  for (int i = first; i < kCellCount; ++i) {
    for (int column = 0; column < kRowSize; ++column) rows[i][column] = -1;
  }
}

// Moves the rows that score above the threshold to the front, in order, and counts them.
TVM_OPERATOR(tvmgen_default_fused_vision_get_valid_counts) {
  static const Parameter parameters[] = {
      {"rows", kDLFloat, 3, {1, kCellCount, kRowSize}},
      {"score_threshold", kDLFloat, 0, {0}},
      {"count", kDLInt, 1, {1}},
      {"valid_rows", kDLFloat, 3, {1, kCellCount, kRowSize}},
      {"indices", kDLInt, 2, {1, kCellCount}},
  };
  if (!accepts(parameters, COUNT_OF(parameters), args, codes, num_args)) return -1;
  float(*rows)[kRowSize] = data_of(args[0]);
  const float threshold = *(const float *)data_of(args[1]);
  float(*valid_rows)[kRowSize] = data_of(args[3]);
  int32_t *indices = data_of(args[4]);

  int32_t count = 0;
  for (int i = 0; i < kCellCount; ++i) {
    if (rows[i][kScore] > threshold && rows[i][kClass] >= 0) {
      memcpy(valid_rows[count], rows[i], sizeof rows[i]);
      indices[count++] = i;
    }
  }
  clear_rows(valid_rows, count);
  for (int i = count; i < kCellCount; ++i) indices[i] = -1;
  *(int32_t *)data_of(args[2]) = count;
  return 0;
}

static float area(const float *row) {
  return (row[kRight] - row[kLeft]) * (row[kBottom] - row[kTop]);
}

static float intersection_over_union(const float *a, const float *b) {
  const float width = fminf(a[kRight], b[kRight]) - fmaxf(a[kLeft], b[kLeft]);
  const float height = fminf(a[kBottom], b[kBottom]) - fmaxf(a[kTop], b[kTop]);
  const float shared = fmaxf(0, width) * fmaxf(0, height);
  const float covered = area(a) + area(b) - shared;
  return covered > 0 ? shared / covered : 0;
}

typedef struct {
  float scores[kCellCount];
  int32_t order[kCellCount];
} Ranking;

// Has the runtime order the first `count` scores, highest first.
static int sort_scores(Ranking *ranking, DLTensor *count) {
  static TVMPackedFunc argsort_nms = {.name = "tvm.contrib.sort.argsort_nms"};
  int64_t shape[] = {1, kCellCount};
  DLTensor scores = {ranking->scores, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  DLTensor order = {ranking->order, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, NULL, 0};
  const TVMValue axis = {.v_int64 = 1};
  const TVMValue ascending = {.v_int64 = false};
  TVMValue args[] = {
      {.v_handle = &scores}, {.v_handle = count}, {.v_handle = &order}, axis, ascending};
  int codes[] = {kTVMDLTensorHandle, kTVMDLTensorHandle, kTVMDLTensorHandle, kTVMArgInt,
                 kTVMArgInt};
  return tvm_call_packed(&argsort_nms, args, codes, COUNT_OF(args));
}

// Keeps, best first, each row that overlaps no row already kept, whatever their classes. A negative
// max_output_size sets no limit. `indices` is unused, as in TVM when rows are asked for.
TVM_OPERATOR(tvmgen_default_fused_vision_non_max_suppression) {
  static const Parameter parameters[] = {
      {"rows", kDLFloat, 3, {1, kCellCount, kRowSize}},
      {"count", kDLInt, 1, {1}},
      {"indices", kDLInt, 2, {1, kCellCount}},
      {"max_output_size", kDLInt, 0, {0}},
      {"iou_threshold", kDLFloat, 0, {0}},
      {"kept_rows", kDLFloat, 3, {1, kCellCount, kRowSize}},
  };
  if (!accepts(parameters, COUNT_OF(parameters), args, codes, num_args)) return -1;
  float(*rows)[kRowSize] = data_of(args[0]);
  const int32_t count = *(const int32_t *)data_of(args[1]);
  const int32_t limit = *(const int32_t *)data_of(args[3]);
  const float threshold = *(const float *)data_of(args[4]);
  float(*kept_rows)[kRowSize] = data_of(args[5]);
  if (count < 0 || count > kCellCount) return tvm_fail("count is not a number of rows");

  Ranking *ranking = TVMBackendAllocWorkspace(kDLCPU, 0, sizeof *ranking, kDLFloat, 32);
  if (ranking == NULL) return -1;
  for (int i = 0; i < kCellCount; ++i) ranking->scores[i] = rows[i][kScore];
  if (sort_scores(ranking, args[1].v_handle) != 0) return -1;

  int kept = 0;
  for (int rank = 0; rank < count && kept != limit; ++rank) {
    const float *row = rows[ranking->order[rank]];
    int rival = 0;
    while (rival < kept && intersection_over_union(kept_rows[rival], row) < threshold) ++rival;
    if (rival == kept) memcpy(kept_rows[kept++], row, sizeof kept_rows[0]);
  }
  clear_rows(kept_rows, kept);
  return TVMBackendFreeWorkspace(kDLCPU, 0, ranking);
}
