"""Finds the code blocks of a Markdown page, and runs them in order in the current folder.

Python blocks share one namespace. One that defines tests goes to pytest, together with the earlier
such blocks. A comment on the line before a block says if it is treated otherwise:

    <!-- example: save as NAME -->         It is a file that later blocks use.
    <!-- example: needs WHAT -->           It runs only if WHAT is given after the page's path.
    <!-- example: run by FILE ... -->      Those scripts have its commands.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from .archives import write_files
from .libraries import ROOT

_BLOCK = re.compile(
    r"^(?:<!-- example: ([^\n]*) -->\n)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL
)


class Block(NamedTuple):
    line: int
    treatment: str
    language: str
    code: str


def blocks_of(page):
    text = Path(page).read_text()
    return [
        Block(
            text.count("\n", 0, found.start(3)), found[1] or "", found[2], textwrap.dedent(found[3])
        )
        for found in _BLOCK.finditer(text)
    ]


def run_page(page, *available):
    namespace = {"__name__": "__main__"}
    tests = ""
    for block in blocks_of(page):
        if block.treatment.startswith("save as "):
            Path(block.treatment.split()[-1]).write_text(block.code)
        elif block.treatment not in ("", *(f"needs {each}" for each in available)):
            continue
        elif block.language == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", block.code], check=True)
        elif block.language == "python" and re.search("^def test_", block.code, re.MULTILINE):
            tests += block.code
            Path("test_example.py").write_text(tests)
            subprocess.run([sys.executable, "-m", "pytest", "-q", "test_example.py"], check=True)
        elif block.language == "python":
            exec(compile("\n" * block.line + block.code, page, "exec"), namespace)


def path_with_commands(folder):
    """Gives a PATH on which `python` and `graphrt` are this process's."""
    commands = {"python": sys.executable, "graphrt": f"{sys.executable} -m graphrt"}
    scripts = {name: f'#!/bin/sh\nexec {command} "$@"\n' for name, command in commands.items()}
    for script in write_files(folder / "bin", scripts).iterdir():
        script.chmod(0o755)
    return f"{folder}/bin:{os.environ['PATH']}"


def run_in_checkout(name, need, folder, **variables):
    """Runs a page's one block with that need, in a folder like the checkout. Returns its output."""
    (block,) = (b for b in blocks_of(ROOT / "docs" / name) if b.treatment == f"needs {need}")
    for part in ("benchmarks", "python", "tests", "pyproject.toml"):
        (folder / part).symlink_to(ROOT / part)
    variables = {key: str(value) for key, value in variables.items()}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", block.code],
        cwd=folder,
        env={**os.environ, "PATH": path_with_commands(folder), **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


if __name__ == "__main__":
    run_page(*sys.argv[1:])
