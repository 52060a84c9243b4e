"""Forecasting the drivers whose future values are not given."""

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.past import Past
from swarmfit.forecast.rules import rule_forecasts
from swarmfit.forecast.weighting import PRIORS, blend


def complete_drivers(past: Past, future: Matrix) -> Matrix:
    """`future` with each NaN forecast from the driver's values before it."""
    future = future.copy()
    for column in np.flatnonzero(np.isnan(future).any(axis=0)):
        values = future[:, column]
        is_gap = np.isnan(values)
        given = int(is_gap.argmax())
        known = np.append(past.drivers[:, column], values[:given])
        values[is_gap] = _continued(known, past.cycles, len(values) - given)[is_gap[given:]]
    return future


def _continued(known: Vector, cycles: tuple[int, ...], horizon: int) -> Vector:
    levels, counts = np.unique(known, return_counts=True)
    if len(levels) <= 2:  # A flag, such as a holiday's, has no values in between.
        return np.full(horizon, levels[counts.argmax()])
    forecasts = rule_forecasts(known, cycles, horizon)
    weights = np.array([PRIORS[name] for name in forecasts])
    return blend(np.array(list(forecasts.values())), weights, known)
