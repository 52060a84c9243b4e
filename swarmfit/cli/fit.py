"""`swarmfit fit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from swarmfit.cli.destinations import check_destinations, result_folder
from swarmfit.cli.options import Force, Json
from swarmfit.cli.printing import json_text, print_notes, print_table, status

MODEL_FILE = "model.swarmfit"
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.csv"
FIGURES_FOLDER = "figures"
METRIC_TITLES = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "mape": "MAPE %", "r2": "R²"}


def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV or other delimited text.")],
    target: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Name or number to predict; by default the last column."),
    ] = None,
    optimizer: Annotated[
        str | None,
        Option(metavar="NAME", help="hho, gwo, pso, ga or a plugin's; none is plain BP."),
    ] = None,
    hidden: Annotated[
        str | None, Option(metavar="UNITS", help="Hidden units: auto, 5, or 8,4 for two layers.")
    ] = None,
    activation: Annotated[
        str | None, Option(metavar="NAME", help="Hidden units' function: tanh, logistic, relu...")
    ] = None,
    epochs: Annotated[int | None, Option(help="Most epochs of training.")] = None,
    goal: Annotated[
        float | None, Option(help="Stop training at this MSE of the scaled target.")
    ] = None,
    pop_size: Annotated[int | None, Option(help="Agents in the swarm.")] = None,
    search_iter: Annotated[int | None, Option(help="Iterations of the swarm.")] = None,
    weight_bound: Annotated[
        float | None, Option(help="The swarm searches weights within plus or minus this.")
    ] = None,
    test_size: Annotated[
        float | None,
        Option(metavar="SIZE", help="Rows to hold out, as a count or a fraction; by default 0.2."),
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle/--no-shuffle", help="Hold out random rows, or the last ones.")
    ] = True,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the split and the model.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for the results; by default a new one.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a network on a table, test it and save it."""
    settings: dict[str, Any] = {
        "hidden": None if hidden is None else _parse_hidden(hidden),
        "optimizer": optimizer,
        "activation": activation,
        "epochs": epochs,
        "goal": goal,
        "pop_size": pop_size,
        "search_iter": search_iter,
        "weight_bound": weight_bound,
    }
    # The estimator keeps the defaults.
    settings = {name: value for name, value in settings.items() if value is not None}
    if optimizer is not None:
        settings["optimizer"] = None if optimizer.lower() == "none" else optimizer.lower()

    with status("Reading the table"):
        from swarmfit.archive import save
        from swarmfit.files import replacing
        from swarmfit.models.bp import BPRegressor
        from swarmfit.report import write_figures
        from swarmfit.tables import read_file, write_csv
        from swarmfit.workflow import choose_samples, evaluate, joined, split_samples

        reading = read_file(file)
        samples = choose_samples(reading.table, target)
        train, test = split_samples(samples, test_size, shuffle=shuffle, seed=seed)
    notes = [*reading.notes, *samples.notes]
    estimator = BPRegressor(random_state=seed, **settings)

    with result_folder(out, f"{file.stem}-{estimator.optimizer or 'bp'}") as folder:
        check_destinations(result_files(folder), [file], force=force)
        print_notes(notes)
        with status("Training (a first run also compiles, which takes longer)"):
            evaluation = evaluate(estimator, train, test)
        record = evaluation.scores() | {
            "data": {
                "file": file.name,
                "reading": reading.summary,
                "target": evaluation.target,
                "inputs": list(samples.inputs),
                "train_rows": len(train.target),
                "test_rows": len(test.target),
                "shuffle": shuffle,
                "notes": notes,
            },
            "model": _model_record(evaluation.model),
            "seed": seed,
        }
        with status("Writing the results"):
            save(evaluation.model, folder / MODEL_FILE)
            with replacing(folder / METRICS_FILE) as temporary:
                temporary.write_text(json_text(record) + "\n", encoding="utf-8")
            write_csv(joined(reading.cells, evaluation.predictions()), folder / PREDICTIONS_FILE)
            write_figures(evaluation, folder / FIGURES_FOLDER)

    if as_json:
        print(json_text(record))
    else:
        _print_summary(record)
    print(
        f"Saved in {folder}: {MODEL_FILE}, {METRICS_FILE}, {PREDICTIONS_FILE}, {FIGURES_FOLDER}/",
        file=sys.stderr if as_json else sys.stdout,
    )


def result_files(folder: Path) -> list[Path]:
    from swarmfit.report import FIGURES

    figures = [folder / FIGURES_FOLDER / name for name in FIGURES]
    return [folder / MODEL_FILE, folder / METRICS_FILE, folder / PREDICTIONS_FILE, *figures]


def _parse_hidden(text: str) -> str | tuple[int, ...]:
    if text.lower() == "auto":
        return "auto"
    try:
        return tuple(int(units) for units in text.split(","))
    except ValueError:
        raise ValueError(
            f"--hidden takes auto, a number such as 5, or one a layer such as 8,4; not {text!r}."
        ) from None


def _model_record(model: Any) -> dict[str, Any]:
    search = model.search_
    return {
        "hidden": [int(units) for units in model.hidden_],
        "activation": model.activation,
        "optimizer": model.optimizer,
        "hybrid": None if search is None else model.hybrid,
        "search_evaluations": 0 if search is None else int(search.nfev),
        "trainer": model.trainer_,
        "epochs": int(model.n_iter_),
        "settings": model.get_params(),
    }


def _print_summary(record: dict[str, Any]) -> None:
    from swarmfit.tables import counted

    data, model = record["data"], record["model"]
    name = f"{model['optimizer'].upper()}-BP" if model["optimizer"] else "BP"
    layers = "-".join(map(str, [len(data["inputs"]), *model["hidden"], 1]))
    start = (
        f"the swarm's best weights ({counted(model['search_evaluations'], 'evaluation')})"
        if model["optimizer"]
        else "random weights"
    )
    held_out = f"drawn with seed {record['seed']}" if data["shuffle"] else "the last ones"
    print(f"Table    {data['file']}: {data['reading']}")
    print(f"Target   {data['target']}, from {counted(len(data['inputs']), 'input')}")
    print(f"Rows     {data['train_rows']:,} to train, {data['test_rows']:,} to test ({held_out})")
    print(f"Network  {name}, {layers}, {model['activation']}")
    print(f"Trainer  {model['trainer']}, {counted(model['epochs'], 'epoch')} from {start}\n")
    rows = [
        [f"{label}, {part}", *(_shown(scores[part][metric]) for metric in METRIC_TITLES)]
        for label, scores in ((name, record), ("Linear", record["linear"]))
        for part in ("train", "test")
    ]
    print_table(["", *METRIC_TITLES.values()], rows, justify="right")
    print()


def _shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.5g}"
