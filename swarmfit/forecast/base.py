"""What forecasters share: reading a series, naming future times, and being stored."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from swarmfit.archive import registered_name
from swarmfit.checks import check_numbers, flag, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast.series.past import TimeSeries, read_past
from swarmfit.forecast.series.timeline import Timeline
from swarmfit.forecast.smoothing import complete_drivers
from swarmfit.models.base import Model
from swarmfit.models.docstrings import fill_docstring
from swarmfit.registry import registry

LONGEST_HORIZON = 100_000
MOST_NAMED = 5

# Docstring text that several forecasters share.
ENTRIES: dict[str, str] = {
    "season": """
season
    The number of steps in a season, such as 12 for monthly values, or None for no season.
    ``"auto"`` takes it from the dates or, without dates, from the autocorrelation.
""",
    "known_ahead": """
known_ahead
    For how many steps ahead the drivers will be known when you forecast: one number, or one for
    each driver. Beyond that, the backtest forecasts the drivers too. By default they are all known.
""",
    "drop_outliers": """
drop_outliers
    Whether to ignore values that are far from their neighbours. A warning names them.
""",
    "random_state": """
random_state
    A seed or a NumPy Generator, for the networks and their swarms.
""",
    "notes": """
notes_
    The texts of the warnings about outliers, or about how well the model suits the series.
""",
    "series": """
y
    The series, from the oldest value to the latest. A pandas Series with times is ordered by its
    index. NaN marks a gap.
X
    The drivers (exogenous variables), if any: a column for each, and a row for each value of `y`.
    If both have times, the rows are matched by time.
""",
    "future": """
horizon
    The number of steps to forecast.
X
    The drivers' values at those steps, if the model was fitted with drivers. If `X` has times, the
    rows are picked by time, so it may hold earlier rows too.
forecast_drivers
    Whether to forecast the drivers' values that `X` lacks. Otherwise a missing value is an error.
