"""The operators that combine elements along axes, against their definitions."""

import numpy as np
import pytest

from graphrt._ir import ArgReduce, CumSum, LayerNorm, Reduce, Softmax
from support import sample
from support.array_nodes import check, each_isa, normals, random_shapes, run

pytestmark = pytest.mark.usefixtures("each_device")

each_dtype = pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
# Pairs of a shape and an axis: rows, columns, several strips of them, and many small matrices.
LARGE = [
    ((301, 333), 1),
    ((2, 150, 601), 1),
    ((40001, 3), 0),
    ((20011, 2), 1),
    ((1201, 16, 4), 1),
    ((70001,), 0),
]


def some_axes(rng, shape):
    return tuple(axis for axis in range(len(shape)) if rng.integers(2))


def with_edge_values(x):
    """Puts some among the elements, so sparsely that most rows have at most one."""
    rng = np.random.default_rng(1)
    x.flat[rng.integers(x.size, size=9)] = [np.nan, np.inf, -np.inf] * 3
    return x


@pytest.mark.parametrize("function", ["sum", "prod", "min", "max"])
@each_dtype
def test_reduce(function, dtype):
    for rng, shape in random_shapes(25, least_rank=0):
        x = sample(shape, dtype)
        if function == "prod":
            x = np.asarray(np.sign(x) + x / 256 if dtype == "float32" else x | 1, dtype)
        check(Reduce(function, some_axes(rng, shape)), x, rtol=1e-4 * (function == "prod"))


@pytest.mark.sanitizer
def test_mean():
    for rng, shape in random_shapes(25, least_rank=0):
        check(Reduce("mean", some_axes(rng, shape)), sample(shape), rtol=2e-7)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        *((shape, (axis,)) for shape, axis in LARGE),
        ((2, 56, 56, 24), (1, 2)),
        ((130, 3, 1025), (0, 2)),
        ((2, 129, 2, 257, 2), (1, 3)),
    ],
)
def test_reductions_in_several_passes(shape, axes):
    check(Reduce("mean", axes), normals(*shape), atol=5e-7)
    check(Reduce("sum", axes), sample(shape, "int64"))
    check(Reduce("max", axes), normals(*shape))


@pytest.mark.parametrize("shape", [(1_000_003,), (1_000_003, 2)])
def test_long_sums_are_accurate(shape):
    x = np.full(shape, 0.1, "float32")
    x[::3] = 0.7
    check(Reduce("sum", (0,)), x, rtol=2e-6)
    np.testing.assert_allclose(run(CumSum(0), x)[0], x.cumsum(0, "float64"), rtol=2e-7)
    (exact,) = Softmax(0).evaluate(x.astype("float64"))
    for _ in each_isa():
        np.testing.assert_allclose(run(Softmax(0), x)[0][:9], exact[:9], rtol=2e-6)


@pytest.mark.parametrize("function", ["min", "max"])
@each_dtype
def test_arg_reduce_finds_the_first(function, dtype):
    for rng, shape in random_shapes(25):
        x = rng.integers(-3, 3, shape).astype(dtype)
        check(ArgReduce(function, int(rng.integers(len(shape)))), x)


@each_dtype
@pytest.mark.sanitizer
def test_cum_sum(dtype):
    for rng, shape in random_shapes(20):
        check(CumSum(int(rng.integers(len(shape)))), sample(shape, dtype))


@pytest.mark.parametrize("as_logarithm", [False, True])
@pytest.mark.sanitizer
def test_softmax(as_logarithm):
    for rng, shape in random_shapes(40):
        op = Softmax(int(rng.integers(len(shape))), as_logarithm)
        check(op, 4 * normals(*shape) - 300, rtol=2e-6, atol=1e-6 * as_logarithm)


@pytest.mark.parametrize(("shape", "axis"), LARGE)
def test_work_that_threads_share(shape, axis):
    x = normals(*shape)
    check(ArgReduce("max", axis), x)
    check(ArgReduce("min", axis), sample(shape, "int32"))
    check(CumSum(axis), sample(shape))
    check(Softmax(axis), x, rtol=1e-4)  # NumPy's own sums of columns are no better.


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(37, 5), (7, 75), (43, 43)])
@pytest.mark.sanitizer
def test_nan_and_infinities(shape, axis):
    x = with_edge_values(sample(shape))
    x[3] = x[:, 2] = -np.inf
    for function in ("min", "max"):
        check(Reduce(function, (axis,)), x)
        check(ArgReduce(function, axis), x)
    check(Reduce("sum", (axis,)), x)
    check(Softmax(axis), x, rtol=2e-6)
    check(Softmax(axis, as_logarithm=True), x, rtol=2e-6, atol=1e-6)


@pytest.mark.parametrize("shape", [(1,), (3, 2), (5, 7), (2, 3, 16), (130, 389), (2, 300_001)])
@pytest.mark.parametrize("mean", [0, 10_000])
def test_layer_norm(shape, mean):
    scale, bias = normals(2, shape[-1], seed=1)
    check(LayerNorm(1e-5), normals(*shape) + mean, scale, bias, rtol=2e-6, atol=2e-6)


def test_layer_norm_of_rows_that_are_constant_or_not_finite():
    x = with_edge_values(normals(20, 11))
    x[0] = 0.1
    check(LayerNorm(1e-12), x, *normals(2, 11), rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (Reduce("sum", (1,)), [(0, 3, 2)]),
        (Reduce("max", (0, 2)), [(2000, 0, 2000)]),
        (ArgReduce("max", 0), [(3, 0)]),
        (CumSum(1), [(3, 0)]),
        (Softmax(1), [(20, 0)]),
        (Softmax(0), [(3, 0)]),
        (LayerNorm(0.1), [(0, 3), (3,), (3,)]),
    ],
)
def test_empty_tensors(op, shapes):
    check(op, *map(sample, shapes))


def test_the_greatest_rank():
    check(Reduce("sum", tuple(range(0, 32, 4))), sample((2, 1) * 16))
