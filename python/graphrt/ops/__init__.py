"""Sort, top-k and non-maximum suppression, with one answer on every device.

NumPy arrays, PyTorch tensors, CuPy arrays and NDArrays go in, and the same kind comes out, on the
same device. GPU work is queued on the caller's current stream. docs/ops.md has the rules.
"""

from graphrt.ops._sort import argsort, sort, topk

__all__ = [
    "argsort",
    "sort",
    "topk",
]
