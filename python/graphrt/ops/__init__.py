"""Sort, top-k and non-maximum suppression, with one answer on every device.

NumPy arrays, PyTorch tensors, CuPy arrays and NDArrays go in, and the same kind comes out, on the
same device. GPU work is queued on the caller's current stream. docs/ops.md has the rules.
"""

from graphrt.ops._isa import cpu_isa, cpu_isas, set_cpu_isa
from graphrt.ops._nms import Detections, batched_nms, multiclass_nms, nms
from graphrt.ops._sort import TopK, argsort, sort, topk
from graphrt.ops._tvm_forms import (
    all_class_non_max_suppression,
    get_valid_counts,
    non_max_suppression,
)

__all__ = [
    "Detections",
    "TopK",
    "all_class_non_max_suppression",
    "argsort",
    "batched_nms",
    "cpu_isa",
    "cpu_isas",
    "get_valid_counts",
    "multiclass_nms",
    "nms",
    "non_max_suppression",
    "set_cpu_isa",
    "sort",
    "topk",
]
