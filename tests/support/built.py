"""Running graphs of built-in operators as they stand, with no pass."""

import numpy as np

import graphrt
from graphrt._ir import Graph, Output, Value, elementwise
from graphrt._lowering import codeless_library, lower
from graphrt.contrib.graph_executor import GraphModule


class Where:
    """The device of the executors below. The fixtures of tests/built/ change it."""

    device = graphrt.cpu()

    @classmethod
    def is_gpu(cls):
        return cls.device != graphrt.cpu()


def graph_of(compute, *arrays):
    """`compute` takes a Value like each array, and returns a Value or several."""
    inputs = tuple(Value(a.shape, a.dtype.name, f"x{i}") for i, a in enumerate(arrays))
    results = compute(*inputs)
    results = [results] if isinstance(results, Value) else results
    return Graph(inputs, tuple(Output(f"y{i}", value) for i, value in enumerate(results)))


def executor_of(graph, is_tf32=False):
    return GraphModule(codeless_library(lower(graph, is_tf32), "graph")["default"](Where.device))


def assert_runs_as_defined(compute, *arrays, rtol=1e-5, atol=1e-5):
    """Compares the kernels with NumPy, and returns their outputs. Only floats may differ."""
    graph = graph_of(compute, *arrays)
    outputs, expected = executor_of(graph)(*arrays), graph.evaluate(*arrays)
    assert [(y.shape, y.dtype) for y in outputs] == [(y.shape, y.dtype) for y in expected]
    for actual, wanted in zip(outputs, expected):
        if actual.dtype.kind == "f":
            np.testing.assert_allclose(actual, wanted, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(actual, wanted)
    return outputs


def ragged_graph():
    """Of `x` (4, 5) and `count`: so many "rows" of -x, the "whole" of x, and so many "columns"."""
    x, count = Value((4, 5), "float32", "x"), Value((), "int64", "count")
    rows = Output("rows", elementwise("neg", x), count)
    return Graph((x, count), (rows, Output("whole", x), Output("columns", x, count, 1)))
