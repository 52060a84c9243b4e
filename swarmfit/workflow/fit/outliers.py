"""Rows with a wild cell (an outlier), such as a typo. One such row would dominate any score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarmfit.models.outliers import wild_cells, wild_rows
from swarmfit.tables import counted
from swarmfit.tables.cells import shown
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.fit.samples import Rows, Samples
from swarmfit.workflow.fit.split import Split

MOST_NAMED = 5


@dataclass(frozen=True)
class WildCell:
    """`low` and `high` are the ends of its column's other cells."""

    row: int
    column: str
    value: float
    low: float
    high: float
    is_given_test: bool

    @property
    def place(self) -> str:
        return f"{self.row}" + " of the test rows" * self.is_given_test


def find_wild_cells(samples: Samples) -> list[WildCell]:
    """By the rule that the models use, but among the training and the test rows together."""
    parts = [samples.rows] if samples.own_test is None else [samples.rows, samples.own_test]
    inputs, targets = (
        pd.concat({place: getattr(rows, name) for place, rows in enumerate(parts)})
        for name in ("inputs", "targets")
    )
    has_classes = samples.task == "classification"
    numbers = inputs.select_dtypes("number")
    numbers = numbers if has_classes else pd.concat([numbers, targets], axis="columns")
    values = numbers.to_numpy(float)
    is_wild = np.zeros(values.shape, bool)
    # An outlier that was pasted many times counts once.
    is_first = slice(None) if samples.groups is None else ~numbers.duplicated().to_numpy()
    is_wild[is_first] = wild_cells(values[is_first])
    if not is_wild.any():
        return []
    X = Encoding.learn(inputs, samples.categories).transform(inputs)
    rows = np.flatnonzero(wild_rows(X, None if has_classes else targets.to_numpy()))
    cells = []
    for column in np.flatnonzero(is_wild.any(axis=0)):
        is_far = np.isin(values[:, column], values[is_wild[:, column], column])
        ends = [float(end(values[~is_far, column])) for end in (np.nanmin, np.nanmax)]
        for place in rows[is_far[rows]]:
            part, row = numbers.index[place]
            found = int(row), numbers.columns[column], float(values[place, column])
            cells.append(WildCell(*found, ends[0], ends[1], bool(part)))
    return cells


def parted(rows: Rows, cells: Sequence[WildCell], is_given_test: bool) -> tuple[Rows, Rows]:
    """The rows without any of the cells, and those with one."""
    wild = pd.Index([cell.row for cell in cells if cell.is_given_test == is_given_test])
    return rows.at(rows.targets.index.difference(wild)), rows.at(wild)


def cleared(splits: list[Split], samples: Samples, cells: Sequence[WildCell]) -> list[Split]:
    """The splits as they were drawn, less the wild rows, unless nothing else is left to test."""
    if not cells:
        return splits
    is_given = samples.own_test is not None
    found = [
        Split(parted(split.train, cells, False)[0], *parted(split.test, cells, is_given))
        for split in splits
    ]
    return [split for split in found if len(split.test)] or [Split(found[0].train, splits[0].test)]


def wild_cell_notes(cells: Sequence[WildCell]) -> list[str]:
    notes = [
        f"Row {cell.place}, column {cell.column!r} holds {shown(cell.value)}, where the others lie "
        f"from {shown(cell.low)} to {shown(cell.high)}."
        for cell in cells[:MOST_NAMED]
    ]
    if len(cells) > MOST_NAMED:
        notes.append(f"metrics.json lists {counted(len(cells) - MOST_NAMED, 'more such cell')}.")
    return notes
