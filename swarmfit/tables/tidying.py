"""Making a table of a block: without gaps, remarks and totals, upright, and with distinct names."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from swarmfit.calendars import are_years, is_date, month_numbers, read_times
from swarmfit.errors import InputError
from swarmfit.tables.cells import (
    Block,
    as_text,
    count_filled,
    filled,
    holds_numbers,
    listed,
    number_columns,
    positional_name,
    row_numbers,
)
from swarmfit.tables.dates import times_of_day
from swarmfit.tables.layout import NO_DATA, are_even_years, evenly_spaced, second_table
from swarmfit.tables.limits import MOST_COLUMNS
from swarmfit.tables.numbers import is_number, is_word, spellings
from swarmfit.tables.options import ReadOptions

_TRANSPOSE = "If each column is a sample, give --transpose."


def tidied(block: Block, *, keep_last_row: bool) -> Block:
    block = _without_spare_columns(block)
    cells = block.cells
    if len(blank := _rows_without(cells, filled)):
        cells = cells.drop(index=cells.index[blank])
    if cells.empty:
        raise InputError(NO_DATA)
    _refuse_second_table(cells, block.names)
    if keep_last_row or not _ends_in_total(cells):
        return replace(block, cells=cells)
    note = f"Skipped because it is the sum of the others: row {cells.index[-1]} (see --rows)."
    return replace(block, cells=cells.iloc[:-1], notes=[*block.notes, note])


def _refuse_second_table(cells: pd.DataFrame, names: list[str]) -> None:
    """Stop at words above numbers, if they follow an empty row or repeat the names."""
    # Names that are years look like values.
    bare, first = _rows_without(cells, _starts_like_numbers), cells.iloc[:, 0]
    if first.dtype.kind not in "if":
        bare = np.concatenate([bare, np.flatnonzero(first.isin(names[:1]))])
    if not len(bare):
        return
    rows, data = cells.index.to_numpy(), np.delete(np.arange(len(cells)), bare)
    for end, start in data[np.flatnonzero(np.diff(data) > 1)[:200, None] + np.arange(2)]:
        words, below = (list(map(as_text, cells.iloc[at])) for at in (start - 1, start))
        heads = any(is_word(a) and is_number(b) for a, b in zip(words, below, strict=True))
        is_apart = rows[start - 1] - rows[end] > start - 1 - end and not any(map(is_number, words))
        if words == names or (heads and is_apart and rows[start] == rows[start - 1] + 1):
            raise second_table(rows[0], rows[end], rows[start])


def _starts_like_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "if":
        return filled(column)
    return np.array([str(cell).lstrip("-+.$ ")[:1].isdigit() for cell in column.tolist()])


def _rows_without(cells: pd.DataFrame, test: Callable[[pd.Series], np.ndarray]) -> np.ndarray:
    """The positions of the rows in which no cell passes the test."""
    rows = np.arange(len(cells))
    # Numbers first: they are quick to check, and leave few rows in doubt.
    for label, _ in sorted(cells.dtypes.items(), key=lambda pair: pair[1].kind not in "if"):
        if not len(rows := rows[~test(cells[label].iloc[rows])]):
            break
    return rows


def _without_spare_columns(block: Block) -> Block:
    """Leave out the nameless columns that are empty, or hold remarks beside a named table."""
    named = [position for position, name in enumerate(block.names) if name]
    counts = count_filled(block.cells[[at for at, name in enumerate(block.names) if not name]])
    beside = [at for at, count in counts.items() if count and named and at > named[-1]]
    sparse = _sparse_columns(block.cells, beside, named) if beside else set()
    kept = [at for at, name in enumerate(block.names) if name or (counts[at] and at not in sparse)]
    remarks = [position + 1 for position in sorted(sparse)]
    if len(kept) == len(block.names):
        return block
    note = f"Skipped as remarks, with no name and few cells: column {listed(remarks)}."
    return replace(
        block,
        cells=block.cells[kept],
        names=[block.names[position] for position in kept],
        groups=[block.groups[position] for position in kept if position < len(block.groups)],
        notes=block.notes + [note] * bool(remarks),
    )


def _sparse_columns(cells: pd.DataFrame, beside: list[int], named: list[int]) -> set[int]:
    """Those of `beside` that fill under half of the rows in which the named columns have data."""
    rows = cells[beside].drop(index=cells.index[_rows_without(cells[named], filled)])
    return {position for position, count in count_filled(rows).items() if 2 * count < len(rows)}


def _ends_in_total(cells: pd.DataFrame) -> bool:
    if len(cells) < 5:
        return False
    columns = [values for _, values in number_columns(cells) if 0 < abs(values[-1]) < np.inf]
    sums = sum(map(_ends_in_sum, columns))
    return sums >= 2 and 2 * sums >= len(columns)


def _ends_in_sum(values: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1]) if np.isnan(values).any() else values[:-1].sum()
    return math.isclose(values[-1], total, rel_tol=1e-6) and bool(np.count_nonzero(values) > 3)


def should_transpose(block: Block, options: ReadOptions) -> tuple[bool, list[str]]:
    """Whether samples lie in columns, and a note where the table may be meant otherwise."""
    if options.transpose is not None or options.stack:
        return bool(options.transpose), []
    rows, columns = block.cells.shape
    has_names_down = _starts_with_names(block.cells)
    is_wide = 1 < rows < columns - has_names_down
    if _are_periods(block.names[1:]):
        if has_names_down and columns > rows:
            return True, []
        if not (is_wide and _are_periods(block.names)):
            return False, [f"The columns are named after years or dates. {_TRANSPOSE}"]
    elif _are_steps(block.names[1:]):
        return False, ["If the rows, read one after another, are a single series, give --stack."]
    if is_wide and _may_lie_on_its_side(block, has_names_down):
        raise InputError(
            f"With {rows:,} rows and {columns:,} columns, its samples may be the columns. Give "
            "--transpose if they are, --no-transpose if they are the rows, or --stack for a series."
        )
    first = list(map(as_text, block.cells.iloc[0]))
    if not any(block.names) and options.header is None and evenly_spaced(first):
        row = block.cells.index[0]
        return False, [f"If the evenly spaced numbers in row {row} are names, give --header {row}."]
    return False, []


def _may_lie_on_its_side(block: Block, has_names_down: bool) -> bool:
    """Whether samples may lie in columns. One variable varies less in magnitude than one sample."""
    if _are_periods(block.names):
        return True
    corner = block.cells.iloc[:60, int(has_names_down) : 100].map(as_text)
    is_text = corner.map(is_word)
    if is_text.all().any():
        return False
    sizes = corner.map(lambda cell: abs(next(iter(spellings(cell).values()), 0.0)))
    powers = np.log10(sizes.where((sizes > 0) & (sizes < np.inf)))
    across, down = powers.std(axis="columns").mean(), powers.std().mean()
    # Names across the top speak for samples in rows, so they take stronger evidence.
    return bool(down > 5 * across if any(block.names) else not across > 2 * down)


def _are_periods(names: list[str]) -> bool:
    years = [name.removesuffix("年") for name in names]
    if len(names) < 3 or all(map(is_number, years)):
        return are_even_years(evenly_spaced(years))
    # Without a year, names such as x1, x2, x3 would pass for counted periods.
    has_years = all(re.search(r"(19|20)\d\d", name) for name in names)
    return all(map(is_date, names)) or (has_years and read_times(pd.Index(names)) is not None)


def _are_steps(names: list[str]) -> bool:
    """Whether the names are the hours of a day or the months of a year."""
    numbers = evenly_spaced([name.removesuffix("月") for name in names])
    is_counted = len(numbers) == len(names) and len(names) in (12, 24, 48, 96) and numbers[0] <= 1
    return is_counted or (len(names) >= 12 and bool(times_of_day(names) or _months(names)))


def _months(names: list[str]) -> list[str]:
    """The first twelve names, if they are the months. An annual total may follow them."""
    return list(month_numbers(names[:12], fewest=12) or [])


def _starts_with_names(cells: pd.DataFrame) -> bool:
    first = cells.iloc[:200, 0]
    if holds_numbers(first):
        return False
    labels = first.map(as_text)
    return bool(2 * sum(is_word(label) and not is_date(label) for label in labels) > len(labels))


def transposed(block: Block) -> Block:
    """The block with its columns as rows, which keep the file's column numbers."""
    if len(block.cells) > MOST_COLUMNS:
        raise InputError(
            f"With --transpose, it has {len(block.cells):,} columns, and the limit is "
            f"{MOST_COLUMNS:,}. Leave that option out."
        )
    rows = block.cells.to_numpy(dtype=object)
    if any(block.names):
        rows = np.vstack([np.array(block.names, dtype=object), rows])
    index = pd.Index(block.cells.columns + 1, name="column")
    names = [""] * len(rows)
    if _starts_with_names(block.cells):
        names, rows, index = list(map(as_text, rows[:, 0])), rows[:, 1:], index[1:]
    if index.empty:
        raise InputError("With --transpose, it has names and no samples. Leave that option out.")
    return replace(
        block,
        cells=pd.DataFrame(rows.T, index=index, dtype=object),
        names=names,
        groups=[],
        how=[*block.how, "samples in columns"],
    )


