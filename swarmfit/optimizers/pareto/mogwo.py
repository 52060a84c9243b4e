"""The multi-objective grey wolf optimizer, MOGWO.

Mirjalili, Saremi, Mirjalili and Coelho (2016), "Multi-objective grey wolf optimizer: a novel
algorithm for multi-criterion optimization", Expert Systems with Applications 47, 106-119.

Each wolf follows three leaders from the emptier cells of the repository.

Departures: room is made in the fullest cell, and not by roulette. A leader that is drawn twice for
one wolf is drawn once more, and may then stay.

Weakness: as in GWO, steps are in proportion to the leaders' distance from the origin. That flatters
it on ZDT, whose optimum lies there, and it converges slowly elsewhere.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.leaders import encircle
from swarmfit.optimizers.pareto import grid
from swarmfit.optimizers.pareto.grid import GridOptions, Repository, draw_leader
from swarmfit.optimizers.pareto.pool import first_members

PRESSURE = 4.0  # The paper's beta.


@dataclass
class MogwoOptions(GridOptions):
    divisions: int = 10


class Hunt(State):
    repository: Repository
    leaders: Matrix
    draws: Floats


def init(task: Task, options: MogwoOptions) -> tuple[Hunt, int]:
    hunt = Hunt(
        repository=grid.new_repository(task, options, PRESSURE),
        leaders=np.zeros((3, task.dim)),
        draws=np.zeros((6, task.dim), np.float32),
    )
    return hunt, options.pop_size


@kernel
def ask(hunt: Hunt, batch: Batch) -> int:
    repository, pool = hunt.repository, hunt.repository.pool
    if not pool.has_started:
        return first_members(pool, batch)
    for i in range(len(batch.points)):  # The wolves are the batch's points.
        last = before = -1
        for k in range(3):
            row = draw_leader(repository, batch.rng)
            if row in (last, before):
                row = draw_leader(repository, batch.rng)
            copy(pool.members[row], hunt.leaders[k])
            last, before = row, last
        encircle(batch, hunt.leaders, batch.points[i : i + 1], hunt.draws)
    return len(batch.points)


@kernel
def tell(hunt: Hunt, batch: Batch) -> int:
    grid.update(hunt.repository, batch)
    return ITERATED


MOGWO = Optimizer(MogwoOptions, init, ask, tell, objectives=SEVERAL, reads_outcomes=True)
