"""A bad argument of graphrt.ops raises an error of graphrt that starts with its name."""

import numpy as np
import pytest

from graphrt import ArgumentError, ArgumentTypeError, OutOfMemoryError, nd, ops
from support import raises

X = np.zeros((2, 5), np.float32)
GOOD = {
    "sort": {"x": X},
    "argsort": {"x": X},
    "topk": {"x": X, "k": 2},
    "nms": {"boxes": np.zeros((5, 4)), "scores": X[0], "iou_threshold": 0.5},
    "batched_nms": {"boxes": np.zeros((5, 4)), "scores": X[0], "idxs": X[1], "iou_threshold": 0.5},
    "multiclass_nms": {"boxes": np.zeros((2, 5, 4)), "scores": X[..., None], "iou_threshold": 0.5},
}
NOT_ARRAYS = [None, "text", [[1, 2], [3]], {1: 2}, X.astype(complex), X.astype("M8[s]")]
BAD = [
    *(("sort", "x", value, ArgumentTypeError) for value in NOT_ARRAYS),
    ("sort", "x", X.astype(np.longdouble), ArgumentTypeError),
    ("sort", "x", nd.empty(3, "bfloat16"), ArgumentTypeError),
    ("sort", "axis", 2, ArgumentError),
    ("sort", "axis", -3, ArgumentError),
    ("sort", "axis", 10**30, ArgumentError),
    ("sort", "x", np.ma.array([3.0, 1, 2], mask=[0, 1, 0]), ArgumentTypeError),
    ("argsort", "axis", True, ArgumentTypeError),
    ("argsort", "axis", None, ArgumentTypeError),
    ("argsort", "descending", "no", ArgumentTypeError),
    ("argsort", "descending", X, ArgumentTypeError),
    ("topk", "k", -1, ArgumentError),
    ("topk", "k", 6, ArgumentError),
    ("topk", "k", 2.0, ArgumentTypeError),
    ("topk", "largest", None, ArgumentTypeError),
    ("nms", "boxes", np.zeros((5, 5)), ArgumentError),
    ("nms", "boxes", np.zeros(20), ArgumentError),
    ("nms", "boxes", np.zeros((5, 4), int), ArgumentTypeError),
    ("nms", "scores", np.zeros(4), ArgumentError),
    ("nms", "scores", np.zeros((5, 1)), ArgumentError),
    ("nms", "scores", np.zeros(5, bool), ArgumentTypeError),
    *(("nms", "iou_threshold", value, ArgumentError) for value in (-0.1, 1.1, np.nan)),
    *(("nms", "iou_threshold", value, ArgumentTypeError) for value in (None, "0.5", X)),
    ("nms", "score_threshold", np.nan, ArgumentError),
    ("nms", "score_threshold", [0.5], ArgumentTypeError),
    ("nms", "top_k", -1, ArgumentError),
    ("nms", "max_output", -1, ArgumentError),
    ("nms", "max_output", 1.5, ArgumentTypeError),
    ("batched_nms", "idxs", np.zeros(6, int), ArgumentError),
    ("batched_nms", "idxs", None, ArgumentTypeError),
    ("multiclass_nms", "boxes", np.zeros((5, 4)), ArgumentError),
    ("multiclass_nms", "scores", X, ArgumentError),
    ("multiclass_nms", "scores", np.zeros((2, 3, 5)), ArgumentError),
    ("multiclass_nms", "class_agnostic", "yes", ArgumentTypeError),
    ("multiclass_nms", "box_format", "xywh", ArgumentError),
    ("multiclass_nms", "box_format", 1, ArgumentError),
]


@pytest.mark.parametrize(("operator", "name", "value", "error"), BAD)
def test_a_bad_argument_is_named(operator, name, value, error):
    function = getattr(ops, operator)
    function(**GOOD[operator])
    with pytest.raises(error, match=f"^{name}: "):
        function(**{**GOOD[operator], name: value})


def test_a_scalar_has_no_axis():
    with raises(ArgumentError, "axis: x, of shape ()"):
        ops.sort(1.5)


def test_an_impossible_width_is_refused():
    with raises(OutOfMemoryError, "too large"):
        ops.multiclass_nms(**GOOD["multiclass_nms"], max_output=2**60)


def test_numpy_scalars_are_numbers():
    values, _ = ops.topk(np.arange(4), np.int8(2), np.int64(0), np.False_)
    assert values.tolist() == [0, 1]


def test_tensors_that_cannot_be_read():
    torch = pytest.importorskip("torch")
    x = torch.ones(3)
    for tensor in (x.bfloat16(), x.cfloat(), x.to_sparse(), x.to("meta")):
        with pytest.raises(ArgumentTypeError, match=r"^x: "):
            ops.sort(tensor)


def test_pytorch_reports_its_own_lack_of_memory():
    torch = pytest.importorskip("torch")
    with raises(RuntimeError, "allocate"):
        ops.multiclass_nms(torch.ones(1, 1, 4), torch.ones(1, 1, 1), 0.5, max_output=2**44)


def test_an_unknown_instruction_set_changes_nothing():
    before = ops.cpu_isa()
    with raises(ArgumentError, "'mmx'", *ops.cpu_isas()):
        ops.set_cpu_isa("mmx")
    assert ops.cpu_isa() == before
