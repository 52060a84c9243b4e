"""Finding the header and the data among titles, units and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import pandas as pd

from swarmfit.tables.delimited import SAMPLE_ROWS, Rows
from swarmfit.tables.numbers import is_number, is_word
from swarmfit.tables.wording import counted, listed, named_rows


@dataclass(frozen=True)
class Layout:
    cells: pd.DataFrame
    header_row: int | None
    notes: list[str]


@dataclass(frozen=True)
class _Shape:
    """What a data row looks like, judged from the second half of the file."""

    width: int
    filled: int
    numeric: list[int]

    @classmethod
    def of(cls, rows: Rows) -> "_Shape":
        sample = list(rows.values())[len(rows) // 2 :][-SAMPLE_ROWS:]
        sample = [cells for cells in sample if any(map(is_number, cells))] or sample
        columns = list(zip_longest(*sample, fillvalue=""))
        return cls(
            width=Counter(map(len, sample)).most_common(1)[0][0],
            filled=sum(map(any, columns)),
            numeric=[
                position
                for position, column in enumerate(columns)
                if sum(map(is_number, column)) >= max(sum(map(is_word, column)), 1)
            ],
        )

    def where_numbers_belong(self, cells: list[str]) -> list[str]:
        return [cells[position] for position in self.numeric if position < len(cells)]

    def count_numbers(self, cells: list[str]) -> int:
        return sum(map(is_number, self.where_numbers_belong(cells)))


def positional_name(position: int) -> str:
    """What a column without a name is called. The first position is 0."""
    return f"column_{position + 1}"


def find_layout(rows: Rows, separator: str) -> Layout:
    if not rows:
        raise ValueError("It is empty. Save or export the table again.")
    shape = _Shape.of(rows)
    header_row = _header_row(rows, shape, separator)
    names = _without_comment_mark(rows[header_row], separator) if header_row else []
    body = _body(rows, header_row, shape)
    if not body:
        raise ValueError("It has no rows of data. Save or export the table again.")

    notes = []
    if skipped := sorted(rows.keys() - body.keys() - {header_row}):
        notes.append(f"Skipped as titles, units or notes: {named_rows(skipped)}.")
    width = len(names) or shape.width
    if short := _short_rows(body, width, separator, header_row):
        notes.append(f"The last cells are missing, and taken as empty, in {named_rows(short)}.")
    return Layout(_frame(body, names, width), header_row, notes)


def _header_row(rows: Rows, shape: _Shape, separator: str) -> int | None:
    above: Rows = {}
    for number, cells in rows.items():
        if 2 * shape.count_numbers(cells) > len(shape.numeric) and not _is_comment(cells):
            break
        above[number] = _without_comment_mark(cells, separator)

    def merit(row: int) -> tuple[bool, bool, bool, int, int]:
        # Names beat a title by their width, group names by their variety, and units by being first.
        gaps_below = sum(later - earlier > 1 for earlier, later in pairwise(above) if later > row)
        return (
            not shape.count_numbers(above[row]),
            len(above[row]) == shape.width or (separator != " " and len(above[row]) > shape.width),
            not _is_comment(rows[row]),
            len(set(above[row]) - {""}),
            -gaps_below,
        )

    if not shape.numeric:
        return max(list(above)[:SAMPLE_ROWS], key=lambda row: len(rows[row]))
    candidates = [
        row
        for row, names in list(above.items())[:SAMPLE_ROWS]
        if any(map(is_word, shape.where_numbers_belong(names)))
        and (2 * sum(map(bool, names)) > shape.filled or not names[0])
        and not (_is_comment(rows[row]) and len(names) != shape.width)
    ]
    if candidates:
        return max(candidates, key=merit)
    if _are_numbered_names(cells, shape):
        return number
    just_above = above.get(number - 1, [])
    if separator != " " and sum(map(is_word, just_above)) > 1 and not _is_comment(rows[number - 1]):
        # Too few names for the columns: the check of row widths will say so.
        return number - 1
    if separator == "," and shape.width == 2 and len(just_above) == 1:
        _refuse_split_decimals(rows, number)
    return None


def _are_numbered_names(cells: list[str], shape: _Shape) -> bool:
    """Whether a first row reads 0, 1, 2, 3, or 400, 410, 420, protein."""
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    if len(numbers) < 3:  # Any two numbers are evenly spaced.
        return False
    if numbers == list(range(len(cells))):
        return True
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    has_word = any(map(is_word, shape.where_numbers_belong(cells)))
    return has_word and len(steps) == 1 and min(steps) > 0 and 2 * len(numbers) > len(cells)


def _refuse_split_decimals(rows: Rows, first: int) -> None:
    pairs = (",".join(cells) for number, cells in rows.items() if number >= first)
    if all(re.fullmatch(r"[+-]?\d+(,\d+)?", pair) for pair in pairs):
        raise ValueError(
            f"Row {first} holds {','.join(rows[first])!r} under one name, so it could be one "
            "number or two. Use decimal points, or give each column a name."
        )


def _is_comment(cells: list[str]) -> bool:
    """Whether a row starts with a # that is neither a column's name nor an error like #N/A."""
    return cells[0] == "#" or cells[0].startswith("# ")


