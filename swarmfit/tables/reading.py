"""From a file to a table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from swarmfit.errors import InputError, InputTypeError, spelled
from swarmfit.tables import tidying
from swarmfit.tables.cells import PLAIN_NUMBER, Block, as_text, counted, holds_numbers, listed
from swarmfit.tables.columns import Converter
from swarmfit.tables.formats.dispatch import frame_block, read_block
from swarmfit.tables.options import ReadOptions, items
from swarmfit.tables.texts import as_arrow, as_series, in_threads, plain_numbers, respelled

_MAY_CHANGE = r"^[ ,;']| $|[^ -~]"
_DIGITS_AND_MARKS = re.compile(r"[-+\d.,\s'’eE]+")

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
_WORK_IT_OUT = ReadOptions()


def as_typed(cells: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The cells as the file has them, except that numbers get a decimal point like the results."""
    pairs = [(column, table[name]) for name, column in cells.items()]
    columns = in_threads(lambda pair: _column(*pair), pairs)
    return pd.DataFrame(dict(zip(cells, columns, strict=True)), copy=False)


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
    if values.dtype.kind != "f" and _is_text(cells) and not _has_numbers(values):
        return _trimmed(cells)
    texts = [_cell(*pair) for pair in zip(cells.tolist(), values.tolist(), strict=True)]
    return pd.Series(texts, index=cells.index, dtype=object)


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _has_numbers(values: pd.Series) -> bool:
    return values.dtype.kind == "O" and not _is_text(values)


def _trimmed(cells: pd.Series) -> pd.Series:
    """`as_text` for each cell. Arrow finds the few that it may change."""
    texts = as_arrow(cells).fill_null("")
    return as_series(respelled(texts, _MAY_CHANGE, as_text), cells.index)


def _spells_plainly(cells: pd.Series, values: pd.Series) -> bool:
    """Whether every cell is its value in plain digits. One vectorized check saves a loop."""
    numbers = plain_numbers(as_arrow(cells)) if _is_text(cells) else None
    return numbers is not None and bool(np.all((numbers == values.to_numpy()) | np.isnan(numbers)))


def _cell(cell: object, value: object) -> str:
    text = as_text(cell)
    if not isinstance(value, float) or value != value:
        return text
    is_plain = PLAIN_NUMBER.fullmatch(text) and float(text) == value
    return text if is_plain or not _DIGITS_AND_MARKS.fullmatch(text) else as_text(value)


