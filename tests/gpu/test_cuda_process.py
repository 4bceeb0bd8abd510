"""Living in a process with others: contexts, fork and exit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import graphrt as tvm
from support import run_script
from support.cuda_models import SHAPE, reference
from support.driver import call, make
from support.models import assert_computes, from_factory

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("has_context", [False, True], ids=["none", "its own"])
def test_callers_context_is_left_as_found(cuda_path, has_context):
    def use_graphrt():
        context = make("cuCtxCreate_v2", 0, 0) if has_context else make("cuCtxGetCurrent")
        module = from_factory(cuda_path, tvm.cuda())
        assert_computes(module, reference, SHAPE)
        tvm.cuda().sync()
        assert make("cuCtxGetCurrent").value == context.value
        del module
        assert make("cuCtxGetCurrent").value == context.value
        if has_context:
            call("cuCtxDestroy_v2", context)

    with ThreadPoolExecutor(1) as new_thread:
        new_thread.submit(use_graphrt).result()


def test_exit_with_live_objects_and_work_in_flight(cuda_path):
    script = """
        import ctypes, sys, threading, graphrt
        from support.dlpack import consume
        from support.models import create_single

        gpu = graphrt.cuda()
        module = create_single("cuda_double_slowly", sys.argv[1], (1,), device=gpu)
        module([1])
        cycle = [module, module.get_output(0), graphrt.nd.empty((9,), device=gpu).to_dlpack()]
        cycle.append(cycle)

        tensor = consume(graphrt.nd.empty((9,), device=gpu).to_dlpack())
        address = ctypes.c_void_p(ctypes.addressof(tensor))
        ctypes.CDLL(None).__cxa_atexit(tensor.deleter, address, None)

        def keep_running():
            while True:
                module([1])

        threading.Thread(target=keep_running, daemon=True).start()
        module.run()
        sys.exit(7)
    """
    assert run_script(script, cuda_path, status=7).stderr == ""


def test_fork_works_before_the_gpu_is_used_and_advises_spawn_after(cuda_path):
    script = """
        import multiprocessing, sys, graphrt
        from support import assert_same, raises, sample
        from support.cuda_models import SHAPE, reference
        from support.models import assert_computes, from_factory

        def in_child(function):
            child = multiprocessing.get_context("fork").Process(target=function, daemon=True)
            child.start()
            child.join(30)
            print(child.exitcode, flush=True)

        def use_gpu():
            global module
            module = from_factory(sys.argv[1], graphrt.cuda())
            assert_computes(module, reference, SHAPE)

        def use_parents_gpu():
            global module
            with raises(graphrt.DeviceError, "spawn"):
                module.run()
            with raises(graphrt.DeviceError, "spawn"):
                graphrt.nd.empty((1,), device=graphrt.cuda())
            del module
            assert_same(graphrt.nd.array(sample(3)), sample(3))

        in_child(use_gpu)
        use_gpu()
        in_child(use_parents_gpu)
        assert_computes(module, reference, SHAPE)
    """
    result = run_script(script, cuda_path)
    assert result.stdout.split() == ["0", "0"], result.stderr
