"""Plain oracles and seeded cases for TVM's three detection operators.

An oracle has the name and the arguments of its operator. tests/peers checks them against TVM.
"""

from typing import NamedTuple

import numpy as np


def ious(box, others):
    """In float32, with each step rounded."""
    corners = np.vstack([box, others]).astype(np.float32)
    with np.errstate(all="ignore"):
        low = np.minimum(corners[:, :2], corners[:, 2:])
        high = np.maximum(corners[:, :2], corners[:, 2:])
        areas = (high - low).prod(axis=1)
        sides = np.minimum(high[0], high[1:]) - np.maximum(low[0], low[1:])
        common = np.maximum(sides, 0).prod(axis=1)
        union = (areas[0] + areas[1:]) - common
        return np.where(union <= 0, np.float32(0), common / union)


def ranking(scores):
    """NaN first, then falling, with ties in order."""
    return np.lexsort((-np.where(np.isnan(scores), 0, scores), ~np.isnan(scores)))


def above(scores, threshold):
    return scores.astype(np.float64) > float(np.float32(threshold))


def get_valid_counts(data, score_threshold, id_index=0, score_index=1):
    counts = np.zeros(len(data), np.int32)
    rows = np.full_like(data, -1)
    positions = np.full(data.shape[:2], -1, np.int32)
    for image, table in enumerate(data):
        is_valid = above(table[:, score_index], score_threshold)
        if id_index >= 0:
            is_valid &= table[:, id_index] >= 0
        count = counts[image] = is_valid.sum()
        rows[image, :count] = table[is_valid]
        positions[image, :count] = np.flatnonzero(is_valid)
    return counts, rows, positions


def surviving_rows(boxes, scores, ids, order, threshold, limit, across_ids):
    """`order`, with None for each row that is removed."""
    places, counted = [], []
    for row in order:
        if len(counted) == limit:
            break
        survives = True
        if scores[row] > 0:
            earlier = np.array(counted, int)
            rivals = earlier[(ids[earlier] >= 0) & (across_ids | (ids[earlier] == ids[row]))]
            survives = not (ious(boxes[row], boxes[rivals]) >= np.float32(threshold)).any()
            if survives:
                counted.append(row)
        places.append(row if survives else None)
    return places


def non_max_suppression(
    data,
    valid_count,
    indices,
    max_output_size=-1,
    iou_threshold=0.5,
    force_suppress=False,
    top_k=-1,
    coord_start=2,
    score_index=1,
    id_index=0,
    return_indices=True,
    invalid_to_bottom=False,
):
    rows = np.full_like(data, -1)
    labels = np.full(data.shape[:2], -1, np.int32)
    counts = np.zeros((len(data), 1), np.int32)
    for image, whole in enumerate(data):
        table = whole[: max(valid_count[image], 0)]
        places = range(len(table))
        if iou_threshold > 0:
            boxes, scores = table[:, coord_start : coord_start + 4], table[:, score_index]
            ids = table[:, id_index] if id_index >= 0 else np.zeros(len(table))
            order = ranking(scores)[: top_k if top_k > 0 else None]
            places = surviving_rows(
                boxes, scores, ids, order, iou_threshold, max_output_size, force_suppress
            )
        if return_indices:
            found = [indices[image, r] for r in places if r is not None and indices[image, r] >= 0]
            labels[image, : len(found)] = found
            counts[image] = len(found)
        elif invalid_to_bottom:
            places = [row for row in places if row is not None and table[row, 0] >= 0]
        for place, row in enumerate(places):
            if row is not None:
                rows[image, place] = table[row]
    return (labels, counts) if return_indices else rows


def all_class_non_max_suppression(
    boxes,
    scores,
    max_output_boxes_per_class=-1,
    iou_threshold=-1.0,
    score_threshold=-1.0,
    output_format="onnx",
):
    batch, classes, length = scores.shape
    limit = max_output_boxes_per_class if max_output_boxes_per_class > 0 else None
    found = []
    for image, class_id in np.ndindex(batch, classes if iou_threshold > 0 else 0):
        own = scores[image, class_id]
        order = ranking(own)
        order = order[above(own[order], max(score_threshold, -1))]
        places = surviving_rows(
            boxes[image], own, np.zeros(length), order, iou_threshold, limit, True
        )
        found += [(image, class_id, box) for box in places if box is not None][:limit]
    found = np.array(found, np.int64).reshape(-1, 3)
    if output_format == "onnx":
        rows = np.full((scores.size, 3), -1, np.int64)
        rows[: len(found)] = found
        return rows, np.array([len(found)], np.int64)
    rows = np.zeros((batch, classes * length, 2), np.int64)
    values = np.zeros((batch, classes * length), np.float32)
    counts = np.bincount(found[:, 0], minlength=batch).astype(np.int64)
    for image, count in enumerate(counts):
        own = found[found[:, 0] == image]
        rows[image, :count] = own[:, 1:]
        values[image, :count] = scores[tuple(own.T)]
    return rows, values, counts


class Case(NamedTuple):
    operator: str
    arrays: tuple
    attributes: dict

    def expected(self):
        return as_tuple(globals()[self.operator](*self.arrays, **self.attributes))


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


def assert_same_bits(outputs, expected):
    assert len(outputs) == len(expected)
    for output, wanted in zip(outputs, expected):
        assert (output.dtype, output.shape) == (wanted.dtype, wanted.shape)
        if output.tobytes() != wanted.tobytes():
            np.testing.assert_array_equal(output, wanted)
            raise AssertionError("the bits of a zero or a NaN differ")


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def sprinkle(rng, array, share, values):
    where = rng.random(array.shape) < share
    array[where] = rng.choice(values, where.sum())


