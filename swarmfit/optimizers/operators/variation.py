"""Drawing, selecting, crossing and mutating points.

The crossover of Deb and Agrawal (1995) and the mutation of Deb and Goyal (1996) are in their
bounded forms. Crossover first draws the unbounded spread, and uses the bounded form only for a
child that would leave the box. Children have the paper's distribution, and only a quarter as many
powers are computed.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import VECTOR_BYTES, Floats, Matrix, Vector, flat
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below, fill_uniform, uniform
from swarmfit.compiled.vectors import (
    PAIR_LANES,
    Lanes,
    floor,
    if_less,
    load,
    load_pair,
    store,
)
from swarmfit.compiled.vmath import cos_turns, exp, log, power, sin_turns
from swarmfit.engine.contract import Batch

ALL = 2**62
GATHERED = 64


@kernel
def scatter(batch: Batch, points: Matrix) -> None:
    """Draw points uniformly from the box.

    Parameters
    ----------
    batch
        The run's batch, for its bounds and its random stream.
    points
        The contiguous rows to fill.
    """
    fill_uniform(batch.rng, points)
    for i in range(len(points)):
        for j in range(len(batch.lower)):
            points[i, j] = batch.lower[j] + points[i, j] * (batch.upper[j] - batch.lower[j])


@kernel(inline=True)
def cauchy(u: float) -> float:
    """Turn a uniform random number into a standard Cauchy one.

    Parameters
    ----------
    u
        A number in [0, 1).

    Returns
    -------
    float
        The quantile of the Cauchy distribution at `u`.
    """
    return sin_turns(0.5 * u - 0.25) / cos_turns(0.5 * u - 0.25)


@kernel(inline=True)
def tournament(rng: Stream, count: int) -> int:
    """Hold a binary tournament in a population that is sorted best first.

    Parameters
    ----------
    rng, count
        The run's random stream, and the size of the population.

    Returns
    -------
    int
        The smaller of two random indices.
    """
    return min(below(rng, count), below(rng, count))


@kernel(inline=True)
def distinct_index(rng: Stream, count: int, first: int, second: int, third: int) -> int:
    """Draw a random index that differs from three others.

    Parameters
    ----------
    rng
        The run's random stream.
    count
        The index is below this. At least one such index must be allowed.
    first, second, third
        The indices to avoid. To avoid fewer, repeat one.

    Returns
    -------
    int
        The index.
    """
    while True:
        index = below(rng, count)
        if (index != first) & (index != second) & (index != third):
            return index


@kernel(inline=True, allocates=False)
def binomial_crossover(
    batch: Batch,
    trial: Vector,
    parent: Vector,
    CR: float,
    pull: tuple[float, Vector],
    difference: tuple[float, Vector, Vector],
) -> None:
    """Make a trial point of differential evolution.

    The parent is crossed with the mutant ``parent + Fw (guide - parent) + F (one - other)``. A
    coordinate that would leave the box goes half-way from the parent to the bound.

    Parameters
    ----------
    batch
        The run's batch.
    trial
        On entry, a uniform random number for each coordinate. It gets the trial point.
    parent
        The parent point.
    CR
        The crossover rate.
    pull, difference
        The tuples ``(Fw, guide)`` and ``(F, one, other)``.
    """
    (Fw, guide), (F, one, other) = pull, difference
    trial[below(batch.rng, len(trial))] = -1.0
    for j in range(len(trial)):
        x, low, high = parent[j], batch.lower[j], batch.upper[j]
        mutant = (1 - Fw) * x + Fw * guide[j] + F * (one[j] - other[j])
        mutant = if_less(mutant, low, 0.5 * (low + x), mutant)
        mutant = if_less(high, mutant, 0.5 * (high + x), mutant)
        trial[j] = if_less(trial[j], CR, mutant, x)


@kernel(inline=True)
def log_spread(share: Lanes, eta: float) -> Lanes:
    """The log of the children's distance over the parents', at the quantile `share`."""
    size = log(2.0 * if_less(share, 0.5, share, 1.0 - share)) * (1.0 / (eta + 1.0))
    return if_less(share, 0.5, size, 0.0 - size)


@kernel
def bounded_child(middle: float, reach: float, bound: float, u: float, eta: float) -> float:
    """A child on the side of `reach`, half the parents' gap, that cannot pass `bound`."""
    inside = 1.0 - 0.5 * power((bound - middle) / reach, -(eta + 1.0))
    return middle + reach * exp(log_spread(u * inside, eta))


@kernel(inline=True)
def mutated(gene: Lanes, low: Lanes, high: Lanes, u: Lanes, eta: float) -> Lanes:
    width = high - low
    room, v = if_less(u, 0.5, gene - low, high - gene), 2.0 * if_less(u, 0.5, u, 1.0 - u)
    step = 1.0 - power(v + (1.0 - v) * power(1.0 - room / width, eta + 1.0), 1.0 / (eta + 1.0))
    return gene + if_less(u, 0.5, 0.0 - step, step) * width


