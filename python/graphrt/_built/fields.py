"""Dataclasses to and from plain JSON. Reading trusts nothing: each field needs its exact type."""

from __future__ import annotations

import contextlib
import dataclasses
import reprlib
from typing import Any, Iterator, TypeVar

from graphrt import _core
from graphrt._ir import Epilogue, InvalidNodeError, Step, Window
from graphrt._messages import quoted

_Record = TypeVar("_Record")

_MAX_NAME_BYTES = 4096  # As in csrc/base/limits.h.
_MAX_ITEMS = 64  # of a tuple: more than any rank, or a Map's steps
# The dataclasses inside operators, by the names that their annotations use.
_RECORDS = {kind.__name__: kind for kind in (Epilogue, Step, Window)}
# A device's layout is chosen at load, so a file has no say in it.
_UNSAVED = ("channels_last", "is_packed", "outputs_first")


@contextlib.contextmanager
def within(field: str) -> Iterator[None]:
    """Name the field in any complaint about it."""
    try:
        yield
    except (_core.FileError, InvalidNodeError) as error:
        raise _core.FileError(f"{field}: {error}") from None


def _unexpected(wanted: str, given: object) -> _core.FileError:
    return _core.FileError(f"expected {wanted}, got {reprlib.repr(given)}")


def expect(is_met: object, wanted: str, given: object) -> None:
    if not is_met:
        raise _unexpected(wanted, given)


def _annotations(kind: Any) -> dict[str, str]:
    return {f.name: str(f.type) for f in dataclasses.fields(kind) if f.name not in _UNSAVED}


def _item_annotation(annotation: str) -> str | None:
    """None for what is no tuple."""
    if annotation.startswith("tuple["):
        return annotation[len("tuple[") : -len(", ...]")]
    return "int" if annotation == "Ints" else None


def _plain(value: Any, annotation: str) -> Any:
    item = _item_annotation(annotation)
    if item:
        return [_plain(each, item) for each in value]
    if annotation == "float":  # As text, since JSON has no infinity.
        return repr(float(value))
    if annotation in _RECORDS:
        return to_plain(value)
    return {"bool": bool, "int": int, "str": str}[annotation](value)


def to_plain(record: Any) -> dict[str, Any]:
    annotations = _annotations(type(record))
    return {name: _plain(getattr(record, name), each) for name, each in annotations.items()}


def _check_text(text: Any) -> None:
    expect(isinstance(text, str), "a string", text)
    data = text.encode(errors="ignore")
    expect(len(data) <= _MAX_NAME_BYTES, f"at most {_MAX_NAME_BYTES} bytes", text)
    expect(b"\0" not in data and data.decode() == text, "text with no NUL or surrogate", text)


def _float(text: Any) -> float:
    if isinstance(text, str):
        with contextlib.suppress(ValueError):
            return float(text)
    raise _unexpected("a number in a string", text)


def list_of(plain: Any, limit: int) -> list[Any]:
    expect(isinstance(plain, list), "a list", plain)
    if len(plain) > limit:
        raise _core.FileError(f"it has {len(plain)} items, over the limit of {limit}")
    return list(plain)


def _read(plain: Any, annotation: str) -> Any:
    item = _item_annotation(annotation)
    if item:
        return tuple(_read(each, item) for each in list_of(plain, _MAX_ITEMS))
    if annotation in _RECORDS:
        return from_plain(_RECORDS[annotation], plain)
    if annotation == "float":
        return _float(plain)
    if annotation == "str":
        _check_text(plain)
    elif annotation == "bool":
        expect(isinstance(plain, bool), "true or false", plain)
    elif annotation == "int":
        expect(type(plain) is int and -(2**63) <= plain < 2**63, "a 64-bit integer", plain)
    return plain


def from_plain(kind: type[_Record], plain: Any) -> _Record:
    """Fields of other types than an operator's are left as they are, for the caller to check."""
    annotations = _annotations(kind)
    expect(isinstance(plain, dict), "an object", plain)
    expect(plain.keys() == annotations.keys(), f"the fields [{quoted(annotations)}]", list(plain))
    values = {}
    for name, annotation in annotations.items():
        with within(name):
            values[name] = _read(plain[name], annotation)
    return kind(**values)
