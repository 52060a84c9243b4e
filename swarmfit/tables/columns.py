"""Deciding whether each column holds numbers, dates or text, and converting it."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from swarmfit.calendars import is_date
from swarmfit.calendars.dates import DATETIME
from swarmfit.errors import InputError
from swarmfit.tables import dates
from swarmfit.tables.cells import (
    MISSING,
    MISSING_AMONG_VALUES,
    SPELLED_MISSING,
    Columns,
    as_text,
    counted,
    first_cell,
    holds_numbers,
    listed,
    number_columns,
)
from swarmfit.tables.numbers import has_commas, is_word, proven_marks, spellings, without_unit
from swarmfit.tables.options import ReadOptions, items
from swarmfit.tables.texts import TEXT, as_arrow

GLANCE = 200
# These also name things: sodium, a province, a genotype. So does NA, among codes in capitals.
_NAMES = frozenset({"Na", "Nan", "Nat", "Null", "null"})
_TRUTH = {"true": "True", "false": "False"}
MOST_LEVELS = 10

_NOT_WORDS = MISSING | {"inf", "infinity"}
_LETTER = re.compile(r"[^\W\d_]")
_PADDING = re.compile(r"[\s\0]")
# Objects before pandas 3.
_USUAL_TEXT = pd.Series([""]).dtype
# 9999 and its kin, the ends of 16-bit integers, and the fill values of gridded data.
_CUSTOMARY = re.compile(r"-?(99+(\.9+)?|([78])\3{3,}|3276[678]|65535|[\d.]+e\+[23]\d)")
_NEGATIVE = re.compile(r"-(9|\d\d+)")


@dataclass
class Converter:
    """Converts one table, and collects what there is to say about it."""

    cells: pd.DataFrame
    options: ReadOptions
    keep_as_text: set[str]
    known_marks: set[str] | None
    """The decimal marks that the start of the file proves; None if there is no cause to doubt."""
    gaps: frozenset[str]
    notes: list[str] = field(default_factory=list)
    strays: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """For each column that could mean two things, the message that asks which."""

    def table(self) -> pd.DataFrame:
        plain = {
            name: values
            for name, values in number_columns(self.cells)
            if self._is_plain(name, values)
        }
        table: Columns = {}
        for name in self.cells:
            try:
                table[name] = plain[name] if name in plain else self._column(self.cells[name])
            except InputError as error:
                cells, self.doubts[name] = self.cells[name], error.args[0]
                table[name] = cells.astype(object) if cells.dtype == TEXT else cells
        self.notes += dates.join_times(table)
        self.notes += settle_codes(table, self.options.missing, self.doubts)
        changed = {name: column for name, column in table.items() if column is not plain.get(name)}
        same = self.cells.drop(columns=list(changed))
        if (same.dtypes != np.float64).any():
            same = same.astype(float)
        others = pd.DataFrame(changed, index=self.cells.index, copy=False)
        return pd.concat([same, others], axis="columns").reindex(columns=list(table))

    def _is_plain(self, name: str, numbers: np.ndarray) -> bool:
        may_be_other = name in self.keep_as_text or dates.DATE_NAME.search(name)
        return not may_be_other and not np.isinf(numbers).any()

    def _column(self, column: pd.Series) -> pd.Series:
        if column.name in self.keep_as_text:
            return self._text(column, self._distinct(column) | self._named_like_gaps(column))
        if column.dtype.kind == "M":
            return column.dt.tz_localize(None).astype(DATETIME)
        if holds_numbers(column):
            return self._checked(_floats(column))
        # The quick ways do not look for the words that the user has named as missing.
        if not any(map(is_word, self._missing - MISSING)):
            has_gaps = (is_gap := column.isin(SPELLED_MISSING)).any()
            bare = column.mask(is_gap) if has_gaps else column
            if uniform := dates.uniform_dates(bare, self.options.dayfirst):
                self.notes += uniform[1]
                return uniform[0]
            if _is_free_text(bare):
                if has_gaps:
                    bare = column.mask(is_gap & ~column.isin(list(self._named_like_gaps(column))))
                return bare.astype(_USUAL_TEXT) if bare.dtype == TEXT else bare.infer_objects()
        return self._cell_by_cell(column)

    def _cell_by_cell(self, column: pd.Series) -> pd.Series:
        distinct = self._distinct(column)
        typed = (text for cell, text in distinct.items() if not _is_stored_number(cell))
        texts = [text for text in dict.fromkeys(typed) if text.lower() not in MISSING_AMONG_VALUES]
        if times := dates.times_of_day(texts):
            return self._text(column, {c: times.get(text, text) for c, text in distinct.items()})
        if _are_mostly_dates(list(islice(distinct.values(), GLANCE))):
            found, notes = dates.typed_dates(texts, column, self.options.dayfirst)
            self.notes += notes
            return self._values(column, distinct, found, "a date", DATETIME)
        return self._numbers_or_text(column, distinct, texts)

    def _distinct(self, column: pd.Series) -> dict[object, str]:
        """The text of each different cell that is not missing."""
        texts = {cell: as_text(cell) for cell in column.unique().tolist()}
        return {cell: text for cell, text in texts.items() if text.lower() not in self._missing}

    def _named_like_gaps(self, column: pd.Series) -> dict[object, str]:
        """The cells of a column of text, such as NA for North America, that only look missing."""
        cells = [cell for cell in column.unique().tolist() if isinstance(cell, str)]
        words = MISSING - declared(self.options.missing)[0] - {""}
        found: dict[object, str] = {c: c.strip() for c in cells if c.strip().lower() in words}
        if column.dtype == "category" or "none" in map(str.lower, items(self.options.missing)):
            return found
        others = [cell for cell in cells if cell not in found and cell.lower() not in _TRUTH]
        is_coded = any(len(cell) > 1 and cell.isalpha() and cell.isupper() for cell in others)
        names = (_NAMES | ({"NA"} if is_coded else set())) - self.gaps
        return {cell: text for cell, text in found.items() if others and text in names}

    @cached_property
    def _missing(self) -> frozenset[str]:
        return MISSING | declared(self.options.missing)[0]

    def _numbers_or_text(
        self, column: pd.Series, distinct: dict[object, str], texts: list[str]
    ) -> pd.Series:
        stored = {text: float(text) for cell, text in distinct.items() if _is_stored_number(cell)}
        numbers = stored | self._numbers(texts, column)
        words = [text for text in texts if text not in numbers]
        bare, unit = without_unit(words)
        if unit and len(words) > len(numbers):
            found = self._numbers(bare, column)
            numbers |= {w: found[b] for w, b in zip(words, bare, strict=True) if b in found}
            words = [text for text in words if text not in numbers]
            self.notes.append(f"The unit {unit!r} is removed from the numbers in {column.name!r}.")
        is_signs = not numbers and not words and len(set(distinct.values())) > 1
        if is_signs or (words and are_labels(column, distinct, numbers, words)):
            return self._text(column, distinct | self._named_like_gaps(column))
        if any(text.endswith("%") for text in texts[:GLANCE] if text in numbers):
            self.notes.append(f"Percentages in {column.name!r} are read as fractions: 5% is 0.05.")
        values = self._values(column, distinct, numbers, "a number", float)
        return values if column.name in self.strays else self._checked(values)

    def _numbers(self, texts: list[str], column: pd.Series) -> dict[str, float]:
        """A cell such as 1,040 follows the other numbers of its column, or else of the table."""
        found = {text: values for text in texts if (values := spellings(text))}
        if mark := self.options.decimal:
            return {text: values[mark] for text, values in found.items() if mark in values}
        doubtful = [text for text, values in found.items() if len(set(values.values())) > 1]
        marks = (proven_marks(found) or self._table_marks) if doubtful else {"."}
        if len(marks) != 1:
            meanings = " or ".join(map(as_text, found[doubtful[0]].values()))
            holders = column.map(lambda cell: doubtful[0] if doubtful[0] in as_text(cell) else "")
            raise InputError(
                f"{first_cell(holders, doubtful)}, which could mean {meanings}, and the other "
                "numbers do not settle it. Name the decimal mark with --decimal . or --decimal ,"
            )
        (mark,) = marks
        return {text: values.get(mark, min(values.values())) for text, values in found.items()}

    @cached_property
    def _table_marks(self) -> set[str]:
        texts = {
            as_text(cell)
            for _, column in self.cells.items()
            if not holds_numbers(column)
            for cell in column.unique()
            if isinstance(cell, str)
        }
        if self.known_marks is None and not has_commas(texts):
            return {"."}
        return proven_marks(texts) | (self.known_marks or set())

    def _values(
        self,
        column: pd.Series,
        distinct: dict[object, str],
        found: Mapping[str, object],
        kind: str,
        dtype: object,
    ) -> pd.Series:
        """The cells as the values found for them. The others stay, as strays."""
        kept = {c: text for c, text in distinct.items() if text.lower() not in MISSING_AMONG_VALUES}
        if strays := [cell for cell, text in kept.items() if text not in found]:
            self._report(column, strays, kind)
        values = {cell: found.get(text, text) for cell, text in kept.items()}
        return _mapped(column, values, lambda distinct: _as(distinct, dtype))

    def _checked(self, numbers: pd.Series) -> pd.Series:
        if np.isinf(numbers.to_numpy()).any():
            if np.inf in map(abs, declared(self.options.missing)[1]):
                return numbers.mask(np.isinf(numbers))
            self._report(numbers, [np.inf, -np.inf], "a finite number")
        elif (numbered := dates.numbered_dates(numbers)) is not None:
            self.notes.append(f"The numbers in {numbers.name!r} are read as dates.")
            return numbered
        return numbers

    def _report(self, column: pd.Series, strays: list[object], kind: str) -> None:
        found = column[column.isin(strays)]
        others = f" The column has {counted(len(found), 'such cell')}." if len(found) > 1 else ""
        self.strays[column.name] = (
            f"{first_cell(column, strays)}, not {kind}.{others} Correct it, take it as empty with "
            f"--missing {as_text(found.iloc[0])!r}, or make the column categories with "
            f"--text {column.name!r}."
        )

    def _text(self, column: pd.Series, texts: Mapping[object, str]) -> pd.Series:
        labels = set(texts.values())
        if labels and all(label.lower() in _TRUTH for label in labels):
            texts = {cell: _TRUTH[text.lower()] for cell, text in texts.items()}
        return _mapped(column, texts, pd.Series.infer_objects)


def _floats(numbers: pd.Series) -> pd.Series:
    try:
        return numbers.astype(float)
    except OverflowError:
        # As text, a whole number of over 308 digits reads as infinity, which is then named.
        return numbers.map(lambda number: float(str(number)))


def _are_mostly_dates(texts: list[str]) -> bool:
    return 2 * sum(map(is_date, texts)) >= max(len(texts), 1)


def _is_free_text(column: pd.Series) -> bool:
    """Whether it holds names or codes, too many to be categories, that need no cleaning."""
    if pd.api.types.infer_dtype(column) != "string":
        return False
    start = column.iloc[: 10 * GLANCE].dropna().unique().tolist()
    return len(start) > GLANCE and not _are_mostly_dates(start[:GLANCE]) and are_clean_words(column)


def _is_stored_number(cell: object) -> bool:
    return isinstance(cell, float | int) and not isinstance(cell, bool)


def _mapped(
    column: pd.Series, values: Mapping[object, object], typed: Callable[[pd.Series], pd.Series]
) -> pd.Series:
    """Each cell's value. `typed` gives the distinct values their type."""
    codes, cells = pd.factorize(column)
    # An empty cell has the code -1, which picks the last item.
    lookup = pd.Series(
        [*(values.get(cell, np.nan) for cell in cells.tolist()), np.nan], dtype=object
    )
    found = typed(lookup).array.take(codes)
    return pd.Series(found, column.index, found.dtype, column.name, copy=False)


