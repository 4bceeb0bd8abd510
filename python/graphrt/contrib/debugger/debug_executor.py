"""An executor that times each operator, and gives the tensors between them."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import tempfile
from pathlib import Path
from typing import Any, Sequence

from graphrt import _core
from graphrt._device import Device, one_or_many
from graphrt._messages import described, quoted
from graphrt.contrib import graph_executor
from graphrt.contrib.debugger.debug_result import DebugResult, Node
from graphrt.nd import NDArray
from graphrt.runtime._functions import create_executor
from graphrt.runtime.benchmark import BenchmarkResult, Schedule
from graphrt.runtime.executor import ExecutorModule
from graphrt.runtime.module import Module
from graphrt.runtime.profiling import Report

__all__ = ["GraphModuleDebug", "create"]


def create(
    graph_json_str: str | bytes,
    libmod: Module,
    device: Device | Sequence[Device],
    dump_root: str | os.PathLike[str] | None = None,
    *,
    optimize: bool | None = None,
) -> GraphModuleDebug:
    """Make a debug executor. A factory library's weights are loaded into it."""
    module = create_with_weights(graph_json_str, libmod, device, optimize)
    return GraphModuleDebug(module, device, graph_json_str, dump_root)


def create_with_weights(
    graph_json_str: str | bytes,
    libmod: Module,
    device: Device | Sequence[Device],
    optimize: bool | None = None,
) -> ExecutorModule:
    """Make the executor that a debug executor wraps."""
    devices = one_or_many(device)
    module = create_executor(libmod, graph_json_str, devices, optimize=optimize, shows_values=True)
    if libmod.model_names:
        params = libmod["get_graph_params"]()
        module._feed([], {k: v for k, v in params.items() if module.get_input_index(k) >= 0})
    return module


class GraphModuleDebug(graph_executor.GraphModule):
    """A GraphModule whose `run` also prints a table of times, and dumps a trace and all tensors.

    Nodes are numbered as in the graph JSON, inputs included. Timing repeats each operator, so a
    graph that keeps state is advanced many times.
    """

    def __init__(
        self,
        module: ExecutorModule,
        device: Device | Sequence[Device],
        graph_json_str: str | bytes,
        dump_root: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(module)
        self._device = Device(*self._executor.device)
        # Not `graph_json_str`: a built model has another graph on each kind of device.
        self._dump_into(dump_root)

    def _dump_into(self, dump_root: str | os.PathLike[str] | None) -> None:
        self._is_root_ours = not (dump_root and os.path.exists(dump_root))
        self._dump_root = Path(dump_root or tempfile.mkdtemp(prefix="tvmdbg_"))
        name = str(self._device).upper().replace("(", "_").rstrip(")")
        self._dump_path = self._dump_root / f"_tvmdbg_device_{name}"
        self.debug_datum = DebugResult(self._graph_json(), self._dump_path)
        self._nodes = self.debug_datum.nodes

    def __setstate__(self, state: tuple[Any, dict[str, Any]]) -> None:
        """A copy dumps into a folder of its own, which its `exit` may remove."""
        super().__setstate__(state)
        self._dump_into(None)

    def run(  # type: ignore[override]
        self,
        number: int = 10,
        repeat: int = 1,
        min_repeat_ms: float = 1,
        limit_zero_time_iterations: int = 100,
        cooldown_interval_ms: float = 0,
        repeats_to_cooldown: int = 1,
        sort_by_time: bool = True,
        **input_dict: Any,
    ) -> None:
        """Set any inputs given, time each node, and then run the graph and keep every tensor."""
        self._feed([], input_dict)
        schedule = Schedule(
            number, repeat, min_repeat_ms, cooldown_interval_ms, repeats_to_cooldown
        )
        times = self._time_all(schedule)
        tensors = []
        for node in self._nodes:
            self._executor.run_nodes(node.step, node.end_step, 1)
            tensors += [self._executor.copy_value(value) for value in node.values]
        self.debug_datum.update(times, tensors)
        self.debug_datum.display_debug_result(sort_by_time)

    def debug_get_output(self, node: int | str, out: NDArray | None = None) -> NDArray:
        """Run the graph as far as a node, and return a copy of its first output."""
        found = self._node(node)
        self._run_until(found.end_step)
        result = self._executor.copy_value(found.values[0])
        return result if out is None else result.copyto(out)

    def run_individual(
        self,
        number: int,
        repeat: int = 1,
        min_repeat_ms: float = 0,
        limit_zero_time_iterations: int = 100,
        cooldown_interval_ms: float = 0,
        repeats_to_cooldown: int = 1,
    ) -> list[list[float]]:
        """Return each node's seconds per call, for each repeat. An input takes 0."""
        schedule = Schedule(
            number, repeat, min_repeat_ms, cooldown_interval_ms, repeats_to_cooldown
        )
        return self._time_all(schedule)

    def run_individual_node(
        self,
        index: int,
        number: int = 10,
        repeat: int = 1,
        min_repeat_ms: float = 0,
        limit_zero_time_iterations: int = 100,
        cooldown_interval_ms: float = 0,
        repeats_to_cooldown: int = 1,
    ) -> BenchmarkResult:
        """Time one node, on the tensors that the nodes before it give."""
        schedule = Schedule(
            number, repeat, min_repeat_ms, cooldown_interval_ms, repeats_to_cooldown
        )
        node = self._node(index)
        self._run_until(node.step)
        return self._time(node, schedule)

    def profile(self, collectors: Any = None, *, runs: int = 10, **input_dict: Any) -> Report:
        """Set any inputs given, and return a report of each operator's time."""
        if collectors:
            raise _core.UnsupportedError("graphrt measures time only; pass no collectors")
        return super().profile(runs=runs, **input_dict)

    def exit(self) -> None:
        """Remove the dumps, and the folders that were made for them if nothing else is there."""
        self.debug_datum.remove_files()
        with contextlib.suppress(OSError):
            self._dump_path.rmdir()
            if self._is_root_ours:
                self._dump_root.rmdir()

    def _node(self, key: int | str) -> Node:
        if isinstance(key, str):
            for node in self._nodes:
                if node.name == key:
                    return node
            raise _core.MissingFunctionError(
                f"there is no node {key!r}; the nodes are {quoted(n.name for n in self._nodes)}"
            )
        if not hasattr(key, "__index__"):
            raise _core.ArgumentTypeError(f"expected a node's name or index, got {described(key)}")
        if not 0 <= key < len(self._nodes):
            raise _core.OutOfRangeError(
                f"there is no node {key}; expected 0 to {len(self._nodes) - 1}"
            )
        return self._nodes[operator.index(key)]

    def _run_until(self, step: int) -> None:
        self._warn_of_unset_inputs()
        self._executor.run_nodes(0, step, 1)

    def _time(self, node: Node, schedule: Schedule) -> BenchmarkResult:
        if node.step == node.end_step:
            return BenchmarkResult([0.0] * schedule.repeat)
        return schedule.measure(
            functools.partial(self._executor.run_nodes, node.step, node.end_step)
        )

    def _time_all(self, schedule: Schedule) -> list[list[float]]:
        self._run_until(0)
        return [list(self._time(node, schedule).results) for node in self._nodes]
