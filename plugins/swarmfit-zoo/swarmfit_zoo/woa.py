"""Whale optimization algorithm.

Mirjalili and Lewis (2016), "The whale optimization algorithm", Advances in Engineering
Software 95, 51-67.

As in the authors' code, which the published results come from: A and C are one number a whale,
l reaches down to -2, and a searching whale follows another one in each coordinate.

Departure: all moves are drawn from the pod as it stood at the start of the iteration.

Weakness: it is drawn to the origin, and does far worse where the optimum lies elsewhere.
"""

from dataclasses import dataclass

import swarmfit as sf
from swarmfit.checks import whole


@dataclass
class Options:
    pop_size: int = 30

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)


class Pod(sf.State):
    whales: sf.Matrix
    prey: sf.Vector  # The best point so far.
    prey_score: sf.Scores
    has_started: bool = False


def init(task: sf.Task, options: Options) -> tuple[Pod, int]:
    whales = task.population(options.pop_size)
    return Pod(whales=whales, prey=whales[0], prey_score=sf.unscored(1)), len(whales)


@sf.kernel
def ask(pod: Pod, batch: sf.Batch) -> int:
    rng, whales, prey, new = batch.rng, pod.whales, pod.prey, batch.points
    count, dim = whales.shape
    if not pod.has_started:
        sf.copy(whales, new)
        return count
    a = 2 * (1 - batch.progress)
    for i in range(count):
        A, C = a * (2 * sf.uniform(rng) - 1), 2 * sf.uniform(rng)
        if sf.uniform(rng) >= 0.5:  # The bubble-net spiral.
            turns = 1 - (2 + batch.progress) * sf.uniform(rng)  # The paper's l.
            spiral = sf.exp(turns) * sf.cos_turns(turns)
            for j in range(dim):
                new[i, j] = prey[j] + spiral * abs(prey[j] - whales[i, j])
        elif abs(A) < 1:  # Encircling the prey.
            for j in range(dim):
                new[i, j] = prey[j] - A * abs(C * prey[j] - whales[i, j])
        else:  # Searching for prey.
            for j in range(dim):
                other = whales[sf.below(rng, count), j]
                new[i, j] = other - A * abs(C * other - whales[i, j])
    return count


@sf.kernel
def tell(pod: Pod, batch: sf.Batch) -> int:
    sf.copy(batch.points, pod.whales)
    for i in range(batch.size):
        if sf.better(batch, batch.scores[i], pod.prey_score[0]):
            sf.copy(batch.points[i], pod.prey)
            pod.prey_score[0] = batch.scores[i]
    pod.has_started = True
    return sf.ITERATED


WOA = sf.Optimizer(Options, init, ask, tell)
