"""How the core reads and makes the arrays of PyTorch and CuPy. It knows the other kinds itself.

Neither library is imported here: one whose array was passed in is already loaded. All of this is on
the path of every call, and is written for speed.
"""

from __future__ import annotations

import functools
import math
import sys
import weakref
from typing import Any, Callable, NamedTuple, Tuple, TypeVar

import numpy as np

from graphrt import _core, nd

# A NumPy array, a PyTorch tensor, a CuPy array or an NDArray. The same kind comes out as went in.
Array = TypeVar("Array")

_Arrays = Tuple[Any, ...]
_NO_GPU = -1
# A view keeps its whole vector alive, but for a short one a copy would cost more than that.
_MOST_UNUSED = 1 << 15


class Library(NamedTuple):
    """What the core asks of a library. csrc/binding/op_call.c reads the fields by position."""

    # (like, shape, dtype) -> a new array on the device of `like`, and its address.
    empty: Callable[[Any, tuple[int, ...], str], tuple[Any, int]]
    # The handle of the current stream of a GPU.
    stream: Callable[[int], int]
    # The first elements of a new vector.
    head: Callable[[Any, int], Any]
    # Is shown the outputs, inputs and scratch of the GPU work that has just been queued.
    retain: Callable[[_Arrays, _Arrays, _Arrays], None] | None


# The library, a compact and aligned array, its address, shape and dtype, and its GPU or _NO_GPU.
Description = Tuple[Library, Any, int, Tuple[int, ...], str, int]
_Describer = Callable[[Any], Description]


def _public_torch(torch: Any) -> Library:
    def empty(like: Any, shape: tuple[int, ...], dtype: str) -> tuple[Any, int]:
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device=like.device)
        return tensor, tensor.data_ptr()

    def stream(gpu: int) -> Any:
        return torch.cuda.current_stream(gpu).cuda_stream

    # A captured graph has a memory pool of its own, so nothing needs to be retained.
    return Library(empty, stream, lambda vector, length: vector[:length], None)


def _direct_torch(torch: Any, device_type: str) -> Library:
    """Serve the current device with the private functions that PyTorch's compiled code calls.

    They skip its dispatcher, which costs more than a small kernel. Older versions lack them.
    """
    try:
        guards = torch._C._dynamo.guards
        empty_strided = getattr(guards, f"_empty_strided_{device_type}")
        reinterpret = guards._reinterpret_tensor
    except AttributeError:
        return _public_torch(torch)

    @functools.lru_cache(maxsize=256)
    def layout(shape: tuple[int, ...], dtype: str) -> tuple[Any, ...]:
        strides = (max(math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape)))
        return shape, tuple(strides), getattr(torch, dtype)

    def empty(like: Any, shape: tuple[int, ...], dtype: str) -> tuple[Any, int]:
        tensor = empty_strided(*layout(shape, dtype))
        return tensor, tensor.data_ptr()

    def head(vector: Any, length: int) -> Any:
        view = reinterpret(vector, (length,), (1,), 0)
        return view.clone() if vector.numel() - length > _MOST_UNUSED else view

    stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_torch(torch).stream)
    return Library(empty, stream, head, None)


@functools.lru_cache(maxsize=None)
def _torch_describer(torch: Any) -> _Describer:
    on_cpu, on_current_gpu = _direct_torch(torch, "cpu"), _direct_torch(torch, "cuda")
    on_other_gpu = _public_torch(torch)
    current_gpu = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)
    is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)
    cpu = torch.device("cpu")
    name_of = functools.lru_cache(maxsize=None)(lambda dtype: str(dtype).partition(".")[2])

    def describe_tensor(tensor: Any) -> Description:
        if is_tracing():  # the trace would hold the results' allocation, and not what fills them
            raise ValueError("torch.jit.trace cannot record graphrt's operators")
        if tensor.is_cuda:
            gpu = tensor.get_device()
            library = on_current_gpu if gpu == current_gpu() else on_other_gpu
        elif tensor.device == cpu:
            gpu, library = _NO_GPU, on_cpu
        else:
            raise ValueError(f"it is on {tensor.device}, not on the CPU or a CUDA GPU")
        address = tensor.data_ptr()
        if not tensor.is_contiguous() or address % tensor.element_size() or tensor.is_neg():
            tensor = tensor.detach().clone(memory_format=torch.contiguous_format)
            address = tensor.data_ptr()
        if not address and tensor.numel():
            raise ValueError("it has no memory")
        return library, tensor, address, tensor.shape, name_of(tensor.dtype), gpu

    return describe_tensor


@functools.lru_cache(maxsize=None)
def _cupy_describer(cupy: Any) -> _Describer:
    name_of = functools.lru_cache(maxsize=None)(str)

    def empty(like: Any, shape: tuple[int, ...], dtype: str) -> tuple[Any, int]:
        with like.device:
            array = cupy.ndarray(shape, dtype)
        return array, array.data.ptr

    def current_stream(gpu: int) -> Any:
        with cupy.cuda.Device(gpu):  # before CuPy 13 the function takes no device
            return cupy.cuda.get_current_stream()

    def retain(outputs: _Arrays, inputs: _Arrays, scratch: _Arrays) -> None:
        # CuPy's pool would hand out memory that a captured graph still uses. So scratch and copies
        # of inputs live as long as any output: a finalizer holds its arguments until it is called.
        if current_stream(outputs[0].device.id).is_capturing():
            for output in outputs:
                weakref.finalize(output, id, (inputs, scratch))

    library = Library(
        empty, lambda gpu: current_stream(gpu).ptr, lambda vector, length: vector[:length], retain
    )

    def describe_array(array: Any) -> Description:
        if array.data.ptr % array.itemsize:  # CuPy's own kernels would fault on it
            raise ValueError("it is not aligned to its elements")
        if not array.flags.c_contiguous:
            with array.device:
                array = cupy.ascontiguousarray(array)
        return library, array, array.data.ptr, array.shape, name_of(array.dtype), array.device.id

    return describe_array


@functools.lru_cache(maxsize=64)
def _describer(kind: type) -> _Describer | None:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and issubclass(kind, torch.Tensor):
        return _torch_describer(torch)
    if cupy and issubclass(kind, cupy.ndarray):
        return _cupy_describer(cupy)
    return None


def describe(value: Any, name: str, needs_floats: bool) -> Any:
    """Turn the argument `name` into a Description, a NumPy array or an NDArray."""
    try:
        describer = _describer(type(value))  # type: ignore[arg-type]
        if describer:
            return describer(value)
        if value is None:
            raise TypeError("it holds no numbers")
        if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
            raise ValueError("its mask would be ignored; pass its filled() values")
        array = nd.adopt(value)
        if isinstance(array, nd.NDArray):
            return array
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        if "OutOfMemory" in type(error).__name__ or isinstance(error, _core.DeviceError):
            raise
        raise _core.ArgumentTypeError(
            f"{name}: cannot read this {type(value).__name__} as an array: {error}"
        ) from error
    # Python's numbers have no dtype to respect.
    is_untyped = isinstance(value, (list, tuple)) and array.dtype.kind in "iu"
    return array.astype(np.float64) if needs_floats and is_untyped else array


_core.configure_ops(describe)
