"""The user's own cells, for writing back beside the results."""

import re

import numpy as np
import pandas as pd

from swarmfit.tables.cells import as_text, holds_numbers
from swarmfit.tables.numbers import PLAIN_NUMBER

_NOT_BARE = re.compile(r"[^-+0-9.eE]")
_DIGITS_AND_MARKS = re.compile(r"[-+\d.,\s'’eE]+")


def as_typed(cells: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The cells as the file has them, except that numbers get a decimal point like the results."""
    return pd.DataFrame({name: _column(column, table[name]) for name, column in cells.items()})


def _column(cells: pd.Series, values: pd.Series) -> pd.Series:
    if holds_numbers(cells):
        # A workbook's 28 is stored as 28.0.
        is_whole = cells.dtype.kind == "f" and (cells.dropna().abs() < 2**53).all()
        return cells.astype("Int64") if is_whole and not (cells.dropna() % 1).any() else cells
    if cells.dtype.kind == "M":
        return values
    if values.dtype.kind == "M" and not any(isinstance(cell, str) for cell in cells):
        return values
    if values.dtype.kind == "f" and _spells_plainly(cells, values):
        return cells
    respelled = [_cell(*pair) for pair in zip(cells.tolist(), values.tolist(), strict=True)]
    return pd.Series(respelled, index=cells.index, dtype=object)


def _spells_plainly(cells: pd.Series, values: pd.Series) -> bool:
    """Whether each cell is its value in bare digits. One look at them all spares one at each."""
    every = cells.to_numpy(object)
    texts = every[is_filled := pd.notna(every) & (every != "")].tolist()
    try:
        is_bare = not _NOT_BARE.search("".join(texts))
        return is_bare and np.array_equal(np.fromiter(map(float, texts), float), values[is_filled])
    except (TypeError, ValueError):
        return False


def _cell(cell: object, value: object) -> str:
    text = as_text(cell)
    if not isinstance(value, float) or value != value:
        return text
    is_plain = PLAIN_NUMBER.fullmatch(text) and float(text) == value
    return text if is_plain or not _DIGITS_AND_MARKS.fullmatch(text) else as_text(value)
