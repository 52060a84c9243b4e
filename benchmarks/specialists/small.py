"""Budgets of 30 to 500 evaluations, on real numbers and on mixed variables.

31 targets from 1 to 1e-6 of the way from the optimum to a random point's value. Optuna's GP sampler
takes minutes for 500 trials, and runs the smaller budgets with the first two seeds. COBYQA rounds
whole numbers and choices.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from landscapes import bbob, cobyqa
from scipy.optimize import NonlinearConstraint
from scoring import Kind, Meter

import swarmfit as sf


@dataclass
class Experiment:
    name: str
    space: dict
    cost: Callable  # Of the variables' values, in a list.
    optimum: float | None = 0.0
    excess: Callable | None = None

    def values(self, shares):
        return list(map(decoded, self.space.values(), np.clip(shares, 0, 1 - 1e-15)))

    def unit(self, optimum):
        draws = np.random.default_rng(0).random((99, len(self.space)))
        return np.median([self.cost(self.values(each)) for each in draws]) - optimum


def decoded(variable, share):
    if isinstance(variable, sf.Choice):
        return variable.options[int(share * len(variable.options))]
    if isinstance(variable, sf.Integer):
        return variable.low + int(share * (variable.high - variable.low + 1))
    if variable.log:
        return variable.low * (variable.high / variable.low) ** share
    return variable.low + share * (variable.high - variable.low)


def named(variables):
    return {f"v{place}": each for place, each in enumerate(variables)}


REAL_CASES = [
    [("branin", 2), ("hartmann_6", 6), ("ackley", 5), ("shekel_5", 4), ("rosenbrock", 6),
     ("griewank", 10), (1, 20), (3, 3), (10, 4), (14, 8), (17, 5), (21, 5), (7, 3), (20, 2)],
    [("six_hump_camel", 2), ("hartmann_3", 3), ("ackley", 10), ("shekel_10", 4), ("kowalik", 4),
     ("penalized_1", 6), ("goldstein_price", 2), (2, 5), (6, 4), (9, 8), (13, 3), (15, 5), (22, 4),
     (14, 16)],
]  # fmt: skip


def reals(half):
    def experiment(name, dim):
        if isinstance(name, int):
            case = bbob(name, dim, half)
            label, box, cost, optimum = case.name, case.box, case.truth, 0.0
        else:
            scales = sf.get_problem(name).dim == sf.DEFAULT_DIM
            own = sf.get_problem(name, dim, shift=1 + half if scales else None)
            label, box, cost, optimum = f"{name} {dim}-D", own.bounds, own, own.optimum
        space = named(sf.Real(*ends) for ends in box)
        return Experiment(label, space, lambda values: cost(np.array(values)), optimum)

    return [experiment(*each) for each in REAL_CASES[half]]


def levels(number, choices, wholes, numbers, half):
    """A BBOB function, of which some variables take a few levels: in no order, or in steps."""
    dim, rng = choices + wholes + numbers, np.random.default_rng([number, half])
    truth = bbob(number, dim, half).truth
    grids = [rng.permutation(np.linspace(-4, 4, rng.integers(3, 7))) for _ in range(choices)]
    grids += [np.linspace(-5, 5, rng.integers(6, 40)) for _ in range(wholes)]
    variables = [sf.Choice(range(len(grid))) for grid in grids[:choices]]
    variables += [sf.Integer(0, len(grid) - 1) for grid in grids[choices:]]

    def cost(values):
        placed = [grid[value] for grid, value in zip(grids, values, strict=False)]
        return truth(np.array([*placed, *values[len(grids) :]]))

    space = named([*variables, *[sf.Real(-5, 5)] * numbers])
    return Experiment(f"f{number}, {choices} + {wholes} + {numbers}", space, cost, None)


def tuning(seed, choices):
    """As a model's settings: each choice has a cost, and moves the best rate and depth."""
    rng = np.random.default_rng(seed)
    costs, pulls = rng.exponential(0.3, (choices, 4)), rng.normal(0, 0.4, (choices, 4, 2))

    def cost(values):
        *picked, rate, decay, depth = values
        rows = np.arange(choices), picked
        best_rate, best_depth = np.array([-3.0, 2.5]) + pulls[rows].sum(axis=0)
        errors = np.log10(rate) - best_rate, np.log2(depth) - best_depth, np.log10(decay) + 2
        return costs[rows].sum() + np.log1p(np.square(errors) @ [1, 0.5, 0.1])

    numbers = sf.Real(1e-6, 1, log=True), sf.Real(1e-5, 10, log=True), sf.Integer(1, 64)
    space = named([*[sf.Choice(range(4))] * choices, *numbers])
    return Experiment(f"tuning, {choices} choices", space, cost, None)


