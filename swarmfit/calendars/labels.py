"""A whole column of labels as times. One label says little: 2010/11 is a month or a year."""

import datetime
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.calendars import dates
from swarmfit.calendars.dates import Times

MOST = 0.7  # Of the steps of a series, which may have gaps.
LONGEST_LABEL = 50
# Of months, hours, weeks, years in two digits, and times of day such as 2350.
CYCLE_ENDS = 12, 23, 24, 52, 53, 99, *range(2300, 2360)
SERIAL_DAYS = 18_000, 75_000  # A spreadsheet's 1949 to 2105.
EPOCH_SECONDS = 1e8, 4.2e9  # 1973 to 2103
LATEST_SECONDS = 4
EPOCH_UNITS = {"{s}": 1, "{ms}": 1e3, "{us}": 1e6, "{us}000": 1e9}
# For each number of digits after the year, the periods of a year that they may count.
PACKED_COUNTS = {1: (2, 3, 4), 2: (2, 4, 12, 13, 24, 36, 52, dates.WEEKS), 3: (365, dates.DAYS)}

_DIGITS = re.compile(r"([0-9]+)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMPACT = re.compile(r"[0-9]{6}|[0-9]{8}([T_ ]?[0-9]{2,6}Z?)?")
_SPAN = re.compile(r"([12]\d{3})[-/](\d\d)")


def read_times(labels: pd.Index, *, is_named: bool = False) -> Times | None:
    """Read labels as times, or None if they are not, as with plain numbers. None may be missing.

    `is_named` means that a column name such as "timestamp" marks even uneven numbers as times.
    """
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):
        return Times(labels)
    if isinstance(labels, pd.TimedeltaIndex):
        return Times(labels.total_seconds())
    if labels.dtype.kind in "iuf":
        return _read_numbers(labels.to_numpy(float), is_named)
    if isinstance(labels, pd.MultiIndex):  # Such as a year and a month, from groupby.
        times = read_times(pd.Index(["-".join(map(str, row)) for row in labels]))
        return times and (Times(times.values) if times.values.dtype.kind == "M" else times)
    codes, distinct = pd.factorize(labels.to_numpy(object))
    if isinstance(distinct[0], pd.Period | datetime.timedelta | int | float):
        typed = pd.Index(labels.tolist())
        return (
            None if typed.dtype.kind in "Ob" and not hasattr(typed, "freq") else read_times(typed)
        )
    texts = [_text(label) for label in distinct]
    if max(map(len, texts)) > LONGEST_LABEL:
        return None
    if times := _read_periods(texts) or _read_compact(texts) or _read_dates(texts):
        return times._replace(values=times.values[codes])
    return _read_counted(texts, codes)


def are_unordered_times(labels: pd.Index) -> bool:
    """Whether labels that `read_times` cannot read look like times, and do not run forward."""
    texts, keys = [_text(label) for label in labels], []
    for text in texts:
        numbers = [int(digits[:18]) for digits in _DIGITS.findall(text)]
        years = [number for number in numbers if dates.YEARS[0] <= number <= dates.YEARS[1]]
        if years or dates.is_date(text):
            keys.append((years or numbers[-1:])[:1] + numbers)
    if 2 * len(keys) > len(texts):
        return keys != sorted(keys)
    months = dates.month_numbers(texts) if len(texts) <= 12 else None
    return bool(months and (np.diff([months[text] for text in texts]) % 12 > 6).any())


def unwound(values: Any, *, is_cyclic: bool = False) -> Any:
    """Each row's place in time, if the rows go round a cycle, as 11, 12, 1, 2 do; else None."""
    seen, ranks = np.unique(values, return_inverse=True)
    if len(seen) < 3 or not (is_cyclic or len(seen) < len(ranks) / 1.1 or seen[-1] in CYCLE_ENDS):
        return None
    for direction in (1, -1):
        steps = direction * np.diff(ranks) % len(seen)
        if steps.all() and 2 * steps.max() <= len(seen) and (steps == 1).mean() > MOST:
            return np.arange(len(ranks))[::direction]
    return None


