"""Relay's names for the steps from an ONNX model to a library, over those of `graphrt.build`."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from graphrt import _core, _device, nd
from graphrt._built import IN_MEMORY, BuiltLibrary, BuiltModel, import_any
from graphrt._ir import Graph, InvalidNodeError, Value, constant
from graphrt._messages import described, quoted
from graphrt._passes import optimize
from graphrt._passes.rewriting import rewrite
from graphrt.compat._members import accepts_ctx
from graphrt.compat._names import COMPILER
from graphrt.compat.target import Target

if TYPE_CHECKING:
    from graphrt.runtime.executor import ExecutorModule

_EXECUTOR_KINDS = ("graph", "debug", "vm", "aot")


@dataclasses.dataclass(repr=False)
class IRModule:
    """An imported model. It also stands for its one function, "main"."""

    graph: Graph
    precision: str = "fp32"

    def _check_name(self, name: object) -> None:
        if name != "main":
            raise _core.ArgumentError(f"expected 'main', the only function, got {described(name)}")

    def __getitem__(self, name: str) -> IRModule:
        self._check_name(name)
        return self

    def __setitem__(self, name: str, function: IRModule) -> None:
        self._check_name(name)
        vars(self).update(vars(_imported(function, "IRModule")))

    def astext(self, show_meta_data: bool = True, annotate: Any = None) -> str:
        """List the nodes."""
        return "\n".join([repr(self), *map(repr, self.graph.nodes())])

    def __repr__(self) -> str:
        def listed(ports: Iterable[tuple[str, Value]]) -> str:
            return ", ".join(f"{name!r} {value.dtype} {value.shape}" for name, value in ports)

        inputs = listed((value.name, value) for value in self.graph.inputs)
        return f"<ONNX model: {inputs} -> {listed(each[:2] for each in self.graph.outputs)}>"


def _imported(mod: object, user: str) -> IRModule:
    if not isinstance(mod, IRModule):
        raise _core.UnsupportedError(
            f"expected a model from relay.frontend.from_onnx, got {described(mod)}. For any other, "
            f"tvm.{user} {COMPILER}"
        )
    return mod


def _is_dtype(given: Any, dtype: str) -> bool:
    try:
        return bool(np.dtype(given) == dtype)
    except (TypeError, ValueError):  # TVM has dtypes that NumPy lacks, such as bfloat16.
        return False


def from_onnx(
    model: Any,
    shape: Mapping[str, Sequence[int]] | None = None,
    dtype: str | Mapping[str, str] = "float32",
    *more: Any,
    **options: Any,
) -> tuple[IRModule, dict[str, nd.NDArray]]:
    """Return the model, with its weights inside, and no params.

    As in TVM, `dtype` counts only as a dict. It must then agree with the model.
    """
    graph, _ = import_any(model, shape)
    dtypes = dtype if isinstance(dtype, Mapping) else {}
    for value in graph.inputs:
        if not _is_dtype(dtypes.get(value.name, value.dtype), value.dtype):
            raise _core.UnsupportedError(
                f"input {value.name!r} is {value.dtype} in the model, and cannot be made "
                f"{dtypes[value.name]}; leave dtype out, or export the model with that dtype"
            )
    return IRModule(graph), {}


def _weight(place: Value, given: Any) -> Value:
    try:
        weight = constant(np.array(given), place.dtype)
    except (TypeError, ValueError):
        message = f"params: expected an array for {place.name!r}, got {described(given)}"
        raise _core.ArgumentTypeError(message) from None
    if weight.shape != place.shape:
        raise _core.ArgumentError(
            f"params: expected {place.name!r} to have shape {place.shape}, got {weight.shape}"
        )
    return weight


def bind_params_by_name(func: IRModule, params: Mapping[str, Any] | None) -> IRModule:
    """Make weights of the inputs that `params` names. As in TVM, other names are skipped."""
    graph = _imported(func, "relay.build_module.bind_params_by_name").graph
    if params is not None and not isinstance(params, Mapping):
        raise _core.ArgumentTypeError(f"params: expected a dict by name, got {described(params)}")
    new = {v: _weight(v, params[v.name]) for v in graph.inputs if params and v.name in params}
    if not new:
        return func
    try:
        return IRModule(rewrite(graph, given=new), func.precision)
    except InvalidNodeError as error:
        raise _core.ArgumentError(f"params: the model cannot take them: {error}") from None


class Pass:
    """Any of the passes that keep a model's results. Building does that work, so it does none."""

    def __init__(self, *settings: Any, **options: Any) -> None:
        pass

    def __call__(self, mod: IRModule) -> IRModule:
        return _imported(mod, "relay.transform")


