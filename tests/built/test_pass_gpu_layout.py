"""`lay_out_for_gpu`: the order of weights, and what is float16 in mixed precision."""

import numpy as np
import pytest

from graphrt._ir import (
    Attention,
    Concat,
    Conv,
    Epilogue,
    Gather,
    LayerNorm,
    Map,
    Matmul,
    Pad,
    Reduce,
    Reshape,
    Softmax,
    Step,
    Window,
    cast,
    constant,
)
from graphrt._ir.maps import MOST_STEPS
from graphrt._passes import lay_out_for_gpu
from support.built import graph_of
from support.passes import apply, conv, evaluate_as_on_gpu, kinds, noise, rewritten, weights


def product(x, outputs=16):
    return Matmul()(x, weights(x.shape[-1], outputs))


def halved(compute, *arrays):
    """Returns each node's kind and the bits of its output, having checked the results."""
    graph = graph_of(compute, *arrays)
    half = lay_out_for_gpu(graph, is_half=True)
    for ours, exact in zip(evaluate_as_on_gpu(half, *arrays), graph.evaluate(*arrays)):
        assert (ours.shape, ours.dtype) == (exact.shape, exact.dtype)
        assert np.linalg.norm(ours - exact.astype("float64")) < 3e-3 * np.linalg.norm(exact)
    bits = (node.outputs[0].dtype[-2:] for node in half.nodes())
    return [f"{kind} {each}" for kind, each in zip(kinds(half), bits) if kind != "transpose"]


def test_constant_weights_have_their_outputs_first_unless_depthwise():
    def compute(x, computed):
        y = conv(conv(conv(x, 6), 6, groups=6), 4, groups=2)
        return product(y), Matmul()(y, computed), Matmul()(y, weights(4, 5, 3))

    graph = rewritten(lay_out_for_gpu, compute, (1, 3, 5, 5), (5, 2))
    ops = [node.op for node in graph.nodes() if isinstance(node.op, (Conv, Matmul))]
    assert [op.outputs_first for op in ops] == [True, False, True, True, False, False]


def heads(x, seed, activation="none"):
    op = Matmul(Epilogue(True, activation))
    return Reshape((2, 5, 2, 3))(op(x, weights(12, 6, seed=seed), weights(6, seed=seed)))


def test_the_three_products_of_an_attention_become_one():
    def compute(x, mask):
        return Attention(0.5)(heads(x, 1), heads(x, 2), heads(x, 3), mask)

    graph = rewritten(lay_out_for_gpu, compute, (2, 5, 12), (2, 1, 1, 5))
    assert kinds(graph) == ["matmul", "reshape", "attention"]
    assert "attention 16" in halved(compute, noise(2, 5, 12) / 8, noise(2, 1, 1, 5))


def test_products_that_differ_or_have_other_readers_stay_three():
    def with_values(make_values, also_as_output=False):
        def compute(x, other):
            values = make_values(x, other)
            return [Attention(0.5)(heads(x, 1), heads(x, 2), values), *[values] * also_as_output]

        return kinds(rewritten(lay_out_for_gpu, compute, (2, 5, 12), (2, 5, 12))).count("matmul")

    assert with_values(lambda x, other: heads(other, 3)) == 3
    assert with_values(lambda x, other: heads(x, 3, "relu")) == 3
    assert with_values(lambda x, other: heads(x, 3), also_as_output=True) == 3


def test_what_lies_between_products_is_half_and_what_follows_is_not():
    def compute(x):
        y = LayerNorm(1e-5)(apply("tanh", product(x)), weights(16), weights(16, seed=2))
        return apply("mul", product(y), 1e6)

    assert halved(compute, noise(4, 16)) == [
        *("cast 16", "matmul 16", "cast+tanh+cast 16", "layer_norm 16"),
        *("matmul 16", "cast+mul 32"),
    ]


def test_a_square_that_only_a_sum_reads_does_not_overflow():
    def compute(x):
        y = product(x)
        size = apply("sqrt", Reduce("mean", (1,))(apply("mul", y, y)))
        return product(apply("div", y, size))

    assert "cast+cast+mul 32" in halved(compute, 500 * noise(4, 16))


def test_the_stem_stays_float32():
    def compute(x):
        return conv(conv(conv(conv(x, 16), 32), 8), 16)

    assert [each for each in halved(compute, noise(1, 3, 6, 6)) if "conv" in each] == [
        *("conv 32", "conv 32", "conv 16", "conv 16")
    ]


