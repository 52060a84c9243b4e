"""Each feature beside a baseline: `python benchmarks/interfaces.py [section ...]`.

searches     A whole run of 6,000 evaluations of a trivial objective, against SciPy's DE.
predictions  One row and a million, against scikit-learn with a model of the same size.
fits         Default fits on generated tables, against scikit-learn, on all cores.
commands     New processes on a warm cache, against the shortest script for the same job.

A ratio is the baseline's time over swarmfit's.
"""

import pickle
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
import pandas as pd
from scipy import optimize, stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor

import swarmfit as sf
from summary import header
from timing import beside, main, python

COLUMNS = "case", "swarmfit", "baseline", "its time", "ratio"
DIM, AGENTS, EVALS = 12, 60, 6000


def table(rows, inputs, outputs=1, classes=0):
    rng = np.random.default_rng([rows, inputs])
    X = rng.normal(size=(rows, inputs))
    mixed = X[:, :6] @ rng.normal(size=(min(inputs, 6), max(outputs, classes)))
    y = np.sin(mixed / 2) + 0.2 * rng.normal(size=mixed.shape)
    return X, y.argmax(axis=1) if classes else y.squeeze()


def squares(x):
    return x @ x


def searches():
    box, compiled = [(-500, 900)] * DIM, numba.njit(lambda x: np.sum(x * x))
    ours = partial(sf.minimize, method="de", options={"pop_size": AGENTS}, max_evals=EVALS, seed=0)
    theirs = partial(
        optimize.differential_evolution,
        bounds=box,
        popsize=AGENTS // DIM,
        maxiter=EVALS // AGENTS - 1,
        tol=0,
        atol=-1,
        polish=False,
        updating="deferred",
        seed=0,
    )
    integers = {f"n{i}": sf.Integer(*box[i]) for i in range(DIM)}
    mixed = integers | {"n0": sf.Real(1e-3, 1, log=True), "n1": sf.Choice([1, 5, 25])}
    tour = {"order": sf.Permutation(DIM)}
    above = optimize.NonlinearConstraint(lambda x: x[0] * x[1], 1, np.inf)
    plane = optimize.LinearConstraint(np.ones((1, DIM)), 1, 1)

    def stepped():
        search = sf.Search(box, "de", {"pop_size": AGENTS}, max_evals=EVALS, seed=0)
        while not search.done:
            search.tell([squares(x) for x in search.ask()])

    def named(point):
        return sum(point.values())

    cases = {
        "a Python function": (partial(ours, squares, box), partial(theirs, squares)),
        "ask and tell": (stepped, partial(theirs, squares)),
        "an `@njit` function": (partial(ours, compiled, box), partial(theirs, compiled)),
        "a batch function": (
            partial(ours, lambda x: (x * x).sum(axis=1), box, vectorized=True),
            partial(theirs, lambda x: (x * x).sum(axis=0), vectorized=True),
        ),
        "integers": (partial(ours, named, integers), partial(theirs, sum, integrality=True)),
        "a mixed space": (partial(ours, named, mixed), partial(theirs, sum, integrality=True)),
        "a permutation": (
            partial(ours, lambda point: point["order"][0], tour),
            partial(theirs, lambda x: x.argsort()[0]),
        ),
        "an inequality": (
            partial(ours, squares, box, constraints=above),
            partial(theirs, squares, constraints=above),
        ),
        "a linear equality": (
            partial(ours, squares, box, constraints=plane),
            partial(theirs, squares, constraints=plane),
        ),
        "a callback": (
            partial(ours, squares, box, callback=lambda result: False),
            partial(theirs, squares, callback=lambda intermediate_result: False),
        ),
    }
    yield from header(*COLUMNS)
    for case, (mine, baseline) in cases.items():
        yield beside(case, mine, "SciPy's DE", baseline)


def mlp(units, activation):
    return MLPRegressor(hidden_layer_sizes=units, activation=activation, max_iter=2)


def predictions():
    (X, y), labels = table(500, 13), table(500, 13, classes=5)[1]
    many, briefly = table(10**6, 13)[0], {"epochs": 2, "optimizer": None}
    pairs = {
        "BP, 13-37-1": (sf.BPRegressor(37, **briefly), mlp(37, "tanh"), y),
        "BP, 13-50-30-5 classes": (
            sf.BPClassifier((50, 30), **briefly),
            MLPClassifier((50, 30), max_iter=2),
            labels,
        ),
        "ELM, 100 units": (sf.ELMRegressor(100), mlp(100, "logistic"), y),
        "kernel ELM, 500 rows": (sf.KELMRegressor(optimizer=None), KernelRidge(kernel="rbf"), y),
    }
    yield from header(*COLUMNS)
    for case, (ours, theirs, target) in pairs.items():
        name, predict = type(theirs).__name__, [m.fit(X, target).predict for m in (ours, theirs)]
        for label, rows in ("one row", X[:1]), ("a million rows", many):
            mine, baseline = (partial(each, rows) for each in predict)
            yield beside(f"{case}, {label}", mine, name, baseline, rounds=2)
    frame = pd.DataFrame(X).add_prefix("x")
    ours, theirs = (model.fit(frame, y) for model in pairs["BP, 13-37-1"][:2])
    mine, baseline = (partial(model.predict, frame[:1]) for model in (ours, theirs))
    yield beside("BP, a DataFrame of one row", mine, "MLPRegressor", baseline)


