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
from swarmfit.jobs.invocation import ignore, invocation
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
    """The result of `forecast_table`: a forecast, with its backtest and its fitted forecaster.

    Attributes
    ----------
    model
        The fitted `Forecaster`, or a `PanelForecaster` if there are many series.
    metrics
        The contents of metrics.json: the forecast, the backtest's scores and the notes.
    notes
        Warnings and remarks on the table and the results, which the command prints as notes.
    folder
        The folder to which the results were last written, or None.
    sources
        The paths of the input files. `write` never replaces them.
    result
        The full record of the forecast, from which the report is drawn.
    command
        The command line that repeats the run. It is empty after a call from Python.
    text_columns
        The DataFrame's columns of text. Keys from these stay text, even if they look like numbers.

    Examples
    --------
    >>> water = pd.DataFrame({"year": range(2015, 2025), "use": 50 * 1.04 ** np.arange(10)})
    >>> done = sf.forecast_table(water, "use", horizon=3, model="gm11")
    >>> list(done.forecast.columns)
    ['year', 'forecast', 'lower', 'upper']
    """

    result: ForecastResult | PanelResult = field(repr=False)
    command: str = field(repr=False)
    text_columns: Collection[str] = field(default=(), repr=False)
    FILES, _report_files = (*Job.FILES, FORECAST_FILE, BACKTEST_FILE), forecast_report_files

    @classmethod
    def paths(cls, folder: Path) -> list[Path]:
        return [*super().paths(folder), folder / SERIES_FILE]

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """A row for each future time: ``forecast``, ``lower``, ``upper`` and any drivers."""
        return self._frame(evaluation.forecast_columns, as_text=False)

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """A row for each backtest forecast, with the actual value and the naive forecasts."""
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
            # Or an earlier forecast's file would be mistaken for this one's.
            files.remove([folder / SERIES_FILE])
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
        """The options that an update cannot change. Each is None unless it was given."""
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
    progress: Callable[[str], object] | None = None,
    **options: Any,
) -> TableForecast:
    """Forecast a series in a table, or each of many, as ``swarmfit forecast`` does.

    The forecast comes with prediction intervals, and with a backtest against naive forecasts.
    Nothing is printed, and nothing is written unless `out` is given. Columns are given as for
    `fit_table`.

    Parameters
    ----------
    table
        A DataFrame, a Series, or the path of any file that `read_table` reads.
    target
        The column to forecast. It may be left out if the table has only one series, or only one
        that is empty in the last rows.
    horizon
        The number of steps to forecast. By default, the number of rows after the target's last
        value; if there are none, one season and at least 6 steps.
    by
        The columns that identify each series of a long table, such as ``["store", "item"]``. Every
        series is forecast.
    update
        An earlier forecast to add the table's rows to: a `TableForecast`, its folder, a fitted
        forecaster or its file. It is left unchanged, unless it is a path and `out` is True or the
        same folder: then its files are replaced.
    time
        The column or columns that give the time, or ``"none"`` to take the rows in their order. By
        default the first column of dates, or else a column of years or a counter.
    drivers
        The columns that influence the series (exogenous variables), or ``"none"``. By default all
        other columns, if the model takes drivers.
    drop
        Columns to leave out.
    repeats
        How to combine rows that have the same time but different values: ``"mean"``, ``"sum"``,
        ``"first"`` or ``"last"``. By default they are an error.
    season
        The number of steps in a season, or 1 for none. By default it is inferred from the dates or
        the values.
    level
        The percentage of future values that the intervals should cover; by default 80.
    model
        ``"auto"`` (the default), ``"lag"``, ``"naive"``, a grey model (``"gm11"``, ``"dgm"``,
        ``"verhulst"``, ``"gm1n"``, ``"gmc"``), a grey network (``"grey-bp"``, ``"grey-residual"``,
        ``"gnnm"``), or a plugin's forecaster.
    seed
        The random seed of the networks.
    out
        A folder for the report, the forecaster and the tables, or True for a new folder.
    force
        Whether to replace earlier results in `out`.
    progress
        A function that is called with the name of each stage as it starts.
    **options
        The keywords of `read_table`, and the forecaster's own parameters, such as ``window=8`` for
        `GreyForecaster`.

    Returns
    -------
    TableForecast
        The forecast, its backtest and the fitted forecaster.

    Examples
    --------
    >>> water = pd.DataFrame({"year": range(2015, 2025), "use": 50 * 1.04 ** np.arange(10)})
    >>> first = sf.forecast_table(water, "use", horizon=3, model="gm11")
    >>> first.forecast["forecast"].round().tolist()
    [74.0, 77.0, 80.0]

    Add a new value, and forecast on from there:

    >>> later = sf.forecast_table(pd.DataFrame({"year": [2025], "use": [74.0]}), update=first)
    >>> later.forecast["forecast"].round().tolist()
    [77.0, 80.0, 83.0]
    """
    table = table.to_frame(table.name or "value") if isinstance(table, pd.Series) else table
    named, progress = column_texts(drivers), ignore if progress is None else progress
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
            result.model, record, notes, sources, result, invocation().command, [*map(str, texts)]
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

    An update reads its model only once it has locked the folder, so that it cannot lose the rows
    that a concurrent update adds.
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
    """Refuse an option that differs from what the first forecast was given, or worked out."""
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
