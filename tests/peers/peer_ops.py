"""Runs operators of relay.vision on the CPU, all in one compiled module. Needs TVM 0.19.

    peer_ops.py FOLDER

FOLDER has cases.json, a list of [operator, number of arrays, attributes], and inputs.npz, whose
arrays are named CASE_ARRAY. outputs.npz is written there, with names CASE_OUTPUT.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tvm
from tvm import relay
from tvm.contrib import graph_executor


def main(folder):
    inputs = dict(np.load(folder / "inputs.npz"))
    variables = {n: relay.var(n, shape=x.shape, dtype=str(x.dtype)) for n, x in inputs.items()}
    outputs = {}
    for case, (operator, count, attributes) in enumerate(
        json.loads((folder / "cases.json").read_text())
    ):
        arrays = [variables[f"{case}_{i}"] for i in range(count)]
        result = getattr(relay.vision, operator)(*arrays, **attributes)
        fields = result if isinstance(result, relay.TupleWrapper) else [result]
        outputs.update({f"{case}_{i}": fields[i] for i in range(len(fields))})
    function = relay.Function(list(variables.values()), relay.Tuple(list(outputs.values())))
    library = relay.build(tvm.IRModule.from_expr(function), target="llvm")
    module = graph_executor.GraphModule(library["default"](tvm.cpu()))
    module.run(**inputs)
    np.savez(
        folder / "outputs.npz", **{n: module.get_output(i).numpy() for i, n in enumerate(outputs)}
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
