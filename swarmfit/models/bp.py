"""BP networks whose starting weights a swarm finds."""

from dataclasses import asdict
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmfit.checks import flag, real, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.engine.minimize import minimize
from swarmfit.engine.result import History, Result
from swarmfit.engine.search import generator
from swarmfit.kernels.derivatives import Loss
from swarmfit.kernels.prediction import predict
from swarmfit.models.scaling import Scaling
from swarmfit.networks import levenberg
from swarmfit.networks.design import make_network
from swarmfit.networks.fitness import NetworkFitness
from swarmfit.networks.mlp import MLP
from swarmfit.registry import choose

TRAINERS = {"auto": "br", "lm": "lm", "br": "br", "trainlm": "lm", "trainbr": "br"}


class BPRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A BP network: a swarm finds the starting weights, and Levenberg-Marquardt finishes."""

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
        pop_size: int = 30,
        search_iter: int = 50,
        weight_bound: float = 1.0,
        epochs: int = 1000,
        goal: float = 0.0,
        scale: bool = True,
        backend: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.optimizer = optimizer
        self.trainer = trainer
        self.hybrid = hybrid
        self.network = network
        self.activation = activation
        self.output_activation = output_activation
        self.pop_size = pop_size
        self.search_iter = search_iter
        self.weight_bound = weight_bound
        self.epochs = epochs
        self.goal = goal
        self.scale = scale
        self.backend = backend
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        choose("hybrid", self.hybrid, {"initial_weights": None})
        epochs, goal = whole("epochs", self.epochs, least=0), real("goal", self.goal, least=0)
        self.trainer_ = None if self.trainer is None else choose("trainer", self.trainer, TRAINERS)
        if self.optimizer is None and self.trainer is None:
            raise ValueError("With optimizer=None and trainer=None, nothing trains the network.")
        self.target_names_ = None if names == [None] else [str(name) for name in names]
        self.flat_target_ = y.ndim == 1
        y = np.asarray(y, float).reshape(len(y), -1)
        scale = flag("scale", self.scale)
        self.input_scaling_, self.target_scaling_ = map(
            Scaling.to_range if scale else Scaling.none, (X, y)
        )
        X, y = self.input_scaling_.apply(X), self.target_scaling_.apply(y)
        is_auto = isinstance(self.hidden, str) and self.hidden == "auto"
        hidden = min(max(len(X) // (8 * (X.shape[1] + 1)), 4), 16) if is_auto else self.hidden
        self.network_ = network = make_network(
            self.network, X.shape[1], hidden, y.shape[1], self.activation, self.output_activation
        )
        self.hidden_ = network.hidden
        if self.trainer_ and network.size > levenberg.MOST_WEIGHTS:
            raise ValueError(
                f"This network has {network.size:,} weights, and Levenberg-Marquardt takes at "
                f"most {levenberg.MOST_WEIGHTS:,}. Use fewer hidden units."
            )
        rng = generator(self.random_state)
        self.search_ = None if self.optimizer is None else self._search(X, y, rng)
        weights = self.search_.x if self.search_ else network.initial_weights(rng)
        with one_blas_thread():
            self.weights_, self.loss_curve_ = levenberg.levenberg_marquardt(
                Loss(network, X, y, np.ones(len(X)), "mse", float, 1),
                weights,
                epochs if self.trainer_ else 0,
                goal,
                self.trainer_ == "br",
            )
        self.n_iter_ = len(self.loss_curve_) - 1
        return self

    def _search(self, X: Matrix, y: Matrix, rng: np.random.Generator) -> Result:
        fitness = NetworkFitness(
            X,
            y,
            self.hidden_,
            network=self.network,
            activation=self.activation,
            output_activation=self.output_activation,
            weight_bound=self.weight_bound,
            dtype="float32",
            backend=self.backend,
        )
        assert self.optimizer is not None
        return minimize(
            fitness,
            method=self.optimizer,
            options={"pop_size": self.pop_size},
            max_iter=whole("search_iter", self.search_iter),
            seed=rng,
            _reraise_interrupt=True,
        )

    def predict(self, X: Any) -> Any:
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        scaled = predict(self.network_, self.weights_, self.input_scaling_.apply(X))
        predictions = self.target_scaling_.undo(scaled)
        return predictions[:, 0] if self.flat_target_ else predictions

    def _raw_layers(self) -> list[Matrix]:
        check_is_fitted(self, "weights_")
        if not isinstance(self.network_, MLP):
            raise AttributeError(f"A {self.network!r} network has no coefs_ or intercepts_.")
        layers = self.network_.layers(self.weights_.copy())
        first, last = layers[0], layers[-1]
        first[:-1] /= self.input_scaling_.spread[:, np.newaxis]
        first[-1] -= self.input_scaling_.centre @ first[:-1]
        last *= self.target_scaling_.stretch
        last[-1] += self.target_scaling_.centre
        return layers

    @property
    def coefs_(self) -> list[Matrix]:
        return [layer[:-1] for layer in self._raw_layers()]

    @property
    def intercepts_(self) -> list[Vector]:
        return [layer[-1] for layer in self._raw_layers()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def get_state(self) -> dict[str, Any]:
        check_is_fitted(self, "weights_")
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        learned |= {
            "network_": asdict(self.network_),
            "input_scaling_": asdict(self.input_scaling_),
            "target_scaling_": asdict(self.target_scaling_),
            "search_": self.search_ and asdict(self.search_),
        }
        parameters = self.get_params()
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None  # A generator has moved on since it was used.
        return {"parameters": parameters, "learned": learned}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["parameters"])
        model.__dict__.update(state["learned"])
        shape = state["learned"]["network_"]
        *activation, output_activation = shape["activations"]
        model.network_ = make_network(
            model.network,
            shape["inputs"],
            shape["hidden"],
            shape["outputs"],
            activation,
            output_activation,
        )
        model.input_scaling_ = Scaling(**model.input_scaling_)
        model.target_scaling_ = Scaling(**model.target_scaling_)
        if search := state["learned"]["search_"]:
            model.search_ = Result(**search | {"history": History(**search["history"])})
        return model
