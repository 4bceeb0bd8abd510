"""get_valid_counts, non_max_suppression and all_class_non_max_suppression."""

import functools

import numpy as np
import pytest

import graphrt
from graphrt import ops
from support.tvm_forms import (
    Case,
    as_tuple,
    assert_same_bits,
    class_nms_case,
    row_nms_case,
    threshold_pairs_case,
    valid_counts_case,
)

MAKERS = [valid_counts_case, row_nms_case, class_nms_case]
BOX, NEAR, FAR = [0, 0, 4, 4], [0, 0, 4, 3], [9, 9, 12, 12]


def run(target, case):
    outputs = getattr(ops, case.operator)(*map(target.put, case.arrays), **case.attributes)
    return [target.get(output) for output in as_tuple(outputs)]


def check(target, case):
    assert_same_bits(run(target, case), case.expected())


@functools.lru_cache(maxsize=None)
def solved(make, seed, length, dtype):
    """The oracles are slow, and every target asks for the same cases."""
    case = make(seed, length, dtype)
    return case, case.expected()


def check_seeded(target, make, seed, length=60, dtype="float32"):
    case, expected = solved(make, seed, length, dtype)
    assert_same_bits(run(target, case), expected)


def table_case(rows, count=None, **attributes):
    data = np.array([rows], np.float32)
    counts = np.array([len(rows) if count is None else count], np.int32)
    indices = np.arange(len(rows), dtype=np.int32)[None]
    return Case("non_max_suppression", (data, counts, indices), attributes)


def survivors(target, rows, count=None, **attributes):
    indices, kept = run(target, table_case(rows, count, **attributes))
    assert (indices[0, kept.item() :] == -1).all()
    return indices[0, : kept.item()].tolist()


def selected(target, boxes, scores, *arguments):
    arrays = (target.put(np.array([x], np.float32)) for x in (boxes, [scores]))
    rows, total = map(target.get, ops.all_class_non_max_suppression(*arrays, *arguments))
    return rows[: total.item(), 2].tolist()


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(("dtype", "cases"), [("float32", 80), ("float16", 15), ("float64", 15)])
def test_random_attributes(target, make, dtype, cases):
    for seed in range(cases):
        check_seeded(target, make, seed, (40, 7, 33, 1)[seed % 4], dtype)


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("length", [1024, 1025, 2049])
@pytest.mark.sanitizer
def test_lengths_around_a_tile(target, make, length):
    for seed in range(length, length + 2):
        check_seeded(target, make, seed, length)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("columns", [5, 6, 8])
def test_rows_of_any_width_at_any_address(library, dtype, columns):
    """A GPU moves them in the widest units that both allow."""
    values = np.random.default_rng(0).uniform(-1, 1, 2 * 1500 * columns + 2).astype(dtype)
    whole = library.put(values)
    for offset in (0,) if isinstance(whole, graphrt.nd.NDArray) else (0, 1, 2):
        data = values[offset:][: values.size - 2].reshape(2, -1, columns)
        given = whole[offset:][: data.size].reshape(data.shape) if offset else library.put(data)
        found = map(library.get, ops.get_valid_counts(given, 0.25))
        expected = Case("get_valid_counts", (data,), {"score_threshold": 0.25}).expected()
        assert_same_bits(list(found), expected)


@pytest.mark.parametrize("return_indices", [False, True])
@pytest.mark.parametrize("invalid_to_bottom", [False, True])
def test_many_tiles_of_survivors(target, return_indices, invalid_to_bottom):
    case = row_nms_case(3, 2500)
    case.attributes.update(
        iou_threshold=0.4,
        top_k=-1,
        max_output_size=-1,
        force_suppress=True,
        return_indices=return_indices,
        invalid_to_bottom=invalid_to_bottom,
    )
    check(target, case)


@pytest.mark.parametrize("valid_share", [0.001, 1])
def test_the_end_of_a_yolo_model(target, valid_share):
    rng = np.random.default_rng(0)
    data = rng.random((2, 100_003, 6), np.float32)
    data[..., 0] = rng.integers(0, 3, data.shape[:2])
    data[..., 1] = np.where(data[..., 1] < valid_share, data[..., 1] + 0.02, 0.005)
    filtering = Case("get_valid_counts", (data,), {"score_threshold": 0.01})
    check(target, filtering)
    counts, rows, indices = filtering.expected()
    attributes = {"iou_threshold": 0.45, "top_k": 400, "invalid_to_bottom": True}
    for return_indices in (False, True):
        attributes["return_indices"] = return_indices
        check(target, Case("non_max_suppression", (rows, counts, indices), attributes))


