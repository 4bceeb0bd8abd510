#include "kernels/cuda/dense/tiled.cuh"

template cudaError_t grt::launch_tiled<GRT_FP16>(const grt_product_problem &, int, void *);
