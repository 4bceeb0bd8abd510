"""What the tests of products, convolutions and pooling share."""

import numpy as np

from graphrt._ir import Epilogue, Node, Value, Window

from .array_nodes import normals
from .built import assert_runs_as_defined
from .example_nodes import load, parts_of

FULL_EPILOGUE = Epilogue(has_bias=True, activation="leaky_relu", alpha=0.25, residual="after")
MOST = 2**31 - 1


def padded(image, kernel, stride=1):
    """The usual square window, padded by half its kernel."""
    size = tuple((extent - 1) // stride + 1 for extent in image[1:3])
    return Window(size, (kernel,) * 2, (stride,) * 2, before=(kernel // 2,) * 2)


def odd_windows(seed, count):
    """Yields an image's batch, height and width, and a window that need not fit it."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        ranges = [(0, 12), (1, 12), (1, 6), (1, 4), (1, 3), (-2, 5)]
        image, *fields = (tuple(rng.integers(*each, 2).tolist()) for each in ranges)
        yield (int(rng.integers(1, 3)), *image), Window(*fields)
    yield (1, 4, 4), Window((3, 3), (2, 2), (MOST, MOST), (MOST, MOST), (MOST, MOST))
    yield (1, 4, 4), Window((3, 3), (3, 3), (1, 1), (1, 1), (-MOST, MOST))
    yield (1, 4, 4), Window((3, 3), (3, 3), (1, 1), (1, 1), (0, -MOST))
    yield (1, 4, 4), Window((0, 3), (1, 1))
    yield (1, 4, 0), Window((3, 3), (3, 3), before=(1, 1))


def operands(*shapes):
    return [normals(*shape, seed=seed) for seed, shape in enumerate(shapes)]


def check_product(op, x_shape, weights_shape, output_shape, terms):
    """Runs an operator with an epilogue, whose sums of so many terms are about 1."""
    extras = [output_shape[-1:]] * op.epilogue.has_bias
    extras += [output_shape] * (op.epilogue.residual != "none")
    x, weights, *extras = operands(x_shape, weights_shape, *extras)
    weights /= np.sqrt(max(terms, 1))
    (y,) = assert_runs_as_defined(op, x, weights, *extras, rtol=1e-5, atol=3e-5)
    assert np.isfinite(y).all()


def load_edited(op, shapes, attributes=None, tensors=None):
    """Makes an executor of one operator, after changing its file as no front end would.

    `attributes` maps dotted keys to values, and `tensors` maps a tensor's number to a shape or a
    dtype. The output comes after the inputs.
    """
    node = Node(op, [Value(shape, "float32") for shape in shapes])
    function, edited, inputs, outputs = parts_of(node)
    for key, value in (attributes or {}).items():
        outer, _, inner = key.rpartition(".")
        (edited[outer] if outer else edited)[inner] = value
    types = [*inputs, *outputs]
    for number, value in (tensors or {}).items():
        field = "dtype" if isinstance(value, str) else "shape"
        types[number] = types[number]._replace(**{field: value})
    return load(function, edited, types[:-1], types[-1:])
