"""Forecasts that cost microseconds: the naive ones, smoothing, and a damped GM(1,1)."""

from collections.abc import Callable

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.forecast import grey_models
from swarmfit.forecast.patterns import seasonal_effects
from swarmfit.forecast.smoothing import DAMPED_GRID, LEVEL_GRID, slope_of, smoothed

RECENT_VALUES, RECENT_SEASONS = 200, 8
GREY_WINDOW, GREY_DAMPING = 8, 0.8


def last_value(values: Vector, horizon: int, season: int = 1) -> Vector:
    return np.resize(values[-season:], horizon)


def drift(values: Vector, horizon: int, season: int = 1) -> Vector:
    slope = (values[-1] - values[0]) / max(len(values) - 1, 1)
    return values[-1] + slope * np.arange(1, horizon + 1)


def mean(values: Vector, horizon: int, season: int = 1) -> Vector:
    return np.full(horizon, values.mean())


def _theta(values: Vector, horizon: int, season: int) -> Vector:
    """Smoothing with half the long-run slope (Assimakopoulos and Nikolopoulos 2000)."""
    line = slope_of(values) / 2 * np.arange(len(values) + horizon)
    return smoothed(values - line[: len(values)], LEVEL_GRID, horizon) + line[len(values) :]


def _damped_grey(values: Vector, horizon: int, season: int) -> Vector:
    y = values[-max(GREY_WINDOW, 3 * season) :]
    if len(y) < grey_models.FEWEST_VALUES or y.min() <= 0:
        return smoothed(values, DAMPED_GRID, horizon)
    none = np.empty((len(y) + horizon, 0))
    solution, _ = grey_models.fit_equation("gm11", "response", y, none)
    # Each step grows by the same factor, so the changes are those of the curve's last step.
    end = grey_models.curve("gm11", "response", solution, y[0], none)[len(y) - 1 :]
    start = smoothed(values, DAMPED_GRID, 1)[0] if season > 1 else y[-1]
    return grey_models.damped(end[0], end[1:], GREY_DAMPING ** (1 / season)) - end[0] + start


RULES: dict[str, Callable[[Vector, int, int], Vector]] = {
    "last value": lambda values, horizon, _: last_value(values, horizon),
    "drift": drift,
    "mean": mean,
    "smoothed level": lambda values, horizon, _: smoothed(values, LEVEL_GRID, horizon),
    "damped trend": lambda values, horizon, _: smoothed(values, DAMPED_GRID, horizon),
    "theta": _theta,
    "damped GM(1,1)": _damped_grey,
}


def rule_forecasts(values: Vector, cycles: tuple[int, ...], horizon: int) -> dict[str, Vector]:
    """Each rule's forecast. The season is taken out of the series first, and put back after."""
    season = max((cycle for cycle in cycles if len(values) >= 3 * cycle), default=(*cycles, 1)[0])
    values = values[-max(RECENT_VALUES, RECENT_SEASONS * season) :]
    count, is_ratio = len(values), values.min() > 0
    effects = seasonal_effects(np.log(values) if is_ratio else values, season)
    effects = np.resize(effects, count + horizon)
    factors, terms = (np.exp(effects), 0 * effects) if is_ratio else (1 + 0 * effects, effects)
    adjusted = (values - terms[:count]) / factors[:count]
    with np.errstate(over="ignore", invalid="ignore"):
        forecasts = {
            name: rule(adjusted, horizon, season) * factors[count:] + terms[count:]
            for name, rule in RULES.items()
        }
    if 1 < season <= count:
        forecasts["last season"] = last_value(values, horizon, season)
    return forecasts