def _as(values: pd.Series, dtype: object) -> pd.Series:
    has_strays = str in set(map(type, values.to_numpy()))
    return values if has_strays else values.astype(dtype)


def are_clean_words(column: pd.Series) -> bool:
    """Whether every cell of a column of text starts with a letter, and can stay as it is."""
    texts = as_arrow(column).drop_null()
    firsts, lasts = (pc.unique(pc.utf8_slice_codeunits(texts, *at)) for at in ((0, 1), (-1,)))
    if not all(map(_LETTER.match, firsts.to_pylist())) or any(
        map(_PADDING.match, lasts.to_pylist())
    ):
        return False
    short = texts.filter(pc.less_equal(pc.binary_length(texts), max(map(len, _NOT_WORDS))))
    if pc.any(pc.is_in(pc.ascii_lower(short), as_arrow(list(_NOT_WORDS)))).as_py():
        return False
    foreign = texts.filter(pc.invert(pc.string_is_ascii(texts)))
    return unicodedata.is_normalized("NFKC", "\n".join(foreign.to_numpy()))


def are_labels(
    column: pd.Series, distinct: dict[object, str], numbers: dict[str, float], words: list[str]
) -> bool:
    """Whether a column with words is text, and not numbers with some strays among them."""
    if not numbers or len(numbers) > max(len(words), MOST_LEVELS):
        return not numbers
    wanted = set(words)
    count = column.isin([cell for cell, text in distinct.items() if text in wanted]).sum()
    # Levels such as 2, 3, 4, 5more: few of them, and the word is as usual as the numbers.
    is_level = count >= 3 * len(words) and 2 * count * len(distinct) >= column.count()
    return bool(2 * count > column.count() or is_level)


