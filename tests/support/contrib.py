"""Calls tvm.contrib functions from a one-node graph, and gives NumPy's answers to compare with."""

import numpy as np

import graphrt
from graphrt.contrib import graph_executor

from .graphs import Graph

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
INDEX_TYPES = ["int32", "int64", "float32", "float64"]


class Caller:
    """Makes models whose operator is `forward` of models/contrib_calls.c, which explains `call`."""

    def __init__(self, build_library, monkeypatch):
        self._library = graphrt.runtime.load_module(str(build_library("contrib_calls.c")))
        self._monkeypatch = monkeypatch

    def model(self, call, inputs, outputs, device):
        """Inputs and outputs are (shape, dtype). The model works until the next one is made."""
        self._monkeypatch.setenv("CONTRIB_CALL", f"tvm.contrib.{call}")
        graph = Graph()
        values = [graph.input(f"x{i}", *spec) for i, spec in enumerate(inputs)]
        text = graph.json(*graph.call("forward", values, outputs))
        return graph_executor.create(text, self._library, device)

    def __call__(self, call, arrays, outputs):
        """The outputs of one run on the CPU."""
        return self.model(call, specs(arrays), outputs, graphrt.cpu())(*arrays)


def specs(arrays):
    return [(array.shape, array.dtype.name) for array in arrays]


def awkward(shape, dtype, seed=0):
    """Seeded values: a third any bits, a third ties, and a third the edges of the type."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.integers(0, 2, shape).astype(dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        edges = np.array([0, limits.tiny / 4, limits.max, np.inf, np.nan], dtype)
        edges = np.concatenate([edges, -edges])
    else:
        limits = np.iinfo(dtype)
        edges = np.array([limits.min, limits.min + 1, 0, limits.max - 1, limits.max], dtype)
    size = int(np.prod(shape))
    any_bits = np.frombuffer(rng.bytes(size * dtype.itemsize + 8), dtype)[:size]
    ties = rng.integers(-3, 4, size).astype(dtype)
    kind = rng.integers(0, 3, size)
    mixed = np.where(kind == 0, any_bits, np.where(kind == 1, ties, rng.choice(edges, size)))
    return mixed.reshape(shape)


def stable_order(data, axis, ascending):
    """NumPy's stable sort already puts NaNs last and ties the two zeros."""
    if ascending:
        return np.argsort(data, axis, kind="stable")
    backwards = np.argsort(np.flip(data, axis), axis, kind="stable")
    return data.shape[axis] - 1 - np.flip(backwards, axis)


def counted_order(data, counts, axis, ascending):
    """Orders the first `counts` elements of each row, and leaves the others in place."""
    rows = np.moveaxis(data, axis, -1)
    order = np.broadcast_to(np.arange(rows.shape[-1]), rows.shape).copy()
    for row, count in zip(np.ndindex(rows.shape[:-1]), np.maximum(counts, 0).flat):
        order[row][:count] = stable_order(rows[row][:count], 0, ascending)
    return np.moveaxis(order, -1, axis)


def assert_same_bits(actual, expected):
    """Compares two lists of arrays, telling NaNs apart and -0 from +0."""
    assert specs(actual) == specs(expected)
    for ours, theirs in zip(actual, expected):
        bits = f"u{ours.itemsize}"
        np.testing.assert_array_equal(ours.view(bits), theirs.view(bits))
