"""Inputs that give the target away, such as an earlier prediction of it, or its logarithm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.workflow.columns.cells import is_text

Numbers = NDArray[np.float64]

FEWEST_ROWS = 10
RUNS, RUN_ROWS = 20, 100
# Shares of the target's variance that are left over.
ALL_BUT_EQUAL = 0.02
RELATED_BY_NAME = 0.2
COMPUTED = 0.001
FOLLOWS = 0.01
EXACT = 1e-6
MOST_TERMS = 60


@dataclass(frozen=True)
class Leak:
    """`how` completes "The input ... the target". A restatement could as well be the target."""

    input: str
    how: str
    is_restatement: bool


def find_leaks(inputs: pd.DataFrame, target: pd.Series, has_classes: bool) -> list[Leak]:
    """The inputs that leak the target. A table's only input is never counted as a leak."""
    if inputs.shape[1] < 2 or len(target) < FEWEST_ROWS:
        return []
    inputs, target = _thinned(inputs), _thinned(target)
    leak_in = _leak_of_classes if has_classes else _leak_of_amounts
    leaks = []
    for _, column in inputs.items():
        known = column.notna().to_numpy()
        if known.sum() >= max(FEWEST_ROWS, len(known) / 2):
            pair = (column, target) if known.all() else (column[known], target[known])
            leaks.append(leak_in(*pair))
    return [leak for leak in leaks if leak]


def _thinned(rows: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Runs of rows from all over a large table."""
    if len(rows) <= RUNS * RUN_ROWS:
        return rows
    starts = np.linspace(0, len(rows) - RUN_ROWS, RUNS, dtype=int)
    return rows.iloc[np.add.outer(starts, np.arange(RUN_ROWS)).ravel()]


def _leak_of_amounts(column: pd.Series, target: pd.Series) -> Leak | None:
    if is_text(column):
        return None
    name, x, y = str(column.name), column.to_numpy(float), target.to_numpy(float)
    ranks = _ranks(x), _ranks(y)
    if (out_of_order := _unexplained(*ranks)) > 0.5:
        return None
    # One far row would make any two columns agree.
    is_usual = (y >= np.quantile(y, 0.02)) & (y <= np.quantile(y, 0.98))
    x, y = x[is_usual], y[is_usual]
    # Any two columns that grow down a table are correlated, so compare their differences.
    is_trend = _unexplained(ranks[1], np.arange(len(ranks[1]), dtype=float)) < 0.2
    with np.errstate(all="ignore"):
        forms = [(a, b) for a in (x, np.log(abs(x))) for b in (y, np.log(abs(y)))]
        if is_trend:
            left = min(_unexplained(np.diff(a), np.diff(b)) for a, b in forms)
        else:
            left = min(out_of_order, *(_unexplained(a, b) for a, b in forms))
        apart = np.mean((x - y) ** 2) / y.var()
    is_named_after = name.casefold() in str(target.name).casefold() and len(name) > 2
    if apart < (RELATED_BY_NAME if is_named_after else ALL_BUT_EQUAL):
        # Yesterday's value of a slow series is close to the target too, but is a fair input.
        if np.mean(x[1:] == y[:-1]) <= max(np.mean(x == y), 0.5):
            return Leak(name, "almost equals", True)
    elif left < FOLLOWS:
        return Leak(name, "by itself almost determines", left < COMPUTED)
    return None


def _leak_of_classes(column: pd.Series, target: pd.Series) -> Leak | None:
    name, classes = str(column.name), pd.factorize(target)[0]
    values, distinct = pd.factorize(column, sort=not is_text(column))
    count = classes.max() + 1
    counts = np.bincount(values * count + classes, minlength=len(distinct) * count)
    counts = counts.reshape(-1, count)
    mistakes = len(classes) - counts.max(axis=1).sum()
    by_guessing = len(classes) - counts.sum(0).max()
    if count < 2 or mistakes > 2.5 * ALL_BUT_EQUAL * by_guessing:
        return None
    if len(distinct) == count:
        return Leak(name, "almost equals", True)
    # Classes that are bands of a number, or a few categories put together.
    bands = np.count_nonzero(np.diff(counts.argmax(axis=1))) + 1
    are_few = 10 * len(distinct) <= len(classes) if is_text(column) else bands == count
    return Leak(name, "by itself almost determines", False) if are_few else None


def _ranks(values: Numbers) -> Numbers:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places])


def _unexplained(x: Numbers, y: Numbers) -> float:
    """1 - r², or 1 where there is no r."""
    with np.errstate(all="ignore"):
        x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
        left = 1 - float(x @ y / len(x)) ** 2
    return left if np.isfinite(left) else 1.0


def formula_terms(inputs: pd.DataFrame, target: pd.Series) -> list[str]:
    """The inputs that the target is an exact weighted sum of, or a product of powers of."""
    numbers = _thinned(inputs.select_dtypes("number").dropna(axis="columns"))
    y = _thinned(target).to_numpy(float)
    positive = numbers.loc[:, (numbers > 0).all()]
    if terms := _terms(numbers.to_numpy(), y):
        return list(numbers.columns[terms])
    if y.min() > 0 and (terms := _terms(np.log(positive.to_numpy()), np.log(y))):
        return list(positive.columns[terms])
    return []


def _terms(X: Numbers, y: Numbers) -> list[int]:
    if not 2 <= X.shape[1] <= min(MOST_TERMS, len(y) / 3) or not np.ptp(y):
        return []
    X, y = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1), y - y.mean()
    weights = np.linalg.lstsq(X, y / y.std(), rcond=1e-8)[0]
    is_exact = np.mean((X @ weights - y / y.std()) ** 2) < EXACT
    return np.flatnonzero(abs(weights) > 10 * EXACT**0.5).tolist() if is_exact else []
