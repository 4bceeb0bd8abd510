"""Libraries from TVM 0.6 give the outputs that its own runtime gave. These tests need no TVM."""

import pytest
from peer_cases import OLD_CASES
from peer_deploy import assert_identical, load, read_outputs, run


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.real_gpu] if "cuda" in case.devices else [])
        for name, case in OLD_CASES.items()
    ],
)
def test_same_outputs(name, models):
    case, stem = OLD_CASES[name], models / "tvm-0.6" / name
    if not stem.parent.is_dir():
        pytest.skip("needs `peer_compile_06.py $GRAPHRT_MODELS/tvm-0.6`")
    module = load("graphrt", case, stem)
    assert_identical(run(module, stem), read_outputs(stem.with_suffix(".outputs.npz")))
    assert module.is_replayed == ("cuda" in case.devices), module.replay_blocker
