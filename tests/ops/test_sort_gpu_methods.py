"""Top-k and other axes, in shapes on both sides of the limits in kernels/cuda/sort*.cu."""

import numpy as np
import pytest

import graphrt
from graphrt import ops
from support.contrib import FLOATS, INTEGERS, assert_same_bits, awkward, stable_order

pytestmark = pytest.mark.real_gpu

# The shape, and k along its axis 1. Each shape takes its method whatever the type.
METHODS = {
    "rank": ((3, 700), 400),
    "tiles": ((90, 100), 7),
    "merge": ((2, 13000), 400),
    "select by a block": ((40, 16000), 400),
    "select by many blocks": ((2, 600000), 400),
    "radix": ((2, 400000), 200000),
}
each_method = pytest.mark.parametrize(("shape", "k"), METHODS.values(), ids=list(METHODS))


def check_topk(data, ks, largest=True):
    order = stable_order(data, 1, not largest)
    on_gpu = graphrt.nd.array(data, graphrt.cuda(0))
    for k in ks:
        results = [result.numpy() for result in ops.topk(on_gpu, k, 1, largest)]
        assert_same_bits(results, [np.take_along_axis(data, order[:, :k], 1), order[:, :k]])


@each_method
@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_dtype(shape, k, dtype):
    check_topk(awkward(shape, dtype), [k], largest=True)
    check_topk(awkward(shape, dtype, seed=1), [k], largest=False)


@each_method
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_rows_that_are_interleaved(shape, k, dtype):
    check_topk(awkward((*shape, 3), dtype), [k])


# The fewer bits tell the best elements apart, the more passes a selection takes.
PATTERNS = {
    "distinct": lambda rng, length: rng.standard_normal(length),
    "close": lambda rng, length: 1 + rng.integers(0, 3000, length) * 2.0**-23,
    "equal": lambda rng, length: np.full(length, 0.5),
    "equal at the end": lambda rng, length: np.arange(length) >= length - 5000,
    "few above the equal": lambda rng, length: rng.random(length) < 100 / length,
    "rising": lambda rng, length: np.arange(length),
    "falling": lambda rng, length: -np.arange(length),
    "nan": lambda rng, length: np.full(length, np.nan),
}


@each_method
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_of_different_patterns(shape, k, dtype):
    rng = np.random.default_rng(0)
    rows, length = shape
    patterns = [pattern(rng, length).astype(dtype) for pattern in PATTERNS.values()]
    for first in range(0, len(patterns), rows):
        check_topk(np.stack([patterns[(first + i) % len(patterns)] for i in range(rows)]), [k])


# Selection starts at rows of 2049. Blocks share rows of more than 65536, if there are at most 256.
# Its candidates fill part of a tile, one or several, up to a quarter of the row.
@pytest.mark.parametrize(
    "shape", [(256, 2048), (256, 2049), (2, 30000), (24, 65536), (24, 65537), (1, 1290240)], ids=str
)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_every_size_of_k(shape, dtype):
    length = shape[1]
    ks = [1, 2, 1024, 1025, 2047, 2048, 2049, 13000, length // 4, length // 4 + 1, length]
    check_topk(awkward(shape, dtype), [k for k in ks if k <= length])


@pytest.mark.parametrize("rows", [256, 257])
def test_many_long_rows(rows):
    check_topk(np.random.default_rng(0).integers(0, 2**16, (rows, 65537), "uint16"), [50])


@pytest.mark.parametrize(
    "shape",
    [(1000000, 3), (1, 2, 100000), (7, 5, 3), (70, 5, 30), (3, 33, 1001), (2, 2049, 5)],
    ids=str,
)
def test_short_rows(shape):
    check_topk(awkward(shape, "float32"), [1, shape[1] - 1, shape[1]])


@each_method
def test_graphs_replay_side_by_side_on_new_data(shape, k):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a PyTorch with CUDA")
    captures = []
    for _ in range(3):
        graph, tensor = torch.cuda.CUDAGraph(), torch.zeros(shape, device="cuda")
        with torch.cuda.graph(graph):
            captures.append((graph, torch.cuda.Stream(), tensor, ops.topk(tensor, k)[1]))

    arrays = [awkward(shape, "float32"), np.ones(shape, "float32"), awkward(shape, "float32", 1)]
    orders = [stable_order(array, 1, False)[:, :k] for array in arrays]
    for turn in range(3):
        for i, (_, _, tensor, _) in enumerate(captures):
            tensor.copy_(torch.tensor(arrays[i - turn]))
        torch.cuda.synchronize()
        for graph, stream, _, _ in captures * 10:
            with torch.cuda.stream(stream):
                graph.replay()
        torch.cuda.synchronize()
        for i, (_, _, _, indices) in enumerate(captures):
            np.testing.assert_array_equal(indices.cpu().numpy(), orders[i - turn])
