"""graphrt.ops on the streams, and in the CUDA graphs, of PyTorch and CuPy."""

import contextlib

import numpy as np
import ops_oracle as oracle
import ops_scenes as scenes
import pytest
from ops_oracle import assert_same_bits

import graphrt
from graphrt import ops
from support import raises

pytestmark = pytest.mark.real_gpu

DELAY_CYCLES = 20_000_000


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        if not self.torch.cuda.is_available():
            pytest.skip("needs a PyTorch with CUDA")

    def put(self, x):
        return self.torch.from_numpy(x).cuda()

    def get(self, x):
        return x.cpu().numpy()

    def side_stream(self):
        self.torch.cuda.synchronize()
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def delay(self):
        self.torch.cuda._sleep(DELAY_CYCLES)

    def capture(self, work):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            result = work()
        return result, graph.replay

    @contextlib.contextmanager
    def allocations(self):
        sizes = []
        self.torch.cuda.reset_peak_memory_stats()
        before = self.torch.cuda.memory_allocated()
        yield sizes
        sizes.append(self.torch.cuda.max_memory_allocated() - before)


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.put, self.get = self.cupy.asarray, self.cupy.asnumpy

    def side_stream(self):
        self.cupy.cuda.Device().synchronize()
        return self.cupy.cuda.Stream(non_blocking=True)

    def delay(self):
        loop = f"for (long long end = clock64() + {DELAY_CYCLES}; clock64() < end;);"
        kernel = self.cupy.RawKernel(f'extern "C" __global__ void delay() {{ {loop} }}', "delay")
        kernel((1,), (1,), ())

    def capture(self, work):
        stream = self.cupy.cuda.get_current_stream()
        stream.begin_capture()
        try:
            result = work()
        finally:
            graph = stream.end_capture()
        return result, graph.launch

    @contextlib.contextmanager
    def allocations(self):
        sizes = []

        class Hook(self.cupy.cuda.MemoryHook):
            name = "sizes"

            def malloc_preprocess(self, size, **_):
                sizes.append(size)

        with Hook():
            yield sizes


@pytest.fixture(params=[Torch, CuPy])
def gpu(request):
    return request.param()


def rows(shape):
    return lambda seed: (np.random.default_rng(seed).standard_normal(shape, np.float32),)


def batch(*shape):
    # The number of candidates that pass changes with the data.
    def make(seed):
        boxes, scores = scenes.batch(*shape, seed)
        return boxes, scores * np.float32(1 - 0.3 * seed)

    return make


# The operator, its arrays for a seed, and its other arguments.
CAPTURABLE = {
    "short sort": ("sort", rows((9, 100)), {}),
    "argsort": ("argsort", rows((2, 25_200)), {}),
    "long argsort": ("argsort", rows((400_000,)), {}),
    "topk": ("topk", rows((8, 8400)), {"k": 400}),
    "long topk": ("topk", rows((400_000,)), {"k": 400}),
    "small batch": ("multiclass_nms", batch(2, 100, 3), {"iou": 0.5}),
    "batch": ("multiclass_nms", batch(2, 3000, 20), {"iou": 0.5, "score_threshold": 0.5}),
    "unlimited": ("multiclass_nms", batch(1, 1000, 30), {"iou": 0.5, "max_output": None}),
    "empty batch": ("multiclass_nms", batch(2, 0, 3), {"iou": 0.5}),
}
WAITING = {"nms": ("nms", lambda seed: scenes.detections(3000, seed), {"iou": 0.5})}


def run(module, name, arrays, options):
    options = dict(options)
    thresholds = [options.pop("iou")] if "iou" in options else []
    result = getattr(module, name)(*arrays, *thresholds, **options)
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("case", [*CAPTURABLE, *WAITING])
def test_work_is_ordered_on_the_current_stream(gpu, case):
    name, make, options = {**CAPTURABLE, **WAITING}[case]
    arrays, later = ([gpu.put(x) for x in make(seed)] for seed in (0, 1))
    run(ops, name, arrays, options)  # Loading a kernel would wait for the delay below.
    with gpu.side_stream():
        gpu.delay()
        for array, values in zip(arrays, later):
            array[...] = values
        found = tuple(map(gpu.get, run(ops, name, arrays, options)))
    assert_same_bits(found, run(oracle, name, make(1), options))


@pytest.mark.parametrize("case", CAPTURABLE)
def test_a_captured_call_is_replayed_on_new_data(gpu, case):
    name, make, options = CAPTURABLE[case]
    with gpu.side_stream():
        arrays = [gpu.put(x) for x in make(0)]
        outputs, replay = gpu.capture(lambda: run(ops, name, arrays, options))
        # If the graph's scratch had gone back to the allocator, these would be given it.
        ones = [np.ones(size, np.uint8) for size in (1 << 9, 1 << 14, 1 << 18, 1 << 21) * 2]
        bystanders = [gpu.put(x) for x in ones]
        for seed in (1, 2, 0):
            for array, values in zip(arrays, make(seed)):
                array[...] = gpu.put(values)
            replay()
            assert_same_bits(tuple(map(gpu.get, outputs)), run(oracle, name, make(seed), options))
        assert all(gpu.get(x).all() for x in bystanders)


def test_nms_says_that_it_cannot_be_captured_and_spoils_no_capture(gpu):
    boxes, scores = scenes.detections(100)
    with gpu.side_stream():
        arrays = gpu.put(boxes), gpu.put(scores)

        def work():
            with raises(graphrt.UnsupportedError, "captured", "multiclass_nms"):
                ops.nms(*arrays, 0.5)
            return ops.sort(arrays[1])

        in_order, replay = gpu.capture(work)
        replay()
        assert_same_bits(gpu.get(in_order), oracle.sort(scores))


def test_compact_arrays_are_not_copied(gpu):
    x = gpu.put(np.zeros((2, 4096, 64), np.float32))
    for array, axis, is_copied in ((x, 2, False), (x.swapaxes(1, 2), 1, True)):
        with gpu.allocations() as sizes:
            ops.topk(array, 1, axis)
        assert (sum(sizes) >= x.nbytes) == is_copied


def test_arrays_of_two_devices_or_libraries_are_refused(gpu):
    boxes, scores = scenes.detections(9)
    with raises(graphrt.ArgumentError, "scores: ", "cuda(0)", "cpu(0)"):
        ops.nms(gpu.put(boxes), scores, 0.5)
    with raises(graphrt.ArgumentTypeError, "scores: ", "stream"):
        ops.nms(gpu.put(boxes), graphrt.nd.array(scores, graphrt.cuda()), 0.5)


def test_an_ndarray_on_borrowed_memory_is_done_with_on_return(gpu):
    (x,) = rows((1000,))(0)
    owner = gpu.put(x)
    shared = graphrt.nd.from_dlpack(owner)
    ops.sort(shared)
    stream = gpu.side_stream()
    gpu.delay()  # On the default stream, which is that of NDArrays.
    in_order = ops.sort(shared)
    with stream:
        owner[...] = 0
    assert_same_bits(in_order.numpy(), oracle.sort(x))
