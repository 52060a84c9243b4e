"""One cell as a date or a time of day, and years by their parts, such as quarters and weeks."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DATETIME = "datetime64[us]"

_ENGLISH = "january february march april may june july august september october november december"
ENGLISH_MONTHS = _ENGLISH.split()
MONTHS = {
    spelling: number
    for number, name in enumerate(ENGLISH_MONTHS, start=1)
    for spelling in (name, name[:3], name[:4])
}
WEEKDAYS = "mon", "tue", "wed", "thu", "fri", "sat", "sun"
_QUARTERS = {name: 1 + 3 * (place % 4) for place, name in enumerate("1234一二三四")}

_YEAR_FIRST = re.compile(r"(\d{4})[-/.年m] ?(\d\d?)(?:月份?|(?:[-/.]|月) ?(\d\d?)[日号]?)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/](\d{4})")
_QUARTER = re.compile(r"(\d{4})[- 年]?(?:q([1-4])|第?([1-4一二三四])季度)|q([1-4])[- /]?(\d{4})")
_NAMED_MONTH = [
    re.compile(pattern.replace(" ", r"[-/., ]*").replace("DAY", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"))
    for pattern in (
        r"(?P<year>\d{4}) (?P<month>[a-z]+)(?: DAY)?",
        r"(?:DAY )?(?P<month>[a-z]+) (?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+) DAY[-/,.\s]+(?P<year>\d{4}|\d\d)",
    )
]
_WEEKDAY = re.compile(rf"^({'|'.join(WEEKDAYS)})[a-z]*\.?,? | ?(星期|周).$")
_CLOCK = (
    r"(\d\d?)[:.时](\d\d)(?:[:.分](\d\d(?:\.\d+)?)秒?|分)? ?([ap]m)?"
    r" ?(z|utc|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"
)
_ONLY_CLOCK = re.compile(_CLOCK, re.I)
_DAY_AND_CLOCK = re.compile(rf"(.*?[\d日]),?[ tT]+({_CLOCK})", re.I)

Order = bool | None
"""Whether the day comes before the month; None where the spelling leaves no doubt."""
Clock = tuple[datetime.timedelta, datetime.timedelta | None]
"""The time since midnight, and the offset from UTC if there is one."""
MIDNIGHT: Clock = (datetime.timedelta(0), None)

YEARS = 1700, 2200
EPOCH = pd.Timestamp(0).as_unit("us")
WEEKS, DAYS = 53, 366
MONTH_PARTS = {2: (1, 16), 3: (1, 11, 21)}  # The days on which they start.
DATE_FIELDS = "month", "day", "hour", "minute", "second"
USUAL_COUNTS = 4, 12, 24, 36, 52, 53, 365, 366

# Needed only where the values leave the count open, as January to August of one year do.
_UNITS = {
    2: r"hy?|halb.*|half.*|sem|semest.*|半年度?",
    4: r"q|qtr|[qk][uvw]art.*|trim.*|季度?",
    12: r"m|mon|month.*|mo?nth|monat|mois|mes|月份?",
    WEEKS: r"[ck]?w|wk|(iso|epi)?week.*|woche|semaine|semana|周",
}
_COMMON_LANGUAGES = (
    "de fr es pt it nl id ms tr ru uk pl cs sk hu ro sv da nb fi el hr sl sr bg zh ja ko vi th ar"
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii"
_FIELD = re.compile(r"\{(\w+):?(\d?)\}")


def split_moment(cell: str) -> tuple[str, str]:
    """The day and the time of day, which may be empty."""
    match = _DAY_AND_CLOCK.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")


def is_date(cell: str) -> bool:
    return bool(days(split_moment(cell)[0]))


@lru_cache(maxsize=2**16)
def days(cell: str) -> dict[Order, datetime.date]:
    """The cell's date under each order of day and month that makes it valid."""
    cell = _WEEKDAY.sub("", unicodedata.normalize("NFKC", cell).lower())
    found = {}
    for order, (year, month, day) in _parts(cell).items():
        if is_year_of_date(full_year(year)):
            try:
                found[order] = datetime.date(full_year(year), int(month), int(day))
            except ValueError:
                continue
    return found


def full_year(digits: str) -> int:
    return int(digits) + (0 if len(digits) > 2 else 1900 if int(digits) > 68 else 2000)


def is_year_of_date(year: int) -> bool:
    """It starts with 1 or 2. Other digits are parts of codes, such as 0012-03."""
    return year // 1000 in (1, 2)


def proven_orders(found: dict[str, dict[Order, datetime.date]]) -> dict[bool, str]:
    """Each order of day and month that is the only valid one for some cell, with that cell."""
    return {
        order: cell
        for cell, options in found.items()
        for order in options
        if len(options) == 1 and order is not None
    }


