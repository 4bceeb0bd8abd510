"""`graphrt build`, and the other commands on built models and ONNX files."""

import os
from pathlib import Path

import numpy as np
import pytest

import graphrt
from graphrt._built import BuiltLibrary, BuiltModel
from support import assert_same, sample
from support.built import ragged_graph
from support.command_line import Terminal, call, error_of, json_of, saved_by, text_of
from support.small_onnx import layer, layer_model

X = sample((2, 6))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("models")
    models = {"layer": layer_model(), "open": layer_model("n"), "odd": layer_model(2, "Det")}
    for name, model in models.items():
        Path(f"models/{name}.onnx").write_bytes(model.SerializeToString())
    BuiltLibrary(BuiltModel(ragged_graph()), "").export_library("ragged.grt")
    np.save("x.npy", X)


def test_build_saves_in_the_current_folder():
    text = text_of("build", "models/layer.onnx")
    for part in (
        "1 operator on the CPU",
        "x  float32 (2, 6)",
        "y  float32 (2, 3)",
        "\n\nWrote layer.grt",
    ):
        assert part in text
    assert_same(saved_by("layer.grt", "x.npy")[0], layer(X))


def test_build_with_every_option():
    words = "models/open.onnx", "-o", "net", "--shape", "x=5,6", "--precision", "fp16"
    document = json_of("build", *words)
    assert (document["saved"], document["bytes"]) == ("net", os.path.getsize("net"))
    assert document["precision"] == graphrt.runtime.load_module("net").precision == "fp16"
    assert document["outputs"][0]["shape"] == [5, 3]


def test_build_replaces_only_a_built_model():
    text_of("build", "models/layer.onnx", "-o", "ragged.grt")
    assert graphrt.load("ragged.grt").input_names == ["x"]
    assert "not a built model" in error_of("build", "models/layer.onnx", "-o", "x.npy")
    assert "this command reads" in error_of("build", "models/layer.onnx", "-o", "models/layer.onnx")
    text_of("build", "models/layer.onnx", "-o", "layer.so", warning="TVM cannot read it")


def test_failed_build_writes_nothing():
    before = os.listdir()
    assert "Det" in call("build", "models/odd.onnx", status=1).err
    assert "is not an ONNX model" in error_of("build", "x.npy")
    assert os.listdir() == before


def test_build_shows_its_progress():
    source = """
        import sys, graphrt.cli._progress
        graphrt.cli._progress._DELAY, graphrt.cli._progress._INTERVAL = 0, 0.001
        sys.exit(graphrt.cli.main())
    """
    with Terminal(source, "build", "models/layer.onnx") as terminal:
        terminal.wait_for("building models/layer.onnx")
        assert "Wrote layer.grt" in terminal.finish()


@pytest.mark.parametrize("shape", ["x", "=1", "x=1,", "x=-1", "x=n,6", "x=²"])
def test_malformed_shape(shape):
    assert "expected NAME=" in error_of("build", "models/open.onnx", "--shape", shape, status=2)


def test_repeated_shape():
    words = "--shape", "x=1,6"
    assert "given twice" in error_of("build", "models/open.onnx", *words, *words, status=2)


@pytest.mark.parametrize("command", ["build", "run", "bench"])
def test_missing_shape_is_asked_for_as_an_option(command):
    assert "pass --shape x=<n>,6, with" in error_of(command, "models/open.onnx")


def test_run_and_bench_take_an_onnx_file():
    assert_same(saved_by("models/open.onnx", "--shape", "x=2x6", "x.npy")[0], layer(X))
    document = json_of("bench", "models/layer.onnx", "--runs", 3, "--warmup", 0)
    assert "matmul" in [each["function"] for each in document["profile"]["operators"]]


def test_run_shows_the_onnx_name_of_an_output():
    assert "output_0 (y)" in text_of("run", "models/layer.onnx", "x.npy")


@pytest.mark.parametrize("count", [0, 3])
def test_run_and_bench_with_ragged_outputs(count):
    x = sample((4, 5))
    np.savez("in.npz", x=x, count=count)
    rows, _, columns = saved_by("ragged.grt", "in.npz", "--print-top", 2, "--print-time")
    assert_same(rows, -x[:count])
    assert_same(columns, x[:, :count])
    text_of("bench", "ragged.grt", "in.npz", "--runs", 2, "--warmup", 0, "--end-to-end")


def test_inspect_a_built_model():
    report = json_of("inspect", "ragged.grt")
    (model,) = report["models"]
    assert (report["library"]["form"], model["precision"]) == ("built model", "fp32")
    axes = {output["name"]: output["ragged_axis"] for output in model["outputs"]}
    assert axes == {"rows": 0, "whole": None, "columns": 1}
    assert report["problems"] == report["notes"] == []
    assert "float32 (4, <=5)" in text_of("inspect", ".")
    assert "fixed shapes" in error_of("inspect", "ragged.grt", "--shape", "x=1")
    assert "needs no linking" in text_of("pack", "ragged.grt")


def test_inspect_an_onnx_file():
    (model,) = json_of("inspect", "models/open.onnx", "--shape", "x=7,6")["models"]
    assert (model["inputs"][0]["shape"], model["weight_bytes"]) == ([7, 6], 4 * (18 + 3))
    assert "--shape x=<n>,6" in call("inspect", "models/open.onnx", status=3).out
    assert "Det" in call("inspect", "models/odd.onnx", status=3).out


def test_inspect_a_damaged_file():
    os.truncate("ragged.grt", 100)
    assert "ragged.grt: the header gives its size" in error_of("inspect", "ragged.grt")
