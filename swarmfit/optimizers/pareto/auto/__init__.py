"""What `auto` runs for several objectives.

Two populations select from the same children. The first keeps the best fronts, thinned in the same
way as the result. The second, the *scouts*, keeps the best point in each sector of the objective
space, dominated or not, so that a slowly converging part of the front is not lost. The scouts
ignore the constraints at first, to cross infeasible regions, and are then pulled back (Fan et al.
2019; Tian et al. 2021). Late in the run they form one team for each objective, to extend the
front's ends, which have few neighbours to learn from.

Each kind of move makes children in proportion to how much its recent children have improved the
front. Objectives and constraints are scaled by the values that the run has seen.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.sorting import order_of
from swarmfit.engine.contract import CONVERGED, ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.engine.fronts import archive
from swarmfit.optimizers.auto.portfolio import AutoOptions
from swarmfit.optimizers.pareto.auto.children import PULLED, PUSHED, Blend, ask, new_blend
from swarmfit.optimizers.pareto.directions import nearest_lines
from swarmfit.optimizers.pareto.dominance import front_at
from swarmfit.optimizers.pareto.pool import Pool, admit, extent, ranked, show_pool, survive

LEAST_SIZE, MOST_SIZE = 12, 300
LAST_SLACK = 1e-4  # Once the scouts are pulled back, as a share of their violation before.
MOST_TEAMS = 3  # With more objectives, a whole face of the front is best at each.
MEMORY = 0.9  # The share of a move's record that lasts for another generation.


def init(task: Task, options: AutoOptions) -> tuple[Blend, int]:
    usual = math.sqrt(task.budget) * (0.65 if task.constraints else 0.5)
    size = options.pop_size or task.affordable(min(round(usual), MOST_SIZE), LEAST_SIZE)
    size = options.pop_size or max(size + size % 2, LEAST_SIZE)
    return new_blend(task, size), size + size % 2


@kernel(allocates=False)
def weigh_violations(blend: Blend, batch: Batch) -> None:
    """Scale each constraint by its largest violation in the first batch that broke it."""
    pool, sizes = blend.pool, blend.constraint_sizes
    for j in range(len(sizes)):
        for i in range(batch.size * (sizes[j] == 0)):
            excess = batch.outcomes[i, len(pool.values) + j]
            sizes[j] = excess if sizes[j] < excess < math.inf else sizes[j]
    for i in range(batch.size):
        entry, total = len(pool.members) + i, 1e-300
        if 0 < pool.violations[entry] < math.inf:
            for j in range(len(sizes)):
                excess = batch.outcomes[i, len(pool.values) + j]
                total += excess / sizes[j] if excess > 0 else 0.0
            pool.violations[entry] = blend.scouts.violations[entry] = total


@kernel
def entries_within(pool: Pool, end: int, violation: float) -> Indices:
    """Of the first so many, those that have values and no more violation."""
    entries, count = np.empty(end, np.int64), 0
    for entry in range(end):
        entries[count] = entry
        count += (pool.violations[entry] <= violation) & (pool.violations[entry] < math.inf)
    return entries[:count]


@kernel
def fill_sieve(blend: Blend, entries: Indices) -> None:
    """Each entry's number stands in for its point."""
    label, values = np.empty(1), np.empty(len(blend.pool.values))
    archive.clear(blend.sieve)
    for entry in entries:
        for k in range(len(values)):
            label[0], values[k] = entry, blend.pool.values[k, entry]
        archive.offer(blend.sieve, label, values)
    archive.rescale(blend.sieve)


@kernel
def choose_members(blend: Blend) -> Indices:
    order, size = ranked(blend.pool), len(blend.pool.members)
    start, end = front_at(order, blend.pool.ranks, size - 1)
    if end > size:
        fill_sieve(blend, order[start:end])
        archive.thin(blend.sieve, size - start)
        for i in range(blend.sieve.count):
            order[start + i] = int(blend.sieve.points[i, 0])
    copy(blend.pool.violations, blend.pool.standing)
    return order[:size]


