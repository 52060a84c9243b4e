"""SMS-EMOA, which drops the point that adds least to the hypervolume.

Beume, Naujoks and Emmerich (2007), "SMS-EMOA: multiobjective selection based on dominated
hypervolume", European Journal of Operational Research 181, 1653-1669.

Departures: a generation has as many children as members, so that they can be evaluated together;
they are still dropped one at a time. Objectives are scaled to the last front's range. Beyond three
objectives, a contribution is estimated along rays (Shang, Ishibuchi and Ni 2020).

Weakness: it is the slowest of these methods, and it leaves the flat parts of a front sparse.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import fill_normal
from swarmfit.compiled.state import State
from swarmfit.engine.contract import ITERATED, SEVERAL, Batch, Optimizer, Task
from swarmfit.optimizers.operators.breeding import Breeding, breeding
from swarmfit.optimizers.pareto.dominance import front_at
from swarmfit.optimizers.pareto.nsga2 import Nsga2Options, ask
from swarmfit.optimizers.pareto.pool import (
    Pool,
    admit,
    extent,
    new_pool,
    ranked,
    show_pool,
    survive,
)

RAYS = 64
REFERENCE = 2.0  # In scaled objectives.


class Volumes(State):
    pool: Pool
    breeding: Breeding
    slownesses: Matrix  # For each objective, the inverse of each ray's component.


def init(task: Task, options: Nsga2Options) -> tuple[Volumes, int]:
    size, rays = options.pop_size, np.empty((task.objectives, RAYS))
    pool = new_pool(task, size)
    fill_normal(task.rng, rays)
    volumes = Volumes(
        pool=pool,
        breeding=Breeding(**breeding(task, options)),
        slownesses=np.linalg.norm(rays, axis=0) / abs(rays).clip(1e-9),
    )
    return volumes, size + size % 2


@kernel
def exact_contribution(points: Matrix, own: int) -> float:
    """With three columns. It is a box, less what the few points that reach into that box cover."""
    x, y, z = points[own, 0], points[own, 1], points[own, 2]
    right = back = top = REFERENCE
    for i in range(len(points)):
        a, b, c = points[i, 0], points[i, 1], points[i, 2]
        if i != own:
            right = min(right, a if (b <= y) & (c <= z) else right)
            back = min(back, b if (a <= x) & (c <= z) else back)
            top = min(top, c if (a <= x) & (b <= y) else top)
    inside, count = np.empty(len(points), np.int64), 0
    for i in range(len(points)):
        inside[count] = i
        count += (points[i, 0] < right) & (points[i, 1] < back) & (points[i, 2] < top) & (i != own)
    volume, floor = 0.0, z
    while floor < top:  # A slab at a time. The points are in the order of the first column.
        area, left, depth, ceiling = 0.0, x, back, top
        for i in inside[:count]:
            if points[i, 2] > floor:
                ceiling = min(ceiling, points[i, 2])
            elif points[i, 1] < depth:
                edge = max(x, points[i, 0])
                area, left, depth = area + (edge - left) * (depth - y), edge, max(y, points[i, 1])
        volume += (area + (right - left) * (depth - y)) * (ceiling - floor)
        floor = ceiling
    return volume


@kernel
def estimated_contribution(points: Matrix, own: int, slownesses: Matrix) -> float:
    """Each ray from the point ends where another point, or the reference, covers it."""
    lengths, entering = np.full(RAYS, math.inf), np.empty(RAYS)
    for k in range(len(slownesses)):
        for ray in range(RAYS):
            lengths[ray] = min(lengths[ray], (REFERENCE - points[own, k]) * slownesses[k, ray])
    for i in range(len(points)):
        if i == own:
            continue
        for ray in range(RAYS):
            entering[ray] = 0.0
        for k in range(len(slownesses)):
            gap = points[i, k] - points[own, k]
            for ray in range(RAYS):
                entering[ray] = max(entering[ray], gap * slownesses[k, ray])
        for ray in range(RAYS):
            lengths[ray] = min(lengths[ray], entering[ray])
    total = 0.0
    for ray in range(RAYS):
        total += lengths[ray] ** len(slownesses)
    return total


@kernel
def reduce_front(volumes: Volumes, front: Indices, wanted: int) -> None:
    """Drop the least contributor until `wanted` are left, at the start of `front`."""
    values, count = volumes.pool.values, len(front)
    points = np.zeros((count, max(3, len(values))))
    for k in range(len(values)):
        low, high = extent(values[k], front)
        for i in range(count * (high > low)):
            points[i, k] = (values[k, front[i]] - low) / (high - low)
    # A contribution only grows as others go, so an old one is checked when it is the least.
    known, checked_at = np.zeros(count), np.zeros(count, np.int64)
    while count > wanted:
        least = 0
        for i in range(1, count):
            least = i if known[i] < known[least] else least
        if checked_at[least] != count:
            checked_at[least] = count
            known[least] = (
                exact_contribution(points[:count], least)
                if len(values) <= 3
                else estimated_contribution(points[:count], least, volumes.slownesses)
            )
            continue
        count -= 1
        for i in range(least, count):
            front[i], known[i], checked_at[i] = front[i + 1], known[i + 1], checked_at[i + 1]
        copy(points[least + 1 : count + 1], points[least:])


@kernel
def tell(volumes: Volumes, batch: Batch) -> int:
    pool, size = volumes.pool, len(volumes.pool.members)
    admit(pool, batch)
    order = ranked(pool)
    start, end = front_at(order, pool.ranks, size - 1)
    if end > size:
        reduce_front(volumes, order[start:end], size - start)
    survive(pool, batch, order[:size])
    return ITERATED


SMSEMOA = Optimizer(
    Nsga2Options, init, ask, tell, objectives=SEVERAL, reads_outcomes=True, population=show_pool
)
