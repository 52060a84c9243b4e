"""What the two ways of keeping a front share: the rule for entry, and a final check.

A front has a fixed size, so it drops points. A later point could then enter although a dropped
point dominates it. So the values of dropped points are remembered for a while, and members that
they dominate are left out at the end.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import if_less, lanes, least, load, splat
from swarmfit.engine.contract import Score

REMEMBERED = 2**17  # How many floats are set aside for the values of dropped points.
SINGLES = lanes(np.float32)
CHUNK = 8 * SINGLES  # So many dropped points are checked at a time, and stay in the nearest cache.
INNER_SHARE = 0.9  # The scale of an objective reaches at most twice as far as this share of points.


class Keeper(State):
    """Points of which none dominates another."""

    size: int
    signs: Vector  # -1 where an objective is maximized.
    points: Matrix
    values: Matrix  # Signed.
    dropped: Matrix  # The values of the latest points that had to make room.
    violation: float = math.inf  # All members have this same violation.
    count: int = 0
    drops: int = 0


def keeping(size: int, dim: int, signs: Vector, evals: int) -> dict[str, Any]:
    """The fields of a `Keeper` that is offered up to so many points."""
    remembered = min(evals, REMEMBERED // len(signs))
    return {
        "size": size,
        "signs": signs,
        "points": np.broadcast_to(0.0, (size + 1, dim)),
        "values": np.zeros((size + 1, len(signs))),
        "dropped": np.broadcast_to(0.0, (remembered, len(signs))),
    }


@kernel(inline=True, allocates=False)
def may_enter(keeper: Keeper, values: Vector, score: Score) -> bool:
    """Whether a point may be offered to the front. One with less violation empties it.

    Also rewrites `values` as optimizers see them: with signs applied, or infinite.
    """
    for k in range(1, len(values)):
        values[k] = keeper.signs[k] * values[k] if score.value < math.inf else math.inf
    values[0] = score.value
    if score.value < math.inf and score.violation < keeper.violation:
        keeper.violation, keeper.count, keeper.drops = score.violation, 0, 0
    return score.value < math.inf and score.violation == keeper.violation < math.inf


@kernel(inline=True, allocates=False)
def note_drop(keeper: Keeper, values: Vector) -> None:
    rows = len(keeper.dropped)
    row = keeper.dropped[keeper.drops if keeper.drops < rows else keeper.drops % rows]
    for k in range(len(values)):
        row[k] = values[k]
    keeper.drops += 1


@kernel(inline=True, allocates=False)
def covers(one: Vector, other: Vector) -> bool:
    """Whether `one` is at least as good in every objective."""
    worse = 0
    for k in range(len(one)):
        worse += one[k] > other[k]
    return worse == 0


@kernel(allocates=False)
def scale_of(values: Matrix, k: int) -> tuple[float, float]:
    """An objective's least value, and the factor that brings all but far outliers to within 1."""
    low, high = math.inf, -math.inf
    for i in range(len(values)):
        low, high = min(low, values[i, k]), max(high, values[i, k])
    span = high - low
    for _ in range(64):
        inner = outer = 0
        for i in range(len(values)):
            inner += (low < values[i, k]) & (values[i, k] <= low + span / 2)
            outer += low < values[i, k]
        if inner <= INNER_SHARE * outer:
            break
        span /= 2
    return low, 1 / span if 1e-300 < span < math.inf else 1.0


def unbeaten(keeper: Keeper) -> NDArray[np.bool_]:
    """For each member, whether none of the dropped points that are remembered dominates it."""
    values, is_sound = keeper.values[: keeper.count], np.ones(keeper.count, bool)
    if keeper.count and keeper.drops:
        strike_beaten(keeper.dropped[: keeper.drops], values, is_sound)
    return is_sound


@kernel
def strike_beaten(dropped: Matrix, values: Matrix, is_sound: NDArray[np.bool_]) -> None:
    """Rounding to float32 can only make a tie, which the values themselves then settle."""
    count = values.shape[1]
    chunk, own = np.empty((count, CHUNK), np.float32), np.empty(values.shape, np.float32)
    origins, factors = np.empty(count), np.empty(count)
    for k in range(count):
        origins[k], factors[k] = scale_of(values, k)
        for i in range(len(values)):
            own[i, k] = min((values[i, k] - origins[k]) * factors[k], 1e30)
    for start in range(0, len(dropped), CHUNK):
        rows = dropped[start : start + CHUNK]
        for j in range(CHUNK):
            for k in range(count):
                chunk[k, j] = min((rows[min(j, len(rows) - 1), k] - origins[k]) * factors[k], 1e30)
        for i in range(len(values)):
            nearest = 0.0 * splat(own, 0) + math.inf
            for block in range(CHUNK // SINGLES):
                worst = load(chunk, block) - splat(own, i * count)
                for k in range(1, count):
                    gap = load(chunk, k * (CHUNK // SINGLES) + block) - splat(own, i * count + k)
                    worst = if_less(worst, gap, gap, worst)
                nearest = if_less(worst, nearest, worst, nearest)
            if not is_sound[i] or least(nearest) > 0:
                continue
            for j in range(len(rows)):
                if covers(rows[j], values[i]) and not covers(values[i], rows[j]):
                    is_sound[i] = False
                    break
