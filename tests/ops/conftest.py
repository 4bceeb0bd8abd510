"""Fixtures for graphrt.ops: where the kernels run, and which library's arrays they are given."""

from dataclasses import dataclass
from typing import Callable

import numpy as np
import pytest

import graphrt
from graphrt import ops


@dataclass
class Arrays:
    """A kind of array on a device."""

    put: Callable  # From a NumPy array.
    read: Callable
    place: Callable  # Tells the device of an array.

    def get(self, array):
        """Gives the values of a result, which must be of this kind and on this device."""
        like = self.put(np.zeros(1))
        assert (type(array), self.place(array)) == (type(like), self.place(like))
        return self.read(array)

    def call(self, function, *arguments, **options):
        """Calls an operator with NumPy arrays turned into this kind, and turns the results back."""
        given = [self.put(x) if isinstance(x, np.ndarray) else x for x in arguments]
        result = function(*given, **options)
        return tuple(map(self.get, result)) if isinstance(result, tuple) else self.get(result)


def arrays_of(library, device):
    if library == "numpy":
        return Arrays(np.asarray, np.asarray, lambda _: device)
    if library == "ndarray":
        place = graphrt.device(device)
        return Arrays(lambda x: graphrt.nd.array(x, place), np.asarray, lambda x: x.device)
    module = pytest.importorskip(library)
    if library == "cupy":
        return Arrays(module.asarray, module.asnumpy, lambda x: x.device)
    if device == "cuda" and not module.cuda.is_available():
        pytest.skip("needs a PyTorch with CUDA")
    return Arrays(
        lambda x: module.from_numpy(x.copy()).to(device),
        lambda x: x.cpu().numpy(),
        lambda x: x.device,
    )


def on_gpu(name):
    return pytest.param(name, marks=pytest.mark.real_gpu)


@pytest.fixture(params=[*ops.cpu_isas(), on_gpu("cuda")])
def target(request):
    """`Arrays` for the kernels of each instruction set, and for those of the GPU."""
    if request.param == "cuda":
        yield arrays_of("ndarray", "cuda")
        return
    before = ops.cpu_isa()
    ops.set_cpu_isa(request.param)
    yield arrays_of("numpy", "cpu")
    ops.set_cpu_isa(before)


@pytest.fixture(
    params=[
        *("numpy-cpu", "ndarray-cpu", "torch-cpu"),
        *map(on_gpu, ("ndarray-cuda", "torch-cuda", "cupy-cuda")),
    ]
)
def library(request):
    """`Arrays` for each library that is installed, on each of its devices."""
    return arrays_of(*request.param.split("-"))
