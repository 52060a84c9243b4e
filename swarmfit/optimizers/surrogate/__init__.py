"""For budgets of tens or hundreds of evaluations: a Gaussian process, and `local` in turn.

The process looks for basins and settles the whole numbers and choices, by expected improvement
(Jones et al. 1998). The trust region finds a basin's bottom, which the process would do slowly. It
pauses once its steps promise little, and goes on when the process has found nothing better.

Weakness: it takes about 0.1 ms to choose a point, and it remembers only some tens of them.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector, copy
from swarmfit.compiled.linalg import cholesky, dot, squared_distance
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import (
    CHOICE,
    CONTINUE,
    CONVERGED,
    INTEGER,
    ITERATED,
    REAL,
    SQP_INTERVAL,
    Batch,
    Optimizer,
    Score,
    Scores,
    Task,
    better,
)
from swarmfit.engine.space import distinct_rows
from swarmfit.errors import InputError
from swarmfit.optimizers import cmaes, local
from swarmfit.optimizers.discrete import memory, moves
from swarmfit.optimizers.local import region
from swarmfit.optimizers.surrogate import process, proposals

USUAL_SIZE, MOST_KEPT = 4, 600
NEIGHBOURS = 3  # One in so many points is a neighbour of the best, which the process may misjudge.
# Under noise, a descent ends once its radius is this fraction of the last reliable one.
LOST = 0.05
AVERAGING_EVALS = 120  # With fewer evaluations left, the process does better than CMA-ES.
# The least distance, in length scales, between points that the process takes from local searches.
SPACING = 0.03
ROUNDING = 1e-7  # A constraint's tolerance, as a fraction of its first value.
# A descent's first radius: from the best point, and from any other.
NEAR_RADIUS, FOREIGN_RADIUS = 0.06, 0.25
# A descent pauses if its predicted gain is below this fraction of the values' spread or, away from
# the best point, of its gap to the best value.
PAUSE, FOREIGN_PAUSE, SLOW_STEPS, MOST_BLOCKED = 5e-5, 0.02, 3, 2
# Evaluations reserved for a last descent: per axis, and at most this fraction of the budget.
LAST_EVALS, LAST_SHARE = 9, 0.22
SAMPLING, MODELLING, DESCENDING, AVERAGING = range(4)


@dataclass
class SurrogateOptions:
    pop_size: int | None = None  # The least number of points in a batch.

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, most=256)


class Campaign(State):
    least_size: int
    size: int  # The number of points that the process proposes at once.
    cma_size: int
    open_ended: bool
    first_radius: float  # Zero if the search does not start with a descent.
    layout: moves.MoveSpace
    known: memory.KnownPoints
    unseen: float
    sample: Matrix
    samples: int  # The number of distinct rows in `sample`.
    residuals: int
    points: Matrix  # The latest that were evaluated, by any search.
    outcomes: Matrix
    scores: Scores
    margins: Vector  # The constraints' tolerances.
    best: Vector
    best_score: Scores
    process: process.Process
    region: region.TrustRegion
    cma: cmaes.Gaussian
    evals: int = 0
    digested: int = 0  # How many of those the process has been given,
    fitted: int = 0  # and has been fitted to.
    stage: int = SAMPLING
    own: int = 0  # The trust region's points in this batch.
    idle_since: int = 0  # When the stage began, or last gained.
    gained_at: int = 0
    slow: int = 0  # How many steps in a row the descent has predicted little gain.
    spread: float = 0.0
    enough: float = 0.0  # The least predicted gain that justifies a step.
    has_region: bool = False  # The trust region is around the best point.
    is_polished: bool = False
    is_hemmed: bool = False  # Constraints block the descents, so the engine's SQP takes over.


def init(task: Task, options: SurrogateOptions) -> tuple[Campaign, int]:
    if task.dim > local.MOST_DIMENSIONS:
        raise InputError(f"surrogate takes at most {local.MOST_DIMENSIONS} dimensions. Use auto.")
    layout, least = moves.new_layout(task), options.pop_size or 1
    axes = np.flatnonzero((layout.kinds == REAL) & (task.lower < task.upper))
    is_real = len(axes) == len(layout.others) + len(layout.in_orders) > 0
    sample = local.first_points(task)
    count = max(least, len(sample), 0 if is_real else min(task.dim // 2 + 3, task.budget // 3))
    sample = np.vstack([sample, task.population(count)[len(sample) :]])
    is_whole = np.isin(layout.kinds, (INTEGER, CHOICE))
    sample = np.where(is_whole, np.floor(sample + 0.5), sample).clip(layout.low, layout.high)
    distinct = distinct_rows(sample)
    size, kept = max(least, task.affordable(USUAL_SIZE, 1)), MOST_KEPT + len(sample)
    usual = cmaes.usual_size(task.dim)
    capacity = max(count, size, 2 * len(axes), task.affordable(100, usual))
    campaign = Campaign(
        least_size=least,
        size=size,
        cma_size=max(least, usual),
        open_ended=task.open_ended,
        first_radius=local.first_radius(task) * is_real,
        layout=layout,
        known=memory.new_memory(task.budget),
        unseen=math.inf if len(layout.in_orders) else moves.point_count(layout),  # Keys are reals.
        sample=np.resize(sample[distinct], sample.shape),
        samples=len(distinct),
        residuals=task.residuals,
        points=np.zeros((kept, task.dim)),
        outcomes=np.zeros((kept, process.MOST_OUTPUTS)),
        scores=contract.unscored(kept),
        margins=np.zeros(process.MOST_OUTPUTS),
        best=sample[0],
        best_score=contract.unscored(1),
        process=process.new_process(1.0 * (layout.kinds == CHOICE), size),
        region=region.new_region(task.dim, axes),
        cma=cmaes.new_gaussian(task.dim, capacity, True, False),
    )
    return campaign, capacity


@kernel(allocates=False)
def keep(campaign: Campaign, points: Matrix, outcomes: Matrix) -> None:
    """Store evaluated points for the process.

    The first constraint is that a point has a value at all. Constraints beyond the process's limit
    are merged into its last output.
    """
    for row in range(len(points)):
        slot, value = campaign.evals % len(campaign.points), outcomes[row, 0]
        outcome = campaign.outcomes[slot]
        for k in range(len(outcome)):
            outcome[k] = value if k == 0 else 1.0 if k == 1 and value == math.inf else -math.inf
        for given in range(1, outcomes.shape[1] - campaign.residuals):
            k, amount = min(given + 1, len(outcome) - 1), outcomes[row, given]
            if math.isfinite(amount):
                campaign.margins[k] = campaign.margins[k] or ROUNDING * abs(amount)
                outcome[k] = max(outcome[k], amount - campaign.margins[k])
            elif amount != -math.inf:
                outcome[1] = 1.0
        for k in range(1, len(outcome)):
            outcome[k] = outcome[k] if outcome[k] > -math.inf else -1.0 * (k == 1)
        copy(points[row], campaign.points[slot])
        score = campaign.scores[slot]
        score.value = value
        score.violation = math.inf if outcome[1] > 0.0 else process.violation(outcome)
        campaign.evals += 1


@kernel
def digest(campaign: Campaign, batch: Batch, own: int) -> None:
    """Give the process the points that `keep` stored. The last `own` are this method's."""
    place, first_own = np.empty(len(campaign.best)), campaign.evals - own
    for number in range(
        max(campaign.digested, campaign.evals - len(campaign.points)), campaign.evals
    ):
        slot = number % len(campaign.points)
        point, score = campaign.points[slot], campaign.scores[slot]
        is_regions = campaign.stage == DESCENDING and 0 <= number - first_own < campaign.own
        spacing = SPACING if is_regions or number < first_own else 0.0
        proposals.shares(batch, point, place)
        process.add(campaign.process, place, campaign.outcomes[slot], spacing, batch.is_noisy)
        if not number or better(batch, score, campaign.best_score[0]):
            copy(point, campaign.best)
            campaign.best_score[0], campaign.has_region = score, is_regions
            campaign.idle_since = campaign.gained_at = number
            campaign.is_polished = False
    campaign.digested = campaign.evals


