"""The parts of graphrt.ops on a GPU that need no kernel. tests/ops has the rest."""

import numpy as np
import pytest

import graphrt as tvm
from graphrt import ops
from support import assert_same, raises
from support.driver import StandIn

pytestmark = pytest.mark.gpu

OUT_OF_MEMORY, INVALID_VALUE = 2, 1


def on_gpu(*shapes):
    return [tvm.nd.empty(shape, device=tvm.cuda()) for shape in shapes]


def test_an_empty_batch_is_padded():
    found = ops.multiclass_nms(*on_gpu((2, 0, 4), (2, 0, 3)), 0.5, max_output=5)
    assert {field.device for field in found} == {tvm.cuda()}
    assert_same(found.boxes, np.zeros((2, 5, 4), np.float32))
    assert_same(found.indices, np.full((2, 5), -1))
    assert_same(found.classes, np.full((2, 5), -1))
    assert_same(found.counts, np.zeros(2, np.int64))


def test_arrays_on_two_devices_are_refused():
    with raises(tvm.ArgumentError, "scores: ", "cuda(0)", "cpu(0)"):
        ops.nms(*on_gpu((3, 4)), np.zeros(3), 0.5)


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("entry_point", "result", "error"),
    [
        ("cuStreamIsCapturing", INVALID_VALUE, tvm.DeviceError),
        ("cuMemHostAlloc", OUT_OF_MEMORY, tvm.OutOfMemoryError),
        ("cuMemHostGetDevicePointer_v2", INVALID_VALUE, tvm.DeviceError),
    ],
)
def test_a_driver_failure_on_the_way_to_the_count_is_raised(entry_point, result, error):
    arrays = on_gpu((3, 4), (3,))
    with StandIn().failing(entry_point, result), raises(error, "cuda(0)"):
        ops.nms(*arrays, 0.5)
