"""NSGA-III, which spreads its points along reference directions.

Deb and Jain (2014), "An evolutionary many-objective optimization algorithm using reference-point-
based nondominated sorting approach, part I", IEEE Transactions on Evolutionary Computation 18,
577-601, and part II for constraints. The scaling has the safeguards of Blank, Deb and Roy (2019).

There are as many directions as a lattice can have without passing `pop_size`.

Departures: parents win a tournament by dominance, much as in U-NSGA-III (Seada and Deb 2016). Two
genes of a child mutate and not one, but at most a tenth of them.

Weakness: directions that miss the front are wasted, so it covers a broken, thin or inverted front
with few points.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.linalg import add_scaled, cholesky, solve_lower, solve_upper
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, GeneticOptions, breeding
from swarmfit.optimizers.pareto.directions import nearest_lines, unit_lines
from swarmfit.optimizers.pareto.dominance import front_at
from swarmfit.optimizers.pareto.nsga2 import ask
from swarmfit.optimizers.pareto.pool import Pool, admit, new_pool, ranked, show_pool, survive

MUTATED_GENES, MOST_MUTATED = 2, 0.1  # For each child, and as a share of all.
OFF_AXIS = 1e3  # How much more an extreme point's other objectives count than its own.


@dataclass
class Nsga3Options(GeneticOptions):
    crossover_rate: float = 1.0
    eta_c: float = 30.0


class Niches(State):
    pool: Pool
    breeding: Breeding
    lines: Matrix  # The directions, of length 1, with a row for each objective.
    ideal: Vector
    spans: Vector
    extremes: Matrix  # The values of the point that lies nearest to each axis.


def init(task: Task, options: Nsga3Options) -> tuple[Niches, int]:
    size, count = options.pop_size, task.objectives
    if options.mutation_rate is None:
        options = replace(options, mutation_rate=min(MUTATED_GENES / task.dim, MOST_MUTATED))
    niches = Niches(
        pool=new_pool(task, size),
        breeding=Breeding(**breeding(task, options)),
        lines=unit_lines(count, size),
        ideal=np.full(count, math.inf),
        spans=np.zeros(count),
        extremes=np.full((count, count), math.inf),
    )
    return niches, size + size % 2


@kernel(allocates=False)
def off_axis(niches: Niches, values: Vector, axis: int) -> float:
    """The achievement function that is least for the axis's extreme point."""
    worst = 0.0
    for k in range(len(values)):
        scaled = (values[k] - niches.ideal[k]) / niches.spans[k]
        worst = max(worst, scaled if k == axis else OFF_AXIS * scaled)
    return worst


@kernel
def normalize(niches: Niches, entries: Indices) -> None:
    """Algorithm 2: scale by the intercepts of the plane through the extreme points."""
    pool, ideal, spans, count = niches.pool, niches.ideal, niches.spans, len(niches.ideal)
    widest, point = np.zeros(count), np.empty(count)
    for k in range(count):
        spans[k] = 0.0
        for entry in entries:
            ideal[k] = min(ideal[k], pool.values[k, entry])
        for entry in entries:
            widest[k] = max(widest[k], pool.values[k, entry] - ideal[k])
            spans[k] = spans[k] if pool.ranks[entry] else widest[k]
        spans[k] = spans[k] or widest[k] or 1.0
    least = np.empty(count)
    for axis in range(count):
        least[axis] = off_axis(niches, niches.extremes[axis], axis)
    for entry in entries:
        for k in range(count):
            point[k] = pool.values[k, entry]
        for axis in range(count * (pool.ranks[entry] == 0)):
            distance = off_axis(niches, point, axis)
            if distance < least[axis]:
                least[axis] = distance
                for k in range(count):
                    niches.extremes[axis, k] = point[k]
    gram, upper, slopes = np.zeros((count, count)), np.zeros((count, count)), np.zeros(count)
    for extreme in niches.extremes:
        for k in range(count):
            point[k] = (extreme[k] - ideal[k]) / spans[k]
        for k in range(count):
            add_scaled(gram[k], point[k], point)
        add_scaled(slopes, 1.0, point)
    is_sound = cholesky(gram, upper, point)
    solve_lower(upper, slopes)
    solve_upper(upper, slopes)
    for k in range(count):
        is_sound &= (upper[k, k] > 1e-6 * math.sqrt(gram[k, k])) & (0 < slopes[k] < 1e6)
    for k in range(count * is_sound):
        spans[k] = min(spans[k] / slopes[k], widest[k]) or spans[k]


@kernel
def associate(niches: Niches, entries: Indices) -> tuple[Indices, Vector]:
    """Algorithm 3: each entry's nearest line, and its squared distance from that."""
    lines, count = niches.lines, len(entries)
    scaled, lengths = np.empty((len(lines), count)), np.zeros(count)
    for k in range(len(lines)):
        for i in range(count):
            scaled[k, i] = (niches.pool.values[k, entries[i]] - niches.ideal[k]) / niches.spans[k]
            lengths[i] += scaled[k, i] ** 2
    nearest, longest = nearest_lines(lines, scaled)
    for i in range(count):
        lengths[i] -= longest[i] ** 2
    return nearest, lengths


@kernel
def fill_niches(niches: Niches, batch: Batch, entries: Indices, start: int) -> None:
    """Algorithm 4: put those from `start` on in the order in which niches would take them."""
    nearest, distances = associate(niches, entries)
    levels = np.zeros(niches.lines.shape[1], np.int64)
    closest = np.full(len(levels), -1)
    for i in range(start):
        levels[nearest[i]] += 1
    for i in range(start, len(entries)):
        line = nearest[i]
        if not levels[line] and (closest[line] < 0 or distances[i] < distances[closest[line]]):
            closest[line] = i
    # An entry's turn is the number that its niche holds by then. Chance settles the rest.
    shuffled, turns = np.empty(len(entries) - start, np.int64), np.empty(len(entries), np.int64)
    for place in range(len(shuffled)):
        other = below(batch.rng, place + 1)
        shuffled[place] = shuffled[other]
        shuffled[other] = start + place
    starts, before = np.zeros(len(entries) + 3, np.int64), entries.copy()
    for one in shuffled:
        line = nearest[one]
        turns[one] = 0 if closest[line] == one else levels[line] + (closest[line] >= 0)
        levels[line] += closest[line] != one
        starts[turns[one] + 1] += 1
    for turn in range(len(entries)):
        starts[turn + 1] += starts[turn]
    for one in shuffled:
        entries[start + starts[turns[one]]] = before[one]
        starts[turns[one]] += 1


@kernel
def tell(niches: Niches, batch: Batch) -> int:
    pool, size = niches.pool, len(niches.pool.members)
    admit(pool, batch)
    order = ranked(pool)
    start, end = front_at(order, pool.ranks, size - 1)
    if end > size:
        normalize(niches, order[:end])
        fill_niches(niches, batch, order[:end], start)
    survive(pool, batch, order[:size])
    return ITERATED


NSGA3 = Optimizer(
    Nsga3Options, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
