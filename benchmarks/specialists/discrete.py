"""Generated problems of orders, subsets and labels, each with the move that suits it.

31 targets from 1 to 0.001 of the way from the best value of any run to that of a random point.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scoring import Kind, Meter, Spent

import swarmfit as sf


class Discrete(NamedTuple):
    name: str
    size: int
    labels: int  # The values of each item, or 0 for an order.
    cost: object
    move: str
    excess: object = None  # Constraints, as amounts that must be ≤ 0.
    optimum = None

    def unit(self, optimum):
        rng = np.random.default_rng(0)
        return abs(np.median([self.cost(drawn(self, rng)) for _ in range(99)]) - optimum)

    def space(self):
        if self.labels > 2:
            return dict.fromkeys(range(self.size), sf.Choice(range(self.labels)))
        return {"x": (sf.Binary if self.labels else sf.Permutation)(self.size)}

    def array(self, point):
        return np.array(list(point.values())) if self.labels > 2 else point["x"].astype(int)


def distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def tour(rng, n, clusters=0):
    cities = rng.random((n, 2))
    if clusters:
        cities = rng.random((clusters, 2))[rng.integers(clusters, size=n)] + 0.1 * cities
    D, before = distances(cities), np.arange(n) - 1
    return Discrete(f"tour {n}", n, 0, lambda p: D[p, p[before]].sum(), "reverse")


def layout(rng, n):
    D, flow = (
        distances(rng.random((n, 2))),
        rng.integers(10, size=(n, n)) * (rng.random((n, n)) < 0.3),
    )
    return Discrete(f"layout {n}", n, 0, lambda p: (flow * D[p][:, p]).sum(), "swap")


def assignment(rng, n):
    cost, rows = rng.random((n, n)), np.arange(n)
    return Discrete(f"assignment {n}", n, 0, lambda p: cost[rows, p].sum(), "swap")


def flow_shop(rng, n, machines):
    times = rng.integers(1, 100, (machines, n))

    def makespan(p):
        ends = np.zeros(n)
        for own in times[:, p]:
            sums = own.cumsum()
            ends = sums + np.maximum.accumulate(ends - sums + own)
        return ends[-1]

    return Discrete(f"flow shop {n}", n, 0, makespan, "insert")


def tardiness(rng, n):
    times, weights = rng.integers(1, 100, n), rng.integers(1, 10, n)
    due = rng.uniform(0.1, 0.7, n) * times.sum()

    def cost(p):
        return weights[p] @ np.maximum(times[p].cumsum() - due[p], 0)

    return Discrete(f"tardiness {n}", n, 0, cost, "swap")


def ranking(rng, n):
    upsets, above = rng.random((n, n)), np.triu(np.ones((n, n)), 1)
    return Discrete(f"ranking {n}", n, 0, lambda p: (upsets[p][:, p] * above).sum(), "insert")


def knapsack(rng, n, limits=1):
    weights = rng.integers(1, 100, (limits, n))
    values, room = weights.mean(axis=0) + rng.uniform(0, 60, n), 0.3 * weights.sum(axis=1)
    name = f"knapsack {n} × {limits}"
    return Discrete(name, n, 2, lambda x: -values @ x, "exchange", lambda x: weights @ x - room)


def cut(rng, n):
    edges = np.triu(rng.choice([-1, 1], (n, n)) * (rng.random((n, n)) < 8 / n), 1)
    both = (edges + edges.T).astype(float)
    return Discrete(f"cut {n}", n, 2, lambda x: -x @ both @ (1 - x), "change")


def cover(rng, n):
    covers, prices = rng.random((n, n)) < 0.08, rng.uniform(1, 10, n)
    covers = (covers | np.eye(n, dtype=bool)).astype(float)
    return Discrete(f"cover {n}", n, 2, lambda x: prices @ x, "exchange", lambda x: 1 - covers @ x)


def depots(rng, n):
    D, prices = distances(rng.random((n, 2))), rng.uniform(0.5, 1, n)

    def cost(x):
        return prices @ x + D[x > 0].min(axis=0, initial=2).sum()

    return Discrete(f"depots {n}", n, 2, cost, "exchange")


def colouring(rng, n, colours):
    one, other = np.nonzero(np.triu(rng.random((n, n)) < 3.2 * colours / n, 1))
    return Discrete(
        f"colouring {n}", n, colours, lambda x: float(sum(x[one] == x[other])), "change"
    )


def staffing(rng, n, agents):
    hours, tasks = rng.uniform(5, 25, (n, agents)), np.arange(n)
    cost, room = 30 - hours + rng.uniform(0, 10, (n, agents)), 0.9 * hours.mean() * n / agents

    def excess(x):
        return np.bincount(x, hours[tasks, x], agents) - room

    return Discrete(f"staffing {n}", n, agents, lambda x: cost[tasks, x].sum(), "exchange", excess)


def orders(half):
    rng = np.random.default_rng(half)
    sizes = [(50, 80, 16, 30, 20, 40, 30), (100, 35, 25, 50, 30, 60, 45)][half]
    clustered, shop = (lambda rng, n: tour(rng, n, 5)), (lambda rng, n: flow_shop(rng, n, 8))
    makers = tour, clustered, layout, assignment, shop, tardiness, ranking
    return [make(rng, size) for make, size in zip(makers, sizes, strict=True)]


def subsets(half):
    rng = np.random.default_rng(half)
    n = (60, 100)[half]
    return [
        knapsack(rng, (100, 300)[half]),
        knapsack(rng, n, 4),
        cut(rng, n),
        cover(rng, n),
        depots(rng, n),
        colouring(rng, n, 4 + half),
        staffing(rng, n // 2, 4 + half),
    ]


def moved(x, move, labels, rng):
    x, (i, j) = x.copy(), rng.integers(len(x), size=2)
    if move == "reverse":
        x[min(i, j) : max(i, j) + 1] = x[min(i, j) : max(i, j) + 1][::-1]
    elif move == "insert":
        x = np.insert(np.delete(x, i), j, x[i])
    elif move == "swap" or (move == "exchange" and x[i] != x[j]):
        x[i], x[j] = x[j], x[i]
    else:
        x[i] = (x[i] + rng.integers(1, labels)) % labels
    return x


def drawn(problem, rng):
    size = problem.size
    return rng.integers(problem.labels, size=size) if problem.labels else rng.permutation(size)


def annealing(problem, score, budget, seed):
    """With the problem's own move, from a tenth of a usual rise down to a hundredth of one."""
    rng, rises = np.random.default_rng(seed), []
    now = score(x := drawn(problem, rng))
    for step in range(1, budget):
        new = score(trial := moved(x, problem.move, problem.labels, rng))
        if new[0] == now[0] == 0 and new > now and len(rises) < 100:
            rises.append(new[1] - now[1])
            usual = np.mean(rises)
        heat = usual * 0.1 ** (1 + step / budget) if rises else 0
        if (new[0], new[1] - heat * rng.exponential()) <= now:
            x, now = trial, new


