"""What the SHADE family shares: a memory of successful F and CR, an archive, a shrinking size."""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, fill_normal, fill_uniform, uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip
from swarmfit.engine.contract import Batch, Scores, better, gain, rank, unscored
from swarmfit.optimizers.operators.variation import binomial_crossover, cauchy, distinct_index

FINAL_SIZE = 4
FROZEN = -1.0  # A memory cell whose CR stays 0.


class Shade(State):
    """The state of SHADE and its relatives. `new_shade` makes it.

    Attributes
    ----------
    first_size, size
        The population's size at the start, and now.
    members
        The rows of the population, followed by those of the archive.
    rows, scores
        Each member's row in `members`, and its score. `sort_members` puts the best first.
    F, CR
        Each trial's scale factor and crossover rate.
    memory_F, memory_CR, cell
        The memory of successful values, and the next cell of it to be written.
    archive_rate, archived
        The archive's capacity as a multiple of `size`, and how many points it holds.
    has_started
        Whether the first population has been evaluated.
    """

    first_size: int
    size: int
    archive_rate: float
    members: Matrix
    rows: Indices
    scores: Scores
    F: Vector
    CR: Vector
    memory_F: Vector
    memory_CR: Vector
    cell: int = 0
    archived: int = 0
    has_started: bool = False


def new_shade(members: Matrix, archive_rate: float, memory_F: Vector, memory_CR: Vector) -> Shade:
    """Make the state of a SHADE search.

    Parameters
    ----------
    members
        The first population.
    archive_rate
        The archive's capacity, as a multiple of the population's size.
    memory_F, memory_CR
        The first contents of the memory, in two arrays of the same length.

    Returns
    -------
    Shade
        To be stored as a field of the optimizer's state.
    """
    size, dim = members.shape
    return Shade(
        first_size=size,
        size=size,
        archive_rate=archive_rate,
        members=np.vstack([members, np.zeros((math.ceil(archive_rate * size), dim))]),
        rows=np.arange(size, dtype=np.int64),
        scores=unscored(size),
        F=np.zeros(size),
        CR=np.zeros(size),
        memory_F=memory_F,
        memory_CR=memory_CR,
    )


@kernel
def restart(shade: Shade, size: int) -> None:
    """Begin again from the first `size` members, with L-SHADE's memory."""
    shade.first_size = shade.size = size
    shade.cell, shade.archived, shade.has_started = 0, 0, False
    for i in range(size):
        shade.rows[i] = i
        shade.scores[i].value = shade.scores[i].violation = math.inf
    for cell in range(len(shade.memory_F)):
        shade.memory_F[cell] = shade.memory_CR[cell] = 0.5


@kernel
def draw_parameters(shade: Shade, batch: Batch) -> None:
    """Draw each trial's F and CR around a random cell of the memory.

    Parameters
    ----------
    shade, batch
        The state, whose ``F`` and ``CR`` are filled, and the run's batch.
    """
    rng, F, CR = batch.rng, shade.F[: shade.size], shade.CR[: shade.size]
    fill_normal(rng, CR)
    fill_uniform(rng, F)
    for i in range(len(F)):
        F[i] = cauchy(F[i])
    for i in range(len(F)):
        cell = below(rng, len(shade.memory_F))
        centre = shade.memory_CR[cell]
        CR[i] = 0.0 if centre == FROZEN else clip(centre + 0.1 * CR[i], 0.0, 1.0)
        scale = shade.memory_F[cell] + 0.1 * F[i]
        while not scale > 0.0:
            scale = shade.memory_F[cell] + 0.1 * cauchy(uniform(rng))
        F[i] = min(scale, 1.0)


