"""Applying a fitted model to a new table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from swarmfit.tables import counted, listed, positional_name
from swarmfit.workflow.columns import as_numbers, find_column


def predicted_name(target: str) -> str:
    return f"predicted_{target}"


def predict_rows(model: Any, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A column of predictions for each target, and notes on how the inputs were found."""
    is_named = hasattr(model, "feature_names_in_")
    wanted = (
        list(model.feature_names_in_)
        if is_named
        else [positional_name(position) for position in range(model.n_features_in_)]
    )
    notes = []
    nameless = _is_nameless(table.columns) or _is_nameless(wanted)
    if nameless and table.shape[1] == len(wanted):
        found = list(table.columns)
        if found != wanted:
            notes.append(f"With no names to match, the columns are taken as {listed(wanted)}.")
    else:
        found = _match_names(wanted, list(table.columns), nameless=nameless)
    inputs = table[found].apply(as_numbers).set_axis(wanted, axis="columns")
    predicted = pd.DataFrame(
        model.predict(inputs if is_named else inputs.to_numpy()), index=table.index
    )
    outputs = predicted.shape[1]
    targets = getattr(model, "target_names_", None) or (
        ["y"] if outputs == 1 else [f"y{number}" for number in range(1, outputs + 1)]
    )
    return predicted.set_axis(list(map(predicted_name, targets)), axis="columns"), notes


def joined(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The rows that `added` has, with its columns last. A name already taken gets a number."""
    result = table.loc[added.index].copy()
    for name, column in added.items():
        free, number = name, 1
        while free in result:
            number += 1
            free = f"{name}_{number}"
        result[free] = column
    return result


def _is_nameless(names: Sequence[str]) -> bool:
    # Not by position: the target may have stood anywhere among a model's inputs.
    return set(names) <= {positional_name(position) for position in range(len(names) + 1)}


def _match_names(wanted: list[str], present: list[str], *, nameless: bool) -> list[str]:
    # A column that has one input's exact name cannot also stand in for another.
    spare = [name for name in present if name not in wanted]
    found = []
    missing = []
    for name in wanted:
        match = name if name in present else find_column(name, spare)
        if match is None:
            missing.append(name)
        else:
            found.append(match)
            spare = [other for other in spare if other != match]
    if missing and nameless:
        raise ValueError(
            f"The model takes {counted(len(wanted), 'input')}, but the table has "
            f"{counted(len(present), 'column')} and no names to match them by. "
            f"Give it exactly these, in order or under these names: {listed(wanted)}."
        )
    if missing:
        raise ValueError(
            f"The table lacks columns that the model needs: {listed(missing)}. "
            f"It has {listed(present)}. Add or rename them."
        )
    return found
