"""A stable argsort, which compiles and runs several times faster than Numba's."""

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import if_less, lanes, load, splat, store

# Up to here, counting the smaller values with vector comparisons beats a merge sort.
MOST_COUNTED = 384
LANES = lanes(np.float64)


@kernel
def order_of(values: Vector) -> Indices:
    """The indices of `values`, least first. Ties keep their order."""
    count = len(values)
    order = np.empty(count, np.int64)
    if count > MOST_COUNTED:
        return merge_sort(values, order)
    places = np.empty((count // LANES + 1) * LANES)
    for index in range(len(places)):
        places[index] = values[index] if index < count else 0.0
    for vector in range((count + LANES - 1) // LANES):
        own = load(places, vector)
        below = if_less(own, own, own, 0.0)  # Zeros, even where `own` is infinite.
        for other in range(count):
            below = if_less(splat(values, other), own, below + 1.0, below)
        store(places, vector, below)
    for place in range(count):
        order[place] = -1
    for index in range(count):
        place = int(places[index])
        while order[place] >= 0:
            place += 1
        order[place] = index
    return order


@kernel
def merge_sort(values: Vector, order: Indices) -> Indices:
    count, width = len(values), 1
    merged = np.empty(count, np.int64)
    for index in range(count):
        order[index] = index
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, end):
                takes_right = left == middle or (
                    right < end and values[order[right]] < values[order[left]]
                )
                merged[place] = order[right if takes_right else left]
                right += takes_right
                left += not takes_right
        order, merged = merged, order
        width *= 2
    return order
