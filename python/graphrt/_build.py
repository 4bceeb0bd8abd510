"""From an ONNX model to a library."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from graphrt.compat._members import refuses_tvm_build

if TYPE_CHECKING:
    from graphrt._built import BuiltLibrary


@refuses_tvm_build
def build(
    model: str | os.PathLike[str] | bytes | Any,
    shapes: Mapping[str, Sequence[int]] | None = None,
    precision: str = "fp32",
) -> BuiltLibrary:
    """Make a library of an ONNX model: a path, an `onnx.ModelProto`, or the bytes of one.

    Use it like one from `load_module`, or save it with `export_library`.
    `shapes` gives the whole shape, by name, of each input that has a symbolic extent. `precision`
    is "fp32", "tf32" or "fp16", and says how a GPU multiplies. The CPU always uses float32.

    It needs the `onnx` package, which a saved model does not.
    """
    from graphrt._built import build_model

    return build_model(model, shapes, precision)
