"""Machines that only the stand-in driver can provide, each in a process of its own."""

import os
import shutil
import textwrap
from pathlib import Path

import pytest

import graphrt
from graphrt._inspection.machine import own_kernels
from support import ROOT, run_python, run_script
from support.cuda_models import (
    NEEDS_PTX_7,
    NEEDS_SM_61,
    NEEDS_SM_100,
    cuda_blob,
    holding_registers,
    holding_shared_memory,
    ptx_with,
)
from support.machines import stand_in_environment

PRELUDE = """
import sys, warnings
import numpy as np
import graphrt as tvm
from graphrt.contrib.graph_executor import GraphModule
from support import raises, warns_once
from support.cuda_models import SHAPE, reference
from support.driver import StandIn
from support.models import assert_computes, create_single

warnings.simplefilter("error", tvm.GraphrtWarning)
path = sys.argv[1]
library = tvm.runtime.load_module(path)

def compute(gpu=0):
    assert_computes(GraphModule(library["default"](tvm.cuda(gpu))), reference, SHAPE)
"""


@pytest.fixture
def play(build_library):
    """Runs a script after PRELUDE, on a machine, with a library that holds the given PTX."""

    def run(machine, ptx, script, *arguments, **variables):
        path = build_library("cuda_operators.c", "arithmetic.c", blob=cuda_blob(ptx))
        source = f"{PRELUDE}{textwrap.dedent(script)}\nassert StandIn().misuses() == 0"
        variables.update(stand_in_environment(build_library, machine))
        run_script(source, path, *arguments, env=variables)

    return run


@pytest.fixture
def built_without_nvcc(tmp_path):
    """A folder with the package as a machine without nvcc builds it. Most objects are reused."""
    package = Path(graphrt.__file__).parent
    shutil.copytree(package, tmp_path / "graphrt", ignore=shutil.ignore_patterns("*.so"))
    build = f"import os, runpy; os.chdir({str(ROOT)!r}); runpy.run_path('setup.py')"
    arguments = ["--quiet", "build_ext", "--build-lib", tmp_path]
    run_python("-c", build, *arguments, env={"GRAPHRT_CUDA_ARCHS": "none"}, timeout=280)
    return tmp_path


class TestNano:
    def test_a_tx2_model_in_a_build_without_nvcc(self, play, built_without_nvcc):
        script = """
            assert tvm._core.__file__.startswith(sys.argv[2])
            assert (tvm.cuda().compute_version, tvm.cuda(1).exist) == ("5.3", False)
            changed = f"{path} holds PTX 5.0 for sm_62", "loaded as PTX 5.0 for sm_53"
            with warns_once(tvm.GraphrtWarning, *changed, "'cuda -arch=sm_53' and CUDA 10.2"):
                compute()
                compute()
            from graphrt import ops
            with raises(tvm.UnsupportedError, "own CUDA kernels", "nvcc"):
                ops.sort(tvm.nd.array(np.float32([2, 1]), tvm.cuda()))
            assert list(ops.sort(np.float32([2, 1]))) == [1, 2]
            compute()
        """
        path = os.pathsep.join(map(str, [built_without_nvcc, ROOT / "tests"]))
        play("nano", ptx_with("5.0", "sm_62"), script, built_without_nvcc, PYTHONPATH=path)

    def test_ptx_of_a_newer_toolkit(self, play):
        script = """
            with warns_once(tvm.GraphrtWarning, "PTX 7.4 for sm_87", "as PTX 6.5 for sm_53"):
                compute()
        """
        play("nano", ptx_with("7.4", "sm_87"), script)

    def test_an_instruction_of_the_tx2(self, play):
        script = """
            with raises(tvm.DeviceError) as caught:
                compute()
            assert str(caught.value).splitlines()[1:] == [
                "The compiler's log:",
                "ptxas fatal   : Instruction 'dp4a' requires .target sm_61 or higher",
                f"File: {path} holds PTX 5.0 for sm_62. It was also tried as PTX 5.0 for sm_53",
                "Machine: cuda(0) (Stand-in Tegra X1, sm_53) with a driver for CUDA 10.2 "
                "(PTX up to 6.5)",
                "Cause: the code uses something that this GPU lacks",
                "Remedy: recompile the model with the TVM target 'cuda -arch=sm_53' and CUDA 10.2 "
                "or older",
            ]
        """
        play("nano", ptx_with("5.0", "sm_62", scale_kernel=NEEDS_SM_61), script)

    def test_such_an_instruction_is_not_blamed_on_the_driver(self, play):
        script = """
            with raises(tvm.DeviceError, "dp4a", "Cause: the code uses something that this GPU"):
                compute()
        """
        play("nano", ptx_with("7.0", "sm_53", scale_kernel=NEEDS_SM_61), script)

    def test_a_schedule_for_a_larger_gpu(self, play):
        script = """
            shape = (1, 1, 1024, 1, 1, 1)
            wide = create_single("cuda_extents", library, shape, device=tvm.cuda())
            limit = "allows 512 for this kernel, which has 64 registers", "-max_num_threads=512"
            with raises(tvm.DeviceError, "extents_kernel", "1024 threads", *limit, path):
                wide(np.zeros(shape))
            deep = create_single("cuda_reverse", library, (12289,), device=tvm.cuda())
            with raises(tvm.DeviceError, "reverse_kernel", "49156 bytes", "allows 49152"):
                deep(np.zeros(12289))
            full = create_single("cuda_reverse", library, (12288,), device=tvm.cuda())
            assert_computes(full, lambda x: x[::-1], (12288,))
        """
        play("nano", ptx_with(extents_kernel=holding_registers(48)), script)

    def test_attention_that_would_not_fit_is_refused_at_load(self, play):
        if not own_kernels():
            pytest.skip("needs a build with nvcc")
        script = """
            from graphrt._ir import Attention
            from support.built import Where, executor_of, graph_of
            Where.device, x = tvm.cuda(), np.ones((1, 3, 2, 4), "float16")
            executor_of(graph_of(Attention(0.5), x, x, x))
            with raises(tvm.UnsupportedError, "needs sm_70", "is sm_53", 'precision="fp16"'):
                executor_of(graph_of(Attention(0.5), *[x.astype("float32")] * 3))
        """
        play("nano", ptx_with("5.0", "sm_53"), script)

    def test_a_tile_too_large_is_not_blamed_on_the_target(self, play):
        script = """
            asked = "'scale_kernel': it asks for 60000 bytes of static shared memory"
            with raises(tvm.DeviceError, asked, "allows 49152", "schedule", path):
                compute()
        """
        play("nano", ptx_with("5.0", "sm_62", scale_kernel=holding_shared_memory(60000)), script)


