"""The functions of a library, and how an executor is made from one."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, Iterable

import numpy as np

from graphrt import _core
from graphrt._device import CPU, Device, place_of
from graphrt._graph_json import as_utf8, decode_graph
from graphrt._messages import describe_load, described, quoted, warn
from graphrt.runtime._host import FunctionHost
from graphrt.runtime.executor import ExecutorModule, Origin

if TYPE_CHECKING:
    from graphrt.runtime.module import Module


def _options(optimize: bool | None, shows_values: bool) -> tuple[bool, bool]:
    return _core.optimizes_by_default() if optimize is None else optimize, shows_values


def _wrap(
    module: Module,
    executor: _core.Executor,
    graph_json: bytes,
    places: tuple[tuple[int, int], ...],
    options: tuple[bool, bool],
) -> ExecutorModule:
    module._warn_of_changed_code()
    try:
        module._library.check_calls(executor.device[0] != CPU)
    except _core.MissingFunctionError as missing:
        # Only a warning: the code may be another model's, and a function may yet be registered.
        warn(str(missing))
    origin = Origin(module._path, module._imports, graph_json, places, *options)
    return ExecutorModule(executor, origin)


def create_executor(
    module: Module,
    graph_json: object,
    devices: Iterable[Device],
    *,
    optimize: bool | None = None,
    shows_values: bool = False,
) -> ExecutorModule:
    """Make an executor, without weights, from a graph's JSON and its library.

    With `shows_values`, every node's outputs are whole, and lie where the graph says.
    """
    if not getattr(module, "_has_operators", False):
        raise _core.ArgumentTypeError(
            f"expected a library from runtime.load_module, got {described(module)}"
        )
    places = tuple(map(place_of, devices))
    options = _options(optimize, shows_values)
    graph = as_utf8(graph_json)
    return _wrap(module, module._library.create(graph, places, options), graph, places, options)


def _create_model(
    module: Module,
    index: int,
    *devices: Device,
    optimize: bool | None = None,
    shows_values: bool = False,
) -> ExecutorModule:
    places = tuple(map(place_of, devices))
    options = _options(optimize, shows_values)
    module = module._for_places(places)
    executor, notes = module._library.create_model(index, places, options)
    wrapped = _wrap(module, executor, _core.model_graph(module._library, index), places, options)
    for message in describe_load(*notes):
        warn(message)
    return wrapped


def call_function(module: Module | None, name: str, *args: Any) -> None:
    """Call a function of a library, or a global one of the core."""
    _core.call_function(module._library if module else None, name, tuple(map(_as_packed, args)))
    if module:
        module._warn_of_changed_code()


def _as_packed(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _model_index(module: Module, name: str) -> int:
    names = module.model_names
    if name in names:
        return names.index(name)
    found = (
        f"its models are {quoted(names)}"
        if names
        else "it has no models: if it holds a model's operators, pass it to graph_executor.create "
        "with the graph JSON"
    )
    raise _core.MissingFunctionError(f"{module._path} has no model or function {name!r}; {found}")


class _WithoutWeights(FunctionHost):
    """The models of a library, for executors that will share another's weights."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def _find_function(self, name: str) -> Callable[..., Any]:
        return functools.partial(self._create, _model_index(self._module, name))

    def _create(self, index: int, *devices: Device, optimize: bool | None = None) -> ExecutorModule:
        module = self._module._for_places(tuple(map(place_of, devices)))
        graph = _core.model_graph(module._library, index)
        return create_executor(module, graph, devices, optimize=optimize)


# What a factory library offers besides its models. Those that name no model take the first.
_FACTORY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "get_graph_json": lambda module: decode_graph(_core.model_graph(module._library, 0)),
    "get_graph_params": lambda module: _core.model_params(module._library, 0),
    "debug_create": lambda module, name, *devices: _create_model(
        module, _model_index(module, name), *devices, shows_values=True
    ),
    "cuda_graph_create": lambda module, *devices: _create_model(module, 0, *devices),
    "remove_params": _WithoutWeights,
}


def find_function(module: Module, name: str) -> Callable[..., Any]:
    """Return a function of a library: a model's factory, or compiled code."""
    names = module.model_names
    if name not in names:
        if names and name in _FACTORY_FUNCTIONS:
            return functools.partial(_FACTORY_FUNCTIONS[name], module)
        if "\0" not in name and _core.has_function(module._library, name):
            return functools.partial(call_function, module, name)
    return functools.partial(_create_model, module, _model_index(module, name))
