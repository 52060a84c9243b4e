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

if TYPE_CHECKING:
    from swarmfit.workflow.forecast.evaluation import ForecastResult

MOST_PRINTED = 24


@dataclass(frozen=True)
class SeriesFlags:
    horizon: int | None = option(
        "Steps to forecast; by default the rows without a target, or a season, or 6.",
        "N",
        min=1,
        max=100_000,
    )
    target: str | None = option("The series to forecast, by name or number.", "COLUMN")
    time: str | None = option(
        "Such as date or year,month; none goes by the rows' order.", "COLUMNS"
    )
    drivers: list[str] | None = option(
        "What influences the series, or none; by default the rest.", "COLUMNS"
    )
    drop: list[str] | None = option("Columns to leave out.", "COLUMNS")
    repeats: str | None = option("Join rows of one time: mean, sum, first or last.", "HOW")
    season: int | None = option("The steps of a season; 1 for no season.", "N", min=1)
    level: float = option("The share of values that intervals should hold.", "PERCENT", default=80)


@dataclass(frozen=True)
class ForecasterFlags:
    model: str = option(
        "auto, lag, gm11, dgm, verhulst, gm1n, gmc, grey-bp, grey-residual, gnnm, naive.",
        "NAME",
        default="auto",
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
    """Forecast a series in a table, with intervals, a backtest and a report."""
    given = arguments_of(series_flags, model_flags, read_flags)
    command = shlex.join(["swarmfit", "forecast", str(file), *given, "--seed", str(seed)])
    options = stated(series_flags, model_flags, read_flags)
    with printing.status("Reading the table") as progress:
        from swarmfit.jobs.tables import forecast_table

        options |= {"seed": seed, "out": out or True, "force": force, "progress": progress}
        done = forecast_table(file, _command=command, **options)
    if as_json:
        print(json_text(done.metrics))
    else:
        _print_summary(done.result, file)
    sys.stdout.flush()
    printing.print_notes(done.notes)
    printing.print_saved(done.folder, done.FILES, as_json)


def _print_summary(result: "ForecastResult", file: Path) -> None:
    from swarmfit.tables import listed
    from swarmfit.workflow.forecast.evaluation import SCORE_TITLES

    series = result.series
    lines = {
        "Table": f"{file.name}: {series.reading}",
        "Series": f"{series.target!r}: {series.span}",
    }
    lines |= {"Drivers": listed(series.drivers)} if series.drivers else {}
    printing.print_lines(lines | {"Model": result.title} | result.description)
    print(f"\n{result.verdict}")
    if len(result.backtest.origins):
        tests = result.backtests.items()
        scores = [[name, *map(_number, test.scores().values())] for name, test in tests]
        printing.print_table(["Backtest", *SCORE_TITLES], scores, "right")
    print()
    steps = zip(result.times, result.forecast, result.lower, result.upper, strict=True)
    rows = [[time, *map(_number, numbers)] for time, *numbers in steps]
    limits = [f"{side} {result.level:g}%" for side in ("Lower", "Upper")]
    printing.print_table(
        [series.time_name.capitalize(), "Forecast", *limits], rows[:MOST_PRINTED], "right"
    )
    if len(rows) > MOST_PRINTED:
        print(f"... and {len(rows) - MOST_PRINTED:,} more in forecast.csv")
    print()


def _number(value: float | None) -> str:
    from swarmfit.report.table import shown

    return shown(value, 5).replace("−", "-")
