"""`forecast_table`, which the command calls: one series or many, from the start or as an update."""

import copy
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from swarmfit import files
from swarmfit.archive import load, save
from swarmfit.checks import check_level, whole
from swarmfit.errors import InputError, spelled
from swarmfit.forecast import Forecaster, PanelForecaster
from swarmfit.forecast.base import LONGEST_HORIZON
from swarmfit.forecast.choices import ForecasterChoice
from swarmfit.jobs.tables import Columns, Job, Out, column_texts, name_of, paths_of, read_options
from swarmfit.registry import registry
from swarmfit.report.forecast import forecast_report_files, write_forecast_report
from swarmfit.report.panel import write_panel_report
from swarmfit.tables import ReadOptions, read_file, write_table
from swarmfit.tables.options import items
from swarmfit.tables.reading import Source, read_for_model
from swarmfit.workflow.forecast import evaluation, panel
from swarmfit.workflow.forecast.evaluation import ForecastResult
from swarmfit.workflow.forecast.keys import key_frame
from swarmfit.workflow.forecast.long_table import table_panel
from swarmfit.workflow.forecast.panel import SERIES_FILE, PanelResult
from swarmfit.workflow.forecast.roles import choose_roles
from swarmfit.workflow.forecast.saved import Layout
from swarmfit.workflow.forecast.series import only_series
from swarmfit.workflow.forecast.update import update_panel, update_series
from swarmfit.workflow.settings import parsed

USUAL_LEVEL = 80
DATE_ORDER = re.compile(r"have the (day|month) first\.$")
FORECAST_FILE, BACKTEST_FILE = "forecast.csv", "backtest.csv"


@dataclass(eq=False)
class TableForecast(Job):
    """A fitted forecaster, with the tables `forecast`, `backtest` and `by_series`."""

    result: ForecastResult | PanelResult = field(repr=False)
    command: str = field(repr=False)
    text_columns: Collection[str] = field(default=(), repr=False)
    FILES, _report_files = (*Job.FILES, FORECAST_FILE, BACKTEST_FILE), forecast_report_files

    @classmethod
    def paths(cls, folder: Path) -> list[Path]:
        return [*super().paths(folder), folder / SERIES_FILE]

    @cached_property
    def forecast(self) -> pd.DataFrame:
        return self._frame(evaluation.forecast_columns, as_text=False)

    @cached_property
    def backtest(self) -> pd.DataFrame:
        return self._frame(evaluation.backtest_columns, as_text=False)

    @cached_property
    def by_series(self) -> pd.DataFrame | None:
        """Each series' scores and notes, or why it was left out. None without `by`."""
        if not isinstance(result := self.result, PanelResult):
            return None
        return panel.series_frame(result, key_frame(result.panel.keys, self.text_columns))

    def _frame(self, columns_of: Callable[..., dict[str, Any]], as_text: bool) -> pd.DataFrame:
        columns_of, result = partial(columns_of, as_text=as_text), self.result
        if not isinstance(result, PanelResult):
            return pd.DataFrame(columns_of(result))
        return panel.long_frame(result, columns_of, key_frame(result.panel.keys, self.text_columns))

    def _write_own(self, folder: Path) -> list[str]:
        write_table(self._frame(evaluation.forecast_columns, True), folder / FORECAST_FILE)
        write_table(self._frame(evaluation.backtest_columns, True), folder / BACKTEST_FILE)
        name = self.sources[0].name if self.sources else "a DataFrame"
        if isinstance(self.result, PanelResult):
            write_table(self.by_series, folder / SERIES_FILE)
            return write_panel_report(self.result, folder, name, self.command)
        if '\n  "by": ' in files.text_of(folder / files.METRICS_FILE):
            files.remove([folder / SERIES_FILE])  # An earlier forecast's would pass for this one's.
        return write_forecast_report(self.result, folder, name, self.command)


@dataclass(frozen=True)
class _Request:
    """The options of `forecast_table`. `settings` are the model's own."""

    table: Source
    reader: ReadOptions
    by: list[str]
    target: str | None
    time: str | None
    drivers: list[str] | None
    drop: list[str]
    repeats: str | None
    season: int | None
    horizon: int | None
    level: float | None
    model: str | None
    settings: dict[str, Any]
    seed: int

    @property
    def fixed(self) -> dict[str, Any]:
        """Those that an update cannot change, each None unless it is given."""
        drivers = None if self.drivers is None else ",".join(self.drivers)
        columns = {"by": ",".join(self.by) or None, "drop": ",".join(self.drop) or None}
        columns |= {"target": self.target, "time": self.time, "drivers": drivers}
        return columns | {"model": self.model, "season": self.season}