def are_year_spans(texts: list[str]) -> bool:
    """Whether cells such as 2010/11 are fiscal years, though each could be a month."""
    spans = map(_SPAN.fullmatch, texts)
    return len(set(texts)) > 1 and all(s and (int(s[1]) + 1) % 100 == int(s[2]) for s in spans)


def dates_in_digits(numbers: Any) -> Times | None:
    """202401, 20240131, 202401311830, or a spreadsheet's 45322, which alone has no spelling."""
    low, high = numbers.min(), numbers.max()
    if SERIAL_DAYS[0] <= low and high <= SERIAL_DAYS[1]:
        stamps = pd.Timestamp("1899-12-30") + pd.to_timedelta(numbers, unit="D").round("s")
        return Times(stamps.astype(dates.DATETIME))
    pairs = (len(f"{high:.0f}") - 4) // 2  # Of digits after the year.
    ends = np.array([low, high]) // 100.0**pairs
    if not (1 <= pairs <= len(dates.DATE_FIELDS) and dates.are_years(ends)) or (numbers % 1).any():
        return None
    pattern = "%Y%m%d%H%M%S"[: 2 + 2 * pairs]
    stamps = pd.to_datetime(numbers.astype(int).astype(str), format=pattern, errors="coerce")
    spelling = "{year:4}" + "".join(f"{{{field}:2}}" for field in dates.DATE_FIELDS[:pairs])
    return None if stamps.hasnans else Times(stamps.astype(dates.DATETIME), spelling)


def _text(label: object) -> str:
    return unicodedata.normalize("NFKC", str(label)).strip()


def _read_numbers(numbers: Any, is_named: bool) -> Times | None:
    if not (numbers.min() >= dates.YEARS[0] and np.isfinite(numbers).all()):
        return None
    if dates.are_years(numbers):
        return Times(pd.Index(numbers))
    if dates.are_years(np.floor(numbers)):
        return _packed(numbers, ".") or _decimal_years(numbers)
    if times := dates_in_digits(numbers):
        # Any amount could be a spreadsheet date, so all must fall on a month's first or last day.
        stamps = times.values
        is_monthly = stamps.is_month_start.all() or stamps.is_month_end.all()
        if times.spelling or (is_monthly and stamps.is_normalized and stamps.nunique() > 3):
            return times
    return _packed(numbers, "") or _epoch_times(numbers, is_named)


def _packed(numbers: Any, point: str) -> Times | None:
    """A year and its period in one number, such as 202452, 20243 or 2024.11."""
    for digits, counts in PACKED_COUNTS.items():
        whole = (numbers * 10**digits).round(6) if point else numbers
        years, parts = np.divmod(whole, 10**digits)
        if not dates.are_years(years) or (count := dates.cycle_length(years, parts)) not in counts:
            continue
        if count and 3 * len(np.unique(whole)) > np.ptp(years * count + parts):
            spelling = f"{{year:4}}{point}{{part:{digits}}}"
            return dates.period_times(years, parts, count)._replace(spelling=spelling)
    return None


def _decimal_years(numbers: Any) -> Times | None:
    """As R writes a series: 1949.083 is February. They may be rounded, or lie mid-period."""
    steps = np.diff(np.unique(numbers))
    count = round(1 / np.median(steps)) if len(steps) else 0
    if count not in (2, 3, 4, 6, 11, 12, 13):
        return None
    count = count if count < 11 else 12
    counts = np.floor(numbers * count + 0.2)
    if np.ptp(numbers * count - counts) > 0.2:
        return None
    return dates.period_times(counts // count, counts % count + 1, count)._replace(
        spelling="{decimal}"
    )


