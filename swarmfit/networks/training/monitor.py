"""What every trainer shares: the record of its epochs, and the rules that end them."""

from dataclasses import dataclass, field
from threading import Event

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.kernels.derivatives import Loss
from swarmfit.networks.training.objective import Point

WINDOW = 10  # The epochs over which progress is judged.


@dataclass
class Monitor:
    """`weights` are the latest shown, or with `validation` rows, those that did best there.

    Training has converged when a window of epochs gains less than the share `tolerance`.
    """

    weights: Vector
    epochs: int
    goal: float
    tolerance: float
    cancelled: Event
    validation: Loss | None = None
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
