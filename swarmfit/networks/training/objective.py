"""What a trainer minimises: a network's mean loss plus ``sum(decay * weights**2)``."""

from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.kernels.contract import Network
from swarmfit.networks.mlp import MLP
from swarmfit.networks.training.samples import Samples

LEAST_SINGLE_PRECISION_LOSS = 1e-4  # Below it, training goes on in float64.


class Point(NamedTuple):
    weights: Vector
    loss: float
    total: float
    loss_gradient: Vector
    gradient: Vector  # Of the total.


def weight_groups(network: Network) -> Indices:
    """A group for each input's weights, for the first biases, and for each later layer.

    The output's biases are in group -1, which has no penalty.
    """
    groups = np.zeros(network.size)
    if isinstance(network, MLP):
        first, *later = layers = network.layers(groups)
        first[:] = np.arange(len(first))[:, np.newaxis]
        for group, layer in enumerate(later, start=len(first)):
            layer[:] = group
        layers[-1][-1] = -1
    return groups.astype(np.int64)


class Objective:
    def __init__(
        self, network: Network, samples: Samples, penalty: float, dtype: Any, threads: int
    ) -> None:
        self.network, self.samples = network, samples
        self.groups = weight_groups(network)
        self.decay = np.where(self.groups < 0, 0.0, penalty / samples.errors)
        self.loss = samples.loss_of(network, dtype, threads)

    def measure(self, weights: Vector) -> Point:
        loss, gradient = self.loss.value_and_gradient(weights)
        if loss < LEAST_SINGLE_PRECISION_LOSS and self.loss.dtype == np.float32:
            self.loss = self.samples.loss_of(self.network, float, self.loss.threads)
            return self.measure(weights)
        return self.penalised(weights, loss, gradient)

    def penalised(self, weights: Vector, loss: float, gradient: Vector) -> Point:
        pull = self.decay * weights
        return Point(weights, loss, loss + float(pull @ weights), gradient, gradient + 2 * pull)
