"""A small node of each built-in operator, and the graph of a single node, which may be wrong."""

import json

from graphrt import _ir as ir
from graphrt._lowering import Lowered, codeless_library
from graphrt._lowering.calls import call_of

from .built import Where


def _tensors(*shapes, dtype="float32"):
    return [ir.Value(shape, dtype) for shape in shapes]


def array_nodes():
    (x,), (wide,) = _tensors((2, 3, 4)), _tensors((9, 20))
    pairs, like_x, table = _tensors((5, 2), (2, 5, 4), (6, 2), dtype="int64")
    steps = (
        ir.Step("less", (0, 1), "bool"),
        ir.Step("cast", (2,), "float32"),
        ir.Step("where", (3, 0, 4), "float32"),
        ir.Step("gelu", (5,), "float32"),
    )
    halve = (ir.Step("div", (0, 1), "int64"), ir.Step("cast", (2,), "float16"))
    examples = [
        (ir.Transpose((1, 0)), [wide]),
        (ir.Slice((1, 2, 0), (1, -1, 2), (1, 3, 2)), [x]),
        (ir.Map(steps), [x, *_tensors((3, 1)), *_tensors((4,), dtype="uint8")]),
        (ir.Map(halve), _tensors((5, 2), (), dtype="int64")),
        (ir.Concat(1), [x, *_tensors((2, 1, 4))]),
        (ir.Pad((0, 2, 1), (1, 0, 5), "reflect"), [x, *_tensors(())]),
        (ir.Pad((1, 0), (2, 0)), [wide, *_tensors(())]),
        (ir.Gather(1), [x, pairs]),
        (ir.GatherElements(1), [x, like_x]),
        (ir.GatherNd(), [x, pairs]),
        (ir.ScatterNd(), [x, pairs, *_tensors((5, 4))]),
        (ir.Interpolate(1), [x, table, *_tensors((6, 2))]),
        (ir.Reduce("mean", (0, 2)), [x]),
        (ir.Reduce("max", (1,)), [like_x]),
        (ir.ArgReduce("max", 1), [x]),
        (ir.CumSum(1), [x]),
        (ir.Softmax(0), [wide]),
        (ir.LayerNorm(0.001), [x, *_tensors((4,), (4,))]),
        (ir.Topk(2, 1), [x]),
        (ir.Nms(2), _tensors((2, 5, 4), (2, 3, 5), (), ())),
    ]
    return [ir.Node(op, inputs) for op, inputs in examples]


def dense_nodes():
    window = ir.Window((3, 3), (3, 2), (2, 1), (1, 2), (1, 0))
    epilogue = ir.Epilogue(has_bias=True, activation="clip", beta=6.0, residual="after")
    image = (1, 5, 5, 4)
    examples = [
        (ir.Matmul(epilogue), _tensors((2, 3, 4), (4, 5), (5,), (2, 3, 5))),
        (ir.Attention(0.5), _tensors((1, 3, 2, 4), (1, 5, 2, 4), (1, 5, 2, 6), (1, 1, 3, 5))),
        (ir.Conv(window, 2, epilogue, True), _tensors(image, (3, 2, 2, 6), (6,), (1, 3, 3, 6))),
        (ir.Conv(window, 4, channels_last=True), _tensors(image, (3, 2, 1, 4))),
        (ir.ConvTranspose(window, 2, channels_last=True), _tensors(image, (4, 3, 2, 3))),
        (ir.Pool("mean", window, (1, 0, 1, 0), True), _tensors(image)),
    ]
    return [ir.Node(op, inputs) for op, inputs in examples]


def parts_of(node):
    """Gives the arguments of `graph_json` for a node."""
    function, attributes = call_of(node)
    types = ([value.type for value in side] for side in (node.inputs, node.outputs))
    return (function, json.loads(attributes), *types)


def graph_json(function, attributes, inputs, outputs):
    """The tensors are pairs of a shape and a dtype."""
    count, tensors = len(inputs), [*inputs, *outputs]
    attrs = {
        "func_name": function,
        "num_inputs": str(count),
        "num_outputs": str(len(outputs)),
        "flatten_data": "0",
        "graphrt_builtin": json.dumps(attributes, separators=(",", ":")),
    }
    references = [[i, 0, 0] for i in range(count)]
    graph = {
        "nodes": [
            *({"op": "null", "name": f"x{i}", "inputs": []} for i in range(count)),
            {"op": "tvm_op", "name": "y", "attrs": attrs, "inputs": references},
        ],
        "arg_nodes": list(range(count)),
        "heads": [[count, i, 0] for i in range(len(outputs))],
        "node_row_ptr": [*range(count + 1), len(tensors)],
        "attrs": {
            "shape": ["list_shape", [shape for shape, _ in tensors]],
            "dltype": ["list_str", [dtype for _, dtype in tensors]],
            "storage_id": ["list_int", list(range(len(tensors)))],
        },
    }
    return json.dumps(graph, separators=(",", ":"))


def load(*parts):
    """Makes an executor. The arguments are those of `graph_json`."""
    return codeless_library(Lowered(graph_json(*parts), {}), "damaged")["default"](Where.device)
