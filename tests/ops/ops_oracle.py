"""The rules of docs/ops.md, written plainly in NumPy."""

import numpy as np


def assert_same_bits(actual, expected):
    """Tells -0 from +0, and one NaN from another. Takes arrays, or tuples of them."""
    if isinstance(expected, tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_same_bits(*pair)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    bits = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))


def argsort(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def topk(x, k, axis=-1, largest=True):
    indices = argsort(x, axis, largest).take(np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


@np.errstate(all="ignore")
def _survivors(boxes, iou_threshold):
    """Takes boxes in order of rank, and tells which are kept."""
    x1, y1, x2, y2 = boxes.astype(np.float32).T
    area = (x2 - x1) * (y2 - y1)
    is_solid = (x2 > x1) & (area > 0) & np.isfinite(area)
    is_kept = np.ones(len(boxes), bool)
    for i in np.flatnonzero(is_solid):
        if is_kept[i]:
            rest = slice(i + 1, None)
            width = np.minimum(x2[i], x2[rest]) - np.maximum(x1[i], x1[rest])
            height = np.minimum(y2[i], y2[rest]) - np.maximum(y1[i], y1[rest])
            shared = np.maximum(width, 0) * np.maximum(height, 0)
            iou = shared / ((area[i] + area[rest]) - shared)
            is_kept[rest] &= ~(is_solid[rest] & (iou > np.float32(iou_threshold)))
    return is_kept


def batched_nms(boxes, scores, idxs, iou, *, score_threshold=None, top_k=None, max_output=None):
    passed = np.arange(len(scores))
    if score_threshold is not None:
        passed = passed[scores > scores.dtype.type(score_threshold)]
    ranked = passed[argsort(scores[passed], descending=True)][:top_k]
    groups = idxs[ranked]
    is_kept = np.zeros(len(ranked), bool)
    for group in np.unique(groups):
        is_kept[groups == group] = _survivors(boxes[ranked[groups == group]], iou)
    return ranked[is_kept][:max_output]


def nms(boxes, scores, iou, **limits):
    return batched_nms(boxes, scores, np.zeros(len(scores), int), iou, **limits)


@np.errstate(all="ignore")
def _corners(boxes):
    centres, sizes = np.split(boxes.astype(np.float32), 2, -1)
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def multiclass_nms(
    boxes, scores, iou, *, max_output=300, class_agnostic=False, box_format="xyxy", **limits
):
    images, count, classes = scores.shape
    if max_output is None:
        max_output = len(range(count * classes)[: limits.get("top_k")])
    shape = images, max_output
    out_boxes, out_scores = np.zeros((*shape, 4), boxes.dtype), np.zeros(shape, scores.dtype)
    out_classes, out_indices = np.full(shape, -1), np.full(shape, -1)
    counts = np.zeros(images, np.int64)
    index, label = (axis.ravel() for axis in np.indices((count, classes)))
    groups = np.zeros_like(label) if class_agnostic else label
    for i, corners in enumerate(_corners(boxes) if box_format == "cxcywh" else boxes):
        flat = scores[i].ravel()
        kept = batched_nms(corners[index], flat, groups, iou, max_output=max_output, **limits)
        n = counts[i] = len(kept)
        out_boxes[i, :n], out_scores[i, :n] = boxes[i, index[kept]], flat[kept]
        out_classes[i, :n], out_indices[i, :n] = label[kept], index[kept]
    return out_boxes, out_scores, out_classes, out_indices, counts
