"""From a table's columns to the numbers that an estimator takes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector, in_native_order
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.columns.cells import (
    as_categories,
    as_known,
    as_labels,
    as_numbers,
    is_text,
    match_columns,
)

EMPTY = ""  # The category of the empty cells.
EMPTY_NAME = "(empty)"
FEWEST_EMPTY = 3  # An indicator of fewer cells would only learn those rows' noise.
COMMON_EMPTY = 0.2  # With this share of empty cells, the indicator is always kept.
TELLING_SCORE = 2.5  # In standard errors.


@dataclass(frozen=True)
class Column:
    """One input column, as the training rows showed it.

    Attributes
    ----------
    kind
        A ``"number"`` is one feature. A ``"category"`` is one feature, 0 or 1, for each of
        `categories`, among which the empty cells are the category ``""``.
    fill
        What an empty cell becomes: the median, or a category, or with None the average category.
    low, high, is_whole
        A number's range, and whether it only took whole values.
    has_indicator
        Whether a number has a second feature, which is 1 where its cell is empty.
    shares
        Each category's share of the rows. As features, they are the average category.
    untrained
        The table's categories that no training row had. They count as the average category.
    """

    name: str
    kind: Literal["number", "category"]
    fill: float | str | None
    categories: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    is_whole: bool = False
    has_indicator: bool = False
    shares: tuple[float, ...] = ()
    untrained: tuple[str, ...] = ()

    @classmethod
    def learn(cls, cells: pd.Series, is_category: bool) -> Self:
        name = str(cells.name)
        if is_category:
            shares = as_categories(cells).value_counts(normalize=True, dropna=False)
            shares = shares.set_axis(shares.index.astype(object).fillna(EMPTY)).sort_index()
            fill = EMPTY if EMPTY in shares else None
            return cls(name, "category", fill, tuple(shares.index), shares=tuple(shares))
        # In NumPy, as each call to pandas would be paid for each of thousands of columns.
        numbers = as_numbers(cells).to_numpy()
        if not len(numbers := numbers[~np.isnan(numbers)]):
            return cls(name, "number", 0.0)
        median, low, high = (float(measure(numbers)) for measure in (np.median, np.min, np.max))
        is_whole, empty = bool((numbers % 1 == 0).all()), len(cells) - len(numbers)
        return cls(name, "number", median, (), low, high, is_whole, empty >= FEWEST_EMPTY)

    @property
    def feature_names(self) -> list[str]:
        if self.kind == "number":
            return [self.name] + [f"{self.name}={EMPTY_NAME}"] * self.has_indicator
        return [f"{self.name}={category or EMPTY_NAME}" for category in self.categories]

    @property
    def labels(self) -> tuple[str, ...]:
        """Every category that a cell may name."""
        return self.categories + self.untrained

    @property
    def learned_empty(self) -> bool:
        """Whether the estimator has learned what an empty cell means."""
        return self.has_indicator or self.fill == EMPTY

    @property
    def if_empty(self) -> str:
        """In words, what an empty cell becomes."""
        if self.kind == "number":
            return f"{self.fill:.6g}" + ", marked as empty" * self.has_indicator
        return "the average category" if self.fill is None else str(self.fill or "its own category")

    @property
    def typical(self) -> Any:
        """The median, or the commonest category."""
        return self.categories[np.argmax(self.shares)] if self.categories else self.fill

    @property
    def stand_ins(self) -> list[Any]:
        """The features of a cell whose code is NaN."""
        return list(self.shares) or [self.fill] + [1.0] * self.has_indicator

    def code(self, cells: pd.Series, takes_unknown: bool = False) -> Vector:
        """One number a cell: its value, or its place in `categories`, or NaN if it has neither."""
        if self.kind == "number":
            return as_numbers(cells).to_numpy()
        labels = as_known(cells, self.labels)
        places = pd.Index(self.labels, dtype=object).get_indexer(labels)
        if (places < 0).any():
            is_empty = labels.isna().to_numpy()
            if not takes_unknown and len(unknown := labels[(places < 0) & ~is_empty]):
                raise InputError(
                    f"{self.unknown_in_words(unknown)} Correct it, or set "
                    "handle_unknown='average' to predict for an average category."
                )
            if self.fill is not None:
                places[is_empty] = self.categories.index(str(self.fill))
        return np.where((places >= 0) & (places < len(self.categories)), places, np.nan)

    def unknown(self, cells: pd.Series) -> pd.Series:
        """The labels of the cells that name none of `labels`."""
        labels = as_known(cells, self.labels).dropna()
        return labels[~labels.isin(self.labels)]

    def unknown_in_words(self, unknown: pd.Series) -> str:
        return (
            f"Row {unknown.index[0]}, column {self.name!r} holds {unknown.iloc[0]!r}, which is "
            f"none of the model's categories: {listed(list(filter(None, self.labels)))}."
        )

    def is_outside(self, cells: pd.Series) -> NDArray[np.bool_]:
        """Whether each cell is beyond the training range, or in a category without any rows."""
        if self.kind == "number":
            numbers = as_numbers(cells).to_numpy()
            return (numbers < self.low) | (numbers > self.high)
        labels = as_known(cells, self.labels)
        return (labels.notna() & ~labels.isin(self.categories)).to_numpy()


@dataclass(frozen=True)
class Encoding:
    """The input columns in order. The estimator's features are theirs, side by side."""

    columns: tuple[Column, ...]

    @classmethod
    def learn(cls, inputs: pd.DataFrame, categories: Collection[str] = ()) -> Self:
        """Columns of text are categories, and so are those named in `categories`."""
        return cls(
            tuple(
                Column.learn(cells, name in categories or _is_mostly_words(cells))
                for name, cells in inputs.items()
            )
        )

    def pruned(self, X: Any, targets: pd.DataFrame, has_classes: bool) -> Self:
        """This encoding without the indicators of cells that seem to be empty by chance.

        Scattered gaps would double the features, which costs far more accuracy than the gaps do.
        """
        marked = [place for place, column in enumerate(self.columns) if column.has_indicator]
        if not marked:
            return self
        codes = self.codes(X)
        gaps = np.isnan(codes[:, marked])
        columns = [replace(column, has_indicator=False) for column in self.columns]
        kinds = tuple(Column.learn(cells, has_classes) for _, cells in targets.items())
        outcomes = Encoding(kinds).transform(targets.to_numpy())
        scores = _scores(gaps, Encoding(tuple(columns)).expand(codes), outcomes)
        is_kept = (scores > TELLING_SCORE) | (gaps.mean(axis=0) >= COMMON_EMPTY)
        for place in np.compress(is_kept, marked):
            columns[place] = self.columns[place]
        return type(self)(tuple(columns))

    def expecting(self, X: Any) -> Self:
        """This encoding, with the other categories of these rows as `untrained`."""
        columns = []
        for column, cells in self._paired(X):
            new = as_categories(column.unknown(cells)).unique() if column.categories else ()
            columns.append(replace(column, untrained=(*column.untrained, *sorted(new))))
        return type(self)(tuple(columns))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names]

    def select(self, X: Any) -> pd.DataFrame:
        """The input columns in order, from a DataFrame by name or from an array by position."""
        if isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex):
            table = X.rename(columns=str)
            return table[match_columns(self.names, list(table.columns))]
        # As objects, or one column of text would turn every number and NaN into text.
        rows = np.asarray(X, dtype=getattr(X, "dtype", object))
        if rows.ndim != 2 or rows.shape[1] != len(self.columns):
            raise InputError(
                f"The model takes rows of {len(self.columns)} inputs, not the shape {rows.shape}."
            )
        return pd.DataFrame(in_native_order(rows)).set_axis(self.names, axis="columns")

    def transform(self, X: Any, takes_unknown: bool = False) -> Matrix:
        """An unknown category is refused, or with `takes_unknown` is the average category."""
        return self.expand(self.codes(X, takes_unknown))

    def codes(self, X: Any, takes_unknown: bool = False) -> Matrix:
        """One number for each input: quick to shuffle or to search, and then to `expand`."""
        return np.column_stack([each.code(cells, takes_unknown) for each, cells in self._paired(X)])

    def expand(self, codes: Matrix) -> Matrix:
        sources, places, stand_ins = self._layout
        features = codes.take(sources, axis=1)
        gaps = np.isnan(features)
        if (is_flag := places >= 0).any():
            np.equal(features, places, out=features, where=is_flag)
        if gaps.any():
            np.copyto(features, stand_ins, where=gaps)
        return features

    def clipped(self, codes: Matrix) -> Matrix:
        """The codes with each number brought within its training range."""
        return codes.clip(*self._ranges)

    @cached_property
    def _ranges(self) -> Matrix:
        ends = [(0, np.inf) if each.categories else (each.low, each.high) for each in self.columns]
        return np.array(ends, float).T

    @cached_property
    def _layout(self) -> tuple[Indices, Vector, Vector]:
        """For each feature: its column, the code that makes it 1, and its value for NaN.

        A number's own feature has the code -1. Its indicator has one that no number equals.
        """
        sources, places, stand_ins = [], list[float](), []
        for source, column in enumerate(self.columns):
            places += range(len(column.categories)) or [-1] + [np.inf] * column.has_indicator
            stand_ins += column.stand_ins
            sources += [source] * len(column.stand_ins)
        return np.array(sources), np.array(places, float), np.array(stand_ins, float)

    def outside(self, X: Any) -> pd.DataFrame:
        """For each row and input, whether training never reached the value."""
        pairs = self._paired(X)
        marks = {column.name: column.is_outside(cells) for column, cells in pairs}
        return pd.DataFrame(marks, pairs[0][1].index)

    def _paired(self, X: Any) -> list[tuple[Column, pd.Series]]:
        cells = (each for _, each in self.select(X).items())
        return list(zip(self.columns, cells, strict=True))


def _scores(gaps: NDArray[np.bool_], features: Matrix, targets: Matrix) -> Vector:
    """For each column, a z-score of its empty rows' targets, or of their linear residuals."""
    outcomes = _standardised(targets)
    if len(features) > 2 * features.shape[1]:
        inputs = _standardised(features)
        slopes = np.linalg.lstsq(inputs.T @ inputs, inputs.T @ outcomes, rcond=1e-12)[0]
        residuals = outcomes - inputs @ slopes
        outcomes = np.hstack([outcomes, _standardised(residuals)])
    return np.abs(_standardised(gaps.astype(np.float64)).T @ outcomes).max(axis=1) / np.sqrt(
        len(gaps)
    )


def _standardised(values: Matrix) -> Matrix:
    spreads = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)


def _is_mostly_words(cells: pd.Series) -> bool:
    """A few words among numbers are slips, which `as_numbers` names, and not categories."""
    if not is_text(cells):
        return False
    return bool(2 * pd.to_numeric(cells, errors="coerce").count() < as_labels(cells).count())
