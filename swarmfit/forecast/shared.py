"""One lag network for many series. It learns what the rules' forecasts tend to miss.

A row is one step ahead of one origin. Its inputs are the series' latest values and the rules'
forecasts, in units of the series' usual change, so series of any size can teach one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector
from swarmfit.compiled.threads import share_out
from swarmfit.forecast.backtests import Backtest, windows
from swarmfit.forecast.rules import RULES, forecasts_from
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.smoothing import PRIORS, blend, weights_from
from swarmfit.networks.losses import MSE
from swarmfit.networks.training import minibatch

FEWEST_SERIES, FEWEST_VALUES = 20, 4
MOST_ZEROS = 0.25  # The absolute error would forecast rare demand as none.
CHANGES, LEVELS, SEASONS = 8, 4, 3  # How many of each are inputs.
MOST_ORIGINS, MOST_ROWS_EACH, MOST_ROWS = 60, 1500, 600_000

NETWORKS, UNITS = 4, 64
EPOCHS, FEWEST_STEPS, MOST_STEPS = 10, 100, 4000
RATE, PENALTY = 0.003, 0.02
CORNER = 0.05  # Beyond this error the loss is the absolute error.
PRIOR = 1.5  # The network's prior weight. The series' own forecast has a prior weight of 1.
COMPARED_VALUES = 200


class Cases(NamedTuple):
    """By origin and step. A forecast is the rules' `joined` one, plus an output times `scales`."""

    inputs: Floats
    joined: Matrix
    scales: Matrix


def cases_of(past: TimeSeries, origins: Indices, steps: int, horizon: int) -> Cases:
    """Steps beyond the `horizon` that the network learned count as its last."""
    y, season = past.values, past.main_season
    rules = forecasts_from(y, origins, np.where(origins >= season, season, 1), steps)
    priors = np.array([PRIORS[name] for name in RULES]) * ~np.isnan(rules[:, :, 0])
    joined = blend(rules, priors, np.minimum.accumulate(y)[origins - 1])
    lags = np.where(origins > season + 1, season, 1)
    pairs = zip(origins, lags, strict=True)
    scales = np.array([[np.abs(y[lag:end] - y[: end - lag]).mean()] for end, lag in pairs])

    def before(places: Indices) -> Matrix:
        return y[np.maximum(places, 0)]

    ahead, ends, level = np.arange(steps), origins[:, None, None], joined[:, :, None]
    latest = ends - np.arange(1, CHANGES + 1)
    same_place = ends + ahead[:, None] % season - season * np.arange(1, SEASONS + 1)
    seasons = before(ends - np.arange(1, (SEASONS + 1) * season + 1))
    means = seasons.reshape(len(origins), 1, -1, season).mean(axis=3)
    differences = (
        np.nan_to_num(rules.transpose(0, 2, 1) - level),
        before(latest[:, :, :LEVELS]) - level,
        before(same_place) - level,
        before(latest) - before(latest - season),
        np.diff(means),
    )
    units = np.where(scales > 0, scales, np.inf)[:, :, None]
    parts = (
        *(np.arcsinh(each / units) for each in differences),
        np.log(np.minimum(ahead[:, None] + 1, horizon) / horizon),
        np.log(ends / 30),
        1 - np.log1p(np.abs(means[:, :, :1]) / units) / 2,
        np.ones(1),
    )
    columns = [np.broadcast_to(each, (*joined.shape, each.shape[-1])) for each in parts]
    return Cases(np.concatenate(columns, axis=2, dtype=np.float32), joined, scales)


class Examples(NamedTuple):
    """`ages` count the steps from each target to the end of its series."""

    inputs: Floats
    targets: Vector
    ages: Indices


