"""sort, argsort and topk against NumPy, on every instruction set and on the GPU."""

import functools

import numpy as np
import ops_oracle as oracle
import pytest
from ops_oracle import assert_same_bits
from ops_scenes import awkward_values

from graphrt import ops

DTYPES = ["bool", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def check(target, x, ks, axis=-1, descending=False, order=None):
    order = oracle.argsort(x, axis, descending) if order is None else order
    values = np.take_along_axis(x, order, axis)
    given = target.put(x)
    assert_same_bits(target.get(ops.argsort(given, axis, descending)), order)
    assert_same_bits(target.get(ops.sort(given, axis, descending)), values)
    for k in ks:
        found = tuple(map(target.get, ops.topk(given, k, axis, descending)))
        assert_same_bits(found, (values.take(np.arange(k), axis), order.take(np.arange(k), axis)))
    assert_same_bits(target.get(given), x)


def test_the_order_is_stable_with_nan_on_top_and_zeros_equal(target):
    x = np.array([1, np.nan, -0.0, np.inf, 0.0, -np.nan, 1, -np.inf], np.float32)
    assert target.call(ops.argsort, x).tolist() == [7, 2, 4, 0, 6, 3, 1, 5]
    assert target.call(ops.argsort, x, descending=True).tolist() == [1, 5, 3, 0, 6, 2, 4, 7]
    assert target.call(ops.topk, x, 4)[1].tolist() == [1, 5, 3, 0]
    assert target.call(ops.topk, x, 2, largest=False)[1].tolist() == [7, 2]
    assert_same_bits(target.call(ops.sort, x), x[[7, 2, 4, 0, 6, 3, 1, 5]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_random_shapes_and_axes(target, dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(12):
        shape = rng.integers(1, 5, rng.integers(1, 4))
        axis = int(rng.integers(-len(shape), len(shape)))
        length = shape[axis] = int(2 ** rng.uniform(0, 11.5))
        ks = [1, int(rng.integers(length + 1)), length]
        check(target, awkward_values(shape, dtype, rng), ks, axis, rng.random() < 0.5)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_lengths_around_powers_of_two(target, dtype):
    rng = np.random.default_rng(1)
    for length in sorted({2**power + step for power in range(1, 16) for step in (-1, 0, 1)}):
        check(target, awkward_values((length,), dtype, rng), [length // 2], -1, length % 3 == 0)


PATTERNS = {
    "normal": lambda count, rng: rng.standard_normal(count),
    "equal": lambda count, rng: np.full(count, 2.5),
    "rising": lambda count, rng: np.arange(count),
    "falling": lambda count, rng: -np.arange(count),
    "few values": lambda count, rng: rng.integers(3, size=count),
    "narrow": lambda count, rng: 1 + rng.integers(900, size=count) * 2.0**-23,
    "mostly zero": lambda count, rng: rng.random(count) * (rng.random(count) < 0.001),
    "comb": lambda count, rng: rng.random(count) + (np.arange(count) % 64 == 0),
}


@functools.lru_cache(maxsize=None)
def long_rows(pattern, shape, dtype, descending):
    x = PATTERNS[pattern](np.prod(shape), np.random.default_rng(2)).astype(dtype).reshape(shape)
    return x, oracle.argsort(x, -1, descending)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("shape", "dtype", "descending"),
    [((25_200,), "f4", True), ((3, 9000), "f8", False), ((200_003,), "f4", True)],
)
def test_long_rows(target, pattern, shape, dtype, descending):
    x, order = long_rows(pattern, shape, dtype, descending)
    check(target, x, [1, 400, 5000], -1, descending, order)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((70_000, 3), 1), ((5, 70_000), 0), ((600, 130), 1), ((2, 40_000, 3), 1), ((20, 8400), 1)],
)
def test_many_rows(target, shape, axis):
    check(target, awkward_values(shape, "f2", np.random.default_rng(3)), [2], axis, True)


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (2, 0, 3)])
def test_empty_arrays(target, shape):
    for axis, length in enumerate(shape):
        check(target, np.zeros(shape, np.float32), [0, length], axis)


@pytest.mark.sanitizer
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *(((9, 7), "u1"), ((3, 301), "f2"), ((1, 1000), "f4"), ((2, 3001), "f8")),
        *(((2, 8400), "f4"), ((1, 25_200), "f4"), ((2, 70_001), "i4"), ((1, 300_001), "f4")),
    ],
)
def test_a_row_of_each_size(target, shape, dtype):
    x = awkward_values(shape, dtype, np.random.default_rng(4))
    check(target, x, [min(400, shape[1] // 2), shape[1] // 3], descending=True)
