"""Fixtures for the tests that compare graphrt with a real TVM, which has a Python of its own."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tvm_python():
    """The path of a Python that imports a TVM with the graph executor."""
    path = os.environ.get("GRAPHRT_TVM_PYTHON")
    if not path:
        pytest.skip("GRAPHRT_TVM_PYTHON does not name a Python with TVM")
    return path


@pytest.fixture(scope="session")
def run_with_tvm(tvm_python):
    """Runs that Python with arguments and added environment variables, and returns its output."""

    def run(*arguments, **environment):
        done = subprocess.run(
            [tvm_python, *map(str, arguments)],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def models():
    """The folder of models that a real TVM compiled."""
    folder = os.environ.get("GRAPHRT_MODELS")
    if not folder:
        pytest.skip("GRAPHRT_MODELS does not name a folder of models compiled by TVM")
    return Path(folder)