@pytest.mark.parametrize("threshold", [0.3, 0.45, 0.5])
def test_pairs_within_a_few_floats_of_the_threshold(target, threshold):
    case = threshold_pairs_case(1, threshold, pairs=200)
    assert 240 < case.expected()[1].item() < 360
    check(target, case)


def test_an_iou_equal_to_the_threshold_suppresses(target):
    rows = [[0, 0.9, *BOX], [0, 0.8, *NEAR], [0, 0.7, *BOX]]
    assert survivors(target, rows, iou_threshold=0.75) == [0]
    assert survivors(target, rows, iou_threshold=0.75 + 2**-24) == [0, 1]
    assert survivors(target, rows, iou_threshold=1) == [0, 1]
    assert survivors(target, rows, iou_threshold=1.001) == [0, 1, 2]


def test_a_threshold_of_zero_copies_the_valid_rows(target):
    rows = [[0, 0.1, *BOX], [0, 0.9, *BOX], [0, 0.5, *BOX]]
    assert survivors(target, rows, 2, iou_threshold=0, top_k=1, max_output_size=0) == [0, 1]


def test_ties_go_to_the_earlier_row(target):
    assert survivors(target, [[0, 0.5, *FAR], [0, 0.5, *NEAR], [0, 0.5, *BOX]]) == [0, 1]


def test_scores_not_above_zero_are_safe_and_uncounted(target):
    rows = [[0, 0, *BOX], [0, -3, *BOX], [0, 0.9, *BOX], [0, np.nan, *BOX]]
    assert survivors(target, rows, max_output_size=2) == [3, 2, 0, 1]
    assert survivors(target, rows, max_output_size=1) == [3, 2]
    assert survivors(target, rows, max_output_size=0) == []


def test_negative_ids_suppress_nothing(target):
    rows = [[-1, 0.9, *BOX], [-1, 0.8, *BOX], [0, 0.7, *BOX], [-1, 0.6, *BOX], [1, 0.5, *FAR]]
    assert survivors(target, rows) == [0, 1, 2, 3, 4]
    assert survivors(target, rows, force_suppress=True) == [0, 1, 2, 4]
    assert survivors(target, rows, force_suppress=True, max_output_size=4) == [0, 1, 2, 4]
    assert survivors(target, rows, id_index=-1) == [0, 4]


@pytest.mark.parametrize(
    "box", [[1, 1, 1, 3], [0, 0, np.inf, 4], [np.nan, 0, 4, 4], [0, 0, 1e30, 1e30]]
)
def test_degenerate_boxes_overlap_nothing(target, box):
    rows = [[0, 0.9, *box], [0, 0.8, *box], [0, 0.7, *BOX], [-1, 0.6, *box]]
    assert survivors(target, rows, iou_threshold=1e-30, force_suppress=True) == [0, 1, 2, 3]


def test_swapped_corners_are_reordered_but_returned_as_given(target):
    rows = [[0, 0.8, *BOX], [0, 0.9, 4, 4, 0, 0]]
    (data,) = run(target, table_case(rows, return_indices=False))
    np.testing.assert_array_equal(data[0], np.float32([rows[1], [-1] * 6]))


def test_counts_are_clamped(target):
    rows = [[0, 0.5, *BOX], [0, 0.9, *FAR]]
    assert survivors(target, rows, count=2**31 - 1) == [1, 0]
    assert survivors(target, rows, count=-5) == []


def test_counts_and_indices_may_be_int64(target):
    case = row_nms_case(0)
    case.attributes.update(return_indices=True, iou_threshold=0.5, max_output_size=-1, top_k=-1)
    data, counts, indices = case.arrays
    check(target, case._replace(arrays=(data, counts.astype("int64"), indices.astype("int64"))))


def test_indices_are_not_read_unless_they_are_returned():
    case = table_case([[0, 0.8, *BOX], [0, 0.9, *NEAR]], return_indices=False)
    data, counts, _ = case.arrays
    for indices in (None, counts):  # MXNet's SSD passes the counts.
        rows = ops.non_max_suppression(data, counts, indices, return_indices=False)
        assert_same_bits([rows], case.expected())


def test_every_float16_is_compared_by_its_value(target):
    data = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(1, -1, 1)
    for threshold in (-np.inf, -1e-7, 0, 6.1e-5, 0.1, 65503):
        attributes = {"score_threshold": threshold, "id_index": -1, "score_index": 0}
        check(target, Case("get_valid_counts", (data,), attributes))


