"""Where the data lies in a sheet or a text file, judged from its first and last rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, pairwise, takewhile, zip_longest

import numpy as np
import pandas as pd

from swarmfit.calendars import are_years, is_date
from swarmfit.errors import InputError
from swarmfit.tables.cells import (
    MISSING,
    MISSING_AMONG_VALUES,
    PLAIN_NUMBER,
    Block,
    Rows,
    named_rows,
)
from swarmfit.tables.numbers import is_number, is_word, words_among
from swarmfit.tables.options import NO_HEADER, ReadOptions

_NOTE = re.compile(
    r"#( |$)|[*※]|(notes?|sources?)\b ?\d*[:：]|[备附]?注\d*[:：]|.{0,4}(来源|说明)", re.I
)
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|[合总共] *计|总和)[:：]?", re.I)
_STATISTIC = re.compile(
    r"(mean|average|avg|median|std|sd|min|max|平?均值?|标准差|最[大小]值)[:：]?", re.I
)
HEAD_ROWS = 400
HEAD_CELLS = 50_000
NO_DATA = "It has no rows of data. Save or export the table again."


@dataclass(frozen=True)
class Shape:
    width: int
    filled: int
    numeric: list[int]
    dated: list[int]
    usual_words: frozenset[str]
    gaps: frozenset[str]

    @classmethod
    def of(cls, rows: Rows) -> "Shape":
        """Judged from the second half of `rows`, which is clear of titles."""
        sample = list(rows.values())[len(rows) // 2 :]
        sample = [cells for cells in sample if any(map(is_number, cells))] or sample
        columns = list(zip_longest(*sample, fillvalue=""))
        words = words_among(chain.from_iterable(rows.values()))
        numeric, dated = [], []
        for position, column in enumerate(columns):
            own = [cell for cell in column if cell in words]
            others = (cell for cell in column if cell not in words)
            if sum(cell.lower() not in MISSING_AMONG_VALUES for cell in others) >= max(len(own), 1):
                numeric.append(position)
            if own and 2 * sum(map(is_date, own)) >= len(own):
                dated.append(position)
        repeats = Counter(cell for cells in rows.values() for cell in words.intersection(cells))
        values = {row[at] for row in rows.values() for at in numeric + dated if at < len(row)}
        return cls(
            width=Counter(map(len, sample)).most_common(1)[0][0],
            filled=sum(map(any, columns)),
            numeric=numeric,
            dated=dated,
            usual_words=frozenset(word for word, count in repeats.items() if count > 1),
            gaps=frozenset(cell for cell in values if cell.lower() in MISSING),
        )

    def where_numbers_belong(self, cells: list[str]) -> list[str]:
        return [cells[position] for position in self.numeric if position < len(cells)]

    def count_numbers(self, cells: list[str]) -> int:
        return sum(map(is_number, self.where_numbers_belong(cells)))

    def is_misplaced_word(self, cells: list[str], position: int) -> bool:
        """Whether this cell has a word where the rows of data have a number or a date."""
        cell = cells[position]
        return position in self.numeric + self.dated and is_word(cell) and not is_date(cell)

    def is_footer(self, cells: list[str]) -> bool:
        """Whether a row at the end is a note or a total. A doubtful one counts as data."""
        used = [position for position, cell in enumerate(cells) if cell]
        label = cells[used[0]]
        is_misplaced = self.is_misplaced_word(cells, used[0])
        if _TOTAL.fullmatch(label):
            return label not in self.usual_words
        if _STATISTIC.fullmatch(label) and is_misplaced:
            return True
        if _NOTE.match(label):
            return is_misplaced or 2 * self.count_numbers(cells) <= len(self.numeric)
        if not all(is_word(cells[position]) and not is_date(cells[position]) for position in used):
            return False
        is_short = len(cells) < self.width or 2 * len(used) < self.filled
        if len(used) == 1 and self.filled > 1:
            return is_misplaced or (is_short and label not in self.usual_words)
        return is_short and label not in self.usual_words


def is_comment(cells: list[str]) -> bool:
    """Whether a row starts with a # that is neither a column's name nor an error like #N/A."""
    return cells[0] == "#" or cells[0].startswith("# ")


@dataclass(frozen=True)
class Layout:
    shape: Shape
    header_row: int
    names: list[str]
    groups: list[str]
    first: int
    """The number of the first row of data."""
    skipped: list[int]

    def count_footers(self, rows_from_end: Iterable[list[str]]) -> tuple[int, list[int]]:
        """How many of the last rows are not data, and how far from the end the filled ones are."""
        count, filled = 0, []
        for cells in rows_from_end:
            if any(cells):
                if not self.shape.is_footer(cells):
                    break
                filled.append(count)
            count += 1
        return count, filled

    def block(self, cells: pd.DataFrame, how: list[str], footers: list[int]) -> Block:
        skipped = sorted(self.skipped + footers)
        note = f"Skipped as titles, units or notes: {named_rows(skipped)} (see --header, --rows)."
        return Block(
            cells,
            names=self.names + [""] * (cells.shape[1] - len(self.names)),
            how=[*how, f"names in row {self.header_row}" if self.header_row else "no header"],
            notes=[note] if skipped else [],
            groups=self.groups,
            is_grid=True,
            gaps=self.shape.gaps,
        )