class ToMixedPrecision(Pass):
    """Sets the precision "fp16". Inputs and outputs keep their dtypes."""

    def __init__(self, mixed_precision_type: str = "float16", missing_op_mode: int = 1) -> None:
        if mixed_precision_type != "float16":
            raise _core.UnsupportedError(
                f"expected 'float16' as mixed_precision_type, got {described(mixed_precision_type)}"
            )

    def __call__(self, mod: IRModule) -> IRModule:
        return IRModule(super().__call__(mod).graph, "fp16")


class Sequential(Pass):
    def __init__(self, passes: Iterable[Pass] | None = None, *more: Any, **options: Any) -> None:
        self.passes = list(passes or ())

    def __call__(self, mod: IRModule) -> IRModule:
        for each in self.passes:
            mod = each(mod)
        return mod


class Factory(BuiltLibrary):
    """What `relay.build` returns. As before TVM 0.7, it also unpacks as graph, lib and params."""

    def get_graph_json(self) -> str:
        return str(self["get_graph_json"]())

    def get_params(self) -> dict[str, nd.NDArray]:
        return dict(self["get_graph_params"]())

    def get_lib(self) -> Factory:
        return self

    get_json = get_executor_config = get_graph_json
    graph_json = property(get_graph_json)
    params = property(get_params)
    lib = module = property(get_lib)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.get_graph_json(), self, self.get_params()))


def _names_a_gpu(target: Any) -> bool:
    """A dict without a "kind" has a target for each type of device."""
    is_several = isinstance(target, Mapping) and "kind" not in target
    targets = target.values() if is_several else target if isinstance(target, list) else [target]
    given = (each or Target.current() or "llvm" for each in targets)
    return any(Target(each).kind.device_type == _device.CUDA for each in given)


def build(
    ir_mod: IRModule | None = None,
    target: Any = None,
    target_host: Any = None,
    *more: Any,
    params: Mapping[str, Any] | None = None,
    mod_name: str = "default",
    **options: Any,
) -> Factory:
    """Make a library for every device. The target only chooses the graph that it unpacks to.

    Older TVMs called the model `mod` or `func`, and took `params` and `mod_name` after the host.
    """
    mod = _imported(ir_mod or options.get("mod") or options.get("func"), "relay.build")
    params = next((each for each in more if isinstance(each, Mapping)), params)
    mod_name = next((each for each in more if isinstance(each, str)), mod_name)
    if not isinstance(mod_name, str):
        raise _core.ArgumentTypeError(f"expected a str as mod_name, got {described(mod_name)}")
    graph = optimize(bind_params_by_name(mod, params).graph)
    factory = Factory(BuiltModel(graph, mod.precision, mod_name), IN_MEMORY)
    factory._is_for_gpu = _names_a_gpu(target)
    return factory


@dataclasses.dataclass
class Executor:
    """What `create_executor` returns."""

    mod: IRModule | None
    device: _device.Device
    params: Mapping[str, Any] | None

    def evaluate(self, expr: IRModule | None = None) -> Callable[..., Any]:
        """Return a function from the inputs to a new NDArray, or to a list of several."""
        model: ExecutorModule = build(expr or self.mod, params=self.params)["default"](self.device)

        def run(*args: Any, **inputs: Any) -> Any:
            outputs = [nd.array(output) for output in model(*args, **inputs)]
            return outputs[0] if len(outputs) == 1 else outputs

        return run


@accepts_ctx
def create_executor(
    kind: str = "debug",
    mod: IRModule | None = None,
    device: _device.Device | None = None,
    target: Any = "llvm",
    params: Mapping[str, Any] | None = None,
) -> Executor:
    """Every `kind` gives the same executor."""
    if kind not in _EXECUTOR_KINDS:
        raise _core.ArgumentError(
            f"expected one of {quoted(_EXECUTOR_KINDS)} as kind, got {described(kind)}"
        )
    return Executor(mod, device or _device.device(target), params)
