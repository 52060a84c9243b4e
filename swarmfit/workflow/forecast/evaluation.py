"""Fitting a forecaster to a table's series, backtesting it, and forecasting with intervals."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.checks import check_level
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast import AutoForecaster, Backtest, Forecaster, NaiveForecaster
from swarmfit.forecast.backtests import choose_origins, interval, replay
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.series.timeline import Timeline
from swarmfit.forecast.smoothing import complete_drivers
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecast.series import TableSeries

FEW_ORIGINS = 5
SAME_ERROR = 0.005  # Errors that differ by a smaller share count as equal.

SCORE_TITLES = ("MAE", "RMSE", "MAPE, %", "sMAPE, %")  # In the order of `Backtest.scores`.


@dataclass(frozen=True, eq=False)
class ForecastResult:
    """`backtests` has the model's under `title`, and then the naive ones over the same values.

    `drivers` are those of the forecast, and `guessed` names the ones that were forecast.
    """

    series: TableSeries
    title: str
    model: Forecaster
    forecast: Vector
    lower: Vector
    upper: Vector
    level: float
    drivers: Matrix
    guessed: list[str]
    backtests: dict[str, Backtest]
    description: dict[str, str]
    notes: list[str]

    @property
    def horizon(self) -> int:
        return len(self.forecast)

    @property
    def times(self) -> list[str]:
        past = self.series.past
        return list(_run_of_times(past.timeline, len(past), len(past) + len(self.forecast), True))

    @property
    def backtest(self) -> Backtest:
        return self.backtests[self.title]

    @property
    def verdict(self) -> str:
        errors = {name: test.scores()["mae"] or 0.0 for name, test in self.backtests.items()}
        own, origins = errors.pop(self.title), len(self.backtest.origins)
        if not origins:
            return "The series is too short for a backtest."
        rival = min(errors, key=errors.__getitem__)
        start = f"In forecasts from {counted(origins, 'earlier time')}, the mean absolute error was"
        if np.isclose(own, errors[rival], rtol=SAME_ERROR, atol=1e-9 * np.abs(self.forecast).max()):
            return f"{start} the same as that of the {rival.lower()}."
        if own < errors[rival]:
            return f"{start} {1 - own / errors[rival]:.0%} below that of the {rival.lower()}."
        return (
            f"{start} higher than that of the {rival.lower()}, so expect no gain over repeating it."
        )


def look_ahead(
    series: TableSeries, model: Forecaster, title: str, horizon: int | None, level: float = 80
) -> ForecastResult:
    """Without a `horizon`: the table's future rows, or else the default of `AutoForecaster`."""
    past, level = model.treat(series.past), check_level(level)
    horizon = horizon or len(series.future) or AutoForecaster().horizon_for(past)
    model.set_params(**settings_for(model, series, horizon)).learn(past)
    return result_of(series, model, title, horizon, level)


def settings_for(model: Forecaster, series: TableSeries, horizon: int) -> dict[str, Any]:
    """What a model that backtests itself must know before it learns."""
    if not isinstance(model, AutoForecaster):
        return {}
    return {"horizon": horizon, "known_ahead": _future_drivers(series, horizon)[1].tolist()}


def _future_drivers(series: TableSeries, horizon: int) -> tuple[Matrix, Indices]:
    """The future drivers, and for how many steps each is known. A backtest may use no more."""
    given = np.full((horizon, series.past.width), np.nan)
    given[: len(series.future)] = series.future[:horizon]
    return given, np.isfinite(given).cumprod(axis=0).sum(axis=0)


def result_of(
    series: TableSeries, model: Forecaster, title: str, horizon: int, level: float
) -> ForecastResult:
    """For a model that has learned the series, or has followed it."""
    past, (given, known) = model.past_, _future_drivers(series, horizon)
    if isinstance(model, AutoForecaster):
        test = model.backtest_
    else:
        test = _backtest(model, past, min(horizon, len(past)), known)
    drivers = complete_drivers(past, given)
    forecast = model.ahead(drivers)
    lower, upper = interval(test, past, forecast, level)
    guessed = [name for name, steps in zip(series.drivers, known, strict=True) if steps < horizon]
    notes = [*model.notes_, *model.outlier_notes(), *_notes(series, test, guessed, horizon)]
    notes = list(dict.fromkeys(notes))
    if np.isnan(lower).any():
        notes.append("There are no intervals, as the series is too short for a backtest.")
    backtests = {title: test} | _naive_backtests(past, test)
    found = model, forecast, lower, upper, level, drivers, guessed, backtests
    return ForecastResult(series, title, *found, model.describe(), notes)


def _backtest(model: Forecaster, past: TimeSeries, horizon: int, known: np.ndarray) -> Backtest:
    """Only the origins from which the model could forecast, which may be none."""
    try:
        test = replay(model, past, choose_origins(past, horizon), horizon, known)
    except InputError:  # The whole series could be fitted, so its start was too short.
        return Backtest(np.empty(0, np.int64), np.empty((0, horizon)), np.empty((0, horizon)))
    made = np.isfinite(test.predicted[:, 0])
    return Backtest(test.origins[made], test.actual[made], test.predicted[made])