def _without_comment_mark(cells: list[str], separator: str) -> list[str]:
    # numpy.savetxt writes its header as a comment.
    if separator == " " and cells[0] == "#" and len(cells) > 1:
        return cells[1:]
    return [cells[0].removeprefix("# "), *cells[1:]]


def _body(rows: Rows, header_row: int | None, shape: _Shape) -> Rows:
    """The rows from the first to the last that hold data. Doubtful ones count as data."""

    def starts_data(cells: list[str]) -> bool:
        if not shape.numeric:
            return True
        if header_row:
            return shape.count_numbers(cells) > 0
        is_title = is_word(cells[0]) and (_is_comment(cells) or len(cells) != shape.width)
        return shape.count_numbers(cells) > 0 and not is_title

    def is_footnote(cells: list[str]) -> bool:
        stands_alone = not any(cells[1:]) and (len(cells) == 1 or 0 in shape.numeric)
        return shape.filled > 1 and stands_alone and is_word(cells[0])

    below = [number for number in rows if number > (header_row or 0)]
    first = next((number for number in below if starts_data(rows[number])), None)
    last = next((number for number in reversed(below) if not is_footnote(rows[number])), None)
    if first is None or last is None:
        return {}
    return {number: rows[number] for number in below if first <= number <= last}


def _short_rows(body: Rows, width: int, separator: str, header_row: int | None) -> list[int]:
    """The rows that end early. A row whose cells cannot be placed is an error."""
    short = []
    for number, cells in body.items():
        if any(cells[width:]) or (separator == " " and len(cells) < width):
            expected = f"the header in row {header_row} has" if header_row else "most rows have"
            advice = (
                "With spaces between columns, no cell can be empty or hold a space: save it as CSV."
                if separator == " "
                else f"Name every column, and put quotes around cells that hold {separator!r}."
            )
            raise ValueError(
                f"Row {number} has {counted(len(cells), 'cell')}, but {expected} {width}. {advice}"
            )
        if len(cells) < width:
            short.append(number)
    return short


def _frame(body: Rows, names: list[str], width: int) -> pd.DataFrame:
    """The cells under their names, without the columns that have neither a name nor a value."""
    columns = list(zip_longest(*body.values(), fillvalue=""))[:width]
    kept = [
        (name, column or ("",) * len(body))
        for name, column in zip_longest(names, columns, fillvalue=None)
        if name or any(column or ())
    ]
    labels = [name or positional_name(position) for position, (name, _) in enumerate(kept)]
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"Several columns are called {listed(repeated)}. Give each its own name.")
    return pd.DataFrame(
        {label: column for label, (_, column) in zip(labels, kept, strict=True)},
        index=pd.Index(list(body), name="row"),
        dtype=object,
    )
