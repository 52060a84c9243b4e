"""A fitted model as something to minimize, where its training rows are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.space import LARGEST_INTEGER, Choice, Integer, Real
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.columns.cells import as_known, find_column
from swarmfit.workflow.columns.encoding import EMPTY, Column, Encoding
from swarmfit.workflow.region import Mixture, Region
from swarmfit.workflow.table_model import TableModel

Variable = Real | Integer | Choice

MARGIN = 0.1  # Of the target's range: how far a prediction may pass the targets of the rows nearby.
START_REACH = 0.9  # Of a cluster's reach, so that most starts keep the constraint when rounded.
EDGE = 0.01  # A point with so little slack was stopped by the constraint.


class ModelObjective:
    """One target's prediction or one class's probability, for ``minimize(..., vectorized=True)``.

    `output` names the target or the class. `fixed` holds inputs at given values. Columns that
    held only whole numbers stay whole unless `fractions` is set. The search stays among the
    training rows, or with `extrapolate` only within each input's own range.
    """

    def __init__(
        self,
        model: Any,
        output: str | None = None,
        fixed: Mapping[str, str] | None = None,
        fractions: bool = False,
        extrapolate: bool = False,
    ) -> None:
        if not isinstance(model, TableModel):
            raise InputError("This model holds no range of its data. Use one from swarmfit fit.")
        if (region := model.region_) is None and not extrapolate:
            raise InputError(
                "This model is from release 0.1.0, and does not know which combinations of inputs "
                "its rows had. Fit it again, or add --extrapolate to search every combination, "
                "where its predictions may be far from the truth."
            )
        self.model = model
        self.has_classes = hasattr(model, "classes_")
        if self.has_classes and not hasattr(model, "predict_proba"):
            raise InputError("This classifier gives no probabilities to search. Fit another.")
        names = list(map(str, model.classes_)) if self.has_classes else model.target_names_
        if output is None and len(names) > 1 + self.has_classes:
            raise InputError(f"The model predicts {listed(names)}. Name one with --output.")
        name = names[-1] if output is None else _find(output, names, "--output")
        self.position = names.index(name)
        self.title = f"probability of {name}" if self.has_classes else f"predicted {name}"
        columns = {column.name: column for column in model.encoding_.columns}
        held = {_find(name, list(columns), "--fix"): text for name, text in (fixed or {}).items()}
        self.bounds = {
            name: _held(column, held[name]) if name in held else _variable(column, fractions)
            for name, column in columns.items()
        }
        self.fractions = fractions
        self.confinement = None if extrapolate or region is None else Confinement(self, region)

    def arguments(self, maximize: bool) -> dict[str, Any]:
        """For `minimize` or `maximize`. The start keeps the constraint, however thin the region."""
        arguments = {"fun": self, "bounds": self.bounds, "vectorized": True}
        if self.confinement is None:
            return arguments
        values = map(_value, self.bounds.values(), self.confinement.start(maximize))
        start = dict(zip(self.bounds, values, strict=True))
        return arguments | {"constraints": self.excess, "x0": start}

    def __call__(self, points: Mapping[str, Any]) -> Vector:
        return self.predicted(self._codes(points))

    def excess(self, points: Mapping[str, Any]) -> Vector:
        """Not above zero where a point is among the training rows."""
        codes = self._codes(points)
        return self.confinement.excess(codes) if self.confinement else np.zeros(len(codes))

    def predicted(self, codes: Matrix) -> Vector:
        estimator = self.model.predictor
        predict = estimator.predict_proba if self.has_classes else estimator.predict
        return predict(self.model.encoding_.expand(codes)).reshape(len(codes), -1)[:, self.position]

    def _codes(self, points: Mapping[str, Any]) -> Matrix:
        columns = self.model.encoding_.columns
        return np.column_stack([_codes(column, points[column.name]) for column in columns])

    def notes(self, point: Mapping[str, Any]) -> list[str]:
        """What to bear in mind about the best point."""
        encoding = self.model.encoding_
        notes = ["This is a prediction, for a combination that the data may lack. Confirm it."]
        free = [each for each in encoding.columns if not isinstance(self.bounds[each.name], Choice)]
        if ends := [each.name for each in free if _is_at_end(each, point[each.name])]:
            notes.append(
                f"At an end of the data's range, so better may lie beyond: {listed(ends)}."
            )
        batch = {name: [value] for name, value in point.items()}
        if self.confinement and self.excess(batch)[0] > -EDGE:
            notes.append(
                "The search stopped where the training rows end. --extrapolate goes on, to "
                "predictions that no row supports."
            )
        outside, region = encoding.outside(pd.DataFrame(batch)).any(), self.model.region_
        if outside.any():
            notes.append(f"Fixed beyond the data's range: {listed(outside.index[outside])}.")
        elif region and not region.holds(encoding.expand(self._codes(batch)))[0]:
            notes.append("No training row combines such inputs, so the prediction may be far out.")
        return notes


class Confinement:
    """The points that are near some cluster of rows, and are predicted to be like its targets.

    Elsewhere nothing held the model to the truth, and a search would find its worst errors.
    """

    def __init__(self, objective: ModelObjective, region: Region) -> None:
        encoding, mixture = objective.model.encoding_, region.mixture
        self.encoding, self.mixture, self.predicted = encoding, mixture, objective.predicted
        allowed = list(objective.bounds.values())
        unfixed = [_variable(column, objective.fractions) for column in encoding.columns]
        centres, usual = (_likeliest(mixture, encoding, each) for each in (allowed, unfixed))

        # No point with whole numbers or categories is at the distance 0, so the reach is counted
        # from the centre. A cluster that suits the fixed inputs less than another has less left.
        own, least = self._distances(centres).diagonal(), self._distances(usual).diagonal()
        limits = np.maximum(least + np.min(own - least), 0) + region.reaches**2
        unflagged = np.minimum(limits, region.limit)
        self.radii = np.sqrt(unflagged if (own < unflagged).any() else limits)

        probes = mixture.probes(START_REACH * region.reaches)
        self.starts = np.vstack([centres, _likeliest(probes, encoding, allowed)])
        self.targets: tuple[Vector, Vector, float] | None = None
        if not objective.has_classes:
            lows, highs = region.lows[:, objective.position], region.highs[:, objective.position]
            self._confine_targets(lows, highs)

    def _confine_targets(self, lows: Vector, highs: Vector) -> None:
        margin = MARGIN * (highs.max() - lows.min()) or 1.0
        floor = lows.min() / 2 if lows.min() >= 0 else -np.inf
        self.targets = np.maximum(lows - margin, floor), highs + margin, margin
        if self.excess(self.starts).min() > 0:
            self.targets = None  # Inputs fixed beyond the rows lead beyond their targets too.

    def _distances(self, codes: Matrix) -> Matrix:
        # With an input fixed beyond its range, the others keep to the rows at that end of it.
        return self.mixture.distances(self.encoding.expand(self.encoding.clipped(codes)))

    def excess(self, codes: Matrix) -> Vector:
        excesses = np.sqrt(self._distances(codes)) - self.radii
        if self.targets is not None:
            (lows, highs, margin), values = self.targets, self.predicted(codes)[:, np.newaxis]
            excesses = np.maximum(excesses, np.maximum(lows - values, values - highs) / margin)
        return excesses.min(axis=1)

    def start(self, maximize: bool) -> Vector:
        """The codes of the best of many points in all clusters. A search seldom leaves its own."""
        costs = self.predicted(self.starts) * (-1 if maximize else 1)
        return self.starts[np.lexsort([costs, np.maximum(self.excess(self.starts), 0)])[0]]


def _find(wanted: str, names: list[str], option: str) -> str:
    if (name := find_column(wanted, names)) is None:
        raise InputError(f"The model has no {wanted!r}. Give {option} one of {listed(names)}.")
    return name


def _variable(column: Column, fractions: bool) -> Variable:
    if column.kind == "category" or column.low == column.high:
        return Choice(column.categories or [column.low])
    is_flag = (column.low, column.high) == (0, 1)
    is_countable = max(-column.low, column.high) <= LARGEST_INTEGER
    if column.is_whole and is_countable and (is_flag or not fractions):
        return Integer(int(column.low), int(column.high))
    return Real(column.low, column.high)


def _held(column: Column, text: str) -> Choice:
    if column.kind == "category":
        [label] = as_known(pd.Series([text]), column.categories).fillna(EMPTY)
        return Choice([_find(label, list(column.categories), f"--fix {column.name}=")])
    if not np.isfinite(value := float(pd.to_numeric(text, errors="coerce"))):
        raise InputError(f"--fix needs a number for {column.name!r}, not {text!r}.")
    return Choice([value])


def _value(variable: Variable, code: float) -> Any:
    if isinstance(variable, Choice):
        return variable.options[int(code) if len(variable.options) > 1 else 0]
    return int(code) if isinstance(variable, Integer) else float(code)


def _likeliest(mixture: Mixture, encoding: Encoding, variables: list[Variable]) -> Matrix:
    """The codes of each cluster's likeliest point among those that `variables` allow.

    The inputs are settled one by one, each given those before, and the least free come first.
    """
    ends = np.cumsum([0] + [len(column.feature_names) for column in encoding.columns])
    codes = np.empty((len(mixture.means), len(variables)))
    for index in sorted(range(len(variables)), key=lambda index: _freedom(variables[index])):
        column, variable = encoding.columns[index], variables[index]
        places = range(ends[index], ends[index + 1])
        expected = mixture.expected(places)
        if isinstance(variable, Choice) and len(variable.options) == 1:
            codes[:, index] = _codes(column, variable.options)
        elif column.categories:
            codes[:, index] = expected.argmax(axis=1)
        else:
            values = expected[:, 0].round() if isinstance(variable, Integer) else expected[:, 0]
            codes[:, index] = values.clip(column.low, column.high)
        alone = Encoding((column,))
        mixture = mixture.given(places, alone.expand(alone.clipped(codes[:, [index]])))
    return codes


def _freedom(variable: Variable) -> float:
    if isinstance(variable, Choice):
        return len(variable.options)
    return variable.high - variable.low + 1 if isinstance(variable, Integer) else np.inf


def _codes(column: Column, values: Any) -> Vector:
    places = [column.categories.index(each) for each in values] if column.categories else values
    return np.asarray(places, dtype=float)


def _is_at_end(column: Column, value: float) -> bool:
    width = column.high - column.low
    has_middle = width > 1 or not column.is_whole
    return has_middle and min(value - column.low, column.high - value) <= 1e-6 * width
