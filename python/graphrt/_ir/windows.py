"""Operators that slide a window over two axes. Pairs are height and then width.

Images are NCHW, or NHWC with `channels_last`. Only layouts made at load have that.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np

from graphrt._ir.checks import all_float32, expect_one_dtype, expect_one_of
from graphrt._ir.graph import Ints, Op, Type, expect
from graphrt._ir.products import NO_EPILOGUE, Epilogue

if TYPE_CHECKING:
    from graphrt._ir.graph import Array

TO_CHANNELS_LAST = (0, 2, 3, 1)
TO_CHANNELS_FIRST = (0, 3, 1, 2)


@dataclasses.dataclass(frozen=True)
class Window:
    """Tap j of position i lies at `i * stride + j * dilation - before`, which may be outside."""

    size: Ints
    """The output's height and width."""
    kernel: Ints
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    before: Ints = (0, 0)

    def check(self) -> None:
        expect(all(len(each) == 2 for each in dataclasses.astuple(self)), "expected two axes")
        expect(min(*self.kernel, *self.strides, *self.dilations) > 0, "a window's step is not > 0")

    def taps(self, positions: Ints) -> Iterator[tuple[int, int, Any, Any]]:
        """Yield each tap, with its row for each of so many positions, and its column likewise."""
        rows, columns = (
            np.arange(count) * stride - before
            for count, stride, before in zip(positions, self.strides, self.before)
        )
        for i, j in np.ndindex(*self.kernel):
            yield i, j, rows + i * self.dilations[0], columns + j * self.dilations[1]


def _within(positions: Array, start: int, end: int) -> Any:
    return (positions >= start) & (positions < end)


def _sampled(image: Array, rows: Array, columns: Array, outside: Any) -> Array:
    """Return the pixels of an NHWC image at those rows and columns."""
    _, height, width, _ = image.shape
    bordered = np.pad(image, ((0, 0), (0, 1), (0, 1), (0, 0)), constant_values=outside)
    rows = np.where(_within(rows, 0, height), rows, height)
    return bordered[:, rows[:, None], np.where(_within(columns, 0, width), columns, width)]


def _image_type(x: Type, window: Window, channels: int, channels_last: bool) -> Type:
    shape = (*window.size, channels) if channels_last else (channels, *window.size)
    return Type((x.shape[0], *shape), x.dtype)


def _channels(x: Type, window: Window, channels_last: bool) -> int:
    window.check()
    expect(len(x.shape) == 4, f"expected an image of rank 4, got the shape {x.shape}")
    return x.shape[3 if channels_last else 1]


def _as_channels_last(x: Array, channels_last: bool) -> Array:
    return x if channels_last else x.transpose(TO_CHANNELS_LAST)


def _in_layout(y: Array, channels_last: bool) -> Array:
    return y if channels_last else y.transpose(TO_CHANNELS_FIRST)


def _grouped_product(pixels: Array, weights: Array) -> Any:
    """Multiply by weights whose axes are group, input and output."""
    groups, inputs, outputs = weights.shape
    by_group = pixels.reshape(-1, groups, inputs).swapaxes(0, 1) @ weights
    return by_group.swapaxes(0, 1).reshape(*pixels.shape[:-1], groups * outputs)


@dataclasses.dataclass(frozen=True)
class Conv(Op):
    """The weights are OIHW, or HWIO with `channels_last`, where I counts one group's channels."""

    window: Window
    groups: int = 1
    epilogue: Epilogue = NO_EPILOGUE
    channels_last: bool = False
    outputs_first: bool = False
    """With `channels_last`, it makes the weights OHWI."""

    WEIGHTS_TO_CHANNELS_LAST = (2, 3, 1, 0)

    def is_depthwise(self, x: Type) -> bool:
        """If it is, with channels last, its weights and bias may be float32 beside float16."""
        return self.channels_last and not self.outputs_first and 1 < self.groups == x.shape[-1]

    def _hwio_axes(self) -> Ints:
        if not self.channels_last:
            return self.WEIGHTS_TO_CHANNELS_LAST
        return (1, 2, 3, 0) if self.outputs_first else (0, 1, 2, 3)

    def infer(self, *inputs: Type) -> list[Type]:
        x, weights, *extras = inputs
        channels = _channels(x, self.window, self.channels_last)
        if not (self.is_depthwise(x) and (x.dtype, weights.dtype) == ("float16", "float32")):
            expect_one_dtype(*inputs)
        expect(len(weights.shape) == 4, f"expected weights of rank 4, got {weights.shape}")
        height, width, each, outputs = (weights.shape[axis] for axis in self._hwio_axes())
        fits = (height, width) == self.window.kernel and each * self.groups == channels > 0
        expect(
            fits and outputs % self.groups == 0,
            f"weights of {weights.shape} in {self.groups} groups do not suit the input {x.shape}",
        )
        output = _image_type(x, self.window, outputs, self.channels_last)
        self.epilogue.check(extras, output, 3 if self.channels_last else 1, weights.dtype)
        return [output]

    def evaluate(self, *inputs: Array) -> list[Array]:
        x, weights = _as_channels_last(inputs[0], self.channels_last), inputs[1]
        weights = weights.transpose(self._hwio_axes())
        by_group = weights.reshape(*weights.shape[:3], self.groups, -1).swapaxes(2, 3)
        y: Any = sum(
            _grouped_product(_sampled(x, rows, columns, 0), by_group[i, j])
            for i, j, rows, columns in self.window.taps(self.window.size)
        )
        y = _in_layout(y, self.channels_last)
        return [self.epilogue.finish(y, inputs[2:], 3 if self.channels_last else 1)]

    def can_run(self, *inputs: Type) -> bool:
        return all_float32(*inputs)


