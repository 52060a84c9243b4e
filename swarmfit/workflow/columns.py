"""Finding columns by name, and making sure that they hold numbers."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from swarmfit.tables import counted, listed


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The name that equals `wanted` or, failing that, differs only in case and spacing."""
    alike = [name for name in names if _comparable(name) == _comparable(wanted)]
    if wanted in alike:
        return wanted
    if len(alike) > 1:
        raise ValueError(f"{wanted!r} could be any of the columns {listed(alike)}. Rename one.")
    return alike[0] if alike else None


def _comparable(name: str) -> str:
    # The apostrophe is the one that keeps a name such as =x from running as a formula.
    name = unicodedata.normalize("NFKC", name).casefold().removeprefix("'")
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", name)


def as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The table as finite floats, or an error that names the first cell that is not one."""
    return pd.DataFrame({name: _column_as_numbers(column) for name, column in table.items()})


def is_text(column: pd.Series) -> bool:
    return bool(column.notna().any() and pd.to_numeric(column, errors="coerce").isna().all())


def _column_as_numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    faulty = column[~np.isfinite(numbers)]
    if faulty.empty:
        return numbers
    if is_text(column):
        words = column.dropna()
        raise ValueError(
            f"Column {column.name!r} holds text, such as {words.iloc[0]!r} in row "
            f"{words.index[0]}, and only numbers can be used. Remove the column, or code it as "
            "numbers."
        )
    value = faulty.iloc[0]
    fault = "has no value" if pd.isna(value) else f"holds {str(value)!r}, not a finite number"
    others = f" The column has {counted(len(faulty), 'such cell')}." if len(faulty) > 1 else ""
    raise ValueError(
        f"Row {faulty.index[0]}, column {column.name!r} {fault}. "
        f"Put a number there, or remove the row.{others}"
    )
