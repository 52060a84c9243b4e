"""From an estimator's settings and its scaled rows to one trained network."""

import math
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from swarmfit.checks import choose, is_auto, positive, real, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.record import Result
from swarmfit.errors import InputError
from swarmfit.models.bp.selection import Selection, constant_outputs
from swarmfit.models.bp.training import HYBRIDS, Candidate, Recipe, SwarmStage, Trained
from swarmfit.models.rows import LEAST_VALIDATED_ROWS
from swarmfit.models.targets import HeldOut
from swarmfit.networks.contract import Network, hidden_sizes, make_network
from swarmfit.networks.training import BAYESIAN_WEIGHTS, EPOCHS, Trainer, choose_trainer
from swarmfit.networks.training.levenberg import MOST_WEIGHTS
from swarmfit.networks.training.samples import TrainingSet
from swarmfit.registry import registry

FIRST_BAYESIAN_PENALTY = 0.1
WHITENED_INPUTS = 300
SIZE_STEPS = 8, 4, 2, 1
MEMBERS, MEMBER_ROWS = 6, 300_000
# Penalties for L-BFGS: the strongest, the ratio between neighbours, and how many.
CLASS_PENALTIES, NUMBER_PENALTIES = (16.0, 2.3, 8), (16.0, 4.0, 9)

NO_TRAINER = Trainer(lambda loss, monitor: None)
STUCK = 3  # A member with this many times the loss of a like member is in a poor minimum.

STALLED, LEAST_STALLED_LOSS, LEAST_PROBED_OBSERVATIONS = 1.5, 1e-3, 60
LEAST_PROBED_EPOCHS, MOST_PROBED_EPOCHS = 20, 70
FEW_ROWS_CANDIDATE = -3  # With too few rows to validate on, this step of the grid is taken.


