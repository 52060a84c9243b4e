"""What the measured rows say about each outcome at any design, and how surely."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.gaussian import MOST_ROWS, GaussianProcess

LATEST_ROWS = 250  # A long table keeps its last rows, which hold the latest suggestions.
# Suggestions lie where a Gaussian process is most optimistic and least certain. There its own 90%
# intervals covered only 77% of results (on the development half of benchmarks/systems.py), so its
# standard deviation is multiplied by this.
WIDER = 1.8


@dataclass(frozen=True, eq=False)
class Belief:
    """Equally likely Gaussian processes of one outcome, learned from so many `rows`."""

    processes: list[GaussianProcess]
    rows: int

    @classmethod
    def learn(cls, encoding: Encoding, codes: Matrix, y: Vector, rng: np.random.Generator) -> Self:
        earlier, latest = np.split(np.arange(len(y)), [max(len(y) - LATEST_ROWS, 0)])
        rows = np.r_[rng.permutation(earlier)[: MOST_ROWS - LATEST_ROWS], latest]
        return cls(GaussianProcess.plausible(encoding, codes[rows], y[rows], rng), len(rows))

    def predict(self, codes: Matrix) -> tuple[Vector, Vector]:
        """The mean and the standard deviation of the true value."""
        means, deviations = np.stack([each.predict(codes) for each in self.processes], axis=1)
        return means.mean(axis=0), np.sqrt(means.var(axis=0) + np.mean(deviations**2, axis=0))

    def interval(self, codes: Matrix, level: float) -> tuple[Vector, Vector, Vector]:
        """The prediction, and the ends between which a measurement should fall."""
        mean, deviation = self.predict(codes)
        noise = np.mean([each.noise for each in self.processes])
        half = stdtrit(self.rows - 1, 0.5 + level / 200) * np.sqrt((WIDER * deviation) ** 2 + noise)
        return mean, mean - half, mean + half

    def expecting(self, codes: Matrix, is_exact: bool) -> Self:
        """As if these had been measured, and had come out as predicted."""
        return replace(self, processes=[each.expecting(codes, is_exact) for each in self.processes])

    def lessons(self, codes: Matrix, others: Matrix) -> Vector:
        """The share of the variance at `others` that a measurement at each design would remove."""
        shares = []
        for each in self.processes:
            removed = np.square(each.covariances(codes, others)).sum(axis=1)
            left = np.square(each.predict(others)[1]).sum() + 1e-300
            shares.append(removed / (each.predict(codes)[1] ** 2 + each.noise) / left)
        return np.mean(shares, axis=0)
