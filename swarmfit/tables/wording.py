"""Counts and lists of rows or columns, for messages."""

from collections.abc import Iterable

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
