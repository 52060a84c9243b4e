"""The model that `swarmfit fit` saves: an estimator behind the encoding of a table's columns."""

import warnings
from collections.abc import Collection
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from swarmfit.archive import from_record, to_record
from swarmfit.checks import check_level, choose, flag
from swarmfit.compiled.arrays import Matrix, in_native_order
from swarmfit.errors import InputError
from swarmfit.models.intervals import IntervalWarning, interval_table
from swarmfit.tables import Reading, listed, named_rows, positional_name
from swarmfit.workflow.columns import cells
from swarmfit.workflow.columns.added import COMBINATION, FILLED, OUTSIDE
from swarmfit.workflow.columns.encoding import Column, Encoding
from swarmfit.workflow.decision import (
    Decided,
    Decision,
    check_thresholded,
    fitted,
    learn_decision,
)
from swarmfit.workflow.region import Region, sampled_rows
from swarmfit.workflow.relations import find_relations

TAKES_UNKNOWN = {"error": False, "average": True}


class TableModel(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that takes a table as it is, with text categories and empty cells.

    It one-hot encodes the categories, fills in empty cells and passes the result to `estimator`.
    This is the model that `fit_table` returns and ``swarmfit fit`` saves.

    Parameters
    ----------
    estimator
        Any regressor or classifier. Only a registered model can be saved with `save`.
    categories
        The names of columns to treat as categories although they hold numbers.
    handle_unknown
        What to do with a category that no training row had. ``"error"`` refuses it. ``"average"``
        encodes it as the mean of the training rows' categories, which suits cross-validation on a
        table with rare ones.
    threshold
        With two classes, predict the positive one when its probability is at least this.
        ``"f1"``, ``"balanced_accuracy"``, ``"mcc"`` or ``"accuracy"`` tunes the threshold for that
        score, by cross-validation within the training rows.
    positive
        The class that `threshold` refers to; by default the rarer one.
    balanced
        Without a threshold, whether to divide each class's probability by its share of the training
        rows before choosing a class. It is for a classifier that has no class weights of its own.

    Attributes
    ----------
    encoding_
        How the columns are encoded. ``encoding_.columns`` has each input's kind, fill value,
        categories and range.
    estimator_
        The fitted estimator, whose inputs are ``encoding_.feature_names``. Its learned attributes,
        such as ``classes_``, ``coefs_``, ``search_`` and ``loss_curve_``, can also be read from
        this model. Used alone, it does not apply the threshold.
    decision_
        The threshold, as ``decision_.threshold``, and the correction of the probabilities for class
        weights. None if the estimator's own predictions are used unchanged.
    target_names_
        A name for each target.

    Examples
    --------
    >>> table = pd.DataFrame({"Fly Ash": [0, 20, None, 60], "sand": ["fine", "coarse"] * 2})
    >>> model = sf.TableModel(sf.ELMRegressor(random_state=0)).fit(table, [31, 35.5, 33.2, 40.1])
    >>> model.encoding_.feature_names
    ['Fly Ash', 'sand=coarse', 'sand=fine']
    >>> model.predict(pd.DataFrame({"sand": ["fine"], "fly_ash": [30]})).shape
    (1,)
    """

    def __init__(
        self,
        estimator: Any,
        categories: Collection[str] = (),
        handle_unknown: str = "error",
        *,
        threshold: float | str | None = None,
        positive: Any = None,
        balanced: bool = False,
    ) -> None:
        self.estimator = estimator
        self.categories = categories
        self.handle_unknown = handle_unknown
        self.threshold = threshold
        self.positive = positive
        self.balanced = balanced

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the encoding of the columns, and fit a clone of the estimator.

        Parameters
        ----------
        X
            The inputs, as a DataFrame or an array with a row for each sample.
        y
            The target, or a column for each of several targets.
        groups
            A label for each row, such as its subject. Rows with the same label stay together in the
            splits that the estimator makes, if its ``fit`` takes ``groups``.

        Returns
        -------
        TableModel
            This model, fitted.
        """
        inputs, has_classes = _named(X, positional_name), is_classifier(self)
        if has_classes and _is_text(y) and cells.slips(cells.as_labels(pd.Series(y))):
            y = cells.as_categories(pd.Series(y))
        is_single = np.ndim(y) == 1
        targets = _named(y, lambda place: "y" if is_single else f"y{place + 1}")
        if len(targets) != len(inputs):
            raise InputError(f"X has {len(inputs):,} rows, but y has {len(targets):,}.")
        if self.threshold is not None:
            check_thresholded(self.estimator, targets.iloc[:, 0].nunique() * has_classes)
        self.target_names_ = list(targets)
        encoding = Encoding.learn(inputs, self.categories)
        self.encoding_ = encoding.pruned(inputs, targets, has_classes)

        features = self.encoding_.expand(codes := self.encoding_.codes(inputs, self.takes_unknown))
        self.estimator_ = fitted(self.estimator, features, y, groups)
        self.decision_ = learn_decision(
            self.estimator_,
            features,
            y,
            groups,
            threshold=self.threshold,
            positive=self.positive,
            balanced=flag("balanced", self.balanced),
        )

        rows = sampled_rows(len(features))
        amounts = np.empty((len(rows), 0)) if has_classes else targets.iloc[rows].to_numpy(float)
        self._sample = codes[rows], amounts, None if groups is None else np.asarray(groups)[rows]
        self.__dict__.pop("region_", None)
        return self

    @cached_property
    def region_(self) -> Region | None:
        """A summary of where the training rows lie; None for a model that release 0.1.0 saved.

        It holds no rows, only the means, covariances and target ranges of up to 64 clusters. Each
        cluster has at least 6 rows, or all the rows of a smaller table.
        """
        # Computed on first use, as baselines and the models of folds never need it.
        check_is_fitted(self)
        codes, amounts, groups = self.__dict__.pop("_sample")
        region = Region.learn(self.encoding_.expand(codes), amounts, groups)
        return replace(region, relations=find_relations(codes, self.encoding_))

    def __getstate__(self) -> Any:
        if "_sample" in vars(self):
            _ = self.region_  # So that a pickle has the summary, and not the rows.
        return super().__getstate__()

    def expect(self, X: Any) -> Self:
        """Also accept the categories of these rows, such as a rare one that only test rows have.

        Nothing is learned from the rows: each new category is encoded as the average one.

        Parameters
        ----------
        X
            Rows of inputs, as for `predict`.

        Returns
        -------
        TableModel
            This model.
        """
        check_is_fitted(self)
        self.encoding_ = self.encoding_.expecting(X)
        return self

    @property
    def takes_unknown(self) -> bool:
        """Whether a category that no training row had is accepted."""
        return choose("handle_unknown", self.handle_unknown, TAKES_UNKNOWN)

    @property
    def predictor(self) -> Any:
        """The estimator that predicts from encoded features, with any threshold applied."""
        return Decided(self.estimator_, self.decision_) if self.decision_ else self.estimator_

    def predict(self, X: Any) -> Any:
        """Predict the target, or the class, of each row.

        Parameters
        ----------
        X
            A DataFrame, whose columns are matched by name in any order, case or spacing; or an
            array that has the input columns in order.

        Returns
        -------
        ndarray
            A prediction for each row, with a column for each target if there are several.
        """
        features = self._features(X)
        return self.predictor.predict(features)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Matrix:
        """Predict the probability of each class, if the estimator gives probabilities.

        Parameters
        ----------
        X
            Rows of inputs, as for `predict`.

        Returns
        -------
        ndarray
            A row for each sample, and a column for each class in the order of ``classes_``.
        """
        features = self._features(X)
        return self.predictor.predict_proba(features)

    @available_if(lambda self: hasattr(self.estimator, "predict_interval"))  # type: ignore[untyped-decorator]
    def predict_interval(self, X: Any, level: float = 90) -> pd.DataFrame:
        """Predict each row with a prediction interval, if the estimator gives intervals.

        Parameters
        ----------
        X
            Rows of inputs, as for `predict`.
        level
            The percentage of new rows whose target should lie within its interval.

        Returns
        -------
        DataFrame
            ``prediction``, ``lower`` and ``upper``, with the index of `X` if that is a DataFrame.
            With several targets each has these three columns, named as in ``lower_strength``.
        """
        features = self._features(X)
        found = self.estimator_.predict_interval(features, level=level).to_numpy()
        return interval_table(X, found[:, ::3], found[:, 1::3], found[:, 2::3], self.target_names_)

    def score(self, X: Any, y: Any) -> float:
        """Score the predictions for these rows.

        Parameters
        ----------
        X
            Rows of inputs, as for `predict`.
        y
            The true targets.

        Returns
        -------
        float
            The accuracy of a classifier, or the R² of a regressor.
        """
        from sklearn.metrics import accuracy_score, r2_score  # Predicting need not wait for these.

        predicted = self.predict(X)
        if not is_classifier(self):
            return float(r2_score(y, predicted))
        if _is_text(y):
            predicted = cells.as_labels(pd.Series(predicted))
            y = cells.as_known(pd.Series(y), cells.as_labels(pd.Series(self.classes_)))
        return float(accuracy_score(y, predicted))

    def _features(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self.encoding_.transform(X, self.takes_unknown)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the input columns."""
        return np.array(self.encoding_.names, dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of input columns, before encoding."""
        return len(self.encoding_.columns)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags = get_tags(self.estimator)
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def get_state(self) -> dict[str, Any]:
        """Return the fitted model as plain values and arrays, for `save`."""
        check_is_fitted(self)
        return {
            "columns": [asdict(column) for column in self.encoding_.columns],
            "categories": list(self.categories),
            "handle_unknown": self.handle_unknown,
            "decision": self.decision_ and asdict(self.decision_),
            "region": self.region_ and asdict(self.region_),
            "targets": self.target_names_,
            **to_record(self.estimator_),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Return the model that `get_state` described in `state`, for `load`."""
        estimator = from_record(state)
        model = cls(
            clone(estimator), tuple(state["categories"]), state.get("handle_unknown", "error")
        )
        model.encoding_ = Encoding(tuple(map(_stored_column, state["columns"])))
        model.estimator_, model.target_names_ = estimator, list(state["targets"])
        model.decision_ = None
        if state.get("decision"):
            model.decision_ = decision = Decision.from_state(state["decision"], estimator)
            model.set_params(**decision.settings(estimator))
        region = state.get("region")
        model.region_ = Region.from_state(region, model.n_features_in_) if region else None
        # If the stored columns do not match the estimator, fail now, while the error can name the
        # file.
        columns = model.encoding_.columns
        rows = [[column.typical for column in columns], [None] * len(columns)]
        model.encoding_.outside(rows)
        if (features := model._features(rows)).shape[1] != estimator.n_features_in_:
            raise InputError("its columns are not the inputs of its estimator")
        if model.region_:
            model.region_.mixture.distances(features)
        return model


def _stored_column(fields: dict[str, Any]) -> Column:
    """Release 0.1.0 kept no shares, so its average category weighs all alike."""
    column = Column(**fields)
    even = tuple(1 / len(column.categories) for _ in column.categories)
    return replace(column, shares=column.shares or even)


def _is_text(y: Any) -> bool:
    return np.ndim(y) == 1 and pd.api.types.infer_dtype(np.asarray(y, object)) == "string"


def _named(values: Any, name_at: Any) -> pd.DataFrame:
    """The values as a DataFrame whose columns have names, made up if need be."""
    table = pd.DataFrame(in_native_order(values))
    return table.rename(columns=name_at if isinstance(table.columns, pd.RangeIndex) else str)


def prediction_columns(predicted: pd.DataFrame, chances: pd.DataFrame | None) -> pd.DataFrame:
    """Predictions by target and probabilities by class, under the names that files give them."""
    named = predicted.add_prefix("predicted_")
    return named if chances is None else named.join(chances.add_prefix("probability_"))


def check_intervals(model: Any, level: float) -> float:
    """The level, if the model is of a kind that has intervals."""
    if is_classifier(model):
        raise InputError("--level is for regression. A classifier gives probabilities instead.")
    if not hasattr(model, "predict_interval"):
        name = type(getattr(model, "estimator", model)).__name__
        raise InputError(f"{name} gives no intervals. Leave out --level, or choose another model.")
    return check_level(level)


def interval_columns(model: Any, inputs: Any, level: float) -> tuple[pd.DataFrame, list[str]]:
    """Each target's ``lower`` and ``upper``, and the model's warnings about them as notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", IntervalWarning)
        found = model.predict_interval(inputs, level=level)
    notes = [str(each.message) for each in caught if each.category is IntervalWarning]
    return found.iloc[:, np.arange(found.shape[1]) % 3 > 0], notes


def predict_table(
    model: Any, reading: Reading, level: float | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """`predict_rows` for a file, which must give something to predict from."""
    if hasattr(model, "past_") or hasattr(model, "forecasters_"):
        raise InputError(
            "This model is a forecaster, and cannot predict a table's rows. Run swarmfit "
            "forecast on the table, or in Python call swarmfit.load(path).predict(horizon)."
        )
    level = None if level is None else check_intervals(model, level)
    table = reading.table.copy(deep=False)
    numeric = cells.match_columns(_input_names(model), list(table))
    if isinstance(model, TableModel):
        for column, name in zip(model.encoding_.columns, list(numeric), strict=True):
            if column.kind == "category":
                table[name] = cells.labels_as_typed(reading, name, column.labels)
                numeric.remove(name)
    for name in numeric:
        if name in reading.strays:
            raise InputError(reading.strays[name])
    added, notes = predict_rows(model, table, level)
    if added.empty:
        raise InputError("No row has a value for any of the model's inputs. Fill them in.")
    if added.iloc[:, 0].isna().all():
        raise InputError(" ".join(["No row can be predicted.", *notes]))
    return added, notes


def predict_rows(
    model: Any, table: pd.DataFrame, level: float | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The columns to add to the table, and notes on its inputs.

    They are ``predicted_<target>``, ``probability_<class>`` and, for a `TableModel`,
    ``outside_training_range``, which names the inputs whose values training never reached, or says
    that their combination resembles no training row. If any input is empty, ``filled_inputs`` names
    those. A row with an unknown category has no prediction, unless the model takes such.
    With a `level`, the predictions are followed by their `interval_columns`.
    """
    is_named, wanted = hasattr(model, "feature_names_in_"), _input_names(model)
    found = cells.match_columns(wanted, list(table.columns))
    notes = []
    if found != wanted and (cells.is_nameless(found) or cells.is_nameless(wanted)):
        notes.append(f"With no names to match, the columns are taken as {listed(wanted)}.")
    inputs = table[found].set_axis(wanted, axis="columns")
    if not isinstance(model, TableModel):
        numbers = inputs.apply(_complete_numbers)
        rows = numbers if is_named else numbers.to_numpy()
        targets = getattr(model, "target_names_", None)
        added, doubts = _predictions(model, rows, table.index, targets, level)
        return added, notes + doubts

    if (is_blank := inputs.isna().all(axis="columns")).any():
        notes.append(
            f"Not predicted, because all inputs are empty: {named_rows(table.index[is_blank])}."
        )
        inputs = inputs[~is_blank]
    if inputs.empty:
        return pd.DataFrame(index=table.index), notes
    encoding = model.encoding_
    outside, gaps = encoding.outside(inputs), inputs.isna()
    is_known, refusals = _known_rows(model, inputs, outside)
    notes += refusals
    features = encoding.expand(codes := encoding.codes(inputs, takes_unknown=True))
    added, doubts = _predictions(
        model.predictor, features, inputs.index, model.target_names_, level
    )
    notes += doubts
    added = with_gaps(added)[is_known].reindex(inputs.index)
    added[OUTSIDE] = _names_by_row(outside)
    if (beyond := outside[is_known]).any(axis=None):
        notes.append(
            f"Less reliable, because values lie outside the training range in {_places(beyond)}."
        )
    guessed = gaps.loc[:, [not column.learned_empty for column in encoding.columns]]
    is_marked = outside.to_numpy().any(axis=1) | guessed.to_numpy(bool).any(axis=1)
    if (is_odd := _is_odd(model, codes, features) & ~is_marked).any():
        added.loc[is_odd, OUTSIDE] = COMBINATION
        odd = named_rows(inputs.index[is_odd])
        notes.append(f"Less reliable, because no training row combines such inputs: {odd}.")
    if gaps.any(axis=None):
        added[FILLED] = _names_by_row(gaps)
    if (guessed := guessed[is_known]).any(axis=None):
        notes.append(
            f"Less reliable, because typical values were filled in for {_places(guessed)}."
        )
    return added.reindex(table.index), notes


def _input_names(model: Any) -> list[str]:
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    return [positional_name(position) for position in range(model.n_features_in_)]


def _is_odd(model: TableModel, codes: Matrix, features: Matrix) -> NDArray[np.bool_]:
    """Whether each row resembles no training rows, for another reason than an empty number."""
    if model.region_ is None:
        return np.zeros(len(codes), bool)
    is_odd = ~model.region_.holds(features)
    medians = [each.fill if each.has_indicator else np.nan for each in model.encoding_.columns]
    filled = np.where(np.isnan(codes[is_odd]), np.array(medians, float), codes[is_odd])
    is_odd[is_odd] = ~model.region_.holds(model.encoding_.expand(filled))
    return is_odd


def _known_rows(
    model: TableModel, inputs: pd.DataFrame, outside: pd.DataFrame
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which rows the model accepts, and a note for each column that has unknown categories."""
    is_known, notes = np.ones(len(inputs), bool), []
    for column in () if model.takes_unknown else model.encoding_.columns:
        name = column.name
        if column.categories and len(unknown := column.unknown(inputs.loc[outside[name], name])):
            is_known &= ~inputs.index.isin(unknown.index)
            notes.append(
                f"Not predicted, because of an unknown category: {named_rows(unknown.index)}. "
                f"{column.unknown_in_words(unknown)} Correct it, or run swarmfit predict with "
                "--handle-unknown average to predict for an average category."
            )
    return is_known, notes


def _names_by_row(marks: pd.DataFrame) -> NDArray[np.object_]:
    """Rows share few patterns of marks, and each pattern is put into words once."""
    names, marked = marks.columns.to_numpy(), marks.to_numpy()
    packed = np.ascontiguousarray(np.packbits(marked, axis=1))
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    rows = np.flatnonzero(marked.any(axis=1))
    _, firsts, places = np.unique(patterns[rows], return_index=True, return_inverse=True)
    texts = np.full(len(marks), "", object)
    texts[rows] = np.array(["; ".join(names[row]) for row in marked[rows[firsts]]], object)[places]
    return texts


def _places(marks: pd.DataFrame) -> str:
    rows = marks.index[marks.any(axis="columns")]
    return f"{listed(marks.columns[marks.any()])}: {named_rows(rows)}"


def _complete_numbers(column: pd.Series) -> pd.Series:
    if len(empty := column.index[column.isna()]):
        raise InputError(
            f"Row {empty[0]}, column {column.name!r} has no value, and this model cannot fill "
            "one in. Put a number there, or use a model from swarmfit fit."
        )
    return cells.as_numbers(column)


def _predictions(
    model: Any, inputs: Any, index: pd.Index, targets: list[str] | None, level: float | None
) -> tuple[pd.DataFrame, list[str]]:
    predicted, chances = pd.DataFrame(model.predict(inputs), index), None
    outputs = predicted.shape[1]
    predicted.columns = targets or (
        ["y"] if outputs == 1 else [f"y{number}" for number in range(1, outputs + 1)]
    )
    if hasattr(model, "predict_proba"):
        chances = pd.DataFrame(model.predict_proba(inputs), index, model.classes_)
    added = prediction_columns(predicted, chances)
    if level is None:
        return added, []
    bounds, notes = interval_columns(model, inputs, level)
    return pd.concat([added, bounds.set_axis(index)], axis="columns"), notes


def with_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """The table in types that take empty cells without turning the class 2 into 2.0."""
    return table.astype(dict.fromkeys(table.select_dtypes("integer"), object))


def joined(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The table with `added`'s columns last. A name already taken gets a number."""
    names = list(table.columns)
    for name in added:
        free, number = name, 1
        while free in names:
            number += 1
            free = f"{name}_{number}"
        names.append(free)
    return pd.concat([table, added], axis="columns").set_axis(names, axis="columns")
