"""The parts of a blend: their common types, and those that are ReLU networks on the embedding."""

import math
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.threads import available_threads, share_out
from swarmfit.models.bp.embedding import Embedding
from swarmfit.models.bp.selection import MOST_ROWS, constant_outputs, joined, mean_loss, splits
from swarmfit.models.scaling import is_wide, row_axes
from swarmfit.networks.losses import CROSS_ENTROPY, MSE
from swarmfit.networks.training import minibatch
from swarmfit.networks.training.samples import TrainingSet

MOST_FEATURES = 50_000_000  # Rows times features. Further rows are left to the plain part.
USUAL_ROWS = 1500  # With more, the steps grow as the cube root of the rows.
USUAL_FEATURES = 400  # With more, the steps are fewer, so that they take no longer.
STAGES, FIRST_STAGE = 14, 30  # The held-out loss is read at geometric stages, from that step on.
PATIENCE, WORSE = 3, 1.01  # Stop after this many stages without a gain, if the loss has risen.
BIAS_SIZE, OUTPUT_SIZE = 0.3, 2.0  # The starting weights' scales. Hidden sums start at about 1.


class Form(NamedTuple):
    units: int
    steps: int
    rate: float
    fan_in: int | None = None
    """How many inputs a unit reads. Like a tree's branch, it finds interactions among a few."""
    is_guided: bool = False
    """Whether inputs that are correlated with the target are drawn more often."""
    penalty: float = 0.0
    """The L1 penalty on the hidden weights, relative to the summed loss."""
    corner: float = math.inf
    """The error beyond which the loss is a straight line, as Huber's is."""


class Layers(NamedTuple):
    """``relu(features @ units) @ outputs + features @ direct``, where the last feature is 1."""

    units: Matrix
    outputs: Matrix
    direct: Matrix

    @classmethod
    def linear(cls, direct: Matrix) -> Self:
        return cls(direct[:, :0], direct[:0], direct)


class TanhLayers(NamedTuple):
    """A plain network on the inputs. Each matrix has the biases as its last row."""

    first: Matrix
    after: Matrix


class Part(NamedTuple):
    layers: Layers | TanhLayers
    out_of_fold: Matrix


def numbers(rows: TrainingSet) -> Indices:
    """The folds hold their rows' numbers in place of inputs, which spares copies of them."""
    return rows.X[:, 0].astype(np.int64)


