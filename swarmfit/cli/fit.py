"""`swarmfit fit`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from swarmfit.cli import printing
from swarmfit.cli.options import (
    ColumnFlags,
    Force,
    Json,
    ReadFlags,
    ResultFolder,
    TableFile,
    arguments_of,
    option,
    stated,
)
from swarmfit.files import json_text
from swarmfit.jobs.invocation import invoked_as

if TYPE_CHECKING:
    from swarmfit.metrics import Metrics, Spread
    from swarmfit.workflow import DataAccount, FitResult, ModelComparison

MOST_NEW_ROWS = 10
COMPARED_METRICS = "rmse", "mae", "r2", "accuracy", "balanced_accuracy", "auc"


@dataclass(frozen=True)
class ModelFlags:
    """Beside `model`, each is the estimator's parameter of the same name."""

    model: str = option("bp, elm, kelm or a plugin's.", "NAME", default="bp")
    optimizer: str | None = option("hho, gwo, pso, ga or a plugin's; none uses no swarm.", "NAME")
    hidden: str | None = option("Hidden units: auto, 5, or 8,4 for two layers.", "UNITS")
    activation: str | None = option("Hidden units' function: tanh, logistic, relu...", "NAME")
    output_activation: str | None = option("The output unit's function (bp).", "NAME")
    network: str | None = option("The network's type: mlp or a plugin's (bp).", "NAME")
    backend: str | None = option("The swarm's kernel: cpu or a plugin's (bp).", "NAME")
    class_weight: str | None = option("balanced gives each class equal weight (bp).", "NAME")
    trainer: str | None = option("auto, lm, br, lbfgs, gd, gdm, gdx, rprop or none (bp).", "NAME")
    learning_rate: float | None = option("Gradient descent's step (bp).")
    loss: str | None = option("mse, mae or huber (bp).", "NAME")
    penalty: str | None = option("Penalty on the weights' size, or auto (bp).", "NUMBER")
    hybrid: str | None = option("initial_weights or hidden_layer (bp).", "NAME")
    epochs: int | None = option("Most epochs of training (bp).")
    goal: float | None = option("Stop training at this MSE of the scaled target (bp).")
    validation_fraction: float | None = option(
        "Share of the training rows that stops training early (bp)."
    )
    C: str | None = option(
        "Inverse of the ridge penalty, or auto (elm, kelm).", "NUMBER", name="--C"
    )
    kernel: str | None = option("rbf, linear, poly or wavelet (kelm).", "NAME")
    kernel_params: str | None = option(
        "The kernel's parameters, each a number or auto (kelm).", "P1,..."
    )
    landmarks: str | None = option("Rows to centre the kernel on, or auto (kelm).", "COUNT")
    drop_outliers: bool | None = option(
        "Whether a row with a wild cell is set aside, as it is by default.",
        name="--drop-outliers/--no-drop-outliers",
    )
    target_transform: str | None = option(
        "The scale to fit a target on: auto, log or none.", "NAME"
    )
    pop_size: int | None = option("Agents in the swarm.")
    search_iter: int | None = option("Iterations of the swarm.")
    weight_bound: float | None = option(
        "The swarm searches weights within plus or minus this (bp)."
    )


@dataclass(frozen=True)
class EvaluationFlags:
    test_size: float | None = option(
        "Rows to hold out, as a count or a fraction; by default 0.2.", "SIZE"
    )
    test_file: Path | None = option("Test on this table, and train on all of FILE.", "FILE")
    test_sheet: str | None = option("Test on this sheet, of --test-file or of FILE.", "NAME")
    folds: int | None = option("Cross-validate, then train on every row.", "K", min=2)
    shuffle: bool | None = option(
        "Hold out random rows, or the last ones; by default the last of a time record.",
        name="--shuffle/--no-shuffle",
    )
    compare: str | None = option(
        "Swarms and other models to set against this one, such as gwo,pso,kelm,svr,rf,gbm.", "NAMES"
    )
    runs: int | None = option("Seeds for each contender of --compare; by default 5.", min=2)
    threshold: str | None = option(
        "The probability from which the positive class is predicted; or f1, balanced_accuracy, "
        "mcc or accuracy, to tune it on the training rows.",
        "P|SCORE",
    )
    level: float | None = option("What the intervals should hold; by default 90.", "PERCENT")
    shap: bool | None = option("Add SHAP values and their plots.", name="--shap")


def data_lines(data: "DataAccount", task: str, targets: list[str]) -> dict[str, str]:
    from swarmfit.tables import listed

    by_reason: dict[str, list[str]] = {}
    for name, reason in data.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    lines = {
        "Table": f"{data.file}: {data.reading}",
        "Target" if len(targets) == 1 else "Targets": f"{listed(targets)} ({data.target_reason})",
        "Task": f"{task} ({data.task_reason})",
        "Inputs": f"{len(data.inputs):,}: {listed(data.inputs)}",
        "Left out": "\n".join(f"{listed(names)}: {why}" for why, names in by_reason.items()),
        "Rows": data.split,
    }
    return {title: text for title, text in lines.items() if text}


