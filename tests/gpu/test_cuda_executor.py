"""Graphs on the GPU: replay, what prevents it, mixed devices and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphrt as tvm
from support import Graph, assert_same, params_file, raises, sample
from support.cuda_models import SHAPE, WEIGHTS, cuda_graph, reference
from support.models import assert_computes, create, create_single, from_factory

pytestmark = pytest.mark.gpu

CPU, CUDA = 1, 2
X = sample(SHAPE)


@pytest.fixture(params=["replayed", "plain"])
def replayed(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setenv("GRAPHRT_CUDA_GRAPH", "0")
    return request.param == "replayed"


def test_replay_starts_after_the_first_run(cuda_model):
    assert not cuda_model.is_replayed
    cuda_model.run(data=X)
    assert cuda_model.is_replayed
    assert cuda_model.replay_blocker is None
    assert cuda_model.get_output(0).device == tvm.cuda()
    assert_same(cuda_model.get_output(0), reference(X))


def test_same_results_with_and_without_replay(cuda_path, replayed):
    module = from_factory(cuda_path, tvm.cuda())
    assert_computes(module, reference, SHAPE)
    assert module.is_replayed == replayed
    assert replayed or "turned off" in module.replay_blocker


def test_state_advances_once_a_run(cuda_library, replayed):
    graph = Graph()
    state, data = graph.input("state", SHAPE), graph.input("data", SHAPE)
    text = graph.json(graph.op("cuda_accumulate", state, data))
    module = create(text, cuda_library, tvm.cuda(), state=tvm.nd.empty(SHAPE), data=X)
    for count in range(1, 5):
        module.run()
        assert_same(module.get_output(0), count * X)
    assert module.is_replayed == replayed


def test_replay_sees_new_weights(cuda_model):
    assert_computes(cuda_model, reference, SHAPE)
    cuda_model.load_params(params_file({"bias": X}))
    assert_computes(cuda_model, lambda x: 25 * (x + X), SHAPE)
    cuda_model.get_input("bias").copyfrom(-X)
    assert_computes(cuda_model, lambda x: 25 * (x - X), SHAPE)


def test_replay_keeps_its_workspaces_to_itself(cuda_model):
    cuda_model(X)
    bystanders = [tvm.nd.array(X, tvm.cuda()) for _ in range(20)]
    assert_computes(cuda_model, reference, SHAPE)
    assert_same([array.numpy() for array in bystanders], [X] * 20)


def test_nop_and_copy_on_one_gpu_are_replayed(cuda_library):
    graph = Graph()
    data = graph.input("data", SHAPE)
    flat = graph.op("__nop", data, shape=(300,), storage=data.storage)
    copy = graph.op("__copy", graph.op("cuda_reverse", flat))
    module = create(graph.json(copy), cuda_library, tvm.cuda())
    assert_computes(module, lambda x: x.ravel()[::-1], SHAPE)
    assert module.is_replayed


def test_graph_that_launches_nothing(cuda_library):
    graph = Graph()
    module = create(graph.json(graph.input("data", SHAPE)), cuda_library, tvm.cuda())
    assert_computes(module, lambda x: x, SHAPE)


def mixed_graph():
    graph = Graph()
    data = graph.input("data", SHAPE, device=CPU)
    on_gpu = graph.op("__copy", graph.op("add", data, data), device=CUDA)
    on_cpu = graph.op("__copy", graph.op("cuda_double_slowly", on_gpu), device=CPU)
    return graph.json(graph.op("add", on_cpu, data), on_gpu)


@pytest.mark.parametrize("order", [1, -1], ids=["cpu first", "cuda first"])
def test_mixed_graph_runs_plainly(cuda_library, order):
    module = create(mixed_graph(), cuda_library, [tvm.cpu(), tvm.cuda()][::order])
    assert_computes(module, lambda x: 5 * x, SHAPE)
    assert [module.get_output(index).device for index in (0, 1)] == [tvm.cpu(), tvm.cuda()]
    assert not module.is_replayed
    assert "cpu" in module.replay_blocker.lower()


def test_host_buffer_is_not_reused_while_it_is_being_copied(cuda_library):
    graph = Graph()
    data = graph.input("data", SHAPE, device=CPU)
    doubled = graph.op("add", data, data)
    first = graph.op("cuda_double_slowly", graph.op("__copy", doubled, device=CUDA))
    squared = graph.op("multiply", data, data, storage=doubled.storage)
    total = graph.op("cuda_add", first, graph.op("__copy", squared, device=CUDA))
    module = create(graph.json(total), cuda_library, [tvm.cpu(), tvm.cuda()])
    assert_computes(module, lambda x: 4 * x + x * x, SHAPE)


def test_operator_that_calls_a_cpu_function_runs_plainly(cuda_library):
    module = create_single("cuda_triple_after_host_sort", cuda_library, SHAPE, device=tvm.cuda())
    assert_computes(module, lambda x: 3 * x, SHAPE)
    assert not module.is_replayed
    assert "tvm.contrib.sort.sort" in module.replay_blocker


class TestWrongDevice:
    def test_gpu_model_on_the_cpu(self, cuda_path):
        with raises(tvm.ArgumentError, "cuda", "cpu"):
            from_factory(cuda_path, tvm.cpu())

    def test_gpu_model_that_does_not_record_its_device(self, cuda_library):
        with raises(tvm.ArgumentError, "cuda", "cpu"):  # Its kernel's name gives it away.
            create_single("cuda_add", cuda_library, SHAPE)
        with raises(tvm.OperatorError, "wrong device_type"):
            create_single("cuda_quintuple", cuda_library, SHAPE)(X)

    def test_cpu_model_on_the_gpu(self, arithmetic):
        graph = Graph()
        data = graph.input("data", SHAPE, device=CPU)
        with raises(tvm.ArgumentError, "cuda", "cpu"):
            create(graph.json(graph.op("add", data, data)), arithmetic, tvm.cuda())

    def test_gpu_that_does_not_exist(self, cuda_path):
        with raises(tvm.DeviceError, "99"):
            from_factory(cuda_path, tvm.cuda(99))

    def test_storage_shared_between_devices(self, cuda_library):
        graph = Graph()
        data = graph.input("data", SHAPE, device=CPU)
        text = graph.json(graph.op("__copy", data, device=CUDA, storage=data.storage))
        with raises(tvm.FileError, "storage", "device"):
            create(text, cuda_library, [tvm.cpu(), tvm.cuda()])


def test_one_library_on_two_gpus(cuda_library):
    if not tvm.cuda(1).exist:
        pytest.skip("needs two GPUs")
    first, second = (create(cuda_graph(), cuda_library, tvm.cuda(i), **WEIGHTS) for i in (0, 1))
    for seed in range(3):
        first.run(data=sample(SHAPE, seed=seed))
        second.run(data=first.get_output(0))
        assert second.get_output(0).device == tvm.cuda(1)
        assert_same(second.get_output(0), reference(reference(sample(SHAPE, seed=seed))))


@pytest.mark.parametrize("end_to_end", [False, True])
def test_benchmark(cuda_model, end_to_end):
    result = cuda_model.benchmark(tvm.cuda(), repeat=2, end_to_end=end_to_end, data=X)
    assert len(result.results) == 2
    assert_same(cuda_model.get_output(0), reference(X))


@pytest.mark.real_gpu
def test_benchmark_waits_for_the_gpu(slow_model):
    # The kernel watches the clock for 30 ms, so this is no claim about speed.
    assert slow_model.benchmark(tvm.cuda(), repeat=2, number=1, data=X).min > 0.02


@pytest.mark.parametrize("shared", [False, True], ids=["an executor each", "one executor"])
def test_threads(cuda_library, cuda_model, shared):
    def serve(thread):
        for round_ in range(4):  # New executors capture while other threads allocate and copy.
            own = create(cuda_graph(), cuda_library, tvm.cuda(), **WEIGHTS)
            module = cuda_model if shared else own
            for request in range(5):
                x = X + np.float32(100 * thread + 10 * round_ + request)
                assert_same(module(x)[0], reference(x))
            assert module.is_replayed

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
