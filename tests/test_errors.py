"""The exception classes."""

import pickle

import pytest

import graphrt as tvm

ALSO_CAUGHT_AS = {
    "TVMError": [RuntimeError],
    "ArgumentError": [ValueError],
    "ArgumentTypeError": [TypeError, ValueError],
    "OutOfRangeError": [IndexError],
    "MissingFunctionError": [AttributeError],
    "FileError": [ValueError],
    "UnsupportedError": [NotImplementedError],
    "OutOfMemoryError": [MemoryError],
    "DeviceError": [],
    "DeviceLostError": [tvm.DeviceError],
    "OperatorError": [],
}


@pytest.mark.parametrize("name", ALSO_CAUGHT_AS)
def test_bases(name):
    assert {tvm.TVMError, *ALSO_CAUGHT_AS[name]} <= set(getattr(tvm, name).__mro__)


def test_warning_base():
    assert issubclass(tvm.GraphrtWarning, UserWarning)


@pytest.mark.parametrize("name", [*ALSO_CAUGHT_AS, "GraphrtWarning"])
def test_pickling_as_multiprocessing_does(name):
    kind = getattr(tvm, name)
    copy = pickle.loads(pickle.dumps(kind("what went wrong")))
    assert (type(copy), str(copy)) == (kind, "what went wrong")


def test_message_about_a_file_name_that_is_not_utf8(tmp_path):
    with pytest.raises(tvm.FileError, match="caf"):
        tvm.runtime.load_module(tmp_path / "caf\udce9.so")
