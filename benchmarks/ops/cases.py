"""What is measured: the inputs, graphrt's call, the peers' calls and the goals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
import scenes
import torch
import torchvision

from graphrt import ops

K = 400
MILLION = 1_000_000
GPU_SHAPES = [(1, 1000), (1, 25_200), (64, 8400), (1, 1_290_240), (1, 16_777_216)]
YOLOX_SCORE, YOLOX_IOU, YOLOX_KEPT = 0.001, 0.65, 300


def to_numpy(array: Any) -> np.ndarray:
    return array.cpu().numpy() if isinstance(array, torch.Tensor) else np.asarray(array)


@dataclass
class Runner:
    """Only `call` is timed."""

    call: Callable[..., Any]
    # From the NumPy arrays of an input to the arguments of `call`.
    prepare: Callable[..., tuple] = lambda *arrays: arrays
    # From the result of `call` to an array on which all runners must agree.
    answer: Callable[[Any], np.ndarray] = to_numpy


@dataclass
class Work:
    inputs: list[tuple[np.ndarray, ...]]
    ours: Runner
    peers: dict[str, Runner]
    # Judges (*input, answer) where there is no peer.
    certify: Callable[..., bool] | None = None


@dataclass
class Case:
    operator: str
    size: str
    goal: float | None  # times faster than the best peer
    make: Callable[[], Work]


def tensors_on(device: str) -> Callable[..., tuple]:
    return lambda *arrays: tuple(torch.from_numpy(array).to(device) for array in arrays)


def our_runner(device: str, call: Callable[..., Any], **options: Any) -> Runner:
    """graphrt is given NumPy arrays on the CPU, and PyTorch tensors on a GPU."""
    if device != "cpu":
        options["prepare"] = tensors_on(device)
    return Runner(call, **options)


def rotation(elements: int, make: Callable[[np.random.Generator], tuple]) -> list[tuple]:
    """Several inputs, and many if they are small enough for a branch predictor to learn."""
    count = min(max(MILLION // elements, 2), 32)
    return [make(np.random.default_rng(seed)) for seed in range(count)]


def onnxruntime_nms(iou: float) -> Runner:
    import onnxruntime
    from onnx import TensorProto, helper

    types = {"boxes": TensorProto.FLOAT, "scores": TensorProto.FLOAT}
    graph = helper.make_graph(
        [helper.make_node("NonMaxSuppression", [*types, "limit", "iou"], ["kept"])],
        "nms",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
        [helper.make_tensor_value_info("kept", TensorProto.INT64, None)],
        [
            helper.make_tensor("limit", TensorProto.INT64, [1], [MILLION]),
            helper.make_tensor("iou", TensorProto.FLOAT, [1], [iou]),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return Runner(
        partial(session.run, ["kept"]),
        prepare=lambda boxes, scores: ({"boxes": boxes[None], "scores": scores[None, None]},),
        answer=lambda outputs: outputs[0][:, 2],
    )


def opencv_nms(iou: float) -> Runner:
    import cv2

    cv2.setNumThreads(torch.get_num_threads())

    def prepare(boxes: np.ndarray, scores: np.ndarray) -> tuple:
        return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float), scores

    return Runner(lambda boxes, scores: cv2.dnn.NMSBoxes(boxes, scores, 0, iou), prepare, np.ravel)


def nms_work(device: str, scene: Callable[..., tuple], count: int) -> Work:
    iou = scenes.CROWDED_IOU if scene is scenes.crowded else 0.5
    inputs = rotation(4 * count, partial(scene, count))
    ours = our_runner(device, lambda boxes, scores: ops.nms(boxes, scores, iou))
    if count >= MILLION:
        return Work(inputs, ours, {}, scenes.is_greedy_answer)
    peers = {
        "torchvision": Runner(
            lambda boxes, scores: torchvision.ops.nms(boxes, scores, iou), tensors_on(device)
        )
    }
    if device == "cpu" and scene is scenes.clustered:
        peers.update({"ONNX Runtime": onnxruntime_nms(iou), "OpenCV": opencv_nms(iou)})
    return Work(inputs, ours, peers)


def torchvision_detect(boxes: torch.Tensor, scores: torch.Tensor) -> list[tuple]:
    detections = []
    for image_boxes, image_scores in zip(boxes, scores):
        index, label = (image_scores > YOLOX_SCORE).nonzero(as_tuple=True)
        found, score = image_boxes[index], image_scores[index, label]
        kept = torchvision.ops.batched_nms(found, score, label, YOLOX_IOU)[:YOLOX_KEPT]
        detections.append((found[kept], score[kept], label[kept]))
    return detections


def detection_rows(detections: Any) -> np.ndarray:
    """A row for each detection. They are sorted, since batched_nms leaves ties in any order."""
    rows = [
        np.column_stack([np.full(len(found[0]), image), *map(to_numpy, found)])
        for image, found in enumerate(detections)
    ]
    return np.array(sorted(np.vstack(rows).tolist()))


def multiclass_work(device: str, candidates: Path, images: int) -> Work:
    with np.load(candidates) as file:
        boxes, scores = file["boxes"], file["scores"]
    firsts = range(len(boxes) if images == 1 else 2)
    batches = [(first + np.arange(images)) % len(boxes) for first in firsts]

    def detect(boxes: Any, scores: Any) -> ops.Detections:
        return ops.multiclass_nms(
            boxes, scores, YOLOX_IOU, score_threshold=YOLOX_SCORE, max_output=YOLOX_KEPT
        )

    def answer(found: ops.Detections) -> np.ndarray:
        return detection_rows(
            [field[image, :count] for field in found[:3]]
            for image, count in enumerate(found.counts.tolist())
        )

    return Work(
        [(boxes[batch], scores[batch]) for batch in batches],
        our_runner(device, detect, answer=answer),
        {"threshold + torchvision": Runner(torchvision_detect, tensors_on(device), detection_rows)},
    )


def normal_rows(shape: tuple[int, ...]) -> list[tuple]:
    return rotation(int(np.prod(shape)), lambda rng: (rng.standard_normal(shape, np.float32),))


def argsort_work(device: str, shape: tuple[int, ...]) -> Work:
    if device == "cpu":
        peers = {"NumPy": Runner(lambda x: x.argsort(kind="stable"))}
    else:
        peers = {"PyTorch": Runner(lambda x: torch.argsort(x, stable=True), tensors_on(device))}
    return Work(normal_rows(shape), our_runner(device, ops.argsort), peers)


def numpy_topk(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    best = x.argpartition(-K)[-K:]
    best = best[x[best].argsort()[::-1]]
    return x[best], best


def topk_answer(result: tuple) -> np.ndarray:
    """The values, and the indices in rising order: the peers leave ties in any order."""
    return np.stack([to_numpy(result[0]), np.sort(to_numpy(result[1]))])


def topk_work(device: str, shape: tuple[int, ...]) -> Work:
    peers = {"PyTorch": Runner(lambda x: torch.topk(x, K), tensors_on(device), topk_answer)}
    if device == "cpu":
        peers["NumPy"] = Runner(numpy_topk, answer=topk_answer)
    ours = our_runner(device, lambda x: ops.topk(x, K), answer=topk_answer)
    return Work(normal_rows(shape), ours, peers)


def cases(device: str, candidates: Path) -> Iterator[Case]:
    """Lists the cases of a device. Those on YOLOX's candidates need that file."""
    on_gpu = device != "cpu"

    def case(operator: str, size: str, goal: float | None, work: Any, *arguments: Any) -> Case:
        return Case(operator, size, goal, partial(work, device, *arguments))

    def shaped(operator: str, work: Any, shape: tuple[int, ...], goal: float) -> Case:
        return case(operator, " x ".join(f"{extent:,}" for extent in shape), goal, work, shape)

    goals = (4, 8, 100, None) if on_gpu else (4, 15, 80, None)
    for count, goal in zip((1000, 10_000, 100_000, MILLION), goals):
        yield case("nms", f"{count:,} clustered", goal, nms_work, scenes.clustered, count)
    for count in (10_000, 100_000) if on_gpu else (10_000,):
        for scene in (scenes.identical, scenes.staircase, scenes.crowded):
            yield case("nms", f"{count:,} {scene.__name__}", 1, nms_work, scene, count)
    if candidates.is_file():
        for images, size, goal in ((1, "1 image", 10), (16, "16 images", 50)):
            goal = goal if on_gpu else None
            yield case("multiclass_nms", size, goal, multiclass_work, candidates, images)
    for shape in GPU_SHAPES if on_gpu else [(25_200,), (1_290_240,)]:
        goal = 2 if not on_gpu else 1.5 if shape[-1] > 1000 else 1
        yield shaped("topk", topk_work, shape, goal)
    for shape in GPU_SHAPES if on_gpu else [(1000,), (10_000,), (100_000,), (MILLION,)]:
        goal = 4 if not on_gpu else 1.5 if shape[-1] <= 25_200 else 1
        yield shaped("argsort", argsort_work, shape, goal)