def declared(option: object) -> tuple[set[str], list[float]]:
    """The words, in lower case, and the numbers that the user has named as missing."""
    named = [item for item in items(option) if item.lower() != "none"]
    numbers = [spellings(item)["."] for item in named if "." in spellings(item)]
    return {item.lower() for item in named}, numbers


def settle_codes(table: Columns, option: object, doubts: dict[str, str]) -> list[str]:
    """Empty the cells that hold a named code, and add any other plain code to `doubts`."""
    _, codes = declared(option)
    numeric = [name for name, column in table.items() if column.dtype.kind == "f"]
    notes = []
    if codes:
        hits = {name: np.isin(table[name], codes) for name in numeric}
        table.update({name: np.where(hit, np.nan, table[name]) for name, hit in hits.items()})
        count = sum(int(hit.sum()) for hit in hits.values())
        notes.append(f"{counted(count, 'cell')} with {listed(map(_shown, codes))} read as missing.")
    named = items(option)
    if "none" in map(str.lower, named):
        return notes
    for name in numeric:
        values = np.asarray(table[name])
        for code in (np.fmin.reduce(values), np.fmax.reduce(values)):
            notes += _judge(name, values, code, named, doubts)
    return notes


def _shown(code: float) -> float:
    return int(code) if code.is_integer() and abs(code) < 1e15 else code


