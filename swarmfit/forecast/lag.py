"""`LagForecaster`: a regressor that maps a series' past, its drivers and the date to its value."""

from dataclasses import dataclass
from itertools import islice
from numbers import Real
from textwrap import shorten
from typing import Any

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter, lfiltic

from swarmfit.checks import flag, is_auto, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.search import generator
from swarmfit.errors import InputError, InputTypeError
from swarmfit.forecast.base import ENTRIES, Forecaster, need_values, seeded
from swarmfit.forecast.drivers import DriverEffect, find_effect
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.forecast.series.seasons import autocorrelation, has_trend, is_proportional
from swarmfit.forecast.series.timeline import DAY
from swarmfit.models.bp import BPRegressor
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.targets import without_intervals

MANY_ROWS = 2000
ROWS_A_WEIGHT = 5

DENSE_SEASON = 24  # From this many steps a season on, neighbours are nearly copies.
MOST_LAGS, ROWS_A_LAG = 12, 8
MOST_STATED_LAGS = 10_000
YEAR_END = 357, 3  # Days of the year: 23 December to 3 January.

FEWEST_ROWS, MOST_ROWS = 3, 40_000
ERROR_MEMORY = 100  # Steps of errors that are carried into the forecast.


def network_for(inputs: Matrix, optimizer: str | None) -> BPRegressor:
    """The default network, sized by the rows. Cross-validation on neighbours would be optimistic.

    It drops no outliers, as a spike in a series may come again.
    """
    rows, width = inputs.shape
    if rows >= MANY_ROWS:
        # With the absolute error, a few unusual days have little influence.
        return BPRegressor(
            48,
            optimizer=optimizer,
            trainer="lbfgs",
            loss="mae",
            penalty=4.0,
            epochs=800,
            drop_outliers=False,
        )
    hidden = min(max(2, rows // (ROWS_A_WEIGHT * (width + 2))), 8)
    return BPRegressor(
        hidden,
        optimizer=optimizer,
        trainer="br",
        epochs=40,
        pop_size=15,
        search_iter=15,
        drop_outliers=False,
    )


def networks_to_average(rows: int) -> int:
    return 3 if rows >= MANY_ROWS else 1


@dataclass(frozen=True, eq=False)
class Design:
    """With `relative`, the target and the lags are differences from the nearest lag."""

    lags: list[int]
    relative: bool
    season: int
    steady_drivers: list[int]  # The others trend, so only their changes are inputs.
    calendar: list[str]

    @property
    def nearest(self) -> int:
        return self.lags[0] if self.lags else 1

    @property
    def reach(self) -> int:
        return max(self.lags, default=int(self.relative))

    def anchors(self, values: Vector, rows: Indices) -> Vector:
        return values[rows - self.nearest] if self.relative else np.zeros(len(rows))

    def lagged(self, values: Vector, rows: Indices) -> Matrix:
        lags = np.array(self.lags[self.relative :], int)
        return values[rows[:, np.newaxis] - lags] - self.anchors(values, rows)[:, np.newaxis]

    def outside(self, past: TimeSeries, drivers: Matrix, rows: Indices) -> Matrix:
        """The inputs that do not depend on the series."""
        steady = drivers[:, self.steady_drivers]
        columns = [
            steady[rows],
            *(_calendar(name, past, self.season, rows) for name in self.calendar),
        ]
        if self.reach:
            columns.append(drivers[rows] - drivers[rows - self.nearest])
        if self.season >= DENSE_SEASON and steady.size:
            # Effects such as that of heat build up over hours; a lag needs its own drivers too.
            for span in (self.season / 12, self.season / 2):
                smooth = lfilter([1 / span], [1, 1 / span - 1], steady - steady[0], axis=0)
                columns += [smooth[rows], smooth[np.maximum(rows - self.nearest, 0)]]
            columns.append(steady[rows - self.reach])
        return np.column_stack(columns)


def make_design(
    past: TimeSeries, values: Vector, lags: Any, relative: bool, calendar: bool
) -> Design:
    chosen = _chosen_lags(values, past.cycles, relative) if lags is None else lags
    # Smoothed, a driver that changed only before the first training row would be a tiny input,
    # and scaling would make its next change a huge one.
    steady = [
        column
        for column, driver in enumerate(past.drivers.T)
        if len(np.unique(driver[max(chosen, default=0) :])) > 1
        and not (relative and has_trend(driver))
    ]
    return Design(chosen, relative, past.season, steady, _calendar_parts(past) * calendar)


def stated_lags(lags: Any) -> list[int] | None:
    """None stands for "auto"."""
    if is_auto(lags):
        return None
    if isinstance(lags, Real):
        return list(range(1, whole("lags", lags, least=0, most=MOST_STATED_LAGS) + 1))
    if isinstance(lags, str) or not np.iterable(lags):
        raise InputTypeError(
            f"lags must be 'auto', a count or a list such as [1, 12], not {lags!r}."
        )
    listed = list(islice(lags, MOST_STATED_LAGS + 1))
    if len(listed) > MOST_STATED_LAGS:
        raise InputError(f"lags must list at most {MOST_STATED_LAGS:,} lags.")
    return sorted({whole("A lag", lag) for lag in listed})


def _chosen_lags(values: Vector, cycles: tuple[int, ...], relative: bool) -> list[int]:
    cycles = tuple(cycle for cycle in cycles if len(values) >= 3 * cycle)
    if cycles and cycles[0] >= DENSE_SEASON and len(values) >= 8 * cycles[0]:
        # Fed back over a whole season, near lags would pile up their errors.
        season = cycles[0]
        shares = (1, 1.05, 1.25, 1.5, 1.75, 2)
        return sorted({round(season * share) for share in shares} | set(cycles))
    order = _order(np.diff(values) if relative else values) + relative
    seasonal = {cycle + more for cycle in cycles for more in (0, 1)}
    return sorted(set(range(1, order + 1)) | seasonal)


def _order(values: Vector) -> int:
    """The order of the linear autoregression with the least BIC."""
    most = min(MOST_LAGS, len(values) // ROWS_A_LAG)
    if most <= 1:
        return 1
    rows = np.arange(most, len(values))
    design = np.column_stack([np.ones(len(rows)), *(values[rows - 1 - k] for k in range(most))])
    triangle: Any = np.linalg.qr(np.column_stack([design, values[rows]]), mode="r")
    left = np.cumsum(triangle[::-1, -1] ** 2)[::-1][2:] + 1e-12 * values.var() + 1e-300
    return int(np.argmin(len(rows) * np.log(left) + np.arange(most) * np.log(len(rows)))) + 1


def _calendar_parts(past: TimeSeries) -> list[str]:
    """The calendar inputs whose cycles the series has completed often enough to learn them."""
    line, parts = past.timeline, []
    if past.season > 1 and len(past) >= 3 * past.season:
        parts.append("season")
    if line.steps_a_year > 200 and len(past) >= 3 * line.steps_a_year / 52:
        parts.append("weekday")
    if line.steps_a_year > 12 and len(past) >= 1.5 * line.steps_a_year:
        parts.append("year")
    return parts


def _calendar(part: str, past: TimeSeries, season: int, rows: Indices) -> Matrix:
    if part == "season" and not past.timeline.is_within_days:
        return _waves(rows / season, min(season // 2, 3))
    dates = past.timeline.dates(rows)
    if part == "season":  # By the clock, which summer time moves.
        seconds = (dates.hour * 3600 + dates.minute * 60 + dates.second).to_numpy()
        is_day = season * past.timeline.step == DAY
        return _waves(seconds / DAY if is_day else rows / season, 3)
    if part == "weekday":
        return np.eye(7)[dates.day_of_week]
    days = dates.day_of_year.to_numpy()
    return np.column_stack([_waves(days / 365.25, 2), _is_year_end(days)])


def _is_year_end(days: Indices) -> Vector:
    """Flag the year's end. Other dates must stand out twice, but this is learned from one year."""
    return ((days >= YEAR_END[0]) | (days <= YEAR_END[1])).astype(float)


def _waves(turns: Vector, count: int) -> Matrix:
    angles = 2 * np.pi * np.outer(turns % 1, np.arange(1, count + 1))
    # Rounded, so that a wave which is 0 at every step stays so when it is scaled.
    return np.hstack([np.sin(angles), np.cos(angles)]).round(9)


@fill_docstring(**ENTRIES)
class LagForecaster(Forecaster):
    """A regressor that predicts each value from earlier values, the drivers and the calendar.

    Forecasts of later steps use the forecasts of earlier steps as their inputs.

    Parameters
    ----------
    estimator
        Any scikit-learn regressor. The default is a BP network, or from 2,000 rows on the mean of
        three.
    lags
        Which earlier values are inputs: a count, or a list such as ``[1, 2, 12]``. ``"auto"`` takes
        the order of the best linear autoregression by BIC, and the seasonal lags. With 0, only the
        drivers and the calendar are inputs.
    trend
        Whether to learn changes instead of levels, so that a forecast can leave the range of the
        training values. ``"auto"`` decides by the KPSS test.
    $season
    calendar
        Whether the position in the season, the weekday and the time of year are inputs, and whether
        the effects of special dates, such as yearly holidays, are modelled.
    optimizer
        The name of the optimizer that finds the default network's starting weights, or None.
    $drop_outliers
    $random_state

    Attributes
    ----------
    lags_
        The lags that were used.
    trend_, logarithm_
        Whether the regressor learned changes, and whether it worked on the series' logarithm.
    effect_
        The regression of the series on its drivers, or None. Only the default network has one, and
        learns what this regression leaves.
    estimators_
        The fitted regressors. The forecast uses their mean.
    fitted_values_
        The model's value at each time of the series. It is NaN where a lag lies before the start.
    $notes

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> model = sf.LagForecaster(LinearRegression(), lags=2).fit(100 * 1.1 ** np.arange(20))
    >>> model.trend_, model.predict(2).round()
    (True, array([673., 740.]))
    """

    _records = (*Forecaster._records, Design, DriverEffect)
    effect_: DriverEffect | None = None

    def __init__(
        self,
        estimator: Any = None,
        lags: Any = "auto",
        *,
        trend: bool | str = "auto",
        season: int | str | None = "auto",
        calendar: bool = True,
        optimizer: str | None = "hho",
        drop_outliers: bool = True,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def _learn(self, past: TimeSeries) -> None:
        lags = stated_lags(self.lags)
        need_values(len(past), FEWEST_ROWS + 1, "A lag network")
        self.effect_ = find_effect(past) if self.estimator is None else None
        rest = self._rest(past)
        self.trend_ = has_trend(rest) if is_auto(self.trend) else flag("trend", self.trend)
        # A user's own regressor gets a steady series as it is.
        may_log = self.trend_ or self.estimator is None
        self.logarithm_ = may_log and is_proportional(rest, past.season)
        values = self._scaled(past)
        design = make_design(past, values, lags, self.trend_, flag("calendar", self.calendar))
        self.design_, self.lags_ = design, design.lags
        if not (design.lags or past.width or design.calendar):
            raise InputError("With no lags, the network needs drivers. Give drivers, or set lags.")
        need_values(len(past), design.reach + FEWEST_ROWS, f"A lag of {design.reach}")
        self.log_drivers_ = self.logarithm_ & (past.drivers.min(axis=0) > 0)
        self.log_drivers_[design.steady_drivers] = False
        rows = np.arange(design.reach, len(past))[-MOST_ROWS:]
        inputs = self._inputs(values, rows, self._outside(past, past.drivers, rows))
        target = values[rows] - design.anchors(values, rows)
        rng, models = generator(self.random_state), [self.estimator]
        if self.estimator is None:
            models = [network_for(inputs, self.optimizer)] * networks_to_average(len(rows))
        self.estimators_ = [
            without_intervals(seeded(model, rng).fit(inputs, target)) for model in models
        ]
        errors = target - self._outputs(inputs)
        self.carry_ = _carry(errors) if design.nearest > 1 else np.empty(0)
        self.fitted_values_ = np.full(len(past), np.nan)
        self.fitted_values_[rows] = self._unscaled(values[rows] - errors, past, past.drivers)

    def _follow(self, past: TimeSeries) -> None:
        if self.logarithm_ and self._rest(past).min() <= 0:
            self.learn(past)

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        design, now = self.design_, len(past)
        values = np.append(self._scaled(past), np.zeros(len(future)))
        first = max(design.reach, now - len(self.carry_))
        rows = np.arange(first, len(values))
        drivers = np.vstack([past.drivers, future])
        outside = self._outside(past, drivers, rows)

        def fitted(start: int, stop: int) -> Vector:
            block = slice(start - first, stop - first)
            inputs = self._inputs(values, rows[block], outside[block])
            return self._outputs(inputs) + design.anchors(values, rows[block])

        carried = np.zeros(len(future))
        if first < now:
            poles, latest = np.r_[1, -self.carry_], (values[first:now] - fitted(first, now))[::-1]
            carried = lfilter([1], poles, carried, zi=lfiltic([1], poles, latest))[0]
        # No value depends on those nearer than the nearest lag, so a block of them is one call.
        for start in range(now, len(values), design.nearest):
            stop = start + design.nearest
            values[start:stop] = fitted(start, stop) + carried[start - now : stop - now]
            if not (np.abs(values[start:stop]) < 1e100).all():
                values[start:] = np.nan
                break
        return self._unscaled(values[now:], past, drivers)

    def describe(self) -> dict[str, str]:
        change = "ratios" if self.logarithm_ else "differences"
        level = "the values' logarithms" if self.logarithm_ else "the values themselves"
        return self._season_line() | {
            "Lags": shorten(", ".join(map(str, self.lags_)), 80) or "none",
            "Learns": f"{change} between values" if self.trend_ else level,
        }

    def _adjusts_dates(self) -> bool:
        return flag("calendar", self.calendar)

    def _rest(self, past: TimeSeries) -> Vector:
        return self.effect_.removed(past) if self.effect_ else past.values

    def _scaled(self, past: TimeSeries) -> Vector:
        return np.log(self._rest(past)) if self.logarithm_ else self._rest(past)

    def _unscaled(self, values: Vector, past: TimeSeries, drivers: Matrix) -> Vector:
        """`values` belong to the last rows of `drivers`."""
        values = np.exp(values) if self.logarithm_ else values
        values = self.effect_.restored(values, drivers) if self.effect_ else values
        return past.with_dates(values, np.arange(len(drivers) - len(values), len(drivers)))

    def _outside(self, past: TimeSeries, drivers: Matrix, rows: Indices) -> Matrix:
        if self.log_drivers_.any():
            logs = np.log(np.maximum(drivers, np.finfo(float).tiny))
            drivers = np.where(self.log_drivers_, logs, drivers)
        return self.design_.outside(past, drivers, rows)

    def _inputs(self, values: Vector, rows: Indices, outside: Matrix) -> Matrix:
        inputs = np.hstack([self.design_.lagged(values, rows), outside])
        # One lag of a trending series is only the anchor, and a regressor needs some input.
        return inputs if inputs.shape[1] else np.zeros((len(rows), 1))

    def _outputs(self, inputs: Matrix) -> Vector:
        return np.mean([np.ravel(model.predict(inputs)) for model in self.estimators_], axis=0)


def _carry(errors: Vector) -> Vector:
    """A stable autoregression of the errors, for a network that does not see the last values."""
    order = min(ERROR_MEMORY, len(errors) // 50)
    likeness = autocorrelation(errors)[: order + 1]
    if not (order and likeness[0]):
        return np.empty(0)
    return solve_toeplitz(np.r_[1 + 1e-6, likeness[1:-1]], likeness[1:])
