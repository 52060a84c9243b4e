"""Delimited text: the layout comes from its head and tail, and Arrow parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
from pyarrow import ArrowInvalid

from swarmfit.errors import InputError
from swarmfit.tables.cells import (
    SPELLED_MISSING,
    Block,
    Rows,
    as_text,
    count_filled,
    counted,
    named_rows,
    row_numbers,
)
from swarmfit.tables.formats.parsing import Parser
from swarmfit.tables.layout import NO_DATA, Layout, find_layout, head_of, second_table
from swarmfit.tables.limits import MOST_COLUMNS, check_cells, check_columns, check_lines
from swarmfit.tables.numbers import has_commas, is_number, is_quantity, proven_marks
from swarmfit.tables.options import ReadOptions

_DECLARATION = re.compile(rb'"?sep=(.)"?[ \t,;]*(?=\r?\n)', re.I)
_OPENING_FENCE = re.compile(rb"(\s*)```\w*(?=\r?\n)")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
# In order of preference: commas and spaces also occur inside cells.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    "，": "full-width commas",
    " ": "spaces",
}
SAMPLE_ROWS = 200
SAMPLE_BYTES = 1_000_000

_BARE = re.compile(r"[-+.:/\w]*", re.ASCII)
_SEVERAL_NUMBERS = re.compile(r"[-+.\deE]*\d([\s,;|，]+[-+.\deE]*\d)+")


def read_delimited(content: bytes, encoding: str, options: ReadOptions) -> Block:
    """`content` is in UTF-8; `encoding` is what the file had."""
    content, separator = _plain_lines(content, options)
    how = [f"{encoding} text separated by {SEPARATORS.get(separator, repr(separator))}"]
    if separator == "，":
        # The parser takes one byte, and people who type these commas mix in the others.
        content, separator = content.replace(separator.encode(), b","), ","

    rows = records(io.BytesIO(content), separator, strict=True)
    head = head_of(((number, trimmed(fields)) for number, fields in rows), options)
    layout = find_layout(head, separator, options)
    start = _end_of_row(content, separator, layout.first - 1)
    count, footers = 0, list[int]()
    if last := options.row_range()[1]:
        end = _end_of_row(content, separator, last)
    elif options.rows:
        end = len(content)
    else:
        tail = (_cells_of(line, separator) for _, line in _lines_from_end(content, start))
        count, footers = layout.count_footers(tail)
        ends = (end for end, _ in _lines_from_end(content, start))
        end = next(islice(ends, count, None), start)
    if end <= start:
        raise InputError(NO_DATA)

    sample = {number: cells for number, cells in head.items() if number >= layout.first}
    marks = {options.decimal} if options.decimal else _decimal_marks(sample, separator)
    if marks == {","}:
        how.append("decimal commas")
    body = Body(content, start, end, separator, layout, sample, marks)
    cells, notes = body.parse(
        as_typed=options.text is not None,
        may_be_cut=not options.rows and end == len(content) and not content.endswith(b"\n"),
    )
    block = layout.block(cells, how, [cells.index[-1] + count - back for back in footers])
    return replace(
        block, notes=block.notes + notes, marks=marks, typed=lambda: body.read(as_typed=True)
    )


def _plain_lines(content: bytes, options: ReadOptions) -> tuple[bytes, str]:
    """The text without what would mislead the parser, its rows still in place; its separator."""
    if b"\r" in content:
        content = _LONE_RETURN.sub(b"\n", content)
    check_lines(content)
    if fence := _OPENING_FENCE.match(content):
        content = fence[1] + content[fence.end() :].rstrip().removesuffix(b"```")
    separator = options.separator_character()
    if declared := _DECLARATION.match(content):
        content, separator = content[declared.end() :], separator or declared[1].decode()
    return content, separator or best_separator(content)


def _end_of_row(content: bytes, separator: str, row: int) -> int:
    lines = io.BytesIO(content)
    for _ in islice(records(lines, separator, strict=True), row):
        pass
    return lines.tell()


def _lines_from_end(content: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """Each row and where it ends, from the last back to the one at `start`."""
    end = len(content)
    while end > start:
        begin = max(content.rfind(b"\n", start, end - 1) + 1, start)
        # An odd number of quotes closes a cell that an earlier line opened.
        quotes = content.count(b'"', begin, end)
        while quotes % 2 and (opening := content.rfind(b'"', start, begin)) >= 0:
            earlier = max(content.rfind(b"\n", start, opening) + 1, start)
            quotes, begin = quotes + content.count(b'"', earlier, begin), earlier
        yield end, content[begin:end]
        end = begin


def _cells_of(line: bytes, separator: str) -> list[str]:
    rows = records(io.BytesIO(line), separator, strict=False)
    return trimmed(next((fields for _, fields in rows), []))


def _decimal_marks(sample: Rows, separator: str) -> set[str] | None:
    cells = {cell for row in sample.values() for cell in row}
    marks = proven_marks(cells)
    # Semicolons are the sign of a country where even 1.040 needs evidence.
    return marks if marks or separator == ";" or has_commas(cells) else None


@dataclass
class Body:
    """The rows of data, which lie in `content` from `start` to `end`."""

    content: bytes
    start: int
    end: int
    separator: str
    layout: Layout
    sample: Rows
    marks: set[str] | None

    def __post_init__(self) -> None:
        self.width = len(self.layout.names) or self.layout.shape.width
        # Rows may run on past the last column, with nothing but separators.
        span = max(self.width, len(self.sample[self.layout.first]))
        text = memoryview(self.content)[self.start : self.end]
        parts = np.array_split(np.frombuffer(text[:-1], np.uint8), len(text) // SAMPLE_BYTES + 1)
        self.lines = 1 + sum(int(np.count_nonzero(part == ord("\n"))) for part in parts)
        # Every row is padded to the full width, so a small file can ask for any memory.
        if self.lines * span > len(text):
            check_cells(self.lines * span)
        has_quotes = self.content.find(b'"', self.start, self.end) >= 0
        self.parser = Parser(text, self.separator, span, has_quotes)

    def parse(self, *, as_typed: bool, may_be_cut: bool) -> tuple[pd.DataFrame, list[str]]:
        """The cells, and notes. A row whose cells cannot be placed is an error."""
        with suppress(ArrowInvalid):
            if self._is_regular(cells := self.read(as_typed=as_typed)):
                return cells.iloc[:, : self.width], []
        text, short, last = self._evened()
        if may_be_cut and short == [last]:
            raise InputError(
                f"It seems cut short: it ends in the middle of row {last}. Save or download it "
                f"again, or give --rows {self.layout.first}- to take the missing cells as empty."
            )
        self.parser = Parser(text, "\t", self.width, has_quotes=b'"' in text)
        note = f"The last cells are missing, and taken as empty, in {named_rows(short)}."
        return self.read(as_typed=as_typed), [note] if short else []

    def read(self, *, as_typed: bool) -> pd.DataFrame:
        # With no one decimal mark, each number has to be weighed against the others.
        as_typed = as_typed or self.marks not in (None, {"."}, {","})
        as_typed = as_typed or self.marks == {self.separator}
        columns = enumerate(zip_longest(*self.sample.values(), fillvalue=""))
        texts = {at for at, column in columns if any(column)}.difference(self.layout.shape.numeric)
        cells = self.parser.cells(
            numeric=() if as_typed else set(range(self.parser.width)) - texts,
            decimal="," if self.marks == {","} else ".",
            # In a lone column, NA must be told from a blank line.
            gaps=[""] if self.layout.shape.filled == 1 else SPELLED_MISSING,
        )
        cells.index = row_numbers(len(cells), self.layout.first)
        return cells

    def _is_regular(self, cells: pd.DataFrame) -> bool:
        """Whether no row runs on, nor any quotation, which Arrow lets swallow the rows below."""
        last_line = max(self.content.rfind(b"\n", self.start, self.end - 1), self.start)
        return (
            len(cells) == self.lines
            and self.content.count(b'"', last_line, self.end) % 2 == 0
            and not any(count_filled(cells.iloc[:, self.width :]).values())
        )

    def _evened(self) -> tuple[bytes, list[int], int]:
        """The rows at one width with tabs between cells, those that end early, and the last."""
        width, short, number, last = self.width, [], 0, 0
        writer = csv.writer(even := io.StringIO(), delimiter="\t")
        lines = io.BytesIO(self.parser.text)
        rows = records(lines, self.separator, strict=True, first=self.layout.first)
        for number, fields in rows:
            writer.writerow(fields[:width] + [""] * (width - len(fields)))
            if len(fields) == width:
                last = number if any(fields[1:]) else last
                continue
            cells = trimmed(fields)
            is_short = len(cells) < width and any(cells)
            if any(cells[width:]) or (is_short and self.separator == " "):
                if last and self.layout.shape.numeric and not any(map(is_number, cells)):
                    data = (at for at, row in rows if any(map(is_number, trimmed(row))))
                    if second := next(data, None):
                        raise second_table(self.layout.first, last, second)
                raise InputError(self._misfit(number, len(cells)))
            if is_short:
                short.append(number)
        return even.getvalue().encode(), short, number

    def _misfit(self, row: int, count: int) -> str:
        header = self.layout.header_row
        expected = f"the header in row {header} has" if header else "most rows have"
        advice = (
            "With spaces between columns, no cell can be empty or hold a space: save it as CSV."
            if self.separator == " "
            else f"Name every column, and put quotes around cells that hold {self.separator!r}."
        )
        return (
            f"Row {row} has {counted(count, 'cell')}, but {expected} {self.width}. {advice} "
            "If the layout is misread, give --separator, --header or --rows."
        )


def records(
    lines: Iterable[bytes], separator: str, *, strict: bool, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and its cells, not yet trimmed. A quoted cell may span several lines."""
    texts = (line.decode(errors="replace") for line in lines)
    if separator == " ":
        texts = (" ".join(text.split()) + "\n" for text in texts)
    else:
        # Spaces after a closing quote are harmless, but the strict reader refuses them.
        padding = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|\r?$)')
        texts = (padding.sub("", text) if '" ' in text else text for text in texts)
    number = first - 1
    try:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=strict)
        for number, fields in enumerate(reader, start=first):
            if not strict:
                del fields[MOST_COLUMNS:]
            check_columns(len(fields))
            yield number, fields
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Row {number + 1} cannot be split into cells ({error}). Look there for a "
                "quotation mark without its partner, or for the place where the file is cut short."
            ) from error


