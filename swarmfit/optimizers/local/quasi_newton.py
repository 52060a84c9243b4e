"""A local search: L-BFGS (Liu and Nocedal 1989), on the user's gradient or on finite differences.

It works in the box scaled to unit width, and holds a coordinate at a bound while the gradient
pushes it outwards. It is one of `auto`'s stages.
"""

import math

import numpy as np

from swarmfit.compiled import linalg
from swarmfit.compiled.arrays import Vector, copy
from swarmfit.compiled.linalg import Secants
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import (
    CONTINUE,
    CONVERGED,
    ITERATED,
    Batch,
    Score,
    Scores,
    Task,
    better,
    unscored,
)
from swarmfit.optimizers.local import slopes

FIRST_STEP = 0.1  # A share of the box.
MOST_PAIRS, MOST_NUMBERS = 100, 2**19
MOST_TRIALS = 8
NEGLIGIBLE = 1e-15  # A share of the value.
GAUGE_LASTS = 100  # Until the value has fallen by this factor.


class Descent(State):
    x: Vector
    score: Scores  # That of `x`, then that of `trial`.
    trial: Vector  # The best point of the line search.
    gradient: Vector
    fresh: Vector  # The next gradient.
    direction: Vector
    probes: slopes.Differences
    secants: Secants
    has_moved: bool = False  # `secants` holds a step whose change is not yet known.
    trusts_gradient: bool = True  # The user's. If it shows no way down, differences take over.
    is_stuck: bool = False  # It ends, unless the values prove rougher or smoother than it thought.
    trials: int = -1  # Of this line search; -1 while the gradient is measured.
    length: float = 0.0
    slope: float = 0.0
    last_gain: float = 0.0


