"""A Gaussian process over the unit box (Rasmussen and Williams 2006), and the gain that it expects.

It has Matérn's 5/2 covariance with a length for each variable, and any two options of a choice lie
equally far apart. One Cholesky factor serves all outputs: the value, and each constraint.
"""

import math

import numpy as np

from swarmfit.compiled import linalg
from swarmfit.compiled.arrays import Matrix, Vector, copy
from swarmfit.compiled.linalg import dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import if_less
from swarmfit.compiled.vmath import exp

MOST_POINTS, MOST_OUTPUTS = 72, 18
CHOICE_GAP = 0.3  # The squared distance between two options.
USUAL_SQUARE = 0.15  # The prior for a squared length scale, per dimension.
PRIOR_WEIGHT = 0.5
# Logarithms of the noise's share of the variance.
LEAST_NOISE, USUAL_NOISE, USUAL_IF_NOISY = math.log(1e-7), math.log(1e-4), math.log(0.1)
LINEAR_SHARE = 0.6  # This fraction of the values, the best ones, is scaled almost linearly.


class Process(State):
    is_choice: Vector
    points: Matrix  # A column each. Those past `MOST_POINTS` are for a batch that is being chosen.
    outcomes: Matrix  # A row each: the value, and then amounts that must be ≤ 0.
    repeats: Vector  # How many noisy evaluations each is the mean of.
    targets: Matrix  # A row for each output.
    whitened: Matrix  # The same, with U⁻ᵀ applied.
    limits: Vector  # What each target should be under.
    variances: Vector
    logs: Vector  # The logarithms of each inverse squared length scale, and then of the noise.
    paces: Vector  # Their last changes.
    weights: Vector  # Their exponentials.
    upper: Matrix
    near: Vector  # A point's covariances with the others.
    count: int = 0
    outputs: int = 1  # The outputs that are modelled. A constraint that has always held is not.
    # All outcomes are equal. Variance alone would lead only to the box's faces.
    is_blank: bool = False
    leader: int = -1  # The best feasible point.


def new_process(is_choice: Vector, spare: int) -> Process:
    dim, size = len(is_choice), MOST_POINTS + spare + 1
    logs = np.append(np.full(dim, -math.log(USUAL_SQUARE * dim)), USUAL_NOISE)
    targets = np.zeros((MOST_OUTPUTS, size))
    return Process(
        is_choice=is_choice,
        points=np.zeros((dim, size)),
        outcomes=targets.T,
        repeats=np.ones(size),
        targets=targets,
        whitened=targets,
        limits=targets[:, 0],
        variances=targets[:, 0],
        logs=logs,
        paces=np.full(dim + 1, 0.3),
        weights=np.exp(logs),
        upper=np.zeros((size, size)),
        near=np.zeros(size),
    )


@kernel(inline=True)
def separation(one: float, other: float, is_choice: float) -> float:
    square = (one - other) * (one - other)
    return if_less(0.0, square * is_choice, CHOICE_GAP, square)


@kernel(allocates=False)
def squared_distances(process: Process, point: Vector, squares: Vector) -> None:
    for i in range(len(squares)):
        squares[i] = 0.0
    for j in range(len(point)):
        row, x, weight = process.points[j], point[j], process.weights[j]
        is_choice = process.is_choice[j]
        for i in range(len(squares)):
            squares[i] += weight * separation(row[i], x, is_choice)


@kernel(allocates=False)
def covariances(process: Process, point: Vector, near: Vector) -> None:
    squared_distances(process, point, near)
    for i in range(len(near)):
        r = math.sqrt(5.0 * near[i])
        near[i] = (1.0 + r + r * r * (1 / 3)) * exp(-r)


@kernel(allocates=False)
def column(process: Process, i: int, point: Vector) -> None:
    for j in range(len(point)):
        point[j] = process.points[j, i]


@kernel(allocates=False)
def put(process: Process, i: int, point: Vector, outcome: Vector) -> None:
    for j in range(len(point)):
        process.points[j, i] = point[j]
    copy(outcome, process.outcomes[i])
    process.repeats[i] = 1.0


@kernel(allocates=False)
def violation(outcome: Vector) -> float:
    total = 0.0
    for amount in outcome[1:]:
        total += max(amount, 0.0)
    return total


