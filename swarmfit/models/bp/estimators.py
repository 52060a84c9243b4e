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
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.intervals import MOST_REFITTED_ROWS, CalibrationRows
from swarmfit.models.rows import design_effect, independent_repeats, inner_groups, is_truth_table
from swarmfit.models.scaling import Scaling, target_scaling
from swarmfit.models.targets import BETTER, CLEARLY_BETTER, HeldOut, Regressor
from swarmfit.networks.contract import Network, make_network
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.fitness import row_weights
from swarmfit.networks.functions import activation_name, loss_name
from swarmfit.networks.training.samples import TrainingSet

TRUTH_TABLE_REPEATS = 48  # So that every fold trains on every row, and none is treated as noise.

PARAMETERS = """
hidden
    The number of hidden units, or a tuple with a number for each hidden layer. ``"auto"`` trains
    networks of several forms, blends them by cross-validation on the training rows, and merges
    them into one network.
optimizer
    The name of the optimizer that searches for the starting weights, such as ``"hho"``,
    ``"gwo"``, ``"pso"`` or ``"ga"``. None gives plain BP from Nguyen-Widrow weights.
trainer
    The gradient method that follows the swarm: ``"gd"``, ``"gdm"``, ``"gdx"``, ``"rprop"``,
    ``"lm"``, ``"br"``, ``"lbfgs"``, or MATLAB's name for one of them. ``"auto"`` chooses by the
    task and the network's size. With None, the swarm alone trains the network.
hybrid
    What the swarm searches. ``"initial_weights"`` is every weight. ``"hidden_layer"`` is the
    hidden weights only, and least squares gives the output layer.
network
    The name of a registered network type.
activation
    The hidden units' function: ``"tanh"``, ``"logistic"``, ``"relu"`` or ``"linear"``, or
    MATLAB's ``"tansig"``, ``"logsig"``, ``"poslin"`` or ``"purelin"``. Give one name, or one for
    each hidden layer.
penalty
    The L2 penalty: training minimizes the summed loss (of the scaled target, in regression) plus
    `penalty` times the sum of the squared weights. The output's biases are not penalised. With
    ``"auto"``, ``"br"`` and ``"lbfgs"`` choose the penalty, and the other trainers use none.
pop_size
    The number of agents in the swarm.
search_iter
    The swarm's budget is ``pop_size * search_iter`` evaluations.
weight_bound
    The swarm searches weights from ``-weight_bound`` to ``weight_bound``.
epochs
    The most epochs of training. ``"auto"`` is 1,000, except that with ``hidden="auto"`` it is 70
    for ``"br"``, 100 for ``"lm"`` and 400 for ``"lbfgs"``.
goal
    Training stops when the mean loss falls to this value. In regression, that is the loss of the
    scaled target.
learning_rate
    The step size of ``"gd"``, ``"gdm"`` and ``"gdx"``. ``"auto"`` is 0.01, or less if training
    diverges. If it diverges at a rate that you give, `fit` raises an error.
validation_fraction
    The fraction of the rows, up to 0.5, that is held out for early stopping. Only training
    without a penalty stops early.
max_fail
    Early stopping ends training after this many epochs without a lower validation loss, and
    keeps the best epoch's weights. ``"auto"`` is 6 for ``"lm"``, and otherwise 50.
scale
    Whether to standardise the inputs, and a regressor's targets, using the training rows.
$drop_outliers
backend
    The name of the registered back end that evaluates the swarm's networks.
random_state
    A seed or a NumPy Generator. On one machine, a seed gives the same model whatever the number
    of threads or the order of the rows.
"""
ATTRIBUTES = """
coefs_, intercepts_, activations_
    Each layer's weights, biases and function. The scaling is folded into them, so they apply to
    unscaled inputs.
hidden_
    The number of units in each hidden layer.
blend_
    Each part's share of the blend, or None if the network is not a blend.
n_members_, trainer_
    The number of plain networks that were averaged, and the name of their trainer.
tried_
    For each candidate that was cross-validated: its settings, its validation loss, and how many
    of the averaged networks use it.
search_
    The `Result` of the first network's swarm, or None if there was no swarm.
start_
    Where training started: ``"swarm"`` or ``"random"``. With ``trainer="auto"``, training starts
    again from random weights if it stalls after the swarm.
loss_curve_, validation_curve_
    The first network's training and validation loss, at the start and after each epoch.
n_iter_, stop_reason_
    How many epochs the first network was trained for, and why its training stopped.
$input_attributes
"""
SAMPLE_WEIGHT = """
sample_weight
    A weight for each row. Whole numbers up to 10 count as repeats of the rows. Other weights
    only set the rows' relative importance.
"""