def random_boxes(rng, batch, length):
    """Crowded, with some corners swapped and some boxes degenerate.

    Half are on a small grid, where many pairs are exactly at a threshold such as 1/2 or 1/3.
    """
    corner = rng.uniform(-2, 1 + length**0.5 / 3, (batch, length, 2))
    boxes = np.concatenate([corner, corner + rng.uniform(0.5, 4, corner.shape)], axis=2)
    boxes = np.where(rng.random((batch, length, 1)) < 0.5, boxes.round(), boxes)
    for swap in ([2, 1, 0, 3], [0, 3, 2, 1]):
        boxes = np.where(rng.random((batch, length, 1)) < 0.15, boxes[..., swap], boxes)
    sprinkle(rng, boxes, 0.01, [np.nan, np.inf, -np.inf, 6e4])
    return boxes


def random_scores(rng, shape, with_nan):
    scores = rng.uniform(pick(rng, -1.5, -0.2, 0.01), 1, shape)
    scores = np.where(rng.random(shape) < 0.5, scores.round(1), scores)
    odd = [0.0, -0.0, -1, np.inf, -np.inf] + [np.nan] * with_nan
    sprinkle(rng, scores, 0.05, odd)
    return scores


def random_table(rng, batch, length, dtype, with_nan):
    """Gives the data and its column attributes: the box, the score, and maybe an id and spares."""
    ids = rng.integers(pick(rng, -2, 0), 3, (batch, length, 1)).astype(float)
    sprinkle(rng, ids, 0.1, [-0.0, 0.5, np.nan])
    parts = {
        "coord_start": random_boxes(rng, batch, length),
        "score_index": random_scores(rng, (batch, length, 1), with_nan),
        "id_index": ids[..., : pick(rng, 0, 1, 1, 1)],
        "spare": rng.normal(size=(batch, length, pick(rng, 0, 0, 1, 3))),
    }
    names = [str(name) for name in rng.permutation(list(parts))]
    starts = np.cumsum([0] + [parts[name].shape[2] for name in names])
    columns = {n: int(s) if parts[n].shape[2] else -1 for n, s in zip(names, starts)}
    del columns["spare"]
    return np.concatenate([parts[name] for name in names], axis=2).astype(dtype), columns


def random_iou_threshold(rng):
    usual = pick(rng, 0.5, 0.5, 0.45, 1 / 3, 0.25, 0.1)
    return pick(rng, -1.0, 0.0, 1e-30, 1.0, 1.5) if rng.random() < 0.2 else usual


def valid_counts_case(seed, length=60, dtype="float32", with_nan=True):
    rng = np.random.default_rng(seed)
    data, columns = random_table(rng, pick(rng, 1, 2, 3), length, dtype, with_nan)
    del columns["coord_start"]
    threshold = pick(rng, -np.inf, -1.0, 0.0, 0.1, 0.3, 0.9)
    return Case("get_valid_counts", (data,), {"score_threshold": threshold, **columns})


def row_nms_case(seed, length=60, dtype="float32", with_nan=True):
    rng = np.random.default_rng(seed)
    batch = pick(rng, 1, 2, 3)
    data, columns = random_table(rng, batch, length, dtype, with_nan)
    counts = rng.choice([0, 1, length // 3, length - 1, length, length], batch).astype(np.int32)
    counts[rng.integers(batch)] = pick(rng, length // 2, length)
    indices = np.array([rng.permutation(length) for _ in range(batch)], np.int32)
    sprinkle(rng, indices, 0.05, [-1])
    attributes = {
        "max_output_size": pick(rng, -1, -1, -1, -7, 0, 1, length // 6, length // 3, length + 1),
        "iou_threshold": random_iou_threshold(rng),
        "force_suppress": pick(rng, False, True),
        "top_k": pick(rng, -1, -1, -1, 0, 1, length // 4, length - 2, length + 1),
        "return_indices": pick(rng, False, False, True),
        "invalid_to_bottom": pick(rng, False, True),
    }
    return Case("non_max_suppression", (data, counts, indices), {**attributes, **columns})


def class_nms_case(seed, length=60, dtype="float32", with_nan=True):
    rng = np.random.default_rng(seed)
    batch, classes = pick(rng, 1, 2, 3), pick(rng, 1, 2, 4)
    boxes = random_boxes(rng, batch, length).astype(dtype)
    scores = random_scores(rng, (batch, classes, length), with_nan).astype(dtype)
    attributes = {
        "max_output_boxes_per_class": pick(rng, -1, -1, 0, 1, length // 6, length // 2, length + 1),
        "iou_threshold": random_iou_threshold(rng),
        "score_threshold": pick(rng, -5.0, -1.0, -0.1, 0.0, 0.3, 0.7),
        "output_format": pick(rng, "onnx", "tensorflow"),
    }
    return Case("all_class_non_max_suppression", (boxes, scores), attributes)


def threshold_pairs_case(seed, threshold, pairs=200):
    """Pairs of boxes, each with its own id, whose IoU is within a few floats of `threshold`."""
    rng = np.random.default_rng(seed)
    width, height = rng.uniform(1, 100, (2, pairs)).astype(np.float32)
    part = width * np.float32(threshold)
    part += np.spacing(part) * rng.integers(-2, 3, pairs).astype(np.float32)
    data = np.zeros((1, 2 * pairs, 6), np.float32)
    data[0, :, 0] = np.tile(np.arange(pairs), 2)
    data[0, :, 1] = rng.uniform(0.1, 1, 2 * pairs)
    data[0, :, 4] = np.concatenate([width, part])
    data[0, :, 5] = np.tile(height, 2)
    arrays = data, np.array([2 * pairs], np.int32), np.arange(2 * pairs, dtype=np.int32)[None]
    return Case("non_max_suppression", arrays, {"iou_threshold": threshold})
