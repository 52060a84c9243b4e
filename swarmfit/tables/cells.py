"""A cell as text, whichever kind of file it came from."""

import datetime
import unicodedata

import numpy as np
import pandas as pd

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
# Among words these are categories like any other: no treatment, or the negative class.
MISSING_AMONG_VALUES = MISSING | {"none", "-", "--", "—", "——", "–", "/", ".", "..", "...", "…"}

Rows = dict[int, list[str]]
"""The rows that hold anything, by the number that a spreadsheet would show."""


def as_text(cell: object) -> str:
    if isinstance(cell, str):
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
    # A workbook's error, such as #DIV/0!, has its text in `value`.
    return str(getattr(cell, "value", cell))


def holds_numbers(column: pd.Series) -> bool:
    """Whether the file's own reader has found nothing but numbers and gaps."""
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
    return pd.api.types.infer_dtype(column) in kinds


def filled(column: pd.Series) -> pd.Series:
    """Which cells hold anything."""
    if holds_numbers(column):
        return column.notna()
    return column.map(as_text).ne("")
