"""Adding a table's rows to a saved forecaster, of one series or of many."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmfit.calendars import Times
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast import AutoForecaster, Forecaster, PanelForecaster
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.tables import Reading, counted, listed
from swarmfit.workflow.columns import cells
from swarmfit.workflow.columns.encoding import EMPTY, EMPTY_NAME
from swarmfit.workflow.columns.time import Clock, Evidence, stated_clock
from swarmfit.workflow.fit.samples import refuse_strays
from swarmfit.workflow.forecast import evaluation, long_table
from swarmfit.workflow.forecast.evaluation import ForecastResult
from swarmfit.workflow.forecast.keys import read_keys
from swarmfit.workflow.forecast.panel import PanelResult, common_horizon, lessons, results_of
from swarmfit.workflow.forecast.roles import Roles, choose_clock, roles_beside, side_by_side
from swarmfit.workflow.forecast.saved import Layout
from swarmfit.workflow.forecast.series import SeriesRows, TableSeries, gap_notes, spans

SAME_VALUE = 1e-9  # A spreadsheet keeps 15 digits.
FEWEST_TELLING = 3  # Fewer values may agree, or differ, by chance.
KEPT = (
    "The weights, the backtest and the intervals' errors are those of the first fit. To renew "
    "them, forecast the whole history without --update."
)


def update_series(
    model: Forecaster,
    reading: Reading,
    title: str,
    horizon: int | None,
    level: float,
    repeats: str | None,
    target: str | None,
    time: str | None,
) -> ForecastResult:
    """`target` and `time` are for a model that does not know its columns."""
    layout, past = Layout.of_model(model), model.past_
    if past.width and not past.driver_names:
        raise InputError(
            "The saved forecaster's drivers have no names, so no table's columns can be matched to "
            "them. In Python, call its update(y, X)."
        )
    owners = np.zeros(len(reading.table), np.int64)
    if layout.time is None:
        clock = _found_clock(reading, time, past)
    else:
        clock = _saved_clock(reading, layout, owners)
    if past.name and not cells.find_column(past.name, reading.table):
        rest = reading.table.drop(columns=clock.columns)
        if wide := side_by_side(rest, clock.times, is_surely_long=True):
            reading = replace(reading, table=wide[0])
            clock = replace(clock, times=wide[0].index.to_series())
    name = past.name or roles_beside(reading, clock, target, [], [], []).numbers.columns[0]
    roles = _roles(reading, clock, layout, name, [past])
    series = _continued(past, SeriesRows(roles, repeats), 0, reading.summary)
    notes = [*reading.notes, *series.notes, *[KEPT] * isinstance(model, AutoForecaster)]
    # `fit` in Python leaves notes on outliers, which the new values may outdate.
    model.notes_ = [note for note in model.notes_ if note not in model.outlier_notes()]
    model.follow(series.past)
    auto = model if isinstance(model, AutoForecaster) else AutoForecaster()
    usual = layout.options.get("horizon") or auto.horizon_for(past)
    horizon = horizon or len(series.future) or usual
    return evaluation.result_of(replace(series, notes=notes), model, title, horizon, level)


def update_panel(
    model: PanelForecaster,
    reading: Reading,
    title: str,
    horizon: int | None,
    level: float,
    repeats: str | None,
) -> PanelResult:
    """A new series is fitted. One without rows, or with bad ones, stays as it was saved."""
    layout = Layout.of_model(model)
    if not model.forecasters_.keys() <= layout.keys.keys():
        raise InputError(
            "The saved forecaster has series that came from no table, so no rows can be matched "
            "to them. In Python, call its update()."
        )
    saved = {str(name): each.past_ for name, each in model.forecasters_.items()}
    keys = read_keys(reading, _found(reading, layout.by), layout.keys)
    if layout.keys.keys().isdisjoint(keys.labels) and len(keys.labels) >= len(saved):
        raise InputError(
            f"The table's series, {listed(keys.labels)}, are none of the saved ones, "
            f"{listed(saved)}. Correct their names, or forecast them without --update."
        )
    reading, faults = long_table.without_bad_cells(reading, keys)
    clock, first = _saved_clock(reading, layout, keys.owners), next(iter(saved.values()))
    roles = _roles(reading, clock, layout, str(first.name), list(saved.values()))
    rows = SeriesRows(roles, repeats, keys.owners)

    def longer(owner: int, name: str) -> TableSeries:
        if name in saved:
            return _continued(saved[name], rows, owner, reading.summary)
        new = rows.series(owner, first.stated_season or "auto", reading.summary, least=2)
        return replace(new, notes=["The series is new, and was fitted.", *new.notes])

    given, refused = long_table.each_series(keys, faults, [*clock.columns, *roles.drivers], longer)
    if not given:
        raise long_table.none_left(refused, "updated")
    series = {
        name: TableSeries(past, past.observed_drivers[:0], reading.summary, clock.columns, [])
        for name, past in saved.items()
    }
    horizon = common_horizon((series | given).values(), horizon, layout.options["horizon"])
    model.follow(*lessons(model, given, horizon))
    for name, own in series.items():
        why = model.failures_.pop(name, None) if name in given else refused.pop(name, None)
        if why or name not in given:
            own.notes.append(
                f"Not updated: {why}" if why else "The table has no rows for this series."
            )
            given.pop(name, None)
    layout = replace(layout, keys=layout.keys | keys.labels)
    layout.keep_in(model)
    notes = [*reading.notes, *keys.notes, *[KEPT] * isinstance(model.template, AutoForecaster)]
    keys = replace(keys, columns=layout.by, labels=layout.keys)
    panel = long_table.TablePanel(keys, series | given, refused, reading.summary, notes)
    return results_of(panel, model, title, horizon, level)


def _found(reading: Reading, names: Sequence[str]) -> list[str]:
    found = [cells.find_column(name, reading.table) for name in names]
    if lacking := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The saved forecaster needs {listed(lacking)}, but the table has "
            f"{listed(reading.table.columns)}. Add or rename what is missing."
        )
    return [name for name in found if name]


def _found_clock(reading: Reading, asked: str | None, past: TimeSeries) -> Clock:
    names = (str(past.name), *(past.driver_names or ()))
    measures = filter(None, (cells.find_column(name, reading.table) for name in names))
    clock = choose_clock(reading, asked, list(measures), [])
    if not clock.columns and asked is None and past.timeline.unit != "number":
        raise InputError(
            f"The saved series is {past.timeline.frequency}, but no column of the table gives the "
            f"time. Name it with --time, or give --time none to go on from {past.place(len(past))}."
        )
    return clock


def _saved_clock(reading: Reading, layout: Layout, owners: Indices) -> Clock:
    columns = _found(reading, layout.time or [])
    if layout.is_order or not columns:
        return long_table.clock_of_all(reading, columns, owners, layout.is_order)
    refuse_strays(reading, columns)
    table, earlier = reading.table[columns], pd.DataFrame()
    if all(layout.time_cells.values()):
        earlier = pd.DataFrame(layout.time_cells).set_axis(columns, axis=1)
    if [kind.kind for kind in earlier.dtypes] == [kind.kind for kind in table.dtypes]:
        table = pd.concat([earlier, table], ignore_index=True)
    clock = stated_clock(table, columns, ())
    return replace(clock, times=clock.times.iloc[-len(owners) :].set_axis(reading.table.index))


def _roles(
    reading: Reading, clock: Clock, layout: Layout, target: str, pasts: list[TimeSeries]
) -> Roles:
    """The numbers are under the saved names, and `drivers` has the target's column too."""
    names = dict.fromkeys([target, *(name for past in pasts for name in past.driver_names or ())])
    found = {name: _numbers(reading, name, layout) for name in names}
    numbers = pd.DataFrame({name: column for name, (_, column) in found.items()})
    sources = {source: list[str]() for source, _ in found.values()}
    labels = reading.table.drop(columns=[*clock.columns, *sources], errors="ignore")
    return Roles(numbers, clock, sources, labels, [])


