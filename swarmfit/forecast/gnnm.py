"""The grey neural network model GNNM(1,N): GM(1,N)'s time response, drawn as a network.

Its layers reduce to a closed form in the weights w11 = a and w2i = 2 b_i / a, and those are what
is searched. The exponent is t - 1, so the curve starts at the first value.
"""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.grey_models import accumulate, inverse_accumulate, time_response

A_BOUNDS, WEIGHT_BOUND = (0.01, 4.0), 4.0


def gnnm_response(a: Any, weights: Any, first: float, sums: Any, t: Any) -> Any:
    """The accumulated output at the times `t` (from 1), given the accumulated drivers."""
    pull = np.asarray(sums, float) @ np.asarray(weights, float) * a / 2
    return time_response(a, pull, first, np.asarray(t) - 1)


def gnnm_curves(points: Matrix, first: float, X: Matrix) -> Matrix:
    """A column of values for each row of `points`, which holds a and then the drivers' weights."""
    t = np.arange(1, len(X) + 1)[:, np.newaxis]
    return inverse_accumulate(gnnm_response(points[:, 0], points[:, 1:].T, first, accumulate(X), t))


def gnnm_errors(points: Matrix, y: Vector, X: Matrix) -> Vector:
    return np.mean((gnnm_curves(points, y[0], X) - y[:, np.newaxis])[1:] ** 2, axis=0)


def gnnm_bounds(drivers: int) -> list[tuple[float, float]]:
    """For series that were divided by their largest values."""
    return [A_BOUNDS] + [(-WEIGHT_BOUND, WEIGHT_BOUND)] * drivers
