"""Particle swarm optimization.

Kennedy and Eberhart (1995), "Particle swarm optimization"; the default coefficients are the
constriction of Clerc and Kennedy (2002). For the falling inertia of Shi and Eberhart (1998), set
``w=0.9, w_end=0.4, c1=2, c2=2``.

The papers leave the box open. Here a particle that reaches a bound stops in that coordinate,
velocities start at zero, and `vmax` is a share of the box.

Weakness: with one best for the whole swarm it can settle early; the ring is slower but more
reliable. It favours moves along the axes, so it is slow in a rotated, narrow valley.
"""

from dataclasses import dataclass

import numpy as np

from swarmfit.checks import choose, positive, real, whole
from swarmfit.compiled.arrays import Floats, Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import DRAWN_AHEAD, fill_uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip
from swarmfit.engine.contract import ITERATED, Batch, Optimizer, Scores, Task, better, unscored


@dataclass
class PsoOptions:
    pop_size: int = 30
    w: float = 0.729844
    w_end: float | None = None
    c1: float = 1.496180
    c2: float = 1.496180
    vmax: float = 0.2
    topology: str = "global"

    def __post_init__(self) -> None:
        self.pop_size = whole("pop_size", self.pop_size, least=2)
        self.w = real("w", self.w, 0)
        self.w_end = self.w if self.w_end is None else real("w_end", self.w_end, 0)
        self.c1, self.c2 = real("c1", self.c1, 0), real("c2", self.c2, 0)
        self.vmax = positive("vmax", self.vmax)
        self.is_ring = choose("topology", self.topology, {"global": False, "ring": True})


class Particles(State):
    w: float
    w_change: float
    c1: float
    c2: float
    vmax: float
    is_ring: bool
    draws: Floats
    velocities: Matrix
    bests: Matrix
    best_scores: Scores
    leader: int = 0
    has_started: bool = False


def init(task: Task, options: PsoOptions) -> tuple[Particles, int]:
    positions = task.population(options.pop_size)
    ahead = max(1, min(options.pop_size, DRAWN_AHEAD // task.dim))
    assert options.w_end is not None
    swarm = Particles(
        w=options.w,
        w_change=options.w_end - options.w,
        c1=options.c1,
        c2=options.c2,
        vmax=options.vmax,
        is_ring=options.is_ring,
        draws=np.zeros((ahead, 2, task.dim), np.float32),
        velocities=np.zeros_like(positions),
        bests=positions,
        best_scores=unscored(len(positions)),
    )
    return swarm, len(positions)


@kernel
def ask(swarm: Particles, batch: Batch) -> int:
    """The particles' positions are the batch's points."""
    count, dim = batch.points.shape
    if not swarm.has_started:
        copy(swarm.bests, batch.points)
        return count
    w = swarm.w + swarm.w_change * batch.progress
    c1, c2, vmax, used = swarm.c1, swarm.c2, swarm.vmax, len(swarm.draws)
    for i in range(count):
        x, v, own = batch.points[i], swarm.velocities[i], swarm.bests[i]
        guide = swarm.bests[best_neighbour(swarm, batch, i) if swarm.is_ring else swarm.leader]
        if used == len(swarm.draws):
            fill_uniform(batch.rng, swarm.draws[: count - i])
            used = 0
        draws = swarm.draws[used]
        used += 1
        for j in range(dim):
            low, high = batch.lower[j], batch.upper[j]
            pull = c1 * draws[0, j] * (own[j] - x[j]) + c2 * draws[1, j] * (guide[j] - x[j])
            limit = vmax * (high - low)
            step = clip(w * v[j] + pull, -limit, limit)
            free = x[j] + step
            x[j] = held = clip(free, low, high)
            v[j] = step if held == free else 0.0
    return count


@kernel(inline=True)
def best_neighbour(swarm: Particles, batch: Batch, particle: int) -> int:
    scores, best = swarm.best_scores, particle
    for neighbour in (particle - 1) % len(scores), (particle + 1) % len(scores):
        if better(batch, scores[neighbour], scores[best]):
            best = neighbour
    return best


@kernel
def tell(swarm: Particles, batch: Batch) -> int:
    scores = swarm.best_scores
    for i in range(batch.size):
        if better(batch, batch.scores[i], scores[i]):
            copy(batch.points[i], swarm.bests[i])
            scores[i] = batch.scores[i]
        if better(batch, scores[i], scores[swarm.leader]):
            swarm.leader = i
    swarm.has_started = True
    return ITERATED


PSO = Optimizer(PsoOptions, init, ask, tell)
