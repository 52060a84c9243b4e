"""The covariance matrix adaptation evolution strategy, with restarts.

Hansen (2016), "The CMA evolution strategy: a tutorial", with its negative weights. Restarts
follow Auger and Hansen (2005) for IPOP and Hansen (2009) for BIPOP. Above 200 dimensions it
keeps only the diagonal, as in Ros and Hansen (2008).

Departures: samples come from a Cholesky factor of C in place of its eigenvectors (Krause et
al. 2016), which is far cheaper and takes as many evaluations. The search runs in the box scaled
to [0, 1], and samples outside it are mirrored back along a smooth curve. The tolerance on
values is relative, so the objective's scale does not matter.

Weakness: it cannot use separability, so coordinate methods beat it on separable functions with
many minima. The diagonal form cannot learn rotations.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import choose, flag, positive, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.linalg import add_scaled, cholesky, combine, dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import fill_normal, uniform
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip, if_less
from swarmfit.engine.contract import (
    CONTINUE,
    CONVERGED,
    ITERATED,
    Batch,
    Optimizer,
    Task,
    best_row,
    rank,
    standing,
)
from swarmfit.errors import InputError
from swarmfit.optimizers.operators.restarts import Consensus, close_run, new_consensus, note_batch
from swarmfit.optimizers.operators.variation import scatter

MARGIN = 0.05  # The share of the box, at each bound, in which samples are bent to stay inside.
DIAGONAL_ABOVE = 200  # Dimensions.
LEAST_STEP, MOST_STEP = 1e-13, 1e3
MOST_AXIS_RATIO = 1e7
ROUNDING = 2e-14  # Values that differ by less than this share are the same.

STRETCH, FADING = 10, 0.8  # Evaluations a dimension, and how fast old means are forgotten.

NO_RESTARTS, IPOP, BIPOP = range(3)
MOST_DOUBLINGS = 9
MOST_FULL_DIMENSIONS = 5000


# One run of CMA-ES: a Gaussian over the unit box, and how it learns.
#
# The symbols are those of Hansen (2016), "The CMA evolution strategy: a tutorial".


class Rates(State):
    """The constants that follow from the dimension and the population size."""

    weights: Vector
    size: int = 0  # λ
    mu_eff: float = 0.0
    c_sigma: float = 0.0
    d_sigma: float = 0.0
    c_c: float = 0.0
    c_1: float = 0.0
    c_mu: float = 0.0
    chi_n: float = 0.0


class Gaussian(State):
    is_active: bool
    is_diagonal: bool
    rates: Rates
    mean: Vector
    C: Matrix  # The upper triangle; or one row, the diagonal.
    U: Matrix  # UᵀU = C
    p_sigma: Vector
    p_c: Vector
    z: Matrix
    y: Matrix
    centre: Vector  # Under noise, an average of the latest means.
    sigma: float = 0.0
    generation: int = 0
    is_degenerate: bool = False
    mirrored: float = 0.0  # The share of the samples that come in opposite pairs.
    # What the stop rules know, in terms of `standing`.
    best: float = 0.0  # This generation's.
    spread: float = 0.0  # From there to this generation's median.
    flat_at: float = 0.0
    flat_since: int = 0
    record_best: float = 0.0
    record_median: float = 0.0
    record_set: int = 0
    # Under noise: the mean of the medians in this stretch of generations, and in the one before.
    level: float = 0.0
    last_level: float = 0.0
    stretch: int = 0
    least_reach: float = 0.0  # Shorter steps would show nothing but the noise.
    averaged: float = 0.0  # The evaluations behind `centre`.


def usual_size(dim: int) -> int:
    return 4 + int(3 * math.log(dim))


def new_gaussian(dim: int, capacity: int, active: bool, diagonal: bool) -> Gaussian:
    square, vector = np.zeros((1 if diagonal else dim, dim)), np.zeros(dim)
    samples = np.zeros((capacity, dim))
    return Gaussian(
        is_active=active and not diagonal,
        is_diagonal=diagonal,
        rates=Rates(weights=np.zeros(capacity)),
        mean=vector,
        centre=vector,
        C=square,
        U=square,
        p_sigma=vector,
        p_c=vector,
        z=samples,
        y=samples,
    )


@kernel
def resize(gaussian: Gaussian, size: int) -> None:
    """Set the population size, and all that follows from it."""
    rates, n, mu = gaussian.rates, len(gaussian.mean), size // 2
    weights = rates.weights[:size]
    for i in range(size):
        weights[i] = math.log((size + 1) / 2) - math.log(i + 1)
    good, bad = weights[:mu].sum(), -weights[mu:].sum()
    mu_eff = good**2 / dot(weights[:mu], weights[:mu])
    speed = (n + 2) / 3 if gaussian.is_diagonal else 1.0  # Ros and Hansen (2008)
    rates.size, rates.mu_eff = size, mu_eff
    rates.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    rates.d_sigma = 1 + rates.c_sigma + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)
    rates.c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    rates.c_1 = c_1 = speed * 2 / ((n + 1.3) ** 2 + mu_eff)
    rates.c_mu = c_mu = min(
        1 - c_1, speed * 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)
    )
    rates.chi_n = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
    mu_bad = bad**2 / dot(weights[mu:], weights[mu:])
    negative = min(1 + c_1 / c_mu, 1 + 2 * mu_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    for i in range(size):
        weights[i] *= 1 / good if i < mu else negative / bad if gaussian.is_active else 0.0


@kernel
def restart(gaussian: Gaussian, batch: Batch, start: Vector, sigma: float, size: int) -> None:
    """Begin at a point of the box, with steps of `sigma` times its width."""
    resize(gaussian, size)
    gaussian.C[:], gaussian.U[:], gaussian.p_sigma[:], gaussian.p_c[:] = 0.0, 0.0, 0.0, 0.0
    for j in range(len(start)):
        row, width = 0 if gaussian.is_diagonal else j, batch.upper[j] - batch.lower[j]
        gaussian.C[row, j] = gaussian.U[row, j] = 1.0
        gaussian.mean[j] = unbent((start[j] - batch.lower[j]) / width) if width else 0.5
    gaussian.sigma, gaussian.is_degenerate = sigma, False
    gaussian.generation = gaussian.flat_since = gaussian.record_set = 0
    gaussian.flat_at = gaussian.record_best = gaussian.record_median = math.inf
    gaussian.level = gaussian.averaged = gaussian.least_reach = 0.0
    gaussian.last_level, gaussian.stretch = math.inf, 0


@kernel(inline=True)
def bent(x: float) -> float:
    """Any number, mirrored into the unit interval along a smooth curve."""
    period = 2 + 4 * MARGIN
    x += MARGIN
    x = abs(x - period * np.rint(x * (1 / period)))
    above = 1 + 2 * MARGIN - x
    inner = if_less(above, 2 * MARGIN, 1 - above * above * (0.25 / MARGIN), x - MARGIN)
    return if_less(x, 2 * MARGIN, x * x * (0.25 / MARGIN), inner)


@kernel(inline=True)
def unbent(x: float) -> float:
    edge = clip(min(x, 1 - x), 0.0, 0.5)
    inner = math.sqrt(4 * MARGIN * edge) - MARGIN if edge < MARGIN else edge
    return inner if x < 0.5 else 1 - inner


@kernel
def sample(gaussian: Gaussian, batch: Batch) -> int:
    size, sigma, z, y = gaussian.rates.size, gaussian.sigma, gaussian.z, gaussian.y
    fill_normal(batch.rng, z[:size])
    for pair in range(int(gaussian.mirrored * (size // 2))):
        for j in range(len(gaussian.mean)):
            z[2 * pair + 1, j] = -z[2 * pair, j]
    for i in range(size):
        if gaussian.is_diagonal:
            for j in range(len(gaussian.mean)):
                y[i, j] = z[i, j] * gaussian.U[0, j]
        else:
            combine(y[i], 0.0, z[i], gaussian.U, 0)
        for j in range(len(gaussian.mean)):
            share = bent(gaussian.mean[j] + sigma * y[i, j])
            batch.points[i, j] = batch.lower[j] + share * (batch.upper[j] - batch.lower[j])
    return size


@kernel
def learn(gaussian: Gaussian, batch: Batch) -> None:
    rates, n, size = gaussian.rates, len(gaussian.mean), gaussian.rates.size
    order = rank(batch, batch.scores[:size])
    gaussian.generation += 1
    note_values(gaussian, batch, order)

    weights, step = np.zeros(size), np.empty(n)
    for place in range(size // 2):
        weights[order[place]] = rates.weights[place]
    combine(step, 0.0, weights, gaussian.z, 0)
    follow(gaussian.p_sigma, rates.c_sigma, rates.mu_eff, step)
    length = math.sqrt(dot(gaussian.p_sigma, gaussian.p_sigma))
    settled = math.sqrt(1 - (1 - rates.c_sigma) ** (2.0 * gaussian.generation))
    h = length / settled < (1.4 + 2 / (n + 1)) * rates.chi_n
    combine(step, 0.0, weights, gaussian.y, 0)
    follow(gaussian.p_c, rates.c_c, h * rates.mu_eff, step)
    if gaussian.least_reach:
        step_by_values(gaussian, batch, step)
    for j in range(n):
        gaussian.mean[j] += gaussian.sigma * step[j]
    gaussian.sigma *= math.exp(min(1.0, rates.c_sigma / rates.d_sigma * (length / rates.chi_n - 1)))

    for place in range(size // 2, size if gaussian.is_active else 0):
        z = gaussian.z[order[place]]
        weights[order[place]] = rates.weights[place] * n / dot(z, z)
    lost = rates.c_1 * (1 - (1 - h) * rates.c_c * (2 - rates.c_c))
    adapt_covariance(gaussian, 1 - lost - rates.c_mu * rates.weights[:size].sum(), weights, step)


@kernel
def step_by_values(gaussian: Gaussian, batch: Batch, step: Vector) -> None:
    """The best-ranked points are those with the most noise, so ranks would not lower the mean."""
    size, mean, squares = gaussian.rates.size, 0.0, 0.0
    weights = np.empty(size)
    for score in batch.scores[:size]:
        mean += math.inf if score.violation else score.value / size
    for score in batch.scores[:size]:
        squares += (score.value - mean) ** 2 / size
    for i in range(size):
        weights[i] = 0.8 * (mean - batch.scores[i].value) / (size * math.sqrt(squares))
    if 0.0 < squares < math.inf:
        combine(step, 0.0, weights, gaussian.y, 0)


@kernel(inline=True, allocates=False)
def follow(path: Vector, rate: float, mu_eff: float, step: Vector) -> None:
    gain = math.sqrt(rate * (2 - rate) * mu_eff)
    for j in range(len(path)):
        path[j] = (1 - rate) * path[j] + gain * step[j]


@kernel
def adapt_covariance(gaussian: Gaussian, kept: float, weights: Vector, scratch: Vector) -> None:
    rates, C, y, p_c = gaussian.rates, gaussian.C, gaussian.y, gaussian.p_c
    n = len(p_c)
    if gaussian.is_diagonal:
        for j in range(n):
            C[0, j] = kept * C[0, j] + rates.c_1 * p_c[j] * p_c[j]
        for i in range(len(weights)):
            factor = rates.c_mu * weights[i]
            for j in range(n if factor else 0):
                C[0, j] += factor * y[i, j] * y[i, j]
        for j in range(n):
            gaussian.U[0, j] = math.sqrt(C[0, j])
        return
    factors = np.empty(len(weights))
    for j in range(n):
        for i in range(len(weights)):
            factors[i] = rates.c_mu * weights[i] * y[i, j]
        combine(C[j, j:], kept, factors, y, j)
        add_scaled(C[j, j:], rates.c_1 * p_c[j], p_c[j:])
    if gaussian.generation % max(1, int(1 / (10 * n * (rates.c_1 + rates.c_mu)))) == 0:
        gaussian.is_degenerate = not cholesky(C, gaussian.U, scratch)


@kernel
def note_values(gaussian: Gaussian, batch: Batch, order: Indices) -> None:
    best = standing(batch, batch.scores[order[0]])
    median = standing(batch, batch.scores[order[len(order) // 2]])
    gaussian.best, gaussian.spread = best, 0.0 if median == best else abs(median - best)
    drift = 0.0 if best == gaussian.flat_at else abs(best - gaussian.flat_at)
    if not max(gaussian.spread, drift) <= min(ROUNDING * abs(best), 1e300):
        gaussian.flat_at, gaussian.flat_since = best, gaussian.generation
    if best < gaussian.record_best or median < gaussian.record_median or batch.tolerance:
        gaussian.record_set = gaussian.generation
    gaussian.record_best = min(gaussian.record_best, best)
    gaussian.record_median = min(gaussian.record_median, median)


@kernel
def has_ended(gaussian: Gaussian) -> bool:
    """The tutorial's rules for stopping a run."""
    n, size, generation = len(gaussian.mean), gaussian.rates.size, gaussian.generation
    widest, thinnest = 0.0, math.inf
    for j in range(n):
        row = 0 if gaussian.is_diagonal else j
        widest, thinnest = max(widest, gaussian.C[row, j]), min(thinnest, gaussian.U[row, j])
    widest = math.sqrt(widest)
    return (
        gaussian.is_degenerate
        or not LEAST_STEP < gaussian.sigma * widest < MOST_STEP
        or widest > MOST_AXIS_RATIO * thinnest
        or generation - gaussian.flat_since > 10 + 30 * n / size
        or generation - gaussian.record_set > 100 + 100 * n**1.5 / size
        or generation > 100 + 150 * (n + 3) ** 2 / math.sqrt(size)
    )