def examples_of(past: TimeSeries, horizon: int) -> Examples:
    first = min(max(FEWEST_VALUES, 2 * past.main_season), len(past) - 1)
    count = min(len(past) - first, MOST_ORIGINS, max(MOST_ROWS_EACH // horizon, 2))
    origins = np.linspace(first, len(past) - 1, count).round().astype(np.int64)
    steps = min(horizon, len(past))
    cases = cases_of(past, origins, steps, horizon)
    errors = windows(np.where(np.isnan(past.scored), np.nan, past.values), origins, steps)
    errors -= cases.joined
    rows, columns = np.nonzero(np.isfinite(errors) & (cases.scales > 0))
    targets = errors[rows, columns] / cases.scales[rows, 0]
    return Examples(cases.inputs[rows, columns], targets, len(past) - origins[rows] - columns)


@dataclass(frozen=True, eq=False)
class SharedNetwork:
    """A ReLU layer, for series with one season and horizon. It is the mean of several."""

    season: int
    horizon: int
    hidden: Matrix
    output: Vector
    bias: float

    @classmethod
    def trained(
        cls, group: tuple[int, int], X: Floats, y: Vector, rng: np.random.Generator, threads: int
    ) -> Self:
        steps = min(max(EPOCHS * len(y) // minibatch.BATCH, FEWEST_STEPS), MOST_STEPS)
        starts = rng.normal(0, X.shape[1] ** -0.5, (NETWORKS, UNITS, X.shape[1]))
        orders = rng.integers(len(y), size=(NETWORKS, steps * minibatch.BATCH))
        adams = [
            minibatch.new_adam(
                minibatch.new_layer(start, penalty=PENALTY / len(y) ** 0.5),
                minibatch.new_layer(np.zeros((UNITS, 1))),
                np.zeros(1),
                loss=MSE,
                rate=RATE,
                steps=steps,
                steepest=2 * CORNER,
            )
            for start in starts
        ]
        targets = y.reshape(-1, 1).copy()
        share_out(lambda at: minibatch.train(adams[at], X, targets, orders[at]), NETWORKS, threads)
        hidden = np.vstack([minibatch.unpacked(adam.hidden) for adam in adams])
        output = np.vstack([minibatch.unpacked(adam.output) for adam in adams])[:, 0] / NETWORKS
        return cls(*group, hidden, output, float(np.mean([adam.biases for adam in adams])))

    def forecasts(self, past: TimeSeries, origins: Indices, steps: int) -> Matrix:
        """By origin and step. A series that has never been negative stays so."""
        cases = cases_of(past, origins, steps, self.horizon)
        # BLAS's rounding depends on its threads.
        units = np.maximum(np.einsum("osi,ui->osu", cases.inputs.astype(float), self.hidden), 0)
        values = cases.joined + (np.einsum("osu,u", units, self.output) + self.bias) * cases.scales
        times = origins[:, np.newaxis] + np.arange(steps)
        values = past.with_dates(values.ravel(), times.ravel()).reshape(times.shape)
        return np.maximum(values, 0) if past.values.min() >= 0 else values


def can_share(past: TimeSeries, test: Backtest) -> bool:
    return len(test.origins) > 0 and bool(np.mean(past.values == 0) <= MOST_ZEROS)


def learn_across(
    group: tuple[int, int],
    pasts: Sequence[TimeSeries],
    tests: Sequence[Backtest],
    rng: np.random.Generator,
    threads: int,
) -> tuple[SharedNetwork, Vector] | None:
    """The network for a `group` of season and horizon, and its weight in each series.

    A first one is trained without the series' last horizon. There is no result unless it would
    have lowered the errors of their own backtests, the `tests`, in that span.
    """
    if len(pasts) < FEWEST_SERIES:
        return None
    horizon = group[1]
    inputs, targets, ages = _sampled(pasts, horizon, rng, threads)
    if (is_early := ages > horizon).sum() < minibatch.BATCH:
        return None
    trial = SharedNetwork.trained(group, inputs[is_early], targets[is_early], rng, threads)
    errors = np.zeros((len(pasts), 3))

    def check(at: int) -> None:
        errors[at] = _held_out_errors(trial, pasts[at], tests[at])

    share_out(check, len(pasts), threads)
    own, _, mixed = errors.T
    if np.mean((own - mixed) / np.maximum(own + mixed, np.finfo(float).tiny)) <= 0:
        return None
    ones = np.ones(len(pasts))
    weights = weights_from(np.outer(ones, [1, PRIOR]), errors[:, :2], ones)[:, 1]
    # Correlated series repeat one history, and the network may mistake its accidents for patterns.
    weights *= 1 - mean_correlation(pasts, group[0])
    return SharedNetwork.trained(group, inputs, targets, rng, threads), weights


def mean_correlation(pasts: Sequence[TimeSeries], season: int) -> float:
    """The mean correlation, from 0 to 1, between series' seasonal changes, aligned at the end."""
    sums, squares, counts = np.zeros((3, COMPARED_VALUES))
    for past in pasts:
        changes = (past.values[season:] - past.values[:-season])[::-1][:COMPARED_VALUES]
        if len(changes) and (spread := changes.std()):
            scores = (changes - changes.mean()) / spread
            for total, term in (sums, scores), (squares, scores**2), (counts, 1):
                total[: len(scores)] += term
    return float(np.clip((sums @ sums - squares.sum()) / max(counts @ (counts - 1), 1), 0, 1))


def _sampled(
    pasts: Sequence[TimeSeries], horizon: int, rng: np.random.Generator, threads: int
) -> Examples:
    """From as many of the series as give about `MOST_ROWS` rows."""
    order = rng.permutation(len(pasts))
    most = max(MOST_ROWS_EACH, 2 * horizon)
    rows = np.cumsum([min(len(pasts[at]) * horizon, most) for at in order])
    chosen, found = order[: np.searchsorted(rows, MOST_ROWS) + 1], dict[int, Examples]()

    def find(at: int) -> None:
        found[at] = examples_of(pasts[chosen[at]], horizon)

    share_out(find, len(chosen), threads)
    return Examples(*map(np.concatenate, zip(*(found[at] for at in sorted(found)), strict=True)))


def _held_out_errors(network: SharedNetwork, past: TimeSeries, test: Backtest) -> Vector:
    """The summed errors of the series' own forecasts, of the network's, and of their mean."""
    rows = test.origins >= len(past) - network.horizon
    if not rows.any():
        return np.zeros(3)
    own = test.errors[rows]
    shared = network.forecasts(past, test.origins[rows], own.shape[1]) - test.actual[rows]
    return np.nansum(np.abs([own, shared, (own + shared) / 2]), axis=(1, 2))