def pymoo_ga(problem, score, budget, seed):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ox import OrderCrossover
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.mutation.inversion import InversionMutation
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, X, out):
            out["G"], out["F"] = np.array([score(x.astype(int)) for x in X]).T

    rng = np.random.default_rng(seed)
    first = np.array([drawn(problem, rng) for _ in range(50)], bool if problem.labels else int)
    steps = (
        (UniformCrossover(), BitflipMutation())
        if problem.labels
        else (OrderCrossover(), InversionMutation())
    )
    method = GA(50, first, crossover=steps[0], mutation=steps[1])
    minimize(Wrapped(problem.size, n_ieq_constr=1), method, ("n_evals", budget), seed=seed)


def solve(method, problem, budget, seed):
    meter = Meter(budget)

    def score(x):
        violation = np.maximum(problem.excess(x), 0).sum() if problem.excess else 0.0
        return violation, meter.count(problem.cost(x), not violation)

    if method == "pymoo_ga" and problem.labels > 2:
        return np.nan  # Its operators are for bits and orders.
    with suppress(Spent):
        if method == "auto":
            rule = problem.excess and (lambda point: problem.excess(problem.array(point)))
            cost, space = (lambda point: score(problem.array(point))[1]), problem.space()
            sf.minimize(cost, space, constraints=rule, max_evals=budget, seed=seed)
        else:
            (annealing if method == "annealing" else pymoo_ga)(problem, score, budget, seed)
    return meter.best


SETTINGS = solve, ("annealing", "pymoo_ga"), (2000, 20_000), np.logspace(0, -3, 31)
ORDERS, SUBSETS = Kind(orders, *SETTINGS), Kind(subsets, *SETTINGS)
