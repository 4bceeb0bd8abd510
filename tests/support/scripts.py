"""Runs Python in a process of its own, for what depends on start-up, exit or global state."""

import os
import subprocess
import sys
import textwrap

from .libraries import TESTS


def run_python(*arguments, env=None, status=0, timeout=120):
    """Runs the interpreter, asserts its exit status and returns the finished process.

    The child can import `support` and all that this process can. `env` adds variables.
    """
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])}
    variables.update({name: str(value) for name, value in (env or {}).items()})
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", *map(str, arguments)],
        env=variables,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result


def run_script(source, *arguments, **options):
    """Like `run_python`, for source text, which may be indented. `arguments` go to sys.argv."""
    return run_python("-c", textwrap.dedent(source), *arguments, **options)
