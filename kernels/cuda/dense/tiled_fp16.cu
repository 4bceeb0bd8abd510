#include "kernels/cuda/dense/tiled.cuh"

template grt::TiledKernel grt::tiled_kernel<GRT_FP16>(int, bool);