def _series_columns(table: pd.DataFrame) -> list[str]:
    """The columns that --stack reads as one series: the numbers, less any that label the rows."""
    names = [name for name, column in table.items() if column.dtype.kind == "f"]
    steps = [name for name in names if name[0].isdigit()] or _months(names) or _months(names[1:])
    if len(steps) > 1:
        return steps
    if len(names) < 2:
        raise InputError(
            "--stack needs several columns of numbers, and the table does not have them."
        )
    first = table[names[0]]
    is_label = (first.diff()[1:] == 1).all() or (are_years(first) and first.is_unique)
    return names[1:] if is_label and names[0] == table.columns[0] and len(first) > 1 else names


def stacked(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell of a series, with its row's labels, its column's name and its value."""
    labels = table.drop(columns=(series := _series_columns(table)))
    long = labels.iloc[np.repeat(np.arange(len(table)), len(series))]
    added = {"step": np.tile(series, len(table)), "value": table[series].to_numpy().ravel()}
    if all(name.isdecimal() for name in series):
        added["step"] = added["step"].astype(float)
    long = long.rename(columns={name: f"row_{name}" for name in added})
    return long.set_axis(row_numbers(len(long))).assign(**added)


def distinct_names(names: list[str], groups: list[str]) -> tuple[list[str], list[str]]:
    """The names, and notes. A repeated name gets that of its group, or else a number."""
    names = [name or positional_name(position) for position, name in enumerate(names)]
    counts = Counter(names)
    for position, group in enumerate(groups):
        if counts[names[position]] > 1 and group and group != names[position]:
            names[position] = f"{group} {names[position]}"
    taken, renamed = set(names), []
    numbers: dict[str, Iterator[int]] = {}
    for position, name in enumerate(names):
        if name not in numbers:
            numbers[name] = count(2)
            continue
        while names[position] in taken:
            names[position] = f"{name}_{next(numbers[name])}"
        taken.add(names[position])
        renamed.append(names[position])
    note = f"Columns that repeat an earlier name are called {listed(renamed)}."
    return names, [note] if renamed else []
