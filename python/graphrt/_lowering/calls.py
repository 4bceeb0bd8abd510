"""The core's operator for each of a graph's, and its attributes as the core reads them.

A pickled executor holds these names and attributes, and every later release must read pickles. So
none may go or change its meaning, and a new attribute needs a default in the core.
tests/built/saved/lowered_1.json has all that have none.
"""

from __future__ import annotations

import dataclasses
import json
import math
from typing import Any, NamedTuple, Sequence

import numpy as np

from graphrt._graph_json import ALIAS_FUNCTION
from graphrt._ir import (
    PRODUCTS,
    Expand,
    Node,
    Reshape,
    Slice,
    Transpose,
)


class Call(NamedTuple):
    function: str
    attributes: str | None
    """None for a node whose output is its input's memory."""


ALIAS = Call(ALIAS_FUNCTION, None)


def _plain(attribute: Any) -> Any:
    if dataclasses.is_dataclass(attribute):
        fields = dataclasses.fields(attribute)
        return {
            field.name: (_bits if field.type == "float" else _plain)(getattr(attribute, field.name))
            for field in fields
        }
    if isinstance(attribute, tuple):
        return [_plain(each) for each in attribute]
    return attribute.item() if isinstance(attribute, np.generic) else attribute


def _bits(number: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.float32(number).view(np.uint32))


def _strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _strided_copy(strides: Sequence[int], offset: int = 0) -> Call:
    """Output position p is the input's element number `offset + dot(p, strides)`."""
    attributes = {"offset": int(offset), "strides": list(map(int, strides))}
    return Call("strided_copy", json.dumps(attributes))


def call_of(node: Node, is_tf32: bool = False) -> Call:
    op, shape = node.op, node.inputs[0].shape
    strides = _strides(shape)
    if isinstance(op, Reshape):
        return ALIAS
    if isinstance(op, Transpose):
        return _strided_copy([strides[axis] for axis in op.axes])
    if isinstance(op, Slice):
        offset = sum(start * stride for start, stride in zip(op.starts, strides))
        steps = (step if count > 1 else 0 for step, count in zip(op.steps, op.shape))
        return _strided_copy([a * b for a, b in zip(steps, strides)], offset * all(op.shape))
    if isinstance(op, Expand):
        kept = [stride if extent > 1 else 0 for stride, extent in zip(strides, shape)]
        return _strided_copy([0] * (len(op.shape) - len(shape)) + kept)
    attributes = _plain(op)
    if is_tf32 and isinstance(op, PRODUCTS):
        attributes["tf32"] = True
    return Call(op.kind(), json.dumps(attributes))
