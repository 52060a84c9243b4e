"""Which columns of a table are the time, the target and the drivers of a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarmfit.calendars import are_unordered_times, are_years, is_date, month_numbers
from swarmfit.errors import InputError
from swarmfit.tables import Reading, listed
from swarmfit.workflow.columns import cells
from swarmfit.workflow.columns import time as clocks
from swarmfit.workflow.columns.encoding import Column
from swarmfit.workflow.columns.roles import FEWEST_COUNTED, SERIAL_NAME, named_columns
from swarmfit.workflow.columns.time import Clock, Evidence
from swarmfit.workflow.fit.samples import refuse_strays
from swarmfit.workflow.forecast.keys import by_advice, likely_keys, refuse_joined_series

MOST_SIDE_BY_SIDE = 500
MOST_CATEGORIES = 8
GLANCE = 20


@dataclass(frozen=True, eq=False)
class Roles:
    """`numbers` has the target and then the drivers, under the same rows as the clock.

    `drivers` names the columns that those came from, each with its categories if it has any.
    `labels` are the columns that may yet tell rows of one time apart.
    """

    numbers: pd.DataFrame
    clock: Clock
    drivers: dict[str, list[str]]
    labels: pd.DataFrame
    notes: list[str]


def choose_roles(
    reading: Reading,
    target: str | None,
    time: str | None,
    drivers: Sequence[str] | None,
    drop: Sequence[str],
) -> Roles:
    """For a table of one series, or of a few that can be set side by side."""
    named = cells.find_column(target, reading.table) if target else None
    table = reading.table
    # Others of `drop` may name the series that only become columns below.
    unused = [name for text in drop for name in _columns_if_any(table, text)]
    clock = choose_clock(reading, time, [named] if named else reading.targets, unused)
    echoes = [name for name in find_echoes(table, clock) if name not in (named, *unused)]
    if time is None:
        refuse_joined_series(table.drop(columns=[*unused, *filter(None, [named])]), clock)
    rest = table.drop(columns=[*clock.columns, *echoes, *unused])
    if not (wide := side_by_side(rest, clock.times)):
        dropped = named_columns(table, drop, "--drop")
        return roles_beside(reading, clock, target, drivers, dropped, echoes)
    if named in reading.strays:
        raise InputError(reading.strays[named])
    table, key = wide
    # A series that ends early may be a shop that closed, so that does not make it the target.
    if named not in table if named else target is None:
        raise InputError(
            f"{by_advice([key])} For one alone, give --target one of {listed(table.columns)}; or, "
            f"if {key!r} holds parts of the time, give --time {','.join([*clock.columns, key])!r}."
        )
    note = f"{key!r} tells several series apart, and each became a column. See also --by."
    drop = [text for text in drop if not _columns_if_any(reading.table, text)]
    reading = replace(reading, table=table, notes=[*reading.notes, note])
    clock = replace(clock, times=table.index.to_series())
    return roles_beside(
        reading, clock, target, drivers, named_columns(table, drop, "--drop"), echoes
    )


def roles_beside(
    reading: Reading,
    clock: Clock,
    target: str | None,
    drivers: Sequence[str] | None,
    dropped: Sequence[str],
    echoes: Sequence[str],
) -> Roles:
    """The target and the drivers, once the time is known. By default every other column drives."""
    table, notes = reading.table, list(reading.notes)
    free = [name for name in table if name not in (*clock.columns, *dropped)]
    # In a table of dates and 1, 2, 3, the latter is the series.
    measured = [name for name in free if name not in echoes and not _is_one_year(table[name])]
    is_enough = any(table[name].dtype.kind == "f" or name in reading.strays for name in measured)
    series = measured if is_enough and target is None else free
    try:
        name = _choose_target(reading, series, clock.times, target)
    except InputError:
        if target is None and (keys := likely_keys(table[free], clock.times)):
            raise InputError(by_advice(keys)) from None
        raise
    others = [other for other in free if other != name]
    if drivers is None:
        chosen = [other for other in others if other not in echoes]
        if left_out := [other for other in others if other in echoes]:
            notes.append(f"Left out, as they only count the rows or the time: {listed(left_out)}.")
    else:
        chosen = named_columns(table, drivers, "--drivers")
    for used in (name, *chosen):
        if used in reading.strays:
            raise InputError(reading.strays[used])
        if (used != name and used not in others) or name in chosen:
            raise InputError(
                f"{used!r} is the target, the time or dropped, so it cannot be a driver."
            )
    columns, sources = _driver_columns(table, name, chosen, notes)
    numbers = pd.concat([cells.as_numbers(table[name]), *columns], axis=1)
    return Roles(
        numbers, clock, sources, table.drop(columns=[name, *clock.columns], errors="ignore"), notes
    )


def side_by_side(
    table: pd.DataFrame, times: pd.Series, *, is_surely_long: bool = False
) -> tuple[pd.DataFrame, str] | None:
    """Where a column of labels tells several series apart: a column for each, and that name."""
    numbers = table.select_dtypes("number")
    if numbers.empty or (2 * times.nunique() > times.count() + 1 and not is_surely_long):
        return None
    for name, labels in table.items():
        if not cells.is_text(labels):
            continue
        keys = pd.DataFrame({"time": times, "label": cells.as_categories(labels)}).dropna()
        if keys.empty or keys["label"].nunique() > MOST_SIDE_BY_SIDE or keys.duplicated().any():
            continue
        wide = numbers.loc[keys.index].set_axis(pd.MultiIndex.from_frame(keys)).unstack()
        is_alone = numbers.shape[1] == 1
        wide.columns = [label if is_alone else f"{label} {column}" for column, label in wide]
        return wide, name
    return None


def _columns_if_any(table: pd.DataFrame, text: str) -> list[str]:
    try:
        return named_columns(table, [text], "--drop")
    except InputError:
        return []


def choose_clock(
    reading: Reading, asked: str | None, targets: list[str], unused: list[str]
) -> Clock:
    """`asked` names columns, or is "none", or None to look for the time."""
    table = reading.table
    by_rows = Clock([], pd.Series(np.arange(1, len(table) + 1), table.index))
    excluded = [*targets, *reading.strays]
    if asked is not None:
        names = [] if asked.lower() == "none" else named_columns(table, [asked], "--time")
        refuse_strays(reading, names)
        return clocks.stated_clock(table, names, [*excluded, *unused]) if names else by_rows
    clock = clocks.find_clock(table, excluded)
    if clock and clock.evidence >= Evidence.YEARS and clock.is_unique:
        return clock
    others = [name for name in table if name not in (*targets, *unused)]
    refuse_strays(reading, [name for name in others if _is_meant_as_time(table[name])])
    if clock and clock.evidence >= Evidence.LOOSE_YEARS:
        return clock
    for name in others:
        labels = table[name].dropna()
        if (clock and name in clock.columns) or name in reading.strays:
            continue
        if cells.is_text(labels):
            is_doubtful = labels.is_unique and are_unordered_times(pd.Index(labels))
        else:
            is_doubtful = not clock and _counts_down(table, labels)
        if is_doubtful:
            first, last = cells.as_labels(labels.iloc[[0, -1]])
            raise InputError(
                f"{name!r} runs from {first!r} to {last!r}, which may be times, but they cannot "
                "be put in order. Write them as dates, or put the oldest row first and give "
                "--time none."
            )
    return clock or by_rows


def _counts_down(table: pd.DataFrame, numbers: pd.Series) -> bool:
    """Whether the table starts with what may be times of an unknown kind, the newest first."""
    falls = numbers.is_monotonic_decreasing and numbers.nunique() >= clocks.FEWEST_UNEVEN_TIMES
    return (
        falls
        and numbers.name == clocks.leading_column(table)
        and table.select_dtypes("number").shape[1] > 1
    )


def _is_meant_as_time(column: pd.Series) -> bool:
    if clocks.TIME_NAME.fullmatch(column.name) or clocks.YEAR_NAME.fullmatch(column.name):
        return True
    return cells.is_text(column) and any(is_date(str(cell)) for cell in column.iloc[:GLANCE])


def _is_one_year(column: pd.Series) -> bool:
    return are_years(column) and column.nunique() == 1


def find_echoes(table: pd.DataFrame, clock: Clock) -> list[str]:
    """The columns that only number the rows, or repeat a part of the time such as its month."""
    times, fields = clock.times.dropna().sort_values(kind="stable"), []
    if times.dtype.kind == "M":
        fields = [getattr(times.dt, field) for field in ("year", "quarter", "month", "day", "hour")]
    fields = [field.to_numpy() for field in fields if field.nunique() > 1]
    return [
        name
        for name, column in table.loc[times.index].select_dtypes("number").items()
        if clocks.is_row_label(table, name)
        or (
            len(column) >= FEWEST_COUNTED
            and (column % 1 == 0).all()
            and (np.diff(column) == 1).all()
        )
        or any(np.array_equal(column, field) for field in fields)
    ]


def _choose_target(reading: Reading, free: list[str], times: pd.Series, asked: str | None) -> str:
    table = reading.table
    series = [
        name
        for name in free
        if name in reading.strays
        or (
            (table[name].dtype.kind == "f" and table[name].notna().any())
            and not SERIAL_NAME.fullmatch(name)
        )
    ]
    if not series:
        raise InputError(
            f"No column holds numbers to forecast; the table has {listed(table.columns)}. "
            "Check --time, --drop, --separator and --transpose."
        )
    if asked is not None:
        name, *more = named_columns(table, [asked], "--target")
        if more or name not in series:
            raise InputError(f"--target takes one of the series {listed(series)}; not {asked!r}.")
        return name
    short = _ending_early(table[series].set_axis(times))
    for candidates in (series, [name for name in reading.targets if name in series], short):
        if len(candidates) == 1:
            return candidates[0]
    is_grid = all(name[-1].isdigit() or name[0].isdigit() for name in series)
    is_grid = is_grid or month_numbers(series[:12]) is not None
    raise InputError(
        f"The table holds {len(series)} series: {listed(series)}. Choose one with --target, by "
        "name or number; the others become its drivers unless you add --drivers none."
        + " If the rows are one series end to end, give --stack."
        * is_grid
    )


def _ending_early(table: pd.DataFrame) -> list[str]:
    """Of a table under its times. A series that alone stops early is the one to continue."""
    end = table.index.max()
    return [name for name in table if table.index[table[name].notna()].max() < end]


def _driver_columns(
    table: pd.DataFrame, target: str, names: list[str], notes: list[str]
) -> tuple[list[pd.Series], dict[str, list[str]]]:
    """Numbers, and a column of 0 and 1 for each category but the usual one; and the categories."""
    columns, useless, categories = [], [], dict[str, list[str]]()
    for name in names:
        column = table[name]
        known = column[table[target].notna()]
        if column.dtype.kind in "mM" or SERIAL_NAME.fullmatch(name):
            useless.append(name)
        elif not cells.is_text(column) and known.nunique() > 1:
            columns.append(cells.as_numbers(column))
            categories[name] = []
        elif cells.is_text(column) and (
            flags := _flags(column, learned := Column.learn(known, is_category=True))
        ):
            columns += flags
            categories[name] = list(learned.categories)
        else:
            useless.append(name)
    if useless:
        notes.append(
            f"Not used as drivers, because they are constant, empty or labels: {listed(useless)}."
        )
    return columns, categories


def _flags(column: pd.Series, learned: Column) -> list[pd.Series]:
    if not 2 <= len(learned.categories) <= MOST_CATEGORIES:
        return []
    if len(unknown := learned.unknown(column)):
        raise InputError(
            f"{learned.unknown_in_words(unknown)} Correct it, or leave the column out with --drop."
        )
    codes = pd.Series(learned.code(column), column.index)
    usual = np.argmax(learned.shares)
    return [
        (codes == code).astype(float).where(codes.notna()).rename(name)
        for code, name in enumerate(learned.feature_names)
        if code != usual
    ]
