"""Every series of a long table. Columns and times are read once, for all of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Indices
from swarmfit.errors import InputError
from swarmfit.tables import Reading, listed
from swarmfit.workflow.columns import cells
from swarmfit.workflow.columns.roles import named_columns
from swarmfit.workflow.columns.time import TIME_NAME, Clock, Evidence, is_row_label, stated_clock
from swarmfit.workflow.fit.samples import refuse_strays
from swarmfit.workflow.forecast.keys import Keys, read_keys
from swarmfit.workflow.forecast.roles import Roles, choose_clock, find_echoes, roles_beside
from swarmfit.workflow.forecast.series import SeriesRows, TableSeries

Faults = dict[str, dict[int, str]]
"""For each column, the first bad cell of each series that has one, in words."""


@dataclass(frozen=True, eq=False)
class TablePanel:
    """The series by name, the reason for each that is `left_out`, and notes on the whole table."""

    keys: Keys
    series: dict[str, TableSeries]
    left_out: dict[str, str]
    reading: str
    notes: list[str]


def table_panel(
    reading: Reading,
    by: Sequence[str],
    target: str | None,
    time: str | None,
    drivers: Sequence[str] | None,
    drop: Sequence[str],
    repeats: str | None,
    season: int | str,
) -> tuple[TablePanel, Roles]:
    """`table_series` for each series that the columns `by` tell apart."""
    keys = read_keys(reading, named_columns(reading.table, by, "--by"))
    dropped = named_columns(reading.table, drop, "--drop")
    named = named_columns(reading.table, [target], "--target") if target else []
    stated = [time] if time and time.lower() != "none" else []
    timed = named_columns(reading.table, stated, "--time")
    if both := [name for name in keys.columns if name in (*named, *timed)]:
        raise InputError(
            f"{listed(both)} is the target or the time, so it cannot be given to --by."
        )
    reading, faults = without_bad_cells(reading, keys)
    targets = named or reading.targets
    clock, echoes = _clock_and_echoes(reading, keys, ",".join(timed) or time, targets, dropped)
    unused = [*dropped, *keys.columns]
    fixed = _fixed_columns(
        reading.table.drop(columns=[*unused, *clock.columns], errors="ignore"), keys
    )
    wanted = [*named, *named_columns(reading.table, drivers or (), "--drivers")]
    fixed = [name for name in fixed if name not in wanted]
    roles = roles_beside(reading, clock, target, drivers, [*unused, *fixed], echoes)
    rows = SeriesRows(roles, repeats, keys.owners)
    used = [*clock.columns, roles.numbers.columns[0], *roles.drivers]
    series, left_out = each_series(
        keys, faults, used, lambda owner, name: rows.series(owner, season, reading.summary, least=2)
    )
    notes = [*roles.notes, *keys.notes]
    if fixed and drivers is None:
        notes.append(
            f"Not used as drivers, because they are constant within each series: {listed(fixed)}."
        )
    if not series:
        raise none_left(left_out)
    return TablePanel(keys, series, left_out, reading.summary, notes), roles


def _clock_and_echoes(
    reading: Reading, keys: Keys, time: str | None, targets: list[str], dropped: list[str]
) -> tuple[Clock, list[str]]:
    """The longest series shows which columns give the time, and which only repeat it."""
    table, longest = reading.table, np.bincount(keys.owners[keys.owners >= 0]).argmax()
    # Within one series, the labels of the table's rows would pass for its time.
    labels = [name for name in table if is_row_label(table, name) and name != time]
    sample = table[keys.owners == longest].drop(columns=[*keys.columns, *labels])
    clock = choose_clock(replace(reading, table=sample), time, targets, dropped)
    dated = [n for n in keys.columns if table[n].dtype.kind == "M" or TIME_NAME.fullmatch(n)]
    if dated and time is None and not clock.columns:
        raise InputError(
            f"{dated[0]!r} seems to be the time, but --by takes a column that identifies each "
            "series, such as a shop. If this one does, add --time none."
        )
    echoes = [name for name in (*labels, *find_echoes(sample, clock)) if name not in targets]
    is_order = clock.evidence == Evidence.ORDER
    return clock_of_all(reading, clock.columns, keys.owners, is_order), echoes


def each_series(
    keys: Keys, faults: Faults, used: Iterable[str], make: Callable[[int, str], TableSeries]
) -> tuple[dict[str, TableSeries], dict[str, str]]:
    """What `make` gives for each series' number and name, and why it gives nothing for others."""
    bad = {owner: why for column in used for owner, why in faults.get(column, {}).items()}
    made, left_out = {}, {}
    for owner, name in enumerate(keys.labels):
        try:
            if owner in bad:
                raise InputError(bad[owner])
            made[name] = make(owner, name)
        except InputError as error:
            left_out[name] = error.args[0]
    return made, left_out


def none_left(reasons: dict[str, str], done: str = "forecast") -> InputError:
    name, reason = next(iter(reasons.items()))
    return InputError(f"No series can be {done}. For {name!r}: {reason}")


def without_bad_cells(reading: Reading, keys: Keys) -> tuple[Reading, Faults]:
    """A word among numbers or dates spoils only its own series, unless most have one."""
    table, strays, faults = reading.table.copy(deep=False), dict(reading.strays), Faults()
    for name, column in reading.table.drop(columns=keys.columns).items():
        if column.dtype.kind == "f":
            is_bad = np.abs(column.to_numpy()) > cells.LARGEST
        elif name in strays and cells.is_text(column):
            is_bad = np.array([isinstance(cell, str) for cell in column.tolist()])
        else:
            continue
        owners, firsts = np.unique(keys.owners[is_bad], return_index=True)
        if not 0 < 2 * len(owners) <= len(keys.labels):
            continue
        table[name] = column.mask(is_bad).infer_objects()
        kind = "date" if table[name].dtype.kind == "M" else "number"
        strays.pop(name, None)
        faults[name] = {
            owner: f"Row {row}, column {name!r} holds {str(cell)!r}, not a {kind}. Correct it, or "
            "empty the cell."
            for owner, (row, cell) in zip(owners, column[is_bad].iloc[firsts].items(), strict=True)
        }
    return replace(reading, table=table, strays=strays), faults


def clock_of_all(reading: Reading, columns: list[str], owners: Indices, is_order: bool) -> Clock:
    """`is_order` is for labels such as months without a year, which each series counts anew."""
    refuse_strays(reading, columns)
    table = reading.table[columns]
    if not columns:
        return Clock([], table.groupby(owners).cumcount() + 1)
    if not is_order:
        return stated_clock(table, columns, ())
    clocks = [stated_clock(rows, columns, ()) for _, rows in table.groupby(owners)]
    times = pd.concat([clock.times for clock in clocks]).reindex(table.index)
    return replace(clocks[-1], times=times, evidence=Evidence.ORDER)


def _fixed_columns(table: pd.DataFrame, keys: Keys) -> list[str]:
    """Those that describe a series, as a shop's region does. None, if there are no others."""
    fixed = table.columns[table.groupby(keys.owners).nunique().max() <= 1].tolist()
    return fixed if table.drop(columns=fixed).select_dtypes("number").shape[1] else []
