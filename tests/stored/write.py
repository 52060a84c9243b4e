"""Writes the files that every later version must open.

When the format's number rises, run ``python tests/stored/write.py`` and commit the new folder.
A folder that a release has written is never written again.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import swarmfit as sf
from swarmfit.archive import FORMAT

SWARM = {"pop_size": 4, "search_iter": 2, "random_state": 0}
NETWORK = SWARM | {"epochs": 8, "penalty": 0.01}
RUN = {"method": "gwo", "options": {"pop_size": 6}, "max_evals": 150, "seed": 0}
HORIZON = 3
METHODS = "predict", "predict_proba", "predict_interval"


def estimators(rng):
    X = rng.uniform(-1, 1, (24, 2))
    X[0, 1] = 9  # A long tail.
    numbers = np.column_stack([X[:, 0] ** 2, X[:, 0] - np.tanh(X[:, 1])])
    labels = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-0.3, 0.3])]
    return {
        "bp_regressor": sf.BPRegressor((3, 2), **NETWORK).fit(X, numbers),
        "bp_regressor.blend": sf.BPRegressor(random_state=0).fit(X, (X > 0.2) @ [1, 2] + X[:, 0]),
        "bp_classifier": sf.BPClassifier(3, activation="tanh", **NETWORK).fit(X, labels),
        "elm_regressor": sf.ELMRegressor(6, C=100, random_state=0).fit(X, numbers[:, 1]),
        "elm_classifier": sf.ELMClassifier(6, C=100, random_state=0).fit(X, labels),
        "kelm_regressor": sf.KELMRegressor(C=100, shrink_tails=True).fit(X, numbers[:, 1]),
        "kelm_classifier": sf.KELMClassifier("poly", C=10, kernel_params=(1, 2)).fit(X, labels),
    }


def forecasters(rng):
    """Each with the future drivers that it needs."""
    steps = np.arange(24)
    months = pd.date_range("2020-01-01", periods=len(steps), freq="MS")
    y = pd.Series(50 * 1.03**steps + rng.normal(0, 0.3, len(steps)), months, name="sales")
    X, future = np.split(10 + rng.uniform(0, 3, (len(y) + HORIZON, 1)), [len(y)])
    network = sf.BPRegressor(2, **NETWORK)
    return {
        "auto_forecaster": (sf.AutoForecaster(HORIZON).fit(y), None),
        "grey_forecaster": (sf.GreyForecaster().fit(y), None),
        "grey_bp_forecaster": (sf.GreyBPForecaster(estimator=network).fit(y), None),
        "lag_forecaster": (sf.LagForecaster(network, lags=2).fit(y, X), future.tolist()),
        "naive_forecaster": (sf.NaiveForecaster("seasonal").fit(y), None),
    }


def write_panel(path, rng):
    """Series that rebound, which they can learn only from each other."""
    changes = np.zeros((24, 20))
    for time in range(2, 20):
        changes[:, time] = -0.9 * changes[:, time - 2] + rng.normal(size=len(changes))
    series = {f"s{at}": 50 + each.cumsum() for at, each in enumerate(changes)}
    panel = sf.PanelForecaster(sf.AutoForecaster(HORIZON, season=None)).fit(series)
    assert panel.describe()
    sf.save(panel, path)
    return {name: values.tolist() for name, values in panel.predict(HORIZON).items()}


def write_studies(folder):
    """For each, its call and the number that each run reached."""
    calls = {
        "study": {"optimizers": ["gwo", "de+levy"], "problems": ["sphere", "spring"], "dim": 3},
        "fronts": {"optimizers": ["nsga2", "gde3"], "problems": ["bnh"], "front_size": 10},
    }
    expected = {}
    for name, call in calls.items():
        call["max_evals"] = 200
        runs = sf.run_study(**call, runs=2, store=folder / f"{name}.sqlite", workers=1).results
        column = "hypervolume" if name == "fronts" else "fun"
        expected[name] = {"call": call, "column": column, "values": runs[column].tolist()}
    return expected


def write_other_checkpoints(folder):
    """Of the default methods, for one objective and for two, stopped early."""
    call = {"bounds": [[-4, 5]] * 2, "max_evals": 3000, "seed": 0}
    early = call | {"callback": lambda result: result.nit == 3}
    sf.minimize(lambda x: x @ x, **early, checkpoint=folder / "auto.checkpoint")
    sf.pareto(lambda x: (x @ x, (x - 1) @ (x - 1)), **early, checkpoint=folder / "front.checkpoint")
    return call


def write_table_model(folder, rng):
    table = pd.DataFrame({"heat": rng.uniform(0, 9, 64).round(2), "mix": ["dry", "wet"] * 32})
    table["strength"] = (np.sqrt(table["heat"]) + (table["mix"] == "wet")).round(3)
    table.loc[[3, 62], "heat"] = np.nan
    table[60:].drop(columns="strength").to_csv(folder / "table.csv", index=False)
    with TemporaryDirectory() as scratch:
        table[:60].to_csv(Path(scratch, "rows.csv"), index=False)
        fit = shlex.split("fit rows.csv --hidden 2 --epochs 8 --seed 0 --out fitted")
        subprocess.run([sys.executable, "-m", "swarmfit", *fit], cwd=scratch, check=True)
        shutil.copyfile(Path(scratch, "fitted", "model.swarmfit"), folder / "table.swarmfit")
    return sf.load(folder / "table.swarmfit").predict(pd.read_csv(folder / "table.csv")).tolist()


def write_checkpoint(path):
    """The objective is the sum of squares."""
    call = RUN | {"bounds": [[-4, 5]] * 2}
    stopped = sf.minimize(
        lambda x: x @ x, **call, checkpoint=path, callback=lambda result: result.nit == 10
    )
    return {"call": call, "nfev": stopped.nfev, "fun": stopped.fun}


def write(folder):
    folder.mkdir()
    rng, expected = np.random.default_rng(0), {"estimators": {}, "forecasters": {}}
    X = [[-0.8, 0.5], [0.0, -0.25], [0.9, 2.0]]
    for name, model in estimators(rng).items():
        sf.save(model, folder / f"{name}.swarmfit")
        methods = [method for method in METHODS if hasattr(model, method)]
        outputs = {method: np.array(getattr(model, method)(X)).tolist() for method in methods}
        expected["estimators"][name] = {"X": X, "outputs": outputs}
    for name, (model, future) in forecasters(rng).items():
        sf.save(model, folder / f"{name}.swarmfit")
        forecast = model.predict(HORIZON, future)
        times = list(forecast.index.strftime("%Y-%m-%d"))
        expected["forecasters"][name] = {"X": future, "times": times, "values": list(forecast)}
    expected["table"] = write_table_model(folder, rng)
    expected["checkpoint"] = write_checkpoint(folder / "run.checkpoint")
    expected["panel"] = write_panel(folder / "panel_forecaster.swarmfit", rng)
    expected["studies"] = write_studies(folder)
    expected["other_checkpoints"] = write_other_checkpoints(folder)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(__file__).with_name(f"format-{FORMAT}"))
