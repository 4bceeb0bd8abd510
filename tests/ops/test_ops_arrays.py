"""What graphrt.ops takes and gives: each library's arrays, in any layout, from any thread."""

import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ops_oracle as oracle
import ops_scenes as scenes
import pytest
from ops_oracle import assert_same_bits

import graphrt
from graphrt import ops
from support import run_script, sample

BOXES, SCORES = scenes.detections(300)
IDXS = np.arange(300) % 3
CALLS = {
    "sort": (sample((5, 40), "float16"), 0, True),
    "argsort": (sample((5, 40), "bool"),),
    "topk": (sample((5, 40), "int16"), 7),
    "nms": (BOXES, SCORES, 0.5),
    "batched_nms": (BOXES, SCORES, IDXS, 0.5),
    "multiclass_nms": (*scenes.batch(2, 100, 3), 0.5),
}
each_operator = pytest.mark.parametrize("name", CALLS)


def expected(name):
    return getattr(oracle, name)(*CALLS[name])


def with_arrays(name, change):
    return [change(x) if isinstance(x, np.ndarray) else x for x in CALLS[name]]


@each_operator
def test_the_same_kind_comes_out(library, name):
    assert_same_bits(library.call(getattr(ops, name), *CALLS[name]), expected(name))


def test_empty_results_are_of_the_same_kind(library):
    assert library.call(ops.nms, BOXES[:0], SCORES[:0], 0.5).shape == (0,)
    assert library.call(ops.nms, BOXES, SCORES, 0.5, score_threshold=2).shape == (0,)
    assert library.call(ops.sort, BOXES[:0]).shape == (0, 4)
    empty_batch = (*scenes.batch(2, 0, 3), 0.5)
    found = library.call(ops.multiclass_nms, *empty_batch)
    assert_same_bits(found, oracle.multiclass_nms(*empty_batch))


def test_slices_and_transposes(library):
    table = library.put(np.column_stack([BOXES, SCORES]))
    if isinstance(table, graphrt.nd.NDArray):
        pytest.skip("an NDArray is always compact")
    assert_same_bits(library.get(ops.nms(table[:, :4], table[:, 4], 0.5)), expected("nms"))
    assert_same_bits(library.get(ops.sort(table[:, :4].T)), oracle.sort(BOXES.T))
    # Compact, but aligned to no more than an element.
    shifted = library.put(np.append(SCORES[:1], BOXES))[1:]
    assert_same_bits(library.get(ops.argsort(shifted)), oracle.argsort(BOXES.ravel()))
    kept = ops.nms(shifted.reshape(-1, 4), table[:, 4], 0.5)
    assert_same_bits(library.get(kept), expected("nms"))


def misaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


LAYOUTS = {
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "misaligned": misaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1].copy()[::-1],
    "buffer": memoryview,
}


@each_operator
@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_layouts(name, layout):
    assert_same_bits(getattr(ops, name)(*with_arrays(name, LAYOUTS[layout])), expected(name))


def test_broadcast_arrays():
    kept = ops.nms(BOXES, np.broadcast_to(np.float32(1), 300), 0.5)
    assert_same_bits(kept, oracle.nms(BOXES, np.ones(300), 0.5))


def test_lists():
    assert_same_bits(ops.sort([3, 1, 2]), np.array([1, 2, 3]))
    assert ops.nms([[0, 0, 9, 9], [0, 0, 9, 8], (20, 0, 29, 9)], (1, 3, 2), 0.5).tolist() == [1, 2]
    assert_same_bits(ops.batched_nms([], [], [], 0.5), np.zeros(0, np.int64))


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="needs NumPy 1.22")
def test_a_misaligned_ndarray():
    shared = graphrt.nd.from_dlpack(misaligned(SCORES))
    assert_same_bits(ops.sort(shared).numpy(), oracle.sort(SCORES))


def test_kinds_mix_on_the_cpu_and_the_first_decides():
    kept = ops.batched_nms(graphrt.nd.array(BOXES), SCORES, IDXS.tolist(), 0.5)
    assert_same_bits(kept.numpy(), expected("batched_nms"))


def test_tensors_that_pytorch_treats_specially():
    torch = pytest.importorskip("torch")
    in_order = oracle.sort(SCORES)
    tensor = torch.from_numpy(SCORES)
    for special in (
        torch.nn.Parameter(tensor),
        torch.nn.Parameter(tensor.repeat_interleave(2))[::2],
        torch.from_numpy(misaligned(SCORES)),
        torch._neg_view(-tensor),
    ):
        assert_same_bits(ops.sort(special).numpy(), in_order)
    with torch.inference_mode():
        kept = ops.nms(torch.from_numpy(BOXES), tensor, 0.5)
    assert_same_bits(kept.numpy(), expected("nms"))


def test_results_are_ordinary_tensors():
    torch = pytest.importorskip("torch")
    values, _ = ops.topk(torch.ones(3, 1, 5), 2)
    assert values.stride() == torch.empty(3, 1, 2).stride()
    scores = torch.from_numpy(SCORES).requires_grad_()
    kept = ops.nms(torch.from_numpy(BOXES), scores, 0.5)
    scores[kept].sum().backward()
    assert scores.grad.nonzero().ravel().tolist() == sorted(expected("nms"))


