"""A series of searches, each chosen by how the earlier ones went.

It opens with a random sample, a quasi-Newton descent from its best point, a search along the axes
if the variables prove independent, and a fast-converging CMA-ES from the best point. The rest of
the budget is shared between more descents, CMA-ES with ever larger populations, and L-SHADE;
whichever has done best gets more. A large budget ends with one long run of L-SRTDE. A search is
dropped once it is converging to a worse value than the best so far. Where points turn out
infeasible, it uses only CMA-ES and L-SHADE, between the engine's local searches. Under noise it
uses only CMA-ES.

Weakness: on a problem that suits one method, that method alone is a little faster. Its line
searches evaluate one point at a time, which leaves parallel workers idle.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import (
    CHOICE,
    CONTINUE,
    CONVERGED,
    INTEGER,
    ITERATED,
    Batch,
    Scores,
    Task,
    better,
    standing,
    unscored,
)
from swarmfit.optimizers import cmaes, local, lshade, lsrtde
from swarmfit.optimizers.auto import axis_search
from swarmfit.optimizers.local import quasi_newton
from swarmfit.optimizers.operators import restarts, shade
from swarmfit.optimizers.operators.restarts import EARLIER_RUNS, THIS_RUN, Consensus
from swarmfit.optimizers.operators.variation import scatter

# The stages. The first three share the budget between them. A sample is followed by a descent.
DESCENT, WIDE_CMA, EVOLUTION, SAMPLE, AXES, FIRST_CMA, POLISH, LONG_RUN, AVERAGING = range(9)
SHARES, CONSTRAINED_SHARES = (0.5, 0.6, 0.1), (0.0, 0.5, 0.5)
LEADER_BONUS = 4.0  # The share of the kind that has done best is multiplied by this.
# With integers or choices, this fraction of the samples is drawn near the best point.
NEARBY_SHARE = 0.8
# After each improvement, descents get this many evaluations per integer or choice.
NEARBY_EVALS = 40
GIVEN_DESCENTS = 12  # With the user's gradient, this many descents come first.

# CMA-ES's first step sizes, as fractions of the box. A large population widens its own steps.
FIRST_SIGMA, SIGMA, POLISH_SIGMA, NOISY_SIGMA = 0.1, 0.05, 0.001, 0.2
# The population's growth from one wide run to the next. The larger factor applies if the first
# CMA-ES made more than this fraction of all the improvement, which marks a rugged function.
GROWTH, RUGGED_GROWTH, RUGGED_GAIN = 4, 12, 0.05
WIDE_MIRRORED = 0.3  # The share of mirrored samples, which make a run end sooner.
# The generations that a run needs: for CMA-ES, times the square root of the dimension.
CMA_GENERATIONS, EVOLUTION_GENERATIONS = 57, 100
# Evaluations per dimension.
DESCENT_EVALS, POLISH_EVALS = 180, 60
EVOLUTION_EVALS, CONSTRAINED_EVOLUTION_EVALS = 400, 2000
LARGE_BUDGET, LONG_RUN_EVALS = 4000, 8000
LEAST_LONG_SHARE, MOST_LONG_SHARE, LONG_RUN_ENDS = 0.5, 0.8, 0.99  # Of the budget.
# Under noise, exploring runs start only within this fraction of the budget, and only if this many
# runs like the last one would still fit.
SCOUTING, SCOUTS = 0.3, 10

GIVEN_UP = 3  # A stage's further answer: it ends without having converged.
# A search that is behind the best point is abandoned when its progress falls below this fraction of
# the gap.
DESCENT_PROMISE, CMA_PROMISE, EVOLUTION_PROMISE = 0.1, 0.01, 0.001
AXES_PATIENCE = 60  # Probes of each axis without a gain.
CLOSING_GENERATIONS = 60  # CMA-ES's population shrinks so that this many are always left.
MOST_POINTS = 1000
MANY_DIMENSIONS = 40  # Above it, no random point is as good as the middle of the box.


class Portfolio(State):
    usual_size: int  # The usual size of CMA-ES's population.
    wide_size: int
    open_ended: bool
    long_share: float  # L-SRTDE's fraction of the budget; zero once it has begun.
    wholes: Indices  # The coordinates of whole numbers and choices.
    is_choice: Indices
    sample: Matrix
    consensus: Consensus
    descent: quasi_newton.Descent
    axes: axis_search.Axes
    cma: cmaes.Gaussian
    evolution: shade.Shade
    fronts: lsrtde.Fronts
    spent_on: Vector  # Evaluations, for each of the stages that share the budget.
    best_of: Scores
    stage: int = SAMPLE
    stage_evals: int = 0
    begins_at: float = 0.0  # The stage's span, as shares of the budget.
    ends_at: float = 1.0
    idle: int = 0  # How many iterations in a row the stage has made too little progress.
    first_value: float = math.inf  # The value at which the first descent began.
    gained_at: float = 0.0  # What descents had spent when the best point was found.
    growth: int = GROWTH
    descent_was_cut: bool = False  # If so, it resumes later, unless another stage overtakes it.
    is_nearby: bool = False  # The descent's sample was drawn around the best point.
    has_varied: bool = False
    has_tried_axes: bool = False
    has_tried_cma: bool = False
    is_constrained: bool = False
    is_polished: bool = False  # The best point comes from a search that ran to its end.


@kernel(inline=True)
def needs_polish(auto: Portfolio, batch: Batch) -> bool:
    is_late = batch.evals_left < POLISH_EVALS * len(batch.lower) and not batch.is_noisy
    return is_late and auto.has_tried_cma and not auto.is_polished


@kernel(inline=True)
def is_long_run_due(auto: Portfolio, batch: Batch) -> bool:
    is_plain = not (auto.is_constrained or batch.is_noisy)
    return is_plain and auto.long_share > 0.0 and batch.progress > LONG_RUN_ENDS - auto.long_share


@kernel(inline=True)
def has_time_to_scout(auto: Portfolio, batch: Batch) -> bool:
    return batch.evals_left > SCOUTS * auto.stage_evals and batch.progress < SCOUTING


@kernel
def end_stage(auto: Portfolio, batch: Batch, has_converged: bool) -> bool:
    """Enter the stage's cost and result, and say whether the best point is now confirmed."""
    result, earlier = auto.consensus.scores[THIS_RUN], auto.consensus.scores[EARLIER_RUNS]
    if better(batch, result, earlier):
        auto.is_polished = has_converged
        auto.gained_at = auto.spent_on[DESCENT] + auto.stage_evals * (auto.stage == DESCENT)
    gain, all_gains = earlier.value - result.value, auto.first_value - result.value
    if auto.stage == FIRST_CMA and gain > RUGGED_GAIN * all_gains:
        auto.growth = RUGGED_GROWTH
    if auto.stage == DESCENT:
        auto.descent_was_cut = not has_converged and batch.progress >= auto.ends_at
    if auto.stage < len(SHARES):
        auto.spent_on[auto.stage] += auto.stage_evals
        if better(batch, result, auto.best_of[auto.stage]):
            auto.best_of[auto.stage] = result
    # Only a search that began somewhere else can confirm a point.
    is_independent = auto.stage < len(SHARES) and not (auto.stage == DESCENT and auto.is_nearby)
    is_confirmed = restarts.close_run(auto.consensus, batch, is_independent)
    return is_confirmed and not batch.is_noisy


