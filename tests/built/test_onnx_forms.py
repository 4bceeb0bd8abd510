"""What ONNX's node tests leave out: old opsets, other ranks, functions, branches and float16."""

import numpy as np
import pytest

from support.onnx_text import assert_as_onnx_runtime, load, model_of, normal, onnx, parsed

pytestmark = pytest.mark.usefixtures("each_device")

INPUTS = {"x": normal(2, 4, 5, 6), "line": normal(2, 4, 9), "volume": normal(1, 2, 5, 6, 7)}
CONSTANTS = {
    "c": normal(4),
    "positive": np.abs(normal(4, seed=1)),
    "two": normal(2),
    "w1": normal(4, 2, 3),
    "w2": normal(4, 2, 3, 2),
    "matrix": normal(6, 3),
    "up": np.float32([1, 1, 2, 1.5]),
    "mixed": np.float32([1, 1, 0.7, 2.3]),
    "sizes": [2, 4, 13, 4],
    "none": np.float32([]),
    "crop": [0, 0, -1, 2, 0, 0, 3, -2],
    "repeats": [1, 2, 1, 3],
    "back": [-100],
    "far_back": [-(2**63)],
    "last": [-1],
    "i1": np.int64(1),
    "i3": np.int64(3),
}


def check(body, opset):
    assert_as_onnx_runtime(model_of(body, INPUTS, CONSTANTS, opset), INPUTS, tolerance=2e-5)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)"),
        (7, 'y = Upsample<scales=[1.0, 1.0, 2.0, 3.0], mode="linear">(x)'),
        (7, "y = BatchNormalization<spatial=1>(x, c, c, c, positive)  y1 = Dropout<ratio=0.3>(x)"),
        (9, "y = Upsample(x, up)  y1 = Slice<starts=[1, -3], ends=[3, 99], axes=[1, 3]>(x)"),
        (
            9,
            "y, y1 = TopK<k=2, axis=1>(x)  y2 = Clip<min=-0.5, max=0.25>(x)  y3 = Clip<max=0.0>(x)",
        ),
        (10, 'y = Resize(x, mixed)  y1 = Resize<mode="linear">(x, mixed)'),
        (10, "y = Pad<pads=[0, 0, 1, 2, 0, 0, 3, 0], value=2.0>(x)"),
        (11, "y = Softmax(x)  y1 = LogSoftmax<axis=2>(x)  y2 = Softmax<axis=-1>(x)"),
        (11, "u = Unsqueeze<axes=[0, -1]>(x)  y = Squeeze<axes=[0]>(u)  y1 = Squeeze(u)"),
        (11, "y, y1 = Split<axis=1, split=[1, 3]>(x)  y2 = ReduceSum<axes=[3, 1]>(x)"),
        (11, "y = Resize(x, none, mixed)  y1 = Resize(x, none, none, sizes)"),
        (13, "y = ReduceMean<axes=[-1], keepdims=0>(x)  y1 = ReduceL2<axes=[0, 2]>(x)"),
    ],
)
def test_old_opsets(opset, body):
    check(body, opset)


@pytest.mark.parametrize(
    "body",
    [
        "y = Conv<group=2, pads=[2, 1], strides=[2], dilations=[2]>(line, w1, c)",
        'y = Conv<group=2, auto_pad="SAME_UPPER", strides=[2, 3]>(x, w2)',
        'y = Conv<group=2, auto_pad="SAME_LOWER">(x, w2, c)',
        "y = ConvTranspose<group=2, strides=[2], pads=[1, 0], output_padding=[1]>(line, w1, c)",
        'y = ConvTranspose<auto_pad="SAME_LOWER", strides=[2, 2]>(x, w2, two)',
        "y = ConvTranspose<output_shape=[10, 11], strides=[2, 2]>(x, w2)",
        "y, y1 = MaxPool<kernel_shape=[2, 3, 2], pads=[1,0,1,0,2,1], strides=[2, 1, 2]>(volume)",
        "y, y1 = MaxPool<kernel_shape=[3, 2], storage_order=1, ceil_mode=1, strides=[2, 3]>(x)",
        "y = AveragePool<kernel_shape=[2, 3, 2], pads=[1, 0, 1, 0, 2, 1]>(volume)",
        "y = AveragePool<kernel_shape=[3], pads=[1, 0], strides=[2], ceil_mode=1, "
        "count_include_pad=1>(line)",
        'y = Pad(x, crop)  y1 = Pad<mode="edge">(x, crop)  y2 = Tile(x, repeats)',
        "y = Slice(x, last, far_back, last, last)  y1 = Slice(x, back, far_back, last, last)",
        'y = Einsum<equation="bchw,wk->bkhc">(x, matrix)',
        'y = Einsum<equation="...cl,...dl,c">(line, line, c)',
        'y = Einsum<equation="bcl,bdl->bcd">(line, line)  y1 = Einsum<equation="bii->ib">(y)',
        'y = Einsum<equation="bcl,k->kcl">(line, two)  y1 = MatMul(c, line)',
        "y = InstanceNormalization(x, c, positive)  y1 = LRN<size=3, alpha=0.5>(x)",
        "s = SplitToSequence<axis=1>(x, i3)  y = SequenceAt(s, i1)",
        "s = SplitToSequence<axis=2, keepdims=0>(x)  y = ConcatFromSequence<axis=0, new_axis=1>(s)",
        "s = SequenceConstruct(x, x)  y = ConcatFromSequence<axis=-1>(s)",
    ],
)
def test_other_forms(body):
    if "ceil_mode" in body:  # Earlier releases have other last windows than ONNX defines.
        pytest.importorskip("onnxruntime", "1.22")
    check(body, 19)


