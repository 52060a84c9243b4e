"""The moves by which `auto` makes children, and the state from which it makes them."""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below, box_muller, fill_uniform, uniform
from swarmfit.compiled.routine import VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.compiled.vmath import power
from swarmfit.engine.contract import Batch, Task
from swarmfit.engine.fronts.archive import Archive, new_archive
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.operators.swarm import roulette
from swarmfit.optimizers.operators.variation import binomial_crossover, distinct_index
from swarmfit.optimizers.pareto.auto import steps
from swarmfit.optimizers.pareto.directions import unit_lines
from swarmfit.optimizers.pareto.pool import Pool, first_members, new_pool

# Crossover with any member or a near one. A difference of near members, of any two, or of any two
# along a few axes. A step towards or away from a near member. Each gene from either parent.
# A team's difference. A step along one axis. Then `steps`.
FAR_SBX, NEAR_SBX, NEAR_DE, FAR_DE, AXIS_DE, ALONG, UNIFORM, END_DE, ONE_AXIS = range(9)
FIRST_STEP = ONE_AXIS + 1
# A move's chance beside what it earns. Those that leave a local front seldom gain, and get more.
FLOORS = 0.45, 0.03, 0.03, 0.03, 0.3, 0.03, 0.25, 0.0, 0.23
STEP_FLOOR = 0.05
FADING = 0.8  # The share of the floors that goes between `PULLED` and the end.
TEAM = 12  # It has so many more members than there are variables.
TEAMWORK = 0.7  # The teams' share of the scouts' moves.
FLIPS = 0.3  # Mutations a child, where there are no numbers and each is a long jump.
ETA_C, ETA_M = 60.0, 20.0  # A crossed gene should stay in the minimum that it came from.
HASTE, AMPLE = 100, 2000  # Budgets: at one, long steps lead; from the other, steps are narrow.
JUMPS = 0.2  # The share of steps along one axis that ignore where they start.
NEAR = 8  # A near member is the nearest of so many.
MUTATED = 0.6  # The share of differences that a step along one axis follows.
LONGEST_STEP, STEP_RANGE = 0.18, 0.02  # A share of the box, and of that.
PUSHED, PULLED = 0.2, 0.6  # Shares of the budget: the scouts start to heed constraints, and obey.
SCOUTING, LATE_SCOUTING = 0.7, 0.25  # The share of parents that are scouts until then, and after.


class Blend(State):
    pool: Pool
    scouts: Pool
    lines: Matrix  # The middle of each sector.
    teams: Indices  # Later, for each objective: the scouts that are best at it, in order.
    sieve: Archive
    constraint_sizes: Vector
    breeding: Breeding
    floors: Vector  # For each move; 0 if it is not to be drawn.
    gains: Vector
    uses: Vector
    moves: Indices  # For each child.
    finish: Routine  # Compiled only where there are discrete variables.
    stepper: steps.Stepper
    is_discrete: bool
    unseen: float
    first_slack: float  # -1 until it is known. Flags and orders cross any gap, and need none.
    has_teams: bool = False


