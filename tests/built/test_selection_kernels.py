"""Topk and Nms against their definitions, and Nms against ONNX Runtime."""

import numpy as np
import pytest

import graphrt
from graphrt._ir import Nms, Topk
from graphrt._ir.graph import STORED_DTYPES
from support import raises, sample
from support.array_nodes import check, random_shapes, run

pytestmark = pytest.mark.usefixtures("each_device")


@pytest.mark.parametrize("dtype", sorted(STORED_DTYPES))
def test_topk(dtype):
    for rng, shape in random_shapes(8):
        axis = int(rng.integers(len(shape)))
        k = int(rng.integers(shape[axis] + 1))
        check(Topk(k, axis, largest=bool(rng.integers(2))).apply, sample(shape, dtype))


def detections(images, classes, count, iou_threshold=0.4, score_threshold=0.5):
    """The scores have ties."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 100, (images, count, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(5, 60, corners.shape)], -1)
    scores = rng.integers(0, 50, (images, classes, count)) / 50
    return [np.array(each, "float32") for each in (boxes, scores, iou_threshold, score_threshold)]


@pytest.mark.parametrize(
    ("extents", "most"),
    [
        ((1, 1, 1), 1),
        ((2, 3, 90), 90),
        ((2, 5, 900), 7),
        ((40, 300, 2), 2),
        ((1, 2, 5), 0),
        ((1, 2, 0), 0),
    ],
)
@pytest.mark.parametrize("score_threshold", [0.5, -np.inf, 2, np.nan])
def test_nms(extents, most, score_threshold):
    check(Nms(most).apply, *detections(*extents, score_threshold=score_threshold))


@pytest.mark.parametrize("threshold", [-0.5, 1.5, np.nan])
def test_nms_refuses_a_threshold_that_is_no_iou(threshold):
    with raises(graphrt.ArgumentError, "iou_threshold", threshold):
        run(Nms(1).apply, *detections(1, 1, 3, threshold))


@pytest.mark.parametrize("most", [5, 300])
@pytest.mark.sanitizer
def test_nms_gives_the_rows_of_onnx_runtime(most):
    onnxruntime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""
        <ir_version: 7, opset_import: ["" : 11]>
        nms (float[B,N,4] b, float[B,C,N] s, float i, float t, int64 m) => (int64[K,3] rows) {
            rows = NonMaxSuppression(b, s, m, i, t)
        }""")
    arrays = detections(2, 4, 300)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (expected,) = session.run(None, dict(zip("bsitm", [*arrays, np.array(most)])))
    rows, count = run(Nms(most).apply, *arrays)
    assert count >= 40
    np.testing.assert_array_equal(rows[:count], expected)
