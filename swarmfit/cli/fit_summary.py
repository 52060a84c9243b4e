"""What `swarmfit fit` says about a fitted model, as data and as text."""

import json
from collections.abc import Iterator
from typing import Any

from swarmfit.cli.printing import print_table

METRIC_TITLES = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "mape": "MAPE %", "r2": "R²"}
# Each entry of the record, and the attribute that it comes from in a model that has one.
ATTRIBUTES = {
    "hidden": "hidden_",
    "members": "n_members_",
    "activation": "activation",
    "kernel": "kernel_",
    "kernel_params": "kernel_params_",
    "C": "C_",
    "hybrid": "hybrid",
    "trainer": "trainer_",
    "epochs": "n_iter_",
}


def model_record(name: str, model: Any) -> dict[str, Any]:
    search = getattr(model, "search_", None)
    record = {"name": name} | {
        key: getattr(model, source) for key, source in ATTRIBUTES.items() if hasattr(model, source)
    }
    if hasattr(model, "centres_"):
        record["centres"] = len(model.centres_)
    if tails := getattr(model, "tails_", None):
        record["shrunk_inputs"] = model.feature_names_in_[tails.columns]
    if search is None and "hybrid" in record:
        record["hybrid"] = None
    record |= {
        "optimizer": None if search is None else model.optimizer,
        "search_evaluations": 0 if search is None else search.nfev,
        "settings": model.get_params(deep=False),
    }
    # A plugin's model may hold values that JSON cannot.
    return json.loads(json.dumps(record, default=_plain), parse_constant=str)


def print_summary(record: dict[str, Any]) -> None:
    from swarmfit.tables import counted

    data, model = record["data"], record["model"]
    name = "-".join(filter(None, [model["optimizer"], model["name"]])).upper()
    held_out = f"drawn with seed {record['seed']}" if data["shuffle"] else "the last ones"
    print(f"Table    {data['file']}: {data['reading']}")
    print(f"Target   {data['target']}, from {counted(len(data['inputs']), 'input')}")
    print(f"Rows     {data['train_rows']:,} to train, {data['test_rows']:,} to test ({held_out})")
    for title, text in _model_lines(name, model, data):
        print(f"{title:<9}{text}")
    print()
    rows = [
        [f"{label}, {part}", *(_shown(scores[part][metric]) for metric in METRIC_TITLES)]
        for label, scores in ((name, record), ("Linear", record["linear"]))
        for part in ("train", "test")
    ]
    print_table(["", *METRIC_TITLES.values()], rows, justify="right")
    print()


def _model_lines(name: str, model: dict[str, Any], data: dict[str, Any]) -> Iterator[list[str]]:
    from swarmfit.tables import counted

    parts = [name]
    if "hidden" in model:
        parts.append("-".join(map(str, [len(data["inputs"]), *model["hidden"], 1])))
    if "activation" in model:
        parts.append(str(model["activation"]))
    if model.get("members", 1) > 1:
        parts.append(f"the mean of {model['members']} networks")
    if "kernel" in model:
        parts.append(f"{model['kernel']} kernel")
    parts += [f"p{n} = {_shown(p)}" for n, p in enumerate(model.get("kernel_params", ()), start=1)]
    if "C" in model:
        parts.append(f"C = {_shown(model['C'])}")
    if model.get("centres", data["train_rows"]) < data["train_rows"]:
        parts.append(counted(model["centres"], "landmark"))
    if "shrunk_inputs" in model:
        parts.append(f"tails shrunk in {counted(len(model['shrunk_inputs']), 'input')}")
    yield ["Network" if "hidden" in model else "Model", ", ".join(parts)]

    evaluations = counted(model["search_evaluations"], "evaluation")
    if "trainer" in model:
        yield ["Trainer", _training(model, evaluations)]
    elif model["optimizer"]:
        yield ["Swarm", f"{model['optimizer']}, {evaluations}"]
    elif model["settings"].get("optimizer"):
        yield ["Swarm", "not run: no setting was left for it to search"]


def _training(model: dict[str, Any], evaluations: str) -> str:
    from swarmfit.tables import counted

    start = "random weights"
    if model["optimizer"]:
        hybrid = model.get("hybrid", "initial_weights")
        found = "best weights" if hybrid == "initial_weights" else f"search, hybrid {hybrid}"
        start = f"the swarm's {found} ({evaluations})"
    if model["trainer"] is None:
        return f"none; {start}"
    first = ", for the first network" if model.get("members", 1) > 1 else ""
    return f"{model['trainer']}, {counted(model.get('epochs', 0), 'epoch')} from {start}{first}"


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.5g}"
