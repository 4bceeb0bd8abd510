"""The benchmark's networks as ONNX models, in the unfused forms that PyTorch exports.

They have the layers of those in `networks`, and seeded weights. `narrowing` divides the channels,
which makes a network small enough for a test.
"""

from __future__ import annotations

import zlib
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
import onnx
from architectures import (
    BERT_HEADS,
    BERT_LAYERS,
    BERT_WIDTH,
    CLASSES,
    DETECTIONS,
    FASTDEPTH_STAGES,
    IOU_THRESHOLD,
    LEAKY_SLOPE,
    MOBILENET_BLOCKS,
    MOBILENET_STEM,
    SCORE_THRESHOLD,
    TOP_K,
    YOLOV3_HEADS,
    cells,
)
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from workloads import BERT_VOCABULARY, INPUT_NAME, INPUT_SHAPES

OPSET = 17
IR_VERSION = 8
EPSILON = 1e-5

# As with a trained detector, boxes are of about their anchors' sizes, and a few classes are common.
# So candidates overlap, and NMS has some to suppress.
BOX_GAIN = 0.1
BOX_GROWTH = 1.0
OBJECT_BIAS = -3.0
CLASS_BIASES = -1.5 - np.arange(CLASSES) / 4

# Weights start as they do in training: He's for convolutions, and BERT's own. Those of `workloads`
# magnify rounding a thousandfold, which suits only runtimes that are compared bit for bit.
CONVOLUTION_GAIN = 2**0.5
BERT_SPREAD = 0.02
BIAS_SPREAD = 0.01
# For queries and keys. With less, attention is nearly uniform, and a fault in it would not show.
SCORE_SPREAD = 0.05


def noise(name: str, shape: Sequence[int], spread: float) -> np.ndarray:
    return spread * np.random.default_rng(zlib.crc32(name.encode())).standard_normal(
        shape, "float32"
    )


class Writer:
    """`writer.Add(a, b)` adds a node. An input is a tensor's name, or else a constant's value."""

    def __init__(self, name: str, input_type: int, input_shape: tuple[int, ...]) -> None:
        opsets = [helper.make_opsetid("", OPSET)]
        data = helper.make_tensor_value_info(INPUT_NAME, input_type, input_shape)
        graph = helper.make_graph([], name, [data], [])
        self._model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        def add_node(
            *inputs: ArrayLike, name: str = "", outputs: int = 1, **attributes: object
        ) -> str | list[str]:
            nodes = self._model.graph.node
            name = name or f"{op_type}{len(nodes)}"
            results = [f"{name}_{i}" for i in range(outputs)]
            sources = [each if isinstance(each, str) else self._constant(each) for each in inputs]
            nodes.append(helper.make_node(op_type, sources, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add_node

    def _constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        array = array.astype("float32" if array.dtype.kind == "f" else "int64", copy=False)
        initializers = self._model.graph.initializer
        initializers.append(numpy_helper.from_array(array, f"constant{len(initializers)}"))
        return initializers[-1].name

    def finish(self, name: str, shape: tuple[int | str, ...], *matrices: str) -> onnx.ModelProto:
        """The last node gives the first output, and `matrices` are further ones."""
        graph = self._model.graph
        graph.node[-1].output[0] = name
        outputs = {name: shape, **dict.fromkeys(matrices, (None, None))}
        for output, extents in outputs.items():
            graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, extents))
        return self._model


class Map(NamedTuple):
    """An NCHW feature map."""

    value: str
    channels: int


