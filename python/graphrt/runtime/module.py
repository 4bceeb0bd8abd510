"""Libraries that TVM compiled."""

from __future__ import annotations

import os
from typing import IO, Any, BinaryIO, Callable, Sequence

from graphrt import _core
from graphrt._files.file import CODE_SUFFIXES, METADATA_SUFFIX, File, Kind
from graphrt._messages import described, warn
from graphrt.runtime._functions import find_function
from graphrt.runtime._host import FunctionHost


class Module(FunctionHost):
    """A loaded library: compiled operators and, in a factory library, whole models."""

    entry_name = "__tvm_main__"
    _has_operators = True

    def __init__(self, library: _core.Library, path: str) -> None:
        self._library = library
        self._path = path
        self._imports: list[DeviceCode] = []

    @property
    def model_names(self) -> list[str]:
        """The models inside. Empty if the graph and the params are files of their own."""
        return self._library.model_names

    @property
    def type_key(self) -> str:
        """TVM's name for the kind of module: "GraphExecutorFactory", "library" or "cuda"."""
        return "GraphExecutorFactory" if self.model_names else "library"

    @property
    def imported_modules(self) -> list[Module]:
        """A library's CUDA code or, as in TVM, the plain library under a factory."""
        if self.model_names:
            return [_Operators(self)]
        own = [DeviceCode(self._path, code) for code in self._library.cuda_code]
        return [*own, *self._imports]

    def import_module(self, module: Module) -> None:
        """Add CUDA code that was saved apart from the library. Executors that exist get it too."""
        if not isinstance(module, Module):
            raise _core.ArgumentTypeError(
                f"expected CUDA code from runtime.load_module, got {described(module)}"
            )
        if not isinstance(module, DeviceCode) or module._files is None:
            raise _core.UnsupportedError(
                f"a library can import only a .ptx, .cubin or .fatbin file, not {module._path}"
            )
        if module in self._imports:
            return
        hidden = self._library.import_code(*module._files)
        self._imports.append(module)
        if hidden:
            warn(
                f"{self._path} already has the kernel {hidden!r}, and keeps it in place of the one "
                f"in {module._path}; to change its code, load the library again"
            )
        self._warn_of_changed_code()

    def _for_places(self, places: Sequence[tuple[int, int]]) -> Module:
        """Return the library whose models are laid out for those devices."""
        return self

    def _warn_of_changed_code(self) -> None:
        for message in iter(self._library.take_warning, ""):
            warn(message)

    def _find_function(self, name: str) -> Callable[..., Any]:
        return find_function(self, name)

    @property
    def entry_func(self) -> Callable[..., Any]:
        """The one function of a library from `tvm.build`."""
        return self[self.entry_name]

    def __call__(self, *args: Any) -> Any:
        """Call `entry_func`."""
        return self.entry_func(*args)

    def __getstate__(self) -> dict[str, Any]:
        from graphrt import _pickling

        return _pickling.save_library(self._library, self._path, self._imports)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from graphrt import _pickling

        vars(self).update(vars(_pickling.load_library(state)))

    def __repr__(self) -> str:
        return f"<graphrt.runtime.Module {self._path!r}, models={self.model_names}>"


class _Operators(Module):
    """A factory library without its models."""

    def __init__(self, factory: Module) -> None:
        super().__init__(factory._library, factory._path)
        self._imports = factory._imports

    @property
    def model_names(self) -> list[str]:
        return []


class DeviceCode(Module):
    """PTX, a cubin or a fatbin: a file for `import_module`, or a part of a library."""

    _has_operators = False

    def __init__(self, path: str, code: bytes, metadata: tuple[str, bytes] | None = None) -> None:
        """Take a file's name and contents, and the same of its .tvm_meta.json."""
        self._path = path
        self._code = code
        self._metadata = metadata
        self._files = None
        if metadata:
            self._files = os.fsencode(path), code, os.fsencode(metadata[0]), metadata[1]
            _core.check_code(*self._files)

    @property
    def model_names(self) -> list[str]:
        return []

    @property
    def type_key(self) -> str:
        return "cuda"

    @property
    def imported_modules(self) -> list[Module]:
        return []

    def get_source(self, fmt: str = "") -> str:
        """Return the text of PTX, or nothing for machine code, whatever `fmt` is."""
        text = self._code.rstrip(b"\0")
        return "" if b"\0" in text else text.decode(errors="replace")

    def import_module(self, module: Module) -> None:
        raise _core.ArgumentError(
            f"{self._path} is CUDA code, which imports nothing; write lib.import_module(dev_lib)"
        )

    def _find_function(self, name: str) -> Callable[..., Any]:
        raise _core.MissingFunctionError(
            f"{self._path} is CUDA code, which only its library calls; pass it to that library's "
            f"import_module, and ask the library for {name!r}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceCode, (self._path, self._code, self._metadata)

    def __repr__(self) -> str:
        return f"<graphrt.runtime.Module {self._path!r}, CUDA code>"


def read_device_code(file: File) -> tuple[bytes, tuple[str, bytes]]:
    """Return a file's code, with the name and the contents of its .tvm_meta.json."""
    code = file.read()
    metadata = file.with_suffix(METADATA_SUFFIX)
    if not os.path.exists(metadata.path):
        raise file.error(
            f"its kernels' signatures should be in {metadata.name}, which TVM saved with it, but "
            "there is no such file"
        )
    return code, (metadata.name, metadata.read_json())


def _open_device_code(file: File) -> Module:
    return DeviceCode(file.name, *read_device_code(file))


def _open_library(path: str, name: str) -> Module:
    return Module(_core.load_library(os.fsencode(path), os.fsencode(name)), name)


def nameless_file() -> IO[bytes]:
    """Return an empty file for `adopt_library`, in memory where the system allows."""
    try:
        return open(os.memfd_create("graphrt-library"), "wb")
    except (AttributeError, OSError):
        import tempfile

        return tempfile.TemporaryFile()


def adopt_library(opened: IO[bytes], name: str) -> Module:
    """Load a shared library from an open file, which need have no path."""
    return _open_library(f"/proc/self/fd/{opened.fileno()}", name)


def open_module(file: File, found: list[BinaryIO] | None = None) -> Module:
    """Load a file by its kind. `found` saves looking for what was linked from it before."""
    kind = file.kind()
    if kind is Kind.BUILT:
        from graphrt._built import open_saved

        return open_saved(file)
    if kind.needs_linking:
        from graphrt._files import linked

        return linked.load(file, lambda opened: adopt_library(opened, file.name), found)
    return _open_device_code(file) if kind is Kind.DEVICE_CODE else _open_library(*file)


def load_module(path: str | bytes | os.PathLike[str], fmt: str = "") -> Module:
    """Load a library or CUDA code from TVM 0.5 to 0.19, or a model that graphrt built and saved.

    The file is not needed afterwards. A `.o` or a `.tar` is linked first, once, into the user's
    cache. A `.ptx`, `.cubin` or `.fatbin` needs its `.tvm_meta.json` beside it. The contents say
    what a file is; `fmt` matters only for PTX under another suffix.

    TVM's library is native code, and loading it runs it: load only files that you trust.
    """
    file = File.given(path).unlinked()
    return _open_device_code(file) if f".{fmt}" in CODE_SUFFIXES else open_module(file)
