"""Scaling columns, from the training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmfit.checks import check_numbers
from swarmfit.compiled.arrays import Matrix, Vector

LEAST_VARIANCE = 0.05  # Directions with less are not stretched all the way by whitening.


@dataclass(frozen=True, eq=False)
class Scaling:
    """``scaled = (raw - centre) / spread``. A constant column's spread is infinite."""

    centre: Vector
    spread: Vector

    @classmethod
    def none(cls, table: Matrix) -> Self:
        return cls(np.zeros(table.shape[1]), np.ones(table.shape[1]))

    @classmethod
    def to_range(cls, table: Matrix) -> Self:
        """To [-1, 1], as MATLAB's mapminmax does."""
        low, high = table.min(axis=0) / 2, table.max(axis=0) / 2
        # A column that varies only by rounding is constant; stretching it would make noise.
        varies = high - low > 1e-14 * np.maximum(abs(low), abs(high))
        return cls(high + low, np.where(varies, high - low, np.inf))

    @classmethod
    def standard(cls, table: Matrix, weights: Vector | None = None) -> Self:
        """To a mean of 0 and a standard deviation of 1."""
        rough = cls.to_range(table)  # So that no square can overflow.
        shares = np.full(len(table), 1.0) if weights is None else weights
        shares, scaled = shares / shares.sum(), rough.apply(table)
        mean = shares @ scaled
        scaled -= mean
        deviation = np.sqrt(shares @ np.square(scaled, out=scaled))
        spread = np.where(deviation > 1e-14, deviation * rough.stretch, np.inf)
        return cls(rough.undo(mean), spread)

    def check(self, name: str, columns: int) -> None:
        """One of another shape would broadcast, and so change the shape of a table."""
        check_numbers(name, self.centre, (columns,))
        check_numbers(name, self.spread, (columns,))

    def apply(self, table: Matrix) -> Matrix:
        scaled = table - self.centre
        scaled /= self.spread
        return scaled

    @property
    def stretch(self) -> Vector:
        """What `undo` multiplies by: zero for a constant column."""
        return np.where(np.isinf(self.spread), 0.0, self.spread)

    def undo(self, scaled: Matrix) -> Matrix:
        return scaled * self.stretch + self.centre


def whitening(table: Matrix, weights: Vector) -> Matrix:
    """A matrix that decorrelates standardised columns, and keeps their total variance."""
    variances, axes = np.linalg.eigh((table.T * (weights / weights.sum())) @ table)
    variances = np.maximum(variances, 0)
    gains = 1 / np.sqrt(variances + LEAST_VARIANCE)
    gains *= np.sqrt(variances.sum() / (gains**2 @ variances)) if variances.any() else 0
    return (axes * gains) @ axes.T
