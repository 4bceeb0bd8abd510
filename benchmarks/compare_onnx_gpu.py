"""Checks built models on a GPU against ONNX Runtime, then times them beside PyTorch and TVM.

A time is that of one run and the wait for it, with the input on the GPU. The runtimes take turns.
PyTorch has whichever of its settings is the fastest, and TVM whichever of its builds. PyTorch
cannot capture NMS, so there YOLOv3 ends with its convolutions.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator

import numpy as np
import onnx_networks
import torch
import torch_peer
from compare import Worker, find_fault
from compare_onnx import Answers, open_peer, relative_error, worst_error
from detections import compare_detections
from report import Result, format_rows, format_spread
from settings import DEFAULT_CORPUS, add_setting
from worker import median_seconds
from workloads import BUILDS, library_path, make_inputs, make_weights

import graphrt
from graphrt._built import BuiltLibrary, BuiltModel, import_any
from graphrt._passes import optimize

WORKS = ("fastdepth", "yolov3-convolutions", "yolov3", "yolox", "bert")
# Of the norm of an output's error to that of the output.
TOLERANCES = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 1e-2}
# PyTorch's float16 also rounds the first layers, where YOLOX loses most.
PEER_TOLERANCES = {**TOLERANCES, "fp16": 3e-2}
# Of the detections that may come or go: see detections.py.
UNMATCHED_SHARES = {"fp32": 0, "tf32": 0.05, "fp16": 0.05}

Turn = Callable[[float], float]  # Runs for so many seconds, and gives the median.


def model_of(work: str, corpus: Path) -> bytes:
    if work == "yolox":
        return (corpus / "yolox" / "yolox_nano.onnx").read_bytes()
    if work == "yolov3":  # These are in memory anyway, so showing them changes no time.
        return onnx_networks.yolov3(shows_candidates=True).SerializeToString()
    network, _, ends = work.partition("-")
    return getattr(onnx_networks, network)(**({"ends": ends} if ends else {})).SerializeToString()


def check(
    work: str, who: str, answers: Answers, references: Answers, tolerance: float, share: float = 0
) -> str:
    """Returns the worst error, or ends the benchmark if it is too great."""
    if work == "yolov3":
        errors, shares, are_alike = zip(*map(compare_detections, answers, references))
        if not all(are_alike):
            sys.exit(f"{work}: {who} does not select as ONNX Runtime does")
    else:
        errors, shares = [worst_error(work, answers, references)], [0]
    text = f"{max(errors):.1e}" + f", {max(shares):.1%} unmatched" * (work == "yolov3")
    if not (max(errors) <= tolerance and max(shares) <= share):
        sys.exit(f"{work}: {who} differs from ONNX Runtime: {text}")
    return text


def open_ours(library: BuiltLibrary) -> tuple[Callable, Turn]:
    device = graphrt.cuda()
    model = library["default"](device)

    def run() -> None:
        model.run()
        device.sync()

    def infer(x: np.ndarray) -> list[np.ndarray]:
        model.set_input(0, x)
        model.run()
        if not model.is_replayed:
            sys.exit(f"not replayed: {model.replay_blocker}")
        return [model.get_output(i).numpy() for i in range(model.get_num_outputs())]

    return infer, functools.partial(median_seconds, run)


@contextlib.contextmanager
def open_tvm(network: str, build: str, inputs: list, args: argparse.Namespace) -> Iterator[Turn]:
    """Its weights are other ones, so its outputs are only checked to be finite and to differ."""
    library = library_path(args.models, network, build)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "inputs.npy"), inputs)
        np.savez(Path(folder, "weights.npz"), **make_weights(library))
        worker = Worker(Result(network, build, "tvm"), args, library, Path(folder))
        with worker.process:
            worker.answer()
            outputs = np.load(worker.outputs)
            if fault := find_fault(outputs, outputs):
                sys.exit(f"{library}: {fault}")

            def turn(seconds: float) -> float:
                worker.take_turn("run", seconds)
                return worker.result.milliseconds["run"][-1] / 1e3

            yield turn


def take_turns(turns: dict[tuple, Turn], args: argparse.Namespace) -> dict[tuple, list[float]]:
    times: dict[tuple, list[float]] = {name: [] for name in turns}
    for number in range(args.rounds):
        for name in list(turns)[:: -1 if number % 2 else 1]:
            times[name].append(1e3 * turns[name](args.seconds))
    return times


def beside(ours: list[float], times: dict[tuple, list[float]], *peer: str) -> list[str]:
    """The time of the peer's fastest setting, and its ratio to ours."""
    settings = {name[-1]: each for name, each in times.items() if name[:-1] == peer}
    if not settings:
        return ["", ""]
    best = min(settings, key=lambda setting: statistics.median(settings[setting]))
    ratio = statistics.median(settings[best]) / statistics.median(ours)
    return [f"{format_spread(settings[best])}, {best}", f"{ratio:.2f}"]


