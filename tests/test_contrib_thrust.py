"""tvm.contrib.thrust.*, called as compiled code calls it."""

import numpy as np
import pytest

import graphrt
from support import raises, sample
from support.contrib import (
    FLOATS,
    INDEX_TYPES,
    INTEGERS,
    Caller,
    assert_same_bits,
    awkward,
    counted_order,
    specs,
    stable_order,
)

real_gpu = pytest.mark.real_gpu
both_directions = pytest.mark.parametrize("ascending", [True, False])


@pytest.fixture
def caller(build_library, monkeypatch):
    return Caller(build_library, monkeypatch)


def check(caller, call, make_case):
    """Runs three cases on one model: plainly, then twice as a CUDA graph.

    `make_case(seed)` gives the inputs and the expected outputs. A T after the other arguments is a
    workspace, which is far too small to be of use.
    """
    cases = [make_case(seed) for seed in range(3)]
    inputs, outputs = map(specs, cases[0])
    workspace = [((8,), "uint8")] * (call.split().count("T") - len(inputs) - len(outputs))
    model = caller.model(f"thrust.{call}", inputs, outputs + workspace, graphrt.cuda(0))
    for arrays, expected in cases:
        assert_same_bits(model(*arrays)[: len(outputs)], expected)
        assert model.is_replayed, model.replay_blocker


def check_sort(caller, shape, dtype, ascending, index_type="int32", workspace=""):
    def make_case(seed):
        data = awkward(shape, dtype, seed)
        order = stable_order(data, -1, ascending)
        return [data], [np.take_along_axis(data, order, -1), order.astype(index_type)]

    check(caller, f"sort T T T {ascending} {workspace}", make_case)


# Ranking, tiles, merged tiles, and then the radix sort with one row and with several.
SHAPE_PER_METHOD = [(3, 300), (30, 300), (3, 5000), (600000,), (2, 400000)]


@real_gpu
@both_directions
@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_sort_every_dtype(caller, dtype, ascending):
    for shape in SHAPE_PER_METHOD:
        check_sort(caller, shape, dtype, ascending)


@real_gpu
@pytest.mark.parametrize("index_type", INDEX_TYPES)
def test_sort_every_index_type_with_a_workspace(caller, index_type):
    for shape in SHAPE_PER_METHOD:
        check_sort(caller, shape, "float32", False, index_type, workspace="T")


# Ranking takes up to 512 pieces of 16 elements, of rows up to 4096. Beyond, a thread sorts 8
# elements, a warp 256 and a block 2048. A merge joins up to 6 runs, until radix sorting is quicker.
@real_gpu
@pytest.mark.parametrize(
    "shape",
    [
        *[(0, 5), (5, 0), (1,), (2, 3, 17), (1025,), (2, 4096), (4097,), (512, 16), (513, 16)],
        *[(3000, 1), (3000, 2), (999, 3), (999, 8), (5000, 9), (1100, 256), (40, 257), (9, 1025)],
        *[(5, 2048), (5, 2049), (2, 6 * 2048), (2, 6 * 2048 + 1), (36 * 2048 + 1,)],
        *[(480000,), (600000,)],
    ],
    ids=str,
)
def test_sort_shapes(caller, shape):
    check_sort(caller, shape, "float32", False)
    check_sort(caller, shape, "int64", True)


@real_gpu
def test_sort_more_long_rows_than_one_radix_pass_tells_apart(caller):
    check_sort(caller, (257, 16385), "int8", True)


@real_gpu
def test_sort_all_the_scores_of_a_large_detector(caller):
    check_sort(caller, (1, 1290240), "float32", False)