@kernel(allocates=False)
def take_leader(campaign: Campaign, batch: Batch) -> None:
    """Under noise, take the best point from the process's estimate."""
    process.column(campaign.process, campaign.process.leader, campaign.best)
    for j in range(len(campaign.best)):
        x = batch.lower[j] + campaign.best[j] * (batch.upper[j] - batch.lower[j])
        campaign.best[j] = moves.nearest_value(campaign.layout, j, x)
    campaign.best_score[0].value = campaign.process.outcomes[campaign.process.leader, 0]
    campaign.has_region = False


@kernel
def ask(campaign: Campaign, batch: Batch) -> int:
    count, wanted, model = 0, campaign.size, campaign.process
    if campaign.stage == AVERAGING:
        return cmaes.sample(campaign.cma, batch)
    if campaign.stage == SAMPLING:
        copy(campaign.sample, batch.points)
        count = wanted = campaign.samples
    elif campaign.stage == DESCENDING:
        count, wanted = region.ask(campaign.region, batch), campaign.least_size
    for row in range(count):
        campaign.unseen -= memory.note(campaign.known, batch.points[row])
    wanted = wanted if batch.is_noisy else max(1, int(min(wanted, count + campaign.unseen)))
    campaign.own = count
    if count >= wanted:
        return count
    digest(campaign, batch, 0)
    process.fit(model, min((campaign.evals - campaign.fitted) // 2 + 1, 7), batch.is_noisy)
    campaign.fitted, real_count = campaign.evals, model.count
    if batch.is_noisy and model.leader >= 0 and not count:
        take_leader(campaign, batch)
    for row in range(count, wanted):
        copy(campaign.best, batch.points[row])
        has_wholes = len(campaign.layout.others) > len(campaign.region.axes)
        is_neighbour = (
            has_wholes and not batch.is_noisy and (campaign.evals + row) % NEIGHBOURS == 0
        )
        proposals.choose(
            model, campaign.layout, campaign.known, batch, batch.points[row], is_neighbour
        )
        campaign.unseen -= memory.note(campaign.known, batch.points[row])
    model.count = real_count
    return wanted


@kernel
def descend(campaign: Campaign, start: Vector, score: Score, radius: float) -> None:
    region.restart(campaign.region, start, score, radius)
    campaign.stage = DESCENDING


@kernel
def polish(campaign: Campaign, batch: Batch) -> None:
    """Descend from the best point, reusing the points with the same integers and choices."""
    trust, best = campaign.region, campaign.best
    descend(campaign, best, campaign.best_score[0], NEAR_RADIUS)
    for slot in range(min(campaign.evals, len(campaign.points))):
        point, score = campaign.points[slot], campaign.scores[slot]
        is_alike = not moves.differ_discretely(campaign.layout, point, best)
        if is_alike and squared_distance(point, best) and not better(batch, score, trust.score[0]):
            region.offer(trust, batch, point, score)
    campaign.has_region, campaign.enough = True, PAUSE * campaign.spread
    if trust.count:
        trust.probes, trust.model.length = 0, math.inf
        campaign.is_polished = region.plan(trust, batch, True) == CONVERGED
        campaign.stage = MODELLING if campaign.is_polished else DESCENDING


@kernel
def review_descent(campaign: Campaign, has_converged: bool, is_closing: bool) -> None:
    trust, least = campaign.region, campaign.best_score[0].value
    if not campaign.spread:
        gaps = np.empty(min(campaign.evals, len(campaign.points)))
        for slot in range(len(gaps)):
            gaps[slot] = min(campaign.scores[slot].value - least, 1e300)
        campaign.spread = process.quantile(gaps, 0.5)
        campaign.enough = PAUSE * campaign.spread
    foreign = FOREIGN_PAUSE * (trust.score[0].value - least)
    if trust.phase == region.STEPPING:
        is_slow = trust.last_gain < (campaign.enough if campaign.has_region else foreign)
        campaign.slow = is_slow * (campaign.slow + 1)
    campaign.is_hemmed = trust.blocked > MOST_BLOCKED
    has_ended = has_converged or campaign.is_hemmed
    if has_ended or (campaign.slow >= SLOW_STEPS and not (is_closing and campaign.has_region)):
        campaign.is_polished |= has_ended and campaign.has_region
        campaign.enough *= PAUSE if campaign.has_region else 1.0
        campaign.stage, campaign.idle_since, campaign.slow = MODELLING, campaign.evals, 0


@kernel(allocates=False)
def foreign_start(campaign: Campaign, batch: Batch, latest: int) -> int:
    """Of a few recent points, the best with other integers or choices; failing that, any."""
    chosen = -1
    for _ in range(4):
        slot = (campaign.evals - 1 - below(batch.rng, latest)) % len(campaign.points)
        is_other = moves.differ_discretely(campaign.layout, campaign.points[slot], campaign.best)
        if is_other and (
            chosen < 0 or better(batch, campaign.scores[slot], campaign.scores[chosen])
        ):
            chosen = slot
    return slot if chosen < 0 else chosen


@kernel
def begin_averaging(campaign: Campaign, batch: Batch) -> None:
    """Once noise has stopped a descent, start CMA-ES with the trust region's shape."""
    trust, cma = campaign.region, campaign.cma
    sigma = min(max(trust.trusted / math.sqrt(len(trust.axes)), 1e-4), 0.15)
    cmaes.restart(cma, batch, campaign.best, sigma, campaign.cma_size)
    for row in region.measure_by_curvature(trust):
        weight = (trust.radius**2 * dot(row, row)) ** -2.5 * trust.radius**2
        for i, j in enumerate(trust.axes):
            for other, k in enumerate(trust.axes):
                cma.C[j, k] += weight * row[i] * row[other] - (j == k) / len(trust.axes)
    cholesky(cma.C, cma.U, np.empty(len(campaign.best)))
    campaign.stage = AVERAGING


@kernel
def tell(campaign: Campaign, batch: Batch) -> int:
    if campaign.stage == AVERAGING:
        cmaes.learn_through_noise(campaign.cma, batch)
        return ITERATED
    digest(campaign, batch, batch.size)
    if campaign.unseen < 1 and not batch.is_noisy:
        return CONVERGED
    best, dim, axes = campaign.best_score[0], len(campaign.best), len(campaign.region.axes)
    left, idle, patience = batch.evals_left, campaign.evals - campaign.idle_since, 4 + 2 * dim
    is_closing = left < min(LAST_EVALS * axes, LAST_SHARE * (campaign.evals + left))
    is_closing &= not batch.is_noisy
    if campaign.stage == DESCENDING:
        verdict = region.tell(campaign.region, batch, campaign.own)
        if verdict == CONTINUE:
            return CONTINUE
        is_lost = batch.is_noisy and campaign.region.radius < LOST * campaign.region.trusted
        review_descent(campaign, verdict == CONVERGED or is_lost, is_closing or batch.is_noisy)
    elif campaign.stage == SAMPLING:
        campaign.stage = MODELLING
        if campaign.first_radius and math.isfinite(best.value):
            descend(campaign, campaign.best, best, campaign.first_radius)
            campaign.has_region = True
    elif not axes or best.violation > batch.tolerance or batch.is_noisy or campaign.is_hemmed:
        pass
    elif not campaign.is_polished and (is_closing or idle >= patience):
        campaign.stage = DESCENDING
        if not campaign.has_region:
            polish(campaign, batch)
    elif idle >= 2 * patience:
        slot = foreign_start(campaign, batch, patience)
        if not campaign.scores[slot].violation:
            descend(campaign, campaign.points[slot], campaign.scores[slot], FOREIGN_RADIUS)
            campaign.has_region = False
    has_descended = (
        campaign.stage == MODELLING and campaign.first_radius * campaign.region.count > 0
    )
    if batch.is_noisy and has_descended and left > AVERAGING_EVALS:
        begin_averaging(campaign, batch)
    is_idle = campaign.evals - campaign.gained_at > 100 + 20 * dim
    return CONVERGED if campaign.open_ended and is_idle else ITERATED


def favourite(campaign: Campaign, batch: Batch) -> Vector | None:
    if campaign.stage == AVERAGING and campaign.cma.generation:
        return cmaes.centre_of(campaign.cma, batch)
    return campaign.best if campaign.fitted else None


SURROGATE = Optimizer(
    SurrogateOptions,
    init,
    ask,
    tell,
    True,
    is_general=False,
    takes_points=False,
    sqp_interval=SQP_INTERVAL,
    keep=keep,
    favourite=favourite,
)
