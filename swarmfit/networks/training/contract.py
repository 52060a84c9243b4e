"""What a trainer is given: a loss to minimise, and a monitor that records and ends its epochs."""

from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.networks.contract import Network
from swarmfit.networks.derivatives import NetworkLoss
from swarmfit.networks.training.samples import TrainingSet

LEAST_SINGLE_PRECISION_LOSS = 1e-4  # Below it, training goes on in float64.

WINDOW = 10  # The epochs over which progress is judged.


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
    if network.is_dense:
        first, *later = layers = network.dense_layers(groups)
        first[:] = np.arange(len(first))[:, np.newaxis]
        for group, layer in enumerate(later, start=len(first)):
            layer[:] = group
        layers[-1][-1] = -1
    return groups.astype(np.int64)


class TrainingLoss:
    """A network's mean loss plus ``sum(decay * weights**2)``."""

    def __init__(
        self, network: Network, samples: TrainingSet, penalty: float, dtype: Any, threads: int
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


@dataclass
class Monitor:
    """Records the epochs and ends training. `weights` are the latest, or the best on `validation`.

    Training has converged when a window of epochs gains less than the share `tolerance`.
    """

    weights: Vector
    epochs: int
    goal: float
    tolerance: float
    cancelled: Event
    validation: NetworkLoss | None = None
    max_fail: int = 0
    curve: list[float] = field(default_factory=list)
    validation_curve: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    last_total: float = np.inf
    best_epoch: int = 0
    reason: str = "converged"

    def forget(self) -> None:
        self.curve, self.validation_curve, self.gains = [], [], []
        self.best_epoch, self.reason = 0, "converged"

    def goes_on(self, point: Point) -> bool:
        """Take note of the start or of an epoch's end, and say whether to run another."""
        if self.cancelled.is_set():
            raise InterruptedError
        epoch, checks = len(self.curve), self.validation_curve
        self.curve.append(point.loss)
        self.gains.append(abs(self.last_total - point.total))
        self.last_total = point.total
        if self.validation is not None:
            checks.append(self.validation.value(point.weights))
        if not checks or checks[-1] <= checks[self.best_epoch]:
            self.weights, self.best_epoch = np.array(point.weights), epoch
        if point.loss <= self.goal:
            self.reason = "goal"
        elif epoch >= self.epochs:
            self.reason = "epochs"
        elif checks and epoch - self.best_epoch >= self.max_fail:
            self.reason = "validation"
        else:
            return not sum(self.gains[-WINDOW:]) < self.tolerance * point.total
        return False
