"""A model from its name; and what a fitted one is, as data, as lines of text and as curves."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.errors import InputError
from swarmfit.files import plain
from swarmfit.metrics import metric_in_words
from swarmfit.models.elm.base import Machine
from swarmfit.registry import registry
from swarmfit.tables import counted
from swarmfit.tables.cells import shown
from swarmfit.workflow.fit.baselines import PEERS
from swarmfit.workflow.table_model import TableModel

SUFFIXES = {"regression": "_regressor", "classification": "_classifier"}
LOSS_NAMES = {"mse": "MSE", "mae": "MAE", "huber": "Huber loss"}
# Each entry of the record, and the attribute that it comes from in a model that has one.
ATTRIBUTES = {
    "network": "network",
    "hidden": "hidden_",
    "members": "n_members_",
    "activation": "activation",
    "kernel": "kernel_",
    "kernel_params": "kernel_params_",
    "C": "C_",
    "hybrid": "hybrid",
    "trainer": "trainer_",
    "start": "start_",
    "epochs": "n_iter_",
    "tried": "tried_",
    "blend": "blend_",
}


@dataclass(frozen=True, eq=False)
class Curves:
    """How one model was trained. A stage that it lacks has empty arrays.

    Attributes
    ----------
    evaluations, best
        The swarm's best error as steps, up to its last evaluation.
    loss, validation_loss
        By epoch, from epoch 0.
    error_name
        What they measure, such as "Training MSE (scaled target)".
    """

    evaluations: Indices
    best: Vector
    loss: Vector
    validation_loss: Vector
    error_name: str


def model_families() -> list[str]:
    """The names that `--model` takes."""
    keys, ends = registry().entries["model"], SUFFIXES.values()
    return list({key.removesuffix(end): 0 for key in keys for end in ends if key.endswith(end)})


def make_estimator(
    name: str, task: str, options: dict[str, Any], seed: int, *, is_saved: bool = True
) -> Any:
    """The registered ``<name>_regressor`` or ``<name>_classifier``."""
    if name in PEERS and name not in model_families():
        raise InputError(
            f"{name!r} cannot be saved, so --model does not accept it. Give it to --compare."
        )
    registry().pick("model", name, dict.fromkeys(model_families()))
    if name + SUFFIXES[task] not in registry().entries["model"]:
        raise InputError(
            f"The {name} model does not support {task}. Choose another model, or --task."
        )
    estimator = registry().load("model", name + SUFFIXES[task])()
    if is_saved and not hasattr(estimator, "get_state"):
        raise InputError(f"The {name} model has no get_state, so it could not be saved.")
    known = estimator.get_params(deep=False)
    if lacking := [key for key in options if key not in known]:
        flags = ", ".join("--" + key.replace("_", "-") for key in lacking)
        raise InputError(
            f"For {task}, the {name} model has no {flags}. Its parameters are: {', '.join(known)}."
        )
    return estimator.set_params(
        **({"random_state": seed} if "random_state" in known else {}) | options
    )


def full_name(family: str, optimizer: str | None) -> str:
    """Such as HHO-BP."""
    return "-".join(filter(None, [optimizer, family])).upper()


def series(words: Sequence[str], joint: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def model_record(family: str, model: TableModel) -> dict[str, Any]:
    fitted, search = model.estimator_, getattr(model, "search_", None)
    record = {"name": family} | {
        key: getattr(fitted, name) for key, name in ATTRIBUTES.items() if hasattr(fitted, name)
    }
    outputs = len(getattr(model, "classes_", model.target_names_))
    record["inputs"] = len(model.encoding_.feature_names)
    record["outputs"] = getattr(model, "n_outputs_", outputs)
    if hasattr(fitted, "activations_") and not hasattr(fitted, "coefs_"):
        # Its units may have a function of their own, whatever the setting says.
        record["activation"] = "/".join(dict.fromkeys(fitted.activations_[:-1]))
    if record.get("blend"):
        record["activation"] = "/".join(fitted.activations_[:-1])
    if hasattr(fitted, "centres_"):
        record["centres"] = len(fitted.centres_)
    if tails := getattr(fitted, "tails_", None):
        record["shrunk_inputs"] = np.array(model.encoding_.feature_names)[tails.columns]
    if getattr(fitted, "log_scale_", None) is not None:
        record["target_scale"] = "log"
    if search is None and "hybrid" in record:
        record["hybrid"] = None
    record |= {
        "optimizer": None if search is None else getattr(fitted, "optimizer", None),
        "search_evaluations": 0 if search is None else search.nfev,
        "settings": fitted.get_params(deep=False),
    }
    # A plugin's model may hold values that JSON cannot.
    return plain(record, non_finite=json.dumps)


def describe(record: dict[str, Any], model: TableModel, train_rows: int) -> dict[str, str]:
    """Titled lines, from the model and its `model_record`."""
    parts = [full_name(record["name"], record["optimizer"])]
    if "network" in record and not hasattr(model, "coefs_"):
        parts.append(f"{record['network']} network")
    if "hidden" in record:
        parts.append(layout(record))
    if "activation" in record:
        parts.append(str(record["activation"]))
    if record.get("blend"):
        parts.append(f"a blend of {blend_shares(record)}")
    elif record.get("members", 1) > 1:
        parts.append(f"the mean of {record['members']} networks merged into one")
    if "kernel" in record:
        parts.append(f"{record['kernel']} kernel")
    parts += [f"p{n} = {shown(p)}" for n, p in enumerate(record.get("kernel_params", ()), start=1)]
    if "C" in record:
        parts.append(f"C = {shown(record['C'])}")
    if record.get("centres", train_rows) < train_rows:
        parts.append(counted(record["centres"], "landmark"))
    if "shrunk_inputs" in record:
        parts.append(f"tails shrunk in {counted(len(record['shrunk_inputs']), 'input')}")
    if "target_scale" in record:
        parts.append("fitted on a log scale")
    lines = {"Network" if "hidden" in record else "Model": ", ".join(parts)}

    evaluations = counted(record["search_evaluations"], "evaluation")
    if "trainer" in record:
        lines["Trainer"] = _training(record, evaluations)
    elif record["optimizer"]:
        lines["Swarm"] = f"{record['optimizer']}, {evaluations}"
    elif record["settings"].get("optimizer"):
        lines["Swarm"] = "not run: no setting was left for it to search"
    if (decision := model.decision_) and decision.threshold is not None:
        label = model.classes_.tolist()[decision.positive]
        lines["Threshold"] = f"{label!r} from a probability of {decision.threshold:g}"
        if decision.tuned_for:
            score = metric_in_words(decision.tuned_for)
            lines["Threshold"] += f", tuned for {score} within the training rows"
    return lines


def blend_shares(record: dict[str, Any]) -> str:
    return series([f"{share:.0%} {name}" for name, share in record["blend"].items()])


def which_network(record: dict[str, Any]) -> str:
    """The one whose search and training are recorded, if there are several."""
    if record.get("blend"):
        return "the first plain network"
    return "the first network" * (record.get("members", 1) > 1)


def layout(record: dict[str, Any]) -> str:
    """Such as 8-5-1."""
    return "-".join(map(str, np.hstack([record["inputs"], record["hidden"], record["outputs"]])))


def _training(record: dict[str, Any], evaluations: str) -> str:
    start = "random weights"
    if record["optimizer"]:
        hybrid = record.get("hybrid", "initial_weights")
        found = "best weights" if hybrid == "initial_weights" else f"search, hybrid {hybrid}"
        start = f"the swarm's {found} ({evaluations})"
        if record.get("start") == "random":
            start = f"random weights, as training stalled from {start}"
    if record["trainer"] is None:
        return f"none; {start}"
    first = f", for {which}" if (which := which_network(record)) else ""
    return f"{record['trainer']}, {counted(record.get('epochs', 0), 'epoch')} from {start}{first}"


def curves_of(model: TableModel) -> Curves:
    evaluations, best = np.empty(0, dtype=np.int64), np.empty(0)
    if (search := getattr(model, "search_", None)) is not None:
        # The history may end at the last improvement; the search went on to its budget.
        evaluations = np.append(search.history.evals, search.nfev)
        best = np.append(search.history.best, search.fun)
    is_trained = getattr(model, "trainer_", "") is not None
    loss, validation = (
        np.asarray(getattr(model, name, ()) if is_trained else (), dtype=float)
        for name in ("loss_curve_", "validation_curve_")
    )
    return Curves(evaluations, best, loss, validation, _error_name(model.estimator_))


def _error_name(fitted: Any) -> str:
    has_classes = hasattr(fitted, "classes_")
    if isinstance(fitted, Machine):
        return f"Leave-one-out MSE ({'classes as ±1' if has_classes else 'scaled target'})"
    if has_classes:
        return "Training cross-entropy"
    loss = str(getattr(fitted, "loss", "mse")).lower()
    return f"Training {LOSS_NAMES.get(loss, 'loss')} (scaled target)"