@pytest.mark.parametrize(
    "transformation",
    ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"],
)
@pytest.mark.parametrize(
    "how", ['mode="linear"', 'mode="cubic"', 'nearest_mode="floor"', 'mode="nearest"']
)
def test_resize(how, transformation):
    node = f'Resize<{how}, coordinate_transformation_mode="{transformation}">'
    check(f"y = {node}(x, omitted, mixed)  y1 = {node}(x, omitted, omitted, sizes)", 19)


@pytest.mark.parametrize("end", [2**31 - 1, 2**63 - 1, 2**40])
def test_slicing_back_to_a_large_end(end):
    feed, arguments = {"x": normal(2, 5)}, {"a": [3], "b": [end], "c": [1], "d": [-2]}
    ((y,),) = assert_as_onnx_runtime(model_of("y = Slice(x, a, b, c, d)", feed, arguments), feed)
    assert y.shape == (2, 0 if end == 2**40 else 2)


@pytest.mark.parametrize(("opset", "dtype"), [(9, "float32"), (10, "bool")])
def test_dtype_of_the_mask_of_dropout(opset, dtype):
    _, mask = load(model_of("y, y1 = Dropout(x)", {"x": normal(2)}, opset=opset))(normal(2))
    assert (mask.dtype, mask.tolist()) == (dtype, [1, 1])


def test_shape_arithmetic_and_a_constant_branch_leave_no_node():
    from graphrt._onnx import import_model

    model = parsed("""
        g (float[N, 4, 6] x, int64[1] zero) => (float[N, 24] y) <int64[1] zero = {0}> {
            shape = Shape(x)  n = Gather(shape, zero)  is_empty = Equal(n, zero)
            y = If(is_empty) <
                then_branch = t () => (float[N, 24] a) { a = Det(x) },
                else_branch = e () => (float[N, 24] b) {
                    rest = Constant<value_ints=[-1]>()  to = Concat<axis=0>(n, rest)
                    b = Reshape(x, to)
                }
            >
            unused = Det(x)
        }""")
    graph = import_model(model, {"x": [3, 4, 6]})
    assert [each.name for each in graph.inputs] == ["x"]
    assert [(each.name, each.outputs[0].shape) for each in graph.nodes()] == [("b", (3, 24))]


def test_a_branch_on_an_input():
    model = parsed("""
        g (bool flag, float[3] x) => (float[N] y) {
            y = If(flag) <
                then_branch = t () => (float[3] a) { a = Neg(x) },
                else_branch = e () => (float[6] b) { b = Concat<axis=0>(x, x) }
            >
        }""")
    assert_as_onnx_runtime(model, *({"flag": np.array(n), "x": normal(3)} for n in (True, False)))


def test_functions_of_the_model():
    model = parsed("""
        g (float[8] x) => (float[8] y) { a = local.Twice<slope=0.5>(x)  y = local.Leak(a) }
        <domain: "local", opset_import: ["" : 17]>
        Leak <rate> (x) => (y) { y = LeakyRelu<alpha: float = @rate>(x) }
        <domain: "local", opset_import: ["" : 17, "local" : 1]>
        Twice <slope> (x) => (y) {
            a = local.Leak<rate: float = @slope>(x)  y = local.Leak<rate: float = @slope>(a)
        }""")
    x = normal(8)
    np.testing.assert_allclose(load(model)(x)[0], np.where(x < 0, x * 0.25 * 0.01, x), 1e-6)


def test_float16_is_computed_in_float32():
    x, weights = np.float16([[60000, 60000]]), np.float16([[1], [0.5]])
    model = model_of("a = MatMul(x, w)  y = Sqrt(a)", {"x": x}, {"w": weights})
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    (y,) = load(model)(x)
    assert (y.dtype, y.tolist()) == ("float16", [[300]])


def test_a_cast_to_float16_rounds():
    x = normal(8)
    (y,) = load(model_of("a = Cast<to=10>(x)  y = Cast<to=1>(a)", {"x": x}))(x)
    np.testing.assert_array_equal(y, x.astype("float16"))


def test_bfloat16_weights_are_widened():
    model = model_of("a = Cast<to=1>(w)  y = Mul(x, a)", {"x": normal(2)})
    halves = np.uint16([0x3FC0, 0xC000]).tobytes()
    model.graph.initializer.add(
        name="w", data_type=onnx.TensorProto.BFLOAT16, dims=[2], raw_data=halves
    )
    np.testing.assert_array_equal(load(model)(normal(2))[0], normal(2) * np.float32([1.5, -2]))


def test_yolox_nano(corpus):
    model = onnx.load(corpus / "yolox" / "yolox_nano.onnx")
    image = np.random.default_rng(0).uniform(0, 255, (1, 3, 416, 416)).astype("float32")
    assert_as_onnx_runtime(model, {model.graph.input[0].name: image}, tolerance=1e-4)
