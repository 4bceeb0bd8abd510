"""One deploy script for both runtimes.

As a program, `peer_deploy.py DEVICE FOLDER RESULTS` saves what TVM gives for each case.
"""

import importlib
import sys
import traceback
from pathlib import Path

import numpy as np
from peer_cases import CASES


def load(package, case, stem):
    """The executor of "tvm" or "graphrt" for the files whose path starts with `stem`."""
    tvm = importlib.import_module(package)
    graph_executor = importlib.import_module(f"{package}.contrib.graph_executor")
    library = tvm.runtime.load_module(str(stem.with_suffix(".so")))
    devices = [tvm.device(name) for name in case.devices]
    if case.module_name:
        return graph_executor.GraphModule(library[case.module_name](*devices))
    module = graph_executor.create(stem.with_suffix(".json").read_text(), library, devices)
    module.load_params(stem.with_suffix(".params").read_bytes())
    return module


def run(module, stem):
    """Each output, with its value in each trial along the first axis."""
    inputs = dict(np.load(stem.with_suffix(".inputs.npz")))
    trials = []
    for values in zip(*inputs.values()):
        for name, value in zip(inputs, values):
            module.set_input(name, np.asarray(value))
        module.run()
        trials.append([module.get_output(i).numpy() for i in range(module.get_num_outputs())])
    return [np.stack(output) for output in zip(*trials)]


def read_outputs(path):
    return list(np.load(path).values())


def assert_identical(outputs, expected):
    """Asserts the same bits, and that they are worth comparing: finite, and new in each trial."""
    assert len(outputs) == len(expected) > 0
    for index, (ours, theirs) in enumerate(zip(outputs, expected)):
        where = f"output {index}"
        assert np.isfinite(theirs).all(), where
        assert len({trial.tobytes() for trial in theirs}) == len(theirs) > 1, where
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), where
        np.testing.assert_array_equal(ours, theirs, err_msg=where)
        assert ours.tobytes() == theirs.tobytes(), where


def main(device, folder, results):
    for name, case in CASES[device].items():
        stem = Path(folder, name)
        try:
            np.savez(Path(results, f"{name}.npz"), *run(load("tvm", case, stem), stem))
        except Exception:  # Only this case's test should fail.
            Path(results, f"{name}.error").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
