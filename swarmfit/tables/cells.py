"""Cells as each reader hands them on, as text, and as places in a message."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
SPELLED_MISSING = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
# Among words these are categories like any other: no treatment, or the negative class.
MISSING_AMONG_VALUES = MISSING | {"none", "-", "--", "—", "——", "–", "/", ".", "..", "...", "…"}
CELLS_AT_ONCE = 200_000
PLAIN_NUMBER = re.compile(
    r"[+-]?(([0-9]++\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I | re.ASCII
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Rows = dict[int, list[str]]
"""The rows that hold anything, by the number that a spreadsheet would show."""
Columns = dict[str, np.ndarray | pd.Series]
"""A table in the making. Numbers may be bare arrays, which cost far less in a wide table."""

MOST_LISTED = 12


@dataclass(frozen=True)
class Block:
    """The cells that hold data, as they lie in the file and before any is interpreted."""

    cells: pd.DataFrame
    """Indexed by the file's row numbers. Columns are labelled by position, from 0.

    Those that the file declares nominal are categorical.
    """
    names: list[str]
    """One for each column, empty where it has none. They may repeat."""
    how: list[str]
    """The parts of the summary."""
    notes: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    """A second row of names, which tells repeated names apart."""
    is_grid: bool = False
    """Whether a person laid it out, so that it may be on its side or have remarks beside it."""
    targets: list[str] = field(default_factory=list)
    test_rows: pd.Index | None = None
    gaps: frozenset[str] = frozenset()
    """The words, such as NA, that stand for a missing number in its first rows."""
    marks: set[str] | None = None
    """The decimal marks that its start proves; None if nothing speaks against the point."""
    typed: Callable[[], pd.DataFrame] | None = None
    """Reads `cells` again as text, if the parser has turned some of them into numbers."""


def row_numbers(count: int, first: int = 1) -> pd.Index:
    return pd.RangeIndex(first, first + count, name="row")


def runs_as_formula(text: str) -> bool:
    """Whether a spreadsheet would run it, so that in a CSV file it needs a leading apostrophe."""
    return text.startswith(FORMULA_STARTS) and text != "-" and not PLAIN_NUMBER.fullmatch(text)


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        cell = cell.rstrip("\0")  # The padding of fixed-width exports.
        if cell[:1] == "'" and runs_as_formula(bare := cell.lstrip("'")):
            cell = bare
        # A cell of bare separators is what an earlier save in another format left behind.
        return unicodedata.normalize("NFC", cell.strip()) if cell.strip(",; ") else ""
    if cell is None or pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, datetime.time):
        return cell.isoformat("seconds" if cell.second else "minutes")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return str(cell)


def holds_numbers(column: pd.Series) -> bool:
    """Whether the file's own reader has found nothing but numbers and gaps."""
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
    return pd.api.types.infer_dtype(column) in kinds


def number_columns(cells: pd.DataFrame) -> Iterator[tuple[Any, np.ndarray]]:
    """The label and the floats of each column that is stored as numbers."""
    kinds = enumerate(cells.dtypes)
    places = [at for at, dtype in kinds if isinstance(dtype, np.dtype) and dtype.kind in "if"]
    # A Series for each column is slow in a wide table, and one array of all is large in a long one.
    step = max(CELLS_AT_ONCE // max(len(cells), 1), 1)
    for start in range(0, len(places), step):
        some = places[start : start + step]
        # A slice spares a copy.
        part = cells.iloc[:, slice(some[0], some[-1] + 1) if np.ptp(some) < len(some) else some]
        yield from zip(part.columns, part.to_numpy(float).T, strict=True)


def count_filled(cells: pd.DataFrame) -> dict[Any, int]:
    """How many cells of each column hold anything."""
    counts = {label: int((~np.isnan(values)).sum()) for label, values in number_columns(cells)}
    others = (label for label in cells if label not in counts)
    return counts | {label: int(filled(cells[label]).sum()) for label in others}


def filled(column: pd.Series) -> np.ndarray:
    """Which cells hold anything."""
    is_present = column.notna().to_numpy(copy=True)
    if not holds_numbers(column):
        is_present[is_present] = [bool(as_text(cell)) for cell in column[is_present].tolist()]
    return is_present


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    """The first few items, with names in quotes."""
    items = list(items)
    shown = [repr(item) if isinstance(item, str) else str(item) for item in items[:MOST_LISTED]]
    hidden = len(items) - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden else "")


def named_rows(rows: Iterable[object]) -> str:
    rows = list(rows)
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"


def first_cell(column: pd.Series, wanted: Iterable[object]) -> str:
    """Where the file first has one of these cells, and which: Row 4, column 'x' holds 'ca. 5'."""
    found = column[column.isin(list(wanted))]
    across = "row" if column.index.name == "column" else "column"
    place = f"{column.index.name.capitalize()} {found.index[0]}, {across} {column.name!r}"
    return f"{place} holds {as_text(found.iloc[0])!r}"


def positional_name(position: int) -> str:
    """What a column without a name is called. The first position is 0."""
    return f"column_{position + 1}"


def shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.5g}"
