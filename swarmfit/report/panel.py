"""The report of a forecast of many series."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmfit.errors import spelled
from swarmfit.report import forecast, style
from swarmfit.report.charts import Chart, stacked
from swarmfit.report.page import MOST_ROWS, Page, Section, write_page
from swarmfit.report.style import Lettering
from swarmfit.report.table import Table
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecast.evaluation import SAME_ERROR
from swarmfit.workflow.forecast.panel import SERIES_FILE, PanelResult

MOST_LARGEST, MOST_HARDEST, COLUMNS = 12, 6, 3
FEWEST_SHOWN = 60
GRID_WIDTH, ROW_HEIGHT = 7.2, 1.45  # Inches.
HIGHEST_RATIO = 2.0


def series_table(
    result: PanelResult, names: Sequence[str], title: str = "", caption: str = ""
) -> Table:
    header = [" / ".join(result.panel.keys.columns), "Values", "Forecast from", "Last value"]
    header += ["Mean forecast", "Backtest MAE", "Naive MAE", "Ratio"]
    return Table(title, header, list(result.summary.loc[names].itertuples(name=None)), caption)


def multiples(result: PanelResult, names: Sequence[str], name: str, title: str) -> Chart:
    """A small chart for each of these series, on its own scale."""
    columns = min(COLUMNS, len(names))
    rows = math.ceil(len(names) / columns)
    shown = {each: forecast.recent(result.results[each], FEWEST_SHOWN) for each in names}

    def frame(figure: Figure) -> Axes:
        axes = style.new_axes(figure)
        axes.set_axis_off()
        return axes

    def draw(whole: Axes, lettering: Lettering) -> None:
        for place, (each, before) in enumerate(shown.items()):
            row, column = divmod(place, columns)
            corner = (column + 0.16) / columns, (rows - row - 0.82) / rows
            axes = whole.inset_axes((*corner, 0.8 / columns, 0.68 / rows))
            forecast.draw_forecast(axes, lettering, result.results[each], before, most_ticks=4)
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=style.ROUND_STEPS))
            axes.set(xlabel="", ylabel="")
            axes.set_title(lettering(each, f"Series {place + 1}", 34), loc="left", size=7.5, pad=3)

    numbers = {each: forecast.forecast_numbers(result.results[each], shown[each]) for each in names}
    caption = f"Each on its own scale. The band is the {result.level:g}% interval."
    return Chart(
        name, title, caption, stacked(numbers, "series"), draw, rows * ROW_HEIGHT, GRID_WIDTH, frame
    )


def ratios_chart(result: PanelResult) -> Chart:
    ratios = result.summary["mae_ratio"].dropna()

    def draw(axes: Axes, lettering: Lettering) -> None:
        edges = np.linspace(0, HIGHEST_RATIO, 41)
        counts = np.histogram(ratios.clip(upper=HIGHEST_RATIO), edges)[0]
        colors = np.where(edges[:-1] < 1, style.BLUE, style.ORANGE)
        axes.bar(edges[:-1], counts, 0.9 * edges[1], align="edge", color=colors.tolist())
        axes.axvline(1, color=style.INK, lw=0.6)
        style.count_ticks(axes.yaxis)
        axes.set(xlabel="Error relative to the naive forecast", ylabel="Series")

    caption = f"Below 1 is better than naive. Ratios above {HIGHEST_RATIO:g} count in the last bar."
    numbers = ratios.rename_axis("series").reset_index()
    return Chart("ratios", "Each series against the naive forecast", caption, numbers, draw)


def page_of(result: PanelResult, file: str, command: str) -> Page:
    facts = [
        ("File", file),
        ("Read as", result.panel.reading),
        ("Series", result.span),
        ("Drivers", listed(result.drivers) or "none"),
        ("Model", result.title),
        *result.model.describe().items(),
    ]
    steps, by = counted(result.horizon, "step"), " and ".join(result.panel.keys.columns)
    reasons = [[name, spelled(why)] for name, why in result.left_out.items()]
    left_out = Table("The reasons", ["Series", "Why"], reasons, f"{SERIES_FILE} has them too.")
    return Page(
        title=f"Forecast of {result.target} by {by}",
        subtitle=f"{result.title}, {steps} ahead, from {file}",
        headlines=_headlines(result),
        sections=[
            _forecasts(result),
            _backtest(result),
            Section("Left out", tables=[left_out]),
            Section("Data", facts=facts, notes=list(map(spelled, result.notes))),
            Section("Repeating the run", code=command),
        ],
    )


def _headlines(result: PanelResult) -> list[tuple[str, object, str]]:
    better, count, ratio = result.standing
    lines: list[tuple[str, object, str]] = [
        (
            "Series",
            len(result.results),
            f"and {len(result.left_out):,} left out" * bool(result.left_out),
        )
    ]
    if count:
        lines.append(
            ("Better than naive", f"{better / count:.0%}", f"{better:,} of {count:,} series")
        )
        lines.append(("Error over naive", f"{ratio:.2f}", "the median series' ratio"))
    return lines


def _forecasts(result: PanelResult) -> Section:
    names, count = result.by_size, len(result.results)
    title = "The series" if count <= MOST_LARGEST else f"The {MOST_LARGEST} largest series"
    caption = (
        "The ratio is the backtest's mean absolute error divided by that of the better naive "
        f"forecast. {SERIES_FILE} has every series with its notes, and forecast.csv every step."
    )
    heading = "The series" if count <= MOST_ROWS else f"The {MOST_ROWS} largest of {count:,} series"
    table = series_table(
        result, names[:MOST_ROWS], f"{heading}, by the size of the forecast", caption
    )
    chart = multiples(result, names[:MOST_LARGEST], "largest", title)
    return Section(
        "Forecasts", tables=[replace(table, folded=count > MOST_LARGEST)], charts=[chart]
    )


def _backtest(result: PanelResult) -> Section:
    if result.summary["mae"].isna().all():
        return Section("Backtest", [result.verdict])
    tables = [forecast.scores_table(result.backtests, "Errors over all series and steps")]
    charts = [ratios_chart(result)] if result.standing[1] else []
    charts.append(forecast.errors_chart(result.backtests))
    ratios = result.summary["mae_ratio"].sort_values(ascending=False, kind="stable")
    hardest = ratios.index[ratios > 1 + SAME_ERROR].tolist()
    if hardest and len(result.results) > MOST_LARGEST:
        title = "Series where the naive forecast did better"
        charts.append(multiples(result, hardest[:MOST_HARDEST], "hardest", title))
        table = series_table(
            result, hardest[:MOST_ROWS], title, f"Of {len(hardest):,} such series."
        )
        tables.append(replace(table, folded=True))
    return Section("Backtest", [result.verdict], tables=tables, charts=charts)


def write_panel_report(result: PanelResult, folder: Path, file: str, command: str) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(result, file, command), folder, forecast.NAMES)