@kernel(allocates=False)
def reach(gaussian: Gaussian) -> float:
    """A typical step along one coordinate, where σ is 1."""
    total, n = 0.0, len(gaussian.mean)
    for j in range(n):
        total += gaussian.C[0 if gaussian.is_diagonal else j, j]
    return math.sqrt(total / n)


@kernel
def is_stalled_by_noise(gaussian: Gaussian) -> bool:
    """Whether a stretch of generations has ended no lower than chance would put it."""
    n, size = len(gaussian.mean), gaussian.rates.size
    gaussian.averaged = FADING * gaussian.averaged + size
    for j in range(n):
        gaussian.centre[j] += size / gaussian.averaged * (gaussian.mean[j] - gaussian.centre[j])
    gaussian.sigma = max(gaussian.sigma, gaussian.least_reach / reach(gaussian))
    gaussian.stretch += 1
    gaussian.level += (gaussian.best + gaussian.spread - gaussian.level) / gaussian.stretch
    if gaussian.stretch < 4 + STRETCH * n / size:
        return False
    chance = gaussian.spread / math.sqrt(size * gaussian.stretch)
    is_stalled = gaussian.level > gaussian.last_level - 2 * chance
    if not is_stalled:
        gaussian.averaged = gaussian.least_reach = 0.0
    gaussian.last_level, gaussian.level, gaussian.stretch = gaussian.level, 0.0, 0
    return is_stalled


