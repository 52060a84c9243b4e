"""A local search from the best point at the end: L-BFGS on finite differences.

The optimizer's schedules are shortened to leave it room. If it converges before the budget is
spent, the optimizer goes on where it stopped.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.checks import positive
from swarmfit.compiled.arrays import Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Scores, Task
from swarmfit.engine.variants import Variant
from swarmfit.engine.wrapping import Embedded, ask_at, tell_at
from swarmfit.optimizers.local import quasi_newton

BEFORE, POLISHING, RESUMING, AFTER = range(4)


@dataclass
class PolishOptions:
    share: float = 0.1  # Of the budget.

    def __post_init__(self) -> None:
        self.share = positive("share", self.share, most=0.99)


class Polishing(State):
    inner: Embedded
    share: float
    descent: quasi_newton.Descent
    best: Vector
    best_score: Scores
    kept: Matrix  # The optimizer's last batch, which it may read again.
    kept_size: int = 0
    stage: int = BEFORE
    has_converged: bool = False


def init(task: Task, options: PolishOptions, inner: Embedded, size: int) -> Polishing:
    return Polishing(
        inner=inner,
        share=options.share,
        descent=quasi_newton.new_descent(task),
        best=task.lower,
        best_score=contract.unscored(1),
        kept=np.zeros((size, task.dim)),
    )


@kernel(inline=True)
def own_progress(state: Polishing, batch: Batch) -> float:
    return min(batch.progress / (1 - state.share), 1 - 1e-9)


@kernel
def ask(state: Polishing, batch: Batch) -> int:
    if state.stage == POLISHING:
        return quasi_newton.ask(state.descent, batch)
    if state.stage == RESUMING:
        copy(state.kept, batch.points)
        state.stage, batch.size = AFTER, state.kept_size
    return ask_at(state.inner, batch, own_progress(state, batch))


@kernel
def tell(state: Polishing, batch: Batch) -> int:
    if state.stage == POLISHING:
        verdict = quasi_newton.tell(state.descent, batch)
        if verdict != CONVERGED or state.has_converged:
            return verdict
        state.stage = RESUMING
        return ITERATED
    first = contract.best_row(batch)
    if not contract.better(batch, state.best_score[0], batch.scores[first]):
        copy(batch.points[first], state.best)
        state.best_score[0] = batch.scores[first]
    verdict = tell_at(state.inner, batch, own_progress(state, batch))
    is_due = verdict == CONVERGED or batch.progress >= 1 - state.share
    if state.stage == AFTER or verdict == CONTINUE or not is_due:
        return verdict
    copy(batch.points, state.kept)
    state.stage, state.kept_size, state.has_converged = POLISHING, batch.size, verdict == CONVERGED
    quasi_newton.restart(state.descent, state.best, state.best_score[0])
    return ITERATED


POLISH = Variant(PolishOptions, init=init, ask=ask, tell=tell, layer=3, replaces_points=False)