def print_summary(result: "FitResult") -> None:
    lines = data_lines(result.data, result.task, result.targets) | result.description
    lines["Time"] = (
        f"{result.train_seconds:.3g} s to train, {result.predict_seconds:.2g} s to predict"
    )
    if result.positive is not None:
        lines["Scores"] = (
            f"precision, recall and F1 are those of the class {result.positive!r}; "
            "--positive chooses, by default the rarer"
        )
    elif result.classes:
        lines["Scores"] = "precision, recall, F1 and AUC are means over the classes"
    elif len(result.targets) > 1:
        lines["Scores"] = "means over the targets, and the sum of their summed errors"
    if (coverage := result.coverage) is not None:
        lines["Interval"] = "\n".join(
            f"{coverage.level:g}% intervals of {target!r} hold {share:.1f}% of the test rows, and "
            f"are {width:.4g} wide on average"
            for target, share, width in coverage.by_target.itertuples()
        )
    printing.print_lines(lines)
    print()
    _print_scores(result)
    if len(result.targets) > 1:
        _print_by_name("Test scores", result.parts["test"].by_target)
    if result.comparison is not None:
        _print_comparison(result.comparison)
    if not result.new_rows.empty:
        _print_new_rows(result)


def _print_new_rows(result: "FitResult") -> None:
    from swarmfit.tables.cells import shown

    bounds = ["lower", "upper"] if "lower" in result.new_rows else []
    predicted = result.new_rows.iloc[:, : len(result.targets) + len(bounds)].dropna()
    rows = [
        [f"Row {row}", *map(str if result.classes else shown, values)]
        for row, *values in predicted.head(MOST_NEW_ROWS).itertuples()
    ]
    printing.print_table(["Predicted", *result.targets, *bounds], rows, justify="right")
    if len(predicted) > len(rows):
        print(f"and {len(predicted) - len(rows):,} more in the file of predictions")
    print()


def _print_scores(result: "FitResult") -> None:
    from swarmfit.tables.cells import shown
    from swarmfit.workflow.fit.baselines import BOOSTING_NAME

    train, test = result.parts["train"], result.parts["test"]
    columns = {f"{result.name}\ntrain": train.metrics, f"{result.name}\ntest": test.metrics}
    if result.untwinned and result.untwinned.metrics:
        columns[f"{result.name}\ntest, no twin"] = result.untwinned.metrics
    if result.set_aside and result.set_aside.metrics:
        columns[f"{result.name}\nwith wild rows"] = result.set_aside.metrics
    columns |= {
        f"{result.baseline_name}\ntest": test.baseline_metrics,
        f"{BOOSTING_NAME}\ntest": test.boosting_metrics,
        f"{result.naive_name}\ntest": test.naive_metrics,
    }
    rows = [
        [result.title_of(metric), *(shown(scores[metric]) for scores in columns.values())]
        + ([_shown_spread(result.fold_spread[metric])] if result.folds else [])
        for metric in test.metrics
    ]
    printing.print_table(
        ["", *columns, *["Test\nby fold"] * bool(result.folds)], rows, justify="right"
    )
    print()


def _print_by_name(title: str, scores: dict[str, "Metrics"]) -> None:
    from swarmfit.metrics import METRIC_TITLES
    from swarmfit.tables.cells import shown

    metrics = [metric for metric in COMPARED_METRICS if metric in next(iter(scores.values()))]
    rows = [[name, *(shown(each[metric]) for metric in metrics)] for name, each in scores.items()]
    printing.print_table(
        [title, *(METRIC_TITLES[metric] for metric in metrics)], rows, justify="right"
    )
    print()


def _print_comparison(comparison: "ModelComparison") -> None:
    from swarmfit.metrics import METRIC_TITLES

    contenders = comparison.contenders
    wanted = dict.fromkeys([*COMPARED_METRICS, comparison.metric])
    metrics = [metric for metric in wanted if metric in contenders[0].spread]
    rows = [
        [each.name, *(_shown_spread(each.spread[m]) for m in metrics), f"{each.train_seconds:.2g}"]
        for each in contenders
    ]
    print(f"Test scores over {len(comparison.seeds)} seeds, as mean ± standard deviation:")
    printing.print_table(
        ["", *(METRIC_TITLES[m] for m in metrics), "Seconds"], rows, justify="right"
    )
    print(f"\n{comparison.verdict}\n")


def _shown_spread(spread: "Spread") -> str:
    if spread.mean is None or spread.deviation is None:
        return "undefined"
    return f"{spread.mean:.4g} ± {spread.deviation:.2g}"


@printing.announcing_compilation()
def fit(
    file: TableFile,
    column_flags: ColumnFlags,
    evaluation: EvaluationFlags,
    model_flags: ModelFlags,
    read_flags: ReadFlags,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the split and the model.")] = 0,
    out: ResultFolder = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a model on a table, test it, save it and write a report."""
    groups = column_flags, evaluation, model_flags, read_flags
    options, given = stated(*groups), arguments_of(*groups)
    command = shlex.join(["swarmfit", "fit", str(file), *given, "--seed", str(seed)])
    printed: list[str] = []

    def print_early(notes: list[str]) -> None:
        printed.extend(notes)
        printing.print_notes(notes)

    with printing.status("Reading the table") as progress, invoked_as(command, print_early):
        from swarmfit.jobs.tables import SHAP_FILE, fit_table

        options |= {"seed": seed, "out": out or True, "force": force, "progress": progress}
        done = fit_table(file, **options)
    if as_json:
        print(json_text(done.metrics))
    else:
        print_summary(done.result)
    printing.print_notes(note for note in done.notes if note not in printed)
    printing.print_saved(
        done.folder, [*done.FILES, *[SHAP_FILE] * ("shap" in done.metrics)], as_json
    )