@kernel(inline=True)
def spread_at(u: Lanes, eta: float) -> Lanes:
    """Half of the genes do not cross, which is a spread of 1. Half of the others swap children.

    The quarter that `u` lies in decides that, and its place within the quarter is the quantile.
    """
    spread = exp(log_spread(4.0 * u - floor(4.0 * u), eta))
    return if_less(u, 0.5, if_less(u, 0.25, 0.0 - spread, spread), 1.0)


@kernel(allocates=False)
def draw_spreads(rng: Stream, eta: float, spreads: Vector, coins: Floats) -> None:
    """Fill `spreads`. They are computed in `coins`, as float32 is enough and much faster."""
    fill_uniform(rng, coins)
    vectors = coins.nbytes // VECTOR_BYTES
    for k in range(vectors):
        store(coins, k, spread_at(load(coins, k), eta))
    rest = coins[vectors * VECTOR_BYTES // coins.itemsize :]
    for k in range(len(rest)):
        rest[k] = spread_at(float(rest[k]), eta)
    for k in range(len(spreads)):
        spreads[k] = coins[k]


@kernel
def sbx_crossover(
    batch: Batch, rate: float, eta: float, spreads: Vector, coins: Floats, rows: int = ALL
) -> None:
    """Apply simulated binary crossover to consecutive pairs of the batch's points, in place.

    Parameters
    ----------
    batch
        The batch that holds the parents.
    rate
        The probability that a pair is crossed.
    eta
        The distribution index. A larger one keeps children nearer to their parents.
    spreads, coins
        Scratch arrays of float64 and of float32. Their common length is a multiple of the
        dimension.
    rows
        How many of the first rows to cross. By default, all.
    """
    lower, upper, used = batch.lower, batch.upper, len(spreads)
    for pair in range(min(rows, len(batch.points)) // 2):
        if uniform(batch.rng) >= rate:
            continue
        if used == len(spreads):
            draw_spreads(batch.rng, eta, spreads, coins)
            used = 0
        first, second, spread = batch.points[2 * pair], batch.points[2 * pair + 1], spreads[used:]
        used += len(first)
        strays = False
        for j in range(len(first)):
            step = 0.5 * (spread[j] - 1.0) * (first[j] - second[j])
            first[j] += step
            second[j] -= step
        for j in range(len(first)):
            strays |= (min(first[j], second[j]) < lower[j]) | (max(first[j], second[j]) > upper[j])
        if strays:
            redraw_strays(batch, first, second, spread, eta)


@kernel
def redraw_strays(batch: Batch, first: Vector, second: Vector, spread: Vector, eta: float) -> None:
    for j in range(len(first)):
        low, high, one, other = batch.lower[j], batch.upper[j], first[j], second[j]
        if (min(one, other) >= low) & (max(one, other) <= high):
            continue
        middle = 0.5 * (one + other)
        for child in first, second:
            if not low <= child[j] <= high:
                bound = low if child[j] < low else high
                reach = (child[j] - middle) / abs(spread[j])
                child[j] = bounded_child(middle, reach, bound, uniform(batch.rng), eta)


@kernel(inline=True)
def genes_skipped(rng: Stream, mean_gap: float) -> float:
    """A geometric draw, which spares a uniform one for every gene."""
    return np.floor(-log(1.0 - uniform(rng)) * mean_gap)


@kernel
def polynomial_mutation(batch: Batch, rate: float, eta: float, rows: int = ALL) -> None:
    """Apply polynomial mutation to the batch's points, in place.

    Parameters
    ----------
    batch
        The batch that holds the points.
    rate
        The probability that a coordinate is mutated.
    eta
        The distribution index. A larger one gives smaller steps.
    rows
        How many of the first rows to mutate. By default, all.
    """
    if rate == 0.0:
        return
    mean_gap, dim = -1.0 / math.log1p(-rate), len(batch.lower)
    place = genes_skipped(batch.rng, mean_gap)
    coordinates, end = flat(batch.points), min(rows, len(batch.points)) * dim
    # A few dozen are gathered first, as their powers cost far less side by side.
    places, work = np.empty(GATHERED, np.int64), np.zeros((4, GATHERED))
    genes, lows, highs, draws = work[0], work[1], work[2], work[3]
    while place < end:
        count = 0
        while place < end and count < GATHERED:
            at = np.uint32(place)
            low, high = batch.lower[at % np.uint32(dim)], batch.upper[at % np.uint32(dim)]
            if low < high:
                places[count], genes[count], draws[count] = at, coordinates[at], uniform(batch.rng)
                lows[count], highs[count], count = low, high, count + 1
            place += 1.0 + genes_skipped(batch.rng, mean_gap)
        for k in range(-(-count // PAIR_LANES)):
            box = load_pair(lows, k), load_pair(highs, k)
            store(genes, k, mutated(load_pair(genes, k), box[0], box[1], load_pair(draws, k), eta))
        for k in range(count):
            coordinates[places[k]] = genes[k]
