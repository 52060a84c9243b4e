"""Default BP estimators against default CatBoost: `python benchmarks/boosting.py [half]`.

The half is development or held-out, of the tables in `tabular.py`. A score is the mean RMSE or log
loss over five 80/20 splits. The best peer is the best of CatBoost, extra trees and a linear model
on that table. Seconds are CPU time for a fit, with the process held to one core.
"""

import os
import sys
from time import process_time

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import swarmfit as sf
from summary import header, row
from tables import splits
from tabular import DEVELOPMENT, HELD_OUT, load

SPLITS = 5
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def regressors(seed):
    return (
        sf.BPRegressor(random_state=seed),
        CatBoostRegressor(random_seed=seed, **QUIET),
        ExtraTreesRegressor(random_state=seed),
        make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 13))),
    )


def classifiers(seed):
    return (
        sf.BPClassifier(random_state=seed),
        CatBoostClassifier(random_seed=seed, **QUIET),
        ExtraTreesClassifier(random_state=seed),
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000)),
    )


def measure(model, has_classes, X, X_test, y, y_test):
    started = process_time()
    model.fit(X, y)
    seconds = process_time() - started
    if has_classes:
        return log_loss(y_test, model.predict_proba(X_test), labels=np.unique(y)), seconds
    return root_mean_squared_error(y_test, model.predict(X_test)), seconds


def compare(tables, has_classes):
    make, results = classifiers if has_classes else regressors, []
    titles = "rows × inputs", "over CatBoost", "over the best peer", "seconds", "CatBoost's"
    print("", *header("classes" if has_classes else "numbers", *titles), sep="\n")
    for table in tables:
        X, y = load(table)
        cases = list(splits(X, y, SPLITS, has_classes))
        if not results:
            measure(make(0)[0], has_classes, *cases[0])  # Loads the kernels.
        runs = [
            [measure(model, has_classes, *case) for model in make(seed)]
            for seed, case in enumerate(cases)
        ]
        (ours, *peers), seconds = np.mean(runs, axis=0).T
        results.append((ours / peers[0], ours / min(peers), *seconds[:2]))
        cells = (f"{each:.2f}" for each in results[-1])
        print(row(table.name, "{:,} × {}".format(*X.shape), *cells), flush=True)
    for summary in np.median, np.mean, np.max:
        print(row(summary.__name__, "", *(f"{each:.3f}" for each in summary(results, axis=0))))


if __name__ == "__main__":
    half = {"development": DEVELOPMENT, "held-out": HELD_OUT}[(sys.argv[1:] or ["held-out"])[0]]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        for has_classes in False, True:
            compare([table for table in half if table.has_classes == has_classes], has_classes)
