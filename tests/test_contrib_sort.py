"""tvm.contrib.sort.*, called as compiled code calls it."""

import numpy as np
import pytest

import graphrt
from support import raises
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

both_directions = pytest.mark.parametrize("ascending", [True, False])


@pytest.fixture
def caller(build_library, monkeypatch):
    return Caller(build_library, monkeypatch)


def check(caller, call, arrays, expected):
    assert_same_bits(caller(f"sort.{call}", arrays, specs(expected)), expected)


def check_full_sorts(caller, data, axis, ascending, index_type="int32"):
    order = stable_order(data, axis, ascending)
    check(caller, f"argsort T T {axis} {ascending}", [data], [order.astype(index_type)])
    check(caller, f"sort T T {axis} {ascending:d}", [data], [np.take_along_axis(data, order, axis)])


def top(data, k, axis, ascending, index_type="int64"):
    order = np.take(stable_order(data, axis, ascending), range(k), axis)
    return [np.take_along_axis(data, order, axis), order.astype(index_type)]


def test_the_order_of_zeros_nans_and_ties(caller):
    data = np.array([0.0, -np.nan, 1, -0.0, np.inf, np.nan, 1, -np.inf], "float32")
    check(caller, "argsort T T 0 True", [data], [np.int32([7, 0, 3, 2, 6, 4, 1, 5])])
    check(caller, "argsort T T 0 False", [data], [np.int32([1, 5, 4, 2, 6, 0, 3, 7])])


@both_directions
@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
def test_every_dtype(caller, dtype, ascending):
    data = awkward((3, 300), dtype)
    check_full_sorts(caller, data, -1, ascending)
    check(caller, f"topk T T T 7 -1 both {ascending}", [data], top(data, 7, -1, ascending))


@pytest.mark.parametrize("index_type", INDEX_TYPES)
def test_every_index_type(caller, index_type):
    data = awkward((2, 300), "float32")
    check_full_sorts(caller, data, 1, False, index_type)
    check(caller, "topk T T T 9 1 both 0", [data], top(data, 9, 1, False, index_type))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_byte_indices_wrap_as_in_tvm(caller, dtype):
    data = awkward((400,), dtype)
    check(caller, "topk T T T 50 0 both 0", [data], top(data, 50, 0, False, dtype))


# The method changes after 16 and after 96 elements.
@pytest.mark.parametrize("length", [0, 1, 2, 16, 17, 96, 97, 3549, 70000])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_row_lengths(caller, dtype, length):
    for ascending in (True, False):
        check_full_sorts(caller, awkward((2, length), dtype), 1, ascending)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2, -3])
def test_every_axis(caller, axis):
    data = awkward((5, 40, 6), "float32")
    check_full_sorts(caller, data, axis, True)
    check(caller, f"topk T T T 3 {axis} both 0", [data], top(data, 3, axis, False))


def test_no_rows(caller):
    check_full_sorts(caller, awkward((0, 5), "float32"), 1, True)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_rows_on_any_number_of_threads(caller, monkeypatch, threads):
    monkeypatch.setenv("TVM_NUM_THREADS", str(threads))
    data = awkward((101, 200, 3), "float32")
    check_full_sorts(caller, data, 1, False)
    check(caller, "topk T T T 4 1 both 1", [data], top(data, 4, 1, True))


# Selection gives way to a full sort when k passes an eighth of the row.
@both_directions
@pytest.mark.parametrize("k", [1, 8, 9, 125, 126, 1000])
def test_topk_of_mixed_rising_falling_and_constant_rows(caller, k, ascending):
    ramp = np.arange(1000, dtype="float32")
    data = np.stack([awkward(1000, "float32"), ramp, -ramp, np.ones_like(ramp)])
    check(caller, f"topk T T T {k} 1 both {ascending}", [data], top(data, k, 1, ascending))


