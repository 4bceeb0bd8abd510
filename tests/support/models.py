"""The CPU model that most tests use, on the operators of models/arithmetic.c."""

import graphrt
from graphrt.contrib import graph_executor

from .checks import assert_same, sample
from .formats import factory_blob
from .graphs import Graph

SHAPE = (2, 3)
WEIGHTS = {"scale": sample(SHAPE, seed=100), "bias": sample(SHAPE, seed=101)}


def affine(x):
    return x * WEIGHTS["scale"] + WEIGHTS["bias"]


def affine_graph():
    graph = Graph()
    data, scale, bias = (graph.input(name, SHAPE) for name in ("data", *WEIGHTS))
    product = graph.op("multiply", data, scale, name="product")
    return graph.json(graph.op("add", product, bias, name="result"))


def affine_blob(**options):
    return factory_blob(affine_graph(), WEIGHTS, **options)


def assert_computes(module, reference=affine, shape=SHAPE):
    """Runs a model of one input, "data", on three inputs, as a deploy script would."""
    for seed in range(3):
        x = sample(shape, seed=seed)
        module.set_input("data", x)
        module.run()
        assert_same(module.get_output(0).numpy(), reference(x))


def create(graph_json, library, device=None, **weights):
    """An executor, by default on the CPU. `library` is a loaded one or a path."""
    if not isinstance(library, graphrt.runtime.Module):
        library = graphrt.runtime.load_module(library)
    module = graph_executor.create(graph_json, library, device or graphrt.cpu())
    module.set_input(**weights)
    return module


def create_single(function, library, shape, dtype="float32", device=None, output=None):
    """An executor of one operator, from "data" to the (shape, dtype) `output` or its like."""
    graph = Graph()
    data = graph.input("data", shape, dtype)
    results = graph.call(function, [data], [output or (shape, dtype)], name="only_node")
    return create(graph.json(*results), library, device)


def from_factory(path, *devices, name="default"):
    factory = graphrt.runtime.load_module(path)[name]
    return graph_executor.GraphModule(factory(*devices or [graphrt.cpu()]))
