"""A fit's measured rows, read back from its table of predictions and checked against the model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Vector
from swarmfit.errors import InputError
from swarmfit.tables import Reading, ReadOptions, read_file
from swarmfit.tables.columns import declared
from swarmfit.tables.options import items
from swarmfit.workflow.columns import cells
from swarmfit.workflow.relations import rounding
from swarmfit.workflow.table_model import TableModel

MEASURED, TRAINED = r"train|test|fold \d+", r"train|fold \d+"
CLOSE = 1e-4  # Of a column's range. A spreadsheet that saves the file again cuts digits.


def measured_rows(
    model: TableModel, predictions: Path | pd.DataFrame, missing: str | None = None
) -> tuple[pd.DataFrame, pd.Index]:
    """The inputs and targets of the rows that were trained or tested, and which others were edited.

    Rows keep a DataFrame's index, or have a file's row numbers. `missing` is the fit's option.
    """
    reading, names = read_predictions(model, predictions, ReadOptions(missing=missing))
    place = place_of_sets(list(reading.table))
    sets = cells.as_labels(reading.table.iloc[:, place]).fillna("").astype(str)
    is_measured, is_trained = (sets.str.fullmatch(each) for each in (MEASURED, TRAINED))
    if not is_measured.any():
        raise InputError("No row is marked train or test.")
    stored = _stored(model, reading, place)
    labels = _labels(model)
    typical = {each.name: each.fill for each in model.encoding_.columns}
    typical |= {name: column.median() for name, column in stored.items()}
    rows = pd.DataFrame(
        {
            name: cells.labels_as_typed(reading, own, labels[name])
            if name in labels
            else _numbers(reading.cells[own], missing, typical[name])
            for name, own in names.items()
        }
    )
    # A fold's rows were predicted by another model than the one that was saved.
    is_sound = _agrees(model, rows, stored) | sets.str.startswith("fold")
    is_sound &= ~(is_trained & _is_beyond(model, rows))
    is_sound &= rows[model.target_names_].notna().all(axis="columns")
    if isinstance(predictions, pd.DataFrame):
        rows.index = predictions.index
    is_kept, is_edited = (is_measured & is_sound).to_numpy(), (is_measured & ~is_sound).to_numpy()
    if is_edited.sum() > is_kept.sum():
        raise InputError("Most of its rows are not those that the model was fitted to.")
    return rows[is_kept], rows.index[is_edited]


def _labels(model: TableModel) -> dict[str, tuple[str, ...]]:
    labels = {each.name: each.labels for each in model.encoding_.columns if each.categories}
    if hasattr(model, "classes_"):
        labels[model.target_names_[0]] = tuple(cells.as_labels(pd.Series(model.classes_)))
    return labels


def read_predictions(
    model: TableModel, predictions: Path | pd.DataFrame, options: ReadOptions
) -> tuple[Reading, dict[str, str]]:
    """The table, and its own name for each of the model's inputs and targets."""
    if isinstance(predictions, pd.DataFrame):
        predictions = predictions.reset_index(drop=True)
    else:
        # A spreadsheet may have saved it with another separator, which is then worked out.
        is_as_written = re.search(rb",set(_\d+)?,", predictions.read_bytes())
        options = replace(
            options, header=1, transpose=False, separator="," if is_as_written else None
        )
    reading = read_file(predictions, options, tolerant=True)
    wanted, present = [*model.encoding_.names, *model.target_names_], list(reading.table)
    found = cells.match_columns(wanted, present[: place_of_sets(present)])
    names = dict(zip(wanted, found, strict=True))
    labels = {names[name]: known for name, known in _labels(model).items()}
    if not all(cells.is_text(reading.table[own]) for own in labels):
        # Read as numbers, labels such as 1,5 would be spelled anew.
        reading = read_file(predictions, replace(options, text=list(labels)), tolerant=True)  # type: ignore[arg-type]
    return reading, names


def place_of_sets(names: list[str]) -> int:
    """The fit's columns follow the user's, and one whose name was taken has a number."""
    for place in reversed(range(len(names) - 1)):
        if re.fullmatch(r"set(_\d+)?", names[place]) and names[place + 1].startswith("predicted_"):
            return place
    raise InputError("It lacks the column 'set', or the predictions that follow it.")


def _stored(model: TableModel, reading: Reading, place: int) -> dict[str, pd.Series]:
    """The predictions of each amount, or the probabilities of each class, that follow the sets."""
    names = list(reading.table)[place + 1 :]
    if hasattr(model, "classes_"):
        keys = [f"probability_{label}" for label in model.classes_]
        keys, names = keys * hasattr(model, "predict_proba"), names[1:]
    else:
        keys = model.target_names_
    if len(names) < len(keys):
        raise InputError("It lacks some of the columns of predictions.")
    return {
        key: _numbers(reading.cells[name], None, 0) for key, name in zip(keys, names, strict=False)
    }


def _numbers(typed: pd.Series, missing: str | None, typical: object) -> pd.Series:
    """Bare numbers were written with a decimal point. Those with a unit kept the user's mark."""
    codes = declared(missing)[1]
    bare = pd.to_numeric(typed, errors="coerce").astype(float)
    others = cells.as_labels(typed[bare.isna()]).dropna()
    if not any(re.search(r"\d", each) for each in others.unique()):
        return bare.mask(bare.isin(codes) | np.isinf(bare))
    readings = []
    for mark in ".,":
        options = ReadOptions(decimal=mark, missing=",".join([*items(missing), "none"]))
        column = typed.reset_index(drop=True).to_frame("value")
        read = read_file(column, options, tolerant=True).table["value"].set_axis(typed.index)
        numbers = bare.fillna(pd.to_numeric(read, errors="coerce").astype(float))
        readings.append(numbers.mask(numbers.isin(codes) | np.isinf(numbers)))
    return min(readings, key=lambda it: (it.isna().sum(), abs(it.dropna().median() - typical)))


def _agrees(model: TableModel, rows: pd.DataFrame, stored: dict[str, pd.Series]) -> pd.Series:
    """Whether each row's inputs still give the predictions beside them."""
    agrees = pd.Series(True, rows.index)
    if not stored:
        return agrees
    features = model.encoding_.transform(rows, takes_unknown=True)
    has_classes = hasattr(model, "classes_")
    predict = model.predictor.predict_proba if has_classes else model.predictor.predict
    for own, then in zip(predict(features).reshape(len(rows), -1).T, stored.values(), strict=True):
        agrees &= abs(own - then) <= _slack(then.dropna().to_numpy())
    return agrees


def _is_beyond(model: TableModel, rows: pd.DataFrame) -> pd.Series:
    """Whether a row has a value that no training row had."""
    is_beyond = pd.Series(False, rows.index)
    for column in model.encoding_.columns:
        if column.categories:
            is_beyond |= column.is_outside(rows[column.name])
        else:
            slack = CLOSE * (column.high - column.low) + 1e-9 * abs(column.high)
            values = rows[column.name]
            is_beyond |= (values < column.low - slack) | (values > column.high + slack)
    return is_beyond


def _slack(values: Vector) -> float:
    if not len(values):
        return 0.0
    return float(rounding(values) + CLOSE * np.ptp(values) + 1e-9 * abs(values).max())
