"""Rivals for the points of a batch. Each is evaluated, and replaces its point only if it is better.

None of them favours the origin: steps are made of differences between points.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmfit.checks import positive, real
from swarmfit.compiled.arrays import Floats, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import (
    LEVY_BETA,
    LEVY_SIGMA,
    Stream,
    box_muller,
    fill_uniform,
    uniform,
)
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import PAIR_LANES, load_pair, magnitude, store
from swarmfit.compiled.vmath import exp, log
from swarmfit.engine.contract import Batch, Task
from swarmfit.engine.variants import Members, Variant
from swarmfit.optimizers.operators.variation import binomial_crossover, distinct_index

FLOAT32_LANES = 2 * PAIR_LANES


@kernel(allocates=False)
def choose_owners(members: Members, batch: Batch, share: float) -> int:
    """Each point is challenged with this chance."""
    count = 0
    for i in range(members.size):
        members.owners[count] = i
        count += uniform(batch.rng) < share
    return count


@dataclass
class OppositionOptions:
    rate: float = 0.3  # The chance that a batch after the first is mirrored.

    def __post_init__(self) -> None:
        self.rate = real("rate", self.rate, 0, 1)


class Mirror(State):
    rate: float
    low: Vector
    high: Vector


def new_mirror(task: Task, options: OppositionOptions) -> Mirror:
    return Mirror(rate=options.rate, low=task.lower, high=task.upper)


@kernel
def oppose(mirror: Mirror, members: Members, batch: Batch) -> int:
    """Opposition-based learning (Rahnamayan, Tizhoosh and Salama 2008).

    The first batch is mirrored in the box, and later ones in the least box that holds them.
    """
    low, high = mirror.low, mirror.high
    if members.rounds:
        if members.size < 2 or uniform(batch.rng) >= mirror.rate:
            return 0
        copy(members.points[0], low)
        copy(members.points[0], high)
        for i in range(1, members.size):
            x = members.points[i]
            for j in range(len(x)):
                low[j], high[j] = min(low[j], x[j]), max(high[j], x[j])
    for i in range(members.size):
        members.owners[i], x, new = i, members.points[i], batch.points[i]
        for j in range(len(x)):
            new[j] = low[j] + high[j] - x[j]
    return members.size


@dataclass
class MutationOptions:
    share: float = 0.5  # The fraction of the points that get a rival.
    step: float = 0.3

    def __post_init__(self) -> None:
        self.share, self.step = real("share", self.share, 0, 1), positive("step", self.step)


class Mutation(State):
    share: float
    step: float
    tail: float


def new_mutation(tail: float, scale: float, task: Task, options: MutationOptions) -> Mutation:
    return Mutation(share=options.share, step=scale * options.step, tail=tail)


@kernel
def draw_noise(rng: Stream, count: int, tail: float) -> Floats:
    """``a / |b| ** tail`` for normal a and b: Gaussian at 0, Cauchy at 1, and Lévy between."""
    vectors = -(-count // FLOAT32_LANES)
    room = np.zeros((2, vectors * FLOAT32_LANES), np.float32)
    noise, divisors = room[0], room[1]
    fill_uniform(rng, noise[:count])
    fill_uniform(rng, divisors[:count])
    for k in range(vectors):
        a, b = box_muller(load_pair(noise, k), load_pair(divisors, k))
        store(noise, k, a)
        store(divisors, k, magnitude(b) + 1e-7)
    for k in range(vectors if tail else 0):
        store(noise, k, load_pair(noise, k) * exp(log(load_pair(divisors, k)) * -tail))
    return noise


@kernel
def mutate(mutation: Mutation, members: Members, batch: Batch) -> int:
    """``best + step * noise * (x - best)``, with new noise in each coordinate."""
    count, best = choose_owners(members, batch, mutation.share), members.best
    noise = draw_noise(batch.rng, count * len(best), mutation.tail)
    for row in range(count):
        x, new, own = (
            members.points[members.owners[row]],
            batch.points[row],
            noise[row * len(best) :],
        )
        for j in range(len(x)):
            new[j] = best[j] + mutation.step * own[j] * (x[j] - best[j])
    return count


@dataclass
class DifferenceOptions:
    share: float = 0.5
    F: float = 0.5
    CR: float = 0.9

    def __post_init__(self) -> None:
        self.share, self.CR = real("share", self.share, 0, 1), real("CR", self.CR, 0, 1)
        self.F = positive("F", self.F, most=2)


class DifferentialStep(State):
    share: float
    F: float
    CR: float


def new_difference(task: Task, options: DifferenceOptions) -> DifferentialStep:
    return DifferentialStep(**vars(options))


@kernel
def differ(step: DifferentialStep, members: Members, batch: Batch) -> int:
    """Differential evolution's current-to-best/1/bin."""
    size, X = members.size, members.points
    count = choose_owners(members, batch, step.share) if size >= 3 else 0
    fill_uniform(batch.rng, batch.points[:count])
    for row in range(count):
        i = members.owners[row]
        r1 = distinct_index(batch.rng, size, i, i, i)
        r2 = distinct_index(batch.rng, size, i, r1, r1)
        pull, difference = (step.F, members.best), (step.F, X[r1], X[r2])
        binomial_crossover(batch, batch.points[row], X[i], step.CR, pull, difference)
    return count


OPPOSITION = Variant(OppositionOptions, init=new_mirror, move=oppose)
GAUSSIAN, CAUCHY, LEVY = (
    Variant(MutationOptions, init=partial(new_mutation, *noise), move=mutate)
    for noise in ((0, 1), (1, 1), (1 / LEVY_BETA, LEVY_SIGMA))
)
DE = Variant(DifferenceOptions, init=new_difference, move=differ)
