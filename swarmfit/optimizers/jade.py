"""JADE: differential evolution towards one of the best, which learns its mean F and CR.

Zhang and Sanderson (2009), "JADE: adaptive differential evolution with optional external archive",
IEEE Transactions on Evolutionary Computation 13, 945-958.

Departures: a trial that ties with its parent replaces it. The population of 100 is cut where the
budget could not pay for 20 generations of it.

Weakness: it is greedy, and its one mean CR can fall to zero on a rotated, rugged function.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.checks import positive, real, whole
from swarmfit.compiled.arrays import Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, Batch, Optimizer, Task, better
from swarmfit.optimizers.operators import shade as operators
from swarmfit.optimizers.operators.shade import FINAL_SIZE, Shade


@dataclass
class JadeOptions:
    pop_size: int | None = None
    p: float = 0.05  # The share of the population that counts as the best.
    c: float = 0.1  # The rate of learning.
    archive_rate: float = 1.0

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, least=FINAL_SIZE)
        self.p, self.c = positive("p", self.p, most=1), real("c", self.c, 0, 1)
        self.archive_rate = real("archive_rate", self.archive_rate, 0, 10)


class Jade(State):
    shade: Shade  # With a memory of one cell.
    p: float
    c: float


def init(task: Task, options: JadeOptions) -> tuple[Jade, int]:
    size, mean = options.pop_size or task.affordable(100, least=10), np.full(1, 0.5)
    shade = operators.new_shade(task.population(size), options.archive_rate, mean, mean)
    return Jade(shade=shade, p=options.p, c=options.c), size


@kernel
def ask(jade: Jade, batch: Batch) -> int:
    if jade.shade.has_started:
        operators.draw_parameters(jade.shade, batch)
        operators.breed(jade.shade, batch, jade.p, 1.0, False)
    else:
        copy(jade.shade.members[: jade.shade.size], batch.points)
    return jade.shade.size


@kernel
def tell(jade: Jade, batch: Batch) -> int:
    shade, successes, CR, F, squares = jade.shade, 0, 0.0, 0.0, 0.0
    for i in range(shade.size if shade.has_started else 0):
        if better(batch, batch.scores[i], shade.scores[i]):
            successes, CR = successes + 1, CR + shade.CR[i]
            F, squares = F + shade.F[i], squares + shade.F[i] ** 2
    if successes:  # Eqs. 9 and 11
        shade.memory_CR[0] += jade.c * (CR / successes - shade.memory_CR[0])
        shade.memory_F[0] += jade.c * (squares / F - shade.memory_F[0])
    operators.select(shade, batch)
    operators.sort_members(shade, batch)
    return ITERATED


@kernel
def show(jade: Jade, batch: Batch, members: Matrix) -> int:
    return operators.show(jade.shade, batch, members)


JADE = Optimizer(JadeOptions, init, ask, tell, population=show)
