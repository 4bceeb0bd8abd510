"""Sorting and selection."""

from __future__ import annotations

from graphrt import _core
from graphrt.ops._libraries import Array


def sort(x: Array, axis: int = -1, descending: bool = False) -> Array:
    """Return the elements of `x` in order along an axis.

    The sort is stable in both directions. NaN ranks above every number, and -0 equals +0.
    """
    return _core.sort(x, axis, descending, False)


def argsort(x: Array, axis: int = -1, descending: bool = False) -> Array:
    """Return the int64 positions from which `sort` takes its elements."""
    return _core.sort(x, axis, descending, True)


def topk(x: Array, k: int, axis: int = -1, largest: bool = True) -> tuple[Array, Array]:
    """Return the `k` largest or smallest elements along an axis, and their int64 positions.

    They are the first `k` of `sort` and `argsort`, so ties go to the lower position.
    """
    return _core.topk(x, k, axis, largest)
