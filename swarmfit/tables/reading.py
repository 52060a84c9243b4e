"""From a file to a table."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from swarmfit.tables.decoding import decode
from swarmfit.tables.delimited import SEPARATORS, split_rows
from swarmfit.tables.layout import find_layout
from swarmfit.tables.numbers import parse_column, respell
from swarmfit.tables.options import ReadOptions
from swarmfit.tables.wording import counted

# Each kind, by its extensions and by how its files begin.
OTHER_FORMATS = {
    "a workbook": ((".xlsx", ".xlsm", ".xlsb", ".ods"), (b"\xd0\xcf\x11\xe0",)),
    "a MATLAB file": ((".mat",), (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")),
    "an ARFF file": ((".arff",), (b"@relation", b"@RELATION")),
    "a Parquet file": ((".parquet",), (b"PAR1\x15",)),
    "a workbook, a model or another archive": ((".zip", ".gz"), (b"PK\x03\x04",)),
}


@dataclass(frozen=True)
class Reading:
    """A table, and how it was read. Both frames are indexed by the file's row numbers."""

    table: pd.DataFrame
    """Columns of floats, of datetimes and of text. An empty cell is NaN or NaT."""
    cells: pd.DataFrame
    """The same for writing back: a code such as 007 is the text that the user typed."""
    summary: str
    notes: list[str]
    targets: list[str] = field(default_factory=list)
    """The columns that the file itself marks as outputs."""
    test_rows: pd.Index | None = None
    """The rows that the file itself sets aside for testing."""
    categories: list[str] = field(default_factory=list)
    """The columns that the file declares nominal."""
    strays: dict[str, str] = field(default_factory=dict)
    """For each column of numbers with a stray word, the message that names its row and column.

    The column holds its numbers and its words. Whoever uses it raises a ValueError with this text.
    """


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read delimited text into a DataFrame with one sample a row.

    The encoding, the separator, the decimal mark and the header are worked out from the file.
    Columns without a name are called ``column_1``, ``column_2`` and so on. An ambiguous file
    raises a ValueError that says why.
    """
    return read_file(path, ReadOptions(**options)).table.reset_index(drop=True)


def read_file(path: str | PathLike[str], options: ReadOptions = ReadOptions()) -> Reading:
    """`read_table`, with the file's row numbers and an account of the choices made."""
    path = Path(path)
    content = path.read_bytes()
    try:
        _refuse_other_formats(path, content)
        rows, separator = split_rows(decode(content))
        layout = find_layout(rows, separator)
        cells = respell(layout.cells, expect_commas=separator == ";")
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
    table = pd.DataFrame({name: parse_column(column) for name, column in cells.items()})
    header = f"names in row {layout.header_row}" if layout.header_row else "no header"
    summary = (
        f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}, "
        f"separated by {SEPARATORS.get(separator, repr(separator))}, {header}"
    )
    return Reading(table, cells, summary, layout.notes)


def _refuse_other_formats(path: Path, content: bytes) -> None:
    for kind, (extensions, signatures) in OTHER_FORMATS.items():
        if path.suffix.lower() in extensions or content.startswith(signatures):
            raise ValueError(
                f"It is {kind}, and only delimited text can be read. Save the table as CSV."
            )
