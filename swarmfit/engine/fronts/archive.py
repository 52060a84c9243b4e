"""A front for any number of objectives. When it is full, it drops its least useful point.

A point's *lead* over another is the Euclidean norm of the amounts by which it is better, with each
objective scaled to its range. This is the distance of IGD+, and of shift-based density (Li, Yang
and Liu 2014). Its *lag* is the other point's lead over it. Both are stored squared, in float32.
Rounding can only cause a tie, which is then settled by the exact values.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import fields_of, rebuild
from swarmfit.compiled.vectors import clip, if_less, least, load, splat, store
from swarmfit.engine.contract import Scores
from swarmfit.engine.fronts.keeping import (
    SINGLES,
    Keeper,
    covers,
    keeping,
    may_enter,
    note_drop,
    scale_of,
    unbeaten,
)

# Spare places for members that later prove to be dominated. The number doubles over this many
# drops, because more of them do as the run goes on.
SPARE, GROWTH_STARTS, GROWTH_ENDS = 1.27, 20_000, 50_000
REACH = 150.0  # Over the square of the objectives, as more of them leave more points far behind.
FAR = 1e14  # In float32, its square still fits.
# The worth of an extreme point: more than any other member's, and less than an empty place's.
PROTECTED = 2.0**90
MARGIN = 2.0  # To replace its neighbour, a point must lead by this much more than it lags.
DRIFT = 1.1  # A scale is replaced once it is off by this factor.


class Archive(Keeper):
    reach: float  # See `worth_beside`.
    origin: Vector
    factors: Vector
    ends: Matrix  # For each objective: the least value of any member, and that one's scaled sum.
    scaled: Floats  # A row an objective.
    probe: Floats  # The scaled values of the point that `compare` was given,
    leads: Floats  # its lead over each member,
    lags: Floats  # and its lag.
    worth: Floats  # At most each member's. `thin` makes it exact when it has to.
    least_worth: float = 0.0  # Of any member, or less.
    until_rescaling: int = 0


def new_archive(size: int, dim: int, signs: Vector, evals: int, reach: float) -> Archive:
    objectives, row = len(signs), np.zeros((size // SINGLES + 1) * SINGLES, np.float32)
    archive = Archive(
        **keeping(size, dim, signs, evals),
        reach=reach,
        origin=np.zeros(objectives),
        factors=np.ones(objectives),
        ends=np.zeros((2, objectives)),
        scaled=np.tile(row, (objectives, 1)),
        probe=np.zeros(objectives, np.float32),
        leads=row,
        lags=row,
        worth=row,
    )
    clear(archive)
    return archive


def new_front(size: int, dim: int, signs: Vector, evals: int) -> Archive:
    # With three objectives, a far point that is not dominated is more likely part of a long tail.
    reach = math.inf if len(signs) == 3 else 1 + REACH / len(signs) ** 2
    return new_archive(2 * int(SPARE * size), dim, signs, evals, reach)


@kernel(allocates=False)
def take(archive: Archive, points: Matrix, outcomes: Matrix, scores: Scores) -> int:
    """Offer each point, and count the new members."""
    gains, half = 0, (len(archive.points) - 1) // 2
    for i in range(len(outcomes)):
        grown = half * (archive.drops - GROWTH_STARTS) // (GROWTH_ENDS - GROWTH_STARTS)
        archive.size = half + min(max(0, grown), half)
        values = outcomes[i, : len(archive.signs)]
        if may_enter(archive, values, scores[i]):
            if not archive.count:
                clear(archive)
            gains += offer(archive, points[i], values)
    return gains


def thinned(archive: Archive, size: int) -> tuple[Matrix, Matrix]:
    """The points and the values of up to so many members, in the order of the first objective."""
    beaten = np.flatnonzero(~unbeaten(archive))
    archive = rebuild(Archive, fields_of(archive) | {"dropped": archive.dropped[:1]})
    for member in beaten[::-1]:
        remove(archive, member)
    rescale(archive)
    thin(archive, size)
    rows = np.lexsort(archive.values[: archive.count].T[::-1])
    return archive.points[rows], archive.values[rows]


@kernel(allocates=False)
def clear(archive: Archive) -> None:
    for i in range(len(archive.worth)):
        blank(archive, i)
    for k in range(len(archive.probe)):
        archive.ends[0, k] = math.inf
    archive.count, archive.least_worth, archive.until_rescaling = 0, 0.0, 0


@kernel(inline=True, allocates=False)
def blank(archive: Archive, i: int) -> None:
    """Mark a place as empty: far from every point, neither dominating nor dominated."""
    archive.scaled[0, i], archive.scaled[1, i], archive.worth[i] = 2 * FAR, -2 * FAR, math.inf
    archive.leads[i] = archive.lags[i] = FAR**2


@kernel(inline=True, allocates=False)
def blocks(archive: Archive) -> int:
    """How many vectors hold the members."""
    return (archive.count + SINGLES - 1) // SINGLES


@kernel(inline=True, allocates=False)
def scale(archive: Archive, values: Vector, k: int) -> float:
    return clip((values[k] - archive.origin[k]) * archive.factors[k], -FAR, FAR)


@kernel(inline=True)
def lesser(one: Floats, other: Floats) -> Floats:
    return if_less(one, other, one, other)


@kernel(allocates=False)
def compare(archive: Archive, values: Vector) -> tuple[float, float]:
    """Fill `leads` and `lags` for a point, and return the least of each."""
    scaled, probe = archive.scaled, archive.probe
    for k in range(len(probe)):
        probe[k] = scale(archive, values, k)
    zero, stride = 0.0 * splat(probe, 0), scaled.shape[1] // SINGLES
    least_lead = least_lag = zero + math.inf
    for block in range(blocks(archive)):
        lead = lag = zero
        for k in range(len(probe)):
            gap = load(scaled, k * stride + block) - splat(probe, k)
            behind = lesser(gap, zero)
            lead, lag = lead + (gap - behind) * (gap - behind), lag + behind * behind
        store(archive.leads, block, lead)
        store(archive.lags, block, lag)
        least_lead, least_lag = lesser(lead, least_lead), lesser(lag, least_lag)
    return least(least_lead), least(least_lag)


@kernel(inline=True)
def worth_beside(lead: Floats, lag: Floats, reach: float) -> Floats:
    """A point's worth next to another: about their distance, capped at `reach` times its lead.

    Distance alone would spread the points evenly, but would keep those that lie far behind the
    front. Of two close points, the one with the larger lead is worth more.
    """
    return lesser(reach * lead, lead + 0.9 * lag)  # In this order, inf times 0 is passed over.


@kernel(allocates=False)
def appraise(archive: Archive) -> tuple[float, float]:
    """After `compare`: the point's worth, and the least worth of any member next to it."""
    own = theirs = 0.0 * splat(archive.probe, 0) + PROTECTED / 2
    for block in range(blocks(archive)):
        lead, lag = load(archive.leads, block), load(archive.lags, block)
        own = lesser(worth_beside(lead, lag, archive.reach), own)
        theirs = lesser(worth_beside(lag, lead, archive.reach), theirs)
    return least(own), least(theirs)


