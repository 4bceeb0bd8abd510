"""Each path through the GPU's NMS kernel, and both sides of each size at which it changes path.

The sizes follow the constants of kernels/cuda/nms*. A batch of MANY images gives each one block on
any GPU, which fixes the limits that otherwise depend on the number of multiprocessors.
"""

import numpy as np
import pytest

import graphrt
from graphrt import ops

pytestmark = pytest.mark.real_gpu

MANY = 300
ONE_BLOCK = 256  # kMaxForOneBlock
COUNTED_BY_ONE_BLOCK = 512  # The root of kMaxPairsPerBlock.
WINDOW = 1024  # kThreads
UNINDEXED = 2048  # kMaxUnindexed
BATCH = 16384  # kMaxBatch
ONE_LAUNCH = 16384  # For one block: the root of kMaxPairsPerLaunch.


def around(size):
    return [size - 1, size, size + 1]


def sanitized(value):
    return pytest.param(value, marks=pytest.mark.sanitizer)


def boxes_at(corners, sizes):
    return np.hstack([corners, corners + sizes]).astype(np.float32)


def scattered(rng, count):
    """At IoU 0.5, about half are kept."""
    return boxes_at(rng.uniform(-2, 2, (count, 2)) * count**0.5, rng.uniform(8, 20, (count, 2)))


def apart(count):
    """No two of these meet."""
    return boxes_at(np.stack(np.divmod(np.arange(count), 64), 1) * 16.0, 10)


def falling(count):
    return np.arange(count, 0, -1, dtype=np.float32)


def detect(boxes, scores, iou, **options):
    return ops.multiclass_nms(boxes, scores, iou, **{"max_output": None, **options})


def check_batch(boxes, scores, iou=0.5, **options):
    """Returns the counts. The reference is the CPU, which other tests hold to the oracle."""
    expected = detect(boxes, scores, iou, **options)
    on_gpu = (graphrt.nd.array(array, graphrt.cuda(0)) for array in (boxes, scores))
    for found, wanted in zip(detect(*on_gpu, iou, **options), expected):
        np.testing.assert_array_equal(found.numpy(), wanted)
    return expected.counts


def check(boxes, scores, iou=0.5, **options):
    return check_batch(boxes[None], scores.reshape(1, len(boxes), -1), iou, **options)[0]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("count", [1, *around(32), *around(ONE_BLOCK), *around(WINDOW), 20_000])
def test_one_image(rng, count):
    check(scattered(rng, count), rng.random(count, np.float32))


@pytest.mark.parametrize("images", [2, sanitized(7), 50, MANY])
def test_teams_of_each_size_with_uneven_work(rng, images):
    boxes = np.stack([scattered(rng, 700) for _ in range(images)])
    scores = rng.random((images, 700, 3), np.float32) * rng.uniform(0.1, 2, (images, 1, 1))
    scores[1] = 0
    counts = check_batch(boxes, scores, score_threshold=0.1)
    assert counts[1] == 0 < counts[0]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ranking_by_counting_and_by_buckets(rng, dtype):
    # Each image passes a different number, around the limit and around a step of the sample's size.
    passing = np.resize([*around(COUNTED_BY_ONE_BLOCK), *around(3072)], MANY)
    scores = rng.uniform(1, 2, (MANY, 3100)) * (np.arange(3100) < passing[:, None])
    scores = rng.permuted(scores, axis=1).astype(dtype)[..., None]
    boxes = np.tile(apart(3100), (MANY, 1, 1))
    np.testing.assert_array_equal(check_batch(boxes, scores, score_threshold=0.5), passing)


@pytest.mark.parametrize(
    "score",
    [
        pytest.param(lambda i: i, id="rising"),
        pytest.param(lambda i: -i, id="falling"),
        pytest.param(lambda i: i * 0, id="equal"),
        pytest.param(lambda i: i % 64, id="periodic"),
        pytest.param(lambda i: 1 + i % 1000 * 2.0**-52, id="last bits"),
        pytest.param(lambda i: np.array([np.nan, -np.inf, -0.0, 0, np.inf])[i % 5], id="special"),
    ],
)
def test_buckets_with_patterned_scores(score):
    count = 30_000
    assert check(apart(count), score(np.arange(count)).astype(np.float64)) == count


@pytest.mark.parametrize("top_k", [1, *around(32), 5000, 29_999])
def test_buckets_past_top_k(rng, top_k):
    assert check(apart(30_000), rng.random(30_000, np.float32), top_k=top_k) == top_k


@pytest.mark.parametrize("limit", [1, *around(WINDOW), *around(UNINDEXED), 4000])
def test_max_output_ends_any_round(rng, limit):
    assert check(scattered(rng, 12_000), rng.random(12_000, np.float32), max_output=limit) == limit


@pytest.mark.parametrize("distinct", [*around(WINDOW), *around(UNINDEXED), 5000])
def test_copies_are_sieved_with_and_without_the_index(distinct):
    assert check(np.tile(apart(distinct), (3, 1)), falling(3 * distinct)) == distinct


@pytest.mark.parametrize("copies", around(WINDOW + BATCH))
def test_a_survivor_at_the_edge_of_a_batch(copies):
    assert check(np.repeat(apart(2), [copies, 1], axis=0), falling(copies + 1)) == 2


