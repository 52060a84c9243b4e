"""A trust region on a quadratic model of the nearest points, which needs no gradient.

As in Powell's NEWUOA (2006), each model changes the last one's curvature as little as the points
allow, and a failed step first improves the points' geometry. Here the model is a regression in
which far points count less, so any points can be reused. Lengths are measured by the root of the
curvature, which stretches the region along a valley.
"""

import math

import numpy as np

from swarmfit.compiled import linalg
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.linalg import add_scaled, dot, multiply
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Score, Scores, better
from swarmfit.optimizers.operators.quadratic import Quadratic, form, new_quadratic, take_step

LEAST_RADIUS = 1e-13  # A share of the box.
# Variances, beside that of a change in curvature over one radius.
SLOPES, RESCALING, REMAINDER, NUGGET = 1e6, 100.0, 1e-4, 1e-6
MOST_DOUBT = 1.5  # The variance of a slope above which the points are badly spread.
SPREADING_STEP = 0.5  # A share of the radius.
FLATTEST = 1e-6  # A share of the greatest curvature.
POOR, GOOD = 0.02, 0.7  # Shares of a step's promise.
NEGLIGIBLE = 1e-15  # A share of the value.
MOST_FLAT = 3  # Steps in a row that change nothing.
PROBING, STEPPING, SPREADING = range(3)


class TrustRegion(State):
    axes: Indices  # The coordinates that move.
    x: Vector
    score: Scores
    origin: Vector  # Of the first probes.
    points: Matrix  # The others, along the axes and as shares of the box.
    scores: Scores
    model: Quadratic
    basis: Matrix  # The model's principal directions, in rows.
    radius: float = 0.0
    trusted: float = 0.0  # The radius at which a step last kept its promise.
    bend: float = 0.0  # The greatest curvature, over one radius.
    count: int = 0
    phase: int = PROBING
    probes: int = 0  # How many of the first probes are still to come.
    flat: int = 0
    blocked: int = 0  # Steps that a constraint has turned down.
    last_gain: float = 0.0


