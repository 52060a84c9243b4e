"""Scaling inputs and targets, from the training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swarmfit.checks import check_numbers
from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector
from swarmfit.networks.training.samples import TrainingSet

WIDE, LEAST_WIDE = 1.5, 100
LEAST_VARIANCE = 0.05  # Directions with less are not stretched all the way by whitening.

OUTPUT_RANGES = {"tanh": (-1.0, 1.0), "logistic": (0.0, 1.0)}
FILLED = 0.8  # Of a squashing function's range. Its very ends need infinite weights.

MOST_KURTOSIS = 4.0  # A normal distribution's is 3.
LEAST_DEVIATION = 1e-12  # Nearer the median than this is at it, but for rounding.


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
        """Check the shapes, as a wrong one would broadcast and change the shape of a table."""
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


def is_wide(table: Floats) -> bool:
    """Whether there are so many more columns than rows that `row_axes` saves time."""
    return table.shape[1] > max(WIDE * len(table), LEAST_WIDE)


def row_axes(table: Floats) -> Matrix:
    """Orthonormal columns that span the rows."""
    return np.linalg.qr(table.T)[0]


def target_scaling(samples: TrainingSet, output_activation: str) -> Scaling:
    """The targets' scaling. Targets within the output function's range are left unscaled."""
    y, standard = samples.y, Scaling.standard(samples.y, samples.weights)
    if output_activation == "relu":
        return Scaling(np.minimum(y.min(axis=0), 0), np.minimum(standard.spread, abs(y).max() or 1))
    if output_activation in OUTPUT_RANGES:
        low, high = OUTPUT_RANGES[output_activation]
        if low <= y.min() and y.max() <= high:
            return Scaling.none(y)
        ends = Scaling.to_range(y)
        stretch = 2 / (FILLED * (high - low))
        return Scaling(
            ends.centre - ends.stretch * stretch * (high + low) / 2, ends.spread * stretch
        )
    if samples.loss == "mse":
        return standard
    # Outliers must not move Huber's corner, which is at one unit of the scaled target.
    centre = np.quantile(y, 0.5, axis=0, weights=samples.weights, method="inverted_cdf")
    spread = np.quantile(abs(y - centre), 0.5, 0, weights=samples.weights, method="inverted_cdf")
    return Scaling(centre, np.where(spread > 1e-6 * standard.spread, spread, standard.spread))


# Compressing the long tails of standardised columns.
#
# No one kernel width suits both a crowded bulk and a few far rows, and beyond the last of those
# rows a wide kernel's predictions run away.


@dataclass(frozen=True, eq=False)
class Tails:
    """Each of `columns` becomes ``after(asinh(before(x)))``: straight in the bulk, then a log."""

    columns: Indices
    before: Scaling
    after: Scaling

    @classmethod
    def of(cls, X: Matrix) -> Self | None:
        """None if no column has a long tail."""
        kurtosis = np.array([np.square(np.square(column)).mean() for column in X.T])
        rare = np.flatnonzero(kurtosis > MOST_KURTOSIS)
        # A column of two values, such as a rare flag, would come out as it went in.
        columns = np.array([index for index in rare if len(np.unique(X[:, index])) > 2], int)
        if not len(columns):
            return None
        long = X[:, columns]
        medians = np.median(long, axis=0)
        spreads = [np.median(gaps[gaps > LEAST_DEVIATION]) for gaps in abs(long - medians).T]
        before = Scaling(medians, np.array(spreads))
        return cls(columns, before, Scaling.standard(np.arcsinh(before.apply(long))))

    def apply(self, X: Matrix) -> Matrix:
        drawn_in = X.copy()
        drawn_in[:, self.columns] = self.after.apply(
            np.arcsinh(self.before.apply(X[:, self.columns]))
        )
        return drawn_in
