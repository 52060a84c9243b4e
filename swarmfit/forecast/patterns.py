"""Seasons, trends and proportional growth in a series without gaps."""

import numpy as np
from scipy.signal import correlate

from swarmfit.compiled.arrays import Vector

LONGEST_SEASON, FEWEST_FOR_SEASON = 400, 24
SEASON_PROOF = 3.0  # Standard errors, for a length that was searched for.
SEASON_MEMORY = 0.8  # The weight of a season beside the next.
KPSS_LIMIT = 0.463  # The test's 5% point.


def autocorrelation(values: Vector) -> Vector:
    centred = values - values.mean()
    products = correlate(centred, centred)[len(values) - 1 :]
    return products / products[0] if products[0] > 0 else 0 * products


def find_season(values: Vector) -> tuple[int, ...]:
    """The length of a season that repeats three times or more, if there is one."""
    if len(values) < FEWEST_FOR_SEASON:
        return ()
    changes = np.diff(values[-12 * LONGEST_SEASON :])
    if np.ptp(changes) <= 1e-9 * np.abs(values).max():
        return ()
    likeness = autocorrelation(changes)[: min(len(values) // 3, LONGEST_SEASON) + 2]
    lags = np.arange(2, len(likeness) - 1)
    peaks = lags[(likeness[lags] > likeness[lags - 1]) & (likeness[lags] >= likeness[lags + 1])]
    peaks = peaks[likeness[peaks] > max(0.3, SEASON_PROOF / np.sqrt(len(changes)))]
    if not len(peaks):
        return ()
    # A multiple of the season is as alike as the season itself.
    return (int(peaks[likeness[peaks] > 0.85 * likeness[peaks].max()][0]),)


def seasonal_effects(values: Vector, season: int) -> Vector:
    """What each place in the season adds, place 0 being the first value's.

    Recent seasons count for more, and effects are shrunk by their share of noise.
    """
    if season == 1 or len(values) < 2 * season:
        return np.zeros(season)
    window = np.ones(season) if season % 2 else np.r_[0.5, np.ones(season - 1), 0.5]
    level = np.convolve(values, window / season, "valid")
    places = np.arange(len(level)) + len(window) // 2
    deviations, phases = values[places] - level, places % season
    weights = SEASON_MEMORY ** ((places[-1] - places) // season)
    totals = np.bincount(phases, weights, season)
    effects = np.bincount(phases, weights * deviations, season) / totals
    effects -= effects.mean()
    repeats = totals[0] ** 2 / np.sum(weights[phases == 0] ** 2)
    scatter = np.average((deviations - effects[phases]) ** 2, weights=weights)
    noise = scatter / max(repeats - 1, 0.5)
    signal = np.sum(effects**2) / (season - 1)
    return effects * max(0, 1 - noise / signal) if signal > 0 else effects


def has_trend(values: Vector) -> bool:
    """Whether the level wanders or drifts, by the KPSS test with a long memory."""
    count, centred = len(values), values - values.mean()
    if not np.ptp(values):
        return False
    reach = count // 10 + 1
    weights = 1 - np.arange(1, reach) / reach
    long_run = centred.var() * (1 + 2 * weights @ autocorrelation(values)[1:reach])
    return bool(np.sum(centred.cumsum() ** 2) > KPSS_LIMIT * count**2 * long_run)


def is_proportional(values: Vector, season: int) -> bool:
    """Whether changes are steadier as ratios than as differences, by Box and Cox's likelihood."""
    if values.min() <= 0:
        return False
    logs, lag = np.log(values), season if len(values) >= 3 * season else 1
    ratios, changes = (each[lag:] - each[:-lag] for each in (logs, values))
    return bool(ratios.std() * np.exp(logs[lag:].mean()) < changes.std())