def test_depthwise_weights_stay_float32():
    def compute(x):
        y = conv(x, 32)
        return conv(conv(y, 32, weights(32), y, groups=32, has_bias=True, residual="after"), 16)

    x = noise(1, 32, 4, 4)
    halved(compute, x)
    nodes = lay_out_for_gpu(graph_of(compute, x), is_half=True).nodes()
    (depthwise,) = (node for node in nodes if getattr(node.op, "groups", 1) > 1)
    assert [each.dtype[-2:] for each in depthwise.inputs] == ["16", "32", "32", "16"]


def test_a_mask_stays_float32():
    mask = np.full((1, 1, 3, 3), np.finfo("float32").min)
    mask[..., 1:, :2] = 0
    assert "attention 16" in halved(
        lambda x, m: Attention(0.5)(x, x, x, m), noise(1, 3, 2, 4), mask
    )


def test_constants_beyond_float16_keep_their_operators_in_float32():
    def compute(x):
        padded = Pad((0, 1), (0, 0))(product(x), constant(1e5, "float32"))
        return Matmul()(padded, constant(1e5 * noise(17, 12)))

    assert halved(compute, noise(4, 16))[-2:] == ["pad 32", "matmul 32"]


def test_an_output_keeps_its_digits_and_other_dtypes_stay():
    def compute(x, counts):
        scaled = apply("mul", x, 1.001)
        return scaled, product(Concat(1)(scaled, product(scaled))), Concat(0)(counts, counts)

    found = halved(compute, noise(4, 16), np.arange(3))
    assert {"mul 32", "concat 16", "concat 64"} <= set(found)


def test_a_chain_with_no_room_for_casts():
    chain = Map(tuple(Step("neg", (i,), "float32") for i in range(MOST_STEPS)))
    found = halved(lambda x: product(chain(product(x))), noise(4, 16))
    assert [each.split()[1] for each in found] == ["16", "16", "32", "32", "16", "16", "32"]


def test_a_value_that_something_else_reads_too_keeps_its_digits():
    def compute(x):
        places = apply("mul", x, 4.0)
        return Gather(0)(weights(8000, 2), cast(places, "int64")), product(places)

    x = np.random.default_rng(0).integers(8000, size=(4, 16)).astype("float32") / 4
    assert halved(compute, x)[0] == "mul 32"


def test_a_mask_that_was_fused_as_a_residual_is_not_rounded():
    def compute(q, k, mask):
        return Softmax(1)(Matmul(Epilogue(residual="before"))(q, k, mask))

    mask = np.full((4, 12), np.finfo("float32").min)
    assert halved(compute, noise(4, 16), noise(16, 12), mask) == ["matmul 32", "softmax 32"]


def test_a_mask_that_was_fused_as_a_bias_is_not_rounded():
    def compute(q, k, mask):
        return Softmax(1)(Matmul(Epilogue(has_bias=True))(q, k, mask))

    mask = np.full(12, np.finfo("float32").min)
    assert halved(compute, noise(4, 16), noise(16, 12), mask) == ["matmul 32", "softmax 32"]


def test_a_mask_that_a_product_chose_is_not_rounded():
    def compute(x):
        mask = apply("where", apply("less", 1e4, product(x)), 0.0, -1e9)
        scores = Matmul(Epilogue(residual="before"))(x, weights(16, 16, seed=2), mask)
        y = product(Softmax(1)(scores))
        return Matmul(Epilogue(residual="before"))(x, weights(16, 16, seed=3), y)

    products = [each for each in halved(compute, noise(4, 16)) if "matmul" in each]
    assert products == ["matmul 16", "matmul 32", "matmul 16", "matmul 16"]


def test_a_convolution_may_round_a_bias_that_is_an_input():
    found = halved(lambda x, b: conv(x, 16, b, has_bias=True), noise(1, 32, 4, 4), noise(16))
    assert "conv 16" in found


@pytest.mark.parametrize("is_half", [False, True])
def test_layers_that_share_weights_keep_one_copy(is_half):
    shared, kernel = weights(96, 96), weights(96, 96, 1, 1)

    def compute(x):
        for _ in range(3):
            x = Matmul()(Conv(Window((2, 96), (1, 1)))(x, kernel), shared)
        return x

    nodes = lay_out_for_gpu(graph_of(compute, noise(1, 96, 2, 96)), is_half).nodes()
    assert len({each for node in nodes for each in node.inputs if each.data is not None}) == 2


def test_small_heads_short_matrices_and_tiny_weights_stay_float32():
    x = noise(4, 16)
    assert halved(lambda x: product(product(x), 4), x)[-1] == "matmul 32"
    assert halved(product, noise(9, 4)) == ["matmul 32"]
    assert halved(lambda x: Matmul()(x, constant(1e-7 * noise(16, 16))), x) == ["matmul 32"]