def new_blend(task: Task, size: int) -> Blend:
    pool, stepper = new_pool(task, size), steps.new_stepper(task)
    is_discrete = bool(task.kinds.any())
    team = max(3, min(TEAM + task.dim, size // task.objectives))
    floors = np.append(FLOORS, STEP_FLOOR * steps.allowed(stepper.layout))
    # A small budget leaves no time to refine, and long steps then gain most.
    floors[[FAR_SBX, FAR_DE]] += HASTE / task.budget
    patience = min(1.0, task.budget / AMPLE)
    floors[NEAR_DE:FIRST_STEP] *= stepper.is_number.any()
    mutation_rate = None if stepper.is_number.any() else FLIPS / task.dim
    genetic = GeneticOptions(size, 1.0, mutation_rate, ETA_C * patience, ETA_M * patience)
    signature = signature_of(int, stepper, task.rng, VECTOR, VECTOR, 0)
    return Blend(
        pool=pool,
        scouts=pool,
        lines=unit_lines(task.objectives, size // 2),
        teams=np.zeros((task.objectives, team), np.int64),
        sieve=new_archive(2 * size, 1, np.ones(task.objectives), evals=1, reach=1.0),
        constraint_sizes=np.zeros(task.constraints or 0),
        breeding=Breeding(**breeding(task, genetic)),
        floors=floors,
        gains=np.sign(floors),
        uses=np.ones(len(floors)),
        moves=np.zeros(size + size % 2, np.int64),
        finish=Routine(steps.finish if is_discrete else None, signature),
        stepper=stepper,
        is_discrete=is_discrete,
        unseen=stepper.point_count,
        first_slack=-1.0 if stepper.is_number.any() else 0.0,
    )


@kernel(allocates=False)
def near_member(blend: Blend, pool: Pool, rng: Stream, own: int, taken: int) -> int:
    """Near in the objectives."""
    nearest, least = own, math.inf
    for _ in range(NEAR):
        other, distance = distinct_index(rng, len(pool.members), own, taken, own), 0.0
        for k in range(len(pool.values)):
            gap = (pool.values[k, own] - pool.values[k, other]) * blend.sieve.factors[k]
            distance += gap * gap
        if distance < least or nearest == own:
            nearest, least = other, distance
    return nearest


@kernel(allocates=False)
def add_difference(blend: Blend, pool: Pool, batch: Batch, own: int, child: int) -> None:
    rng, members, move = batch.rng, pool.members, blend.moves[child]
    F, CR, base, one = 0.2 + 0.8 * uniform(rng), 1.0, own, own
    if move == NEAR_DE:
        one = near_member(blend, pool, rng, own, own)
    if move in (NEAR_DE, ALONG):
        other = near_member(blend, pool, rng, own, one)
    else:
        one = distinct_index(rng, len(members), own, own, own)
        other = distinct_index(rng, len(members), own, one, one)
        base = distinct_index(rng, len(members), own, one, other)
    if move == ALONG:
        F = 2 * uniform(rng) - 0.5
    if move == AXIS_DE:  # A whole difference between two minima may lead to a third.
        F, CR = 1.0 if uniform(rng) < 0.5 else F, 0.3 * uniform(rng)
    fill_uniform(rng, batch.points[child])
    pull, difference = (1.0, members[base]), (F, members[one], members[other])
    binomial_crossover(batch, batch.points[child], members[own], CR, pull, difference)


@kernel(allocates=False)
def mix(rng: Stream, one: Vector, other: Vector, child: Vector) -> None:
    fill_uniform(rng, child)
    for j in range(len(child)):
        child[j] = one[j] if child[j] < 0.5 else other[j]


@kernel(allocates=False)
def step_along_axis(batch: Batch, point: Vector) -> None:
    rng = batch.rng
    j, size = below(rng, len(point)), LONGEST_STEP * power(STEP_RANGE, uniform(rng) ** 2)
    if uniform(rng) < JUMPS:  # Anywhere, and half of the time to a bound.
        point[j] = batch.lower[j] + (2 * uniform(rng) - 0.5) * (batch.upper[j] - batch.lower[j])
        return
    point[j] += size * box_muller(uniform(rng), uniform(rng))[0] * (batch.upper[j] - batch.lower[j])


@kernel(allocates=False)
def contest(pool: Pool, rng: Stream, players: int) -> int:
    """Feasible members have all the same standing."""
    winner = below(rng, len(pool.members))
    for _ in range(players - 1):
        rival = below(rng, len(pool.members))
        winner = rival if pool.standing[rival] < pool.standing[winner] else winner
    return winner


@kernel(allocates=False)
def refine_end(blend: Blend, batch: Batch, child: Vector) -> None:
    """DE's current-to-best/1, within the scouts that are best at one objective."""
    rng, members = batch.rng, blend.scouts.members
    team = blend.teams[below(rng, len(blend.teams))]
    own = below(rng, len(team))
    one = distinct_index(rng, len(team), own, own, own)
    other = distinct_index(rng, len(team), own, one, one)
    F = 0.5 + 0.5 * uniform(rng)
    fill_uniform(rng, child)
    pull, difference = (F, members[team[0]]), (F, members[team[one]], members[team[other]])
    binomial_crossover(batch, child, members[team[own]], 1.0, pull, difference)


@kernel
def pair_up(blend: Blend, batch: Batch) -> Indices:
    """Draw a move for each pair of children, and their parents. Scouts come after the members."""
    rng, size = batch.rng, len(blend.pool.members)
    chances, total, running = np.empty(len(blend.floors)), 1e-300, 0.0
    for move in range(len(chances)):
        chances[move] = blend.gains[move] / blend.uses[move] * (blend.floors[move] > 0)
        total += chances[move]
    share = min(1.0, 1 - FADING * (batch.progress - PULLED) / (1 - PULLED))
    for move in range(len(chances)):
        running += chances[move] / total + share * blend.floors[move]
        chances[move] = running
    parents = np.empty(len(batch.points), np.int64)
    for child in range(0, len(parents), 2):
        move = blend.moves[child] = blend.moves[child + 1] = roulette(chances, uniform(rng))
        is_scout = uniform(rng) < (SCOUTING if batch.progress < PULLED else LATE_SCOUTING)
        pool = blend.scouts if is_scout else blend.pool
        one, other = contest(pool, rng, 3), contest(pool, rng, 1)
        has_team = is_scout and blend.has_teams and blend.floors[NEAR_DE] > 0
        if has_team and uniform(rng) < TEAMWORK:
            blend.moves[child] = blend.moves[child + 1] = END_DE
        other = near_member(blend, pool, rng, one, one) if move == NEAR_SBX else other
        parents[child], parents[child + 1] = one + size * is_scout, other + size * is_scout
    return parents


@kernel
def ask(blend: Blend, batch: Batch) -> int:
    size, rng = len(blend.pool.members), batch.rng
    count = int(min(size, blend.unseen))
    if not blend.pool.has_started:
        first_members(blend.pool, batch)
        for i in range(count * blend.is_discrete):
            point = batch.points[i]
            blend.unseen -= call(blend.finish, blend.stepper, rng, point, point, steps.NONE)
        return count
    parents, both = pair_up(blend, batch), np.empty((2 * size, len(batch.lower)))
    copy(blend.pool.members, both)
    copy(blend.scouts.members, both[size:])
    make_children(blend.breeding, batch, both, parents, size)
    for child in range(count):
        move, point, parent = blend.moves[child], batch.points[child], both[parents[child]]
        if move >= ONE_AXIS:
            copy(parent, point)
        elif move == END_DE:
            refine_end(blend, batch, point)
        elif move == UNIFORM:
            mix(rng, parent, both[parents[child ^ 1]], point)
        elif move > NEAR_SBX:
            pool = blend.scouts if parents[child] >= size else blend.pool
            add_difference(blend, pool, batch, parents[child] % size, child)
        if move == ONE_AXIS or (NEAR_SBX < move < END_DE and uniform(rng) < MUTATED):
            step_along_axis(batch, point)
        if blend.is_discrete:
            step, kin = max(move - FIRST_STEP, steps.NONE), parent if move > NEAR_SBX else point
            blend.unseen -= call(blend.finish, blend.stepper, rng, kin, point, step)
    return count
