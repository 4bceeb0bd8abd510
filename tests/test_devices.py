"""Device objects, and asking for a GPU where there is none."""

import pytest

import graphrt as tvm
from support import raises, run_script


def test_fields_and_names():
    devices = [tvm.cpu(), tvm.cuda(), tvm.cuda(3)]
    assert all(isinstance(device, tvm.runtime.Device) for device in devices)
    assert [(d.device_type, d.device_id) for d in devices] == [(1, 0), (2, 0), (2, 3)]
    assert repr(devices) == "[cpu(0), cuda(0), cuda(3)]"


def test_equality_and_hashing():
    assert len({tvm.cpu(), tvm.cpu(0), tvm.cuda(0), tvm.cuda(1), tvm.cuda(1)}) == 3
    assert tvm.cpu() != "cpu"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["cpu"], "cpu(0)"),
        (["c"], "cpu(0)"),
        (["llvm -mcpu=skylake -mtriple=x86_64-linux-gnu"], "cpu(0)"),
        (["cuda:1"], "cuda(1)"),
        (["cuda -arch=sm_53 -libs=thrust", 2], "cuda(2)"),
        (["nvptx"], "cuda(0)"),
        ([1], "cpu(0)"),
        ([2, 1], "cuda(1)"),
    ],
)
def test_device_from_a_target_or_number(arguments, expected):
    assert repr(tvm.device(*arguments)) == expected


@pytest.mark.parametrize("name", ["abacus", "cuda:first", ""])
def test_unknown_name(name):
    with raises(tvm.ArgumentError, name):
        tvm.device(name)


def test_device_of_another_runtime():
    with raises(tvm.UnsupportedError, "opencl"):
        tvm.nd.empty((1,), device=tvm.device("opencl"))


def test_cpu_exists_and_the_hundredth_gpu_does_not():
    tvm.cpu().sync()
    assert tvm.cpu().exist
    assert not tvm.cuda(99).exist


@pytest.mark.parametrize("driver", ["/absent/libcuda.so.1", "libm.so.6"])
def test_without_a_usable_driver(driver):
    script = """
        import sys, graphrt
        from support import assert_same, raises, sample
        assert not graphrt.cuda().exist
        with raises(graphrt.DeviceError, "driver", sys.argv[1]):
            graphrt.nd.empty((1,), device=graphrt.cuda())
        assert_same(graphrt.nd.array(sample(3)), sample(3))
    """
    assert run_script(script, driver, env={"GRAPHRT_CUDA_DRIVER": driver}).stderr == ""


def test_importing_starts_nothing_and_needs_no_tvm():
    script = """
        import os, sys, numpy
        threads = os.listdir("/proc/self/task")
        import graphrt, graphrt.contrib.graph_executor
        graphrt.cuda(0)
        print(os.listdir("/proc/self/task") == threads, "tvm" in sys.modules)
        print("libcuda." in open("/proc/self/maps").read())
    """
    assert run_script(script).stdout.split() == ["True", "False", "False"]
