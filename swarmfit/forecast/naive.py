"""`NaiveForecaster`: the forecasts that any model must beat."""

import numpy as np

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.base import ENTRIES, Forecaster, named
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.models.docstrings import fill_docstring


def _repeated(values: Vector, horizon: int, season: int) -> Vector:
    return np.resize(values[-season:], horizon)


def _drift(values: Vector, horizon: int, season: int) -> Vector:
    slope = (values[-1] - values[0]) / max(len(values) - 1, 1)
    return values[-1] + slope * np.arange(1, horizon + 1)


def _mean(values: Vector, horizon: int, season: int) -> Vector:
    return np.full(horizon, values.mean())


KINDS = {"last": _repeated, "seasonal": _repeated, "drift": _drift, "mean": _mean}


@fill_docstring(**ENTRIES)
class NaiveForecaster(Forecaster):
    """The simple forecasts that any model should beat. It ignores drivers, and keeps outliers.

    Parameters
    ----------
    kind
        ``"last"`` repeats the last value, and ``"mean"`` the mean. ``"drift"`` continues the line
        from the first value to the last. ``"seasonal"`` repeats the last season, which is the week
        for a series with both a daily and a weekly cycle.
    $season

    Attributes
    ----------
    season_
        The length of the season that is repeated. It is 1 unless `kind` is ``"seasonal"``.
    $notes

    Examples
    --------
    >>> sf.NaiveForecaster("drift").fit([1, 2, 3, 4]).predict(2)
    array([5., 6.])
    >>> sf.NaiveForecaster("seasonal", season=3).fit([1, 2, 3, 2, 3, 4]).predict(4)
    array([2., 3., 4., 2.])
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
            f"The naive forecast uses values far from their neighbours: {named(past, used)}. "
            "The other models ignore them."
        ]

    def _learn(self, past: TimeSeries) -> None:
        choose("naive forecast", self.kind, KINDS)
        seasons = [cycle for cycle in past.cycles if cycle <= len(past)]
        self.season_ = max(seasons, default=1) if self.kind.lower() == "seasonal" else 1

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        return KINDS[self.kind.lower()](past.values, len(future), self.season_)
