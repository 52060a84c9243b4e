"""The default network: parts of several forms, blended by their errors on held-out rows.

No one form suits every table. All of them fit into one MLP, with a layer of tanh units and one of
ReLUs, so that the blend is stored, exported and run as any other network is.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from swarmfit.checks import is_auto
from swarmfit.compiled.arrays import Floats, Matrix, Vector
from swarmfit.models.bp.embedding import STEP, STRAIGHT, Embedding
from swarmfit.models.bp.fitting import (
    MEMBERS,
    Fitted,
    cross_validated,
    member_count,
    read_settings,
    select,
    train_ensemble,
)
from swarmfit.models.bp.parts import Folds, Form, Layers, Part, TanhLayers
from swarmfit.models.bp.pruning import mixed_rows, pruned
from swarmfit.models.bp.ridges import embedded_ridge, response_surface
from swarmfit.models.bp.selection import MOST_ROWS, mean_loss
from swarmfit.models.rows import LEAST_VALIDATED_ROWS
from swarmfit.models.scaling import Scaling
from swarmfit.models.targets import FAR_NEARER, HeldOut, is_nearer
from swarmfit.networks.contract import make_network
from swarmfit.networks.mlp import MLP
from swarmfit.networks.training.samples import TrainingSet

LEAST_ROWS = {"mse": 10, "cross_entropy": 30}  # Distinct ones. No other loss is blended.
MOST_INPUTS = 640  # The first layer has about twice their square in weights.
PLAIN = "plain"

DENSE = Form(units=64, steps=4000, rate=0.02)
QUICK = DENSE._replace(steps=600)
SPARSE = Form(units=128, steps=2000, rate=0.02, fan_in=4, is_guided=True, penalty=0.05)
CLASS_FORMS = {
    "sparse": Form(units=256, steps=1500, rate=0.01, fan_in=4, is_guided=True, penalty=0.3),
    "random": Form(units=128, steps=1000, rate=0.01, fan_in=3),
}
CORNER = 2.0  # In root mean squares of the held-out errors.
SMOOTH_SIZE = 3.0  # The additive part penalises linear units and clips less than steps.

# The costs, in log likelihood, of unequal shares, and of logits that are stretched.
UNEVENNESS, STRETCH = 8.0, 5.0
LEAST_SHARE, MOST_SHARE = 0.05, 2.0
# Above this share the plain part is used alone. Validation understates it, by using fewer epochs.
CLEAR_LEAD = 0.75
PRUNING = {"mse": 0.001, "cross_entropy": 0.005}  # The outputs' mean square change, over the loss.


def can_blend(model: Any, samples: TrainingSet, output: str) -> bool:
    """Whether to blend: the table must suit it, and the user must not have fixed the network."""
    usual = {"mse": "tanh", "cross_entropy": "relu"}.get(samples.loss)
    if not all(map(is_auto, (model.hidden, model.trainer, model.penalty, model.epochs))):
        return False
    network = make_network(model.network, 1, 1, 1, model.activation, output)
    return bool(
        network == MLP(1, (1,), 1, (usual or "", "linear"))
        and model.scale
        and not model.goal
        and len(samples) >= LEAST_ROWS[samples.loss]
        and samples.repeats.sum() >= LEAST_VALIDATED_ROWS
        and samples.X.shape[1] <= MOST_INPUTS
    )


def likeliest(held: TrainingSet, outputs: Matrix, allowed: NDArray[np.bool_]) -> Vector:
    """The shares of the parts' `outputs`, for one target or for classes, drawn towards equal ones.

    For a target they add up to 1. For classes the sum is free, which calibrates the probabilities.
    """
    y, weights, even = held.y, held.weights / held.weights.sum(), allowed / allowed.sum()
    if held.loss == "mse":
        errors = (outputs - y)[..., 0]
        products = (errors * weights) @ errors.T + 1e-30
        sums = [{"type": "eq", "fun": lambda shares: shares.sum() - 1}]

        def loss(shares: Vector) -> tuple[float, Vector]:
            square = max(shares @ products @ shares, 1e-30)
            return math.log(square) / 2, products @ shares / square
    else:
        sums = []
        if y.shape[1] == 1:
            y, outputs = np.hstack([1 - y, y]), np.dstack([0 * outputs, outputs])

        def loss(shares: Vector) -> tuple[float, Vector]:
            logits = np.tensordot(shares, outputs, 1)
            value = weights @ (logsumexp(logits, axis=1) - (y * logits).sum(axis=1))
            return value, ((softmax(logits, axis=1) - y) * outputs).sum(axis=2) @ weights

    def cost(shares: Vector, rows: float = held.errors) -> tuple[float, Vector]:
        (value, slopes), excess = loss(shares), shares.sum() - 1
        gaps = shares - even * shares.sum()
        prior = UNEVENNESS * gaps @ gaps + STRETCH * excess**2
        return value + prior / rows, slopes + 2 * (UNEVENNESS * gaps + STRETCH * excess) / rows

    bounds = [(LEAST_SHARE * (part == 0), MOST_SHARE * each) for part, each in enumerate(allowed)]
    settings = {"bounds": bounds, "constraints": sums, "method": "SLSQP", "tol": 1e-8}
    return minimize(cost, even, jac=True, **settings).x * allowed


def shares_for(held: TrainingSet, outputs: Matrix) -> Vector:
    """Parts that add little are left out, but never the first, which the swarm starts."""
    is_first = np.arange(len(outputs)) == 0
    shares = likeliest(held, outputs, np.full(len(outputs), True))
    if held.loss == "mse":
        is_law = all(is_nearer(held.y, outputs[0], other, FAR_NEARER) for other in outputs[1:])
        if is_law or shares[0] > CLEAR_LEAD:
            return is_first.astype(float)
    return likeliest(held, outputs, is_first | (shares >= LEAST_SHARE))


def blend_shares(held: TrainingSet, outputs: Matrix) -> Matrix:
    """A row for each part. Each target has its own column, and classes have one for all."""
    if held.loss != "mse":
        return shares_for(held, outputs)[:, np.newaxis]
    targets = ([column] for column in range(held.y.shape[1]))
    return np.column_stack(
        [shares_for(replace(held, y=held.y[:, each]), outputs[..., each]) for each in targets]
    )


def blended(shares: Matrix, outputs: Matrix) -> Matrix:
    return (shares[:, np.newaxis] * outputs).sum(axis=0)


def regressions(folds: Folds, samples: TrainingSet) -> dict[str, Part]:
    kinds, surface = folds.embedding.kinds, response_surface(folds, samples.X)
    return {
        "additive": embedded_ridge(folds, np.where(kinds == STEP, 1, SMOOTH_SIZE)),
        "linear": embedded_ridge(folds, SMOOTH_SIZE * (kinds == STRAIGHT)),
    } | ({"quadratic": surface} if surface else {})


def number_networks(folds: Folds, rng: np.random.Generator) -> dict[str, Part]:
    dense, held = folds.networks(DENSE, rng), folds.held_out
    error = np.sqrt(mean_loss(held, dense.out_of_fold))
    layers, out_of_fold = folds.networks(SPARSE._replace(corner=CORNER * error), rng)
    # A robust loss is biased towards the median, but predictions should estimate the mean.
    shift = np.average(held.y - out_of_fold, axis=0, weights=held.weights)
    assert isinstance(layers, Layers)
    layers.direct[-1] += shift
    return {"dense": dense, "sparse": Part(layers, out_of_fold + shift)}


def quick_blend(model: Any, samples: TrainingSet) -> HeldOut:
    """A quick cross-validation of a smaller blend, to compare scales of the targets."""
    samples = samples.first(MOST_ROWS)
    plain, folds = cross_validated(model, samples), Folds(samples, Embedding.learn(samples))
    parts = folds.networks(QUICK, np.random.default_rng(0)), *regressions(folds, samples).values()
    held = folds.held_out.first(len(plain.targets))
    outputs = np.array([plain.predicted, *(part.out_of_fold[: len(held)] for part in parts)])
    return plain._replace(predicted=blended(blend_shares(held, outputs), outputs))


def on_clips(plain: Fitted, embedding: Embedding, scaling: Scaling) -> Layers:
    """A ReLU network that was trained on the scaled clips, as a part of the second layer."""
    first, second = plain.network.dense_layers(plain.weights)
    units, direct = (np.zeros((len(embedding) + 1, each.shape[1])) for each in (first, second))
    units[embedding.clips] = matrix = first[:-1] / scaling.spread[:, np.newaxis]
    units[-1], direct[-1] = first[-1] - scaling.centre @ matrix, second[-1]
    return Layers(units, second[:-1], direct)


def summed(parts: list[tuple[Vector, Layers]], features: Floats, tolerance: float) -> Layers:
    """With as few ReLUs as match the parts' weighted sum on `features`."""
    units = np.hstack([part.units for _, part in parts])
    outputs = np.vstack([share * part.outputs for share, part in parts])
    direct = np.sum([share * part.direct for share, part in parts], axis=0)
    activations = np.maximum(features @ units.astype(np.float32), 0, dtype=float)
    kept, outputs, biases = pruned(activations, outputs, tolerance)
    direct[-1] += biases
    return Layers(units[:, kept], outputs, direct)


