"""Sparrow search algorithm; not the salp swarm, which shares its initials.

Xue and Shen (2020), "A novel swarm intelligence optimization approach: sparrow search
algorithm", Systems Science & Control Engineering 8, 22-34.

An iteration is two rounds: the producers, then the followers and the scouts, since followers
go to the best of the producers' new points. Every move starts from the sparrow's own best point,
and a scout's move replaces its other one.

Departures: the scouts are a share of the flock, where the circulated code has 20. The worst
sparrow is judged by its best point, not by its latest. Under constraints, the lead of the best
sparrow over the worst is `gain`.

Weakness: it is drawn to the origin and to the diagonal, and many of its steps ignore the width
of the box.
"""

from dataclasses import dataclass

import numpy as np

import swarmfit as sf
from swarmfit.checks import real, whole

START, PRODUCING, FOLLOWING = range(3)


@dataclass
class Options:
    pop_size: int = 30
    producers: float = 0.2  # PD and SD, as shares of the flock.
    scouts: float = 0.2
    safety: float = 0.8  # ST

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)
        for name in ("producers", "scouts", "safety"):
            setattr(self, name, real(name, getattr(self, name), least=0, most=1))


class Flock(sf.State):
    producers: int
    scouts: int
    safety: float
    bests: sf.Matrix  # Each sparrow's best point.
    scores: sf.Scores
    moves: sf.Matrix  # Each sparrow's move in this iteration.
    move_scores: sf.Scores
    order: sf.Indices  # The sparrows, best first.
    shuffled: sf.Indices  # The sparrows, scouts first.
    movers: sf.Indices  # Whose each point of the batch is.
    stage: int = START


def init(task: sf.Task, options: Options) -> tuple[Flock, int]:
    size = options.pop_size
    sparrows, numbers = task.population(size), np.arange(size)
    producers, scouts = (max(1, round(size * part)) for part in (options.producers, options.scouts))
    flock = Flock(
        producers=producers,
        scouts=scouts,
        safety=options.safety,
        bests=sparrows,
        scores=sf.unscored(size),
        moves=sparrows,
        move_scores=sf.unscored(size),
        order=numbers,
        shuffled=numbers,
        movers=np.arange(size + scouts),
    )
    return flock, size + scouts


@sf.kernel
def ask(flock: Flock, batch: sf.Batch) -> int:
    if flock.stage == START:
        sf.copy(flock.bests, batch.points)
        return len(flock.bests)
    if flock.stage == PRODUCING:
        produce(flock, batch)
        return flock.producers
    followers = len(flock.bests) - flock.producers
    follow(flock, batch)
    scout(flock, batch, followers)
    return followers + flock.scouts


@sf.kernel
def produce(flock: Flock, batch: sf.Batch) -> None:
    is_safe, jumps = sf.uniform(batch.rng) < flock.safety, np.empty(flock.producers)
    sf.fill_normal(batch.rng, jumps)
    iterations = batch.evals_left / max(1 - batch.progress, 1e-9) / len(batch.points)  # T
    for place in range(flock.producers):
        flock.movers[place] = i = flock.order[place]
        shrink = sf.exp(-(place + 1) / ((1 - sf.uniform(batch.rng)) * max(1.0, iterations)))
        for j in range(len(batch.lower)):
            own = flock.bests[i, j]
            batch.points[place, j] = own * shrink if is_safe else own + jumps[place]


@sf.kernel
def follow(flock: Flock, batch: sf.Batch) -> None:
    (count, dim), finder = flock.bests.shape, flock.order[0]
    for i in flock.order[: flock.producers]:
        if sf.better(batch, flock.move_scores[i], flock.move_scores[finder]):
            finder = i
    food, worst = flock.moves[finder], flock.bests[flock.order[-1]]
    flights, coins = np.empty(count), np.empty(dim)
    sf.fill_normal(batch.rng, flights)
    for place in range(flock.producers, count):
        row, rank = place - flock.producers, place + 1
        flock.movers[row] = i = flock.order[place]
        own, new = flock.bests[i], batch.points[row]
        if rank > count / 2:  # Starving, it flies elsewhere.
            for j in range(dim):
                new[j] = flights[place] * sf.exp(min((worst[j] - own[j]) / rank**2, 700.0))
        else:  # One offset for all coordinates: the paper's A⁺ · L.
            sf.fill_uniform(batch.rng, coins)
            offset = 0.0
            for j in range(dim):
                offset += (1.0 if coins[j] < 0.5 else -1.0) * abs(own[j] - food[j])
            for j in range(dim):
                new[j] = food[j] + offset / dim


@sf.kernel
def scout(flock: Flock, batch: sf.Batch, first_row: int) -> None:
    (count, dim), best, worst = flock.bests.shape, flock.order[0], flock.order[-1]
    shuffled, scores = flock.shuffled, flock.scores
    sf.fill_normal(batch.rng, batch.points[first_row : first_row + flock.scouts])
    for k in range(flock.scouts):
        other = k + sf.below(batch.rng, count - k)
        shuffled[k], shuffled[other] = shuffled[other], shuffled[k]
        flock.movers[first_row + k] = i = shuffled[k]
        own, new = flock.bests[i], batch.points[first_row + k]
        if sf.better(batch, scores[best], scores[i]):  # At the edge, it makes for the best.
            for j in range(dim):
                new[j] = flock.bests[best, j] + new[j] * abs(own[j] - flock.bests[best, j])
        else:
            lead = sf.gain(batch, scores[worst], scores[i]) + 1e-50
            step = (2 * sf.uniform(batch.rng) - 1) / lead
            for j in range(dim):
                new[j] = own[j] + step * abs(own[j] - flock.bests[worst, j])


@sf.kernel
def tell(flock: Flock, batch: sf.Batch) -> int:
    for row in range(batch.size):
        sf.copy(batch.points[row], flock.moves[flock.movers[row]])
        flock.move_scores[flock.movers[row]] = batch.scores[row]
    if flock.stage == PRODUCING:
        flock.stage = FOLLOWING
        return sf.CONTINUE
    for i in range(len(flock.bests)):
        if sf.better(batch, flock.move_scores[i], flock.scores[i]):
            sf.copy(flock.moves[i], flock.bests[i])
            flock.scores[i] = flock.move_scores[i]
    sf.copy(sf.rank(batch, flock.scores), flock.order)
    flock.stage = PRODUCING
    return sf.ITERATED


SSA = sf.Optimizer(Options, init, ask, tell)
