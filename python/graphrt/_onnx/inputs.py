"""A model's inputs, with the shapes that the caller gives for symbolic ones."""

from __future__ import annotations

import math
import operator
from typing import Mapping, Sequence, Union

from onnx import GraphProto, ValueInfoProto

from graphrt import _core
from graphrt._ir.graph import Ints
from graphrt._messages import described, quoted

_Declared = Sequence[Union[int, str]]
_UNNAMED = "?"
_MOST_ELEMENTS = 1 << 40  # No model may take more bytes.


def true_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """Old files also list the weights, which are constants here."""
    weights = {each.name for each in graph.initializer}
    return [each for each in graph.input if each.name not in weights]


def declared_shape(info: ValueInfoProto) -> _Declared | None:
    """Return each axis's extent or symbol, or None if not even the rank is stated."""
    tensor = info.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else axis.dim_param or _UNNAMED
        for axis in tensor.shape.dim
    ]


def _text(shape: _Declared) -> str:
    return f"[{', '.join(map(str, shape))}]"


def _given_shape(name: str, given: Sequence[int], declared: _Declared | None) -> Ints:
    try:
        shape = tuple(map(operator.index, given))
    except TypeError:
        message = f"shapes: expected integers for {name!r}, got {described(given)}"
        raise _core.ArgumentTypeError(message) from None
    if min(shape, default=0) < 0:
        raise _core.ArgumentError(f"shapes: {name!r} has a negative extent in {_text(shape)}")
    if math.prod(shape) > _MOST_ELEMENTS:
        raise _core.ArgumentError(f"shapes: {name!r} would be too large with {_text(shape)}")
    if declared is not None and (
        len(shape) != len(declared)
        or any(isinstance(fixed, int) and fixed != n for fixed, n in zip(declared, shape))
    ):
        raise _core.ArgumentError(
            f"shapes: {name!r} cannot be {_text(shape)}, as the model has {_text(declared)}"
        )
    return shape


def _symbols(
    declared: Mapping[str, _Declared | None], shapes: Mapping[str, Ints]
) -> dict[str, int]:
    """Return the symbols to which the shapes give one meaning."""
    meanings: dict[str, set[int]] = {}
    for name, shape in shapes.items():
        for symbol, extent in zip(declared[name] or (), shape):
            if isinstance(symbol, str) and symbol not in (_UNNAMED, "None"):
                meanings.setdefault(symbol, set()).add(extent)
    return {symbol: extents.pop() for symbol, extents in meanings.items() if len(extents) == 1}


def _missing_shapes(missing: Mapping[str, _Declared | None]) -> _core.ArgumentError:
    facts, examples = [], []
    for name, shape in missing.items():
        facts.append(f"{name!r} has {'none' if shape is None else _text(shape)}")
        axes = ["..."] if shape is None else [f"<{n}>" if isinstance(n, str) else n for n in shape]
        examples.append(f"{name!r}: {_text(axes)}")
    return _core.ArgumentError(
        f"inputs need fixed shapes, but {' and '.join(facts)}: "
        f"pass shapes={{{', '.join(examples)}}}, with your numbers"
    )


def input_shapes(graph: GraphProto, shapes: Mapping[str, Sequence[int]] | None) -> dict[str, Ints]:
    """A symbol that `shapes` fixes in one input is fixed in the others too."""
    if shapes is not None and not isinstance(shapes, Mapping):
        raise _core.ArgumentTypeError(f"shapes: expected a dict by name, got {described(shapes)}")
    tensors = [each for each in true_inputs(graph) if each.type.HasField("tensor_type")]
    declared = {each.name: declared_shape(each) for each in tensors}
    unknown = [name for name in shapes or () if name not in declared]
    if unknown:
        raise _core.ArgumentError(
            f"shapes: the model has no input {quoted(unknown)}. Its inputs are {quoted(declared)}"
        )
    found = {
        name: _given_shape(name, each, declared[name]) for name, each in (shapes or {}).items()
    }
    symbols = _symbols(declared, found)
    missing: dict[str, _Declared | None] = {}
    for name, shape in declared.items():
        if name in found:
            continue
        axes = [symbols.get(n, n) if isinstance(n, str) else n for n in shape or ()]
        found[name] = tuple(n for n in axes if isinstance(n, int))
        if shape is None or len(found[name]) < len(axes):
            missing[name] = shape and axes
    if missing:
        raise _missing_shapes(missing)
    return found
