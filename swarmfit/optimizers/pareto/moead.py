"""MOEA/D, which solves one weighted problem for each member, with its neighbours' help.

Zhang and Li (2007), "MOEA/D: a multiobjective evolutionary algorithm based on decomposition", IEEE
Transactions on Evolutionary Computation 11, 712-731, with the mating of Li and Zhang (2009).

The problems are Tchebycheff's, and beyond three objectives the penalty-based boundary intersection.

Departures: children are made in small batches, so that they can be evaluated together. Objectives
are scaled to the population's range in the later part of a run. Constraints follow Deb's rules.
The population is the largest lattice of weights within `pop_size`.

Weakness: weights that miss the front give copies of its edge, so it covers a broken, thin or
inverted front with few points.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import VECTOR_BITS, Floats, Indices, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import if_less, load_register, magnitude, square_root, store
from swarmfit.engine.contract import CONTINUE, ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.operators.swarm import fill_permutation
from swarmfit.optimizers.pareto.directions import directions, unit_lines
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    first_members,
    new_pool,
    replace_member,
    show_pool,
)

MOST_FOR_TCHEBYCHEFF, LEAST_WEIGHT, THETA = 3, 1e-3, 5.0
REGISTER = VECTOR_BITS // 64
UNSCALED = 0.3  # The share of the budget before scaling sets in, and until it is whole.


@dataclass
class MoeadOptions(GeneticOptions):
    crossover_rate: float = 1.0
    neighbours: int = 20
    delta: float = 0.9  # The chance that parents are neighbours.
    replacements: int = 20  # The most members that one child replaces.
    batch_size: int | None = None  # By default, a tenth of the population.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.neighbours = whole("neighbours", self.neighbours, least=2)
        self.delta = real("delta", self.delta, 0, 1)
        self.replacements = whole("replacements", self.replacements)
        if self.batch_size is not None:
            self.batch_size = whole("batch_size", self.batch_size)


class Subproblems(State):
    pool: Pool
    breeding: Breeding
    delta: float
    replacements: int
    batch_size: int
    near: Indices  # For each, its neighbours.
    weights: Floats  # By problem, objective and neighbour, in whole vectors.
    fits: Vector  # Each member's value in its own problem.
    turns: Indices  # The order in which they get a child.
    ideal: Vector
    factors: Vector
    scaled: Vector
    found: Vector
    turn: int = 0
    least_violation: float = math.inf


@lru_cache(maxsize=8)
def neighbourhoods(objectives: int, most: int, count: int) -> tuple[Indices, Floats]:
    from scipy.spatial import KDTree

    lattice = directions(objectives, most)
    near = KDTree(lattice).query(lattice, min(count, len(lattice)))[1].astype(np.int64)
    # Tchebycheff's weights are the inverse of a direction, for an optimum on that.
    is_few = objectives <= MOST_FOR_TCHEBYCHEFF
    weights = 1 / lattice.clip(LEAST_WEIGHT) if is_few else unit_lines(objectives, most).T
    return near, np.pad(weights[near].mT, [(0, 0), (0, 0), (0, -near.shape[1] % 8)])


def init(task: Task, options: MoeadOptions) -> tuple[Subproblems, int]:
    near, weights = neighbourhoods(task.objectives, options.pop_size, options.neighbours)
    size = len(near)
    batch_size = min(options.batch_size or 2 * math.ceil(size / 20), size)
    subproblems = Subproblems(
        pool=new_pool(task, size),
        breeding=Breeding(**breeding(task, options, batch_size)),
        delta=options.delta,
        replacements=options.replacements,
        batch_size=batch_size,
        near=near,
        weights=weights,
        fits=np.zeros(size),
        turns=np.arange(size),
        ideal=np.zeros(task.objectives),
        factors=np.ones(task.objectives),
        scaled=np.zeros(task.objectives),
        found=weights[0, 0],
    )
    return subproblems, size + size % 2


@kernel
def ask(own: Subproblems, batch: Batch) -> int:
    pool, rng, (size, neighbours) = own.pool, batch.rng, own.near.shape
    if not pool.has_started:
        return first_members(pool, batch)
    count = min(own.batch_size, size - own.turn)
    parents = np.empty(count + count % 2, np.int64)
    for child in range(len(parents)):  # The two children of a pair serve one problem.
        near = own.near[own.turns[own.turn + child - child % 2]]
        parents[child] = (
            near[below(rng, neighbours)] if uniform(rng) < own.delta else below(rng, size)
        )
    make_children(own.breeding, batch, pool.members, parents, count)
    return count


@kernel(allocates=False)
def fit_around(own: Subproblems, problem: int, entry: int, vectors: int) -> None:
    """Fill so many vectors of `found` with the entry's value in each neighbour's problem."""
    weights, scaled, length = own.weights[problem], own.scaled, 0.0
    for k in range(len(scaled)):
        scaled[k] = (own.pool.values[k, entry] - own.ideal[k]) * own.factors[k]
        length += scaled[k] ** 2
    stride = weights.shape[1] // REGISTER
    for vector in range(min(vectors, stride)):
        worst = along = load_register(weights, vector) * scaled[0]
        for k in range(1, len(scaled)):
            term = load_register(weights, k * stride + vector) * scaled[k]
            worst, along = if_less(worst, term, term, worst), along + term
        if len(scaled) > MOST_FOR_TCHEBYCHEFF:
            worst = along + THETA * square_root(magnitude(length - along * along))
        store(own.found, vector, worst)


@kernel(allocates=False)
def move_ideal(own: Subproblems, first: int, end: int) -> bool:
    """By those of these entries that have the least violation yet. Say whether it has moved."""
    pool, has_moved = own.pool, False
    for entry in range(first, end):
        is_nearer = pool.violations[entry] < own.least_violation
        own.least_violation = min(own.least_violation, pool.violations[entry])
        for k in range(len(own.ideal) * (pool.violations[entry] == own.least_violation < math.inf)):
            if is_nearer or pool.values[k, entry] < own.ideal[k]:
                own.ideal[k], has_moved = pool.values[k, entry], True
    return has_moved


@kernel(allocates=False)
def rescale(own: Subproblems, progress: float) -> None:
    """Gradually: a range that is scaled while it is still small would shrink to a point."""
    strength = min(max(0.0, (progress - UNSCALED) / UNSCALED), 1.0)
    for k in range(len(own.ideal)):
        span = 0.0
        for value in own.pool.values[k, : len(own.fits)]:
            span = max(span, value - own.ideal[k] if value < math.inf else 0.0)
        own.factors[k] = span**-strength if span > 1e-300 else own.factors[k]


@kernel(allocates=False)
def offer(own: Subproblems, batch: Batch, entry: int, problem: int) -> None:
    near = own.near[problem]
    pool, left, place = own.pool, own.replacements, below(batch.rng, len(near))
    violation = pool.violations[entry]
    fit_around(own, problem, entry, len(near))
    for _ in range(len(near)):
        place = place + 1 if place + 1 < len(near) else 0
        member = near[place]
        fit, theirs = own.found[place], pool.violations[member]
        if (violation < theirs) | ((violation == theirs) & (fit < own.fits[member])):
            replace_member(pool, batch, member, entry)
            own.fits[member], left = fit, left - 1
            if not left:
                return


@kernel(allocates=False)
def tell(own: Subproblems, batch: Batch) -> int:
    pool, size, is_first = own.pool, len(own.fits), not own.pool.has_started
    admit(pool, batch)
    for member in range(size * is_first):
        replace_member(pool, batch, member, size + member)
    has_moved = move_ideal(own, size, size + batch.size)
    if not own.turn:
        rescale(own, batch.progress)
    for member in range(size * (has_moved or not own.turn)):
        fit_around(own, member, member, 1)  # It is its own first neighbour.
        own.fits[member] = own.found[0]
    for child in range(0 if is_first else batch.size):
        offer(own, batch, size + child, own.turns[own.turn + child - child % 2])
    own.turn = (own.turn + batch.size) % size
    if own.turn:
        return CONTINUE
    fill_permutation(batch.rng, own.turns)
    return ITERATED


MOEAD = Optimizer(
    MoeadOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