def _parts(cell: str) -> dict[Order, tuple[str, str | int, str | int]]:
    if match := _YEAR_FIRST.fullmatch(cell):
        is_decimal = "." in cell and not match[3]
        return {} if is_decimal else {None: (match[1], match[2], match[3] or 1)}
    if match := _YEAR_LAST.fullmatch(cell):
        return {True: (match[4], match[3], match[1]), False: (match[4], match[1], match[3])}
    if match := _MONTH_YEAR.fullmatch(cell):
        return {None: (match[2], match[1], 1)}
    if match := _QUARTER.fullmatch(cell):
        return {None: (match[1] or match[5], _QUARTERS[match[2] or match[3] or match[4]], 1)}
    for pattern in _NAMED_MONTH:
        if (match := pattern.fullmatch(cell)) and match["month"] in MONTHS:
            return {None: (match["year"], MONTHS[match["month"]], match["day"] or 1)}
    return {}


@lru_cache(maxsize=2**17)
def clock(cell: str) -> Clock | None:
    """None if the cell is not a time of day."""
    match = _ONLY_CLOCK.fullmatch(cell)
    if not match:
        return None
    hours, minutes, seconds = int(match[1]), int(match[2]), float(match[3] or 0)
    if match[4]:
        hours = hours % 12 + (12 if match[4].lower() == "pm" else 0)
    # Meter readings end their day at 24:00.
    if minutes > 59 or seconds >= 61 or (hours, minutes) > (24, 0):
        return None
    time = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if not match[5]:
        return time, None
    digits = re.sub(r"\D", "", match[5]).ljust(4, "0")
    offset = datetime.timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return time, -offset if match[5].startswith("-") else offset


def on_one_clock(midnights: Any, clocks: list[Clock], codes: Any) -> tuple[Any, str | None]:
    """Each day plus the clock that its code picks, and the zone that they were moved to, if any.

    The earliest time's offset from UTC keeps the steps even across a change to summer time.
    """
    local = midnights + np.array([time for time, _ in clocks], "m8[us]")[codes]
    offsets = np.array([offset for _, offset in clocks], "m8[us]")[codes]
    if np.isnat(offsets).all():
        return local, None
    first = offsets[np.argsort(local - offsets)[0]]
    moved = np.where(np.isnat(offsets), local, local + first - offsets)
    if keep_to_the_clock(local, moved):
        return local, None
    return moved, str(datetime.timezone(first.item()))


def keep_to_the_clock(local: Any, steady: Any) -> bool:
    """Whether times move with summer time, as daily ones do. `steady` has them at one offset."""
    hours = [len(np.unique(times - times.astype("M8[D]"))) for times in (local, steady)]
    return hours[0] < hours[1] and len(np.unique(local)) == len(np.unique(steady))