@kernel
def breed(shade: Shade, batch: Batch, p: float, weight: float, avoids_self: bool) -> None:
    """Make a trial point for each member, by current-to-pbest/1 with binomial crossover.

    Parameters
    ----------
    shade, batch
        The state, sorted best first, and the batch to write into.
    p
        The fraction of the population from which pbest is drawn.
    weight
        The pull towards pbest, as a multiple of F.
    avoids_self
        Whether pbest must differ from the member itself.
    """
    rng, members, rows, size = batch.rng, shade.members, shade.rows, shade.size
    elite = max(2, int(p * size + 0.5))
    fill_uniform(rng, batch.points[:size])
    for i in range(size):
        shunned = i if avoids_self else -1
        pbest = distinct_index(rng, elite, shunned, shunned, shunned)
        r1 = distinct_index(rng, size, i, i, i)
        r2 = distinct_index(rng, size + shade.archived, i, r1, r1)
        row = rows[min(r2, size - 1)]
        other = members[row if r2 < size else len(rows) + r2 - size]
        pull = weight * shade.F[i], members[rows[pbest]]
        difference = shade.F[i], members[rows[r1]], other
        binomial_crossover(batch, batch.points[i], members[rows[i]], shade.CR[i], pull, difference)


@kernel
def select(shade: Shade, batch: Batch) -> tuple[float, float]:
    """Keep the better of each member and its trial, and archive the members that were beaten.

    Parameters
    ----------
    shade, batch
        The state, and the evaluated trials.

    Returns
    -------
    F, CR : float
        The weighted Lehmer means over the successful trials, or NaN if there were none.
    """
    members, scores, size = shade.members, shade.scores, shade.size
    capacity, largest = int(shade.archive_rate * size + 0.5), 0.0
    gains = np.empty(size)
    for i in range(size):
        gains[i] = gain(batch, scores[i], batch.scores[i]) if shade.has_started else 0.0
        largest = max(largest, gains[i])
        if gains[i] and capacity:
            is_full = shade.archived >= capacity
            slot = below(batch.rng, capacity) if is_full else shade.archived
            shade.archived += not is_full
            copy(members[shade.rows[i]], members[len(shade.rows) + slot])
        if not better(batch, scores[i], batch.scores[i]):
            copy(batch.points[i], members[shade.rows[i]])
            scores[i] = batch.scores[i]
    shade.has_started = True
    if not largest:
        return math.nan, math.nan
    return lehmer_mean(shade.F, gains, largest), lehmer_mean(shade.CR, gains, largest)


@kernel(reorder=True)
def lehmer_mean(values: Vector, gains: Vector, largest: float) -> float:
    squares, total = 0.0, 0.0
    for i in range(len(gains)):
        share = gains[i] / largest * values[i]
        squares += share * values[i]
        total += share
    return squares / total if total else FROZEN


@kernel(inline=True)
def remember(shade: Shade, F: float, CR: float) -> None:
    """Write F and CR into the next cell of the memory.

    Parameters
    ----------
    shade
        The state.
    F, CR
        The means that `select` returned. If they are NaN, nothing is written.
    """
    if not math.isnan(F):
        shade.memory_F[shade.cell], shade.memory_CR[shade.cell] = F, CR
        shade.cell = (shade.cell + 1) % len(shade.memory_F)


@kernel
def sort_members(shade: Shade, batch: Batch) -> None:
    """Sort ``shade.rows`` and ``shade.scores``, best first.

    Parameters
    ----------
    shade, batch
        The state, and the run's batch.
    """
    order = rank(batch, shade.scores[: shade.size])
    rows, scores = shade.rows[: shade.size].copy(), shade.scores[: shade.size].copy()
    for place in range(shade.size):
        shade.rows[place], shade.scores[place] = rows[order[place]], scores[order[place]]


@kernel
def shrink(shade: Shade, batch: Batch) -> None:
    """Sort the population and drop its worst, so that its size falls linearly to 4 over the budget.

    Parameters
    ----------
    shade, batch
        The state, and the run's batch.
    """
    sort_members(shade, batch)
    planned = shade.first_size + (FINAL_SIZE - shade.first_size) * batch.progress
    shade.size = max(FINAL_SIZE, min(shade.size, int(planned + 0.5)))
    shade.archived = min(shade.archived, int(shade.archive_rate * shade.size + 0.5))


@kernel
def show(shade: Shade, batch: Batch, members: Matrix) -> int:
    for place in range(shade.size):
        copy(shade.members[shade.rows[place]], members[place])
    return shade.size
