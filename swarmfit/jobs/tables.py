"""`fit_table`, and what it shares with the other functions that do a whole job on a table."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

import pandas as pd
from sklearn.base import clone

from swarmfit import files, workflow
from swarmfit.archive import save
from swarmfit.checks import flag, whole
from swarmfit.errors import InputError, InputTypeError
from swarmfit.jobs.invocation import ignore, invocation
from swarmfit.report.fit import report_files, write_report
from swarmfit.report.ownership import PAGE
from swarmfit.tables import Reading, ReadOptions, read_file, write_table
from swarmfit.tables.options import items
from swarmfit.tables.reading import Source, read_for_model
from swarmfit.workflow.fit.description import make_estimator
from swarmfit.workflow.settings import parsed

Columns: TypeAlias = str | int | Sequence[str | int] | None
Out: TypeAlias = str | os.PathLike[str] | Literal[True] | None
READ_OPTIONS = [each.name for each in fields(ReadOptions)]
METHODS_FILE, SHAP_FILE = "methods.txt", "shap.csv"
SHAP_KEY = re.compile(r'^  "shap": ', re.MULTILINE)


@dataclass(eq=False)
class Job:
    """What the results of `fit_table` and `forecast_table` have in common."""

    model: Any
    metrics: dict[str, Any] = field(repr=False)
    notes: list[str]
    sources: list[Path] = field(repr=False)
    folder: Path | None = field(default=None, init=False)
    FILES: ClassVar[tuple[str, ...]] = (PAGE, "figures/", files.MODEL_FILE, files.METRICS_FILE)
    _report_files: ClassVar[Callable[[Path], list[Path]]]

    @classmethod
    def paths(cls, folder: Path) -> list[Path]:
        return [*(folder / name for name in cls.FILES[2:]), *cls._report_files(folder)]

    def _write_own(self, folder: Path) -> list[str]:
        raise NotImplementedError

    def write(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the files that the command writes: the report, the model and the tables.

        Parameters
        ----------
        folder
            The folder to write to. It is created if it does not exist.
        force
            Whether to replace earlier results in it.
        """
        with self.reserved(folder, "", self.sources, force) as reserved:
            self._write(reserved)

    @classmethod
    @contextmanager
    def reserved(
        cls, out: Out, name: str, sources: list[Path], force: bool, cells: int = 0
    ) -> Iterator[Path | None]:
        if out is None:
            yield None
            return
        with files.result_folder(None if out is True else Path(out), name) as folder:
            size = files.REPORT_BYTES + files.CELL_BYTES * cells
            files.check_destinations(cls.paths(folder), sources, force=force, size=size)
            yield folder

    def _write(self, folder: Path | None) -> None:
        if folder is None:
            return
        with files.together():
            save(self.model, folder / files.MODEL_FILE)
            files.write_json(self.metrics, folder / files.METRICS_FILE)
            notes = self._write_own(folder)
        self.folder, self.notes = folder, list(dict.fromkeys([*self.notes, *notes]))


@dataclass(eq=False)
class TableFit(Job):
    """The result of `fit_table`: a fitted model, with its scores and predictions.

    Attributes
    ----------
    model
        The fitted `TableModel`.
    metrics
        The contents of metrics.json. ``metrics["test"]`` has the scores on the test rows.
    notes
        Warnings and remarks on the table and the results, which the command prints as notes.
    folder
        The folder to which the results were last written, or None.
    sources
        The paths of the input files. `write` never replaces them.
    result
        The full record of the evaluation, from which the report is drawn.
    cells
        The function that builds `predictions` when it is first read.

    Examples
    --------
    >>> table = pd.DataFrame({"x": np.linspace(1, 2, 50)}).eval("y = x ** 2")
    >>> fit = sf.fit_table(table, target="y", model="elm")
    >>> list(fit.predictions.columns)
    ['x', 'y', 'set', 'predicted_y', 'lower', 'upper']
    >>> int((fit.predictions["set"] == "test").sum())
    10
    """

    result: workflow.FitResult = field(repr=False)
    cells: Callable[[], pd.DataFrame] = field(repr=False)
    FILES, _report_files = (*Job.FILES, files.PREDICTIONS_FILE, METHODS_FILE), report_files

    @classmethod
    def paths(cls, folder: Path) -> list[Path]:
        return [*super().paths(folder), folder / SHAP_FILE]

    @property
    def shap(self) -> pd.DataFrame | None:
        """The SHAP values, as in shap.csv. None unless `fit_table` was given ``shap=True``."""
        found = self.result.explanations.shap
        return None if found is None else found.to_frame()

    @property
    def methods(self) -> str:
        """A paragraph for a paper that describes the data, the split and the model."""
        return self.result.methods

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The table with each row's set (such as train or test) and its predictions added."""
        return self.cells()

    def _write_own(self, folder: Path) -> list[str]:
        write_table(self.predictions, folder / files.PREDICTIONS_FILE)
        with files.replacing(folder / METHODS_FILE) as temporary:
            temporary.write_text(f"{self.methods}\n", encoding="utf-8", errors="replace")
        if (shap := self.shap) is not None:
            write_table(shap, folder / SHAP_FILE)
        elif SHAP_KEY.search(files.text_of(folder / files.METRICS_FILE)):
            # Or an earlier fit's file would be mistaken for this one's.
            files.remove([folder / SHAP_FILE])
        return write_report(self.result, folder)


