"""Substitutes give the outputs of what real TVMs compiled, over random attributes."""

import numpy as np
import pytest
from peer_benchmarks import import_from_benchmarks
from peer_substitution_cases import (
    COUNTS,
    ClassCase,
    SortCase,
    cases_for,
    class_inputs,
    sort_inputs,
)

import graphrt
from support.compiled_detection import outputs_of
from support.detection_cases import fresh_inputs

FRESH_INPUTS = 6
BUILDS = [
    pytest.param(*build, marks=[pytest.mark.real_gpu] * (build[1] == "cuda")) for build in COUNTS
]


def inputs_for(case, seed, races):
    if isinstance(case, (ClassCase, SortCase)):
        return (class_inputs if isinstance(case, ClassCase) else sort_inputs)(case, seed)
    return fresh_inputs(case, seed, chains=not races)


def written_part(case, outputs):
    if isinstance(case, ClassCase) and case.output_format == "onnx":
        return [outputs[0][: outputs[1][0]], outputs[1]]
    return outputs


def check_case(case, folder, device, races):
    """Says why any operator was kept."""
    ours, compiled = (graphrt.load(folder, device, optimize=flag) for flag in (True, False))
    assert len(ours.substitutions) == 1 + getattr(case, "filters", 0), case
    kept = [str(each) for each in ours.substitutions if not each.is_substituted]
    if kept and races:
        return kept
    seen = set()
    for seed in range(FRESH_INPUTS):
        inputs = inputs_for(case, seed, races)
        # On boxes without chains, a kernel that races is right by its third run.
        for _ in range(3 if races else 1):
            expected = written_part(case, outputs_of(compiled, inputs))
        for found, wanted in zip(written_part(case, outputs_of(ours, inputs)), expected):
            np.testing.assert_array_equal(found, wanted, f"{folder}: {case}, {ours.substitutions}")
            assert np.isfinite(found).all()
        seen.add(expected[0].tobytes())
    assert len(seen) > 1, case
    return kept


@pytest.mark.parametrize(("version", "device"), BUILDS)
def test_outputs_are_the_compiled_operators(models, version, device):
    root = models / "substitution" / f"{version}-{device}"
    if not root.is_dir():
        pytest.skip(f"needs `peer_compile_substitution.py {device}`, run by TVM {version}")
    cases = cases_for(version, device)
    races = device == "cuda" and version != "0.19"
    kept = {n: check_case(case, root / str(n), device, races) for n, case in enumerate(cases)}
    kept = {number: (cases[number], reasons) for number, reasons in kept.items() if reasons}
    print(f"TVM {version}, {device}: {len(cases) - len(kept)} of {len(cases)} substituted", kept)
    assert len(kept) <= 0.1 * len(cases), kept


@pytest.mark.real_gpu
def test_an_unknown_overlap_leaves_only_the_sort_of_tvm_07_replaced(models, tmp_path):
    library = models / "nms-small-cuda-0.7.so"
    if not library.exists():
        pytest.skip("needs `benchmarks/compile_models.py`, run by TVM 0.7")
    code = library.read_bytes()
    assert code.count(b"div.rn.f32") == 1
    (tmp_path / "edited.so").write_bytes(code.replace(b"div.rn.f32", b"mul.rn.f32"))
    ours, compiled = (
        graphrt.load(tmp_path / "edited.so", "cuda", optimize=flag) for flag in (True, False)
    )
    nms = ours.substitutions[-1]
    assert not nms.is_substituted
    assert nms.detail.endswith("only its quadratic sort was replaced")
    for seed in range(2):
        rows = import_from_benchmarks("workloads").make_detections(80_000, 0.003, seed)
        rows[0, :, 0] = np.arange(80_000)  # With no rivals, the compiled kernel cannot race.
        (found,), (expected,) = ours(rows), compiled(rows)
        np.testing.assert_array_equal(found, expected)
        scores = np.sort(rows[0, :, 1][rows[0, :, 1] > 0.01])[::-1]
        np.testing.assert_array_equal(found[0, : len(scores), 1], scores)
    assert ours.is_replayed