def test_topk_gives_only_the_outputs_named(caller):
    data = awkward((4, 50), "float32")
    values, indices = top(data, 5, 1, False)
    check(caller, "topk T T 5 1 values 0", [data], [values])
    check(caller, "topk T T 5 1 indices 0", [data], [indices])


@pytest.mark.parametrize("k", [0, -1])
def test_topk_below_one_means_all(caller, k):
    data = awkward((4, 50), "float32")
    check(caller, f"topk T T T {k} 1 both 0", [data], top(data, 50, 1, False))


def test_topk_past_the_end_gives_zeros(caller):
    data = np.float32([[2, 7], [5, 3]])
    expected = [np.float32([[7, 2, 0], [5, 3, 0]]), np.int32([[1, 0, 0], [0, 1, 0]])]
    check(caller, "topk T T T 3 1 both 0", [data], expected)


@both_directions
@pytest.mark.parametrize("axis", [1, -1])
def test_counted_argsort_in_both_forms(caller, axis, ascending):
    data = awkward((2, 120, 120), "float32")
    counts = np.arange(-60, 180, dtype="int32").reshape(2, 120)  # Some are out of range.
    expected = [counted_order(data, counts, axis, ascending).astype("int32")]
    check(caller, f"argsort_nms T T T {axis} {ascending}", [data, counts], expected)
    check(caller, f"argsort T T T {axis} {not ascending:d}", [data, counts], expected)


DATA = ((2, 5), "float32")
INDICES = ((2, 5), "int32")


@pytest.mark.parametrize(
    ("call", "inputs", "outputs", "fragments"),
    [
        ("argsort T T 2 1", [DATA], [INDICES], ["axis 2", "(2, 5)"]),
        ("argsort T T -3 1", [DATA], [INDICES], ["axis -3", "(2, 5)"]),
        ("argsort T T 0 1", [((), "float32")], [((), "int32")], ["axis 0"]),
        ("argsort T T 1 1", [DATA], [((2, 4), "int32")], ["indices", "(2, 5)", "(2, 4)"]),
        ("argsort T T 1 1", [DATA], [((2, 5), "float16")], ["indices", "int32", "got float16"]),
        ("argsort T T 1 1", [((2, 5), "bfloat16")], [INDICES], ["data", "got bfloat16"]),
        ("argsort T T 1 1", [((2, 5), "float32x4")], [INDICES], ["data", "got float32x4"]),
        ("argsort T T 1", [DATA], [INDICES], ["argument"]),
        ("argsort T T last 1", [DATA], [INDICES], ["argument"]),
        ("sort T T 1 1", [DATA], [INDICES], ["values", "expected float32", "got int32"]),
        ("argsort_nms T T T 1 1", [DATA, ((2,), "int64")], [INDICES], ["counts", "got int64"]),
        ("argsort_nms T T T 1 1", [DATA, ((1,), "int32")], [INDICES], ["counts", "2 rows"]),
        ("topk T T 3 1 values 0", [DATA], [DATA], ["values", "(2, 3)", "(2, 5)"]),
        ("topk T T 5 1 both 0", [DATA], [DATA], ["ret_type", "got 'both'"]),
        ("topk T T T 5 1 values 0", [DATA], [DATA, INDICES], ["ret_type", "got 'values'"]),
    ],
)
def test_bad_arguments_are_explained(caller, call, inputs, outputs, fragments):
    model = caller.model(f"sort.{call}", inputs, outputs, graphrt.cpu())
    for i, (shape, dtype) in enumerate(inputs):
        model.set_input(i, graphrt.nd.empty(shape, dtype))
    with raises(graphrt.TVMError, f"tvm.contrib.sort.{call.split()[0]}", *fragments):
        model.run()


@pytest.mark.gpu
def test_gpu_tensors_are_refused(caller):
    model = caller.model("sort.argsort T T 1 1", [DATA], [INDICES], graphrt.cuda(0))
    with raises(graphrt.TVMError, "the CPU", "cuda(0)"):
        model(np.zeros(*DATA))
