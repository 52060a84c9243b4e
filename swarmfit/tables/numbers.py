"""Numbers as people spell them: decimal commas, thousands marks, words for a missing value."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "—", "–"})

PLAIN_NUMBER = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I)
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{thousands} '’])[0-9]{{3}}(\1[0-9]{{3}})*([{decimal}][0-9]*)?"
    )
    for decimal, thousands in (".,", ",.")
}
# Only a column with one of these can hold a number that `float` would refuse.
_LOCAL_MARKS = re.compile(r"[, ']|[^\x00-\x7f]")


def spellings(cell: str) -> dict[str, str]:
    """The cell as a plain number, under each decimal mark with which it is one."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    found = {}
    for decimal, grouped in _GROUPED.items():
        if match := grouped.fullmatch(cell):
            found[decimal] = cell.replace(match[1], "").replace(decimal, ".")
        elif decimal == "." or "." not in cell:
            plain = cell.replace(decimal, ".")
            if PLAIN_NUMBER.fullmatch(plain):
                found[decimal] = plain
    return found


def is_number(cell: str) -> bool:
    return bool(spellings(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def respell(cells: pd.DataFrame, *, expect_commas: bool) -> pd.DataFrame:
    """Rewrite every number with a decimal point and no thousands marks.

    A cell such as 1,040 follows the other numbers of its column or, failing that, of the table.
    `expect_commas` says that even 1.040 needs such evidence.
    """
    texts = {name: "".join(column.tolist()) for name, column in cells.items()}
    doubtful = expect_commas or any("," in text for text in texts.values())
    options = {
        name: {cell: spellings(cell) for cell in cells[name].unique()}
        for name, text in texts.items()
        if doubtful or _LOCAL_MARKS.search(text)
    }
    proven = {name: _proven_marks(column.values()) for name, column in options.items()}
    table_marks = set().union(*proven.values())
    if not expect_commas and not any(
        "," in cell and found for column in options.values() for cell, found in column.items()
    ):
        table_marks = {"."}

    respelled = cells.copy()
    for name, column in options.items():
        marks = proven[name] or table_marks
        plain = {}
        for cell, found in column.items():
            choices = set(found.values())
            if len(choices) > 1 and len(marks) != 1:
                raise ValueError(
                    f"Row {(cells[name] == cell).idxmax()}, column {name!r} holds {cell!r}, which "
                    f"could mean {' or '.join(found.values())}, and the other numbers do not "
                    "settle it. Save it with commas between columns, decimal points and no "
                    "thousands marks."
                )
            plain[cell] = found[min(marks)] if len(choices) > 1 else min(choices, default=cell)
        respelled[name] = cells[name].map(plain).astype(object)
    return respelled


def _proven_marks(column: Iterable[dict[str, str]]) -> set[str]:
    return {mark for found in column if len(found) == 1 for mark in found}


def parse_column(cells: pd.Series) -> pd.Series:
    """Plainly spelled cells as values. Words stay, so that an error can name them later."""
    # Python's own conversions are exact, but would also take 2024_01 for a number.
    if "_" not in "".join(cells.tolist()):
        for dtype in (np.int64, np.float64):
            try:
                return cells.astype(dtype)
            except (ValueError, OverflowError):
                continue
    return cells.map({cell: _parse_cell(cell) for cell in cells.unique()})


def _parse_cell(cell: str) -> float | str:
    if cell.lower() in MISSING:
        return np.nan
    return float(cell) if PLAIN_NUMBER.fullmatch(cell) else cell
