"""Map against its definition."""

import itertools

import numpy as np
import pytest

from graphrt._ir import FUNCTIONS, Map, Step, elementwise
from graphrt._ir.graph import STORED_DTYPES
from graphrt._ir.maps import MOST_INPUTS, MOST_STEPS
from support import sample
from support.array_nodes import check, each_isa, normals, random_shapes, run

pytestmark = pytest.mark.usefixtures("each_device")

ROUNDED = {"exp", "log", "sin", "cos", "tanh", "erf", "sigmoid", "softplus", "silu", "mish", "pow"}
CANCELLING = {"hard_swish", "gelu", "gelu_tanh"}  # Here the definition loses digits in float32.


def edge_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype == "float32":
        sizes = [0, 1e-40, 1e-20, 0.5, 1, 1.5, 2, 2.5, 3, 7, 20, 88, 89, 200, 1e10, 1e38, np.inf]
        return np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 7, limits.max], dtype)


def cases():
    for name, function in FUNCTIONS.items():
        if name not in ("where", "cast"):
            yield from ((name, dtype) for dtype in sorted(function.dtypes))


@pytest.mark.parametrize(("name", "dtype"), list(cases()))
def test_each_function(name, dtype):
    arity = FUNCTIONS[name].arity
    edges = np.meshgrid(*[edge_values(dtype)] * arity)
    arrays = [np.append(each, sample(1003, dtype, seed)) for seed, each in enumerate(edges)]
    if name in CANCELLING:
        arrays[0][np.abs(arrays[0]) == np.float32(1e38)] = 1e30  # The definition would overflow.
    rtol = 2e-6 if name in ROUNDED | CANCELLING else 0
    atol = 1e-6 if name in CANCELLING else 1e-35 if name in ROUNDED else 0
    check(lambda *values: elementwise(name, *values), *arrays, rtol=rtol, atol=atol)


@pytest.mark.parametrize("name", sorted(ROUNDED - {"pow"} | CANCELLING))
def test_accuracy_against_float64(name):
    sizes = np.concatenate([np.geomspace(1e-30, 80, 5000), np.linspace(0, 10, 5001)[1:]])
    x = np.concatenate([sizes, sizes * 1e30 if name == "log" else -sizes]).astype("float32")
    exact = FUNCTIONS[name].evaluate(x.astype("float64"))
    for _ in each_isa():
        (y,) = run(lambda value: elementwise(name, value), x)
        np.testing.assert_allclose(y, exact, rtol=6e-7, atol=3e-7 if name in CANCELLING else 0)


@pytest.mark.parametrize("exponent", [2, 3, 0.5, -1, 0])
def test_constant_powers(exponent):
    x, exponent = sample(1100), np.array(exponent, "float32")
    check(lambda *values: elementwise("pow", *values), x, exponent, rtol=3e-7)


def test_powers_that_only_begin_alike():
    exponents = np.append(np.full(99, 2, "float32"), np.float32(3))
    check(lambda *values: elementwise("pow", *values), sample(100), exponents, rtol=3e-7)


@pytest.mark.parametrize("dtype", sorted(STORED_DTYPES))
def test_where(dtype):
    arrays = sample((5, 1, 41), "bool"), sample((3, 41), dtype), sample((5, 3, 1), dtype, 1)
    check(lambda *values: elementwise("where", *values), *arrays)


@pytest.mark.parametrize("source", sorted(STORED_DTYPES))
def test_casts(source):
    for target in sorted(STORED_DTYPES):
        x = sample(200, source)
        if x.dtype.kind == "f" and np.dtype(target).kind in "iu":
            limits = np.iinfo(target)
            scale = min(limits.max, float(np.finfo(source).max)) / 12.5
            x = (x if limits.min else np.abs(x)) * x.dtype.type(scale)
        elif x.dtype.kind == "f":
            # The last is just above a tie of float16, and would be one after rounding to float32.
            x[:7] = 0, -0.0, np.nan, np.inf, 6e-8, 65504, 1 + 2**-11 + 2**-40
        elif x.dtype.kind in "iu":
            x[:100] //= np.iinfo(source).max // 100
        check(Map((Step("cast", (0,), target),)), x)


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_a_float_that_no_integer_holds_spoils_only_its_own_place(source):
    x = np.array([np.nan, np.inf, -np.inf, np.finfo(source).max, np.finfo(source).min, 7], source)
    for target in ("int8", "uint16", "int32", "int64", "uint64"):
        assert run(Map((Step("cast", (0,), target),)), x)[0][-1] == 7


@pytest.mark.parametrize(
    "step",
    [
        Step("not", (0,), "bool"),
        *(Step(name, (0, 1), "bool") for name in ("and", "or", "equal")),
        *(Step("cast", (0,), dtype) for dtype in ("bool", "uint8", "float32")),
        Step("where", (0, 2, 3), "float32"),
    ],
)
def test_any_byte_but_zero_is_true(step):
    a, b = np.array(list(itertools.product([0, 1, 2, 128, 255], repeat=2)), "uint8").T.copy()
    others = sample(25), sample(25, seed=1)
    (y,) = run(Map((step,)), a.view("bool"), b.view("bool"), *others)
    assert y.tobytes() == Map((step,)).evaluate(a != 0, b != 0, *others)[0].tobytes()


MULTIPLY_ADD = Map((Step("mul", (0, 1), "float32"), Step("add", (3, 2), "float32")))


@pytest.mark.sanitizer
def test_broadcasts():
    for rng, shape in random_shapes(80, least_rank=0):
        shapes = [[n if rng.integers(3) else 1 for n in shape][rng.integers(2) :] for _ in range(3)]
        check(MULTIPLY_ADD, *(sample(each, seed=seed) for seed, each in enumerate(shapes)))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 85, 511, 512, 513, 1536, 1537, 40001])
@pytest.mark.sanitizer
def test_rows_and_columns_that_repeat(width):
    rows = 50000 // width + 1
    check(MULTIPLY_ADD, normals(2, rows, width), normals(width, seed=1), normals(rows, 1, seed=2))


@pytest.mark.parametrize("shape", [(0,), (2**30, 0, 3), (2, 1, 1, 1) * 8])
def test_empty_tensors_and_the_greatest_rank(shape):
    check(MULTIPLY_ADD, sample(shape), sample(shape[-1:]), sample(()))


@pytest.mark.parametrize("seed", range(10))
def test_the_longest_chains(seed):
    rng = np.random.default_rng(seed)
    steps = []
    for known in range(MOST_INPUTS, MOST_INPUTS + MOST_STEPS):
        arguments = known - int(rng.integers(1, 3)), int(rng.integers(known))
        steps.append(Step(str(rng.choice(["add", "sub", "max"])), arguments, "int64"))
    shapes = [(3, 700), (700,), (3, 1), ()] * (MOST_INPUTS // 4)
    check(Map(tuple(steps)), *(sample(shape, "int64", i) for i, shape in enumerate(shapes)))


def test_the_longest_chain_of_casts():
    dtypes = itertools.cycle(["float16", "float16", "uint8", "float16", "int64"])
    steps = tuple(Step("cast", (i,), next(dtypes)) for i in range(MOST_STEPS))
    check(Map(steps), sample(1500, "uint8"))
