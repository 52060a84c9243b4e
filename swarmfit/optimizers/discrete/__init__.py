"""Simulated annealing for permutations, subsets and choices, which adapts its own settings.

A kind of move is drawn more often if its accepted moves have lately changed the value more (Hustin
and Sangiovanni-Vincentelli 1987). The temperature is set so that a falling fraction of worse moves
is accepted, so the objective's units do not matter. The penalty for violations is set so that the
current point is feasible half of the time. A point that has been evaluated is looked up, and not
evaluated again.

Weakness: it changes one or two variables at a time, and batches are small while it accepts many
moves.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import uniform
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Optimizer, Score, Task
from swarmfit.engine.space import distinct_rows
from swarmfit.optimizers.discrete import memory, moves
from swarmfit.optimizers.discrete.moves import CHANGE, MOVES

SAMPLES, MOST_AT_ONCE, TRAIL = 8, 32, 32
WASTE = 0.05  # The share of a batch that is expected to come after an accepted move.
# After this many steps among known points, it walks at random until it finds a new one.
MOST_FREE_STEPS = 60
LONGEST_WALK = 20_000
# The target rate of accepting worse moves. It starts at WARMTH times the cycle's evaluations per
# neighbour, capped at MOST_RATE, and falls to LAST_SHARE of that.
WARMTH, MOST_RATE, LAST_SHARE = 0.0004, 0.2, 0.3
QUENCH = 0.95  # From this share of a cycle on, it descends from the best point.
LEAST_CHANCE, FADING = 0.01, 0.004
PRICE_STEP = 0.02
SHORTEST_CYCLE, USUAL_CYCLE = 15, 200  # Evaluations for each neighbour of a point.
IDLE_CYCLES = 2  # This many cycles without improvement end an open-ended search.
FEW_POINTS = 1000  # A space of up to this many points is searched exhaustively.
NOW, BEST, CYCLES_BEST, EARLIER_BEST = range(4)


@dataclass
class DiscreteOptions:
    pop_size: int | None = None  # The least number of points in a batch.

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size)


class Walk(State):
    layout: moves.MoveSpace
    known: memory.KnownPoints
    open_ended: bool
    remembers: bool
    least_size: int
    unseen: float
    neighbours: float  # About how many neighbours a point has.
    points: Matrix  # The current point, the best one, and the cycle's best.
    scores: contract.Scores  # Their scores, and the best score before this cycle.
    trail: Matrix  # The latest points that it has moved to.
    trials: Matrix  # The values of the batch's points.
    made_by: Indices  # For each of them: its move, the one coordinate that it changed, its slot.
    worth: Vector  # Each kind of move's recent effect; negative if no variable can use it.
    samples: int  # The number of first points, until they are evaluated.
    temperature: float = 0.0
    price: float = 0.0  # The penalty per unit of violation.
    acceptance: float = 1.0
    cycle: float = 0.0  # The cooling cycle's length, in evaluations.
    begins_at: float = 0.0
    ends_at: float = 0.0
    is_quenching: bool = False
    has_varied: bool = False
    idle_cycles: int = -1
    moves_made: int = 0
    evals: int = 0  # Of this iteration.


def init(task: Task, options: DiscreteOptions) -> tuple[Walk, int]:
    layout, least = moves.new_layout(task), options.pop_size or 1
    first = moves.values_of(layout, task.population(task.affordable(SAMPLES, least=1)))
    first = first[distinct_rows(first)]
    trials = np.zeros((max(len(first), task.affordable(MOST_AT_ONCE, least)), task.dim))
    trials[: len(first)] = first
    spans = (layout.last - layout.first)[layout.in_orders]
    count = moves.point_count(layout)
    walk = Walk(
        layout=layout,
        known=memory.new_memory(min(task.budget, count)),
        open_ended=task.open_ended and (task.noisy or count > FEW_POINTS),
        remembers=not task.noisy,
        least_size=least,
        unseen=math.inf if task.noisy else count,
        neighbours=max(1.0, spans.sum() / 2 + 4 * len(layout.others)),
        points=np.zeros((3, task.dim)),
        scores=contract.unscored(4),
        trail=np.resize(first, (min(len(trials), TRAIL), task.dim)),
        trials=trials,
        made_by=np.zeros((len(trials), 3), np.int64),
        worth=np.where(np.arange(MOVES) < CHANGE, len(spans) > 0, len(layout.others) > 0) - 1.0,
        samples=len(first),
    )
    return walk, len(trials)


@kernel(allocates=False)
def draw_move(walk: Walk, batch: Batch) -> int:
    most, total, chosen = 1e-300, 0.0, CHANGE
    for worth in walk.worth:
        most = max(most, worth)
    for move in range(MOVES):
        if walk.worth[move] >= 0:
            chance = LEAST_CHANCE + (walk.worth[move] / most) ** 2
            total += chance
            chosen = move if uniform(batch.rng) * total <= chance else chosen
    return chosen


@kernel(allocates=False)
def enter(walk: Walk, batch: Batch, row: int, move: int, changed: int) -> None:
    """Make the trial in this row a point of the batch."""
    key = memory.key_of(walk.trials[row])
    slot = memory.slot_of(walk.known, key)
    walk.unseen -= walk.known.keys[slot] != key and walk.known.keys[slot] == 0
    walk.known.keys[slot], walk.known.scores[slot].violation = key, -1.0  # It has no score yet.
    walk.made_by[row, 0], walk.made_by[row, 1], walk.made_by[row, 2] = move, changed, slot
    moves.place(walk.layout, walk.trials[row], batch.points[row])


@kernel(allocates=False)
def ask(walk: Walk, batch: Batch) -> int:
    is_fixed = not (len(walk.layout.others) or len(walk.layout.in_orders))
    if walk.samples or walk.unseen < 1 or is_fixed:
        for row in range(max(walk.samples, 1)):
            enter(walk, batch, row, -1, -1)
        return max(walk.samples, 1)
    wanted = min(max(WASTE / (walk.acceptance + 1e-9), walk.least_size), len(walk.trials))
    count = steps = 0
    while count < min(int(wanted), walk.unseen + count):
        trial, move, is_lost = walk.trials[count], draw_move(walk, batch), steps > MOST_FREE_STEPS
        if not is_lost:
            copy(walk.points[NOW], trial)
        changed = moves.apply(walk.layout, batch.rng, trial, move)
        key = memory.key_of(trial)
        slot, steps = memory.slot_of(walk.known, key), steps + 1
        if walk.known.keys[slot] != key or not walk.remembers or steps > LONGEST_WALK:
            enter(walk, batch, count, -1 if is_lost else move, changed)
            count, steps = count + 1, 0
        elif not (is_lost or count) and walk.known.scores[slot].violation >= 0:
            consider(walk, batch, trial, walk.known.scores[slot], move)
    return count


@kernel(inline=True)
def rise(walk: Walk, old: Score, new: Score) -> float:
    """The increase in the penalised value. Where there is no value, only violations count."""
    if old.value == math.inf or new.value == math.inf:
        is_worse = (new.value == math.inf, new.violation) > (old.value == math.inf, old.violation)
        return math.inf if is_worse else 0.0
    if new.violation == old.violation:
        return new.value - old.value
    return new.value - old.value + walk.price * (new.violation - old.violation)


@kernel(inline=True)
def phase(walk: Walk, batch: Batch) -> float:
    return min(1.0, (batch.progress - walk.begins_at) / (walk.ends_at - walk.begins_at + 1e-300))


@kernel(allocates=False)
def consider(walk: Walk, batch: Batch, trial: Vector, score: Score, move: int) -> bool:
    """Accept or reject by Metropolis's rule, and adapt the temperature, penalty and moves."""
    now = walk.scores[NOW]
    step = rise(walk, now, score)
    is_taken = step <= 0
    if walk.is_quenching:
        is_taken = not contract.better(batch, now, score)
    elif 0 < step < math.inf:
        rate = min(MOST_RATE, WARMTH * walk.cycle / walk.neighbours)
        rate *= LAST_SHARE ** phase(walk, batch)
        # A real number's steps shrink until they are taken, and so say nothing of the temperature.
        teaches = moves.differ_discretely(walk.layout, trial, walk.points[NOW])
        walk.temperature = 0.1 * step if teaches and not walk.temperature else walk.temperature
        chance = math.exp(-step / walk.temperature)
        walk.temperature *= math.exp(teaches * min(0.01 / rate, 0.1) * (rate - chance))
        is_taken = uniform(batch.rng) < chance
    if move >= 0:
        gained = min(abs(step), 1e150) ** 2 if is_taken and math.isfinite(step) else 0.0
        walk.worth[move] += FADING * (gained - walk.worth[move])
    # Raise the penalty while the current point is infeasible, and lower it otherwise.
    factor = 1 + PRICE_STEP if now.violation > batch.tolerance else 1 / (1 + PRICE_STEP)
    if score.violation != now.violation:
        walk.price = min(max(walk.price * factor, 1e-100), 1e100)
    if is_taken:
        copy(trial, walk.points[NOW])
        walk.scores[NOW] = score
        walk.moves_made += 1
        if batch.is_noisy:
            copy(trial, walk.trail[walk.moves_made % len(walk.trail)])
    return is_taken


