#include "kernels/cuda/dense/tiled.cuh"

template grt::TiledKernel grt::tiled_kernel<GRT_FP32>(int, bool);
