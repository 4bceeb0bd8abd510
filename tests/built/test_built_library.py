"""`graphrt.build`, and all that its library has in common with one that TVM compiled."""

import copy
import os
import pickle
import tracemalloc

import numpy as np
import pytest

import graphrt
from graphrt import _ir as ir
from graphrt._built import BuiltLibrary, BuiltModel
from graphrt.contrib import graph_executor
from graphrt.contrib.debugger import debug_executor
from graphrt.contrib.graph_executor import GraphModule
from graphrt.runtime import load_module, load_param_dict, save_param_dict
from support import assert_same, raises, run_script, sample, warns_once
from support.built import graph_of
from support.small_onnx import layer, layer_model

X = sample((2, 6))
CPU = graphrt.cpu()


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "layer.onnx").write_bytes(layer_model().SerializeToString())


@pytest.fixture
def library():
    return graphrt.build("layer.onnx")


def assert_works(model):
    assert_same(model(X)[0], layer(X))


def test_model_in_each_form(tmp_path):
    data = layer_model().SerializeToString()
    for model in ("layer.onnx", tmp_path / "layer.onnx", layer_model(), data, bytearray(data)):
        library = graphrt.build(model)
        assert isinstance(library, graphrt.runtime.Module)
        assert (library.model_names, library.type_key) == (["default"], "GraphExecutorFactory")
        assert_works(GraphModule(library["default"](CPU)))


def test_shapes(tmp_path):
    (tmp_path / "open.onnx").write_bytes(layer_model("batch").SerializeToString())
    assert_works(graphrt.build("open.onnx", {"x": (2, 6)})["default"](CPU))
    assert_works(graphrt.load("open.onnx", shapes={"x": (2, 6)}))
    with raises(graphrt.TVMError, "open.onnx: ", "shapes="):
        graphrt.load("open.onnx")


@pytest.mark.parametrize("precision", ["fp32", "tf32", "fp16"])
def test_precision_is_saved_and_the_cpu_keeps_float32(precision):
    graphrt.build("layer.onnx", precision=precision).export_library("layer.grt")
    assert load_module("layer.grt").precision == precision
    fine = X + np.float32(2**-12)
    np.testing.assert_allclose(graphrt.load("layer.grt")(fine)[0], layer(fine), atol=2e-5)


def test_saving_does_not_replace_an_onnx_file(library, tmp_path):
    before = (tmp_path / "layer.onnx").read_bytes()
    with raises(graphrt.FileError, "layer.onnx: will not overwrite"):
        library.export_library("layer.onnx")
    assert (tmp_path / "layer.onnx").read_bytes() == before


def test_wrong_arguments(library):
    library.export_library("layer.grt")
    with raises(graphrt.ArgumentError, "'fp32', 'tf32', 'fp16'", "int8"):
        graphrt.build("layer.onnx", precision="int8")
    with raises(graphrt.ArgumentTypeError, "onnx.ModelProto", "GraphProto"):
        graphrt.build(layer_model().graph)
    for data in (b"layer.onnx", b""):
        with raises(graphrt.FileError, "is not an ONNX model", "path as str"):
            graphrt.build(data)
    with raises(graphrt.FileError, "Git LFS pointer"):
        graphrt.build(b"version https://git-lfs")
    with raises(graphrt.FileError, "absent.onnx"):
        graphrt.build("absent.onnx")
    with raises(graphrt.FileError, "layer.grt: ", "got a built one"):
        graphrt.build("layer.grt")
    with raises(graphrt.ArgumentError, "layer.grt has fixed shapes"):
        graphrt.load("layer.grt", shapes={"x": (3, 6)})


def test_factory_functions(library):
    owner = library["default"](CPU)
    params = save_param_dict(library["get_graph_params"]())
    apart = graph_executor.create(library["get_graph_json"](), library, CPU)
    apart.load_params(params)
    borrower = library["remove_params"]()["default"](CPU)
    borrower.share_params(owner, params)
    for model in (owner, apart, borrower):
        assert_works(model)
    with raises(graphrt.MissingFunctionError, "its models are 'default'"):
        library["main"]


def test_executors_share_weights_until_one_changes_them(library):
    first, second = (library["default"](CPU) for _ in range(2))
    weights = library["get_graph_params"]()
    assert len(first._inputs.shared) == len(weights) == 2
    first.set_input(**{name: np.zeros(weight.shape) for name, weight in weights.items()})
    assert not first(X)[0].any()
    assert_works(second)


