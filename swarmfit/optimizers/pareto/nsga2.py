"""The non-dominated sorting genetic algorithm, NSGA-II.

Deb, Pratap, Agarwal and Meyarivan (2002), "A fast and elitist multiobjective genetic algorithm:
NSGA-II", IEEE Transactions on Evolutionary Computation 6, 182-197.

Tournaments go by dominance, as in the authors' code.

Departures: a point with the same values as another falls into the next front. Every pair is
crossed, and not 90% of them, so that few evaluations go to copies.

Weakness: beyond three objectives nearly all points are non-dominated, and the crowding distance
then favours those that are farthest behind.
"""

from dataclasses import dataclass

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    first_members,
    keep_least_crowded,
    new_pool,
    show_pool,
    tournaments,
)


@dataclass
class Nsga2Options(GeneticOptions):
    crossover_rate: float = 1.0


class Family(State):
    pool: Pool
    breeding: Breeding


def init(task: Task, options: Nsga2Options) -> tuple[Family, int]:
    size = options.pop_size
    family = Family(pool=new_pool(task, size), breeding=Breeding(**breeding(task, options)))
    return family, size + size % 2


@kernel
def ask(family: Family, batch: Batch) -> int:
    pool = family.pool
    if not pool.has_started:
        return first_members(pool, batch)
    parents = tournaments(pool, batch.rng, len(batch.points))
    make_children(family.breeding, batch, pool.members, parents, len(pool.members))
    return len(pool.members)


@kernel
def tell(family: Family, batch: Batch) -> int:
    admit(family.pool, batch)
    keep_least_crowded(family.pool, batch)
    return ITERATED


NSGA2 = Optimizer(
    Nsga2Options, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
