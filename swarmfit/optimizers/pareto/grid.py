"""The non-dominated points that lead a swarm, kept spread by a grid (Coello et al. 2004)."""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below, uniform
from swarmfit.compiled.sorting import order_of
from swarmfit.compiled.state import State
from swarmfit.compiled.vmath import power
from swarmfit.engine.contract import Batch, Task
from swarmfit.optimizers.operators.swarm import roulette
from swarmfit.optimizers.pareto.dominance import front_at, sort_fronts
from swarmfit.optimizers.pareto.pool import Pool, admit, extent, new_pool, survive


@dataclass
class GridOptions:
    pop_size: int = 100  # Also that of the repository.
    divisions: int = 30

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)
        self.divisions = whole("divisions", self.divisions, most=1000)


class Repository(State):
    pool: Pool
    divisions: int
    pressure: float  # A cell's chance to give a leader falls with this power of its count.
    leaders: Indices  # The rows of the pool that are in use,
    chances: Vector  # and the running sums of their chances.
    count: int = 0


def new_repository(task: Task, options: GridOptions, pressure: float) -> Repository:
    return Repository(
        pool=new_pool(task, options.pop_size),
        divisions=options.divisions,
        pressure=pressure,
        leaders=np.zeros(options.pop_size, np.int64),
        chances=np.zeros(options.pop_size),
    )


@kernel
def cells_of(repository: Repository, front: Indices) -> tuple[Indices, Indices]:
    """A number for each entry's cell, and how many entries each cell holds."""
    values, keys = repository.pool.values, np.zeros(len(front))
    for k in range(len(values) * (len(front) > 1)):
        low, high = extent(values[k], front)
        factor = (repository.divisions - 1) / (high - low) if high > low else 0.0
        for i, entry in enumerate(front):
            keys[i] += np.floor((values[k, entry] - low) * factor + 0.5) * math.log(k + math.pi)
    cells, counts, last = np.empty(len(front), np.int64), np.zeros(len(front), np.int64), 0
    for place, i in enumerate(order_of(keys)):
        cells[i] = cells[last] if place and keys[i] == keys[last] else place
        counts[cells[i]], last = counts[cells[i]] + 1, i
    return cells, counts


@kernel
def update(repository: Repository, batch: Batch) -> None:
    """Take in the batch, and make room in the most crowded cells."""
    pool = repository.pool
    admit(pool, batch)
    order = sort_fronts(pool.values, pool.violations, pool.ranks, 1)
    count = front_at(order, pool.ranks, 0)[1]
    cells, counts = cells_of(repository, order[:count])
    level = count
    while count > len(pool.members):
        fullest, start = 0, below(batch.rng, count)
        for step in range(count):
            i = start + step - count * (start + step >= count)
            if counts[cells[i]] > counts[cells[fullest]] or not step:
                fullest = i
            if counts[cells[i]] == level:
                break
        level, count = counts[cells[fullest]], count - 1
        counts[cells[fullest]] -= 1
        order[fullest], cells[fullest] = order[count], cells[count]
    survive(pool, batch, order[:count])
    repository.count, total = count, 0.0
    for i in range(count):
        total += power(float(counts[cells[i]]), -1 - repository.pressure)
        repository.leaders[i], repository.chances[i] = order[i], total


@kernel(inline=True, allocates=False)
def draw_leader(repository: Repository, rng: Stream) -> int:
    """A row of the pool's members."""
    chances = repository.chances[: repository.count]
    return repository.leaders[roulette(chances, uniform(rng))]
