"""`swarmfit fit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from swarmfit.cli.destinations import check_destinations, result_folder
from swarmfit.cli.estimators import folder_suffix, make_estimator
from swarmfit.cli.fit_summary import model_record, print_summary
from swarmfit.cli.options import Force, Json
from swarmfit.cli.printing import json_text, print_notes, status

MODEL_FILE = "model.swarmfit"
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.csv"
FIGURES_FOLDER = "figures"


def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV or other delimited text.")],
    target: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Name or number to predict; by default the last column."),
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="bp, elm, kelm or a plugin's.")] = "bp",
    optimizer: Annotated[
        str | None,
        Option(metavar="NAME", help="hho, gwo, pso, ga or a plugin's; none uses no swarm."),
    ] = None,
    hidden: Annotated[
        str | None, Option(metavar="UNITS", help="Hidden units: auto, 5, or 8,4 for two layers.")
    ] = None,
    activation: Annotated[
        str | None, Option(metavar="NAME", help="Hidden units' function: tanh, logistic, relu...")
    ] = None,
    output_activation: Annotated[
        str | None, Option(metavar="NAME", help="The output unit's function (bp).")
    ] = None,
    trainer: Annotated[
        str | None,
        Option(metavar="NAME", help="auto, lm, br, lbfgs, gd, gdm, gdx, rprop or none (bp)."),
    ] = None,
    learning_rate: Annotated[float | None, Option(help="Gradient descent's step (bp).")] = None,
    loss: Annotated[str | None, Option(metavar="NAME", help="mse, mae or huber (bp).")] = None,
    penalty: Annotated[
        str | None, Option(metavar="NUMBER", help="Penalty on the weights' size, or auto (bp).")
    ] = None,
    hybrid: Annotated[
        str | None, Option(metavar="NAME", help="How the swarm is joined to training (bp).")
    ] = None,
    epochs: Annotated[int | None, Option(help="Most epochs of training (bp).")] = None,
    goal: Annotated[
        float | None, Option(help="Stop training at this MSE of the scaled target (bp).")
    ] = None,
    C: Annotated[
        str | None,
        Option("--C", metavar="NUMBER", help="Inverse of the ridge penalty, or auto (elm, kelm)."),
    ] = None,
    kernel: Annotated[
        str | None, Option(metavar="NAME", help="rbf, linear, poly or wavelet (kelm).")
    ] = None,
    kernel_params: Annotated[
        str | None,
        Option(metavar="P1,...", help="The kernel's parameters, each a number or auto (kelm)."),
    ] = None,
    landmarks: Annotated[
        str | None, Option(metavar="COUNT", help="Rows to centre the kernel on, or auto (kelm).")
    ] = None,
    pop_size: Annotated[int | None, Option(help="Agents in the swarm.")] = None,
    search_iter: Annotated[int | None, Option(help="Iterations of the swarm.")] = None,
    weight_bound: Annotated[
        float | None, Option(help="The swarm searches weights within plus or minus this (bp).")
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
    """Train a model on a table, test it and save it."""
    options = {
        "optimizer": optimizer,
        "hidden": hidden,
        "activation": activation,
        "output_activation": output_activation,
        "trainer": trainer,
        "learning_rate": learning_rate,
        "loss": loss,
        "penalty": penalty,
        "hybrid": hybrid,
        "epochs": epochs,
        "goal": goal,
        "C": C,
        "kernel": kernel,
        "kernel_params": kernel_params,
        "landmarks": landmarks,
        "pop_size": pop_size,
        "search_iter": search_iter,
        "weight_bound": weight_bound,
    }
    model = model.lower()
    with status("Reading the table"):
        from swarmfit.archive import save
        from swarmfit.files import replacing
        from swarmfit.report import write_figures
        from swarmfit.tables import read_file, write_csv
        from swarmfit.workflow import choose_samples, evaluate, joined, split_samples

        estimator = make_estimator(model, options, seed)
        reading = read_file(file)
        samples = choose_samples(reading.table, target)
        train, test = split_samples(samples, test_size, shuffle=shuffle, seed=seed)
    notes = [*reading.notes, *samples.notes]

    with result_folder(out, f"{file.stem}-{folder_suffix(model, estimator)}") as folder:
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
            "model": model_record(model, evaluation.model),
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
        print_summary(record)
    print(
        f"Saved in {folder}: {MODEL_FILE}, {METRICS_FILE}, {PREDICTIONS_FILE}, {FIGURES_FOLDER}/",
        file=sys.stderr if as_json else sys.stdout,
    )


def result_files(folder: Path) -> list[Path]:
    from swarmfit.report import FIGURES

    figures = [folder / FIGURES_FOLDER / name for name in FIGURES]
    return [folder / MODEL_FILE, folder / METRICS_FILE, folder / PREDICTIONS_FILE, *figures]
