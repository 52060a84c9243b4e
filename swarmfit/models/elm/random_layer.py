"""The extreme learning machine.

Huang, Zhu and Siew (2006), "Extreme learning machine: theory and applications". Departures: the
output weights have a ridge penalty, each unit is centred on a training row, the size of the
random weights is tuned, and ``scale=True`` adds an output bias.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.utils.validation import check_is_fitted

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.threads import available_threads, one_blas_thread
from swarmfit.errors import InputError
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.elm.base import RIDGE_PARAMETERS, Machine, MachineClassifier, MachineRegressor
from swarmfit.models.elm.ridge import (
    LeftOut,
    PenaltyTrial,
    RidgeRows,
    Spectrum,
    narrowed,
    solve_features,
)
from swarmfit.models.elm.tuning import Tuner, half_octaves, is_auto, total_variance
from swarmfit.networks.contract import hidden_sizes
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.functions import activation_name
from swarmfit.networks.mlp import MLP

MOST_TUNING_ROWS = 5000
MOST_UNITS = 10_000
UNITS_PER_ROW = 2
AUTO_UNITS = 200, 1000
AUTO_SWARM_UNITS = 200  # Each of a swarm's evaluations is a whole fit.

PARAMETERS = """
hidden
    The number of hidden units, up to 10,000. ``"auto"`` is twice the number of rows, but at least
    200 and at most 1,000. With an `optimizer`, it is 200.
activation
    The hidden units' function: ``"logistic"``, ``"tanh"``, ``"relu"``, ``"linear"``, or MATLAB's
    name for one of them.
optimizer
    The name of an optimizer, such as ``"hho"``, that searches the hidden weights and biases,
    starting from the random ones. With None they stay random.
"""
ATTRIBUTES = """
coefs_, intercepts_
    The weights and biases of the two layers. The scaling is folded into them, so they apply to
    unscaled inputs.
hidden_, activation_, C_
    The values that were used. `hidden_` is a tuple of one number.
search_
    The swarm's `Result`, or None if there was no swarm.
$input_attributes
"""


def draw_layer(X: Matrix, units: int, rng: Generator) -> Matrix:
    """Weights, with the biases as the last row. Each unit's sum is zero near one of the rows."""
    weights = rng.uniform(-1, 1, (X.shape[1], units)) * np.sqrt(3 / total_variance(X))
    through_rows = -np.einsum("ij,ji->i", X[rng.integers(len(X), size=units)], weights)
    return np.vstack([weights, through_rows + rng.uniform(-1, 1, units)])


