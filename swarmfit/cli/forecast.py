"""`swarmfit forecast`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from swarmfit.cli.compiling import announcing_compilation
from swarmfit.cli.destinations import (
    METRICS_FILE,
    MODEL_FILE,
    REPORT_BYTES,
    check_destinations,
    result_folder,
)
from swarmfit.cli.forecast_options import ForecasterFlags, SeriesFlags
from swarmfit.cli.groups import arguments_of
from swarmfit.cli.options import Force, Json, ResultFolder
from swarmfit.cli.printing import (
    json_text,
    print_lines,
    print_notes,
    print_saved,
    print_table,
    status,
    write_json,
)
from swarmfit.cli.table_options import ReadFlags, TableFile
from swarmfit.files import together

if TYPE_CHECKING:
    from swarmfit.workflow.forecasting import Outlook

FORECAST_FILE, BACKTEST_FILE = "forecast.csv", "backtest.csv"
OWN_FILES = FORECAST_FILE, BACKTEST_FILE, METRICS_FILE, MODEL_FILE
MOST_PRINTED = 24


@announcing_compilation()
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
    with status("Reading the table"):
        from swarmfit.report.forecast import forecast_report_files, write_forecast_report
        from swarmfit.workflow import forecasting

        settings, name = model_flags.settings(), model_flags.model.lower()
        choice = forecasting.choose_model(name, list(settings))
        takes_drivers = choice.takes_drivers and not read_flags.stack
        series = series_flags.series(read_flags.read(file), takes_drivers)
    given = arguments_of(series_flags, model_flags, read_flags)
    command = shlex.join(["swarmfit", "forecast", str(file), *given, "--seed", str(seed)])

    with result_folder(out, f"{file.stem}-forecast") as folder:
        files = [*(folder / each for each in OWN_FILES), *forecast_report_files(folder)]
        check_destinations(files, [file], force=force, size=REPORT_BYTES)
        with status("Backtesting") as progress:
            model, reach = choice.make(seed, **settings), series_flags.horizon
            outlook = forecasting.look_ahead(series, model, choice.title, reach, series_flags.level)
            progress("Writing the results")
            record = forecasting.forecast_record(outlook, name)
            with together():
                _write_results(outlook, record, folder)
                report_notes = write_forecast_report(outlook, folder, file.name, command)

    if as_json:
        print(json_text(record))
    else:
        _print_summary(outlook, file)
    sys.stdout.flush()
    print_notes([*record["notes"], *report_notes])
    print_saved(folder, f"report.html, figures/, {', '.join(OWN_FILES)}", as_json)


def _write_results(outlook: "Outlook", record: dict[str, Any], folder: Path) -> None:
    from swarmfit.archive import save
    from swarmfit.tables import write_table
    from swarmfit.workflow.forecasting import backtest_table, forecast_table

    save(outlook.model, folder / MODEL_FILE)
    write_table(forecast_table(outlook), folder / FORECAST_FILE)
    write_table(backtest_table(outlook), folder / BACKTEST_FILE)
    write_json(record, folder / METRICS_FILE)


def _print_summary(outlook: "Outlook", file: Path) -> None:
    from swarmfit.tables import listed
    from swarmfit.workflow.forecasting.records import SCORE_TITLES

    series = outlook.series
    lines = {
        "Table": f"{file.name}: {series.reading}",
        "Series": f"{series.target!r}: {series.span}",
    }
    lines |= {"Drivers": listed(series.drivers)} if series.drivers else {}
    print_lines(lines | {"Model": outlook.title} | outlook.description)
    print(f"\n{outlook.verdict}")
    if len(outlook.backtest.origins):
        tests = outlook.backtests.items()
        scores = [[name, *map(_number, test.scores().values())] for name, test in tests]
        print_table(["Backtest", *SCORE_TITLES], scores, "right")
    print()
    steps = zip(outlook.times, outlook.forecast, outlook.lower, outlook.upper, strict=True)
    rows = [[time, *map(_number, numbers)] for time, *numbers in steps]
    limits = [f"{side} {outlook.level:g}%" for side in ("Lower", "Upper")]
    print_table([series.time_name.capitalize(), "Forecast", *limits], rows[:MOST_PRINTED], "right")
    if len(rows) > MOST_PRINTED:
        print(f"... and {len(rows) - MOST_PRINTED:,} more in {FORECAST_FILE}")
    print()


def _number(value: float | None) -> str:
    from swarmfit.report.table import shown

    return shown(value, 5).replace("−", "-")
