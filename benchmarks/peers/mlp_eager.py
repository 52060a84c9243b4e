"""A population's MSE in NumPy and in PyTorch, which share these operations.

A form is a layout of the data and the amount of work given to one matrix product. The inputs carry
a column of ones, so that the first layer's biases cost no pass of their own.
"""

import importlib
from functools import partial

import numpy as np

TILE_ROWS = 2048
TILE_BYTES = 2**19  # of hidden activations, to stay in the L2 cache


def row_major(xp, layers, X, y):
    """Squared errors from data laid out (rows, features), by batched products."""
    out = X @ layers[0]
    for layer in layers[1:]:
        out = xp.tanh(out, out=out) @ layer[:, :-1]
        out += layer[:, -1:]
    out -= y
    return sum_of_squares(xp, out)


def feature_major(xp, layers, X, y):
    """Squared errors from data laid out (features, rows), with one product for the first layer."""
    group, inputs, units = layers[0].shape
    out = (layers[0].mT.reshape(-1, inputs) @ X).reshape(group, units, -1)
    for layer in layers[1:]:
        out = layer[:, :-1].mT @ xp.tanh(out, out=out)
        out += layer[:, -1, :, None]
    out -= y
    return sum_of_squares(xp, out)


def sum_of_squares(xp, errors):
    errors = errors.reshape(len(errors), -1)
    return xp.linalg.vecdot(errors, errors)


def whole(shape, itemsize):
    return shape.population, shape.rows


def loop(shape, itemsize):
    return 1, shape.rows


def tiled(shape, itemsize):
    rows = min(shape.rows, TILE_ROWS)
    return max(1, TILE_BYTES // (rows * max(shape.hidden) * itemsize)), rows


def prepare(library, layout, split, shape, X, y, weights):
    xp = importlib.import_module(library)
    group, rows = split(shape, X.itemsize)

    def place(block):
        return xp.asarray((block.T if layout is feature_major else block).copy())

    X = np.column_stack([X, np.ones_like(X[:, 0])])
    blocks = [(place(X[i : i + rows]), place(y[i : i + rows])) for i in range(0, len(X), rows)]
    weights = xp.asarray(weights)

    def run():
        layers = shape.layers(weights)
        total = xp.zeros(shape.population, dtype=weights.dtype)
        for i in range(0, shape.population, group):
            members = [layer[i : i + group] for layer in layers]
            errors = total[i : i + group]
            for block in blocks:
                errors += layout(xp, members, *block)
        return total / y.size

    return xp.inference_mode()(run) if library == "torch" else run


FORMS = {
    f"{library}_{split.__name__}_{layout.__name__}": partial(prepare, library, layout, split)
    for library in ("numpy", "torch")
    for split, layout in (
        (whole, row_major),
        (whole, feature_major),
        (loop, row_major),
        (loop, feature_major),
        (tiled, feature_major),
    )
}