@lru_cache(maxsize=64)
def fitted_network(
    name: str, inputs: int, hidden: tuple[int, ...], outputs: int, activations: tuple[str, ...]
) -> Network:
    """Cached, because checking the shape takes longer than predicting a row."""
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
        """Each layer's weights, of shape ``(inputs, units)``, for unscaled inputs."""
        return [layer[:-1] for layer in self._raw_layers()]

    @property
    def intercepts_(self) -> list[Vector]:
        """Each layer's biases, for unscaled inputs."""
        return [layer[-1] for layer in self._raw_layers()]


@fill_docstring(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BPRegressor(Regressor, BPModel):
    """A back-propagation (BP) network that predicts one or several numeric targets.

    A swarm finds the starting weights, and a gradient method trains the network from there.

    Parameters
    ----------
    $parameters
    output_activation
        The output layer's function. It takes the same names as `activation`.
    loss
        ``"mse"``, ``"mae"``, ``"huber"``, or the name of a plugin's loss.
    $target_transform
        ``"auto"`` acts only with ``hidden="auto"``, a linear output and ``scale=True``.

    Attributes
    ----------
    $attributes
    $regressor_attributes

    Examples
    --------
    >>> X = np.linspace(-2, 2, 60).reshape(-1, 1)
    >>> model = sf.BPRegressor(hidden=5, random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[1.0]]).round(1)
    array([1.])
    >>> [layer.shape for layer in model.coefs_]
    [(1, 5), (5, 1)]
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

    @fill_docstring(sample_weight=SAMPLE_WEIGHT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X
            The inputs: finite numbers, with one sample in each row.
        y
            The targets: a value for each row, or a column for each of several targets.
        $sample_weight
        $groups

        Returns
        -------
        self
            The fitted model.
        """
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
        # A linear output layer can absorb any scaling, and a ReLU one can absorb a pure stretch.
        passes = output == "linear" or (
            not is_shifted and (output == "relu" or np.all(scaling.spread == 1))
        )
        if not passes:
            layers.append(np.eye(self.n_outputs_ + 1, self.n_outputs_))
        layers[-1] *= scaling.stretch
        layers[-1][-1] += scaling.centre
        return layers


@fill_docstring(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BPClassifier(ClassifierMixin, BPModel):  # type: ignore[misc]
    """A back-propagation (BP) network for two or more classes, trained on the cross-entropy.

    A swarm finds the starting weights, and a gradient method trains the network from there. The
    last layer gives logits: one for two classes, and otherwise one for each class.

    Parameters
    ----------
    $parameters
    class_weight
        ``"balanced"`` gives every class the same total weight. A dict maps labels to weights.

    Attributes
    ----------
    $attributes
    $classifier_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = sf.BPClassifier(hidden=5, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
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

    @fill_docstring(sample_weight=SAMPLE_WEIGHT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X
            The inputs: finite numbers, with one sample in each row.
        y
            The class label of each row.
        $sample_weight
        $groups

        Returns
        -------
        self
            The fitted model.
        """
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

    @fill_docstring()
    def decision_function(self, X: Any) -> Any:
        """Compute the network's logits.

        $rows

        Returns
        -------
        ndarray
            A column for each of `classes_`. With two classes, one value for each row, which is
            positive where the second class is predicted.
        """
        logits = self._network_outputs(self._read_inputs(X))
        return logits[:, 0] if self.n_outputs_ == 1 else logits

    def _logits(self, X: Any) -> Matrix:
        logits = self._network_outputs(self._read_inputs(X))
        return np.hstack([0 * logits, logits]) if self.n_outputs_ == 1 else logits

    @fill_docstring()
    def predict_proba(self, X: Any) -> Matrix:
        """Predict the probability of each class.

        $rows

        Returns
        -------
        ndarray
            A row for each sample and a column for each of `classes_`. Each row adds up to 1.
        """
        return softmax(self._logits(X), axis=1)

    @fill_docstring()
    def predict(self, X: Any) -> Any:
        """Predict the class of each row.

        $rows

        Returns
        -------
        ndarray
            For each row, the most probable of `classes_`.
        """
        logits = self._logits(X)
        return self.classes_[logits.argmax(axis=1)]