class Times(NamedTuple):
    """Dates, or numbers that rise with time.

    `spelling`, such as ``{year:4}-W{part:2}``, writes them as their labels did, for a year of
    `parts` periods. Periods that have no dates are years with fractions.
    """

    values: pd.Index
    spelling: str = ""
    parts: int = 0

    def spelled(self) -> list[str]:
        fields = self._numbers()

        def write(row: int, field: re.Match[str]) -> str:
            text, width = str(fields[field[1]][row]), int(field[2] or 0)
            return text[-width:] if field[1] in ("year", "next") else text.zfill(width)

        return [_FIELD.sub(partial(write, row), self.spelling) for row in range(len(self.values))]

    def years_and_parts(self) -> tuple[Any, Any]:
        times, count = self.values, self.parts
        if times.dtype.kind != "M":
            years, parts = np.divmod(np.rint(times.to_numpy(float) * count).astype(int), count)
            return years, parts + 1
        if count == WEEKS:
            weeks = times.isocalendar()
            return weeks["year"].to_numpy(int), weeks["week"].to_numpy(int)
        years, months = times.year.to_numpy(), times.month.to_numpy() - 1
        if count == DAYS:
            return years, times.day_of_year.to_numpy()
        starts = MONTH_PARTS.get(count // 12, (1,))
        return years, months * count // 12 + np.searchsorted(starts, times.day, side="right")

    def _numbers(self) -> dict[str, Any]:
        times = self.values
        if self.parts:
            years, parts = self.years_and_parts()
            decimal = years + (parts - 1) / self.parts
            return {"year": years, "next": years + 1, "part": parts, "decimal": decimal}
        if times.dtype.kind != "M":
            return {"part": times.to_numpy(int)}
        units = {unit: (times - EPOCH) // pd.Timedelta(1, unit) for unit in ("s", "ms", "us")}
        return {field: getattr(times, field) for field in ("year", *DATE_FIELDS)} | units


def are_years(values: Any) -> bool:
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iuf":
        return False
    return bool(
        ((numbers >= YEARS[0]) & (numbers <= YEARS[1]) & (numbers.round() == numbers)).all()
    )


def named_count(words: str) -> int | None:
    """The periods in a year, if a name such as "quarter" or "W" gives them."""
    found = re.findall(r"[^\W\d_]+", re.sub("第|(?<!半)年", " ", words.lower()))
    counts = (n for word in found for n, unit in _UNITS.items() if re.fullmatch(unit, word))
    return next(counts, None)


def cycle_length(years: Any, parts: Any) -> int | None:
    """The periods in a year, if these come round again or are its twelve months."""
    seen = np.unique(parts)
    comes_round = np.ptp(years) > 0 or len(seen) == seen[-1] == 12
    if len(seen) < 2 or seen[0] < 1 or (seen % 1).any() or not comes_round:
        return None
    if len(seen) == seen[-1] or seen[-1] in USUAL_COUNTS:
        return int(seen[-1])
    return next((count for count in (12, WEEKS, DAYS) if seen[-1] <= count), None)


def period_times(years: Any, parts: Any, count: int) -> Times:
    """The start of each period, where a year has `count` of them and the first is 1."""
    years, parts = np.asarray(years, int), np.asarray(parts, int)
    new_years = (years - EPOCH.year).astype("M8[Y]")
    if count > 1 and (12 % count == 0 or count in (24, 36)):
        starts = np.array(MONTH_PARTS.get(count // 12, (1,)))
        months = new_years + ((parts - 1) * 12 // count).astype("m8[M]")
        dates = months + (starts[(parts - 1) % len(starts)] - 1).astype("m8[D]")
    elif count in (52, WEEKS) and _are_iso_weeks(years, parts):
        dates, count = _first_mondays(years) + (7 * (parts - 1)).astype("m8[D]"), WEEKS
    elif count in (365, DAYS):
        dates, count = new_years + (parts - 1).astype("m8[D]"), DAYS
    else:
        count = max(52, parts.max()) if count == WEEKS else count
        return Times(pd.Index(years + (parts - 1) / count), "{year:4}-{part:2}", int(count))
    return Times(pd.DatetimeIndex(dates.astype(DATETIME)), "", count)


def _first_mondays(years: Any) -> Any:
    fourths = (years - EPOCH.year).astype("M8[Y]") + np.timedelta64(3, "D")
    return np.busday_offset(fourths, 0, roll="backward", weekmask="Mon")


def _are_iso_weeks(years: Any, weeks: Any) -> bool:
    """Other calendars have their week 53 in other years, or never."""
    is_long = (_first_mondays(years + 1) - _first_mondays(years)).astype(int) == 7 * WEEKS
    passed = set(years[is_long & (weeks == 52)]) & set(years[weeks == 1] - 1)
    return bool(is_long[weeks == WEEKS].all()) and passed <= set(years[weeks == WEEKS])


def month_numbers(
    names: Iterable[str], fewest: int = 3, *, is_thorough: bool = False
) -> dict[str, int] | None:
    """The month of each name, if one language has them all, whole or cut short.

    A word or two may be months of some language by chance, so `fewest` must differ. `is_thorough`
    tries a full year in the rarer languages too, which take half a second to load.
    """
    keys = {name: _plain(name) for name in names}
    words = set(keys.values())
    if not fewest <= len(words) <= 24 or max(map(len, words)) > 20:
        return None
    for language in _languages(is_thorough and len(words) == 12):
        found = {word: _month(word, language) for word in words}
        months = set(found.values()) - {0}
        if len(words) == 12 and len(months) == 11:
            # A spelling of the user's own, such as Mrz, is the month that is left.
            (left,) = set(range(1, 13)) - months
            initials = {name[0] for name, month in _month_names(language).items() if month == left}
            found = {word: month or left * (word[:1] in initials) for word, month in found.items()}
        if all(found.values()) and len(months) >= fewest:
            return {name: found[key] for name, key in keys.items()}
    return None


def _languages(has_rare_ones: bool) -> Iterable[str]:
    yield from ("en", "roman", *_COMMON_LANGUAGES.split())
    if has_rare_ones:
        from babel.localedata import locale_identifiers

        yield from sorted(code for code in locale_identifiers() if len(code) == 2)


def _month(word: str, language: str) -> int:
    names = _month_names(language)
    started = {month for name, month in names.items() if len(word) > 2 and name.startswith(word)}
    return names.get(word) or (started.pop() if len(started) == 1 else 0)


@cache
def _month_names(language: str) -> dict[str, int]:
    if language == "en":
        return MONTHS
    if language == "roman":
        return {name: month for month, name in enumerate(_ROMAN.split(), start=1)}
    from babel import Locale

    months = Locale(language).months
    return {
        _plain(name): month
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for month, name in months[context][width].items()
    }


def _plain(name: str) -> str:
    """Without case, accents, spaces and full stops."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(filter(str.isalnum, letters)).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
