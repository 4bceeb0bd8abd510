"""What the front end says of files, shapes and models that it cannot take."""

import numpy as np
import pytest

import graphrt
from support import run_script
from support.onnx_text import load, model_of, normal, onnx, parsed

X = {"x": normal(2, 3)}
WEIGHTS = normal(3, 5)
SYMBOLIC = """
    g (float[batch, 3] a, float[batch, 3] b, float[?] c) => (float[batch, 3] y) { y = Sum(a, b, c) }
"""


def product():
    return model_of("y = MatMul(x, w)", X, {"w": WEIGHTS})


def test_all_that_is_unsupported_is_in_one_error():
    model = parsed("""
        g (float[1, 1, 4, 4, 4] x, int64[1] shape, double[2] wide) => (y, y1, y2, y3) {
            first = Asin(x)  second = Asin(first)
            cubed = Conv(second, x)
            flat = Reshape(cubed, shape)
            custom = local.Mystery(flat)  y = Det(custom)
            y1 = Sqrt(wide)
            y2 = Relu<sharpness=2>(x)
            y3 = Relu(custom)
        }""")
    model.graph.node[0].name = "/head/Asin"
    with pytest.raises(graphrt.UnsupportedError) as caught:
        load(model)
    assert str(caught.value).splitlines()[1:] == [
        "  Asin: 2 times, such as '/head/Asin'",
        "  Conv over 3 axes: 'cubed'",
        "  Det: 'y'",
        "  Relu with the attribute 'sharpness': 'y2'",
        "  Reshape with a shape computed at run time: 'flat'",
        "  Sqrt of float64: 'y1'",
        "  local.Mystery: 'custom'",
    ]


@pytest.mark.parametrize(
    ("opset", "message"), [(6, r"Add in opset 6 \(export 7"), (999, "upgrade onnx")]
)
def test_opsets_out_of_reach(opset, message):
    with pytest.raises(graphrt.UnsupportedError, match=message):
        load(model_of("y = Add(x, x)", X, opset=opset))


def test_a_definition_newer_than_the_converters_is_refused(monkeypatch):
    monkeypatch.setattr("graphrt._onnx.schemas.LAST_OPSET", 13)
    load(model_of("y = Abs(x)", X))
    with pytest.raises(graphrt.UnsupportedError, match="Add as opset 14 defines it"):
        load(model_of("y = Add(x, x)", X))


def test_a_branch_that_could_fail_when_not_taken_is_refused():
    model = parsed("""
        g (bool flag, float[3] x, int64[3] i) => (y) {
            y = If(flag) <
                then_branch = t () => (a) { a = Gather(x, i) },
                else_branch = e () => (b) { b = Neg(x) }
            >
        }""")
    with pytest.raises(graphrt.UnsupportedError, match="If with a computed condition"):
        load(model)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("y = MatMul(x, x)", "cannot be multiplied"),
        ("y = Add(x, v7)", "one dtype"),
        ("y = Add(x)", "cannot have 1 inputs"),
        ("y = Add(x, omitted)", "the input 'B' is missing"),
        ("y = Relu(absent)", "nothing before it gives 'absent'"),
        ("y = Concat(x, x)", "the attribute 'axis' is missing"),
        ("y = Softmax<axis=1.5>(x)", "'axis' has the wrong type"),
        ("y = Softmax<axis=2>(x)", "no axis 2"),
        ("y = Reshape(x, v7)", r"\(2, 3\) cannot be \(7,\)"),
        ("y = Gather(x, v7)", "out of range"),
        ("y = Conv(x, x)", "does not suit"),
        ('y = Einsum<equation="ij->k">(x)', "invalid result"),
        ("s = SequenceConstruct(x)  y = Relu(s)", "of the wrong kind"),
    ],
)
def test_an_invalid_node_is_named(body, problem):
    model = model_of(body, X, {"v7": [7]})
    model.graph.node[-1].name = "culprit"
    with pytest.raises(graphrt.FileError, match=f"'culprit': .*{problem}"):
        load(model)


@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        ("y, a, b, c, d = BatchNormalization(x, w, w, w, w)", "with the outputs of training"),
        ("a = Cast<to=7>(x)  y = ReduceLogSumExp(a)", "ReduceLogSumExp of int64"),
        ("a = Cast<to=7>(empty)  y = ReduceMean(a)", "ReduceMean of int64"),
        ("a = Cast<to=7>(w)  y = LeakyRelu(a)", "LeakyRelu of int64"),
        ("i = NonZero(x)  y = Gather(empty, i)", "Gather of an empty tensor"),
    ],
)
def test_what_would_be_computed_wrongly_is_refused(body, refusal):
    with pytest.raises(graphrt.UnsupportedError, match=refusal):
        load(model_of(body, X, {"w": normal(3), "empty": normal(0)}, opset=9))


def test_given_shapes_may_be_why_a_node_is_invalid():
    with pytest.raises(graphrt.FileError, match="or shapes that it cannot take: Sum 'y'"):
        load(parsed(SYMBOLIC), {"a": (2, 3), "c": (4,)})


def test_a_function_that_calls_itself():
    model = parsed("""
        g (float[2] x) => (y) { y = local.F(x) }
        <domain: "local", opset_import: ["local" : 1]> F (x) => (y) { y = local.F(x) }""")
    with pytest.raises(graphrt.FileError, match="calls itself"):
        load(model)