@kernel
def add(process: Process, point: Vector, outcome: Vector, spacing: float, is_noisy: bool) -> None:
    """Two points within `spacing` become one, and so do the nearest two once it is full."""
    n, least, kept, other = process.count, math.inf, 0, 0
    put(process, n, point, outcome)
    squares, scratch = np.empty(n), np.empty(len(point))
    for i in range(n, -1, -1):
        column(process, i, scratch)
        squared_distances(process, scratch, squares[:i])
        for k in range(i):
            if squares[k] < least:
                least, kept, other = squares[k], k, i
        if n < MOST_POINTS or least < spacing**2:
            break
    if n < MOST_POINTS and least >= spacing**2:
        process.count += 1
        return
    ours, theirs = process.outcomes[kept], process.outcomes[other]
    share = process.repeats[other] / (process.repeats[other] + process.repeats[kept])
    if is_noisy and math.isfinite(ours[0] + theirs[0]):
        process.repeats[kept] += process.repeats[other]
    else:
        excess = violation(theirs) - violation(ours)
        share = 1.0 * (excess < 0.0 or (excess == 0.0 and theirs[0] < ours[0]))
    for j in range(len(point)):
        weight = 1.0 * (share > 0.5) if process.is_choice[j] else share
        process.points[j, kept] = mixed(process.points[j, kept], process.points[j, other], weight)
    for k in range(MOST_OUTPUTS):
        ours[k] = mixed(ours[k], theirs[k], share)
    put(process, other, point, outcome)


@kernel(inline=True)
def mixed(one: float, other: float, share: float) -> float:
    return other if share == 1.0 else one + share * (other - one) if share else one


@kernel(allocates=False)
def quantile(values: Vector, share: float) -> float:
    """Of the positive ones."""
    count, chosen = 0, math.inf
    for value in values:
        count += value > 0.0
    for value in values:
        below = 0
        for other in values:
            below += (other > 0.0) & (other <= value)
        if value > 0.0 and below >= share * count:
            chosen = min(chosen, value)
    return chosen if count else 1.0


@kernel(allocates=False)
def set_targets(process: Process) -> None:
    """Their scale is linear near the best value or the constraint's limit, then logarithmic."""
    n, outcomes, least, greatest = process.count, process.outcomes, math.inf, -math.inf
    for i in range(n):
        if math.isfinite(outcomes[i, 0]):
            least, greatest = min(least, outcomes[i, 0]), max(greatest, outcomes[i, 0])
    process.outputs, process.is_blank = 0, True
    for k in range(MOST_OUTPUTS):
        targets, sizes, matters = process.targets[process.outputs, :n], process.near[:n], k == 0
        for i in range(n):
            amount = outcomes[i, k]
            if k == 0:
                amount = min(max(amount, least), greatest) - least if least < greatest else 0.0
            targets[i], sizes[i], matters = amount, abs(amount), matters or amount > 0.0
        if matters:
            unit, mean = quantile(sizes, LINEAR_SHARE), 0.0
            for i in range(n):
                targets[i] = math.copysign(math.log1p(min(sizes[i] / unit, 1e9)), targets[i])
                mean += targets[i] / n
            for i in range(n):
                targets[i] -= mean
                process.is_blank &= targets[i] == targets[0]
            process.limits[process.outputs] = -mean
            process.outputs += 1


@kernel
def factor(process: Process) -> Matrix:
    """Of the covariances. It also whitens the targets, and finds their variances."""
    n, dim = process.count, len(process.points)
    gram, upper, point = np.empty((n, n)), np.empty((n, n)), np.empty(dim)
    for j in range(dim + 1):
        process.weights[j] = math.exp(process.logs[j])
    for i in range(n):
        column(process, i, point)
        covariances(process, point, gram[i])
        gram[i, i] += process.weights[dim] / process.repeats[i]
    linalg.cholesky(gram, upper, process.near)  # The noise keeps it positive.
    for i in range(n):
        copy(upper[i], process.upper[i])
    for output in range(process.outputs):
        whitened = process.whitened[output, :n]
        copy(process.targets[output, :n], whitened)
        linalg.solve_lower(upper, whitened)
        process.variances[output] = dot(whitened, whitened) / n + 1e-12
    return upper


