"""CSV and workbooks that are exact, and safe to open in a spreadsheet."""

from os import PathLike
from pathlib import Path

import pandas as pd

from swarmfit.files import replacing
from swarmfit.tables.numbers import PLAIN_NUMBER

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(table: pd.DataFrame) -> str:
    """The table without its index. Text that would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        safe[name] = table[name].map(_kept_as_text)
    header = [_kept_as_text(name) for name in table.columns]
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    text = csv_text(table)
    with replacing(path) as temporary:
        # Excel needs the byte-order mark to see UTF-8; plain ASCII is better off without.
        temporary.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write the table without its index: a workbook if `path` ends in .xlsx, else CSV."""
    path = Path(path)
    if path.suffix.lower() != ".xlsx":
        write_csv(table, path)
        return
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with replacing(path) as temporary:
        table.to_excel(
            temporary, index=False, engine="xlsxwriter", engine_kwargs={"options": options}
        )


def _kept_as_text(cell: object) -> object:
    if not isinstance(cell, str) or not cell.startswith(FORMULA_STARTS):
        return cell
    return cell if cell == "-" or PLAIN_NUMBER.fullmatch(cell) else f"'{cell}"
