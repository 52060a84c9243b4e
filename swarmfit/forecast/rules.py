"""The *rules*: simple forecasts, such as drift and Holt-Winters, from many origins in one call.

The kernels are plain loops, as array expressions would take several times as long to compile.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.forecast.grey_equations import FEWEST_VALUES
from swarmfit.forecast.series.seasons import remove_season
from swarmfit.forecast.series.statistics import mean_of, ranked, slope_of

RULES = (
    # These forecast the series without its season, which is then put back.
    "last value",
    "drift",
    "mean",
    "smoothed level",
    "damped trend",
    "theta",
    "damped GM(1,1)",
    "median drift",
    "autoregression of changes",
    "return to the trend",
    # These see the season.
    "last season",
    "last season with drift",
    "Holt-Winters",
    "Holt-Winters of ratios",
)
ADJUSTED_RULES = RULES.index("last season")

RECENT_VALUES, RECENT_SEASONS = 200, 8
START_VALUES = 10
GREY_WINDOW, GREY_DAMPING = 8, 0.8
MOST_LAGS, ROWS_A_LAG = 25, 12


def _grid(*choices: tuple[float, ...]) -> Matrix:
    """Rows of the level's gain, the slope's share of it, the damping, and the season's gain."""
    return np.array(list(product(*choices))).T.copy()


ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
LEVEL_GRID = _grid(ALPHAS, (0.0,), (0.0,), (0.0,))
DAMPED_GRID = _grid(ALPHAS, (0.0, 0.1, 0.25, 0.5), (0.85, 0.92, 0.98), (0.0,))
GAINS, SEASON_GAINS = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0), (0.0, 0.15, 0.3, 0.5)
SEASONAL_GRID = _grid(GAINS, (0.0, 0.05, 0.2), (0.9,), SEASON_GAINS)
BENDING_GRID = _grid(GAINS, (0.0, 0.05, 0.2, 0.5), (0.98,), (0.0,))  # For sums without a season.


@kernel
def _smooth(
    values: Vector,
    grid: Matrix,
    start: tuple[float, float, float],
    effects: Vector,
    sharpness: float,
    out: Vector,
) -> None:
    """Exponential smoothing, from a `start` of level, slope and a drift that is never damped.

    The grid's forecasts are averaged by their likelihood to the power of `sharpness`; with 0, the
    likeliest is taken.
    """
    count, season, size = len(values), len(effects), grid.shape[1]
    states, drift = np.empty((3 + season, size)), start[2]
    levels, slopes, totals = states[0], states[1], states[2]
    for row in range(size):
        levels[row], slopes[row], totals[row] = start[0], start[1], 1e-300
        for phase in range(season):
            states[3 + phase, row] = effects[phase]
    for time in range(count):
        seasonal, value = states[3 + time % season], values[time] - drift * time
        for row in range(size):
            alpha, slope = grid[0, row], slopes[row] * grid[2, row]
            error = value - levels[row] - slope - seasonal[row]
            levels[row] += slope + alpha * error
            slopes[row] = slope + alpha * grid[1, row] * error
            seasonal[row] += (season > 1) * (1 - alpha) * grid[3, row] * error
            totals[row] += error * error
    best = 0
    for row in range(size):
        if season > 1:  # The first effects came from these values, which flatters a fixed season.
            totals[row] *= 1 - 0.7 * (1 - grid[0, row]) * grid[3, row] * season / count
        if totals[row] < totals[best]:
            best = row
    for step in range(len(out)):
        out[step] = 0.0
    weight_sum = 0.0
    for row in range(size):
        weight = 1.0 if row == best else 0.0
        if sharpness:
            weight = (totals[best] / totals[row]) ** (sharpness * count / 2)
        if weight > 1e-6:
            weight_sum += weight
            for step in range(len(out)):
                slopes[row] *= grid[2, row]
                levels[row] += slopes[row]
                out[step] += weight * (levels[row] + states[3 + (count + step) % season, row])
    for step in range(len(out)):
        out[step] = out[step] / weight_sum + drift * (count + step)


@kernel
def _holt_winters(values: Vector, season: int, grid: Matrix, share: float, out: Vector) -> None:
    """With that `share` of the long-run slope as its drift."""
    rest, effects = np.empty(len(values)), np.empty(season)
    remove_season(values, 1.0, effects, rest)
    drift = share * slope_of(rest)
    _smooth(values, grid, (mean_of(rest[:3]) - drift, 0.0, drift), effects, 0.5, out)


@kernel
def _autoregression(values: Vector, order: int, ridge: float, out: Vector) -> None:
    """Of values about zero, by Yule and Walker's equations and Levinson's recursion."""
    count = len(values)
    table = np.empty((3, order + 1))
    products, weights, earlier = table[0], table[1], table[2]
    for lag in range(order + 1):
        total = 0.0
        for time in range(count - lag):
            total += values[time] * values[time + lag]
        products[lag] = total
    left = products[0] * (1 + ridge / count) + 1e-300
    for lag in range(1, order + 1):
        reflection = products[lag]
        for near in range(1, lag):
            earlier[near] = weights[near]
            reflection -= weights[near] * products[lag - near]
        weights[lag] = reflection / left
        for near in range(1, lag):
            weights[near] -= weights[lag] * earlier[lag - near]
        left *= 1 - weights[lag] * weights[lag]
    for step in range(len(out)):
        total = 0.0
        for lag in range(1, min(order, count + step) + 1):
            total += weights[lag] * (out[step - lag] if lag <= step else values[count + step - lag])
        out[step] = total


