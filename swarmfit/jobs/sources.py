"""What is known of a fit, from its folder or from Python: the model, its rows and its scores."""

import json
import os
import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from swarmfit import files
from swarmfit.archive import load
from swarmfit.errors import InputError, InputTypeError
from swarmfit.metrics import METRIC_TITLES
from swarmfit.tables import counted, named_rows
from swarmfit.workflow.design.evidence import Source
from swarmfit.workflow.design.measured import measured_rows
from swarmfit.workflow.table_model import TableModel

# Skill is the share of the naive prediction's error that a model removes. The threshold is above 0,
# because a model that has shrunk to the mean still differs from it by chance.
NO_SKILL, LITTLE_SKILL = 0.02, 0.3
FEW_TEST_ROWS = 8  # With fewer, a score is mostly luck.
DAMAGE = ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError
TABLES = ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".mat", ".arff", ".parquet"
ROW_NAMES = "Rows are named"
WITHOUT_ROWS = "no second model checks the predictions, and no nearest rows are named"


class Score(NamedTuple):
    """A target's test score in words. `skill` is 0 for the naive answer, and 1 for no error."""

    words: str
    skill: float
    naive: str
    rows: int


@dataclass(frozen=True, eq=False)
class FitSource(Source):
    """`paths` are the folder or the files that it came from, and `scores` are by target."""

    name: str = "fit"
    paths: list[Path] = field(default_factory=list)
    scores: dict[str, Score] = field(default_factory=dict)

    def check_skill(self, outputs: Collection[str]) -> None:
        """Refuse to search any of these outputs, if the model has not learned it."""
        for target, score in self.scores.items():
            own = self.outputs if self.has_classes else [target]
            if score.skill <= NO_SKILL and score.rows >= FEW_TEST_ROWS and set(own) & set(outputs):
                raise InputError(
                    f"The model of {target!r} is no better than always answering the "
                    f"{score.naive} ({score.words} on the test rows), so its best design would be "
                    "noise. Add more inputs, or more rows; suggest can propose the experiments."
                )


def sources_of(fits: Any) -> list[FitSource]:
    """Of one fit, or of a list of them."""
    if not (given := list(fits) if isinstance(fits, list | tuple) else [fits]):
        raise InputError("Give at least one fit.")
    return [source_of(each) for each in given]


def source_of(fit: Any, *, tolerant: bool = False) -> FitSource:
    """From what `fit_table` returns, the folder that it writes, a model, or a model's file.

    If `tolerant`, a table of predictions that cannot be used counts as none.
    """
    model, metrics, name, paths = fit, None, "fit", []
    predictions: Path | pd.DataFrame | None = None
    notes = [f"The model came without its rows, so {WITHOUT_ROWS}."]
    if isinstance(fit, str | os.PathLike):
        if (path := Path(fit)).suffix.lower() in TABLES and not path.is_dir():
            raise InputError(
                f"{path} is a table. Run fit on it, and give the folder that it writes."
            )
        model, name, paths = load(files.model_file(path)), path.resolve().name, [path]
        if path.is_dir():
            with suppress(ValueError):
                metrics = json.loads(files.text_of(path / files.METRICS_FILE))
            predictions = path / files.PREDICTIONS_FILE
            notes = [f"{predictions} is missing, so {WITHOUT_ROWS}."]
            predictions = predictions if predictions.is_file() else None
    elif hasattr(fit, "predictions") and hasattr(fit, "metrics"):
        model, metrics, predictions = fit.model, fit.metrics, fit.predictions
        paths = [*fit.sources, *filter(None, [fit.folder])]
        name = paths[-1].stem if paths else name
    _check(model)
    rows = None
    if predictions is not None:
        try:
            rows, notes = _rows(model, predictions, _missing_codes(metrics))
        except InputError as error:
            if not tolerant:
                raise
            notes = [error.args[0]]
    scores = _scores(model, metrics)
    notes += [_in_words(target, score) for target, score in scores.items()]
    return FitSource(model, rows, notes, name, paths, scores)


def _check(model: Any) -> None:
    if any(hasattr(getattr(model, "model", model), name) for name in ("past_", "forecasters_")):
        raise InputError("This is a forecast, which has no inputs to choose. Give a fit.")
    if isinstance(model, TableModel):
        if not hasattr(model, "encoding_"):
            raise InputError("This model has not been fitted. Call its fit method first.")
    elif hasattr(model, "predict"):
        raise InputError("This model holds no range of its data. Use one from swarmfit fit.")
    else:
        raise InputTypeError(
            "A fit is what fit_table returns, its folder or its model; not a "
            f"{type(model).__name__}."
        )


def _rows(
    model: TableModel, predictions: Path | pd.DataFrame, missing: str | None
) -> tuple[pd.DataFrame, list[str]]:
    is_file = isinstance(predictions, Path)
    place = str(predictions) if is_file else "the fit's predictions"
    try:
        rows, edited = measured_rows(model, predictions, missing)
    except InputError as error:
        alone = f"its {files.MODEL_FILE}" if is_file else "its model"
        raise InputError(
            f"Cannot use {place}: {error.args[0]} Fit again, or give {alone} alone, with which "
            f"{WITHOUT_ROWS}."
        ) from error
    way = f"as in {place}, where the header is row 1" if is_file else f"by the index of {place}"
    notes = [f"{ROW_NAMES} {way}."]
    if len(edited):
        notes.append(f"Left out, because of edits since the fit: {named_rows(edited)} of {place}.")
    return rows, notes


def _missing_codes(metrics: Any) -> str | None:
    """Release 0.1.0 has them only in the command."""
    with suppress(*DAMAGE, IndexError):
        if "missing" in metrics["data"]:
            return str(metrics["data"]["missing"])
        words = shlex.split(metrics["command"])
        return words[words.index("--missing") + 1]
    return None


def _scores(model: TableModel, metrics: Any) -> dict[str, Score]:
    scores, targets = {}, model.target_names_
    for target in targets:
        with suppress(*DAMAGE):
            naive = metrics.get("naive", {}).get("test", {})
            if hasattr(model, "classes_"):
                test, metric, answer = metrics["test"], "balanced_accuracy", "commonest class"
                floor = naive.get(metric, 1 / len(model.classes_))
                # A rare class may never be predicted, and yet have probabilities that rank well.
                ranking = 2 * (test.get("auc") or 0) - 1
                skill = max((test[metric] - floor) / (1 - floor), ranking)
            else:
                test, metric, answer = metrics["by_target"]["test"][target], "r2", "mean"
                floor = naive.get(metric, 0) if len(targets) == 1 else 0
                skill = (test[metric] - floor) / (1 - floor)
            words = f"{METRIC_TITLES[metric]} = {test[metric]:.3g}"
            scores[target] = Score(words, skill, answer, metrics["data"]["test_rows"])
    return scores


def _in_words(target: str, score: Score) -> str:
    words = f"The model's test score for {target!r} is {score.words}."
    if score.rows < FEW_TEST_ROWS:
        return (
            f"{words} A score on only {counted(score.rows, 'test row')} is unreliable. With "
            "--folds 5, fit trains and scores on all the rows."
        )
    if score.skill > LITTLE_SKILL:
        return words
    how = "little" if score.skill > NO_SKILL else "no"
    return f"{words} That is {how} better than always answering the {score.naive}."
