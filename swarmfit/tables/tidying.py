"""Clearing a block of empty rows and columns, remarks and totals, and naming its columns."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmfit.tables.block import Block
from swarmfit.tables.cells import filled
from swarmfit.tables.layout import NO_DATA
from swarmfit.tables.wording import listed, positional_name


def tidied(block: Block, *, keep_last_row: bool) -> Block:
    block = _without_spare_columns(block)
    cells = block.cells
    blank = np.arange(len(cells))
    # Numbers first: they are quick to check, and leave few rows in doubt.
    for label in sorted(cells, key=lambda label: cells[label].dtype.kind not in "if"):
        blank = blank[~filled(cells[label].iloc[blank]).to_numpy(bool)]
        if not len(blank):
            break
    else:
        cells = cells.drop(index=cells.index[blank])
    if cells.empty:
        raise ValueError(NO_DATA)
    if keep_last_row or not _ends_in_total(cells):
        return replace(block, cells=cells)
    note = f"Skipped because it is the sum of the others: row {cells.index[-1]} (see --rows)."
    return replace(block, cells=cells.iloc[:-1], notes=[*block.notes, note])


def _without_spare_columns(block: Block) -> Block:
    """Leave out the nameless columns that are empty, or hold remarks beside a named table."""
    named = [position for position, name in enumerate(block.names) if name]
    kept, remarks = [], []
    for position, name in enumerate(block.names):
        count = 0 if name else filled(block.cells[position]).sum()
        if count and named and position > named[-1] and 2 * count < len(block.cells):
            remarks.append(position + 1)
        elif name or count:
            kept.append(position)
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


def _ends_in_total(cells: pd.DataFrame) -> bool:
    if len(cells) < 5:
        return False
    columns = [column.to_numpy() for _, column in cells.items() if column.dtype.kind in "if"]
    columns = [values for values in columns if values[-1] and np.isfinite(values[-1])]
    with np.errstate(all="ignore"):
        sums = sum(
            np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0)
            and np.count_nonzero(values) > 3
            for values in columns
        )
    return bool(sums >= 2 and 2 * sums >= len(columns))


def distinct_names(names: list[str], groups: list[str]) -> tuple[list[str], list[str]]:
    """A name of its own for each column, and notes."""
    names = [name or positional_name(position) for position, name in enumerate(names)]
    counts = Counter(names)
    for position, group in enumerate(groups):
        if counts[names[position]] > 1 and group and group != names[position]:
            names[position] = f"{group} {names[position]}"
    taken, seen, renamed = set(names), set(), []
    for position, name in enumerate(names):
        number = 1
        while name in seen and names[position] in taken:
            number += 1
            names[position] = f"{name}_{number}"
        if name in seen:
            renamed.append(names[position])
        seen.add(name)
        taken.add(names[position])
    note = f"Columns that repeat an earlier name are called {listed(renamed)}."
    return names, [note] * bool(renamed)
