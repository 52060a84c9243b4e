"""What is known about a design: the fits' predictions, and how far each can be trusted."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.models.intervals import IntervalWarning
from swarmfit.workflow.columns.cells import as_numbers
from swarmfit.workflow.columns.encoding import Column
from swarmfit.workflow.design.opinions import SecondOpinions
from swarmfit.workflow.design.space import DesignSpace, Equation
from swarmfit.workflow.relations import Relation
from swarmfit.workflow.table_model import TableModel

LEVEL = 90
CAUTION = 0.25  # The least margin, as a share of that side of the model's interval.
SAMPLED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Source:
    """A fitted model and, unless it came alone, the measured `rows` with its inputs and targets."""

    model: TableModel
    rows: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def has_classes(self) -> bool:
        return hasattr(self.model, "classes_")

    @property
    def outputs(self) -> list[str]:
        """The names that formulas know its predictions by."""
        if self.has_classes:
            return [f"probability_{label}" for label in self.model.classes_]
        return self.model.target_names_


class Estimate(NamedTuple):
    """Predictions, and the cautious ends between which the truth is likely to be."""

    value: Vector
    low: Vector
    high: Vector


def shared_columns(sources: Sequence[Source]) -> list[Column]:
    """The inputs of all the fits, each with the values that all of them have seen."""
    columns: dict[str, Column] = {}
    for source in sources:
        for new in source.model.encoding_.columns:
            old = columns.setdefault(new.name, new)
            low, high = max(old.low, new.low), min(old.high, new.high)
            labels = tuple(each for each in old.categories if each in new.categories)
            if old.kind != new.kind or low > high or (old.categories and not labels):
                raise InputError(f"The fits have no value of {new.name!r} in common.")
            shares = tuple(1 / len(labels) for _ in labels)
            if old is not new:
                both = {
                    "categories": labels,
                    "shares": shares,
                    "fill": None if labels else old.fill,
                }
                is_whole = old.is_whole and new.is_whole
                columns[new.name] = replace(old, low=low, high=high, is_whole=is_whole, **both)  # type: ignore[arg-type]
    names = [*columns, *(name for source in sources for name in source.outputs)]
    if twice := [name for name in names if names.count(name) > 1]:
        role = (
            "an input of one fit and a target of another" if twice[0] in columns else "in two fits"
        )
        raise InputError(f"{twice[0]!r} is {role}. Give one of them, or rename the column.")
    return list(columns.values())


def as_equation(relation: Relation, places: Sequence[int], names: list[str]) -> Equation:
    """`places` has the place in a design of each column that the relation counts."""
    return Equation(
        relation.in_words([names[place] for place in places]),
        lambda codes: relation.residuals(codes[:, places]),
        [places[place] for place in relation.places],
        relation.tolerance,
    )


class Witness:
    """One fit, with the means to predict the designs of a design space."""

    def __init__(self, source: Source, space: DesignSpace) -> None:
        self.source, self.model, self.encoding = source, source.model, source.model.encoding_
        self.inputs = space.encoding.columns
        self.places = [space.encoding.names.index(name) for name in self.encoding.names]
        self.opinions: dict[int, SecondOpinions] = {}

    def own_codes(self, designs: Matrix) -> Matrix:
        """Fits may differ in their inputs, and in their inputs' categories."""
        codes = designs[:, self.places]
        for place, column in enumerate(self.encoding.columns):
            if (labels := self.inputs[self.places[place]].categories) != column.categories:
                own = np.array([column.categories.index(each) for each in labels])
                codes[:, place] = own[codes[:, place].astype(int)]
        return codes

    def placed(self, codes: Matrix, designs: Matrix) -> Matrix:
        """`designs` with this fit's `codes` in them, but for those that are empty or unknown."""
        codes, designs = codes.copy(), designs.copy()
        for place, column in enumerate(self.encoding.columns):
            if (labels := self.inputs[self.places[place]].categories) != column.categories:
                shared = {column.categories.index(each): code for code, each in enumerate(labels)}
                codes[:, place] = pd.Series(codes[:, place]).map(shared)
        designs[:, self.places] = np.where(np.isnan(codes), designs[:, self.places], codes)
        return designs

    @cached_property
    def row_codes(self) -> Matrix:
        rows = self.source.rows
        return np.empty((0, len(self.places))) if rows is None else self.encoding.codes(rows, True)

    def predicted(self, codes: Matrix) -> Matrix:
        """A column for each output."""
        predictor, features = self.model.predictor, self.encoding.expand(codes)
        predict = predictor.predict_proba if self.source.has_classes else predictor.predict
        return np.reshape(predict(features), (len(codes), -1))

    def intervals(self, codes: Matrix) -> Any:
        """The predictions, and the lower and the upper ends, which without intervals are those."""
        if self.source.has_classes or getattr(self.model, "intervals_", None) is None:
            return [self.predicted(codes)] * 3
        with warnings.catch_warnings(action="ignore", category=IntervalWarning):
            found = self.model.estimator_.predict_interval(self.encoding.expand(codes), LEVEL)
        return found.to_numpy().reshape(len(codes), -1, 3).transpose(2, 0, 1)

    def second_opinions(self, output: int) -> SecondOpinions | None:
        if self.source.rows is None or self.source.has_classes:
            return None
        if output not in self.opinions:
            y = as_numbers(self.source.rows[self.source.outputs[output]]).to_numpy()
            _, lower, upper = self.intervals(self.row_codes[:SAMPLED_ROWS])
            width = np.sqrt(np.mean((upper - lower)[:, output] ** 2))
            error = width / (2 * ndtri(0.5 + LEVEL / 200))
            self.opinions[output] = SecondOpinions(self.encoding, self.row_codes, y, error)
        return self.opinions[output]

    def disagreement(self, designs: Matrix, output: int) -> Vector:
        """How far the reference models are from each prediction, each by its weight."""
        if (opinions := self.second_opinions(output)) is None:
            return np.zeros(len(designs))
        codes = self.own_codes(designs)
        return np.maximum(*opinions.margins(codes, self.predicted(codes)[:, output])[1:])

    def estimates(self, designs: Matrix, names: Sequence[str]) -> dict[str, Estimate]:
        """Of its outputs among `names`."""
        codes, estimates = self.own_codes(designs), {}
        predicted, lower, upper = self.intervals(codes)
        for output, name in enumerate(self.source.outputs):
            if name not in names:
                continue
            value = predicted[:, output]
            below, above = (CAUTION * abs(end[:, output] - value) for end in (lower, upper))
            if opinions := self.second_opinions(output):
                doubt, less, more = opinions.margins(codes, value)
                below, above = np.maximum(below, doubt) + less, np.maximum(above, doubt) + more
            estimates[name] = Estimate(value, value - below, value + above)
        return estimates