def fits():
    settled = {"max_iter": 2000, "random_state": 0}
    regressors = sf.BPRegressor(random_state=0), MLPRegressor(**settled)
    classifiers = sf.BPClassifier(random_state=0), MLPClassifier(**settled)
    deep = (40, 30, 20, 10)
    grid = {"alpha": np.logspace(-4, 2, 7), "gamma": np.logspace(-4, 2, 7)}
    cases = {
        "BP, 90 × 5": (*regressors, table(90, 5)),
        "BP, 3,000 × 17": (*regressors, table(3000, 17)),
        "BP, 3,000 × 17, 9 outputs": (*regressors, table(3000, 17, outputs=9)),
        "BP, 150 × 600": (*regressors, table(150, 600)),
        "BP, 4,000 × 130": (*regressors, table(4000, 130)),
        "BP, 70,000 × 11": (*regressors, table(70_000, 11)),
        "BP, four layers, 3,000 × 17": (
            sf.BPRegressor(deep, random_state=0),
            MLPRegressor(hidden_layer_sizes=deep, **settled),
            table(3000, 17),
        ),
        "BP, 2 classes, 3,000 × 17": (*classifiers, table(3000, 17, classes=2)),
        "BP, 12 classes, 6,000 × 40": (*classifiers, table(6000, 40, classes=12)),
        "ELM, 20,000 × 11": (
            sf.ELMRegressor(300, random_state=0),
            RandomLayer(300),
            table(20_000, 11),
        ),
        "kernel ELM, 900 × 9": (
            sf.KELMRegressor(random_state=0),
            GridSearchCV(KernelRidge(kernel="rbf"), grid),
            table(900, 9),
        ),
        "`SwarmSearchCV`, 60 trials": (
            sf.SwarmSearchCV(Ridge(), {"alpha": sf.Real(1e-3, 1e3, log=True)}, max_evals=60),
            RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(1e-3, 1e3)}, n_iter=60),
            table(300, 9),
        ),
    }
    yield from header(*COLUMNS)
    for case, (ours, theirs, (X, y)) in cases.items():
        mine, baseline = (partial(model.fit, X, y) for model in (ours, theirs))
        yield beside(case, mine, type(theirs).__name__, baseline, rounds=2)


class RandomLayer:
    """An ELM in NumPy, whose penalty is chosen by leaving one out."""

    def __init__(self, units):
        self.units = units

    def fit(self, X, y):
        weights = np.random.default_rng(0).uniform(-1, 1, (X.shape[1], self.units))
        return RidgeCV(np.logspace(-6, 3, 10)).fit(np.tanh(X @ weights), y)


READ = "import sys, pickle, pandas as pd; table = pd.read_csv(sys.argv[1]); "
SCRIPTS = {
    "inspect": READ + "print(table.describe())",
    "predict": READ + "model = pickle.load(open('mlp.pickle', 'rb')); "
    "table.assign(p=model.predict(table.iloc[:, :-1].values)).to_csv('out.csv')",
    "fit": READ + "import matplotlib.pyplot as plt; from sklearn import neural_network as nn; "
    "y = table.pop('y'); model = nn.MLPRegressor(max_iter=2000, random_state=0).fit(table, y); "
    "plt.plot(y, model.predict(table), '.'); plt.savefig('fit.png')",
    "forecast": READ + "import swarmfit as sf; table.groupby('shop').y.apply(lambda y: "
    "sf.AutoForecaster(season=12).fit(y.values).predict_interval(12)).to_csv('out.csv')",
    "minimize": "from scipy.optimize import differential_evolution as de, rosen; "
    "de(rosen, [(-30, 30)] * 10, maxiter=99, polish=False)",
}


def commands():
    with TemporaryDirectory() as folder:
        run = partial(python, cwd=folder)
        swarmfit = partial(run, "-m", "swarmfit")
        for rows in 1, 700, 40_000, 10**6:
            X, y = table(rows, 9)
            frame = pd.DataFrame(X).add_prefix("x").assign(y=y).round(4)
            frame.to_csv(Path(folder, f"{rows}.csv"), index=False)
        Path(folder, "mlp.pickle").write_bytes(pickle.dumps(mlp(100, "relu").fit(*table(700, 9))))
        yield from header(*COLUMNS)
        for command, before, after, sizes in (
            ("inspect", [], [], (700, 10**6)),
            ("fit", [], ["--out", "model", "--force"], (40_000, 700)),
            ("predict", ["model"], ["--out", "out.csv", "--force"], (1, 10**6)),
        ):
            for rows in sizes:
                ours = swarmfit(command, *before, f"{rows}.csv", *after)
                script = run("-c", SCRIPTS[command], f"{rows}.csv")
                yield beside(f"`{command}`, {rows:,} rows", ours, "a script", script, rounds=2)
        shops, months = np.divmod(np.arange(2000 * 72), 72)
        y = 100 + months + 20 * np.sin(months * np.pi / 6) + 5 * table(len(shops), 1)[1]
        pd.DataFrame({"shop": shops, "y": y}).to_csv(Path(folder, "shops.csv"), index=False)
        ours = swarmfit("forecast", "shops.csv", "--by", "shop", "--season", 12)
        script = run("-c", SCRIPTS["forecast"], "shops.csv")
        yield beside("`forecast --by`, 2,000 series", ours, "a loop, no report", script, rounds=2)
        ours = swarmfit("minimize", "rosenbrock", "--dim", 10, "--max-evals", 15_000)
        yield beside("`minimize`", ours, "a script", run("-c", SCRIPTS["minimize"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The baselines warn that they have not converged.
    main(searches, predictions, fits, commands)
