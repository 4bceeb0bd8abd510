"""The benchmark's networks in Relay. Batch normalisation is folded into the convolutions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Callable, NamedTuple

import numpy as np
import tvm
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
from tvm import relay
from workloads import BERT_VOCABULARY, INPUT_NAME, INPUT_SHAPES

if TYPE_CHECKING:  # The NumPy of TVM 0.7's time lacks it.
    from numpy.typing import ArrayLike


class Map(NamedTuple):
    """An NCHW feature map."""

    value: relay.Expr
    channels: int


def fastdepth(input_name: str = INPUT_NAME) -> tvm.IRModule:
    maps = mobilenet(picture("fastdepth", input_name))
    x = maps[32]
    for stage, skip in enumerate(FASTDEPTH_STAGES, start=1):
        x = conv(f"decoder{stage}_depthwise", x, x.channels, 5, groups=x.channels)
        x = upsample(conv(f"decoder{stage}_pointwise", x, x.channels // 2, 1))
        if skip:
            x = Map(x.value + maps[skip].value, x.channels)
    return as_module(conv("depth", x, 1, 1).value)


def yolov3() -> tvm.IRModule:
    """Gives the best rows of class, score, x1, y1, x2, y2."""
    maps = mobilenet(picture("yolov3"))
    rows = []
    route = None
    for stride, channels, anchors in YOLOV3_HEADS:
        name = f"head{stride}"
        x = maps[stride]
        if route is not None:
            up = upsample(conv(f"{name}_transition", route, channels, 1, activation=leaky_relu))
            x = Map(relay.concatenate([up.value, x.value], axis=1), up.channels + x.channels)
        for pair in range(3):
            route = conv(f"{name}_narrow{pair}", x, channels, 1, activation=leaky_relu)
            x = conv(f"{name}_wide{pair}", route, 2 * channels, 3, activation=leaky_relu)
        x = conv(f"{name}_prediction", x, len(anchors) * (5 + CLASSES), 1, activation=None)
        rows.append(yolov3_rows(x.value, stride, anchors))
    return as_module(suppress(relay.concatenate(rows, axis=1)))


def yolox(path: Path) -> tvm.IRModule:
    """YOLOX-Nano with its trained weights. Gives the same kind of rows as `yolov3`."""
    import onnx  # The other networks also compile with TVMs whose Python is too old for it.

    model = onnx.load(path)
    shape = INPUT_SHAPES["yolox"]
    module, _ = relay.frontend.from_onnx(model, {model.graph.input[0].name: shape})
    network = module["main"]
    head = relay.bind(network.body, {network.params[0]: picture("yolox").value})

    grids = {stride: cells(shape[-1] // stride) for stride in (8, 16, 32)}
    grid = constant(np.concatenate(list(grids.values())))
    strides = constant([[stride] for stride, grid in grids.items() for _ in grid])
    centre, size, objectness, classes = relay.split(head, [2, 4, 5], axis=2)
    box = corners((centre + grid) * strides, relay.exp(size) * strides)
    best = relay.argmax(classes, axis=2, keepdims=True).astype("float32")
    score = objectness * relay.max(classes, axis=2, keepdims=True)
    return as_module(suppress(relay.concatenate([best, score, box], axis=2)))


def vision_operators(network: str) -> tvm.IRModule:
    """YOLOv3's get_valid_counts and non_max_suppression alone."""
    return as_module(suppress_all(relay.var(INPUT_NAME, shape=INPUT_SHAPES[network])))


def bert(dtype: str = "float16") -> tvm.IRModule:
    """BERT-base. Takes token numbers, and gives each token's last hidden state."""
    batch, length = INPUT_SHAPES["bert"]
    tokens = relay.var(INPUT_NAME, shape=(batch, length), dtype="int32")
    x = relay.take(parameter("words_weight", dtype, BERT_VOCABULARY, BERT_WIDTH), tokens, axis=0)
    x = x + parameter("positions_weight", dtype, length, BERT_WIDTH)
    x = layer_norm("embedding_norm", dtype, relay.reshape(x, (-1, BERT_WIDTH)))
    for layer in range(BERT_LAYERS):
        name = f"layer{layer}"
        x = layer_norm(
            f"{name}_attention_norm", dtype, x + attention(name, dtype, x, batch, length)
        )
        wide = gelu(dtype, dense(f"{name}_widen", dtype, x, BERT_WIDTH, 4 * BERT_WIDTH))
        x = x + dense(f"{name}_narrow", dtype, wide, 4 * BERT_WIDTH, BERT_WIDTH)
        x = layer_norm(f"{name}_output_norm", dtype, x)
    return as_module(relay.reshape(x, (batch, length, BERT_WIDTH)))


def attention(name: str, dtype: str, x: relay.Expr, batch: int, length: int) -> relay.Expr:
    """Multi-head self-attention over a row for each token."""
    size = BERT_WIDTH // BERT_HEADS

    def heads(role: str, axes: tuple[int, ...], shape: tuple[int, int]) -> relay.Expr:
        y = dense(f"{name}_{role}", dtype, x, BERT_WIDTH, BERT_WIDTH)
        y = relay.transpose(relay.reshape(y, (batch, length, BERT_HEADS, size)), axes)
        return relay.reshape(y, (-1, *shape))

    query, key = (heads(role, (0, 2, 1, 3), (length, size)) for role in ("query", "key"))
    scores = relay.nn.batch_matmul(query, key) * constant(size**-0.5, dtype)
    value = heads("value", (0, 2, 3, 1), (size, length))
    y = relay.nn.batch_matmul(relay.nn.softmax(scores), value)
    y = relay.transpose(relay.reshape(y, (batch, BERT_HEADS, length, size)), (0, 2, 1, 3))
    return dense(f"{name}_merge", dtype, relay.reshape(y, (-1, BERT_WIDTH)), BERT_WIDTH, BERT_WIDTH)


