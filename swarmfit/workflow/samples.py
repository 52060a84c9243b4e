"""Choosing the inputs, the target and the rows to learn from."""

from dataclasses import dataclass, field

import pandas as pd

from swarmfit.tables import counted, listed, named_rows, positional_name
from swarmfit.workflow.columns import as_numbers, find_column, is_text


@dataclass(frozen=True)
class Samples:
    inputs: pd.DataFrame
    target: pd.Series
    notes: list[str] = field(default_factory=list)


def choose_samples(table: pd.DataFrame, target: str | None = None) -> Samples:
    """`target` is a column's name or its number from 1; by default, the last one with values."""
    filled = [name for name, column in table.items() if column.notna().any()]
    if len(filled) < 2:
        raise ValueError(
            "Fitting needs an input column and a target column, but the table has values in "
            f"{counted(len(filled), 'column')}. Put commas, semicolons or tabs between columns."
        )
    target = filled[-1] if target is None else _target_name(table, target)
    if target not in filled:
        raise ValueError(f"The target {target!r} has no values. Choose another with --target.")
    if is_text(table[target]):
        words = table[target].dropna()
        raise ValueError(
            f"The target {target!r} holds text, such as {words.iloc[0]!r} in row {words.index[0]}, "
            "and only numbers can be predicted. Remove the column, or choose another with --target."
        )

    notes = []
    inputs = [name for name in filled if name != target]
    if empty := [name for name in table if name not in filled]:
        notes.append(f"Columns left out because they have no values: {listed(empty)}.")
    if len(inputs) > 1 and _is_saved_index(table, inputs[0]):
        notes.append("The first column is left out: it has no name and only numbers the rows.")
        inputs = inputs[1:]
    known = table[target].notna()
    if not known.all():
        notes.append(
            f"Left out of training and testing because {target!r} is empty: "
            f"{named_rows(table.index[~known])}."
        )
    numbers = table.loc[known, [*inputs, target]].apply(as_numbers)
    return Samples(numbers[inputs], numbers[target], notes)


def _target_name(table: pd.DataFrame, target: str) -> str:
    if (name := find_column(target, table.columns)) is not None:
        return name
    if target.isdecimal() and 1 <= int(target) <= table.shape[1]:
        return str(table.columns[int(target) - 1])
    raise ValueError(
        f"There is no column {target!r}. Give --target a number from 1 to {table.shape[1]}, "
        f"or one of {listed(table.columns)}."
    )


def _is_saved_index(table: pd.DataFrame, name: str) -> bool:
    """Whether this is the column of row labels that pandas and R write by default."""
    alone_unnamed = name == positional_name(0) and table.columns[1] != positional_name(1)
    return bool(alone_unnamed and table[name].dtype.kind == "i" and table[name].is_unique)
