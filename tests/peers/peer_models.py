"""Small Relay models. Each function takes a `Builder` and returns a list of outputs."""

import numpy as np
import tvm
from tvm import relay

TRIALS = 3


class Builder:
    """Makes seeded weights and inputs, and keeps their values."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.weights = {}
        self.inputs = {}  # A value for each trial, along the first axis.

    def weight(self, shape, dtype="float32"):
        name = f"weight{len(self.weights)}"
        self.weights[name] = self.draw(shape, dtype)
        return relay.var(name, shape=shape, dtype=dtype)

    def input(self, shape, dtype="float32", values=None):
        name = f"input{len(self.inputs)}"
        self.inputs[name] = self.draw((TRIALS, *shape), dtype) if values is None else values
        return relay.var(name, shape=shape, dtype=dtype)

    def integers(self, shape, dtype, low, high):
        """An input of whole numbers, so that sorts meet ties and sums are exact in any order."""
        values = self.rng.integers(low, high, (TRIALS, *shape)).astype(dtype)
        return self.input(shape, dtype, values)

    def draw(self, shape, dtype):
        if dtype == "bool":
            return self.rng.random(shape) < 0.5
        if "int" in dtype:
            limits = np.iinfo(dtype)
            return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        values = 0.25 * self.rng.standard_normal(shape)
        if dtype == "bfloat16":
            return (values.astype("float32").view("uint32") >> 16).astype("uint16")
        return values.astype(dtype)


def convolutions(b):
    options = {"channels": 16, "kernel_size": 5, "padding": 2}
    x = relay.nn.conv2d(b.input((1, 3, 32, 32)), b.weight((16, 3, 5, 5)), **options)
    x = relay.nn.max_pool2d(relay.nn.relu(x), pool_size=2, strides=2)
    x = x + relay.nn.conv2d(x, b.weight((16, 1, 5, 5)), groups=16, **options)
    x = relay.nn.batch_flatten(relay.nn.global_avg_pool2d(x))
    return [relay.nn.softmax(relay.nn.dense(x, b.weight((10, 16))))]


def perceptron(b):
    hidden = relay.tanh(relay.nn.dense(b.input((2, 64)), b.weight((512, 64))) + b.weight((512,)))
    return [relay.nn.softmax(hidden)]


def quantized(b):
    scale, weight_scale, zero = relay.const(1 / 128), relay.const(1 / 1024), relay.const(0)
    x = relay.qnn.op.quantize(b.input((1, 8, 12, 12)), scale, relay.const(3), out_dtype="int8")
    weight = b.weight((16, 8, 3, 3), "int8")
    x = relay.qnn.op.conv2d(x, weight, relay.const(3), zero, scale, weight_scale, (3, 3), 16)
    x = relay.qnn.op.requantize(x, relay.const(2.0**-17), zero, scale, zero, out_dtype="int8")
    return [x, relay.qnn.op.dequantize(x, scale, zero)]


def float16(b):
    x = relay.nn.dense(b.input((4, 32), "float16"), b.weight((16, 32), "float16"))
    narrowed = b.input((4, 16)).astype("float16") + b.input((4, 16), "float64").astype("float16")
    return [relay.nn.relu(x + narrowed), x.astype("float32")]


def bfloat16(b):
    x = b.input((4, 32), "bfloat16") * b.input((4, 32)).astype("bfloat16")
    return [x, x.astype("float32")]


def dtypes(b):
    mask = relay.logical_xor(b.input((5, 7), "bool"), b.weight((5, 7), "bool"))
    names = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    chosen = [relay.where(mask, b.input((5, 7), d), b.weight((7,), d)) for d in [*names, "float64"]]
    return [mask, *chosen, b.input(()) * b.weight(())]


def reshapes(b):
    """Reshapes that share their storage with an input, an intermediate value and an output."""
    x = b.input((2, 3, 8))
    y = relay.nn.softmax(relay.reshape(x, (6, 8)))
    z = relay.nn.softmax(relay.reshape(y, (4, 12)))
    return [relay.reshape(z, (48,)), z, relay.reshape(x, (3, 16))]


def many_outputs(b):
    """One operator with twelve outputs, an output given twice, and an input given back."""
    x = b.input((12, 5))
    parts = list(relay.split(relay.exp(x), 12))
    return [*parts, parts[3], x]


def sorts(b):
    row = b.integers((1, 5000), "float32", -500, 500)
    rows = b.integers((3, 70, 9), "int32", -20, 20)
    return [
        relay.argsort(row, is_ascend=False),
        relay.argsort(rows, axis=1, dtype="int64"),
        relay.sort(b.input((6, 300), "float64"), is_ascend=False),
        *relay.topk(row, k=40),
        *relay.topk(rows, k=4, is_ascend=True, dtype="float32"),
        relay.topk(b.integers((777,), "int64", -99, 99), k=9, ret_type="indices"),
    ]


def nms(b):
    shape = (TRIALS, 2, 600)
    corner = b.rng.uniform(0, 60, (*shape, 2))
    columns = [
        b.rng.integers(0, 3, (*shape, 1)),
        b.rng.integers(0, 100, (*shape, 1)) / 100,
        corner,
        corner + b.rng.uniform(10, 40, (*shape, 2)),
    ]
    rows = b.input((2, 600, 6), values=np.concatenate(columns, axis=-1).astype("float32"))
    count, valid, indices = relay.vision.get_valid_counts(rows, 0.3)
    kept = relay.vision.non_max_suppression(valid, count, indices, top_k=200, return_indices=False)
    return [count, valid, kept]


def cumsums(b):
    return [
        relay.cumsum(b.integers((100_000,), "int32", -9, 10)),
        relay.cumsum(b.integers((5, 3000), "float32", -9, 10), axis=1, exclusive=True),
        relay.cumsum(b.integers((40, 7), "int32", -9, 10), axis=0, dtype="int64"),
        relay.cumsum(b.input((3, 500), "bool"), axis=1, dtype="int32"),
    ]


def scatter(b):
    """Indices repeat, and some count from the end."""
    indices = b.integers((3000,), "int32", -1000, 1000)
    return [relay.scatter_elements(b.input((1000,)), indices, b.input((3000,)))]


def mixed(b):
    """From the GPU to the CPU and back, by two `__copy` nodes."""
    gpu, cpu = tvm.cuda(), tvm.cpu()
    on_gpu = relay.nn.dense(b.input((4, 32)), b.weight((24, 32)))
    on_cpu = relay.sort(relay.device_copy(on_gpu, gpu, cpu))
    return [relay.device_copy(on_cpu, cpu, gpu) * on_gpu]