def new_region(dim: int, axes: Indices) -> TrustRegion:
    n, x = len(axes), np.zeros(dim)
    size = min(3 * (n + 1) * (n + 2) // 5, 5 * n // 2 + 2)
    return TrustRegion(
        axes=axes,
        x=x,
        score=contract.unscored(1),
        origin=x,
        points=np.zeros((size, n)),
        scores=contract.unscored(size),
        model=new_quadratic(n),
        basis=np.eye(n),
    )


@kernel
def restart(region: TrustRegion, start: Vector, score: Score, radius: float) -> None:
    copy(start, region.x)
    copy(start, region.origin)
    region.score[0], region.radius, region.last_gain = score, radius, math.inf
    region.trusted = radius
    region.count = region.flat = region.blocked = 0
    region.phase, region.probes = PROBING, 2 * len(region.axes)
    forget_curvature(region)


@kernel(allocates=False)
def forget_curvature(region: TrustRegion) -> None:
    for i in range(len(region.axes)):
        for k in range(len(region.axes)):
            region.model.hessian[i, k], region.basis[i, k] = 0.0, i == k
            region.model.metric[i, k] = i == k


@kernel(allocates=False)
def shares(region: TrustRegion, batch: Batch, point: Vector, place: Vector) -> None:
    for i in range(len(place)):
        j = region.axes[i]
        place[i] = (point[j] - batch.lower[j]) / (batch.upper[j] - batch.lower[j])


@kernel
def offer(region: TrustRegion, batch: Batch, point: Vector, score: Score) -> None:
    """Take in a point for the farthest, and move there if it is better."""
    if not math.isfinite(score.value + score.violation):
        return
    row, moves = min(region.count, len(region.points) - 1), better(batch, score, region.score[0])
    if region.count == len(region.points):
        centre, offset, farthest = np.empty(len(region.axes)), np.empty(len(region.axes)), 0.0
        shares(region, batch, point if moves else region.x, centre)
        for other in range(region.count):
            copy(region.points[other], offset)
            add_scaled(offset, -1.0, centre)
            distance = form(region.model.metric, offset)
            if distance > farthest:
                row, farthest = other, distance
    shares(region, batch, region.x if moves else point, region.points[row])
    region.scores[row] = region.score[0] if moves else score
    region.count = max(region.count, row + math.isfinite(region.scores[row].value))
    if moves:
        if contract.excess(batch, region.score[0]) and not contract.excess(batch, score):
            forget_curvature(region)  # It was the violation's.
        copy(point, region.x)
        region.score[0] = score


@kernel(inline=True)
def height(region: TrustRegion, batch: Batch, score: Score) -> float:
    """What is modelled: the violation, until the centre has none."""
    return score.violation if contract.excess(batch, region.score[0]) else score.value


@kernel
def measure_by_curvature(region: TrustRegion) -> Matrix:
    """Set the metric, and return the rows that turn a step into radii along each direction."""
    n, metric = len(region.axes), region.model.metric
    stretches, rows, greatest, mean = np.empty(n), np.empty((n, n)), 1e-300, 0.0
    linalg.sweep_eigenvectors(region.model.hessian, region.basis, stretches)
    for stretch in stretches:
        greatest = max(greatest, abs(stretch))
    for i in range(n):
        stretches[i] = 0.25 * math.log(abs(stretches[i]) / greatest + FLATTEST)
        mean += stretches[i] / n
    region.bend = max(greatest * (region.radius * math.exp(mean)) ** 2, 1e-300)
    for i in range(n):
        factor = math.exp(stretches[i] - mean)
        for k in range(n):
            rows[i, k], metric[i, k] = factor / region.radius * region.basis[i, k], 0.0
    for row in rows:
        for k in range(n):
            add_scaled(metric[k], region.radius**2 * row[k], row)
    return rows


@kernel
def fit(region: TrustRegion, batch: Batch, has_failed: bool) -> bool:
    """Fit the model, and say whether that could be done.

    After a failed step, it goes on to spread the points if they leave a slope in doubt.
    """
    n, m, model = len(region.axes), region.count, region.model
    rows, level = measure_by_curvature(region), height(region, batch, region.score[0])
    centre, offset, weights, scratch = np.empty(n), np.empty(n), np.empty(m), np.empty(m)
    radii, gram, upper = np.empty((m, n)), np.empty((m, m)), np.empty((m, m))
    curves = np.empty(m)  # The last model's, which may all be out by one factor.
    shares(region, batch, region.x, centre)
    for i in range(n):
        model.low[i], model.high[i], model.gradient[i] = -centre[i], 1 - centre[i], 0.0
    for i in range(m):
        copy(region.points[i], offset)
        add_scaled(offset, -1.0, centre)
        multiply(rows, offset, radii[i])
        rise = height(region, batch, region.scores[i]) - level
        curves[i] = 0.5 * form(model.hessian, offset) / region.bend
        weights[i] = rise - region.bend * curves[i]
        for k in range(i + 1):
            product = dot(radii[i], radii[k])
            gram[k, i] = product * (SLOPES + product) + RESCALING * curves[i] * curves[k]
        gram[i, i] += 1e-13 * gram[i, i] + REMAINDER * product**4 + NUGGET
    if not linalg.cholesky(gram, upper, scratch):
        return False
    linalg.solve_lower(upper, weights)
    linalg.solve_upper(upper, weights)
    for row in model.hessian:
        add_scaled(row, RESCALING * dot(weights, curves) / region.bend, row)
    for i in range(m):
        linalg.combine(offset, 0.0, radii[i], rows, 0)
        add_scaled(model.gradient, SLOPES * weights[i], offset)
        for k in range(n):
            add_scaled(model.hessian[k], 2 * weights[i] * offset[k], offset)
    is_in_doubt = has_failed and doubted_direction(radii, upper, offset) > MOST_DOUBT
    region.phase = SPREADING if is_in_doubt else STEPPING
    if is_in_doubt:
        for i in range(n):
            offset[i] *= SPREADING_STEP / dot(rows[i], region.basis[i])
        linalg.combine(model.step, 0.0, offset, region.basis, 0)
    return math.isfinite(form(model.hessian, model.gradient) * 0.0)


@kernel
def doubted_direction(radii: Matrix, upper: Matrix, direction: Vector) -> float:
    """Write the direction whose slope is least known, and return that slope's variance."""
    m, n = radii.shape
    known, image, along, first = np.empty((n, m)), np.empty(m), np.empty(n), 0
    for k in range(n):
        for i in range(m):
            known[k, i] = SLOPES * radii[i, k]
        linalg.solve_lower(upper, known[k])
        along[k], direction[k] = dot(known[k], known[k]), 0.0
        first = k if along[k] < along[first] else first
    direction[first], variance = 1.0, 0.0
    for _ in range(4):  # The power method.
        linalg.combine(image, 0.0, direction, known, 0)
        multiply(known, image, along)
        add_scaled(along, -SLOPES, direction)
        variance = math.sqrt(dot(along, along))
        for k in range(n):
            direction[k] = -along[k] / variance
    return variance


@kernel(allocates=False)
def face_downhill(model: Quadratic) -> None:
    """Turn the step round if that lowers the model, or if a bound would stop much of it."""
    ahead = behind = 0.0
    for i in range(len(model.step)):
        ahead += min(max(model.step[i], model.low[i]), model.high[i]) * model.step[i]
        behind -= min(max(-model.step[i], model.low[i]), model.high[i]) * model.step[i]
    if ahead < behind * (1.4 if dot(model.gradient, model.step) > 0.0 else 0.7):
        add_scaled(model.step, -2.0, model.step)


@kernel
def plan(region: TrustRegion, batch: Batch, has_failed: bool) -> int:
    """Choose the next step, or say that there is none."""
    model = region.model
    while region.radius > LEAST_RADIUS and region.flat < MOST_FLAT:
        if not (region.count and fit(region, batch, has_failed)):
            break
        if region.phase == SPREADING:
            face_downhill(model)
            return ITERATED
        if has_failed:
            region.radius = max(0.1 * region.radius, 0.5 * min(region.radius, model.length))
        take_step(model, region.radius)
        least = NEGLIGIBLE * abs(height(region, batch, region.score[0]))
        if model.fall > least and model.length > 1e-3 * region.radius:
            return ITERATED
        region.flat += has_failed and not model.fall > least
        model.length, has_failed = 0.0, True
    return CONVERGED


@kernel
def ask(region: TrustRegion, batch: Batch) -> int:
    n, count = len(region.axes), min(region.probes, len(batch.points))
    for row in range(count):  # One side of every axis comes first.
        side, i = divmod(2 * n - region.probes + row, n)
        j, point = region.axes[i], batch.points[row]
        copy(region.origin, point)
        step = region.radius * (batch.upper[j] - batch.lower[j])
        step = step if 2 * point[j] < batch.lower[j] + batch.upper[j] else -step
        has_room = batch.lower[j] <= point[j] - 0.3 * step <= batch.upper[j]
        point[j] += step if not side else -step if has_room else 0.5 * step
    if count:
        return count
    copy(region.x, batch.points[0])
    for i in range(n):
        j = region.axes[i]
        batch.points[0, j] += region.model.step[i] * (batch.upper[j] - batch.lower[j])
    return 1


@kernel
def tell(region: TrustRegion, batch: Batch, count: int) -> int:
    """Its own points are the batch's first `count`."""
    model, score, has_failed = region.model, batch.scores[0], False
    level = height(region, batch, region.score[0])
    gain, is_better = level - height(region, batch, score), better(batch, score, region.score[0])
    for row in range(count):
        offer(region, batch, batch.points[row], batch.scores[row])
    if region.probes:
        region.probes -= count
        return CONTINUE if region.probes else plan(region, batch, False)
    region.flat = 0 if gain else region.flat + (region.phase == STEPPING)
    if region.phase == SPREADING:
        region.radius *= 0.99 if math.isfinite(gain) else 0.8
    else:
        region.last_gain = max(model.fall, gain) if is_better else model.fall
        region.blocked += gain > 0.0 and not is_better
        has_failed = not (is_better and gain > POOR * model.fall)
        if GOOD * model.fall < gain < model.fall / GOOD:
            region.trusted = region.radius
        if not has_failed:
            reach = model.length * (2.0 if gain > GOOD * model.fall else 1.0)
            region.radius = min(max(0.5 * region.radius, reach), 1.0)
    return plan(region, batch, has_failed)
