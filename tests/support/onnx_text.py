"""Small ONNX models written as text, run by graphrt and by ONNX Runtime."""

import numpy as np
import pytest

import graphrt
from graphrt.contrib.graph_executor import GraphModule

from .built import Where

onnx = pytest.importorskip("onnx")


def parsed(text, opset=17):
    """`text` is a graph, and perhaps functions of the domain "local", in ONNX's syntax."""
    heading = f'<ir_version: 8, opset_import: ["" : {opset}, "local" : 1]>'
    return onnx.parser.parse_model(heading + text)


def model_of(body, inputs, constants=None, opset=17):
    """`body` is nodes in ONNX's syntax. What they name y, y1, y2 and so on are the outputs.

    An input named `omitted` is left out, which old releases of onnx have no syntax for.
    """
    model = parsed(f"g () => () {{ {body} }}", opset)
    graph = model.graph
    for node in graph.node:
        node.input[:] = ["" if name == "omitted" else name for name in node.input]
    for name, array in inputs.items():
        element_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, element_type, array.shape))
    for name, data in (constants or {}).items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(data), name))
    for name in (name for node in graph.node for name in node.output):
        if name.rstrip("0123456789") == "y":
            graph.output.add(name=name)
    return model


def load(model, shapes=None):
    return GraphModule(graphrt.build(model, shapes)["default"](Where.device))


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, "float32")


def assert_as_onnx_runtime(model, *feeds, tolerance=1e-5):
    """One executor takes each set of inputs in turn. Returns the outputs for each."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session, executor = (
        onnxruntime.InferenceSession(model.SerializeToString(), options),
        load(model),
    )
    results = []
    for feed in feeds:
        outputs, expected = executor(**feed), session.run(None, feed)
        assert [(y.shape, y.dtype) for y in outputs] == [(y.shape, y.dtype) for y in expected]
        for actual, wanted in zip(outputs, expected):
            if actual.dtype.kind == "f":
                np.testing.assert_allclose(actual, wanted, tolerance, tolerance)
            else:
                np.testing.assert_array_equal(actual, wanted)
        results.append(outputs)
    return results
