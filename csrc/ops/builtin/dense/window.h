// The window of a convolution or a pooling, and the images that it connects.
#ifndef GRT_OPS_BUILTIN_DENSE_WINDOW_H
#define GRT_OPS_BUILTIN_DENSE_WINDOW_H

#include "kernels/dense.h"
#include "ops/builtin/builtin.h"

// Checks the node's first input and its output, which it must have, but not their channels.
GRT_MUST_USE grt_status grt_window_read(const grt_builtin_node *node, grt_images *out_images);

#endif
