"""Scripts that compile an ONNX model with Relay, and then run it."""

import numpy as np
import pytest

import graphrt
from support import assert_same, raises, run_python, sample, warns_once
from support.onnx_text import model_of
from support.small_onnx import layer, layer_model, pair_model

X = sample((2, 6))
A, B = sample((3,)), sample((3,), seed=1)

SCRIPT = """
import numpy as np
import onnx
import tvm
from tvm import relay
from tvm.contrib import graph_executor

mod, params = relay.frontend.from_onnx(onnx.load("layer.onnx"), shape={"x": (2, 6)})
target = tvm.target.Target("llvm")
with tvm.transform.PassContext(opt_level=3):
    lib = relay.build(mod, target=target, params=params)
m = graph_executor.GraphModule(lib["default"](tvm.device(str(target), 0)))
m.set_input("x", np.load("x.npy"))
m.run()
print(m.get_output(0).numpy())
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def relay(tvm):
    return tvm.relay


@pytest.fixture
def mod(relay):
    return relay.frontend.from_onnx(layer_model())[0]


def test_script_runs_unedited(tmp_path):
    (tmp_path / "layer.onnx").write_bytes(layer_model("batch").SerializeToString())
    (tmp_path / "script.py").write_text(SCRIPT)
    np.save("x.npy", X)
    result = run_python("-m", "graphrt", "exec", "script.py")
    assert (result.stdout, result.stderr) == (f"{layer(X)}\n", "")


def test_three_parts_run_and_are_saved_as_before_0_7(tvm, relay, mod, tmp_path):
    with relay.build_config(opt_level=3):
        graph, lib, params = relay.build_module.build(mod["main"], "llvm", None, {})
    model = tvm.contrib.graph_runtime.create(graph, lib, tvm.cpu())
    model.set_input(**params)
    model.run(x=X)
    assert_same(model.get_output(0), layer(X))

    with warns_once(graphrt.GraphrtWarning, "TVM cannot read it"):
        lib.export_library("deploy_lib.tar")
    (tmp_path / "deploy_graph.json").write_text(graph)
    (tmp_path / "deploy_param.params").write_bytes(relay.save_param_dict(params))
    model = tvm.contrib.graph_runtime.create(graph, tvm.module.load("deploy_lib.tar"), tvm.cpu())
    model.load_params((tmp_path / "deploy_param.params").read_bytes())
    for each in (model, graphrt.load(tmp_path), graphrt.load("deploy_graph.json")):
        assert_same(each(X)[0], layer(X))


def test_factorys_getters(tvm, relay, mod):
    factory = relay.build(mod=mod, target="llvm")
    model = tvm.contrib.graph_executor.create(factory.graph_json, factory.get_lib(), tvm.cpu())
    assert_same(model(x=X, **factory.get_params())[0], layer(X))


def test_models_name_is_saved_and_a_gpu_target_builds(tvm, relay, mod):
    relay.build(mod, tvm.target.cuda(), mod_name="net").export_library("net.grt")
    lib = tvm.runtime.load_module("net.grt")
    assert_same(lib["net"](tvm.cpu())(X)[0], layer(X))


def test_the_unpacked_graph_is_laid_out_for_the_target(tvm, relay, mod):
    graph, lib, _ = relay.build(mod, "cuda -arch=sm_90")
    with raises(graphrt.UnsupportedError, "laid out for a GPU"):
        tvm.contrib.graph_executor.create(graph, lib, tvm.cpu())
    assert relay.build(mod, {"cpu": "llvm", "cuda": "cuda"}).get_graph_json() == graph
    assert relay.build(mod, "llvm -mtriple=aarch64-nvidia-linux-gnu").get_graph_json() != graph


@pytest.mark.parametrize("kind", ["graph", "vm"])
def test_create_executor(tvm, relay, mod, kind):
    run = relay.build_module.create_executor(kind, mod, tvm.cpu(0), "llvm", {}).evaluate()
    first, second = run(tvm.nd.array(X)), run(x=-X)
    assert_same(first.numpy(), layer(X))
    assert_same(second.asnumpy(), layer(-X))


def test_params_become_weights(tvm, relay):
    mod, _ = relay.frontend.from_onnx(pair_model())
    params = {"a": tvm.nd.array(A), "unused": B}
    run = relay.create_executor("graph", mod, ctx=tvm.cpu(), params=params).evaluate()
    assert_same(np.array([each.numpy() for each in run(B)]), [A - B, A * B])
    mod["main"] = relay.build_module.bind_params_by_name(mod["main"], {"b": B})
    assert_same(relay.build(mod)["default"](tvm.cpu())(A)[0], A - B)
    with raises(graphrt.ArgumentError, "'a' to have shape (3,), got (2, 6)"):
        relay.build(mod, params={"a": X})


def test_params_that_are_indices_out_of_range(relay):
    model = model_of("y = Gather(table, at)", {"at": np.zeros(1, "int64")}, {"table": A})
    with raises(graphrt.ArgumentError, "params", "index 7"):
        relay.build(relay.frontend.from_onnx(model)[0], params={"at": np.array([7])})


def test_passes(tvm, relay, mod):
    passes = relay.transform
    usual = [passes.InferType(), passes.ConvertLayout({"nn.conv2d": ["NHWC", "default"]})]
    mixed = tvm.transform.Sequential([*usual, passes.ToMixedPrecision(), passes.FoldConstant()])(
        mod
    )
    assert relay.build(passes.Sequential(usual)(mod)).precision == "fp32"
    assert relay.build(mixed).precision == "fp16"
    assert_same(relay.build(mixed)["default"](tvm.cpu())(X)[0], layer(X))
    assert "'x' float32 (2, 6) -> 'y' float32 (2, 3)" in mixed.astext()


def test_what_would_change_the_model_is_refused(tvm, relay, mod):
    own_pass = relay.transform.function_pass(lambda function, *_: function, opt_level=1)
    with raises(graphrt.UnsupportedError, "function_pass needs TVM's compiler"):
        tvm.transform.Sequential([own_pass])(mod)
    with raises(graphrt.UnsupportedError, "bfloat16"):
        relay.transform.ToMixedPrecision("bfloat16")
    with raises(graphrt.UnsupportedError, "'x' is float32 in the model"):
        relay.frontend.from_onnx(layer_model(), dtype={"x": "float16"})
    with raises(graphrt.ArgumentError, "'main', the only function"):
        mod["other"]
    with raises(graphrt.ArgumentError, "as kind"):
        relay.create_executor("interpreter", mod)


def test_from_onnx_takes_a_path(relay, tmp_path):
    (tmp_path / "layer.onnx").write_bytes(layer_model().SerializeToString())
    mod, _ = relay.frontend.from_onnx("layer.onnx")
    assert_same(relay.create_executor("graph", mod).evaluate()(X), layer(X))


def test_wrong_arguments(relay, mod):
    with raises(graphrt.UnsupportedError, "cannot be made bfloat16x2"):
        relay.frontend.from_onnx(layer_model(), dtype={"x": "bfloat16x2"})
    with raises(graphrt.ArgumentTypeError, "expected an array for 'x'"):
        relay.build(mod, "llvm", params={"x": "ones"})
    with raises(graphrt.ArgumentTypeError, "params: expected a dict"):
        relay.build(mod, "llvm", params=[X])
    with raises(graphrt.ArgumentTypeError, "as mod_name"):
        relay.build(mod, "llvm", mod_name=5)
