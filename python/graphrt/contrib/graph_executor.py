"""Run a compiled graph: `set_input`, `run`, `get_output`."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Iterable, Mapping, Sequence

from graphrt import _core
from graphrt._device import CPU, Device, place_of
from graphrt._warnings import describe_load, quoted, warn
from graphrt.nd import NDArray, adopt, is_reshaped
from graphrt.runtime.benchmark import BenchmarkResult, measure
from graphrt.runtime.module import Module

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = ["GraphModule", "create"]


def create(
    graph_json_str: str | bytes, libmod: Module, device: Device | Sequence[Device]
) -> GraphModule:
    """Make an executor from a graph's JSON text and its library.

    A graph that uses both the CPU and a GPU takes a list of the two devices.
    """
    if not isinstance(libmod, Module):
        raise _core.ArgumentTypeError(
            f"expected a library from runtime.load_module, got {type(libmod).__name__}"
        )
    if isinstance(graph_json_str, str):
        graph_json_str = graph_json_str.encode(errors="surrogatepass")
    if not isinstance(graph_json_str, (bytes, bytearray)):
        raise _core.ArgumentTypeError(
            f"expected the graph's JSON as str or bytes, got {type(graph_json_str).__name__}"
        )
    devices: Sequence[Any] = device if isinstance(device, (list, tuple)) else [device]
    return GraphModule(libmod._create_executor(bytes(graph_json_str), devices))


class _Ports:
    """The inputs or the outputs of a graph, by index and by name."""

    def __init__(self, kind: str, ports: Sequence[tuple[str, NDArray]]) -> None:
        self.kind = kind
        self.names = [name for name, _ in ports]
        self.arrays = [array for _, array in ports]
        self.indices = {name: index for index, name in reversed(list(enumerate(self.names)))}

    def index(self, key: Any) -> int:
        if isinstance(key, str):
            if key not in self.indices:
                raise _core.ArgumentError(
                    f"unknown {self.kind} {key!r}; the {self.kind}s are {quoted(self.names)}"
                )
            return self.indices[key]
        try:
            index = operator.index(key)
        except TypeError:
            raise _core.ArgumentTypeError(
                f"expected an {self.kind}'s name or index, got {type(key).__name__}"
            ) from None
        if not 0 <= index < len(self.names):
            raise _core.OutOfRangeError(
                f"there is no {self.kind} {index}; expected 0 to {len(self.names) - 1}, "
                f"for {quoted(self.names)}"
            )
        return index

    def fetch(self, key: Any, out: NDArray | None) -> NDArray:
        array = self.arrays[self.index(key)]
        if out is None:
            return array
        if not isinstance(out, NDArray):
            raise _core.ArgumentTypeError(f"expected an NDArray as out, got {type(out).__name__}")
        if out.dtype != array.dtype or out.shape != array.shape:
            error = _core.ArgumentError if out.dtype == array.dtype else _core.ArgumentTypeError
            raise error(
                f"{self.kind} {key!r}: expected out to be {array.dtype} {array.shape}, "
                f"got {out.dtype} {out.shape}"
            )
        return out.copyfrom(array)


class GraphModule:
    """An executor: one instance of a model, with its own inputs, weights and outputs.

    Make one with `create`, or with `GraphModule(lib["default"](device))`. Calls from several
    threads take turns; only `m(...)` keeps its inputs and outputs together.
    """

    def __init__(self, module: _core.Executor) -> None:
        if not isinstance(module, _core.Executor):
            raise _core.ArgumentTypeError(
                f'expected the result of lib["default"](device), got {type(module).__name__}'
            )
        self.module = module
        self._inputs = _Ports("input", module.inputs)
        self._outputs = _Ports("output", module.outputs)
        for index, name in enumerate(self._outputs.names):  # as late versions of TVM name them
            self._outputs.indices.setdefault(f"{name}:{index}", index)
        self._has_run = False
        self._warned: set[str] = set()

    def set_input(self, key: int | str | None = None, value: Any = None, **params: Any) -> None:
        """Copy in one input by name or index, and any number by keyword.

        An NDArray or a GPU tensor needs the input's dtype and size. Anything else needs its shape,
        and is cast to its dtype. If one value is wrong, none is copied. An unknown `key` is an
        error; an unknown keyword is skipped with a warning.
        """
        if key is None and value is not None:
            raise _core.ArgumentError("expected an input's name or index with the value, got None")
        pairs = [] if key is None else [(self._inputs.index(key), adopt(value))]
        if params:
            pairs += self._known_inputs(params)
        self.module.feed(pairs)
        self._warn_of_reshapes(pairs)

    def load_params(self, params_bytes: bytes | bytearray | memoryview) -> None:
        """Copy in the weights of a params file. If one is wrong, none is copied."""
        for message in describe_load(*self.module.load_params(params_bytes)):
            self._warn_once(message)

    def run(self, **input_dict: Any) -> None:
        """Set any inputs given, and run the graph. GPU work is queued, not waited for."""
        if input_dict:
            pairs = self._known_inputs(input_dict)
            self.module.feed(pairs)
            self._warn_of_reshapes(pairs)
        if not self._has_run:
            self._has_run = True
            states = self.module.input_states
            unset = [n for n, s in zip(self._inputs.names, states) if s == _core.INPUT_UNSET]
            if unset:
                warn(f"running with zeros for inputs that were never set: {quoted(unset)}")
        self.module.run()

    def get_output(self, index: int | str, out: NDArray | None = None) -> NDArray:
        """Return a view of an output, which the next run overwrites, or copy it into `out`."""
        return self._outputs.fetch(index, out)

    def get_input(self, index: int | str, out: NDArray | None = None) -> NDArray | None:
        """Return a view of an input or a weight, or copy it into `out`.

        As in TVM, an unknown name gives None, unless there is an `out` to fill.
        """
        if out is None and isinstance(index, str) and index not in self._inputs.indices:
            return None
        return self._inputs.fetch(index, out)

    def get_input_index(self, name: str) -> int:
        """Return the index of an input or a weight, or -1 if there is none of that name."""
        return self._inputs.indices.get(name, -1)

    def get_num_inputs(self) -> int:
        """Count the inputs, weights included."""
        return len(self._inputs.names)

    def get_num_outputs(self) -> int:
        """Count the outputs."""
        return len(self._outputs.names)

    @property
    def input_names(self) -> list[str]:
        """The inputs that no weight has been loaded into, in the order that `m(...)` takes them."""
        states = self.module.input_states
        return [n for n, s in zip(self._inputs.names, states) if s != _core.INPUT_WEIGHT]

    @property
    def is_replayed(self) -> bool:
        """Whether each run is now one CUDA graph launch. The first run is what records it."""
        return self.module.replay[0]

    @property
    def replay_blocker(self) -> str | None:
        """Why runs will not be replayed, or None if nothing is known to prevent it."""
        return self.module.replay[1] or None

    def __call__(self, /, *args: Any, **inputs: Any) -> list[npt.NDArray[Any]]:
        """Run on the given inputs and return new NumPy arrays, all as one step.

        Every input must be given, unless it is a weight or was set with `set_input`.
        """
        states = self.module.input_states
        free = [index for index, state in enumerate(states) if state != _core.INPUT_WEIGHT]
        if len(args) > len(free):
            raise _core.ArgumentError(
                f"expected at most {len(free)} inputs ({quoted(self.input_names)}), got {len(args)}"
            )
        given = dict(zip(free, args))
        for name, value in inputs.items():
            index = self._inputs.index(name)
            if index in given:
                raise _core.ArgumentError(f"input {name!r} was given twice")
            given[index] = value
        missing = [i for i in free if i not in given and states[i] != _core.INPUT_SET]
        if missing:
            names = quoted(self._inputs.names[index] for index in missing)
            raise _core.ArgumentError(f"missing inputs: {names}; pass them, or load them as params")
        pairs = [(index, adopt(value)) for index, value in given.items()]
        outputs = self.module.call(pairs)
        self._warn_of_reshapes(pairs)
        return outputs

    def benchmark(
        self,
        device: Device,
        func_name: str = "run",
        repeat: int = 5,
        number: int = 5,
        min_repeat_ms: float | None = None,
        limit_zero_time_iterations: int = 100,
        end_to_end: bool = False,
        cooldown_interval_ms: float = 0,
        repeats_to_cooldown: int = 1,
        **kwargs: Any,
    ) -> BenchmarkResult:
        """Time `repeat` batches of `number` runs, waiting for the model's device after each batch.

        `number` grows until a batch takes `min_repeat_ms`. Keywords are inputs; with `end_to_end`,
        each run also copies them in and all the outputs out. The clock never reads zero, so
        `limit_zero_time_iterations` changes nothing.
        """
        if func_name != "run":
            raise _core.MissingFunctionError(f"expected 'run' as func_name, got {func_name!r}")
        own_device = Device(*self.module.device)
        if place_of(device)[0] != CPU and device != own_device:
            raise _core.ArgumentError(f"expected the model's device, {own_device}, got {device}")
        pairs = self._known_inputs(kwargs)
        self.module.feed(pairs)
        return measure(
            (lambda: self.module.call(pairs)) if end_to_end else self.run,
            own_device,
            repeat=repeat,
            number=number,
            min_repeat_ms=min_repeat_ms or 0,
            cooldown_interval_ms=cooldown_interval_ms,
            repeats_to_cooldown=repeats_to_cooldown,
        )

    def _known_inputs(self, values: Mapping[str, Any]) -> list[tuple[int, Any]]:
        indices = self._inputs.indices
        skipped = [name for name in values if name not in indices]
        for message in describe_load(quoted(skipped), ""):
            self._warn_once(message)
        return [(indices[name], adopt(value)) for name, value in values.items() if name in indices]

    def _warn_of_reshapes(self, pairs: Iterable[tuple[int, Any]]) -> None:
        for index, value in pairs:
            target = self._inputs.arrays[index]
            if is_reshaped(target, value):
                self._warn_once(
                    f"input {self._inputs.names[index]!r} has shape {target.shape}, but was given "
                    f"{value.shape}; the values were copied in row-major order"
                )

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)
