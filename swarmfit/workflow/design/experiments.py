"""A table as a record of experiments: those that were measured, and those that are pending."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Matrix
from swarmfit.errors import InputError
from swarmfit.tables import counted, listed
from swarmfit.workflow.columns import cells, roles
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.formulas import Vocabulary

FEWEST_ROWS, MOST_ROWS, MOST_OUTPUTS = 3, 20_000, 20


@dataclass(frozen=True, eq=False)
class Experiments:
    """`table` is all that the user has, and `codes` and `pending` are inputs by `encoding`.

    `outcomes` has a column for each name that formulas know: a target, or a class as 1 or 0.
    """

    table: pd.DataFrame
    encoding: Encoding
    codes: Matrix
    pending: Matrix
    targets: list[str]
    outcomes: pd.DataFrame
    classes: list[object]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        inputs: pd.DataFrame,
        targets: pd.DataFrame,
        pending: pd.DataFrame,
        categories: Collection[str],
        has_classes: bool,
    ) -> Self:
        if len(inputs) < FEWEST_ROWS:
            raise InputError(
                f"The table has {counted(len(inputs), 'measured row')}, and suggestions need "
                f"{FEWEST_ROWS}. For a first batch, leave out the table and give --bounds."
            )
        outcomes, classes = targets, []
        if has_classes:
            flags = pd.get_dummies(targets.iloc[:, 0], dtype=float)
            outcomes, classes = flags.add_prefix("probability_"), list(flags)
        if outcomes.shape[1] > MOST_OUTPUTS:
            raise InputError(
                f"Suggestions take {MOST_OUTPUTS} targets or classes at most, not "
                f"{outcomes.shape[1]:,}."
            )
        every = pd.concat([inputs, *[planned := pending.dropna(how="all")] * bool(len(planned))])
        encoding = Encoding.learn(every, categories)
        codes, waiting = np.split(encoding.codes(every, takes_unknown=True), [len(inputs)])
        return cls(table, encoding, codes, waiting, list(targets), outcomes, classes)

    @cached_property
    def every(self) -> Matrix:
        return np.vstack([self.codes, self.pending])

    def reaching(self, bounds: Mapping[str, Any]) -> tuple[Self, list[str]]:
        """With the categories that `bounds` name and no row has tried, and notes on those."""
        columns, notes = {each.name: each for each in self.encoding.columns}, []
        for name, labels in bounds.items():
            column = columns[Vocabulary(list(columns)).find(name, "input")]
            if not column.categories:
                continue
            if new := tuple(column.unknown(pd.Series(list(labels), dtype=object)).unique()):
                categories, shares = column.categories + new, column.shares + (0.0,) * len(new)
                columns[column.name] = replace(column, categories=categories, shares=shares)
                notes.append(f"New in {column.name!r}, as no row has tried it: {listed(new)}.")
        return replace(self, encoding=Encoding(tuple(columns.values()))), notes

    def to_fill_in(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """Rows to append to the table.

        Serial numbers go on and a constant text is repeated, as with gaps they would become inputs.
        """
        rows, table = inputs.reindex(columns=self.table.columns), self.table
        for name in roles.leave_out(table, table, self.targets, [], list(inputs)):
            column = table[name]
            if name in inputs or column.hasnans or column.dtype.kind in "mM":
                continue
            if not cells.is_text(column):
                rows[name] = int(column.max()) + 1 + np.arange(len(rows))
            elif column.nunique() == 1:
                rows[name] = column.iloc[0]
        return rows


def check_length(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"Suggestions take {MOST_ROWS:,} rows at most, not {rows:,}. Give only the latest "
            "rows, or fit a model and use design."
        )