def as_network(
    embedding: Embedding,
    parts: list[tuple[Vector, Layers | TanhLayers]],
    X: Matrix,
    tolerance: float,
) -> tuple[MLP, Vector]:
    """The parts' weighted sum, with as few ReLUs as match it on the rows `X`."""
    inputs, outputs = X.shape[1], parts[0][1][-1].shape[1]
    nothing = Layers.linear(np.zeros((len(embedding) + 1, outputs)))
    embedded = [(share, each) for share, each in parts if isinstance(each, Layers)]
    layers = summed(embedded, embedding.with_ones(X), tolerance) if embedded else nothing
    plain = [(share, each) for share, each in parts if isinstance(each, TanhLayers)]
    tanh = np.hstack([np.zeros((inputs + 1, 0)), *(each.first for _, each in plain)])
    biases = sum((share * each.after[-1] for share, each in plain), np.zeros(outputs))
    after = np.vstack([*(share * each.after[:-1] for share, each in plain), biases])

    used = abs(np.hstack([layers.units, layers.direct])).max(axis=1) > 0
    used[[0, -1]] = True  # A layer cannot be empty, and the last row is the biases.
    embedding = embedding.take(used[:-1])
    units, direct = (embedding.on_units(each[used]) for each in (layers.units, layers.direct))
    first = np.hstack([tanh, embedding.layer(inputs)])
    direct = np.vstack([after[:-1], direct[:-1], after[-1] + direct[-1]])
    # A pair of ReLUs passes a sum on unchanged.
    second = np.hstack([np.pad(units, [(tanh.shape[1], 0), (0, 0)]), direct, -direct])
    third = np.vstack([layers.outputs, np.eye(outputs), -np.eye(outputs + 1, outputs)])
    network = MLP(inputs, (first.shape[1], second.shape[1]), outputs, ("tanh", "relu", "linear"))
    return network, np.concatenate([first, second, third], axis=None)


