"""From a table's rows to series: each with its times, its drivers, and the rows to forecast."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from swarmfit.calendars import Times
from swarmfit.checks import choose
from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.errors import InputError
from swarmfit.forecast.series.past import TimeSeries, read_past
from swarmfit.forecast.series.timeline import Timeline, timeline_of
from swarmfit.tables import Reading, counted, listed, named_rows
from swarmfit.workflow.forecast.keys import by_advice, likely_keys
from swarmfit.workflow.forecast.roles import Roles, choose_roles

JOINS = {name: name for name in ("mean", "sum", "first", "last")}
# With no more gaps than either of these, a series surely has the table's frequency.
FEW_GAPS, FEW_GAPS_SHARE = 2, 0.1
MOST_GAPS_A_ROW = 3


@dataclass(frozen=True, eq=False)
class TableSeries:
    """`future` has the drivers of the rows after the last value, with NaN for empty cells."""

    past: TimeSeries
    future: Matrix
    reading: str
    time_columns: list[str]
    notes: list[str]

    @property
    def target(self) -> str:
        return str(self.past.name)

    @property
    def drivers(self) -> list[str]:
        return self.past.driver_names or []

    @property
    def time_name(self) -> str:
        line = self.past.timeline
        if line.is_dated:
            return "time" if line.is_within_days else "date"
        return {"year": "year", "part": "period"}.get(line.unit, "step")

    @property
    def span(self) -> str:
        first, last = self.past.timeline.labels([0, len(self.past) - 1])
        values = counted(int(np.isfinite(self.past.observed).sum()), "value")
        if not self.time_columns:
            return f"{values} in the order of the rows, as no column gives the time"
        frequency = self.past.timeline.frequency
        return f"{values}, {frequency} from {first} to {last} by {listed(self.time_columns)}"


class SeriesRows:
    """The rows of every series, sorted and joined once for the table.

    `owners` numbers each row's series from 0, or is -1 for a row of none. A series' fault is
    raised only when that series is asked for.
    """

    def __init__(self, roles: Roles, repeats: str | None, owners: Indices | None = None) -> None:
        self.roles, self.join = roles, repeats and choose("--repeats", repeats, JOINS)
        self.owners = np.zeros(len(roles.numbers), np.int64) if owners is None else owners
        self._is_keyed = owners is not None
        self.ranks, self.times = pd.factorize(roles.clock.times, sort=True)
        self._by_owner = np.argsort(self.owners, kind="stable")
        self._starts = np.searchsorted(
            self.owners[self._by_owner], np.arange(self.owners.max() + 2)
        )
        self._has_value = roles.numbers.iloc[:, 0].notna().to_numpy()
        is_placed = (self.ranks >= 0) & (self.owners >= 0)
        slots = (self.owners * len(self.times) + self.ranks)[is_placed]
        groups = roles.numbers[is_placed].groupby(slots)
        joined = groups.sum(min_count=1) if self.join == "sum" else groups.agg(self.join or "first")
        self._slots, self._numbers = joined.index.to_numpy(), joined.to_numpy(float)
        self._differs = np.zeros(len(joined), bool)
        if self.join is None and len(joined) < len(slots):
            self._differs = (groups.max() > groups.min()).any(axis=1).to_numpy()

    def of(self, owner: int) -> tuple[Indices, Matrix, list[str]]:
        """The rising places in `times` of a series' rows, their numbers, and notes."""
        columns, labels = self.roles.clock.columns, self.roles.numbers.index
        rows, notes = self._by_owner[self._starts[owner] : self._starts[owner + 1]], []
        if len(lost := rows[(self.ranks[rows] < 0) & self._has_value[rows]]):
            fault = "is empty" if len(columns) == 1 else "make no date"
            raise InputError(
                f"{listed(columns)} {fault} in {named_rows(labels[lost])}. Correct the time, or "
                "give --time none to take the rows in their order."
            )
        rows = rows[self.ranks[rows] >= 0]
        steps, first = np.diff(self.ranks[rows]), owner * len(self.times)
        if (steps < 0).any():
            order = "newest first" if (steps <= 0).all() else "out of time order"
            notes.append(f"The rows are {order}, and were sorted.")
        own = slice(*np.searchsorted(self._slots, [first, first + len(self.times)]))
        ranks = self._slots[own] - first
        if len(differing := ranks[self._differs[own]]):
            raise InputError(
                f"The time {_time_text(self.times[differing[0]])} comes in "
                f"{named_rows(labels[rows[self.ranks[rows] == differing[0]]])} with different "
                f"values ({counted(len(differing), 'such time')} in all). {self._repeats_advice}"
            )
        if len(ranks) < len(rows):
            repeated = self.times[np.flatnonzero(np.bincount(self.ranks[rows]) > 1)]
            done = "The rows agree, and one was kept."
            done = f"The {self.join} of each was taken." if self.join else done
            notes.append(f"Repeated times: {listed(map(_time_text, repeated))}. {done}")
        return ranks, self._numbers[own], notes

    def series(self, owner: int, season: int | str, reading: str, least: int = 1) -> TableSeries:
        """Without the drivers that do not vary within it."""
        ranks, numbers, notes = self.of(owner)
        target, *names = self.roles.numbers.columns
        if len(known := np.flatnonzero(~np.isnan(numbers[:, 0]))) < least:
            raise InputError(f"A series needs {counted(least, 'value')}, but it has {len(known)}.")
        timeline, positions = self._timeline(ranks[known[0] :])
        drivers = numbers[known, 1:]
        used = np.flatnonzero(np.fmax.reduce(drivers) > np.fmin.reduce(drivers))
        table = np.full((positions[-1] + 1, 1 + len(used)), np.nan)
        table[positions] = numbers[known[0] :, [0, *(used + 1)]]
        count = positions[known[-1] - known[0]] + 1
        past = replace(
            read_past(table[:count, 0], table[:count, 1:], season),
            timeline=timeline,
            driver_names=[str(names[column]) for column in used],
            name=target,
            is_indexed=True,
        )
        notes += gap_notes(past)
        return TableSeries(past, table[count:, 1:], reading, self.roles.clock.columns, notes)

    def _timeline(self, ranks: Indices) -> tuple[Timeline, Indices]:
        if not self._shared_timeline:
            return self._timeline_of(self.times[ranks])
        line, positions = self._shared_timeline[0], self._shared_timeline[1][ranks]
        gaps = positions[-1] - positions[0] + 1 - len(ranks)
        if gaps > max(FEW_GAPS, FEW_GAPS_SHARE * len(ranks)):
            try:
                return self._timeline_of(self.times[ranks])
            except InputError:  # Its rows may only be too sparse to show their step.
                if gaps > MOST_GAPS_A_ROW * len(ranks):
                    raise
        first = float(line.first + line.step * positions[0])
        return replace(line, first=first), positions - positions[0]

    @cached_property
    def _shared_timeline(self) -> tuple[Timeline, Indices] | None:
        """That of all the series' times together, if they have one."""
        with suppress(InputError):
            return self._timeline_of(self.times) if self.owners.max() else None
        return None

    def _timeline_of(self, times: pd.Index) -> tuple[Timeline, Indices]:
        clock = self.roles.clock
        try:
            return timeline_of(Times(times, clock.spelling, clock.parts))
        except InputError as error:
            advice = "--time none takes the rows as they come, the oldest first."
            raise InputError(
                f"In {listed(clock.columns)}: {error.args[0]} Or else {advice}"
            ) from None

    @cached_property
    def _repeats_advice(self) -> str:
        slots = pd.Series(self.owners * len(self.times) + self.ranks, self.roles.labels.index)
        joining = f"join them with --repeats {', '.join(JOINS)}."
        advice = f"Correct them, or {joining}"
        if keys := likely_keys(self.roles.labels, slots.where(self.ranks >= 0)):
            advice = f"{by_advice(keys, is_further=self._is_keyed)} Or else {joining}"
        return (
            f"{advice} If another column counts within that time, name both, as in --time "
            "year,half; --time none goes by the rows' order."
        )


