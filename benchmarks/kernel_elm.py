"""Tuned kernel ELM against a grid search: `python benchmarks/kernel_elm.py [table ...]`.

The tables are CSV files in the `clean` folder of SWARMFIT_DATA, with the target last. The grid
search is 5-fold, over KernelRidge on standardised inputs and targets. Both get the same 80/20
splits and one thread. RMSE is the mean on the test rows, and seconds are CPU time for one fit.
With its tails kept, kernel ELM sees the very inputs that the grid search does.
"""

import sys
from collections import defaultdict
from statistics import geometric_mean
from time import process_time

import isolation

isolation.one_thread()

import numpy as np  # noqa: E402
from sklearn.compose import TransformedTargetRegressor  # noqa: E402
from sklearn.kernel_ridge import KernelRidge  # noqa: E402
from sklearn.metrics import root_mean_squared_error  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402

import swarmfit as sf  # noqa: E402
from summary import header, row  # noqa: E402
from tables import read, splits  # noqa: E402

TABLES = "yacht", "auto_mpg", "energy", "concrete", "airfoil", "wine_quality_red"
SPLITS = 3
TUNERS = {
    "hho": {"optimizer": "hho"},
    "hho, tails kept": {"optimizer": "hho", "shrink_tails": False},
    "no swarm": {},
}
GRID = {"alpha": np.logspace(-6, 0, 7), "gamma": np.logspace(-3, 0, 7)}


def grid_search():
    search = GridSearchCV(KernelRidge(kernel="rbf"), GRID, cv=5, scoring="neg_mean_squared_error")
    scaled = make_pipeline(StandardScaler(), search)
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def rmse_and_seconds(model, X, y):
    results = []
    for X_train, X_test, y_train, y_test in splits(X, y, SPLITS):
        started = process_time()
        model.fit(X_train, y_train)
        seconds = process_time() - started
        results.append((root_mean_squared_error(y_test, model.predict(X_test)), seconds))
    return np.mean(results, axis=0)


def main(tables):
    models = {name: sf.KELMRegressor(random_state=0, **each) for name, each in TUNERS.items()}
    for model in models.values():
        model.fit(np.eye(5), np.arange(5))  # Compiling is left out of the time.
    titles = "tuned by", "RMSE", "over the grid's", "seconds", "times faster"
    print(*header("table", "rows", *titles), sep="\n")
    ratios = defaultdict(list)
    for name in tables:
        X, y = read(name)
        grid_rmse, grid_seconds = rmse_and_seconds(grid_search(), X, y)
        print(row(name, f"{len(y):,}", "grid", f"{grid_rmse:.4g}", "", f"{grid_seconds:.2f}", ""))
        for tuner, model in models.items():
            rmse, seconds = rmse_and_seconds(model, X, y)
            error, speed = rmse / grid_rmse, grid_seconds / seconds
            ratios[tuner].append((error, speed))
            cells = f"{rmse:.4g}", f"{error:.3f}", f"{seconds:.2f}", f"{speed:.1f}"
            print(row("", "", tuner, *cells), flush=True)
    for tuner, pairs in ratios.items():
        error, speed = map(geometric_mean, zip(*pairs, strict=True))
        print(row("geometric mean", "", tuner, "", f"{error:.3f}", "", f"{speed:.1f}"))


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
