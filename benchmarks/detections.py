"""Checks YOLOv3's rows of class, score, x1, y1, x2, y2 against ONNX Runtime's.

Among hundreds of crowded candidates, some choices turn on less than float16's rounding: which are
the best, which of two rivals scores higher, and whether their IoU is over the threshold. So a few
detections may come or go, even under ONNX Runtime once its weights are rounded. To excuse nothing
else, the detections must be exactly those that it selects from the same boxes and scores.
"""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
import onnx_networks
from compare_onnx import open_peer, relative_error
from workloads import INPUT_NAME


class Comparison(NamedTuple):
    error: float
    """Of all boxes or of all scores, before any is selected."""
    unmatched: float
    """The share of both sides' detections that have no partner of their class within a pixel."""
    is_selected_alike: bool


def unmatched_share(found: np.ndarray, expected: np.ndarray) -> float:
    apart = np.abs(found[:, None, 2:] - expected[:, 2:]).max(2)
    pairs = (apart < 1) & (found[:, None, 0] == expected[:, 0])
    matched = min(pairs.any(0).sum(), pairs.any(1).sum())
    return 1 - 2 * matched / max(len(found) + len(expected), 1)


def compare_detections(found: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> Comparison:
    """Each side is the outputs of a YOLOv3 that `shows_candidates`."""
    detections, boxes, scores = found
    select = open_peer(onnx_networks.yolov3_selection(len(boxes)).SerializeToString(), "default", 1)
    (selected,) = select({INPUT_NAME: np.hstack([boxes, scores])})
    return Comparison(
        max(map(relative_error, found[1:], expected[1:])),
        unmatched_share(detections, expected[0]),
        np.array_equal(detections, selected),
    )
