"""Which columns of a table give the time of each row, for `fit` and `forecast` alike."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property

import numpy as np
import pandas as pd

from swarmfit.calendars import Times, are_years, dates, month_numbers, read_times, unwound
from swarmfit.calendars.labels import MOST
from swarmfit.errors import InputError
from swarmfit.tables import listed, positional_name
from swarmfit.workflow.columns.cells import as_numbers, is_text
from swarmfit.workflow.columns.roles import SERIAL_NAME

# Names only settle what the values leave open, such as whether rising numbers are hours or doses.
TIME_NAME = re.compile(
    r"(?i)(time(_?stamp)?|epoch|date|year|quarter|month|week|day|hour|period|时间|时刻|日期|年份?|月份?)"
    r"\s*([(（\[/].*)?"
)
YEAR_NAME = re.compile(r"(?i)(.*[\s_])?(years?|yr|jahr|année|año|ano|年份?|年度)")
DAY_NAME = re.compile(r"(?i)day|日")
TEN_DAYS_NAME = re.compile(r"(?i)d[eé][ck]ade?|旬")
HOUR_NAME = re.compile(r"(?i)hour|hr|小时|时")
MINUTE_NAME = re.compile(r"(?i)minute|min|分钟?")
FEWEST_TIMES = 3
FEWEST_UNEVEN_TIMES = 8  # Fewer may lie close together by chance.
LONGEST_YEAR_STEP = 10
GLANCE = 2000  # A long column is first judged by this many rows.
FEWEST_SMOOTH_ROWS = 50
SMOOTH_CORRELATION = 0.98
DAY = pd.Timedelta(days=1)


class Evidence(IntEnum):
    """What says that a column is the time, the weakest first."""

    COUNTER = auto()
    ORDER = auto()  # Such as months without their year, which only show which way the rows run.
    LOOSE_YEARS = auto()  # They repeat or skip unevenly, as the years that houses were built in do.
    NAME = auto()
    YEARS = auto()
    DATES = auto()


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row, missing where it has none. With no `columns`, `times` counts the rows.

    `spelling` and `parts` are those of `Times`.
    """

    columns: list[str]
    times: pd.Series
    evidence: Evidence = Evidence.COUNTER
    spelling: str = ""
    parts: int = 0

    @cached_property
    def rows_a_time(self) -> pd.Series:
        return self.times.value_counts(sort=False).sort_index()

    @property
    def span(self) -> float:
        """In days, where the times are dates or years."""
        length = self.times.max() - self.times.min()
        return float(length / DAY if self.times.dtype.kind == "M" else 365 * length)

    @property
    def is_unique(self) -> bool:
        """Whether nearly every row has a time of its own."""
        return bool(len(self.rows_a_time) >= 0.9 * self.rows_a_time.sum())

    @cached_property
    def is_regular(self) -> bool:
        """Whether the times go by even steps, but for gaps, and have equally many rows."""
        rows = self.rows_a_time
        steps = np.diff(rows.index.to_numpy()).astype(float)
        if not len(steps) or rows.value_counts().max() <= MOST * len(rows):
            return False
        # Months differ by a tenth.
        if np.isclose(steps, np.median(steps), rtol=0.11, atol=0).mean() > MOST:
            return True
        return len(rows) >= FEWEST_UNEVEN_TIMES and bool(steps.mean() < 1.6 * steps.min())

    @property
    def is_record(self) -> bool:
        """Whether the rows follow one another in time, and have more than a number or a year."""
        if len(self.rows_a_time) < FEWEST_TIMES:
            return False
        if self.evidence == Evidence.DATES:
            return len(self.columns) == 1 or self.is_regular or _is_sorted(self.times.dropna())
        if self.evidence == Evidence.YEARS and TIME_NAME.fullmatch(self.columns[0]):
            return self.is_unique or _is_sorted(self.times.dropna())
        return self.evidence >= Evidence.NAME and self.is_unique


