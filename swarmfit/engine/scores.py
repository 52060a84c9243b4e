"""Comparing scores by Deb's (2000) rules: the lesser violation wins, then the lesser value.

No penalty joins the two, so the order does not depend on the objective's scale.
"""

import numpy as np

from swarmfit.compiled.arrays import Indices
from swarmfit.compiled.policy import kernel
from swarmfit.engine.contract import Batch, Score, Scores

SCORE = np.dtype((np.record, [("value", np.float64), ("violation", np.float64)]), align=True)
LARGEST_GAIN = 1e300
# Up to here, counting the smaller values with vector comparisons beats a merge sort.
MOST_COUNTED = 384


def unscored(count: int) -> Scores:
    """Scores that any evaluated point beats or equals."""
    return np.full(2 * count, np.inf).view(SCORE)


@kernel(inline=True)
def excess(batch: Batch, score: Score) -> float:
    return score.violation if score.violation > batch.tolerance else 0.0


@kernel(inline=True)
def better(batch: Batch, first: Score, second: Score) -> bool:
    """Whether `first` is strictly better than `second`."""
    one, other = excess(batch, first), excess(batch, second)
    return (one < other) | ((one == other) & (first.value < second.value))


@kernel(inline=True)
def standing(batch: Batch, score: Score) -> float:
    """The number by which a score is ranked among its like: its violation, or else its value."""
    return score.violation if score.violation > batch.tolerance else score.value


@kernel(inline=True)
def gain(batch: Batch, old: Score, new: Score) -> float:
    """How much better `new` is than `old`: finite, and zero if it is not better."""
    if not better(batch, new, old):
        return 0.0
    if excess(batch, new) < excess(batch, old):
        return min(batch.exchange * (old.violation - new.violation), LARGEST_GAIN)
    return min(old.value - new.value, LARGEST_GAIN)


@kernel
def rank(batch: Batch, scores: Scores) -> Indices:
    """The indices of `scores`, best first. Ties keep their order."""
    count = len(scores)
    values, all_feasible = np.empty(count), True
    for index in range(count):
        values[index] = scores[index].value
        all_feasible &= scores[index].violation <= batch.tolerance
    order = np.empty(count, np.int64)
    if not all_feasible or count > MOST_COUNTED:
        return merge_sort(batch, scores, order)
    for place in range(count):
        order[place] = -1
    for index in range(count):
        place = 0
        for other in range(count):
            place += values[other] < values[index]
        while order[place] >= 0:
            place += 1
        order[place] = index
    return order


@kernel
def merge_sort(batch: Batch, scores: Scores, order: Indices) -> Indices:
    count, width = len(scores), 1
    merged = np.empty(count, np.int64)
    for index in range(count):
        order[index] = index
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, end):
                takes_right = left == middle or (
                    right < end and better(batch, scores[order[right]], scores[order[left]])
                )
                merged[place] = order[right if takes_right else left]
                right += takes_right
                left += not takes_right
        order, merged = merged, order
        width *= 2
    return order
