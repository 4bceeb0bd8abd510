"""Rewrites of a graph that keep its results, but for rounding."""

from graphrt._ir import Graph
from graphrt._passes.activations import recognize_activations
from graphrt._passes.arithmetic import simplify_arithmetic
from graphrt._passes.attention import recognize_attention
from graphrt._passes.chains import fuse_chains
from graphrt._passes.channels_last import put_channels_last
from graphrt._passes.duplicates import merge_duplicates
from graphrt._passes.epilogues import fuse_epilogues
from graphrt._passes.half_precision import use_half_precision
from graphrt._passes.layer_norm import recognize_layer_norms
from graphrt._passes.moves import simplify_moves
from graphrt._passes.outputs_first import put_outputs_first
from graphrt._passes.packed_attention import pack_attention
from graphrt._passes.reshapes import defer_reshapes
from graphrt._passes.scaling import fold_scaling
from graphrt._passes.transposes import sink_transposes

# Formulas are recognised first, while each of their functions is still a node of its own.
_OPTIMIZATIONS = (
    simplify_arithmetic,
    simplify_moves,
    merge_duplicates,
    recognize_activations,
    recognize_layer_norms,
    recognize_attention,
    sink_transposes,
    simplify_moves,
    defer_reshapes,
    simplify_moves,
    fold_scaling,
    fuse_epilogues,
    merge_duplicates,
    fuse_chains,
)


def optimize(graph: Graph) -> Graph:
    """Simplify and fuse, alike for every device. This is what is saved."""
    for rewrite in _OPTIMIZATIONS:
        graph = rewrite(graph)
    return graph


def lay_out_for_cpu(graph: Graph) -> Graph:
    """Give an optimized graph the layouts that the CPU's kernels take."""
    return merge_duplicates(simplify_moves(sink_transposes(put_channels_last(graph))))


def lay_out_for_gpu(graph: Graph, is_half: bool = False) -> Graph:
    """The same for a GPU, whose images are laid out as the CPU's."""
    graph = put_outputs_first(pack_attention(lay_out_for_cpu(graph)))
    return merge_duplicates(use_half_precision(graph) if is_half else graph)
