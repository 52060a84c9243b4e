"""Which training rows count, and which must stay together when a model validates itself."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.models.outliers import wild_rows
from swarmfit.models.scaling import Scaling
from swarmfit.networks.training.samples import distinct_rows

LEAST_VALIDATED_ROWS = 12
# If a row is expected to have this many equal rows by chance, as in a table of a few categories,
# then equal rows count as separate observations and not as duplicates.
CROWDED = 0.1


def outlier_rows(X: Matrix, y: Matrix, counted: NDArray[np.bool_], has_classes: bool) -> Indices:
    """Which of the `counted` rows have an outlier. Their order and duplicates make no change."""
    rows = np.flatnonzero(counted)
    X, y = (X, y) if counted.all() else (X[rows], y[rows])
    first, kind = distinct_rows(X, y)
    X, y = X[first], y[first]
    wild = wild_rows(X, None if has_classes else y)
    if has_classes:  # Extreme values that most rows of a class have are a feature of that class.
        codes = y[:, 0].astype(int)
        wild &= (2 * np.bincount(codes, wild) <= np.maximum(np.bincount(codes), 2))[codes]
    return rows[wild[kind]]


def independent_repeats(X: Matrix, y: Matrix, counts: Vector) -> Vector:
    """How many separate observations each distinct row stands for, if it occurs `counts` times."""
    counts = counts / np.gcd.reduce(counts.astype(np.int64))  # The whole table may be a copy.
    if counts.max() == 1:
        return counts
    rows = len(X)
    equals = float(rows)
    for column in (*X.T, *y.T):
        ties = np.unique_counts(column).counts
        equals *= float(ties @ (ties - 1)) / (rows * (rows - 1))
    return counts if equals >= CROWDED else np.ones(rows)


def group_codes(groups: Any, rows: int) -> Indices:
    """Labels of any kind, as numbers from 0."""
    import pandas as pd

    labels = np.asarray(groups)
    if labels.shape != (rows,):
        raise InputError(f"groups must have one label for each of the {rows} rows.")
    codes, _ = pd.factorize(labels)
    is_blank = codes < 0  # Such a row is a group of its own.
    codes[is_blank] = codes.max() + 1 + np.arange(is_blank.sum())
    return codes


def inner_groups(X: Matrix, y: Matrix, groups: Indices | None) -> Indices | None:
    """A number for each row, shared by rows that must stay together. None if no rows must."""
    first, kind = distinct_rows(X, y)
    copies = np.arange(len(X))
    if len(first) < len(X):
        counts = np.bincount(kind)
        each = (counts // independent_repeats(X[first], y[first], counts.astype(float))).astype(
            np.int64
        )
        order = np.argsort(kind, kind="stable")
        place = copies - np.repeat(counts.cumsum() - counts, counts)
        copies[order] = order[copies - place % each[kind[order]]]
    if groups is not None and np.ptp(joined := joined_groups(groups, copies)):
        copies = joined
    labels, numbers = np.unique(copies, return_inverse=True)
    return numbers if 1 < len(labels) < len(X) else None


def joined_groups(groups: Indices, originals: Indices) -> Indices:
    """Merge two groups if at least half the rows of either are duplicates of the other's rows.

    Merging them for any one shared row, which may be chance, would soon leave a single group.
    """
    sizes = np.bincount(groups)
    shared = coo_array((np.ones(len(groups)), (groups, groups[originals])), (len(sizes),) * 2)
    shared.sum_duplicates()
    shared.data = shared.data * (
        2 * shared.data >= np.minimum(sizes[shared.row], sizes[shared.col])
    )
    shared.eliminate_zeros()
    return connected_components(shared, directed=False)[1][groups]


def design_effect(X: Matrix, y: Matrix, groups: Indices) -> float:
    """How many rows hold as much information as one independent row (Moulton's factor)."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    size = len(groups) / len(sizes)

    def likeness(table: Matrix) -> float:
        """The columns' mean correlation between two rows of a group."""
        columns = [column for column in Scaling.standard(table).apply(table).T if column.any()]
        between = [np.sum(np.bincount(group, column) ** 2 / sizes) for column in columns]
        return max(0.0, float(sum(between)) / max(len(between), 1) / len(sizes) - 1) / (size - 1)

    return 1 + (size - 1) * likeness(X) * likeness(y) if size > 1 else 1.0


def is_truth_table(X: Matrix, y: Matrix) -> bool:
    """Whether the rows define a function of a few discrete inputs, as XOR's do.

    No row of such a table can be predicted from the others, so it must be fitted exactly.
    """
    if len(np.unique(X[:, 0])) > 3:  # Settles it for most tables, at little cost.
        return False
    levels = [len(np.unique(column)) for column in X.T]
    if max(levels) > 3:
        return False
    rows = len(distinct_rows(X, y)[0])
    is_function = rows == len(distinct_rows(X, y[:, :0])[0])
    has_few_results = all(len(np.unique(column)) <= max(3, rows // 2) for column in y.T)
    is_complete = max(levels) == 2 and rows == math.prod(levels)
    return is_function and has_few_results and (is_complete or rows < LEAST_VALIDATED_ROWS)


def is_learned_by_heart(X: Matrix, y: Matrix) -> bool:
    """Whether a model may have validated itself on copies of its own training rows."""
    return len(distinct_rows(X, y)[0]) < LEAST_VALIDATED_ROWS or is_truth_table(X, y)