def fit_blend(model: Any, samples: TrainingSet, rng: np.random.Generator) -> Fitted:
    outputs, has_classes = samples.y.shape[1], samples.loss != "mse"
    embedding, rows = Embedding.learn(samples), samples
    if has_classes:  # The plain part's ReLUs are unbounded, so it gets clipped inputs.
        clips = embedding.take(embedding.clips).apply(samples.X)
        scaling = Scaling.standard(clips, samples.weights)
        rows = replace(samples, X=scaling.apply(clips))
    recipe, grids = read_settings(model, rows, "linear")
    selection, most = select(recipe, grids, rows, rng), member_count(rows)
    folds = Folds(samples, embedding)
    if has_classes:
        parts = {name: folds.networks(form, rng) for name, form in CLASS_FORMS.items()}
    else:
        parts = number_networks(folds, rng) | regressions(folds, samples)

    held = selection.held_out
    # Of a long table's folds, only some have been run for the plain part.
    others = (part.out_of_fold[: len(held)] for part in parts.values())
    out_of_fold = np.array([selection.mean(selection.ensemble(most)), *others])
    shares = blend_shares(held, out_of_fold)
    used = {name: each for name, each in zip([PLAIN, *parts], shares, strict=True) if each.any()}
    predicted = blended(shares, out_of_fold)

    # A small share gains little from the mean of many members.
    members = most if has_classes else min(most, 2 * math.ceil(shares[0].max() * MEMBERS / 2))
    plain = train_ensemble(model, recipe, rows, selection.ensemble(members), selection, rng)
    plain = plain._replace(out_of_fold=(held, predicted))
    chosen = [(used[name], part.layers) for name, part in parts.items() if name in used]
    if has_classes:
        chosen.append((shares[0], on_clips(plain, embedding, scaling)))
    elif chosen:
        chosen.insert(0, (shares[0], TanhLayers(*plain.network.dense_layers(plain.weights))))
    else:
        return plain
    tolerance = PRUNING[samples.loss] * mean_loss(held, predicted) * outputs
    network, weights = as_network(embedding, chosen, mixed_rows(samples.X, rng), tolerance)
    blend = {name: float(each.mean()) for name, each in used.items()}
    return plain._replace(network=network, weights=weights, blend=blend)
