"""The options that override what the reader would work out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None means "work it out". Each field also takes the text of its command-line option."""

    sheet: str | int | None = None
    """A sheet's name or its number from 1; in a .mat file, variables' names joined by commas."""
    header: str | int | None = None
    """The number of the row that holds the names, or "none"."""
    transpose: bool | None = None
    """Whether samples lie in columns (--transpose, --no-transpose)."""
    missing: str | float | None = None
    """What stands for a missing value, several joined by commas; "none" keeps every number."""
    encoding: str | None = None
    """The encoding of a text file, by any name that Python knows."""
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    separator: str | None = None
    """One character, or "tab" or "space"."""
    dayfirst: bool | None = None
    """Whether 01/02/2024 is 1 February (--dayfirst, --no-dayfirst)."""
    rows: str | None = None
    """The rows that hold the data, such as 12-70, or 12- for all from there on."""
    text: str | None = None
    """Columns to keep as text, their names joined by commas."""
    stack: bool | None = None
    """Whether the rows, read one after another, are a single series."""
