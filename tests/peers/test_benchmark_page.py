"""The commands of docs/performance.md compile a model with real TVMs, and compare on it."""

import pytest

from support.doc_examples import run_in_checkout


@pytest.mark.timeout(900)
def test_the_commands_for_measuring(find_tvm, tmp_path):
    find_tvm("0.19"), find_tvm("0.7")
    models = tmp_path / "models"
    printed = run_in_checkout(
        "performance.md", "two releases of TVM", tmp_path, GRAPHRT_MODELS=models
    )
    assert "| nms-few, cpu: `run` + sync |" in printed
    assert (models / "nms-few-cuda-0.7.so").exists()
