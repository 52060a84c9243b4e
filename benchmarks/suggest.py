"""Suggestions against Optuna's TPE: `python benchmarks/suggest.py [half] [rows] [seeds] [ranges]`.

Both start from the same noisy rows, search the same ranges, and run five rounds of five
experiments. The score is the best true value among the 25 that keep every constraint, as its gain
over the best starting row, in standard deviations of the true values. A system is won on the mean
over the seeds. The ranges are `stated` (those of the whole system) or `own` (the starting rows',
which `suggest` is then not told). Coverage is that of the 90% intervals, for the measurements.

TPE sees a mixture as weights that are scaled to 100, and never a column that follows from others.
It asks for five points at a time, with its constant liar. A point that breaks a constraint costs it
no experiment: it is told so, and asked again. It runs both univariate and multivariate, and in each
system the better of the two counts.
"""

import sys
import time
import warnings

import numpy as np
import optuna
import pandas as pd

import swarmfit as sf
from summary import header, row
from systems import HALVES

ROUNDS, BATCH = 5, 5
DERIVED = {
    "ratio": lambda t: (t.water / (t.cement + t.ash)).round(4),
    "area": lambda t: t.width * t.depth,
}


def ranges_of(rows):
    return {
        name: (column.min(), column.max()) if column.dtype.kind in "if" else sorted(set(column))
        for name, column in rows.items()
    }


def ours(system, table, ranges, rng, seed):
    """The experiments, with their intervals and the CPU time of their call."""
    batches = []
    for _ in range(ROUNDS):
        began = time.process_time()
        wishes = {"maximize": "y", "constraints": list(system.constraints), "bounds": ranges}
        batch = sf.suggest(table, BATCH, seed=seed, **wishes)
        batch = system.measured(batch.assign(seconds=time.process_time() - began), rng)
        table = pd.concat([table, batch[table.columns]], ignore_index=True)
        batches.append(batch)
    return pd.concat(batches, ignore_index=True)


def tpe(system, table, ranges, rng, seed, multivariate):
    inputs = table.drop(columns="y")
    numbers = inputs.select_dtypes("number")
    parts = list(numbers) if np.allclose(numbers.sum(axis=1), 100) else []
    kinds = optuna.distributions

    def distribution(name):
        if name not in numbers:
            return kinds.CategoricalDistribution(ranges[name])
        is_whole = name not in parts and (inputs[name] % 1 == 0).all()
        return (kinds.IntDistribution if is_whole else kinds.FloatDistribution)(*ranges[name])

    def design(params):
        point = pd.DataFrame([params])
        if parts:
            point[parts] = 100 * point[parts] / point[parts].sum(axis=1).item()
        return point.assign(**{name: DERIVED[name] for name in inputs if name in DERIVED})

    def is_allowed(point):
        ends = ((ranges[name][0] - 1e-9, ranges[name][1] + 1e-9, name) for name in numbers)
        within = all(low <= point[name].item() <= high for low, high, name in ends)
        return within and np.all(system.meets(point))

    space = {name: distribution(name) for name in inputs if name not in DERIVED}
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=multivariate, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for params, y in zip(table[list(space)].to_dict("records"), table.y, strict=True):
        study.enqueue_trial(params)
        trial = study.ask(space)
        trial.set_constraint("limits", float(not is_allowed(design(params))))
        study.tell(trial, y)
    done = []
    for _ in range(ROUNDS):
        batch = []
        while len(batch) < BATCH:
            trial = study.ask(space)
            is_sound = is_allowed(point := design(trial.params))
            trial.set_constraint("limits", float(not is_sound))
            if is_sound:
                batch.append((trial, point))
            else:
                study.tell(trial, table.y.min())
        measured = system.measured(pd.concat([it for _, it in batch], ignore_index=True), rng)
        for (trial, _), y in zip(batch, measured.y, strict=True):
            study.tell(trial, y)
        done.append(measured)
    return pd.concat(done, ignore_index=True)


def trial(system, rows, seed, is_stated):
    rng = np.random.default_rng(seed)
    inputs, every = system.draw(rng, rows), system.draw(np.random.default_rng(0), 2000)
    table = system.measured(inputs, rng)
    ranges = ranges_of(pd.concat([inputs, every[:200]]) if is_stated else inputs)
    start = system.truth(inputs)[system.meets(inputs)].max()

    def gain(found):
        best = system.truth(found)[system.meets(found) & system.inherent(found)].max()
        return (best - start) / np.std(system.truth(every))

    found = ours(
        system, table, ranges if is_stated else None, np.random.default_rng([seed, 1]), seed
    )
    rivals = [
        gain(tpe(system, table, ranges, np.random.default_rng([seed, 1]), seed, multivariate))
        for multivariate in (False, True)
    ]
    is_covered = found.y.between(found.lower, found.upper)
    is_sound = system.meets(found) & system.inherent(found)
    first = is_covered[:BATCH].mean()
    return gain(found), *rivals, is_covered.mean(), first, is_sound.mean(), found.seconds.mean()


def main(half="held-out", rows="10", seeds="5", ranges="stated"):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    titles = "gain", "TPE", "multivariate", "coverage", "in round 1", "sound", "CPU s a call"
    print(*header("system", *titles, "won"), sep="\n")
    results, wins = [], 0
    for system in HALVES[half]:
        trials = [trial(system, int(rows), seed, ranges == "stated") for seed in range(int(seeds))]
        results.append(means := np.mean(trials, axis=0))
        wins += (won := means[0] > means[1:3].max())
        figures = (f"{each:.2f}" for each in means)
        print(row(system.name, *figures, "yes" if won else "NO"), flush=True)
    print(row("all", *(f"{each:.2f}" for each in np.mean(results, axis=0)), str(wins)))


if __name__ == "__main__":
    main(*sys.argv[1:])
