"""Whether designs hold up: `python benchmarks/design.py [section ...]`.

The sections are development and held-out, the halves of `systems`, and concrete. The table's best
row is the one that was measured highest, among those that meet the constraints. A gain is in
standard deviations of the true values.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import swarmfit as sf
from summary import header, row
from systems import HALVES
from tables import data_file

SEEDS = 5


def trial(system, seed):
    rng = np.random.default_rng(seed)
    table = system.measured(system.draw(rng, system.rows), rng)
    fit = sf.fit_table(table, "y", seed=seed)
    designs = sf.design(fit, maximize="y", constraints=list(system.constraints), seed=seed)
    truths = system.truth(table)[system.meets(table)]
    true, best = system.truth(designs)[0], truths[table.y[truths.index].idxmax()]
    is_covered = designs.lower[0] <= true <= designs.upper[0]
    is_sound = np.all(system.inherent(designs) & system.meets(designs))
    return true > best, true > truths.max(), is_covered, is_sound, (true - best) / truths.std()


def generated(systems):
    titles = "beats the best row", "and the truly best", "in its interval", "sound", "gain"
    print(*header("system", "rows", *titles), sep="\n")
    results = []
    for system in systems:
        results.append(np.mean([trial(system, seed) for seed in range(SEEDS)], axis=0))
        print(
            row(system.name, str(system.rows), *(f"{each:.2f}" for each in results[-1])), flush=True
        )
    print(row("all", "", *(f"{each:.2f}" for each in np.mean(results, axis=0))))


def concrete():
    """Strength at 28 days against a cost, checked by boosting on all the rows."""
    table = pd.read_csv(data_file("clean", "concrete.csv"))
    *inputs, target = table.columns
    boosting = HistGradientBoostingRegressor(max_iter=500).fit(table[inputs], table[target])
    prices = zip([0.11, 0.06, 0.04, 0.001, 2.5, 0.01, 0.008], inputs, strict=False)
    cost = " + ".join(f"{price} * {name}" for price, name in prices)
    print(*header("seed", "strengths", "test RMSE", "RMS gap", "widest gap"), sep="\n")
    for seed in range(SEEDS):
        fit = sf.fit_table(table, target, seed=seed)
        front = sf.design(fit, maximize=target, minimize=cost, fix={inputs[-1]: 28}, seed=seed)
        predicted = front[f"predicted_{target}"]
        gaps = abs(predicted - boosting.predict(front[inputs]))
        figures = fit.metrics["test"]["rmse"], np.sqrt(np.mean(gaps**2)), gaps.max()
        span = f"{predicted.min():.0f} to {predicted.max():.0f}"
        print(row(str(seed), span, *(f"{each:.1f}" for each in figures)), flush=True)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["held-out", "concrete"]:
        concrete() if section == "concrete" else generated(HALVES[section])
