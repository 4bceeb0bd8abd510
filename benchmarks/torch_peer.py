"""Runs a built model's graph with PyTorch's operators, replayed as a CUDA graph.

So PyTorch does the same work, with batch normalisation folded, one product for queries, keys and
values, and its fused attention, layer norm and activations. It covers what the benchmark's
networks need.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from graphrt import _ir as ir
from graphrt._passes.packed_attention import pack_attention


class Setting(NamedTuple):
    channels_last: bool
    fuses_relu: bool
    """With cuDNN's convolution, bias and ReLU in one call."""

    def __str__(self) -> str:
        return ("NHWC" if self.channels_last else "NCHW") + ", fused ReLU" * self.fuses_relu


def settings_for(graph: ir.Graph) -> list[Setting]:
    convolutions = [node.op for node in graph.nodes() if isinstance(node.op, ir.Conv)]
    has_relu = any(op.epilogue.activation == "relu" for op in convolutions)
    layouts, fusions = {False, bool(convolutions)}, {False, has_relu}
    return [Setting(layout, fusion) for layout in layouts for fusion in fusions]


def finish(epilogue: ir.Epilogue, y: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    activations = {
        "none": lambda x: x,
        "relu": torch.relu_,
        "leaky_relu": lambda x: functional.leaky_relu_(x, epilogue.alpha),
        "silu": functools.partial(functional.silu, inplace=True),
        "sigmoid": torch.sigmoid_,
        "gelu": functional.gelu,
    }
    y = activations[epilogue.activation](y.add_(residual) if epilogue.residual == "before" else y)
    return y.add_(residual) if epilogue.residual == "after" else y


class Replay:
    """Takes and gives float32, as a built model does."""

    def __init__(self, graph: ir.Graph, precision: str, setting: Setting) -> None:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        self.setting = setting
        self._graph = graph = pack_attention(graph)
        self._dtype = torch.float16 if precision == "fp16" else torch.float32
        self._weights = {
            value: self._weight(value.data, isinstance(node.op, ir.Matmul))
            for node in graph.nodes()
            for value in node.inputs
            if value.data is not None
        }
        (given,) = graph.inputs
        self._input = torch.from_numpy(np.zeros(given.shape, given.dtype)).cuda()
        self._replay = torch.cuda.CUDAGraph()
        with torch.inference_mode():
            self._forward()
            self._forward()
            with torch.cuda.graph(self._replay):
                self._output = self._forward()

    def run(self) -> None:
        self._replay.replay()
        torch.cuda.synchronize()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        self._input.copy_(torch.from_numpy(x))
        self.run()
        return self._output.cpu().numpy()

    def _prepared(self, x: torch.Tensor) -> torch.Tensor:
        if not x.is_floating_point():
            return x
        is_last = self.setting.channels_last and x.ndim == 4
        return x.to(
            self._dtype, memory_format=torch.channels_last if is_last else torch.preserve_format
        )

    def _weight(self, data: np.ndarray, is_of_product: bool) -> torch.Tensor:
        weight = self._prepared(torch.from_numpy(np.array(data, order="C")).cuda())
        return weight.t().contiguous().t() if is_of_product else weight  # As a Linear stores it.

    def _forward(self) -> torch.Tensor:
        known = {**self._weights, self._graph.inputs[0]: self._prepared(self._input)}
        for node in self._graph.nodes():
            operator = getattr(self, f"_{node.op.kind()}")
            known[node.outputs[0]] = operator(node.op, *(known[value] for value in node.inputs))
        return known[self._graph.outputs[0].value].float()

    def _conv(self, op: ir.Conv, x: Any, weights: Any, bias: Any, residual: Any = None) -> Any:
        window = op.window.strides, op.window.before, op.window.dilations, op.groups
        if self.setting.fuses_relu and op.epilogue == ir.Epilogue(True, "relu"):
            return torch.cudnn_convolution_relu(x, weights, bias, *window)
        return finish(op.epilogue, functional.conv2d(x, weights, bias, *window), residual)

    def _matmul(self, op: ir.Matmul, x: Any, weights: Any, bias: Any, residual: Any = None) -> Any:
        return finish(op.epilogue, functional.linear(x, weights.t(), bias), residual)

    def _attention(self, op: ir.Attention, packed: Any) -> Any:
        by_head = packed.transpose(1, 2).chunk(3, dim=1)
        return functional.scaled_dot_product_attention(*by_head, scale=op.scale).transpose(1, 2)

    def _layer_norm(self, op: ir.LayerNorm, x: Any, scale: Any, bias: Any) -> Any:
        return functional.layer_norm(x, scale.shape, scale, bias, op.epsilon)

    def _pool(self, op: ir.Pool, x: Any) -> Any:
        return functional.max_pool2d(x, op.window.kernel, op.window.strides, op.window.before)

    def _map(self, op: ir.Map, *inputs: Any) -> Any:
        (step,) = op.steps
        # An embedding takes int32 as it is.
        return inputs[0] if step.function == "cast" else getattr(torch, step.function)(*inputs)

    def _gather(self, _: ir.Gather, table: Any, indices: Any) -> Any:
        return functional.embedding(indices, table)

    def _expand(self, op: ir.Expand, x: Any) -> Any:
        """It is an upsampling, whose rows and columns have each been split in two axes."""
        larger = functional.interpolate(x[:, :, :, 0, :, 0], scale_factor=op.shape[3])
        return larger.reshape(op.shape)

    def _slice(self, op: ir.Slice, x: Any) -> Any:
        return x[tuple(slice(a, a + n * b, b) for a, b, n in zip(op.starts, op.steps, op.shape))]

    def _concat(self, op: ir.Concat, *inputs: Any) -> Any:
        return torch.cat(inputs, op.axis)

    def _reshape(self, op: ir.Reshape, x: Any) -> Any:
        return x.reshape(op.shape)

    def _transpose(self, op: ir.Transpose, x: Any) -> Any:
        return x.permute(op.axes)
