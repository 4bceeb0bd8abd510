"""The device object, and arrays in GPU memory."""

import re

import numpy as np
import pytest

import graphrt as tvm
from support import assert_same, raises, sample

pytestmark = pytest.mark.gpu


def test_device_describes_itself():
    assert tvm.cuda().device_name
    assert re.fullmatch(r"\d+\.\d", tvm.cuda().compute_version)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (7, 11)], ids=str)
def test_copies_in_every_direction(shape, dtype):
    x = sample(shape, dtype)
    first = tvm.nd.array(x, tvm.cuda())
    second = first.copyto(tvm.nd.empty(shape, dtype, tvm.cuda()))
    third = second.copyto(tvm.cpu()).copyto(tvm.cuda())
    assert (third.shape, third.dtype, third.device) == (shape, dtype, tvm.cuda())
    assert_same(third.numpy(), x)


def test_source_may_change_as_soon_as_the_copy_returns():
    x = sample(500_000)
    array = tvm.nd.array(x, tvm.cuda())
    x[:] = 0
    assert_same(array, sample(500_000))


@pytest.mark.parametrize("size", [3, 1000, 600_000])
def test_reused_memory_gives_zeros(size):
    for _ in range(4):
        array = tvm.nd.empty((size,), device=tvm.cuda())
        assert_same(array, np.zeros(size, "float32"))
        array[:] = sample(size)
        del array


def test_live_arrays_of_many_sizes_do_not_overlap():
    rng = np.random.default_rng(0)
    live = {}
    for seed in range(200):
        x = sample(int(2 ** rng.uniform(0, 15)), seed=seed)
        live[rng.integers(16)] = (tvm.nd.array(x, tvm.cuda()), x)
    for array, x in live.values():
        assert_same(array, x)


def test_dlpack_round_trip_shares_memory():
    array = tvm.nd.empty((5,), device=tvm.cuda())
    alias = tvm.nd.from_dlpack(array)
    array[:] = sample(5)
    assert array.__dlpack_device__() == (2, 0)
    assert alias.device == tvm.cuda()
    assert_same(alias, sample(5))


def test_out_of_memory_is_an_ordinary_error():
    with raises(tvm.OutOfMemoryError, "cuda(0)"):
        tvm.nd.empty((1 << 42,), device=tvm.cuda())
    assert_same(tvm.nd.array(sample(5), tvm.cuda()), sample(5))
