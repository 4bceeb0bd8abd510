"""A built model, as a library like those that TVM compiled."""

from __future__ import annotations

import os
from typing import Any, Sequence

from graphrt import _core
from graphrt._built import container
from graphrt._built.model import BuiltModel
from graphrt._device import CUDA
from graphrt._files.destination import Destination
from graphrt._files.file import LIBRARY_SUFFIXES, File, Kind
from graphrt._lowering import Lowered, codeless_library, lower
from graphrt._messages import warn
from graphrt._passes import lay_out_for_cpu, lay_out_for_gpu
from graphrt.runtime.module import Module


class BuiltLibrary(Module):
    """What `graphrt.build` returns: a factory library with one model, which can be saved."""

    _is_for_gpu = False
    """Whose graph and weights it shows to a caller that names no device."""

    def __init__(self, model: BuiltModel, path: str) -> None:
        self._model = model
        self._path = path
        self._imports = []
        self._layouts: dict[bool, Module] = {}

    def lowered(self, is_for_gpu: bool = False) -> Lowered:
        """Return the graph and the weights as that kind of device runs them."""
        graph, precision = self._model.graph, self._model.precision
        if not is_for_gpu:
            return lower(lay_out_for_cpu(graph))
        # With the same names, the other layout's weights would be taken for these.
        return lower(lay_out_for_gpu(graph, precision == "fp16"), precision == "tf32", "gpu_p")

    def _laid_out(self, is_for_gpu: bool) -> Module:
        """Made at first need, so that building and saving cost no second copy of the weights."""
        if is_for_gpu not in self._layouts:
            library = codeless_library(self.lowered(is_for_gpu), self._path, self._model.name)
            self._layouts.setdefault(is_for_gpu, library)
        return self._layouts[is_for_gpu]

    @property
    def _library(self) -> _core.Library:  # type: ignore[override]
        return self._laid_out(self._is_for_gpu)._library

    def _for_places(self, places: Sequence[tuple[int, int]]) -> Module:
        return self._laid_out(bool(places) and places[0][0] == CUDA)

    @property
    def model_names(self) -> list[str]:
        return [self._model.name]

    @property
    def precision(self) -> str:
        """What it was built with: "fp32", "tf32" or "fp16". The CPU always computes in float32."""
        return self._model.precision

    def export_library(
        self, file_name: str | os.PathLike[str], fcompile: Any = None, *more: Any, **options: Any
    ) -> None:
        """Save the model as one file of data, whole or not at all. `.grt` is its usual suffix.

        Nothing is compiled, so TVM's other arguments change nothing.
        """
        destination = Destination(File.given(file_name).path)
        if os.path.exists(destination.file.path) and destination.file.kind() is Kind.ONNX:
            raise destination.file.error("will not overwrite it, as it is an ONNX model")
        if destination.file.path.endswith(LIBRARY_SUFFIXES):
            warn(
                f"{destination.file.name} is saved in graphrt's own format, whatever its name: "
                "graphrt loads it, but TVM cannot read it"
            )
        with destination.writing() as path, open(path, "wb") as file:
            file.writelines(container.pieces_of(self._model))

    def __getstate__(self) -> dict[str, Any]:
        file = b"".join(container.pieces_of(self._model))
        return {"path": self._path, "file": file, "is_for_gpu": self._is_for_gpu}

    def __setstate__(self, state: dict[str, Any]) -> None:
        BuiltLibrary.__init__(self, container.read(state["file"]), state["path"])
        self._is_for_gpu = state.get("is_for_gpu", False)


def open_saved(file: File) -> BuiltLibrary:
    """Load what `export_library` wrote."""
    with file.open() as stream, file.failing_as("read the file"), file.called(""):
        size = os.fstat(stream.fileno()).st_size
        container.check_header(stream.read(container.HEADER.size), size)
        stream.seek(0)
        return BuiltLibrary(container.read(stream.read(size)), file.name)