@kernel
def choose_stage(auto: Portfolio, batch: Batch) -> int:
    """After the opening stages, choose the one furthest behind its share of the budget."""
    best = auto.consensus.scores[EARLIER_RUNS]
    has_value = math.isfinite(best.value)
    if has_value and batch.is_noisy and auto.has_tried_cma:
        return WIDE_CMA if has_time_to_scout(auto, batch) else AVERAGING
    if not (auto.is_constrained or batch.is_noisy):
        if len(batch.gradient) and auto.consensus.runs < GIVEN_DESCENTS:
            return SAMPLE
        is_fresh = auto.spent_on[DESCENT] < auto.gained_at + NEARBY_EVALS * len(auto.wholes)
        if has_value and is_fresh and len(auto.descent.probes.axes) < len(batch.lower):
            return SAMPLE
        if has_value and not auto.has_tried_axes:
            return AXES
    if has_value and not auto.has_tried_cma:
        return FIRST_CMA
    if auto.descent_was_cut and not better(batch, best, auto.descent.score[0]):
        return DESCENT
    if needs_polish(auto, batch) or (auto.stage in (EVOLUTION, LONG_RUN) and not auto.is_polished):
        return POLISH
    if is_long_run_due(auto, batch):
        return LONG_RUN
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
            auto.first_value = auto.first_value if auto.consensus.runs else scores[THIS_RUN].value
        # On a rugged function a descent can creep on for ever.
        share = min(max(DESCENT_EVALS * dim / (left + 1), 0.3), 0.9)
    elif stage == AXES:
        axis_search.restart(auto.axes, best, scores[EARLIER_RUNS])
        auto.has_tried_axes, share = True, 0.8
    elif stage == EVOLUTION:
        usual = dim * (CONSTRAINED_EVOLUTION_EVALS if auto.is_constrained else EVOLUTION_EVALS)
        evals = min(left, max(usual, 2 * auto.spent_on[EVOLUTION]))
        size = max(10, min(len(auto.evolution.rows), int(evals / EVOLUTION_GENERATIONS)))
        scatter(batch, auto.evolution.members[:size])
        shade.restart(auto.evolution, size)
        share = (evals + 1) / (left + 1)
    elif stage == LONG_RUN:
        scatter(batch, auto.fronts.newest)
        auto.long_share, share = 0.0, max(0.5, 1 - (1 - LONG_RUN_ENDS) / (1 - batch.progress))
    elif stage != SAMPLE:
        begin_cma(auto, batch, stage, best)
    auto.stage, auto.stage_evals, auto.idle = stage, auto.stage_evals * is_after_sample, 0
    auto.begins_at, auto.ends_at = batch.progress, batch.progress + share * (1 - batch.progress)


