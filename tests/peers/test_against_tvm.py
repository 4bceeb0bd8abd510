"""graphrt gives the same bits as TVM's own runtime on libraries that TVM compiled."""

import functools
import os
import sys
from pathlib import Path

import pytest
from peer_cases import CPU_CASES, CUDA_CASES
from peer_deploy import assert_identical, load, read_outputs, run

import graphrt

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def cpu_folder(run_with_tvm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpu-cases")
    # TopHub's schedules only make code faster, and TVM would download them.
    run_with_tvm(HERE / "peer_compile.py", "cpu", folder, TOPHUB_LOCATION="NONE")
    return folder


@pytest.fixture(scope="module")
def cuda_folder(models):
    """Compiled ahead, so that the machine with the GPU needs only TVM's runtime."""
    folder = models / "cuda-cases"
    if not folder.is_dir():
        pytest.skip("needs `peer_compile.py cuda $GRAPHRT_MODELS/cuda-cases`")
    return folder


@pytest.fixture(scope="module")
def tvm_outputs(run_with_tvm, tmp_path_factory):
    @functools.lru_cache(maxsize=None)
    def run_all(device, folder):
        results = tmp_path_factory.mktemp("tvm-outputs")
        run_with_tvm(HERE / "peer_deploy.py", device, folder, results)
        return results

    def outputs(device, stem):
        result = run_all(device, stem.parent) / stem.name
        error = result.with_suffix(".error")
        assert not error.exists(), f"TVM itself failed:\n{error.read_text()}"
        return read_outputs(result.with_suffix(".npz"))

    return outputs


@pytest.mark.parametrize("name", CPU_CASES)
def test_cpu(name, cpu_folder, tvm_outputs):
    stem = cpu_folder / name
    module = load("graphrt", CPU_CASES[name], stem)
    assert_identical(run(module, stem), tvm_outputs("cpu", stem))


@pytest.mark.real_gpu
@pytest.mark.parametrize("name", CUDA_CASES)
def test_cuda(name, cuda_folder, tvm_outputs):
    case, stem = CUDA_CASES[name], cuda_folder / name
    module = load("graphrt", case, stem)
    assert_identical(run(module, stem), tvm_outputs("cuda", stem))
    assert module.is_replayed == ("cpu" not in case.devices), module.replay_blocker


@pytest.mark.parametrize("order", [("tvm", "graphrt"), ("graphrt", "tvm")], ids="-then-".join)
def test_both_in_one_process(order, cpu_folder, run_with_tvm, tmp_path):
    tag = run_with_tvm("-c", "import sys; print(sys.implementation.cache_tag)").strip()
    if tag != sys.implementation.cache_tag:
        pytest.skip(f"TVM's Python is {tag}, and graphrt was not built for that")
    (tmp_path / "graphrt").symlink_to(Path(graphrt.__file__).parent)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = run_with_tvm(HERE / "peer_together.py", *order, cpu_folder, PYTHONPATH=path)
    assert done.split() == list(CPU_CASES)
