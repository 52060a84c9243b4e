"""Whole columns as dates or as times of day."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmfit.calendars import dates
from swarmfit.calendars.dates import Order
from swarmfit.calendars.labels import are_year_spans, dates_in_digits, in_english
from swarmfit.errors import InputError
from swarmfit.tables.cells import Columns, as_text, first_cell
from swarmfit.tables.texts import as_arrow, as_series

_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_DAY_IN_DIGITS = re.compile(r"[-/.年月\d]+[日\d]")
DATE_NAME = re.compile(r"(?<![a-z])(date|datetime|month)(?![a-z])|日期|年月|月份", re.I)


def uniform_dates(column: pd.Series, dayfirst: Order) -> tuple[pd.Series, list[str]] | None:
    """The quick way, for a column of nothing but dates in digits; and notes."""
    kind = pd.api.types.infer_dtype(column)
    if kind not in ("date", "datetime", "string") or column.isna().all():
        return None
    first = column.iloc[column.notna().argmax()]
    try:
        if kind != "string":
            stamps = pd.to_datetime(column).astype(dates.DATETIME)
            ends = stamps.min().year, stamps.max().year
            return (stamps, []) if all(map(dates.is_year_of_date, ends)) else None
        if _ISO.fullmatch(first) and (iso := _iso_dates(column)) is not None:
            return iso, []
        if _DAY_IN_DIGITS.match(first) and dates.is_date(first):
            return _days_plus_times(column, "T" if first[10:11] == "T" else " ", dayfirst)
    except ValueError:
        pass  # Reading it cell by cell will name the cause.
    return None


def _iso_dates(column: pd.Series) -> pd.Series | None:
    """None unless all are as long as one another, and so of one form."""
    texts = as_arrow(column)
    if len(pc.unique(pc.binary_length(texts)).drop_null()) > 1:
        return None
    times = texts.cast(pa.from_numpy_dtype(np.dtype(dates.DATETIME))).to_numpy()
    if (times < np.datetime64(datetime.date.min)).any():
        return None
    return pd.Series(times, column.index, name=column.name, copy=True)


def _days_plus_times(
    column: pd.Series, between: str, dayfirst: Order
) -> tuple[pd.Series, list[str]] | None:
    """Days and times of day repeat though their pairs do not, so each is read only once."""
    is_present = column.notna().to_numpy()
    parts = pc.split_pattern(as_arrow(column).drop_null(), between, max_splits=1)
    heads = pc.list_element(parts, 0)
    day_codes, day_cells = _encoded(heads)
    has_time = pc.list_value_length(parts).to_numpy() > 1
    codes, tails = _encoded(pc.list_element(parts if has_time.all() else parts.filter(has_time), 1))
    clocks = [*map(dates.clock, tails), *[dates.MIDNIGHT] * (not has_time.all())]
    time_codes = np.full(len(has_time), len(tails))
    time_codes[has_time] = codes
    if None in clocks or not all(map(_DAY_IN_DIGITS.fullmatch, day_cells)):
        return None
    if are_year_spans(day_cells):
        return None
    day_column = as_series(heads, column.index[is_present], column.name)
    midnights, notes = typed_dates(day_cells, day_column, dayfirst)
    if len(midnights) < len(day_cells):
        return None
    starts = np.array(list(midnights.values()), dates.DATETIME)[day_codes]
    stamps = np.full(len(column), "NaT", dates.DATETIME)
    stamps[is_present], zone = dates.on_one_clock(starts, list(filter(None, clocks)), time_codes)
    return pd.Series(stamps, column.index, name=column.name), notes + _zone_notes(zone, column)


def _encoded(texts: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct cells, and those."""
    distinct = pc.unique(texts)
    return pc.index_in(texts, distinct).to_numpy(), distinct.to_pylist()


