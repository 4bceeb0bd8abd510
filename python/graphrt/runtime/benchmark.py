"""Timing of work on a device."""

from __future__ import annotations

import time
from typing import Callable, Iterable

import numpy as np

from graphrt import _core
from graphrt._device import Device


class BenchmarkResult:
    """Seconds per call: one figure for each repeat in `results`, and their statistics."""

    def __init__(self, results: Iterable[float]) -> None:
        self.results = tuple(results)
        self.mean = float(np.mean(self.results))
        self.median = float(np.median(self.results))
        self.min = min(self.results)
        self.max = max(self.results)
        self.std = float(np.std(self.results))

    def _statistics(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("mean", "median", "max", "min", "std")}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in self._statistics().items())
        return f"BenchmarkResult({fields}, results={self.results})"

    def __str__(self) -> str:
        names = " ".join(f"{name + ' (ms)':^12}" for name in self._statistics())
        values = " ".join(f"{1000 * value:^12.4f}" for value in self._statistics().values())
        return f"Execution time summary:\n{names}\n{values}"


def measure(
    work: Callable[[], object],
    device: Device,
    *,
    repeat: int,
    number: int,
    min_repeat_ms: float,
    cooldown_interval_ms: float,
    repeats_to_cooldown: int,
) -> BenchmarkResult:
    """Time `work` on the wall clock, waiting for the device, after one call that is not timed."""
    counts = {"repeat": repeat, "number": number, "repeats_to_cooldown": repeats_to_cooldown}
    for name, count in counts.items():
        if not isinstance(count, (int, np.integer)) or count < 1:
            raise _core.ArgumentError(f"expected an integer of 1 or more as {name}, got {count!r}")

    def time_calls(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            work()
        device.sync()
        return time.perf_counter() - start

    time_calls(1)
    results: list[float] = []
    while len(results) < repeat:
        seconds = time_calls(number)
        if 1000 * seconds < min_repeat_ms:
            number = max(2 * number, int(number * min_repeat_ms / (1000 * seconds)) + 1)
            continue
        results.append(seconds / number)
        if cooldown_interval_ms > 0 and len(results) % repeats_to_cooldown == 0:
            time.sleep(cooldown_interval_ms / 1000)
    return BenchmarkResult(results)
