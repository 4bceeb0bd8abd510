"""Which products mixed precision does in float16, and which other values it may round.

A value is rounded only if all that read it would round it anyway. So a mask, the square in a norm,
an index in a float and the boxes that a detector decodes keep their digits.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from graphrt import _ir as ir
from graphrt._ir import Graph, Node, Value

# These take either width, and give the one that they take.
CARRIERS = (
    *(ir.Reshape, ir.Transpose, ir.Slice, ir.Expand, ir.Concat, ir.Pad),
    *(ir.Gather, ir.Pool, ir.LayerNorm),
)

# A stem's few channels lie far from zero, and the next layers take their small differences. In a
# trained detector, rounding them gave more error than all the rest.
_STEM_CHANNELS = 32
# A last product with so few outputs, or a matrix with so few rows, is apt to hold coordinates.
# Tensor cores would gain as little there as in a stem.
_FEW = 8
# Of the norm of weights. Rounding normal numbers loses a fifth of it.
_MOST_LOSS = 1e-3


def operand_places(node: Node) -> Sequence[int]:
    """Return which inputs have the width of the output."""
    op, count = node.op, len(node.inputs)
    if isinstance(op, ir.Attention):
        return range(1 if op.is_packed else 3)
    # Its few weights meet no tensor core, and rounding them would double a detector's error.
    if isinstance(op, ir.Conv) and op.is_depthwise(node.inputs[0].type):
        return [0] if op.epilogue.residual == "none" else [0, count - 1]
    return range(1 if isinstance(op, ir.Gather) else count)


def fits_half(value: Value) -> bool:
    """Only a constant is known to overflow."""
    if value.data is None:
        return True
    return not (np.isfinite(value.data) & (np.abs(value.data) > np.finfo("float16").max)).any()


def _survives_half(weights: Value) -> bool:
    """Tiny ones, as a folded scale may make them, have few digits or none."""
    if weights.data is None:
        return True
    tiny = weights.data[np.abs(weights.data) < np.finfo("float16").tiny].astype("float64")
    loss = np.linalg.norm(tiny - tiny.astype("float16"))
    return not loss > _MOST_LOSS * np.linalg.norm(weights.data)


def _downstream(nodes: Sequence[Node], starts: set[Node]) -> set[Node]:
    found = set(starts)
    for node in nodes:
        if any(value.node in found for value in node.inputs):
            found.add(node)
    return found


def _masks(nodes: Sequence[Node]) -> set[Node | None]:
    """Return what is made with a constant beyond float16, up to the next product or softmax."""
    found: set[Node | None] = set()
    for node in nodes:
        if not isinstance(node.op, (*ir.PRODUCTS, ir.Softmax)) and any(
            value.node in found or not fits_half(value) for value in node.inputs
        ):
            found.add(node)
    return found


def _before_any(nodes: Sequence[Node], products: set[Node]) -> set[Node | None]:
    found: set[Node | None] = set()
    for node in reversed(nodes):
        if node in products or node in found:
            found.update(value.node for value in node.inputs)
    return found


def half_products(graph: Graph) -> set[Node]:
    nodes = graph.nodes()
    products = {node for node in nodes if isinstance(node.op, ir.PRODUCTS)}
    narrow = {
        node
        for node in products
        if isinstance(node.op, ir.Conv) and node.inputs[0].shape[-1] < _STEM_CHANNELS
    }
    past_stem, computed = _downstream(nodes, products - narrow), _downstream(nodes, products)
    inner, multiplied = _before_any(nodes, products), {node.inputs[0] for node in products}
    masks = _masks(nodes)

    def is_foreign(addend: Value) -> bool:
        """Such as a mask, which would be rounded only because it was fused."""
        return addend.node in masks or not (addend.node in computed or addend in multiplied)

    def suits(node: Node) -> bool:
        if not isinstance(node.op, (ir.Conv, ir.ConvTranspose, ir.Matmul)):
            return True
        (x, weights, *extras), epilogue = node.inputs, node.op.epilogue
        if epilogue.residual != "none" and is_foreign(extras[-1]):
            return False
        # The mask of a single sequence is fused as a bias.
        may_be_masked = isinstance(node.op, ir.Matmul) and epilogue.has_bias
        if may_be_masked and extras[0].data is None and is_foreign(extras[0]):
            return False
        is_small_head = node not in inner and node.outputs[0].shape[-1] <= _FEW
        is_short = isinstance(node.op, ir.Matmul) and x.shape[-1] <= _FEW
        keeps_weights = 1 not in operand_places(node) or _survives_half(weights)
        return keeps_weights and not (is_small_head or is_short)

    return {
        node
        for node in products & past_stem
        if all(fits_half(node.inputs[i]) for i in operand_places(node)) and suits(node)
    }


def only_read_as_half(graph: Graph, products: set[Node]) -> set[Value]:
    """Return the floats that only those products read, themselves or through carriers."""
    rounded: set[Value] = set()
    whole = set(graph.results())
    for node in reversed(graph.nodes()):
        output = node.outputs[0]
        is_passed_on = isinstance(node.op, CARRIERS) and output in rounded and output not in whole
        places = operand_places(node) if is_passed_on or node in products else ()
        for i, value in enumerate(node.inputs):
            (rounded if i in places else whole).add(value)
    return {value for value in rounded - whole if value.dtype == "float32"}
