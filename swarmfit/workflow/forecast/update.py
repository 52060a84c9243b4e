"""Adding a table's rows to a saved forecaster, of one series or of many."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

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
from swarmfit.workflow.columns.roles import named_columns
from swarmfit.workflow.columns.time import Clock, Evidence, stated_clock
from swarmfit.workflow.fit.samples import refuse_strays
from swarmfit.workflow.forecast import evaluation, long_table
from swarmfit.workflow.forecast.evaluation import ForecastResult
from swarmfit.workflow.forecast.keys import Keys, read_keys
from swarmfit.workflow.forecast.panel import PanelResult, results_of, usual_future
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
    *,
    target: str | None,
    time: str | None,
    repeats: str | None,
    horizon: int | None,
    level: float,
) -> ForecastResult:
    """The model follows the table's rows, and forecasts on from there."""
    layout, past = Layout.of_model(model), model.past_
    columns, is_order = _time_columns(reading, layout, time, past)
    clock = _clock(reading, columns, layout, is_order, None)
    if (
        past.name
        and not cells.find_column(past.name, reading.table)
        and target in (None, past.name)
    ):
        rest = reading.table.drop(columns=columns)
        if wide := side_by_side(rest, clock.times, is_surely_long=True):
            reading = replace(reading, table=wide[0])
            clock = replace(clock, times=wide[0].index.to_series())
    roles = _roles(reading, clock, layout, target, [past])
    series = _continued(past, SeriesRows(roles, repeats), 0, reading.summary)
    notes = [*reading.notes, *series.notes, *[KEPT] * isinstance(model, AutoForecaster)]
    _forget_outliers(model)
    model.follow(series.past)
    horizon = horizon or len(series.future) or _saved_horizon(model, layout)
    return evaluation.result_of(replace(series, notes=notes), model, title, horizon, level)


def update_panel(
    model: PanelForecaster,
    reading: Reading,
    title: str,
    *,
    by: Sequence[str],
    target: str | None,
    time: str | None,
    repeats: str | None,
    horizon: int | None,
    level: float,
) -> PanelResult:
    """A new series is fitted. One without rows, or with bad ones, stays as it was saved."""
    layout = Layout.of_model(model)
    keys, known_as = _keys(model, reading, layout, by)
    saved = {name: model.forecasters_[own].past_ for name, own in known_as.items()}
    longest = max(saved.values(), key=len)
    reading, faults = long_table.without_bad_cells(reading, keys)
    sample = long_table.longest_series(reading, keys)
    columns, is_order = _time_columns(sample, layout, time, longest)
    clock = _clock(reading, columns, layout, is_order, keys)
    measures = replace(reading, table=reading.table.drop(columns=keys.columns))
    roles = _roles(measures, clock, layout, target, list(saved.values()))
    rows = SeriesRows(roles, repeats, keys.owners)

    def longer(owner: int, name: str) -> TableSeries:
        if name in saved:
            return _continued(saved[name], rows, owner, reading.summary)
        new = rows.series(owner, longest.stated_season or "auto", reading.summary, least=2)
        return replace(new, notes=["The series is new, and was fitted.", *new.notes])

    used = [*columns, *roles.drivers]
    series, refused = long_table.each_series(keys, faults, used, longer)
    if not series:
        raise long_table.none_left(refused, "updated")
    horizon = horizon or usual_future(series.values())
    horizon = horizon or _saved_horizon(next(iter(model.forecasters_.values())), layout)
    known_as = {name: _model_name(name, keys, layout) for name in series} | known_as
    for name in saved.keys() & series.keys():
        _forget_outliers(model.forecasters_[known_as[name]])
    model.follow(
        {known_as[name]: each.past for name, each in series.items()},
        {
            known_as[n]: evaluation.settings_for(model.template, s, horizon)
            for n, s in series.items()
        },
    )
    for name, past in saved.items():
        failure = model.failures_.pop(known_as[name], None)
        if (why := refused.pop(name, failure)) or name not in series:
            note = f"It was not updated. {why}" if why else "The table has no rows of it."
            series[name] = TableSeries(
                past, past.observed_drivers[:0], reading.summary, columns, [note]
            )
    labels = {name: layout.key_of(known_as[name]) for name in saved} | keys.labels
    notes = [*reading.notes, *keys.notes, *[KEPT] * isinstance(model.template, AutoForecaster)]
    series = {name: series[name] for name in labels if name in series}
    panel = long_table.TablePanel(
        replace(keys, labels=labels), series, refused, reading.summary, notes
    )
    if layout.keys:
        replace(layout, keys={name: list(key) for name, key in labels.items()}).keep_in(model)
    return results_of(panel, model, title, horizon, level, known_as)