def test_a_symbol_that_is_given_once_holds_for_all_inputs():
    a, b, c = normal(5, 3), normal(5, 3, seed=1), normal(3)
    (y,) = load(parsed(SYMBOLIC), {"a": a.shape, "c": np.array([3])})(a, b, c)
    np.testing.assert_array_equal(y, a + b + c)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (None, "'a' has [batch, 3] and 'b' has [batch, 3] and 'c' has [?]"),
        ({"c": [3]}, "pass shapes={'a': [<batch>, 3], 'b': [<batch>, 3]}"),
        ({"z": [1]}, "no input 'z'. Its inputs are 'a', 'b', 'c'"),
        ({"a": [1, 4]}, "'a' cannot be [1, 4], as the model has [batch, 3]"),
        ({"a": [3]}, "'a' cannot be [3]"),
        ({"a": [-1, 3]}, "negative"),
        ({"a": [2**40, 3]}, "'a' would be too large"),
        ({"a": [1.5, 3]}, "expected integers for 'a'"),
        ([1, 3], "expected a dict"),
    ],
)
def test_wrong_shapes(shapes, message):
    with pytest.raises((graphrt.ArgumentError, graphrt.ArgumentTypeError)) as caught:
        load(parsed(SYMBOLIC), shapes)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "not an ONNX model"),
        (b"<html>Not found</html>", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (None, "cannot open"),
    ],
)
def test_foreign_files(tmp_path, contents, message):
    if contents is not None:
        (tmp_path / "model.onnx").write_bytes(contents)
    with pytest.raises(graphrt.FileError, match=f"model.onnx: .*{message}"):
        load(tmp_path / "model.onnx")


def test_a_damaged_file_is_built_or_refused(tmp_path):
    whole, path = product().SerializeToString(), tmp_path / "model.onnx"
    cut = [whole[:size] for size in range(len(whole))]
    changed = [whole[:i] + bytes([n]) + whole[i + 1 :] for i in range(len(whole)) for n in (0, 255)]
    refused = 0
    for contents in cut + changed:
        path.write_bytes(contents)
        try:
            graphrt.build(path)
        except graphrt.TVMError:
            refused += 1
    assert len(cut) < refused < len(cut + changed)


def with_external_data(folder, location="weights.bin", **place):
    model = product()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **place}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_also_through_the_links_of_a_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    path = with_external_data(blobs, offset=8, length=WEIGHTS.nbytes)
    (blobs / "weights.bin").write_bytes(bytes(8) + WEIGHTS.tobytes() + bytes(4))
    snapshot.mkdir()
    for each in blobs.iterdir():
        (snapshot / each.name).symlink_to(each)
    for each in (path, snapshot / path.name):
        np.testing.assert_allclose(load(each)(**X)[0], X["x"] @ WEIGHTS, 1e-5)


@pytest.mark.parametrize("location", ["../weights.bin", "{}/weights.bin", "link.bin"])
def test_external_data_stays_in_the_models_folder(tmp_path, location):
    (tmp_path / "weights.bin").write_bytes(WEIGHTS.tobytes())
    path = with_external_data(tmp_path / "model", location.format(tmp_path))
    (path.parent / "link.bin").symlink_to(tmp_path / "weights.bin")
    with pytest.raises(graphrt.FileError, match="not inside the model's folder"):
        load(path)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"location": "absent.bin"}, "'absent.bin': cannot open"),
        ({"offset": 8, "length": 60}, "has 60 bytes"),
        ({"offset": "eight"}, "not a number"),
        ({"length": 56}, "weights 'w'"),
    ],
)
def test_wrong_external_data(tmp_path, place, message):
    (tmp_path / "weights.bin").write_bytes(WEIGHTS.tobytes())
    with pytest.raises(graphrt.FileError, match=message):
        load(with_external_data(tmp_path, **place))


def test_external_data_is_not_sought_for_a_model_in_memory(tmp_path):
    model = onnx.load(with_external_data(tmp_path), load_external_data=False)
    with pytest.raises(graphrt.FileError, match="give the model's path"):
        load(model)


def test_without_the_onnx_package(tmp_path):
    onnx.save(product(), tmp_path / "model.onnx")
    script = """
        import sys, graphrt
        sys.modules["onnx"] = None
        try:
            graphrt.build(sys.argv[1])
        except graphrt.TVMError as error:
            print(error)
    """
    assert "pip install 'graphrt[onnx]'" in run_script(script, tmp_path / "model.onnx").stdout


def test_any_name_of_a_node_can_be_saved(tmp_path):
    model = product()
    model.graph.node[0].name = "\0" + "é" * 5000
    graphrt.build(model).export_library(tmp_path / "model.grt")
    (y,) = graphrt.load(tmp_path / "model.grt")(**X)
    np.testing.assert_allclose(y, X["x"] @ WEIGHTS, rtol=1e-5)


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    library = graphrt.build(model_of("y = Expand(x, shape)", X, {"shape": [1 << 40, 2, 3]}))
    with pytest.raises(graphrt.FileError, match="cannot be saved"):
        library.export_library(tmp_path / "model.grt")
    assert not list(tmp_path.iterdir())


def test_a_branch_whose_threshold_could_fail_is_refused():
    model = parsed("""
        g (bool c, float[1, 4, 4] boxes, float[1, 1, 4] scores, float[1] iou) => (y) {
            most = Constant<value = int64[1] {2}>()
            y = If(c) <
                then_branch = a () => (kept) { kept = NonMaxSuppression(boxes, scores, most, iou) },
                else_branch = b () => (all) { all = NonMaxSuppression(boxes, scores, most) }
            >
        }""")
    with pytest.raises(graphrt.UnsupportedError, match="or a threshold"):
        load(model)
