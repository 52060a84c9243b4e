"""Rolling-origin backtests, and the prediction intervals that follow from their errors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.base import clone

from swarmfit.checks import check_level, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast.base import ENTRIES, LONGEST_HORIZON, Forecaster
from swarmfit.forecast.lag import MANY_ROWS
from swarmfit.forecast.rules import RULES, rule_forecasts
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.series.seasons import has_trend
from swarmfit.forecast.smoothing import complete_drivers
from swarmfit.metrics import percentage_error
from swarmfit.models.docstrings import fill_docstring

FEWEST_BEFORE = 4
MOST_ORIGINS, USUAL_ORIGINS = 120, 24
# A network is trained again once the past has grown by this factor; less often on many rows.
RELEARN_GROWTH, RELEARN_GROWTH_OF_MANY = 1.3, 1.5

USUAL_GROWTH, GROWTH_WINDOWS = 0.7, 1.0
FEWEST_ERRORS = 2
EXTRA_FREEDOM = 1.0
SURE_TAIL = 5  # A quantile is read directly only if this many errors lie beyond it.


@dataclass(frozen=True, eq=False)
class Backtest:
    """The forecasts of a backtest, beside the actual values.

    Attributes
    ----------
    origins
        For each forecast, how many values of the series it started from.
    actual, predicted
        A row for each origin and a column for each step ahead. `actual` is NaN at gaps, at rare
        outliers and beyond the end of the series.
    """

    origins: Indices
    actual: Matrix
    predicted: Matrix

    @property
    def errors(self) -> Matrix:
        """`predicted` minus `actual`."""
        return self.predicted - self.actual

    def scores(self) -> dict[str, float | None]:
        """Score the forecasts over all origins and steps.

        Returns
        -------
        dict
            ``mae``, ``rmse``, and in percent ``mape`` and ``smape``. An undefined score is None.
        """
        is_known = ~np.isnan(self.errors)
        if not is_known.any():
            return dict.fromkeys(("mae", "rmse", "mape", "smape"))
        actual, errors = np.abs(self.actual[is_known]), np.abs(self.errors[is_known])
        sizes = actual + np.abs(self.predicted[is_known])
        return {
            "mae": float(errors.mean()),
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mape": percentage_error(errors, actual),
            "smape": float(200 * np.mean(errors / np.where(sizes > 0, sizes, 1))),
        }


@fill_docstring(**ENTRIES)
def backtest(
    forecaster: Forecaster,
    y: Any,
    X: Any = None,
    *,
    horizon: int,
    origins: Any = None,
    known_ahead: Any = None,
) -> Backtest:
    """Test a forecaster on the past, by forecasting from several earlier points (origins).

    Each forecast is made by a copy of the forecaster that knows only the values before its origin.

    Parameters
    ----------
    forecaster
        Any `Forecaster`. It need not be fitted, and is not changed.
    $series
    horizon
        The number of steps to forecast from each origin.
    origins
        For each forecast, how many values it starts from. By default the origins are spread over
        the end of the series, within its later half.
    $known_ahead

    Returns
    -------
    Backtest
        It has ``origins``, and the arrays ``predicted``, ``actual`` and ``errors``, with a row for
        each origin and a column for each step ahead. ``scores()`` gives a dict of ``mae``,
        ``rmse``, and in percent ``mape`` and ``smape``.

    Examples
    --------
    >>> test = sf.backtest(sf.NaiveForecaster(), [1, 2, 3, 4, 5, 6], horizon=2, origins=[3, 4])
    >>> test.predicted
    array([[3., 3.],
           [4., 4.]])
    >>> test.scores()["mae"]
    1.5
    """
    past, horizon = forecaster.read(y, X), whole("horizon", horizon, most=LONGEST_HORIZON)
    if origins is None:
        return replay(forecaster, past, choose_origins(past, horizon), horizon, known_ahead)
    starts = np.unique([whole("An origin", each, most=len(past) - 1) for each in origins])
    return replay(forecaster, past, starts, horizon, known_ahead)


def choose_origins(past: TimeSeries, horizon: int) -> Indices:
    """Origins within the later half, each a whole number of strides from the end.

    They span a year if they can, as some months are harder to forecast than others.
    """
    count = len(past)
    wanted = max(USUAL_ORIGINS, 3 * horizon, count // 5, int(past.timeline.steps_a_year))
    span = min(wanted, count // 2, count - FEWEST_BEFORE)
    stride = max(1, math.ceil(span / USUAL_ORIGINS))
    if stride > horizon:  # Whole horizons, so that a day ahead always starts at the same hour.
        stride = horizon * math.ceil(span / MOST_ORIGINS / horizon)
    return count - np.arange(stride, span + 1, stride)[::-1]


def steps_known(past: TimeSeries, horizon: int, known_ahead: Any) -> Indices:
    known = np.ravel(horizon if known_ahead is None else known_ahead)
    if len(known) not in (1, past.width):
        raise InputError("known_ahead must be a number of steps, or one for each driver.")
    return np.array([whole("known_ahead", steps, least=0) for steps in known.tolist()], np.int64)


def moments(
    past: TimeSeries, origins: Indices, horizon: int, known_ahead: Any
) -> Iterator[tuple[TimeSeries, Matrix]]:
    """What is known at each origin: the past, and drivers for the steps that can be checked."""
    known = steps_known(past, horizon, known_ahead)
    for origin in origins:
        before, future = past.until(origin), past.observed_drivers[origin : origin + horizon]
        is_known = np.arange(len(future))[:, np.newaxis] < known
        yield before, complete_drivers(before, np.where(is_known, future, np.nan))


def windows(values: Vector, origins: Indices, horizon: int) -> Matrix:
    padded = np.append(values, np.full(horizon, np.nan))
    return padded[origins[:, np.newaxis] + np.arange(horizon)]


class Replay:
    """A copy of a forecaster that is carried through a backtest, from one origin to the next."""

    def __init__(self, forecaster: Forecaster) -> None:
        self.model, self.learned_from = clone(forecaster), 0
        self.failure: InputError | None = None

    def forecast(self, before: TimeSeries, future: Matrix) -> Vector:
        """NaN if the forecaster does not suit what is known so far."""
        growth = RELEARN_GROWTH if self.learned_from < MANY_ROWS else RELEARN_GROWTH_OF_MANY
        try:
            if len(before) >= growth * self.learned_from:
                self.model.learn(before)
                self.learned_from = len(before)
            else:
                self.model.follow(before)
            return self.model.ahead(future)
        except InputError as error:
            self.failure = error
            return np.full(len(future), np.nan)


def replay(
    forecaster: Forecaster, past: TimeSeries, origins: Indices, horizon: int, known_ahead: Any
) -> Backtest:
    """An origin that the forecaster cannot fit gives NaN. If all do, the reason is raised."""
    copy, predicted = Replay(forecaster), np.full((len(origins), horizon), np.nan)
    for row, (before, future) in enumerate(moments(past, origins, horizon, known_ahead)):
        predicted[row, : len(future)] = copy.forecast(before, future)
    if copy.failure and np.isnan(predicted).all():
        raise copy.failure
    return Backtest(origins, windows(past.scored, origins, horizon), predicted)


def interval(
    test: Backtest, past: TimeSeries, forecast: Vector, level: float
) -> tuple[Vector, Vector]:
    """Limits that should hold `level` percent of the values; NaN if the backtest is too short.

    Errors are taken to grow as a power of the step, so all steps share one quantile and a step
    beyond the backtest's has one too. Few errors widen it, as Student's t does.
    """
    share = check_level(level) / 100
    sizes = _sizes(past, np.append(test.origins, len(past)))
    times = test.origins[:, np.newaxis] + np.arange(test.errors.shape[1])
    ahead = len(past) + np.arange(len(forecast))
    errors = np.abs(test.errors) / sizes[:-1, np.newaxis] / _peaks(past, times)
    rows, columns = np.nonzero(~np.isnan(errors))
    if len(rows) < FEWEST_ERRORS:
        return np.full(len(forecast), np.nan), np.full(len(forecast), np.nan)
    errors, steps = errors[rows, columns], columns + 1
    # Errors for the same time, or from the same origin, are not separate evidence.
    windows = len(np.unique(test.origins[rows] + columns)) / steps.mean()
    growth = _growth(errors, steps, windows)
    read_at = min(share, max(0.8, 1 - SURE_TAIL / len(errors)))
    ranks = np.arange(len(errors))
    width = np.interp(read_at * ranks[-1], ranks, np.sort(errors / steps**growth))
    width *= stdtrit(windows + EXTRA_FREEDOM, (1 + share) / 2) / ndtri((1 + read_at) / 2)
    widths = width * sizes[-1] * np.arange(1, len(forecast) + 1) ** growth * _peaks(past, ahead)
    paths = [forecast, *_both_levels(past, ahead)]
    lower, upper = np.min(paths, axis=0) - widths, np.max(paths, axis=0) + widths
    if past.values.min() >= 0:
        lower = np.maximum(lower, np.minimum(forecast, 0))
    return lower, upper


def _both_levels(past: TimeSeries, ahead: Indices) -> list[Vector]:
    """If the last values are in doubt: the series going on as before, and from their level."""
    found = past.outliers
    if not found.doubtful:
        return []
    mended = found.mended
    path = rule_forecasts(mended, past.main_season, len(ahead))[RULES.index("damped trend")]
    path = past.with_dates(path, ahead)
    last = np.flatnonzero(~np.isnan(past.observed))[-1:]
    seen, expected = past.observed[last], past.with_dates(mended[last], last)
    return [path, path + seen - expected, path * (seen / expected if mended.min() > 0 else 1)]


def _peaks(past: TimeSeries, positions: Indices) -> Vector:
    """On a date that raises the series, errors rise with it."""
    return np.maximum(past.date_factors(positions.ravel()), 1).reshape(positions.shape)


def _sizes(past: TimeSeries, origins: np.ndarray) -> Vector:
    """What errors are proportional to: the recent level of a positive series with a trend."""
    values, span = past.values, max(past.season, 3)
    if values.min() <= 0 or not has_trend(values):
        return np.ones(len(origins))
    starts, sums = np.maximum(origins - span, 0), np.append(0, values.cumsum())
    return (sums[origins] - sums[starts]) / (origins - starts)


def _growth(errors: Vector, steps: np.ndarray, windows: float) -> float:
    counts = np.bincount(steps)
    means = np.bincount(steps, errors) / np.maximum(counts, 1)
    seen = np.flatnonzero(means)
    if len(seen) < 2:
        return USUAL_GROWTH
    logs = np.log(seen)
    pulls = counts[seen] * (logs - logs @ counts[seen] / counts[seen].sum())
    slope = min(max(pulls @ np.log(means[seen]) / (pulls @ logs), 0), 1.2)
    return float((slope * windows + USUAL_GROWTH * GROWTH_WINDOWS) / (windows + GROWTH_WINDOWS))
