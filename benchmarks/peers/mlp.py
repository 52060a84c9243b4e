"""The shape of a network's fitness problem, the layout of its weights, and numbers to fill it."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import reference


class Shape(NamedTuple):
    rows: int
    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    population: int
    activation: str = "tanh"
    loss: str = "mse"

    @property
    def widths(self):
        return (self.inputs, *self.hidden, self.outputs)

    @property
    def is_usual(self):
        return (self.activation, self.loss) == ("tanh", "mse")

    @property
    def dim(self):
        return sum((inputs + 1) * units for inputs, units in pairwise(self.widths))

    def layers(self, weights):
        """Each layer as a view (..., inputs + 1, units), whose last row is the biases."""
        layers, start = [], 0
        for inputs, units in pairwise(self.widths):
            stop = start + (inputs + 1) * units
            layers.append(weights[..., start:stop].reshape(*weights.shape[:-1], inputs + 1, units))
            start = stop
        return layers

    def __str__(self):
        name = f"{self.rows}rows_{'x'.join(map(str, self.widths))}_pop{self.population}"
        return name if self.is_usual else f"{name}_{self.activation}_{self.loss}"


@cache
def problem(shape):
    """Inputs, targets and weights that both precisions hold exactly, and their float64 losses."""
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.uniform(-1, 1, size).astype(np.float32).astype(np.float64)
        for size in [
            (shape.rows, shape.inputs),
            (shape.rows, shape.outputs),
            (shape.population, shape.dim),
        ]
    )
    if shape.loss == "cross_entropy":
        y = 1.0 * (y > 0 if shape.outputs == 1 else y == y.max(axis=1, keepdims=True))
    names = [shape.activation] * len(shape.hidden) + ["linear"]
    outputs = (reference.forward(vector, X, shape.widths, names) for vector in weights)
    expected = [reference.LOSSES[shape.loss](out, y).mean() for out in outputs]
    return (X, y, weights), expected
