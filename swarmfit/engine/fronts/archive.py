"""A set of points of which none dominates another, in a fixed amount of memory.

When it is full, it drops the point that is missed least. A point's lead over another is the length
of what it gains on it, in objectives that are scaled to their ranges: the distance of IGD+, and of
shift-based density (Li, Yang and Liu 2014). Its lag is the other's lead.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip, if_less, lanes, least, load, splat, store
from swarmfit.engine.contract import Scores

SINGLES, DOUBLES = lanes(np.float32), lanes(np.float64)
FAR = 1e14  # In float32, its square still fits.
PROTECTED = 2.0**90  # The worth of an end: above that of any other member, and below a blank's.
INNER_SHARE = 0.9  # The scale of an objective reaches at most twice as far as this share of points.
DRIFT = 1.1  # A scale is replaced once it is off by this factor.
# With two objectives, the ends are exact. With more, an end may not cost very much in the others.
STEEPEST = 1e-3


class Archive(State):
    size: int
    reach: float  # See `worth_beside`.
    signs: Vector  # -1 where an objective is maximized.
    points: Matrix
    values: Matrix  # Signed.
    origin: Vector
    factors: Vector
    ends: Vector  # For each objective, the least `end_key` of any member.
    scaled: Floats  # A row an objective.
    probe: Floats  # The scaled values that `compare` takes.
    leads: Floats  # What it gives: squared, the probe's over each member, and the reverse.
    lags: Floats
    worth: Floats  # At most each member's, which `thin` makes exact when it has to.
    dropped: Matrix  # The values of the latest points that had to make room; a row an objective.
    violation: float = math.inf  # That of every member.
    count: int = 0
    drops: int = 0
    least_worth: float = 0.0  # Of any member, or less.
    until_rescaling: int = 0


def new_archive(size: int, dim: int, signs: Vector, reach: float, drops: int = 1) -> Archive:
    objectives, room = len(signs), (size // SINGLES + 1) * SINGLES
    row = np.zeros(room, np.float32)
    archive = Archive(
        size=size,
        reach=reach,
        signs=signs,
        points=np.zeros((size + 1, dim)),
        values=np.zeros((size + 1, objectives)),
        origin=np.zeros(objectives),
        factors=np.ones(objectives),
        ends=np.zeros(objectives),
        scaled=np.zeros((objectives, room), np.float32),
        probe=np.zeros(objectives, np.float32),
        leads=row,
        lags=row,
        worth=row,
        dropped=np.broadcast_to(np.inf, (objectives, -(-drops // DOUBLES) * DOUBLES)),
    )
    clear(archive)
    return archive


@kernel(allocates=False)
def clear(archive: Archive) -> None:
    for i in range(len(archive.worth)):
        blank(archive, i)
    for k in range(len(archive.ends)):
        archive.ends[k] = math.inf
    archive.count, archive.least_worth, archive.until_rescaling = 0, 0.0, 0


@kernel(inline=True, allocates=False)
def blank(archive: Archive, i: int) -> None:
    """Fill a place with what is far from any point, and neither ahead of it nor behind."""
    archive.scaled[0, i], archive.scaled[1, i], archive.worth[i] = 2 * FAR, -2 * FAR, math.inf


@kernel(inline=True, allocates=False)
def scale(archive: Archive, values: Vector, k: int) -> float:
    return clip((values[k] - archive.origin[k]) * archive.factors[k], -FAR, FAR)


@kernel(allocates=False)
def compare(archive: Archive, values: Vector) -> tuple[float, float, float, float]:
    """The least lead and lag of a point, its worth, and the least that it would leave a member."""
    scaled, probe, reach = archive.scaled, archive.probe, archive.reach
    for k in range(len(probe)):
        probe[k] = scale(archive, values, k)
    zero, stride = 0.0 * splat(probe, 0), scaled.shape[1] // SINGLES
    least_lead = least_lag = own = theirs = zero + math.inf
    for block in range((archive.count + SINGLES - 1) // SINGLES):
        lead = lag = zero
        for k in range(len(probe)):
            gap = load(scaled, k * stride + block) - splat(probe, k)
            ahead, behind = if_less(zero, gap, gap, zero), if_less(gap, zero, gap, zero)
            lead, lag = lead + ahead * ahead, lag + behind * behind
        store(archive.leads, block, lead)
        store(archive.lags, block, lag)
        least_lead, least_lag = lesser(lead, least_lead), lesser(lag, least_lag)
        own = lesser(worth_beside(lead, lag, reach), own)
        theirs = lesser(worth_beside(lag, lead, reach), theirs)
    return least(least_lead), least(least_lag), min(least(own), PROTECTED / 2), least(theirs)


@kernel(inline=True)
def worth_beside(lead: Floats, lag: Floats, reach: float) -> Floats:
    """What a point is worth beside another: about their distance, but at most `reach` leads.

    Distance alone would spread the points evenly, but keep those that lie far behind the front.
    Of two close points, the one that leads by more is worth more. All three are squares.
    """
    return lesser(lead + 0.9 * lag, reach * lead)


@kernel(inline=True)
def lesser(one: Floats, other: Floats) -> Floats:
    return if_less(one, other, one, other)


@kernel(inline=True, allocates=False)
def covers(one: Vector, other: Vector) -> bool:
    """Whether `one` is at least as good in every objective."""
    worse = 0
    for k in range(len(one)):
        worse += one[k] > other[k]
    return worse == 0


@kernel(allocates=False)
def next_at_most(numbers: Floats, start: int, end: int, limit: float) -> int:
    """The first place from `start` on with such a number, or else `end`."""
    while start < end:
        if start % SINGLES == 0 and least(load(numbers, start // SINGLES)) > limit:
            start += SINGLES
        elif numbers[np.uint64(start)] > limit:
            start += 1
        else:
            return start
    return end


@kernel(allocates=False)
def is_an_end(archive: Archive, values: Vector, notes: bool) -> bool:
    """Whether no member is better at some objective. With `notes`, the point counts as a member."""
    toll, is_end = 0.0, False
    for k in range(len(values) * (len(values) > 2)):
        toll += (STEEPEST + 1e-5 * k) * scale(archive, values, k)
    for k in range(len(values)):
        key = values[k] + toll / archive.factors[k]
        if key <= archive.ends[k]:
            is_end, archive.ends[k] = True, key if notes else archive.ends[k]
    return is_end


@kernel(allocates=False)
def offer(archive: Archive, point: Vector, values: Vector) -> bool:
    """Say whether the point has become a member."""
    least_lead, least_lag, own, theirs = compare(archive, values)
    # Rounding to float32 can only make a tie, which the values themselves then settle.
    i = archive.count if least_lead else next_at_most(archive.leads, 0, archive.count, 0.0)
    while i < archive.count:
        if covers(archive.values[i], values):
            return False
        i = next_at_most(archive.leads, i + 1, archive.count, 0.0)
    i = archive.count if least_lag else next_at_most(archive.lags, 0, archive.count, 0.0)
    while i < archive.count:
        if covers(values, archive.values[i]):
            remove(archive, i)
        else:
            i += 1
        i = next_at_most(archive.lags, i, archive.count, 0.0)
    is_end = is_an_end(archive, values, True)
    if archive.count == archive.size and own <= min(theirs, archive.least_worth) and not is_end:
        note_drop(archive, values)
        return False
    worth, count = archive.worth, archive.count
    for i in range((count + SINGLES - 1) // SINGLES):
        left = worth_beside(load(archive.lags, i), load(archive.leads, i), archive.reach)
        store(worth, i, lesser(left, load(worth, i)))
    for i in range(count * is_end):  # Another may have ceased to be one.
        worth[i] = 0.0
    copy(point, archive.points[count])
    copy(values, archive.values[count])
    for k in range(len(values)):
        archive.scaled[k, count] = archive.probe[k]
    worth[count], archive.count = own, count + 1
    archive.least_worth = min(archive.least_worth, own, theirs) * (not is_end)
    archive.until_rescaling -= 1
    if archive.until_rescaling < 0:
        rescale(archive)
    thin(archive, archive.size)
    return True


@kernel(allocates=False)
def remove(archive: Archive, i: int) -> None:
    last = archive.count = archive.count - 1
    copy(archive.points[last], archive.points[i])
    copy(archive.values[last], archive.values[i])
    for k in range(len(archive.probe)):
        archive.scaled[k, i] = archive.scaled[k, last]
    archive.leads[i], archive.lags[i] = archive.leads[last], archive.lags[last]
    archive.worth[i] = archive.worth[last]
    archive.leads[last] = archive.lags[last] = FAR**2
    blank(archive, last)


@kernel(inline=True, allocates=False)
def note_drop(archive: Archive, values: Vector) -> None:
    for k in range(len(values)):
        archive.dropped[k, archive.drops % archive.dropped.shape[1]] = values[k]
    archive.drops += 1


@kernel(allocates=False)
def thin(archive: Archive, size: int) -> None:
    """Drop the member of least worth until so many are left."""
    worth, scaled = archive.worth, archive.scaled
    while archive.count > size:
        lowest = load(worth, 0)
        for block in range(1, (archive.count + SINGLES - 1) // SINGLES):
            lowest = lesser(load(worth, block), lowest)
        archive.least_worth = least(lowest)
        i = next_at_most(worth, 0, archive.count, archive.least_worth)
        values, first, second = archive.values[i], scaled[0, i], scaled[1, i]
        blank(archive, i)
        own = PROTECTED if is_an_end(archive, values, False) else compare(archive, values)[2]
        scaled[0, i], scaled[1, i], worth[i] = first, second, own
        if own <= archive.least_worth:
            note_drop(archive, values)
            remove(archive, i)


@kernel(allocates=False)
def rescale(archive: Archive) -> None:
    values, has_drifted = archive.values[: archive.count], False
    archive.until_rescaling = len(values) // 2
    for k in range(values.shape[1]):
        low, high = math.inf, -math.inf
        for i in range(len(values)):
            low, high = min(low, values[i, k]), max(high, values[i, k])
        span = high - low
        for _ in range(64):
            inner = outer = 0
            for i in range(len(values)):
                inner += low < values[i, k] <= low + span / 2
                outer += low < values[i, k]
            if inner <= INNER_SHARE * outer:
                break
            span /= 2
        factor = 1 / span if 1e-300 < span < math.inf else 1.0
        is_near = abs(low - archive.origin[k]) * factor < 1
        if not (is_near and 1 / DRIFT < factor / archive.factors[k] < DRIFT):
            archive.origin[k], archive.factors[k], has_drifted = low, factor, True
    if not has_drifted:
        return
    for k in range(values.shape[1]):
        archive.ends[k], archive.least_worth = math.inf, 0.0
    for i in range(len(values)):
        for k in range(values.shape[1]):
            archive.scaled[k, i] = scale(archive, values[i], k)
        archive.worth[i] = 0.0
        is_an_end(archive, values[i], True)


@kernel(allocates=False)
def take(archive: Archive, points: Matrix, outcomes: Matrix, scores: Scores) -> int:
    """Offer each point, and count the new members.

    The objectives in `outcomes` become what optimizers see: signed, or else all infinite.
    """
    signs, gains = archive.signs, 0
    for i in range(len(outcomes)):
        values, score = outcomes[i, : len(signs)], scores[i]
        for k in range(1, len(signs)):
            values[k] = signs[k] * values[k] if score.value < math.inf else math.inf
        values[0] = score.value
        if score.value < math.inf and score.violation < archive.violation:
            clear(archive)
            archive.violation, archive.drops = score.violation, 0
        if score.value < math.inf and score.violation == archive.violation < math.inf:
            gains += offer(archive, points[i], values)
    return gains


@kernel(allocates=False)
def remove_beaten(archive: Archive) -> None:
    """Remove the members that came after a point that dominates them had been dropped."""
    dropped, stride = archive.dropped, archive.dropped.shape[1] // DOUBLES
    known = min(archive.drops, dropped.shape[1])
    for block in range((known + DOUBLES - 1) // DOUBLES):
        for i in range(archive.count - 1, -1, -1):
            values = archive.values[i]
            worst = load(dropped, block) - splat(values, 0)
            for k in range(1, len(values)):
                gap = load(dropped, k * stride + block) - splat(values, k)
                worst = if_less(worst, gap, gap, worst)
            if least(worst) <= 0 and is_beaten_in(dropped, block * DOUBLES, known, values):
                remove(archive, i)


@kernel(allocates=False)
def is_beaten_in(dropped: Matrix, start: int, known: int, values: Vector) -> bool:
    for other in range(start, min(start + DOUBLES, known)):
        better = worse = 0
        for k in range(len(values)):
            better += dropped[k, other] < values[k]
            worse += dropped[k, other] > values[k]
        if better and not worse:
            return True
    return False
