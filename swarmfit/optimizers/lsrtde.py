"""L-SRTDE: differential evolution in which the success rate sets F and the selection pressure.

Stanovov and Semenkin (2024), "Success rate-based adaptive differential evolution L-SRTDE for CEC
2024 competition", IEEE Congress on Evolutionary Computation. It follows the authors' code.

It has two populations: the newest successes, which trials replace in turn, and the best so far.

Departures: that code updates the newest after each trial; here it is after each `ROUND` of them.
The population of 20 a dimension is cut where the budget could not pay for 20 generations of it.

Weakness: it converges late, and is made for budgets of thousands of evaluations a dimension.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, fill_normal, fill_uniform, uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip, if_less
from swarmfit.compiled.vmath import log
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, ITERATED, Batch, Optimizer, Scores, Task, better
from swarmfit.optimizers.operators.shade import FINAL_SIZE, lehmer_mean
from swarmfit.optimizers.operators.swarm import merge
from swarmfit.optimizers.operators.variation import distinct_index

ROUND, MEMORY_SIZE, RANK_PRESSURE = 32, 5, 3.0


@dataclass
class LsrtdeOptions:
    pop_size: int | None = None  # At the start.

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, least=FINAL_SIZE)


class Fronts(State):
    size: int
    newest: Matrix
    newest_scores: Scores
    by_rank: Indices  # The newest, best first, as at the start of the generation.
    top: Matrix  # Best first.
    top_scores: Scores
    parents: Indices  # These two are of the round's trials.
    crossed: Vector  # The share of coordinates that it took from the mutant.
    draws: Floats
    winners: Matrix  # These four are of the generation's successes.
    winner_scores: Scores
    winner_CR: Vector
    gains: Vector
    memory_CR: Vector
    success_rate: float = 0.5
    successes: int = 0
    trials: int = -1  # Of this generation; -1 before the first.
    oldest: int = 0
    cell: int = 0


def init(task: Task, options: LsrtdeOptions) -> tuple[Fronts, int]:
    size = options.pop_size or task.affordable(20 * task.dim, least=20)
    return new_fronts(task.population(size)), size


def new_fronts(members: Matrix) -> Fronts:
    size, dim = members.shape
    scores, numbers = contract.unscored(size), np.zeros(size)
    return Fronts(
        size=size,
        newest=members,
        newest_scores=scores,
        by_rank=np.arange(size, dtype=np.int64),
        top=members,
        top_scores=scores,
        parents=np.zeros(ROUND, np.int64),
        crossed=np.zeros(ROUND),
        draws=np.zeros((2, dim), np.float32),
        winners=members,
        winner_scores=scores,
        winner_CR=numbers,
        gains=numbers,
        memory_CR=np.ones(MEMORY_SIZE),
    )


@kernel
def ask(fronts: Fronts, batch: Batch) -> int:
    rng, size, rate, draws = batch.rng, fronts.size, fronts.success_rate, fronts.draws
    if fronts.trials < 0:
        copy(fronts.newest, batch.points)
        return size
    count, dim = min(ROUND, size - fronts.trials), len(batch.lower)
    mean_F, elite = 0.4 + 0.25 * math.tanh(5 * rate), max(2, int(0.7 * size * math.exp(-7 * rate)))
    noise = np.empty((2, ROUND))
    fill_normal(rng, noise)
    for row in range(count):
        fronts.parents[row] = i = below(rng, size)
        pbest = r1 = distinct_index(rng, elite, i, i, i)
        while r1 == pbest:  # The chance of a rank falls exponentially.
            place = -log(1 - uniform(rng) * (1 - math.exp(-RANK_PRESSURE))) / RANK_PRESSURE
            r1 = fronts.by_rank[min(int(place * size), size - 1)]
        r2 = distinct_index(rng, size, pbest, r1, r1)
        F = mean_F + 0.02 * noise[0, row]
        CR = clip(fronts.memory_CR[below(rng, MEMORY_SIZE)] + 0.05 * noise[1, row], 0.0, 1.0)
        x, guide, one, other = (
            fronts.newest[i],
            fronts.top[pbest],
            fronts.newest[r1],
            fronts.top[r2],
        )
        fill_uniform(rng, draws)
        draws[0, below(rng, dim)], crossed, trial = -1.0, 0, batch.points[row]
        for j in range(dim):
            low, high = batch.lower[j], batch.upper[j]
            mutant = x[j] + F * (guide[j] - x[j] + one[j] - other[j])
            anywhere = low + draws[1, j] * (high - low)
            mutant = if_less(mutant, low, anywhere, if_less(high, mutant, anywhere, mutant))
            trial[j] = if_less(draws[0, j], CR, mutant, x[j])
            crossed += draws[0, j] < CR
        fronts.crossed[row] = crossed / dim
    return count


@kernel
def tell(fronts: Fronts, batch: Batch) -> int:
    newest, scores = fronts.newest, fronts.newest_scores
    if fronts.trials < 0:
        merge(batch, fronts.top, fronts.top_scores, batch.points[: batch.size], batch.scores)
        copy(fronts.top, newest)
        copy(fronts.top_scores, scores)
        fronts.trials = 0
        return ITERATED
    for row in range(batch.size):
        parent, won = fronts.parents[row], fronts.successes
        if not better(batch, scores[parent], batch.scores[row]):
            fronts.gains[won] = contract.gain(batch, scores[parent], batch.scores[row])
            fronts.winner_CR[won] = fronts.crossed[row]
            copy(batch.points[row], fronts.winners[won])
            copy(batch.points[row], newest[fronts.oldest])
            fronts.winner_scores[won] = scores[fronts.oldest] = batch.scores[row]
            fronts.successes, fronts.oldest = won + 1, (fronts.oldest + 1) % fronts.size
    fronts.trials += batch.size
    if fronts.trials < fronts.size:
        return CONTINUE
    learn(fronts)
    shrink(fronts, batch)
    fronts.trials = fronts.successes = 0
    return ITERATED


@kernel
def learn(fronts: Fronts) -> None:
    fronts.success_rate, largest = fronts.successes / fronts.size, 0.0
    for won in range(fronts.successes):
        largest = max(largest, fronts.gains[won])
    if fronts.successes:
        gains = fronts.gains[: fronts.successes]
        CR = lehmer_mean(fronts.winner_CR, gains, largest) if largest else 1.0
        fronts.memory_CR[fronts.cell] = 0.5 * (CR + fronts.memory_CR[fronts.cell])
        fronts.cell = (fronts.cell + 1) % MEMORY_SIZE


@kernel
def shrink(fronts: Fronts, batch: Batch) -> None:
    """Drop the worst of the newest as the budget goes, and let the successes into the top."""
    first, scores = len(fronts.newest), fronts.newest_scores
    size = max(FINAL_SIZE, min(fronts.size, int(first + (FINAL_SIZE - first) * batch.progress)))
    order, places = contract.rank(batch, scores[: fronts.size]), np.zeros(fronts.size, np.int64)
    for dropped in order[size:]:
        places[dropped] = -1
    kept = 0
    for i in range(fronts.size):
        if places[i] == 0:
            if kept < i:
                copy(fronts.newest[i], fronts.newest[kept])
            scores[kept], places[i], kept = scores[i], kept, kept + 1
    for place in range(size):
        fronts.by_rank[place] = places[order[place]]
    winners = fronts.winners[: fronts.successes]
    merge(batch, fronts.top[:size], fronts.top_scores, winners, fronts.winner_scores)
    fronts.size, fronts.oldest = size, fronts.oldest % size


@kernel
def show(fronts: Fronts, batch: Batch, members: Matrix) -> int:
    copy(fronts.newest[: fronts.size], members)
    return fronts.size


LSRTDE = Optimizer(LsrtdeOptions, init, ask, tell, population=show)
