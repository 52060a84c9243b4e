"""mealpy's side of `studies.py`, in an environment without swarmfit: JSON in, JSON out."""

import json
import sys
import time
from functools import partial
from itertools import cycle

import numpy as np
from formulas import FORMULAS
from mealpy import GA, GWO, HHO, PSO, FloatVar

METHODS = {"hho": HHO.OriginalHHO, "gwo": GWO.OriginalGWO, "ga": GA.BaseGA, "pso": PSO.OriginalPSO}


def foxholes(a, b, x):
    return 1 / (1 / 500 + np.sum(1 / (np.arange(1, 26) + (x[0] - a) ** 6 + (x[1] - b) ** 6)))


def kowalik(a, b, x):
    return np.sum((a - x[0] * (b * b + b * x[1]) / (b * b + b * x[2] + x[3])) ** 2)


def six_hump_camel(point):
    x, y = point
    return 4 * x**2 - 2.1 * x**4 + x**6 / 3 + x * y - 4 * y**2 + 4 * y**4


def branin(point):
    x, y = point
    valley = y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def goldstein_price(point):
    x, y = point
    u, v = x + y, 2 * x - 3 * y
    return (1 + (u + 1) ** 2 * (19 - 14 * u + 3 * u**2)) * (30 + v**2 * (18 - 16 * v + 3 * v**2))


def hartmann(a, p, c, x):
    return -c @ np.exp(-np.sum(a * (x - p) ** 2, axis=1))


def shekel(a, c, x):
    return -np.sum(1 / (np.sum((x - a) ** 2, axis=1) + c))


def classics(tables):
    def having(function, *names, rows=None):
        return partial(function, *(np.array(tables[name])[:rows] for name in names))

    fixed = [
        having(foxholes, "FOXHOLE_A", "FOXHOLE_B"),
        having(kowalik, "KOWALIK_A", "KOWALIK_B"),
        *(six_hump_camel, branin, goldstein_price),
        *(having(hartmann, f"HARTMANN_{n}_A", f"HARTMANN_{n}_P", "HARTMANN_C") for n in (3, 6)),
        *(having(shekel, "SHEKEL_A", "SHEKEL_C", rows=rows) for rows in (5, 7, 10)),
    ]
    return FORMULAS | {f"f{number}": each for number, each in enumerate(fixed, start=14)}


def one_run(method, pop_size, function, problem, max_evals):
    calls, noise, rng = 0, problem["noise"], np.random.default_rng(0)

    def objective(x):
        nonlocal calls
        calls += 1
        return function(x) + rng.random() if noise else function(x)

    low, high = np.transpose(problem["bounds"])
    task = {"obj_func": objective, "bounds": FloatVar(low, high), "minmax": "min", "log_to": None}
    model = METHODS[method](epoch=max_evals // pop_size, pop_size=pop_size)
    began = time.process_time()
    model.solve(task, termination={"max_fe": max_evals}, seed=0)
    return {"method": method, "seconds": time.process_time() - began, "evals": calls}


def main():
    given, runs = json.load(sys.stdin), []
    turns = cycle(given["pop_sizes"].items())
    for name, function in classics(given["tables"]).items():
        problem = given["problems"][name]
        assert np.isclose(function(np.array(problem["point"])), problem["value"], 1e-9, 0), name
        runs.append(one_run(*next(turns), function, problem, given["max_evals"]))
    json.dump(runs, sys.stdout)


if __name__ == "__main__":
    main()
