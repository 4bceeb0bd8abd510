// Elements, and the functions of single ones, which python/graphrt/_ir/maps.py defines.
#ifndef GRT_KERNELS_ELEMENTWISE_H
#define GRT_KERNELS_ELEMENTWISE_H

#include "kernels/launch.h"
#include "kernels/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

// A bool is a byte, and true unless it is 0.
typedef enum {
  GRT_ELEMENT_BOOL,
  GRT_ELEMENT_INT8,
  GRT_ELEMENT_UINT8,
  GRT_ELEMENT_INT16,
  GRT_ELEMENT_UINT16,
  GRT_ELEMENT_INT32,
  GRT_ELEMENT_UINT32,
  GRT_ELEMENT_INT64,
  GRT_ELEMENT_UINT64,
  GRT_ELEMENT_FLOAT16,
  GRT_ELEMENT_FLOAT32,
  GRT_ELEMENT_FLOAT64,
  GRT_ELEMENTS,
} grt_element;

GRT_KERNEL_INLINE int grt_element_size(grt_element element) {
  return element <= GRT_ELEMENT_UINT8                                      ? 1
         : element <= GRT_ELEMENT_UINT16 || element == GRT_ELEMENT_FLOAT16 ? 2
         : element <= GRT_ELEMENT_UINT32 || element == GRT_ELEMENT_FLOAT32 ? 4
                                                                           : 8;
}

// Each as its constant's suffix, its name in a graph, its number of arguments, and its cost as
// cpu/array/share.h counts it.
#define GRT_MAP_FUNCTION_LIST(X)    \
  X(NEG, "neg", 1, 1)               \
  X(ABS, "abs", 1, 1)               \
  X(SIGN, "sign", 1, 1)             \
  X(FLOOR, "floor", 1, 1)           \
  X(CEIL, "ceil", 1, 1)             \
  X(ROUND, "round", 1, 1)           \
  X(SQRT, "sqrt", 1, 2)             \
  X(EXP, "exp", 1, 3)               \
  X(LOG, "log", 1, 4)               \
  X(SIN, "sin", 1, 32)              \
  X(COS, "cos", 1, 32)              \
  X(TANH, "tanh", 1, 4)             \
  X(ERF, "erf", 1, 4)               \
  X(RELU, "relu", 1, 1)             \
  X(SIGMOID, "sigmoid", 1, 4)       \
  X(SOFTPLUS, "softplus", 1, 6)     \
  X(SILU, "silu", 1, 4)             \
  X(MISH, "mish", 1, 4)             \
  X(HARD_SWISH, "hard_swish", 1, 1) \
  X(GELU, "gelu", 1, 6)             \
  X(GELU_TANH, "gelu_tanh", 1, 4)   \
  X(LEAKY_RELU, "leaky_relu", 2, 1) \
  X(ADD, "add", 2, 1)               \
  X(SUB, "sub", 2, 1)               \
  X(MUL, "mul", 2, 1)               \
  X(DIV, "div", 2, 2)               \
  X(MOD, "mod", 2, 32)              \
  X(FMOD, "fmod", 2, 32)            \
  X(POW, "pow", 2, 8)               \
  X(MIN, "min", 2, 1)               \
  X(MAX, "max", 2, 1)               \
  X(EQUAL, "equal", 2, 1)           \
  X(LESS, "less", 2, 1)             \
  X(LESS_EQUAL, "less_equal", 2, 1) \
  X(NOT, "not", 1, 1)               \
  X(AND, "and", 2, 1)               \
  X(OR, "or", 2, 1)                 \
  X(WHERE, "where", 3, 2)           \
  X(CAST, "cast", 1, 2)

#define GRT_MAP_CONSTANT(suffix, name, arity, cost) GRT_MAP_##suffix,
typedef enum { GRT_MAP_FUNCTION_LIST(GRT_MAP_CONSTANT) GRT_MAP_FUNCTIONS } grt_map_function;

// Each as its constant's suffix and its name in a graph.
#define GRT_ACTIVATIONS(X)    \
  X(NONE, "none")             \
  X(RELU, "relu")             \
  X(LEAKY_RELU, "leaky_relu") \
  X(CLIP, "clip")             \
  X(SIGMOID, "sigmoid")       \
  X(TANH, "tanh")             \
  X(SILU, "silu")             \
  X(MISH, "mish")             \
  X(HARD_SWISH, "hard_swish") \
  X(GELU, "gelu")             \
  X(GELU_TANH, "gelu_tanh")

#define GRT_ACTIVATION_CONSTANT(suffix, name) GRT_ACTIVATION_##suffix,
typedef enum { GRT_ACTIVATIONS(GRT_ACTIVATION_CONSTANT) } grt_activation_kind;

typedef struct {
  grt_activation_kind kind;
  float alpha, beta;  // The slope of leaky_relu is alpha. A clip is to both.
} grt_activation;

// The first two are as in _ir/maps.py.
enum { GRT_MAP_MAX_INPUTS = 16, GRT_MAP_MAX_CALLS = 48, GRT_MAP_MAX_ARITY = 3 };

typedef struct {
  grt_map_function function;
  grt_element element;  // Of the result.
  // Each counts through the inputs, and on through the results of earlier calls. Those beyond the
  // arity repeat the last.
  uint8_t arguments[GRT_MAP_MAX_ARITY];
} grt_map_call;

// The most axes that the layouts of a chain's inputs may have together.
enum { GRT_CHAIN_MAX_AXES = 64 };

// Calls whose arguments suit their functions. The last gives the output.
typedef struct {
  size_t count;  // Of the output's elements.
  size_t input_count, call_count;
  grt_element elements[GRT_MAP_MAX_INPUTS];
  const grt_layout *layouts[GRT_MAP_MAX_INPUTS];  // The innermost stride of each is 0 or 1.
  grt_map_call calls[GRT_MAP_MAX_CALLS];
} grt_chain;

// A launcher, with the rules of array.h.
grt_launch_result grt_cuda_map(const grt_chain *chain, const void *const *inputs, void *out,
                               void *stream);

#ifdef __cplusplus
}
#endif

#endif
