"""What the tests of the built-in operators on arrays share."""

import os
from unittest import mock

import numpy as np

from graphrt import ops

from .built import Where, assert_runs_as_defined, executor_of, graph_of


def normals(*shape, seed=0):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape, "float32"))


def run(compute, *arrays):
    return executor_of(graph_of(compute, *arrays))(*arrays)


def each_isa():
    """Yields while each instruction set is in use, or once for a GPU."""
    before = ops.cpu_isa()
    try:
        for isa in [before] if Where.is_gpu() else ops.cpu_isas():
            ops.set_cpu_isa(isa)
            yield isa
    finally:
        ops.set_cpu_isa(before)


def check(compute, *arrays, rtol=0.0, atol=0.0):
    """Each instruction set must match the definition, and threads must not change a bit."""
    for _ in each_isa():
        with mock.patch.dict(os.environ, TVM_NUM_THREADS="1"):
            alone = assert_runs_as_defined(compute, *arrays, rtol=rtol, atol=atol)
    if max(array.size for array in (*arrays, *alone)) > 4000:
        for threads in ("2", "7"):
            with mock.patch.dict(os.environ, TVM_NUM_THREADS=threads):
                shared = run(compute, *arrays)
            assert [y.tobytes() for y in shared] == [y.tobytes() for y in alone]
    return alone


def random_shapes(count, least_rank=1, extents=(1, 2, 3, 4, 5, 8, 17, 33)):
    """Yields a generator of random numbers with each."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        shape = [int(n) for n in rng.choice(extents, rng.integers(least_rank, 6))]
        while np.prod(shape) > 4000:
            shape[rng.integers(len(shape))] = 2
        yield rng, tuple(shape)
