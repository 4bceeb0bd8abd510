"""Small graphs for the passes to rewrite, and the check that their results stay."""

import numpy as np
import pytest

from graphrt._ir import Conv, Epilogue, Map, Slice, Value, Window, constant, elementwise
from graphrt._ir.graph import evaluate_node
from support.built import graph_of


def cases(parameters, **named):
    """`pytest.mark.parametrize`, with a keyword for each case."""
    return pytest.mark.parametrize(parameters, named.values(), ids=named)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype("float32")


def weights(*shape, seed=1):
    return constant(noise(*shape, seed=seed))


def apply(function, *arguments):
    """As `elementwise`, but numbers and arrays become float32 constants."""
    values = (a if isinstance(a, Value) else constant(a, "float32") for a in arguments)
    return elementwise(function, *values)


def conv(x, channels, *extras, size=3, groups=1, name="", **epilogue):
    """Keeps the height and the width."""
    op = Conv(
        Window(x.shape[2:], (size, size), before=(size // 2,) * 2), groups, Epilogue(**epilogue)
    )
    filters = noise(channels, x.shape[1] // groups, size, size, seed=2)
    return op(x, constant(filters / np.float32(filters[0].size ** 0.5)), *extras, name=name)


def sliced(x, axis, start, count, step=1):
    starts, steps, shape = [0] * x.rank, [1] * x.rank, list(x.shape)
    starts[axis], steps[axis], shape[axis] = start, step, count
    return Slice(tuple(starts), tuple(steps), tuple(shape))(x)


def kinds(graph):
    """Each node's kind, or for a Map its functions."""
    return [
        "+".join(step.function for step in node.op.steps)
        if isinstance(node.op, Map)
        else node.op.kind()
        for node in graph.nodes()
    ]


def assert_same_results(actual, expected):
    assert [(y.shape, y.dtype) for y in actual] == [(y.shape, y.dtype) for y in expected]
    for ours, theirs in zip(actual, expected):
        assert np.isfinite(theirs).all()
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * abs(theirs).max(initial=1))


def rewritten(rewrite, compute, *inputs):
    """Returns the new graph, having checked its results. An input is an array or a shape."""
    arrays = [noise(*x, seed=i) if isinstance(x, tuple) else x for i, x in enumerate(inputs, 10)]
    before = graph_of(compute, *arrays)
    after = rewrite(before)
    assert after.inputs == before.inputs
    assert [each.name for each in after.outputs] == [each.name for each in before.outputs]
    assert_same_results(after.evaluate(*arrays), before.evaluate(*arrays))
    return after


def assert_untouched(rewrite, compute, *inputs):
    untouched = rewritten(lambda graph: graph, compute, *inputs)
    after = rewritten(rewrite, compute, *inputs)
    assert [node.op for node in after.nodes()] == [node.op for node in untouched.nodes()]


def evaluate_as_on_gpu(graph, *inputs):
    """As `Graph.evaluate`, untrimmed, but sums of float16 are float32 until they are stored."""
    arrays = dict(zip(graph.inputs, inputs))
    for node in graph.nodes():
        given = [arrays[x] if x.data is None else x.data for x in node.inputs]
        widened = [x.astype("float32") if x.dtype == "float16" else x for x in given]
        arrays.update(zip(node.outputs, evaluate_node(node, widened)))
    return [arrays.get(each.value, each.value.data) for each in graph.outputs]
