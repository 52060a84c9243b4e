"""Simulated annealing, a coordinate at a time, with steps that keep half of the moves accepted.

Corana, Marchesi, Martini and Ridella (1987), "Minimizing multimodal functions of continuous
variables with the simulated annealing algorithm", ACM Transactions on Mathematical Software 13,
262-280.

An iteration tries each coordinate once. Departures: the temperature falls smoothly over the
budget, from `start_temperature` to `end_temperature`, and the walk is never put back on its best
point. By default they follow from the spread of the values at `samples` random points.

Weakness: it evaluates one point at a time, so workers and vectorised objectives gain nothing. It
moves along the axes, and is slow in a rotated valley.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import positive, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import uniform
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, ITERATED, Batch, Optimizer, Scores, Task

SWEEPS = 10  # Between two adjustments of the steps.
# The default temperatures: the first as a fraction of the samples' spread, and the last as a
# fraction of the first.
USUAL_START, USUAL_FALL = 0.1, 1e-8


@dataclass
class SaOptions:
    start_temperature: float | None = None
    end_temperature: float | None = None
    samples: int = 20

    def __post_init__(self) -> None:
        self.samples = whole("samples", self.samples)
        for name in ("start_temperature", "end_temperature"):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, positive(name, value))


class Walker(State):
    start_temperature: float  # Both are 0 until they are known.
    end_temperature: float
    samples: Matrix
    x: Vector
    score: Scores
    steps: Vector  # Shares of the box.
    accepted: Indices
    moves: int = -1


def init(task: Task, options: SaOptions) -> tuple[Walker, int]:
    samples = task.population(task.affordable(options.samples, least=min(2, options.samples)))
    walker = Walker(
        start_temperature=options.start_temperature or 0.0,
        end_temperature=options.end_temperature or 0.0,
        samples=samples,
        x=samples[0],
        score=contract.unscored(1),
        steps=np.ones(task.dim),
        accepted=np.zeros(task.dim, np.int64),
    )
    return walker, len(samples)


@kernel
def ask(walker: Walker, batch: Batch) -> int:
    if walker.moves < 0:
        copy(walker.samples, batch.points)
        return len(walker.samples)
    j = walker.moves % len(walker.x)
    reach = walker.steps[j] * (batch.upper[j] - batch.lower[j])
    low, high = max(walker.x[j] - reach, batch.lower[j]), min(walker.x[j] + reach, batch.upper[j])
    copy(walker.x, batch.points[0])
    batch.points[0, j] = low + uniform(batch.rng) * (high - low)
    return 1


@kernel
def tell(walker: Walker, batch: Batch) -> int:
    if walker.moves < 0:
        begin(walker, batch)
        return ITERATED
    dim, rise = len(walker.x), contract.gain(batch, batch.scores[0], walker.score[0])
    fall = walker.end_temperature / walker.start_temperature
    if (
        not rise
        or rise < -math.log(uniform(batch.rng)) * walker.start_temperature * fall**batch.progress
    ):
        copy(batch.points[0], walker.x)
        walker.score[0] = batch.scores[0]
        walker.accepted[walker.moves % dim] += 1
    walker.moves += 1
    for j in range(0 if walker.moves % (SWEEPS * dim) else dim):
        rate, walker.accepted[j] = walker.accepted[j] / SWEEPS, 0
        factor = (1 + 5 * max(rate - 0.6, 0.0)) / (1 + 5 * max(0.4 - rate, 0.0))
        walker.steps[j] = min(walker.steps[j] * factor, 1.0)
    return CONTINUE if walker.moves % dim else ITERATED


@kernel
def begin(walker: Walker, batch: Batch) -> None:
    order, spread = contract.rank(batch, batch.scores[: batch.size]), 0.0
    copy(batch.points[order[0]], walker.x)
    walker.score[0], walker.moves = batch.scores[order[0]], 0
    for place in range(1, batch.size):  # To the median, or beyond it if that ties with the best.
        gap = contract.gain(batch, batch.scores[order[place]], walker.score[0])
        if gap < contract.LARGEST_GAIN and (2 * place <= batch.size or not spread):
            spread = gap
    if not walker.start_temperature:
        walker.start_temperature = USUAL_START * (spread if spread else 1.0)
    if not walker.end_temperature:
        walker.end_temperature = USUAL_FALL * walker.start_temperature


SA = Optimizer(SaOptions, init, ask, tell, takes_points=False)
