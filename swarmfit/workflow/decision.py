"""From a classifier's probabilities to calibrated ones, and from those to a class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from swarmfit.checks import check_numbers, real, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.metrics import COUNT_SCORES, LEAST_CHANCE
from swarmfit.models.rows import group_codes, inner_groups

FOLDS = 5
# No more folds are run once this many rows of the rarer class have been held out.
ENOUGH_HELD_OUT = 2000
LOGITS = np.linspace(-7, 7, 281)  # The thresholds that are tried, from 0.0009 to 0.9991.
# Without smoothing, the best threshold fits a few rows and tests worse. The blur is at most a share
# of the logits' interquartile range, and shrinks as the rarer class gets more rows.
BLUR, BLUR_SHARE, LEAST_BLUR = 0.8, 0.2, 0.02
TINY = 1e-300
RIDGE = 1e-3  # Keeps the offsets finite if the training rows are perfectly separated.


@dataclass(frozen=True, eq=False)
class Decision:
    """How a `TableModel` reads its classifier's probabilities.

    Attributes
    ----------
    offsets
        Added to each class's logit, they undo the shift that class weights gave it.
    weights
        The predicted class has the greatest calibrated probability times this.
    threshold, positive
        If `weights` stand for a threshold: the least probability at which the class at the place
        `positive` is predicted.
    tuned_for
        The score that chose the threshold, if one did.
    """

    offsets: Vector
    weights: Vector
    threshold: float | None = None
    positive: int = 1
    tuned_for: str | None = None

    def calibrated(self, chances: Matrix) -> Matrix:
        return _shifted(chances, self.offsets) if self.offsets.any() else chances

    def places(self, calibrated: Matrix) -> Indices:
        """Each row's class, by its place among the classes."""
        if self.threshold is None:
            return (calibrated * self.weights).argmax(axis=1)
        is_positive = calibrated[:, self.positive] >= self.threshold
        return np.where(is_positive, self.positive, 1 - self.positive)

    @classmethod
    def from_state(cls, state: dict[str, Any], estimator: Any) -> Self:
        decision, classes = cls(**state), len(estimator.classes_)
        check_numbers("offsets", decision.offsets, (classes,))
        check_numbers("weights", decision.weights, (classes,))
        whole("positive", decision.positive, 0, 1)
        if decision.threshold is not None:
            read_threshold(real("threshold", decision.threshold))
            check_thresholded(estimator, classes)
        return decision

    def settings(self, estimator: Any) -> dict[str, Any]:
        """The parameters with which a `TableModel` would learn this again."""
        if self.threshold is None:
            return {"balanced": not is_weighted(estimator)}
        positive = estimator.classes_.tolist()[self.positive]
        return {"threshold": self.tuned_for or self.threshold, "positive": positive}


@dataclass(frozen=True, eq=False)
class Decided:
    """A fitted classifier whose answers pass through a `Decision`."""

    estimator: Any
    decision: Decision

    @property
    def classes_(self) -> Any:
        return self.estimator.classes_

    def predict_proba(self, X: Matrix) -> Matrix:
        return self.decision.calibrated(self.estimator.predict_proba(X))

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.decision.places(self.predict_proba(X))]


def read_threshold(value: Any) -> float | str:
    """A probability, or the key of a score in `COUNT_SCORES`. Either may be text."""
    wanted = (
        "--threshold takes a probability above 0 and below 1, or the score to tune one for: "
        f"{', '.join(COUNT_SCORES)}; not {value!r}."
    )
    name = "_".join(str(value).lower().replace("-", " ").split())
    if name in COUNT_SCORES:
        return name
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if not 0 < number < 1:
        raise InputError(wanted)
    return number


def check_thresholded(estimator: Any, classes: int) -> None:
    """`classes` is 0 for a regression."""
    if classes != 2:
        found = f"has {classes:,} classes" if classes else "is a quantity"
        raise InputError(f"--threshold decides between two classes, but the target {found}.")
    if not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"--threshold needs probabilities, and {type(estimator).__name__} gives none."
        )


def fitted(estimator: Any, X: Matrix, y: Any, groups: Any) -> Any:
    """A fitted copy. `groups` goes to an estimator that takes it."""
    is_grouped = groups is not None and has_fit_parameter(estimator, "groups")
    return clone(estimator).fit(X, y, **({"groups": groups} if is_grouped else {}))


def is_weighted(estimator: Any) -> bool:
    """Whether it, or a step within it, trains with class weights."""
    settings = estimator.get_params().items()
    return any(name.endswith("class_weight") and value is not None for name, value in settings)


