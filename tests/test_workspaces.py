"""The scratch memory that CPU operators ask for."""

import random
import resource

import numpy as np
import pytest

import graphrt as tvm
from support import raises
from support.models import create_single

ALLOCATE, FREE, FAIL = range(3)
MIB = 1 << 20


@pytest.fixture
def executor_of(build_library):
    """An executor of models/workspaces.c for a script of so many rows."""
    path = build_library("workspaces.c")
    return lambda n: create_single("use_workspaces", path, (n, 3), "int64", output=((n,), "int64"))


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()


@pytest.mark.parametrize("size", [0, 1, 100, 4097, 3 * MIB + 1])
def test_aligned_for_every_version_of_tvm(executor_of, size):
    script = [(ALLOCATE, 0, size), (ALLOCATE, 1, size), (FREE, 1, 0), (FREE, 0, 0)]
    (addresses,) = executor_of(4)(script)
    assert np.all(addresses != 0)
    assert np.all(addresses % 128 == 0)


@pytest.mark.parametrize("seed", range(5))
def test_live_workspaces_never_overlap_whatever_the_order_of_frees(executor_of, seed):
    rng = random.Random(seed)
    module = executor_of(200)
    for _ in range(3):
        slots = rng.choices(range(16), k=100) * 2  # Each slot alternates, and ends up free.
        script = [
            (slots[:step].count(slot) % 2, slot, rng.choice([0, 1, 128, 5000, 70_000]))
            for step, slot in enumerate(slots)
        ]
        live = {}
        for (action, slot, size), start in zip(script, module(script)[0]):
            if action == FREE:
                del live[slot]
            else:
                assert all(start + size <= low or high <= start for low, high in live.values())
                live[slot] = (start, start + size)


def test_failing_operators_do_not_leak_what_they_never_freed(executor_of):
    module = executor_of(2)
    before = resident_bytes()
    for _ in range(50):
        with raises(tvm.OperatorError, "failed as told"):
            module([(ALLOCATE, 0, 8 * MIB), (FAIL, 0, 0)])
    assert resident_bytes() - before < 100 * MIB


def test_released_with_their_executor(executor_of):
    before = resident_bytes()
    for _ in range(40):
        executor_of(2)([(ALLOCATE, 0, 6 * MIB), (FREE, 0, 0)])
    assert resident_bytes() - before < 100 * MIB


@pytest.mark.parametrize("size", [1 << 60, -1], ids=["huge", "wraps when rounded up"])
def test_impossible_size_is_an_ordinary_error(executor_of, size):
    module = executor_of(2)
    with raises(tvm.OutOfMemoryError, "only_node"):
        module([(ALLOCATE, 0, size), (FREE, 0, 0)])
    assert module([(ALLOCATE, 0, 64), (FREE, 0, 0)])[0].all()