def trimmed(fields: list[str]) -> list[str]:
    return fields if _BARE.fullmatch("".join(fields)) else list(map(as_text, fields))


def best_separator(content: bytes) -> str:
    head = content[: max(SAMPLE_BYTES, 4 * content.find(b"\n"))]
    found = [
        each for each in SEPARATORS if each.encode() in head or (each == " " and b"\t" in head)
    ]
    if found == [","]:
        return ","
    samples = {}
    for separator in found:
        rows = (trimmed(fields) for _, fields in records(io.BytesIO(head), separator, strict=False))
        samples[separator] = list(islice(filter(any, rows), SAMPLE_ROWS))
    splitting = [
        separator
        for separator, rows in samples.items()
        if _mostly(len(cells) > 1 for cells in rows[len(rows) // 2 :])
        or _mostly(len(cells) > 1 and any(map(is_number, cells)) for cells in rows)
    ]
    if len(splitting) == 1:
        return splitting[0]
    return max(splitting, key=lambda separator: _suitability(samples[separator]), default=",")


def _suitability(rows: list[list[str]]) -> tuple[bool, bool, float]:
    """Best is a separator that frees numbers, leaves none joined, and gives rows of one width."""
    return (
        any(is_quantity(cell) for cells in rows for cell in cells),
        not _mostly(any(map(_is_several_numbers, cells)) for cells in rows),
        max(Counter(map(len, rows)).values()) / len(rows),
    )


def _mostly(facts: Iterable[bool]) -> bool:
    counts = Counter(facts)
    return counts[True] >= max(counts[False], 1)


def _is_several_numbers(cell: str) -> bool:
    return bool(_SEVERAL_NUMBERS.fullmatch(cell)) and not is_number(cell)
