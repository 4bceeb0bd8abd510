"""Checks that graphrt's outputs equal TVM's bit for bit, then times both on the same libraries.

Each runtime has a process of its own and they take turns, so that neither's spinning or pinned
threads disturb the other. Run it with a Python that has graphrt.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from settings import add_setting, make_parser
from workloads import BUILDS, library_path, make_inputs, make_weights

RUNTIMES = {"graphrt": "graphrt", "tvm": "TVM", "tvm-cuda-graph": "TVM's CUDA graph"}
MODES = {"run": "`run` + sync", "end_to_end": "`set_input` + `run` + `numpy()`"}

# After a run on the CPU, TVM's threads spin for about 0.1 s before they sleep.
CPU_PAUSE_SECONDS = 0.3


@dataclass
class Result:
    network: str
    build: str
    runtime: str
    description: dict[str, str] = field(default_factory=dict)
    fault: str | None = None
    milliseconds: dict[str, list[float]] = field(default_factory=dict)  # A median for each round


class WorkerError(Exception):
    pass


class Worker:
    """A running worker.py."""

    def __init__(self, result: Result, args, library: Path, scratch: Path):
        self.result = result
        self.log = scratch / f"{result.runtime}.log"
        self.outputs = scratch / f"{result.runtime}.npy"
        python = sys.executable if result.runtime == "graphrt" else args.tvm_python
        command = [python, Path(__file__).with_name("worker.py"), result.runtime, args.device]
        command += [library, scratch / "weights.npz", scratch / "inputs.npy", self.outputs]
        threads = {"TVM_NUM_THREADS": str(args.threads), "OPENBLAS_NUM_THREADS": "1"}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **threads},
                text=True,
            )

    def answer(self):
        line = self.process.stdout.readline()
        if not line:
            status = self.process.wait()
            log = self.log.read_text()
            print(f"{self.result.runtime} stopped:\n{log[-2000:]}", file=sys.stderr)
            raise WorkerError("aborts" if status == -6 else f"fails with status {status}")
        return json.loads(line)

    def take_turn(self, mode: str, seconds: float) -> None:
        print(mode, seconds, file=self.process.stdin, flush=True)
        self.result.milliseconds.setdefault(mode, []).append(1e3 * self.answer())


def measure(network: str, build: str, args) -> list[Result]:
    runtimes = list(RUNTIMES) if args.device == "cuda" else ["graphrt", "tvm"]
    results = [Result(network, build, runtime) for runtime in runtimes]
    library = library_path(args.models, network, build)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        np.savez(scratch / "weights.npz", **make_weights(library))
        np.save(scratch / "inputs.npy", make_inputs(network, args.corpus))
        # A process's speed varies by a few percent from start to start, more than between turns.
        for _ in range(args.starts):
            run_workers([result for result in results if not result.fault], args, library, scratch)
    for result in results:
        progress = [network, build, result.runtime, format_time(result, "run")]
        print(*progress, file=sys.stderr)
    return results


def run_workers(results: list[Result], args, library: Path, scratch: Path) -> None:
    with contextlib.ExitStack() as stack:
        workers = {result.runtime: Worker(result, args, library, scratch) for result in results}
        for worker in workers.values():
            stack.enter_context(worker.process)
        check_outputs(workers)
        take_turns([worker for worker in workers.values() if worker.process.poll() is None], args)


def check_outputs(workers: dict[str, Worker]) -> None:
    """Gives a fault to each runtime that stopped, or that disagrees with TVM's plain executor."""
    outputs = {}
    for runtime, worker in workers.items():
        try:
            worker.result.description = worker.answer()
            outputs[runtime] = np.load(worker.outputs)
        except WorkerError as error:
            worker.result.fault = str(error)
    for runtime, found in outputs.items():
        workers[runtime].result.fault = find_fault(found, outputs.get("tvm"))


