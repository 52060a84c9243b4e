"""The backtest of `AutoForecaster`: its members' forecasts, and their weights, at every origin."""

from dataclasses import dataclass

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.forecast import backtests
from swarmfit.forecast.backtests import Backtest, Replay
from swarmfit.forecast.drivers import DriverEffect, find_effect
from swarmfit.forecast.rules import RULES, forecasts_from, rule_forecasts
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.smoothing import LEARNER_PRIOR, PRIORS, blend, weights_from

REFIT_GROWTH = 1.03  # A backtest finds the drivers' effect again once the past has grown so much.


@dataclass(frozen=True, eq=False)
class Trial:
    """The joined backtest, and what holds at the end of the series."""

    backtest: Backtest
    effect: DriverEffect | None
    weights: dict[str, float]
    errors: dict[str, float]


def rules_at(past: TimeSeries, effect: DriverEffect | None, future: Matrix) -> Matrix:
    """A row for each of the `PRIORS`; NaN for one that does not apply.

    The rules forecast what the drivers and the dates leave; then those are put back.
    """
    table = np.full((len(PRIORS), len(future)), np.nan)
    rest = effect.removed(past) if effect else past.values
    table[:-1] = rule_forecasts(rest, past.main_season, len(future))
    if effect:
        drivers = np.vstack([past.drivers[-1:], future])
        table[:-1], table[-1] = effect.restored(table[:-1], drivers), effect.line(past, drivers)
    return past.with_dates(table, len(past) + np.arange(len(future)))


def try_members(
    past: TimeSeries, origins: Indices, horizon: int, known: Indices, copies: dict[str, Replay]
) -> Trial:
    """Backtest the members. Each origin combines them by the errors that were known by then."""
    names, counts = [*PRIORS, *copies], np.append(origins, len(past))
    forecasts = np.full((len(counts), len(names), horizon), np.nan)
    times = origins[:, np.newaxis] + np.arange(horizon)
    tested = np.unique(times[times < len(past)])
    # A row for each origin, and one for the end of the series.
    is_scored = tested < counts[:, np.newaxis]
    lowest = np.minimum.accumulate(past.observed)[counts - 1]
    is_plain = past.plain_until(counts) & (not copies)
    plain = counts[is_plain]
    forecasts[is_plain, : len(RULES)] = forecasts_from(
        past.observed, plain, past.seasons_until(plain), horizon
    )
    others, effect, fitted_at = np.flatnonzero(~is_plain[:-1]), None, 0
    moments = backtests.moments(past, origins[others], horizon, known)
    for row, (before, future) in zip(others, moments, strict=True):
        if len(before) >= REFIT_GROWTH * fitted_at:
            effect, fitted_at = find_effect(before), len(before)
        learned = [copy.forecast(before, future) for copy in copies.values()]
        forecasts[row, :, : len(future)] = [*rules_at(before, effect, future), *learned]
        seen = tested[is_scored[row]]
        is_scored[row, : len(seen)] = ~np.isnan(before.scored[seen])
        lowest[row] = before.values.min()
    effect = find_effect(past)
    if not is_plain[-1]:
        is_scored[-1] = ~np.isnan(past.scored[tested])
        forecasts[-1, : len(PRIORS), :1] = rules_at(past, effect, past.drivers[-1:])

    priors = np.tile([PRIORS.get(name, LEARNER_PRIOR) for name in names], (len(counts), 1))
    priors[:, : len(PRIORS)] *= ~np.isnan(forecasts[:, : len(PRIORS), 0])
    # A member that has no forecast at an origin is scored as the last value.
    forecasts = np.where(np.isfinite(forecasts), forecasts, forecasts[:, :1])[:-1]
    actual = backtests.windows(past.observed, origins, horizon)
    rows, steps = np.nonzero(~np.isnan(actual))
    # For each tested time: the members' summed errors, and the number of forecasts of it.
    cells = np.ones((len(rows), len(names) + 1))
    cells[:, :-1] = np.abs(forecasts[rows, :, steps] - actual[rows, steps, np.newaxis])
    by_time = np.zeros((len(tested), len(names) + 1))
    np.add.at(by_time, np.searchsorted(tested, times[rows, steps]), cells)
    sums = np.einsum("ot,tm->om", is_scored, by_time)  # BLAS's rounding depends on its threads.
    errors = sums[:, :-1] / np.maximum(sums[:, -1:], 1)
    weights = weights_from(priors, errors, is_scored.sum(axis=1) / horizon)
    joined = np.where(times < len(past), blend(forecasts, weights[:-1], lowest[:-1]), np.nan)
    test = Backtest(origins, backtests.windows(past.scored, origins, horizon), joined)
    last = (dict(zip(names, table[-1].tolist(), strict=True)) for table in (weights, errors))
    return Trial(test, effect, *last)
