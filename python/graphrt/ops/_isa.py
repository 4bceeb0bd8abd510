"""The instruction set of the CPU kernels. All give the same results."""

from __future__ import annotations

import os

from graphrt import _core
from graphrt._messages import warn


def cpu_isas() -> tuple[str, ...]:
    """Name the instruction sets that this machine supports, from "scalar" to the fastest."""
    return tuple(_core.cpu_isas())


def cpu_isa() -> str:
    """Name the one in use. At first it is the fastest, or the one that GRAPHRT_CPU_ISA names."""
    return _core.cpu_isa()


def set_cpu_isa(name: str) -> None:
    """Choose one of `cpu_isas()` for the whole process."""
    if name not in cpu_isas():
        raise _core.ArgumentError(
            f"name: expected an instruction set of this CPU ({', '.join(cpu_isas())}), got {name!r}"
        )
    _core.select_cpu_isa(name)


def _follow_setting() -> None:
    try:
        set_cpu_isa(os.environ.get("GRAPHRT_CPU_ISA") or cpu_isa())
    except _core.ArgumentError as error:
        warn(f"GRAPHRT_CPU_ISA is ignored: {error}")


_follow_setting()