@real_gpu
@both_directions
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize(
    "shape", [(7, 100), (7, 1500), (7, 2500), (1, 600000), (7, 140000)], ids=str
)
def test_sort_nms_reads_its_counts_at_each_run(caller, shape, dtype, ascending):
    rows, length = shape
    choices = np.int32([length // 2, length, 0, 1, length - 1, length + 1, -1])

    def make_case(seed):
        data, counts = awkward(shape, dtype, seed), np.roll(choices, -seed)[:rows]
        order = counted_order(data, counts, -1, ascending)
        return [data, counts], [np.take_along_axis(data, order, -1), order.astype("int32")]

    check(caller, f"sort_nms T T T T {ascending:d}", make_case)


def check_sort_by_key(caller, length, key_type, value_type, for_scatter, workspace=""):
    def make_case(seed):
        keys, values = awkward(length, key_type, seed), awkward(length, value_type, seed + 3)
        keys[::2] = np.random.default_rng(seed).integers(-length, length + 1, keys[::2].shape)
        wrapped = keys.copy()
        if for_scatter:
            wrapped[keys < 0] += length
        order = stable_order(wrapped, 0, True)
        return [keys, values], [wrapped[order], values[order]]

    check(caller, f"stable_sort_by_key T T T T {for_scatter} {workspace}", make_case)


@real_gpu
@pytest.mark.parametrize("for_scatter", [False, True])
@pytest.mark.parametrize("value_type", ["int32", "int64", "float32", "float16"])
@pytest.mark.parametrize("key_type", ["int32", "int64", "float32", "float64"])
def test_sort_by_key_every_dtype(caller, key_type, value_type, for_scatter):
    check_sort_by_key(caller, 500, key_type, value_type, for_scatter)
    check_sort_by_key(caller, 9000, key_type, value_type, for_scatter, workspace="T")


@real_gpu
@pytest.mark.parametrize("length", [0, 1, 4096, 4097, 600000])
def test_sort_by_key_lengths(caller, length):
    check_sort_by_key(caller, length, "int32", "float32", True)


def check_scan(caller, shape, dtype, sum_type, arguments):
    def make_case(seed):
        data = sample(shape, dtype, seed)  # Integers overflow, and floats add up exactly.
        if data.dtype.kind == "i" and sum_type in FLOATS:
            data = data % 9 - 4
        sums = np.cumsum(data.astype(sum_type), -1, sum_type)
        if arguments.startswith("True"):
            sums = np.roll(sums, 1, -1)
            sums[..., :1] = 0
        return [data], [sums]

    check(caller, f"sum_scan T T {arguments}", make_case)


@real_gpu
@pytest.mark.parametrize(
    ("dtype", "sum_type"),
    [
        (dtype, sum_type)
        for dtype in ["bool", *INDEX_TYPES]
        for sum_type in INDEX_TYPES
        if sum_type in FLOATS or dtype not in FLOATS
    ],
)
def test_scan_every_dtype_and_form(caller, dtype, sum_type):
    check_scan(caller, (3, 10), dtype, sum_type, "")
    check_scan(caller, (3, 500), dtype, sum_type, "True")
    check_scan(caller, (3, 9000), dtype, sum_type, "False T")


# Rows of up to 64 take a thread, and longer ones a block for every 4096, up to 512 blocks.
@real_gpu
@pytest.mark.parametrize("exclusive", ["False", "True"])
@pytest.mark.parametrize(
    "shape",
    [
        *[(0, 5), (5, 0), (1,), (2, 3, 7), (1000, 64), (1000, 65), (1, 3549), (2, 4096), (2, 4097)],
        *[(1, 1290240), (512 * 4096,), (2, 512 * 4096 + 1)],
    ],
    ids=str,
)
def test_scan_shapes(caller, shape, exclusive):
    check_scan(caller, shape, "int32", "int32", exclusive)


@real_gpu
@pytest.mark.parametrize("length", [10, 9000])
def test_scan_keeps_the_sign_of_zero(caller, length):
    def make_case(seed):
        data = sample(length, seed=seed)
        data[: length // 2] = -0.0
        return [data], [np.cumsum(data)]

    check(caller, "sum_scan T T", make_case)


@real_gpu
def test_scan_rounds_the_same_way_on_every_run(caller):
    data = np.random.default_rng(0).random(1000000, "float32")
    model = caller.model("thrust.sum_scan T T", specs([data]), specs([data]), graphrt.cuda(0))
    first = model(data)
    np.testing.assert_allclose(first[0], np.cumsum(data, dtype="float64"), rtol=1e-5)
    for _ in range(5):
        assert_same_bits(model(data), first)


DATA = ((2, 5), "float32")
INDICES = ((2, 5), "int32")
KEYS = ((5,), "int32")
VALUES = ((5,), "float32")
BY_KEY = "stable_sort_by_key T T T T 0"


# The device is checked last, so these need no GPU.
@pytest.mark.parametrize(
    ("call", "inputs", "outputs", "fragments"),
    [
        ("sort T T T 1", [DATA], [DATA, INDICES], ["a GPU", "cpu(0)"]),
        ("sort T T T", [DATA], [DATA, INDICES], ["argument"]),
        ("sort T T T 1 1", [DATA], [DATA, INDICES], ["argument"]),
        ("sort T T T 1", [DATA], [INDICES, INDICES], ["values", "expected float32", "got int32"]),
        ("sort T T T 1", [DATA], [DATA, KEYS], ["indices", "(2, 5)", "got int32 (5"]),
        ("sort_nms T T T T 1", [DATA, ((1,), "int32")], [DATA, INDICES], ["counts", "2 rows"]),
        (BY_KEY, [KEYS, VALUES], [KEYS, VALUES], ["a GPU", "cpu(0)"]),
        (BY_KEY, [INDICES, DATA], [INDICES, DATA], ["keys", "one axis", "(2, 5)"]),
        (BY_KEY, [((5,), "int8"), VALUES], [KEYS, VALUES], ["keys", "int32", "got int8"]),
        (BY_KEY, [KEYS, ((4,), "float32")], [KEYS, VALUES], ["the values", "got float32 (4"]),
        (BY_KEY, [KEYS, VALUES], [VALUES, VALUES], ["sorted keys", "expected int32"]),
        (BY_KEY, [KEYS, VALUES], [KEYS, KEYS], ["sorted values", "expected float32"]),
        ("sum_scan T T", [DATA], [DATA], ["a GPU", "cpu(0)"]),
        ("sum_scan T T", [DATA], [INDICES], ["sums", "float32, float64", "got int32"]),
        ("sum_scan T T", [DATA], [VALUES], ["sums", "(2, 5)", "got float32 (5"]),
        ("sum_scan T T", [((2, 5), "float16")], [DATA], ["data", "got float16"]),
        ("sum_scan T T", [((), "int32")], [((), "int32")], ["at least one axis"]),
    ],
)
def test_bad_arguments_are_explained(caller, call, inputs, outputs, fragments):
    with raises(graphrt.TVMError, f"tvm.contrib.thrust.{call.split()[0]}", *fragments):
        caller(f"thrust.{call}", [np.zeros(*spec) for spec in inputs], outputs)
