"""Boxes that are hard for NMS. Each scene takes a count and a generator, and gives [count, 4]."""

import numpy as np


def around(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def clustered(count, rng):
    objects = count // 15 + 1
    owners = rng.integers(objects, size=count)
    sizes = rng.uniform(15, 120, (objects, 2))[owners]
    centres = rng.uniform(0, 80 * objects**0.5, (objects, 2))[owners]
    jitter = rng.normal(0, 0.12, (2, count, 2))
    return around(centres + sizes * jitter[0], sizes * np.exp(jitter[1]))


def sparse(count, rng):
    return around(rng.uniform(-40, 40, (count, 2)) * count**0.5, rng.uniform(5, 50, (count, 2)))


def identical(count, rng):
    return np.tile([3.0, 4.0, 50.0, 70.0], (count, 1))


def staircase(count, rng):
    """With falling scores, each box's fate hangs on that of the one before."""
    return around(np.arange(count)[:, None] * [8.0, 1.0], np.full((count, 2), 32.0))


def crowded(count, rng):
    """All overlap, but at a high threshold few suppress."""
    return around(rng.uniform(0, 300, (count, 2)), rng.uniform(900, 1100, (count, 2)))


def mixed_scales(count, rng):
    return clustered(count, rng) * 2.0 ** rng.choice([-30, -3, -1, 0, 1, 2, 9, 30], (count, 1))


def slivers(count, rng):
    sizes = rng.uniform(1, 2, (count, 2)) * rng.permuted(np.tile([2000, 0.01], (count, 1)), axis=1)
    return around(rng.uniform(0, 0.002 * count, (count, 2)), sizes)


def far_offsets(count, rng):
    """So far out that float32 rounds the corners coarsely."""
    offsets = rng.choice([-3e7, 1e6, 2.0**24, 2e8], (count, 1))
    return clustered(count // 4 + 1, rng)[rng.integers(count // 4 + 1, size=count)] + offsets


def extreme_areas(count, rng):
    """Areas that are subnormal, that underflow, that overflow, or whose sum does."""
    return clustered(count, rng) * rng.choice([1e-24, 1e-22, 1e-21, 2e17, 1e18], (count, 1))


def lattice(count, rng):
    """Small integers, so that many IoUs are exactly 1/2, 3/10 and the like, or the boxes touch."""
    corners = rng.integers(0, 2 + int(count**0.5), (count, 2))
    return np.hstack([corners, corners + rng.integers(1, 6, (count, 2))])


def degenerate(count, rng):
    """Empty, inverted, NaN and infinite boxes among ordinary ones."""
    boxes = clustered(count, rng)
    for order in ([0, 1, 0, 3], [2, 1, 0, 3], [2, 3, 0, 1]):
        chosen = rng.random(count) < 0.05
        boxes[chosen] = boxes[chosen][:, order]
    odd = rng.choice([np.nan, np.inf, -np.inf], boxes.shape)
    return np.where(rng.random(boxes.shape) < 0.03, odd, boxes)


SCENES = [
    *(clustered, sparse, identical, staircase, crowded, mixed_scales, slivers, far_offsets),
    *(extreme_areas, lattice, degenerate),
]


def detections(count, seed=0, scene=clustered):
    """Boxes and random scores, in float32."""
    rng = np.random.default_rng(seed)
    return scene(count, rng).astype(np.float32), rng.random(count, np.float32)


def batch(images, count, classes, seed=0):
    """Boxes and scores for `multiclass_nms`. As in a detector's output, most scores are small."""
    rng = np.random.default_rng(seed)
    boxes = np.array([clustered(count, rng) for _ in range(images)], np.float32)
    return boxes.reshape(images, count, 4), rng.random((images, count, classes), np.float32) ** 8


def awkward_values(shape, dtype, rng):
    """Values of any bit pattern, a third of them replaced by extremes, which makes ties."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    values = rng.integers(256, size=(*shape, dtype.itemsize), dtype=np.uint8).view(dtype)[..., 0]
    if dtype.kind == "f":
        extremes = np.array([0.0, -0.0, 1, np.inf, -np.inf, np.nan, -np.nan], dtype)
    else:
        extremes = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.where(rng.random(shape) < 1 / 3, rng.choice(extremes, shape), values)
