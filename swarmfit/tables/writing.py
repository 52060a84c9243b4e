"""Writing tables, so that they are safe to open in a spreadsheet."""

import codecs
import datetime
import io
import math
import re
import traceback
from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmfit.errors import InputError
from swarmfit.files import replacing
from swarmfit.tables.cells import CELLS_AT_ONCE, FORMULA_STARTS, as_text, runs_as_formula
from swarmfit.tables.texts import (
    as_arrow,
    emptied,
    in_threads,
    joined_bytes,
    plain_numbers,
    respelled,
    scalar,
)

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767

# Not 007, +86 or an 18-digit code, which a spreadsheet would show otherwise as a number.
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-][0-9]{1,2})?")

_FORMULA_START = f"^[{re.escape(''.join(FORMULA_STARTS))}]"
# Between these sizes, Arrow spells a float with Python's digits and without an exponent.
_LEAST_PLAIN, _MOST_PLAIN = 1e-4, 1e10
_READ_ONLY = (".xls", ".xlsm", ".xlsb", ".ods", ".mat", ".arff", ".parquet")

Column: TypeAlias = np.ndarray | pa.ChunkedArray


def workbook_of(table: pd.DataFrame) -> bytes:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(table) >= SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most."
        )
    content = io.BytesIO()
    # XlsxWriter keeps the rows in files, and leaves those behind if it fails.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}
        try:
            with Workbook(content, settings) as book:
                _write_sheet(book, table)
        except FileCreateError as error:
            (cause,) = error.args
            # This closes its unfinished archive now, and not after `content` with a stray error.
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
    return content.getvalue()


def _write_sheet(book: Any, table: pd.DataFrame) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    day = book.add_format({"num_format": "yyyy-mm-dd"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    formats = []
    for position, (name, column) in enumerate(table.items()):
        is_dated = column.dtype.kind == "M"
        has_times = is_dated and not column.equals(column.dt.normalize())
        formats.append(moment if has_times or not is_dated else day)
        sheet.set_column(position, position, min(max(len(str(name)) + 2, 12 + 8 * has_times), 40))
        write_text(sheet, 0, position, str(name))
    for row, cells in enumerate(table.itertuples(index=False, name=None), start=1):
        for position, cell in enumerate(cells):
            if isinstance(cell, float) and math.isfinite(cell):
                sheet.write_number(row, position, cell)
            else:
                _write_cell(sheet, row, position, cell, formats[position])


def _write_cell(sheet: Any, row: int, column: int, cell: object, date_format: Any) -> None:
    text = cell if isinstance(cell, str) else as_text(cell)
    if not text:
        return
    if _QUANTITY.fullmatch(text):
        sheet.write_number(row, column, float(text))
    elif isinstance(cell, datetime.date) and cell.year > 1900:
        sheet.write_datetime(row, column, cell, date_format)
    else:
        write_text(sheet, row, column, text)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Write a cell of text, even if it looks like a formula or a link."""
    if len(text) > CELL_CHARACTERS:
        raise InputError(
            f"Row {row + 1}, column {column + 1} has more than the {CELL_CHARACTERS:,} characters "
            "that a workbook's cell holds."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, unless it comes in pieces.
        sheet.write_rich_string(row, column, *text.partition("r"), *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write the table without its index: a workbook if `path` ends in .xlsx, else CSV or TSV."""
    path = Path(path)
    extension = path.suffix.lower()
    if extension in _READ_ONLY:
        raise InputError(f"Cannot write {path}: tables are written as .csv, .tsv or .xlsx.")
    if extension == ".xlsx":
        try:
            with replacing(path) as temporary:
                temporary.write_bytes(workbook_of(table))
        except ValueError as error:
            raise InputError(f"Cannot write {path}: {error} Write it as .csv.") from error
    else:
        write_csv(table, path, separator="\t" if extension == ".tsv" else ",")


def csv_text(table: pd.DataFrame, separator: str = ",") -> str:
    """The table without its index. Text that would run as a formula gets a leading apostrophe."""
    return b"".join(_csv_parts(*_prepared(table, separator), separator)).decode()


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    header, columns = _prepared(table, separator)
    texts = [header, *(column for column in columns if isinstance(column, pa.ChunkedArray))]
    with replacing(path) as temporary, temporary.open("wb") as file:
        # Excel needs the byte-order mark to see UTF-8; plain ASCII is better off without.
        if not all(joined_bytes(part).isascii() for each in texts for part in each.chunks):
            file.write(codecs.BOM_UTF8)
        file.writelines(_csv_parts(header, columns, separator))


def _prepared(table: pd.DataFrame, separator: str) -> tuple[pa.ChunkedArray, list[Column]]:
    """The header, and each column as floats or as the text to write."""
    header = _safe(as_arrow(list(map(str, table.columns))), separator)
    columns = [column for _, column in table.items()]
    others = [column for column in columns if column.dtype != np.float64]
    texts = iter(list(in_threads(lambda column: _safe(_texts(column), separator), others)))
    return header, [it.to_numpy() if it.dtype == np.float64 else next(texts) for it in columns]


def _texts(column: pd.Series) -> pa.ChunkedArray:
    if pd.api.types.infer_dtype(column) == "string":
        return as_arrow(column)
    if column.dtype.kind in "OU":
        return as_arrow(list(map(str, column.to_numpy(object, na_value=""))))
    return as_arrow(column.astype(str).mask(column.isna()))


def _safe(texts: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """The cells with the apostrophes and quotation marks that they need."""
    if plain_numbers(texts) is None:
        texts = respelled(texts, _FORMULA_START, lambda text: "'" * runs_as_formula(text) + text)
    marks = f'{separator}"\r\n'
    if any(mark in part for part in map(joined_bytes, texts.chunks) for mark in marks.encode()):
        quote, doubled = scalar('"'), pc.replace_substring(texts, '"', '""')
        quoted = pc.binary_join_element_wise(quote, doubled, quote, scalar(""))
        texts = pc.if_else(pc.match_substring_regex(texts, f"[{re.escape(marks)}]"), quoted, texts)
    return texts


def _csv_parts(header: pa.ChunkedArray, columns: list[Column], separator: str) -> Iterator[bytes]:
    count, step = len(columns[0]) if columns else 0, max(CELLS_AT_ONCE // max(len(columns), 1), 20)

    def lines(start: int) -> bytes:
        parts = [column[start : start + step] for column in columns]
        floats = [part for part in parts if isinstance(part, np.ndarray)]
        # In one call, as a wide table has many columns.
        spelled, size = _spelled(np.array(floats, float).ravel()), len(parts[0])
        slices = (spelled[at : at + size] for at in range(0, len(spelled), size))
        cells = [next(slices) if isinstance(part, np.ndarray) else part for part in parts]
        return _lines(cells, separator)

    yield (
        _lines([header[at : at + 1] for at in range(len(header))], separator) if columns else b"\n"
    )
    yield from in_threads(lines, range(0, count, step))


def _lines(columns: list[pa.ChunkedArray], separator: str) -> bytes:
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    *others, last = columns
    if not others:
        # A row of one empty cell is no blank line.
        last = emptied(last, [""]).fill_null('""')
    lines = join(*others, join(last, scalar("\n"), scalar("")), scalar(separator))
    return b"".join(map(joined_bytes, lines.chunks))


def _spelled(floats: np.ndarray) -> pa.ChunkedArray:
    """Each as Python spells it, with NaN missing."""
    texts, sizes = pa.array(floats, from_pandas=True).cast(pa.large_string()), np.abs(floats)
    if (is_whole := floats == np.trunc(floats)).any():
        pointed = pc.binary_join_element_wise(texts, scalar(".0"), scalar(""))
        texts = pc.if_else(is_whole, pointed, texts)
    if (is_far := (sizes >= _MOST_PLAIN) | ((sizes < _LEAST_PLAIN) & (sizes > 0))).any():
        far = pa.array(list(map(repr, floats[is_far].tolist())), pa.large_string())
        texts = pc.replace_with_mask(texts, pa.array(is_far), far)
    return pa.chunked_array([texts])
