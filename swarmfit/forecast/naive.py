"""`NaiveForecaster`: the forecasts that any model must beat."""

import numpy as np

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.base import Forecaster, named
from swarmfit.forecast.series.past import TimeSeries


def _repeated(values: Vector, horizon: int, season: int) -> Vector:
    return np.resize(values[-season:], horizon)


def _drift(values: Vector, horizon: int, season: int) -> Vector:
    slope = (values[-1] - values[0]) / max(len(values) - 1, 1)
    return values[-1] + slope * np.arange(1, horizon + 1)


def _mean(values: Vector, horizon: int, season: int) -> Vector:
    return np.full(horizon, values.mean())


KINDS = {"last": _repeated, "seasonal": _repeated, "drift": _drift, "mean": _mean}


class NaiveForecaster(Forecaster):
    """Repeats the ``"last"`` value or the last season (``"seasonal"``), goes on along the line
    from the first value to the last (``"drift"``), or gives the ``"mean"``. It ignores drivers.

    Where the calendar has a day and a week, the season is the week. As a yardstick it takes
    the values as they are, outliers too.
    """

    def __init__(self, kind: str = "last", *, season: int | str | None = "auto") -> None:
        self._store(locals())

    def treat(self, past: TimeSeries) -> TimeSeries:
        return past.treated(skips_outliers=False, adjusts_dates=False)

    def outlier_notes(self, since: int = 0) -> list[str]:
        past = self.past_.treated(skips_outliers=True, adjusts_dates=True)
        first = 0 if self.kind.lower() == "mean" else len(past) - self.season_
        used = np.flatnonzero(past.outliers.is_skipped)
        if not len(used := used[used >= max(first, since)]):
            return []
        return [
            f"The naive forecast rests on values far from their neighbours: {named(past, used)}. "
            "The other models pass over them."
        ]

    def _learn(self, past: TimeSeries) -> None:
        choose("naive forecast", self.kind, KINDS)
        seasons = [cycle for cycle in past.cycles if cycle <= len(past)]
        self.season_ = max(seasons, default=1) if self.kind.lower() == "seasonal" else 1

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        return KINDS[self.kind.lower()](past.values, len(future), self.season_)
