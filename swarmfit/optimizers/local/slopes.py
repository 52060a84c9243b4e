"""Finite differences whose step sizes adapt to the noise in the values.

They start one-sided and short, and then become central. If those fail too, a few points along a
line estimate the noise, or *roughness* (Moré and Wild 2011). From then on, each step is long enough
to change the value by much more than that.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import REAL, Batch, Task

ONE_SIDED_STEP, CENTRAL_STEP, LONGEST_STEP = 2e-9, 1e-7, 0.03  # Shares of the box.
GAUGE_POINTS = 7
CLEARANCE, LEAST_CLEARANCE = 300.0, 5.0  # A probe's rise over the roughness.
MOST_GROWTH = 30.0  # Of a step, at once.


class Differences(State):
    axes: Indices  # The coordinates that have slopes.
    steps: Vector  # Of central differences.
    values: Vector  # Ahead in each coordinate, then behind; or those of the gauge.
    done: int = 0
    is_central: bool = False
    is_gauging: bool = False
    is_gauged: bool = False
    spacing: float = 0.0  # Of the gauge's points.
    roughness: float = 0.0
    gauged_at: float = 0.0  # The size of the value there.


def new_differences(task: Task) -> Differences:
    """Set up the differences. Integers need long steps, so beside reals they are held fixed."""
    axes = np.flatnonzero(task.kinds == REAL) if REAL in task.kinds else np.arange(task.dim)
    values = np.zeros(2 * len(axes) + GAUGE_POINTS)
    return Differences(axes=axes, steps=np.zeros(task.dim), values=values)


@kernel(allocates=False)
def restart(probes: Differences) -> None:
    probes.done, probes.roughness, probes.gauged_at = 0, 0.0, 0.0
    probes.is_central = probes.is_gauging = probes.is_gauged = False
    for j in range(len(probes.steps)):
        probes.steps[j] = CENTRAL_STEP


@kernel(inline=True)
def count(probes: Differences) -> int:
    return GAUGE_POINTS if probes.is_gauging else len(probes.axes) * (1 + probes.is_central)


@kernel(inline=True)
def neighbours(probes: Differences, batch: Batch, x: float, j: int) -> tuple[float, float]:
    """The two values of coordinate `j` whose difference gives the slope."""
    low, high = batch.lower[j], batch.upper[j]
    if probes.is_central:
        step = max(probes.steps[j] * (high - low), 1e-14 * abs(x))
        return min(x + step, high), max(x - step, low)
    step = max(ONE_SIDED_STEP * (high - low), 1e-14 * abs(x))
    return x + step if x + step <= high else max(x - step, low), x


@kernel(allocates=False)
def ask(probes: Differences, batch: Batch, x: Vector) -> int:
    size = min(len(batch.points), count(probes) - probes.done)
    for row in range(size):
        point, number = batch.points[row], probes.done + row
        copy(x, point)
        if not probes.is_gauging:
            side, place = divmod(number, len(probes.axes))
            j = probes.axes[place]
            point[j] = neighbours(probes, batch, x[j], j)[side]
            continue
        for j in probes.axes:
            width, is_low = (
                batch.upper[j] - batch.lower[j],
                2 * x[j] < batch.lower[j] + batch.upper[j],
            )
            point[j] += (
                (number + 1) * probes.spacing * probes.steps[j] * (width if is_low else -width)
            )
    return size


@kernel(allocates=False)
def take(probes: Differences, batch: Batch) -> bool:
    """Say whether all the points are in."""
    for row in range(batch.size):
        probes.values[probes.done + row] = batch.scores[row].value
    probes.done = (probes.done + batch.size) % count(probes)
    return not probes.done


@kernel(inline=True)
def begin_gauge(probes: Differences) -> None:
    probes.is_central = probes.is_gauging = True
    probes.spacing = 0.1 / math.sqrt(len(probes.axes))


@kernel(allocates=False)
def gauge(probes: Differences, value: float) -> bool:
    """Third differences leave only the roughness. Say whether it has changed the steps' aim."""
    values, total, terms, ties, longest = probes.values, 0.0, 0, 0, 0.0
    for k in range(GAUGE_POINTS - 1):
        ties += values[k] == values[k + 1]
    for k in range(GAUGE_POINTS - 3):
        third = values[k + 3] - values[k] - 3 * (values[k + 2] - values[k + 1])
        if math.isfinite(third):
            total, terms = total + third * third, terms + 1
    for step in probes.steps:
        longest = max(longest, step)
    if ties > 3 and MOST_GROWTH * probes.spacing * longest < LONGEST_STEP:
        probes.spacing *= MOST_GROWTH
        return True
    before, probes.roughness = probes.roughness, math.sqrt(total / (20 * max(terms, 1)))
    probes.is_gauging, probes.is_gauged, probes.gauged_at = False, True, abs(value)
    is_rounding = max(before, probes.roughness) <= 1e-14 * abs(value)
    return not (is_rounding or 0.2 * before <= probes.roughness <= 5 * before)


@kernel(allocates=False)
def measure(probes: Differences, batch: Batch, x: Vector, value: float, slopes: Vector) -> bool:
    """Write the slopes, over the whole box, and say whether they can be used."""
    dim, drowned, movable = len(probes.axes), 0, 0
    for place in range(dim):
        j = probes.axes[place]
        ahead, behind = neighbours(probes, batch, x[j], j)
        there, back = (
            probes.values[place],
            probes.values[dim + place] if probes.is_central else value,
        )
        if there == math.inf:
            there, ahead = value, x[j]
        if back == math.inf:
            back, behind = value, x[j]
        slope = (there - back) / (ahead - behind) * (batch.upper[j] - batch.lower[j])
        slopes[j] = slope if math.isfinite(slope) else 0.0
        rise = max(abs(there - value), abs(back - value))
        if ahead != behind:
            movable += 1
            drowned += rise <= LEAST_CLEARANCE * probes.roughness and probes.steps[j] < LONGEST_STEP
        if ahead != behind and probes.roughness:
            growth = min(max(math.sqrt(CLEARANCE * probes.roughness / rise), 0.1), MOST_GROWTH)
            probes.steps[j] = min(max(growth * probes.steps[j], CENTRAL_STEP), LONGEST_STEP)
    if probes.is_gauged:
        return 2 * drowned <= movable or not probes.roughness
    if drowned == movable or (2 * drowned > movable and not probes.is_central):
        begin_gauge(probes)
    return not probes.is_gauging