class RandomLayerMachine(Machine):
    def __init__(
        self,
        hidden: Any = "auto",
        *,
        activation: str = "logistic",
        C: Any = "auto",
        optimizer: str | None = None,
        pop_size: int = 10,
        search_iter: int = 10,
        scale: bool = True,
        drop_outliers: bool = True,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    @property
    def _is_free(self) -> bool:
        return bool(self.scale) and is_auto(self.hidden)

    def _train(self, rows: RidgeRows, C: float | None, rng: Generator) -> LeftOut:
        X, targets, groups = rows
        self.activation_ = activation_name(self.activation)
        self.hidden_ = (self._unit_count(len(X)),)
        sample = rng.permutation(len(X))[:MOST_TUNING_ROWS]
        with one_blas_thread():
            self._choose_layer(rows.take(sample), C, rng)
        self.output_weights_, self.bias_, left_out = solve_features(
            partial(self._activate, self.layer_), X, targets, self.C_, self.scale, groups
        )
        return left_out

    def _unit_count(self, rows: int) -> int:
        if is_auto(self.hidden):
            units = int(np.clip(UNITS_PER_ROW * rows, *AUTO_UNITS))
            return units if self.optimizer is None else AUTO_SWARM_UNITS
        sizes = hidden_sizes(self.hidden, MOST_UNITS)
        if len(sizes) != 1:
            raise InputError(f"An ELM has one hidden layer; hidden cannot be {self.hidden!r}.")
        return sizes[0]

    def _choose_layer(self, rows: RidgeRows, C: float | None, rng: Generator) -> None:
        def matrix(settings: tuple[float, ...], X: Matrix) -> Matrix:
            return narrowed(self._activate(drawn / settings[0], X))

        def trial(layer: Matrix) -> PenaltyTrial:
            spectrum = Spectrum.of(narrowed(self._activate(layer, rows.X)))
            return spectrum.best_trial(rows.targets, C, self.scale, rows.groups)

        drawn, axes = draw_layer(rows.X, self._width, rng), [half_octaves(0.5, 6).tolist()]
        tuner = Tuner(matrix, axes, rows, C, self.scale, available_threads())
        (shrink,), _, self.C_, self.search_ = tuner.tune(len(rows.X))
        self.layer_ = drawn / shrink
        if swarm := self._swarm(rng):
            reach = np.repeat(abs(self.layer_).max(axis=1), self._width)
            self.search_ = swarm(
                lambda point: trial(point.reshape(drawn.shape)).error,
                np.column_stack([-reach, reach]),
                x0=self.layer_.ravel(),
            )
            self.layer_ = self.search_.x.reshape(drawn.shape)
            self.C_ = trial(self.layer_).C

    def _activate(self, layer: Matrix, X: Matrix) -> Matrix:
        return predict(MLP(X.shape[1], (), self._width, (self.activation_,)), layer.ravel(), X)

    def _scaled_outputs(self, X: Matrix) -> Matrix:
        network = MLP(X.shape[1], (self._width,), len(self.bias_), (self.activation_, "linear"))
        weights = np.concatenate([self.layer_, self.output_weights_, self.bias_], axis=None)
        return predict(network, weights, X)

    @property
    def _width(self) -> int:
        return self.hidden_[0]

    @property
    def coefs_(self) -> list[Matrix]:
        """Each layer's weights, of shape ``(inputs, units)``, for unscaled inputs."""
        check_is_fitted(self)
        return [
            self.layer_[:-1] / self.input_scaling_.spread[:, np.newaxis],
            self.output_weights_ * self.target_scaling_.stretch,
        ]

    @property
    def intercepts_(self) -> list[Vector]:
        """Each layer's biases, for unscaled inputs."""
        weights = self.coefs_[0]
        return [
            self.layer_[-1] - self.input_scaling_.centre @ weights,
            self.target_scaling_.undo(self.bias_),
        ]


@fill_docstring(parameters=PARAMETERS, ridge=RIDGE_PARAMETERS, attributes=ATTRIBUTES)
class ELMRegressor(MachineRegressor, RandomLayerMachine):
    """An extreme learning machine (ELM) for one or several numeric targets.

    The hidden layer is random, and ridge regression gives the output weights.

    Parameters
    ----------
    $parameters
    $ridge
    $target_transform
        ``"auto"`` acts only with ``hidden="auto"`` and ``scale=True``.

    Attributes
    ----------
    $attributes
    $regressor_attributes

    Examples
    --------
    >>> X = np.linspace(-2, 2, 60).reshape(-1, 1)
    >>> model = sf.ELMRegressor(hidden=20, random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        hidden: Any = "auto",
        *,
        activation: str = "logistic",
        C: Any = "auto",
        optimizer: str | None = None,
        pop_size: int = 10,
        search_iter: int = 10,
        scale: bool = True,
        drop_outliers: bool = True,
        target_transform: str | None = "auto",
        random_state: Any = None,
    ) -> None:
        self._store(locals())


@fill_docstring(parameters=PARAMETERS, ridge=RIDGE_PARAMETERS, attributes=ATTRIBUTES)
class ELMClassifier(MachineClassifier, RandomLayerMachine):
    """An extreme learning machine (ELM) for two or more classes.

    The hidden layer is random. Ridge regression fits an output for each class, to +1 in the rows
    of that class and -1 in the others.

    Parameters
    ----------
    $parameters
    $ridge

    Attributes
    ----------
    $attributes
    $classifier_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = sf.ELMClassifier(hidden=20, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """
