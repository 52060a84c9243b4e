"""Suggested experiments as tables: one with their predictions, and one to fill in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.errors import InputError
from swarmfit.tables import counted, listed
from swarmfit.workflow.design.batches import Planner
from swarmfit.workflow.design.experiments import Experiments
from swarmfit.workflow.design.filling import as_stated, filling, stated_variables
from swarmfit.workflow.design.scope import Scope
from swarmfit.workflow.design.space import Variable
from swarmfit.workflow.table_model import joined

BATCH, MOST_BATCH, MOST_START = 5, 100, 1000
FEWEST_START = 10


class Suggestions(NamedTuple):
    """`blank` has the same experiments as `table`, as rows to fill in and append."""

    table: pd.DataFrame
    blank: pd.DataFrame
    notes: list[str]


def first_experiments(
    targets: list[str],
    n: int | None,
    seed: int,
    *,
    bounds: Mapping[str, Any],
    fix: Mapping[str, Any],
    **limits: Any,
) -> Suggestions:
    """A space-filling start. `limits` are the other keywords of `Scope`."""
    variables = stated_variables(bounds, fix)
    if both := [each.name for each in variables if each.name in targets]:
        raise InputError(f"{listed(both)} cannot be both an input and a target. Rename one.")
    if both := [name for name in fix if name in bounds]:
        raise InputError(f"{both[0]!r} is both fixed and bounded. Leave out one of the two.")
    # Steps count from a range's low end.
    ranges = {each.name: (each.low, each.high) for each in variables if not each.allowed}
    scope = Scope(
        variables, np.empty((0, len(variables))), targets, bounds=ranges, fix={}, **limits
    )
    usual = max(FEWEST_START, 2 * len(scope.space.free) + 2)
    count = whole("n", usual if n is None else n, most=MOST_START)
    with one_blas_thread():
        inputs = scope.space.frame(filling(scope, count, np.random.default_rng(seed)))
    inputs = as_stated(inputs, bounds)
    blank = inputs.reindex(columns=[*inputs, *targets])
    return Suggestions(inputs, blank, _shortfall(len(inputs), count))


def next_experiments(
    experiments: Experiments, n: int | None, level: float, seed: int, fractions: bool, **limits: Any
) -> Suggestions:
    """`limits` are the keywords of `Scope`."""
    count = whole("n", BATCH if n is None else n, most=MOST_BATCH)
    experiments, notes = experiments.reaching(limits["bounds"])
    variables = [Variable.of(column, fractions) for column in experiments.encoding.columns]
    with one_blas_thread():
        scope = Scope(variables, experiments.every, list(experiments.outcomes), **limits)
        planner = Planner(experiments, scope, np.random.default_rng(seed))
        designs = planner.batch(count)
        added = _predictions(experiments, planner, designs, level)
        unmet = planner.unmet(designs)
    notes += [*scope.notes, *_shortfall(len(designs), count)]
    if pending := len(experiments.pending):
        notes.append(f"Taken as pending, because the target is empty: {counted(pending, 'row')}.")
    for condition, breaks in zip(planner.doubtful.conditions, unmet.T, strict=True):
        if breaks.any():
            notes.append(
                f"Too few designs are predicted to meet {condition.text!r}, so the batch has "
                f"{breaks.sum()} that only come close."
            )
    inputs = scope.space.frame(designs)
    table = joined(inputs, added)
    return Suggestions(table, experiments.to_fill_in(inputs), list(dict.fromkeys(notes)))


def _predictions(
    experiments: Experiments, planner: Planner, designs: Matrix, level: float
) -> pd.DataFrame:
    """Each target with its interval, or each class's probability; then the formulas."""
    found = {name: each.interval(designs, level) for name, each in planner.beliefs.items()}
    means, columns = {name: each[0] for name, each in found.items()}, dict[str, Any]()
    if experiments.classes:
        chances = np.clip(list(means.values()), 1e-9, 1)
        means = dict(zip(means, chances / chances.sum(axis=0), strict=True))
        likeliest = [experiments.classes[each] for each in chances.argmax(axis=0)]
        columns = {f"predicted_{experiments.targets[0]}": likeliest, **means}
    else:
        for name, (mean, lower, upper) in found.items():
            suffix = f"_{name}" * (len(found) > 1)
            columns |= {f"predicted_{name}": mean, f"lower{suffix}": lower, f"upper{suffix}": upper}
    values = planner.space.values(designs) | means
    formulas = (each.formula for each in planner.goals.objectives if not each.formula.column)
    return pd.DataFrame(columns | {each.text: each(values) for each in formulas})


def _shortfall(found: int, wanted: int) -> list[str]:
    note = f"Only {counted(found, 'new experiment')} could be found within the limits."
    return [note] * (found < wanted)
