"""The model that `run` and `bench` work on: its options, and loading it."""

from __future__ import annotations

import argparse
import contextlib
import time
from typing import Any, Iterator, NamedTuple

import graphrt
from graphrt import _core
from graphrt._messages import counted
from graphrt.cli import _option_types, _shapes
from graphrt.cli._output import printable
from graphrt.cli._progress import progress
from graphrt.contrib.graph_executor import GraphModule

_MAX_THREADS = 256  # As GRT_MAX_THREADS.


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        type=_option_types.path,
        help="a library, a package, a folder, any one of a model's files, a built model or an ONNX "
        "file. What TVM compiled is native code: run only what you trust",
    )
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--device",
        type=_option_types.device,
        help="cpu, cuda or cuda:N (default: what TVM built it for, else cpu)",
    )
    group.add_argument("--name", help="which model, of a library that holds several")
    _shapes.add_option(group)
    group.add_argument(
        "--threads",
        metavar="N",
        type=_option_types.integer(1, _MAX_THREADS),
        help="CPU threads (default: TVM_NUM_THREADS, or the cores)",
    )
    group.add_argument(
        "--no-optimize",
        action="store_true",
        help="run sort and NMS as they were compiled, not on graphrt's kernels",
    )


class Loaded(NamedTuple):
    """A model, and how it is being run."""

    model: GraphModule
    path: str
    threads: int
    seconds: float

    @property
    def substituted(self) -> int:
        return sum(note.is_substituted for note in self.model.substitutions)

    def document(self) -> dict[str, Any]:
        return {
            "model": self.path,
            "device": str(self.model.device),
            "gpu": self.model.device.device_name,
            "threads": self.threads,
            "substituted": self.substituted,
        }

    def print_heading(self) -> None:
        device = self.model.device
        details = [device.device_name or counted(self.threads, "thread")]
        if self.substituted:
            details.append(f"{counted(self.substituted, 'operator')} substituted")
        print(printable(f"{self.path} on {device}, {', '.join(details)}"))


def _load(options: argparse.Namespace) -> GraphModule:
    optimize = False if options.no_optimize else None
    try:
        with _shapes.advice_as_options():
            return graphrt.load(
                options.model,
                options.device,
                name=options.name,
                optimize=optimize,
                shapes=options.shapes,
            )
    except graphrt.ArgumentError as error:
        error.args = (str(error).replace("choose one with name=", "choose one with --name"),)
        raise


@contextlib.contextmanager
def load(options: argparse.Namespace) -> Iterator[Loaded]:
    """Load the model. --threads holds within the block."""
    with contextlib.ExitStack() as stack:
        if options.threads:
            stack.callback(_core.set_thread_count, 0)
            _core.set_thread_count(options.threads)
        with progress(f"loading {options.model}"):
            start = time.perf_counter()
            model = _load(options)
            model.device.sync()
            seconds = time.perf_counter() - start
        yield Loaded(model, options.model, _core.thread_count(), seconds)