def test_a_pytorch_without_the_private_allocators_works_too():
    pytest.importorskip("torch")
    run_script(
        """
        import torch
        from graphrt import ops
        del torch._C._dynamo
        boxes = torch.tensor([[0.0, 0, 9, 9], [0, 0, 9, 8], [20, 0, 29, 9]])
        assert ops.nms(boxes, torch.tensor([1.0, 3, 2]), 0.5).tolist() == [1, 2]
        """
    )


def test_compact_numpy_arrays_are_not_copied():
    x = np.zeros(1 << 20, np.float32)

    def peak_bytes(array):
        tracemalloc.start()
        ops.topk(array, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(LAYOUTS["read-only"](x)) < x.nbytes / 100
    assert peak_bytes(x[::-1]) >= x.nbytes


def test_compact_tensors_are_not_copied():
    torch = pytest.importorskip("torch")
    x = torch.zeros(2, 1 << 16, requires_grad=True)

    def allocated_bytes(tensor):
        activities = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
            ops.topk(tensor, 1, axis=int(tensor.shape[0] == 2))
        return max(event.cpu_memory_usage for event in profile.events())

    assert allocated_bytes(x) < 1000
    assert allocated_bytes(x.T) >= 4 * x.numel()


@each_operator
def test_no_reference_is_leaked(library, name):
    arguments = with_arrays(name, library.put)
    before = sys.getrefcount(arguments[0])
    result = getattr(ops, name)(*arguments)
    with pytest.raises(graphrt.ArgumentTypeError):
        getattr(ops, name)(arguments[0], *["bad"] * max(len(arguments) - 1, 1))
    after = sys.getrefcount(arguments[0])
    assert after == before
    outputs = [weakref.ref(x) for x in (result if isinstance(result, tuple) else [result])]
    del result
    assert all(output() is None for output in outputs)


def test_threads_get_their_own_answers(library):
    def work(seed):
        boxes, scores = scenes.detections(200 + 300 * seed, seed)
        kept, order = oracle.nms(boxes, scores, 0.5), oracle.argsort(scores)
        boxes, scores = library.put(boxes), library.put(scores)
        results = [(ops.nms(boxes, scores, 0.5), ops.argsort(scores)) for _ in range(25)]
        for result in results:
            assert_same_bits(tuple(map(library.read, result)), (kept, order))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_the_gil_is_released():
    may_start, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: may_start.wait() and has_run.set())
    x = sample((200_000,))
    interval = sys.getswitchinterval()
    other.start()
    sys.setswitchinterval(1000)  # From here on, only a call that gives up the GIL loses it.
    try:
        may_start.set()
        assert any(ops.topk(x, 400) and has_run.is_set() for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_any_number_of_threads_gives_the_same_answer(monkeypatch, threads):
    monkeypatch.setenv("TVM_NUM_THREADS", str(threads))
    for x in (sample((300_000,)), sample((7, 30_000))):
        assert_same_bits(ops.argsort(x), oracle.argsort(x))
        assert_same_bits(ops.topk(x, 400), oracle.topk(x, 400))
    arguments, options = (*scenes.batch(5, 2000, 40), 0.5), {"score_threshold": 0.9}
    found = ops.multiclass_nms(*arguments, **options)
    assert_same_bits(found, oracle.multiclass_nms(*arguments, **options))


def test_no_other_library_is_imported():
    run_script(
        """
        import sys
        from graphrt import ops
        assert ops.argsort([2, 1]).tolist() == [1, 0]
        assert not {"torch", "cupy"} & sys.modules.keys()
        """
    )


@pytest.mark.parametrize(
    ("setting", "chosen"), [("scalar", "scalar"), ("", ops.cpu_isas()[-1]), ("mmx", None)]
)
def test_the_setting_chooses_the_instruction_set(setting, chosen):
    script = "from graphrt import ops; print(ops.cpu_isa())"
    result = run_script(script, env={"GRAPHRT_CPU_ISA": setting})
    assert result.stdout.strip() == (chosen or ops.cpu_isas()[-1])
    assert ("GRAPHRT_CPU_ISA is ignored" in result.stderr) == (chosen is None)


def test_topk_names_its_results():
    found = ops.topk(np.float32([1, 3, 2]), 2)
    assert (found.values.tolist(), found.indices.tolist()) == ([3, 2], [1, 2])


@pytest.mark.filterwarnings("ignore:.*jit.trace")
def test_tracing_is_refused_rather_than_recorded_wrongly():
    torch = pytest.importorskip("torch")
    with pytest.raises(graphrt.ArgumentTypeError, match=r"torch\.jit\.trace"):
        torch.jit.trace(ops.sort, (torch.arange(5.0),))


def test_short_result_of_many_boxes_holds_little_memory():
    torch = pytest.importorskip("torch")
    keep = ops.nms(torch.tensor([0.0, 0, 1, 1]).repeat(100_000, 1), torch.ones(100_000), 0.5)
    assert (keep.tolist(), keep.untyped_storage().nbytes()) == ([0], 8)