@kernel
def outgrow_noise(gaussian: Gaussian, batch: Batch) -> None:
    """A larger population averages it out (Hellwig and Beyer 2016), and can take longer steps."""
    size = min(2 * gaussian.rates.size, len(batch.points), int(batch.evals_left / 12))
    resize(gaussian, max(size, gaussian.rates.size))
    gaussian.least_reach = gaussian.least_reach * 0.9 or 1.5 * gaussian.sigma * reach(gaussian)
    gaussian.sigma = max(gaussian.sigma, gaussian.least_reach / reach(gaussian))


@kernel
def learn_through_noise(gaussian: Gaussian, batch: Batch) -> None:
    learn(gaussian, batch)
    if is_stalled_by_noise(gaussian):
        outgrow_noise(gaussian, batch)


def centre_of(gaussian: Gaussian, batch: Batch) -> Vector | None:
    centre = gaussian.centre if gaussian.averaged else gaussian.mean
    shares = np.array([bent(each) for each in centre])
    return batch.lower + shares * (batch.upper - batch.lower) if gaussian.generation else None


@dataclass
class CmaesOptions:
    pop_size: int | None = None  # Of the first run.
    sigma: float = 0.25  # A share of the box.
    restarts: str | None = "bipop"
    active: bool = True
    diagonal: bool | None = None

    def __post_init__(self) -> None:
        if self.pop_size is not None:
            self.pop_size = whole("pop_size", self.pop_size, least=4)
        self.sigma = positive("sigma", self.sigma, most=10)
        schemes = {"none": NO_RESTARTS, "ipop": IPOP, "bipop": BIPOP}
        self.scheme = choose("restarts", self.restarts or "none", schemes)
        self.active = flag("active", self.active)
        if self.diagonal is not None:
            self.diagonal = flag("diagonal", self.diagonal)


