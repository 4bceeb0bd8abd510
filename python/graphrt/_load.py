"""From any form of model to an executor."""

from __future__ import annotations

import os
import re
from typing import Mapping, Sequence

from graphrt import _core, _device
from graphrt._device import CUDA, Device, cpu, cuda, one_or_many, place_of
from graphrt._files.file import File, Kind
from graphrt._files.folder import Role
from graphrt._files.model import ModelFiles, model_files
from graphrt._graph_json import as_utf8
from graphrt._messages import quoted, warn
from graphrt.contrib.graph_executor import GraphModule, create
from graphrt.runtime.module import Module, open_module

# A graph does not mark its weights. Relay numbers them, and NNVM keeps the framework's names.
WEIGHT_NAME = re.compile(r"^(gpu_)?p\d+$|(^|[_./])(weights?|bias(es)?|kernel)($|[_./:\d])")


def _device_for(graph_json: bytes, library: Module) -> Device:
    """Older graphs do not say what they were built for, but their libraries show it."""
    if not library._library.may_use_gpu:
        return cpu()
    return cuda() if _core.read_graph(graph_json)[1] in (0, CUDA) else cpu()


def _model_name(library: Module, name: str | None) -> str:
    names = library.model_names
    if name is None and len(names) == 1:
        return names[0]
    if name in names:
        return name
    held = f"the models {quoted(names)}" if names else "no named models"
    asked = "; choose one with name=" if name is None else f", so none is called {name!r}"
    raise _core.ArgumentError(f"{library._path} holds {held}{asked}")


def _import_device_code(files: ModelFiles, library: Module) -> None:
    code = files.optional(Role.CODE)
    if code:
        library.import_module(open_module(code))


def _warn_of_absent_weights(files: ModelFiles, model: GraphModule) -> None:
    weights = [name for name in model.input_names if WEIGHT_NAME.search(name)]
    if 0 < len(weights) < model.get_num_inputs():
        warn(
            f"{files.place.name or '.'}: found no params file for {files.graph.base_name}, so "
            f"these inputs, which seem to be weights, are not set: {quoted(weights, limit=5)}. "
            "Put the model's params file there, or set them before running"
        )


def check_takes_shapes(library: File, shapes: object) -> None:
    if shapes and library.kind() is not Kind.ONNX:
        raise _core.ArgumentError(
            f"{library.name} has fixed shapes; they can be chosen only for an ONNX model"
        )


def _open_library(files: ModelFiles, shapes: Mapping[str, Sequence[int]] | None = None) -> Module:
    """Load a model's library or, if it is an ONNX file, build it."""
    check_takes_shapes(files.library, shapes)
    if files.library.kind() is Kind.ONNX:
        from graphrt._built import build_file

        return build_file(files.library, shapes)
    return open_module(files.library, files.linked)


def load_files(
    files: ModelFiles,
    device: Device | Sequence[Device] | None,
    name: str | None = None,
    optimize: bool | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> GraphModule:
    """Make an executor of files that have been found."""
    library = _open_library(files, shapes)
    if library.type_key == "cuda":
        raise files.library.error("expected a library, got CUDA code")
    # This lets go of a built model's own weights before the executor gets its copy.
    library = library._for_places(() if device is None else [*map(place_of, one_or_many(device))])
    if library._library.may_use_gpu and not library._library.cuda_code:
        _import_device_code(files, library)

    if name is not None or (library.model_names and not files.names_separate_files):
        name = _model_name(library, name)
        if device is None:
            with files.library.called("graph JSON"):
                graph_json = _core.model_graph(library._library, library.model_names.index(name))
                device = _device_for(graph_json, library)
        return GraphModule(library[name](*one_or_many(device), optimize=optimize))

    params = files.optional(Role.PARAMS)
    with files.graph.called("graph JSON"):
        graph_json = as_utf8(files.graph.read_json())
        if device is None:
            device = _device_for(graph_json, library)
        model = create(graph_json, library, device, optimize=optimize)
    if params:
        contents = params.read()
        with params.called(""):
            model.load_params(contents)
    else:
        _warn_of_absent_weights(files, model)
    return model


def load(
    path: str | bytes | os.PathLike[str],
    device: Device | str | int | Sequence[Device | str | int] | None = None,
    *,
    name: str | None = None,
    optimize: bool | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> GraphModule:
    """Load a model in any form, with its weights, ready to be called.

    `path` is a factory library, a tvmc or SageMaker Neo package, a folder, any one of a model's
    separate files, a model that graphrt built and saved, or an ONNX file, which is built with
    `shapes` as by `graphrt.build`. `device` is anything that `graphrt.device` takes, or a list of
    such; by default the model runs on the kind of device that it was built for. `name` chooses
    among the models of a library that has several. With `optimize=False` every operator runs as it
    was compiled; the default is on, unless GRAPHRT_OPTIMIZE is 0.

    TVM's library is native code, and loading it runs it: load only files that you trust.
    """
    devices = None if device is None else [_device.device(each) for each in one_or_many(device)]
    with model_files(File.given(path)) as files:
        return load_files(files, devices, name, optimize, shapes)
