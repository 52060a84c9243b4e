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

from swarmfit.checks import choose, real, whole
from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import DRAWN_AHEAD, uniform
from swarmfit.compiled.routine import VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, Batch, Optimizer, Scores, Task, rank, unscored
from swarmfit.optimizers.discrete import crossover
from swarmfit.optimizers.operators.variation import polynomial_mutation, sbx_crossover, tournament

ELITES = 2


@dataclass
class GaOptions:
    pop_size: int = 100
    crossover_rate: float = 0.9  # For each pair.
    mutation_rate: float | None = None  # For each gene; by default, one gene a child.
    eta_c: float = 20.0
    eta_m: float = 20.0
    survival: str = "best"

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)
        self.crossover_rate = real("crossover_rate", self.crossover_rate, 0, 1)
        if self.mutation_rate is not None:
            self.mutation_rate = real("mutation_rate", self.mutation_rate, 0, 1)
        self.eta_c, self.eta_m = real("eta_c", self.eta_c, 0), real("eta_m", self.eta_m, 0)
        self.keeps_parents = choose("survival", self.survival, {"best": True, "children": False})


class Generation(State):
    crossover_rate: float
    mutation_rate: float
    eta_c: float
    eta_m: float
    keeps_parents: bool
    genomes: Matrix
    rows: Indices  # The rows of `genomes`, best first.
    scores: Scores  # The parents', in that order, and then the children's.
    spreads: Vector
    coins: Floats
    recombine: Routine  # Compiled only where there are such variables.
    has_discrete: bool
    has_started: bool = False


def init(task: Task, options: GaOptions) -> tuple[Generation, int]:
    size = options.pop_size
    genes = task.dim * max(1, min(size // 2, DRAWN_AHEAD // task.dim))
    layout = crossover.discrete_layout(task) if task.kinds.any() else None
    signature = signature_of(None, task.rng, VECTOR, VECTOR, VECTOR, 0.0)
    population = Generation(
        recombine=Routine(layout and crossover.recombine, signature, layout),
        has_discrete=layout is not None,
        crossover_rate=options.crossover_rate,
        mutation_rate=1 / task.dim if options.mutation_rate is None else options.mutation_rate,
        eta_c=options.eta_c,
        eta_m=options.eta_m,
        keeps_parents=options.keeps_parents,
        genomes=task.population(size),
        rows=np.arange(size, dtype=np.int64),
        scores=unscored(2 * size),
        spreads=np.zeros(genes),
        coins=np.zeros(genes, np.float32),
    )
    return population, size + size % 2


@kernel
def ask(population: Generation, batch: Batch) -> int:
    size, rng = len(population.rows), batch.rng
    if not population.has_started:
        copy(population.genomes, batch.points)
        return size
    parents = np.empty(len(batch.points), np.int64)
    for child in range(len(batch.points)):
        parents[child] = population.rows[tournament(rng, size)]
        copy(population.genomes[parents[child]], batch.points[child])
    sbx_crossover(
        batch, population.crossover_rate, population.eta_c, population.spreads, population.coins
    )
    polynomial_mutation(batch, population.mutation_rate, population.eta_m)
    for child in range(size * population.has_discrete):
        mate = child ^ (uniform(rng) < population.crossover_rate)
        one, other = population.genomes[parents[child]], population.genomes[parents[mate]]
        call(population.recombine, rng, one, other, batch.points[child], population.mutation_rate)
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