def find_clock(table: pd.DataFrame, excluded: Collection[str] = ()) -> Clock | None:
    """The likeliest time among the columns that are not `excluded`."""
    others = table.drop(columns=list(excluded), errors="ignore")
    first = leading_column(table)
    found = (_column_clock(table, column, name == first) for name, column in others.items())
    clocks = [_with_finer_columns(clock, table, excluded) for clock in found if clock]
    clocks = [clock for clock in clocks if len(clock.rows_a_time) >= min(2, len(table))]
    return max(clocks, key=_merit, default=None)


def stated_clock(table: pd.DataFrame, names: Sequence[str], excluded: Collection[str]) -> Clock:
    """The time by these columns, the coarsest first. A single one is joined by any finer ones."""
    first, *rest = names
    clock = _read_clock(table[first], is_named=True)
    clock = clock or Clock([first], as_numbers(table[first]), Evidence.NAME)
    if not rest:
        return _with_finer_columns(clock, table, excluded)
    for name in rest:
        finer = _joined(clock, table[name], is_stated=True)
        if finer is None:
            raise InputError(
                f"{name!r} does not count the parts of {listed(clock.columns)}. Give --time the "
                "coarsest column first, as in year,month,day."
            )
        clock = finer[0]
    return clock


def find_time_order(
    table: pd.DataFrame, inputs: list[str], amounts: pd.DataFrame
) -> tuple[pd.Index, str | None]:
    """The rows from the earliest on, and what shows that they have such an order, if anything.

    `amounts` has the targets of a regression, and no columns for classes.
    """
    if (clock := find_clock(table, amounts.columns)) and clock.is_record:
        # A date may be written only where it changes, and the rows of one day keep their run.
        times = clock.times.ffill().bfill()
        times = times[::-1] if times.is_monotonic_decreasing else times
        verb = "gives" if len(clock.columns) == 1 else "give"
        return times.sort_values(kind="stable").index, f"{listed(clock.columns)} {verb} the time"
    # A table sorted by one of its quantities is smooth too, and its end is no fair test.
    numbers = table[inputs].select_dtypes("number").join(amounts)
    if any(_is_sorted(column) for _, column in numbers.items()) or amounts.empty:
        return table.index, None
    if all(_is_smooth(column) for _, column in amounts.items()):
        return table.index, "the target hardly changes from one row to the next"
    return table.index, None


def leading_column(table: pd.DataFrame) -> str | None:
    """The first column that varies, which is where tables have their time."""
    return next((name for name, column in table.items() if column.nunique() > 1), None)


def is_row_label(table: pd.DataFrame, name: str) -> bool:
    """pandas and R write their row labels as a first column that alone has no name."""
    is_nameless = name == positional_name(0) and positional_name(1) not in table
    column = table[name]
    if not (is_nameless or re.fullmatch(r"Unnamed: ?0|row\.?names?", name)) or table.shape[1] < 2:
        return False
    return column.dtype.kind in "if" and column.is_unique and bool((column % 1 == 0).all())


def _merit(clock: Clock) -> tuple[bool, bool, Evidence, int, bool]:
    is_sound = clock.is_regular and clock.evidence >= Evidence.NAME
    distinct, in_order = len(clock.rows_a_time) * is_sound, _is_sorted(clock.times.dropna())
    return is_sound and clock.is_unique, is_sound, clock.evidence, distinct, in_order


def _read_clock(column: pd.Series, is_named: bool) -> Clock | None:
    if column.dtype.kind == "M":
        return Clock([column.name], column, Evidence.DATES)
    # Most columns are ruled out here, which saves the slower checks.
    if column.dtype.kind in "if" and column.to_numpy()[0] < dates.YEARS[0]:
        return None
    labels = column.dropna()
    if labels.empty or not (times := read_times(pd.Index(labels), is_named=is_named)):
        return None
    is_dated = times.values.dtype.kind == "M" or times.parts > 1
    evidence = Evidence.DATES if is_dated else Evidence.ORDER
    if is_named and times.spelling and not is_dated:
        evidence = Evidence.NAME
    if are_years(times.values):
        evidence = Evidence.YEARS
    # Dates that were packed into numbers are easier to read as dates.
    spelling = times.spelling if is_text(column) or times.values.dtype.kind != "M" else ""
    values = pd.Series(times.values, labels.index, name=column.name).reindex(column.index)
    return Clock([column.name], values, evidence, spelling, times.parts)


def _column_clock(table: pd.DataFrame, column: pd.Series, is_first: bool) -> Clock | None:
    name = str(column.name)
    is_named = bool(TIME_NAME.fullmatch(name.strip()))
    if column.dtype.kind != "M" and table.shape[1] < 2:
        return None
    if is_text(column) and len(column) > GLANCE and not is_named:
        start = _read_clock(column.iloc[:GLANCE], is_named)
        if not start or start.evidence < Evidence.YEARS:
            return None
    if not (clock := _read_clock(column, is_named)):
        return None if is_text(column) else _counted_clock(table, column, is_first, is_named)
    if clock.evidence == Evidence.ORDER and not (is_named or is_first or column.nunique() >= 12):
        return None  # Such as shift 1, shift 2, shift 3.
    if clock.evidence != Evidence.YEARS:
        return clock
    if SERIAL_NAME.fullmatch(name):
        return replace(clock, evidence=Evidence.COUNTER) if clock.is_regular else None
    steps = np.diff(clock.rows_a_time.index)
    is_even = clock.is_regular and steps.min() <= LONGEST_YEAR_STEP and len(steps) > 1
    if is_even or (is_named and clock.is_unique and _is_sorted(clock.times.dropna())):
        return clock
    # Under any name, they may yet be joined by their months.
    if is_named or (steps == 1).all() or YEAR_NAME.fullmatch(name):
        return replace(clock, evidence=Evidence.LOOSE_YEARS)
    return None


def _counted_clock(
    table: pd.DataFrame, cells: pd.Series, is_first: bool, is_named: bool
) -> Clock | None:
    """Plain numbers: hours since the start, the months of no stated year, or row numbers."""
    name, numbers = str(cells.name), cells.to_numpy()
    if cells.dtype.kind not in "if":
        return None
    # Months, hours or weeks, under any name.
    goes_round = numbers.max() in (12, 23, 24, 52, 53) and unwound(numbers) is not None
    is_cycle = goes_round and 2 * cells.nunique() <= len(cells)
    is_serial = name.lower() == "t" or SERIAL_NAME.fullmatch(name)
    if not (is_named or is_cycle or is_serial or is_first):
        return None
    column = cells.dropna()
    clock = Clock([name], cells, Evidence.NAME if is_named else Evidence.COUNTER)
    is_repeated = 2 * column.nunique() <= len(column)
    # Months may come round again in one series, but years do not.
    if is_named and is_repeated and (YEAR_NAME.fullmatch(name) or _is_panel(table, name)):
        return clock
    if is_cycle or (is_named and (is_repeated or not _is_sorted(column))):
        order = np.arange(len(column))[:: -1 if column.is_monotonic_decreasing else 1]
        order = order if _is_sorted(column) else unwound(column.to_numpy())
        if order is not None:
            times = pd.Series(order + 1.0, column.index, name=name).reindex(table.index)
            return Clock([name], times, Evidence.ORDER)
    if is_repeated:
        return None
    if is_named:
        return clock if clock.is_regular or (_is_sorted(column) and column.is_unique) else None
    if is_serial:
        return clock if clock.is_regular else None
    steps = np.diff(clock.rows_a_time.index)
    if len(column) < len(table) or len(steps) < 2 or not np.allclose(steps, steps[0], atol=0):
        return None
    counts_rows = steps[0] == 1 and (column.min() in (0, 1) or is_row_label(table, name))
    return clock if counts_rows or _is_sorted(column) else None


def _is_panel(table: pd.DataFrame, name: str) -> bool:
    """Whether a column of few labels tells apart the rows that agree in this one."""
    texts = (other for other, labels in table.items() if is_text(labels))
    few = (other for other in texts if 2 * table[other].nunique() <= len(table))
    return any(not table.duplicated([name, other]).any() for other in few)


def _with_finer_columns(clock: Clock, table: pd.DataFrame, excluded: Collection[str]) -> Clock:
    """Years or dates that repeat, joined with the columns that best tell their rows apart."""
    found = _refinements(clock, table, excluded)
    finer = (each for each, is_named in found if is_named or each.is_regular)
    # A day of the month could be a week too, but would leave longer gaps.
    return max(finer, key=lambda each: (len(each.rows_a_time), -each.span), default=clock)


