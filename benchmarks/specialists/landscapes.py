"""Functions of real numbers: rough, noisy, of the CEC competitions, and of many dimensions.

rough, noisy  BBOB's functions, distorted. The answer is scored by the function beneath, on 41
              targets from 0.1 to 1e-9 of the way from the optimum to a random point's value.
cec           61 targets from 1e4 to 1e-8, at 10,000 (2017) or 20,000 evaluations a dimension.
wide          Moved classic functions, at 100 evaluations a dimension, with the targets of `rough`.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import ioh
import numpy as np
from scipy import optimize
from scoring import Kind, Meter, Spent, in_box, restarts

import swarmfit as sf

TARGETS = np.logspace(-1, -9, 41)


@dataclass
class Landscape:
    name: str
    box: np.ndarray
    truth: Callable
    optimum: float = 0.0
    distort: Callable = lambda value, x, rng: value

    def unit(self, optimum):
        draws = np.random.default_rng(0).random((99, len(self.box)))
        return np.median([self.truth(x) for x in in_box(self.box, draws)]) - optimum

    def seen(self, seed):
        rng = np.random.default_rng([seed, 1])
        return lambda x: self.distort(self.truth(x), x, rng)


def bbob(number, dim, half):
    given = ioh.get_problem(number, 21 + half, dim, ioh.ProblemClass.BBOB)
    box, least = np.tile([-5.0, 5.0], (dim, 1)), given.optimum.y
    return Landscape(f"f{number} {dim}-D", box, lambda x: given(x) - least)


def ripple(x):
    """From -1 to 1, always the same at one point and unrelated at any other."""
    return zlib.crc32(x.tobytes()) / 2**31 - 1


DISTORTIONS = {
    "6 digits": lambda f, x, rng: float(f"{f:.5e}"),
    "3 digits": lambda f, x, rng: float(f"{f:.2e}"),
    "float32": lambda f, x, rng: float(np.float32(f + 10)),
    "4 decimals": lambda f, x, rng: round(f, 4),
    "ripple 1e-3": lambda f, x, rng: f * (1 + 1e-3 * ripple(x)),
    "ripple 1e-6": lambda f, x, rng: f + 1e-6 * (f + 10) * ripple(x),
    "NaN at 15%": lambda f, x, rng: np.nan if ripple(x) > 0.7 else f,
    "NaN above 30": lambda f, x, rng: np.nan if f > 30 * len(x) ** 2 else float(f"{f:.7e}"),
    "noise 1": lambda f, x, rng: f + rng.normal(),
    "noise 0.01": lambda f, x, rng: f + 0.01 * rng.normal(),
    "noise 10%": lambda f, x, rng: (f + 1) * np.exp(0.1 * rng.normal()),
    "long tails": lambda f, x, rng: f + 0.3 * rng.standard_t(2),
}
ROUGH_CASES = [
    [(1, 10), (8, 4), (2, 6), (14, 5), (9, 6), (10, 3), (6, 4), (12, 5), (21, 3), (13, 4), (11, 8),
     (8, 12)],
    [(9, 5), (10, 5), (14, 8), (8, 6), (1, 16), (11, 4), (2, 10), (6, 6), (12, 3), (22, 4), (13, 3),
     (17, 3)],
]  # fmt: skip
NOISY_CASES = [
    [(1, 10), (8, 4), (14, 5), (2, 3), (6, 5), (1, 2), (21, 3), (17, 5), (10, 8), (9, 10), (7, 4),
     (15, 3)],
    [(14, 10), (1, 20), (9, 3), (11, 5), (1, 5), (6, 8), (18, 4), (22, 2), (8, 6), (13, 4), (2, 10),
     (3, 2)],
]  # fmt: skip


def distorted(chosen, names, half):
    cases = [bbob(number, dim, half) for number, dim in chosen[half]]
    for place, case in enumerate(cases):
        name = names[place % len(names)]
        case.name, case.distort = f"{case.name}, {name}", DISTORTIONS[name]
    return cases


def cobyqa(fun, dim, seed, **settings):
    """On the unit box, first from its centre. Its first steps span most of the box."""
    options = {"scale": True, "final_tr_radius": 1e-9, "maxfev": 10**6}
    search = partial(optimize.minimize, fun, bounds=[(0, 1)] * dim, method="COBYQA", **settings)
    first = np.random.default_rng([seed, 2]).uniform(0.45, 0.55, dim)
    restarts(partial(search, options=options), dim, seed, first)


def solve_rough(method, case, budget, seed):
    fun, meter = case.seen(seed), Meter(budget)
    if method == "auto":
        return case.truth(sf.minimize(fun, case.box, max_evals=budget, seed=seed).x)

    def metered(shares):
        value = meter.count(fun(x := in_box(case.box, shares)), point=x)
        if meter.best < 1e-12:
            raise Spent
        return value

    cobyqa(metered, len(case.box), seed)
    return np.inf if meter.point is None else case.truth(meter.point)


def solve_noisy(method, case, budget, seed):
    """`auto` is not told of the noise. pycma answers with its mean."""
    import cma

    fun, dim, spent = case.seen(seed), len(case.box), 0
    if method == "auto":
        return case.truth(sf.minimize(fun, case.box, max_evals=budget, seed=seed).x)
    options = {"bounds": [-5, 5], "seed": seed + 1, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(np.random.default_rng(seed).uniform(-4, 4, dim), 2, options)
    handler = cma.NoiseHandler(dim, maxevals=[1, 1, 30]) if method == "NoiseHandler" else None
    while spent < budget and strategy.sigma * strategy.D.max() > 1e-11:
        repeats = int(handler.evaluations) if handler else 1
        points = strategy.ask()
        values = [np.mean([fun(x) for _ in range(repeats)]) for x in points]
        strategy.tell(points, values)
        spent += repeats * len(points)
        if handler:
            strategy.sigma *= handler(points, values, fun, strategy.ask)
            spent += handler.evaluations_just_done
    return case.truth(np.array(strategy.result.xfavorite))


class Competition(Landscape):
    def unit(self, optimum):
        return 1.0


def competition(suite, chosen, half):
    problems = [sf.get_problem(f"{suite}_f{number}", dim) for number, dim in chosen[half::2]]
    return [
        Competition(f"{it.name} {it.dim}-D", np.array(it.bounds), it, it.optimum) for it in problems
    ]


def solve_competition(method, case, evals, seed):
    import minionpy

    problem, budget = case.truth, evals * len(case.box)
    if method == "auto":
        return sf.minimize(problem, max_evals=budget, seed=seed).fun
    options = {"x_tol": -1.0, "f_tol": -1.0, "bound_strategy": "random"}
    options = options if method == "LSRTDE" else {}
    given = (lambda X: problem(np.array(X)).tolist()), problem.bounds, None, budget
    return getattr(minionpy, method)(*given, seed=seed, options=options).optimize().fun


def paired(z):
    """Each variable mixed with one far from it."""
    one, other = np.split(z, 2, axis=-1)
    return np.concatenate(
        [0.8 * one + 0.6 * other[..., ::-1], 0.8 * other[..., ::-1] - 0.6 * one], -1
    )


def weights(z, decades):
    return np.logspace(0, decades, z.shape[-1])


WIDE_FORMS = {
    "ellipsoid": lambda z: z**2 @ weights(z, 6),
    "paired ellipsoid": lambda z: paired(z) ** 2 @ weights(z, 3),
    "different powers": lambda z: np.sum(abs(z / 5) ** np.linspace(2, 6, z.shape[-1]), -1),
    "absolute": lambda z: abs(paired(z)).sum(-1),
    "chain": lambda z: np.sum(np.diff(z) ** 2, -1) + 0.01 * np.sum(np.sqrt(1 + z**2) - 1, -1),
    "paired rastrigin": lambda z: np.sum(
        (y := paired(z)) ** 2 + 10 - 10 * np.cos(2 * np.pi * y), -1
    ),
}
WIDE_CASES = [
    [("ackley", 1000), ("sphere", 1000), ("rosenbrock", 200), ("rastrigin", 300), ("step", 200),
     ("penalized_1", 300), ("schwefel_2_21", 200), ("ellipsoid", 300), ("absolute", 200),
     ("chain", 500), ("paired rastrigin", 200), ("griewank", 200)],
    [("ackley", 400), ("griewank", 1000), ("rosenbrock", 400), ("rastrigin", 600), ("step", 500),
     ("penalized_2", 200), ("schwefel_1_2", 200), ("schwefel_2_22", 200), ("paired ellipsoid", 400),
     ("different powers", 300), ("absolute", 500), ("paired rastrigin", 300)],
]  # fmt: skip


def wide(half):
    for name, dim in WIDE_CASES[half]:
        if name in WIDE_FORMS:
            offset = np.random.default_rng(half).uniform(-4, 4, dim)
            truth = partial(lambda form, offset, x: form(x - offset), WIDE_FORMS[name], offset)
            yield Landscape(f"{name} {dim}-D", np.tile([-5.0, 5.0], (dim, 1)), truth)
        else:
            own = sf.get_problem(name, dim, shift=1 + half)
            yield Landscape(f"{name} {dim}-D", np.array(own.bounds), own, own.optimum)


def solve_wide(method, case, evals, seed):
    import cma

    dim = len(case.box)
    budget, least = evals * dim, [np.inf]

    def values(shares):
        if len(least) > budget:
            raise Spent
        found = case.truth(in_box(case.box, shares))[: budget + 1 - len(least)]
        least.extend(found)
        return np.resize(found, len(shares))

    def with_slopes(u):
        steps = np.where(u < 0.5, 1e-9, -1e-9)
        found = values(np.vstack([u, u + np.diag(steps)]))
        return found[0], (found[1:] - found[0]) / steps

    def descend(start):
        options = {"ftol": 0, "gtol": 0}
        box = optimize.Bounds(0, 1)
        optimize.minimize(with_slopes, start, jac=True, bounds=box, options=options)

    if method == "auto":
        return sf.minimize(case.truth, case.box, vectorized=True, max_evals=budget, seed=seed).fun
    if method == "L-BFGS-B":
        restarts(descend, dim, seed)
        return min(least)
    options = {"CMA_diagonal": True, "seed": seed + 1, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(np.full(dim, 0.5), 0.25, options)
    with suppress(Spent):
        while True:  # Its own handling of bounds takes ten times as long.
            points = strategy.ask()
            strategy.tell(points, values(1 - abs(np.array(points) % 2 - 1)).tolist())
    return min(least)


def rough(half):
    return distorted(ROUGH_CASES, list(DISTORTIONS)[:8], half)


def noisy(half):
    return distorted(NOISY_CASES, list(DISTORTIONS)[8:], half)


def cec2017(half):
    return competition("cec2017", [(number, 30) for number in (1, *range(3, 31))], half)


def cec2022(half):
    chosen = [(number, 10) for number in range(1, 13)] + [
        (number, 20) for number in range(12, 0, -1)
    ]
    return competition("cec2022", chosen, half)


def wide_cases(half):
    return list(wide(half))


CEC_TARGETS, CEC_PEERS = np.logspace(4, -8, 61), ("LSRTDE", "ARRDE")
ROUGH = Kind(rough, solve_rough, ("COBYQA",), (300, 1500), TARGETS, 3)
NOISY = Kind(noisy, solve_noisy, ("pycma", "NoiseHandler"), (400, 2000, 20_000), TARGETS, 3)
CEC2017 = Kind(cec2017, solve_competition, CEC_PEERS, (10_000,), CEC_TARGETS, 3)
CEC2022 = Kind(cec2022, solve_competition, CEC_PEERS, (20_000,), CEC_TARGETS, 3)
WIDE = Kind(wide_cases, solve_wide, ("L-BFGS-B", "diagonal"), (100,), TARGETS, 2)