def typed_dates(
    cells: list[str], column: pd.Series, dayfirst: Order
) -> tuple[dict[str, Any], list[str]]:
    """Those of the column's distinct cells that are dates, and notes on how they were read."""
    if are_year_spans(cells):  # They stay as they are.
        return {cell: cell for cell in cells}, []
    english = cells if all(map(dates.is_date, cells)) else in_english(cells) or cells
    moments = dict(zip(cells, map(dates.split_moment, english), strict=True))
    notes = []
    found = {cell: dates.days(day) for cell, (day, _) in moments.items()}
    if dayfirst is None and any(options and None not in options for options in found.values()):
        dayfirst = _order(found, column)
        notes.append(
            f"The dates in {column.name!r} have the {'day' if dayfirst else 'month'} first."
        )
    midnights, clocks = {}, []
    for cell, (_, time_of_day) in moments.items():
        day = found[cell].get(None) or found[cell].get(dayfirst)
        reading = dates.clock(time_of_day) if time_of_day else dates.MIDNIGHT
        if day and reading:
            midnights[cell] = datetime.datetime(day.year, day.month, day.day)
            clocks.append(reading)
    starts = np.array(list(midnights.values()), dates.DATETIME)
    times, zone = dates.on_one_clock(starts, clocks, np.arange(len(clocks)))
    return dict(zip(midnights, times.tolist(), strict=True)), notes + _zone_notes(zone, column)


def _zone_notes(zone: str | None, column: pd.Series) -> list[str]:
    return [f"The times in {column.name!r} are in {zone}."] if zone else []


def _order(found: dict[str, dict[Order, datetime.date]], column: pd.Series) -> bool:
    proofs = dates.proven_orders(found)
    doubtful = [cell for cell, options in found.items() if len(set(options.values())) > 1]
    if len(proofs) == 1 or not (proofs or doubtful):
        return next(iter(proofs), True)
    texts = column.map(as_text)
    if proofs:
        raise InputError(
            f"{first_cell(texts, [proofs[True]])}, with the day first, but {proofs[False]!r} has "
            "the month first. Write all dates one way, or keep the column as it is with --text."
        )
    raise InputError(
        f"{first_cell(texts, doubtful)}, and no date in the column shows whether the day or the "
        "month comes first. Give --dayfirst or --no-dayfirst."
    )


def numbered_dates(column: pd.Series) -> pd.Series | None:
    """Numbers such as 20240131 or a spreadsheet's 45322, in a column whose name says "date"."""
    if not DATE_NAME.search(str(column.name)):
        return None
    numbers = column.dropna()
    if numbers.empty or not (times := dates_in_digits(numbers.to_numpy())):
        return None
    return pd.Series(times.values, numbers.index, name=column.name).reindex(column.index)


def times_of_day(cells: list[str]) -> dict[str, str]:
    """Each cell as 18:00 or 18:00:30, if all are times of day; else nothing."""
    times = {}
    for cell in cells:
        reading = dates.clock(cell)
        if not reading or reading[1] is not None or cell.count(".") == 1:
            return {}
        times[cell] = as_text(reading[0])
    # Dates look the same, 18.10.05, but have no month 00.
    return times if any(":" in cell or ".00." in cell for cell in cells) else {}


def join_times(table: Columns) -> list[str]:
    """Add a column of times of day to the repeating dates on its left. Returns notes."""
    notes = []
    for left, right in zip(table, list(table)[1:], strict=False):
        if table[left].dtype.kind != "M" or table[right].dtype.kind != "O":
            continue
        stamps, times = pd.Series(table[left]), pd.Series(table[right])
        if times.isna().any() or not dates.clock(as_text(times.iloc[0])):
            continue
        spelled = times_of_day([as_text(cell) for cell in times.unique()])
        if not spelled or stamps.is_unique or not stamps.equals(stamps.dt.normalize()):
            continue
        elapsed = {cell: (dates.clock(cell) or dates.MIDNIGHT)[0] for cell in spelled}
        table[left] = stamps + np.asarray(times.map(elapsed), dtype="timedelta64[us]")
        notes.append(f"The times of day in {right!r} are added to the dates in {left!r}.")
    return notes