def second_table(first: int, last: int, second: int) -> InputError:
    """`first` to `last` are the first table's rows of data, and `second` starts the second's."""
    return InputError(
        f"It holds a second table, whose data lie below row {second - 1}. Give --rows "
        f"{first}-{last} to read the first, or --rows {second}- for the second."
    )


def head_of(rows: Iterable[tuple[int, list[str]]], options: ReadOptions) -> Rows:
    """Enough of the first filled rows to show the layout."""
    start = options.row_range()[0] or options.header_row() or 0
    last = options.row_range()[1]
    head: Rows = {}
    count = size = 0
    for number, cells in rows:
        if (last and number > last) or count >= HEAD_ROWS or (size > HEAD_CELLS and count >= 20):
            break
        if any(cells):
            head[number] = cells
            if number >= start:
                count, size = count + 1, size + len(cells)
    return head


def find_layout(head: Rows, separator: str, options: ReadOptions) -> Layout:
    if not head:
        raise InputError("It is empty. Save or export the table again.")
    header_row, (first, _) = options.header_row(), options.row_range()
    if header_row and header_row not in head:
        raise InputError(f"Row {header_row} is empty, so it cannot be the --header.")
    start = first or (header_row or 0) + 1
    below = {number: cells for number, cells in head.items() if number >= start}
    if not below:
        raise InputError(f"It has no data from row {start} on. Check --header and --rows.")
    shape = Shape.of(below)
    if header_row is None:
        # Given rows may be those of a second table, whose names lie below the first one's numbers.
        above = [number for number in head if number < (first or 0)]
        nearest = list(takewhile(lambda row: not _is_mostly_numbers(head[row]), reversed(above)))
        own = {row: head[row] for row in reversed(nearest)} | below
        header_row = (nearest and find_header(own, shape, separator)) or find_header(
            head, shape, separator
        )
        if first and header_row >= first:
            header_row = 0
    if first is None:
        first = _first_row(head, header_row, shape, is_named=options.header is not None)
    else:
        first = min(below)
    names = without_comment_mark(head[header_row], separator) if header_row else []
    if header_row and _has_row_names(names, [head[row] for row in head if row >= first]):
        names = ["", *names]
    skipped = [number for number in head if number < first and number != header_row]
    earlier = [row for row in skipped if row < header_row and _is_mostly_numbers(head[row])]
    if len(earlier) >= 5 and not (options.rows or options.header):
        raise second_table(earlier[0], earlier[-1], first)
    groups: list[str] = []
    for row in (header_row - 1, header_row + 1) if header_row else ():
        if row in skipped and not groups and _is_part_of_header(head[row], names, row < header_row):
            names, groups = merge_header_rows(names, head[row], is_below=row > header_row)
    return Layout(shape, header_row, names, groups, first, [] if options.rows else skipped)


def _is_mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def _is_part_of_header(cells: list[str], names: list[str], is_above: bool) -> bool:
    """Whether a row beside the names belongs to them, and is no title or detail of an export."""
    words = [cell for cell in cells if cell]
    is_title = is_above and len(words) == 1
    return len(cells) == len(names) and all(map(is_word, words)) and not is_title


def _first_row(head: Rows, header_row: int, shape: Shape, *, is_named: bool) -> int:
    def starts_data(cells: list[str]) -> bool:
        if not shape.numeric or shape.count_numbers(cells) == len(shape.numeric):
            return not is_comment(cells)
        if header_row:
            # Its numbers may all be missing, while a row of units has words in their place.
            places = shape.where_numbers_belong(cells)
            is_known = any(is_date(cell) or cell in shape.usual_words for cell in cells)
            has_label = is_word(cells[0]) and not shape.is_misplaced_word(cells, 0)
            is_bare = not any(map(is_word, places)) and (is_known or (has_label and all(places)))
            # Units have no date, so a word beside one is a stray value, to be named later.
            return is_bare or is_date(cells[0]) or shape.count_numbers(cells) > 0
        is_title = is_word(cells[0]) and (is_comment(cells) or len(cells) != shape.width)
        return not is_title and (is_named or shape.count_numbers(cells) > 0)

    for number, cells in head.items():
        if number > header_row and starts_data(cells):
            return number
    raise InputError(NO_DATA)


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """Whether rows start with 1, 2, 3 under no name at all, as R writes them."""
    return len(rows) > 2 and all(
        len(cells) == len(names) + 1 and cells[0] == str(number) and cells[-1]
        for number, cells in enumerate(islice(rows, 5), start=1)
    )


