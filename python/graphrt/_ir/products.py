"""Matrix products and attention, and the work that can follow a product in the same pass."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from graphrt._ir.checks import all_float32, broadcast, expect_one_dtype, expect_one_of, with_extent
from graphrt._ir.graph import Op, Type, expect
from graphrt._ir.maps import FUNCTIONS
from graphrt._ir.reduction import Softmax

if TYPE_CHECKING:
    from graphrt._ir.graph import Array

PLAIN_ACTIVATIONS = ("relu", "sigmoid", "tanh", "silu", "mish", "hard_swish", "gelu", "gelu_tanh")


@dataclasses.dataclass(frozen=True)
class Epilogue:
    """Adds a bias, applies an activation, and adds a residual "before" or "after" that.

    The bias has an element for each channel or column, and the residual has the output's shape.
    Those that are present follow the operator's own inputs, in that order.
    """

    has_bias: bool = False
    activation: str = "none"
    """Or one of PLAIN_ACTIVATIONS, "leaky_relu" with the slope `alpha`, or "clip" to both."""
    alpha: float = 0.0
    beta: float = 0.0
    residual: str = "none"

    def check(
        self, extras: Sequence[Type], output: Type, channel_axis: int, bias_dtype: str = ""
    ) -> None:
        activations = ("none", "leaky_relu", "clip", *PLAIN_ACTIVATIONS)
        expect_one_of(self.activation, activations, "activation")
        expect_one_of(self.residual, ("none", "before", "after"), "place for a residual")
        bias = Type((output.shape[channel_axis],), bias_dtype or output.dtype)
        expected = [bias] * self.has_bias + [output] * (self.residual != "none")
        expect(list(extras) == expected, f"expected a bias and residual {expected}, got {extras}")

    def finish(self, y: Any, extras: Sequence[Array], channel_axis: int) -> Any:
        if self.has_bias:
            y = np.moveaxis(np.moveaxis(y, channel_axis, -1) + extras[0], -1, channel_axis)
        if self.residual == "before":
            y = y + extras[-1]
        if self.activation == "clip":
            y = np.minimum(np.maximum(y, self.alpha), self.beta)
        elif self.activation == "leaky_relu":
            y = FUNCTIONS["leaky_relu"].evaluate(y, self.alpha)
        elif self.activation != "none":
            y = FUNCTIONS[self.activation].evaluate(y)
        return y + extras[-1] if self.residual == "after" else y


NO_EPILOGUE = Epilogue()


@dataclasses.dataclass(frozen=True)
class Matmul(Op):
    """Of two stacks of matrices, each of rank 2 or more, whose other axes broadcast."""

    epilogue: Epilogue = NO_EPILOGUE
    outputs_first: bool = False
    """The right side is one matrix, transposed. Only layouts made at load have that."""

    def infer(self, *inputs: Type) -> list[Type]:
        a, b, *extras = inputs
        expect_one_dtype(*inputs)
        if self.outputs_first:
            b = b._replace(shape=b.shape[::-1])
        fits = min(len(a.shape), len(b.shape)) >= 2 and a.shape[-1] == b.shape[-2]
        expect(fits, f"matrices of the shapes {a.shape} and {b.shape} cannot be multiplied")
        output = Type((*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]), a.dtype)
        self.epilogue.check(extras, output, -1)
        return [output]

    def evaluate(self, *inputs: Array) -> list[Array]:
        a, b, *extras = inputs
        return [self.epilogue.finish(a @ (b.T if self.outputs_first else b), extras, -1)]

    def can_run(self, *inputs: Type) -> bool:
        return all_float32(*inputs)


@dataclasses.dataclass(frozen=True)
class Attention(Op):
    """For each batch and head, softmax(scale q k' + mask) v.

    The axes of q, k, v and the output are batch, position, head and feature. The mask is optional,
    and has four axes that broadcast to batch, head, position in q and position in k. Beside
    float16, it may be float32.
    """

    scale: float
    is_packed: bool = False
    """One input has the heads of q, then of k, then of v. Only layouts made at load have that."""

    def infer(self, *inputs: Type) -> list[Type]:
        if self.is_packed:
            shape = inputs[0].shape
            expect(len(shape) == 4 and shape[2] % 3 == 0, f"the shape {shape} is not of three")
            each = inputs[0]._replace(shape=with_extent(shape, 2, shape[2] // 3))
            inputs = (each, each, each, *inputs[1:])
        q, k, v, *masks = inputs
        expect_one_dtype(q, k, v)
        if not all_float32(*masks) or q.dtype != "float16":
            expect_one_dtype(*inputs)
        expect(len(masks) <= 1 and all(len(each.shape) == 4 for each in inputs), "expected rank 4")
        batch, length, heads, features = q.shape
        fits = k.shape == (batch, k.shape[1], heads, features) and v.shape[:3] == k.shape[:3]
        expect(fits and k.shape[1], f"the shapes {q.shape}, {k.shape} and {v.shape} do not suit")
        scores = (batch, heads, length, k.shape[1])
        for mask in masks:
            expect(broadcast(mask.shape, scores) == scores, f"the mask does not suit {scores}")
        return [Type((batch, length, heads, v.shape[3]), q.dtype)]

    def evaluate(self, *inputs: Array) -> list[Array]:
        if self.is_packed:
            inputs = (*np.split(inputs[0], 3, axis=2), *inputs[1:])
        q, k, v = (each.swapaxes(1, 2) for each in inputs[:3])
        (weights,) = Softmax(3).evaluate(q @ k.swapaxes(2, 3) * self.scale + sum(inputs[3:]))
        return [(weights @ v).swapaxes(1, 2)]

    def can_run(self, *inputs: Type) -> bool:
        return all_float32(*inputs)
