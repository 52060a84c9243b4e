"""Counts, lists and places of rows or columns, for messages."""

from collections.abc import Iterable

import pandas as pd

from swarmfit.tables.cells import as_text

MOST_LISTED = 12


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
