"""Starting afresh from random points when the search has stalled.

The optimizer's schedules start again too, and span what is left of the budget.
"""

import math
from dataclasses import dataclass

from swarmfit.checks import real, whole
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State, copy_state, size_of
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Scores, Task
from swarmfit.engine.variants import Variant
from swarmfit.engine.wrapping import Embedded, ask_at, tell_at
from swarmfit.optimizers.operators.variation import scatter


@dataclass
class RestartOptions:
    patience: int = 100  # Iterations without a gain.
    tolerance: float = 1e-9  # A smaller relative improvement does not count.

    def __post_init__(self) -> None:
        self.patience = whole("patience", self.patience)
        self.tolerance = real("tolerance", self.tolerance, least=0)


class Restarting(State):
    inner: Embedded
    fresh: Embedded  # As it was at the start.
    size: int  # Of each, in bytes.
    patience: int
    tolerance: float
    best_score: Scores
    idle: int = 0
    began_at: float = 0.0
    is_due: bool = False


def init(task: Task, options: RestartOptions, inner: Embedded, size: int) -> Restarting:
    blank = {"best_score": contract.unscored(1), "size": size_of(inner)}
    return Restarting(inner=inner, fresh=inner, **blank, **vars(options))


@kernel(inline=True)
def own_progress(state: Restarting, batch: Batch) -> float:
    return max(batch.progress - state.began_at, 0.0) / max(1 - state.began_at, 1e-12)


@kernel
def ask(state: Restarting, batch: Batch) -> int:
    if state.is_due:
        copy_state(state.fresh, state.inner, state.size)
        state.best_score[0].value = state.best_score[0].violation = math.inf
        state.idle, state.began_at = 0, batch.progress
    count = ask_at(state.inner, batch, own_progress(state, batch))
    if state.is_due:
        scatter(batch, batch.points[:count])
    state.is_due = False
    return count


@kernel
def tell(state: Restarting, batch: Batch) -> int:
    score = batch.scores[contract.best_row(batch)]
    least = state.tolerance * abs(score.value) if math.isfinite(score.value) else 0.0
    if contract.gain(batch, state.best_score[0], score) > least:
        state.best_score[0], state.idle = score, 0
    verdict = tell_at(state.inner, batch, own_progress(state, batch))
    if verdict == CONTINUE:
        return CONTINUE
    state.idle += 1
    state.is_due = verdict == CONVERGED or state.idle > state.patience
    return ITERATED


RESTART = Variant(RestartOptions, init=init, ask=ask, tell=tell, layer=2)