def new_descent(task: Task) -> Descent:
    dim, vector = task.dim, np.zeros(task.dim)
    return Descent(
        x=vector,
        score=unscored(2),
        trial=vector,
        gradient=vector,
        fresh=vector,
        direction=vector,
        probes=slopes.new_differences(task),
        secants=linalg.new_secants(max(5, min(MOST_PAIRS, MOST_NUMBERS // dim)), dim),
    )


@kernel
def restart(descent: Descent, start: Vector, score: Score) -> None:
    copy(start, descent.x)
    descent.score[0], descent.has_moved, descent.is_stuck = score, False, False
    descent.secants.count, descent.trials, descent.last_gain = 0, -1, math.inf
    descent.trusts_gradient = True
    slopes.restart(descent.probes)


@kernel(inline=True)
def has_gradient(descent: Descent, batch: Batch) -> bool:
    return descent.trusts_gradient and len(batch.gradient) > 0


@kernel
def ask(descent: Descent, batch: Batch) -> int:
    batch.wants_gradient = has_gradient(descent, batch)
    if descent.trials < 0 and not batch.wants_gradient:
        return slopes.ask(descent.probes, batch, descent.x)
    copy(descent.x, batch.points[0])
    for j in range(len(descent.x) * (descent.trials >= 0)):
        width = batch.upper[j] - batch.lower[j]
        batch.points[0, j] += descent.length * descent.direction[j] * width
    return 1


@kernel
def tell(descent: Descent, batch: Batch) -> int:
    probes, value = descent.probes, descent.score[0].value
    if descent.trials >= 0:
        return search_line(descent, batch)
    if has_gradient(descent, batch):
        take_given(descent, batch)
    elif not slopes.take(probes, batch):
        return CONTINUE
    elif probes.is_gauging:
        return CONTINUE if slopes.gauge(probes, value) or not descent.is_stuck else CONVERGED
    elif not slopes.measure(probes, batch, descent.x, value, descent.fresh):
        return CONTINUE
    return CONTINUE if begin_line(descent, batch) else CONVERGED


@kernel(allocates=False)
def take_given(descent: Descent, batch: Batch) -> None:
    for j in range(len(batch.gradient)):
        slope = batch.gradient[j] * (batch.upper[j] - batch.lower[j])
        descent.fresh[j] = slope if math.isfinite(slope) else 0.0


@kernel
def begin_line(descent: Descent, batch: Batch) -> bool:
    """Learn from the fresh gradient, and say whether there is a way down."""
    secants = descent.secants
    move = secants.moves[linalg.next_row(secants)]
    change = secants.changes[linalg.next_row(secants)]
    for j in range(len(move)):
        change[j], descent.gradient[j] = descent.fresh[j] - descent.gradient[j], descent.fresh[j]
        if is_held(descent, batch, j) and not move[j]:
            change[j] = 0.0
    if descent.has_moved:
        linalg.keep(secants)
    choose_direction(descent, batch)
    descent.trials, descent.length, descent.score[1] = 0, 1.0, descent.score[0]
    descent.has_moved = False
    return descent.slope < 0.0


@kernel(inline=True)
def is_held(descent: Descent, batch: Batch, j: int) -> bool:
    return descent.x[j] == (batch.lower[j] if descent.gradient[j] > 0.0 else batch.upper[j])


@kernel
def choose_direction(descent: Descent, batch: Batch) -> None:
    q, secants = descent.direction, descent.secants
    for j in range(len(q)):
        q[j] = 0.0 if is_held(descent, batch, j) else -descent.gradient[j]
    scale = 0.0 if secants.count else FIRST_STEP / math.sqrt(linalg.dot(q, q))
    for age in range(min(linalg.known(secants), 1 if has_gradient(descent, batch) else MOST_PAIRS)):
        # The flattest curvature seen: steps that are too long are cheaper to mend than short ones.
        scale = max(scale, secants.flatness[linalg.row_of(secants, age)])
    linalg.first_loop(secants, q)
    for j in range(len(q)):
        q[j] *= scale
    linalg.second_loop(secants, q)
    for j in range(len(q)):
        if is_held(descent, batch, j):
            q[j] = 0.0
    descent.slope = linalg.dot(descent.gradient, q)


@kernel
def search_line(descent: Descent, batch: Batch) -> int:
    """Where a trial costs far less than a gradient, it pays to come close to the line's minimum."""
    descent.trials += 1
    has_improved, is_given = (
        better(batch, batch.scores[0], descent.score[1]),
        has_gradient(descent, batch),
    )
    if has_improved:
        copy(batch.points[0], descent.trial)
        descent.score[1] = batch.scores[0]
    if has_improved and is_given:
        take_given(descent, batch)
    fall = -descent.slope * descent.length
    curve = batch.scores[0].value - descent.score[0].value + fall
    factor = fall / (2.0 * curve) if curve > 0.0 else math.inf  # To the parabola's vertex.
    has_descended = better(batch, descent.score[1], descent.score[0])
    is_noise = fall < max(NEGLIGIBLE * abs(descent.score[0].value), 0.1 * descent.probes.roughness)
    if descent.trials < MOST_TRIALS * (1 + is_given) and not is_noise:
        if not has_descended:
            descent.length *= min(max(factor, 0.02), 0.5) if curve < math.inf else 0.2
            return CONTINUE
        if has_improved and (factor > 5.0 if is_given else not 0.7 < factor < 1.5):
            descent.length *= min(factor, 5.0)
            return CONTINUE
    descent.trials = -1
    distance = move_on(descent, batch) if has_descended else 0.0
    if not is_given:
        return review_differences(descent, distance)
    if not (has_descended or is_noise or descent.secants.count):
        descent.trusts_gradient = False
        return ITERATED
    if not has_descended:  # The memory may be to blame.
        has_descended, descent.secants.count = not is_noise, 0
        copy(descent.gradient, descent.fresh)
    return ITERATED if has_descended and begin_line(descent, batch) else CONVERGED


@kernel(allocates=False)
def move_on(descent: Descent, batch: Batch) -> float:
    move = descent.secants.moves[linalg.next_row(descent.secants)]
    for j in range(len(move)):
        width = batch.upper[j] - batch.lower[j]
        move[j] = (descent.trial[j] - descent.x[j]) / width if width else 0.0
    descent.last_gain = descent.score[0].value - descent.score[1].value
    descent.score[0], descent.has_moved = descent.score[1], True
    copy(descent.trial, descent.x)
    return math.sqrt(linalg.dot(move, move))


@kernel(allocates=False)
def review_differences(descent: Descent, distance: float) -> int:
    """Unless the line search has got somewhere, the differences must be taken with more care."""
    probes = descent.probes
    descent.is_stuck = distance <= slopes.ONE_SIDED_STEP * (0.01 if probes.is_central else 10.0)
    if descent.is_stuck:
        if probes.is_central:
            slopes.begin_gauge(probes)
        if probes.is_central and not probes.roughness:
            descent.secants.count = 0  # If the values are rough, all that it has learnt is wrong.
        probes.is_central, descent.has_moved = True, False
    elif probes.roughness and GAUGE_LASTS * abs(descent.score[0].value) < probes.gauged_at:
        slopes.begin_gauge(probes)
    return ITERATED
