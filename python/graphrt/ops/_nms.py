"""Greedy non-maximum suppression."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from graphrt import _core
from graphrt.ops._libraries import Array


class Detections(NamedTuple):
    """What `multiclass_nms` kept in each of B images, by falling score and padded to a width M."""

    boxes: Any
    """[B, M, 4], in the dtype and format in which they were given. Padded with 0."""
    scores: Any
    """[B, M]. Padded with 0."""
    classes: Any
    """[B, M], int64. Padded with -1."""
    indices: Any
    """[B, M], int64: each box's position in its image. Padded with -1."""
    counts: Any
    """[B], int64: how many were kept."""


def nms(
    boxes: Array,
    scores: Any,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_output: int | None = None,
) -> Array:
    """Return the int64 positions of the boxes that survive, by falling score.

    `boxes` is [N, 4], as x1, y1, x2, y2, and `scores` is [N]. Of the boxes that score above
    `score_threshold`, the best `top_k` are taken in turn, the lower position first on ties. Each is
    kept unless its IoU with one that was kept is above `iou_threshold`, until there are
    `max_output`.

    On a GPU this waits for the length of the result, so it cannot be captured in a CUDA graph.
    """
    return _core.nms(boxes, scores, iou_threshold, score_threshold, top_k, max_output)


def batched_nms(
    boxes: Array,
    scores: Any,
    idxs: Any,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_output: int | None = None,
) -> Array:
    """As `nms`, but a box suppresses only those with the same bits in `idxs`, which is [N].

    The limits count all the boxes together.
    """
    return _core.batched_nms(boxes, scores, iou_threshold, score_threshold, top_k, max_output, idxs)


def multiclass_nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_output: int | None = 300,
    class_agnostic: bool = False,
    box_format: Literal["xyxy", "cxcywh"] = "xyxy",
) -> Detections:
    """Filter, select and suppress a detector's output for a batch of images.

    `boxes` is [B, N, 4] and `scores` is [B, N, C]. Each image is treated as `nms` treats its N x C
    pairs of a box and a class. A pair suppresses only those of its own class, unless
    `class_agnostic` is set. The results are `max_output` wide or, if that is None, wide enough for
    all that could be kept.

    On a GPU this never waits, and can be captured in a CUDA graph.
    """
    return Detections._make(
        _core.multiclass_nms(
            boxes,
            scores,
            iou_threshold,
            score_threshold,
            top_k,
            max_output,
            class_agnostic,
            box_format,
        )
    )
