"""The whole of a fit: training, testing beside the baselines, and the account of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from swarmfit.errors import InputError
from swarmfit.metrics import metric_in_words, spread_of
from swarmfit.tables import counted, listed, named_rows
from swarmfit.tables.cells import shown
from swarmfit.workflow.columns.groups import near_twins
from swarmfit.workflow.columns.leaks import formula_terms
from swarmfit.workflow.decision import check_thresholded, read_threshold
from swarmfit.workflow.fit import baselines, comparison, outliers, scoring
from swarmfit.workflow.fit.description import curves_of, describe, full_name, model_record, series
from swarmfit.workflow.fit.explanations import explain, import_shap
from swarmfit.workflow.fit.inspection import DataAccount
from swarmfit.workflow.fit.methods import methods_paragraph
from swarmfit.workflow.fit.outliers import WildCell
from swarmfit.workflow.fit.results import FitResult, Fold, SetAside, Untwinned
from swarmfit.workflow.fit.samples import Rows, Samples
from swarmfit.workflow.fit.scoring import Answers, Classes, Coverage, Part, SplitFit
from swarmfit.workflow.fit.split import Split, Splitting
from swarmfit.workflow.table_model import check_intervals, predict_rows

DEFAULT_RUNS = 5
DEFAULT_LEVEL = 90.0
FEW_TEST_ROWS = 10
FEWEST_SCORED = 5
# The points of coverage that intervals may lose by chance, as the calibration rows are a sample
# too.
SHORTFALL = 5


def evaluate(
    estimator: Any,
    splitting: Splitting,
    data: DataAccount,
    *,
    family: str = "bp",
    seed: int = 0,
    compare: Sequence[str] | None = None,
    runs: int = DEFAULT_RUNS,
    threshold: float | str | None = None,
    level: float | None = None,
    shap: bool = False,
    command: str = "",
    progress: Callable[[str], object] = lambda message: None,
) -> FitResult:
    """Fit copies of a scikit-learn estimator. `compare` names others, to run with `runs` seeds."""
    samples, has_folds = splitting.samples, bool(splitting.folds)
    task, classes = samples.task, scoring.classes_of(samples)
    wild = outliers.find_wild_cells(samples) if getattr(estimator, "drop_outliers", True) else []
    deciding = _deciding(estimator, samples, threshold)
    level = None if level is None else check_intervals(estimator, level)
    if shap:
        import_shap()
    entrants = None
    if compare is not None:
        entrants = comparison.make_entrants(estimator, family, compare, task, seed)
    is_compared = any(each.name == baselines.BOOSTING_NAME for each in entrants or ())
    learners = (
        estimator,
        baselines.linear_baseline(task, estimator),
        baselines.make_peer("gbm", task, seed, quick=not is_compared),
    )

    def draw(seed: int) -> list[Split]:
        return outliers.cleared(splitting.splits(seed), samples, wild)

    def run_all(split: Split) -> list[SplitFit]:
        found = [scoring.run_trial(each, samples, split, **deciding) for each in learners]
        return [*found, scoring.run_trial(baselines.naive_baseline(task), samples, split)]

    splits, by_split = draw(seed), []
    for number, split in enumerate(splits, start=1):
        if has_folds:
            progress(f"Training fold {number} of {len(splits)}")
        by_split.append(run_all(split))
    finals = by_split[0]
    if has_folds:
        sound, _ = outliers.parted(samples.rows, wild, is_given_test=False)
        finals = run_all(Split(sound, sound))
    final, trials = finals[0], [own for own, *_ in by_split]
    answers = [scoring.held_out_answers(each, samples) for each in zip(*by_split, strict=True)]
    test = scoring.make_part(answers, classes)
    train = scoring.make_part([Answers.of(it.model, it.split.train) for it in finals], classes)
    folds = [_fold(each, classes) for each in by_split if has_folds]
    record = model_record(family, final.model)
    untwinned = _untwinned(splits, answers, classes)
    coverage, doubts = _coverage(final, trials, test, level, progress)
    level = coverage.level if coverage else None
    set_aside = _set_aside(wild, samples, final, trials, classes, level) if wild else None
    new_rows, notes = predict_rows(final.model, samples.unknown, level)
    metric = comparison.deciding_metric(task, deciding.get("threshold"))
    notes += [*_outlier_notes(set_aside, final, metric), *_twin_notes(untwinned, test, metric)]
    notes = [*data.notes, *dict.fromkeys([*notes, *doubts]), *_cautions(test, splitting, metric)]
    compared = None
    if entrants:
        compared = comparison.compare(
            entrants, splitting, draw, trials, seed, runs, progress, deciding
        )
    name, baseline_name = full_name(family, record["optimizer"]), baselines.BASELINE_NAMES[task]
    predictions = {each.name: each.predicted for each in compared.contenders} if compared else {}
    predictions |= {
        name: test.predicted,
        baseline_name: test.baseline_predicted,
        baselines.BOOSTING_NAME: test.boosting_predicted,
    }
    progress("Explaining the model")
    importance = scoring.input_importance(trials, seed)
    explanations = explain(
        final.model,
        final.split.train,
        list(importance.table.index),
        test.actual,
        predictions,
        positive=classes.positive,
        shap=shap,
        seed=seed,
    )
    result = FitResult(
        model=final.model,
        name=name,
        baseline_name=baseline_name,
        naive_name=baselines.NAIVE_NAMES[task],
        description=describe(record, final.model, len(final.split.train)),
        data=replace(data, notes=notes),
        task=task,
        targets=list(samples.rows.targets),
        classes=classes.labels,
        positive=classes.positive,
        parts={"train": train, "test": test},
        untwinned=untwinned,
        set_aside=set_aside,
        coverage=coverage,
        new_rows=new_rows,
        train_seconds=final.train_seconds,
        predict_seconds=answers[0].seconds,
        curves=curves_of(final.model),
        importance=importance,
        explanations=explanations,
        folds=folds,
        fold_spread=spread_of([fold.metrics for fold in folds]) if folds else {},
        comparison=compared,
        seed=seed,
        command=command,
    )
    return replace(result, methods=methods_paragraph(result, record, splitting, finals[2].model))


def _deciding(estimator: Any, samples: Samples, threshold: float | str | None) -> dict[str, Any]:
    """How the model picks a class, as `TableModel` takes it. Its rivals pick in the same way."""
    if threshold is None:
        weights = getattr(estimator, "class_weight", None)
        return {"balanced": isinstance(weights, str) and weights == "balanced"}
    has_classes = samples.task == "classification"
    check_thresholded(estimator, samples.rows.targets.iloc[:, 0].nunique() * has_classes)
    return {"threshold": read_threshold(threshold), "positive": samples.positive}


def _coverage(
    final: SplitFit,
    trials: list[SplitFit],
    test: Part,
    level: float | None,
    progress: Callable[[str], object],
) -> tuple[Coverage | None, list[str]]:
    """The intervals' coverage, and notes. If no level was asked for, a failure is only a note."""
    if not hasattr(final.model, "predict_interval"):
        return None, []
    progress("Calibrating the intervals")
    try:
        found = scoring.interval_coverage(final, trials, test.actual, level or DEFAULT_LEVEL)
    except InputError:
        if level is not None:
            raise
        return None, ["There are no intervals, as too few training rows could be held out."]
    notes = [
        f"The {found.level:g}% intervals of {target!r} hold only {share:.0f}% of the test rows, "
        "which may differ from the training rows."
        for target, share in found.by_target["coverage"].items()
        if share < min(found.by_chance[0], found.level - SHORTFALL)
    ]
    return found, [*found.notes, *notes]


