"""Sharing CPU tensors with other libraries."""

import ctypes
import gc
import threading

import numpy as np
import pytest

import graphrt as tvm
from support import assert_same, raises, run_script, sample
from support.dlpack import Producer, consume, peek
from support.models import SHAPE, WEIGHTS, affine, affine_graph, create

X = sample(SHAPE)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float16", "float64", "bool"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)], ids=str)
def test_numpy_both_ways(shape, dtype):
    if dtype == "bool" and np.lib.NumpyVersion(np.__version__) < "1.25.0":
        pytest.skip("needs NumPy 1.25")
    x = sample(shape, dtype)
    imported = tvm.nd.from_dlpack(x)
    assert imported.dtype == dtype
    assert_same(imported.numpy(), x)
    assert_same(np.from_dlpack(tvm.nd.array(x)), x)


def test_memory_is_shared_both_ways():
    source = X.copy()
    array = tvm.nd.from_dlpack(source)
    view = np.from_dlpack(array)
    array[:] = 2 * X
    assert_same([source, view], [2 * X, 2 * X])


def test_pytorch_both_ways(model):
    torch = pytest.importorskip("torch")
    model.run(data=tvm.nd.from_dlpack(torch.tensor(X)))
    for exported in (model.get_output(0), model.get_output(0).to_dlpack()):
        assert_same(torch.from_dlpack(exported).numpy(), affine(X))


def test_what_a_capsule_describes():
    array = tvm.nd.array(X.astype("int16"))
    capsule = array.to_dlpack()
    tensor = peek(capsule)
    assert (tensor.device_type, tensor.device_id) == array.__dlpack_device__() == (1, 0)
    assert (tensor.code, tensor.bits, tensor.lanes) == (0, 16, 1)
    assert tensor.shape[: tensor.ndim] == [2, 3]
    assert ctypes.string_at(tensor.data + tensor.byte_offset, 12) == X.astype("int16").tobytes()


def test_capsule_is_consumed_once():
    capsule = tvm.nd.array(X).to_dlpack()
    assert_same(tvm.nd.from_dlpack(capsule), X)
    with raises(tvm.ArgumentError, "consumed"):
        tvm.nd.from_dlpack(capsule)


def test_not_a_tensor():
    with raises(tvm.ArgumentTypeError, "list"):
        tvm.nd.from_dlpack([1, 2])


def test_imported_tensor_is_released_once_after_its_last_user():
    producer = Producer(X)
    array = tvm.nd.from_dlpack(producer.capsule)
    view, unconsumed = np.from_dlpack(array), array.to_dlpack()
    del array, unconsumed
    assert producer.releases == 0
    assert_same(view, X)
    del view
    assert producer.releases == 1


def test_deleter_needs_neither_the_gil_nor_the_main_thread():
    producer = Producer(X)
    tensor = consume(tvm.nd.from_dlpack(producer.capsule).to_dlpack())
    assert producer.releases == 0
    thread = threading.Thread(target=tensor.deleter, args=[ctypes.addressof(tensor)])
    thread.start()
    thread.join()
    assert producer.releases == 1


def test_deleter_after_the_interpreter_has_gone():
    script = """
        import ctypes, graphrt
        from support.dlpack import consume
        tensor = consume(graphrt.nd.empty((100,)).to_dlpack())
        address = ctypes.c_void_p(ctypes.addressof(tensor))
        print(ctypes.CDLL(None).__cxa_atexit(tensor.deleter, address, None))
    """
    assert run_script(script).stdout == "0\n"


def test_exported_output_outlives_its_executor(arithmetic):
    module = create(affine_graph(), arithmetic, **WEIGHTS)
    module.run(data=X)
    view = np.from_dlpack(module.get_output(0))
    del module
    gc.collect()
    create(affine_graph(), arithmetic).run(data=X, scale=X, bias=X)
    assert_same(view, affine(X))


def test_byte_offset_and_misaligned_data(model):
    values = sample(7)
    producer = Producer(values[:6].reshape(SHAPE), byte_offset=4)
    model.run(data=tvm.nd.from_dlpack(producer.capsule))
    assert_same(model.get_output(0), affine(values[1:].reshape(SHAPE)))


def test_strides_of_axes_of_one_do_not_matter():
    producer = Producer(X[:1], strides=(ctypes.c_int64 * 2)(99, 1))
    assert_same(tvm.nd.from_dlpack(producer.capsule), X[:1])


@pytest.mark.parametrize("view", [X.T, X[:, ::2]], ids=["transposed", "strided"])
def test_strided_tensor_is_refused(view):
    with raises(tvm.ArgumentError, "contiguous"):
        tvm.nd.from_dlpack(view)


@pytest.mark.parametrize(
    "fields", [{"device_type": 4}, {"code": 5, "bits": 64}, {"ndim": -1}], ids=str
)
def test_refused_tensor_is_released_at_most_once(fields):
    producer = Producer(X, **fields)
    with raises(tvm.TVMError):
        tvm.nd.from_dlpack(producer.capsule)
    still_offered = '"dltensor"' in repr(producer.capsule)
    assert producer.releases == (0 if still_offered else 1)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs NumPy 2.1")
class TestVersionedProtocol:
    def test_read_only_tensor_can_be_read_but_is_never_written(self):
        source = X.copy()
        source.flags.writeable = False
        array = tvm.nd.from_dlpack(source)
        assert_same(array, X)
        with raises(tvm.ArgumentError, "read-only"):
            array[:] = 2 * X
        assert not np.from_dlpack(array).flags.writeable
        assert_same(source, X)

    def test_export_is_writable_and_can_be_a_copy(self):
        array = tvm.nd.array(X)
        copy = np.from_dlpack(array, copy=True)
        np.from_dlpack(array, copy=False)[:] = 2 * X
        assert_same([copy, array.numpy()], [X, 2 * X])
