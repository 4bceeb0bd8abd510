#include "kernels/cuda/dense/tiled.cuh"

template cudaError_t grt::launch_tiled<GRT_TF32>(const grt_product_problem &, int, void *);
