"""The forms of NMS against a plain greedy oracle, on every instruction set and on the GPU."""

import functools

import numpy as np
import ops_oracle as oracle
import ops_scenes as scenes
import pytest
from ops_oracle import assert_same_bits

from graphrt import ops

FLOATS = ["f2", "f4", "f8"]
IOUS = [0, 1e-30, 0.01, 0.1, 0.3, 0.45, 0.5, 0.65, 0.9, 0.999, 1]
each_scene = pytest.mark.parametrize("scene", scenes.SCENES)


class Problem:
    """A call and the oracle's answer. Those that take long are shared by all targets."""

    def __init__(self, name, *arguments, **options):
        self.name, self.arguments, self.options = name, arguments, options
        self.answer = getattr(oracle, name)(*arguments, **options)

    def check(self, target):
        found = target.call(getattr(ops, self.name), *self.arguments, **self.options)
        assert_same_bits(found, self.answer)


def random_scores(shape, rng):
    kind, dtype = rng.integers(5), rng.choice(FLOATS)
    if kind == 0:
        return scenes.awkward_values(shape, dtype, rng)
    values = rng.random(shape)
    return [values, values**8, values.round(1), values - 0.5][kind - 1].astype(dtype)


def random_limits(candidates, rng):
    limits = {
        "score_threshold": rng.choice([-np.inf, 0, 0.001, 0.3, 0.9]),
        "top_k": int(rng.integers(1, 2 * candidates + 1)),
        "max_output": int((2 * candidates) ** rng.random()),
    }
    return {name: limit for name, limit in limits.items() if rng.random() < 0.4}


@np.errstate(over="ignore")
def random_boxes(scene, count, rng):
    return scene(count, rng).astype(rng.choice(FLOATS, p=[0.15, 0.7, 0.15]))


@functools.lru_cache(maxsize=None)
def random_problems(scene):
    rng = np.random.default_rng(scenes.SCENES.index(scene))
    problems = []
    for _ in range(8):
        count = int(2 ** rng.uniform(0, 11))
        arrays = random_boxes(scene, count, rng), random_scores((count,), rng)
        idxs = rng.integers(-2, rng.choice([0, 3, 100]), count).astype(rng.choice(["i1", "i8"]))
        problems += [
            Problem("nms", *arrays, rng.choice(IOUS), **random_limits(count, rng)),
            Problem("batched_nms", *arrays, idxs, rng.choice(IOUS), **random_limits(count, rng)),
        ]
    for _ in range(4):
        shape = int(rng.integers(1, 4)), int(2 ** rng.uniform(0, 8)), int(rng.integers(1, 9))
        boxes = random_boxes(scene, shape[0] * shape[1], rng).reshape(*shape[:2], 4)
        options = {
            "class_agnostic": rng.random() < 0.3,
            "box_format": rng.choice(["xyxy", "cxcywh"], p=[0.7, 0.3]),
            **random_limits(shape[1] * shape[2], rng),
        }
        scores = random_scores(shape, rng)
        problems.append(Problem("multiclass_nms", boxes, scores, rng.choice(IOUS), **options))
    return problems


@each_scene
def test_random_problems(target, scene):
    for problem in random_problems(scene):
        problem.check(target)


@functools.lru_cache(maxsize=None)
def hard_problems(scene):
    boxes, scores = scenes.detections(5000, scene=scene)
    iou = 0.97 if scene is scenes.crowded else 0.5
    return [
        Problem("nms", boxes, scores, iou),
        Problem("nms", boxes, np.ones_like(scores), iou),
        Problem("nms", boxes, scores, 0.3, max_output=300),
    ]


@each_scene
def test_thousands_of_boxes_with_random_and_with_equal_scores(target, scene):
    for problem in hard_problems(scene):
        problem.check(target)


@functools.lru_cache(maxsize=None)
def islands(count, size):
    """Scenes that lie apart, so that the oracle can take each on its own."""
    kinds = [scenes.clustered, scenes.degenerate, scenes.clustered, scenes.identical]
    rng = np.random.default_rng(5)
    island = np.repeat(np.arange(count), size)
    boxes = np.vstack([kinds[i % len(kinds)](size, rng) for i in range(count)])
    boxes += np.tile(np.stack(np.divmod(island, 16), 1), 2) * 2000
    order = rng.permutation(len(boxes))
    boxes, island = boxes[order].astype(np.float32), island[order]
    scores = rng.random(len(boxes), np.float32)
    return boxes, scores, island, oracle.batched_nms(boxes, scores, island, 0.5)


