"""Small versions of the benchmark's networks agree with ONNX Runtime, and are fused."""

import collections
import importlib

import numpy as np
import pytest

import graphrt
from graphrt._built import import_any
from graphrt._passes import lay_out_for_cpu, optimize
from graphrt.contrib.graph_executor import GraphModule
from support import ROOT
from support.built import Where
from support.passes import kinds

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

TOLERANCES = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2}


@pytest.fixture(
    params=["cpu", *(pytest.param(each, marks=pytest.mark.real_gpu) for each in TOLERANCES)]
)
def precision(request):
    if request.param == "cpu":
        return "fp32"
    request.getfixturevalue("on_gpu")
    return request.param


@pytest.fixture
def networks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("onnx_networks")


def pictures(side):
    return [
        importlib.import_module("workloads").make_picture((1, 3, side, side), s) for s in (0, 1)
    ]


def reference(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda x: session.run(None, {"data": x})[0]


def results(model, inputs, precision):
    """Returns our output and ONNX Runtime's, for each of two inputs."""
    ours = GraphModule(graphrt.build(model, precision=precision)["default"](Where.device))
    theirs = reference(model)
    pairs = [(ours(x)[0], theirs(x)) for x in inputs]
    (_, first), (_, second) = pairs
    assert first.shape != second.shape or distance(first, second) > 0.1
    return pairs


def distance(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def operators(model):
    graph = lay_out_for_cpu(optimize(import_any(model, None)[0]))
    return collections.Counter(kind for kind in kinds(graph) if kind != "reshape")


def test_fastdepth(precision, networks):
    model = networks.fastdepth(side=64, narrowing=4)
    assert all(
        distance(*pair) < TOLERANCES[precision] for pair in results(model, pictures(64), precision)
    )
    assert operators(model) == {"transpose": 1, "conv": 38, "expand": 2, "add": 3}


def test_yolov3(each_device, networks, monkeypatch):
    precision = "fp32"
    model = networks.yolov3(side=64, narrowing=4)
    monkeypatch.setattr(networks, "IOU_THRESHOLD", 1.0)
    unsuppressed = reference(networks.yolov3(side=64, narrowing=4))
    for x, (ours, theirs) in zip(pictures(64), results(model, pictures(64), precision)):
        assert 10 < len(ours) == len(theirs) < len(unsuppressed(x))
        nearest = np.linalg.norm(ours - theirs[:, None], axis=2).argmin(axis=1)
        assert len(set(nearest)) == len(ours)
        assert ours[nearest, 0].tolist() == theirs[:, 0].tolist()
        assert distance(ours[nearest, 1], theirs[:, 1]) < TOLERANCES[precision]
        assert distance(ours[nearest, 2:], theirs[:, 2:]) < TOLERANCES[precision]
    assert operators(model)["transpose"] == 1


def test_yolov3_selects_as_onnx_runtime_does_from_what_it_computed(precision, networks):
    compare = importlib.import_module("detections").compare_detections
    model = networks.yolov3(side=64, narrowing=4, shows_candidates=True)
    ours = graphrt.build(model, precision=precision)["default"](Where.device)
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    for x in pictures(64):
        error, unmatched, is_selected_alike = compare(ours(x), theirs.run(None, {"data": x}))
        assert error < TOLERANCES[precision]
        assert unmatched < 0.1
        assert is_selected_alike


def test_bert(precision, networks):
    model = networks.bert(shape=(2, 9), layers=2, width=48, vocabulary=50)
    tokens = np.random.default_rng(0).integers(50, size=(2, 2, 9), dtype="int32")
    assert all(
        distance(*pair) < TOLERANCES[precision] for pair in results(model, tokens, precision)
    )
    fused = {"matmul": 12, "attention": 2, "layer_norm": 5}
    assert operators(model) == {"cast": 1, "gather": 1, "add": 1, **fused}