""",
}


class ForecastWarning(UserWarning):
    """The series has outliers, or does not suit the model. The same texts are in ``notes_``."""


@fill_docstring(**ENTRIES)
class Forecaster(Model):
    """The base class of forecasters. It reads times, fills gaps, handles outliers and can be saved.

    A plugin's subclass defines `learn_values` and `forecast_values`, and keeps what it learns in
    attributes whose names end in an underscore. If it has the parameters ``season`` or
    ``drop_outliers``, they act as in the built-in forecasters.

    Attributes
    ----------
    $notes

    Examples
    --------
    >>> class MedianForecaster(sf.Forecaster):
    ...     def learn_values(self, values, drivers, season):
    ...         self.median_ = float(np.median(values))
    ...
    ...     def forecast_values(self, values, future):
    ...         return np.full(len(future), self.median_)
    >>> MedianForecaster().fit([3, 5, 4, 6, 5]).predict(2)
    array([5., 5.])
    """

    _records: ClassVar[tuple[type, ...]] = (*Model._records, TimeSeries, Timeline)
    past_: TimeSeries
    notes_: list[str]

    @fill_docstring(**ENTRIES)
    def fit(self, y: Any, X: Any = None) -> Self:
        """Fit the model to a series.

        Parameters
        ----------
        $series

        Returns
        -------
        self
            The fitted forecaster.
        """
        self.learn(self.read(y, X))
        self.notes_ += self.outlier_notes()
        for note in self.notes_:
            warnings.warn(note, ForecastWarning, stacklevel=2)
        return self

    @fill_docstring(**ENTRIES)
    def predict(self, horizon: int, X: Any = None, *, forecast_drivers: bool = False) -> Any:
        """Forecast the values that follow the series.

        Parameters
        ----------
        $future

        Returns
        -------
        Series or ndarray
            `horizon` values. If `y` was a Series, they are a Series indexed by the future times.
        """
        check_is_fitted(self)
        past, horizon = self.past_, whole("horizon", horizon, most=LONGEST_HORIZON)
        future = past.future_drivers(X, horizon)
        if np.isnan(future).any() and not forecast_drivers:
            row, column = np.argwhere(np.isnan(future))[0]
            raise InputError(
                f"A horizon of {horizon} needs {horizon} rows of future drivers in X, but "
                f"{past.driver_name(column)} has only {row}, and none for "
                f"{past.place(len(past) + row)}. Add the rest, shorten the horizon, or set "
                "forecast_drivers=True."
            )
        values = self.ahead(complete_drivers(past, future))
        if not past.is_indexed:
            return values
        return pd.Series(values, self._future_index(horizon), name=past.name)

    def update(self, y: Any, X: Any = None) -> Self:
        """Add new values to the series, so that forecasts start after them.

        Lag networks keep their weights, and `AutoForecaster` keeps its members' weights. Grey
        models and grey neural networks are fitted again.

        Parameters
        ----------
        y
            The new values. A Series with times may also repeat or correct earlier values.
        X
            The drivers for those values, if the model was fitted with drivers.

        Returns
        -------
        self
            The updated forecaster.
        """
        check_is_fitted(self)
        count, earlier = len(self.past_), self.outlier_notes()
        self.follow(self.past_.continued(y, X))
        self.notes_ = [note for note in self.notes_ if note not in earlier] + self.outlier_notes()
        for note in self.outlier_notes(since=count):
            warnings.warn(note, ForecastWarning, stacklevel=2)
        return self

    def read(self, y: Any, X: Any = None) -> TimeSeries:
        """Read the arguments of `fit` as a `TimeSeries`, with `treat` applied."""
        return self.treat(read_past(y, X, getattr(self, "season", "auto")))

    def treat(self, past: TimeSeries) -> TimeSeries:
        """The series with this forecaster's handling of outliers and of special dates."""
        skips = flag("drop_outliers", getattr(self, "drop_outliers", True))
        return past.treated(skips_outliers=skips, adjusts_dates=self._adjusts_dates())

    def outlier_notes(self, since: int = 0) -> list[str]:
        """Notes on values, from position `since` on, that were ignored or may be a new level."""
        past, notes = self.past_, []
        skipped = np.flatnonzero(past.outliers.is_skipped)
        start = len(past) - past.outliers.doubtful
        if len(earlier := skipped[(skipped >= since) & (skipped < start)]):
            notes.append(f"Values far from their neighbours were ignored: {named(past, earlier)}.")
        if past.outliers.doubtful:
            last = start + np.flatnonzero(~np.isnan(past.observed[start:]))
            done = "ignores it" if last[0] in skipped else "follows it"
            notes.append(
                f"The series ends far from its expected level: {named(past, last)}. That may be "
                f"an outlier or a new level. The forecast {done}, and its interval covers both."
            )
        return notes

    def learn(self, past: TimeSeries) -> Self:
        """Like `fit`, for a series that has already been read. It gives no warnings."""
        self.notes_ = []
        past = self.treat(past)
        self._learn(past)
        self.past_ = past
        return self

    def follow(self, past: TimeSeries) -> Self:
        """Like `update`, given the whole of the longer series."""
        own = self.past_
        past = past.treated(skips_outliers=own.skips_outliers, adjusts_dates=own.adjusts_dates)
        self._follow(past)
        self.past_ = past
        return self

    def ahead(self, future: Matrix) -> Vector:
        """Like `predict`, with one step for each row of the `future` drivers."""
        with np.errstate(all="ignore"):
            values = self._ahead(self.past_, future)
        if not np.isfinite(values).all():
            raise InputError(
                f"The forecast grows without bound by step {np.isfinite(values).argmin() + 1}. "
                "Shorten the horizon, or choose another model."
            )
        return values

    def learn_values(self, values: Vector, drivers: Matrix, season: int) -> None:
        """Fit a subclass's model. Raise `InputError` if the series is too short or unsuitable.

        Parameters
        ----------
        values
            The series, with its gaps filled and its outliers replaced.
        drivers
            A row for each value and a column for each driver. It has no columns without drivers.
        season
            The number of steps in a season, or 1 if there is none.
        """
        raise NotImplementedError

    def forecast_values(self, values: Vector, future: Matrix) -> Vector:
        """Forecast with a subclass's model.

        Parameters
        ----------
        values
            The series so far, with its gaps filled and its outliers replaced.
        future
            The future drivers, with a row for each step. It has no columns without drivers.

        Returns
        -------
        ndarray
            A forecast for each row of `future`.
        """
        raise NotImplementedError

    def describe(self) -> dict[str, str]:
        """Summarise the fitted model for reports.

        Returns
        -------
        dict
            A few lines of text, each under its title.
        """
        return {}

    def _season_line(self) -> dict[str, str]:
        cycles = self.past_.cycles
        return {"Season": " and ".join(map(str, cycles)) + " steps"} if cycles else {}

    def _learn(self, past: TimeSeries) -> None:
        self.learn_values(past.values.copy(), past.drivers.copy(), past.season)

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        return np.asarray(self.forecast_values(past.values.copy(), future), float)

    def _follow(self, past: TimeSeries) -> None:
        self.learn(past)

    def _adjusts_dates(self) -> bool:
        """If so, `_ahead` must put the dates' effects back."""
        return False

    def _future_index(self, horizon: int) -> pd.Index:
        return self.past_.timeline.index(len(self.past_) + np.arange(horizon))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "past_")

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        return state | {"parameters": self._flatten(state["parameters"])}

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = super()._restored(state | {"parameters": cls._unflatten(state["parameters"])})
        model.past_.check()
        return model

    def _check_learned(self) -> None:
        past = self.past_
        with np.errstate(all="ignore"):
            check_numbers("The forecast", self._ahead(past, past.drivers[-1:]), (1,))
        self._future_index(1)

    @classmethod
    def _flatten(cls, value: Any) -> Any:
        if isinstance(value, range):
            return list(value)
        if not isinstance(value, BaseEstimator):
            return super()._flatten(value)
        name = registered_name(value)
        if any(attribute.endswith("_") for attribute in vars(value)):
            return {"model": name, "state": value.get_state()}
        return {"model": name, "settings": cls._flatten(value.get_params(deep=False))}

    @classmethod
    def _unflatten(cls, value: Any) -> Any:
        match value:
            case {"record": "Past", "fields": {"drops_spikes": skips, **others}}:  # From 0.1.0.
                value = {"record": "TimeSeries", "fields": others | {"skips_outliers": skips}}
            case {"model": name, "state": state}:
                kind = registry().load("model", name)
                # A member is checked through its owner, which may skip one that cannot forecast.
                return (kind._restored if issubclass(kind, Forecaster) else kind.from_state)(state)
            case {"model": name, "settings": settings}:
                return registry().load("model", name)(**cls._unflatten(settings))
        return super()._unflatten(value)


def named(past: TimeSeries, positions: Indices) -> str:
    """Text that lists the latest of those values, each with its time and its expected value."""
    shown = positions[-MOST_NAMED:]
    expected = past.with_dates(past.outliers.mended[shown], shown)
    names = [
        f"{past.observed[at]:.7g} at {past.place(at)} (expected about {float(f'{value:.3g}'):.7g})"
        for at, value in zip(shown, expected, strict=True)
    ]
    more = len(positions) - len(shown)
    return ", ".join(names) + f", and {more:,} earlier" * (more > 0)


def need_values(count: int, least: int, what: str) -> None:
    if count < least:
        raise InputError(
            f"{what} needs at least {least} values, but has {count}. Give a longer series, or "
            "choose a simpler model."
        )


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """A fresh copy. It gets a seed unless it has its own."""
    copy = clone(estimator)
    if copy.get_params(deep=False).get("random_state", 0) is None:
        copy.set_params(random_state=int(rng.integers(2**32)))
    return copy
