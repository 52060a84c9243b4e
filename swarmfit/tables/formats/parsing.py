"""From rows of delimited text, all of one width, to columns. Arrow parses them on all cores."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from swarmfit.tables.limits import MOST_LINE_BYTES
from swarmfit.tables.texts import TEXT, emptied, plain_numbers

COLUMN_BYTES = 4096  # Arrow prepares each column anew for each block of text.
_QUOTED = rb'("(?:[^"]++|"")*+")'
_NOT_UTF8 = b"\xff"


@dataclass(frozen=True)
class Parser:
    text: bytes | memoryview
    separator: str
    width: int
    has_quotes: bool

    def cells(self, numeric: Collection[int], decimal: str, gaps: list[str]) -> pd.DataFrame:
        """Columns of text, and of floats for those of `numeric` that hold only numbers and gaps.

        Raises ArrowInvalid if a row has another width.
        """
        if numeric:
            with suppress(pa.ArrowInvalid):
                columns = self._columns(numeric, decimal, gaps)
                # Arrow takes words such as -nan for numbers.
                if not any(pc.any(pc.is_nan(columns[at])).as_py() for at in numeric):
                    return _frame(columns)
        columns = self._columns((), decimal, gaps)
        for at in numeric:
            columns[at] = _numbers_or_text(emptied(columns[at], gaps), decimal)
        return _frame(columns)

    def _columns(
        self, numeric: Collection[int], decimal: str, gaps: list[str]
    ) -> list[pa.ChunkedArray]:
        kinds = {
            str(at): pa.float64() if at in numeric else pa.large_string()
            for at in range(self.width)
        }
        text = self.text
        if self.has_quotes or self.separator == " ":
            text = _unpadded(bytes(text), self.separator.encode())
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                block_size=max(MOST_LINE_BYTES, COLUMN_BYTES * self.width), column_names=list(kinds)
            ),
            csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                check_utf8=False, column_types=kinds, null_values=gaps, decimal_point=decimal
            ),
        )
        return [cells if at in numeric else _text(cells) for at, cells in enumerate(table.columns)]


def _frame(columns: list[pa.ChunkedArray]) -> pd.DataFrame:
    table = pa.table(columns, names=list(map(str, range(len(columns)))))
    cells = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    cells.columns = range(len(columns))
    return cells


def _text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_indented = pc.any(pc.starts_with(cells, " ")).as_py()
    return emptied(pc.ascii_ltrim(cells, " ") if is_indented else cells, [""])


def _numbers_or_text(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    texts = pc.ascii_trim_whitespace(cells)
    if decimal != ".":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return cells
        texts = pc.replace_substring(texts, decimal, ".")
    numbers = plain_numbers(texts)
    return cells if numbers is None else pa.chunked_array([numbers])


def _unpadded(text: bytes, separator: bytes) -> bytes:
    """Arrow knows a quote only at the start of its cell, and takes each space for a separator."""
    if separator != b" ":
        padded = rb"(?<![^%b\n]) *%b" % (re.escape(separator), _QUOTED)
        return b"".join(re.split(padded, text)) if b' "' in text else text
    parts = re.split(rb"(?<![^ \t\n])" + _QUOTED, text) if b'"' in text else [text]
    bare = _NOT_UTF8.join(parts[::2]).replace(b"\t", b" ").replace(b"\r", b"")
    while len(shorter := bare.replace(b"  ", b" ")) < len(bare):
        bare = shorter
    parts[::2] = bare.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ").split(_NOT_UTF8)
    return b"".join(parts)