def _forget_outliers(model: Forecaster) -> None:
    """`fit` in Python leaves notes on them, which the new values may outdate."""
    earlier = model.outlier_notes()
    model.notes_ = [note for note in model.notes_ if note not in earlier]


def _saved_horizon(model: Forecaster, layout: Layout) -> int:
    auto = model if isinstance(model, AutoForecaster) else AutoForecaster()
    return int(layout.options.get("horizon") or auto.horizon_for(model.past_))


def _keys(
    model: PanelForecaster, reading: Reading, layout: Layout, by: Sequence[str]
) -> tuple[Keys, dict[str, Any]]:
    """Also the model's own name for each of its series."""
    known_as = {
        str(name) if layout.keys else " / ".join(layout.key_of(name)): name
        for name in model.forecasters_
    }
    known = {name: layout.key_of(own) for name, own in known_as.items()}
    columns = named_columns(reading.table, by, "--by") or _found(reading, layout.by, "--by")
    if sorted(columns) == sorted(layout.by):
        columns = layout.by
    if len(columns) != (count := len(next(iter(known.values())))):
        raise InputError(
            f"The saved forecaster tells its series apart by {listed(layout.by) or counted(count, 'key')}, "
            f"such as {next(iter(known))!r}. Give --by {counted(count, 'column')}."
        )
    keys = read_keys(reading, columns, known)
    if known.keys().isdisjoint(keys.labels) and not (
        layout.by == columns and len(keys.labels) < len(known)
    ):
        raise InputError(
            f"The table's series, {listed(keys.labels)}, are none of the saved ones, "
            f"{listed(known)}. Check --by, or forecast them without --update."
        )
    return keys, known_as


def _model_name(name: str, keys: Keys, layout: Layout) -> Any:
    return name if layout.keys or len(keys.columns) == 1 else keys.labels[name]


def _found(reading: Reading, names: Sequence[str], option: str) -> list[str]:
    found = [cells.find_column(name, reading.table) for name in names]
    if lacking := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The saved forecaster needs {listed(lacking)}, but the table has "
            f"{listed(reading.table.columns)}. Add or rename what is missing{option and ', or name it with '}{option}."
        )
    return [name for name in found if name]


def _time_columns(
    reading: Reading, layout: Layout, asked: str | None, past: TimeSeries
) -> tuple[list[str], bool]:
    """Also whether they only show the rows' order."""
    if asked is None and layout.time is not None:
        return _found(reading, layout.time, "--time"), layout.is_order
    measures = [
        cells.find_column(name, reading.table)
        for name in (str(past.name), *(past.driver_names or ()))
    ]
    clock = choose_clock(reading, asked, [name for name in measures if name], [])
    if not clock.columns and asked is None and past.timeline.unit != "number":
        raise InputError(
            f"The saved series is {past.timeline.frequency}, but no column of the table gives the "
            f"time. Name it with --time, or give --time none to go on from {past.place(len(past))}."
        )
    return clock.columns, clock.evidence == Evidence.ORDER or (
        layout.is_order and clock.columns == layout.time
    )


def _clock(
    reading: Reading, columns: list[str], layout: Layout, is_order: bool, keys: Keys | None
) -> Clock:
    table = reading.table[columns]
    if is_order or not columns:
        keys = keys or Keys([], {}, np.zeros(len(table), np.int64), [])
        return long_table.clock_of_all(reading, columns, keys, is_order=is_order)
    refuse_strays(reading, columns)
    earlier = {}
    for name, kept in zip(columns, layout.time_cells.values(), strict=False):
        if kept and table[name].dtype.kind == ("O" if isinstance(kept[0], str) else "f"):
            earlier[name] = kept
    if len(earlier) == len(columns) == len(layout.time_cells):
        table = pd.concat([pd.DataFrame(earlier), table], ignore_index=True)
    clock = stated_clock(table, columns, ())
    return replace(
        clock, times=clock.times.iloc[-len(reading.table) :].set_axis(reading.table.index)
    )


