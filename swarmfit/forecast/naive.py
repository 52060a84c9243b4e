"""`NaiveForecaster`: the forecasts that any model must beat."""

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast import rules
from swarmfit.forecast.base import Forecaster
from swarmfit.forecast.past import Past
from swarmfit.registry import choose

KINDS = {
    "last": rules.last_value,
    "seasonal": rules.last_value,
    "drift": rules.drift,
    "mean": rules.mean,
}


class NaiveForecaster(Forecaster):
    """Repeats the ``"last"`` value or the last season (``"seasonal"``), goes on along the line
    from the first value to the last (``"drift"``), or gives the ``"mean"``. It ignores drivers.

    Where the calendar has a day and a week, the season is the week.
    """

    def __init__(self, kind: str = "last", *, season: int | str | None = "auto") -> None:
        self._store(locals())

    def _learn(self, past: Past) -> None:
        choose("naive forecast", self.kind, KINDS)
        seasons = [cycle for cycle in past.cycles if cycle <= len(past)]
        self.season_ = max(seasons, default=1) if self.kind.lower() == "seasonal" else 1

    def _ahead(self, past: Past, future: Matrix) -> Vector:
        return KINDS[self.kind.lower()](past.values, len(future), self.season_)
