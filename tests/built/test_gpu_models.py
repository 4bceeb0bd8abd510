"""Built models on a GPU: each way to make an executor, the choice of methods, and failed runs."""

import gc
import pickle
import threading

import numpy as np
import pytest

import graphrt
from graphrt._ir import Conv, Gather, Map, Matmul, Step, Window
from graphrt.contrib import graph_executor
from graphrt.contrib.debugger import debug_executor
from graphrt.runtime import save_param_dict
from graphrt.testing import assert_same_detections
from support import raises, run_script, sample
from support.built import executor_of, graph_of
from support.command_line import json_of
from support.example_nodes import load, parts_of
from support.onnx_text import model_of, normal

pytestmark = [pytest.mark.real_gpu, pytest.mark.usefixtures("on_gpu")]

X, WEIGHTS = sample((2, 24)), sample((24, 16), seed=1)
GPU = graphrt.cuda()
each_precision = pytest.mark.parametrize("precision", ["fp32", "tf32", "fp16"])


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layer_model():
    """Wide enough for float16, which holds its numbers exactly."""
    return model_of("sum = MatMul(x, w) y = Relu(sum)", {"x": X}, {"w": WEIGHTS})


def layer(x):
    return np.maximum(x @ WEIGHTS, 0)


def assert_works(model):
    for x in (X, -X):
        (y,) = model(x)
        assert (y.dtype, model.device) == ("float32", GPU)
        np.testing.assert_allclose(y, layer(x), rtol=4e-3)


@each_precision
def test_each_way_to_make_an_executor(precision):
    library = graphrt.build(layer_model(), precision=precision)
    library.export_library("layer.grt")
    model = library["default"](GPU)
    apart = graph_executor.create(library["get_graph_json"](), library, GPU)
    apart.load_params(save_param_dict(library["get_graph_params"]()))
    for each in (model, apart, graphrt.load("layer.grt", "cuda")):
        assert_works(each)
        assert each.is_replayed
    assert_works(pickle.loads(pickle.dumps(model)))
    np.testing.assert_array_equal(library["default"](graphrt.cpu())(X)[0], layer(X))


@each_precision
def test_profile_and_debug_executor(precision):
    library = graphrt.build(layer_model(), precision=precision)
    model = graph_executor.GraphModule(library["default"](GPU))
    assert "matmul" in str(model.profile(x=X))
    debugged = debug_executor.GraphModuleDebug(
        library["debug_create"]("default", GPU), [GPU], library["get_graph_json"](), "dump"
    )
    debugged.run(x=X)
    np.testing.assert_allclose(debugged.get_output(0).numpy(), layer(X), rtol=4e-3)


def test_precision_decides_the_rounding():
    x, weights = normal(64, 256), normal(256, 64)
    model = model_of("y = MatMul(x, w)", {"x": x}, {"w": weights})
    exact = x.astype("float64") @ weights
    errors = {
        precision: np.linalg.norm(graphrt.build(model, None, precision)["default"](GPU)(x) - exact)
        / np.linalg.norm(exact)
        for precision in ("fp32", "tf32", "fp16")
    }
    assert errors["fp32"] < 1e-6 < 1e-4 < errors["fp16"] < 1e-3
    assert errors["tf32"] < 1e-3