def fit_table(
    table: Source,
    target: Columns = None,
    *,
    task: str | None = None,
    drop: Columns = None,
    keep: Columns = None,
    group: Columns = None,
    positive: Any = None,
    threshold: float | str | None = None,
    level: float | None = None,
    split_column: str | int | None = None,
    test_size: float | None = None,
    test_file: Source | None = None,
    test_sheet: str | None = None,
    folds: int | None = None,
    shuffle: bool | None = None,
    compare: str | Sequence[str] | None = None,
    runs: int | None = None,
    shap: bool = False,
    model: Any = "bp",
    seed: int = 0,
    out: Out = None,
    force: bool = False,
    progress: Callable[[str], object] | None = None,
    **options: Any,
) -> TableFit:
    """Train a model on a table, and test it beside three baselines, as ``swarmfit fit`` does.

    The baselines are a linear model, gradient boosting, and always predicting the mean or the most
    common class. Nothing is printed, and nothing is written unless `out` is given.

    A parameter that takes columns takes a name, a number counted from 1, a range such as ``"3-9"``,
    or a list of those. Every parameter also takes the text of the command's option of that name.

    Parameters
    ----------
    table
        A DataFrame, or the path of any file that `read_table` reads. A DataFrame's index is used
        as a column if it has a name or holds dates. Notes number a DataFrame's rows from 0.
    target
        The columns to predict. By default, the outputs that a .mat file marks, or else the last
        column that has values.
    task
        ``"regression"`` or ``"classification"``. By default it is inferred from the target.
    drop
        Columns to leave out.
    keep
        Columns to use as inputs although they look like serial numbers, free text, subject
        identifiers or a copy of the target.
    group
        The columns that identify a subject, such as a patient. All rows of a subject stay on one
        side of every split. By default such a column is detected; ``"none"`` turns that off.
    positive
        With two classes, the one that precision, recall, F1 and `threshold` refer to. By default
        the rarer class, or the second if both are equally common.
    threshold
        With two classes, predict the positive one when its probability is at least this. Or the
        score to tune the threshold for: ``"f1"``, ``"balanced_accuracy"``, ``"mcc"`` or
        ``"accuracy"``. By default the most probable class is predicted.
    level
        The percentage of new rows that a regression's prediction intervals should cover; by
        default 90.
    split_column
        A column that marks each row as a training or a test row. With ``"fold=3"``, the test rows
        are those that have 3 in the column ``fold``.
    test_size
        The rows to hold out for testing, as a count or a fraction below 1; by default 0.2.
    test_file, test_sheet
        Test on another table, or on another sheet, and train on all of `table`. Columns are
        matched by name.
    folds
        Score by cross-validation with this many folds, then train the final model on every row.
    shuffle
        Whether the test rows are drawn at random, or are the last rows. By default they are drawn
        at random unless the table is a time series.
    compare
        Optimizers and models to compare with this one, such as ``["gwo", "pso", "kelm", "gbm"]``.
    runs
        The number of seeds with which each model in `compare` is trained; by default 5.
    shap
        Whether to compute SHAP values, which needs the ``swarmfit[shap]`` extra.
    model
        ``"bp"``, ``"elm"``, ``"kelm"``, a plugin's model, or any scikit-learn estimator.
    seed
        The random seed of the split and of a model that is given by name.
    out
        A folder for the report, the model and the predictions, or True for a new folder. It is
        checked before training.
    force
        Whether to replace earlier results in `out`.
    progress
        A function that is called with the name of each stage as it starts.
    **options
        The keywords of `read_table`, and the model's own parameters, such as ``optimizer="gwo"``
        for `BPRegressor`.

    Returns
    -------
    TableFit
        The fitted model, with its scores, predictions and notes.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> mixes = pd.DataFrame(rng.uniform(1, 2, (80, 2)), columns=["cement", "water"])
    >>> mixes["strength"] = 30 * mixes["cement"] / mixes["water"]
    >>> fit = sf.fit_table(mixes, target="strength", optimizer="gwo", hidden=5)
    >>> fit.metrics["test"]["r2"] > 0.99
    True
    >>> fit.model.predict(pd.DataFrame({"cement": [1.5], "water": [1.5]})).round()
    array([30.])
    """
    seed, reader = whole("seed", seed, 0, 2**32 - 1), read_options(options)
    progress = ignore if progress is None else progress
    command, show_notes = invocation()
    if runs is not None and compare is None:
        raise InputError("--runs repeats a comparison. Add --compare, such as --compare hho,gwo.")
    settings: dict[str, Any] = {} if runs is None else {"runs": whole("runs", runs, least=2)}
    if compare is not None:
        settings["compare"] = re.findall(r"[^\s,，]+", ",".join(column_texts(compare)))
    reading, test_cells = read_file(table, reader, tolerant=True), None
    samples = workflow.choose_samples(
        reading,
        target=column_texts(target),
        drop=column_texts(drop),
        keep=column_texts(keep),
        task=task,
        group=None if group is None else column_texts(group) or ["none"],
        positive=None if positive is None else str(positive),
        split_column=None if split_column is None else ",".join(column_texts(split_column)),
    )
    if test_file is not None or test_sheet:
        tested = table if test_file is None else test_file
        test = _read_test(table, tested, reader, test_sheet)
        samples, test_cells = workflow.with_test_file(samples, reading, test, name_of(tested))
    if isinstance(table, pd.DataFrame):
        samples = samples.with_flags([str(name) for name in table.select_dtypes(bool)])
    if isinstance(model, str):
        family, typed = model.lower(), {name: parsed(name, it) for name, it in options.items()}
        estimator = make_estimator(family, samples.task, typed, seed)
    else:
        family, estimator = (
            type(model).__name__,
            clone(model).set_params(**options),
        )
    splitting = workflow.Splitting(samples, test_size, folds, shuffle)
    data = workflow.data_account(name_of(table), reading, splitting, seed)
    # BP is the default model, so its optimizer alone names a folder.
    optimizer = str(getattr(estimator, "optimizer", None) or "").partition(":")[0]
    parts = Path(data.file).stem, optimizer, None if optimizer and family == "bp" else family
    name, sources = "-".join(map(str, filter(None, parts))), paths_of(table, test_file)
    with TableFit.reserved(out, name, sources, force, reading.table.size) as folder:
        show_notes(data.notes)
        progress("Training")
        settings |= {"family": family, "seed": seed, "command": command, "progress": progress}
        settings |= {"threshold": threshold, "level": level, "shap": flag("shap", shap)}
        result = workflow.evaluate(estimator, splitting, data, **settings)

        def cells() -> pd.DataFrame:
            rows = workflow.predictions_table(result, reading.cells, test_cells)
            # Where the index was read as a column, it is still one.
            if not isinstance(table, pd.DataFrame) or reading.table.shape != table.shape:
                return rows
            added = rows.iloc[:, table.shape[1] :]
            return (
                pd.concat([table, added.set_axis(table.index)], axis=1)
                if test_cells is None
                else rows
            )

        record = workflow.metrics_record(result, family)
        if reader.missing is not None:
            # The table of predictions keeps such codes as typed, and `design` reads it.
            record["data"]["missing"] = ",".join(items(reader.missing))
        fit = TableFit(result.model, record, list(record["data"]["notes"]), sources, result, cells)
        progress("Writing the results")
        fit._write(folder)
    return fit


