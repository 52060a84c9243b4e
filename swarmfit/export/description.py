"""The one description of a network from which every form is written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError, InputTypeError
from swarmfit.models.bp.estimators import BPModel
from swarmfit.models.elm.random_layer import RandomLayerMachine
from swarmfit.models.targets import Regressor
from swarmfit.registry import registry
from swarmfit.workflow import Column, Encoding, TableModel
from swarmfit.workflow.columns.cells import aliases
from swarmfit.workflow.decision import Decision


@dataclass(frozen=True, eq=False)
class Layer:
    """``activation(x @ weights + biases)``, with the scaling of inputs and targets folded in."""

    weights: Matrix
    biases: Vector
    activation: str

    def formula(self, form: str, own: Mapping[str, str], sums: str) -> str:
        """The activation of `sums` in one form of export. `own` has the built-in ones."""
        if self.activation in own:
            return own[self.activation].replace("{x}", sums)
        entry = registry().entries["activation"].get(self.activation)
        if not entry or form not in (formulas := entry.load().formulas):
            raise InputError(
                f"The activation {self.activation!r} has no formula for a {form} file. Export to "
                ".json, or keep this model as a .swarmfit file."
            )
        return formulas[form].replace("{x}", f"({sums})")


@dataclass(frozen=True, eq=False)
class Description:
    """Inputs become features, and the layers turn those into a value for each target or class.

    Attributes
    ----------
    inputs
        Where the model has no rule for an empty cell, `fill` is None and the range is unknown.
    takes_unknown
        Whether an unknown category is the average one. Otherwise it is an error.
    classes
        Empty for a regressor. The class with the first highest value is predicted, and the softmax
        of the values gives the probabilities.
    calibration
        An ELM's sharpness and power, which turn its values into those that the softmax takes.
    decision
        If there is one, its offsets are added before the softmax, and the predicted class has the
        highest probability times its weight.
    is_flat
        Whether `predict` gives a vector and not a column for each target.
    """

    name: str
    inputs: tuple[Column, ...]
    takes_unknown: bool
    layers: tuple[Layer, ...]
    targets: tuple[str, ...]
    classes: tuple[Any, ...]
    calibration: tuple[float, ...]
    decision: Decision | None
    is_flat: bool

    @property
    def features(self) -> list[str]:
        return Encoding(self.inputs).feature_names

    @property
    def summary(self) -> str:
        """Free of the user's words, and so safe in a comment."""
        sizes = [len(self.features), *(len(layer.biases) for layer in self.layers)]
        threshold = self.decision and self.decision.threshold
        rule = f", threshold {threshold:g}" if threshold else ""
        return f"{self.name}, {'-'.join(map(str, sizes))}{rule}"


def places_of(column: Column) -> tuple[dict[str, int], dict[str, int]]:
    """The place in `categories` of each text that a cell may hold, and of each folded text.

    An empty cell's text is "". The place after the last stands for the average category.
    """
    average = len(column.categories)
    exact = {label: min(place, average) for place, label in enumerate(column.labels)}
    exact[""] = average if column.fill is None else exact[str(column.fill)]
    return exact, {text: exact[label] for text, label in aliases(column.labels).items()}


def describe(model: Any) -> Description:
    network = model
    if isinstance(model, TableModel):
        check_is_fitted(model)
        network = model.estimator_
    layers = _layers(network)
    classes = tuple(network.classes_.tolist()) if is_classifier(network) else ()
    outputs = 1 if classes else len(layers[-1].biases)
    if classes and len(layers[-1].biases) == 1:
        # Of two classes, BP scores only the second; the first's score is zero.
        last = layers[-1]
        weights = np.pad(last.weights, [(0, 0), (1, 0)])
        layers[-1] = replace(last, weights=weights, biases=np.pad(last.biases, (1, 0)))
    return Description(
        name="BP network" if isinstance(network, BPModel) else "ELM",
        inputs=model.encoding_.columns if model is not network else _number_columns(model),
        takes_unknown=model is not network and model.takes_unknown,
        layers=tuple(layers),
        targets=tuple(model.target_names_ or (["y"] if outputs == 1 else _numbered("y", outputs))),
        classes=classes,
        calibration=tuple(map(float, getattr(network, "calibration_", ()))),
        decision=model.decision_ if model is not network else None,
        is_flat=bool(getattr(network, "flat_target_", True)),
    )


def _layers(model: Any) -> list[Layer]:
    if not isinstance(model, BPModel | RandomLayerMachine):
        raise InputTypeError(
            f"A {type(model).__name__} cannot be exported: only BP networks (MLPs) and ELMs can. "
            "Fit one of those, or keep this model as a .swarmfit file and predict with that."
        )
    check_is_fitted(model)
    if not hasattr(model, "coefs_"):
        raise InputTypeError(
            f"A {model.network!r} network cannot be exported: it has no dense layers. "
            "Fit with the network 'mlp', or keep this model as a .swarmfit file."
        )
    named = model.activations_ if isinstance(model, BPModel) else [model.activation_]
    # A last layer without a name is linear: an ELM's outputs, or the targets' scale.
    parts = zip_longest(model.coefs_, model.intercepts_, named, fillvalue="linear")
    layers = [Layer(np.asarray(weights), np.asarray(biases), of) for weights, biases, of in parts]
    if isinstance(model, Regressor):
        layers = _with_amounts(layers, model)
    if not all(
        np.isfinite(each.weights).all() and np.isfinite(each.biases).all() for each in layers
    ):
        raise InputError("The model's weights are not all finite. Rescale the data and fit again.")
    return layers


def _with_amounts(layers: list[Layer], model: Regressor) -> list[Layer]:
    """The way back from a log scale and the floor at zero, as layers too."""
    count = len(model.never_negative_)
    same, zeros = np.eye(count), np.zeros(count)

    def append(weights: Matrix, biases: Vector, activation: str) -> None:
        if layers[-1].activation == "linear":
            last = layers.pop()
            weights, biases = last.weights @ weights, last.biases @ weights + biases
        layers.append(Layer(weights, biases, activation))

    if (scale := model.log_scale_) is not None:
        append(-same, scale.ceiling, "relu")  # min(t, c) is c - relu(c - t).
        append(-same, scale.ceiling, "exp")
        append(same * scale.gain * scale.width, scale.origin, "linear")
    if model.never_negative_.any():
        below = -same[:, ~model.never_negative_]  # The others are relu(y) - relu(-y).
        signs = np.hstack([same, below])
        append(signs, np.zeros(signs.shape[1]), "relu")
        if below.size:
            append(signs.T, zeros, "linear")
    return layers


def _number_columns(model: Any) -> tuple[Column, ...]:
    names = getattr(model, "feature_names_in_", _numbered("x", model.n_features_in_))
    return tuple(Column(str(name), "number", None) for name in names)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, count + 1)]
