"""The whole of a fit: training, testing beside the baselines, and the account of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from swarmfit.tables import counted, listed
from swarmfit.workflow.account import DataAccount
from swarmfit.workflow.comparison import compare, make_entrants
from swarmfit.workflow.description import curves_of, describe, full_name, model_record
from swarmfit.workflow.importance import input_importance
from swarmfit.workflow.metrics import spread_of
from swarmfit.workflow.prediction import predict_rows
from swarmfit.workflow.results import FitResult, Fold
from swarmfit.workflow.scoring import Part, classes_of, make_part, score
from swarmfit.workflow.split import Split, Splitting
from swarmfit.workflow.trials import (
    BASELINE_NAMES,
    NAIVE_NAMES,
    Answers,
    Trial,
    held_out_answers,
    linear_baseline,
    naive_baseline,
    run_trial,
)
from swarmfit.workflow.verdict import DECIDING_METRICS, merit, metric_in_words

DEFAULT_RUNS = 5
FEW_TEST_ROWS = 10


def evaluate(
    estimator: Any,
    splitting: Splitting,
    data: DataAccount,
    *,
    family: str = "bp",
    seed: int = 0,
    optimizers: Sequence[str] | None = None,
    runs: int = DEFAULT_RUNS,
    command: str = "",
    progress: Callable[[str], object] = lambda message: None,
) -> FitResult:
    """Fit copies of a scikit-learn estimator. With `optimizers`, compare them over `runs` seeds."""
    samples, splits = splitting.samples, splitting.splits(seed)
    task, classes, has_folds = samples.task, classes_of(samples), len(splits) > 1
    entrants = None if optimizers is None else make_entrants(estimator, family, optimizers, task)
    estimators = estimator, linear_baseline(task, estimator), naive_baseline(task)

    def run_all(split: Split) -> list[Trial]:
        return [run_trial(each, samples, split) for each in estimators]

    by_split = []
    for number, split in enumerate(splits, start=1):
        if has_folds:
            progress(f"Training fold {number} of {len(splits)}")
        by_split.append(run_all(split))
    finals = run_all(Split(samples.rows, samples.rows)) if has_folds else by_split[0]
    final, trials = finals[0], [own for own, *_ in by_split]
    own, linear, naive = (held_out_answers(each, samples) for each in zip(*by_split, strict=True))
    test = make_part(own, linear, naive, classes)
    fitted, fitted_linear, fitted_naive = (Answers.of(t.model, t.split.train) for t in finals)
    folds = [_fold(each[0], each[1], classes) for each in by_split if has_folds]
    record = model_record(family, final.model)
    new_rows, notes = predict_rows(final.model, samples.unknown)
    notes = [*data.notes, *notes, *_cautions(test, splitting)]
    return FitResult(
        model=final.model,
        name=full_name(family, record["optimizer"]),
        baseline_name=BASELINE_NAMES[task],
        naive_name=NAIVE_NAMES[task],
        description=describe(record, final.model, len(final.split.train)),
        data=replace(data, notes=notes),
        task=task,
        targets=list(samples.rows.targets),
        classes=classes,
        positive=classes[1] if len(classes) == 2 else None,
        parts={"train": make_part(fitted, fitted_linear, fitted_naive, classes), "test": test},
        new_rows=new_rows,
        train_seconds=final.train_seconds,
        predict_seconds=own.seconds,
        curves=curves_of(final.model),
        importance=input_importance(trials, seed),
        folds=folds,
        fold_spread=spread_of([fold.metrics for fold in folds]) if folds else {},
        comparison=compare(entrants, splitting, trials, seed, runs, progress) if entrants else None,
        seed=seed,
        command=command,
    )


def _fold(own: Trial, linear: Trial, classes: list[Any]) -> Fold:
    scores = score(own.answers, classes), score(linear.answers, classes)
    return Fold(len(own.split.train), own.split.test.targets.index, *scores)


def _cautions(test: Part, splitting: Splitting) -> list[str]:
    """What a reader of the scores could overlook."""
    samples, notes = splitting.samples, []
    metric = DECIDING_METRICS[samples.task]
    if merit(metric, test.metrics[metric]) <= merit(metric, test.naive_metrics[metric]):
        naive = NAIVE_NAMES[samples.task].lower()
        notes.append(f"On the test rows, the model is no better than always answering the {naive}.")
    elif merit(metric, test.metrics[metric]) < merit(metric, test.baseline_metrics[metric]):
        baseline, title = BASELINE_NAMES[samples.task].lower(), metric_in_words(metric)
        notes.append(f"On the test rows, {baseline} regression has the better {title}.")
    if samples.task == "classification" and samples.own_test is not None:
        labels = test.actual.iloc[:, 0]
        if unseen := labels[~labels.isin(samples.rows.targets.iloc[:, 0])].unique().tolist():
            notes.append(
                f"Only test rows have these classes, so they count as errors: {listed(unseen)}."
            )
    if len(test.actual) < FEW_TEST_ROWS:
        can_fold = not splitting.folds and samples.own_test is None
        advice = " --folds 5 tests on more, and saves a model trained on every row." * can_fold
        notes.append(f"Scores on {counted(len(test.actual), 'test row')} say little.{advice}")
    return notes