def _refinements(
    clock: Clock, table: pd.DataFrame, excluded: Collection[str]
) -> Iterator[tuple[Clock, bool]]:
    """Each finer clock, and whether the column names support it."""
    filled = clock.times.ffill().dropna()
    count = filled.nunique()
    if count == len(filled) or not (filled.dtype.kind == "M" or are_years(filled)):
        return
    for name, column in table.items():
        if name in clock.columns or name in excluded or SERIAL_NAME.fullmatch(name):
            continue
        if _may_count(column.iloc[:GLANCE].dropna()) and (found := _joined(clock, column)):
            if found[0].parts == 4 and not found[1] and _differ_in_size(table, column):
                continue
            if len(found[0].rows_a_time) > count:
                yield found
            for each, is_named in _refinements(found[0], table, excluded):
                yield each, is_named and found[1]


def _differ_in_size(table: pd.DataFrame, labels: pd.Series) -> bool:
    """Four shops can be numbered like quarters, but their values are seldom as close together."""
    amounts = table.select_dtypes("number").drop(columns=labels.name, errors="ignore")
    means = amounts.groupby(labels).mean()
    return bool(((means.min() > 0) & (means.max() > 2 * means.min())).any())


def _may_count(cells: pd.Series) -> bool:
    if is_text(cells):  # The parts of a cycle come about equally often.
        counts = cells.value_counts()
        return bool(2 * counts.median() >= counts.max())
    return cells.dtype.kind in "if" and bool(
        cells.between(0, dates.DAYS).all() and not (cells % 1).any()
    )


def _joined(clock: Clock, column: pd.Series, is_stated: bool = False) -> tuple[Clock, bool] | None:
    """The clock with a column that counts within its times, and whether a name says so."""
    starts = clock.times.ffill()  # A year may be written only where it changes.
    is_known = (starts.notna() & column.notna()).to_numpy()
    if column.dtype.kind == "M" or is_known.mean() <= MOST:
        return None
    starts, cells = starts[is_known], column[is_known]
    if starts.dtype.kind == "M":
        found = _within_dates(starts, cells, is_stated)
    else:
        found = _within_years(starts, cells, is_stated) if are_years(starts) else None
    if found is None:
        return None
    times, is_named = found
    values = pd.Series(times.values, starts.index).reindex(column.index)
    return Clock([*clock.columns, column.name], values, Evidence.DATES, *times[1:]), is_named


def _within_years(years: pd.Series, cells: pd.Series, is_stated: bool) -> tuple[Times, bool] | None:
    """The periods, and whether a name says that they are such."""
    if (found := _numbered(cells) or _named_parts(cells, is_stated)) is None:
        return None
    parts, word = found
    count = dates.named_count(word) or dates.named_count(str(cells.name))
    is_named = count is not None
    if count == 4 and parts.max() > count:  # Quarters by their first or last months.
        count = 12
    count = count or dates.cycle_length(years, parts) or (int(parts.max()) if is_stated else None)
    if count is None or parts.min() < 1 or (parts > count).mean() > 1 - MOST:
        return None
    if not (is_named or is_stated or _go_round_the_year(years, parts, count, word)):
        return None
    fits = (parts <= count).to_numpy()
    times = dates.period_times(_calendar_years(years, parts, count), parts.clip(upper=count), count)
    return times._replace(values=times.values.where(fits)), is_named


def _go_round_the_year(years: pd.Series, parts: pd.Series, count: int, word: str) -> bool:
    """Shops are numbered too: up to any count, under a long word, or one after the other."""
    is_panel = len(word) > 2 or (count == 4 and parts.is_monotonic_increasing)
    periods = years * count + parts
    return count in dates.USUAL_COUNTS and not is_panel and 3 * periods.nunique() > np.ptp(periods)


