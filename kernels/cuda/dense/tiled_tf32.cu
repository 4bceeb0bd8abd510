#include "kernels/cuda/dense/tiled.cuh"

template grt::TiledKernel grt::tiled_kernel<GRT_TF32>(int, bool);