def forecast_table(
    table: Source,
    target: Columns = None,
    *,
    horizon: int | None = None,
    by: Columns = None,
    update: Any = None,
    time: Columns = None,
    drivers: Columns = None,
    drop: Columns = None,
    repeats: str | None = None,
    season: int | None = None,
    level: float | None = None,
    model: str | None = None,
    seed: int = 0,
    out: Out = None,
    force: bool = False,
    progress: Callable[[str], object] = lambda stage: None,
    _command: str = "",
    **options: Any,
) -> TableForecast:
    """Forecast a series in a file or a DataFrame, or each of many, with intervals and a backtest.

    >>> first = forecast_table("sales.csv", "sales", horizon=12, by="store")  # doctest: +SKIP
    >>> forecast_table("january.csv", update=first).forecast  # doctest: +SKIP

    The keywords are the options of ``swarmfit forecast``; the rest is as for `fit_table`. `update`
    is an earlier result, its folder, a forecaster or its file. That stays as it is, except that
    ``out=True`` replaces what is on disk, as the command does.
    """
    table = table.to_frame(table.name or "value") if isinstance(table, pd.Series) else table
    named = column_texts(drivers)
    request = _Request(
        table,
        read_options(options),
        by=column_texts(by),
        target=",".join(column_texts(target)) or None,
        time=",".join(column_texts(time)) or None,
        drivers=None if drivers is None else [] if [*map(str.lower, named)] == ["none"] else named,
        drop=column_texts(drop),
        repeats=repeats,
        season=season,
        horizon=None if horizon is None else whole("horizon", horizon, most=LONGEST_HORIZON),
        level=None if level is None else check_level(level),
        model=None if model is None else str(model).lower().replace("_", "-"),
        settings={option: parsed(option, value) for option, value in options.items()},
        seed=whole("seed", seed, 0, 2**32 - 1),
    )
    sources, stem = paths_of(table), Path(name_of(table)).stem
    with _destination(update, out, f"{stem}-forecast", sources, force) as (folder, model_file):
        if update is None:
            result, name = _from_the_start(request, progress)
        else:
            result, name = _updated(_saved_model(update), request, progress)
        if isinstance(result, PanelResult):
            record = panel.panel_record(result, name)
        else:
            record = evaluation.forecast_record(result, name)
        record["notes"] = notes = list(map(spelled, record["notes"]))
        texts = table.select_dtypes(["object", "string"]) if isinstance(table, pd.DataFrame) else ()
        job = TableForecast(
            result.model, record, notes, sources, result, _command, [*map(str, texts)]
        )
        progress("Writing the results")
        with files.together():
            job._write(folder)
            if model_file:
                save(job.model, model_file)
    return job


@contextmanager
def _destination(
    update: Any, out: Out, name: str, sources: list[Path], force: bool
) -> Iterator[tuple[Path | None, Path | None]]:
    """The folder for the results, and a model's own file that is to be replaced as well.

    An update reads its model only once it holds the folder, so that it loses no other's rows.
    """
    model_file = None
    if isinstance(update, str | os.PathLike) and out is not None:
        if not (saved := files.model_file(Path(update))).is_file():
            raise InputError(f"There is no {saved}. Give --update the folder that forecast wrote.")
        is_in_folder = saved.name == files.MODEL_FILE and (saved.parent / FORECAST_FILE).exists()
        if Path(update).is_dir() or is_in_folder:
            if out is True or Path(out).resolve() == saved.parent.resolve():
                out, force = saved.parent, True
        elif out is True:
            model_file = saved
    with TableForecast.reserved(out, name, sources, force) as folder:
        yield folder, model_file