@dataclasses.dataclass(frozen=True)
class ConvTranspose(Op):
    """The window's positions are the input's, and its taps lie in the output.

    The weights are IOHW, or IHWO with `channels_last`, where O counts one group's channels.
    """

    window: Window
    groups: int = 1
    epilogue: Epilogue = NO_EPILOGUE
    channels_last: bool = False

    WEIGHTS_TO_CHANNELS_LAST = TO_CHANNELS_LAST

    def infer(self, *inputs: Type) -> list[Type]:
        x, weights, *extras = inputs
        expect_one_dtype(*inputs)
        channels = _channels(x, self.window, self.channels_last)
        expect(len(weights.shape) == 4, f"expected weights of rank 4, got {weights.shape}")
        order = range(4) if self.channels_last else self.WEIGHTS_TO_CHANNELS_LAST
        given, height, width, each = (weights.shape[axis] for axis in order)
        fits = (height, width) == self.window.kernel and given == channels > 0
        expect(
            fits and self.groups > 0 and channels % self.groups == 0,
            f"weights of {weights.shape} in {self.groups} groups do not suit the input {x.shape}",
        )
        output = _image_type(x, self.window, each * self.groups, self.channels_last)
        self.epilogue.check(extras, output, 3 if self.channels_last else 1)
        return [output]

    def evaluate(self, *inputs: Array) -> list[Array]:
        x, weights = (_as_channels_last(each, self.channels_last) for each in inputs[:2])
        by_group = weights.reshape(self.groups, -1, *weights.shape[1:])
        height, width = self.window.size
        y = np.zeros((len(x), height, width, weights.shape[3] * self.groups), x.dtype)
        for i, j, rows, columns in self.window.taps(x.shape[1:3]):
            is_row, is_column = _within(rows, 0, height), _within(columns, 0, width)
            spread = _grouped_product(x[:, is_row][:, :, is_column], by_group[:, :, i, j])
            y[:, rows[is_row][:, None], columns[is_column]] += spread
        y = _in_layout(y, self.channels_last)
        return [self.epilogue.finish(y, inputs[2:], 3 if self.channels_last else 1)]

    def can_run(self, *inputs: Type) -> bool:
        return all_float32(*inputs)


@dataclasses.dataclass(frozen=True)
class Pool(Op):
    """The "max" or the "mean" of the taps that are inside. With none they are -inf and NaN."""

    function: str
    window: Window
    counted_pads: Ints = (0, 0, 0, 0)
    """How far above, left, below and right of the image taps count as zeros in a mean."""
    channels_last: bool = False

    def infer(self, *inputs: Type) -> list[Type]:
        (x,) = inputs
        expect_one_of(self.function, ("max", "mean"), "pooling")
        expect(len(self.counted_pads) == 4 and min(self.counted_pads) >= 0, "expected four pads")
        channels = _channels(x, self.window, self.channels_last)
        return [_image_type(x, self.window, channels, self.channels_last)]

    def evaluate(self, *inputs: Array) -> list[Array]:
        x = _as_channels_last(inputs[0], self.channels_last).astype("float64")
        taps = [tap[2:] for tap in self.window.taps(self.window.size)]
        if self.function == "max":
            y = np.max([_sampled(x, *tap, -np.inf) for tap in taps], 0)
        else:
            above, left, below, right = self.counted_pads
            height, width = x.shape[1] + below, x.shape[2] + right
            counts = sum(
                np.outer(_within(rows, -above, height), _within(columns, -left, width))[..., None]
                for rows, columns in taps
            )
            y = sum(_sampled(x, *tap, 0) for tap in taps) / counts
        return [_in_layout(y, self.channels_last)]

    def can_run(self, *inputs: Type) -> bool:
        return all_float32(*inputs)