@pytest.mark.parametrize("reach", [1, sanitized(2), 40])
def test_chains_across_tiles_and_windows(reach):
    # Each box conflicts with the next `reach`, so every fate hangs on all that went before.
    count = 5000
    corners = np.stack([np.arange(count), np.zeros(count)], 1)
    kept = check(boxes_at(corners, 3 * reach + 1), falling(count))
    assert kept == -(-count // (reach + 1))


@pytest.mark.parametrize("iou", [0, 5e-5, 0.05, 0.5, 0.9, 1])
def test_index_with_mixed_scales(rng, iou):
    count = 12_000
    sizes = 2 ** (rng.uniform(-3, 6, (count, 1)) + rng.normal(0, 0.5, (count, 2)))
    boxes = boxes_at(rng.uniform(-1000, 1000, (count, 2)), sizes)
    twins = boxes + (sizes * rng.normal(0, 0.1, (count, 2)))[:, [0, 1, 0, 1]].astype(np.float32)
    assert check(np.vstack([boxes, twins]), rng.random(2 * count), iou) > 2 * UNINDEXED


@pytest.mark.parametrize("iou", [0.1, 0.25, 0.5, 0.8])
def test_index_finds_pairs_at_the_limit_of_its_reach(rng, iou):
    # One box of a pair is an end of the other, of just about the least length that conflicts.
    count = 8000
    whole = boxes_at(apart(count)[:, :2] * 8, rng.uniform(1, 100, (count, 2)))
    part, rows, edge = whole.copy(), np.arange(count), rng.integers(0, 4, count)
    fixed = whole[rows, edge ^ 2]
    part[rows, edge] = fixed + (whole[rows, edge] - fixed) * iou * rng.normal(1, 1e-5, count)
    swap = rng.random((count, 1)) < 0.5
    boxes = np.vstack([np.where(swap, whole, part), np.where(swap, part, whole)])
    assert 1.2 * count < check(boxes, falling(2 * count), iou) < 1.8 * count


@pytest.mark.parametrize(("scale", "offset"), [(1e-23, 0), (1e-20, 0), (1e18, 0), (1, 2e7)])
def test_index_at_the_ends_of_float32(rng, scale, offset):
    boxes = scattered(rng, 9000) * np.float32(scale) + np.float32(offset)
    assert 2 * UNINDEXED < check(boxes, rng.random(9000)) < 9000


def test_index_tells_classes_apart(rng):
    boxes, scores = scattered(rng, 5000), rng.random((5000, 4))
    assert check(boxes, scores) > 3 * check(boxes, scores, class_agnostic=True) > 3 * UNINDEXED


@pytest.mark.parametrize("others", [sanitized(0), 5000])
def test_crowds_for_which_the_index_gives_up(rng, others):
    # Slivers that share a few cells and overlap only their own copy.
    count = 3500
    slivers = boxes_at(np.stack([np.zeros(count), np.arange(count)], 1), np.array([4096, 0.5]))
    boxes = np.vstack([slivers, slivers, apart(others)])
    assert check(boxes, rng.random(len(boxes))) == count + others


@pytest.mark.parametrize("count", [ONE_LAUNCH, ONE_LAUNCH + 1, 30_000])
def test_images_are_resumed_by_later_launches(rng, count):
    # They end at different ranks, and some in the first launch. More than fill the GPU at once.
    images = 150
    boxes = np.tile(scattered(rng, count), (images, 1, 1))
    scores = rng.random((images, count, 1), np.float32) + np.float32(0.001)
    scores[3:-3] *= rng.random((images - 6, count, 1)) < rng.random((images - 6, 1, 1)) ** 8
    scores[1] = 0
    counts = check_batch(boxes, scores, score_threshold=0)
    assert counts[1] == 0
    assert counts[-1] > UNINDEXED


@pytest.mark.parametrize("max_output", [None, 150_000])
def test_a_team_of_many_is_resumed_by_later_launches(rng, max_output):
    count = 400_000
    kept = check(scattered(rng, count), rng.random(count, np.float32), max_output=max_output)
    assert kept >= 150_000


def test_one_graph_replays_every_path(rng):
    torch = pytest.importorskip("torch")
    count = 20_000
    options = {"score_threshold": 0.5, "max_output": 6000}
    boxes = torch.zeros((2, count, 4), device="cuda")
    scores = torch.zeros((2, count, 1), device="cuda")
    detect(boxes, scores, 0.5, **options)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = detect(boxes, scores, 0.5, **options)
    for share in (1, 0.01, 0, 0.15, 1):
        new_boxes = np.stack([scattered(rng, count) for _ in range(2)])
        new_scores = rng.random((2, count, 1), np.float32) + np.float32(share - 0.5)
        boxes.copy_(torch.from_numpy(new_boxes))
        scores.copy_(torch.from_numpy(new_scores))
        graph.replay()
        for field, wanted in zip(found, detect(new_boxes, new_scores, 0.5, **options)):
            np.testing.assert_array_equal(field.cpu().numpy(), wanted)


def test_teams_share_the_gpu_with_other_streams(rng):
    torch = pytest.importorskip("torch")
    arrays = scattered(rng, 20_000)[None], rng.random((1, 20_000, 1), np.float32)
    tensors = [torch.from_numpy(array).cuda() for array in arrays]
    busy = torch.zeros(1 << 24, device="cuda")
    streams = [torch.cuda.Stream(priority=-(i % 2)) for i in range(4)]
    torch.cuda.synchronize()
    results = []
    for stream in streams * 5:
        busy.cos_()
        with torch.cuda.stream(stream):
            results.append(detect(*tensors, 0.5))
    torch.cuda.synchronize()
    expected = detect(*arrays, 0.5).indices
    for found in results:
        np.testing.assert_array_equal(found.indices.cpu().numpy(), expected)