def yolox_detections(head):
    """Class, score and corners of those that score over 0.3, after NMS."""
    cells = [(x, y, step) for step in (8, 16, 32) for y, x in np.ndindex(416 // step, 416 // step)]
    grid, steps = np.split(np.float32(cells), [2], axis=1)
    centres, halves = (head[:, :2] + grid) * steps, np.exp(head[:, 2:4]) * steps / 2
    boxes = np.hstack([centres - halves, centres + halves])
    scores, classes = head[:, 4] * head[:, 5:].max(1), head[:, 5:].argmax(1)
    kept = graphrt.ops.batched_nms(boxes, scores, classes, 0.45, score_threshold=0.3)
    return np.column_stack([classes, scores, boxes])[kept]


@each_precision
@pytest.mark.parametrize("method", ["", "own", "cublaslt", "cudnn"])
def test_yolox_finds_what_onnx_runtime_finds(precision, method, corpus, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", method)
    path = corpus / "yolox" / "yolox_nano.onnx"
    picture = np.load(corpus / "yolox" / "dog.npz")["input"].astype("float32")
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    (expected,) = session.run(None, {"images": picture})
    (found,) = graphrt.build(path, precision=precision)["default"](GPU)(picture)
    most = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 1e-2}[precision]
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert error < most
    ours, theirs = yolox_detections(found[0]), yolox_detections(expected[0])
    assert {1, 2, 16} <= set(theirs[:, 0])  # The bicycle, the car and the dog.
    assert_same_detections(ours, theirs, score_atol=most)


def test_only_a_depthwise_convolution_mixes_widths():
    half = np.ones((1, 1, 4, 4), "float16")
    window = Window((1, 4), (1, 1))
    function, attributes, inputs, outputs = parts_of(
        graph_of(Conv(window, channels_last=True), half, half).nodes()[0]
    )
    inputs[1] = inputs[1]._replace(dtype="float32")
    with raises(graphrt.FileError, "conv", "the weights", "float16"):
        load(function, attributes, inputs, outputs)


def test_a_relay_script_for_cuda():
    from graphrt.compat import relay

    module, _ = relay.from_onnx(layer_model())
    factory = relay.build(relay.ToMixedPrecision()(module), "cuda")
    graph, library, params = pickle.loads(pickle.dumps(factory))
    assert {each.dtype for each in params.values()} == {"float16"}
    model = graph_executor.create(graph, library, GPU)
    model.set_input(**params)
    assert_works(model)
    borrower = factory["remove_params"]()["default"](GPU)
    borrower.share_params(factory["default"](GPU), save_param_dict(params))
    assert_works(borrower)


def test_the_weights_of_the_cpus_layout_are_not_taken_for_a_gpus():
    library = graphrt.build(layer_model())
    model = library["default"](GPU)
    with pytest.warns(graphrt.GraphrtWarning, match="p0"):
        model.load_params(save_param_dict(library["get_graph_params"]()))
    assert_works(model)


def test_the_command_line():
    graphrt.build(layer_model(), precision="fp16").export_library("layer.grt")
    document = json_of("bench", "layer.grt", "--device", "cuda", "--runs", 3, "--warmup", 1)
    assert document["device"] == json_of("demo", "-o", "demo.png")["device"] == "cuda(0)"


CONVOLVE = """
    import sys
    import numpy as np
    import graphrt
    from support.onnx_text import model_of, normal

    x, weights = normal(1, 32, 20, 20), normal(48, 32, 3, 3)
    library = graphrt.build(model_of("y = Conv(x, w)", {"x": x}, {"w": weights}))
    y = library["default"](graphrt.cuda())(x)[0]
    np.testing.assert_allclose(y, library["default"](graphrt.cpu())(x)[0], atol=1e-3)
"""


def entries(cache):
    return {path: path.stat().st_mtime_ns for path in cache.glob("findings/*")}


def test_a_choice_is_timed_once_and_again_when_a_library_has_come(tmp_path):
    cached = {"GRAPHRT_CACHE": tmp_path}
    bare = {**cached, "GRAPHRT_CUDNN": "/no/such/file", "GRAPHRT_CUBLASLT": "/no/such/file"}
    run_script(CONVOLVE, env=bare)
    first = entries(tmp_path)
    assert len(first) == 1
    run_script(CONVOLVE, env=bare)
    assert entries(tmp_path) == first
    run_script(CONVOLVE, env=cached)
    second = entries(tmp_path)
    assert second.keys() == first.keys()
    assert second != first
    run_script(CONVOLVE, env=cached)
    assert entries(tmp_path) == second


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_librarys_method_is_found_in_the_cache_too(precision, tmp_path):
    source = """
        import sys
        import graphrt
        from support.onnx_text import model_of, normal

        x = normal(1024, 1024)
        model = model_of("y = MatMul(x, w)", {"x": x}, {"w": normal(1024, 2048)})
        graphrt.build(model, precision=sys.argv[1])["default"](graphrt.cuda())(x)
    """
    run_script(source, precision, env={"GRAPHRT_CACHE": tmp_path})
    first = entries(tmp_path)
    (entry,) = first
    assert entry.read_bytes()[0] == 1  # cuBLASLt's number: it wins by far at this size.
    run_script(source, precision, env={"GRAPHRT_CACHE": tmp_path})
    assert entries(tmp_path) == first


def test_a_choice_that_lacked_memory_is_not_kept(tmp_path):
    source = """
        import numpy as np
        import graphrt
        from support.onnx_text import model_of

        x, weights = np.ones((1, 64, 128, 128), "float32"), np.ones((8, 64, 5, 5), "float32")
        library = graphrt.build(model_of("y = Conv(x, w)", {"x": x}, {"w": weights}))
        graphrt.cuda().set_memory_limit(40 << 20)  # The patches would take 94 MiB.
        assert (abs(library["default"](graphrt.cuda())(x)[0] - 1600) < 1).all()
    """
    run_script(source, env={"GRAPHRT_CACHE": tmp_path})
    assert not entries(tmp_path)


@pytest.mark.parametrize("library", ["cudnn", "cublaslt"])
def test_a_named_method_needs_its_library(library):
    settings = {"GRAPHRT_GPU_METHOD": library, f"GRAPHRT_{library.upper()}": "/no/such/file"}
    assert "/no/such/file" in run_script(CONVOLVE, env=settings, status=1).stderr


def test_a_bad_index_fails_each_kind_of_run_and_no_other():
    table, good, bad = sample((5, 4)), np.array([1, -2]), np.array([1, 7])
    model = graph_executor.GraphModule(executor_of(graph_of(Gather(0), table, good)).module)
    for run in (model.run, model.run, model.profile):
        with raises(graphrt.OutOfRangeError, "node 'gather'", "index 7 ", "extent 5"):
            run(x0=table, x1=bad)
        np.testing.assert_array_equal(model(table, good)[0], table[good])
    assert model.is_replayed


def test_threads_load_and_run_at_once():
    a, b = normal(70, 96), normal(96, 40)
    results = []

    def work():
        model = executor_of(graph_of(Matmul(), a, b))
        results.append([model(a, b)[0].tobytes() for _ in range(20)])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4
    (y,) = {each for outputs in results for each in outputs}
    np.testing.assert_allclose(np.frombuffer(y, "float32"), (a @ b).ravel(), atol=1e-4)


def test_timing_and_running_leave_no_memory_in_use():
    gc.collect()
    before = GPU.memory_stats().in_use
    a, b = normal(33, 104), normal(104, 56)
    model = executor_of(graph_of(Matmul(), a, b))
    model(a, b)
    assert GPU.memory_stats().in_use > before
    del model
    assert GPU.memory_stats().in_use == before


def test_broadcasting_beyond_the_kernels_room_is_refused_at_load():
    odd, even = sample((2, 1) * 5), sample((1, 2) * 5)
    chain = Map(tuple(Step("add", (i + 1, 7 + i if i else 0), "float32") for i in range(7)))
    with raises(graphrt.UnsupportedError, "map", "80 axes"):
        executor_of(graph_of(chain, *[odd, even] * 4))
    with raises(graphrt.UnsupportedError, "matmul", "axes"):
        executor_of(graph_of(Matmul(), odd[..., :1, :1], even[..., :1, :1]))
