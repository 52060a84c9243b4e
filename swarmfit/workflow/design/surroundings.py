"""What a report sets beside the designs: the measured rows, and each input's effect nearby."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.columns.cells import as_labels, as_numbers
from swarmfit.workflow.design.evidence import Estimate, Witness
from swarmfit.workflow.design.formulas import Formula
from swarmfit.workflow.design.goals import at_worst
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.results import widened
from swarmfit.workflow.design.space import DesignSpace, Variable
from swarmfit.workflow.table_model import interval_columns

POINTS = 41

Flags = NDArray[np.bool_]


def predictions(problem: DesignProblem, designs: Matrix, level: float) -> dict[str, Estimate]:
    """Every output with its interval, which is the prediction itself if the model gives none."""
    found: dict[str, Estimate] = {}
    for witness in problem.witnesses:
        values = witness.predicted(witness.own_codes(designs)).T
        lows = highs = values
        if not witness.source.has_classes and getattr(witness.model, "intervals_", None):
            ends = interval_columns(witness.model, problem.space.frame(designs), level)[0]
            ends = widened(ends, witness, designs, problem.goals.names)
            lows, highs = ends.to_numpy().T[::2], ends.to_numpy().T[1::2]
        found |= dict(zip(witness.source.outputs, map(Estimate, values, lows, highs), strict=True))
    return found


def formula_range(
    formula: Formula, space: DesignSpace, designs: Matrix, predicted: dict[str, Estimate]
) -> Estimate:
    """Its values, and how far the intervals of the predictions in it could move them."""
    values = space.values(designs) | {name: each.value for name, each in predicted.items()}
    low = -at_worst(lambda each: -formula(each), values, predicted)
    return Estimate(formula(values), low, at_worst(formula, values, predicted))


@dataclass(frozen=True, eq=False)
class Measured:
    """One fit's rows, as formulas see them.

    Attributes
    ----------
    values
        Each input and output, NaN where it is unknown. A class is 1 or 0.
    is_within
        Whether a row keeps the fixed inputs, the bounds and the constraints.
    borrowed
        The outputs of other fits that are predicted for some rows, which those fits lack.
    """

    labels: pd.Index
    values: dict[str, Vector]
    is_within: Flags
    borrowed: list[str]


def measured(problem: DesignProblem, witness: Witness) -> Measured:
    """The fit must have come with its rows."""
    space, designs = problem.space, _row_designs(problem, witness)
    values, borrowed = space.values(designs) | _outcomes(witness), []
    for other in problem.witnesses:
        if other is not witness and set(other.source.outputs) & set(problem.goals.names):
            outcomes, is_guessed = _outcomes_at(problem, other, designs)
            values |= outcomes
            borrowed += [name for name in outcomes if is_guessed and name in problem.goals.names]
    is_within = (problem.goals.excesses(values, {}) > 0).sum(axis=1) == 0
    for variable, codes in zip(space.variables, designs.T, strict=True):
        is_within &= _is_allowed(variable, codes)
    assert witness.source.rows is not None
    return Measured(witness.source.rows.index, values, is_within, borrowed)


def _is_allowed(variable: Variable, codes: Vector) -> Flags:
    """An end that is the training rows' own, on a step, is no limit of the user's."""
    column = variable.column
    if variable.allowed:
        return np.isin(codes, variable.allowed) | (variable.allowed == Variable.of(column).allowed)
    slack = 0 if variable.is_fixed else variable.step
    is_below = (codes < variable.low) & (variable.low >= column.low + slack)
    return ~(is_below | (codes > variable.high) & (variable.high <= column.high - slack))


def _row_designs(problem: DesignProblem, witness: Witness) -> Matrix:
    blank = np.full((len(witness.row_codes), len(problem.space.variables)), np.nan)
    return witness.placed(witness.row_codes, blank)


def _outcomes(witness: Witness) -> dict[str, Vector]:
    source, rows = witness.source, witness.source.rows
    assert rows is not None
    if not source.has_classes:
        return {name: as_numbers(rows[name]).to_numpy() for name in source.outputs}
    actual = as_labels(rows[witness.model.target_names_[0]]).to_numpy()
    classes = as_labels(pd.Series(witness.model.classes_))
    return {name: 1.0 * (actual == it) for name, it in zip(source.outputs, classes, strict=True)}


def _outcomes_at(
    problem: DesignProblem, witness: Witness, designs: Matrix
) -> tuple[dict[str, Vector], bool]:
    """As measured for the same inputs, or else as predicted; and whether any are predicted."""
    places, outputs = witness.places, witness.source.outputs
    found = np.full((len(designs), len(outputs)), np.nan)
    if witness.source.rows is not None:
        own = pd.DataFrame(_row_designs(problem, witness)[:, places])
        keys = list(own)
        means = own.assign(**_outcomes(witness)).groupby(keys, as_index=False).mean()
        found = (
            pd.DataFrame(designs[:, places]).merge(means, "left", keys)[outputs].to_numpy(copy=True)
        )
    is_open = np.isnan(found).any(axis=1) & ~np.isnan(designs[:, places]).any(axis=1)
    if is_open.any():
        found[is_open] = witness.predicted(witness.own_codes(designs[is_open]))
    return dict(zip(outputs, found.T, strict=True)), bool(is_open.any())


@dataclass(frozen=True, eq=False)
class Sweep:
    """A design with one input moved over the rows' range, in the order of `codes`.

    `followers` are the inputs that move with it, to keep the equations.
    """

    variable: Variable
    codes: Vector
    chosen: float
    predicted: dict[str, Estimate]
    is_trusted: Flags
    followers: list[str]


def sweeps(problem: DesignProblem, design: Vector, level: float) -> list[Sweep]:
    """For each input that can move, the fixed ones too."""
    paths = list(_paths(problem.space, design))
    if not paths:
        return []
    every = np.vstack([designs for _, designs in paths])
    predicted, is_trusted = predictions(problem, every, level), np.ones(len(every), bool)
    for each in problem.confinements:
        is_trusted &= each.excess(each.witness.own_codes(every)) <= 0
    is_trusted &= (problem.space.encoding.clipped(every) == every).all(axis=1)
    found, start, names = [], 0, problem.space.encoding.names
    for place, designs in paths:
        rows = slice(start, start := start + len(designs))
        own = {name: Estimate(*(part[rows] for part in each)) for name, each in predicted.items()}
        moved = [names[each] for each in np.flatnonzero(np.ptp(designs, axis=0)) if each != place]
        variable = problem.space.variables[place]
        found.append(
            Sweep(variable, designs[:, place], design[place], own, is_trusted[rows], moved)
        )
    return found


def _paths(space: DesignSpace, design: Vector) -> Iterator[tuple[int, Matrix]]:
    for place, stated in enumerate(space.variables):
        column, value = stated.column, design[place]
        variable = Variable.of(column, fractions=not stated.is_stepped)
        if variable.allowed:
            codes = np.array(variable.allowed, float)
        else:
            low, high = min(column.low, stated.low), max(column.high, stated.high)
            variable = replace(variable, low=low, high=high)
            codes = variable.rounded(np.linspace(low, high, POINTS))
        codes = np.setdiff1d(codes, value)
        designs = np.tile(design, (len(codes), 1))
        designs[:, place] = codes
        if len(codes) and any(place in each.places for each in space.equations):
            designs = _on_equations(space, place, variable, designs)
        designs = np.vstack([designs, design])
        if len(designs) > 1:
            yield place, designs[designs[:, place].argsort()]


def _on_equations(space: DesignSpace, place: int, variable: Variable, designs: Matrix) -> Matrix:
    """Those of the designs for which the other inputs can make up. This one is held."""
    variables = (*space.variables[:place], variable, *space.variables[place + 1 :])
    equations = tuple(
        each._replace(places=[other for other in each.places if other != place])
        for each in space.equations
    )
    held = DesignSpace(variables, equations)
    designs = held.snapped(designs)
    return designs[~held.misses(designs).any(axis=1)]
