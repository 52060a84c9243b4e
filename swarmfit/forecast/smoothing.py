"""Weighting forecasts by their errors, and combining them into one."""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.rules import RULES, rule_forecasts
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.series.seasons import main_season

PRIORS = {
    "last value": 0.3,
    "drift": 1.0,
    "mean": 0.3,
    "smoothed level": 0.25,
    "damped trend": 0.5,
    "theta": 0.7,
    "damped GM(1,1)": 0.25,
    "median drift": 1.5,
    "autoregression of changes": 1.0,
    "return to the trend": 1.5,
    "last season": 1.0,
    "last season with drift": 1.5,
    "Holt-Winters": 1.2,
    "Holt-Winters of ratios": 1.2,
    "regression": 12.0,  # As much as the others together.
}
LEARNER_PRIOR = 1.5
POWER_A_WINDOW, MOST_POWER = 0.8, 8.0
TRIM = 0.15


def weights_from(priors: Matrix, errors: Matrix, windows: Vector) -> Matrix:
    """For each row: each member's prior weight, divided by a power of its mean error.

    A few errors are mostly luck, so the power grows with the horizons that they span.
    """
    ranked = np.sort(errors, axis=1)
    errors = np.maximum(errors, 1e-9 * ranked[:, [errors.shape[1] // 2]] + 1e-300)
    least = np.where(priors > 0, errors, np.inf).min(axis=1, keepdims=True)
    powers = np.minimum(POWER_A_WINDOW * windows, MOST_POWER)[:, np.newaxis]
    weights = priors * np.minimum(least / errors, 1) ** powers
    return weights / weights.sum(axis=1, keepdims=True)


def blend(forecasts: Any, weights: Any, lowest: Any) -> Any:
    """At each step, the weighted mean without the highest and the lowest `TRIM` of the weight.

    `forecasts` are by origin, member and step. A series whose `lowest` value until an origin is
    not negative stays so.
    """
    order = np.argsort(forecasts, axis=1)
    rows, steps = np.arange(len(order))[:, np.newaxis, np.newaxis], np.arange(order.shape[2])
    reached = np.cumsum(weights[rows, order], axis=1)
    kept = np.clip(reached / reached[:, -1:], TRIM, 1 - TRIM) - TRIM
    kept[:, 1:] -= kept[:, :-1].copy()
    ranked = np.where(kept > 0, forecasts[rows, order, steps], 0)
    joined = (ranked * kept).sum(axis=1) / (1 - 2 * TRIM)
    return np.maximum(joined, np.where(lowest >= 0, 0, -np.inf)[:, np.newaxis])


def blend_named(forecasts: dict[str, Vector], weights: dict[str, float], values: Vector) -> Vector:
    """Of the members that have both a weight and a forecast."""
    names = [name for name in weights if name in forecasts and not np.isnan(forecasts[name][0])]
    table, shares = ([[each[name] for name in names]] for each in (forecasts, weights))
    return blend(np.array(table), np.array(shares), values.min(keepdims=True))[0]


def complete_drivers(past: TimeSeries, future: Matrix) -> Matrix:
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
    forecasts = rule_forecasts(known, main_season(cycles, len(known)), horizon)
    return blend_named(dict(zip(RULES, forecasts, strict=True)), PRIORS, known)