def dense(name: str, dtype: str, x: relay.Expr, inputs: int, outputs: int) -> relay.Expr:
    y = relay.nn.dense(x, parameter(f"{name}_weight", dtype, outputs, inputs))
    return y + parameter(f"{name}_bias", dtype, outputs)


def layer_norm(name: str, dtype: str, x: relay.Expr) -> relay.Expr:
    """The scale is stored as its distance from 1, so that it can be seeded like any bias."""
    scale = parameter(f"{name}_scale_bias", dtype, BERT_WIDTH) + constant(1, dtype)
    return relay.nn.layer_norm(x, scale, parameter(f"{name}_bias", dtype, BERT_WIDTH))


def gelu(dtype: str, x: relay.Expr) -> relay.Expr:
    wide = x.astype("float32")
    share = (relay.erf(wide * constant(0.5**0.5)) + constant(1)) * constant(0.5)
    return (wide * share).astype(dtype)


def parameter(name: str, dtype: str, *shape: int) -> relay.Expr:
    return relay.var(name, shape=shape, dtype=dtype)


def mobilenet(x: Map) -> dict[int, Map]:
    """MobileNet v1: the last feature map at each stride."""
    x = conv("stem", x, MOBILENET_STEM, 3, stride=2)
    maps = {}
    total_stride = 2
    for block, (channels, stride) in enumerate(MOBILENET_BLOCKS):
        x = conv(f"block{block}_depthwise", x, x.channels, 3, stride=stride, groups=x.channels)
        x = conv(f"block{block}_pointwise", x, channels, 1)
        total_stride *= stride
        maps[total_stride] = x
    return maps


def yolov3_rows(prediction: relay.Expr, stride: int, anchors: list[tuple[int, int]]) -> relay.Expr:
    """A row for every class, cell and anchor, in that order, as GluonCV lays them out."""
    grid = cells(INPUT_SHAPES["yolov3"][-1] // stride)
    x = relay.reshape(prediction, (len(anchors), 5 + CLASSES, len(grid)))
    x = relay.transpose(x, (2, 0, 1))
    centre, size, objectness, classes = relay.split(x, [2, 4, 5], axis=2)
    centre = (relay.sigmoid(centre) + constant(grid[:, None])) * constant(stride)
    box = corners(centre, relay.exp(size) * constant(anchors))
    scores = relay.sigmoid(classes) * relay.sigmoid(objectness)

    per_class = (CLASSES, len(grid), len(anchors))
    columns = [
        relay.broadcast_to(constant(np.arange(CLASSES).reshape(-1, 1, 1, 1)), (*per_class, 1)),
        relay.expand_dims(relay.transpose(scores, (2, 0, 1)), axis=3),
        relay.broadcast_to(box, (*per_class, 4)),
    ]
    return relay.reshape(relay.concatenate(columns, axis=3), (1, -1, 6))


def suppress(rows: relay.Expr) -> relay.Expr:
    return relay.strided_slice(suppress_all(rows), [0], [DETECTIONS], axes=[1])


def suppress_all(rows: relay.Expr) -> relay.Expr:
    count, valid, indices = relay.vision.get_valid_counts(rows, SCORE_THRESHOLD)
    return relay.vision.non_max_suppression(
        valid,
        count,
        indices,
        iou_threshold=IOU_THRESHOLD,
        top_k=TOP_K,
        return_indices=False,
        invalid_to_bottom=True,
    )


def conv(
    name: str,
    x: Map,
    channels: int,
    size: int,
    stride: int = 1,
    groups: int = 1,
    activation: Callable[[relay.Expr], relay.Expr] | None = relay.nn.relu,
) -> Map:
    weight = relay.var(f"{name}_weight", shape=(channels, x.channels // groups, size, size))
    bias = relay.var(f"{name}_bias", shape=(channels,))
    y = relay.nn.conv2d(
        x.value,
        weight,
        strides=(stride, stride),
        padding=(size // 2, size // 2),
        groups=groups,
        channels=channels,
        kernel_size=(size, size),
    )
    y = relay.nn.bias_add(y, bias)
    return Map(activation(y) if activation else y, channels)


def leaky_relu(x: relay.Expr) -> relay.Expr:
    return relay.nn.leaky_relu(x, LEAKY_SLOPE)


def upsample(x: Map) -> Map:
    return Map(relay.nn.upsampling(x.value, 2, 2, method="nearest_neighbor"), x.channels)


def corners(centre: relay.Expr, size: relay.Expr) -> relay.Expr:
    half = size * constant(0.5)
    return relay.concatenate([centre - half, centre + half], axis=2)


def constant(values: ArrayLike, dtype: str = "float32") -> relay.Expr:
    return relay.const(np.asarray(values, dtype), dtype)


def picture(network: str, name: str = INPUT_NAME) -> Map:
    return Map(relay.var(name, shape=INPUT_SHAPES[network]), 3)


def as_module(output: relay.Expr) -> tvm.IRModule:
    module_type = getattr(tvm, "IRModule", None) or relay.Module  # Its name to TVM 0.6.
    return module_type.from_expr(relay.Function(relay.analysis.free_vars(output), output))
