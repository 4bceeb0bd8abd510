"""Chooses a library for what needs linking: `graphrt pack`'s, the cache's, or a new one."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import BinaryIO, Callable, TypeVar

from graphrt import _core
from graphrt._files import cache, linker
from graphrt._files.file import File

_Loaded = TypeVar("_Loaded")


def _is_trusted(model: File, packed: os.stat_result) -> bool:
    """In a folder such as /tmp, anyone could have put a library beside the model.

    A link may lead through such a folder, so the file behind one is judged by its owner alone.
    """
    if packed.st_uid in (0, os.geteuid(), os.stat(model.path).st_uid):
        return True
    is_shared = os.stat(os.path.dirname(model.path) or ".").st_mode & stat.S_IWOTH
    return not is_shared and os.path.samestat(packed, os.lstat(f"{model.path}.so"))


def open_packed(model: File, key: str) -> BinaryIO | None:
    """Open the library that `graphrt pack` left beside `model`, if it is for that key."""
    return cache.open_entry(f"{model.path}.so", key, lambda fd: _is_trusted(model, os.fstat(fd)))


def find(source: File) -> list[BinaryIO]:
    """Open the libraries that were linked from these contents, in the order to try them."""
    key = cache.key_of(source)
    found = open_packed(source, key), cache.open_entry(cache.entry_path(key), key)
    return [library for library in found if library]


def _note_on_ignored(source: File) -> str:
    """Explain a library beside `source` that `find` passed over."""
    path = f"{source.path}.so"
    try:
        is_trusted = _is_trusted(source, os.stat(path))
    except OSError:
        return ""
    if not os.access(path, os.R_OK):
        return f"\n{source.name}.so was ignored, as it cannot be read"
    reason = (
        f"`graphrt pack` did not make it from the present {source.base_name} (TVM may have left it)"
        if is_trusted
        else "it is another user's, and lies behind a link or in a folder that anyone can write to"
    )
    return (
        f"\n{source.name}.so was ignored, as {reason}. If you know it to be this model's library, "
        "load it by its own name"
    )


def load(
    source: File, adopt: Callable[[BinaryIO], _Loaded], found: list[BinaryIO] | None = None
) -> _Loaded:
    """Give `adopt` the library of `source`, linking it unless one was found that loads here."""
    refusal = ""
    with contextlib.ExitStack() as stack:
        for library in [stack.enter_context(each) for each in found or find(source)]:
            try:
                return adopt(library)
            except _core.FileError as error:
                # It may be from another machine, with a newer glibc.
                _, is_refusal, detail = str(error).partition(_core.LOADER_REFUSAL)
                if not is_refusal:
                    raise
                refusal = f"\nIt was linked before, but {_core.LOADER_REFUSAL}{detail}"
    try:
        library, key = linker.link(source)
    except _core.UnsupportedError as error:
        if linker.NO_LINKER in str(error):
            error.args = (f"{error}{refusal or _note_on_ignored(source)}",)
        raise
    with library:
        path = cache.entry_path(key)
        if path:
            with contextlib.suppress(OSError):
                cache.write_entry(library, path)
        return adopt(library)
