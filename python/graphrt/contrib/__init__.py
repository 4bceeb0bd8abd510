"""The executor, under the name that TVM gave it."""

from graphrt.contrib import graph_executor

__all__ = ["graph_executor"]
