"""The operators that take indices, against their definitions."""

import numpy as np
import pytest

import graphrt
from graphrt._ir import Gather, GatherElements, GatherNd, Interpolate, ScatterNd
from support import raises, sample
from support.array_nodes import check, random_shapes
from support.built import executor_of, graph_of

pytestmark = pytest.mark.usefixtures("each_device")

each_size = pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])


def indices(rng, extent, shape):
    return np.asarray(rng.integers(-extent, extent, shape))


def coordinates(rng, extents, shape):
    return np.stack([indices(rng, extent, shape) for extent in extents], -1)


@each_size
def test_gather(dtype):
    for rng, shape in random_shapes(30):
        axis, wanted = int(rng.integers(len(shape))), [(), (1,), (7,), (2, 3)][rng.integers(4)]
        check(Gather(axis), sample(shape, dtype), indices(rng, shape[axis], wanted))


@each_size
def test_gather_elements(dtype):
    for rng, shape in random_shapes(20):
        axis = int(rng.integers(len(shape)))
        wanted = (*shape[:axis], rng.integers(1, 6), *shape[axis + 1 :])
        check(GatherElements(axis), sample(shape, dtype), indices(rng, shape[axis], wanted))


@each_size
def test_gather_nd_and_scatter_nd(dtype):
    for rng, shape in random_shapes(20):
        depth, wanted = rng.integers(1, len(shape) + 1), [(), (7,), (2, 3)][rng.integers(3)]
        x, places = sample(shape, dtype), coordinates(rng, shape[:depth], wanted)
        check(GatherNd(), x, places)
        check(ScatterNd(), x, places, sample(wanted + shape[depth:], dtype, 1))


@pytest.mark.sanitizer
def test_the_later_of_two_updates_stays():
    updates = np.array([1, 2, 3], "int32")
    (y,) = check(ScatterNd(), np.zeros(2, "int32"), np.array([[1], [0], [-1]]), updates)
    assert y.tolist() == [2, 3]


@pytest.mark.parametrize("taps", [0, 1, 2, 4])
def test_interpolate(taps):
    for rng, shape in random_shapes(20):
        axis, table = int(rng.integers(len(shape))), (rng.integers(1, 9), taps)
        check(Interpolate(axis), sample(shape), indices(rng, shape[axis], table), sample(table))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_work_that_threads_share(axis):
    rng, x = np.random.default_rng(0), sample((45, 51, 53))
    extent = x.shape[axis]
    check(Gather(axis), x, np.arange(2 * extent) // 2)
    check(GatherElements(axis), x, indices(rng, extent, x.shape))
    check(Interpolate(axis), x, indices(rng, extent, (77, 2)), sample((77, 2)))
    places = coordinates(rng, x.shape[: axis + 1], (99,))
    check(ScatterNd(), x, places, sample((99, *x.shape[axis + 1 :])))


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (Gather(0), [(0, 3), (0,)]),
        (Gather(1), [(0, 3), (2,)]),
        (Gather(0), [(3, 0), ()]),
        (GatherElements(1), [(2, 3), (2, 0)]),
        (GatherNd(), [(2, 3), (0, 2)]),
        (ScatterNd(), [(2, 3), (0, 1), (0, 3)]),
        (ScatterNd(), [(2, 0), (4, 1), (4, 0)]),
        (Interpolate(0), [(0, 3), (2, 0), (2, 0)]),
    ],
)
def test_empty_tensors(op, shapes):
    check(op, sample(shapes[0]), np.zeros(shapes[1], "int64"), *map(sample, shapes[2:]))


@pytest.mark.parametrize("bad", [5, -6, 2**32, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize(
    ("op", "more"),
    [
        (Gather(1), []),
        (GatherElements(1), []),
        (GatherNd(), []),
        (ScatterNd(), [(3,)]),
        (Interpolate(1), [(3, 2)]),
    ],
)
@pytest.mark.sanitizer
def test_an_index_out_of_range_fails_only_that_run(op, more, bad):
    arrays = [sample((3, 5)), np.ones((3, 2), "int64"), *map(sample, more)]
    graph = graph_of(op, *arrays)
    executor = executor_of(graph)
    arrays[1][2, 1] = bad
    with raises(graphrt.OutOfRangeError, f"index {bad} ", "extent 5"):
        executor(*arrays)
    arrays[1][2, 1] = -5
    np.testing.assert_array_equal(executor(*arrays)[0], graph.evaluate(*arrays)[0])
