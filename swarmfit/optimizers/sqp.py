"""Gradient-based local search: sequential quadratic programming, or L-BFGS if unconstrained.

It starts at `x0`, or at the best of a few random points. Once it has converged it starts again
elsewhere, until the budget is spent. Without a stated budget it ends at convergence. The engine
runs the SQP searches, and this method only supplies their starting points.

Weakness: it finds only the optimum of the basin that it starts in, and does not optimize integers.
"""

import math
from dataclasses import dataclass, replace

from swarmfit.compiled.arrays import Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Optimizer, Task, best_row
from swarmfit.engine.driver import FEWEST_TO_JUDGE
from swarmfit.engine.equalities import MOST_AXES
from swarmfit.errors import InputError
from swarmfit.optimizers.local import quasi_newton
from swarmfit.optimizers.operators.variation import scatter

BESIDE = 0.01  # How far from `x0` the first points lie, as a share of the box.
MOST_PROBES = 1000


@dataclass
class SqpOptions:
    pass


class Descents(State):
    is_free: bool  # There are no constraints.
    open_ended: bool
    sample: Matrix
    descent: quasi_newton.Descent
    is_descending: bool = False


def init(task: Task, options: SqpOptions) -> tuple[Descents, int]:
    if task.constraints != 0 and task.dim > MOST_AXES:
        raise InputError(f"Under constraints, sqp takes at most {MOST_AXES} dimensions. Use auto.")
    sample = replace(task, scale=BESIDE).population(max(FEWEST_TO_JUDGE, len(task.starts)))
    descents = Descents(
        is_free=task.constraints == 0,
        open_ended=task.open_ended,
        sample=sample,
        descent=quasi_newton.new_descent(task),
    )
    return descents, task.affordable(min(task.dim, MOST_PROBES), least=len(sample))


@kernel
def ask(descents: Descents, batch: Batch) -> int:
    if descents.is_descending:
        return quasi_newton.ask(descents.descent, batch)
    if batch.size:
        scatter(batch, descents.sample)
    copy(descents.sample, batch.points)
    return len(descents.sample)


@kernel
def tell(descents: Descents, batch: Batch) -> int:
    if descents.is_descending:
        verdict = quasi_newton.tell(descents.descent, batch)
    else:
        first = best_row(batch)
        quasi_newton.restart(descents.descent, batch.points[first], batch.scores[first])
        has_value = math.isfinite(batch.scores[first].value)
        verdict = CONTINUE if descents.is_free and has_value else CONVERGED
    descents.is_descending = verdict != CONVERGED
    return verdict if descents.is_descending or descents.open_ended else ITERATED


SQP = Optimizer(SqpOptions, init, ask, tell, True, takes_points=False, sqp_interval=0.0)