class TestTwoGpusShareALibrary:
    def test_only_the_older_needs_a_lower_header(self, play):
        script = """
            compute(0)
            names = "cuda(1) (Stand-in Turing, sm_75)", "sm_75 instead"
            with warns_once(tvm.GraphrtWarning, *names):
                for gpu in (1, 0, 1):
                    compute(gpu)
            assert (StandIn().calls("cuModuleLoadDataEx"), StandIn().live()["module"]) == (3, 2)
            del library
            assert StandIn().live()["module"] == 0
        """
        play("mixed", ptx_with("7.0", "sm_80", scale_kernel=NEEDS_PTX_7), script)

    def test_from_several_threads_each_warns_once(self, play):
        script = """
            from concurrent.futures import ThreadPoolExecutor
            with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(4) as pool:
                warnings.simplefilter("always")
                list(pool.map(compute, [0, 1] * 10))
            loaded = sorted(str(warning.message).split("loaded as ")[1][:17] for warning in caught)
            assert loaded == ["PTX 8.7 for sm_75", "PTX 8.7 for sm_90"], loaded
            assert StandIn().live()["module"] == 2
        """
        play("mixed", ptx_with("8.7", "sm_120"), script)

    def test_a_refusal_by_one_leaves_the_other_working(self, play):
        script = """
            with raises(tvm.DeviceError, "cuda(0)", "f32x2", "'cuda -arch=sm_90'"):
                compute(0)
            compute(1)
        """
        play("future", ptx_with("8.6", "sm_100", scale_kernel=NEEDS_SM_100), script)


@pytest.mark.parametrize(
    ("machine", "gpu", "header", "loaded_as"),
    [
        ("future", 0, ("10.2", "sm_150"), "PTX 10.2 for sm_90"),
        ("future", 0, ("11.0", "sm_80"), "PTX 10.3 for sm_80"),
        ("future", 1, ("11.0", "sm_160"), "PTX 10.3 for sm_150"),
        ("future", 1, ("8.0", "sm_90a"), "PTX 8.0 for sm_90"),
        ("future-without-log", 0, ("11.0", "sm_160"), "PTX 9.1 for sm_90"),
    ],
)
def test_a_driver_newer_than_graphrt(play, machine, gpu, header, loaded_as):
    script = f"""
        with warns_once(tvm.GraphrtWarning, "CUDA 15.2", "loaded as {loaded_as} instead"):
            compute({gpu})
    """
    play(machine, ptx_with(*header), script)
