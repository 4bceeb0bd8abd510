"""The matmul and attention operators, against their definitions."""

import numpy as np
import pytest

import graphrt
from graphrt._ir import Attention, Epilogue, Matmul
from graphrt._ir.products import PLAIN_ACTIVATIONS
from support import raises
from support.built import assert_runs_as_defined, executor_of, graph_of
from support.dense import FULL_EPILOGUE, check_product, load_edited, operands

on_each_variant = pytest.mark.usefixtures("each_variant")


def check_matmul(a, b, epilogue=FULL_EPILOGUE):
    output = (*np.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])
    check_product(Matmul(epilogue), a, b, output, a[-1])


@on_each_variant
def test_matmul():
    for a, b in [
        ((1, 1), (1, 1)),
        ((1, 301), (301, 1003)),
        ((3, 17), (17, 37)),
        ((7, 700), (700, 130)),
        ((1500, 33), (33, 1)),
        ((91, 70), (70, 85)),
        ((17, 300), (300, 40)),
        ((9, 600), (600, 530)),
        ((1601, 130), (130, 150)),
        ((2, 3, 50, 40), (40, 60)),
        ((2, 3, 5, 4), (2, 1, 4, 6)),
        ((2, 1, 5, 4), (3, 4, 6)),
        ((5, 4), (2, 1, 3, 4, 6)),
        ((3, 60, 70), (3, 70, 80)),
        ((5, 4), (1, 1, 4, 6)),
        ((2, 5, 0), (2, 0, 19)),
        ((0, 4), (4, 3)),
        ((0, 2, 4), (1, 4, 3)),
        ((2, 4), (4, 0)),
    ]:
        check_matmul(a, b)


@on_each_variant
@pytest.mark.parametrize("residual", ["none", "before", "after"])
def test_epilogues(residual):
    for number, activation in enumerate(["none", "leaky_relu", "clip", *PLAIN_ACTIVATIONS] * 2):
        check_matmul((5, 3), (3, 21), Epilogue(number % 2 == 1, activation, -0.5, 0.75, residual))


@pytest.mark.usefixtures("each_device")
def test_weights_may_change_between_runs():
    a, first, second = operands((20, 30), (30, 40), (30, 40))
    model = executor_of(graph_of(Matmul(), a, first))
    for b in (first, second):
        np.testing.assert_allclose(model(a, b)[0], a @ b, atol=1e-4)


@pytest.mark.usefixtures("each_device")
def test_an_earlier_nan_does_not_stay_in_the_output():
    for rows in (1, 20):
        a, b = operands((rows, 30), (30, 40))
        model = executor_of(graph_of(Matmul(), a, b))
        assert np.isnan(model(a * np.nan, b)[0]).all()
        np.testing.assert_allclose(model(a, b)[0], a @ b, atol=1e-4)


def attention_shapes(batch, queries, keys, heads, features, value_features):
    return [
        (batch, queries, heads, features),
        (batch, keys, heads, features),
        (batch, keys, heads, value_features),
    ]


@on_each_variant
def test_attention():
    for sizes, masks in [
        ((1, 1, 1, 1, 1, 1), []),
        ((2, 5, 19, 3, 7, 9), []),
        ((2, 5, 19, 3, 7, 9), [(2, 3, 5, 19)]),
        ((2, 2, 19, 3, 7, 9), [(2, 1, 1, 19)]),
        ((2, 5, 19, 3, 7, 9), [(1, 3, 5, 1)]),
        ((1, 500, 130, 1, 40, 24), [(1, 1, 500, 130)]),
        ((2, 65, 70, 4, 64, 64), [(2, 1, 1, 70)]),
        ((1, 5, 6, 2, 0, 3), [(1, 1, 5, 6)]),
        ((1, 5, 6, 2, 0, 3), []),
        ((1, 0, 6, 2, 4, 3), []),
        ((1, 5, 6, 2, 4, 0), []),
    ]:
        assert_runs_as_defined(Attention(0.3), *operands(*attention_shapes(*sizes), *masks))


@pytest.mark.usefixtures("each_device")
def test_attention_with_infinite_masks():
    q, k, v = operands(*attention_shapes(1, 6, 6, 2, 4, 4))
    mask = np.where(np.tri(6, k=-1), 0, -np.inf).astype("float32")[None, None]
    (y,) = assert_runs_as_defined(Attention(0.5), q, k, v, mask)
    assert np.isnan(y[:, 0]).all()
    assert np.isfinite(y[:, 1:]).all()


@pytest.mark.parametrize(
    ("attributes", "tensors", "message"),
    [
        ({"epilogue": 1}, {}, "epilogue"),
        ({"epilogue.activation": "swish"}, {}, "unknown activation"),
        ({"epilogue.residual": "none"}, {}, "expected 3 inputs"),
        ({}, {0: "int32"}, "the left side"),
        ({}, {1: "float16"}, "the right side"),
        ({}, {0: [4]}, "cannot be multiplied"),
        ({}, {1: [3, 5]}, "cannot be multiplied"),
        ({}, {1: [3, 4, 5]}, "cannot be multiplied"),
        ({}, {0: [2, 4, 4]}, "the output"),
        ({}, {0: [0, 3, 1 << 31]}, "expected at most 2147483647"),
        ({}, {2: [4]}, "the bias"),
        ({}, {3: [1, 3, 5]}, "the residual"),
        ({}, {4: []}, "no axes"),
    ],
)
@pytest.mark.usefixtures("each_device")
def test_wrong_matmul(attributes, tensors, message):
    with raises(graphrt.TVMError, "matmul", message):
        load_edited(
            Matmul(FULL_EPILOGUE), [(2, 3, 4), (4, 5), (5,), (2, 3, 5)], attributes, tensors
        )


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({0: [2, 3, 20]}, "the queries"),
        ({1: [2, 6, 4, 4]}, "the keys"),
        ({2: [2, 5, 4, 7]}, "the values"),
        ({1: [2, 0, 4, 5], 2: [2, 0, 4, 7]}, "at least one key"),
        ({3: [2, 2, 3, 6]}, "the mask"),
        ({3: [6]}, "the mask"),
        ({3: "bool"}, "the mask"),
        ({4: [2, 3, 4, 5]}, "the output"),
    ],
)
@pytest.mark.usefixtures("each_device")
def test_wrong_attention(tensors, message):
    shapes = [*attention_shapes(2, 3, 6, 4, 5, 7), (2, 1, 3, 6)]
    with raises(graphrt.TVMError, "attention", message):
        load_edited(Attention(1.0), shapes, tensors=tensors)
