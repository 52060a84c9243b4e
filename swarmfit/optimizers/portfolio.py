"""The state of `auto`, and how it chooses and begins each stage."""

import math

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Scores
from swarmfit.engine.scores import better
from swarmfit.optimizers import axis_search, gaussian, quasi_newton, shade
from swarmfit.optimizers.consensus import EARLIER_RUNS, THIS_RUN, Consensus, close_run
from swarmfit.optimizers.random import scatter

# The first three are the kinds that share out the budget. A sample leads into a descent.
DESCENT, WIDE_CMA, EVOLUTION, SAMPLE, AXES, FIRST_CMA, POLISH = range(7)
SHARES, CONSTRAINED_SHARES = (0.25, 0.6, 0.1), (0.0, 0.5, 0.5)
LEADER_BONUS = 4.0  # The share of the kind that has done best is multiplied by this.

SIGMA, POLISH_SIGMA = 0.05, 0.001  # Shares of the box. A large population widens its own steps.
GROWTH = 4  # Of the population, from one wide run to the next.
# Generations that a run needs: of CMA-ES for each root of the dimension, and of L-SHADE.
CMA_GENERATIONS, EVOLUTION_GENERATIONS = 57, 100
# Evaluations a dimension.
DESCENT_EVALS, POLISH_EVALS = 180, 60
EVOLUTION_EVALS, CONSTRAINED_EVOLUTION_EVALS = 400, 2000


class Portfolio(State):
    usual_size: int  # Of CMA-ES's population.
    wide_size: int
    open_ended: bool
    sample: Matrix
    consensus: Consensus
    descent: quasi_newton.Descent
    axes: axis_search.Axes
    cma: gaussian.Gaussian
    lineage: shade.Lineage
    spent_on: Vector  # For each kind of stage that has a share.
    best_of: Scores
    stage: int = SAMPLE
    stage_evals: int = 0
    begins_at: float = 0.0  # The stage's span, as shares of the budget.
    ends_at: float = 1.0
    idle: int = 0  # The stage's latest iterations that showed no promise.
    descent_was_cut: bool = False  # It goes on later, unless another stage overtakes it.
    has_tried_axes: bool = False
    has_tried_cma: bool = False
    is_constrained: bool = False
    is_polished: bool = False  # The best point comes from a search that ran to its end.


@kernel(inline=True)
def needs_polish(auto: Portfolio, batch: Batch) -> bool:
    is_late = batch.evals_left < POLISH_EVALS * len(batch.lower)
    return is_late and auto.has_tried_cma and not auto.is_polished


@kernel
def end_stage(auto: Portfolio, batch: Batch, has_converged: bool) -> bool:
    """Enter the stage's cost and result, and say whether the best point is now confirmed."""
    result = auto.consensus.scores[THIS_RUN]
    if better(batch, result, auto.consensus.scores[EARLIER_RUNS]):
        auto.is_polished = has_converged
    if auto.stage == DESCENT:
        auto.descent_was_cut = not has_converged and batch.progress >= auto.ends_at
    if auto.stage < len(SHARES):
        auto.spent_on[auto.stage] += auto.stage_evals
        if better(batch, result, auto.best_of[auto.stage]):
            auto.best_of[auto.stage] = result
    # Only a search that began somewhere else can confirm a point.
    return close_run(auto.consensus, batch, auto.stage < len(SHARES))


@kernel
def choose_stage(auto: Portfolio, batch: Batch) -> int:
    """After the opening moves, the kind that is furthest behind its share of the budget."""
    best = auto.consensus.scores[EARLIER_RUNS]
    has_value = math.isfinite(best.value)
    if has_value and not (auto.has_tried_axes or auto.is_constrained):
        return AXES
    if has_value and not auto.has_tried_cma:
        return FIRST_CMA
    if auto.descent_was_cut and not better(batch, best, auto.descent.score[0]):
        return DESCENT
    if needs_polish(auto, batch) or (auto.stage == EVOLUTION and not auto.is_polished):
        return POLISH
    if batch.tolerance:  # Only CMA-ES can follow the narrowing band around an equality.
        return WIDE_CMA
    leader, chosen, least = DESCENT, WIDE_CMA, math.inf
    for kind in range(len(SHARES)):
        if better(batch, auto.best_of[kind], auto.best_of[leader]):
            leader = kind
    for kind in range(len(SHARES)):
        share = CONSTRAINED_SHARES[kind] if auto.is_constrained else SHARES[kind]
        ahead = (auto.spent_on[kind] + 1) / (share * (LEADER_BONUS if kind == leader else 1.0))
        if ahead < least:
            chosen, least = kind, ahead
    return SAMPLE if chosen == DESCENT else chosen


@kernel
def begin_stage(auto: Portfolio, batch: Batch, stage: int) -> None:
    dim, left, scores = len(batch.lower), batch.evals_left, auto.consensus.scores
    is_after_sample = stage == DESCENT and auto.stage == SAMPLE
    best, share = auto.consensus.points[EARLIER_RUNS], 1.0
    if stage == DESCENT:
        if is_after_sample:
            quasi_newton.restart(auto.descent, auto.consensus.points[THIS_RUN], scores[THIS_RUN])
        # On a rugged function a descent can creep on for ever.
        share = min(max(DESCENT_EVALS * dim / (left + 1), 0.3), 0.9)
    elif stage == AXES:
        axis_search.restart(auto.axes, best, scores[EARLIER_RUNS])
        auto.has_tried_axes, share = True, 0.8
    elif stage == EVOLUTION:
        usual = dim * (CONSTRAINED_EVOLUTION_EVALS if auto.is_constrained else EVOLUTION_EVALS)
        evals = min(left, max(usual, 2 * auto.spent_on[EVOLUTION]))
        size = max(10, min(len(auto.lineage.rows), int(evals / EVOLUTION_GENERATIONS)))
        scatter(batch, auto.lineage.members[:size])
        shade.restart(auto.lineage, size)
        share = (evals + 1) / (left + 1)
    elif stage != SAMPLE:
        begin_cma(auto, batch, stage, best)
    auto.stage, auto.stage_evals, auto.idle = stage, auto.stage_evals * is_after_sample, 0
    auto.begins_at, auto.ends_at = batch.progress, batch.progress + share * (1 - batch.progress)


@kernel
def begin_cma(auto: Portfolio, batch: Batch, stage: int, best: Vector) -> None:
    dim, start, size = len(best), auto.sample[0], auto.usual_size
    scatter(batch, auto.sample[:1])
    for j in range(dim):
        start[j] = 0.5 * (start[j] + best[j]) if stage == WIDE_CMA else best[j]
    if stage == FIRST_CMA:
        size = min(2 * size, int(batch.evals_left / (100 * dim)))
    elif stage == WIDE_CMA:
        affordable = int(batch.evals_left / (CMA_GENERATIONS * math.sqrt(dim)))
        size = auto.wide_size = max(
            size, min(GROWTH * auto.wide_size, affordable, len(batch.points))
        )
    size = max(auto.usual_size, min(size, len(batch.points)))
    gaussian.restart(auto.cma, batch, start, POLISH_SIGMA if stage == POLISH else SIGMA, size)
    auto.has_tried_cma = True
    auto.is_polished |= stage == POLISH