def find_fault(outputs: np.ndarray, reference: np.ndarray | None) -> str | None:
    if reference is None:
        return "TVM gave no outputs to compare"
    if not np.isfinite(outputs).all():
        return "outputs are not finite"
    if any(np.array_equal(a, b) for a, b in itertools.combinations(outputs, 2)):
        return "two inputs give the same output"
    if outputs.shape != reference.shape or outputs.tobytes() != reference.tobytes():
        return "outputs differ from TVM's"
    return None


def take_turns(workers: list[Worker], args) -> None:
    for turn in range(args.rounds):
        for mode in MODES:
            for place in range(len(workers)):
                if args.device == "cpu":
                    time.sleep(CPU_PAUSE_SECONDS)
                workers[(turn + place) % len(workers)].take_turn(mode, args.seconds)


def describe_machine(results: list[Result], args) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    parts = [f"{processor}, {args.threads} threads"]
    for result in results:
        if "gpu" in result.description:
            parts.insert(0, result.description["gpu"])
        if result.description and result.runtime != "tvm-cuda-graph":
            parts.append(f"{RUNTIMES[result.runtime]} {result.description['version']}")
    return "; ".join(dict.fromkeys(parts))


def format_table(groups: list[list[Result]], mode: str) -> str:
    names = [RUNTIMES[result.runtime] for result in groups[0]]
    rows = [["network", "build", *names, *(f"graphrt / {name}" for name in names[1:])]]
    rows.append(["---"] * len(rows[0]))
    for ours, *peers in groups:
        times = [format_time(result, mode) for result in (ours, *peers)]
        ratios = [format_ratio(ours, peer, mode) for peer in peers]
        rows.append([ours.network, ours.build, *times, *ratios])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def format_time(result: Result, mode: str) -> str:
    times = result.milliseconds.get(mode)
    if not times:
        return str(result.fault)
    median = statistics.median(times)
    digits = 3 if median < 10 else 1
    text = f"{median:.{digits}f} ({min(times):.{digits}f} to {max(times):.{digits}f})"
    return f"{text}, but {result.fault}" if result.fault else text


def format_ratio(ours: Result, peer: Result, mode: str) -> str:
    if ours.fault or peer.fault:
        return ""
    ratio = statistics.median(ours.milliseconds[mode]) / statistics.median(peer.milliseconds[mode])
    return f"{ratio:.3f}"


def main() -> int:
    parser = make_parser(__doc__)
    add_setting(parser, "--tvm-python", "GRAPHRT_TVM_PYTHON", "a Python with TVM's runtime")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--starts", type=int, default=7, help="fresh processes for each runtime")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each process")
    parser.add_argument("--seconds", type=float, default=0.3, help="the length of one turn")
    parser.add_argument("--json", type=Path, help="also write every round's figures to this file")
    args = parser.parse_args()
    if args.rounds < 1 or args.starts < 1:
        parser.error("--starts and --rounds must be at least 1")

    builds = [(n, b) for n in args.networks for b in BUILDS[n] if b.startswith(args.device)]
    for network, build in builds:
        if not library_path(args.models, network, build).exists():
            parser.error(f"{args.models} has no {network} for {build}: run compile_models.py")
    groups = [measure(network, build, args) for network, build in builds]
    results = list(itertools.chain.from_iterable(groups))

    machine = describe_machine(results, args)
    turns = args.starts * args.rounds
    print(f"{machine}. Milliseconds: the median of {turns} turns (fastest to slowest).")
    print("Unless noted, outputs on three inputs are bit-identical to TVM's plain executor's.")
    for mode, title in MODES.items():
        print(f"\n{title}\n\n{format_table(groups, mode)}")
    if args.json:
        report = {"machine": machine, "results": [asdict(result) for result in results]}
        args.json.write_text(json.dumps(report, indent=1))
    cannot_work = ("tvm-cuda-graph", "cuda-thrust")
    return int(any(r.fault for r in results if (r.runtime, r.build) != cannot_work))


if __name__ == "__main__":
    sys.exit(main())
