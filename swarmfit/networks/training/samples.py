"""The rows that a network learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.networks.contract import Network
from swarmfit.networks.derivatives import NetworkLoss

MIXER = np.uint64(0x9E3779B97F4A7C15)
MOST_SINGLE_PRECISION = 1000
MOST_REPEATS = 10  # Larger whole weights, such as populations, say how much a row matters.


def row_keys(X: Matrix, y: Matrix) -> Any:
    keys = np.zeros(len(X), np.uint64)
    for column in (*X.T, *y.T):
        keys ^= (column + 0.0).view(np.uint64)  # The sum is a float, and never -0.
        for _ in range(2):
            keys ^= keys >> np.uint64(32)
            keys *= MIXER
    return keys


def distinct_rows(X: Matrix, y: Matrix) -> tuple[Indices, Indices]:
    """The first index of each distinct row, ordered by hash, and each row's place in that list."""
    return np.unique(row_keys(X, y), return_index=True, return_inverse=True)[1:]


def drawn(fraction: float, fold: int, ranks: Vector, counts: Vector) -> Vector:
    """How many of each count a systematic sample takes, going by rank."""
    order = np.argsort(ranks, kind="stable")
    ends = np.concatenate([[0], np.cumsum(counts[order])])
    taken = np.empty(len(counts))
    taken[order] = np.diff(np.floor(fraction * (ends + fold + 0.5)))
    return taken


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Distinct rows, each with its total weight and the number of times that it was observed.

    Rows that share a number in `groups` stay on one side of a split.
    """

    X: Matrix
    y: Matrix
    weights: Vector
    repeats: Vector
    loss: str
    groups: Indices | None = None

    @classmethod
    def merged(
        cls, X: Matrix, y: Matrix, weights: Vector, loss: str, groups: Indices | None = None
    ) -> Self:
        """In the order of a hash, which is a shuffle that ignores the table's own order."""
        are_counts = weights.max() <= MOST_REPEATS and np.all(weights == np.rint(weights))
        first, kind = distinct_rows(X, y if groups is None else np.column_stack([y, groups]))
        totals = np.bincount(kind, weights / (1 if are_counts else weights.max()))
        repeats = totals if are_counts else np.bincount(kind, weights > 0)
        kept = totals > 0
        rows = first[kept]
        weights, counts = totals[kept].astype(float), repeats[kept].astype(float)
        return cls(
            X[rows], y[rows], weights, counts, loss, None if groups is None else groups[rows]
        )

    def __len__(self) -> int:
        return len(self.X)

    def first(self, rows: int) -> Self:
        return self.take(slice(rows))

    def take(self, rows: Any) -> Self:
        parts = self.X, self.y, self.weights, self.repeats
        X, y, weights, repeats = (part[rows] for part in parts)
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(X, y, weights, repeats, self.loss, groups)

    @property
    def errors(self) -> float:
        """The number of terms in the mean loss, by Kish's formula where their weights differ."""
        shares = self.weights / self.weights.sum()
        rows = 1 / float(shares @ (shares / self.repeats))
        return rows * (1 if self.loss == "cross_entropy" else self.y.shape[1])

    @property
    def precision(self) -> Any:
        """float32 is twice as fast, but only rows that are about scaled suit it."""
        largest = max(max(-part.min(), part.max()) for part in (self.X, self.y))
        return np.float32 if largest < MOST_SINGLE_PRECISION else np.float64

    def split(self, fraction: float, fold: int = 0) -> tuple[Self, Self]:
        """Observations to train on and to validate on. Classes keep their shares in both."""
        classes = self.y @ np.arange(1, self.y.shape[1] + 1) * (self.loss == "cross_entropy")
        if self.groups is None:
            held = drawn(fraction, fold, classes, self.repeats)
        else:
            _, first, group = np.unique(self.groups, return_index=True, return_inverse=True)
            # Groups go by their class, and within it by the hash of their first row.
            ranks = classes[first] * len(self) + first
            held = self.repeats * drawn(fraction, fold, ranks, np.ones(len(first)))[group]
        return self.observed(self.repeats - held), self.observed(held)

    def observed(self, repeats: Vector) -> Self:
        weights = self.weights * repeats / self.repeats
        return replace(self, weights=weights, repeats=repeats).take(repeats > 0)

    def loss_of(self, network: Network, dtype: Any = float, threads: int = 1) -> NetworkLoss:
        shares = self.weights / self.weights.mean()
        return NetworkLoss(network, self.X, self.y, shares, self.loss, dtype, threads)
