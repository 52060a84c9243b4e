"""Tuning any scikit-learn estimator's parameters with a swarm."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from numbers import Integral, Number
from time import perf_counter
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import check_is_fitted

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.space import Choice, Integer, Real, Space, blaming
from swarmfit.errors import InputError, InputTypeError
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.tuning import candidates
from swarmfit.models.tuning.candidates import Outcome, Validation

# A number for each parameter. Unlike a dict of arbitrary options, it can be hashed.
Setting = tuple[float, ...]

Table = dict[str, Any]  # The columns of `cv_results_`.


def as_range(name: Any, entry: Any) -> Real | Integer | Choice:
    with blaming(f"space[{name!r}]"):
        if not isinstance(name, str):
            raise InputTypeError("The key must be the name of a parameter.")
        match entry:
            case Real() | Integer() | Choice():
                return entry
            case list() | range() | np.ndarray():
                return Choice(entry)
            case tuple((Number(), Number())):
                return Real(*entry)
        raise InputTypeError(
            f"{entry!r} is not a Real, an Integer, a Choice, a (low, high) tuple of numbers "
            "or a list of options."
        )


def whole_numbers_hint(space: Mapping[str, Any]) -> str:
    """Advice for a range such as ``max_depth: (2, 10)``, which was likely meant to be whole."""
    for name, entry in space.items():
        if isinstance(entry, tuple) and all(isinstance(end, Integral) for end in entry):
            return f" space[{name!r}] gives floats; for whole numbers, use Integer{entry}."
    return ""


class ParameterSpace:
    def __init__(self, space: Any) -> None:
        if not isinstance(space, Mapping):
            raise InputTypeError(f"space must be a dict such as {{'C': (0.1, 10)}}, not {space!r}.")
        if not space:
            raise InputError("space is empty: name at least one parameter to tune.")
        self.space = Space({name: as_range(name, entry) for name, entry in space.items()})

    def settings(self, points: Matrix) -> list[Setting]:
        """Stretch points between -1 and 1 over the ranges."""
        space = self.space
        numbers = space.numbers(space.lower + (points + 1) / 2 * (space.upper - space.lower))
        return list(map(tuple, numbers.tolist()))

    def parameters(self, settings: list[Setting]) -> list[dict[str, Any]]:
        return self.space.points(np.array(settings))


class NoCandidateError(InputError, InputTypeError):
    """Every candidate failed, and the cause may be of either kind."""


def results_of(
    tried: list[dict[str, Any]], outcomes: list[list[Outcome]], error_score: Any
) -> Table:
    """`cv_results_`. A failure is shown as `error_score`, and ranks last whatever that is."""
    table: Table = {"params": tried}
    for name in tried[0]:
        values = [each[name] for each in tried]
        are_numbers = all(isinstance(value, Number) for value in values)
        listed = np.array(values) if are_numbers else np.fromiter(values, object)
        table[f"param_{name}"] = np.ma.array(listed, mask=False)
    for key in dict.fromkeys(key for fold in chain(*outcomes) for key in fold if key != "error"):
        found = np.array([[fold.get(key, np.nan) for fold in folds] for folds in outcomes])
        if key.startswith("test_"):
            losses = np.where(np.isfinite(means := found.mean(axis=1)), -means, np.inf)
            table[f"rank_{key}"] = rankdata(losses, method="min").astype(np.int32)
        if key.startswith(("test_", "train_")):
            found[np.isnan(found)] = np.nan if error_score == "raise" else error_score
            table |= {f"split{number}_{key}": column for number, column in enumerate(found.T)}
        with np.errstate(invalid="ignore"):
            table[f"mean_{key}"], table[f"std_{key}"] = found.mean(axis=1), found.std(axis=1)
    return table


def of_the_best(method: str) -> Any:
    """That method of `best_estimator_`, where the estimator has it and is refitted."""

    def exists(search: Any) -> bool:
        estimator = getattr(search, "best_estimator_", search.estimator)
        return search.refit and hasattr(estimator, method)

    def call(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, method)(X, *arguments, **keywords)

    call.__name__, call.__qualname__ = method, f"SwarmSearchCV.{method}"
    call.__doc__ = f"""Call ``best_estimator_.{method}`` with the same arguments.

    This method exists only if the estimator has it and `refit` is on.

    Returns
    -------
    object
        What the estimator's method returns.
    """
    return available_if(exists)(call)


@fill_docstring(swarm=candidates.PARAMETERS)
class SwarmSearchCV(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Tune an estimator's parameters like ``GridSearchCV``, with a swarm in place of the grid.

    Every candidate is scored once, on the same folds. Methods such as `predict` call the refitted
    `best_estimator_`.

    Parameters
    ----------
    estimator
        Any scikit-learn estimator or pipeline.
    space
        A dict from parameter names to ranges. A range is a `Real`, an `Integer` or a `Choice`. A
        tuple ``(low, high)`` is a `Real`, even if both ends are whole numbers. A list is a
        `Choice`, and may hold any objects.
    $swarm
    max_evals
        The most candidates that the swarm proposes. A repeat counts, but is not fitted again.
    scoring, refit
        As in ``GridSearchCV``. With several metrics, the swarm optimizes the one that `refit`
        names, or else the first.
    error_score
        ``"raise"``, or the number that `cv_results_` shows for a failed fit or a NaN score.
        Whatever the number, such a candidate ranks last.
    n_jobs, pre_dispatch, return_train_score, verbose
        As in ``GridSearchCV``. `verbose` shows joblib's progress.

    Attributes
    ----------
    best_params_, best_estimator_, best_index_, cv_results_
        As in ``GridSearchCV``. `cv_results_` has one row for each distinct candidate.
    best_score_
        The best mean score over the folds. It is the best of many tries, so it is optimistic:
        test the model on held-out rows.
    scorer_, n_splits_, refit_time_, multimetric_
        As in ``GridSearchCV``.
    search_
        The swarm's `Result`. Its ``x`` is a dict of parameters, and its ``history`` is the
        convergence curve.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> space = {"C": sf.Real(0.01, 100, log=True), "kernel": ["linear", "rbf"]}
    >>> tuned = sf.SwarmSearchCV(SVC(), space, max_evals=20, random_state=0)
    >>> tuned = tuned.fit(*load_iris(return_X_y=True))
    >>> sorted(tuned.best_params_), bool(tuned.best_score_ > 0.95)
    (['C', 'kernel'], True)
    """

    predict, predict_proba = of_the_best("predict"), of_the_best("predict_proba")
    predict_log_proba = of_the_best("predict_log_proba")
    predict_interval = of_the_best("predict_interval")
    score_samples = of_the_best("score_samples")
    transform, inverse_transform = of_the_best("transform"), of_the_best("inverse_transform")
    decision_function = of_the_best("decision_function")
    classes_ = property(lambda self: self.best_estimator_.classes_)
    n_features_in_ = property(lambda self: self.best_estimator_.n_features_in_)
    feature_names_in_ = property(lambda self: self.best_estimator_.feature_names_in_)

    def __init__(
        self,
        estimator: Any,
        space: Any,
        *,
        optimizer: Any = "hho",
        pop_size: int | None = 10,
        max_evals: int = 100,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
    ) -> None:
        self.estimator, self.space, self.random_state = estimator, space, random_state
        self.optimizer, self.pop_size, self.max_evals = optimizer, pop_size, max_evals
        self.scoring, self.cv, self.refit, self.error_score = scoring, cv, refit, error_score
        self.n_jobs, self.pre_dispatch, self.verbose = n_jobs, pre_dispatch, verbose
        self.return_train_score = return_train_score

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search for the best parameters and, with `refit`, fit them on all the rows.

        Parameters
        ----------
        X, y
            The inputs and the targets, in any form that `estimator` takes.
        **params
            ``groups`` goes to the splitter, and other keywords to the estimator's ``fit``.
            ``sample_weight`` also weights the scores.

        Returns
        -------
        self
            The fitted search.
        """
        if self.error_score != "raise" and not isinstance(self.error_score, Number):
            raise InputError(f"error_score must be 'raise' or a number, not {self.error_score!r}.")
        space, rng = ParameterSpace(self.space), candidates.swarm_generator(self.random_state)
        search = candidates.centred_search(
            len(self.space), self.optimizer, self.pop_size, self.max_evals, rng
        )
        self.scorer_ = scorer = check_scoring(self.estimator, self.scoring)
        X, y, groups = indexable(X, y, params.pop("groups", None))
        if candidates.is_default(self.cv):
            folds = candidates.default_folds(self.cv, self.estimator, X, y, groups)
        elif not (folds := list(check_cv(self.cv).split(X, y, groups))):
            raise InputError("cv gives no folds. If it is a generator, it may be used up.")
        fitting, scoring = candidates.shared_out(self, scorer, params)
        validation = Validation(y, folds, scorer, fitting, scoring, self.return_train_score)
        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch, verbose=self.verbose)
        tried: list[dict[str, Any]] = []
        outcomes: list[list[Outcome]] = []

        def score(settings: list[Setting]) -> list[float]:
            tried.extend(batch := space.parameters(settings))
            found = validation.outcomes(((self._made(each), X) for each in batch), parallel)
            outcomes.extend(found)
            if self.error_score == "raise" and (error := candidates.first_error(chain(*found))):
                raise error
            return [self._merit(folds) for folds in found]

        best = candidates.best_candidate(search, space.settings, score)
        self._report_failures(outcomes)
        self.search_ = replace(best, x=space.parameters([best.x])[0])
        self.cv_results_ = results_of(tried, outcomes, self.error_score)
        self.n_splits_, self.multimetric_ = len(folds), "rank_test_score" not in self.cv_results_
        self._choose_best()
        if self.refit:
            began = perf_counter()
            self.best_estimator_ = self._made(self.best_params_).fit(X, y, **fitting)
            self.refit_time_ = perf_counter() - began
        return self

    def _made(self, parameters: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(parameters, safe=False))

    def _merit(self, folds: list[Outcome]) -> float:
        """The mean score that steers the search: of the metric that `refit` names, or the first."""
        if candidates.first_error(folds):
            return np.nan
        metrics = [key for key in folds[0] if key.startswith("test_")]
        named = f"test_{self.refit}"
        key = named if named in metrics else metrics[0]
        if self.refit and not callable(self.refit) and key not in ("test_score", named):
            raise InputError(
                f"With several metrics, refit must name one or be False, not {self.refit!r}."
            )
        return float(np.mean([fold[key] for fold in folds]))

    def _report_failures(self, outcomes: list[list[Outcome]]) -> None:
        failed = sum(not np.isfinite(self._merit(folds)) for folds in outcomes)
        error = candidates.first_error(chain(*outcomes))
        cause = f"The first: {error!r}" if error else "Their scores are NaN or infinite."
        if failed == len(outcomes):
            cause = f"{whole_numbers_hint(self.space)} {cause}"
            raise NoCandidateError(f"No candidate could be fitted and scored.{cause}") from error
        if failed:
            summary = f"{failed} of {len(outcomes)} candidates failed, and rank last."
            warnings.warn(f"{summary} {cause}", FitFailedWarning, stacklevel=3)

    def _choose_best(self) -> None:
        results, metric = self.cv_results_, self.refit if self.multimetric_ else "score"
        if callable(self.refit):
            last = len(results["params"]) - 1
            self.best_index_ = whole("What refit returns", self.refit(results), 0, last)
        elif metric:
            self.best_index_ = int(results[f"rank_test_{metric}"].argmin())
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        else:
            return
        self.best_params_ = results["params"][self.best_index_]

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score `best_estimator_` by `scoring`.

        Parameters
        ----------
        X, y
            The inputs and the true targets.
        **params
            Keywords for the scorer, such as ``sample_weight``.

        Returns
        -------
        float
            The score. With several metrics, it is the one that `refit` names.
        """
        check_is_fitted(self)
        scores = self.scorer_(self.best_estimator_, X, y, **params)
        return scores[self.refit] if self.multimetric_ else scores

    def get_metadata_routing(self) -> Any:
        router = candidates.router_of(self, check_scoring(self.estimator, self.scoring))
        return router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.pairwise = inner.input_tags.pairwise
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags
