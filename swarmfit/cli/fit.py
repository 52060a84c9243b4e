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

    model: str = option(
        "The kind of model: bp (a back-propagation network), elm (an extreme learning machine), "
        "kelm (a kernel ELM) or a plugin's. The options that follow name the models that they "
        "apply to, unless they apply to all.",
        "NAME",
        default="bp",
    )
    optimizer: str | None = option(
        "The swarm that searches the model's weights or settings, such as hho, gwo, pso or ga "
        "(see swarmfit list), or none. By default hho for bp, and none for elm and kelm.",
        "NAME",
    )
    hidden: str | None = option(
        "The number of hidden units (bp, elm), such as 5; for bp also one number for each layer, "
        "such as 8,4. By default auto, which chooses from the training rows.",
        "UNITS",
    )
    activation: str | None = option(
        "The activation of the hidden units (bp, elm): tanh, logistic, relu or linear. By default "
        "tanh for bp regression, relu for bp classification and logistic for elm.",
        "NAME",
    )
    output_activation: str | None = option(
        "The activation of the output units (bp regression). By default linear.", "NAME"
    )
    network: str | None = option(
        "The type of network (bp): mlp or a plugin's. By default mlp.", "NAME"
    )
    backend: str | None = option(
        "The compute kernel that evaluates the swarm's networks (bp): cpu or a plugin's. By "
        "default cpu.",
        "NAME",
    )
    class_weight: str | None = option(
        "With balanced, every class has the same total weight in training, in the baselines and "
        "compared models too (bp classification). By default none.",
        "NAME",
    )
    trainer: str | None = option(
        "The training method that follows the swarm (bp): lm, br, lbfgs, gd, gdm, gdx or rprop; "
        "or none, to use the swarm alone. By default auto.",
        "NAME",
    )
    learning_rate: float | None = option(
        "The learning rate of the trainers gd, gdm and gdx (bp). By default 0.01, or less if that "
        "diverges.",
        "RATE",
    )
    loss: str | None = option(
        "The loss to minimize (bp regression): mse, mae or huber. By default mse.", "NAME"
    )
    penalty: str | None = option(
        "The L2 penalty on the weights (bp). By default auto: the trainers br and lbfgs choose "
        "it, and the others use none.",
        "NUMBER",
    )
    hybrid: str | None = option(
        "What the swarm searches (bp): initial_weights for all the weights, or hidden_layer for "
        "that layer alone, with the output layer from least squares. By default initial_weights.",
        "NAME",
    )
    epochs: int | None = option(
        "The maximum number of training epochs (bp). By default 1,000, or fewer with --hidden "
        "auto.",
        "N",
    )
    goal: float | None = option(
        "Stop training when the mean loss falls to this (bp). In regression it is the loss on the "
        "standardized target. By default 0.",
        "LOSS",
    )
    validation_fraction: float | None = option(
        "The share of the training rows held out for early stopping, when training has no penalty "
        "(bp). By default 0.15.",
        "SHARE",
    )
    C: str | None = option(
        "The inverse of the ridge penalty (elm, kelm). By default auto, which chooses by the "
        "leave-one-out error.",
        "NUMBER",
        name="--C",
    )
    kernel: str | None = option(
        "The kernel function (kelm): rbf, linear, poly or wavelet. By default rbf.", "NAME"
    )
    kernel_params: str | None = option(
        "The kernel's parameters (kelm), each a number or auto, as in auto,3. By default auto.",
        "P1,...",
    )
    landmarks: str | None = option(
        "The number of training rows to centre the kernel on (kelm). By default auto.", "COUNT"
    )
    drop_outliers: bool | None = option(
        "Whether to leave out of training and scoring any row with a wild cell, such as 1e6 among "
        "values near 1. On by default.",
        name="--drop-outliers/--no-drop-outliers",
    )
    target_transform: str | None = option(
        "The scale to fit a regression's target on: log, none or auto. By default auto.", "NAME"
    )
    pop_size: int | None = option(
        "The number of agents in the swarm. By default 30 for bp, and 10 for elm and kelm.", "N"
    )
    search_iter: int | None = option(
        "The length of the swarm's search, in evaluations for each agent. By default 50 for bp, "
        "and 10 for elm and kelm.",
        "N",
    )
    weight_bound: float | None = option(
        "The swarm searches weights from -B to B (bp). By default 1.", "B"
    )


@dataclass(frozen=True)
class EvaluationFlags:
    test_size: float | None = option(
        "The rows to hold out for testing, as a count or a fraction below 1. By default 0.2, "
        "unless a .mat file has its own test rows.",
        "SIZE",
    )
    test_file: Path | None = option(
        "Test on this table, and train on all of the first. Columns are matched by name.", "FILE"
    )
    test_sheet: str | None = option(
        "Test on this sheet of --test-file, or without that option, of the first file.", "NAME"
    )
    folds: int | None = option(
        "Score by K-fold cross-validation in place of one split, then train the saved model on "
        "every row.",
        "K",
        min=2,
    )
    shuffle: bool | None = option(
        "Whether the test rows are drawn at random, or are the last rows. By default they are "
        "drawn at random unless the table is a time series.",
        name="--shuffle/--no-shuffle",
    )
    compare: str | None = option(
        "Optimizers and models to compare with this one over several seeds, such as "
        "gwo,pso,kelm,svr,rf,gbm.",
        "NAMES",
    )
    runs: int | None = option(
        "The number of seeds with which each model in --compare is trained. By default 5.",
        "N",
        min=2,
    )
    threshold: str | None = option(
        "With two classes, predict the positive one when its probability is at least P. Or the "
        "score to tune P for on the training rows: f1, balanced_accuracy, mcc or accuracy. By "
        "default the most probable class is predicted.",
        "P|SCORE",
    )
    level: float | None = option(
        "The percentage of new rows that a regression's prediction intervals should cover. By "
        "default 90.",
        "PERCENT",
    )
    shap: bool | None = option(
        "Add SHAP values and their plots. This needs swarmfit[shap].", name="--shap"
    )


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
    seed: Annotated[
        int,
        Option(
            min=0, max=2**32 - 1, metavar="N", help="The random seed of the split and the model."
        ),
    ] = 0,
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
