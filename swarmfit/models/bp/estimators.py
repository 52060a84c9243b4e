"""The BP estimators: their settings, the scaling of their rows, and their predictions."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from swarmfit.checks import check_numbers, flag, is_auto, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.engine.search import generator
from swarmfit.errors import InputError
from swarmfit.models.base import Learner
from swarmfit.models.bp.blend import can_blend, fit_blend, quick_blend
from swarmfit.models.bp.fitting import Fitted, cross_validated, fit_network
from swarmfit.models.intervals import MOST_REFITTED_ROWS, CalibrationRows
from swarmfit.models.rows import design_effect, independent_repeats, inner_groups, is_truth_table
from swarmfit.models.scaling import Scaling, target_scaling
from swarmfit.models.targets import BETTER, CLEARLY_BETTER, HeldOut, Regressor
from swarmfit.networks.contract import Network, make_network
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.fitness import row_weights
from swarmfit.networks.functions import activation_name, loss_name
from swarmfit.networks.training.samples import TrainingSet

TRUTH_TABLE_REPEATS = 48  # Every fold then trains on every row, and takes none of them for noise.


@lru_cache(maxsize=64)
def fitted_network(
    name: str, inputs: int, hidden: tuple[int, ...], outputs: int, activations: tuple[str, ...]
) -> Network:
    """Remembered, because checking the shape takes longer than predicting a row."""
    return make_network(name, inputs, hidden, outputs, activations[:-1], activations[-1])


class BPModel(Learner):
    def _samples(
        self, X: Matrix, y: Matrix, sample_weight: Any, groups: Any, loss: str
    ) -> TrainingSet:
        weights = row_weights(sample_weight, len(X))
        rows, groups = self._kept_rows(X, y, weights > 0, groups)
        X, y = X[rows], y[rows]
        groups = None if groups is None else inner_groups(X, y, groups)
        samples = TrainingSet.merged(X, y, weights[rows], loss, groups)
        repeats = independent_repeats(samples.X, samples.y, samples.repeats)
        if is_truth_table(samples.X, samples.y):
            return replace(samples, repeats=TRUTH_TABLE_REPEATS * repeats, groups=None)
        if samples.groups is not None:
            repeats = repeats / design_effect(samples.X, samples.y, samples.groups)
        return replace(samples, repeats=repeats)

    def _scale_inputs(self, samples: TrainingSet) -> None:
        """In place, as a table may be large."""
        self.input_scaling_ = Scaling.none(samples.X)
        if flag("scale", self.scale):
            self.input_scaling_ = Scaling.standard(samples.X, samples.weights)
            samples.X[:] = self.input_scaling_.apply(samples.X)

    def _fit(self, samples: TrainingSet, output_activation: str) -> Fitted:
        """`samples` are scaled."""
        rng = generator(self.random_state)
        if can_blend(self, samples, output_activation):
            fitted = fit_blend(self, samples, rng)
        else:
            fitted = fit_network(self, samples, output_activation, rng)
        first, self.blend_ = fitted.members[0], fitted.blend
        self.hidden_, self.activations_ = fitted.network.hidden, fitted.network.activations
        self.n_outputs_, self.weights_ = fitted.network.outputs, fitted.weights
        self.trainer_, self.tried_ = fitted.trainer, fitted.tried
        self.n_members_ = len({id(member) for member in fitted.members})
        self.search_, self.start_ = fitted.search, fitted.start
        self.stop_reason_ = first.monitor.reason
        self.loss_curve_ = np.array(first.monitor.curve)
        self.validation_curve_ = np.array(first.monitor.validation_curve)
        self.n_iter_ = len(self.loss_curve_) - 1
        return fitted

    @property
    def _network(self) -> Network:
        shape = self.n_features_in_, tuple(self.hidden_), self.n_outputs_
        return fitted_network(self.network, *shape, tuple(self.activations_))

    def _network_outputs(self, X: Matrix) -> Matrix:
        scaling = self.input_scaling_
        return predict(self._network, self.weights_, X, scaling.centre, scaling.spread)

    def _migrate(self) -> None:
        super()._migrate()
        self.__dict__.setdefault("blend_", None)

    def _check_learned(self) -> None:
        outputs = whole("n_outputs_", self.n_outputs_)
        self._check_columns(max(outputs, 2) if is_classifier(self) else outputs)
        check_numbers("weights_", self.weights_, (self._network.size,))

    def _raw_layers(self) -> list[Matrix]:
        check_is_fitted(self)
        if not self._network.is_dense:
            raise AttributeError(f"A {self.network!r} network has no coefs_ or intercepts_.")
        first, *_ = layers = self._network.dense_layers(self.weights_.copy())
        first[:-1] /= self.input_scaling_.spread[:, np.newaxis]
        first[-1] -= self.input_scaling_.centre @ first[:-1]
        return layers

    @property
    def coefs_(self) -> list[Matrix]:
        return [layer[:-1] for layer in self._raw_layers()]

    @property
    def intercepts_(self) -> list[Vector]:
        return [layer[-1] for layer in self._raw_layers()]


class BPRegressor(Regressor, BPModel):
    """A BP network for one or several numbers. A swarm finds the weights that training starts from.

    >>> X = np.linspace(-2, 2, 60).reshape(-1, 1)
    >>> model = BPRegressor(hidden=5, random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[1.5]]).round(2)
    array([2.25])

    Parameters
    ----------
    hidden
        The units of the hidden layer, or of each. ``"auto"`` blends networks of several forms
        by cross-validation within the training rows, and merges them into one.
    optimizer
        A registered optimizer, or `None` for plain BP from Nguyen-Widrow weights.
    trainer
        ``"gd"``, ``"gdm"``, ``"gdx"``, ``"rprop"``, ``"lm"``, ``"br"``, ``"lbfgs"``, MATLAB's name
        for one of them, ``"auto"``, or `None` for the swarm alone.
    hybrid
        What the swarm searches: all the ``"initial_weights"``, or the ``"hidden_layer"`` alone,
        with the output layer from least squares.
    network, backend
        Registered names of a network type, and of the kernel that the swarm runs on.
    activation, output_activation
        ``"tanh"``, ``"logistic"``, ``"relu"``, ``"linear"`` or MATLAB's names.
    loss
        ``"mse"``, ``"mae"`` or ``"huber"``.
    target_transform
        ``"log"``, `None`, or ``"auto"``. With ``hidden="auto"`` that takes a log scale for a skewed
        target if it validates better, and keeps a target that was never negative from being so.
    penalty
        The factor of the squared weights, beside the summed loss of the scaled target.
        With ``"auto"``, `br` and `lbfgs` choose it and the other trainers have none.
    pop_size, search_iter, weight_bound
        The swarm's agents, the evaluations that it gets for each, and the largest weight that it
        tries.
    epochs, goal
        Training ends after these epochs, or at this mean loss of the scaled target.
    learning_rate
        For ``"gd"``, ``"gdm"`` and ``"gdx"``. ``"auto"`` is 0.01, or less if that diverges.
    validation_fraction, max_fail
        Training without a penalty holds out this share of the rows, and ends after `max_fail`
        epochs with no better loss on them.
    scale
        Whether to standardise inputs and targets.
    drop_outliers
        Whether to set aside rows that hold a slip, such as 1e6 among values near 1.

    Attributes
    ----------
    coefs_, intercepts_, activations_
        The layers, which give `predict`'s values from raw inputs. Where the targets lie beyond
        the output function's range, one more layer, which is linear, undoes their scaling.
    log_scale_, never_negative_
        What follows the layers: None or the way back from a log scale, and for each target
        whether it is held at 0 or above.
    outliers_
        The numbers of the rows that were set aside.
    hidden_, blend_
        The units of each hidden layer, and each part's share if the network is a blend.
    n_members_, trainer_, tried_
        The plain networks averaged, their trainer, and the candidates tried.
    search_, loss_curve_, validation_curve_, n_iter_, stop_reason_
        The swarm's result and the training of the first member.
    start_
        ``"swarm"`` or ``"random"``. ``trainer="auto"`` starts again from random weights where
        training from the swarm's has stalled.
    """

    def __init__(
        self,
        hidden: Any = "auto",
        *,
        optimizer: str | None = "hho",
        trainer: str | None = "auto",
        hybrid: str = "initial_weights",
        network: str = "mlp",
        activation: Any = "tanh",
        output_activation: str = "linear",
        loss: str = "mse",
        target_transform: str | None = "auto",
        penalty: float | str = "auto",
        pop_size: int = 30,
        search_iter: int = 50,
        weight_bound: float = 1.0,
        epochs: int | str = "auto",
        goal: float = 0.0,
        learning_rate: float | str = "auto",
        validation_fraction: float = 0.15,
        max_fail: int | str = "auto",
        scale: bool = True,
        drop_outliers: bool = True,
        backend: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with one label in `groups` stay on one side of every split that validates."""
        X, y = self._read_numbers(X, y)
        if (loss := loss_name(self.loss)) == "cross_entropy":
            raise InputError(f"The loss {self.loss!r} is for classes. Use BPClassifier, or 'mse'.")
        output = activation_name(self.output_activation)
        with one_blas_thread():
            samples = self._samples(X, y, sample_weight, groups, loss)
            self._scale_inputs(samples)
            is_free = self.scale and is_auto(self.hidden) and output == "linear"
            blends = can_blend(self, samples, output)
            validate = partial(self._validate_on, samples, blends) if loss == "mse" else None
            rule = BETTER if blends else CLEARLY_BETTER
            targets = self._transform_targets(samples.y, samples.weights, is_free, validate, rule)
            samples = replace(samples, y=targets)
            scaling = target_scaling(samples, output) if self.scale else Scaling.none(y)
            samples = replace(samples, y=scaling.apply(targets))
            fitted = self._fit(samples, output)
            self.target_scaling_ = scaling
            if self.log_scale_ is not None:
                logs = scaling.undo(predict(self._network, self.weights_, samples.X))
                self.log_scale_ = self.log_scale_.matched(targets, logs, samples.weights)
        rows, outputs = fitted.out_of_fold or (samples.first(MOST_REFITTED_ROWS), None)
        X, y = self.input_scaling_.undo(rows.X), scaling.undo(rows.y)
        predicted = None if outputs is None else scaling.undo(outputs)
        self._calibrate_later(CalibrationRows(X, y, predicted, rows.weights, rows.groups))
        return self

    def _validate_on(self, samples: TrainingSet, blends: bool, targets: Matrix) -> HeldOut:
        scaling = Scaling.standard(targets, samples.weights)
        samples = replace(samples, y=scaling.apply(targets))
        y, outputs, weights = (quick_blend if blends else cross_validated)(self, samples)
        return HeldOut(scaling.undo(y), scaling.undo(outputs), weights)

    def _outputs(self, X: Matrix) -> Matrix:
        return self.target_scaling_.undo(self._network_outputs(X))

    def _raw_layers(self) -> list[Matrix]:
        layers, scaling = super()._raw_layers(), self.target_scaling_
        output, is_shifted = self.activations_[-1], scaling.centre.any()
        # Scaling passes through a linear output, and stretching through a ReLU.
        passes = output == "linear" or (
            not is_shifted and (output == "relu" or np.all(scaling.spread == 1))
        )
        if not passes:
            layers.append(np.eye(self.n_outputs_ + 1, self.n_outputs_))
        layers[-1] *= scaling.stretch
        layers[-1][-1] += scaling.centre
        return layers