@kernel
def choose_scouts(blend: Blend, slack: float) -> Indices:
    """The best of each sector, then the second best, and so on."""
    scouts, size = blend.scouts, len(blend.scouts.members)
    entries, members = (
        entries_within(scouts, 2 * size, math.inf),
        entries_within(scouts, size, math.inf),
    )
    scaled = np.empty((len(scouts.values), len(entries)))
    for k in range(len(scaled)):
        low, high = extent(scouts.values[k], entries)
        high = extent(scouts.values[k], members)[1] if len(members) else high
        for i, entry in enumerate(entries):
            scaled[k, i] = (scouts.values[k, entry] - low) / (high - low if high > low else 1.0)
    sectors, keys = nearest_lines(blend.lines, scaled)
    for i, entry in enumerate(entries):
        violation = scouts.violations[entry]
        keys[i] = violation if violation > slack else -1 / (1 + keys[i])
    levels, turns = np.zeros(blend.lines.shape[1]), scouts.standing
    for entry in range(2 * size):
        turns[entry] = math.inf
    for place, i in enumerate(order_of(keys)):
        turns[entries[i]] = levels[sectors[i]] + place / len(keys)
        levels[sectors[i]] += 1
    return order_of(turns)[:size]


@kernel
def form_teams(blend: Blend, batch: Batch) -> None:
    """The scouts become the best points in each objective, which push the front's ends out."""
    scouts, size = blend.scouts, len(blend.scouts.members)
    if not blend.has_teams:
        copy(blend.pool.members, scouts.members)
        copy(blend.pool.values, scouts.values)
        copy(blend.pool.violations, scouts.violations)
        blend.has_teams = True
    keys, turns = np.empty(2 * size), scouts.standing
    for entry in range(2 * size):
        turns[entry] = math.inf
    for k in range(len(blend.teams)):
        for entry in range(2 * size):
            keys[entry] = scouts.values[k, entry] if scouts.violations[entry] == 0 else math.inf
        order = order_of(keys)
        copy(order[: blend.teams.shape[1]], blend.teams[k])
        for place, entry in enumerate(order):
            turns[entry] = min(turns[entry], place)
    chosen, places = order_of(turns)[:size], np.zeros(2 * size, np.int64)
    before = chosen.copy()
    survive(scouts, batch, chosen)
    for i in range(size):
        places[before[i]] = chosen[i]
    for k in range(len(blend.teams)):
        for i in range(blend.teams.shape[1]):
            blend.teams[k, i] = places[blend.teams[k, i]]


@kernel(allocates=False)
def scouts_slack(blend: Blend, progress: float) -> float:
    """The violation that they count as none."""
    if progress < PUSHED and blend.first_slack:
        return math.inf
    if blend.first_slack < 0:
        blend.first_slack = 0.0
        for violation in blend.scouts.violations[: len(blend.scouts.members)]:
            blend.first_slack = max(blend.first_slack, violation if violation < math.inf else 0.0)
    return blend.first_slack * LAST_SLACK ** ((progress - PUSHED) / (PULLED - PUSHED))


@kernel
def reward_moves(blend: Blend, chosen: Indices, children: int) -> None:
    """A child that stays earns its lead over the old front, or 1 while most are infeasible."""
    pool, size = blend.pool, len(blend.pool.members)
    feasible = entries_within(pool, size, 0.0)
    fill_sieve(blend, feasible)
    gains: Vector = np.zeros(len(blend.gains))
    values, total = np.empty(len(pool.values)), 1e-300
    for entry in chosen:
        if entry < size or pool.violations[entry] == math.inf:
            continue
        for k in range(len(values)):
            values[k] = pool.values[k, entry]
        lead = archive.compare(blend.sieve, values)[0] if len(feasible) > size // 2 else 1.0
        gain = math.sqrt(min(lead, 1.0))
        gains[blend.moves[entry - size]] += gain
        total += gain
    for move in range(len(gains)):
        blend.gains[move] = MEMORY * blend.gains[move] + gains[move] / total
        blend.uses[move] = MEMORY * blend.uses[move] + 1e-3
    for child in range(children):
        blend.uses[blend.moves[child]] += 1 / children


@kernel
def tell(blend: Blend, batch: Batch) -> int:
    has_started = blend.pool.has_started
    admit(blend.pool, batch)
    admit(blend.scouts, batch)
    weigh_violations(blend, batch)
    chosen = choose_members(blend)
    # While any member is dominated, the front as a whole has more to gain than its ends.
    is_settled = batch.progress >= PULLED and not blend.pool.ranks[chosen[-1]]
    if blend.has_teams or (is_settled and len(blend.teams) <= MOST_TEAMS):
        form_teams(blend, batch)
    else:
        survive(blend.scouts, batch, choose_scouts(blend, scouts_slack(blend, batch.progress)))
    if has_started:
        reward_moves(blend, chosen, batch.size)
    survive(blend.pool, batch, chosen)
    return CONVERGED if blend.unseen < 1 else ITERATED


AUTO = Optimizer(
    AutoOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
