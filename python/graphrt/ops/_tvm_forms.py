"""TVM's detection operators, with the arguments and results of `relay.vision` in TVM 0.19.

Every device gives the answer that TVM gives on the CPU. docs/tvm-ops.md has the rules in full.
"""

from __future__ import annotations

from typing import Any

from graphrt import _core
from graphrt.ops._libraries import Array


def get_valid_counts(
    data: Array, score_threshold: float, id_index: int = 0, score_index: int = 1
) -> tuple[Array, Array, Array]:
    """Move the valid rows of `data`, [B, N, K], to the front in order, and fill the rest with -1.

    A row is valid if its score is above the threshold and its id, unless `id_index` is negative,
    is at least 0. Returns the counts [B], the rows [B, N, K] and their old positions [B, N].
    """
    return _core.get_valid_counts(data, score_threshold, id_index, score_index)


def non_max_suppression(
    data: Array,
    valid_count: Array,
    indices: Array | None,
    max_output_size: int = -1,
    iou_threshold: float = 0.5,
    force_suppress: bool = False,
    top_k: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = 0,
    return_indices: bool = True,
    invalid_to_bottom: bool = False,
) -> Any:
    """Rank the first `valid_count` rows of `data`, [B, N, K], and remove those that overlap.

    Of the best `top_k` rows, one is removed if its IoU with a better survivor of the same id (of
    any id, with `force_suppress`) is at least the threshold. At most `max_output_size` survive.

    With `return_indices`, returns the survivors' entries in `indices`, [B, N] padded with -1, and
    their number, [B, 1]. Otherwise returns the ranked rows, [B, N, K], in which the removed ones
    are all -1 and, with `invalid_to_bottom`, come last.
    """
    return _core.non_max_suppression(
        data,
        valid_count,
        indices,
        max_output_size,
        iou_threshold,
        force_suppress,
        top_k,
        coord_start,
        score_index,
        id_index,
        return_indices,
        invalid_to_bottom,
    )


def all_class_non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: int = -1,
    iou_threshold: float = -1.0,
    score_threshold: float = -1.0,
    output_format: str = "onnx",
) -> tuple[Array, ...]:
    """Suppress `boxes`, [B, N, 4], once for each class of `scores`, [B, C, N].

    As in TVM, nothing is selected unless `iou_threshold` is above 0.

    The format "onnx" returns rows of (image, class, box), [B·C·N, 3] padded with -1, and their
    number, [1]. "tensorflow" returns rows of (class, box), [B, C·N, 2], and their scores, [B, C·N],
    both padded with 0, and their numbers, [B].
    """
    if not isinstance(output_format, str) or output_format not in ("onnx", "tensorflow"):
        raise _core.ArgumentError(
            f"output_format: expected 'onnx' or 'tensorflow', got {output_format!r}"
        )
    return _core.all_class_non_max_suppression(
        boxes,
        scores,
        max_output_boxes_per_class,
        iou_threshold,
        score_threshold,
        output_format == "tensorflow",
    )