def _roles(
    reading: Reading, clock: Clock, layout: Layout, target: str | None, pasts: list[TimeSeries]
) -> Roles:
    """The numbers are under the saved names, and `drivers` has the target's column too."""
    table, name = reading.table, pasts[0].name
    if any(past.width and not past.driver_names for past in pasts):
        raise InputError(
            "The saved forecaster's drivers have no names, so no table's columns can be matched to "
            "them. In Python, call its update(y, X)."
        )
    own = cells.find_column(name, table) if name else None
    if target is not None and not (name and cells.find_column(target, [name]) and own):
        stated = named_columns(table, [target], "--target")[0]
        if own not in (None, stated):
            raise InputError(
                f"The saved forecaster is of {name!r}, not of {stated!r}. Leave out --target, or --update."
            )
        own = stated
    if (
        own is None
        and name
        and (
            layout.time is not None
            or not pasts[0].is_indexed
            or table.select_dtypes("number").drop(columns=clock.columns, errors="ignore").shape[1]
            != 1
        )
    ):
        _found(reading, [name], "--target")
    if own is None:
        own = roles_beside(reading, clock, None, [], [], []).numbers.columns[0]
    refuse_strays(reading, [own])
    numbers, sources = {name or own: cells.as_numbers(table[own])}, {own: list[str]()}
    for driver in dict.fromkeys(each for past in pasts for each in past.driver_names or ()):
        source, numbers[driver] = _driver(reading, driver, layout)
        sources[source] = []
    labels = table.drop(columns=[*clock.columns, own], errors="ignore")
    return Roles(pd.DataFrame(numbers), clock, sources, labels, [])


def _driver(reading: Reading, name: str, layout: Layout) -> tuple[str, pd.Series]:
    """Its column, and its numbers. A name such as weather=rain may be a category's flag."""
    sources = [each for each in layout.drivers or reading.table if name.startswith(f"{each}=")]
    if cells.find_column(name, reading.table) or not sources:
        [column] = _found(reading, [name], "")
        refuse_strays(reading, [column])
        return column, cells.as_numbers(reading.table[column])
    source = max(sources, key=len)
    [column], category = _found(reading, [source], ""), name[len(source) + 1 :]
    known = layout.drivers.get(source)
    labels = cells.labels_as_typed(reading, column, known or [category])
    if known and len(unknown := labels[labels.notna() & ~labels.isin(known)]):
        raise InputError(
            f"Row {unknown.index[0]}, column {column!r} holds {unknown.iloc[0]!r}, but the saved "
            f"forecaster knows only {listed(filter(None, known))}. Correct it, or forecast the whole "
            "history without --update."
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
                f"The saved series is {line.frequency}, and goes on with {past.place(len(past))}, but "
                f"{listed(clock.columns)} holds no such times. Correct it, or give --time."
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
    """A mistyped year would make most of the series a gap, for good."""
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
            f"The table differs from the saved series in {changed:,} of its {known:,} values, so it "
            "may be another series, or in other units. Forecast it without --update."
        )
    is_new = ~was_known[:, 0] & ~np.isnan(longer.observed)
    notes = ["The table has no new values."]
    if is_new.any():
        notes = [f"Added {counted(int(is_new.sum()), 'value')}: {spans(longer, is_new)}."]
    if changed:
        last = int(np.flatnonzero(is_changed[:, 0])[-1])
        notes.append(
            f"Saved values were replaced by the table's at {spans(longer, is_changed[:, 0])}. The "
            f"{'latest' if changed > 1 else 'value'} was {before[last, 0]:.7g}, and is now {now[last, 0]:.7g}."
        )
    if (is_driven := is_changed[:, 1:].any(axis=1)).any():
        notes.append(f"Saved drivers were replaced by the table's at {spans(longer, is_driven)}.")
    return notes