class Restarts(State):
    scheme: int
    sigma: float
    first_size: int
    large_size: int
    open_ended: bool
    gaussian: Gaussian
    consensus: Consensus
    starts: Matrix  # The user's start points, or one random point, which is not evaluated.
    starts_waiting: bool
    has_started: bool = False
    is_small_run: bool = True
    evals: int = 0  # Of this run.
    most_evals: float = np.inf
    small_evals: int = 0
    large_evals: int = 0


def init(task: Task, options: CmaesOptions) -> tuple[Restarts, int]:
    size = options.pop_size or usual_size(task.dim)
    diagonal = task.dim > DIAGONAL_ABOVE if options.diagonal is None else options.diagonal
    if task.dim > MOST_FULL_DIMENSIONS and not diagonal:
        raise InputError(f"Above {MOST_FULL_DIMENSIONS:,} dimensions, diagonal must be True.")
    task.check_size(size)
    capacity = max(len(task.starts), task.affordable(size << MOST_DOUBLINGS, least=size))
    restarts = Restarts(
        scheme=options.scheme,
        sigma=task.scale or options.sigma,
        first_size=size,
        large_size=size,
        open_ended=task.open_ended,
        gaussian=new_gaussian(task.dim, capacity, options.active, diagonal),
        consensus=new_consensus(task.dim),
        starts=task.population(max(1, len(task.starts))),
        starts_waiting=bool(len(task.starts)),
    )
    return restarts, capacity


