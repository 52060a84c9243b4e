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
        "Steps to forecast; by default the rows without a target, or a season, or 6.",
        "N",
        min=1,
        max=100_000,
    )
    target: str | None = option("The series to forecast, by name or number.", "COLUMN")
    by: list[str] | None = option(
        "What tells the series of a long table apart; each is forecast.", "COLUMNS"
    )
    update: Path | None = option(
        "An earlier forecast's folder. The table's rows are added to it, and it is replaced.", "DIR"
    )
    time: str | None = option(
        "Such as date or year,month; none goes by the rows' order.", "COLUMNS"
    )
    drivers: list[str] | None = option(
        "What influences the series, or none; by default the rest.", "COLUMNS"
    )
    drop: list[str] | None = option("Columns to leave out.", "COLUMNS")
    repeats: str | None = option("Join rows of one time: mean, sum, first or last.", "HOW")
    season: int | None = option("The steps of a season; 1 for no season.", "N", min=1)
    level: float | None = option(
        "The share of values that intervals should hold; by default 80.", "PERCENT"
    )


@dataclass(frozen=True)
class ForecasterFlags:
    model: str | None = option(
        "auto (the default), lag, gm11, dgm, verhulst, gm1n, gmc, grey-bp, grey-residual, gnnm, "
        "naive.",
        "NAME",
    )
    optimizer: str | None = option("The networks' swarm, or none; by default hho.", "NAME")
    lags: str | None = option("A count of earlier values, or a list such as 1,2,12.", "N")
    variant: str | None = option(
        "accumulated (verhulst), response (gm1n) or midpoint (gmc).", "NAME"
    )
    window: int | None = option("Fit a grey model to the last N values only.", "N")
    rolling: bool | None = option("Fit a grey model again after each step.", name="--rolling")
    shift: float | None = option("Added to the series while a grey model fits it.", "C")
    drop_outliers: bool | None = option(
        "Pass over values far out of line; on by default.",
        name="--drop-outliers/--no-drop-outliers",
    )


@printing.announcing_compilation()
def forecast(
    file: TableFile,
    series_flags: SeriesFlags,
    model_flags: ForecasterFlags,
    read_flags: ReadFlags,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the networks.")] = 0,
    out: ResultFolder = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Forecast a series in a table, or each of many, with intervals, a backtest and a report."""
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