def test_debug_executor_and_profile(library, tmp_path, capsys):
    model = debug_executor.create(library["get_graph_json"](), library, CPU, tmp_path)
    model.run(x=X)
    assert "matmul" in capsys.readouterr().out
    assert_same(model.debug_get_output("y"), layer(X))
    assert [call["Name"] for call in library["default"](CPU).profile(x=X).calls] == ["matmul"]


@pytest.mark.parametrize("clone", [copy.copy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copies(library, clone):
    assert_works(clone(library)["default"](CPU))
    assert_works(clone(GraphModule(library["default"](CPU))))


def test_pickle_is_the_saved_file_even_after_use(library, tmp_path):
    library["default"](CPU)
    library.export_library("layer.grt")
    saved, pickled = (tmp_path / "layer.grt").read_bytes(), pickle.dumps(library)
    assert saved in pickled
    assert len(pickled) < len(saved) + 200


def test_two_builds_save_the_same_bytes(tmp_path):
    graphrt.build("layer.onnx").export_library("first.grt")
    run_script("import graphrt; graphrt.build('layer.onnx').export_library('second.grt')")
    assert (tmp_path / "first.grt").read_bytes() == (tmp_path / "second.grt").read_bytes()


def test_saving_and_loading_copy_the_weights_no_more_than_they_must():
    weights = [ir.constant(sample((1 << 18,), seed=seed)) for seed in range(8)]
    graph = graph_of(lambda x: ir.Concat(0)(x, *weights), sample((1,)))
    tracemalloc.start()
    try:
        BuiltLibrary(BuiltModel(graph), "").export_library("large.grt")
        assert tracemalloc.get_traced_memory()[1] < 3 << 20
        load_module("large.grt")
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["layer.grt", "layer", "layer.json", "layer.params", "net.onnx"])
def test_saved_model_loads_under_any_name_and_from_its_folder(library, tmp_path, name):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "labels.txt").write_text("cat\n")
    library.export_library(folder / name)
    for path in (folder, folder / name):
        assert_works(graphrt.load(path))
    loaded = load_module(folder / name)
    (folder / name).write_bytes(b"")
    assert_works(loaded["default"](CPU))


def test_folder_prefers_a_saved_model_to_an_onnx_file(library, tmp_path):
    assert "layer.onnx" in graphrt.load(tmp_path)._repr_html_()
    library.export_library("saved.grt")
    assert "saved.grt" in graphrt.load(tmp_path)._repr_html_()
    library.export_library("other.grt")
    with raises(graphrt.FileError, "could be any of 'other.grt', 'saved.grt'"):
        graphrt.load(tmp_path)


def test_onnx_file_loads_under_any_name():
    os.rename("layer.onnx", "layer.bin")
    assert_works(graphrt.load("layer.bin"))


@pytest.mark.parametrize("name", ["layer.so", "layer.tar"])
def test_name_of_tvms_warns(library, name):
    with warns_once(graphrt.GraphrtWarning, name, "TVM cannot read it"):
        library.export_library(name, cc="g++")
    assert_works(graphrt.load(name))


def test_failed_saving_leaves_the_old_file(library, tmp_path):
    library.export_library("layer.grt")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    script = """
        import graphrt, resource
        library = graphrt.build("layer.onnx", precision="fp16")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        library.export_library("layer.grt")
    """
    assert "FileError: layer.grt: cannot write the file" in run_script(script, status=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with raises(graphrt.FileError, "absent/layer.grt: cannot write the file"):
        library.export_library("absent/layer.grt")


def test_only_building_needs_onnx(library):
    library.export_library("layer.grt")
    script = """
        import sys
        sys.modules["onnx"] = None
        import graphrt
        assert not {"graphrt._built", "graphrt._ir"} & set(sys.modules)
        print(graphrt.load("layer.grt")([[1] * 6] * 2)[0].tolist())
        for model in ("layer.onnx", b""):
            try:
                graphrt.build(model)
            except graphrt.TVMError as error:
                print(error)
    """
    values, *errors = run_script(script).stdout.splitlines()
    assert values == str(layer(np.ones((2, 6))).tolist())
    assert ["graphrt[onnx]" in error for error in errors] == [True, True]


def test_wrong_loaders_say_what_the_file_is(library, tmp_path):
    library.export_library("layer.grt")
    for name, kind in (
        ("layer.grt", "a model that graphrt built"),
        ("layer.onnx", "an ONNX model"),
    ):
        data = (tmp_path / name).read_bytes()
        with raises(graphrt.FileError, kind, "graphrt.load"):
            load_param_dict(data)
        with raises(graphrt.FileError, kind, "graphrt.load"):
            graph_executor.create(data, library, CPU)
    with raises(graphrt.FileError, "an ONNX model", "graphrt.load"):
        load_module("layer.onnx")
