"""Real-coded genetic algorithm.

Binary tournaments, the simulated binary crossover of Deb and Agrawal (1995) and the polynomial
mutation of Deb and Goyal (1996), both in their bounded forms. The defaults are those of Deb et
al. (2002). The best of parents and children survive; with ``survival="children"`` the children
do, except that the two best parents replace the two worst of them.

Flags and choices get uniform crossover and a fresh draw, and orders get order crossover (Davis
1985) and a reversal, an insertion or a swap.

Weakness: its operators work on one coordinate at a time, so it is slow where variables
interact, and it refines a solution slowly.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.checks import choose
from swarmfit.compiled.arrays import Indices, Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.engine.contract import ITERATED, Batch, Optimizer, Scores, Task, rank, unscored
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding, make_children
from swarmfit.optimizers.operators.variation import tournament

ELITES = 2


@dataclass
class GaOptions(GeneticOptions):
    survival: str = "best"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keeps_parents = choose("survival", self.survival, {"best": True, "children": False})


class Generation(Breeding):
    keeps_parents: bool
    genomes: Matrix
    rows: Indices  # The rows of `genomes`, best first.
    scores: Scores  # The parents', in that order, and then the children's.
    has_started: bool = False


def init(task: Task, options: GaOptions) -> tuple[Generation, int]:
    size = options.pop_size
    population = Generation(
        **breeding(task, options),
        keeps_parents=options.keeps_parents,
        genomes=task.population(size),
        rows=np.arange(size, dtype=np.int64),
        scores=unscored(2 * size),
    )
    return population, size + size % 2


@kernel
def ask(population: Generation, batch: Batch) -> int:
    size = len(population.rows)
    if not population.has_started:
        copy(population.genomes, batch.points)
        return size
    parents = np.empty(len(batch.points), np.int64)
    for child in range(len(parents)):
        parents[child] = population.rows[tournament(batch.rng, size)]
    make_children(population, batch, population.genomes, parents, size)
    return size


@kernel
def tell(population: Generation, batch: Batch) -> int:
    size, rows, scores = len(population.rows), population.rows, population.scores
    copy(batch.scores[:size], scores[size:])
    # Places below `size` are parents, and the others are children.
    order = rank(batch, scores)
    kept = size if population.keeps_parents else min(ELITES, size - 1)
    parents_left = kept if population.has_started else 0
    children_left = size if population.keeps_parents else size - parents_left
    survivors, is_free, count = np.empty(size, np.int64), np.ones(size, np.bool_), 0
    for place in order:
        if count < size and (parents_left if place < size else children_left):
            survivors[count] = place
            count += 1
            if place < size:
                parents_left -= 1
                is_free[rows[place]] = False
            else:
                children_left -= 1

    old_rows, old_scores, free = rows.copy(), scores.copy(), 0
    for new, place in enumerate(survivors):
        scores[new] = old_scores[place]
        if place < size:
            rows[new] = old_rows[place]
            continue
        while not is_free[free]:
            free += 1
        rows[new], is_free[free] = free, False
        copy(batch.points[place - size], population.genomes[free])
    population.has_started = True
    return ITERATED


@kernel
def show(population: Generation, batch: Batch, members: Matrix) -> int:
    copy(population.genomes, members[: len(population.rows)])
    return len(population.rows)


GA = Optimizer(GaOptions, init, ask, tell, population=show, reads_kinds=True)
