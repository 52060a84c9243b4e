"""Whole runs on one core, against pygmo's and pymoo's version of each method.

Each library runs its own form of the problem, and each time is the least of two to five.
pymoo is stopped after a few generations where it is very slow, and scaled up.
"""

import argparse
import time
import warnings

import pandas as pd
from cases import case
from threadpoolctl import threadpool_limits

import peers
import swarmfit as sf

EVALS, ROUNDS = 25_000, 5
SHAPES = [(name, size) for name in ("zdt1", "dtlz2-3", "dtlz2-8") for size in (100, 1000)]
METHODS = "nsga2", "nsga3", "moead", "smsemoa", "gde3", "mopso", "mogwo", "auto"


def seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def own(method, problem, evals, seed, size):
    sf.pareto(problem, None, method, {"pop_size": size}, max_evals=evals, seed=seed)


def timings(method, name, size):
    theirs, stem = case(name), name.partition("-")[0]
    ours = sf.get_problem(stem, theirs.n_var, objectives=theirs.n_obj)
    entrants = {"swarmfit": (own, ours)}
    if method in peers.PYGMO:
        entrants["pygmo"] = peers.pygmo, peers.pygmo_problem(stem, theirs.n_var, theirs.n_obj)
    found = {entrant: [] for entrant in entrants}
    own(method, ours, 1, 0, size)
    for seed in range(ROUNDS if size == 100 else 2):
        for entrant, (run, problem) in entrants.items():
            found[entrant].append(seconds(run, method, problem, EVALS, seed, size))
    # pymoo's exact hypervolumes in eight objectives take hours.
    if method not in ("mogwo", "auto") and (method, theirs.n_obj) != ("smsemoa", 8):
        evals = 4 * size if method == "moead" or size > 100 else EVALS
        peers.pymoo(method, theirs, 40, 0, 20)
        runs = (seconds(peers.pymoo, method, theirs, evals, seed, size) for seed in range(2))
        found["pymoo"] = [each * EVALS / evals for each in runs]
    times = {entrant: min(each) for entrant, each in found.items()}
    mine = times.pop("swarmfit")
    return {"ms": 1000 * mine} | {f"times {peer}'s speed": it / mine for peer, it in times.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for method in parser.parse_args().methods:
            rows = {shape: timings(method, *shape) for shape in SHAPES}
            print(method, pd.DataFrame(rows).T.round(1).to_string(), sep="\n", flush=True)
