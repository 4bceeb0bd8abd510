"""graphrt.ops, and the oracles of its other tests, give the bits of TVM's vision operators."""

import json
from pathlib import Path

import numpy as np
import pytest

from graphrt import ops
from support.tvm_forms import (
    as_tuple,
    assert_same_bits,
    class_nms_case,
    row_nms_case,
    threshold_pairs_case,
    valid_counts_case,
)

# TVM gives NaN scores no order, and suppresses only float32.
CASES = [
    *(valid_counts_case(seed) for seed in range(4)),
    valid_counts_case(6, dtype="float16"),
    valid_counts_case(7, dtype="float64"),
    *(row_nms_case(seed, length=150, with_nan=False) for seed in range(30)),
    *(threshold_pairs_case(0, threshold) for threshold in (0.3, 0.45, 0.5)),
    *(class_nms_case(seed, with_nan=False) for seed in range(10)),
]


@pytest.fixture(scope="module")
def tvm_outputs(run_with_tvm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vision")
    listing = [[case.operator, len(case.arrays), case.attributes] for case in CASES]
    (folder / "cases.json").write_text(json.dumps(listing))
    inputs = {f"{n}_{i}": x for n, case in enumerate(CASES) for i, x in enumerate(case.arrays)}
    np.savez(folder / "inputs.npz", **inputs)
    run_with_tvm(Path(__file__).with_name("peer_ops.py"), folder, TOPHUB_LOCATION="NONE")
    return dict(np.load(folder / "outputs.npz"))


@pytest.mark.parametrize("number", range(len(CASES)), ids=lambda n: f"{CASES[n].operator}-{n}")
def test_same_bits(tvm_outputs, number):
    case = CASES[number]
    expected = [x for name, x in tvm_outputs.items() if name.startswith(f"{number}_")]
    if case.attributes.get("output_format") == "onnx":
        rows, (total,) = expected
        rows[total:] = -1  # TVM leaves these unwritten.
    assert_same_bits(case.expected(), expected)
    outputs = getattr(ops, case.operator)(*case.arrays, **case.attributes)
    assert_same_bits(as_tuple(outputs), expected)
