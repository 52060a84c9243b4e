"""`AutoForecaster`: naive, grey and network forecasts, weighted by their backtests."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.search import generator
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError
from swarmfit.forecast import backtests
from swarmfit.forecast.backtests import Backtest, Replay, interval
from swarmfit.forecast.base import ENTRIES, LONGEST_HORIZON, Forecaster, need_values
from swarmfit.forecast.drivers import DriverEffect
from swarmfit.forecast.grey import GreyForecaster
from swarmfit.forecast.grey_bp import GreyBPForecaster
from swarmfit.forecast.lag import LagForecaster
from swarmfit.forecast.members import rules_at, try_members
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.series.seasons import has_trend
from swarmfit.forecast.shared import SharedNetwork
from swarmfit.forecast.smoothing import PRIORS, blend_named
from swarmfit.models.bp import BPRegressor
from swarmfit.models.docstrings import fill_docstring

# Values before the first origin.
FEWEST_FOR_NETWORK, FEWEST_SWINGING, FEWEST_WITH_DRIVERS = 300, 40, 6
LONGEST_GREY = 60
USUAL_HORIZON = 6


@fill_docstring(**ENTRIES)
class AutoForecaster(Forecaster):
    """The default forecaster: a weighted combination of several models.

    It backtests naive, smoothing, grey and network forecasts, and gives more weight to those with
    smaller errors. The same backtest calibrates `predict_interval`.

    Parameters
    ----------
    horizon
        How many steps ahead the backtest forecasts. Set it to the horizon that you will ask for.
        The default is one season, and at least 6.
    $season
    $known_ahead
    optimizer
        The name of the optimizer that finds the networks' starting weights, or None.
    $drop_outliers
    $random_state

    Attributes
    ----------
    weights_, member_errors_
        By name, each member's weight, and its mean absolute error in the backtest.
    backtest_
        The backtest of the combined forecast, in the form that `backtest` returns. Each origin uses
        weights from the errors that were known at that time.
    learners_
        The members that need training, such as the lag network, by name.
    effect_
        The regression of the series on its drivers, or None if it found no effect. The simple
        members forecast what this regression leaves.
    shared_, shared_weight_
        Within a `PanelForecaster`: the network that was trained on all the series, or None, and its
        weight in this series' forecast.
    $notes

    Examples
    --------
    >>> months = pd.date_range("2021-01-01", periods=36, freq="MS")
    >>> noise = np.random.default_rng(0).normal(0, 1, 36)
    >>> model = sf.AutoForecaster(horizon=3).fit(pd.Series(100 + np.arange(36) + noise, months))
    >>> table = model.predict_interval(3, level=80)
    >>> list(table), str(table.index[0].date())
    (['forecast', 'lower', 'upper'], '2024-01-01')
    """

    _records = (*Forecaster._records, Backtest, DriverEffect, SharedNetwork)
    effect_: DriverEffect | None = None
    shared_: SharedNetwork | None = None
    shared_weight_ = 0.0

    def __init__(
        self,
        horizon: int | None = None,
        *,
        season: int | str | None = "auto",
        known_ahead: Any = None,
        optimizer: str | None = "hho",
        drop_outliers: bool = True,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    @fill_docstring(**ENTRIES)
    def predict_interval(
        self, horizon: int, X: Any = None, *, level: float = 80, forecast_drivers: bool = False
    ) -> pd.DataFrame:
        """Forecast the next values, each with a prediction interval.

        Parameters
        ----------
        $future
        level
            The percentage of future values that should lie within their intervals.

        Returns
        -------
        DataFrame
            The columns ``forecast``, ``lower`` and ``upper``, indexed by the future times. The
            limits are NaN if the series is too short for a backtest.
        """
        forecast = np.asarray(self.predict(horizon, X, forecast_drivers=forecast_drivers))
        lower, upper = interval(self.backtest_, self.past_, forecast, level)
        columns = {"forecast": forecast, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, self._future_index(len(forecast)))

    def horizon_for(self, past: TimeSeries) -> int:
        """`horizon`, or its default for this series."""
        if self.horizon is None:
            return max(past.season, USUAL_HORIZON)
        return whole("horizon", self.horizon, most=LONGEST_HORIZON)

    def _learn(self, past: TimeSeries) -> None:
        need_values(len(past), 2, "A forecast")
        horizon = min(self.horizon_for(past), len(past))
        origins = backtests.choose_origins(past, horizon)
        known = backtests.steps_known(past, horizon, self.known_ahead)
        learners = self._learners_for(past, origins)
        copies = {name: Replay(each) for name, each in learners.items()}
        trial = try_members(past, origins, horizon, known, copies)
        self.backtest_, self.effect_, self.learners_ = trial.backtest, trial.effect, {}
        self.shared_, self.shared_weight_ = None, 0.0
        for name, learner in learners.items():
            with suppress(InputError):  # A model that does not suit the series is left out.
                if copies[name].learned_from:
                    self.learners_[name] = learner.learn(past)
        unfit = learners.keys() - self.learners_.keys()
        weights = {name: w for name, w in trial.weights.items() if w > 0 and name not in unfit}
        members, total = sorted(weights, key=lambda name: -weights[name]), sum(weights.values())
        self.weights_ = {name: weights[name] / total for name in members}
        self.member_errors_ = {name: trial.errors[name] for name in members}

    def _learners_for(self, past: TimeSeries, origins: Indices) -> dict[str, Forecaster]:
        """Chosen by the values before the first origin, so that no test value leaks into it."""
        optimizer, learners = self.optimizer, dict[str, Forecaster]()
        if optimizer is not None:  # Later, a wrong name would only drop the members that use it.
            as_optimizer(optimizer)
        seed = int(generator(self.random_state).integers(2**32))
        if not (len(origins) and _pays_for_networks(past.until(origins[0]))):
            return learners
        learners["lag network"] = LagForecaster(optimizer=optimizer, random_state=seed)
        if past.width:
            linear = BPRegressor((), optimizer=None, trainer="br", epochs=20, drop_outliers=False)
            learners["linear lags"] = LagForecaster(linear, random_state=seed)
        if past.width and len(past) <= LONGEST_GREY:
            learners["linear drivers"] = LagForecaster(linear, 0, calendar=False, random_state=seed)
            learners["GMC(1,N)"] = GreyForecaster("gmc")
            learners["grey BP"] = GreyBPForecaster(optimizer=optimizer, random_state=seed)
        return {
            n: each.set_params(drop_outliers=self.drop_outliers) for n, each in learners.items()
        }

    def _follow(self, past: TimeSeries) -> None:
        for learner in self.learners_.values():
            with suppress(InputError):  # `_ahead` skips a member that could not be updated.
                learner.follow(past)

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        forecasts = dict(zip(PRIORS, rules_at(past, self.effect_, future), strict=True))
        for name, learner in self.learners_.items():
            with suppress(InputError):
                if len(learner.past_) == len(past):
                    forecasts[name] = learner.ahead(future)
        own = blend_named(forecasts, self.weights_, past.values)
        if self.shared_ is None:
            return own
        shared = self.shared_.forecasts(past, np.array([len(past)]), len(future))[0]
        return own + self.shared_weight_ * (shared - own)

    def describe(self) -> dict[str, str]:
        shown = (f"{name} {share:.0%}" for name, share in self.weights_.items() if share >= 0.005)
        return self._season_line() | {"Weights": ", ".join(shown)}

    def _adjusts_dates(self) -> bool:
        return True

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = super()._restored(state)
        if "drop_outliers" not in state["parameters"]:  # 0.1.0's simple members ignored outliers.
            model.past_ = model.past_.treated(skips_outliers=True, adjusts_dates=False)
        return model


def _pays_for_networks(past: TimeSeries) -> bool:
    """Without drivers, a network beats the simple members only on a long series, or on one that
    oscillates about a level for reasons other than the calendar.
    """
    if past.width or len(past) >= FEWEST_FOR_NETWORK:
        return len(past) >= FEWEST_WITH_DRIVERS
    has_calendar = past.season > 1 and bool(past.stated_season or past.timeline.cycles)
    return len(past) >= FEWEST_SWINGING and not (has_calendar or has_trend(past.values))
