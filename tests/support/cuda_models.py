"""The CUDA model that most GPU tests use, on the operators of models/cuda_operators.c."""

from .checks import sample
from .formats import cuda_record
from .graphs import Graph
from .libraries import TESTS

PTX = (TESTS / "models" / "kernels.ptx").read_text()
LINEAR = ["blockIdx.x", "threadIdx.x"]
SHUFFLED = ["threadIdx.z", "blockIdx.y", "threadIdx.x", "blockIdx.z", "blockIdx.x", "threadIdx.y"]
KERNELS = {
    "cuda_add_kernel": (["handle", "handle", "handle", "int32"], LINEAR),
    "scale_kernel": (["handle", "handle", "int32", "float32", "int64"], LINEAR),
    "scalars_kernel": (["handle", "int32", "int64", "float32", "float64", "uint32"], []),
    "extents_kernel": (["handle"], SHUFFLED),
    "reverse_kernel": (["handle", "handle", "int32"], ["threadIdx.x", "tir.use_dyn_shared_memory"]),
    "arrive_kernel": (["handle", "handle"], []),
}
DEVICE_CODE = cuda_record(PTX, KERNELS)

SHAPE = (3, 100)
WEIGHTS = {"bias": sample(SHAPE, seed=100)}
KERNELS_PER_RUN = 7


def reference(x):
    return 25 * (x + WEIGHTS["bias"])


def cuda_graph():
    graph = Graph()
    data, bias = graph.input("data", SHAPE, device=2), graph.input("bias", SHAPE, device=2)
    total = graph.op("cuda_add", data, bias, name="total")
    return graph.json(graph.op("cuda_quintuple", graph.op("cuda_quintuple", total)))
