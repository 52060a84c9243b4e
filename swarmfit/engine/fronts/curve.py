"""The front of two objectives, kept in order, so that a point finds its place by bisection."""

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.sorting import order_of
from swarmfit.engine.contract import Scores
from swarmfit.engine.fronts.keeping import Keeper, keeping, may_enter, note_drop, scale_of, unbeaten

SPARE = 4  # The more points there are to choose from, the more even the result.
SAMPLED = 32  # Gaps, to find the median of all.


class Curve(Keeper):
    slots: NDArray[np.int32]  # For each row of `values` that of `points`, and then the free ones.


def new_front(size: int, dim: int, signs: Vector, evals: int) -> Curve:
    return Curve(
        **keeping(SPARE * size, dim, signs, evals),
        slots=np.arange(SPARE * size + 1, dtype=np.int32),
    )


@kernel
def take(curve: Curve, points: Matrix, outcomes: Matrix, scores: Scores) -> int:
    """Offer each point, and count the new members."""
    gains = 0
    for i in range(len(outcomes)):
        if may_enter(curve, outcomes[i, :2], scores[i]):
            gains += offer(curve, points, i, outcomes[i, 0], outcomes[i, 1])
        if curve.count > curve.size:
            make_room(curve)
    return gains


@kernel(allocates=False)
def offer(curve: Curve, points: Matrix, row: int, first: float, second: float) -> bool:
    values, slots, count = curve.values, curve.slots, curve.count
    start, left = 0, count
    while left:
        half = left // 2
        is_before = values[np.uint64(start + half), 0] <= first
        start, left = start + is_before * (left - half), half
    if start and values[start - 1, 1] <= second:
        return False
    end, start = start, start - (start > 0 and values[start - 1, 0] == first)
    while end < count and values[end, 1] >= second:
        end += 1
    # The point takes the place of those from `start` to `end`, which it dominates.
    if end != start + 1:
        copy(values[end:count], values[start + 1 :])
    if end == start:
        free = slots[count]
        copy(slots[start:count], slots[start + 1 :])
        slots[start] = free
    for last in range(count - 1, count - (end - start), -1):
        free = slots[start + 1]
        copy(slots[start + 2 : last + 1], slots[start + 1 :])
        slots[last] = free
    values[start, 0], values[start, 1], curve.count = first, second, count + 1 - (end - start)
    copy(points[row], curve.points[slots[start]])
    return True


@kernel
def make_room(curve: Curve) -> None:
    """Of each close pair of points, drop the one that lies farther behind the curve."""
    values, slots, count = curve.values, curve.slots, curve.count
    across, down = scale_of(values, 0)[1], scale_of(values, 1)[1]
    gaps, sample = np.empty(count - 1), np.empty(SAMPLED)
    for i in range(count - 1):
        gaps[i] = (values[i + 1, 0] - values[i, 0]) * across
        gaps[i] += (values[i, 1] - values[i + 1, 1]) * down
    for i in range(SAMPLED):
        sample[i] = gaps[1 + i * (count - 3) // SAMPLED]
    close, kept, i = sample[order_of(sample)[SAMPLED // 2]], 1, 1
    while i < count:
        chosen = i
        if i < count - 2 and not gaps[i] > close:
            run, fall = (
                values[i + 2, 0] - values[kept - 1, 0],
                values[kept - 1, 1] - values[i + 2, 1],
            )
            step, drop = values[i + 1, 0] - values[i, 0], values[i, 1] - values[i + 1, 1]
            chosen += drop / fall > step / run
            note_drop(curve, values[2 * i + 1 - chosen])
            i += 1
        values[kept, 0], values[kept, 1] = values[chosen, 0], values[chosen, 1]
        slots[kept], slots[chosen] = slots[chosen], slots[kept]
        kept, i = kept + 1, i + 1
    curve.count = kept


def evenly_along(values: Matrix, size: int) -> Indices:
    """The rows that divide the curve into equal lengths. A gap counts as one of them."""
    factors = [scale_of(values, k)[1] for k in range(2)]
    steps = np.hypot(*(np.diff(values, axis=0) * factors).T).clip(max=1e9)
    rest = np.cumsum(np.sort(steps))[::-1][: size - 1]  # All, all but the longest, and so on.
    spacing = (rest / np.arange(size - 1, 0, -1)).min()
    lengths = np.append(0.0, np.cumsum(steps.clip(max=spacing)))
    nearest = np.searchsorted((lengths[1:] + lengths[:-1]) / 2, np.linspace(0, lengths[-1], size))
    skipped = np.maximum.accumulate(nearest - np.arange(size)).clip(max=len(values) - size)
    return np.append((skipped + np.arange(size))[:-1], len(values) - 1)


def thinned(curve: Curve, size: int) -> tuple[Matrix, Matrix]:
    """The points and the values of up to so many members."""
    rows = np.flatnonzero(unbeaten(curve))
    if len(rows) > size:
        rows = rows[evenly_along(curve.values[rows], size)]
    return curve.points[curve.slots[rows]], curve.values[rows]
