"""`AutoForecaster`: naive, grey and network forecasts, weighted by their backtests."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.search import generator
from swarmfit.forecast import backtests
from swarmfit.forecast.backtests import Backtest
from swarmfit.forecast.base import LONGEST_HORIZON, Forecaster, need_values
from swarmfit.forecast.cleaning import without_spikes
from swarmfit.forecast.intervals import interval
from swarmfit.forecast.learners import learners_for
from swarmfit.forecast.past import Past
from swarmfit.forecast.rules import rule_forecasts
from swarmfit.forecast.weighting import LEARNER_PRIOR, PRIORS, blend, weights_from

USUAL_HORIZON = 6


class AutoForecaster(Forecaster):
    """Backtests several forecasters, and joins them with more weight on those that erred less.

    Parameters
    ----------
    horizon
        The steps ahead that the backtests look. By default one season, and at least 6.
    season
        The steps of a season, `None`, or ``"auto"`` to take it from the dates or the values.
    known_ahead
        For how many steps the drivers, or each driver, will be known when forecasting. Beyond
        that the backtests forecast them. By default they are all known.
    optimizer
        Finds the networks' first weights.

    Attributes
    ----------
    weights_, member_errors_
        Each member's weight, and its mean absolute error in the backtests.
    backtest_
        The joined forecasts, each with weights from the errors known at its origin.
    learners_
        The members that were trained, by name.
    """

    _records = (*Forecaster._records, Backtest)

    def __init__(
        self,
        horizon: int | None = None,
        *,
        season: int | str | None = "auto",
        known_ahead: Any = None,
        optimizer: str | None = "hho",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def predict_interval(
        self, horizon: int, X: Any = None, *, level: float = 80, forecast_drivers: bool = False
    ) -> pd.DataFrame:
        """The columns forecast, lower and upper. The limits should hold `level` percent."""
        forecast = np.asarray(self.predict(horizon, X, forecast_drivers=forecast_drivers))
        lower, upper = interval(self.backtest_, self.past_, forecast, level)
        columns = {"forecast": forecast, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, self._future_index(len(forecast)))

    def horizon_for(self, past: Past) -> int:
        if self.horizon is None:
            return max(past.season, USUAL_HORIZON)
        return whole("horizon", self.horizon, most=LONGEST_HORIZON)

    def _learn(self, past: Past) -> None:
        need_values(len(past), 2, "A forecast")
        horizon = min(self.horizon_for(past), len(past))
        origins = backtests.choose_origins(past, horizon)
        known = backtests.steps_known(past, horizon, self.known_ahead)
        seed = int(generator(self.random_state).integers(2**32))
        learners = learners_for(past, origins, self.optimizer, seed)
        tried = self._try_rules(past, origins, horizon)
        self.learners_, calm = {}, _calm(past)
        for name, learner in learners.items():
            with suppress(ValueError):  # A model that does not suit the series is no member.
                test = backtests.replay(learner, calm, origins, horizon, known)
                self.learners_[name] = learner.learn(calm)
                tried[name] = test.predicted
        forecasts = np.array(list(tried.values()))
        # A member that had no forecast at an origin is scored as the last value.
        forecasts = np.where(np.isfinite(forecasts), forecasts, tried["last value"])
        self._weigh(list(tried), forecasts, past, origins)

    def _try_rules(self, past: Past, origins: Indices, horizon: int) -> dict[str, Matrix]:
        tried = {name: np.full((len(origins), horizon), np.nan) for name in PRIORS}
        for row, origin in enumerate(origins):
            for name, forecast in _rules(past.until(origin), horizon).items():
                tried[name][row] = forecast
        return tried

    def _weigh(
        self, names: list[str], forecasts: NDArray[np.float64], past: Past, origins: Indices
    ) -> None:
        """`forecasts` has the axes member, origin and step."""
        horizon = forecasts.shape[2]
        actual = backtests.windows(past.observed, origins, horizon)
        times, misses = origins[:, np.newaxis] + np.arange(horizon), np.abs(forecasts - actual)

        def weights_at(before: Past) -> tuple[Vector, Vector]:
            priors = np.array([PRIORS.get(name, LEARNER_PRIOR) for name in names])
            priors[names.index("last season")] *= before.season > 1
            is_known = (times < len(before)) & ~np.isnan(actual)
            errors = misses[:, is_known].sum(axis=1) / max(is_known.sum(), 1)
            return weights_from(priors, errors, len(np.unique(times[is_known])) / horizon), errors

        joined = np.empty_like(actual)
        for row, before in enumerate(map(past.until, origins)):
            joined[row] = blend(forecasts[:, row], weights_at(before)[0], before.values)
        self.backtest_ = Backtest(origins, actual, joined)
        weights, errors = weights_at(past)
        members = [place for place in np.argsort(-weights, kind="stable") if weights[place] > 0]
        self.weights_ = {names[place]: float(weights[place]) for place in members}
        self.member_errors_ = {names[place]: float(errors[place]) for place in members}

    def _follow(self, past: Past) -> None:
        for learner in self.learners_.values():
            with suppress(ValueError):  # `_ahead` passes over a member that was left behind.
                learner.follow(_calm(past))

    def _ahead(self, past: Past, future: Matrix) -> Vector:
        forecasts = _rules(past, len(future))
        for name, learner in self.learners_.items():
            with suppress(ValueError):
                if len(learner.past_) == len(past):
                    forecasts[name] = learner.ahead(future)
        names = [name for name in self.weights_ if name in forecasts]
        weights = np.array([self.weights_[name] for name in names])
        return blend(np.array([forecasts[name] for name in names]), weights, past.values)


def _calm(past: Past) -> Past:
    """Where there are drivers, they may explain the spikes."""
    return replace(past, drops_spikes=not past.width)


def _rules(past: Past, horizon: int) -> dict[str, Vector]:
    recent = past.values[-max(1000, 8 * max(past.cycles, default=1)) :]
    return rule_forecasts(without_spikes(recent, past.season), past.cycles, horizon)