def _numbers(reading: Reading, name: str, layout: Layout) -> tuple[str, pd.Series]:
    """Its column, and its numbers. A name such as weather=rain may be a category's flag."""
    sources = [each for each in layout.drivers or reading.table if name.startswith(f"{each}=")]
    if cells.find_column(name, reading.table) or not sources:
        [column] = _found(reading, [name])
        refuse_strays(reading, [column])
        return column, cells.as_numbers(reading.table[column])
    source = max(sources, key=len)
    [column], category = _found(reading, [source]), name[len(source) + 1 :]
    known = layout.drivers.get(source)
    labels = cells.labels_as_typed(reading, column, known or [category])
    if known and len(unknown := labels[labels.notna() & ~labels.isin(known)]):
        raise InputError(
            f"Row {unknown.index[0]}, column {column!r} holds {unknown.iloc[0]!r}, but the saved "
            f"forecaster knows only {listed(filter(None, known))}. Correct it, or forecast the "
            "whole history without --update."
        )
    if category == EMPTY_NAME or EMPTY in (known or ()):
        labels = labels.fillna(EMPTY_NAME)
    return column, (labels == category).astype(float).where(labels.notna())


def _continued(past: TimeSeries, rows: SeriesRows, owner: int, reading: str) -> TableSeries:
    """The saved past with a series' rows. An empty cell leaves what is known as it is."""
    ranks, numbers, notes = rows.of(owner)
    numbers = numbers[:, [0, *rows.roles.numbers.columns.get_indexer(past.driver_names or [])]]
    if not len(ranks):
        raise InputError("The table has no row with a time.")
    positions = _positions(past, rows.times[ranks], numbers[:, 0], rows.roles.clock)
    has_value = ~np.isnan(numbers[:, 0])
    count = max(len(past), int(positions[has_value].max(initial=0)) + 1)
    _refuse_far_rows(past, positions)
    if early := int((has_value & (positions < 0)).sum()):
        notes.append(f"Values before the saved series' start were not used: {early:,} of them.")
    numbers, positions = numbers[positions >= 0], positions[positions >= 0]
    before = np.full((max(count, positions.max(initial=0) + 1), 1 + past.width), np.nan)
    before[: len(past)] = np.column_stack([past.observed, past.observed_drivers])
    table = before.copy()
    is_kept = np.isnan(numbers) | np.isclose(numbers, before[positions], SAME_VALUE, 0)
    table[positions] = np.where(is_kept, before[positions], numbers)
    longer = replace(
        past, observed=table[:count, 0].copy(), observed_drivers=table[:count, 1:].copy()
    )
    notes += _change_notes(past, longer, before[:count])
    notes += gap_notes(longer, since=len(past))
    return TableSeries(longer, table[count:, 1:], reading, rows.roles.clock.columns, notes)


