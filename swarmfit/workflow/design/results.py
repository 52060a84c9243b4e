"""The designs that a search found, as a table with their intervals and the nearest real rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.checks import check_level, whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.columns.added import COMBINATION, OUTSIDE
from swarmfit.workflow.design.evidence import Witness
from swarmfit.workflow.design.problem import DesignProblem, Judged
from swarmfit.workflow.design.search import best_designs, hits
from swarmfit.workflow.table_model import predict_rows

ALTERNATIVES, TRADE_OFFS, MOST_DESIGNS = 5, 20, 1000
NEAREST, NEAREST_ROWS = "nearest_rows", 3


@dataclass(frozen=True, eq=False)
class DesignResult:
    """`table` and `judged` have a row for each design, and the first is the recommended one."""

    problem: DesignProblem
    judged: Judged
    table: pd.DataFrame
    notes: list[str]


def find_designs(
    problem: DesignProblem,
    n: int | None = None,
    weights: Any = None,
    level: float = 90,
    seed: int = 0,
) -> DesignResult:
    objectives, level = len(problem.goals.objectives), check_level(level)
    if not objectives:
        raise InputError("Give an objective, with --maximize, --minimize or --hit.")
    if weights is not None and objectives == 1:
        raise InputError("--weights chooses among trade-offs, so it needs several objectives.")
    count = (TRADE_OFFS if objectives > 1 else ALTERNATIVES) if n is None else n
    with one_blas_thread():
        judged = best_designs(problem, whole("n", count, most=MOST_DESIGNS), weights, seed)
    table, notes = design_table(problem, judged.designs, level)
    return DesignResult(problem, judged, table, [*problem.notes, *notes, *remarks(problem, judged)])


def nearest_rows(problem: DesignProblem, witness: Witness, designs: Matrix) -> Matrix:
    """For each design, the places among a fit's rows of the nearest ones, from the nearest."""
    others = np.where(np.isin(np.arange(designs.shape[1]), witness.places), np.nan, designs[0])
    rows = witness.placed(witness.row_codes, np.tile(others, (len(witness.row_codes), 1)))
    # Prefer rows that have a fixed input's value, even if the others differ from it only a little.
    off = np.zeros(len(rows))
    for place, variable in enumerate(problem.space.variables):
        if variable.is_fixed and place in witness.places:
            gaps = np.nan_to_num(abs(rows[:, place] - variable.low), nan=np.inf)
            gaps = np.sign(gaps) if variable.allowed else gaps
            off += np.searchsorted(np.sort(gaps), gaps) / len(gaps)
    distances = (problem.space.distances(each[np.newaxis], rows)[0] + off for each in designs)
    return np.array([each.argsort(kind="stable")[:NEAREST_ROWS] for each in distances])


def widened(
    columns: pd.DataFrame, witness: Witness, designs: Matrix, searched: list[str]
) -> pd.DataFrame:
    """Widen the intervals: they are calibrated on typical rows, and an optimum is not typical."""
    targets, columns = witness.source.outputs, columns.copy()
    is_amount = getattr(witness.model, "never_negative_", [False] * len(targets))
    for output, target in enumerate(targets):
        if target in searched:
            gaps, suffix = witness.disagreement(designs, output), f"_{target}" * (len(targets) > 1)
            floor = 0 if is_amount[output] else None
            columns[f"lower{suffix}"] = (columns[f"lower{suffix}"] - gaps).clip(lower=floor)
            columns[f"upper{suffix}"] += gaps
    return columns


def design_table(
    problem: DesignProblem, designs: Matrix, level: float
) -> tuple[pd.DataFrame, list[str]]:
    """The inputs, the predictions, the objectives that are formulas, and where the rows are."""
    inputs, witnesses = problem.space.frame(designs), problem.witnesses
    parts, last, outside, notes = [inputs], {}, [], []
    values = problem.space.values(designs)
    has_one_target = sum(len(w.source.outputs) for w in witnesses if not w.source.has_classes) == 1
    for witness in witnesses:
        source, first = witness.source, witness.model.target_names_[0]
        has_intervals = getattr(source.model, "intervals_", None) is not None
        added, _ = predict_rows(source.model, inputs, level if has_intervals else None)
        outside.append(added[OUTSIDE])
        added = added.loc[:, :OUTSIDE].iloc[:, :-1]
        if has_intervals:
            added = widened(added, witness, designs, problem.goals.names)
        ends = {end: f"{end}_{first}" for end in ("lower", "upper") if not has_one_target}
        parts.append(added.rename(columns=ends))
        values |= zip(source.outputs, witness.predicted(witness.own_codes(designs)).T, strict=True)
        notes += source.notes
        if source.rows is not None:
            labels = source.rows.index.to_numpy()[nearest_rows(problem, witness, designs)]
            name = NEAREST if len(witnesses) == 1 else f"{NEAREST}_{first}"
            last[name] = [", ".join(map(str, each)) for each in labels]
    formulas = (each.formula for each in problem.goals.objectives if not each.formula.column)
    parts.append(pd.DataFrame({each.text: each(values) for each in formulas}))
    marks = [", ".join(dict.fromkeys(filter(None, row))) for row in zip(*outside, strict=True)]
    table = pd.concat([*parts, pd.DataFrame(last | {OUTSIDE: marks})], axis="columns")
    if any(marks):
        fault = (
            "combine inputs as no row does"
            if set(marks) <= {"", COMBINATION}
            else "go beyond the rows"
        )
        notes.append(
            f"The designs marked in {OUTSIDE} {fault}, so their predictions may be far off."
        )
    return table, notes


def remarks(problem: DesignProblem, judged: Judged) -> list[str]:
    """What to bear in mind about the recommended design."""
    notes = problem.relation_notes()
    ends = [
        variable.name
        for variable, value in zip(problem.space.variables, judged.designs[0], strict=True)
        if not variable.allowed
        and variable.high - variable.low > variable.step
        and min(abs(value - variable.column.low), abs(value - variable.column.high)) < variable.step
    ]
    for place, objective in enumerate(problem.goals.objectives):
        if objective.sense == "hit" and not hits(judged, place, objective.aim)[0]:
            notes.append(
                f"No design that was found brings {objective.name!r} to {objective.aim:g}: the "
                f"first is {judged.plain_costs[0, place]:.3g} away."
            )
    if ends:
        notes.append(
            "At an end of the training rows' range, so better designs may lie beyond it: "
            f"{listed(ends)}."
        )
    return [*notes, "These are predictions. Confirm a design before you rely on it."]
