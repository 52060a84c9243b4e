"""Exponential smoothing, with its constants taken from a grid by the one-step errors."""

from itertools import product

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel

ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
# Rows of the level's gain, the slope's share of that gain, and the damping.
LEVEL_GRID = np.array([(alpha, 0.0, 0.0) for alpha in ALPHAS])
DAMPED_GRID = np.array(list(product(ALPHAS, (0.0, 0.1, 0.25, 0.5), (0.85, 0.92, 0.98))))
START_VALUES = 10


@kernel
def _smooth(values: Vector, grid: Matrix, level0: float, slope0: float, ends: Matrix) -> None:
    """For each row of the grid: the last level, the last slope and the summed squared error."""
    for row in range(len(grid)):
        alpha, share, damping = grid[row, 0], grid[row, 1], grid[row, 2]
        level, slope, total = level0, slope0, 0.0
        for time in range(len(values)):
            slope *= damping
            error = values[time] - level - slope
            level += slope + alpha * error
            slope += alpha * share * error
            total += error * error
        ends[row, 0], ends[row, 1], ends[row, 2] = level, slope, total


def slope_of(values: Vector) -> float:
    times = np.arange(len(values)) - (len(values) - 1) / 2
    return float(times @ values / (times @ times)) if len(values) > 1 else 0.0


def smoothed(values: Vector, grid: Matrix, horizon: int) -> Vector:
    start = values[:START_VALUES]
    slope = slope_of(start) if grid[0, 2] else 0.0
    level = start.mean() - slope * (len(start) + 1) / 2 if grid[0, 2] else start[:2].mean()
    ends = np.empty_like(grid)
    _smooth(np.array(values), grid, float(level), slope, ends)
    best = ends[:, 2].argmin()
    return ends[best, 0] + ends[best, 1] * np.cumsum(grid[best, 2] ** np.arange(1, horizon + 1))
