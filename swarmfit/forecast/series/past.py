"""What is known of a series at one moment. A forecaster sees nothing else of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.checks import check_numbers, is_auto, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast.series.outliers import Outliers, filled, find_outliers, mark_calm
from swarmfit.forecast.series.seasons import (
    DateEffects,
    find_date_effects,
    find_season,
    main_season,
)
from swarmfit.forecast.series.timeline import Timeline, find_timeline

LARGEST = 1e100
LONGEST_STATED_SEASON = 10**6
RARE_COUNT, RARE_SHARE = 3, 0.01


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """`observed` and `observed_drivers` have NaN for gaps.

    Gaps are filled, and seasons, outliers and the dates' effects are found, only when first used.
    So a series that was cut short at an origin uses nothing from the values after the cut.
    """

    observed: Vector
    observed_drivers: Matrix
    timeline: Timeline
    driver_names: list[str] | None = None
    name: str | None = None
    is_indexed: bool = False
    stated_season: int | None = None
    skips_outliers: bool = False
    adjusts_dates: bool = False

    def __len__(self) -> int:
        return len(self.observed)

    def check(self) -> None:
        """For a past that was read from a file."""
        check_numbers("The series", self.observed, (max(len(self), 1),))
        check_numbers("The drivers", self.observed_drivers, (len(self), self.width))
        _season(self.stated_season)

    def until(self, count: int) -> Self:
        if count == len(self):
            return self  # With all that it has found.
        cut = self.observed[:count], self.observed_drivers[:count]
        return replace(self, observed=cut[0], observed_drivers=cut[1])

    def treated(self, *, skips_outliers: bool, adjusts_dates: bool) -> Self:
        if (skips_outliers, adjusts_dates) == (self.skips_outliers, self.adjusts_dates):
            return self  # With all that it has found.
        return replace(self, skips_outliers=skips_outliers, adjusts_dates=adjusts_dates)

    def without_outliers(self) -> Self:
        """As if the expected values had been observed in their place."""
        mended = self.with_dates(self.values, np.arange(len(self)))
        observed = np.where(self.outliers.is_skipped, mended, self.observed)
        return replace(self, observed=observed, skips_outliers=False)

    def without_drivers(self) -> Self:
        return replace(self, observed_drivers=self.observed_drivers[:, :0], driver_names=None)

    @property
    def width(self) -> int:
        return int(self.observed_drivers.shape[1])

    @cached_property
    def cycles(self) -> tuple[int, ...]:
        """The lengths of the seasons that the series may have, the shortest first."""
        if self.stated_season:
            return (self.stated_season,) if self.stated_season > 1 else ()
        if self.timeline.unit != "number":
            return self.timeline.cycles
        if (found := find_season(filled(self.observed, 1))) or not self.skips_outliers:
            return found
        # One outlier can hide the season.
        return find_season(self._outliers_in(self.observed, 1).mended)

    @property
    def season(self) -> int:
        return self.cycles[0] if self.cycles else 1

    @property
    def main_season(self) -> int:
        return main_season(self.cycles, len(self))

    @property
    def _may_have_dates(self) -> bool:
        return self.adjusts_dates and self.timeline.steps_a_year >= 200

    @cached_property
    def date_effects(self) -> DateEffects | None:
        if not self._may_have_dates:
            return None
        return find_date_effects(self.observed, self.drivers, self._dates)

    @cached_property
    def outliers(self) -> Outliers:
        if not self.skips_outliers:
            return Outliers(filled(self._adjusted, self.season), np.zeros(len(self), bool))
        if self.plain_until(np.array([len(self)]))[0]:
            return Outliers(self.observed, np.zeros(len(self), bool))
        return self._outliers_in(self._adjusted, self.main_season)

    def plain_until(self, counts: Indices) -> NDArray[np.bool_]:
        """For each count: whether that many first values surely have no gap, outlier or effect to
        remove. A backtest can then forecast from all those origins in one call.
        """
        is_plain = np.zeros(len(counts), bool)
        if self.width or self._may_have_dates or not len(counts):
            return is_plain
        is_unusual = ~(self.observed > 0) if self.skips_outliers else np.isnan(self.observed)
        usual = (
            int(np.searchsorted(counts, is_unusual.argmax(), "right"))
            if is_unusual.any()
            else len(counts)
        )
        is_plain[:usual] = True
        if self.skips_outliers and usual:
            counts = counts[:usual]
            mark_calm(
                self.observed[: counts[-1]].copy(), counts, self.seasons_until(counts), is_plain
            )
        return is_plain

    def seasons_until(self, counts: Indices) -> Indices:
        """The `main_season` of the past until each count."""
        if self.stated_season or self.timeline.unit != "number":
            return np.array([main_season(self.cycles, count) for count in counts.tolist()], int)
        return np.array([self.until(count).main_season for count in counts.tolist()], int)

    @cached_property
    def values(self) -> Vector:
        """The values to learn from: gaps filled, outliers replaced and date effects removed."""
        found = self.outliers
        return np.where(found.is_skipped | np.isnan(self._adjusted), found.mended, self._adjusted)

    @property
    def scored(self) -> Vector:
        """The values that forecasts are scored on. Outliers are included if they are frequent."""
        if not (is_skipped := self.outliers.is_skipped).any():
            return self.observed
        runs = np.count_nonzero(np.diff(is_skipped.astype(int), prepend=0) > 0)
        is_rare = runs <= max(RARE_COUNT, RARE_SHARE * len(self))
        return np.where(is_skipped & is_rare, np.nan, self.observed)

    def date_factors(self, positions: Indices) -> Vector:
        if self.date_effects is None:
            return np.ones(len(positions))
        return self.date_effects.factors(self.timeline.dates(positions))

    def with_dates(self, values: Vector, positions: Indices) -> Vector:
        """Values on the scale of `values`, with the effects of their dates put back."""
        if self.date_effects is None:
            return values
        return self.date_effects.restored(values, self.date_factors(positions))

    @cached_property
    def _dates(self) -> pd.DatetimeIndex:
        return self.timeline.dates(np.arange(len(self)))

    @cached_property
    def _adjusted(self) -> Vector:
        if (effects := self.date_effects) is None:
            return self.observed
        return effects.removed(self.observed, effects.factors(self._dates))

    def _outliers_in(self, values: Vector, season: int) -> Outliers:
        drivers = self.observed_drivers
        if np.isnan(drivers).any():
            drivers = np.column_stack([filled(column, season) for column in drivers.T])
        week = round(self.timeline.steps_a_year / 52)
        return find_outliers(values, season, drivers, self.observed, zeros_unbooked=week)

    @cached_property
    def drivers(self) -> Matrix:
        columns = [filled(column, self.season) for column in self.observed_drivers.T]
        return np.column_stack(columns) if columns else self.observed_drivers

    def driver_name(self, column: int) -> str:
        return repr(self.driver_names[column]) if self.driver_names else f"driver {column + 1}"

    def place(self, position: int) -> str:
        return self.timeline.labels([position])[0] if self.is_indexed else f"index {position}"

    def future_drivers(self, X: Any, horizon: int) -> Matrix:
        """`horizon` rows, with NaN where X has no value for the time."""
        future = np.full((horizon, self.width), np.nan)
        if X is None:
            return future
        given, positions = self._driver_rows(X)
        if positions is None:
            is_whole = len(given) >= len(self) + horizon and _repeats(given, self.observed_drivers)
            positions = np.arange(len(given)) + (0 if is_whole else len(self))
        return _placed(future, given, positions - len(self))

    def continued(self, y: Any, X: Any) -> Self:
        """With the values of `y`: at their times if they have any, and else after the last."""
        values, positions = _values(y), self._positions(y)
        if positions is None:
            is_whole = len(values) > len(self) and _repeats(values, self.observed)
            positions = np.arange(len(values)) + (0 if is_whole else len(self))
        new = np.sort(positions[positions >= len(self)])
        if positions.min() < 0 or (new != len(self) + np.arange(len(new))).any():
            raise InputError(
                f"The new values must go on from {self.place(len(self))}, "
                f"{self.timeline.frequency}. Give NaN for a time that has none."
            )
        observed = _placed(np.append(self.observed, np.full(len(new), np.nan)), values, positions)
        drivers = np.vstack([self.observed_drivers, np.full((len(new), self.width), np.nan)])
        if X is not None or (self.width and len(new)):
            given, places = self._driver_rows(X) if X is not None else (drivers[:0], None)
            if places is None and len(given) in (len(values), len(new)):
                places = positions if len(given) == len(values) else new
            if places is None or not np.isin(new, places).all():
                raise InputError(
                    f"X must have a row of drivers for each of the {len(new)} new values."
                )
            _placed(drivers, given, places)
        return replace(self, observed=observed, observed_drivers=drivers)

    def _driver_rows(self, X: Any) -> tuple[Matrix, Indices | None]:
        """The drivers in X, and the positions of its rows if it has times."""
        if isinstance(X, pd.DataFrame) and self.driver_names:
            X = X.rename(columns=str)
            if lacking := [name for name in self.driver_names if name not in X]:
                raise InputError(f"X lacks the drivers {lacking}. Add or rename them.")
            if len(dates := X.select_dtypes(["datetime", "datetimetz"]).columns) == 1:
                X = X.set_index(dates[0], drop=False)
            X = X[self.driver_names]
        given, positions = _columns(X), self._positions(X)
        if given.shape[1] != self.width:
            raise InputError(
                f"X has {given.shape[1]} columns, but the forecaster was fitted with "
                f"{self.width} drivers. Give the same drivers to both."
            )
        if positions is not None and self.timeline.unit == "number" and len(self) not in positions:
            return given, None  # The row numbers of some other table.
        return given, positions

    def _positions(self, table: Any) -> Indices | None:
        """None for rows without times. The index that pandas gives by itself holds none."""
        if not (self.is_indexed and isinstance(table, pd.Series | pd.DataFrame)):
            return None
        if table.index.equals(pd.RangeIndex(len(table))):
            return None
        positions = self.timeline.positions(table.index)
        if positions is not None and (is_twice := pd.Index(positions).duplicated()).any():
            raise InputError(
                f"The series is {self.timeline.frequency}, but several rows fall on "
                f"{self.place(positions[is_twice.argmax()])}. Give one row for each time."
            )
        return positions


def _repeats(rows: Any, known: Any) -> bool:
    """Whether the rows begin with all that is known, and so are not just the new ones."""
    return bool(np.array_equal(rows[: len(known)], known, equal_nan=True))


def _placed(table: Any, rows: Any, positions: Indices) -> Any:
    """`table`, with those of the rows that fall within it written into it."""
    is_within = (positions >= 0) & (positions < len(table))
    table[positions[is_within]] = rows[is_within]
    return table


def read_past(y: Any, X: Any, season: Any = "auto") -> TimeSeries:
    """A pandas index gives the times. Those that it skips become gaps."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    values = _values(y)
    is_indexed = isinstance(y, pd.Series)
    timeline, positions = find_timeline(y.index) if is_indexed else (Timeline(), None)
    has_times = timeline.unit != "number" and isinstance(X, pd.Series | pd.DataFrame)
    if has_times and X.index.is_unique and y.index.isin(X.index).all():
        X = X.reindex(y.index)
    drivers = np.empty((len(values), 0)) if X is None else _columns(X)
    if len(drivers) != len(values):
        raise InputError(
            f"y has {len(values)} values and X has {len(drivers)} rows. In fit, X needs one row "
            "for each value. Pass the future rows to predict."
        )
    if np.isnan(values).all() or np.isnan(drivers).all(axis=0).any():
        raise InputError("y, or a column of X, has no values. Give it some, or leave it out.")
    table = np.column_stack([values, drivers])
    if positions is not None:
        table, rows = np.full((positions.max() + 1, table.shape[1]), np.nan), table
        table[positions] = rows
    return TimeSeries(
        table[:, 0].copy(),
        table[:, 1:].copy(),
        timeline,
        [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else None,
        str(y.name) if is_indexed and y.name is not None else None,
        is_indexed,
        None if is_auto(season) else _season(season),
    )


def _season(stated: Any) -> int:
    return whole("season", 1 if stated is None else stated, most=LONGEST_STATED_SEASON)


def _values(y: Any) -> Vector:
    columns = _columns(y, "y")
    if columns.shape[1] != 1 or not len(columns):
        raise InputError(f"y must be one series of numbers, but its shape is {np.shape(y)}.")
    return columns[:, 0]


def _columns(table: Any, name: str = "X") -> Matrix:
    try:
        if isinstance(table, pd.Series | pd.DataFrame):
            table = table.to_numpy(float, na_value=np.nan)
        numbers = np.array(table, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers ({error}).") from None
    if numbers.ndim not in (1, 2):
        raise InputError(f"{name} must have one row for each time, not the shape {numbers.shape}.")
    if (is_huge := np.abs(numbers) > LARGEST).any():
        row = np.argwhere(is_huge)[0, 0]
        raise InputError(f"{name} is infinite or huge at index {row}. Correct it, or make it NaN.")
    return numbers[:, np.newaxis] if numbers.ndim == 1 else numbers