def _epoch_times(numbers: Any, is_named: bool) -> Times | None:
    for spelling, scale in EPOCH_UNITS.items():
        seconds = numbers / scale
        if EPOCH_SECONDS[0] <= seconds.min() and seconds.max() <= EPOCH_SECONDS[1]:
            steps = np.diff(np.unique(seconds)).round(3)
            if is_named or _are_steps_of_a_clock(steps):
                elapsed = np.rint(seconds * 1e6).astype("m8[us]")
                return Times(dates.EPOCH + pd.TimedeltaIndex(elapsed), spelling)
    return None


def _are_steps_of_a_clock(steps: Any) -> bool:
    """Large amounts lie in the range of epoch seconds too, and serial numbers go up by 1."""
    if len(steps) < 2 or (usual := np.median(steps)) in (0, 1):
        return False
    # A logger is a little late now and then.
    is_round = np.abs((steps + 30) % 60 - 30) <= LATEST_SECONDS
    if usual < 60:
        is_round = np.isclose(60 / usual, round(60 / usual))
    return bool((is_round & np.isclose(steps, usual, rtol=0.11)).mean() > MOST)


def _template(texts: list[str]) -> tuple[list[str], list[tuple[str, ...]]] | None:
    """The words that all labels share, and the columns of digits between them."""
    words, rows = _DIGITS.split(texts[0])[::2], []
    for text in texts:
        pieces = _DIGITS.split(text)
        if pieces[::2] != words or "{" in text or any(len(each) > 9 for each in pieces[1::2]):
            return None
        rows.append(pieces[1::2])
    return words, list(zip(*rows, strict=True))


def _spelling(words: list[str], columns: list[tuple[str, ...]], roles: dict[int, str]) -> str:
    fields = [f"{{{roles[at]}:{min(map(len, column))}}}" for at, column in enumerate(columns)]
    return "".join(word + field for word, field in zip(words, [*fields, ""], strict=True))


def _read_periods(texts: list[str]) -> Times | None:
    """Labels such as 2022-W40, Q3 FY22, 2010/11 and S1 2024."""
    words, columns = _template(texts) or ([], [])
    if not 1 <= len(columns) <= 3 or (at := _year_column(words, columns)) is None:
        return None
    years, roles = np.array([dates.full_year(digits) for digits in columns[at]]), {at: "year"}
    if at + 1 < len(columns) and not _is_lettered(words[at + 1]):
        ends = np.array(columns[at + 1], int)
        if ((years + 1 - ends) % 100 == 0).all() and len(columns[at + 1][0]) > 1:
            roles[at + 1] = "next"
    rest = [place for place in range(len(columns)) if place not in roles]
    if len(rest) > 1 or (roles == {at: "year"} and len(columns[at][0]) < 4 and not rest):
        return None
    if not rest:
        return Times(pd.Index(years.astype(float)), _spelling(words, columns, roles), 1)
    parts = np.array(columns[rest[0]], int)
    count = dates.named_count(" ".join(words))
    if not count or parts.max() > count:
        is_month = not _is_lettered("".join(words)) and parts.max() <= 12
        count = 12 if is_month else dates.cycle_length(years, parts)
        # Codes such as 2019-0347 have a year too, but do not fill it.
        if not (is_month or (count and 2 * len(texts) > np.ptp(years * count + parts))):
            return None
    if not count or parts.min() < 1:
        return None
    spelling = _spelling(words, columns, roles | {rest[0]: "part"})
    return dates.period_times(years, parts, count)._replace(spelling=spelling)


def _year_column(words: list[str], columns: list[tuple[str, ...]]) -> int | None:
    for at, column in enumerate(columns):
        if dates.are_years(np.array(column, int)):
            return at
    short = [at for at, column in enumerate(columns) if set(map(len, column)) == {2}]
    # In 22W40 and Q3-22, the letter stands before the period.
    if len(columns) == 2 and dates.named_count(" ".join(words)):
        short = [at for at in short if not dates.named_count(words[at])] or short[-1:]
        return short[0] if short else None
    spans = (at for at in short if at + 1 in short and len(columns) == 2)
    pairs = ((at, np.array(columns[at : at + 2], int)) for at in spans)
    return next((at for at, pair in pairs if (np.diff(pair, axis=0) % 100 == 1).all()), None)