def _fold(trials: Sequence[SplitFit], classes: Classes) -> Fold:
    own, linear, boosting = (scoring.score(each.answers, classes) for each in trials[:3])
    split = trials[0].split
    return Fold(len(split.train), split.test.targets.index, own, linear, boosting)


def _set_aside(
    cells: list[WildCell],
    samples: Samples,
    final: SplitFit,
    trials: list[SplitFit],
    classes: Classes,
    level: float | None,
) -> SetAside:
    def predictions(rows: Rows | None, is_given_test: bool) -> pd.DataFrame:
        if rows is None:
            return pd.DataFrame()
        inputs = outliers.parted(rows, cells, is_given_test)[1].inputs
        return predict_rows(final.model.expect(inputs), inputs, level)[0]

    metrics = None
    if unscored := [
        Answers.of(trial.model.expect(rows.inputs), rows)
        for trial in trials
        if (rows := trial.split.unscored)
    ]:
        answers = [trial.answers for trial in trials] + unscored
        order = (samples.own_test or samples.rows).targets.index
        with suppress(InputError):  # A wild input may get a prediction that is not finite.
            metrics = scoring.score(Answers.pooled(answers, order), classes)
    found = predictions(samples.rows, False), predictions(samples.own_test, True)
    return SetAside(cells, *found, metrics)


