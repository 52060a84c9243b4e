"""A problem whose points are a network's hidden weights. Least squares gives the rest."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.routine import EVALUATE, Routine
from swarmfit.engine.problem import Problem
from swarmfit.kernels import projection
from swarmfit.kernels.contract import Network
from swarmfit.kernels.cpu import CpuKernel
from swarmfit.networks.mlp import MLP
from swarmfit.networks.training.samples import Samples

LOGIT = 2.0  # What least squares aims a class's output at, for its own rows.


class HiddenFitness(Problem):
    """The mean squared error with the best output layer (variable projection)."""

    def __init__(self, network: Network, samples: Samples, bound: float) -> None:
        if type(network) is not MLP or network.activations[-1] != "linear" or not network.hidden:
            raise ValueError(
                "hybrid='hidden_layer' needs an 'mlp' network with a hidden layer and a linear "
                "output. Use hybrid='initial_weights'."
            )
        *earlier, self.units = network.hidden
        body = replace(
            network, hidden=tuple(earlier), outputs=self.units, activations=network.activations[:-1]
        )
        super().__init__(np.broadcast_to([-bound, bound], (body.size, 2)), "hidden fitness")
        self.rows: Any = CpuKernel(
            body,
            samples.X,
            LOGIT * (2 * samples.y - 1) if samples.loss == "cross_entropy" else samples.y,
            sample_weight=samples.weights / samples.weights.mean(),
            loss="mse",
            dtype=np.dtype(samples.precision),
            threads=1,
        ).rows
        self.compiled = Routine(
            projection.evaluate, EVALUATE, projection.Projection(rows=self.rows, units=self.units)
        )

    def evaluate(self, points: Matrix, outcomes: Matrix) -> None:
        self.compiled.enter(points, outcomes)

    def routine(self, batch_size: int) -> Routine:
        return self.compiled

    def completed(self, point: Vector) -> Vector:
        """The whole network's weights."""
        known = self.units + 1
        upper = np.zeros((known + self.rows.targets.shape[1],) * 2)
        if not projection.factorise(self.rows, np.array(point), upper):
            raise ValueError("No output layer could be solved for. Use scale=True.")
        return np.append(point, solve_triangular(upper[:known, :known], upper[:known, known:]))
