"""Makes the queries, keys and values by one product, which fills a GPU better than three do."""

from __future__ import annotations

import dataclasses

from graphrt._ir import Attention, Concat, Epilogue, Graph, Matmul, Node, Reshape, Value
from graphrt._passes.rewriting import Sweep, rewrite

_LINEAR = (Matmul(), Matmul(Epilogue(has_bias=True)))


def pack_attention(graph: Graph) -> Graph:
    return rewrite(graph, _packed)


def _projection(x: Value, sweep: Sweep) -> Node | None:
    """Return the product by constants whose columns are all of x's heads and features."""
    reshape = sweep.sole_source(x)
    if not reshape or not isinstance(reshape.op, Reshape):
        return None
    product = sweep.sole_source(reshape.inputs[0])
    if not product or product.op not in _LINEAR:
        return None
    _, weights, *bias = product.inputs
    is_constant = all(each.data is not None for each in (weights, *bias))
    return product if is_constant and weights.shape[1:] == (x.shape[2] * x.shape[3],) else None


def _packed(node: Node, sweep: Sweep) -> Value | None:
    if not isinstance(node.op, Attention) or len({x.shape for x in node.inputs[:3]}) > 1:
        return None
    products = [each for x in node.inputs[:3] if (each := _projection(x, sweep))]
    if len(products) < 3 or len({(each.op, each.inputs[0]) for each in products}) > 1:
        return None
    constants = zip(*(each.inputs[1:] for each in products))
    joined = (Concat(three[0].rank - 1)(*three) for three in constants)
    first = products[0]
    batch, length, heads, features = node.inputs[0].shape
    all_heads = Reshape((batch, length, 3 * heads, features))(
        first.op(first.inputs[0], *joined, name=first.name)
    )
    return dataclasses.replace(node.op, is_packed=True)(all_heads, *node.inputs[3:])