@kernel(allocates=False)
def next_at_most(numbers: Floats, start: int, end: int, limit: float) -> int:
    """The first place from `start` on with such a number, or else `end`."""
    for block in range(start // SINGLES, (end + SINGLES - 1) // SINGLES):
        if least(load(numbers, block)) <= limit:
            first, found = max(start, block * SINGLES), end
            for i in range(first, (block + 1) * SINGLES):
                found = min(found, i if numbers[np.uint64(i)] <= limit else end)
            if found < end:
                return found
    return end


@kernel(allocates=False)
def is_an_end(archive: Archive, values: Vector, notes: bool) -> bool:
    """Whether no member is better at some objective. With `notes`, the point counts as a member."""
    ends, is_end = archive.ends, False
    for k in range(len(values)):
        if values[k] > ends[0, k]:
            continue
        rest = 0.0  # It settles a tie. Uneven weights keep a flat front from being one.
        for other in range(len(values)):
            rest += (1 + 0.01 * other) * scale(archive, values, other)
        if values[k] < ends[0, k] or rest <= ends[1, k]:
            is_end = True
            ends[0, k], ends[1, k] = (values[k], rest) if notes else (ends[0, k], ends[1, k])
    return is_end


@kernel(allocates=False)
def is_covered(archive: Archive, values: Vector) -> bool:
    """After `compare`: whether a member is at least as good in every objective."""
    i = next_at_most(archive.leads, 0, archive.count, 0.0)
    while i < archive.count and not covers(archive.values[i], values):
        i = next_at_most(archive.leads, i + 1, archive.count, 0.0)
    return i < archive.count


@kernel(allocates=False)
def remove_covered(archive: Archive, values: Vector) -> None:
    i = next_at_most(archive.lags, 0, archive.count, 0.0)
    while i < archive.count:
        if covers(values, archive.values[i]):
            remove(archive, i)
        else:
            i += 1
        i = next_at_most(archive.lags, i, archive.count, 0.0)


@kernel(allocates=False)
def offer(archive: Archive, point: Vector, values: Vector) -> bool:
    """Say whether the point has become a member."""
    least_lead, least_lag = compare(archive, values)
    if not least_lead and is_covered(archive, values):
        return False
    if not least_lag:
        remove_covered(archive, values)
    (own, theirs), is_end = appraise(archive), is_an_end(archive, values, True)
    # Most points are nearer to some member than any two members are, and one of that pair goes.
    is_paired = archive.count == archive.size and min(own, theirs) < archive.least_worth
    is_no_better = own <= theirs or least_lead < MARGIN * least_lag
    if is_paired and is_no_better and not is_end:
        note_drop(archive, values)
        return False
    worth = archive.worth
    for block in range(blocks(archive)):
        left = worth_beside(load(archive.lags, block), load(archive.leads, block), archive.reach)
        known = load(worth, block)
        store(worth, block, if_less(known, PROTECTED, lesser(left, known), known))
    i = next_at_most(worth, 0, archive.count, theirs) if is_paired else archive.count
    if i < archive.count and theirs < own and not is_an_end(archive, archive.values[i], False):
        note_drop(archive, archive.values[i])
        remove(archive, i)
        own, theirs = appraise(archive)
    archive.least_worth = min(archive.least_worth, own, theirs)
    if is_end:  # Another may have ceased to be one.
        archive.least_worth = 0.0
        for i in range(archive.count):
            worth[i] = 0.0 if worth[i] == PROTECTED else worth[i]
    copy(point, archive.points[archive.count])
    for k in range(len(values)):
        archive.values[archive.count, k], archive.scaled[k, archive.count] = (
            values[k],
            archive.probe[k],
        )
    worth[archive.count] = own
    archive.count += 1
    archive.until_rescaling -= 1
    if archive.until_rescaling < 0:
        rescale(archive)
    thin(archive, archive.size)
    return True


@kernel(allocates=False)
def remove(archive: Archive, i: int) -> None:
    last = archive.count = archive.count - 1
    copy(archive.points[last], archive.points[i])
    for k in range(len(archive.probe)):
        archive.values[i, k], archive.scaled[k, i] = (
            archive.values[last, k],
            archive.scaled[k, last],
        )
    archive.leads[i], archive.lags[i] = archive.leads[last], archive.lags[last]
    archive.worth[i] = archive.worth[last]
    blank(archive, last)


@kernel(allocates=False)
def thin(archive: Archive, size: int) -> None:
    """Drop the member of least worth until so many are left."""
    worth, scaled = archive.worth, archive.scaled
    while archive.count > size:
        lowest = load(worth, 0)
        for block in range(1, blocks(archive)):
            lowest = lesser(load(worth, block), lowest)
        archive.least_worth = least(lowest)
        i = next_at_most(worth, 0, archive.count, archive.least_worth)
        values, first, second, own = archive.values[i], scaled[0, i], scaled[1, i], PROTECTED
        if not is_an_end(archive, values, False):
            blank(archive, i)
            compare(archive, values)
            own = appraise(archive)[0]
        scaled[0, i], scaled[1, i], worth[i] = first, second, own
        if own <= archive.least_worth:
            note_drop(archive, values)
            remove(archive, i)


@kernel(allocates=False)
def rescale(archive: Archive) -> None:
    values, has_drifted = archive.values[: archive.count], False
    archive.until_rescaling = len(values)
    for k in range(values.shape[1]):
        low, factor = scale_of(values, k)
        is_near = abs(low - archive.origin[k]) * factor < 1
        if not (is_near and 1 / DRIFT < factor / archive.factors[k] < DRIFT):
            archive.origin[k], archive.factors[k], has_drifted = low, factor, True
    if not has_drifted:
        return
    for k in range(values.shape[1]):
        archive.ends[0, k], archive.least_worth = math.inf, 0.0
    for i in range(len(values)):
        for k in range(values.shape[1]):
            archive.scaled[k, i] = scale(archive, values[i], k)
        archive.worth[i] = 0.0
        is_an_end(archive, values[i], True)