class BPClassifier(ClassifierMixin, BPModel):  # type: ignore[misc]
    """A BP network for two or more classes, trained on the cross-entropy.

    The settings and attributes are `BPRegressor`'s. The layers give logits: one for two classes,
    else one for each.

    Parameters
    ----------
    class_weight
        ``"balanced"``, or a dict from labels to weights.
    """

    def __init__(
        self,
        hidden: Any = "auto",
        *,
        optimizer: str | None = "hho",
        trainer: str | None = "auto",
        hybrid: str = "initial_weights",
        network: str = "mlp",
        activation: Any = "relu",
        class_weight: Any = None,
        penalty: float | str = "auto",
        pop_size: int = 30,
        search_iter: int = 50,
        weight_bound: float = 1.0,
        epochs: int | str = "auto",
        goal: float = 0.0,
        learning_rate: float | str = "auto",
        validation_fraction: float = 0.15,
        max_fail: int | str = "auto",
        scale: bool = True,
        drop_outliers: bool = True,
        backend: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with one label in `groups` stay on one side of every split that validates."""
        X, codes = self._read_labels(X, y)
        y, classes = codes[:, np.newaxis].astype(float), np.arange(len(self.classes_))
        with one_blas_thread():
            samples = self._samples(X, y, sample_weight, groups, "cross_entropy")
            codes = samples.y[:, 0].astype(int)
            factors = self._class_weights(np.bincount(codes, samples.weights, len(classes)))
            shares = (samples.y == (classes[1:] if len(classes) == 2 else classes)).astype(float)
            samples = replace(samples, y=shares, weights=samples.weights * factors[codes])
            samples = samples.take(samples.weights > 0)
            self._scale_inputs(samples)
            self._fit(samples, "linear")
        return self

    def _class_weights(self, totals: Any) -> Vector:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return 1 / np.where(totals > 0, totals, np.inf)
        factors = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        if not (np.all((factors >= 0) & (factors < np.inf)) and factors @ totals > 0):
            raise InputError("class_weight must hold finite weights of 0 or more, not all 0.")
        return factors

    def decision_function(self, X: Any) -> Any:
        logits = self._network_outputs(self._read_inputs(X))
        return logits[:, 0] if self.n_outputs_ == 1 else logits

    def _logits(self, X: Any) -> Matrix:
        logits = self._network_outputs(self._read_inputs(X))
        return np.hstack([0 * logits, logits]) if self.n_outputs_ == 1 else logits

    def predict_proba(self, X: Any) -> Matrix:
        return softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> Any:
        logits = self._logits(X)
        return self.classes_[logits.argmax(axis=1)]
