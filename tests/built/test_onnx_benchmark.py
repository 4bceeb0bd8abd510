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


@pytest.mark.parametrize(
    ("extra", "unexplained"),
    [
        ([0, 0.301, 50, 50, 60, 60], 0),  # As low as the lowest.
        ([0, 0.9, 2, 0, 12, 10], 0),  # It ties with a rival.
        ([0, 0.95, 2, 0, 12, 10], 1),
        ([1, 0.9, 2, 0, 12, 10], 1),
        ([0, 0.5, 50, 50, 60, 60], 1),
    ],
)
def test_a_detection_without_a_partner_must_be_a_close_call(extra, unexplained):
    compare = importlib.import_module("detections").compare_detections
    rows = np.array([[0, 0.9, 0, 0, 10, 10], [2, 0.3, 20, 20, 30, 30]])
    more = np.vstack([extra, rows[::-1]])
    assert compare(more, rows) == compare(rows, more) == (0, 0.2, unexplained)
