"""Means, slopes and medians for kernels. Numba's own take seconds to compile."""

import math

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.policy import kernel


@kernel(allocates=False)
def mean_of(values: Vector) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@kernel(allocates=False)
def slope_of(values: Vector) -> float:
    """Of the least-squares line."""
    count, total = len(values), 0.0
    for time in range(count):
        total += (time - (count - 1) / 2) * (values[time] - values[0])
    return 12 * total / count / (count + 1) / (count - 1) if count > 1 else 0.0


@kernel(allocates=False)
def ranked(values: Vector, rank: int) -> float:
    """The value that sorting would put at `rank`, by Hoare's selection. It reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank]


@kernel(allocates=False)
def middle(values: Vector, neutral: float, fewest: int) -> float:
    """The median without NaN. Of two middle values, it is the one nearer to `neutral`; with under
    `fewest` values, it is `neutral`. It overwrites `values`.
    """
    count = 0
    for value in values:
        if not math.isnan(value):
            values[count] = value
            count += 1
    if count < fewest:
        return neutral
    low, high = ranked(values[:count], (count - 1) // 2), ranked(values[:count], count // 2)
    return low if neutral < low else high if neutral > high else neutral
