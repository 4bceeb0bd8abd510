"""Mixed precision: products and attention take float16, and so does what lies between them.

Nothing is rounded that a product would not round anyway. So a mask, the square in a norm and the
boxes that a detector decodes stay float32, as do the graph's inputs and outputs.
"""

from __future__ import annotations

import dataclasses
from typing import Sequence

import numpy as np

from graphrt import _ir as ir
from graphrt._ir import Graph, Map, Node, Step, Value, cast, naming
from graphrt._ir.maps import MOST_STEPS

HALF, FLOAT = "float16", "float32"

_PRODUCTS = (ir.Conv, ir.ConvTranspose, ir.Matmul, ir.Attention)
# These take either width, and give the one that they take.
_CARRIERS = (
    *(ir.Reshape, ir.Transpose, ir.Slice, ir.Expand, ir.Concat, ir.Pad),
    *(ir.Gather, ir.Pool, ir.LayerNorm),
)

# A stem's few channels lie far from zero, and the next layers take their small differences. In a
# trained detector, rounding them gave more error than all the rest. They also gain little by it.
_STEM_CHANNELS = 32


def _operands(node: Node) -> Sequence[Value]:
    """Return the inputs that have the width of the output. They are the first."""
    if isinstance(node.op, ir.Attention):
        return node.inputs[: 1 if node.op.is_packed else 3]
    return node.inputs[:1] if isinstance(node.op, ir.Gather) else node.inputs


def _half_products(nodes: Sequence[Node]) -> set[Node]:
    """Return all but those with too large a weight, and the narrow convolutions that come first."""
    found: set[Node] = set()
    past_stem: set[Node] = set()
    for node in nodes:
        if any(value.node in past_stem for value in node.inputs):
            past_stem.add(node)
        is_narrow = isinstance(node.op, ir.Conv) and node.inputs[0].shape[-1] < _STEM_CHANNELS
        if isinstance(node.op, _PRODUCTS) and (node in past_stem or not is_narrow):
            past_stem.add(node)
            if all(map(_fits_half, _operands(node))):
                found.add(node)
    return found


def _bound_for(products: set[Node], nodes: Sequence[Node]) -> set[Value]:
    found: set[Value] = set()
    for node in reversed(nodes):
        is_passed_on = isinstance(node.op, _CARRIERS) and node.outputs[0] in found
        if is_passed_on or node in products:
            found.update(value for value in _operands(node) if value.dtype == FLOAT)
    return found


def _fits_half(value: Value) -> bool:
    """Only a constant is known not to."""
    if value.data is None:
        return True
    return not (np.isfinite(value.data) & (np.abs(value.data) > np.finfo(HALF).max)).any()


def _carries_half(node: Node, inputs: Sequence[Value], is_bound: bool) -> bool:
    operands = inputs[: len(_operands(node))]
    if not isinstance(node.op, _CARRIERS) or node.outputs[0].dtype != FLOAT:
        return False
    widths = {value.dtype for value in operands if value.data is None}
    if is_bound:
        return HALF in widths and all(map(_fits_half, operands))
    only_moves = not isinstance(node.op, (ir.Pool, ir.LayerNorm))
    return only_moves and all(value.dtype == HALF for value in operands)


def _converting(op: Map, dtypes: Sequence[str], inputs: Sequence[Value], dtype: str) -> Map:
    """Return a chain that first casts the inputs to `dtypes`, and gives `dtype`."""
    numbers = list(range(len(inputs)))
    steps: list[Step] = []

    def add(step: Step) -> int:
        steps.append(step)
        return len(inputs) + len(steps) - 1

    for i, value in enumerate(inputs):
        if value.dtype != dtypes[i]:
            numbers[i] = add(Step("cast", (i,), dtypes[i]))
    for step in op.steps:
        arguments = tuple(numbers[i] for i in step.arguments)
        numbers.append(add(dataclasses.replace(step, arguments=arguments)))
    if steps[-1].dtype != dtype:
        add(Step("cast", (numbers[-1],), dtype))
    return Map(tuple(steps))


def _rebuilt(
    node: Node, inputs: Sequence[Value], is_half_product: bool, is_bound: bool
) -> Sequence[Value]:
    dtypes = [value.dtype for value in node.inputs]
    if isinstance(node.op, Map):
        op = _converting(node.op, dtypes, inputs, HALF if is_bound else node.outputs[0].dtype)
        if len(op.steps) <= MOST_STEPS:
            return op.apply(*inputs)
    elif is_half_product or _carries_half(node, inputs, is_bound):
        count = len(_operands(node))
        dtypes[:count] = [HALF] * count
    return node.op.apply(*map(cast, inputs, dtypes))


def use_half_precision(graph: Graph) -> Graph:
    """The graph has its channels last, and its arithmetic has been fused."""
    nodes = graph.nodes()
    products = _half_products(nodes)
    bound = _bound_for(products, nodes)
    # An output that a product also reads keeps its digits.
    bound.difference_update(graph.results())
    new: dict[Value, Value] = {}
    for node in nodes:
        inputs = [new.get(value, value) for value in node.inputs]
        with naming(node.name):
            results = _rebuilt(node, inputs, node in products, node.outputs[0] in bound)
        new.update(zip(node.outputs, results))
    outputs = (
        each._replace(
            value=cast(new.get(each.value, each.value), each.value.dtype),
            length=each.length and new.get(each.length, each.length),
        )
        for each in graph.outputs
    )
    return Graph(graph.inputs, tuple(outputs))
