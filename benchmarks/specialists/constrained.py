"""pymoo's G problems, and the designs with real variables.

41 targets from 1 to 1e-8 above the optimum, relative to it. A peer's point counts as feasible
within 1e-6. COBYQA takes minutes for 20,000 evaluations, and runs only the smaller budgets.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from pymoo.problems import get_problem
from scipy import optimize
from scoring import Kind, Meter, Spent, in_box, restarts

import swarmfit as sf

NAMES = [
    ("g1", "g3", "g5", "g7", "g9", "g11", "g13", "g15", "g17", "g19", "g23",
     "welded_beam", "spring"),
    ("g2", "g4", "g6", "g8", "g10", "g12", "g14", "g16", "g18", "g21", "g24",
     "pressure_vessel", "three_bar_truss"),
]  # fmt: skip
TARGETS, SLACK = np.logspace(0, -8, 41), 1e-6


class Design(NamedTuple):
    name: str
    box: np.ndarray
    optimum: float
    outcome: Callable  # The value, the inequalities and the equalities.

    def unit(self, optimum):
        return abs(optimum)


def design(name):
    if not name[1].isdigit():
        own = sf.get_problem(name)
        box, none = np.array(own.bounds), np.zeros(0)
        return Design(name, box, own.optimum, lambda x: ([own(x)], own.constraints(x), none))
    given = get_problem(name)

    def outcome(x):
        given._evaluate(x[np.newaxis], out := {})
        return tuple(np.ravel(out.get(key, [])) for key in "FGH")

    optimum = float(given.pareto_front()[0, 0])
    return Design(name, np.column_stack([given.xl, given.xu]), optimum, outcome)


def designs(half):
    return [design(name) for name in NAMES[half]]


def rules(case, at):
    _, inequalities, equalities = case.outcome(case.box.mean(axis=1))
    below = optimize.NonlinearConstraint(lambda x: at(x)[1], -np.inf, 0)
    equal = optimize.NonlinearConstraint(lambda x: at(x)[2], 0, 0)
    return [below] * (len(inequalities) > 0) + [equal] * (len(equalities) > 0)


def pymoo_de(case, at, budget, seed):
    from pymoo.algorithms.soo.nonconvex.de import DE
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, X, out):
            excesses = [
                (f[0], np.maximum([*g, *abs(h) - SLACK], 0).sum()) for f, g, h in map(at, X)
            ]
            out["F"], out["G"] = np.transpose(excesses)

    problem = Wrapped(len(case.box), n_ieq_constr=1, xl=0, xu=1)
    with suppress(Spent):
        minimize(problem, DE(50, CR=0.9), ("n_evals", budget), seed=seed)


def solve(method, case, budget, seed):
    meter, known, dim = Meter(budget), {}, len(case.box)

    def at(x):
        if (key := x.tobytes()) not in known:
            f, g, h = known[key] = case.outcome(x if method == "auto" else in_box(case.box, x))
            meter.count(f[0], np.all(g <= SLACK) and np.all(abs(h) <= SLACK))
            if method != "auto" and meter.best < case.optimum + TARGETS[-1] * abs(case.optimum):
                raise Spent
        return known[key]

    def search(start):
        unit = max(abs(at(start)[0][0]), 1e-9)
        settings = {"constraints": rules(case, at), "tol": 1e-12 if method == "SLSQP" else 1e-8}
        optimize.minimize(
            lambda u: at(u)[0][0] / unit, start, method=method, bounds=[(0, 1)] * dim, **settings
        )

    if method == "auto":
        settings = {"constraints": rules(case, at), "max_evals": budget, "seed": seed}
        with np.errstate(all="ignore"):
            result = sf.minimize(lambda x: at(x)[0][0], case.box, **settings)
        return result.fun if result.success else np.inf
    if method == "pymoo_de":
        pymoo_de(case, at, budget, seed)
    elif method == "COBYQA" and (budget > 2000 or seed > 1):
        return np.nan
    else:
        restarts(search, dim, seed)
    return meter.best


CONSTRAINED = Kind(designs, solve, ("SLSQP", "COBYQA", "pymoo_de"), (200, 2000, 20_000), TARGETS)
