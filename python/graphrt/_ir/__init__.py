"""Graphs of built-in operators with static shapes: what `graphrt.build` makes, and saves.

A graph is the same for every device, and needs only NumPy. Each operator states its checks and
its result, which the kernels are tested against.
"""

from graphrt._ir.graph import (
    Graph,
    InvalidNodeError,
    Node,
    Op,
    Output,
    Type,
    Value,
    constant,
    naming,
)
from graphrt._ir.indexing import Gather, GatherElements, GatherNd, Interpolate, ScatterNd
from graphrt._ir.maps import FUNCTIONS, Map, Step, cast, elementwise
from graphrt._ir.movement import Concat, Expand, Pad, Reshape, Slice, Transpose
from graphrt._ir.products import Attention, Epilogue, Matmul
from graphrt._ir.reduction import ArgReduce, CumSum, LayerNorm, Reduce, Softmax
from graphrt._ir.selection import Nms, Topk
from graphrt._ir.windows import Conv, ConvTranspose, Pool, Window

# The operators that a precision applies to.
PRODUCTS = (Attention, Conv, ConvTranspose, Matmul)

__all__ = [
    "FUNCTIONS",
    "PRODUCTS",
    "ArgReduce",
    "Attention",
    "Concat",
    "Conv",
    "ConvTranspose",
    "CumSum",
    "Epilogue",
    "Expand",
    "Gather",
    "GatherElements",
    "GatherNd",
    "Graph",
    "Interpolate",
    "InvalidNodeError",
    "LayerNorm",
    "Map",
    "Matmul",
    "Nms",
    "Node",
    "Op",
    "Output",
    "Pad",
    "Pool",
    "Reduce",
    "Reshape",
    "ScatterNd",
    "Slice",
    "Softmax",
    "Step",
    "Topk",
    "Transpose",
    "Type",
    "Value",
    "Window",
    "cast",
    "constant",
    "elementwise",
    "naming",
]