def find_header(rows: Rows, shape: Shape, separator: str) -> int:
    """The number of the row that holds the names, or NO_HEADER."""
    above: Rows = {}
    for number, cells in rows.items():
        if _is_data(cells, shape):
            break
        above[number] = without_comment_mark(cells, separator)

    def merit(row: int) -> tuple[bool, bool, bool, int, int, bool]:
        # The row of names is wider than a title, more varied than a row of group names, and comes
        # before a row of units.
        names = above[row]
        gaps_below = sum(later - earlier > 1 for earlier, later in pairwise(above) if later > row)
        return (
            not shape.count_numbers(names),
            len(names) == shape.width or (separator != " " and len(names) > shape.width),
            not is_comment(rows[row]),
            len(set(names) - {""}),
            -gaps_below,
            not _has_gaps(names),
        )

    def is_remark(row: int) -> bool:
        # Spaces split a title into words, so only the blank line below tells it from names.
        return is_comment(rows[row]) or (separator == " " and row + 1 not in rows)

    if not shape.numeric:
        widest = max(sum(map(bool, cells)) for cells in rows.values())
        return next(row for row, cells in rows.items() if 2 * sum(map(bool, cells)) > widest)
    candidates = [
        row
        for row, names in above.items()
        if any(map(is_word, shape.where_numbers_belong(names)))
        and (2 * sum(map(bool, names)) > shape.filled or not names[0])
        and (len(names) == shape.width or not is_remark(row))
    ]
    next_rows = list(islice((row for later, row in rows.items() if later > number), 2))
    is_numbered = _are_numbered_names(cells, shape, next_rows)
    full = [row for row in candidates if 2 * sum(map(bool, above[row])) > shape.filled]
    if candidates and (full or not is_numbered):
        return max(candidates, key=merit)
    if is_numbered:
        return number
    just_above = above.get(number - 1, [])
    if separator != " " and sum(map(is_word, just_above)) > 1 and not is_comment(rows[number - 1]):
        # Too few names for the columns: the check of row widths will say so.
        return number - 1
    if separator == "," and shape.width == 2 and len(just_above) == 1:
        _refuse_split_decimals(rows, number)
    return NO_HEADER


def _is_data(cells: list[str], shape: Shape) -> bool:
    # A line of export details, such as "Samples, 14", would pass for data in a narrow table.
    is_detail = shape.is_misplaced_word(cells, 0) and sum(map(bool, cells)) == 2
    has_numbers = 2 * shape.count_numbers(cells) > len(shape.numeric)
    return has_numbers and not is_detail and not is_comment(cells)


def _has_gaps(names: list[str]) -> bool:
    used = [position for position, name in enumerate(names) if name]
    return any(later - earlier > 1 for earlier, later in pairwise(used))


def evenly_spaced(cells: list[str]) -> list[float]:
    """The numbers among the cells, if there are three or more and they change by one step."""
    numbers = [float(cell) for cell in cells if PLAIN_NUMBER.fullmatch(cell)]
    if len(numbers) < 3 or not np.isfinite(numbers).all():
        return []
    steps = np.diff(numbers)
    return numbers if steps[0] and np.allclose(steps, steps[0], rtol=0.02, atol=0) else []


def _are_numbered_names(cells: list[str], shape: Shape, next_rows: list[list[str]]) -> bool:
    """Whether a first row reads 0, 1, 2, 3, or 400, 410, 420, protein, or item, 2021, 2022..."""
    numbers = evenly_spaced(cells)
    if not numbers or not next_rows:
        return False
    if numbers == list(range(len(cells))):
        return True
    if all(map(evenly_spaced, next_rows)) and not are_even_years(numbers):
        return False
    has_word = any(map(is_word, shape.where_numbers_belong(cells)))
    has_label = not PLAIN_NUMBER.fullmatch(cells[0])
    is_long = len(numbers) >= (6 if has_label else 12)
    return 2 * len(numbers) > len(shape.numeric) and (
        has_word or is_long or are_even_years(numbers)
    )


def are_even_years(numbers: list[float]) -> bool:
    """Whether evenly spaced numbers are years, and not wavelengths."""
    return bool(numbers) and abs(numbers[1] - numbers[0]) in (1, 5, 10) and are_years(numbers)


def _refuse_split_decimals(rows: Rows, first: int) -> None:
    pairs = (",".join(cells) for number, cells in rows.items() if number >= first)
    if all(re.fullmatch(r"[+-]?\d+(,\d+)?", pair) for pair in pairs):
        raise InputError(
            f"Row {first} holds {','.join(rows[first])!r} under one name, so it could be one "
            "number or two. Give --separator ';' for one, or --header none for two."
        )


def without_comment_mark(cells: list[str], separator: str) -> list[str]:
    # numpy.savetxt writes its header as a comment.
    if separator == " " and cells[0] == "#" and len(cells) > 1:
        return cells[1:]
    return [cells[0].removeprefix("# "), *cells[1:]]


def merge_header_rows(
    names: list[str], other: list[str], *, is_below: bool
) -> tuple[list[str], list[str]]:
    """The names with their gaps filled from the other row, and each column's group."""
    pairs = list(zip_longest(names, other[: len(names)], fillvalue=""))
    if is_below and any(name and not gap and under for (name, _), (gap, under) in pairwise(pairs)):
        # A name with a gap after it stands over a group, whose own names are the ones below.
        pairs = [(second, name) for name, second in pairs]
    groups = [""]
    for _, second in pairs:
        groups.append(second or groups[-1])
    return [name or second for name, second in pairs], groups[1:]