@kernel
def climb(process: Process, is_noisy: bool) -> None:
    """One step of Rprop up the posterior density of the lengths and the noise."""
    n, dim, outputs, upper = process.count, len(process.points), process.outputs, factor(process)
    solved, inverse, slopes = np.empty((outputs, n)), np.empty((n, n)), np.empty(dim + 1)
    for output in range(outputs):
        copy(process.whitened[output, :n], solved[output])
        linalg.solve_upper(upper, solved[output])
    for i in range(n):  # The rows of U⁻¹.
        for k in range(n):
            inverse[i, k] = i == k
        for k in range(i, n):
            inverse[i, k] /= upper[k, k]
            linalg.add_scaled(inverse[i, k + 1 :], -inverse[i, k], upper[k, k + 1 :])
    usual, mean = -math.log(USUAL_SQUARE * dim), 0.0
    for j in range(dim):
        mean += process.logs[j] / dim
    for j in range(dim):
        slopes[j] = PRIOR_WEIGHT * ((usual - mean) / dim + mean - process.logs[j])
    slopes[dim] = 0.1 * ((USUAL_IF_NOISY if is_noisy else USUAL_NOISE) - process.logs[dim])
    point, pulls, apart = np.empty(dim), np.empty(n), np.empty(n)
    for i in range(n):
        for k in range(i + 1):
            pulls[k] = -outputs * dot(inverse[i, i:], inverse[k, i:])
        for output in range(outputs):
            weight = solved[output, i] / process.variances[output]
            linalg.add_scaled(pulls[: i + 1], weight, solved[output])
        slopes[dim] += 0.5 * pulls[i] * process.weights[dim] / process.repeats[i]
        column(process, i, point)
        squared_distances(process, point, apart[:i])
        for k in range(i):
            r = math.sqrt(5.0 * apart[k])
            pulls[k] *= -5 / 6 * (1.0 + r) * exp(-r)
        for j in range(dim):
            for k in range(i):
                apart[k] = separation(process.points[j, k], point[j], process.is_choice[j])
            slopes[j] += process.weights[j] * dot(pulls[:i], apart[:i])
    for j in range(dim + 1):
        pace = process.paces[j] * (1.3 if slopes[j] * process.paces[j] > 0.0 else -0.5)
        process.paces[j] = math.copysign(min(max(abs(pace), 0.08), 0.8), pace)
        process.logs[j] = min(max(process.logs[j] + process.paces[j], LEAST_NOISE), 9.0)


@kernel
def fit(process: Process, steps: int, is_noisy: bool) -> None:
    set_targets(process)
    for _ in range(steps):
        climb(process, is_noisy)
    upper, solved = factor(process), np.empty(process.count)
    copy(process.whitened[0, : process.count], solved)
    linalg.solve_upper(upper, solved)
    process.leader, process.limits[0] = -1, math.inf
    for i in range(process.count):
        luck = process.weights[-1] / process.repeats[i] * solved[i] * is_noisy
        if process.targets[0, i] - luck < process.limits[0] and not violation(process.outcomes[i]):
            process.leader, process.limits[0] = i, process.targets[0, i] - luck


@kernel(allocates=False)
def doubt_at(process: Process, point: Vector) -> float:
    """The posterior variance there, as a fraction of the prior's. `near` is left whitened."""
    near, n = process.near[: process.count], process.count
    covariances(process, point, near)
    for i in range(n):
        near[i] /= process.upper[i, i]
        linalg.add_scaled(near[i + 1 :], -near[i], process.upper[i, i + 1 : n])
    return max(1.0 - dot(near, near), 1e-12)


@kernel(allocates=False)
def promise(process: Process, point: Vector) -> float:
    """The logarithm of the expected improvement times the probability of feasibility."""
    doubt, near, total = doubt_at(process, point), process.near[: process.count], 0.0
    for output in range(process.leader < 0, process.outputs):
        spread = math.sqrt(doubt * process.variances[output])
        z = (process.limits[output] - dot(near, process.whitened[output])) / spread
        density, chance = -0.5 * (z * z + math.log(2 * math.pi)), 0.5 * math.erfc(-z / 2**0.5)
        if z < -10.0:  # Both would underflow.
            total += density + math.log(-1 / z if output else spread / (z * z + 3.0))
        else:
            total += math.log(chance if output else spread * (z * chance + math.exp(density)))
    return total


@kernel(allocates=False)
def believe(process: Process, point: Vector) -> None:
    """Add a point with its predicted outcome, so that the rest of a batch goes elsewhere."""
    n, doubt = process.count, doubt_at(process, point)
    process.upper[n, n] = math.sqrt(doubt + process.weights[-1])
    for i in range(n):
        process.upper[i, n] = process.near[i]
    is_feasible = True
    for output in range(process.outputs - 1, -1, -1):
        mean, process.whitened[output, n] = dot(process.near[:n], process.whitened[output]), 0.0
        if is_feasible and not output:
            process.limits[0] = min(process.limits[0], mean)
        is_feasible &= mean <= process.limits[output]
    put(process, n, point, process.outcomes[0])
    process.count += 1
