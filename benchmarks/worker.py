"""One runtime with one model, in a process of its own.

Usage: worker.py RUNTIME DEVICE LIBRARY WEIGHTS INPUTS OUTPUTS

It saves the model's output on each input, and answers with a description of itself. Then, for each
line `MODE SECONDS` that it reads, it times that mode for so long and answers with the median.
Answers are lines of JSON.
"""

from __future__ import annotations

import importlib
import json
import os
import resource
import statistics
import sys
import time
from typing import Callable

import numpy as np
from workloads import INPUT_NAME


class Executor:
    """An ordinary deploy script, the same for graphrt and for TVM."""

    def __init__(self, package: str, device: str, library: str):
        self.tvm = importlib.import_module(package)
        self.device = self.tvm.device(device)
        self.module = self.create(self.tvm.runtime.load_module(library))

    def create(self, library):
        graph_executor = importlib.import_module(f"{self.tvm.__name__}.contrib.graph_executor")
        return graph_executor.GraphModule(library["default"](self.device))

    def warm_up(self) -> None:
        self.module.run()
        self.device.sync()

    def run(self) -> None:
        self.module.run()
        self.device.sync()

    def infer(self, picture: np.ndarray) -> np.ndarray:
        self.module.set_input(INPUT_NAME, picture)
        self.module.run()
        return self.module.get_output(0).numpy()


class CudaGraphExecutor(Executor):
    """TVM's opt-in CUDA graph.

    Its first run is a plain one on the default stream, which `warm_up` waits for. Later ones go to
    a private stream and wait for it themselves.
    """

    def create(self, library):
        from tvm.contrib.cuda_graph.cuda_graph_executor import GraphModuleCudaGraph

        return GraphModuleCudaGraph(library["cuda_graph_create"](self.device))

    def run(self) -> None:
        self.module.run_cuda_graph()


def median_seconds(call: Callable[[], object], duration: float) -> float:
    call()  # Wakes the threads and the GPU, which idled during the others' turns.
    times: list[float] = []
    deadline = time.perf_counter() + duration
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(runtime: str, device: str, library: str, weights: str, inputs: str, outputs: str) -> None:
    # TVM aborts when its capture of Thrust fails, and a core dump of that helps nobody.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Whatever a runtime prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    if runtime == "tvm-cuda-graph":
        executor: Executor = CudaGraphExecutor("tvm", device, library)
    else:
        executor = Executor(runtime, device, library)
    pictures = np.load(inputs)
    executor.module.set_input(**np.load(weights))
    executor.module.set_input(INPUT_NAME, pictures[-1])
    executor.warm_up()
    np.save(outputs, [executor.infer(picture) for picture in pictures])

    description = {"version": executor.tvm.__version__}
    if device == "cuda":
        description["gpu"] = executor.device.device_name
        if runtime == "graphrt" and not executor.module.is_replayed:
            sys.exit(f"not replayed: {executor.module.replay_blocker}")
    print(json.dumps(description), file=answers, flush=True)

    modes = {"run": executor.run, "end_to_end": lambda: executor.infer(pictures[0])}
    for line in sys.stdin:
        mode, duration = line.split()
        print(median_seconds(modes[mode], float(duration)), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
