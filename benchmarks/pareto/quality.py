"""Hypervolume at equal evaluations: auto against pymoo's best, and methods against namesakes.

Objectives are scaled by the range of the front that all the runs found together, and the reference
point is 1.1. The peers return up to 100 points, so ours are scored at that size too.
"""

import argparse
import warnings
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from cases import CLASSIC, DEVELOPMENT, HELD_OUT, case
from scipy.stats import mannwhitneyu

import peers
import swarmfit as sf

EVALS, SEEDS, OWN_SEEDS = 15_000, 3, 10  # The peers take a hundred times as long.
NAMESAKE_EVALS, NAMESAKE_SEEDS = 10_000, 30
NAMESAKES = "nsga2", "nsga3", "moead", "smsemoa", "gde3", "mopso"
STEEPEST = 1e-3  # A point that gains less than this share of what it loses sets no range.


def peer_front(library, method, name, evals, seed, folder):
    path = folder / f"{library} {method} {name.replace('*', '+')} {evals} {seed}.npy"
    if not path.exists():
        problem = case(name)
        if library == "pygmo":
            problem = peers.pygmo_problem(name.partition("-")[0], problem.n_var, problem.n_obj)
        try:
            with warnings.catch_warnings(action="ignore"):
                np.save(path, getattr(peers, library)(method, problem, evals, seed))
        except (ZeroDivisionError, ValueError):  # AGE-MOEA-II and C-TAEA fail on a few seeds.
            if seed >= 500:
                raise
            np.save(path, peer_front(library, method, name, evals, seed + 100, folder))
    return np.load(path)


class Wrapped(sf.Problem):
    def __init__(self, problem):
        super().__init__(problem.box, "case")
        self.objectives, self.constraint_count = problem.n_obj, problem.n_ieq_constr
        self.function = problem.outcomes

    def evaluate(self, points, outcomes):
        outcomes[:] = self.function(points)


def own_front(method, name, evals, seed, size):
    front = sf.pareto(
        Wrapped(case(name)), None, method, max_evals=evals, seed=seed, front_size=size
    )
    return front.fun if front.success else front.fun[:0]


def hypervolumes(fronts):
    """For each entrant's list of fronts."""
    pooled = moocore.filter_dominated(
        np.vstack([each for runs in fronts.values() for each in runs])
    )
    for _ in range(3):
        scaled = (pooled - pooled.min(axis=0)) / np.ptp(pooled, axis=0).clip(1e-300)
        pooled = pooled[moocore.is_nondominated(scaled + STEEPEST * scaled.sum(1, keepdims=True))]
    low, span = pooled.min(axis=0), np.ptp(pooled, axis=0).clip(1e-300)
    measure = moocore.hypervolume if len(low) <= 5 else moocore.hv_approx
    return {
        entrant: np.array([len(it) and measure((it - low) / span, ref=1.1) for it in runs])
        for entrant, runs in fronts.items()
    }


def rivals(name):
    problem = case(name)
    methods = ["nsga2", "nsga3", "agemoea2", "rvea", "gde3"] + ["smsemoa"] * (problem.n_obj <= 3)
    return [*methods, "ctaea" if problem.n_ieq_constr else "moead"]


def default(names, folder):
    rows = {}
    for name in names:
        fronts = {
            method: [
                peer_front("pymoo", method, name, EVALS, seed, folder) for seed in range(SEEDS)
            ]
            for method in rivals(name)
        }
        for size in None, 100:
            fronts[size] = [own_front("auto", name, EVALS, seed, size) for seed in range(OWN_SEEDS)]
        means = {entrant: runs.mean() for entrant, runs in hypervolumes(fronts).items()}
        best = max(rivals(name), key=means.get)
        ratios = [means[size] / means[best] if means[best] else np.inf for size in (None, 100)]
        rows[name] = best, means[best], *ratios
    table = pd.DataFrame.from_dict(rows, "index", columns=["best", "its", "default", "100 points"])
    print(table.round(4).to_string())
    for column, ratios in table.iloc[:, 2:].items():
        print(
            f"{column}: least {ratios.min():.3f}, median {ratios.median():.3f}; at least 0.99 on "
            f"{sum(ratios >= 0.99)} and ahead on {sum(ratios > 1)} of {len(ratios)}"
        )


def namesakes(methods, folder):
    seeds = range(NAMESAKE_SEEDS)
    for method in methods:
        libraries, rows = ["pymoo", *["pygmo"] * (method in peers.PYGMO)], {}
        for name in CLASSIC:
            fronts = {
                library: [
                    peer_front(library, method, name, NAMESAKE_EVALS, it, folder) for it in seeds
                ]
                for library in libraries
            }
            for size in None, 100:
                fronts[size] = [own_front(method, name, NAMESAKE_EVALS, it, size) for it in seeds]
            runs = hypervolumes(fronts)
            rows[name] = {library: runs[library].mean() for library in libraries}
            for size, title in (None, "default"), (100, "100 points"):
                tests = [mannwhitneyu(runs[size], runs[it], alternative="less") for it in libraries]
                is_below = min(test.pvalue for test in tests) < 0.05
                rows[name] |= {title: runs[size].mean(), f"{title} is below": is_below}
        print(method, pd.DataFrame.from_dict(rows, "index").round(4).to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", help="development, held-out, or methods; by default all")
    parser.add_argument("--peers", type=Path, default=Path(".tox/pareto-peers"), help="their cache")
    given = parser.parse_args()
    given.peers.mkdir(parents=True, exist_ok=True)
    for what in given.what or ["development", "held-out", *NAMESAKES]:
        if what in NAMESAKES:
            namesakes([what], given.peers)
        else:
            default({"development": DEVELOPMENT, "held-out": HELD_OUT}[what], given.peers)
