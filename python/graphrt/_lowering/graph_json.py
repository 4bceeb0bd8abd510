"""Writes a graph in TVM's format, with each built-in operator's attributes in its node."""

from __future__ import annotations

import itertools
import json
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

from graphrt._graph_json import BUILTIN_KEY, LENGTHS_KEY
from graphrt._ir import Expand, Graph, Node, Reshape, Value
from graphrt._lowering.calls import call_of
from graphrt._lowering.storage import number_storage, owners_of

if TYPE_CHECKING:
    from graphrt._ir.graph import Array


class Lowered(NamedTuple):
    graph_json: str
    params: dict[str, Array]


def _heads(graph: Graph) -> list[Value]:
    """Return the results, each in memory of its own, and from a node with its output's name."""
    names = [each.name for each in graph.outputs]
    names += [f"{each.name}.length" for each in graph.outputs if each.length is not None]
    owners = owners_of(graph.nodes())
    taken = set()
    heads: list[Value] = []
    for name, value in zip(names, graph.results()):
        owner = owners.get(value, value)
        op = Reshape if owner.node and owner not in taken else Expand
        taken.add(owner)
        heads += Node(op(value.shape), [value], name).outputs
    return heads


def _weights(nodes: Sequence[Node], inputs: Sequence[Value], prefix: str) -> dict[Value, str]:
    taken = {value.name for value in inputs}
    names = (f"{prefix}{number}" for number in itertools.count())
    constants = dict.fromkeys(v for node in nodes for v in node.inputs if v.data is not None)
    return dict(zip(constants, (name for name in names if name not in taken)))


def _operator(node: Node, references: dict[Value, list[int]], is_tf32: bool) -> dict[str, Any]:
    function, attributes = call_of(node, is_tf32)
    attrs = {
        "func_name": function,
        "num_inputs": str(len(node.inputs)),
        "num_outputs": str(len(node.outputs)),
        "flatten_data": "0",
        **({} if attributes is None else {BUILTIN_KEY: attributes}),
    }
    inputs = [references[value] for value in node.inputs]
    return {"op": "tvm_op", "name": node.name, "attrs": attrs, "inputs": inputs}


def lower(graph: Graph, is_tf32: bool = False, prefix: str = "p") -> Lowered:
    """Return the graph's JSON and its weights. The outputs' lengths are the last heads.

    With `is_tf32`, a GPU may round the float32 operands of products to TF32. The weights are
    numbered after `prefix`.
    """
    heads = _heads(graph)
    nodes = [*graph.nodes(), *(value.node for value in heads if value.node)]
    weights = _weights(nodes, graph.inputs, prefix)
    arguments = {**{value: value.name for value in graph.inputs}, **weights}
    rows = [*((value,) for value in arguments), *(node.outputs for node in nodes)]
    references = {value: [i, j, 0] for i, row in enumerate(rows) for j, value in enumerate(row)}
    storage = number_storage(nodes, [*arguments, *heads])
    contents = {
        "nodes": [
            *({"op": "null", "name": name, "inputs": []} for name in arguments.values()),
            *(_operator(node, references, is_tf32) for node in nodes),
        ],
        "arg_nodes": list(range(len(arguments))),
        "heads": [references[value] for value in heads],
        "node_row_ptr": [0, *itertools.accumulate(map(len, rows))],
        "attrs": {
            "shape": ["list_shape", [list(map(int, value.shape)) for value in references]],
            "dltype": ["list_str", [value.dtype for value in references]],
            "storage_id": ["list_int", [storage[value] for value in references]],
        },
    }
    ragged = [[i, each.axis] for i, each in enumerate(graph.outputs) if each.length is not None]
    if ragged:
        contents[LENGTHS_KEY] = ragged
    params = {name: value.data for value, name in weights.items() if value.data is not None}
    return Lowered(json.dumps(contents), params)