def _calendar_years(years: pd.Series, parts: pd.Series, count: int) -> pd.Series:
    """Fiscal years run through December, as from April to March, under one number.

    Those that start from July on go by the year in which they end, and others by their start.
    """
    steps = parts.diff()[years.diff() == 0]
    if count != 12 or set(steps) not in ({1, -11}, {-1, 11}):
        return years
    runs = parts.groupby(years.to_numpy())
    first = (runs.first() if 1 in set(steps) else runs.last())[runs.size().idxmax()]
    return years + (parts < first) - int(first >= 7)


def _within_dates(known: pd.Series, cells: pd.Series, is_stated: bool) -> tuple[Times, bool] | None:
    """The days of months, the hours of days, or the minutes of hours."""
    starts, name = pd.DatetimeIndex(known), str(cells.name)
    if is_text(cells) and dates.clock(str(cells.iloc[0])):
        readings = {cell: dates.clock(str(cell)) for cell in cells.unique()}
        elapsed = pd.to_timedelta(cells.map({c: each[0] for c, each in readings.items() if each}))
        return (Times(starts + pd.Index(elapsed)), True) if starts.is_normalized else None
    if (found := _numbered(cells)) is None or len(found[1]) > 2:
        return None
    numbers = found[0].to_numpy()
    low, high = numbers.min(), numbers.max()
    if not starts.is_normalized:
        is_named = bool(MINUTE_NAME.fullmatch(name))
        fits = low == 0 and 30 <= high < 60 and not starts.minute.to_numpy().any()
        return (Times(starts + pd.to_timedelta(numbers, "min")), is_named) if fits else None
    is_hour, is_day = bool(HOUR_NAME.fullmatch(name)), bool(DAY_NAME.fullmatch(name))
    if starts.is_month_start.all() and not is_hour and low >= 1:
        is_part = is_stated or bool(TEN_DAYS_NAME.fullmatch(name))
        if is_part and high in dates.MONTH_PARTS and not is_day:
            numbers = np.array(dates.MONTH_PARTS[high])[numbers.astype(int) - 1]
        if is_day or is_part or high in (30, 31):
            days = starts + (numbers - 1) * DAY
            return Times(days.where(days.month == starts.month)), is_day
    count = 24 if is_hour or high == 23 else high + (low == 0)
    if low < 0 or not (count in (24, 48, 96) or is_stated):
        return None
    # The hour 24 ends its day, but the first half-hour starts it.
    elapsed = (numbers - (low if count != 24 else 0)) * (DAY / count)
    return Times(starts + pd.TimedeltaIndex(elapsed)), is_hour


def _numbered(cells: pd.Series) -> tuple[pd.Series, str] | None:
    """Whole numbers as they are, and labels such as Q3 by number, with the word they share."""
    if not is_text(cells):
        return None if (cells % 1).any() or cells.abs().max() > dates.DAYS else (cells, "")
    labels = pd.Series(cells.unique(), cells.unique()).astype(str)
    pieces = labels.str.extract(r"^(\D*)([0-9]{1,3})(?:st|nd|rd|th)?(\D*)$")
    words = (pieces[0] + pieces[2]).str.strip(" .").unique()
    if len(words) > 1 or pieces[1].hasnans:
        return None
    return cells.map(pieces[1].astype(float)), words[0]


def _named_parts(cells: pd.Series, is_stated: bool) -> tuple[pd.Series, str] | None:
    """Months and Roman quarters by number. Others of a stated column count as they first come."""
    if not is_text(cells):
        return None
    labels = cells.astype(str)
    if months := month_numbers(labels.unique(), is_thorough=True):
        is_quarter = set(months) == {"I", "II", "III", "IV"}
        return labels.map(months).astype(float), "quarter" if is_quarter else "month"
    return (pd.Series(labels.factorize()[0] + 1.0, cells.index), "") if is_stated else None


def _is_sorted(column: pd.Series) -> bool:
    in_order = column.is_monotonic_increasing or column.is_monotonic_decreasing
    return bool(in_order and column.nunique() >= FEWEST_TIMES)


def _is_smooth(values: pd.Series) -> bool:
    with np.errstate(all="ignore"):
        return len(values) >= FEWEST_SMOOTH_ROWS and bool(values.autocorr() > SMOOTH_CORRELATION)
