"""Checks the answers of graphrt.ops, then times it from Python beside its peers.

Needs PyTorch and torchvision and, for the CPU, onnx, ONNX Runtime and OpenCV. The exit status is 1
if an answer is wrong. A missed goal is only shown.
"""

from __future__ import annotations

import argparse
import gc
import json
import os
import re
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import report
import torch
from cases import Case, Runner, Work, cases

import graphrt

DEFAULT_CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
PEERS = ("numpy", "torch", "torchvision", "onnxruntime", "cv2")

ROUNDS = 3
TURN_SECONDS = 0.05
# A runner that is slower than this is called once: that call is both checked and timed.
SLOW_SECONDS = 0.4


class Contestant:
    """A runner with its arguments in place, and its times for each input."""

    def __init__(self, runner: Runner, work: Work, device: str) -> None:
        self.runner = runner
        self.arguments = [runner.prepare(*arrays) for arrays in work.inputs]
        self.wait = torch.cuda.current_stream().synchronize if device == "cuda" else lambda: None
        self.samples: dict[int, list[float]] = defaultdict(list)
        self.calls = 0
        self.is_slow = False

    def run(self, which: int) -> tuple[Any, float]:
        call, arguments, wait = self.runner.call, self.arguments[which], self.wait
        wait()
        start = time.perf_counter()
        result = call(*arguments)
        wait()
        return result, time.perf_counter() - start

    def answer(self, which: int, may_be_slow: bool) -> np.ndarray:
        result, seconds = self.run(which)
        if may_be_slow and seconds > SLOW_SECONDS:
            self.is_slow = True
            self.samples[which].append(seconds)
        return self.runner.answer(result)

    def take_turn(self) -> None:
        deadline = time.perf_counter() + TURN_SECONDS
        while not self.is_slow and time.perf_counter() < deadline:
            which = self.calls % len(self.arguments)
            self.samples[which].append(self.run(which)[1])
            self.calls += 1

    def seconds(self) -> float:
        """The mean over the inputs of each one's median."""
        return statistics.mean(map(statistics.median, self.samples.values()))


def find_fault(work: Work, ours: Contestant, peers: dict[str, Contestant], device: str) -> str:
    for which, arrays in enumerate(work.inputs):
        answer = ours.answer(which, may_be_slow=False)
        if work.certify and not work.certify(*arrays, answer):
            return f"the answer on input {which} is not the greedy one"
        for name, peer in peers.items():
            # A first call on a GPU may be slow only because it loads code.
            if not peer.is_slow and not np.array_equal(answer, peer.answer(which, device == "cpu")):
                return f"the answer on input {which} differs from that of {name}"
    return ""


def peak_gpu_bytes(contestant: Contestant) -> int:
    """Of outputs and scratch, which graphrt too takes from PyTorch."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    contestant.run(0)
    return torch.cuda.max_memory_allocated() - before


def measure(case: Case, device: str) -> dict[str, Any]:
    work = case.make()
    ours = Contestant(work.ours, work, device)
    peers = {name: Contestant(runner, work, device) for name, runner in work.peers.items()}
    row = {"operator": case.operator, "size": case.size, "goal": case.goal}
    fault = find_fault(work, ours, peers, device)
    if fault:
        return {**row, "fault": fault}
    everyone = [ours, *peers.values()]
    for first in range(ROUNDS):
        for place in range(len(everyone)):
            everyone[(first + place) % len(everyone)].take_turn()
    row["seconds"] = ours.seconds()
    row["peer_seconds"] = {name: peer.seconds() for name, peer in peers.items()}
    if device == "cuda":
        row["bytes"] = peak_gpu_bytes(ours)
    return row


def hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    threads = graphrt.runtime.num_threads()
    return f"{model[1] if model else 'CPU'}, {graphrt.ops.cpu_isa()}, {threads} threads"


def versions() -> dict[str, str]:
    return {name: str(sys.modules[name].__version__) for name in PEERS if name in sys.modules}


def measure_all(device: str, candidates: Path, pattern: str) -> report.Run:
    run = {"device": device, "hardware": hardware(device), "rows": []}
    print(report.header(run), flush=True)
    for case in cases(device, candidates):
        if re.search(pattern, f"{case.operator} {case.size}"):
            run["rows"].append(measure(case, device))
            print(report.line(run["rows"][-1]), flush=True)
    run["versions"] = versions()
    print(report.footer(run), flush=True)
    return run


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    devices = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    parser.add_argument("--device", nargs="+", choices=["cuda", "cpu"], default=devices)
    parser.add_argument(
        "--filter", default="", help="a regular expression for names such as 'nms 1,000 clustered'"
    )
    parser.add_argument("--threads", type=int, help="for graphrt and the peers alike")
    parser.add_argument(
        "--corpus",
        type=Path,
        default=os.environ.get("GRAPHRT_CORPUS") or DEFAULT_CORPUS,
        help="the folder with yolox/candidates.npz ($GRAPHRT_CORPUS)",
    )
    parser.add_argument("--json", type=Path, help="where to write the figures")
    parser.add_argument("--plot", type=Path, help="where to draw them, as .svg or .png")
    options = parser.parse_args()
    if not set(options.device) <= set(devices):
        parser.error("PyTorch finds no GPU")
    return options


def main() -> int:
    options = parse_options()
    if options.threads:
        os.environ["TVM_NUM_THREADS"] = str(options.threads)
    torch.set_num_threads(graphrt.runtime.num_threads())
    candidates = options.corpus / "yolox" / "candidates.npz"
    if not candidates.is_file():
        print(f"multiclass_nms is left out: there is no {candidates}", file=sys.stderr)
    gc.disable()

    runs = [measure_all(device, candidates, options.filter) for device in options.device]
    if options.json:
        options.json.write_text(json.dumps(runs, indent=1) + "\n")
    if options.plot:
        report.plot(runs, options.plot)
    return int(any("fault" in row for run in runs for row in run["rows"]))


if __name__ == "__main__":
    sys.exit(main())