@dataclass(frozen=True)
class Reading:
    """A table, and how it was read."""

    table: pd.DataFrame
    """Columns of floats, of datetimes and of text, indexed by the file's row numbers."""
    summary: str
    notes: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    """The columns that the file itself marks as outputs."""
    test_rows: pd.Index | None = None
    """The rows that the file itself sets aside for testing."""
    categories: list[str] = field(default_factory=list)
    """The columns that the file, or the option `text`, declares nominal."""
    strays: dict[str, str] = field(default_factory=dict)
    """For each column of numbers or dates with a stray word, the message that names its cell.

    The column holds its values and its words. Whoever uses it raises a ValueError with this text.
    """
    load_cells: Callable[[], pd.DataFrame] | None = field(default=None, repr=False)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The table for writing back: a code such as 007 is the text that the user typed."""
        return self.load_cells() if self.load_cells else self.table


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    header: str | int | None = None,
    rows: str | None = None,
    transpose: bool | None = None,
    stack: bool | None = None,
    missing: str | float | None = None,
    text: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    r"""Read a table from a file, working out its layout, encoding and number format.

    Each keyword overrides one thing that the reader would otherwise work out, and is ignored for a
    format that it does not apply to. Row numbers count from 1, as in a spreadsheet.

    Parameters
    ----------
    path
        A CSV or other text file, a workbook (xlsx, xls, ods), or a .mat, ARFF or Parquet file.
    sheet
        The sheet's name, or its number from 1; by default the first visible sheet that holds a
        table. For a .mat file, the variables to read, such as ``"X,y"``.
    header
        The number of the row that holds the column names, or ``"none"``.
    rows
        The rows that hold the data, such as ``"12-70"``, or ``"12-"`` to read to the end. None of
        these rows is skipped as a note or a total.
    transpose
        Whether each column of the file, rather than each row, is a sample.
    stack
        Whether to read the rows one after another as a single series, as in a table of years by
        months. The result has the rows' labels, ``step`` and ``value``.
    missing
        The numbers or words that stand for a missing value, joined by commas. ``"none"`` keeps
        every number, and every word in a column of text.
    text
        The columns to keep as text, joined by commas.
    encoding
        The encoding of a text file, by any name that Python knows.
    separator
        What separates the columns of a text file: one character, ``"tab"`` or ``"space"``.
    decimal
        The decimal mark, ``"."`` or ``","``.
    dayfirst
        Whether 01/02/2024 is 1 February rather than 2 January.

    Returns
    -------
    DataFrame
        One sample in each row, in columns of floats, datetimes or text. Columns without a name are
        called ``column_1``, ``column_2`` and so on. ``attrs["summary"]`` says how the file was
        read, and ``attrs["notes"]`` what was skipped or converted.

    Raises
    ------
    InputError
        If the file could be read in two ways, or has a word in a column of numbers. The message
        names the keyword that settles it.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("mixes.csv").write_text("cement;strength\n1.040;41,5\n980;38,2\n")
    >>> sf.read_table("mixes.csv")
       cement  strength
    0  1040.0      41.5
    1   980.0      38.2
    """
    options = ReadOptions(
        sheet=sheet,
        header=header,
        rows=rows,
        transpose=transpose,
        stack=stack,
        missing=missing,
        text=text,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        dayfirst=dayfirst,
    )
    reading = read_file(path, options)
    for message in reading.strays.values():
        raise InputError(f"Cannot read {path}: {message}")
    table = reading.table.reset_index(drop=True)
    table.attrs.update(summary=reading.summary, notes=list(map(spelled, reading.notes)))
    return table


def read_file(
    path: Source, options: ReadOptions = _WORK_IT_OUT, *, tolerant: bool = False
) -> Reading:
    """`read_table`, with the file's row numbers and all that it says about its table.

    If `tolerant`, a column that could mean two things does not stop it, but is listed in `strays`.
    """
    if isinstance(path, pd.DataFrame):
        return _reading(frame_block(path, "a DataFrame", first_row=0), options, tolerant)
    if not isinstance(path, str | PathLike):
        raise InputTypeError(f"A table is a DataFrame or a file's path, not {type(path).__name__}.")
    try:
        return _reading(read_block(Path(path), options), options, tolerant)
    except InputError as error:
        raise error.within(f"Cannot read {path}") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path}: It needs more memory than is free.") from error


def read_for_model(path: Source, options: ReadOptions) -> Reading:
    """Read rows to predict. They may be fewer than the columns, so do not ask about transposing."""
    try:
        return read_file(path, options, tolerant=True)
    except InputError:
        return read_file(path, replace(options, transpose=bool(options.transpose)), tolerant=True)


def _reading(block: Block, options: ReadOptions, tolerant: bool) -> Reading:
    is_turned, hints = False, list[str]()
    if block.is_grid:
        block = tidying.tidied(block, keep_last_row=options.rows is not None)
        is_turned, hints = tidying.should_transpose(block, options)
    upright = tidying.transposed(block) if is_turned else block
    names, renamings = tidying.distinct_names(upright.names, upright.groups)
    cells = upright.cells.set_axis(names, axis="columns")
    nominal = [name for name, kind in cells.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]
    categories = list(dict.fromkeys(nominal + _text_columns(names, options)))
    converter = Converter(cells, options, set(categories), block.marks, block.gaps)
    table = wide = converter.table()
    if converter.doubts and not tolerant:
        raise InputError(next(iter(converter.doubts.values())))
    strays = converter.strays | converter.doubts
    how = upright.how
    if options.stack:
        for message in strays.values():
            raise InputError(message)
        table = tidying.stacked(wide)
        how = [*how, "read row by row as one series"]

    def load_cells() -> pd.DataFrame:
        typed = block
        if block.typed:
            typed = replace(block, cells=block.typed().reindex_like(block.cells))
        typed = tidying.transposed(typed) if is_turned else typed
        return as_typed(typed.cells.set_axis(names, axis="columns"), wide)

    size = f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}"
    return Reading(
        table,
        summary=", ".join([size, *how]),
        notes=block.notes + hints + renamings + converter.notes,
        targets=["value"] if options.stack else block.targets,
        test_rows=None if options.stack else block.test_rows,
        categories=categories,
        strays=strays,
        load_cells=None if options.stack else load_cells,
    )


def _text_columns(names: list[str], options: ReadOptions) -> list[str]:
    wanted = [options.text] if options.text in names else items(options.text)
    spelled = {name.casefold(): name for name in names} | {name: name for name in names}
    found = [spelled.get(str(name)) or spelled.get(str(name).casefold()) for name in wanted]
    if None in found:
        raise InputError(
            f"There is no column {wanted[found.index(None)]!r}. Give --text any of {listed(names)}."
        )
    return [name for name in found if name]