@kernel
def begin_cma(auto: Portfolio, batch: Batch, stage: int, best: Vector) -> None:
    dim, start, size = len(best), auto.sample[0], auto.usual_size
    sigma, mirrored = POLISH_SIGMA if stage == POLISH else SIGMA, 0.0
    scatter(batch, auto.sample[:1])
    for j in range(dim):
        start[j] = 0.5 * (start[j] + best[j]) if stage == WIDE_CMA else best[j]
    if batch.is_noisy:
        size, sigma = size * (1 + auto.has_tried_cma), SIGMA if stage == AVERAGING else NOISY_SIGMA
    elif stage == FIRST_CMA:
        size, sigma, mirrored = min(2 * size, int(batch.evals_left / (100 * dim))), FIRST_SIGMA, 1.0
    elif stage == WIDE_CMA:
        affordable = int(batch.evals_left / (CMA_GENERATIONS * math.sqrt(dim)))
        size = max(size, min(auto.growth * auto.wide_size, affordable, len(batch.points)))
        auto.wide_size, mirrored = size, WIDE_MIRRORED
    cmaes.restart(auto.cma, batch, start, sigma, max(auto.usual_size, min(size, len(batch.points))))
    auto.cma.mirrored, auto.has_tried_cma = mirrored * (not auto.is_constrained), True
    auto.is_polished |= stage == POLISH


@dataclass
class AutoOptions:
    pop_size: int | None = None  # The smallest population.

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, least=4)


