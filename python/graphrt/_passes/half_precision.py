"""Mixed precision: products and attention take float16, and so does what lies between them.

The graph's inputs and outputs keep their dtypes. half_choice.py says what else stays float32.
"""

from __future__ import annotations

import dataclasses
from typing import Sequence

from graphrt import _ir as ir
from graphrt._ir import Graph, Map, Node, Step, Value, cast, naming
from graphrt._ir.maps import MOST_STEPS
from graphrt._passes.half_choice import (
    CARRIERS,
    fits_half,
    half_products,
    only_read_as_half,
    operand_places,
)

HALF, FLOAT = "float16", "float32"


def _carries_half(node: Node, inputs: Sequence[Value], may_round: bool) -> bool:
    operands = [inputs[i] for i in operand_places(node)]
    if not isinstance(node.op, CARRIERS) or node.outputs[0].dtype != FLOAT:
        return False
    widths = {value.dtype for value in operands if value.data is None}
    if may_round:
        return HALF in widths and all(map(fits_half, operands))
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
    node: Node, inputs: Sequence[Value], is_half_product: bool, may_round: bool
) -> Sequence[Value]:
    dtypes = [value.dtype for value in node.inputs]
    if isinstance(node.op, Map):
        op = _converting(node.op, dtypes, inputs, HALF if may_round else node.outputs[0].dtype)
        if len(op.steps) <= MOST_STEPS:
            return op.apply(*inputs)
    elif is_half_product or _carries_half(node, inputs, may_round):
        for i in operand_places(node):
            dtypes[i] = HALF
    return node.op.apply(*map(cast, inputs, dtypes))


def use_half_precision(graph: Graph) -> Graph:
    """The graph has its channels last, and its arithmetic has been fused."""
    products = half_products(graph)
    rounded = only_read_as_half(graph, products)
    new: dict[Value, Value] = {}
    for node in graph.nodes():
        inputs = [new.get(value, value) for value in node.inputs]
        with naming(node.name):
            results = _rebuilt(node, inputs, node in products, node.outputs[0] in rounded)
        new.update(zip(node.outputs, results))
    outputs = (
        each._replace(
            value=cast(new.get(each.value, each.value), each.value.dtype),
            length=each.length and new.get(each.length, each.length),
        )
        for each in graph.outputs
    )
    return Graph(graph.inputs, tuple(outputs))