def fastdepth(side: int = INPUT_SHAPES["fastdepth"][-1], narrowing: int = 1) -> onnx.ModelProto:
    w = Writer("fastdepth", TensorProto.FLOAT, (1, 3, side, side))
    maps = mobilenet(w, narrowing)
    x = maps[32]
    for stage, skip in enumerate(FASTDEPTH_STAGES, start=1):
        x = conv_block(w, f"decoder{stage}_depthwise", x, x.channels, 5, groups=x.channels)
        x = upsample(w, conv_block(w, f"decoder{stage}_pointwise", x, x.channels // 2, 1))
        if skip:
            x = Map(w.Add(x.value, maps[skip].value), x.channels)
    weight, bias = conv_parameters("depth", 1, x.channels, 1)
    w.Relu(w.Conv(x.value, np.abs(weight), bias, name="depth"))  # One channel may be all negative.
    return w.finish("depth", (1, 1, side, side))


def yolov3(
    side: int = INPUT_SHAPES["yolov3"][-1],
    narrowing: int = 1,
    ends: str = "nms",
    shows_candidates: bool = False,
) -> onnx.ModelProto:
    """Gives a row of class, score, x1, y1, x2, y2 for each of the TOP_K best that NMS keeps.

    If it `ends` with "convolutions", it gives their predictions, side by side. If it
    `shows_candidates`, it also gives all the boxes and scores that the rows were selected from.
    """
    w = Writer("yolov3", TensorProto.FLOAT, (1, 3, side, side))
    maps = mobilenet(w, narrowing)
    heads = []
    route = None
    for stride, full_channels, anchors in YOLOV3_HEADS:
        name, channels, x = f"head{stride}", full_channels // narrowing, maps[stride]
        if route is not None:
            up = upsample(w, conv_block(w, f"{name}_transition", route, channels, 1, leaky=True))
            x = Map(w.Concat(up.value, x.value, axis=1), up.channels + x.channels)
        for pair in range(3):
            route = conv_block(w, f"{name}_narrow{pair}", x, channels, 1, leaky=True)
            x = conv_block(w, f"{name}_wide{pair}", route, 2 * channels, 3, leaky=True)
        prediction = predict(w, f"{name}_prediction", x, len(anchors), is_decoded=ends == "nms")
        heads.append((prediction, cells(side // stride), stride, anchors))
    if ends == "convolutions":
        w.Concat(*(w.Reshape(head[0], (-1, len(head[1]))) for head in heads), axis=1)
        return w.finish("predictions", ("channels", "cells"))
    decoded = [decode(w, *head) for head in heads]
    boxes, scores = (w.Concat(*parts, axis=0) for parts in zip(*decoded))
    suppress(w, boxes, scores)
    return w.finish("detections", ("count", 6), *[boxes, scores] * shows_candidates)


def yolov3_selection(candidates: int) -> onnx.ModelProto:
    """The end of `yolov3` alone. A row of its input is a box, and then its classes' scores."""
    w = Writer("selection", TensorProto.FLOAT, (candidates, 4 + CLASSES))
    suppress(w, *w.Split(INPUT_NAME, (4, CLASSES), axis=1, outputs=2))
    return w.finish("detections", ("count", 6))


def bert(
    shape: tuple[int, int] = INPUT_SHAPES["bert"],
    layers: int = BERT_LAYERS,
    width: int = BERT_WIDTH,
    vocabulary: int = BERT_VOCABULARY,
) -> onnx.ModelProto:
    """Takes token numbers, and gives each token's last hidden state."""
    w = Writer("bert", TensorProto.INT32, shape)
    x = w.Gather(noise("words", [vocabulary, width], BERT_SPREAD), INPUT_NAME)
    x = w.Add(x, noise("positions", [shape[1], width], BERT_SPREAD))
    x = layer_norm(w, "embedding_norm", x, width)
    for layer in range(layers):
        name = f"layer{layer}"
        x = w.Add(attention(w, name, x, shape, width), x)
        x = layer_norm(w, f"{name}_attention_norm", x, width)
        wide = gelu(w, linear(w, f"{name}_widen", x, width, 4 * width))
        x = w.Add(linear(w, f"{name}_narrow", wide, 4 * width, width), x)
        x = layer_norm(w, f"{name}_output_norm", x, width)
    return w.finish("hidden_states", (*shape, width))


def attention(w: Writer, name: str, x: str, shape: tuple[int, int], width: int) -> str:
    size = width // BERT_HEADS

    def heads(role: str, axes: tuple[int, ...]) -> str:
        y = linear(w, f"{name}_{role}", x, width, width)
        return w.Transpose(w.Reshape(y, (*shape, BERT_HEADS, size)), perm=axes)

    scores = w.Div(w.MatMul(heads("query", (0, 2, 1, 3)), heads("key", (0, 2, 3, 1))), size**0.5)
    shares = w.Softmax(scores, axis=-1)
    y = w.MatMul(shares, heads("value", (0, 2, 1, 3)), name=f"{name}_attention")
    y = w.Reshape(w.Transpose(y, perm=(0, 2, 1, 3)), (*shape, width))
    return linear(w, f"{name}_merge", y, width, width)


def linear(w: Writer, name: str, x: str, inputs: int, outputs: int) -> str:
    spread = SCORE_SPREAD if name.endswith(("query", "key")) else BERT_SPREAD
    y = w.MatMul(x, noise(f"{name}_weight", [inputs, outputs], spread), name=name)
    return w.Add(noise(f"{name}_bias", [outputs], BIAS_SPREAD), y)


def layer_norm(w: Writer, name: str, x: str, width: int) -> str:
    scale, bias = (noise(f"{name}_{role}", [width], BIAS_SPREAD) for role in ("scale", "bias"))
    return w.LayerNormalization(x, scale + 1, bias, epsilon=EPSILON, name=name)


def gelu(w: Writer, x: str) -> str:
    return w.Mul(w.Mul(x, w.Add(w.Erf(w.Div(x, 2**0.5)), 1.0)), 0.5)


def mobilenet(w: Writer, narrowing: int) -> dict[int, Map]:
    """MobileNet v1: the last feature map at each stride."""
    x = conv_block(w, "stem", Map(INPUT_NAME, 3), MOBILENET_STEM // narrowing, 3, stride=2)
    maps = {}
    total_stride = 2
    for block, (channels, stride) in enumerate(MOBILENET_BLOCKS):
        x = conv_block(w, f"block{block}_depthwise", x, x.channels, 3, stride, groups=x.channels)
        x = conv_block(w, f"block{block}_pointwise", x, channels // narrowing, 1)
        total_stride *= stride
        maps[total_stride] = x
    return maps


def predict(w: Writer, name: str, x: Map, anchors: int, is_decoded: bool) -> str:
    weight, bias = conv_parameters(name, anchors * (5 + CLASSES), x.channels, 1)
    if not is_decoded:  # Large biases would hide errors.
        return w.Conv(x.value, weight, bias, name=name)
    weight.reshape(anchors, 5 + CLASSES, -1)[:, :4] *= BOX_GAIN
    shifts = np.concatenate([[0, 0, BOX_GROWTH, BOX_GROWTH, OBJECT_BIAS], CLASS_BIASES])
    return w.Conv(x.value, weight, bias + np.tile(shifts, anchors), name=name)


def decode(
    w: Writer, prediction: str, grid: np.ndarray, stride: int, anchors: Sequence[tuple[int, int]]
) -> tuple[str, str]:
    """The corners, and the classes' scores, in a row for each cell and anchor."""
    x = w.Transpose(w.Reshape(prediction, (len(anchors), 5 + CLASSES, len(grid))), perm=(2, 0, 1))
    centre, size, objectness, classes = w.Split(x, (2, 2, 1, CLASSES), axis=2, outputs=4)
    centre = w.Mul(w.Add(w.Sigmoid(centre), np.float32(grid[:, None])), float(stride))
    half = w.Mul(w.Mul(w.Exp(size), np.float32(anchors)), 0.5)
    boxes = w.Concat(w.Sub(centre, half), w.Add(centre, half), axis=2)
    scores = w.Mul(w.Sigmoid(classes), w.Sigmoid(objectness))
    return w.Reshape(boxes, (-1, 4)), w.Reshape(scores, (-1, CLASSES))


def suppress(w: Writer, boxes: str, scores: str) -> str:
    """Each of the best scores competes only within its class, which keeps DETECTIONS at most."""
    best, places = w.TopK(w.Reshape(scores, (-1,)), (TOP_K,), outputs=2)
    boxes, classes = w.Gather(boxes, w.Div(places, CLASSES)), w.Mod(places, CLASSES)
    by_class = w.Where(w.Equal(classes, np.arange(CLASSES).reshape(1, -1, 1)), best, 0.0)
    limits = (DETECTIONS,), (IOU_THRESHOLD,), (SCORE_THRESHOLD,)
    kept = w.NonMaxSuppression(w.Unsqueeze(boxes, (0,)), by_class, *limits)
    columns = (w.Unsqueeze(each, (1,)) for each in (w.Cast(classes, to=TensorProto.FLOAT), best))
    return w.Gather(w.Concat(*columns, boxes, axis=1), w.Gather(kept, 2, axis=1))


def conv_block(
    w: Writer,
    name: str,
    x: Map,
    channels: int,
    size: int,
    stride: int = 1,
    groups: int = 1,
    leaky: bool = False,
) -> Map:
    """A convolution, a batch normalisation that folds into the seeded weights, and a ReLU."""
    weight, bias = conv_parameters(name, channels, x.channels // groups, size)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    scale, mean, variance = rng.uniform(0.5, 1.5, (3, channels)) - [[0], [1], [0]]
    factor = scale / np.sqrt(variance + EPSILON)
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
    y = w.Conv(x.value, weight / factor[:, None, None, None], group=groups, name=name, **window)
    y = w.BatchNormalization(y, scale, bias + mean * factor, mean, variance, epsilon=EPSILON)
    return Map(w.LeakyRelu(y, alpha=LEAKY_SLOPE) if leaky else w.Relu(y), channels)


def conv_parameters(
    name: str, outputs: int, inputs: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    spread = CONVOLUTION_GAIN / (inputs * size * size) ** 0.5
    weight = noise(f"{name}_weight", [outputs, inputs, size, size], spread)
    return weight, noise(f"{name}_bias", [outputs], BIAS_SPREAD)


def upsample(w: Writer, x: Map) -> Map:
    how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return Map(w.Resize(x.value, "", (1.0, 1.0, 2.0, 2.0), mode="nearest", **how), x.channels)