def _outlier_notes(set_aside: SetAside | None, final: SplitFit, metric: str) -> list[str]:
    notes = []
    if set_aside is not None:
        words = outliers.wild_cell_notes(set_aside.cells)
        words.append("Such a row is left out of training and of the scores.")
        if set_aside.metrics is not None:
            value = shown(set_aside.metrics[metric])
            words.append(f"If it did count, the test {metric_in_words(metric)} would be {value}.")
        notes.append(
            " ".join([*words, "Correct the value or, if it is right, add --no-drop-outliers."])
        )
    if len(rows := final.split.train.targets.index[getattr(final.model, "outliers_", [])]):
        notes.append(
            f"The model did not train on {named_rows(rows)}, far from the other training rows; "
            "--no-drop-outliers keeps such rows."
        )
    return notes


def _untwinned(
    splits: Sequence[Split], answers: Sequence[Answers], classes: Classes
) -> Untwinned | None:
    has_twin = pd.concat(
        pd.Series(near_twins(split.train.inputs, split.test.inputs), split.test.inputs.index)
        for split in splits
    )
    if not has_twin.any():
        return None
    rows, twins = has_twin.index[~has_twin], int(has_twin.sum())
    if len(rows) < FEWEST_SCORED:
        return Untwinned(twins, len(rows), None, None, None)
    return Untwinned(
        twins, len(rows), *(scoring.score(each.at(rows), classes) for each in answers[:3])
    )


def _twin_notes(untwinned: Untwinned | None, test: Part, metric: str) -> list[str]:
    if untwinned is None:
        return []
    others = "Too few others are left to score."
    if untwinned.metrics is not None:
        if comparison.merit(metric, untwinned.metrics[metric]) >= comparison.merit(
            metric, test.metrics[metric]
        ):
            return []  # The twins do not inflate the score.
        others = (
            f"On the other {untwinned.rows:,}, the {metric_in_words(metric)} is "
            f"{shown(untwinned.metrics[metric])}, against {shown(test.metrics[metric])} on all."
        )
    return [
        f"{untwinned.twins:,} of {len(test.actual):,} test rows have a near twin in training: a "
        f"row that differs in only one input, or is almost identical. {others} To test on new "
        "cases only, give --group the columns that identify a case."
    ]


def _cautions(test: Part, splitting: Splitting, metric: str) -> list[str]:
    """What a reader of the scores could overlook."""
    samples, notes = splitting.samples, []
    own, title = comparison.merit(metric, test.metrics[metric]), metric_in_words(metric)
    rivals = {
        f"{baselines.BASELINE_NAMES[samples.task].lower()} regression": test.baseline_metrics,
        "gradient boosting": test.boosting_metrics,
    }
    if own <= comparison.merit(metric, test.naive_metrics[metric]):
        naive = baselines.NAIVE_NAMES[samples.task].lower()
        notes.append(f"On the test rows, the model is no better than always answering the {naive}.")
    elif ahead := [n for n, it in rivals.items() if own < comparison.merit(metric, it[metric])]:
        verb = "has" if len(ahead) == 1 else "have"
        notes.append(f"On the test rows, {series(ahead)} {verb} the better {title}.")
    for target, values in samples.rows.targets.items() if samples.task == "regression" else ():
        if len(terms := formula_terms(samples.rows.inputs, values)) > 1:
            notes.append(
                f"{target!r} follows exactly from {listed(terms)}. If one of those was computed "
                "from it, leave that out with --drop."
            )
    if samples.task == "classification" and samples.own_test is not None:
        labels = test.actual.iloc[:, 0]
        if unseen := labels[~labels.isin(samples.rows.targets.iloc[:, 0])].unique().tolist():
            notes.append(
                f"Only test rows have these classes, so they count as errors: {listed(unseen)}."
            )
    if len(test.actual) < FEW_TEST_ROWS:
        can_fold = not splitting.folds and samples.own_test is None
        advice = " --folds 5 tests on more rows, and saves a model trained on every row." * can_fold
        notes.append(
            f"Scores on only {counted(len(test.actual), 'test row')} are unreliable.{advice}"
        )
    return notes
