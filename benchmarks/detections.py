"""Compares two sets of YOLOv3's rows: class, score, x1, y1, x2, y2.

Rounding may decide a close call in another way: whether a score is among the best that go into NMS,
which of two rivals scores higher, and whether their IoU is over the threshold.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from architectures import IOU_THRESHOLD

# A call is close within this share of a score, or of the threshold.
MARGIN = 0.01


class Comparison(NamedTuple):
    error: float
    """Of the scores or the boxes of those that have a partner of their class within a pixel."""
    unmatched: float
    """The share of the others."""
    unexplained: int
    """How many of those are no close call."""


def _iou(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = sides.clip(0).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared)


def _is_close_call(row: np.ndarray, others: np.ndarray) -> bool:
    rivals = others[(others[:, 0] == row[0]) & (others[:, 1] >= (1 - MARGIN) * row[1])]
    is_suppressed = (_iou(row[2:], rivals[:, 2:]) > (1 - MARGIN) * IOU_THRESHOLD).any()
    return is_suppressed or row[1] <= (1 + MARGIN) * others[:, 1].min()


def compare_detections(found: np.ndarray, expected: np.ndarray) -> Comparison:
    apart = np.abs(found[:, None, 2:] - expected[:, 2:]).max(2, initial=0)
    ours, theirs = np.nonzero((apart < 1) & (found[:, None, 0] == expected[:, 0]))
    if not len(ours):
        return Comparison(np.inf, 1, len(found) + len(expected))
    error = max(
        np.linalg.norm(found[ours, part] - expected[theirs, part])
        / np.linalg.norm(expected[theirs, part])
        for part in (slice(1, 2), slice(2, 6))
    )
    alone = [(row, expected) for row in np.delete(found, ours, 0)]
    alone += [(row, found) for row in np.delete(expected, theirs, 0)]
    unexplained = sum(not _is_close_call(*each) for each in alone)
    return Comparison(error, len(alone) / (len(found) + len(expected)), unexplained)
