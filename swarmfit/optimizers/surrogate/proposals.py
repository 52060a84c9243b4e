"""Searching the process for the most promising points that have not been evaluated."""

import math

import numpy as np

from swarmfit.compiled.arrays import Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, box_muller, uniform
from swarmfit.engine.contract import CHOICE, INTEGER, REAL, Batch
from swarmfit.optimizers.discrete import memory
from swarmfit.optimizers.discrete.moves import MoveSpace, change, nearest_value
from swarmfit.optimizers.surrogate import process

TRIES = 100
# Tries are uniform up to the first of these fractions, and near the best point up to the second.
# The rest are near the most promising try.
ANYWHERE, NEAR_BEST = 0.15, 0.5
LONGEST, SHORTEST = 0.3, 0.01  # The range of a try's step, as fractions of the box.


@kernel(allocates=False)
def shares(batch: Batch, point: Vector, place: Vector) -> None:
    for j in range(len(point)):
        place[j] = (point[j] - batch.lower[j]) / max(batch.upper[j] - batch.lower[j], 1e-300)


@kernel(allocates=False)
def jolt(layout: MoveSpace, batch: Batch, point: Vector, reach: float, share: float) -> None:
    """Move this share of the coordinates, and at least one. With `reach` 0, redraw them."""
    rng, chosen = batch.rng, below(batch.rng, len(point))
    for j in range(len(point)):
        kind, width, x = layout.kinds[j], batch.upper[j] - batch.lower[j], point[j]
        if j != chosen and uniform(rng) > share * (3 * reach if reach and kind == CHOICE else 1.0):
            continue
        if kind == CHOICE or not reach:
            x = batch.lower[j] + width * uniform(rng)
        else:
            least = 0.0 if kind != INTEGER else 1.0 if j == chosen else 0.3
            x += max(width * reach, least) * box_muller(uniform(rng), uniform(rng))[0]
        point[j] = nearest_value(layout, j, x)


@kernel
def choose(
    model: process.Process,
    layout: MoveSpace,
    known: memory.KnownPoints,
    batch: Batch,
    chosen: Vector,
    is_neighbour: bool,
) -> None:
    """Replace `chosen`, which starts as the best point, by the most promising new point.

    With `is_neighbour`, consider only points that differ from the best in one integer or choice.
    """
    best, trial, place = np.empty(len(chosen)), np.empty(len(chosen)), np.empty(len(chosen))
    copy(chosen, best)
    most, tried = -math.inf, 0
    while tried < TRIES or (most == -math.inf and tried < 200 * TRIES):
        if model.is_blank and most > -math.inf:
            break
        phase, tried = 1.0 if model.is_blank else tried / TRIES, tried + 1
        copy(best if phase < NEAR_BEST else chosen, trial)
        if is_neighbour and phase < NEAR_BEST:
            j = layout.others[below(batch.rng, len(layout.others))]
            if layout.kinds[j] == REAL:
                continue
            change(layout, batch.rng, trial, j)
        elif is_neighbour and most > -math.inf:
            break
        elif ANYWHERE <= phase < 1.0:
            reach = LONGEST * (SHORTEST / LONGEST) ** uniform(batch.rng)
            jolt(layout, batch, trial, reach, uniform(batch.rng) ** 2)
        else:
            jolt(layout, batch, trial, 0.0, 1.0)
        if batch.is_noisy or not memory.holds(known, trial):
            shares(batch, trial, place)
            promise = max(process.promise(model, place), -1e300)
            if promise > most:
                most = promise
                copy(trial, chosen)
    shares(batch, chosen, place)
    process.believe(model, place)
