"""Where the training rows are, as a few ellipsoids that do not give the rows away."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.workflow.relations import Relation

MOST_ROWS, MOST_AXES, MOST_CLUSTERS = 2000, 24, 64
ROWS_PER_AXIS, ROWS_PER_CLUSTER, SMALLEST_CLUSTER = 3, 12, 6
LLOYD_STEPS = 5
# A cluster's covariance shrinks towards the pooled one, which counts as this many rows.
POOLED_ROWS = 3
# Noise in standard deviations. On numbers it gives a width to an exact relation, such as shares
# that add up to 100%. On 0/1 features it keeps a rare category from being infinitely far away.
NUMBER_NOISE, FLAG_NOISE = 0.01, 0.3
FOLDS, COVERAGE = 3, 0.98
BATCH_ROWS = 4096
REACHES = 4.0, 3.0, 2.5, 2.0, 1.5, 1.0, 0.5  # In a cluster's standard deviations.
PROBES, PROBE_COVERAGE = 32, 0.9
# A point is near a row if its distance is within this quantile of the rows' nearest-neighbour
# distances, or within `NEAR` standard deviations. The second rule is for designed experiments,
# whose rows can be far closer together than that.
NEIGHBOUR_COVERAGE, NEAR = 0.95, 0.5


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussian clusters on the features' principal axes, as in probabilistic PCA.

    A distance is a squared Mahalanobis distance from one cluster.

    Attributes
    ----------
    origin, scale
        What standardises the features.
    axes
        The leading principal axes of the standardised features, in columns.
    rest
        The variance in each direction that is not among `axes`.
    means, covariances
        Each cluster's, along `axes`.
    """

    origin: Vector
    scale: Vector
    axes: Matrix
    rest: float
    means: Matrix
    covariances: NDArray[np.float64]

    @classmethod
    def learn(cls, rows: Matrix, scale: Vector, noise: Vector) -> tuple[Self, list[Indices]]:
        """The mixture, and the rows of each cluster."""
        origin = rows.mean(axis=0)
        points = (rows - origin) / scale
        count, width = points.shape
        kept = min(width, MOST_AXES, max(count // ROWS_PER_AXIS, 1))
        _, lengths, directions = randomized_svd(points, kept, n_iter=2, random_state=0)
        axes, unexplained = directions.T, max(np.sum(points**2) - np.sum(lengths**2), 0)
        spare = unexplained / max((count - 1 - kept) * (width - kept), 1)

        members = _clusters(along := points @ axes)
        clusters = [along[each] for each in members]
        means = np.array([cluster.mean(axis=0) for cluster in clusters])
        scatters = np.array([_scatter(cluster) for cluster in clusters])
        freedom = np.array([max(len(cluster) - 1, 1) for cluster in clusters]).reshape(-1, 1, 1)
        pooled = scatters.sum(axis=0) / freedom.sum()
        covariances = (scatters + POOLED_ROWS * pooled) / (freedom + POOLED_ROWS)
        covariances += (axes.T * noise**2) @ axes + spare * np.eye(kept)
        rest = float(spare + np.mean(noise**2))
        return cls(origin, scale, axes, rest, means, covariances), members

    def distances(self, features: Matrix) -> Matrix:
        """A row for each row of `features`, with a column for each cluster."""
        along, across = self._projected(features)
        white = (along - self.means[:, np.newaxis]) @ self._whiteners
        return (np.einsum("kij,kij->ki", white, white) + across).T

    def is_within(self, features: Matrix, limit: float) -> NDArray[np.bool_]:
        """Whether each row is within that distance of some cluster."""
        # The clusters overlap, so few rows are left after the first few.
        along, across = self._projected(features)
        left: Indices = np.arange(len(features))
        for mean, whitener in zip(self.means, self._whiteners, strict=True):
            white = (along.take(left, axis=0) - mean) @ whitener
            left = left[np.einsum("ij,ij->i", white, white) + across[left] > limit]
        return np.bincount(left, minlength=len(features)) == 0

    def _projected(self, features: Matrix) -> tuple[Matrix, Vector]:
        """The rows along the axes, and the part of their distance that lies across those."""
        points = (features - self.origin) / self.scale
        along = points @ self.axes
        points -= along @ self.axes.T
        return along, np.einsum("ij,ij->i", points, points) / self.rest

    @cached_property
    def _whiteners(self) -> NDArray[np.float64]:
        return np.linalg.cholesky(np.linalg.inv(self.covariances))

    def expected(self, places: range) -> Matrix:
        """These features' means, with a row for each cluster."""
        return self.means @ self.axes[places].T * self.scale[places] + self.origin[places]

    def given(self, places: range, values: Matrix) -> Self:
        """Each cluster conditioned on its own row of `values` for these features."""
        loadings = self.axes[places]
        across = self.rest * (np.eye(len(places)) - loadings @ loadings.T)
        shared = loadings @ self.covariances
        gains = np.linalg.solve(shared @ loadings.T + across, shared)
        surprises = (values - self.expected(places)) / self.scale[places]
        means = self.means + np.einsum("ki,kij->kj", surprises, gains)
        covariances = self.covariances - shared.transpose(0, 2, 1) @ gains
        return replace(self, means=means, covariances=covariances)

    def probes(self, radii: Vector) -> Self:
        """`PROBES` copies of each cluster, moved by its radius in random directions."""
        count, width = self.means.shape
        steps = np.random.default_rng(0).normal(size=(count, PROBES, width))
        steps *= radii.reshape(-1, 1, 1) / np.linalg.norm(steps, axis=2, keepdims=True)
        means = self.means[:, np.newaxis] + steps @ np.linalg.cholesky(self.covariances).transpose(
            0, 2, 1
        )
        covariances = self.covariances.repeat(PROBES, axis=0)
        return replace(self, means=means.reshape(-1, width), covariances=covariances)


@dataclass(frozen=True, eq=False)
class Region:
    """What a model keeps of its training rows.

    Attributes
    ----------
    limit
        The distance from its nearest cluster within which nearly every new row lies.
    reaches
        How far from each cluster's mean, in its standard deviations, points are still near rows.
        An optimizer would find any void within the much wider `limit`.
    lows, highs
        A row for each cluster, with the range of each target. A classifier's have no columns.
    relations
        The equations between the input columns that all the rows obey.
    """

    mixture: Mixture
    limit: float
    reaches: Vector
    lows: Matrix
    highs: Matrix
    relations: list[Relation] = field(default_factory=list)

    @classmethod
    def learn(cls, features: Matrix, targets: Matrix, groups: Any = None) -> Self:
        """With `groups`, a new row is one of a new group."""
        rows, firsts, places = np.unique(features, axis=0, return_index=True, return_inverse=True)
        scale, noise = _scale_and_noise(rows)
        with one_blas_thread():
            mixture, members = Mixture.learn(rows, scale, noise)
            limit = _limit(rows, scale, noise, None if groups is None else groups[firsts])
            reaches = _reaches(mixture, rows)
        own_targets = [targets[np.isin(places.ravel(), each)] for each in members]
        lows, highs = (
            np.array([end(each, axis=0) for each in own_targets]) for end in (np.min, np.max)
        )
        return cls(mixture, limit, reaches, lows, highs)

    @classmethod
    def from_state(cls, state: dict[str, Any], columns: int) -> Self:
        fields = dict(state)
        relations = [Relation.from_state(each, columns) for each in fields.pop("relations", ())]
        return cls(Mixture(**fields.pop("mixture")), **fields, relations=relations)

    def holds(self, features: Matrix) -> NDArray[np.bool_]:
        """Whether each row resembles some training rows."""
        batches = np.split(features, range(BATCH_ROWS, len(features), BATCH_ROWS))
        with one_blas_thread():
            return np.concatenate([self.mixture.is_within(each, self.limit) for each in batches])


def sampled_rows(count: int) -> Indices:
    """The indices of a sample of rows that is enough for a region. It bounds the time taken."""
    return np.random.default_rng(0).choice(count, min(count, MOST_ROWS), replace=False)


def _limit(rows: Matrix, scale: Vector, noise: Vector, groups: Any) -> float:
    """By cross-validation, as a cluster fits its own rows far better than it fits new ones."""
    if len(rows) < FOLDS:
        return np.inf
    units = np.random.default_rng(0).permutation(len(rows))
    if groups is not None and len(set(groups)) >= FOLDS:
        units = np.unique(groups, return_inverse=True)[1]
    distances = []
    for is_out in units % FOLDS == np.arange(FOLDS)[:, np.newaxis]:
        mixture, _ = Mixture.learn(rows[~is_out], scale, noise)
        distances.append(mixture.distances(rows[is_out]).min(axis=1))
    return float(np.quantile(np.concatenate(distances), COVERAGE, method="higher"))


def _reaches(mixture: Mixture, rows: Matrix) -> Vector:
    """For each cluster, the greatest of `REACHES` at which nearly every probe is near a row."""
    points, is_flag = (rows - mixture.origin) / mixture.scale, _is_flag(rows)
    between = _squared_distances(points, points)
    np.fill_diagonal(between, np.inf)
    near = max(np.quantile(between.min(axis=1), NEIGHBOUR_COVERAGE, method="higher"), NEAR**2)
    reaches = np.full(len(mixture.means), REACHES[0])
    is_open = np.ones(len(reaches), bool)
    for next_reach in REACHES[1:]:
        probes = mixture.probes(reaches).expected(range(rows.shape[1]))[is_open.repeat(PROBES)]
        probes = np.where(is_flag, probes > 0.5, probes.clip(rows.min(axis=0), rows.max(axis=0)))
        gaps = _squared_distances((probes - mixture.origin) / mixture.scale, points).min(axis=1)
        is_open[is_open] = (gaps <= near).reshape(-1, PROBES).mean(axis=1) < PROBE_COVERAGE
        reaches[is_open] = next_reach
    return reaches


def _squared_distances(some: Matrix, others: Matrix) -> Matrix:
    # By a matrix product, which for a wide table is many times faster than SciPy's cdist.
    squares = some @ (-2 * others.T)
    squares += np.sum(others**2, axis=1)
    squares += np.sum(some**2, axis=1, keepdims=True)
    return squares


def _is_flag(rows: Matrix) -> NDArray[np.bool_]:
    return np.all((rows == 0) | (rows == 1), axis=0)


def _scale_and_noise(rows: Matrix) -> tuple[Vector, Vector]:
    """A number's scale ignores a few wild cells. All categories have one scale, however rare."""
    is_flag = _is_flag(rows)
    tamed = np.clip(rows, *np.quantile(rows, [0.01, 0.99], axis=0, method="nearest"))
    varies = [np.ptp(each, axis=0) > 0 for each in (tamed, rows)]
    scale = np.select([is_flag, *varies], [0.5, tamed.std(axis=0), rows.std(axis=0)], 1.0)
    return scale, np.where(is_flag, FLAG_NOISE, NUMBER_NOISE)


def _scatter(points: Matrix) -> Matrix:
    offsets = points - points.mean(axis=0)
    return offsets.T @ offsets


def _clusters(points: Matrix) -> list[Indices]:
    """Bisecting k-means, with no cluster so small that it would reveal single rows."""
    clusters, spreads = [np.arange(len(points))], [1.0]
    while len(clusters) < min(len(points) // ROWS_PER_CLUSTER, MOST_CLUSTERS):
        widest = int(np.argmax(spreads))
        rows, _ = clusters.pop(widest), spreads.pop(widest)
        for half in _halves(points[rows]):
            clusters.append(rows[half])
            can_split = len(half) >= 2 * SMALLEST_CLUSTER
            spreads.append(_scatter(points[rows[half]]).trace() if can_split else -1.0)
    return clusters


def _halves(points: Matrix) -> tuple[Indices, Indices]:
    middle, direction = points.mean(axis=0), np.linalg.eigh(_scatter(points))[1][:, -1]
    for _ in range(LLOYD_STEPS):
        heights = (points - middle) @ direction
        below = int(np.count_nonzero(heights < 0))
        cut = min(max(below, SMALLEST_CLUSTER), len(points) - SMALLEST_CLUSTER)
        order = heights.argsort(kind="stable")
        low, high = points[order[:cut]].mean(axis=0), points[order[cut:]].mean(axis=0)
        middle, direction = (low + high) / 2, high - low
    return order[:cut], order[cut:]