@kernel(allocates=False)
def tell(walk: Walk, batch: Batch) -> int:
    for row in range(batch.size):
        score, trial, made_by = batch.scores[row], walk.trials[row], walk.made_by[row]
        walk.known.scores[made_by[2]] = score
        is_first = walk.samples > 0 and row == 0
        walk.has_varied |= not is_first and score.value != walk.scores[BEST].value
        for kept in BEST, CYCLES_BEST:
            if is_first or contract.better(batch, score, walk.scores[kept]):
                copy(trial, walk.points[kept])
                walk.scores[kept] = score
        if not walk.samples:
            is_taken = consider(walk, batch, trial, score, made_by[0])
            walk.acceptance += 0.02 * (is_taken - walk.acceptance)
            steps, factor = walk.layout.steps, 1.5 if is_taken else 0.8
            if made_by[1] >= 0:  # About a third of a real number's moves should be taken.
                steps[made_by[1]] = min(steps[made_by[1]] * factor, 0.5)
    walk.evals += batch.size
    if walk.samples:
        walk.samples, walk.price = 0, batch.exchange
        go_to(walk, BEST)
    elif phase(walk, batch) >= QUENCH and not walk.is_quenching:
        walk.is_quenching = True
        go_to(walk, CYCLES_BEST)
    if batch.progress >= walk.ends_at:
        begin_cycle(walk, batch)
    is_settled = walk.open_ended and walk.has_varied and not walk.scores[BEST].violation
    if walk.unseen < 1 or (is_settled and walk.idle_cycles >= IDLE_CYCLES):
        return CONVERGED
    if walk.evals < len(batch.lower):
        return CONTINUE
    walk.evals = 0
    return ITERATED