def _positions(past: TimeSeries, times: pd.Index, values: Vector, clock: Clock) -> Indices:
    line = past.timeline
    if past.is_indexed and clock.columns and clock.evidence != Evidence.ORDER:
        is_spelled = clock.spelling and times.dtype.kind != "M"
        labels = (
            pd.Index(Times(times, clock.spelling, clock.parts).spelled()) if is_spelled else times
        )
        positions = line.positions(labels)
        if positions is None and line.unit != "number":
            raise InputError(
                f"The saved series is {line.frequency}, and goes on with {past.place(len(past))}, "
                f"but {listed(clock.columns)} holds no such times. Correct it."
            )
        if positions is not None and (np.diff(positions) == 0).any():
            raise InputError(
                f"The saved series is {line.frequency}, but several rows fall on "
                f"{past.place(positions[np.diff(positions).argmin()])}. Give one row for each time."
            )
        # A count that starts again may only number this file's rows.
        if positions is not None and (line.unit != "number" or positions[0] > 0):
            return positions
    return _start_by_values(past.observed, values) + np.arange(len(values))


def _start_by_values(known: Vector, values: Vector) -> int:
    """Without times, rows are the whole history, or repeat its end, or else follow it."""
    lead = int(np.isfinite(values).argmax())
    given = values[lead:]
    shared = min(len(given), len(known))
    agree = np.isclose(given[:shared], known[:shared], SAME_VALUE, 0, equal_nan=True)
    if len(given) >= len(known) and agree.mean() > 0.5:
        return -lead
    given = given[: len(given) - np.isfinite(given)[::-1].argmax()]
    for start in np.flatnonzero(np.isclose(known, given[0], SAME_VALUE, 0)):
        end = known[start:]
        is_telling = (
            len(end) >= min(FEWEST_TELLING, max(len(given), 2)) and np.ptp(end[~np.isnan(end)]) > 0
        )
        if (
            is_telling
            and len(end) <= len(given)
            and np.allclose(given[: len(end)], end, SAME_VALUE, 0, equal_nan=True)
        ):
            return int(start) - lead
    return len(known)


def _refuse_far_rows(past: TimeSeries, positions: Indices) -> None:
    """Refuse a long jump: a mistyped year would make most of the series a permanent gap."""
    later = np.r_[len(past) - 1, positions[positions >= len(past)]]
    if (skips := np.diff(later) - 1).max(initial=0) > max(len(past) // 2, FEWEST_TELLING):
        start, end = later[skips.argmax() :][:2]
        raise InputError(
            f"The series would jump from {past.place(start)} to {past.place(end)}, over "
            f"{counted(int(skips.max()), 'step')}. Correct the time, or add the rows between."
        )


def _change_notes(past: TimeSeries, longer: TimeSeries, before: Matrix) -> list[str]:
    was_known, now = ~np.isnan(before), np.column_stack([longer.observed, longer.observed_drivers])
    is_changed = was_known & (now != before)
    changed, known = int(is_changed[:, 0].sum()), int(was_known[:, 0].sum())
    if changed >= FEWEST_TELLING and 2 * changed > known:
        raise InputError(
            f"The table differs from the saved series in {changed:,} of its {known:,} values, so "
            "it may be another series, or in other units. Forecast it without --update."
        )
    is_new = ~was_known[:, 0] & ~np.isnan(longer.observed)
    notes = ["The table has no new values."]
    if is_new.any():
        notes = [f"Added {counted(int(is_new.sum()), 'value')}: {spans(longer, is_new)}."]
    if changed:
        last = int(np.flatnonzero(is_changed[:, 0])[-1])
        notes.append(
            f"Saved values were replaced by the table's at {spans(longer, is_changed[:, 0])}. The "
            f"last of them was {before[last, 0]:.7g}, and is now {now[last, 0]:.7g}."
        )
    if (is_driven := is_changed[:, 1:].any(axis=1)).any():
        notes.append(f"Saved drivers were replaced by the table's at {spans(longer, is_driven)}.")
    return notes
