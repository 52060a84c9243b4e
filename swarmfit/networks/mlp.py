"""The multilayer perceptron, or BP network."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.kernels import backprop, dense
from swarmfit.kernels.activations import ACTIVATIONS
from swarmfit.kernels.contract import Network

# Half the range of inputs over which each squashing function responds.
ACTIVE_RANGE = {"tanh": 2.0, "logistic": 4.0}


class MLP(Network):
    """A weight vector holds, layer by layer, the ``(inputs, units)`` matrix and the biases."""

    forward = dense.forward
    trace = dense.trace
    gradient = backprop.gradient
    jacobian = backprop.jacobian

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.inputs, *self.hidden, self.outputs

    @cached_property
    def size(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    @cached_property
    def layout(self) -> dense.Layers:
        kinds = [ACTIVATIONS.index(name) for name in self.activations]
        return dense.Layers(
            sizes=np.array(self.sizes, np.int64), activations=np.array(kinds, np.int64)
        )

    @property
    def work_columns(self) -> int:
        return 2 * sum(self.hidden)

    def layers(self, weights: Vector) -> list[Matrix]:
        """Views of `weights`, one a layer: the matrix, with the biases as its last row."""
        views, start = [], 0
        for inputs, units in pairwise(self.sizes):
            views.append(weights[start : start + (inputs + 1) * units].reshape(-1, units))
            start += views[-1].size
        return views

    def initial_weights(self, rng: np.random.Generator) -> Vector:
        """Nguyen and Widrow (1990): the units' active regions are spread over the inputs."""
        weights = rng.uniform(-1, 1, self.size)
        for layer, activation in zip(self.layers(weights), self.activations, strict=True):
            matrix, (inputs, units) = layer[:-1], layer[:-1].shape
            if activation in ACTIVE_RANGE:
                length = 0.7 * units ** (1 / inputs) * ACTIVE_RANGE[activation]
                matrix *= length / np.linalg.norm(matrix, axis=0)
                layer[-1] = length * np.linspace(-1, 1, units) * np.sign(matrix[0]) * (units > 1)
            elif "relu" in self.activations:  # Glorot and Bengio (2010).
                layer *= np.sqrt(6 / (inputs + units))
        return weights