def table_series(
    reading: Reading,
    target: str | None = None,
    *,
    time: str | None = None,
    drivers: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    repeats: str | None = None,
    season: int | str = "auto",
) -> TableSeries:
    """By default every other column is a driver; an empty `drivers` means none."""
    return only_series(reading, choose_roles(reading, target, time, drivers, drop), repeats, season)


def only_series(
    reading: Reading, roles: Roles, repeats: str | None, season: int | str
) -> TableSeries:
    series = SeriesRows(roles, repeats).series(0, season, reading.summary)
    return replace(series, notes=roles.notes + series.notes)


def _time_text(time: object) -> str:
    return str(time).removesuffix(" 00:00:00").removesuffix(".0")


def spans(past: TimeSeries, is_chosen: np.ndarray) -> str:
    """The chosen times, with each run of them given by its ends."""
    edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
    labels = past.timeline.labels(edges - np.arange(len(edges)) % 2)
    firsts, lasts = labels[::2], labels[1::2]
    runs = (a if a == b else f"{a} to {b}" for a, b in zip(firsts, lasts, strict=True))
    return listed(runs).replace("'", "")


def gap_notes(past: TimeSeries, since: int = 0) -> list[str]:
    notes, is_late = [], np.arange(len(past)) >= since
    if (is_gap := np.isnan(past.observed) & is_late).any():
        notes.append(
            f"{past.name!r} has no value at {counted(int(is_gap.sum()), 'time')}: "
            f"{spans(past, is_gap)}. Gaps are interpolated for fitting, and are not scored."
        )
    is_empty = [np.isnan(column).any() for column in past.observed_drivers[is_late & ~is_gap].T]
    if names := [
        name for name, empty in zip(past.driver_names or (), is_empty, strict=True) if empty
    ]:
        notes.append(f"Empty cells of the drivers {listed(names)} are interpolated.")
    return notes
