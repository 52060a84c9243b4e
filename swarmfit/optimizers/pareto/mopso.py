"""Multi-objective particle swarm optimization, MOPSO.

Coello, Pulido and Lechuga (2004), "Handling multiple objectives with particle swarm optimization",
IEEE Transactions on Evolutionary Computation 8, 256-279.

Each particle follows its own best point, and a leader from the emptier cells of the repository.

Departures, after Sierra and Coello (2005) and Nebro et al. (2009): the inertia and both pulls are
drawn anew for each move, speeds are limited to half of the box, and a share of the particles gets
polynomial mutation. The paper's fixed pulls of 1 stall far from the front in 30 dimensions.

Weakness: many local fronts trap it, and so do many objectives.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.checks import real
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.variation import polynomial_mutation
from swarmfit.optimizers.pareto import grid
from swarmfit.optimizers.pareto.grid import GridOptions, Repository, draw_leader
from swarmfit.optimizers.pareto.pool import Pool, admit, first_members, is_no_worse, replace_member

ETA = 20.0


@dataclass
class MopsoOptions(GridOptions):
    mutation_rate: float = 0.5  # Coordinates a particle.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mutation_rate = real("mutation_rate", self.mutation_rate, 0, 1)


class Flock(State):
    repository: Repository
    bests: Pool
    velocities: Matrix
    mutation_rate: float


def init(task: Task, options: MopsoOptions) -> tuple[Flock, int]:
    repository = grid.new_repository(task, options, pressure=1.0)
    flock = Flock(
        repository=repository,
        bests=repository.pool,
        velocities=np.zeros((options.pop_size, task.dim)),
        mutation_rate=options.mutation_rate / max(2, task.dim),
    )
    return flock, options.pop_size


@kernel
def ask(flock: Flock, batch: Batch) -> int:
    rng, lower, upper = batch.rng, batch.lower, batch.upper
    if not flock.bests.has_started:
        return first_members(flock.bests, batch)
    for i in range(len(batch.points)):  # The particles are the batch's points.
        x, v, best = batch.points[i], flock.velocities[i], flock.bests.members[i]
        leader = flock.repository.pool.members[draw_leader(flock.repository, rng)]
        w = 0.1 + 0.4 * uniform(rng)
        own, social = (1.5 + uniform(rng)) * uniform(rng), (1.5 + uniform(rng)) * uniform(rng)
        for j in range(len(x)):
            limit = 0.5 * (upper[j] - lower[j])
            speed = clip(
                w * v[j] + own * (best[j] - x[j]) + social * (leader[j] - x[j]), -limit, limit
            )
            moved = clip(x[j] + speed, lower[j], upper[j])
            v[j], x[j] = moved - x[j], moved
    polynomial_mutation(batch, flock.mutation_rate, ETA)
    return len(batch.points)


@kernel
def tell(flock: Flock, batch: Batch) -> int:
    bests, size = flock.bests, len(batch.points)
    admit(bests, batch)
    for i in range(size):
        is_open = not is_no_worse(bests, i, size + i) and uniform(batch.rng) < 0.5
        if is_open or is_no_worse(bests, size + i, i):
            replace_member(bests, batch, i, size + i)
    grid.update(flock.repository, batch)
    return ITERATED


MOPSO = Optimizer(MopsoOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True)