def design(name):
    own = sf.get_problem(name)
    kinds = [sf.Integer if scale else sf.Real for scale in own.space.scales]
    space = named(kind(*ends) for kind, ends in zip(kinds, own.bounds, strict=True))
    excess = (lambda it: own.constraints(np.array(it, float))) if own.constraint_count else None
    return Experiment(name, space, lambda it: own(np.array(it, float)), own.optimum, excess)


MIXED_CASES = [
    [(1, 4, 3, 3), (8, 1, 1, 2), (14, 2, 2, 2), (21, 1, 2, 1), (2, 0, 4, 2), (17, 2, 0, 3),
     (6, 0, 5, 0), (3, 3, 2, 0)],
    [(1, 2, 4, 2), (9, 1, 2, 2), (14, 3, 1, 3), (22, 2, 1, 1), (10, 0, 2, 2), (18, 1, 1, 2),
     (13, 0, 4, 0), (4, 2, 3, 0), (7, 5, 0, 0)],
]  # fmt: skip
DESIGNS = ("pressure_vessel_discrete", "gear_train"), ("speed_reducer",)


def mixed(half):
    cases = [levels(*each, half) for each in MIXED_CASES[half]]
    cases += [tuning(half, 1 + half), tuning(2 + half, 4 - half)]
    return cases + [design(name) for name in DESIGNS[half]]


def optuna_search(sampler, case, measure, budget, seed):
    import optuna

    def suggested(trial, name, variable):
        if isinstance(variable, sf.Choice):
            return trial.suggest_categorical(name, variable.options)
        if isinstance(variable, sf.Integer):
            return trial.suggest_int(name, int(variable.low), int(variable.high))
        return trial.suggest_float(name, variable.low, variable.high, log=variable.log)

    def objective(trial):
        value, excesses = measure([suggested(trial, *each) for each in case.space.items()])
        trial.set_user_attr("excesses", list(excesses))
        return value

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    settings = {"constraints_func": case.excess and (lambda trial: trial.user_attrs["excesses"])}
    with warnings.catch_warnings(action="ignore"):
        made = getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed, **settings)
        optuna.create_study(sampler=made).optimize(objective, budget)


def solve(method, case, budget, seed):
    meter = Meter(budget)

    def measure(values):
        excesses = case.excess(values) if case.excess else np.zeros(0)
        return meter.count(case.cost(values), np.all(excesses <= 0)), excesses

    if method == "auto":
        rule = case.excess and (lambda point: case.excess(list(point.values())))
        settings = {"constraints": rule, "max_evals": budget, "seed": seed}
        sf.minimize(lambda point: measure(list(point.values()))[0], case.space, **settings)
    elif method == "COBYQA":
        rule = NonlinearConstraint(lambda u: case.excess(case.values(u)), -np.inf, 0)
        rules = [rule] * (case.excess is not None)
        cobyqa(lambda u: measure(case.values(u))[0], len(case.space), seed, constraints=rules)
    elif method == "GP" and (budget > 100 or seed > 1):
        return np.nan
    else:
        optuna_search(method, case, measure, budget, seed)
    return meter.best


SETTINGS = solve, ("TPE", "GP", "COBYQA"), (30, 100, 500), np.logspace(0, -6, 31), 3
REALS, MIXED = Kind(reals, *SETTINGS), Kind(mixed, *SETTINGS)
