"""The helpers of setup.py and `make check`, in tools/."""

import importlib
import os
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[1] / "tools"


@pytest.fixture
def tool(monkeypatch, tmp_path):
    """Imports a tool, which then takes an empty folder for the project."""
    monkeypatch.syspath_prepend(TOOLS)
    monkeypatch.chdir(tmp_path)
    return importlib.import_module


def test_only_what_changed_is_rebuilt(tool, capsys):
    incremental = tool("incremental")

    def build(*flags):
        compiler = incremental.Compiler(["cc", *flags])
        incremental.run([compiler.step("a.c"), compiler.step("b.c")])
        return sorted(Path(line).stem for line in capsys.readouterr().out.splitlines())

    Path("a.h").write_text("#define A 1\n")
    Path("a.c").write_text('#include "a.h"\nint a = A;\n')
    Path("b.c").write_text("int b;\n")
    assert build() == ["a.c", "b.c"]
    os.utime("b.c")
    assert build() == []
    Path("a.h").write_text("#define A 2\n")
    assert build() == ["a.c"]
    assert build("-O1") == ["a.c", "b.c"]
    assert build() == []

    Path("a.h").unlink()
    for _ in range(2):
        with pytest.raises(incremental.BuildError, match=r"a\.c"):
            build()


@pytest.fixture
def cuda(tool, monkeypatch, tmp_path):
    """tools/cuda_toolkit.py on x86-64, with an nvcc that only lists its architectures."""
    nvcc = tmp_path / "bin" / "nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text("#!/bin/sh\necho sm_75 sm_80 sm_87 sm_90\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    return tool("cuda_toolkit")


@pytest.mark.parametrize(
    ("setting", "gpus", "expected"),
    [
        ("", [80], [75, 80, 90]),
        ("90;87", [80], [87, 90]),
        ("native", [80, 80], [80]),
        ("native", [61, 120], [90]),
        ("native", [], [75]),
    ],
)
def test_architectures(cuda, monkeypatch, setting, gpus, expected):
    monkeypatch.setattr(cuda, "_gpus_present", lambda: gpus)
    *machine_code, ptx = cuda.configure(setting).architecture_flags()
    assert machine_code == [f"-gencode=arch=compute_{n},code=sm_{n}" for n in expected]
    assert ptx.endswith(f"code=compute_{expected[-1]}")


@pytest.mark.parametrize(("setting", "hint"), [("9.0", "such as '90'"), ("53", "75;80;87;90")])
def test_bad_architectures(cuda, setting, hint):
    with pytest.raises(cuda.SettingError, match=hint):
        cuda.configure(setting)


def test_nvcc_is_needed_only_for_named_architectures(cuda, monkeypatch):
    assert cuda.configure("none") is None
    monkeypatch.delenv("CUDA_HOME")
    monkeypatch.setenv("PATH", "")
    assert cuda.configure("") is None
    with pytest.raises(cuda.SettingError, match="no nvcc"):
        cuda.configure("90")


@pytest.mark.parametrize(
    ("folder", "header", "allowed"),
    [
        ("csrc/tvm", '"graph/plan.h"', True),
        ("csrc/ops", '"kernels/sort.h"', True),
        ("csrc/binding", "<Python.h>", True),
        ("csrc/graph", '"tvm/blob.h"', False),
        ("csrc/graph", '"../tvm/blob.h"', False),
        ("csrc/tvm", "<Python.h>", False),
        ("kernels/cpu", '"base/status.h"', False),
    ],
)
def test_layers(tool, folder, header, allowed):
    path = Path(folder, "file.c")
    path.parent.mkdir(parents=True)
    path.write_text(f"#include {header}\n")
    assert len(list(tool("check_layers").faults_in(path))) == (0 if allowed else 1)
