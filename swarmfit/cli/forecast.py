"""`swarmfit forecast`."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from swarmfit.cli import printing
from swarmfit.cli.options import (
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
    from swarmfit.workflow.forecast.evaluation import ForecastResult
    from swarmfit.workflow.forecast.panel import PanelResult

MOST_PRINTED, MOST_SERIES_PRINTED = 24, 10


@dataclass(frozen=True)
class SeriesFlags:
    horizon: int | None = option(
        "The number of steps to forecast. By default the number of rows after the target's last "
        "value; if there are none, one season and at least 6 steps.",
        "N",
        min=1,
        max=100_000,
    )
    target: str | None = option(
        "The column to forecast, by name or by number from 1. It may be left out if the table has "
        "only one series, or only one that is empty in the last rows.",
        "COLUMN",
    )
    by: list[str] | None = option(
        "The columns that identify each series of a long table, such as store,item. Every series "
        "is forecast.",
        "COLUMNS",
    )
    update: Path | None = option(
        "The folder of an earlier forecast, or a forecaster's file. The rows of FILE are added to "
        "it, and it is replaced unless --out names another folder.",
        "DIR",
    )
    time: str | None = option(
        "The columns that give the time, such as date or year,month; or none, to take the rows in "
        "their order. Detected by default.",
        "COLUMNS",
    )
    drivers: list[str] | None = option(
        "The columns that influence the series (exogenous variables), or none. By default all "
        "other columns, if the model takes drivers.",
        "COLUMNS",
    )
    drop: list[str] | None = option("Columns to leave out.", "COLUMNS")
    repeats: str | None = option(
        "How to combine rows that have the same time but different values: mean, sum, first or "
        "last. By default they are an error.",
        "HOW",
    )
    season: int | None = option(
        "The number of steps in a season, or 1 for none. By default it is inferred from the dates "
        "or the values.",
        "N",
        min=1,
    )
    level: float | None = option(
        "The percentage of future values that the intervals should cover. By default 80.", "PERCENT"
    )


@dataclass(frozen=True)
class ForecasterFlags:
    model: str | None = option(
        "The forecaster: lag (a network on earlier values), naive, a grey model (gm11, dgm, "
        "verhulst, gm1n, gmc), a grey network (grey-bp, grey-residual, gnnm) or a plugin's. By "
        "default auto, which combines several by their backtests.",
        "NAME",
    )
    optimizer: str | None = option(
        "The swarm that finds the starting weights of a model's networks, or none. By default hho.",
        "NAME",
    )
    lags: str | None = option(
        "The earlier values that the network reads: a count, a list such as 1,2,12, or auto. By "
        "default auto for the model lag, and 3 for grey-residual.",
        "N",
    )
    variant: str | None = option(
        "A grey model's other form: accumulated for verhulst, response for gm1n, or midpoint for "
        "gmc. By default levels, recursion and trapezoid.",
        "NAME",
    )
    window: int | None = option(
        "Fit a grey model to the last N values only. By default it uses all of them.", "N"
    )
    rolling: bool | None = option(
        "Fit a grey model again after each step, with its forecast in place of the oldest value.",
        name="--rolling",
    )
    shift: float | None = option(
        "A constant that is added to the series before a grey model is fitted, and taken off "
        "afterwards, to pass the level-ratio test. By default 0.",
        "C",
    )
    drop_outliers: bool | None = option(
        "Whether to ignore values that are far from their neighbours. On by default.",
        name="--drop-outliers/--no-drop-outliers",
    )


@printing.announcing_compilation()
def forecast(
    file: TableFile,
    series_flags: SeriesFlags,
    model_flags: ForecasterFlags,
    read_flags: ReadFlags,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="The random seed of the networks.")
    ] = 0,
    out: ResultFolder = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Forecast a series in a table, or each of many.

    The results include prediction intervals, a backtest and a report.
    """
    given = arguments_of(series_flags, model_flags, read_flags)
    command = shlex.join(["swarmfit", "forecast", str(file), *given, "--seed", str(seed)])
    options = stated(series_flags, model_flags, read_flags)
    with printing.status("Reading the table") as progress, invoked_as(command):
        from swarmfit.jobs.forecast import forecast_table
        from swarmfit.workflow.forecast.panel import SERIES_FILE, PanelResult

        options |= {"seed": seed, "out": out or True, "force": force, "progress": progress}
        done = forecast_table(file, **options)
    if as_json:
        print(json_text(done.metrics))
    elif isinstance(done.result, PanelResult):
        _print_panel(done.result, file)
    else:
        _print_summary(done.result, file)
    sys.stdout.flush()
    printing.print_notes(done.notes)
    names = [*done.FILES, *[SERIES_FILE] * isinstance(done.result, PanelResult)]
    printing.print_saved(done.folder, names, as_json)


def _print_summary(result: "ForecastResult", file: Path) -> None:
    from swarmfit.tables import listed

    series = result.series
    lines = {
        "Table": f"{file.name}: {series.reading}",
        "Series": f"{series.target!r}: {series.span}",
    }
    lines |= {"Drivers": listed(series.drivers)} if series.drivers else {}
    printing.print_lines(lines | {"Model": result.title} | result.description)
    _print_backtests(result)
    steps = zip(result.times, result.forecast, result.lower, result.upper, strict=True)
    rows = [[time, *map(_number, numbers)] for time, *numbers in steps]
    limits = [f"{side} {result.level:g}%" for side in ("Lower", "Upper")]
    printing.print_table(
        [series.time_name.capitalize(), "Forecast", *limits], rows[:MOST_PRINTED], "right"
    )
    if len(rows) > MOST_PRINTED:
        print(f"... and {len(rows) - MOST_PRINTED:,} more in forecast.csv")
    print()


def _print_panel(result: "PanelResult", file: Path) -> None:
    from swarmfit.report.panel import series_table
    from swarmfit.tables import listed
    from swarmfit.workflow.forecast.panel import SERIES_FILE

    lines = {"Table": f"{file.name}: {result.panel.reading}", "Series": result.span}
    lines |= {"Left out": f"{len(result.left_out):,} series"} if result.left_out else {}
    lines |= {"Drivers": listed(result.drivers)} if result.drivers else {}
    printing.print_lines(lines | {"Model": result.title} | result.model.describe())
    _print_backtests(result)
    table = series_table(result, result.by_size[:MOST_SERIES_PRINTED])
    printing.print_table(table.header, [list(map(_number, row)) for row in table.rows], "right")
    if (more := len(result.results) - len(table.rows)) > 0:
        print(f"... and {more:,} smaller series in {SERIES_FILE}")
    print()


def _print_backtests(result: "ForecastResult | PanelResult") -> None:
    from swarmfit.workflow.forecast.evaluation import SCORE_TITLES

    print(f"\n{result.verdict}")
    if len(result.backtests[result.title].origins):
        tests = result.backtests.items()
        scores = [[name, *map(_number, test.scores().values())] for name, test in tests]
        printing.print_table(["Backtest", *SCORE_TITLES], scores, "right")
    print()


def _number(value: object) -> str:
    from swarmfit.report.table import shown

    return shown(value, 5).replace("−", "-")
