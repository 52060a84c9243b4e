"""MOEA/D, which solves one weighted problem for each member, with its neighbours' help.

Zhang and Li (2007), "MOEA/D: a multiobjective evolutionary algorithm based on decomposition", IEEE
Transactions on Evolutionary Computation 11, 712-731, with the mating of Li and Zhang (2009).

Departures: a generation's children are made at once, so that they can be evaluated together.
Objectives are scaled to the population's range. Constraints follow Deb's rules. The population is
the largest lattice of weights within `pop_size`.

Weakness: weights that miss the front give copies of its edge, so it covers a broken, thin or
inverted front with few points.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.pareto.directions import directions
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    first_members,
    new_pool,
    replace_member,
    show_pool,
)

LEAST_WEIGHT = 1e-3


@dataclass
class MoeadOptions(GeneticOptions):
    crossover_rate: float = 1.0
    neighbours: int = 20
    delta: float = 0.9  # The chance that parents are neighbours.
    replacements: int = 2  # The most members that one child replaces.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.neighbours = whole("neighbours", self.neighbours, least=2)
        self.delta = real("delta", self.delta, 0, 1)
        self.replacements = whole("replacements", self.replacements)


class Subproblems(State):
    pool: Pool
    breeding: Breeding
    delta: float
    replacements: int
    weights: Matrix  # The inverse of a direction, so that the optimum lies on it.
    near: Indices  # For each, its neighbours.
    ideal: Vector


@lru_cache(maxsize=8)
def neighbourhoods(objectives: int, size: int, count: int) -> Indices:
    from scipy.spatial import KDTree

    weights = directions(objectives, size)
    return KDTree(weights).query(weights, min(count, len(weights)))[1].astype(np.int64)


def init(task: Task, options: MoeadOptions) -> tuple[Subproblems, int]:
    lattice = directions(task.objectives, options.pop_size)
    subproblems = Subproblems(
        pool=new_pool(replace(task, starts=task.starts[: len(lattice)]), len(lattice)),
        breeding=Breeding(**breeding(task, options)),
        delta=options.delta,
        replacements=options.replacements,
        weights=1 / lattice.clip(LEAST_WEIGHT),
        near=neighbourhoods(task.objectives, options.pop_size, options.neighbours),
        ideal=np.full(task.objectives, math.inf),
    )
    return subproblems, len(lattice) + len(lattice) % 2


@kernel
def ask(own: Subproblems, batch: Batch) -> int:
    pool, rng, (size, count) = own.pool, batch.rng, own.near.shape
    if not pool.has_started:
        return first_members(pool, batch)
    parents = np.empty(len(batch.points), np.int64)
    for child in range(len(parents)):
        is_local = uniform(rng) < own.delta
        parents[child] = own.near[child % size, below(rng, count)] if is_local else below(rng, size)
    make_children(own.breeding, batch, pool.members, parents, size)
    return size


@kernel(inline=True, allocates=False)
def tchebycheff(weights: Vector, scaled: Vector) -> float:
    worst = 0.0
    for k in range(len(scaled)):
        worst = max(worst, weights[k] * scaled[k])
    return worst


@kernel
def scaled_values(own: Subproblems) -> Matrix:
    """A row for each entry."""
    pool, size = own.pool, len(own.near)
    scaled, least = np.empty((2 * size, len(own.ideal))), math.inf
    for entry in range(2 * size):
        least = min(least, pool.violations[entry])
    for k in range(len(own.ideal)):
        values, low, high = pool.values[k], math.inf if least else own.ideal[k], -math.inf
        for entry in range(2 * size):
            low = min(low, values[entry] if pool.violations[entry] == least else low)
        for member in range(size):
            high = max(high, values[member] if values[member] < math.inf else high)
        own.ideal[k], factor = math.inf if least else low, 1 / (high - low) if high > low else 1.0
        for entry in range(2 * size):
            scaled[entry, k] = (values[entry] - low) * factor
    return scaled


@kernel
def tell(own: Subproblems, batch: Batch) -> int:
    pool, (size, count), is_first = own.pool, own.near.shape, not own.pool.has_started
    admit(pool, batch)
    for member in range(size * is_first):
        replace_member(pool, batch, member, size + member)
    scaled, fits, heirs = scaled_values(own), np.empty(size), np.arange(size)
    for member in range(size):
        fits[member] = tchebycheff(own.weights[member], scaled[member])
    for child in range(size, 2 * size):
        violation, left, place = pool.violations[child], own.replacements, below(batch.rng, count)
        for _ in range(count):
            place = place + 1 if place + 1 < count else 0
            member = own.near[child - size, place]
            fit, theirs = tchebycheff(own.weights[member], scaled[child]), pool.violations[member]
            if (violation < theirs) | ((violation == theirs) & (fit < fits[member])):
                heirs[member], fits[member], pool.violations[member] = child, fit, violation
                left -= 1
                if not left:
                    break
    for member in range(size):
        if heirs[member] != member:
            replace_member(pool, batch, member, heirs[member])
    return ITERATED


MOEAD = Optimizer(
    MoeadOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