@pytest.mark.parametrize("count", [pytest.param(40, marks=pytest.mark.sanitizer), 200])
def test_large_scenes(target, count):
    boxes, scores, island, kept = islands(count, 750)
    assert_same_bits(target.call(ops.nms, boxes, scores, 0.5), kept)
    assert_same_bits(target.call(ops.batched_nms, boxes, scores, island, 0.5), kept)
    for limit in (100, 3000):
        assert_same_bits(target.call(ops.nms, boxes, scores, 0.5, max_output=limit), kept[:limit])


def test_a_long_chain(target):
    boxes, _ = scenes.detections(60_001, scene=scenes.staircase)
    rising = np.arange(len(boxes), dtype=np.float32)
    assert_same_bits(target.call(ops.nms, boxes, rising, 0.5), np.arange(len(boxes))[::-2])


def test_a_small_limit_hides_no_box_behind_many_suppressed_ones(target):
    boxes, scores = scenes.detections(50_000, scene=scenes.identical)
    boxes[123], scores[123] = boxes[123] + 100, -1
    kept = target.call(ops.nms, boxes, scores, 0.5, max_output=5)
    assert kept.tolist() == [scores.argmax(), 123]


def test_thresholds_one_float_from_the_iou(target):
    rng = np.random.default_rng(6)
    # Among many boxes that lie apart, a pair is found through the spatial index, if there is one.
    others = scenes.around(np.arange(10, 1500)[:, None] * [90.0, 0], np.full((1490, 2), 60.0))
    for trial in range(60):
        pair = scenes.around(rng.uniform(0, 20, (2, 2)), rng.uniform(30, 90, (2, 2))).astype("f4")
        areas = (pair[:, 2:] - pair[:, :2]).prod(1)
        shared = (pair[:, 2:].min(0) - pair[:, :2].max(0)).prod()
        iou = shared / (areas.sum() - shared)
        boxes = np.vstack([pair[0], others[: trial % 2 * len(others)], pair[1]]).astype("f4")
        scores = np.ones(len(boxes), np.float32)
        just_below = np.nextafter(iou, np.float32(0))
        assert len(target.call(ops.nms, boxes, scores, iou)) == len(boxes)
        assert len(target.call(ops.nms, boxes, scores, just_below)) == len(boxes) - 1


def test_the_iou_threshold_is_rounded_to_the_nearest_float32(target):
    boxes, scores = np.array([[0, 0, 10, 1], [0, 0, 3, 1]], "f4"), np.array([2, 1], "f4")
    assert target.call(ops.nms, boxes, scores, 0.3).tolist() == [0, 1]
    assert target.call(ops.nms, boxes, scores, 0.2999999).tolist() == [0]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.001])
def test_the_score_threshold_is_rounded_to_the_dtype_of_the_scores(target, dtype, threshold):
    boxes = np.zeros((4, 4), np.float32)
    edge = np.array([threshold], dtype)
    scores = np.hstack([np.nextafter(edge, 0 * edge), edge, np.nextafter(edge, 2 * edge), np.nan])
    kept = target.call(ops.nms, boxes, scores.astype(dtype), 0.5, score_threshold=threshold)
    assert kept.tolist() == [2]


def test_scores_are_ranked_at_full_precision_with_nan_first(target):
    scores = np.array([1, 1 + 2**-40, np.nan, -np.inf, np.inf])
    assert target.call(ops.nms, np.zeros((5, 4)), scores, 0.5).tolist() == [2, 4, 1, 0, 3]


@pytest.mark.parametrize(
    "box",
    [[2, 2, 2, 8], [9, 0, 0, 9], [9, 9, 0, 0], [0, 0, np.nan, 9], [0, 0, np.inf, 9]],
    ids=["empty", "inverted", "inverted twice", "nan", "infinite"],
)
def test_a_degenerate_box_neither_suppresses_nor_is_suppressed(target, box):
    boxes = np.array([box, [0, 0, 9, 9], box, [0, 0, 9, 9]], np.float32)
    assert target.call(ops.nms, boxes, np.ones(4, np.float32), 0).tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", ["bool", "u1", "i2", "i4", "u8", "f4"])
