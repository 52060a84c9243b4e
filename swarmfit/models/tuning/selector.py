"""Choosing columns for any scikit-learn estimator with a swarm."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.record import Result
from swarmfit.engine.search import Search
from swarmfit.engine.space import Integer
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError, InputTypeError
from swarmfit.models.base import population
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.tuning import candidates
from swarmfit.models.tuning.candidates import Folds, Outcome, Validation
from swarmfit.networks.fitness import row_weights

Subset = tuple[int, ...]  # Column numbers, in order.

# Relative to the score: above its rounding errors, and below any difference that matters.
TIE_BREAK = 1e-9

EVALS_PER_COLUMN, FEWEST_EVALS, MOST_EVALS = 20, 100, 1000


def subsets_at(points: Matrix, most: int) -> list[Subset]:
    """The columns with positive coordinates: the highest of them, from one up to `most`."""
    sizes = np.clip((points > 0).sum(axis=1), 1, most)
    orders = np.argsort(-points, axis=1, kind="stable").tolist()
    return [tuple(sorted(order[:size])) for order, size in zip(orders, sizes, strict=True)]


class SubsetScores:
    """Cross-validates subsets, and charges for their size."""

    def __init__(
        self, estimator: Any, X: Any, penalty: float, n_jobs: int | None, validation: Validation
    ) -> None:
        self.estimator, self.X, self.n_jobs, self.validation = estimator, X, n_jobs, validation
        self.means: dict[Subset, float] = {}
        self.first_failure: Exception | None = None
        self.penalty = penalty

    def merits(self, subsets: list[Subset]) -> list[float]:
        """Mean scores less the cost of the columns; NaN for a subset that fails."""
        tables = self.X.iloc if hasattr(self.X, "iloc") else self.X
        jobs = ((self.estimator, tables[:, list(subset)]) for subset in subsets)
        outcomes = self.validation.outcomes(jobs, Parallel(self.n_jobs))
        return [self.merit(*pair) for pair in zip(subsets, outcomes, strict=True)]

    def merit(self, subset: Subset, folds: list[Outcome]) -> float:
        scores = np.array([fold.get("test_score", np.nan) for fold in folds])
        if not np.isfinite(scores).all():
            flaw = InputError(f"The scores on the folds are not all finite: {scores}.")
            self.first_failure = self.first_failure or candidates.first_error(folds) or flaw
            self.means[subset] = np.nan
            return np.nan
        self.means[subset] = mean = float(scores.mean())
        # Each subset uses its own standard error. A shared one would be inflated by an overfit.
        error = scores.std(ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else 0.0
        least = max(TIE_BREAK * abs(mean), np.finfo(float).tiny)
        return mean - max(self.penalty * error, least) * len(subset) / self.X.shape[1]

    def report_failures(self) -> None:
        if self.first_failure is None:
            return
        failed = np.isnan(list(self.means.values()))
        if failed.all():
            raise self.first_failure
        summary = f"{failed.sum()} of {len(failed)} subsets failed, and were skipped."
        warnings.warn(
            f"{summary} The first: {self.first_failure!r}", FitFailedWarning, stacklevel=3
        )


@fill_docstring(swarm=candidates.PARAMETERS)
class SwarmFeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Select the input columns on which an estimator cross-validates best.

    Every subset of the columns is scored once, on the same folds. ``transform``, ``get_support``
    and ``get_feature_names_out`` work as in scikit-learn's selectors.

    Parameters
    ----------
    estimator
        Any scikit-learn estimator or pipeline that accepts any number of columns.
    $swarm
    max_evals
        The most subsets that the swarm proposes. The default is 20 for each column, but at least
        100 and at most 1,000.
    max_features
        The most columns to keep. By default there is no limit. At least one is always kept.
    penalty
        A higher value keeps fewer columns. A subset's mean score is lowered by `penalty`, times the
        score's standard error over the folds, times the fraction of the columns that it keeps. At
        0, the number of columns only breaks ties.
    scoring, n_jobs
        As in ``cross_val_score``. The default score is the estimator's own.

    Attributes
    ----------
    support_
        A boolean mask of the columns that are kept.
    best_score_
        Their mean score over the folds, without the penalty. It is the best of many tries, so it
        is optimistic: test the model on held-out rows.
    search_
        The swarm's `Result`. Its ``x`` is the mask, and its values include the penalty.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> selector = sf.SwarmFeatureSelector(LinearRegression(), random_state=0)
    >>> selector.fit(X, X[:, 1] - X[:, 3]).get_support(indices=True)
    array([1, 3])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        optimizer: Any = "discrete",
        pop_size: int | None = 10,
        max_evals: int | None = None,
        max_features: int | None = None,
        penalty: float = 1.0,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.optimizer = optimizer
        self.pop_size = pop_size
        self.max_evals = max_evals
        self.max_features = max_features
        self.penalty = penalty
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **params: Any) -> Self:
        """Search for the best subset of the columns.

        Parameters
        ----------
        X, y
            The inputs and the targets. A DataFrame reaches the estimator as a DataFrame.
        groups
            A label for each row. It goes to the splitter, or keeps groups whole in default folds.
        **params
            Keywords for the estimator's ``fit``. ``sample_weight`` also weights the scores, and
            rows of weight 0 are in no fold. With scikit-learn's metadata routing, the estimator and
            the scorer each get what they request.

        Returns
        -------
        self
            The fitted selector.
        """
        scorer = self._scorer()
        X, y, groups = indexable(self._read_columns(X, y), y, groups)
        count = X.shape[1]
        most = count if self.max_features is None else whole("max_features", self.max_features)
        counted = row_weights(params.get("sample_weight"), X.shape[0]) > 0
        folds = self._folds(X, y, groups, counted)
        validation = Validation(y, folds, scorer, *candidates.shared_out(self, scorer, params))
        penalty = real("penalty", self.penalty, least=0)
        scores = SubsetScores(self.estimator, X, penalty, self.n_jobs, validation)
        usual_evals = min(max(EVALS_PER_COLUMN * count, FEWEST_EVALS), MOST_EVALS)
        max_evals = usual_evals if self.max_evals is None else self.max_evals
        rng = candidates.swarm_generator(self.random_state)
        search = self._by_flags if as_optimizer(self.optimizer).reads_kinds else self._by_signs
        best = search(scores, min(most, count), whole("max_evals", max_evals), rng)
        scores.report_failures()
        self.support_ = np.isin(np.arange(count), best.x)
        self.best_score_ = scores.means[best.x]
        self.search_ = replace(best, x=self.support_.copy())
        return self

    def _by_signs(self, scores: SubsetScores, most: int, max_evals: int, rng: Generator) -> Result:
        count = scores.X.shape[1]
        # Unequal coordinates, or HHO's moves would take or drop all the columns together.
        everything = 1 - rng.random(count)
        search = candidates.centred_search(
            count, self.optimizer, self.pop_size, max_evals, rng, everything
        )
        return candidates.best_candidate(search, partial(subsets_at, most=most), scores.merits)

    def _by_flags(self, scores: SubsetScores, most: int, max_evals: int, rng: Generator) -> Result:
        count, options = scores.X.shape[1], population(self.optimizer, self.pop_size)
        # With max_features, nearly all random subsets would be too large, so start from valid ones.
        rows = 1 if most == count else whole("pop_size", options.get("pop_size", 1))
        starts = rng.random((rows, count)).argsort() < most
        search = Search(
            [Integer(0, 1)] * count,
            self.optimizer,
            options,
            max_evals=max_evals,
            x0=starts,
            seed=rng,
            maximize=True,
            noisy=False,
        )
        return candidates.best_candidate(
            search,
            lambda points: [tuple(np.flatnonzero(flags).tolist()) for flags in points],
            scores.merits,
            lambda subset: max(len(subset) - most, not subset),
        )

    def _folds(self, X: Any, y: Any, groups: Any, counted: NDArray[np.bool_]) -> Folds:
        """Of the `counted` rows alone."""
        if candidates.is_default(self.cv):
            return candidates.default_folds(
                self.cv, self.estimator, X, y, groups, np.flatnonzero(counted)
            )
        rows = np.arange(len(counted))
        folds = [
            (rows[train][counted[train]], rows[test][counted[test]])
            for train, test in check_cv(self.cv).split(X, y, groups)
        ]
        if not (folds := [fold for fold in folds if all(map(len, fold))]):
            raise InputError("cv gives no folds. If it is a generator, it may be used up.")
        return folds

    def get_metadata_routing(self) -> MetadataRouter:
        return candidates.router_of(self, self._scorer()).add_self_request(self)

    def _scorer(self) -> Any:
        if isinstance(self.scoring, list | tuple | set | dict):
            raise InputTypeError(f"scoring must be one metric, not {self.scoring!r}.")
        return check_scoring(self.estimator, self.scoring)

    def _read_columns(self, X: Any, y: Any) -> Any:
        if get_tags(self.estimator).input_tags.pairwise:
            raise InputError("The estimator takes a precomputed matrix, which has no features.")
        tags = get_tags(self)
        if y is None and tags.target_tags.required:
            raise InputError("The estimator requires y to be passed, but the target y is None.")
        checked = validate_data(
            self,
            X,
            dtype=None,
            accept_sparse="csr",
            ensure_all_finite=not tags.input_tags.allow_nan,
        )
        # A DataFrame keeps its names and types, by which a pipeline may pick columns.
        return X if hasattr(X, "iloc") else checked

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        # A pipeline's tags do not tell whether it imputes.
        may_impute = isinstance(self.estimator, Pipeline)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan or may_impute
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.required = inner.target_tags.required
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
