"""What a swarm adds to tuning and feature selection, over random search at as many fits.

`python benchmarks/tuning.py search|selector SPLITS TABLE.csv ...`; the last column is the target,
and the others are numbers.
"""

import sys
import time
from pathlib import Path

import isolation

isolation.one_thread()

import numpy as np  # noqa: E402
from sklearn.compose import TransformedTargetRegressor  # noqa: E402
from sklearn.model_selection import train_test_split  # noqa: E402
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402
from sklearn.svm import SVC, SVR  # noqa: E402

import swarmfit as sf  # noqa: E402
from summary import header, row  # noqa: E402

FOLDS = 5
MOST_CLASSES = 4
SVC_SPACE = {"C": sf.Real(0.01, 100, log=True), "gamma": sf.Real(1e-4, 10, log=True)}
SVR_SPACE = SVC_SPACE | {"epsilon": sf.Real(0.01, 1, log=True)}


class CountingScorer:
    calls = 0

    def __call__(self, estimator, X, y):
        self.calls += 1
        return estimator.score(X, y)

    def __deepcopy__(self, memo):
        return self


def search(has_classes):
    """The plain model, and a function from settings to the swarm and the model that it gives."""
    if has_classes:
        last, prefix, space = SVC(), "svc", SVC_SPACE
    else:
        last = TransformedTargetRegressor(SVR(), transformer=StandardScaler(), check_inverse=False)
        prefix, space = "transformedtargetregressor__regressor", SVR_SPACE
    plain = make_pipeline(StandardScaler(), last)
    space = {f"{prefix}__{name}": values for name, values in space.items()}

    def wrap(**settings):
        swarm = sf.SwarmSearchCV(plain, space, **settings)
        return swarm, swarm

    return plain, wrap


def selector(has_classes):
    neighbours = KNeighborsClassifier() if has_classes else KNeighborsRegressor()

    def wrap(**settings):
        swarm = sf.SwarmFeatureSelector(neighbours, **settings)
        return swarm, make_pipeline(StandardScaler(), swarm, neighbours)

    return make_pipeline(StandardScaler(), neighbours), wrap


def one_split(task, X, y, seed):
    """For each method: the score on the folds, the test score, candidates fitted, seconds."""
    has_classes = len(set(y)) <= MOST_CLASSES
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.2, random_state=seed, stratify=y if has_classes else None
    )
    plain, wrap = task(has_classes)

    def measure(**settings):
        scorer, start = CountingScorer(), time.process_time()
        swarm, model = wrap(scoring=scorer, cv=FOLDS, random_state=seed, **settings)
        test_score = model.fit(X, y).score(X_test, y_test)
        return swarm.best_score_, test_score, scorer.calls // FOLDS, time.process_time() - start

    default = measure()
    return {
        "plain": (np.nan, plain.fit(X, y).score(X_test, y_test), 0, 0),
        "default": default,
        "random": measure(optimizer="random", max_evals=default[2]),
    }


def main(task, splits, *paths):
    columns = "Table", "Method", "Folds", "Test", "Test less random's", "Candidates", "CPU seconds"
    print(*header(*columns), sep="\n")
    for path in map(Path, paths):
        table = sf.read_table(path)
        X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()
        chosen = {"search": search, "selector": selector}[task]
        runs = [one_split(chosen, X, y, seed) for seed in range(int(splits))]
        for method in runs[0]:
            folds, test, candidates, seconds = np.mean([run[method] for run in runs], axis=0)
            gains = [run[method][1] - run["random"][1] for run in runs]
            gain = f"{np.mean(gains):+.3f} ± {np.std(gains, ddof=1) / len(gains) ** 0.5:.3f}"
            figures = f"{folds:.3f}", f"{test:.3f}", gain, f"{candidates:.0f}", f"{seconds:.1f}"
            print(row(path.stem, method, *figures), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
