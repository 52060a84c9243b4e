"""The default method: a series of searches, each chosen by how the earlier ones went.

It opens with a random sample, a quasi-Newton descent from its best point, a search along the
axes if the variables prove independent, and CMA-ES from the best point. The rest of the budget
is shared between more descents, CMA-ES with ever larger populations, and L-SHADE; whichever has
done best gets more. A search is dropped once it is settling above the best point so far. Where
points turn out infeasible, it uses only CMA-ES and L-SHADE. It sees only values and violations.

Weakness: on a problem that suits one method, that method alone is a little faster. Its line
searches evaluate one point at a time, which leaves parallel workers idle.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import copy
from swarmfit.compiled.policy import kernel
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Optimizer, Task
from swarmfit.engine.scores import better, standing, unscored
from swarmfit.optimizers import axis_search, gaussian, lshade, quasi_newton
from swarmfit.optimizers.consensus import EARLIER_RUNS, THIS_RUN, new_consensus, note_batch
from swarmfit.optimizers.portfolio import (
    AXES,
    DESCENT,
    EVOLUTION,
    SAMPLE,
    SHARES,
    Portfolio,
    begin_stage,
    choose_stage,
    end_stage,
    needs_polish,
)
from swarmfit.optimizers.random import scatter
from swarmfit.optimizers.shade import new_lineage

GIVEN_UP = 3  # What a stage says, beside `tell`'s answers, when it ends before converging.
# A search that trails the best point is given up when it moves by less than this share of the gap.
DESCENT_PROMISE, CMA_PROMISE, EVOLUTION_PROMISE = 0.03, 0.01, 0.001
AXES_PATIENCE = 60  # Probes of each axis without a gain.
CLOSING_GENERATIONS = 60  # CMA-ES's population shrinks so that this many are always left.
MOST_POINTS = 1000


@dataclass
class Options:
    pop_size: int | None = None  # The smallest population.

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, least=4)


def init(task: Task, options: Options) -> tuple[Portfolio, int]:
    dim, usual = task.dim, options.pop_size or gaussian.usual_size(task.dim)
    sample = task.population(task.affordable(min(4 * dim, MOST_POINTS), least=usual))
    members = np.zeros((task.affordable(min(18 * dim, MOST_POINTS), least=18), dim))
    capacity = max(len(members), task.affordable(MOST_POINTS, least=usual))
    auto = Portfolio(
        usual_size=usual,
        wide_size=usual,
        open_ended=task.open_ended,
        sample=sample,
        consensus=new_consensus(dim),
        descent=quasi_newton.new_descent(dim),
        axes=axis_search.new_axes(dim),
        cma=gaussian.new_gaussian(dim, capacity, True, dim > gaussian.DIAGONAL_ABOVE),
        lineage=new_lineage(members, 1.0, np.full(6, 0.5), np.full(6, 0.5)),
        spent_on=np.zeros(len(SHARES)),
        best_of=unscored(len(SHARES)),
    )
    return auto, capacity


@kernel
def ask(auto: Portfolio, batch: Batch) -> int:
    if auto.stage == DESCENT:
        return quasi_newton.ask(auto.descent, batch)
    if auto.stage == AXES:
        return axis_search.ask(auto.axes, batch)
    if auto.stage == EVOLUTION:
        return lshade.ask(auto.lineage, batch)
    if auto.stage != SAMPLE:
        return gaussian.sample(auto.cma, batch)
    if batch.size:
        scatter(batch, batch.points[: auto.usual_size])
        return auto.usual_size
    copy(auto.sample, batch.points)
    return len(auto.sample)


@kernel
def tell(auto: Portfolio, batch: Batch) -> int:
    auto.stage_evals += batch.size
    for i in range(batch.size):
        auto.is_constrained |= 0.0 < batch.scores[i].violation < math.inf
    note_batch(auto.consensus, batch)
    ours, earlier = auto.consensus.scores[THIS_RUN], auto.consensus.scores[EARLIER_RUNS]
    trails = better(batch, earlier, ours) and not batch.tolerance
    gap = abs(standing(batch, ours) - standing(batch, earlier)) if trails else 0.0

    if auto.stage == SAMPLE:
        verdict = GIVEN_UP if auto.is_constrained or not math.isfinite(ours.value) else ITERATED
    elif auto.stage == DESCENT:
        verdict = tell_descent(auto, batch, gap)
    elif auto.stage == AXES:
        verdict = tell_axes(auto, batch)
    elif auto.stage == EVOLUTION:
        verdict = tell_evolution(auto, batch, gap)
    else:
        verdict = tell_cma(auto, batch, gap, standing(batch, ours))
    if verdict == CONTINUE:
        return CONTINUE

    must_yield = batch.progress >= auto.ends_at or (trails and needs_polish(auto, batch))
    if verdict == ITERATED and auto.stage == SAMPLE:
        stage = DESCENT
    elif verdict == ITERATED and not must_yield:
        return ITERATED
    elif end_stage(auto, batch, verdict == CONVERGED) and auto.open_ended:
        return CONVERGED
    else:
        stage = choose_stage(auto, batch)
    begin_stage(auto, batch, stage)
    return ITERATED


@kernel
def tell_descent(auto: Portfolio, batch: Batch, gap: float) -> int:
    verdict = quasi_newton.tell(auto.descent, batch)
    if verdict != ITERATED:
        return verdict
    auto.idle = auto.idle + 1 if auto.descent.last_gain < DESCENT_PROMISE * gap else 0
    return GIVEN_UP if auto.idle >= 2 or auto.is_constrained else ITERATED


@kernel
def tell_axes(auto: Portfolio, batch: Batch) -> int:
    if axis_search.tell(auto.axes, batch) == CONTINUE:
        return CONTINUE
    if not auto.axes.is_additive:
        return GIVEN_UP
    return CONVERGED if auto.axes.fruitless > AXES_PATIENCE * len(batch.lower) else ITERATED


@kernel
def tell_evolution(auto: Portfolio, batch: Batch, gap: float) -> int:
    # It paces itself by its own span of the budget.
    progress, lineage = batch.progress, auto.lineage
    batch.progress = min(
        1.0, (progress - auto.begins_at) / (auto.ends_at - auto.begins_at + 1e-300)
    )
    lshade.tell(lineage, batch)
    batch.progress = progress
    best = standing(batch, lineage.scores[0])
    spread = abs(standing(batch, lineage.scores[lineage.size - 1]) - best)
    if spread <= gaussian.ROUNDING * abs(best):
        return CONVERGED
    return GIVEN_UP if spread < EVOLUTION_PROMISE * gap else ITERATED


@kernel
def tell_cma(auto: Portfolio, batch: Batch, gap: float, record: float) -> int:
    cma = auto.cma
    gaussian.learn(cma, batch)
    if gaussian.has_ended(cma):
        return CONVERGED
    closing_size = max(auto.usual_size, int(batch.evals_left / CLOSING_GENERATIONS))
    if closing_size < cma.rates.size:
        gaussian.resize(cma, closing_size)
    auto.idle = auto.idle + 1 if cma.spread + abs(cma.best - record) < CMA_PROMISE * gap else 0
    return GIVEN_UP if auto.idle >= 3 else ITERATED


AUTO = Optimizer(Options, init, ask, tell, restarts=True)