def init(task: Task, options: AutoOptions) -> tuple[Portfolio, int]:
    dim, usual = task.dim, options.pop_size or cmaes.usual_size(task.dim)
    is_wide = dim > MANY_DIMENSIONS
    sample = task.population(task.affordable(0 if is_wide or task.has_gradient else 4 * dim, usual))
    if is_wide:
        sample[0] = local.first_points(task)[0]
    members = np.zeros((task.affordable(min(18 * dim, MOST_POINTS), least=18), dim))
    capacity = max(len(members), task.affordable(MOST_POINTS, least=usual))
    is_long = task.budget >= LARGE_BUDGET * dim and dim <= 100
    long_share = min(max(LONG_RUN_EVALS * dim / task.budget, LEAST_LONG_SHARE), MOST_LONG_SHARE)
    auto = Portfolio(
        usual_size=usual,
        wide_size=usual,
        open_ended=task.open_ended,
        long_share=is_long * long_share,
        wholes=np.flatnonzero((task.kinds == INTEGER) | (task.kinds == CHOICE)),
        is_choice=1 * (task.kinds == CHOICE),
        sample=sample,
        consensus=restarts.new_consensus(dim),
        descent=quasi_newton.new_descent(task),
        axes=axis_search.new_axes(dim),
        cma=cmaes.new_gaussian(dim, capacity, True, dim > cmaes.DIAGONAL_ABOVE),
        evolution=shade.new_shade(members, 1.0, np.full(6, 0.5), np.full(6, 0.5)),
        fronts=lsrtde.new_fronts(np.zeros((is_long * min(max(20 * dim, 50), capacity), dim))),
        spent_on=np.zeros(len(SHARES)),
        best_of=unscored(len(SHARES)),
    )
    return auto, capacity


@kernel(allocates=False)
def change_wholes(auto: Portfolio, batch: Batch, point: Vector) -> None:
    """Write the best point, with one or two of its choices or integers changed."""
    copy(auto.consensus.points[EARLIER_RUNS], point)
    for _ in range(1 + (uniform(batch.rng) < 0.3)):
        j = auto.wholes[below(batch.rng, len(auto.wholes))]
        count = int(batch.upper[j] - batch.lower[j])
        step = 1 + below(batch.rng, count - 1) if auto.is_choice[j] else 2 * below(batch.rng, 2) - 1
        point[j] = (
            batch.lower[j] + 0.5 + (min(int(point[j] - batch.lower[j]), count - 1) + step) % count
        )


@kernel
def ask(auto: Portfolio, batch: Batch) -> int:
    if auto.stage == DESCENT:
        return quasi_newton.ask(auto.descent, batch)
    if auto.stage == AXES:
        return axis_search.ask(auto.axes, batch)
    if auto.stage == EVOLUTION:
        return lshade.ask(auto.evolution, batch)
    if auto.stage == LONG_RUN:
        return lsrtde.ask(auto.fronts, batch)
    if auto.stage != SAMPLE:
        return cmaes.sample(auto.cma, batch)
    if batch.size:
        scatter(batch, batch.points[: auto.usual_size])
        auto.is_nearby = len(auto.wholes) > 0 and uniform(batch.rng) < NEARBY_SHARE
        for row in range(auto.usual_size * auto.is_nearby):
            change_wholes(auto, batch, batch.points[row])
        return auto.usual_size
    copy(auto.sample, batch.points)
    return len(auto.sample)


@kernel(allocates=False)
def is_flat(auto: Portfolio, batch: Batch) -> bool:
    """Whether all points have had the same score. If so, random sampling is as good as any."""
    best = auto.consensus.scores[THIS_RUN]
    for score in batch.scores[: batch.size]:
        auto.has_varied |= better(batch, best, score)
    return not auto.has_varied


