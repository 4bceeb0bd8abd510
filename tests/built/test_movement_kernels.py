"""Transpose, Slice, Expand, Concat and Pad against their definitions."""

import numpy as np
import pytest

from graphrt._ir import Concat, Expand, Pad, Slice, Transpose
from support import sample
from support.array_nodes import check, random_shapes

pytestmark = pytest.mark.usefixtures("each_device")

each_size = pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "int64"])
MODES = ["constant", "edge", "reflect", "wrap"]


@each_size
def test_transposes(dtype):
    for rng, shape in random_shapes(40, least_rank=0):
        check(Transpose(tuple(map(int, rng.permutation(len(shape))))), sample(shape, dtype))


@pytest.mark.parametrize("channels", [2, 3, 4, 5, 7, 8, 16, 85, 130])
@pytest.mark.parametrize("axes", [(0, 2, 3, 1), (0, 3, 1, 2)])
def test_changes_of_layout_keep_every_bit(axes, channels):
    side = int((60000 / channels) ** 0.5)
    shape = (2, channels, side, side + 1) if axes[1] == 2 else (2, side, side + 1, channels)
    check(Transpose(axes), sample(shape, "uint32"))


@each_size
@pytest.mark.sanitizer
def test_slices(dtype):
    for rng, shape in random_shapes(40):
        starts = [int(rng.integers(n)) for n in shape]
        steps = [int(rng.choice([1, 1, 1, 2, 3, -1, -2])) for _ in shape]
        counts = [len(range(n)[a::b]) for n, a, b in zip(shape, starts, steps)]
        check(Slice(tuple(starts), tuple(steps), tuple(counts)), sample(shape, dtype))


@pytest.mark.sanitizer
def test_runs_of_every_short_length():
    for width in range(1, 40):
        x = sample((5, 41), "uint8")
        check(Slice((0, 1), (1, 1), (5, width)), x)


@each_size
def test_expansions(dtype):
    for rng, shape in random_shapes(40):
        source = [n if rng.integers(2) else 1 for n in shape][rng.integers(2) :]
        check(Expand(shape), sample(source, dtype))


@each_size
@pytest.mark.sanitizer
def test_concatenations(dtype):
    for rng, shape in random_shapes(30):
        axis = int(rng.integers(len(shape)))
        extents = rng.choice([0, 1, 2, 5, 20], rng.integers(1, 5))
        shapes = [(*shape[:axis], n, *shape[axis + 1 :]) for n in extents]
        check(Concat(axis), *(sample(each, dtype, seed) for seed, each in enumerate(shapes)))


@pytest.mark.parametrize("mode", MODES)
@each_size
def test_pads(mode, dtype):
    for rng, shape in random_shapes(20, least_rank=0, extents=(1, 2, 3, 6)):
        before, after = (tuple(int(rng.choice([0, 0, 0, 1, 2])) for _ in shape) for _ in "ab")
        check(Pad(before, after, mode), sample(shape, dtype), sample((), dtype, 1))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.sanitizer
def test_a_pad_may_be_longer_than_the_data(mode):
    # Before NumPy 2, some such pads were repeated wrongly unless both ends were alike.
    check(Pad((8, 12), (8, 12), mode), sample((2, 3)), sample((), seed=1))


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (Slice((0, 1, 0), (1, 2, 2), (3, 150, 201)), [(3, 301, 401)]),
        (Slice((0, 4), (1, 1), (9001, 81)), [(9001, 85)]),
        (Expand((37, 2, 41, 2, 24)), [(37, 1, 41, 1, 24)]),
        (Transpose((0, 2, 1)), [(1600, 2, 58)]),
        (Concat(1), [(9001, 4), (9001, 1), (9001, 20)]),
        (Concat(1), [(3, 30001), (3, 7), (3, 20002)]),
        (Pad((0, 1, 2, 0), (0, 3, 0, 0), "reflect"), [(2, 70, 60, 16), ()]),
    ],
)
def test_work_that_threads_share(op, shapes):
    check(op, *(sample(shape, seed=seed) for seed, shape in enumerate(shapes)))


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (Transpose((1, 0, 2)), [(2**30, 0, 3)]),
        (Slice((0, 9), (1, 1), (2, 0)), [(2, 3)]),
        (Expand((4, 0)), [(1,)]),
        (Concat(1), [(2**30, 0), (2**30, 0)]),
        (Pad((1, 0), (1, 2)), [(0, 3), ()]),
        (Pad((0, 1), (2, 2)), [(3, 0), ()]),
        (Pad((1, 0), (0, 0)), [(2**30, 0), ()]),
    ],
)
def test_empty_tensors(op, shapes):
    check(op, *map(sample, shapes))


def test_the_greatest_rank():
    shape = (2, 1, 1, 1) * 8
    x = sample(shape)
    check(Transpose(tuple(range(32))[::-1]), x)
    check(Concat(30), x, -x)
    check(Pad((0, 0, 0, 0, 0, 0, 0, 1) * 4, (0,) * 32, "edge"), x, np.zeros((), "float32"))