def drawn_rows(rows: TrainingSet, count: int, rng: np.random.Generator) -> Indices:
    """Shuffled epochs, each a systematic sample by weight."""
    ends = np.cumsum(rows.weights)
    places = np.arange(len(rows)) + rng.random((-(-count // len(rows)), 1))
    epochs = np.searchsorted(ends[:-1], places * (ends[-1] / len(rows)), side="right")
    return numbers(rows)[rng.permuted(epochs, axis=1).ravel()[:count]]


class Folds:
    """The embedded rows, and the same folds as those that choose the plain network."""

    def __init__(self, samples: TrainingSet, embedding: Embedding) -> None:
        most = max(MOST_ROWS, MOST_FEATURES // len(embedding))
        samples = samples.first(most if samples.groups is None else MOST_ROWS)
        self.embedding, self.y = embedding, np.ascontiguousarray(samples.y)
        self.features = embedding.with_ones(samples.X)
        self.squares = np.square(self.features[:MOST_ROWS]).mean(axis=0, dtype=float)
        self.rows = replace(samples, X=np.arange(len(samples), dtype=float)[:, np.newaxis])
        further = self.rows.take(slice(MOST_ROWS, None))
        self.splits = [(joined([train, further]), held) for train, held in splits(self.rows)]
        self.held_out = joined([held for _, held in self.splits])

    def relevance(self, rows: TrainingSet) -> Vector:
        """For each input, how strongly its features are correlated with the targets."""
        rows, sources = rows.first(MOST_ROWS), self.embedding.sources
        shares = rows.weights / rows.weights.sum()
        deviations = shares[:, np.newaxis] * (rows.y - shares @ rows.y)
        covariances = deviations.T.astype(np.float32) @ self.features[numbers(rows)]
        explained = np.bincount(sources, np.square(covariances[:, :-1]).sum(axis=0))
        return np.sqrt(explained / np.maximum(np.bincount(sources, self.squares[:-1]), 1e-9) + 1e-6)

    def connections(self, form: Form, rows: TrainingSet, rng: np.random.Generator) -> Matrix:
        """For each unit and feature, 0 or the factor that makes up for the features left out."""
        connected = np.ones((form.units, len(self.squares)))
        if form.fan_in:
            sources = self.embedding.sources
            odds = self.relevance(rows) if form.is_guided else np.ones(sources[-1] + 1)
            ranks = rng.exponential(1 / odds, (form.units, len(odds))).argsort().argsort()
            connected[:, :-1] = ranks[:, sources] < form.fan_in
            connected[:, :-1] *= np.sqrt(self.squares.sum() / (connected @ self.squares))[:, None]
        return connected

    def start(
        self, form: Form, steps: int, rows: TrainingSet, rng: np.random.Generator
    ) -> minibatch.Adam:
        paces = self.connections(form, rows, rng)
        hidden = paces * rng.normal(0, self.squares.sum() ** -0.5, paces.shape)
        hidden[:, -1] = rng.normal(0, BIAS_SIZE, form.units)
        # Adam sizes a step by the mean over the weights, which is larger on fewer axes.
        paces *= math.sqrt((len(self.embedding) + 1) / len(self.squares))
        output = rng.normal(0, OUTPUT_SIZE / form.units**0.5, (form.units, self.y.shape[1]))
        return minibatch.new_adam(
            minibatch.new_layer(hidden, paces, form.penalty / rows.repeats.sum()),
            minibatch.new_layer(output),
            constant_outputs(rows),
            loss=MSE if rows.loss == "mse" else CROSS_ENTROPY,
            rate=form.rate,
            steps=steps,
            steepest=2 * form.corner,
        )

    def networks(self, form: Form, rng: np.random.Generator) -> Part:
        """The mean of one network for each fold, all stopped where their held-out loss is least."""
        if form.fan_in or not is_wide(self.features):
            return self.trained(form, rng)
        # Dense units learn only within the span of the rows, which has fewer dimensions.
        axes, narrow = block_diag(row_axes(self.features[:, :-1]), np.float32(1)), copy(self)
        narrow.features = self.features @ axes
        narrow.squares = np.square(narrow.features).mean(axis=0, dtype=float)
        (units, outputs, direct), out_of_fold = narrow.trained(form, rng)  # type: ignore[misc]
        return Part(Layers(axes @ units, outputs, axes @ direct), out_of_fold)

    def trained(self, form: Form, rng: np.random.Generator) -> Part:
        length, width = len(self.rows) / USUAL_ROWS, len(self.embedding) / USUAL_FEATURES
        steps = round(form.steps * math.cbrt(max(1, length)) / max(1, width))
        streams = rng.spawn(len(self.splits))
        adams = [self.start(form, steps, train, rng) for train, _ in self.splits]
        outputs = [np.empty(held.y.shape) for _, held in self.splits]

        def advance(end: int, fold: int) -> None:
            adam, (train, held) = adams[fold], self.splits[fold]
            order = drawn_rows(train, (end - adam.done) * minibatch.BATCH, streams[fold])
            minibatch.train(adam, self.features, self.y, order)
            minibatch.fill_outputs(adam, self.features, numbers(held), outputs[fold])

        stages: list[tuple[float, Part]] = []
        for end in np.geomspace(FIRST_STAGE, steps, STAGES).round().astype(int):
            share_out(partial(advance, end), len(adams), available_threads())
            out_of_fold = np.vstack(outputs)
            loss = mean_loss(self.held_out, out_of_fold)
            stages.append((loss, Part(averaged(adams), out_of_fold)))
            best = int(np.argmin([each for each, _ in stages]))
            if best < len(stages) - PATIENCE and loss > WORSE * stages[best][0]:
                break
        return stages[best][1]


def averaged(adams: list[minibatch.Adam]) -> Layers:
    units = np.vstack([minibatch.unpacked(adam.hidden) for adam in adams]).T
    outputs = np.vstack([minibatch.unpacked(adam.output) for adam in adams]) / len(adams)
    direct = np.zeros((len(units), outputs.shape[1]))
    direct[-1] = np.mean([adam.biases for adam in adams], axis=0)
    return Layers(units, outputs, direct)
