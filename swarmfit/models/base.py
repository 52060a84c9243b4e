"""What swarmfit's estimators share: reading their rows, and being stored."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmfit.checks import flag, whole
from swarmfit.compiled.arrays import Indices, Matrix
from swarmfit.engine.conducting import RERAISING
from swarmfit.engine.minimize import solve
from swarmfit.engine.record import History, Result
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError
from swarmfit.models.rows import group_codes, outlier_rows
from swarmfit.models.scaling import Scaling
from swarmfit.networks.contract import check_class_count

USUAL_AGENTS = 30  # For the budget, where the population is left to the optimizer.


class Model(BaseEstimator):  # type: ignore[misc]
    """An estimator whose parameters, and learned attributes (``name_``), can be stored.

    They may be numbers, text, arrays, containers of those, and the dataclasses in `_records`.
    """

    _records: ClassVar[tuple[type, ...]] = (History, Result, Scaling)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's ``locals()`` unchanged, as scikit-learn's conventions require."""
        self.__dict__.update({name: item for name, item in arguments.items() if item is not self})

    def _read_inputs(self, X: Any) -> Matrix:
        if (rows := self._sound_rows(X)) is not None:
            return rows
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _sound_rows(self, X: Any) -> Matrix | None:
        """`X` if it is plainly valid, else None. scikit-learn's checks cost more than `predict`."""
        if (names := vars(self).get("feature_names_in_")) is not None:
            is_frame = type(X).__name__ == "DataFrame" and hasattr(X, "iloc")
            X = X.to_numpy() if is_frame and X.columns.tolist() == names.tolist() else None
        if type(X) is not np.ndarray or X.dtype != np.float64 or not X.size:
            return None
        is_fitting = X.shape[1:] == (vars(self).get("n_features_in_"),)
        return X if is_fitting and np.isfinite(X).all() else None

    def _read_numbers(self, X: Any, y: Any) -> tuple[Matrix, Matrix]:
        """A regressor's training rows, with the targets as columns."""
        self._note_target_names(y)
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.flat_target_ = y.ndim == 1
        return X, np.asarray(y, float).reshape(len(y), -1)

    def _read_labels(self, X: Any, y: Any) -> tuple[Matrix, Indices]:
        """A classifier's training rows, with each label's place in `classes_`."""
        self._note_target_names(y)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {y[0]!r}; a classifier needs two or more.")
        check_class_count(len(self.classes_))
        return X, codes

    def _note_target_names(self, y: Any) -> None:
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        self.target_names_ = None if names == [None] else [str(name) for name in names]

    def get_state(self) -> dict[str, Any]:
        """Collect what `save` writes to a file.

        Returns
        -------
        dict
            The parameters and the learned attributes, as numbers, text, arrays and containers.
        """
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        if not isinstance(parameters.get("random_state", 0), Integral):
            parameters["random_state"] = None  # A generator's state has changed since the fit.
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"parameters": parameters, "learned": self._flatten(learned)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a fitted model, as `load` does.

        Parameters
        ----------
        state
            What `get_state` returned.

        Returns
        -------
        Self
            The fitted model.
        """
        model = cls._restored(state)
        model._check_learned()
        return model

    def _check_learned(self) -> None:
        """Raise if the learned attributes are inconsistent, so that `load` reports a bad file."""

    def _check_columns(self, outputs: int) -> None:
        """Check the scalings, names and classes. For a classifier, `outputs` counts its classes."""
        inputs = self.n_features_in_
        self.input_scaling_.check("input_scaling_", inputs)
        if hasattr(self, "feature_names_in_") and self.feature_names_in_.shape != (inputs,):
            raise InputError(f"feature_names_in_ must hold {inputs} names")
        if not is_classifier(self):
            self.target_scaling_.check("target_scaling_", outputs)
            flag("flat_target_", self.flat_target_)
        elif self.classes_.shape != (outputs,):
            raise InputError(f"classes_ must hold {outputs} labels")

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["parameters"])
        for name, value in cls._unflatten(state["learned"]).items():
            if not name.endswith("_") or name.startswith("_"):
                raise InputError(f"{name!r} is not a learned attribute")
            setattr(model, name, value)
        return model

    @classmethod
    def _flatten(cls, value: Any) -> Any:
        if isinstance(value, cls._records) and is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": type(value).__name__, "fields": cls._flatten(members)}
        if isinstance(value, dict):
            return {name: cls._flatten(item) for name, item in value.items()}
        return [cls._flatten(item) for item in value] if isinstance(value, list) else value

    @classmethod
    def _unflatten(cls, value: Any) -> Any:
        match value:
            case {"record": name, "fields": members}:
                kinds = {kind.__name__: kind for kind in cls._records}
                return kinds[name](**cls._unflatten(members))
            case dict():
                return {name: cls._unflatten(item) for name, item in value.items()}
            case list():
                return [cls._unflatten(item) for item in value]
        return value


class Learner(Model):
    """A model of a table's rows, which leaves out the rows with gross outliers."""

    def _kept_rows(
        self, X: Matrix, y: Matrix, counted: NDArray[np.bool_], groups: Any
    ) -> tuple[Indices | slice, Indices | None]:
        """Which of the `counted` rows to train on, and the numbers of their groups."""
        self.outliers_ = np.empty(0, np.int64)
        if flag("drop_outliers", self.drop_outliers):
            self.outliers_ = outlier_rows(X, y, counted, is_classifier(self))
        kept = np.setdiff1d(np.flatnonzero(counted), self.outliers_, assume_unique=True)
        rows = slice(None) if len(kept) == len(X) else kept  # A slice makes no copy.
        return rows, None if groups is None else group_codes(groups, len(X))[rows]

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = super()._restored(state)
        model._migrate()
        return model

    def _migrate(self) -> None:
        """Add what a file from 0.1.0 lacks, so that it predicts as it did."""
        self.__dict__.setdefault("outliers_", np.empty(0, np.int64))


def population(optimizer: Any, pop_size: Any) -> dict[str, Any]:
    """``pop_size`` as an option, if the optimizer has that option and its name does not fix it."""
    found = as_optimizer(optimizer)
    unset = {each.name for each in fields(found.options)} - dict(found.presets).keys()
    return {"pop_size": pop_size} if "pop_size" in unset and pop_size is not None else {}


def run_swarm(
    fun: Callable[..., Any],
    bounds: Any,
    optimizer: Any,
    pop_size: Any,
    search_iter: Any,
    rng: np.random.Generator,
    **settings: Any,
) -> Result:
    """`minimize` within a fit, where Ctrl-C must end the fit and not just the search.

    The budget is in evaluations, since an iteration of HHO spends more than one of GWO.
    """
    agents = USUAL_AGENTS if pop_size is None else whole("pop_size", pop_size)
    return solve(
        fun,
        bounds,
        optimizer,
        population(optimizer, pop_size),
        max_evals=agents * whole("search_iter", search_iter),
        seed=rng,
        noisy=False,
        hooks=RERAISING,
        **settings,
    )