def compare(work: str, args: argparse.Namespace) -> Iterator[list[str]]:
    model, inputs = model_of(work, args.corpus), make_inputs(work.split("-")[0], args.corpus)
    graph = optimize(import_any(model, None)[0])
    reference = open_peer(model, "default", args.threads)
    references = [reference({graph.inputs[0].name: x}) for x in inputs]
    del reference
    if relative_error(references[0][-1], references[1][-1]) < 3 * max(PEER_TOLERANCES.values()):
        sys.exit(f"{work}: two inputs give nearly the same output")
    turns: dict[tuple, Turn] = {}
    errors = {}
    for precision in args.precisions:
        infer, turns["graphrt", precision] = open_ours(
            BuiltLibrary(BuiltModel(graph, precision), work)
        )
        limits = TOLERANCES[precision], UNMATCHED_SHARES[precision]
        errors[precision] = check(work, "graphrt", [*map(infer, inputs)], references, *limits)
        for setting in torch_peer.settings_for(graph) * (work != "yolov3"):
            peer = torch_peer.Replay(graph, precision, setting)
            answers = [[peer(x)] for x in inputs]
            check(work, "PyTorch", answers, references, PEER_TOLERANCES[precision])
            turns["PyTorch", precision, setting] = functools.partial(median_seconds, peer.run)
    with contextlib.ExitStack() as stack:
        for build in BUILDS.get(work, ()) if args.models else ():
            if build != "cpu":
                turns["TVM", build] = stack.enter_context(open_tvm(work, build, inputs, args))
        times = take_turns(turns, args)
    for precision, error in errors.items():
        ours = times["graphrt", precision]
        peers = [*beside(ours, times, "PyTorch", precision), *beside(ours, times, "TVM")]
        yield [work, precision, error, format_spread(ours), *peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_setting(parser, "--corpus", "GRAPHRT_CORPUS", "the folder with yolox/", DEFAULT_CORPUS)
    parser.add_argument("--models", type=Path, help="TVM's builds, if it is to take part")
    parser.add_argument("--tvm-python", default=os.environ.get("GRAPHRT_TVM_PYTHON"))
    parser.add_argument("--networks", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    parser.add_argument("--rounds", type=int, default=7, help="turns for each runtime")
    parser.add_argument("--seconds", type=float, default=0.05, help="the length of one turn")
    parser.set_defaults(threads=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if args.models and not args.tvm_python:
        parser.error("--models needs --tvm-python, or GRAPHRT_TVM_PYTHON")

    rows = [["network", "precision", "error", "graphrt", "PyTorch", "ratio", "TVM", "ratio"]]
    for work in args.networks:
        for row in compare(work, args):
            print(*row, file=sys.stderr, flush=True)
            rows.append(row)
    print(
        f"{graphrt.cuda().device_name}; graphrt {graphrt.__version__}; PyTorch {torch.__version__}."
    )
    print(f"Milliseconds: the median of {args.rounds} turns (fastest to slowest).")
    print("Errors are relative to the norm of ONNX Runtime's output, at the worst of 3 inputs.\n")
    print(format_rows(rows))


if __name__ == "__main__":
    main()
