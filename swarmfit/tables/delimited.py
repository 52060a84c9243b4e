"""Text to rows of cells, by the separator that suits it best."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from swarmfit.tables.numbers import is_number

Rows = dict[int, list[str]]
"""The rows that hold anything, by the number that a spreadsheet would show."""

# In order of preference: commas and spaces also occur inside cells.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    "，": "full-width commas",
    " ": "spaces",
}
SAMPLE_ROWS = 100
SAMPLE_CHARACTERS = 1_000_000

_DECLARATION = re.compile(r'"?sep=(.)"?[ \t,;]*[\r\n]', re.I)
_FENCE = re.compile(r"^```\w*(?=\s*$)", re.M)
_SEVERAL_NUMBERS = re.compile(r"[-+.\deE]*\d([\s,;|，]+[-+.\deE]*\d)+")


def split_rows(text: str) -> tuple[Rows, str]:
    """Return the rows and their separator."""
    if "```" in text:
        text = _FENCE.sub("", text)
    if declared := _DECLARATION.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _best_separator(text)
    return dict(_rows(text, separator, strict=True)), separator


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    else:
        # Spaces after a closing quote are harmless, but the strict reader refuses them.
        padding = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    number = 0
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        for number, fields in enumerate(reader, start=1):
            # A cell of bare separators is what an earlier save in another format left behind.
            cells = [field.strip() if field.strip(",; ") else "" for field in fields]
            if any(cells):
                yield number, cells
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"Row {number + 1} cannot be split into cells ({error}). "
                "Look there for a quotation mark without its partner."
            ) from error


def _best_separator(text: str) -> str:
    head = text[:SAMPLE_CHARACTERS]
    samples = {
        separator: [cells for _, cells in islice(_rows(head, separator, strict=False), SAMPLE_ROWS)]
        for separator in SEPARATORS
    }
    splitting = [
        separator
        for separator, rows in samples.items()
        if _mostly(len(cells) > 1 for cells in rows[len(rows) // 2 :])
    ]
    return max(splitting, key=lambda separator: _suitability(samples[separator]), default=",")


def _suitability(rows: list[list[str]]) -> tuple[bool, bool, float]:
    """Best is a separator that frees numbers, leaves none joined, and gives rows of one width."""
    return (
        any(is_number(cell) for cells in rows for cell in cells),
        not _mostly(any(map(_is_several_numbers, cells)) for cells in rows),
        max(Counter(map(len, rows)).values()) / len(rows),
    )


def _mostly(facts: Iterable[bool]) -> bool:
    counts = Counter(facts)
    return counts[True] >= max(counts[False], 1)


def _is_several_numbers(cell: str) -> bool:
    return bool(_SEVERAL_NUMBERS.fullmatch(cell)) and not is_number(cell)
