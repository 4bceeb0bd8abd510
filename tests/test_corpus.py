"""Graphs and params that many versions of TVM wrote for real projects."""

import json

import pytest

import graphrt as tvm
from support import CORPUS, assert_same
from support.formats import read_params_file
from support.models import create


def stems(suffix):
    """Without the corpus, one placeholder keeps the skip visible."""
    return sorted(path.stem for path in CORPUS.glob(f"graphs/*{suffix}")) or ["absent"]


@pytest.fixture
def open_graph(corpus, build_library):
    """Gives a graph, parsed, and its executor on a library whose functions do nothing."""

    def open_stem(stem):
        text = (corpus / "graphs" / f"{stem}.json").read_text()
        graph = json.loads(text)
        names = {node["attrs"]["func_name"] for node in graph["nodes"] if node["op"] == "tvm_op"}
        source = "static int nothing(void) { return 0; }\n" + "".join(
            f'int {name}(void) __attribute__((alias("nothing")));\n'
            for name in sorted(names - {"__nop", "__copy"})
        )
        return graph, create(text, build_library(source))

    return open_stem


@pytest.mark.parametrize("stem", stems(".json"))
def test_graph(open_graph, stem):
    graph, module = open_graph(stem)

    def declared(node, output=0, _version=0):
        entry = graph["node_row_ptr"][node] + output
        return tuple(graph["attrs"]["shape"][1][entry]), graph["attrs"]["dltype"][1][entry]

    def described(get, count):
        return [(array.shape, array.dtype) for array in map(get, range(count))]

    inputs, heads = graph["arg_nodes"], graph["heads"]
    assert list(module.input_names) == [graph["nodes"][node]["name"] for node in inputs]
    assert described(module.get_input, module.get_num_inputs()) == [declared(n) for n in inputs]
    assert described(module.get_output, module.get_num_outputs()) == [declared(*h) for h in heads]


@pytest.mark.parametrize("stem", stems(".params"))
def test_params(corpus, open_graph, stem):
    _, module = open_graph(stem)
    blob = (corpus / "graphs" / f"{stem}.params").read_bytes()
    expected, loaded = read_params_file(blob), tvm.runtime.load_param_dict(blob)
    module.load_params(blob)
    assert list(loaded) == list(expected)
    for name, array in expected.items():
        assert_same(loaded[name], array)
        assert_same(module.get_input(name), array)