def sizes(samples: TrainingSet) -> list[int]:
    """The hidden sizes to try, limited so that an epoch's curvature stays affordable."""
    per_unit = samples.X.shape[1] + 1 + samples.y.shape[1]
    weights = min(max(4 * math.sqrt(len(samples)), 240), BAYESIAN_WEIGHTS)
    rows = min(len(samples), round(samples.repeats.sum()))  # Rows of a group count for less.
    largest = min(max(round(weights / per_unit), 8), 64, max(4, rows // 4))
    largest = max(1, min(largest, MOST_WEIGHTS // 2 // per_unit))
    return sorted({max(min(2, largest), round(largest / step)) for step in SIZE_STEPS})


def penalties(samples: TrainingSet) -> list[float]:
    first, ratio, count = CLASS_PENALTIES if samples.loss == "cross_entropy" else NUMBER_PENALTIES
    return [float(f"{first / ratio**step:.2g}") for step in range(count)]


def candidate_grids(
    samples: TrainingSet,
    guard: str,
    hidden: tuple[int, ...] | None,
    penalty: float | None,
    may_whiten: bool,
) -> list[list[Candidate]]:
    """Lists of candidates, each from the simplest on. `guard` is the trainer's `penalty`."""
    if guard == "validated" and penalty is None:
        # With the right penalty a wider layer does no harm, so only the penalty is chosen.
        wide = min(max(32, round(math.sqrt(len(samples)) / 3), 2 * samples.y.shape[1]), 96)
        may_whiten = may_whiten and 1 < samples.X.shape[1] <= min(WHITENED_INPUTS, len(samples))
        return [
            [Candidate(hidden or (wide,), each, whitened) for each in penalties(samples)]
            for whitened in (False, True)[: 1 + may_whiten]
        ]
    if penalty is None:
        penalty = FIRST_BAYESIAN_PENALTY if guard == "own" else 0.0
    layers = [(units,) for units in sizes(samples)] if hidden is None else [hidden]
    return [[Candidate(each, penalty) for each in layers]]


def member_count(samples: TrainingSet) -> int:
    return min(MEMBERS, 2 * -(-MEMBER_ROWS // (2 * len(samples))))


def without_stuck(members: list[Trained]) -> list[Trained]:
    """Replace each member that is stuck with the best member that has the same settings."""
    kept = []
    for member in members:
        best = min(
            (twin for twin in members if twin.candidate == member.candidate), key=attrgetter("loss")
        )
        kept.append(best if member.loss > STUCK * best.loss else member)
    return kept


def average(members: list[Trained], constants: list[Vector]) -> tuple[Network, Vector]:
    """The mean of the members' outputs and of `constants`. A repeated member counts again."""
    distinct = {id(member): member for member in members}.values()
    parts = [
        (each.network, each.monitor.weights, sum(each is other for other in members))
        for each in distinct
    ]
    extra = sum(constants, np.zeros(members[0].network.outputs))
    return members[0].network.average(parts, len(members) + len(constants), extra)


class Fitted(NamedTuple):
    network: Network
    weights: Vector
    trainer: str | None
    members: list[Trained]
    tried: list[dict[str, Any]]
    search: Result | None
    start: str
    out_of_fold: tuple[TrainingSet, Matrix] | None
    """The rows that were held out, and the ensemble's outputs for them."""
    blend: dict[str, float] | None = None
    """Each part's share."""


def read_swarm(model: Any, network: Network, samples: TrainingSet) -> SwarmStage | None:
    hybrid = choose("hybrid", model.hybrid, HYBRIDS)
    if model.optimizer is None:
        return None
    swarm = SwarmStage(
        optimizer=model.optimizer,
        hybrid=hybrid,
        pop_size=model.pop_size,
        search_iter=whole("search_iter", model.search_iter),
        weight_bound=positive("weight_bound", model.weight_bound),
        backend=model.backend,
    )
    # A minimal search, so that a bad setting is refused before any candidate is trained.
    replace(swarm, search_iter=1).search(network, samples.first(1), np.random.default_rng(0))
    return swarm


def read_settings(
    model: Any, samples: TrainingSet, output: str
) -> tuple[Recipe, list[list[Candidate]]]:
    hidden = None if is_auto(model.hidden) else hidden_sizes(model.hidden)
    penalty = None if is_auto(model.penalty) else real("penalty", model.penalty, least=0)
    shape = samples.X.shape[1], (1,) if hidden is None else hidden, samples.y.shape[1]
    network = make_network(model.network, *shape, model.activation, output)
    trainer = model.trainer
    if trainer is not None:
        stated = hidden is not None, penalty is not None
        trainer = choose_trainer(trainer, network, samples.loss, *stated)
    if model.optimizer is None and trainer is None:
        raise InputError("With no optimizer and no trainer, nothing trains the network.")
    fraction = real("validation_fraction", model.validation_fraction, least=0, most=0.5)
    method = registry().load("trainer", trainer) if trainer else NO_TRAINER
    is_validated = method.penalty == "validated" and penalty is None
    guards_itself = trainer is None or method.penalty == "own" or bool(penalty) or is_validated
    epochs = method.member_epochs if hidden is None else EPOCHS
    may_whiten = model.scale and network.is_dense and bool(network.hidden)
    recipe = Recipe(
        network=model.network,
        activation=model.activation,
        output_activation=output,
        swarm=read_swarm(model, network, samples),
        trainer=trainer,
        method=method,
        epochs=epochs if is_auto(model.epochs) else whole("epochs", model.epochs, least=0),
        goal=real("goal", model.goal, least=0),
        tolerance=method.tolerances[hidden is None],
        learning_rate=None
        if is_auto(rate := model.learning_rate)
        else positive("learning_rate", rate),
        validation_fraction=0 if guards_itself else fraction,
        max_fail=method.max_fail if is_auto(model.max_fail) else whole("max_fail", model.max_fail),
        may_project=may_whiten and is_validated and hidden is None,
    )
    return recipe, candidate_grids(samples, recipe.method.penalty, hidden, penalty, may_whiten)


def stalled(
    members: list[Trained], selection: Selection | None, samples: TrainingSet, recipe: Recipe
) -> bool:
    """Whether a random start's validation loss is clearly below the swarm start's training loss.

    The best untrained network for an oscillating target is flat, and training cannot leave it.
    """
    first = members[0]
    is_good = max(each.loss for each in members) <= max(LEAST_STALLED_LOSS, recipe.goal)
    if is_good or samples.repeats.sum() < LEAST_PROBED_OBSERVATIONS:
        return False
    if selection is None:
        probe = replace(recipe, epochs=min(recipe.epochs, MOST_PROBED_EPOCHS))
        selection = Selection(probe, samples, np.random.default_rng(0), most_folds=1)
        selection.try_grid([first.candidate])
    return any(each.loss > STALLED * selection.losses[each.candidate] for each in members)


def cross_validated(model: Any, samples: TrainingSet) -> HeldOut:
    """A quick cross-validation of one middling candidate, to compare scales of the targets."""
    recipe, grids = read_settings(model, samples, "linear")
    selection = Selection(recipe, samples, np.random.default_rng(0))
    selection.try_grid([candidate := grids[0][len(grids[0]) // 2]])
    return HeldOut(selection.held_out.y, selection.outputs[candidate], selection.held_out.weights)


def select(
    recipe: Recipe, grids: list[list[Candidate]], samples: TrainingSet, rng: np.random.Generator
) -> Selection:
    selection = Selection(recipe, samples, rng)
    for grid in grids:
        selection.try_grid(grid)
    return selection


def fit_network(model: Any, samples: TrainingSet, output: str, rng: np.random.Generator) -> Fitted:
    recipe, grids = read_settings(model, samples, output)
    if len(grids[0]) == 1 or samples.repeats.sum() < LEAST_VALIDATED_ROWS:
        return train_ensemble(model, recipe, samples, [grids[0][FEW_ROWS_CANDIDATE:][0]], None, rng)
    selection = select(recipe, grids, samples, rng)
    averages = is_auto(model.hidden) and recipe.network_for(samples, 1).can_average
    ensemble = selection.ensemble(member_count(samples) if averages else 1)
    return train_ensemble(model, recipe, samples, ensemble, selection, rng)


def train_ensemble(
    model: Any,
    recipe: Recipe,
    samples: TrainingSet,
    ensemble: list[Candidate | None],
    selection: Selection | None,
    rng: np.random.Generator,
) -> Fitted:
    jobs = [(samples, candidate) for candidate in ensemble if candidate is not None]
    members = recipe.train_all(jobs, rng)
    search, start = members[0].search, "swarm" if recipe.swarm else "random"
    may_restart = (
        recipe.swarm
        and recipe.trainer
        and recipe.epochs >= LEAST_PROBED_EPOCHS
        and is_auto(model.trainer)
    )
    if may_restart and stalled(members, selection, samples, recipe):
        again = replace(recipe, swarm=None).train_all(jobs, rng)
        if STALLED * sum(each.loss for each in again) < sum(each.loss for each in members):
            members, start = again, "random"
    if len(ensemble) == 1:
        network, weights = members[0].network, members[0].monitor.weights
    else:
        members = without_stuck(members)
        network, weights = average(members, [constant_outputs(samples)] * ensemble.count(None))
    tried = selection.record(ensemble) if selection else []
    out_of_fold = (selection.held_out, selection.mean(ensemble)) if selection else None
    return Fitted(network, weights, recipe.trainer, members, tried, search, start, out_of_fold)
