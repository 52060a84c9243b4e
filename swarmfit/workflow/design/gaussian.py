"""A Gaussian process on a table's rows, which predicts with an estimate of its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.space import logarithms, spans_decades

MOST_ROWS, MOST_TUNED_ROWS = 1000, 300
MOST_STEPS = 40
MOST_DOUBTED_ROWS = 80  # With more rows, the most probable hyperparameters are enough.
# Hamiltonian Monte Carlo: samples, trajectories for each sample, and steps in each trajectory.
DRAWS, FLIGHTS, LEAPS = 10, 3, 6
JITTER = 1e-6  # Of the signal's variance: the noise of a value that is taken as exact.
# The mean and the deviation of the logarithm of each setting, for a target of unit variance.
# A length is in ranges of an input, and grows with their number (Hvarfner et al. 2024).
LENGTH_PRIOR, SIGNAL_PRIOR, NOISE_PRIOR = (-0.7, 1.0), (0.0, 1.5), (-4.0, 2.5)
LOG_LENGTHS, LOG_SIGNALS, LOG_NOISES = (-3.5, 5.0), (-4.0, 6.0), (-12.0, 1.0)


def matern(distances: Matrix) -> Matrix:
    """The Matérn kernel with smoothness 5/2."""
    scaled = np.sqrt(5) * distances
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


def features_of(encoding: Encoding, codes: Matrix) -> Matrix:
    features, place = encoding.expand(codes), 0
    for column in encoding.columns:
        if spans_decades(column):
            # Over the column's own range, so that its lengths are counted as any other's are.
            stretch = (column.high - column.low) / np.log(column.high / column.low)
            features[:, place] = stretch * logarithms(features[:, place], column)
        place += len(column.stand_ins)
    return features


def tuned(points: Matrix, sources: Indices, y: Vector, rng: np.random.Generator | None) -> Matrix:
    """Rows of settings: a length for each input, and the variances of the signal and the noise.

    They are the most probable ones or, with `rng`, several that are drawn by their probability.
    """
    inputs = sources[-1] + 1
    means, spreads = np.transpose([LENGTH_PRIOR] * inputs + [SIGNAL_PRIOR, NOISE_PRIOR])
    means[:inputs] += np.log(inputs) / 2

    def cost(logs: Vector) -> tuple[float, Vector]:
        scaled, (signal, noise) = points / np.exp(logs[sources]), np.exp(logs[-2:])
        distances = cdist(scaled, scaled)
        shared = signal * matern(distances)
        factor = cho_factor(shared + noise * np.eye(len(y)), check_finite=False)
        inverse = cho_solve(factor, np.eye(len(y)), check_finite=False)
        weights = inverse @ y
        surplus = inverse - np.outer(weights, weights)
        pulls = (
            surplus * (5 / 3 * signal) * (1 + 5**0.5 * distances) * np.exp(-(5**0.5) * distances)
        )
        by_feature = pulls.sum(axis=0) @ scaled**2 - (scaled * (pulls @ scaled)).sum(axis=0)
        variances = np.vdot(surplus, shared) / 2, noise * surplus.trace() / 2
        slopes = np.r_[np.bincount(sources, by_feature), variances]
        gaps = (logs - means) / spreads
        value = y @ weights / 2 + np.log(factor[0].diagonal()).sum() + gaps @ gaps / 2
        return value, slopes + gaps / spreads

    bounds = [LOG_LENGTHS] * inputs + [LOG_SIGNALS, LOG_NOISES]
    options = {"maxfun": MOST_STEPS, "ftol": 1e-4}
    logs = minimize(cost, means, jac=True, bounds=bounds, method="L-BFGS-B", options=options).x
    if rng is None:
        return np.exp([logs])
    return np.exp(drawn(cost, logs, np.transpose(bounds), spreads / np.sqrt(5 + len(y) / 2), rng))


def drawn(
    cost: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    ends: Matrix,
    steps: Vector,
    rng: np.random.Generator,
) -> Matrix:
    """Hamiltonian Monte Carlo on the density ``exp(-cost)``, within `ends`."""
    (value, slopes), points = cost(point), []
    for _ in range(DRAWS * FLIGHTS):
        step, speed = steps * rng.uniform(0.3, 1), rng.normal(size=len(point))
        allowed = value + speed @ speed / 2 + rng.exponential()
        new, new_value, new_slopes = point, value, slopes
        for _ in range(LEAPS):
            speed = speed - step * new_slopes / 2
            new = new + step * speed
            if (new != new.clip(*ends)).any():
                new_value = np.inf
                break
            new_value, new_slopes = cost(new)
            speed = speed - step * new_slopes / 2
        if new_value + speed @ speed / 2 < allowed:
            point, value, slopes = new, new_value, new_slopes
        points.append(point)
    return np.array(points[FLIGHTS - 1 :: FLIGHTS])


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Of one target, on the codes of `encoding`. `signal` and `noise` are variances."""

    encoding: Encoding
    lengths: Vector
    points: Matrix
    mean: float
    signal: float
    noise: float
    root: Matrix  # The inverse of the Cholesky factor of the rows' covariance.
    weights: Vector

    @classmethod
    def learn(cls, encoding: Encoding, codes: Matrix, y: Vector) -> Self:
        return cls.plausible(encoding, codes, y, None)[0]

    @classmethod
    def plausible(
        cls, encoding: Encoding, codes: Matrix, y: Vector, rng: np.random.Generator | None
    ) -> list[Self]:
        """Processes with sampled hyperparameters. On few rows, the best alone is overconfident."""
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
        features, y = features_of(encoding, codes[rows]), y[rows]
        counts = [len(column.feature_names) for column in encoding.columns]
        spans = np.repeat([(each.high - each.low) or 2**0.5 for each in encoding.columns], counts)
        mean, spread = float(y.mean()), float(y.std()) or 1.0
        origin, sources = features.mean(axis=0), np.repeat(np.arange(len(counts)), counts)
        few = slice(MOST_TUNED_ROWS)
        rng = rng if len(y) <= MOST_DOUBTED_ROWS else None
        settings = tuned((features[few] - origin) / spans, sources, (y[few] - mean) / spread, rng)
        processes = []
        for each in settings:
            lengths, (signal, noise) = each[sources] * spans, each[-2:] * spread**2
            points = features / lengths
            covariance = signal * matern(cdist(points, points)) + noise * np.eye(len(y))
            root = solve_triangular(np.linalg.cholesky(covariance), np.eye(len(y)), lower=True)
            weights = root.T @ (root @ (y - mean))
            processes.append(cls(encoding, lengths, points, mean, signal, noise, root, weights))
        return processes

    def _shared(self, codes: Matrix, points: Matrix) -> Matrix:
        return self.signal * matern(cdist(features_of(self.encoding, codes) / self.lengths, points))

    def predict(self, codes: Matrix) -> tuple[Vector, Vector]:
        """The mean, and the standard deviation of the true value, which leaves out the noise."""
        shared = self._shared(codes, self.points)
        explained = np.square(shared @ self.root.T).sum(axis=1)
        return self.mean + shared @ self.weights, np.sqrt((self.signal - explained).clip(0))

    def covariances(self, codes: Matrix, others: Matrix) -> Matrix:
        """Of the true values, given the rows."""
        left, right = (self._shared(each, self.points) @ self.root.T for each in (codes, others))
        return (
            self._shared(codes, features_of(self.encoding, others) / self.lengths) - left @ right.T
        )

    def expecting(self, codes: Matrix, is_exact: bool) -> Self:
        """As if these had been measured, and had come out as predicted."""
        noise = JITTER * self.signal + (0 if is_exact else self.noise)
        own = np.linalg.cholesky(self.covariances(codes, codes) + noise * np.eye(len(codes)))
        corner = solve_triangular(own, np.eye(len(codes)), lower=True)
        side = -corner @ (self._shared(codes, self.points) @ self.root.T) @ self.root
        return replace(
            self,
            points=np.vstack([self.points, features_of(self.encoding, codes) / self.lengths]),
            root=np.block([[self.root, np.zeros(side.T.shape)], [side, corner]]),
            weights=np.r_[self.weights, np.zeros(len(codes))],
        )

    @property
    def error(self) -> float:
        """The leave-one-out RMSE."""
        return float(np.sqrt(np.mean((self.weights / np.square(self.root).sum(axis=0)) ** 2)))
