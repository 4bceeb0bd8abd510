"""The passes that remove needless moves, arithmetic and duplicates."""

import numpy as np
import pytest

from graphrt._ir import (
    Concat,
    Expand,
    Gather,
    Map,
    Pad,
    Reduce,
    Reshape,
    Softmax,
    Step,
    Transpose,
    constant,
)
from graphrt._passes.arithmetic import simplify_arithmetic
from graphrt._passes.duplicates import merge_duplicates
from graphrt._passes.moves import simplify_moves
from support.built import graph_of
from support.passes import apply, assert_untouched, cases, conv, kinds, noise, rewritten, sliced

SHAPE = (2, 1, 4, 6)


def padded(x, before, after=(0, 0, 0, 0), fill=0, mode="constant"):
    return Pad(before, after, mode)(x, constant(fill, "float32"))


def gathered(indices):
    return lambda x: Gather(3)(x, constant(indices))


@cases(
    "compute, expected",
    same_shape=(Reshape(SHAPE), []),
    reshapes=(lambda x: Reshape((48,))(Reshape((6, 8))(x)), ["reshape"]),
    reshape_and_back=(lambda x: Reshape(SHAPE)(Reshape((6, 8))(x)), []),
    transposes=(lambda x: Transpose((0, 1, 3, 2))(Transpose((3, 1, 2, 0))(x)), ["transpose"]),
    transpose_and_back=(lambda x: Transpose((3, 0, 1, 2))(Transpose((1, 2, 3, 0))(x)), []),
    transposed_one=(Transpose((0, 2, 3, 1)), ["reshape"]),
    transposes_around_a_reshape=(
        lambda x: Transpose((1, 0))(Reshape((6, 8))(Transpose((3, 0, 1, 2))(x))),
        ["reshape"],
    ),
    whole_slice=(lambda x: sliced(x, 3, 0, 6), []),
    slices=(lambda x: sliced(sliced(x, 3, 5, 5, -1), 3, 1, 2, 2), ["slice"]),
    reversed_twice=(lambda x: sliced(sliced(x, 3, 5, 6, -1), 3, 5, 6, -1), []),
    no_pad=(lambda x: padded(x, (0, 0, 0, 0)), []),
    no_expansion=(Expand(SHAPE), []),
    expands=(lambda x: Expand((5, 2, 3, 4, 6))(Expand((2, 3, 4, 6))(x)), ["expand"]),
    empty_part=(lambda x: Concat(2)(sliced(x, 2, 0, 0), x), []),
    map_of_expanded=(lambda x: apply("exp", Expand((2, 3, 4, 6))(x)), ["exp", "expand"]),
    map_that_broadcasts=(
        lambda x: apply("add", Expand((2, 3, 4, 6))(x), noise(3, 1, 1)),
        ["add"],
    ),
    one_index=(gathered(-2), ["slice", "reshape"]),
    even_indices=(gathered([5, -3, 1]), ["slice"]),
    table_of_indices=(gathered([[0, 1, 2], [3, 4, 5]]), ["reshape"]),
    one_index_twice=(gathered([2, 2]), ["slice", "reshape", "expand", "reshape"]),
    upsampling=(
        lambda x: gathered(np.arange(18) // 3)(Gather(2)(x, constant(np.arange(8) // 2))),
        ["reshape", "expand", "reshape"],
    ),
    zero_pad=(lambda x: conv(padded(x, (0, 0, 2, 0), (0, 0, 1, 3)), 3), ["conv"]),
)
def test_needless_moves_go(compute, expected):
    assert kinds(rewritten(simplify_moves, compute, SHAPE)) == expected


@cases(
    "compute",
    reversal=lambda x: sliced(x, 3, 5, 6, -1),
    uneven_indices=gathered([0, 1, 3]),
    indices_that_wrap=gathered([-1, 0, 1]),
    uneven_repeats=gathered([0, 0, 1, 1, 1, 2]),
    repeated_range=gathered([0, 1, 0, 1]),
    pad_of_ones=lambda x: conv(padded(x, (0, 0, 1, 1), fill=1), 3),
    pad_of_edges=lambda x: conv(padded(x, (0, 0, 1, 1), mode="edge"), 3),
    pad_of_channels=lambda x: conv(padded(x, (0, 0, 1, 1), (0, 1, 0, 0)), 3),
    no_common_factors=lambda x: Transpose((1, 0))(Reshape((6, 8))(Transpose((2, 3, 0, 1))(x))),
)
def test_other_moves_stay(compute):
    assert_untouched(simplify_moves, compute, SHAPE)


def test_an_index_out_of_range_is_left_to_fail():
    assert kinds(simplify_moves(graph_of(gathered([5, 6]), noise(*SHAPE)))) == ["gather"]


@cases(
    "compute, expected",
    times_one=(lambda x: apply("mul", 1, x), []),
    plus_zeros=(lambda x: apply("add", x, np.zeros(6)), []),
    minus_zero=(lambda x: apply("sub", x, 0), []),
    over_one=(lambda x: apply("div", x, 1), []),
    same_dtype=(Map((Step("cast", (0,), "float32"),)), []),
    mean_of_one=(Reduce("mean", (1,)), []),
    square=(lambda x: apply("pow", x, 2), ["mul"]),
    cube=(lambda x: apply("pow", x, 3), ["mul", "mul"]),
)
def test_needless_arithmetic_goes(compute, expected):
    assert kinds(rewritten(simplify_arithmetic, compute, SHAPE)) == expected


@cases(
    "compute",
    zero_minus=lambda x: apply("sub", 0, x),
    one_over=lambda x: apply("div", 1, x),
    nearly_one=lambda x: apply("mul", x, 1.000001),
    some_ones=lambda x: apply("mul", x, [1, 1, 1, 1, 1, 2]),
    ones_that_broadcast=lambda x: apply("mul", x, np.ones((3, 1, 1))),
    power_of_two=lambda x: apply("pow", 2, x),
    square_of_higher_rank=lambda x: apply("pow", x, np.full((1,) * 5, 2)),
)
def test_other_arithmetic_stays(compute):
    assert_untouched(simplify_arithmetic, compute, SHAPE)


def test_equal_chains_with_equal_constants_are_computed_once():
    def twice(x):
        return [Softmax(3)(apply("mul", x, 2)) for _ in range(2)]

    assert kinds(rewritten(merge_duplicates, twice, SHAPE)) == ["mul", "softmax"]


@pytest.mark.parametrize(
    "compute",
    [
        lambda x: (Softmax(2)(x), Softmax(3)(x)),
        lambda x: (apply("sub", x, 2), apply("sub", 2, x), apply("sub", x, 3)),
        lambda x: [apply("add", x, np.arange(6).reshape(shape)) for shape in [(6,), (6, 1, 1)]],
    ],
)
def test_nodes_that_differ_are_not_merged(compute):
    assert_untouched(merge_duplicates, compute, SHAPE)


@pytest.mark.parametrize(("last", "count"), [(0.0, 1), (-0.0, 2), (1.0, 2)])
def test_large_constants_are_merged_only_if_all_their_bits_are_equal(last, count):
    first = np.append(noise(10_000), np.float32(0))
    second = np.append(first[:-1], np.float32(last))

    def compute(x):
        return apply("add", apply("mul", x, first), second)

    nodes = rewritten(merge_duplicates, compute, first.shape).nodes()
    assert len({node.inputs[1] for node in nodes}) == count


def test_a_constant_that_was_expanded_is_kept_small():
    row = Expand(SHAPE)(constant(noise(6)))
    graph = simplify_moves(graph_of(lambda x: apply("add", x, row), noise(*SHAPE)))
    (node,) = graph.nodes()
    assert node.inputs[1].size == 6
    np.testing.assert_array_equal(graph.evaluate(noise(*SHAPE))[0], noise(*SHAPE) + row.data)
