"""Each way that a GPU has to multiply, in each precision, against the definition in float64."""

import numpy as np
import pytest

import graphrt
from graphrt._ir import (
    Attention,
    Conv,
    ConvTranspose,
    Epilogue,
    LayerNorm,
    Matmul,
    Pool,
    Window,
)
from graphrt._ir.products import PLAIN_ACTIVATIONS
from support import raises
from support.built import executor_of, graph_of
from support.dense import FULL_EPILOGUE, odd_windows, operands, padded

pytestmark = [pytest.mark.real_gpu, pytest.mark.usefixtures("on_gpu")]

# Of the largest error, among results of about 1.
TOLERANCES = {"fp32": 3e-5, "tf32": 6e-3, "fp16": 8e-3}
METHODS = [
    *(f"own:{number}" for number in range(7)),
    *(f"cublaslt:{number}" for number in (0, 1, 5)),
    *(f"cudnn:{number}" for number in range(2)),
    "",
]
RELU = Epilogue(True, "relu")


@pytest.fixture(params=TOLERANCES)
def precision(request):
    return request.param


@pytest.fixture(params=METHODS, ids=lambda name: name or "fastest")
def method(request, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", request.param)


def check(op, precision, arrays, masks=()):
    """The second run is a replay, and has other inputs."""
    arrays = [array.astype("float16" if precision == "fp16" else "float32") for array in arrays]
    model = executor_of(graph_of(op, *arrays, *masks), precision == "tf32")
    for sign in (1, -1):
        inputs = [sign * arrays[0], *arrays[1:], *masks]
        (y,), (exact,) = model(*inputs), op.evaluate(*(x.astype("float64") for x in inputs))
        assert np.isfinite(exact).all()
        np.testing.assert_allclose(y, exact, 2e-3 * (precision == "fp16"), TOLERANCES[precision])
    assert model.is_replayed


def check_product(op, precision, x, weights, output, terms):
    extras = [output[-1:]] * op.epilogue.has_bias + [output] * (op.epilogue.residual != "none")
    arrays = operands(x, weights, *extras)
    arrays[1] /= np.sqrt(max(terms, 1))
    check(op, precision, arrays)


def check_conv(precision, image, outputs, window, groups=1, epilogue=FULL_EPILOGUE):
    each = (*window.kernel, image[3] // groups)
    output = (image[0], *window.size, outputs)
    for outputs_first, weights in [(False, (*each, outputs)), (True, (outputs, *each))]:
        op = Conv(window, groups, epilogue, True, outputs_first)
        check_product(op, precision, image, weights, output, np.prod(each))


def check_transposed(precision, image, outputs, window, groups=1):
    weights = (image[3], *window.kernel, outputs // groups)
    op = ConvTranspose(window, groups, FULL_EPILOGUE, channels_last=True)
    output = (image[0], *window.size, outputs)
    check_product(op, precision, image, weights, output, np.prod(weights[:3]) // groups)


def test_matmul(precision, method):
    for a, b in [
        ((1, 301), (301, 1003)),
        ((131, 72), (72, 200)),
        ((2, 35, 1040), (1040, 36)),
        ((3, 60, 64), (3, 64, 80)),
        ((2, 1, 9, 8), (3, 8, 6)),
        ((9, 24), (3, 24, 16)),
        ((2, 5, 0), (2, 0, 19)),
    ]:
        output = (*np.broadcast_shapes(a[:-2], b[:-2]), a[-2], b[-1])
        check_product(Matmul(FULL_EPILOGUE), precision, a, b, output, a[-1])
        if len(b) == 2:
            check_product(Matmul(FULL_EPILOGUE, True), precision, a, b[::-1], output, a[-1])


@pytest.mark.parametrize("name", ["own:0", "own:6", "cublaslt", "cudnn:0", "cudnn:1"])
def test_epilogues(precision, name, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", name)
    image = (1, 5, 6, 16)
    for number, activation in enumerate(["none", "leaky_relu", "clip", *PLAIN_ACTIVATIONS]):
        for residual in ("none", "before", "after"):
            epilogue = Epilogue(number % 3 != 2, activation, -0.5, 0.75, residual)
            check_conv(precision, image, 24, padded(image, 3), epilogue=epilogue)


def test_conv(precision, method):
    for image, outputs, kernel, stride, groups, epilogue in [
        ((2, 33, 35, 3), 20, 7, 2, 1, FULL_EPILOGUE),
        ((2, 30, 31, 24), 70, 1, 1, 1, RELU),
        ((1, 15, 16, 40), 48, 1, 2, 1, FULL_EPILOGUE),
        ((1, 9, 11, 136), 200, 3, 1, 1, RELU),
        ((2, 12, 13, 32), 64, 3, 2, 4, FULL_EPILOGUE),
        ((1, 12, 13, 12), 18, 3, 1, 2, RELU),
    ]:
        check_conv(precision, image, outputs, padded(image, kernel, stride), groups, epilogue)


@pytest.mark.parametrize("name", ["own:0", "own:1", "own:2"])
def test_depthwise(precision, name, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", name)
    image = (2, 9, 19, 24)
    for kernel in (3, 5, 7):
        for stride in (1, 2):
            check_conv(precision, image, 24, padded(image, kernel, stride), 24)
    for sides, window in odd_windows(0, 8):
        check_conv(precision, (*sides, 8), 8, window, 8)


@pytest.mark.sanitizer
@pytest.mark.parametrize("name", ["own:0", "own:1", "own:2", "cudnn", ""])
@pytest.mark.parametrize(("channels", "outputs", "kernel"), [(24, 24, 3), (8, 8, 7), (5, 10, 5)])
def test_depthwise_of_float16_keeps_its_weights_digits(
    name, channels, outputs, kernel, monkeypatch
):
    """The bias cancels all but what float16 would lose of the weights and of itself."""
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", name)
    x = np.ones((2, 9, 11, channels), "float16")
    excess = np.arange(1, outputs + 1, dtype="float32") / 1024
    weights = np.tile(64 + excess, (kernel, kernel, 1, 1))
    bias = np.full(outputs, -64 * kernel**2 + 1 / 64, "float32")
    window = Window((10 - kernel, 12 - kernel), (kernel, kernel))
    op = Conv(window, channels, Epilogue(True), channels_last=True)
    (y,) = executor_of(graph_of(op, x, weights, bias))(x, weights, bias)
    np.testing.assert_allclose(y, np.broadcast_to(kernel**2 * excess + 1 / 64, y.shape), 1e-3)


def test_conv_transpose(precision, method):
    for image, outputs, kernel, stride, groups in [
        ((2, 10, 13, 40), 24, 4, 2, 1),
        ((1, 7, 9, 30), 3, 2, 2, 1),
        ((1, 6, 7, 16), 48, 3, 1, 2),
    ]:
        size = (image[1] * stride, image[2] * stride)
        window = Window(size, (kernel,) * 2, (stride,) * 2, before=((kernel - 1) // 2,) * 2)
        check_transposed(precision, image, outputs, window, groups)


@pytest.mark.parametrize("check_op", [check_conv, check_transposed])
def test_odd_windows(check_op, method):
    for seed, (inputs, outputs, groups) in enumerate([(3, 5, 1), (8, 16, 1), (16, 24, 2)]):
        for sides, window in odd_windows(seed, 6):
            check_op("fp32", (*sides, inputs), outputs, window, groups)


def test_a_vast_window_takes_no_longer_than_its_image():
    width = 1 << 21
    x, weights = np.full((1, 1, 1, 1), 2, "float32"), operands((1, width, 1, 1))[0]
    op = Conv(Window((1, width), (1, width), before=(0, width - 1)), channels_last=True)
    (y,) = executor_of(graph_of(op, x, weights))(x, weights)
    np.testing.assert_array_equal(y.ravel(), 2 * weights.ravel()[::-1])


@pytest.mark.sanitizer
def test_attention(precision):
    for batch, queries, keys, heads, features, value_features, masks in [
        (2, 128, 128, 3, 64, 64, []),
        (2, 37, 300, 2, 80, 136, [(2, 1, 1, 300)]),
        (1, 5, 19, 3, 7, 9, [(1, 3, 5, 19)]),
    ]:
        shapes = [(queries, features), (keys, features), (keys, value_features)]
        arrays = operands(*((batch, count, heads, width) for count, width in shapes))
        check(Attention(features**-0.5), precision, arrays, operands(*masks))


@pytest.mark.sanitizer
@pytest.mark.parametrize(("length", "features"), [(128, 64), (150, 32), (9, 7)])
def test_packed_attention(precision, length, features):
    op = Attention(features**-0.5, is_packed=True)
    for masks in ([], [(2, 1, 1, length)]):
        check(op, precision, operands((2, length, 9, features)), operands(*masks))


def test_attention_whose_first_keys_are_all_masked(precision):
    mask = np.where(np.arange(300) < 200, -np.inf, 0).astype("float32").reshape(1, 1, 1, -1)
    arrays = operands((1, 3, 2, 8), (1, 300, 2, 8), (1, 300, 2, 8))
    check(Attention(0.3), precision, arrays, [mask])


@pytest.mark.sanitizer
def test_pooling_and_layer_norm_of_float16():
    image = (2, 13, 13, 40)
    for function in ("max", "mean"):
        check(Pool(function, padded(image, 9), channels_last=True), "fp16", operands(image))
    for length in (7, 768, 1024, 1032):
        check(LayerNorm(1e-5), "fp16", operands((9, length), (length,), (length,)))


@pytest.mark.parametrize("name", ["own", "cublaslt", "cudnn", ""])
def test_fp32_is_never_rounded_to_tf32(name, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", name)
    x = np.full((1, 16, 16, 64), 1 + 2.0**-15, "float32")
    weights = np.ones((64, 2, 2, 64), "float32")
    op = Conv(Window((15, 15), (2, 2)), channels_last=True, outputs_first=True)
    assert (executor_of(graph_of(op, x, weights))(x, weights)[0] == 256 * x.flat[0]).all()


@pytest.mark.sanitizer
@pytest.mark.parametrize("number", range(7))
def test_each_kernel_at_ragged_edges(precision, number, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", f"own:{number}")
    for channels, outputs, groups in [(3, 35, 1), (40, 72, 1), (8, 8, 8)]:
        image = (1, 9, 15, channels)
        check_conv(precision, image, outputs, padded(image, 3), groups)
    check_transposed(precision, (1, 4, 5, 16), 8, Window((8, 10), (4, 4), (2, 2), before=(1, 1)))


@pytest.mark.parametrize("name", ["fastest", "own:x", "cudnn2"])
def test_an_unknown_method_is_refused(name, monkeypatch):
    monkeypatch.setenv("GRAPHRT_GPU_METHOD", name)
    with raises(graphrt.UnsupportedError, "GRAPHRT_GPU_METHOD", name, "own, cublaslt or cudnn"):
        executor_of(graph_of(Matmul(), *operands((2, 3), (3, 4))))
