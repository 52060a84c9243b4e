"""Default BP estimators against scikit-learn's MLP: `python benchmarks/models.py [section ...]`.

The sections are regression, classification, generated, slump and million. The MLP has
``max_iter=2000`` and standardised inputs and targets. Both sides get the same 80/20 splits and
every core. A score is the mean on the test rows, and seconds are wall time for all the splits.
"""

import resource
import sys
import warnings
from statistics import geometric_mean
from time import perf_counter

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_friedman1, make_friedman3, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import swarmfit as sf
from summary import header, row
from tables import CLASSIFICATION, DEFECTS, REGRESSION, data_file, read, splits

SPLITS = 10


def bp_regressor(seed):
    return sf.BPRegressor(random_state=seed)


def mlp_regressor(seed):
    scaled = make_pipeline(StandardScaler(), MLPRegressor(max_iter=2000, random_state=seed))
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def rmse(model, X, y):
    return root_mean_squared_error(y, model.predict(X))


def log_loss_and_auc(model, X, y):
    shares = model.predict_proba(X)
    return log_loss(y, shares), roc_auc_score(y, shares[:, 1]) if shares.shape[1] == 2 else np.nan


def measure(make, score, cases):
    scores, seconds = [], 0.0
    for seed, (X, X_test, y, y_test) in enumerate(cases):
        started = perf_counter()
        model = make(seed).fit(X, y)
        seconds += perf_counter() - started
        scores.append(score(model, X_test, y_test))
    return np.mean(scores, axis=0), seconds


def compare_regressors(tables, count):
    print(*header("table", "RMSE", "MLP's", "ratio", "seconds", "MLP's"), sep="\n")
    ratios, times = [], []
    for name, (X, y) in tables.items():
        cases = list(splits(X, y, count))
        ours, seconds = measure(bp_regressor, rmse, cases)
        theirs, their_seconds = measure(mlp_regressor, rmse, cases)
        ratios.append(ours / theirs)
        times.append((seconds, their_seconds))
        cells = f"{ours:.4g}", f"{theirs:.4g}", f"{ratios[-1]:.3f}"
        print(row(name, *cells, *(f"{each:.1f}" for each in times[-1])), flush=True)
    totals = (f"{each:.1f}" for each in np.sum(times, axis=0))
    print(row("all", "", "", f"{geometric_mean(ratios):.3f}", *totals))


def regression():
    compare_regressors({name: read(name) for name in REGRESSION}, SPLITS)


def generated():
    """Kinds of table that the real ones lack. No default was chosen on these."""
    rng = np.random.default_rng(0)
    incomes = rng.lognormal(size=(2000, 8))
    spending = incomes[:, 0] * np.sqrt(incomes[:, 1] + incomes[:, 2]) * rng.lognormal(0, 0.2, 2000)
    tables = {
        "noisy, 800 × 4": make_friedman3(800, noise=0.4, random_state=0),
        "skewed, 2,000 × 8": (incomes, spending),
        "wide, 120 × 400": make_regression(120, 400, effective_rank=10, noise=1, random_state=0),
        "long, 50,000 × 10": make_friedman1(50_000, noise=0.5, random_state=0),
    }
    compare_regressors(tables, 3)


def classification():
    makers = (
        lambda seed: sf.BPClassifier(random_state=seed),
        lambda seed: make_pipeline(
            StandardScaler(), MLPClassifier(max_iter=2000, random_state=seed)
        ),
        lambda seed: make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000)),
    )
    print(*header("table", "log loss", "MLP's", "AUC", "logistic regression's"), sep="\n")
    for name in CLASSIFICATION:
        cases = list(splits(*read(name), SPLITS, stratified=True))
        ours, mlp, logistic = (measure(make, log_loss_and_auc, cases)[0] for make in makers)
        aucs = (f"{each[1]:.3f}" if name in DEFECTS else "" for each in (ours, logistic))
        print(row(name, f"{ours[0]:.3f}", f"{mlp[0]:.3f}", *aucs), flush=True)


def slump():
    table = sf.read_table(data_file("wild", "slump_数据集.xlsx")).to_numpy()
    compare_regressors({"slump": (table[:, :-1], table[:, -1])}, SPLITS)


def million():
    X, y = make_friedman1(1_010_000, 20, noise=0.5, random_state=0)
    case = X[:1_000_000], X[1_000_000:], y[:1_000_000], y[1_000_000:]
    error, seconds = measure(bp_regressor, rmse, [case])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"\n1,000,000 × 20 with noise 0.5: RMSE {error:.3f}, {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    sections = regression, classification, generated, slump, million
    # Compiling is left out of the time.
    bp_regressor(0).fit(np.arange(30.0)[:, np.newaxis], np.arange(30) ** 2)
    for section in sections:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
