"""Run TVM-compiled neural networks on CPUs and NVIDIA GPUs, without TVM."""

from graphrt import contrib, nd, ops, runtime
from graphrt._core import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    DeviceLostError,
    FileError,
    MissingFunctionError,
    OperatorError,
    OutOfMemoryError,
    OutOfRangeError,
    TVMError,
    UnsupportedError,
)
from graphrt._device import cpu, cuda, device
from graphrt._messages import GraphrtWarning

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "DeviceError",
    "DeviceLostError",
    "FileError",
    "GraphrtWarning",
    "MissingFunctionError",
    "OperatorError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "TVMError",
    "UnsupportedError",
    "contrib",
    "cpu",
    "cuda",
    "device",
    "nd",
    "ops",
    "runtime",
]