def test_all_classes_selects_low_scores_without_suppressing_them(target):
    boxes, scores = [BOX] * 6, [-0.5, 0.9, -1, 0, 0.8, np.nan]
    assert selected(target, boxes, scores, -1, 0.5, -7) == [1, 3, 0]
    assert selected(target, boxes, scores, 2, 0.5, -7) == [1, 3]
    assert selected(target, boxes, scores, 0, 0.5, -0.5) == [1, 3]
    assert selected(target, boxes, scores, 0, 0.5, 0.9) == []


def test_all_classes_selects_nothing_by_default(target):
    assert selected(target, [BOX, FAR], [0.9, 0.8]) == []


@pytest.mark.parametrize(("batch", "length"), [(0, 5), (2, 0), (0, 0)])
def test_empty_input(target, batch, length):
    data = np.zeros((batch, length, 6), np.float32)
    check(target, Case("get_valid_counts", (data,), {"score_threshold": 0.5}))
    arrays = data, np.ones(batch, np.int32), np.zeros((batch, length), np.int32)
    for return_indices in (False, True):
        check(target, Case("non_max_suppression", arrays, {"return_indices": return_indices}))


@pytest.mark.parametrize("shape", [(0, 3, 5), (2, 0, 5), (2, 3, 0)])
@pytest.mark.parametrize("output_format", ["onnx", "tensorflow"])
def test_all_classes_with_empty_input(target, shape, output_format):
    arrays = np.ones((shape[0], shape[2], 4), np.float32), np.ones(shape, np.float32)
    attributes = {"iou_threshold": 0.5, "output_format": output_format}
    check(target, Case("all_class_non_max_suppression", arrays, attributes))


@pytest.mark.parametrize("make", MAKERS)
def test_each_kind_of_array(library, make):
    for seed in range(8):
        check_seeded(library, make, seed)


@pytest.mark.real_gpu
@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("seed", range(4))
def test_replay_with_new_data(make, seed):
    torch = pytest.importorskip("torch")
    case = make(seed, 1500)
    inputs = [torch.zeros_like(torch.from_numpy(x), device="cuda") for x in case.arrays]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = as_tuple(getattr(ops, case.operator)(*inputs, **case.attributes))
    backwards = [np.flip(x, (0, 1) if x.ndim > 1 else 0).copy() for x in case.arrays]
    for arrays in (case.arrays, backwards):
        for tensor, array in zip(inputs, arrays):
            tensor.copy_(torch.from_numpy(array))
        graph.replay()
        expected = case._replace(arrays=arrays).expected()
        assert_same_bits([output.cpu().numpy() for output in outputs], expected)


DATA = np.zeros((2, 5, 6), np.float32)
GOOD = {
    ops.get_valid_counts: {"data": DATA, "score_threshold": 0.5},
    ops.non_max_suppression: {
        "data": DATA,
        "valid_count": np.zeros(2, np.int32),
        "indices": np.zeros((2, 5), np.int32),
    },
    ops.all_class_non_max_suppression: {"boxes": DATA[..., :4], "scores": np.zeros((2, 3, 5))},
}
BAD_VALUES = {
    "data": [DATA[0], DATA[None]],
    "valid_count": [np.zeros(3, np.int32), np.zeros((2, 1), np.int32)],
    "indices": [np.zeros(2, np.int32), np.zeros((2, 4), np.int32)],
    "boxes": [DATA, DATA[0, :, :4]],
    "scores": [np.zeros((2, 5, 3)), np.zeros((1, 3, 5)), np.zeros(5)],
    "score_threshold": [np.nan],
    "iou_threshold": [np.nan],
    "score_index": [-1, 6, 2**70],
    "id_index": [6, 2**32],
    "coord_start": [-1, 3, 2**70],
    "output_format": ["ONNX", None],
}
BAD_TYPES = {
    "data": [DATA.astype(np.int32), None],
    "valid_count": [np.zeros(2, np.float32), np.zeros(2, np.int8)],
    "indices": [np.zeros((2, 5)), None],
    "boxes": [np.zeros((2, 5, 4), np.int64)],
    "scores": ["high"],
    "score_threshold": [None],
    "iou_threshold": ["0.5"],
    "top_k": [1.5],
    "max_output_size": [None],
    "max_output_boxes_per_class": [2.0],
    "force_suppress": ["false"],
}


@pytest.mark.parametrize("function", GOOD, ids=lambda function: function.__name__)
@pytest.mark.parametrize(
    ("error", "bad"), [(graphrt.ArgumentError, BAD_VALUES), (graphrt.ArgumentTypeError, BAD_TYPES)]
)
def test_a_bad_argument_is_named(function, error, bad):
    function(**GOOD[function])
    for name in bad.keys() & function.__annotations__.keys():
        for value in bad[name]:
            with pytest.raises(error, match=f"^{name}: "):
                function(**{**GOOD[function], name: value})
