"""The non-dominated sorting genetic algorithm, NSGA-II.

Deb, Pratap, Agarwal and Meyarivan (2002), "A fast and elitist multiobjective genetic algorithm:
NSGA-II", IEEE Transactions on Evolutionary Computation 6, 182-197.

Departure: a point with the same values as another falls into the next front.

Weakness: beyond three objectives nearly all points are non-dominated, and the crowding distance
then favours those that are farthest behind.
"""

import numpy as np

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    contest,
    first_members,
    keep_least_crowded,
    new_pool,
    show_pool,
)


class Family(State):
    pool: Pool
    breeding: Breeding


def init(task: Task, options: GeneticOptions) -> tuple[Family, int]:
    size = options.pop_size
    family = Family(pool=new_pool(task, size), breeding=Breeding(**breeding(task, options)))
    return family, size + size % 2


@kernel
def ask(family: Family, batch: Batch) -> int:
    pool = family.pool
    if not pool.has_started:
        return first_members(pool, batch)
    parents = np.empty(len(batch.points), np.int64)
    for child in range(len(parents)):
        parents[child] = contest(pool, batch.rng)
    make_children(family.breeding, batch, pool.members, parents, len(pool.members))
    return len(pool.members)


@kernel
def tell(family: Family, batch: Batch) -> int:
    admit(family.pool, batch)
    keep_least_crowded(family.pool, batch)
    return ITERATED


NSGA2 = Optimizer(
    GeneticOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
