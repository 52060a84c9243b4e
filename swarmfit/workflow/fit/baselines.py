"""The scikit-learn models that ours are compared with. Each is set up to suit a small table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn import ensemble, svm
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.compiled.threads import available_threads, one_blas_thread
from swarmfit.errors import InputError
from swarmfit.models.scaling import Scaling
from swarmfit.workflow.columns.roles import Task
from swarmfit.workflow.decision import inner_folds

BASELINE_NAMES = {"regression": "Linear", "classification": "Logistic"}
NAIVE_NAMES = {"regression": "Mean", "classification": "Commonest class"}
BOOSTING_NAME = "GBM"

# With the usual 20 rows in each leaf, a table of 100 rows would get only five leaves.
ROWS_PER_LEAF_ROW, LEAF_ROWS = 50, (3, 20)
LEARNING_RATE, FASTEST_RATE, FEWEST_ROUNDS = 0.1, 0.4, 15
# A tree's time grows with the table's cells, so these are in cells: the fixed cost of one tree, and
# a budget of about half a second.
TREE_CELLS, QUICK_CELLS = 1.5e5, 8e7

FOREST_TREES = 300
SVM_PENALTIES = 1.0, 0.1, 10.0, 100.0  # A tie goes to the first.
SVM_WIDTHS = 1.0, 0.25, 4.0  # Gamma, times the number of features.
SVM_MARGINS = 0.1, 0.01  # Epsilon, in deviations of the target.
MOST_SEARCHED_ROWS, MOST_SVM_ROWS = 1000, 50_000


class SerialPipeline(Pipeline):  # type: ignore[misc]
    """With a core busy, BLAS's threads wait for each other far longer than these fits take."""

    def fit(self, X: Any, y: Any) -> Any:
        with one_blas_thread():
            return super().fit(X, y)


def linear_baseline(task: Task, estimator: Any) -> Any:
    """Scaled, so that no column is dropped or penalised for its units."""
    model = LinearRegression()
    if task == "classification":
        weights = getattr(estimator, "class_weight", None)
        model = LogisticRegression(class_weight=weights, max_iter=2000)
    return SerialPipeline([("scaler", StandardScaler()), ("model", model)])


def naive_baseline(task: Task) -> Any:
    return DummyRegressor() if task == "regression" else DummyClassifier()


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def _one_thread() -> Iterator[None]:
    """OpenMP's threads wait for a busy core as BLAS's do."""
    with _openmp().limit(limits=1), one_blas_thread():
        yield


class Peer(BaseEstimator):  # type: ignore[misc]
    """One of `PEERS` for each target, with settings that follow from the rows.

    With `quick`, boosting takes fewer and longer steps on a large table.
    """

    def __init__(self, name: str = "gbm", quick: bool = False, random_state: int = 0) -> None:
        self.name = name
        self.quick = quick
        self.random_state = random_state

    def _fit(self, X: Matrix, columns: Any, groups: Any, outputs: int) -> Self:
        """Each of `columns` is a standardised target, or the places of classes."""
        self.n_outputs_ = outputs
        with _one_thread():
            self.models_ = [PEERS[self.name](self, X, y, groups) for y in columns]
        return self


class PeerRegressor(RegressorMixin, Peer):  # type: ignore[misc]
    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        targets = np.asarray(y, float).reshape(len(X), -1)
        self.scaling_, self.flat_ = Scaling.standard(targets), np.ndim(y) == 1
        return self._fit(X, self.scaling_.apply(targets).T, groups, targets.shape[1])

    def predict(self, X: Matrix) -> Any:
        with _one_thread():
            values = self.scaling_.undo(np.column_stack([each.predict(X) for each in self.models_]))
        return values[:, 0] if self.flat_ else values