@kernel
def ask(restarts: Restarts, batch: Batch) -> int:
    if restarts.starts_waiting:
        copy(restarts.starts, batch.points)
        return len(restarts.starts)
    if not restarts.has_started:
        restart(restarts.gaussian, batch, restarts.starts[0], restarts.sigma, restarts.first_size)
        restarts.has_started = True
    return sample(restarts.gaussian, batch)


@kernel
def tell(restarts: Restarts, batch: Batch) -> int:
    note_batch(restarts.consensus, batch)
    if restarts.starts_waiting:
        copy(batch.points[best_row(batch)], restarts.starts[0])
        restarts.starts_waiting = False
        return CONTINUE
    if batch.is_noisy and not restarts.gaussian.is_degenerate:
        learn_through_noise(restarts.gaussian, batch)
        return ITERATED
    learn(restarts.gaussian, batch)
    restarts.evals += batch.size
    if not has_ended(restarts.gaussian) and restarts.evals < restarts.most_evals:
        return ITERATED
    is_confirmed = close_run(restarts.consensus, batch, True)
    if restarts.scheme == NO_RESTARTS or (restarts.open_ended and is_confirmed):
        return CONVERGED
    begin_again(restarts, batch)
    return ITERATED


@kernel
def begin_again(restarts: Restarts, batch: Batch) -> None:
    """BIPOP gives as many evaluations to small, local runs as to ever larger ones."""
    if restarts.is_small_run:
        restarts.small_evals += restarts.evals
    else:
        restarts.large_evals += restarts.evals
    restarts.evals, sigma = 0, restarts.sigma
    restarts.is_small_run = restarts.scheme == BIPOP and restarts.small_evals < restarts.large_evals
    if restarts.is_small_run:
        growth = restarts.large_size / restarts.first_size
        size = int(restarts.first_size * growth ** (uniform(batch.rng) ** 2))
        sigma *= 0.01 ** uniform(batch.rng)
        restarts.most_evals = restarts.large_evals / 2
    else:
        size = restarts.large_size = min(2 * restarts.large_size, len(batch.points))
        restarts.most_evals = np.inf
    scatter(batch, restarts.starts[:1])
    restart(restarts.gaussian, batch, restarts.starts[0], sigma, size)


def favourite(restarts: Restarts, batch: Batch) -> Vector | None:
    return centre_of(restarts.gaussian, batch)


CMAES = Optimizer(CmaesOptions, init, ask, tell, True, takes_points=False, favourite=favourite)