def _naive_backtests(past: TimeSeries, test: Backtest) -> dict[str, Backtest]:
    kinds = {"Last value": "last"} | ({"Last season": "seasonal"} if past.season > 1 else {})
    alone, horizon = past.without_outliers().without_drivers(), test.actual.shape[1]
    return {
        name: Backtest(test.origins, test.actual, _repeated(alone, kind, test.origins, horizon))
        for name, kind in kinds.items()
    }


def _repeated(past: TimeSeries, kind: str, origins: Indices, horizon: int) -> Matrix:
    """What `NaiveForecaster` says at each origin. Without gaps, that can be looked up."""
    finds_season = kind == "seasonal" and past.timeline.unit == "number" and not past.stated_season
    if finds_season or np.isnan(past.observed).any():
        return replay(NaiveForecaster(kind), past, origins, horizon, None).predicted
    starts, cycles = origins[:, np.newaxis], np.array([1, *past.cycles * (kind == "seasonal")])
    seasons = np.where(cycles <= starts, cycles, 1).max(axis=1, keepdims=True)
    steps = np.arange(horizon)
    repeated = past.observed[starts - seasons + steps % seasons]
    return np.where(starts + steps < len(past), repeated, np.nan)


def _notes(series: TableSeries, test: Backtest, guessed: list[str], horizon: int) -> list[str]:
    notes = []
    if guessed:
        notes.append(
            f"The table lacks future values of {listed(guessed)}, so they were forecast, in the "
            f"backtest too. To state them, add rows with the drivers and no {series.target!r}; to "
            "do without, give --drivers none."
        )
    if len(series.future) > horizon:
        notes.append(
            f"Only {horizon} of the table's {len(series.future)} future rows are forecast."
        )
    reached = int(np.isfinite(test.errors).any(axis=0).sum())
    if 0 < reached < horizon:
        notes.append(
            f"The backtest reaches {counted(reached, 'step')} ahead. Later forecasts are "
            "untested, and their intervals are extrapolated from its errors."
        )
    if 0 < len(test.origins) < FEW_ORIGINS:
        notes.append("The backtest has so few forecasts that its scores and intervals are rough.")
    return notes


def forecast_frame(result: ForecastResult) -> pd.DataFrame:
    return pd.DataFrame(forecast_columns(result, as_text=False))


def backtest_frame(result: ForecastResult) -> pd.DataFrame:
    return pd.DataFrame(backtest_columns(result, as_text=False))


def forecast_columns(result: ForecastResult, as_text: bool) -> dict[str, Any]:
    """The times, the forecast and its limits, and the drivers that it rests on."""
    past = result.series.past
    times = _run_of_times(past.timeline, len(past), len(past) + len(result.forecast), as_text)
    own = {"forecast": result.forecast, "lower": result.lower, "upper": result.upper}
    columns = {result.series.time_name: times} | own
    names = [f"{name}_2" if name in columns else name for name in result.series.drivers]
    return columns | dict(zip(names, result.drivers.T, strict=True))


def backtest_columns(result: ForecastResult, as_text: bool) -> dict[str, Any]:
    """A row for each forecast that could be checked."""
    test, past = result.backtest, result.series.past
    rows, steps = np.nonzero(np.isfinite(test.errors))
    first = int(test.origins.min(initial=len(past))) - 1
    times = _run_of_times(past.timeline, first, len(past), as_text)
    columns = {
        "last_known": times[test.origins[rows] - 1 - first],
        "steps_ahead": steps + 1,
        result.series.time_name: times[test.origins[rows] + steps - first],
        "actual": test.actual[rows, steps],
    }
    return columns | {
        key: each.predicted[rows, steps]
        for key, each in keyed(result.backtests, result.title).items()
    }


@lru_cache(maxsize=256)  # The series of a table mostly share their times.
def _run_of_times(line: Timeline, start: int, stop: int, as_text: bool) -> pd.Index:
    positions = np.arange(start, stop)
    return pd.Index(line.labels(positions), object) if as_text else line.index(positions)


def forecast_record(result: ForecastResult, model: str) -> dict[str, Any]:
    series = result.series
    numbers = {"forecast": result.forecast, "lower": result.lower, "upper": result.upper}
    return {
        "reading": series.reading,
        "target": series.target,
        "time_columns": series.time_columns,
        "frequency": series.past.timeline.frequency,
        "drivers": series.drivers,
        "forecast_drivers": result.guessed,
        "model": {"name": model} | {key.lower(): text for key, text in result.description.items()},
        "level": result.level,
        "times": result.times,
        **{
            name: [None if np.isnan(each) else each for each in values.tolist()]
            for name, values in numbers.items()
        },
        "backtest": {"origins": len(result.backtest.origins)}
        | {key: test.scores() for key, test in keyed(result.backtests, result.title).items()},
        "notes": [*series.notes, *result.notes],
    }


def keyed(backtests: dict[str, Backtest], title: str) -> dict[str, Backtest]:
    """The backtests under the names that files give them."""
    return {
        "model" if name == title else name.lower().replace(" ", "_"): test
        for name, test in backtests.items()
    }
