"""Telling gross outliers, such as 1e6 typed among values near 1, from real long tails.

An outlier lies beyond a gap that its column's own tail cannot explain. This needs only NumPy.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from swarmfit.compiled.arrays import Matrix, Vector

LEAST_CELLS = 8  # Fewer do not show what is usual.
# How many times as far from the median an outlier is as the next value. The first ratio is always
# needed, and the second is always enough, whatever the tail.
LEAST_GAP, SURE_GAP = 4.0, 1000.0
FALSE_ALARMS = 0.01  # The chance of such a gap in a power-law tail. Lighter tails have far less.
TAIL_SHARE = 0.2
AGREEMENT = 2.0  # A far target is explained by a prediction that is within this factor.
FEW_ROWS, FEW_SHARE = 3, 0.03


def wild_cells(values: Matrix) -> NDArray[np.bool_]:
    """Which cells of a table are outliers, judged by their columns alone. NaN is never one.

    >>> column = np.r_[np.linspace(0, 2, 30), 1e6]
    >>> np.argwhere(wild_cells(column[:, np.newaxis])).tolist()
    [[30, 0]]
    """
    wild = np.zeros(values.shape, bool)
    if len(values) <= LEAST_CELLS:
        return wild
    # Halved, so that no difference overflows.
    ordered = np.where(np.isfinite(values), values, np.nan) / 2
    ordered.sort(axis=0)
    counts, columns = (~np.isnan(ordered)).sum(axis=0), np.arange(values.shape[1])
    most = most_slips(counts)
    whole, inner = (ordered[counts - 1 - end, columns] - ordered[end, columns] for end in (0, most))
    for column in np.flatnonzero(whole / 2 > inner):
        known = ordered[: counts[column], column]
        median = known[len(known) // 2]
        reach = honest_reach(abs(known - median), most[column])
        wild[:, column] = abs(values[:, column] / 2 - median) > reach
    return wild


def most_slips(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """The most outliers in a column. If more values are extreme, they are taken to be real."""
    return np.minimum(np.maximum(3, np.sqrt(cells) / 2), cells / LEAST_CELLS).astype(np.int64)


def honest_reach(distances: Vector, most: int) -> float:
    """The largest of these distances from the median that is not an outlier's.

    In a power-law tail the gaps between the logarithms are exponential, with a mean that Hill's
    estimator gives. So a gap's ratio to that estimate has an F distribution.
    """
    # Cells at the median, such as the zeros of rare counts, say nothing of the tail.
    falling = np.sort(distances[distances > 0])[::-1]
    most = min(most, len(falling) - 2)
    if most < 1:
        return np.inf
    logs = np.log(falling + falling[(len(falling) + most) // 2])
    gaps = logs[:most] - logs[1 : most + 1]
    for slips in np.flatnonzero(gaps > np.log(LEAST_GAP))[::-1] + 1:
        rest = logs[slips:]
        tail = min(max(LEAST_CELLS, int(TAIL_SHARE * len(rest))), len(rest) - 1)
        bar = (rest[:tail].mean() - rest[tail]) * tail * (FALSE_ALARMS ** (-1 / tail) - 1)
        # Where few cells differ from the median, their sizes may be anything.
        is_sparse = len(rest) < LEAST_CELLS and len(falling) < len(distances) / 2
        if gaps[slips - 1] > (np.log(SURE_GAP) if is_sparse else min(bar, np.log(SURE_GAP))):
            return float(falling[slips])
    return np.inf


def ordinary_rows(errors: Vector) -> NDArray[np.bool_]:
    """All but the few held-out rows with the largest errors.

    In a long tail those lie beyond the training rows, and their errors outweigh all the others.
    """
    few = min(max(FEW_ROWS, int(FEW_SHARE * len(errors))), len(errors) // 4)
    return errors <= np.sort(errors)[-1 - few]


def wild_rows(X: Matrix, y: Matrix | None = None) -> NDArray[np.bool_]:
    """Rows with an outlier, except those whose extreme target is explained by their inputs.

    `y` has a column for each numeric target. All the values are finite.
    """
    wild = np.asarray(wild_cells(X).any(axis=1))
    if y is None:
        return wild
    wild_targets = wild_cells(y)
    wild |= wild_targets.any(axis=1)
    if not wild.any() or (~wild).sum() < LEAST_CELLS:
        return np.zeros_like(wild)
    median = np.median(y[~wild], axis=0)
    is_far = (y[wild] > y[~wild].max(axis=0)) | (y[wild] < y[~wild].min(axis=0))
    with np.errstate(all="ignore"):
        shares = (np.array(extrapolations(X, y, wild)) - median) / (y[wild] - median)
    explained = is_far & ((shares > 1 / AGREEMENT) & (shares < AGREEMENT)).any(axis=0)
    wild[wild] = ~explained.any(axis=1) | (wild_targets[wild] & ~explained).any(axis=1)
    return wild


def extrapolations(X: Matrix, y: Matrix, wild: NDArray[np.bool_]) -> list[Matrix]:
    """Predict the `wild` rows by linear, power-law and exponential fits, and by the nearest row."""

    def plane(inputs: Matrix, targets: Matrix) -> Matrix:
        usual = inputs[~wild]
        design = (inputs - usual.mean(axis=0)) / np.where(span := np.ptp(usual, axis=0), span, 1)
        design = np.column_stack([design, np.ones(len(design))])
        return design[wild] @ np.linalg.lstsq(design[~wild], targets[~wild])[0]

    def logged(table: Matrix) -> Matrix:
        return np.log(table, out=table.copy(), where=(table > 0).all(axis=0))

    scaled = X / np.where(size := abs(X).max(axis=0), size, 1)
    scaled /= np.where(spread := scaled.std(axis=0), spread, 1)
    nearest = []
    for row in np.flatnonzero(wild):
        distances = np.square(scaled - scaled[row]).sum(axis=1)
        distances[row] = np.inf
        nearest.append(distances.argmin())
    laws = [np.exp(plane(inputs, logged(y))) for inputs in (logged(X), X)]
    is_positive = (y > 0).all(axis=0)
    return [plane(X, y), y[nearest], *(np.where(is_positive, law, np.nan) for law in laws)]