def _judge(
    name: str, values: np.ndarray, code: float, named: list[str], doubts: dict[str, str]
) -> list[str]:
    if -9 < code < 99:
        return []
    text = as_text(code)
    is_customary = bool(_CUSTOMARY.fullmatch(text))
    if not is_customary and not _NEGATIVE.fullmatch(text):
        return []
    rest = values[(values != code) & np.isfinite(values)]
    if not len(rest):
        return []
    low, high = rest.min(), rest.max()
    is_far = max(low - code, code - high) > high - low or (code <= -99 and low >= 0)
    count = int((values == code).sum())
    if not is_far or (count < 3 and not is_customary):
        return []
    # Beside only a few other values, it is one of the levels of an experiment.
    if len(pd.unique(rest)) < (2 if is_customary and abs(code) > 100 else 5):
        return []
    finding = (
        f"Column {name!r} holds {text} in {counted(count, 'row')}, far from its other values "
        f"({low:g} to {high:g})."
    )
    remedy = f"If it stands for a missing value, give --missing {','.join([*named, text])}"
    if count == 1:
        return [f"{finding} {remedy}."]
    keeping = f"to keep it as a number, --missing {','.join([*named, 'none'])}"
    doubts.setdefault(name, f"{finding} {remedy}; {keeping}.")
    return []