@kernel(allocates=False)
def go_to(walk: Walk, kept: int) -> None:
    copy(walk.points[kept], walk.points[NOW])
    walk.scores[NOW] = walk.scores[kept]


@kernel(allocates=False)
def begin_cycle(walk: Walk, batch: Batch) -> None:
    """Start a cooling cycle. A modest budget has one; otherwise each is twice the last."""
    has_gained = contract.better(batch, walk.scores[BEST], walk.scores[EARLIER_BEST])
    walk.idle_cycles = 0 if has_gained else walk.idle_cycles + 1
    walk.scores[EARLIER_BEST] = walk.scores[BEST]
    least = (SHORTEST_CYCLE if walk.open_ended else USUAL_CYCLE) * walk.neighbours
    walk.cycle, left = max(2 * walk.cycle, least), batch.evals_left + 1
    walk.cycle = left if left < 2 * walk.cycle else walk.cycle
    walk.begins_at, walk.is_quenching = batch.progress, False
    walk.ends_at = batch.progress + walk.cycle / left * (1 - batch.progress)
    walk.scores[CYCLES_BEST].value = walk.scores[CYCLES_BEST].violation = math.inf
    copy(walk.points[NOW], walk.points[CYCLES_BEST])


@kernel
def show(walk: Walk, batch: Batch, members: Matrix) -> int:
    """The present point; under noise, after it those that came before."""
    count = len(walk.trail) if batch.is_noisy else 1
    for age in range(count):
        row = (walk.moves_made - age) % len(walk.trail)
        moves.place(walk.layout, walk.trail[row] if age else walk.points[NOW], members[age])
    return count


DISCRETE = Optimizer(
    DiscreteOptions,
    init,
    ask,
    tell,
    True,
    takes_points=False,
    is_thorough=True,
    reads_kinds=True,
    population=show,
)
