"""Sorting and selection."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphrt import _core
from graphrt.ops._libraries import Array


class TopK(NamedTuple):
    """What `topk` selected, best first."""

    values: Any
    indices: Any


def sort(x: Array, axis: int = -1, descending: bool = False) -> Array:
    """Return the elements of `x` in order along an axis.

    The sort is stable in both directions. NaN ranks above every number, and -0 equals +0.
    """
    return _core.sort(x, axis, descending, False)


def argsort(x: Array, axis: int = -1, descending: bool = False) -> Array:
    """Return the int64 positions from which `sort` takes its elements."""
    return _core.sort(x, axis, descending, True)


def topk(x: Any, k: int, axis: int = -1, largest: bool = True) -> TopK:
    """Return the `k` largest or smallest elements along an axis, and their int64 positions.

    They are the first `k` of `sort` and `argsort`, so ties go to the lower position.
    """
    return TopK._make(_core.topk(x, k, axis, largest))
