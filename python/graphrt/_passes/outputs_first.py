"""Stores each output's weights side by side, which tensor cores and cuDNN need."""

from __future__ import annotations

import dataclasses

from graphrt._ir import Conv, Graph, Matmul, Node, Transpose, Value
from graphrt._passes.rewriting import Sweep, rewrite


def put_outputs_first(graph: Graph) -> Graph:
    """The graph has its channels last. Weights that are computed stay as they are."""
    return rewrite(graph, _with_outputs_first)


def _with_outputs_first(node: Node, _: Sweep) -> Value | None:
    op = node.op
    if not isinstance(op, (Conv, Matmul)):
        return None
    x, weights, *extras = node.inputs
    # The depthwise kernel takes neighbouring channels together.
    suits = not op.is_depthwise(x.type) if isinstance(op, Conv) else weights.rank == 2
    if weights.data is None or not suits:
        return None
    last = weights.rank - 1
    turned = Transpose((last, *range(last)))(weights)
    return dataclasses.replace(op, outputs_first=True)(x, turned, *extras)