@kernel
def tell(auto: Portfolio, batch: Batch) -> int:
    auto.stage_evals += batch.size
    for i in range(batch.size):
        auto.is_constrained |= 0.0 < batch.scores[i].violation < math.inf
    restarts.note_batch(auto.consensus, batch)
    ours, earlier = auto.consensus.scores[THIS_RUN], auto.consensus.scores[EARLIER_RUNS]
    trails = better(batch, earlier, ours) and not batch.tolerance
    gap = abs(standing(batch, ours) - standing(batch, earlier)) if trails else 0.0

    if auto.stage == SAMPLE and is_flat(auto, batch):
        return ITERATED
    if auto.stage == SAMPLE:
        has_slopes = math.isfinite(ours.value) and not (auto.is_constrained or batch.is_noisy)
        verdict = ITERATED if has_slopes else GIVEN_UP
    elif batch.is_noisy:
        verdict = tell_noisy(auto, batch, gap)
    elif auto.stage == DESCENT:
        verdict = tell_descent(auto, batch, gap)
    elif auto.stage == AXES:
        verdict = tell_axes(auto, batch)
    elif auto.stage in (EVOLUTION, LONG_RUN):
        verdict = tell_evolution(auto, batch, gap)
    else:
        verdict = tell_cma(auto, batch, gap, standing(batch, ours))
    if verdict == CONTINUE:
        return CONTINUE

    is_in_the_way = trails and (needs_polish(auto, batch) or is_long_run_due(auto, batch))
    if verdict == ITERATED and auto.stage == SAMPLE:
        stage = DESCENT
    elif verdict == ITERATED and batch.progress < auto.ends_at and not is_in_the_way:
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
    patience = 2 + len(batch.gradient)  # With a gradient, steps cost little and each gains less.
    return GIVEN_UP if auto.idle >= patience or auto.is_constrained else ITERATED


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
    progress, evolution, fronts = batch.progress, auto.evolution, auto.fronts
    batch.progress = min(
        1.0, (progress - auto.begins_at) / (auto.ends_at - auto.begins_at + 1e-300)
    )
    if auto.stage == EVOLUTION:
        verdict, scores = lshade.tell(evolution, batch), evolution.scores[: evolution.size]
    else:
        verdict, scores = lsrtde.tell(fronts, batch), fronts.top_scores[: fronts.size]
    batch.progress, best = progress, standing(batch, scores[0])
    spread = abs(standing(batch, scores[-1]) - best)
    if verdict == CONTINUE:
        return CONTINUE
    if spread <= cmaes.ROUNDING * abs(best):
        return CONVERGED
    return GIVEN_UP if spread < EVOLUTION_PROMISE * gap else ITERATED


@kernel
def tell_cma(auto: Portfolio, batch: Batch, gap: float, record: float) -> int:
    cma = auto.cma
    cmaes.learn(cma, batch)
    if cmaes.has_ended(cma):
        return CONVERGED
    closing_size = max(auto.usual_size, int(batch.evals_left / CLOSING_GENERATIONS))
    if closing_size < cma.rates.size:
        cmaes.resize(cma, closing_size)
    auto.idle = auto.idle + 1 if cma.spread + abs(cma.best - record) < CMA_PROMISE * gap else 0
    return GIVEN_UP if auto.idle >= 3 else ITERATED


@kernel
def tell_noisy(auto: Portfolio, batch: Batch, gap: float) -> int:
    """Early runs of CMA-ES explore until noise stalls them. The last grows its population."""
    cma = auto.cma
    if auto.stage not in (FIRST_CMA, WIDE_CMA, POLISH, AVERAGING):
        return GIVEN_UP
    cmaes.learn(cma, batch)
    is_stalled, is_scout = cmaes.is_stalled_by_noise(cma), auto.stage != AVERAGING
    is_behind = is_scout and gap > 2 * cma.spread
    if cma.is_degenerate or (is_behind and (is_stalled or batch.progress > 2 * SCOUTING)):
        return GIVEN_UP
    if is_stalled and is_scout and has_time_to_scout(auto, batch):
        return GIVEN_UP
    if is_stalled:
        cmaes.outgrow_noise(cma, batch)
        auto.stage = AVERAGING
    return ITERATED


def favourite(auto: Portfolio, batch: Batch) -> Vector | None:
    scores = auto.consensus.scores
    is_behind = auto.stage != AVERAGING and better(batch, scores[EARLIER_RUNS], scores[THIS_RUN])
    return None if is_behind else cmaes.centre_of(auto.cma, batch)
