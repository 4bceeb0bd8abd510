"""benchmarks/compare_onnx.py checks answers before it times anything."""

import importlib

import numpy as np
import pytest

from support import ROOT, run_python

pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")


@pytest.fixture(autouse=True)
def _benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_a_file_is_compared(tmp_path):
    path = tmp_path / "small.onnx"
    onnx.save(importlib.import_module("onnx_networks").fastdepth(side=64, narrowing=4), path)
    options = ["--networks", "--threads", 1, "--rounds", 1, "--seconds", 0.001]
    row = run_python(ROOT / "benchmarks" / "compare_onnx.py", path, *options).stdout.splitlines()[
        -1
    ]
    name, error, *_, ratio = row.strip("| ").split(" | ")
    assert name == "small.onnx"
    assert 0 < float(error) < 1e-4
    assert float(ratio) > 0


@pytest.mark.parametrize("channels", [1, 3, 128])
def test_a_files_input_may_have_any_number_of_channels(channels):
    x = importlib.import_module("compare_onnx").seeded_input((2, channels, 8, 8), "float32", 0)
    assert (x.shape, x.dtype) == ((2, channels, 8, 8), "float32")


@pytest.mark.parametrize(
    ("ours", "peer", "fault"),
    [
        (lambda x: x * 1.00005, np.copy, None),
        (lambda x: x * 1.001, np.copy, "outputs differ from ONNX Runtime's"),
        (lambda x: x * np.nan, np.copy, "outputs differ from ONNX Runtime's"),
        (lambda x: x[:1], np.copy, "outputs differ from ONNX Runtime's"),
        (np.ones_like, np.ones_like, "two inputs give the same outputs"),
    ],
)
def test_faults(ours, peer, fault):
    runtimes = [lambda feed, f=f: [f(feed["x"])] for f in (ours, peer, peer)]
    feeds = [{"x": np.full(3, value)} for value in (1.0, 2.0)]
    assert importlib.import_module("compare_onnx").check("model", runtimes, feeds)[1] == fault


def test_detections_must_be_those_selected_from_their_own_candidates():
    compare = importlib.import_module("detections").compare_detections
    model = importlib.import_module("onnx_networks").yolov3(64, 4, shows_candidates=True)
    peer = importlib.import_module("compare_onnx").open_peer(
        model.SerializeToString(), "default", 1
    )
    expected = peer({"data": importlib.import_module("workloads").make_picture((1, 3, 64, 64), 0)})
    rows, boxes, scores = expected
    assert compare([rows.copy(), boxes, scores], expected) == (0, 0, True)
    assert compare([rows[::-1], boxes, scores], expected) == (0, 0, False)
    one_of_all = pytest.approx(1 / (2 * len(rows) - 1))
    assert compare([rows[1:], boxes, scores], expected) == (0, one_of_all, False)
    assert compare([rows, boxes, scores * 1.5], expected) == (pytest.approx(0.5), 0, False)
