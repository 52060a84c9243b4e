"""The shape of a network's fitness problem, and the layout of its weights."""

from itertools import pairwise
from typing import NamedTuple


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
