"""Excel and OpenDocument workbooks, through calamine."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import python_calamine as calamine

from swarmfit.tables.block import Block, row_numbers
from swarmfit.tables.cells import as_text, holds_numbers
from swarmfit.tables.layout import HEAD_ROWS, NO_DATA, find_layout, head_of
from swarmfit.tables.limits import MOST_CELLS, check_archive, damaged
from swarmfit.tables.numbers import is_number
from swarmfit.tables.options import ReadOptions
from swarmfit.tables.wording import listed

ZIP_SIGNATURE = b"PK\x03\x04"
# A sheet with fewer numbers may be a cover, with a date and a version.
TABLE_NUMBERS = 10
# In a larger file, looking whether the other sheets are empty would take noticeable time.
SMALL_BYTES = 1_000_000


def read_workbook(content: bytes, options: ReadOptions) -> Block:
    with _explained():
        if content.startswith(ZIP_SIGNATURE):
            check_archive(content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        # OpenDocument archives start by naming their type. Calamine reads no merged cells there.
        has_merges = b"opendocument" not in content[:100]
        sheet, others = _choose_sheet(book, options.sheet, has_merges=has_merges)
        if len(content) < SMALL_BYTES:
            others = [name for name in others if _load(book, name, has_merges=False).height]
        rows: list[list[Any]] = sheet.to_python(
            skip_empty_area=False, preserve_errors=True, empty_as_none=True
        )
        merges = sheet.merged_cell_ranges if has_merges else []

    texts = ((number, list(map(as_text, row))) for number, row in enumerate(rows, start=1))
    layout = find_layout(head_of(texts, options), "\t", options)
    rows = rows[layout.first - 1 : options.row_range()[1]]
    tail = () if options.rows else (list(map(as_text, row)) for row in reversed(rows))
    count, footers = layout.count_footers(tail)
    if count == len(rows):
        raise ValueError(NO_DATA)
    grid = np.array(rows[: len(rows) - count], dtype=object)
    for (top, left), (bottom, _) in merges:
        # A cell merged down several rows belongs to each of them.
        top, bottom = top + 1 - layout.first, bottom + 1 - layout.first
        if 0 <= top < len(grid) and left < grid.shape[1]:
            grid[top : bottom + 1, left] = grid[top, left]

    last = layout.first + len(rows) - 1
    how = [f"sheet {sheet.name!r}"]
    block = layout.block(_frame(grid, layout.first), how, [last - back for back in footers])
    note = f"Other sheets, which --sheet would read: {listed(others)}."
    return replace(block, notes=[note] * bool(others) + block.notes)


def _frame(grid: np.ndarray, first: int) -> pd.DataFrame:
    index = row_numbers(len(grid), first)
    columns = {}
    for position, cells in enumerate(grid.T):
        column = pd.Series(cells, index=index, dtype=object)
        if holds_numbers(column):
            column = column.astype(float)
        elif calamine.CellError in set(map(type, cells)):
            errors = [isinstance(cell, calamine.CellError) for cell in cells]
            column[errors] = [error.value for error in cells[errors]]
        columns[position] = column
    return pd.DataFrame(columns, copy=False)


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | int | None, *, has_merges: bool
) -> tuple[calamine.CalamineSheet, list[str]]:
    """The sheet asked for, or else the first that holds a table, with the names of the rest."""
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        return _load(book, _sheet_name(names, str(wanted)), has_merges=has_merges), []
    visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible] or names
    if not visible:
        raise ValueError("It has no sheet of cells. Save the table again.")
    seen = []
    for name in visible:
        sheet = _load(book, name, has_merges=has_merges)
        cells = (cell for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row)
        numbers = len(list(islice(filter(is_number, map(as_text, cells)), TABLE_NUMBERS)))
        seen.append(((numbers, sheet.height), sheet))
        if numbers == TABLE_NUMBERS:
            break
    _, sheet = max(seen, key=lambda pair: pair[0])
    return sheet, [name for name in visible if name != sheet.name]


def _sheet_name(names: list[str], wanted: str) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(
        f"There is no sheet {wanted!r}. Give --sheet a number from 1 to {len(names)}, "
        f"or one of {listed(names)}."
    )


def _load(
    book: calamine.CalamineWorkbook, name: str, *, has_merges: bool
) -> calamine.CalamineSheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    bottom, right = sheet.end or (0, 0)
    if (bottom + 1) * (right + 1) > MOST_CELLS:
        raise _too_wide()
    return sheet


def _too_wide() -> ValueError:
    return ValueError(
        f"A sheet spans more than {MOST_CELLS:,} cells, which is the limit. Look for a stray "
        "cell far from the table (Ctrl+End goes there), or copy the table to a new workbook."
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError as error:
        raise ValueError("It is protected by a password. Save a copy without one.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise damaged("a workbook or another archive", error) from error
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error).lower():
            raise _too_wide() from error
        raise ValueError(
            f"It is a damaged workbook, or an archive or a document of another kind ({error}). "
            "Unpack it, or save the table again as xlsx or CSV."
        ) from error
    except BaseException as error:
        # A panic in Rust arrives as a class that cannot be imported and is no Exception.
        if type(error).__name__ == "PanicException":
            raise damaged("a workbook", error) from error
        raise
