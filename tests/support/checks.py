"""Seeded inputs, and assertions on arrays, errors and warnings."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest


def sample(shape, dtype="float32", seed=0):
    """Seeded values. Floats are multiples of 1/8, so short sums and products are exact."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        values = rng.integers(0, 2, shape)
    elif dtype.kind == "f":
        values = rng.integers(1, 100, shape) * rng.choice([-0.125, 0.125], shape)
    else:
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.asarray(values).astype(dtype)


def assert_same(actual, expected):
    """Asserts equal shape, dtype and values. `actual` may be an NDArray."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, expected)


@contextmanager
def raises(kind, *fragments):
    """Like `pytest.raises`, and the message must hold `str` of every fragment."""
    with pytest.raises(kind) as caught:
        yield caught
    for fragment in fragments:
        assert str(fragment) in str(caught.value)


@contextmanager
def warns_once(kind, *fragments):
    """Expects exactly one warning, with Python's own filtering of repeats turned off."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
    assert [warning.category for warning in caught] == [kind]
    for fragment in fragments:
        assert str(fragment) in str(caught[0].message)