@kernel
def _damped_grey(y: Vector, start: float, damping: float, out: Vector) -> None:
    """The changes of GM(1,1)'s curve, each one damped, from `start` on."""
    background, total = np.empty(len(y) - 1), y[0]
    for time in range(1, len(y)):
        background[time - 1] = total + y[time] / 2
        total += y[time]
    centre, product_sum, square_sum = mean_of(background), 0.0, 0.0
    for time in range(1, len(y)):
        product_sum += (background[time - 1] - centre) * y[time]
        square_sum += (background[time - 1] - centre) * (background[time - 1] - centre)
    a = -product_sum / square_sum
    b = mean_of(y[1:]) + a * centre
    last = (b - a * y[0]) * (math.expm1(a) / a if a else 1.0) * math.exp(-a * (len(y) - 1))
    change = last * math.expm1(-a) * damping
    for step in range(len(out)):
        start += change
        out[step], change = start, change * damping * math.exp(-a)


@kernel
def _adjusted_rules(y: Vector, season: int, out: Matrix) -> None:
    count, horizon, none = len(y), out.shape[1], np.empty(1)
    none[0] = 0.0
    work, slope, centre = np.empty(count), slope_of(y), mean_of(y)
    drift, first = (y[-1] - y[0]) / max(count - 1, 1), y[:START_VALUES]
    _smooth(y, LEVEL_GRID, (mean_of(y[:2]), 0.0, 0.0), none, 0.0, out[3])
    early = slope_of(first)
    start = mean_of(first) - early * (len(first) + 1) / 2, early, 0.0
    _smooth(y, DAMPED_GRID, start, none, 0.0, out[4])
    # Theta: smoothing with half the long-run slope (Assimakopoulos and Nikolopoulos 2000).
    start = mean_of(y[:2]) - slope / 4, 0.0, slope / 2
    _smooth(y, LEVEL_GRID, start, none, 0.0, out[5])
    window = y[-max(GREY_WINDOW, 3 * season) :]
    is_grey = len(window) >= FEWEST_VALUES
    for value in window:
        is_grey &= value > 0
    if is_grey:
        _damped_grey(
            window, out[4, 0] if season > 1 else y[-1], GREY_DAMPING ** (1 / season), out[6]
        )

    lag = season if count > season else 1
    for time in range(count - lag):
        work[time] = (y[time + lag] - y[time]) / lag
    changes, usual = work[: count - lag], 0.0
    if len(changes):
        usual = (ranked(changes, (len(changes) - 1) // 2) + ranked(changes, len(changes) // 2)) / 2
    order = min(max(season + 1, count // ROWS_A_LAG), MOST_LAGS)
    for time in range(count):
        work[time] = y[time] - y[time - 1] - drift if time else 0.0
    _autoregression(work, order, 4.0, out[8])
    for time in range(count):
        work[time] = y[time] - centre - slope * (time - (count - 1) / 2)
    _autoregression(work, order, 0.3, out[9])
    for step in range(horizon):
        out[0, step], out[1, step], out[2, step] = y[-1], y[-1] + drift * (step + 1), centre
        out[6, step] = out[6 if is_grey else 4, step]
        out[7, step] = out[3, step] + usual * (step + 1)
        out[8, step] += drift + (out[8, step - 1] if step else y[-1])
        out[9, step] += centre + slope * (step + (count + 1) / 2)


@kernel
def _forecast(values: Vector, origins: Indices, seasons: Indices, out: NDArray[np.float64]) -> None:
    for row in range(len(origins)):
        season, table = seasons[row], out[row]
        y = values[
            max(origins[row] - max(RECENT_VALUES, RECENT_SEASONS * season), 0) : origins[row]
        ]
        count, is_ratio = len(y), True
        for value in y:
            is_ratio &= value > 0
        repeated = season if count >= 2 * season else 1
        scaled, rest, effects = np.empty(count), np.empty(count), np.empty(repeated)
        for time in range(count):
            scaled[time] = math.log(y[time]) if is_ratio else y[time]
        remove_season(scaled, 0.8, effects, rest)
        for time in range(count if is_ratio else 0):
            rest[time] = math.exp(rest[time]) if repeated > 1 else y[time]
        _adjusted_rules(rest, season, table)
        _holt_winters(y, repeated, SEASONAL_GRID if repeated > 1 else BENDING_GRID, 0.7, table[12])
        _holt_winters(scaled, repeated, SEASONAL_GRID, 1.0, table[13])
        drift = table[1, 0] - table[0, 0]
        for step in range(table.shape[1]):
            effect = effects[(count + step) % repeated]
            factor, term = (math.exp(effect), 0.0) if is_ratio else (1.0, effect)
            for rule in range(ADJUSTED_RULES):
                table[rule, step] = table[rule, step] * factor + term
            table[10, step] = y[count - season + step % season] if 1 < season <= count else np.nan
            table[11, step] = table[10, step] + drift * season * (step // season + 1)
            table[13, step] = math.exp(table[13, step]) if is_ratio else table[13, step]


def forecasts_from(
    values: Vector, origins: Indices, seasons: Indices, horizon: int
) -> NDArray[np.float64]:
    """By origin, rule and step. Without a season, the rules that repeat it give NaN."""
    out = np.empty((len(origins), len(RULES), horizon))
    _forecast(np.array(values, float), origins, seasons, out)
    return out


def rule_forecasts(values: Vector, season: int, horizon: int) -> Matrix:
    """A row for each of the `RULES`."""
    return forecasts_from(values, np.array([len(values)]), np.array([season]), horizon)[0]