def _is_lettered(text: str) -> bool:
    return any(map(str.isalpha, text))


def _read_compact(texts: list[str]) -> Times | None:
    """Text such as 20240131 or 20240131T183000Z."""
    if not all(map(_COMPACT.fullmatch, texts)):
        return None
    times = dates_in_digits(np.array([re.sub(r"\D", "", text) for text in texts], float))
    return times and Times(times.values)


def _read_dates(texts: list[str]) -> Times | None:
    if not _DIGITS.search(texts[0]):
        return None
    if not (
        dates.is_date(texts[0]) and dates.is_date(texts[-1]) and all(map(dates.is_date, texts))
    ):
        texts = in_english(texts)
    moments = [dates.split_moment(text) for text in texts]
    found = {day: dates.days(day) for day, _ in moments}
    clocks = [dates.clock(time) if time else dates.MIDNIGHT for _, time in moments]
    if not texts or None in clocks or not all(found.values()):
        return None
    orders = dates.proven_orders(found)
    if len(orders) > 1 or (not orders and any(len({*d.values()}) > 1 for d in found.values())):
        return None
    order = next(iter(orders), True)
    midnights = np.array(
        [found[day].get(None) or found[day][order] for day, _ in moments], dates.DATETIME
    )
    times, _ = dates.on_one_clock(midnights, list(filter(None, clocks)), np.arange(len(texts)))
    return Times(pd.DatetimeIndex(times))


def in_english(texts: list[str]) -> list[str]:
    """Dates such as "15 de marzo de 2024" with their months translated; else nothing."""
    names = []
    for text in texts:
        if not (words := _WORD.findall(text)) or not re.search(r"\d\d", text):
            return []
        names.append(max(words, key=len))
    numbers = [int(digits[:9]) for digits in _DIGITS.findall(texts[0])]
    is_whole_date = len(numbers) > 1 and any(map(dates.are_years, numbers))
    if not (months := dates.month_numbers(set(names), 1 if is_whole_date else 3)):
        return []
    return [
        dates.ENGLISH_MONTHS[months[name] - 1]
        .join(re.sub(r"[^\W\d_]+\.?", "", side) for side in text.split(name, 1))
        .strip()
        for text, name in zip(texts, names, strict=True)
    ]


def _read_counted(texts: list[str], codes: Any) -> Times | None:
    """Labels without a year, such as Week 40, March, 5 Jan, Monday or 18:00."""
    words, columns = _template(texts) or ([], [])
    if len(columns) == 1:
        numbers = np.array(columns[0], float)[codes]
        steps = np.diff(numbers)
        is_one_way = (steps > 0).all() or (steps < 0).all()
        if not is_one_way and (counts := unwound(numbers)) is not None:
            return Times(pd.Index(counts))
        steps = np.diff(np.sort(numbers))
        if len(steps) and steps.all() and (steps == 1).mean() > MOST:
            return Times(pd.Index(numbers), _spelling(words, columns, {0: "part"}))
        return None
    if unwound(codes, is_cyclic=True) is None:  # They neither differ nor recur in one order.
        return None
    places = _places_in_a_cycle(texts)
    counts = None if places is None else unwound(np.array(places)[codes], is_cyclic=True)
    return None if counts is None else Times(pd.Index(counts))


def _places_in_a_cycle(texts: list[str]) -> list[Any] | None:
    if all(":" in text and dates.clock(text) for text in texts):
        return [(dates.clock(text) or dates.MIDNIGHT)[0] for text in texts]
    if all(text[:3].lower() in dates.WEEKDAYS for text in texts):
        return [dates.WEEKDAYS.index(text[:3].lower()) for text in texts]
    if all(None in dates.days(f"{text} 2000") for text in texts):
        return [dates.days(f"{text} 2000")[None] for text in texts]
    # Other languages take time to load, which the few levels of a factor are not worth.
    months = dates.month_numbers(texts) if len(texts) == 12 else None
    return [months[text] for text in texts] if months else None
