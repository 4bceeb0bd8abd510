"""Libraries that TVM compiled."""

from __future__ import annotations

import functools
import os
from typing import Callable, Iterable

from graphrt import _core
from graphrt._device import Device, place_of
from graphrt._warnings import describe_load, quoted, warn


def _executor_options(devices: Iterable[Device]) -> tuple[tuple[tuple[int, int], ...], bool]:
    return tuple(map(place_of, devices)), os.environ.get("GRAPHRT_CUDA_GRAPH") != "0"


class Module:
    """A loaded library: compiled operators and, in a factory library, whole models."""

    def __init__(self, library: _core.Library, path: str) -> None:
        self._library = library
        self._path = path

    @property
    def model_names(self) -> list[str]:
        """The models inside. Empty if the graph and the params are files of their own."""
        return self._library.model_names

    def get_function(self, name: str, query_imports: bool = False) -> Callable[..., _core.Executor]:
        """Return a model's factory, which takes devices and returns the argument of GraphModule.

        All of a library is always searched, so `query_imports` changes nothing.
        """
        if not isinstance(name, str):
            raise _core.ArgumentTypeError(f"expected a model's name, got {name!r}")
        names = self.model_names
        if name in names:
            return functools.partial(self._create_model, names.index(name))
        found = (
            f"its models are {quoted(names)}"
            if names
            else "it holds only operators: pass it to graph_executor.create with its graph JSON"
        )
        raise _core.MissingFunctionError(f"{self._path} has no model {name!r}; {found}")

    def __getitem__(self, name: str) -> Callable[..., _core.Executor]:
        return self.get_function(name)

    def _create_model(self, index: int, *devices: Device) -> _core.Executor:
        executor, notes = self._library.create_model(index, *_executor_options(devices))
        for message in describe_load(*notes):
            warn(message)
        return executor

    def _create_executor(self, graph_json: bytes, devices: Iterable[Device]) -> _core.Executor:
        return self._library.create(graph_json, *_executor_options(devices))

    def __repr__(self) -> str:
        return f"<graphrt.runtime.Module {self._path!r}, models={self.model_names}>"


def load_module(path: str | bytes | os.PathLike[str], fmt: str = "") -> Module:
    """Load a shared library compiled by TVM 0.5 to 0.19. The file is not needed afterwards.

    A library is native code, and loading it runs it: load only files that you trust.
    Its kind is read from its contents, so `fmt` changes nothing.
    """
    try:
        encoded = os.fsencode(path)
    except TypeError:
        raise _core.ArgumentTypeError(f"expected a path, got {type(path).__name__}") from None
    if b"\0" in encoded:
        raise _core.FileError("expected the path of a library, got text with a NUL in it")
    return Module(_core.load_library(encoded), os.fsdecode(path))
