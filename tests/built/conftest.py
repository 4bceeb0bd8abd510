"""Fixtures for the kernels of built models."""

import pytest

import graphrt
from graphrt import ops
from support.built import Where

GPU = pytest.param("cuda", marks=pytest.mark.real_gpu)


@pytest.fixture
def on_gpu(monkeypatch):
    monkeypatch.setattr(Where, "device", graphrt.cuda())


@pytest.fixture(params=["cpu", GPU])
def each_device(request, monkeypatch):
    monkeypatch.setattr(Where, "device", graphrt.device(request.param))
    return Where.device


def _variants():
    """Each instruction set on one thread, the fastest on several, and a GPU."""
    *slower, fastest = ops.cpu_isas()
    counts = (1, 2, 5, 64)
    return [*(f"{isa}-1" for isa in slower), *(f"{fastest}-{count}" for count in counts), GPU]


@pytest.fixture(params=_variants())
def each_variant(request, monkeypatch):
    before = ops.cpu_isa()
    if request.param == "cuda":
        request.getfixturevalue("on_gpu")
    else:
        isa, threads = request.param.split("-")
        monkeypatch.setenv("TVM_NUM_THREADS", threads)
        ops.set_cpu_isa(isa)
    yield
    ops.set_cpu_isa(before)
