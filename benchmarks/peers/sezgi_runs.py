"""Runs in sezgi (Rust), always on BBOB's shifted sphere.

Its Rastrigins multiply each point by a dense matrix, which would swamp the optimizer's own time.
The sphere is cheaper than a plain Rastrigin, so the substitution favours sezgi.
"""

import json

from runs import Outcome

PRESETS = {
    "hho": "hho",
    "gwo": "gwo",
    "pso": "pso",
    "ga": "ga_real",
    "de": "de_rand_1",
    "lshade": "lshade",
    "cmaes": "cmaes",
}


def forms(case):
    return {"sezgi_on_sphere": prepare} if case.method in PRESETS else {}


def prepare(case):
    import sezgi

    problem = sezgi.bbob(1, case.dim, 1)
    # The L-SHADE preset derives its population from the dimension.
    size = case.dim if case.method == "lshade" else case.pop_size
    spec = getattr(sezgi.presets, PRESETS[case.method])(size, case.evaluations)
    assert spec["pop_size"] == case.pop_size
    spec = json.dumps(spec)

    def run():
        result = sezgi.solve(spec, problem, master_seed=0)
        return Outcome(result["evals_used"], result["best_f"])

    return run