def learn_decision(
    model: Any,
    X: Matrix,
    y: Any,
    groups: Any,
    *,
    threshold: Any,
    positive: Any,
    balanced: bool,
) -> Decision | None:
    """The decision for a classifier fitted to these rows, or None if its predictions need none."""
    is_wanted = threshold is not None or balanced or is_weighted(model)
    if not (is_wanted and hasattr(model, "predict_proba")):
        return None
    classes, y = model.classes_.tolist(), np.ravel(y)
    codes = pd.Index(classes).get_indexer(y)
    counts, offsets = np.bincount(codes), _offsets(model, X, codes)
    if threshold is None:
        # A model with class weights keeps its predicted classes. Only its probabilities are
        # corrected.
        return Decision(offsets, np.exp(-offsets) if is_weighted(model) else len(y) / counts)
    if positive is not None and positive not in classes:
        raise InputError(f"There is no class {positive!r}. Give --positive one of {classes}.")
    place = int(counts[1] <= counts[0]) if positive is None else classes.index(positive)
    rule = read_threshold(threshold)
    level = rule if isinstance(rule, float) else _tuned(model, X, y, codes, groups, place, rule)
    weights = np.where(np.arange(2) == place, 1 - level, level)
    return Decision(offsets, weights, level, place, rule if isinstance(rule, str) else None)


def _shifted(chances: Matrix, offsets: Vector) -> Matrix:
    return softmax(np.log(np.maximum(chances, TINY)) + offsets, axis=1)


def _offsets(model: Any, X: Matrix, codes: Indices) -> Vector:
    """The logit offsets with the least unweighted log loss, which restore the classes' shares.

    Dividing by the class weights would overcorrect, as a penalised model shifts by less than them.
    """
    counts = np.bincount(codes)
    if not is_weighted(model):
        return np.zeros(len(counts))
    logits = np.log(np.maximum(model.predict_proba(X), TINY))

    def loss(offsets: Vector) -> tuple[float, Vector]:
        logs = log_softmax(logits + offsets, axis=1)
        value = RIDGE * offsets @ offsets / 2 - logs[np.arange(len(codes)), codes].sum()
        return value, RIDGE * offsets + np.exp(logs).sum(axis=0) - counts

    return minimize(loss, np.zeros(len(counts)), jac=True, method="L-BFGS-B").x


def _tuned(
    model: Any, X: Matrix, y: Any, codes: Indices, groups: Any, positive: int, score: str
) -> float:
    """The threshold with the best score on rows that copies of the model did not train on."""
    groups = None if groups is None else np.asarray(groups)
    chances, truths = np.empty(0), np.empty(0, bool)
    for train, held in inner_folds(X, codes, groups, has_classes=True):
        copy = fitted(model, X[train], y[train], None if groups is None else groups[train])
        found = _shifted(copy.predict_proba(X[held]), _offsets(copy, X[train], codes[train]))
        chances = np.append(chances, found[:, positive])
        truths = np.append(truths, codes[held] == positive)
        if np.bincount(truths, minlength=2).min() >= ENOUGH_HELD_OUT:
            break
    if truths.all() or not truths.any():
        raise InputError(
            "Tuning --threshold needs each class in at least two training rows, of different "
            "subjects. Give it a probability instead, such as --threshold 0.3."
        )
    return best_threshold(chances, truths, score)


def best_threshold(chances: Vector, truths: Any, score: str) -> float:
    """A row near a threshold counts partly on each side of it."""
    logits = logit(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    spread, rarer = np.ptp(np.percentile(logits, [25, 75])), np.bincount(truths).min()
    blur = max(min(BLUR / rarer**0.25, BLUR_SHARE * spread), LEAST_BLUR)
    hits, alarms = (
        np.array([expit((logits[rows] - level) / blur).sum() for level in LOGITS])
        for rows in (truths, ~truths)
    )
    scores = COUNT_SCORES[score](hits, alarms, truths.sum() - hits, (~truths).sum() - alarms)
    # Rounded, so that the figure in a report is the very one that the model uses.
    return float(f"{expit(LOGITS[np.nanargmax(scores)]):.3g}")


def inner_folds(
    X: Matrix, y: Any, groups: Any, *, has_classes: bool
) -> list[tuple[Indices, Indices]]:
    """Training and held-out rows that keep each group, and each row's copies, on one side.

    Classes come as places, and every fold trains on each. Too few groups give no folds.
    """
    codes = None if groups is None else group_codes(groups, len(X))
    numbers = inner_groups(X, np.asarray(y, float).reshape(len(X), -1), codes)
    numbers = np.arange(len(X)) if numbers is None else numbers
    order = np.random.default_rng(0).permutation(numbers.max() + 1)
    if has_classes:
        # Groups are dealt out by their rarest class, so that each fold gets its share of it.
        rarity = np.full(len(order), np.inf)
        np.minimum.at(rarity, numbers, np.bincount(y)[y] + y / (y.max() + 1))
        order = order[np.argsort(rarity[order], kind="stable")]
    fold_of, folds = np.argsort(order)[numbers] % FOLDS, []
    for fold in range(FOLDS):
        is_held = fold_of == fold
        if has_classes:
            is_held &= ~np.isin(numbers, numbers[~np.isin(y, y[~is_held])])
        if is_held.any() and not is_held.all():
            folds.append((np.flatnonzero(~is_held), np.flatnonzero(is_held)))
    return folds
