"""Generalized differential evolution, GDE3.

Kukkonen and Lampinen (2005), "GDE3: the third evolution step of generalized differential
evolution", IEEE Congress on Evolutionary Computation, 443-450.

A trial and its parent both stay unless one dominates, and NSGA-II's survival then cuts the
population back. Unless it is given, F is drawn from 0 to 1 for each trial. A coordinate that
would leave the box stops at its bound, where the best trade-offs often lie.

Weakness: that of NSGA-II beyond three objectives. Where variables interact, raise CR to 0.9.
"""

import math
from dataclasses import dataclass

from swarmfit.checks import positive, real, whole
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, fill_uniform, uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import if_less
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.variation import distinct_index
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    first_members,
    is_no_worse,
    keep_least_crowded,
    new_pool,
    show_pool,
)


@dataclass
class Gde3Options:
    pop_size: int = 100
    F: float | None = None
    CR: float = 0.3

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=4)
        if self.F is not None:
            self.F = positive("F", self.F, most=2)
        self.CR = real("CR", self.CR, 0, 1)


class Differences(State):
    pool: Pool
    F: float  # 0 if it is drawn.
    CR: float


def init(task: Task, options: Gde3Options) -> tuple[Differences, int]:
    pool = new_pool(task, options.pop_size)
    return Differences(pool=pool, F=options.F or 0.0, CR=options.CR), options.pop_size


@kernel
def ask(own: Differences, batch: Batch) -> int:
    members, rng, size = own.pool.members, batch.rng, len(own.pool.members)
    if not own.pool.has_started:
        return first_members(own.pool, batch)
    fill_uniform(rng, batch.points)
    for i in range(size):
        r1 = distinct_index(rng, size, i, i, i)
        r2 = distinct_index(rng, size, i, r1, r1)
        base, trial = members[distinct_index(rng, size, i, r1, r2)], batch.points[i]
        F, trial[below(rng, len(trial))] = own.F or uniform(rng), -1.0
        for j in range(len(trial)):
            mutant = base[j] + F * (members[r1, j] - members[r2, j])
            trial[j] = if_less(trial[j], own.CR, mutant, members[i, j])
    return size


@kernel
def tell(own: Differences, batch: Batch) -> int:
    pool, size = own.pool, len(own.pool.members)
    admit(pool, batch)
    for parent in range(size):
        if is_no_worse(pool, size + parent, parent):
            pool.violations[parent] = math.inf
        elif is_no_worse(pool, parent, size + parent):
            pool.violations[size + parent] = math.inf
    keep_least_crowded(pool, batch)
    return ITERATED


GDE3 = Optimizer(
    Gde3Options, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