class PeerClassifier(ClassifierMixin, Peer):  # type: ignore[misc]
    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, [codes], groups, len(self.classes_) if codes.max() > 1 else 1)

    def predict_proba(self, X: Matrix) -> Matrix:
        with _one_thread():
            return self.models_[0].predict_proba(X)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _boosting(peer: Peer, X: Matrix, y: Any, groups: Any) -> Any:
    kind, rounds, settings = ensemble.HistGradientBoostingRegressor, 100, {}
    if is_classifier(peer):
        # The usual settings are far too sure of a small table's classes.
        leaves = int(np.clip(np.sqrt(len(X)) / 2, 4, 31))
        kind, rounds = ensemble.HistGradientBoostingClassifier, 50
        settings = {"max_leaf_nodes": leaves, "l2_regularization": 3.0, "max_features": 0.5}
    affordable = QUICK_CELLS / (peer.n_outputs_ * (X.size + TREE_CELLS)) if peer.quick else rounds
    taken = int(np.clip(affordable, FEWEST_ROUNDS, rounds))
    return kind(
        max_iter=taken,
        learning_rate=min(round(LEARNING_RATE * rounds / taken, 2), FASTEST_RATE),
        min_samples_leaf=int(np.clip(len(X) // ROWS_PER_LEAF_ROW, *LEAF_ROWS)),
        early_stopping=False,
        random_state=peer.random_state,
        **settings,
    ).fit(X, y)


def _forest(peer: Peer, X: Matrix, y: Any, groups: Any) -> Any:
    kind = (
        ensemble.RandomForestClassifier if is_classifier(peer) else ensemble.RandomForestRegressor
    )
    forest = kind(FOREST_TREES, n_jobs=available_threads(), random_state=peer.random_state)
    # Threads would add up the trees' answers in another order each time.
    return forest.fit(X, y).set_params(n_jobs=1)


def _support_vectors(peer: Peer, X: Matrix, y: Any, groups: Any) -> Any:
    """An RBF kernel on standardised inputs, with its settings from cross-validation."""
    if len(X) > MOST_SVM_ROWS:
        raise InputError(
            f"A support vector machine can take hours on {len(X):,} rows, and is fitted to at "
            f"most {MOST_SVM_ROWS:,}. Compare kelm in its place."
        )
    has_classes, scaler = is_classifier(peer), StandardScaler().fit(X)
    X, rng = scaler.transform(X), np.random.default_rng(peer.random_state)
    folds = inner_folds(X, y, groups, has_classes=has_classes)

    def some(rows: Indices) -> Indices:
        """With a row of each class, so that no fold lacks one."""
        firsts = rows[np.unique(y[rows], return_index=True)[1]] if has_classes else rows[:0]
        return np.union1d(rng.permutation(rows)[:MOST_SEARCHED_ROWS], firsts)

    few = [(some(train), some(held)) for train, held in folds]
    few = few[:2] if len(X) > MOST_SEARCHED_ROWS else few

    def squared_error(model: Any) -> float:
        errors = (model.fit(X[train], y[train]).predict(X[held]) - y[held] for train, held in few)
        return float(sum(each @ each for each in errors))

    grid = [{"C": C, "gamma": it / X.shape[1]} for C, it in product(SVM_PENALTIES, SVM_WIDTHS)]
    if has_classes:
        chosen = min(grid, key=lambda each: PlattScaled(svm.SVC(**each), few).held_out_loss(X, y))
        best = PlattScaled(svm.SVC(**chosen), folds)
    else:
        chosen = min(grid, key=lambda each: squared_error(svm.SVR(**each)))
        best = min((svm.SVR(epsilon=each, **chosen) for each in SVM_MARGINS), key=squared_error)
    return Pipeline([("scaler", scaler), ("model", best.fit(X, y))])


class PlattScaled(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Probabilities from a logistic regression on a model's margins for held-out rows.

    `CalibratedClassifierCV` refuses a class with fewer rows than there are folds.
    """

    def __init__(self, model: Any, folds: list[tuple[Indices, Indices]]) -> None:
        self.model = model
        self.folds = folds

    def held_out_loss(self, X: Matrix, y: Indices) -> float:
        """The log loss of the curve, which this fits."""
        held = np.concatenate([np.empty(0, int), *(rows for _, rows in self.folds)])
        # A class that no fold holds out is scored by a model that trained on it.
        lacking = np.flatnonzero(~np.isin(y, y[held]))
        pairs = [*self.folds, *[(np.arange(len(X)), lacking)] * bool(len(lacking))]
        margins = np.vstack([_margins(self.model.fit(X[a], y[a]), X[b]) for a, b in pairs])
        truths = y[np.append(held, lacking)]
        self.curve_ = LogisticRegression(max_iter=2000).fit(margins, truths)
        return float(log_loss(truths, self.curve_.predict_proba(margins)))

    def fit(self, X: Matrix, y: Indices) -> Self:
        self.held_out_loss(X, y)
        self.model.fit(X, y)
        return self

    def predict_proba(self, X: Matrix) -> Matrix:
        return self.curve_.predict_proba(_margins(self.model, X))


def _margins(model: Any, X: Matrix) -> Matrix:
    return model.decision_function(X).reshape(len(X), -1)


PEERS = {"gbm": _boosting, "rf": _forest, "svr": _support_vectors, "svm": _support_vectors}


def make_peer(name: str, task: Task, seed: int, *, quick: bool = False) -> Peer:
    return (PeerRegressor if task == "regression" else PeerClassifier)(name, quick, seed)


def peer_title(name: str, task: Task) -> str:
    if PEERS[name] is _support_vectors:
        return "SVR" if task == "regression" else "SVM"
    return name.upper()
