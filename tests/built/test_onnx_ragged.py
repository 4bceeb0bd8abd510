"""Lengths that depend on the data, through what exporters put after NMS and NonZero."""

import numpy as np
import pytest

import graphrt
from support.onnx_text import assert_as_onnx_runtime, load, model_of, normal

pytestmark = pytest.mark.usefixtures("each_device")

COUNT = 12
CONSTANTS = {
    **{f"i{n}": np.int64(n) for n in range(4)},
    **{f"v{n}": [n] for n in range(6)},
    "last": [-1],
    "last_row": [[-1]],
    "end": [2**63 - 1],
    "v01": [0, 1],
    "pairs": [-1, 2],
    "same_pairs": [0, -1, 2],
    "one_row": [1, -1],
    "halves": [2, 2],
    "from_end": [-1, 0],
    "iou": np.float32([0.3]),
    "one": np.float32(1),
    "matrix": normal(4, 3),
    "row": normal(1, 4),
}
# `b` and `s` are the boxes and scores that pass a threshold, as PyTorch exports x[mask].
FILTER = """
    mask = Greater(scores, threshold)
    found = NonZero(mask)  at = Transpose(found)  b = GatherND(boxes, at)
    found2 = NonZero(mask)  at2 = Transpose(found2)  s = GatherND(scores, at2)
    shape = Shape(s)
"""
OTHER_FILTER = "low = Less(scores, one)  other = Compress<axis=0>(boxes, low)"
NMS = """
    b3 = Unsqueeze({}, v0)  s3 = Unsqueeze(s, v01)
    rows = NonMaxSuppression(b3, s3, end, iou)
    column = Gather<axis=1>(rows, v2)  keep = Squeeze(column, v1)
"""


def feed(threshold):
    corners = normal(COUNT, 2)
    boxes = np.hstack([corners, corners + 2 + normal(COUNT, 2, seed=1) / 4])
    return {"boxes": boxes, "scores": normal(COUNT), "threshold": np.array(threshold, "float32")}


ALL, SOME, NONE = feed(-9), feed(-0.3), feed(9)
ONE = feed(np.sort(ALL["scores"])[-2])


def filtered(body):
    return model_of(FILTER + body, SOME, CONSTANTS)


@pytest.mark.parametrize(
    "body",
    [
        "y = Identity(found)  y1 = Sigmoid(b)  y2 = Cast<to=6>(at)  y3 = Transpose(b)",
        "c = Unsqueeze(s, last)  y = Mul(b, c)  y1 = Concat<axis=1>(b, c)  y2 = Add(b, row)",
        "y, y1 = Split<axis=1>(b, halves)  y2 = Slice(b, v1, v3, v1)  y3 = Gather<axis=1>(b, i2)",
        "y = Reshape(b, last)  y1 = Reshape(b, pairs)  y2 = Reshape(b, one_row)",
        "y = Flatten<axis=0>(b)  y1 = Flatten<axis=1>(s)  y2 = Flatten<axis=2>(b)",
        "y = Slice(b, v0, v3)  y1 = Slice(b, v2, end)  y2 = Slice(s, v1, last)",
        "y = Slice(boxes, v0, shape)  y1 = Slice(boxes, v1, shape)",
        "y = ReduceSum(b, v0)  y1 = ReduceProd(s)  y2 = ReduceMax<axes=[1], keepdims=0>(b)",
        "y = MatMul(b, matrix)",
        "nothing = Slice(b, v0, v0, v1)  y = NonZero(nothing)",
        "y = Shape(b)  y1 = Size(b)  y2 = Gather(y, i1)  y3 = Cast<to=1>(y)  y4 = Sub(y, i1)",
        "y = ConstantOfShape(shape)  y1 = Add(y, s)  y2 = Expand(one, shape)",
        "n = Gather(shape, i0)  y = Range(i0, n, i1)  y1 = Gather(b, y)",
        "to = Concat<axis=0>(v1, shape, halves)  y = Reshape<allowzero=1>(b, to)",
        "k = Min(shape, v3)  y, y1 = TopK(s, k)  y2 = Gather(b, y1)",
        "y, y1 = TopK<largest=0>(s, shape)  y2 = Add(y, s)",
        "y = Concat<axis=0>(b, row, b)",
        OTHER_FILTER + "  y = Concat<axis=0>(other, b)",
        "high = Greater(s, one)  y = NonZero(high)  y1 = Greater(boxes, one)  y2 = NonZero(y1)",
        "is_free = Equal(shape, last)  to = Where(is_free, v1, shape)  y = Expand(one, to)",
        "doubled = Add(b, b)  y = ScatterND(boxes, at, doubled)",
        "t = Transpose(b)  c = Unsqueeze(s, v0)  y = ScatterND(t, last_row, c)",
        "low = Less(s, one)  f = NonZero(low)  i = Transpose(f)  part = GatherND(b, i)"
        "  negated = Neg(part)  y = ScatterND(b, i, negated)",
    ],
)
def test_operators_on_a_filtered_tensor(body):
    assert_as_onnx_runtime(filtered(body), ALL, SOME, NONE, ONE, ALL)


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceMax(b)  y1 = ReduceMin<axes=[0]>(b)  y2 = ArgMax<axis=1, keepdims=0>(b)",
        "y = Gather(b, from_end)  y1 = Reshape(b, same_pairs)",
        "y, y1 = TopK(s, v1)  y2, y3 = TopK(b, v2)",
    ],
)
def test_operators_that_need_an_element(body):
    assert_as_onnx_runtime(filtered(body), ALL, SOME, ONE)