def test_groups_are_told_apart_by_any_bit(target, dtype):
    boxes, scores = scenes.detections(4, scene=scenes.identical)
    top = 1 if dtype == "bool" else 2 ** (8 * np.dtype(dtype).itemsize - 2)
    idxs = np.array([0, top, top, 0], dtype)
    assert target.call(ops.batched_nms, boxes, 0 * scores, idxs, 0.5).tolist() == [0, 1]


def test_multiclass_results_by_hand(target):
    boxes = np.array([[[5, 5, 10, 10], [6, 5, 10, 10], [50, 50, 4, 4]]], np.float32)
    scores = np.array([[[0.875, 0.25], [0.75, 0.5], [0.0625, 0.375]]], np.float16)
    options = {"score_threshold": 0.125, "max_output": 4, "box_format": "cxcywh"}
    found = ops.Detections(*target.call(ops.multiclass_nms, boxes, scores, 0.5, **options))
    assert found.boxes.tolist() == [[*boxes[0].tolist(), [0, 0, 0, 0]]]
    assert found.scores.tolist() == [[0.875, 0.5, 0.375, 0]]
    assert found.classes.tolist() == [[0, 1, 1, -1]]
    assert found.indices.tolist() == [[0, 1, 2, -1]]
    assert found.counts.tolist() == [3]
    agnostic = target.call(ops.multiclass_nms, boxes, scores, 0.5, class_agnostic=True, **options)
    assert ops.Detections(*agnostic).indices.tolist() == [[0, 2, -1, -1]]


BATCHES = {
    "detector": ((3, 1500, 20), {"score_threshold": 0.3}),
    "unfiltered": ((2, 1000, 30), {"max_output": 100}),
    "top_k": ((2, 3000, 7), {"top_k": 1000, "max_output": None}),
    "all kept": ((2, 1500, 4), {"max_output": None}),
    "agnostic": ((2, 1500, 20), {"score_threshold": 0.01, "class_agnostic": True}),
    "many images": ((300, 20, 2), {"score_threshold": 0.01, "max_output": 10}),
    "many classes": ((1, 10, 1200), {"score_threshold": 0.5}),
    "none pass": ((2, 1500, 20), {"score_threshold": 1}),
}


@functools.lru_cache(maxsize=None)
def batch_problem(name):
    shape, options = BATCHES[name]
    return Problem("multiclass_nms", *scenes.batch(*shape), 0.6, **options)


@pytest.mark.sanitizer
@pytest.mark.parametrize("name", BATCHES)
def test_batches(target, name):
    batch_problem(name).check(target)


@pytest.mark.sanitizer
@pytest.mark.parametrize("count", [1, 33, 1000, 4097])
def test_an_image_of_each_size(target, count):
    Problem("nms", *scenes.detections(count, scene=scenes.degenerate), 0.5).check(target)


@pytest.mark.parametrize(
    ("count", "limits"),
    [(0, {}), (9, {"top_k": 0}), (9, {"max_output": 0}), (9, {"score_threshold": np.inf})],
)
def test_nothing_to_keep(target, count, limits):
    boxes, scores = scenes.detections(count)
    nothing = np.zeros(0, np.int64)
    assert_same_bits(target.call(ops.nms, boxes, scores, 0.5, **limits), nothing)
    idxs = np.zeros(count, np.int32)
    assert_same_bits(target.call(ops.batched_nms, boxes, scores, idxs, 0.5, **limits), nothing)
    Problem("multiclass_nms", *scenes.batch(2, count, 3), 0.5, **limits).check(target)


@pytest.mark.parametrize("shape", [(0, 5, 3), (2, 5, 0)])
def test_batches_without_images_or_classes(target, shape):
    Problem("multiclass_nms", *scenes.batch(*shape), 0.5).check(target)


def test_limits_beyond_the_input_limit_nothing(target):
    Problem("nms", *scenes.detections(50), 0.5, top_k=10**30, max_output=2**40).check(target)
