"""The results of compare.py, as tables and against the project's goals."""

from __future__ import annotations

import platform
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, Iterator

RUNTIMES = {"graphrt": "graphrt", "tvm": "TVM", "tvm-cuda-graph": "TVM's CUDA graph"}
MODES = {"run": "`run` + sync", "end_to_end": "`set_input` + `run` + `numpy()`"}

NETWORKS = ("fastdepth", "yolov3", "yolox", "bert")
# How many times faster than TVM's plain executor: the network, the build and the mode.
SPEED_GOALS = {
    **{
        (rows, build, "run"): gain
        for rows in ("nms-few", "nms-all")
        for build, gain in (("cuda", 8), ("cuda-thrust", 4), ("cpu", 5))
    },
    ("yolox", "cuda", "end_to_end"): 1.4,
    ("yolov3", "cuda", "end_to_end"): 1.35,
    ("bert", "cuda-cublas", "end_to_end"): 1.2,
    ("fastdepth", "cuda", "end_to_end"): 1.1,
    **{(network, "cpu", "end_to_end"): 1 for network in NETWORKS},
}


@dataclass
class Result:
    network: str
    build: str
    runtime: str
    description: dict = field(default_factory=dict)  # Of the first start, whose cache is empty
    fault: str | None = None
    milliseconds: dict[str, list[float]] = field(default_factory=dict)  # A median for each round

    def median(self, mode: str) -> float:
        return statistics.median(self.milliseconds[mode])


# The results on one library, by runtime.
Group = Dict[str, Result]


def describe_processor(threads: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {threads} threads"


def describe_machine(results: list[Result], threads: int) -> str:
    parts = [describe_processor(threads)]
    for result in results:
        if "gpu" in result.description:
            parts.insert(0, result.description["gpu"])
        if result.description and result.runtime != "tvm-cuda-graph":
            parts.append(f"{RUNTIMES[result.runtime]} {result.description['version']}")
    return "; ".join(dict.fromkeys(parts))


def format_rows(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in lines)


def format_times(groups: list[Group], mode: str) -> str:
    runtimes = [runtime for runtime in RUNTIMES if any(runtime in group for group in groups)]
    rows = [["network", "build", *(RUNTIMES[runtime] for runtime in runtimes), "TVM / graphrt"]]
    for group in groups:
        ours = group["graphrt"]
        if mode in ours.milliseconds or ours.fault:
            times = [format_time(group[r], mode) if r in group else "" for r in runtimes]
            gain = speed_up(group, mode)
            rows.append([ours.network, ours.build, *times, f"{gain:.2f}" if gain else ""])
    return format_rows(rows)


def format_spread(times: list[float]) -> str:
    median = statistics.median(times)
    digits = 3 if median < 10 else 1
    return f"{median:.{digits}f} ({min(times):.{digits}f} to {max(times):.{digits}f})"


def format_time(result: Result, mode: str) -> str:
    times = result.milliseconds.get(mode)
    if not times:
        return str(result.fault)
    text = format_spread(times)
    return f"{text}, but {result.fault}" if result.fault else text


def speed_up(group: Group, mode: str) -> float | None:
    if "tvm" not in group or group["graphrt"].fault or group["tvm"].fault:
        return None
    return group["tvm"].median(mode) / group["graphrt"].median(mode)


def goals_of(group: Group) -> Iterator[tuple[str, str, str, bool]]:
    """What was measured, the figure, the goal, and whether it was met."""
    ours = group["graphrt"]
    if ours.fault:
        return
    for mode in ours.milliseconds:
        goal, gain = SPEED_GOALS.get((ours.network, ours.build, mode)), speed_up(group, mode)
        if goal and gain:
            yield MODES[mode], f"{gain:.2f} times faster", f"{goal} times", gain >= goal
    if ours.build == "cuda-0.7" and ours.network != "nms-small":
        time, load = ours.median("run"), ours.description["load_seconds"]
        yield MODES["run"], f"{time:.3f} ms", "under 1 ms", time < 1
        yield "first load", f"{load:.2f} s", "under 5 s", load < 5
    if ours.build == "cpu" and ours.network in NETWORKS and not group["tvm"].fault:
        peer = group["tvm"]
        is_met = ours.description["peak_mib"] <= peer.description["peak_mib"]
        yield "peak memory", format_memory(ours), f"TVM's {format_memory(peer)}", is_met


def format_memory(result: Result) -> str:
    peak, imported = result.description["peak_mib"], result.description["imported_mib"]
    return f"{peak:.1f} MiB, {peak - imported:.1f} after imports"


def format_goals(groups: list[Group], costs: dict) -> str:
    """`costs` are the comparisons of calls.py, by name."""
    found = [
        (f"{group['graphrt'].network}, {group['graphrt'].build}: {what}", *rest)
        for group in groups
        for what, *rest in goals_of(group)
    ]
    for name, cost in costs.items():
        figure = f"{cost.ratio:.2f} times NumPy's"
        found.append((name, figure, f"{cost.goal} times", cost.ratio <= cost.goal))
    rows = [[*texts, "yes" if is_met else "no"] for *texts, is_met in found]
    return format_rows([["work", "measured", "goal", "met"], *rows])