def test_nms_of_filtered_boxes():
    model = filtered(
        NMS.format("b") + "best = Slice(keep, v0, v5)  y = Gather(b, best)  y1 = Abs(keep)"
    )
    results = assert_as_onnx_runtime(model, ALL, SOME, ONE, NONE)
    lengths = [len(keep) for _, keep in results]
    assert COUNT > lengths[0] > lengths[1] > lengths[2] > lengths[3] == 0


def test_batched_nms_branches_on_whether_any_box_is_left():
    model = filtered(
        """
        sizes = Shape(b)  size = ReduceProd<keepdims=0>(sizes)  is_empty = Equal(size, i0)
        kept = If(is_empty) <
            then_branch = t () => (int64[0] none) { none = Constant<value = int64[0] {}>() },
            else_branch = e () => (int64[N] keep) {
                top = ReduceMax<keepdims=0>(b)  labels = Sign(s)  offsets = Mul(labels, top)
                shift = Unsqueeze(offsets, v1)  apart = Add(b, shift)
        """
        + NMS.format("apart")
        + "}>  y = Gather(b, kept)"
    )
    assert_as_onnx_runtime(model, ALL, NONE, SOME, ONE)


@pytest.mark.parametrize("centred", [0, 1])
def test_nms_of_several_images_and_classes(centred):
    body = f"""
        y = NonMaxSuppression<center_point_box={centred}>(boxes, scores, v4, iou, threshold)
        y1 = GatherND(scores, y)
    """
    boxes = np.abs(normal(2, 30, 4))
    feeds = [
        {"boxes": boxes, "scores": normal(2, 3, 30), "threshold": np.float32([threshold])}
        for threshold in (-9, 1, 9)
    ]
    results = assert_as_onnx_runtime(model_of(body, feeds[0], CONSTANTS), *feeds)
    assert len(results[0][0]) == 24 > len(results[1][0]) > len(results[2][0]) == 0


def test_an_index_into_the_padding_fails_the_run():
    executor = load(filtered("y = Gather(b, i1)"))
    assert executor(**SOME)[0].shape == (4,)
    with pytest.raises(graphrt.TVMError, match="index"):
        executor(**ONE)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Softmax(s)", "Softmax on a length that depends on the data"),
        ("y = ReduceMean(s)", "ReduceMean along a length"),
        ("y = ArgMax(s)", "ArgMax along a length"),
        ("y = Squeeze(b)", "Squeeze along a length"),
        ("y = Slice(s, last, end)", "Slice from the end"),
        ("t = Transpose(b)  y = Reshape(t, last)", "Reshape that mixes"),
        ("y = Add(b, boxes)", "Add of tensors whose lengths"),
        ("c = Unsqueeze(s, v1)  y = Add(c, s)", "Add of tensors whose lengths"),
        (OTHER_FILTER + "  y = Add(b, other)", "Add of tensors whose lengths"),
        (OTHER_FILTER + "  y = Concat<axis=1>(b, other)", "Concat of tensors whose lengths"),
        (OTHER_FILTER + "  y = ScatterND(boxes, at, other)", "ScatterND of tensors whose lengths"),
        ("y = Gather<axis=1>(b, at)", "Gather with two lengths"),
    ],
)
def test_what_padding_would_change_is_refused(body, message):
    with pytest.raises(graphrt.UnsupportedError, match=message):
        load(filtered(body))
