"""Computes once what the graph computes several times, and keeps one of equal constants.

Other passes make those: each layer that shares a weight gets its own, scaled or laid out.
"""

from __future__ import annotations

import functools
import hashlib
from typing import Hashable, Sequence

import numpy as np

from graphrt._ir import Graph, Node, Value
from graphrt._passes.rewriting import Sweep, rewrite

# Weights are slow to compare, so only those that agree at about so many places are.
SAMPLED_ELEMENTS = 1000


def merge_duplicates(graph: Graph) -> Graph:
    by_sample: dict[Hashable, Value] = {}
    by_digest: dict[Hashable, Value] = {}
    results: dict[Hashable, Sequence[Value]] = {}

    @functools.lru_cache(maxsize=None)
    def first_with_digest(value: Value) -> Value:
        digest = hashlib.sha256(np.ascontiguousarray(value.data).data).digest()
        return by_digest.setdefault((value.type, digest), value)

    def first_equal(value: Value) -> Value:
        if value.data is None:
            return value
        sample = value.data.flat[:: value.size // SAMPLED_ELEMENTS | 1]
        alike = by_sample.setdefault((value.type, sample.tobytes()), value)
        if alike is value:
            return value
        first_with_digest(alike)
        return first_with_digest(value)

    def first_result(node: Node, _: Sweep) -> Sequence[Value]:
        inputs = tuple(map(first_equal, node.inputs))
        outputs = node.outputs if inputs == node.inputs else node.op.apply(*inputs)
        return results.setdefault((node.op, inputs), outputs)

    return rewrite(graph, first_result)