def _from_the_start(
    request: _Request, progress: Callable[[str], object]
) -> tuple[ForecastResult | PanelResult, str]:
    name, reader, drivers = request.model or "auto", request.reader, request.drivers
    choice = registry().pick("model", name, registry().entries["forecaster"]).load()
    forecaster = choice.make(name, request.seed, request.settings)
    if drivers is None and (reader.stack or not choice.takes_drivers):
        drivers = []
    reading, season = read_file(request.table, reader, tolerant=True), request.season or "auto"
    columns = request.target, request.time, drivers, request.drop
    asked = forecaster, choice.title, request.horizon, request.level or USUAL_LEVEL
    result: ForecastResult | PanelResult
    if request.by:
        long, roles = table_panel(reading, request.by, *columns, request.repeats, season)
        progress(f"Backtesting {len(long.series):,} series")
        result, keys = panel.look_ahead_by(long, *asked), long.keys
    else:
        roles = choose_roles(reading, *columns)
        series = only_series(reading, roles, request.repeats, season)
        progress("Backtesting")
        result, keys = evaluation.look_ahead(series, *asked), None
    kept = request.fixed | {"horizon": result.horizon, "level": result.level}
    # One new row seldom shows whether its day or its month comes first.
    orders = [order[1] == "day" for note in reading.notes if (order := DATE_ORDER.search(note))]
    kept |= {"dayfirst": orders[0] if orders else reader.dayfirst, "decimal": reader.decimal}
    kept |= {"repeats": request.repeats, "missing": ",".join(items(reader.missing)) or None}
    Layout.of(reading, roles, keys, kept).keep_in(result.model)
    return result, name


def _saved_model(update: Any) -> Forecaster | PanelForecaster:
    """A copy, so that a failure leaves the user's own as it was."""
    if isinstance(update, str | os.PathLike):
        model = load(files.model_file(Path(update)))
    else:
        model = copy.deepcopy(update.model if isinstance(update, Job) else update)
    if not isinstance(model, Forecaster | PanelForecaster):
        raise InputError(
            f"--update takes an earlier forecast or a forecaster, not a {type(model).__name__}."
        )
    if not hasattr(model, "past_") and not getattr(model, "forecasters_", None):
        raise InputError("This forecaster is not fitted. Leave out --update, or fit it first.")
    return model


def _updated(
    model: Forecaster | PanelForecaster, request: _Request, progress: Callable[[str], object]
) -> tuple[ForecastResult | PanelResult, str]:
    is_panel = isinstance(model, PanelForecaster)
    member = next(iter(model.forecasters_.values())) if is_panel else model
    (name, title), layout = _name_and_title(member), Layout.of_model(model)
    _refuse_changes(request, name, member, layout)
    kept, reader = layout.options, request.reader
    unstated = [n for n in ("missing", "dayfirst", "decimal") if getattr(reader, n) is None]
    reading = read_for_model(request.table, replace(reader, **{n: kept.get(n) for n in unstated}))
    progress("Updating")
    level = request.level or kept.get("level", USUAL_LEVEL)
    asked = reading, title, request.horizon, level, request.repeats or kept.get("repeats")
    if isinstance(model, PanelForecaster):
        return update_panel(model, *asked), name
    return update_series(model, *asked, request.target, request.time), name


def _name_and_title(model: Forecaster) -> tuple[str, str]:
    entries, own = registry().entries["forecaster"], model.get_params(deep=False)
    for name, entry in entries.items():
        choice: ForecasterChoice = entry.load()
        if type(model) is choice.kind and all(own[k] == v for k, v in choice.settings.items()):
            return name, choice.title
    return type(model).__name__, type(model).__name__


def _refuse_changes(request: _Request, name: str, member: Forecaster, layout: Layout) -> None:
    """The first command's options may be given again, and so may what it found by itself."""
    found = member.get_params(deep=False) | {
        "model": name,
        "season": member.past_.season,
        "by": ",".join(layout.by),
        "drivers": ",".join(layout.drivers or member.past_.driver_names or ()),
        "target": member.past_.name or request.target,
        "time": request.time if layout.time is None else ",".join(layout.time) or "none",
    }
    given = {option: value for option, value in request.fixed.items() if value is not None}
    for option, value in (given | request.settings).items():
        if value != found.get(option) and value != layout.options.get(option, found.get(option)):
            raise InputError(
                f"The saved forecaster was not fitted with --{option.replace('_', '-')} {value!r}. "
                "Leave that out, or forecast the whole history without --update."
            )
