"""Least squares from many starts: Gauss-Newton steps in a trust region (Moré 1978).

Each start is the best of a few points, which are either random or the best so far with some
parameters drawn again. Some samples give each factor of ten equal attention, since users' ranges
often span many. A descent is dropped once it is converging to a worse value than the best. Finite
differences take longer steps when they fail, as they do on a model that is computed to few digits.

Weakness: it needs the residuals of `least_squares`, and no constraints. Otherwise `sqp` runs.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.linalg import add_scaled, dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import below, uniform
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import (
    CONTINUE,
    CONVERGED,
    ITERATED,
    REAL,
    Batch,
    Optimizer,
    Task,
)
from swarmfit.errors import InputError
from swarmfit.optimizers.operators import restarts
from swarmfit.optimizers.operators.quadratic import Quadratic, new_quadratic, take_step
from swarmfit.optimizers.sqp import SQP, SqpOptions

MOST_DIMENSIONS = 1000
FINE_STEP, COARSE_STEP, STEP_FACTOR = 3e-8, 1e-3, 100.0  # Shares of a parameter's size.
NEGLIGIBLE = 1e-13  # A share of the sum of squares.
NEAR_BEST, BY_DECADES = 0.3, 0.3  # Shares of the samples.
LEAST_SHARE = 1e-5  # Logarithmic sampling of a range from 0 starts at this fraction of it.
WIDE = 100  # A range of more than this factor is stepped through in logarithms.
INSIDE = 0.95  # The share of the way to a bound that a step may go.
# A descent is abandoned after this many steps in a row that each close less than this fraction of
# its gap to the best value.
PROMISE, MOST_IDLE = 0.05, 3
MOST_SETBACKS = 8
SAMPLING, MEASURING, STEPPING, CORRECTING = range(4)


class Fitting(State):
    open_ended: bool
    sample_size: int
    starts: Matrix
    has_starts: bool
    axes: Indices  # The real parameters that are free.
    x: Vector
    outcome: Vector  # There: the sum of squares, and then the residuals.
    slopes: Matrix  # A row for each axis.
    is_logarithmic: Indices
    model: Quadratic
    consensus: restarts.Consensus
    phase: int = SAMPLING
    radius: float = 0.0
    step: float = FINE_STEP  # The relative step of the finite differences.
    usual_step: float = FINE_STEP
    setbacks: int = 0
    idle: int = 0
    promised: float = 0.0  # The step's predicted gain, before any correction.
    length: float = 0.0
    first_value: float = 0.0  # The descent's first value, which scales the radius.


def init(task: Task, options: SqpOptions) -> tuple[Fitting, int]:
    if task.dim > MOST_DIMENSIONS:
        raise InputError(f"gauss_newton takes at most {MOST_DIMENSIONS:,} dimensions.")
    axes = np.flatnonzero((task.kinds == REAL) & (task.lower < task.upper))
    size = task.affordable(3 * (task.dim + 1), least=2)
    fitting = Fitting(
        open_ended=task.open_ended,
        sample_size=size,
        starts=np.resize(task.starts, (max(1, len(task.starts)), task.dim)),
        has_starts=len(task.starts) > 0,
        axes=axes,
        x=task.lower,
        outcome=np.zeros(1 + task.residuals),
        slopes=np.zeros((len(axes), task.residuals)),
        is_logarithmic=1 * (task.lower > 0) * (task.upper > WIDE * task.lower),
        model=new_quadratic(len(axes)),
        consensus=restarts.new_consensus(task.dim),
    )
    return fitting, max(size, len(axes))


@kernel(allocates=False)
def drawn(batch: Batch, j: int, by_decades: bool) -> float:
    low, high, u = batch.lower[j], batch.upper[j], uniform(batch.rng)
    if by_decades and low >= 0.0:
        low = low if low else high * LEAST_SHARE
        return low * (high / low) ** u if high else 0.0
    return low + (high - low) * u


@kernel(allocates=False)
def sample(fitting: Fitting, batch: Batch) -> int:
    best, rng = fitting.consensus.points[restarts.EARLIER_RUNS], batch.rng
    has_best = fitting.consensus.scores[restarts.EARLIER_RUNS].value < math.inf
    share = 0.4 if has_best and uniform(rng) < NEAR_BEST else 1.0
    # The best of a large sample tends to lie in the same basin, so the sample's size varies.
    count = 1 + int(fitting.sample_size * uniform(rng) ** 2) if has_best else fitting.sample_size
    for point in batch.points[:count]:
        chosen, by_decades = below(rng, len(point)), uniform(rng) < BY_DECADES
        for j in range(len(point)):
            is_drawn = j == chosen or uniform(rng) < share
            point[j] = (
                drawn(
                    batch, j, (by_decades or fitting.is_logarithmic[j] > 0) and uniform(rng) < 0.8
                )
                if is_drawn
                else best[j]
            )
    return count


@kernel(inline=True)
def size_of(fitting: Fitting, batch: Batch, j: int) -> float:
    x, width = fitting.x[j], batch.upper[j] - batch.lower[j]
    return x if fitting.is_logarithmic[j] else min(max(abs(x), 1e-4 * width), width)


@kernel(allocates=False)
def ask(fitting: Fitting, batch: Batch) -> int:
    if fitting.phase == SAMPLING:
        if batch.size or not fitting.has_starts:
            return sample(fitting, batch)
        copy(fitting.starts, batch.points)
        return len(fitting.starts)
    count = len(fitting.axes) if fitting.phase == MEASURING else 1
    for row in range(count):
        copy(fitting.x, batch.points[row])
    for i, j in enumerate(fitting.axes):
        x = fitting.x[j]
        if fitting.phase == MEASURING:
            step = max(fitting.step * size_of(fitting, batch, j), 1e-14 * abs(x))
            batch.points[i, j] += step if x + step <= batch.upper[j] else -step
        elif fitting.is_logarithmic[j]:
            batch.points[0, j] *= math.exp(fitting.model.step[i])
        else:
            batch.points[0, j] += fitting.model.step[i]
    return count


@kernel(allocates=False)
def take_slopes(fitting: Fitting, batch: Batch) -> None:
    model, residuals = fitting.model, fitting.outcome[1:]
    for i, j in enumerate(fitting.axes):
        x, slopes = fitting.x[j], fitting.slopes[i]
        low, high, rate = batch.lower[j] - x, batch.upper[j] - x, 1 / (batch.points[i, j] - x)
        if fitting.is_logarithmic[j]:
            low, high, rate = math.log(batch.lower[j] / x), math.log(batch.upper[j] / x), rate * x
        has_slope = math.isfinite(batch.outcomes[i, 0] * rate)
        for k in range(len(slopes)):
            slopes[k] = (batch.outcomes[i, k + 1] - residuals[k]) * rate if has_slope else 0.0
        # On a bound, such as an amplitude of zero, other parameters often lose their effect.
        model.low[i] = low if -low < 1e-9 * high else INSIDE * low
        model.high[i] = high if high < -1e-9 * low else INSIDE * high
        for other in range(i + 1):
            model.hessian[i, other] = model.hessian[other, i] = 2 * dot(
                slopes, fitting.slopes[other]
            )
        bend = model.hessian[i, i] / fitting.first_value
        model.metric[i, i] = max(model.metric[i, i], bend, 1 / (high - low) ** 2)
        model.hessian[i, i] *= 1 + 1e-14
    aim(fitting, residuals)


@kernel(allocates=False)
def aim(fitting: Fitting, residuals: Vector) -> None:
    for i in range(len(fitting.axes)):
        fitting.model.gradient[i] = 2 * dot(fitting.slopes[i], residuals)


@kernel
def plan(fitting: Fitting, batch: Batch) -> bool:
    """Choose a step, or lengthen the finite differences. False if the descent has ended."""
    value = fitting.outcome[0]
    take_step(fitting.model, fitting.radius)
    is_promising = fitting.model.fall > NEGLIGIBLE * value
    if is_promising and fitting.setbacks < MOST_SETBACKS:
        fitting.phase = STEPPING
        fitting.promised, fitting.length = fitting.model.fall, fitting.model.length
        return True
    is_blind = not dot(fitting.model.gradient, fitting.model.gradient)
    if not (
        (is_blind or 2 * fitting.setbacks > MOST_SETBACKS) and value and fitting.step < COARSE_STEP
    ):
        return False
    fitting.step *= STEP_FACTOR
    fitting.phase, fitting.setbacks, fitting.radius = MEASURING, 0, 1.0
    return True


@kernel
def correct(fitting: Fitting, batch: Batch) -> bool:
    """After a failed step, try again with a correction for the curvature that it showed."""
    model, bent = fitting.model, np.empty(len(fitting.outcome) - 1)
    copy(batch.outcomes[0, 1:], bent)
    for i in range(len(model.step)):
        add_scaled(bent, -model.step[i], fitting.slopes[i])
    aim(fitting, bent)
    take_step(model, 1.1 * fitting.length)
    aim(fitting, fitting.outcome[1:])
    fitting.phase = CORRECTING
    return bool(dot(bent, bent) - model.fall < fitting.outcome[0])


@kernel
def judge_step(fitting: Fitting, batch: Batch) -> bool:
    gain = fitting.outcome[0] - batch.scores[0].value
    if fitting.phase == STEPPING and -math.inf < gain <= 0.0 and correct(fitting, batch):
        return True
    if gain > 0.75 * fitting.promised:
        fitting.radius = max(fitting.radius, 3 * fitting.length)
    elif not gain > 0.25 * fitting.promised:
        fitting.radius = fitting.length * (0.5 if gain > 0.0 else 0.25)
    if not gain > 0.0:
        fitting.setbacks += 1
        return plan(fitting, batch)
    copy(batch.points[0], fitting.x)
    copy(batch.outcomes[0], fitting.outcome)
    if gain > 0.01 * fitting.outcome[0]:
        fitting.usual_step = fitting.step
    deficit = fitting.outcome[0] - fitting.consensus.scores[restarts.EARLIER_RUNS].value
    fitting.idle = (fitting.idle + 1) * (
        gain < PROMISE * deficit or gain < 1e-9 * fitting.outcome[0]
    )
    fitting.phase, fitting.setbacks = MEASURING, 0
    return fitting.idle < MOST_IDLE


@kernel
def tell(fitting: Fitting, batch: Batch) -> int:
    restarts.note_batch(fitting.consensus, batch)
    if fitting.phase == SAMPLING:
        first = contract.best_row(batch)
        copy(batch.points[first], fitting.x)
        copy(batch.outcomes[first], fitting.outcome)
        fitting.phase, fitting.step, fitting.radius = MEASURING, fitting.usual_step, 1.0
        fitting.setbacks = fitting.idle = 0
        fitting.first_value = fitting.outcome[0]
        for i in range(len(fitting.axes)):
            fitting.model.metric[i, i] = 0.0
        goes_on = fitting.outcome[0] < math.inf and len(fitting.axes) > 0
    elif fitting.phase == MEASURING:
        take_slopes(fitting, batch)
        if plan(fitting, batch):
            return CONTINUE
        goes_on = False
    else:
        goes_on = judge_step(fitting, batch)
    if goes_on:
        return ITERATED
    fitting.phase = SAMPLING
    is_confirmed = restarts.close_run(fitting.consensus, batch, True)
    return CONVERGED if is_confirmed and fitting.open_ended else ITERATED


def without_residuals(task: Task) -> Optimizer | None:
    return None if task.residuals else SQP


GAUSS_NEWTON = Optimizer(
    SqpOptions,
    init,
    ask,
    tell,
    True,
    is_general=False,
    takes_points=False,
    reads_outcomes=True,
    delegate=without_residuals,
)
