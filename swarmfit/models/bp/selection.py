"""Choosing sizes and penalties by cross-validation within the training rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import softmax

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.models.bp.training import Candidate, Recipe
from swarmfit.models.outliers import ordinary_rows
from swarmfit.models.targets import FAR_NEARER, NEARER, is_nearer
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.mlp import MLP
from swarmfit.networks.training.samples import TrainingSet

FOLDS = 4
ENOUGH_HELD_OUT = 800  # Rows. Folds beyond these are not run.
EFFORT = 0.4  # Of the final networks' epochs.
MOST_ROWS = 40_000
TEMPER = 5.0
HOPELESS = 1.3  # Times the constant's loss.
WORSE = 1.02  # A grid ends at a candidate whose loss is this many times the best so far.
# If the loss is below this fraction of a constant's, a few rows at the edge decide which size
# validates best. There is then little noise to overfit, so `br` takes its largest size, unless
# that does far worse.
LITTLE_NOISE, FAR_WORSE = 0.01, 2.0


def constant_outputs(samples: TrainingSet) -> Vector:
    """What a network with no inputs would learn."""
    mean = np.average(samples.y, axis=0, weights=samples.weights)
    if samples.loss != "cross_entropy":
        return mean
    logits = np.log(np.maximum([1 - mean[0], mean[0]] if len(mean) == 1 else mean, 1e-12))
    return np.diff(logits) if len(mean) == 1 else logits - logits.mean()


def splits(samples: TrainingSet, count: int = FOLDS) -> Iterator[tuple[TrainingSet, TrainingSet]]:
    """The rows to train on and to hold out, fold by fold. A few groups leave some folds empty."""
    folds = (samples.first(MOST_ROWS).split(1 / count, fold) for fold in range(count))
    return (split for split in folds if all(map(len, split)))


def joined(parts: list[TrainingSet]) -> TrainingSet:
    arrays = ((part.X, part.y, part.weights, part.repeats) for part in parts)
    X, y, weights, repeats = map(np.concatenate, zip(*arrays, strict=True))
    labels = [part.groups for part in parts if part.groups is not None]
    groups = np.concatenate(labels) if labels else None
    return TrainingSet(X, y, weights, repeats, parts[0].loss, groups)


def mean_loss(samples: TrainingSet, outputs: Matrix, rows: Any = slice(None)) -> float:
    """From the loss kernel, through a network that passes its inputs on."""
    columns = outputs.shape[1]
    identity = MLP(columns, (), columns, ("linear",))
    loss = replace(samples, X=outputs).take(rows).loss_of(identity)
    return loss.value(np.eye(columns + 1, columns).ravel())


class Selection:
    """Candidates' outputs for rows that they were not trained on."""

    def __init__(
        self,
        recipe: Recipe,
        samples: TrainingSet,
        rng: np.random.Generator,
        most_folds: int = FOLDS,
    ) -> None:
        # The starting weights hardly affect which candidate is best, so the swarm is skipped.
        swarm = None if recipe.trainer else recipe.swarm
        self.recipe = replace(recipe, swarm=swarm, epochs=round(EFFORT * recipe.epochs))
        self.rng = rng
        folds = min(FOLDS, -(-FOLDS * ENOUGH_HELD_OUT // len(samples)))
        self.folds = list(islice(splits(samples), min(folds + folds % 2, most_folds)))
        self.outputs: dict[Candidate | None, Matrix] = {}
        self.outputs[None] = np.concatenate(
            [np.tile(constant_outputs(train), (len(held), 1)) for train, held in self.folds]
        )
        self.held_out = joined([held for _, held in self.folds])
        self.constant_loss = self.loss(self.outputs[None])
        self.losses: dict[Candidate, float] = {}

    def loss(self, outputs: Matrix, rows: Any = slice(None)) -> float:
        return mean_loss(self.held_out, outputs, rows)

    def try_grid(self, grid: Iterable[Candidate]) -> None:
        """Try candidates, from the simplest, for as long as they do not get worse."""
        best, before = np.inf, self.outputs[None]
        for candidate in grid:
            jobs = [(train, candidate) for train, _ in self.folds]
            fits = zip(self.recipe.train_all(jobs, self.rng), self.folds, strict=True)
            self.outputs[candidate] = outputs = np.concatenate(
                [predict(fit.network, fit.monitor.weights, held.X) for fit, (_, held) in fits]
            )
            self.losses[candidate] = loss = self.loss(outputs)
            best = min(best, loss)
            worse = FAR_WORSE if self.has_little_noise else WORSE
            # While candidates do about as well as the constant, they have yet to learn.
            has_begun = WORSE * best < self.constant_loss or loss > HOPELESS * self.constant_loss
            bars = (before, NEARER), (self.outputs[None], LITTLE_NOISE**-0.5)
            is_promising = any(self.nears_a_law(outputs, *bar) for bar in bars)
            if loss > worse * best and has_begun and not is_promising:
                return
            before = outputs

    def nears_a_law(self, outputs: Matrix, other: Matrix, factor: float) -> bool:
        """Whether `outputs` are far closer on most rows. A few far rows hide that in the loss."""
        can_tell = self.recipe.method.penalty == "own" and self.held_out.loss == "mse"
        return can_tell and is_nearer(self.held_out.y, outputs, other, factor)

    @property
    def has_little_noise(self) -> bool:
        best = min(self.losses.values())
        return self.recipe.method.penalty == "own" and best < LITTLE_NOISE * self.constant_loss

    def ensemble(self, size: int) -> list[Candidate | None]:
        """Candidates whose mean does best, picked in turn (Caruana et al. 2004).

        `None` is the constant, which shrinks the others' outputs.
        """
        best = min(self.losses, key=self.losses.__getitem__)
        if self.has_little_noise:
            bar = FAR_WORSE * self.losses[best]
            return [max(each for each, loss in self.losses.items() if loss <= bar)] * size
        for candidate in sorted(self.losses, reverse=True):
            if self.nears_a_law(self.outputs[candidate], self.outputs[best], FAR_NEARER):
                return [candidate] * size
        if self.held_out.loss == "cross_entropy" and size > 1:
            return self.likely(size)
        ensemble: list[Candidate | None] = [best]
        while len(ensemble) < size:
            total = sum(self.outputs[member] for member in ensemble)
            losses = {
                candidate: self.loss((total + outputs) / (len(ensemble) + 1))
                for candidate, outputs in self.outputs.items()
            }
            if not self.needs_shrinking(np.divide(total, len(ensemble)), 1 / (len(ensemble) + 1)):
                del losses[None]
            ensemble.append(min(losses, key=losses.__getitem__))
        return ensemble

    def mean(self, ensemble: list[Candidate | None]) -> Matrix:
        return np.mean([self.outputs[each] for each in ensemble], axis=0)

    def needs_shrinking(self, outputs: Matrix, share: float) -> bool:
        """Whether the constant helps the rows at large.

        One row that is overshot, far beyond the others, is no reason to shrink every prediction.
        """
        rows = ordinary_rows(np.square(outputs - self.held_out.y).sum(axis=1))
        shrunk = outputs + share * (self.outputs[None] - outputs)
        return self.loss(shrunk, rows) < self.loss(outputs, rows)

    def likely(self, size: int) -> list[Candidate | None]:
        """Picks in proportion to the likelihood, tempered because a few rows can sway it."""
        ranked = sorted(self.losses, key=self.losses.__getitem__)
        losses = np.array([self.losses[candidate] for candidate in ranked])
        ends = np.cumsum(softmax(-losses * self.held_out.errors / TEMPER))
        return [ranked[place] for place in np.searchsorted(ends, (np.arange(size) + 0.5) / size)]

    def record(self, ensemble: list[Candidate | None]) -> list[dict[str, Any]]:
        return [
            {
                "hidden": candidate.hidden,
                "penalty": None if self.recipe.method.penalty == "own" else candidate.penalty,
                "whitened": candidate.whitened,
                "validation_loss": loss,
                "members": ensemble.count(candidate),
            }
            for candidate, loss in self.losses.items()
        ]
