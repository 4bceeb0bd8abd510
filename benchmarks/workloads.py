"""What the benchmark's networks are fed: seeded weights and pictures, from NumPy alone.

All but YOLOX are compiled with their weights as graph inputs. A weight's values follow from its
name and shape, so the compiled files stay small and every runtime gets the same numbers.
"""

from __future__ import annotations

import json
import zlib
from pathlib import Path

import numpy as np

INPUT_NAME = "data"
INPUT_SHAPES = {
    "fastdepth": (1, 3, 224, 224),
    "yolov3": (1, 3, 512, 512),
    "yolox": (1, 3, 416, 416),
    "bert": (8, 128),
    "nms-few": (1, 1_290_240, 6),
    "nms-all": (1, 1_290_240, 6),
    "nms-small": (1, 80_000, 6),
}
BERT_VOCABULARY = 30522

# YOLOv3's two vision operators alone, by the share of their rows that is valid.
VALID_SHARES = {"nms-few": 0.001, "nms-all": 1.0, "nms-small": 0.001}

# The builds of each network. FastDepth sorts nothing, so Thrust would not change it.
BUILDS = {
    "fastdepth": ("cpu", "cuda"),
    "yolov3": ("cpu", "cuda", "cuda-thrust"),
    "yolox": ("cpu", "cuda", "cuda-thrust"),
    "bert": ("cpu", "cuda-cublas"),
    "nms-few": ("cpu", "cuda", "cuda-thrust", "cuda-0.7"),
    "nms-all": ("cpu", "cuda", "cuda-thrust", "cuda-0.7"),
    "nms-small": ("cuda", "cuda-0.7"),
}

# Keeps the spread of the activations near 1 from layer to layer.
HIDDEN_GAIN = 1.7

# These put about 0.1% of YOLOv3's rows over the score threshold, as a trained detector does.
PREDICTION_GAIN = 1.8
PREDICTION_BIAS = (0.0, 0.0, 0.0, 0.0, -5.5) + (-5.5,) * 80  # box, objectness, classes


def library_path(folder: Path, network: str, build: str) -> Path:
    """A factory library. Its graph lies beside it, with the suffix .json."""
    return folder / f"{'nms-few' if network == 'nms-all' else network}-{build}.so"


def make_weights(library: Path) -> dict[str, np.ndarray]:
    """Every weight that the library takes as an input."""
    graph = json.loads(library.with_suffix(".json").read_text())
    shapes = graph["attrs"]["shape"][1]
    dtypes = graph["attrs"]["dltype"][1]
    weights = {}
    for node in graph["arg_nodes"]:
        name = graph["nodes"][node]["name"]
        if name.endswith(("_weight", "_bias")):
            entry = graph["node_row_ptr"][node]
            weights[name] = make_weight(name, shapes[entry]).astype(dtypes[entry])
    return weights


def make_weight(name: str, shape: list[int]) -> np.ndarray:
    if name.endswith("prediction_bias"):
        return np.resize(PREDICTION_BIAS, shape)
    noise = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, "float32")
    if name.endswith("_bias"):
        return 0.01 * noise
    # Filters that sum to zero answer to what varies in the picture. With others, a deep random
    # network gives nearly the same output for every input.
    filters = noise.reshape(shape[0], -1)
    filters -= filters.mean(axis=1, keepdims=True)
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    gain = PREDICTION_GAIN if name.endswith("prediction_weight") else HIDDEN_GAIN
    return gain * filters.reshape(shape)


def make_inputs(network: str, corpus: Path) -> list[np.ndarray]:
    """Three different pictures, batches of tokens or tables of detections."""
    if network in VALID_SHARES:
        return [
            make_detections(INPUT_SHAPES[network][1], VALID_SHARES[network], s) for s in range(3)
        ]
    if network == "bert":
        rng = np.random.default_rng(0)
        return list(rng.integers(BERT_VOCABULARY, size=(3, *INPUT_SHAPES[network]), dtype="int32"))
    if network != "yolox":
        return [make_picture(INPUT_SHAPES[network], seed) for seed in range(3)]
    dog = np.load(corpus / "yolox" / "dog.npz")["input"].astype("float32")
    return [dog, dog[..., ::-1].copy(), 0.75 * np.roll(dog, 52, axis=2)]


def make_detections(rows: int, valid_share: float, seed: int = 0) -> np.ndarray:
    """Rows of class, score, x1, y1, x2, y2, of which that share scores above 0.01."""
    rng = np.random.default_rng(seed)
    corner = rng.uniform(0, 400, (rows, 2))
    scores = np.where(rng.random(rows) < valid_share, rng.uniform(0.02, 1, rows), 0.005)
    columns = [np.arange(rows) % 80, scores, corner, corner + rng.uniform(50, 200, (rows, 2))]
    return np.column_stack(columns).astype("float32")[None]


def make_picture(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Coloured rectangles under noise, with values of the size of a normalised photograph's."""
    rng = np.random.default_rng(seed)
    picture = np.zeros(shape, "float32")
    for _ in range(12):
        top, bottom = np.sort(rng.integers(shape[2], size=2))
        left, right = np.sort(rng.integers(shape[3], size=2))
        picture[0, :, top:bottom, left:right] = rng.uniform(-2, 2, (shape[1], 1, 1))
    return picture + 0.5 * rng.standard_normal(shape, "float32")
