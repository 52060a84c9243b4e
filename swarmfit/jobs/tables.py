"""`fit_table`, which the command calls, and what it shares with the other whole jobs on a table."""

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
    """`metrics` is what metrics.json holds, and `folder` is where the results were last written."""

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
        """Write the files that the command writes. Only with `force` does it replace any."""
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
    """A fitted `TableModel` and its scores. `predictions` is the table, with each row's set."""

    result: workflow.FitResult = field(repr=False)
    cells: Callable[[], pd.DataFrame] = field(repr=False)
    FILES, _report_files = (*Job.FILES, files.PREDICTIONS_FILE, METHODS_FILE), report_files

    @classmethod
    def paths(cls, folder: Path) -> list[Path]:
        return [*super().paths(folder), folder / SHAP_FILE]

    @property
    def shap(self) -> pd.DataFrame | None:
        """What shap.csv holds, if SHAP values were asked for."""
        found = self.result.explanations.shap
        return None if found is None else found.to_frame()

    @property
    def methods(self) -> str:
        """A paragraph for a paper, on what was done."""
        return self.result.methods

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.cells()

    def _write_own(self, folder: Path) -> list[str]:
        write_table(self.predictions, folder / files.PREDICTIONS_FILE)
        with files.replacing(folder / METHODS_FILE) as temporary:
            temporary.write_text(f"{self.methods}\n", encoding="utf-8", errors="replace")
        if (shap := self.shap) is not None:
            write_table(shap, folder / SHAP_FILE)
        elif SHAP_KEY.search(files.text_of(folder / files.METRICS_FILE)):
            files.remove([folder / SHAP_FILE])  # An earlier fit's would pass for this one's.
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
    progress: Callable[[str], object] = lambda stage: None,
    _command: str = "",
    _early_notes: Callable[[list[str]], object] = lambda notes: None,
    **options: Any,
) -> TableFit:
    """Train a model on a file or a DataFrame, and test it beside three baselines.

    >>> fit = fit_table("mixes.xlsx", target="strength", optimizer="gwo")  # doctest: +SKIP
    >>> fit.metrics["test"]["r2"], fit.model.predict(new_rows)  # doctest: +SKIP

    The keywords are the options of ``swarmfit fit``, and `options` are those for reading and
    the model's own parameters. `model` is a registered name or an estimator. Nothing is written
    without `out`, which is a folder, or True for a new one. `progress` is told each stage.
    """
    seed, reader = whole("seed", seed, 0, 2**32 - 1), read_options(options)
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
        _early_notes(data.notes)
        progress("Training")
        settings |= {"family": family, "seed": seed, "command": _command, "progress": progress}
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
    """They are taken out of `options`."""
    return ReadOptions(**{name: options.pop(name) for name in READ_OPTIONS if name in options})


def _read_test(table: Source, tested: Source, reader: ReadOptions, sheet: str | None) -> Reading:
    """The test table is read like the first, but whole."""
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
