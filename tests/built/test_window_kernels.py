"""The conv, conv_transpose and pool operators, against their definitions."""

import numpy as np
import pytest

import graphrt
from graphrt._ir import Conv, ConvTranspose, Epilogue, Pool, Window
from support import raises
from support.built import assert_runs_as_defined, executor_of, graph_of
from support.dense import (
    FULL_EPILOGUE,
    MOST,
    check_product,
    load_edited,
    odd_windows,
    operands,
    padded,
)

on_each_variant = pytest.mark.usefixtures("each_variant")


def check_conv(image, outputs, window, groups=1, epilogue=FULL_EPILOGUE):
    weights = (*window.kernel, image[3] // groups, outputs)
    op = Conv(window, groups, epilogue, channels_last=True)
    check_product(op, image, weights, (image[0], *window.size, outputs), np.prod(weights[:3]))


def check_transposed(image, outputs, window, groups=1):
    weights = (image[3], *window.kernel, outputs // groups)
    op = ConvTranspose(window, groups, FULL_EPILOGUE, channels_last=True)
    terms = np.prod(weights[:3]) // groups
    check_product(op, image, weights, (image[0], *window.size, outputs), terms)


# Input channels, output channels and groups.
GROUPINGS = [(3, 5, 1), (1, 4, 1), (1, 20, 1), (6, 9, 3), (5, 5, 5), (37, 37, 37), (7, 21, 7)]


@on_each_variant
@pytest.mark.parametrize("check", [check_conv, check_transposed])
def test_odd_windows(check):
    for seed, (inputs, outputs, groups) in enumerate(GROUPINGS):
        for image, window in odd_windows(seed, 8):
            check((*image, inputs), outputs, window, groups)


@on_each_variant
def test_conv():
    for image, outputs, kernel, stride, groups in [
        ((2, 33, 35, 3), 20, 7, 2, 1),
        ((2, 30, 31, 24), 70, 1, 1, 1),
        ((1, 30, 31, 24), 34, 1, 1, 2),
        ((1, 15, 16, 40), 50, 1, 2, 1),
        ((1, 5, 5, 150), 210, 3, 1, 1),
        ((1, 21, 20, 50), 40, 3, 2, 1),
        ((2, 12, 13, 32), 64, 3, 1, 4),
        ((3, 1, 1, 200), 300, 1, 1, 1),
    ]:
        check_conv(image, outputs, padded(image, kernel, stride), groups)


@on_each_variant
def test_wide_3_by_3_convolutions():
    """These take Winograd's method."""
    for image, outputs, size, before in [
        ((1, 12, 12, 32), 32, (12, 12), (1, 1)),
        ((2, 9, 14, 75), 133, (9, 14), (1, 1)),
        ((1, 61, 59, 33), 35, (59, 57), (0, 0)),
        ((3, 5, 6, 40), 48, (15, 5), (7, -2)),
        ((1, 0, 6, 40), 48, (12, 12), (1, 1)),
        ((1, 6, 6, 40), 48, (12, 12), (MOST, -MOST)),
    ]:
        check_conv(image, outputs, Window(size, (3, 3), before=before))


@on_each_variant
@pytest.mark.parametrize("kernel", [3, 5, 7])
def test_depthwise(kernel):
    for image, multiplier in [((2, 19, 27, 20), 1), ((1, 3, 7, 600), 1), ((1, 40, 33, 16), 2)]:
        for stride in (1, 2):
            check_conv(image, image[3] * multiplier, padded(image, kernel, stride), image[3])
    image = (1, 9, 20, 16)
    for epilogue in [
        Epilogue(),
        Epilogue(True, "clip", -0.25, 0.5),
        Epilogue(False, "relu", residual="after"),
        Epilogue(True, "relu", residual="before"),
    ]:
        for stride in (1, 3):
            check_conv(image, 16, padded(image, kernel, stride), 16, epilogue)


@on_each_variant
def test_conv_transpose():
    for image, outputs, kernel, stride, groups in [
        ((2, 20, 23, 40), 24, 4, 2, 1),
        ((1, 2, 2, 200), 150, 5, 2, 1),
        ((1, 30, 31, 32), 3, 2, 2, 1),
        ((1, 2, 900, 8), 70, 3, 1, 2),
        ((1, 25, 26, 70), 70, 5, 2, 70),
        ((1, 1, 200, 400), 400, 3, 1, 400),
    ]:
        size = (image[1] * stride, image[2] * stride)
        window = Window(size, (kernel,) * 2, (stride,) * 2, before=((kernel - 1) // 2,) * 2)
        check_transposed(image, outputs, window, groups)


@on_each_variant
@pytest.mark.parametrize("function", ["max", "mean"])
def test_pool(function):
    cases = [((*image, 3 + 9 * i), each) for i, (image, each) in enumerate(odd_windows(0, 12))]
    cases.append(((2, 40, 41, 35), padded((2, 40, 41), 3, 2)))
    cases.append(((1, 14, 14, 700), Window((1, 1), (14, 14))))
    for number, (image, window) in enumerate(cases):
        pads = (1, 0, 2, 3) if number % 2 else (0, 0, 0, 0)
        assert_runs_as_defined(Pool(function, window, pads, True), *operands(image))


@on_each_variant
def test_max_pool_passes_nan_on():
    (x,) = operands((1, 6, 6, 21))
    x[0, 2, 3] = np.nan
    (y,) = assert_runs_as_defined(Pool("max", padded(x.shape, 3), channels_last=True), x)
    assert np.isnan(y).sum() == 9 * 21


@pytest.mark.usefixtures("each_device")
def test_a_vast_window_takes_no_longer_than_its_image():
    (x,) = operands((1, 5, 6, 3))
    op = Pool("max", Window((1, 1), (MOST, MOST), before=(1 << 30, 9)), channels_last=True)
    np.testing.assert_array_equal(executor_of(graph_of(op, x))(x)[0][0, 0], x.max((1, 2)))


WINDOW = Window((4, 4), (3, 3))
OPERATORS = {
    "conv": (Conv(WINDOW, 2, channels_last=True), [(1, 6, 6, 4), (3, 3, 2, 4)]),
    "conv_transpose": (ConvTranspose(WINDOW, 2, channels_last=True), [(1, 6, 6, 4), (4, 3, 3, 2)]),
    "pool": (Pool("max", WINDOW, channels_last=True), [(1, 6, 6, 4)]),
}


@pytest.mark.parametrize("kind", OPERATORS)
@pytest.mark.parametrize(
    ("attributes", "tensors", "message"),
    [
        ({"channels_last": False}, {}, "channels last"),
        ({"window": None}, {}, "window"),
        ({"window.size": [4, 5]}, {}, "the output"),
        ({"window.kernel": [3, 0]}, {}, "kernel is 0"),
        ({"window.strides": [0, 1]}, {}, "strides is 0"),
        ({"window.strides": [1]}, {}, "2 items"),
        ({"window.dilations": [1, MOST + 1]}, {}, "dilations is"),
        ({"window.before": [-MOST - 1, 0]}, {}, "before is"),
        ({}, {0: [6, 6, 4]}, "the input"),
        ({}, {0: "float64"}, "the input"),
        ({}, {0: [2, 6, 6, 4]}, "the output"),
        ({}, {0: [1, 0, MOST + 1, 4]}, "expected at most"),
    ],
)
@pytest.mark.usefixtures("each_device")
def test_wrong_windows(kind, attributes, tensors, message):
    with raises(graphrt.TVMError, kind, message):
        load_edited(*OPERATORS[kind], attributes, tensors)


@pytest.mark.parametrize("kind", ["conv", "conv_transpose"])
@pytest.mark.parametrize(
    ("attributes", "tensors", "message"),
    [
        ({"groups": 0}, {}, "groups is 0"),
        ({"groups": 3}, {}, "do not make 3 groups"),
        ({"groups": 1}, {}, "the weights"),
        ({"window.kernel": [3, 4]}, {}, "the weights"),
        ({"epilogue.has_bias": True}, {}, "expected 3 inputs"),
        ({}, {0: [1, 6, 6, 0]}, "0 input"),
        ({}, {1: "int8"}, "the weights"),
        ({}, {2: [1, 4, 4, 6]}, "the weights"),
    ],
)
@pytest.mark.usefixtures("each_device")
def test_wrong_weights(kind, attributes, tensors, message):
    with raises(graphrt.TVMError, kind, message):
        load_edited(*OPERATORS[kind], attributes, tensors)


@pytest.mark.parametrize(
    ("attributes", "tensors", "message"),
    [
        ({"function": "sum"}, {}, "unknown function"),
        ({"counted_pads": [0, -1, 0, 0]}, {}, "counted_pads is -1"),
        ({}, {1: [1, 4, 4, 5]}, "the output"),
    ],
)
@pytest.mark.usefixtures("each_device")
def test_wrong_pool(attributes, tensors, message):
    with raises(graphrt.TVMError, "pool", message):
        load_edited(*OPERATORS["pool"], attributes, tensors)
