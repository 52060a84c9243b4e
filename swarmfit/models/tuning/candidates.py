"""What tuning and selecting share: folds, scoring on them, and a swarm over the candidates."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import _safe_indexing as take
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import delayed

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector, in_native_order
from swarmfit.engine.record import Result
from swarmfit.engine.search import Search, generator
from swarmfit.engine.space import blaming
from swarmfit.errors import InputError
from swarmfit.models.base import population
from swarmfit.models.rows import group_codes, inner_groups

Outcome = dict[str, Any]  # Of one fit: its scores and times, or its "error".
Folds = list[tuple[Indices, Indices]]

Candidate = TypeVar("Candidate", bound=Hashable)

PARAMETERS = """
optimizer
    The name of a registered optimizer, or an `Optimizer`.
pop_size
    The optimizer's population, if it has one. None keeps the optimizer's own default.
cv
    The number of folds (5 by default), a splitter, or a list of splits, as in scikit-learn. Unless
    you give the splitter or the splits, the rows of a group stay in one fold, and so do duplicates.
random_state
    The swarm's seed. An estimator or a splitter that draws random numbers needs its own seed.
"""


def is_default(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def as_codes(table: Any) -> Matrix:
    """Numbers that are equal in the rows that are equal, whatever the cells hold."""
    if issparse(table):
        return table @ np.random.default_rng(0).random((table.shape[1], 1))
    cells = table if hasattr(table, "iloc") else np.asarray(table, getattr(table, "dtype", object))
    cells = in_native_order(cells)
    frame = pd.DataFrame(cells if cells.ndim < 3 else cells.reshape(len(cells), -1))
    columns = [column.map(str) if column.dtype == object else column for _, column in frame.items()]
    codes = np.array([column.factorize()[0] for column in columns], float)
    return codes.reshape(len(columns), len(frame)).T


def default_folds(
    cv: int | None, estimator: Any, X: Any, y: Any, groups: Any, rows: Indices | None = None
) -> Folds:
    """scikit-learn's usual folds of `rows`, except that groups and duplicates stay together."""
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    inputs = as_codes(X)
    targets = inputs[:, :0] if y is None else as_codes(y)
    rows = np.arange(len(inputs)) if rows is None else rows
    groups = None if groups is None else group_codes(groups, len(inputs))[rows]
    together = inner_groups(inputs[rows], targets[rows], groups)
    labels = np.arange(len(rows)) if together is None else together
    # Each group goes where its first row would.
    firsts = np.sort(np.unique(labels, return_index=True)[1])
    classes = None if y is None else targets[rows[firsts], 0].astype(int)
    if together is not None:
        if cv is not None and len(firsts) < cv:
            raise InputError(
                f"cv={cv} needs at least {cv} groups or distinct rows, not {len(firsts)}."
            )
        if classes is None or np.bincount(classes).max() < splitter.n_splits:
            splitter = KFold(min(splitter.n_splits, len(firsts)))
    tests = (np.isin(labels, labels[firsts[held]]) for _, held in splitter.split(firsts, classes))
    return [(rows[~is_test], rows[is_test]) for is_test in tests]


class Validation(NamedTuple):
    """The fixed folds, and the keywords for the estimator's ``fit`` and for the scorer.

    scikit-learn's `cross_validate` would not give the scorer the rows' weights.
    """

    y: Any
    folds: Folds
    scorer: Any
    fitting: dict[str, Any]
    scoring: dict[str, Any]
    scores_training: bool = False

    def outcomes(self, jobs: Iterable[tuple[Any, Any]], parallel: Any) -> list[list[Outcome]]:
        """For each pair of an estimator and a table, the outcome of each fold."""
        alone, count = self._replace(folds=[]), len(self.folds)
        found = parallel(delayed(alone.outcome)(*job, *fold) for job in jobs for fold in self.folds)
        return [found[start : start + count] for start in range(0, len(found), count)]

    def outcome(self, estimator: Any, X: Any, train: Indices, test: Indices) -> Outcome:
        def part(rows: Indices, keywords: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
            inputs = take(X, rows)
            if get_tags(estimator).input_tags.pairwise:
                inputs = take(inputs, train, axis=1)
            cut = {key: take(it, rows) for key, it in keywords.items() if length(it) == length(X)}
            return inputs, None if self.y is None else take(self.y, rows), keywords | cut

        model, began = clone(estimator), perf_counter()
        try:
            inputs, y, keywords = part(train, self.fitting)
            model.fit(inputs, y, **keywords)
            found = {"fit_time": perf_counter() - began}
            for side, rows in [("test", test), ("train", train)][: 1 + self.scores_training]:
                inputs, y, keywords = part(rows, self.scoring)
                scores = self.scorer(model, inputs, y, **keywords)
                named = scores if isinstance(scores, dict) else {"score": scores}
                found |= {f"{side}_{metric}": float(score) for metric, score in named.items()}
                found.setdefault("score_time", perf_counter() - began - found["fit_time"])
        except Exception as error:  # One candidate may be singular, say, where others are not.
            return {"error": error}
        return found


def length(value: Any) -> int | None:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[0] if shape else None


def first_error(folds: Iterable[Outcome]) -> Exception | None:
    return next((fold["error"] for fold in folds if "error" in fold), None)


def router_of(search: Any, scorer: Any) -> MetadataRouter:
    router = MetadataRouter(owner=type(search).__name__)
    router.add(
        estimator=search.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
    )
    scoring = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    return router.add(scorer=scorer, method_mapping=scoring)


def shared_out(search: Any, scorer: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """The keywords of a search's ``fit``, for the estimator and for the scorer."""
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params)
        return routed.estimator.fit, routed.scorer.score
    weights = params.get("sample_weight")
    is_weighted = weights is not None and takes_weights(scorer)
    return params, {"sample_weight": weights} if is_weighted else {}


def takes_weights(scorer: Any) -> bool:
    """scikit-learn's scorers take any keyword, and pass it on to their metric."""
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def swarm_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    with blaming("random_state"):
        return generator(random_state)


def centred_search(
    dim: int,
    optimizer: Any,
    pop_size: Any,
    max_evals: Any,
    rng: np.random.Generator,
    start: Vector | None = None,
) -> Search:
    """A search for the highest score between -1 and 1.

    HHO and GWO are drawn to the origin, so it lies in the middle and favours neither end.
    """
    return Search(
        [(-1.0, 1.0)] * dim,
        optimizer,
        population(optimizer, pop_size),
        max_evals=whole("max_evals", max_evals),
        x0=start,
        seed=rng,
        maximize=True,
        noisy=False,
    )


def best_candidate(
    search: Search,
    decode: Callable[[Matrix], list[Candidate]],
    score: Callable[[list[Candidate]], Sequence[float]],
    excess: Callable[[Candidate], float] | None = None,
) -> Result:
    """Run `search`, giving `score` only new candidates. The result's `x` is a candidate.

    One with an `excess` above zero is not allowed, and is not scored.
    """
    known: dict[Candidate, float] = {}
    while not search.done:
        candidates = decode(search.ask())
        excesses = [excess(each) for each in candidates] if excess else None
        known |= {
            it: np.nan for it, over in zip(candidates, excesses or [], strict=False) if over > 0
        }
        if new := [each for each in dict.fromkeys(candidates) if each not in known]:
            scores = np.array(score(new), float)
            known.update(zip(new, np.where(np.isfinite(scores), scores, np.nan), strict=True))
        search.tell([known[each] for each in candidates], excesses)
    result = search.result()
    return replace(result, x=decode(result.x[np.newaxis])[0])
