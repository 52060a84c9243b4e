"""CSV and workbooks that are exact, and safe to open in a spreadsheet."""

import datetime
import math
import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from swarmfit.files import replacing
from swarmfit.tables.cells import as_text
from swarmfit.tables.numbers import PLAIN_NUMBER

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767

_READ_ONLY = (".xls", ".xlsm", ".xlsb", ".ods", ".mat", ".arff", ".parquet")
# Not 007, +86 or an 18-digit code, which a spreadsheet would show otherwise as a number.
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-][0-9]{1,2})?")


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write the table without its index: a workbook if `path` ends in .xlsx, else CSV or TSV."""
    path = Path(path)
    extension = path.suffix.lower()
    if extension in _READ_ONLY:
        raise ValueError(f"Cannot write {path}: tables are written as .csv, .tsv or .xlsx.")
    if extension == ".xlsx":
        _write_workbook(table, path)
    else:
        write_csv(table, path, separator="\t" if extension == ".tsv" else ",")


def csv_text(table: pd.DataFrame, separator: str = ",") -> str:
    """The table without its index. Text that would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name, column in table.items():
        if column.dtype.kind == "O":
            safe[name] = column.astype(object).map(_kept_as_text)
    header = [_kept_as_text(name) for name in table.columns]
    return str(safe.to_csv(index=False, header=header, sep=separator, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    text = csv_text(table, separator)
    with replacing(path) as temporary:
        # Excel needs the byte-order mark to see UTF-8; plain ASCII is better off without.
        temporary.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _kept_as_text(cell: object) -> object:
    if not isinstance(cell, str) or not cell.startswith(FORMULA_STARTS):
        return cell
    return cell if cell == "-" or PLAIN_NUMBER.fullmatch(cell) else f"'{cell}"


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(table) >= SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
        raise ValueError(
            f"Cannot write {path}: a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} "
            "columns at most. Write it as .csv."
        )
    settings = {"constant_memory": True, "remove_timezone": True}
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        xlsxwriter.Workbook(file, settings) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        day, moment = (
            book.add_format({"num_format": pattern})
            for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )
        formats = []
        for position, (name, column) in enumerate(table.items()):
            is_dated = column.dtype.kind == "M"
            has_times = is_dated and not column.equals(column.dt.normalize())
            formats.append(moment if has_times or not is_dated else day)
            sheet.set_column(
                position, position, min(max(len(str(name)) + 2, 12 + 8 * has_times), 40)
            )
            _write_text(sheet, 0, position, str(name))
        for row, cells in enumerate(table.itertuples(index=False, name=None), start=1):
            for position, cell in enumerate(cells):
                _write_cell(sheet, row, position, cell, formats[position])


def _write_cell(sheet: Any, row: int, column: int, cell: object, date_format: Any) -> None:
    text = cell if isinstance(cell, str) else as_text(cell)
    if not text:
        return
    if (isinstance(cell, float) and math.isfinite(cell)) or _QUANTITY.fullmatch(text):
        sheet.write_number(row, column, float(text))
    elif isinstance(cell, datetime.date) and cell.year > 1900:
        sheet.write_datetime(row, column, cell, date_format)
    else:
        _write_text(sheet, row, column, text)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > CELL_CHARACTERS:
        raise ValueError(
            f"Row {row + 1}, column {column + 1} has more than the {CELL_CHARACTERS:,} characters "
            "that a workbook's cell holds. Write the table as .csv."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