def read_options(options: dict[str, Any]) -> ReadOptions:
    """Remove the options for reading a table from `options`, and return them."""
    return ReadOptions(**{name: options.pop(name) for name in READ_OPTIONS if name in options})


def _read_test(table: Source, tested: Source, reader: ReadOptions, sheet: str | None) -> Reading:
    """Read the test table with the first table's options, except for `rows`."""
    paths, sheet_read = paths_of(table, tested), sheet or reader.sheet
    is_same = tested is table or (len(paths) == 2 and paths[0].samefile(paths[1]))
    if is_same and sheet_read == reader.sheet:
        raise InputError("The test table is the training table. Name another file or sheet.")
    return read_for_model(tested, replace(reader, sheet=sheet_read, rows=None))


def column_texts(columns: Columns) -> list[str]:
    if isinstance(columns, pd.Series | pd.DataFrame):
        raise InputTypeError("Give columns by name, not by their values; the table must hold them.")
    given = [columns] if isinstance(columns, str | int | None) else columns
    return [str(each) for each in given if each is not None]


def paths_of(*tables: Source | None) -> list[Path]:
    return [Path(each) for each in tables if isinstance(each, str | os.PathLike)]


def name_of(table: Source) -> str:
    return "a DataFrame" if isinstance(table, pd.DataFrame) else Path(table).name
