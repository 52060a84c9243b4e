"""The report of a forecast."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from swarmfit.forecast import AutoForecaster, Backtest
from swarmfit.report import style
from swarmfit.report.charts import Chart
from swarmfit.report.page import Page, Section, page_files, write_page
from swarmfit.report.style import Lettering, Look
from swarmfit.report.table import Table, shown
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecast import evaluation
from swarmfit.workflow.forecast.evaluation import ForecastResult

# Those of many series too, as one report may replace the other.
NAMES = ("forecast", "backtest", "errors", "fitted", "ratios", "largest", "hardest")
HORIZONS_SHOWN, FEWEST_SHOWN, MOST_MARKED = 7, 150, 50
MOST_PATHS, MOST_TICKS = 6, 7


def forecast_charts(result: ForecastResult) -> list[Chart]:
    before = recent(result)

    def draw(axes: Axes, lettering: Lettering) -> None:
        draw_forecast(axes, lettering, result, before)

    is_whole = len(before) == len(result.series.past)
    caption = "" if is_whole else f"After the last {len(before):,} values."
    numbers = forecast_numbers(result, before)
    return [Chart("forecast", "The series and its forecast", caption, numbers, draw)]


def forecast_numbers(result: ForecastResult, before: Any) -> pd.DataFrame:
    past = result.series.past
    ahead = {"forecast": result.forecast, "lower": result.lower, "upper": result.upper}
    known = _numbers(result, before, actual=past.observed[before])
    return pd.concat([known, _numbers(result, len(past) + np.arange(result.horizon), **ahead)])


def draw_forecast(
    axes: Axes,
    lettering: Lettering,
    result: ForecastResult,
    before: Any,
    most_ticks: int = MOST_TICKS,
) -> None:
    """After the values at the positions `before`."""
    past = result.series.past
    _draw_series(axes, lettering, result, before, most_ticks)
    # Joined to the last value, even one step makes a line and a band.
    start = before[-1:] if result.horizon == 1 or _marks(before) else before[:0]
    times = _times(result, np.r_[start, len(past) + np.arange(result.horizon)])
    ahead = result.forecast, result.lower, result.upper
    line, lower, upper = (np.r_[past.observed[start], each] for each in ahead)
    marks: Look = _marks(before) | {"markevery": slice(len(start), None)}
    axes.plot(times, line, color=style.BLUE, label="Forecast", **marks)
    if np.isfinite(lower).all():
        label = f"{result.level:g}% interval"
        axes.fill_between(times, lower, upper, color=style.BLUE, alpha=0.2, lw=0, label=label)


def backtest_chart(result: ForecastResult) -> Chart:
    test, past = result.backtest, result.series.past
    horizon = test.actual.shape[1]
    # Paths that overlap would hide each other.
    apart = [0]
    for row in range(len(test.origins)):
        if test.origins[row] >= test.origins[apart[-1]] + horizon:
            apart.append(row)
    apart = apart[-MOST_PATHS:]
    start = test.origins[apart[0]]
    shown = np.arange(max(0, start - max(len(past) - start, 10) // 2), len(past))

    def draw(axes: Axes, lettering: Lettering) -> None:
        _draw_series(axes, lettering, result, shown)
        for row in apart:
            places = np.arange(test.origins[row] - 1, min(test.origins[row] + horizon, len(past)))
            path = np.r_[past.values[places[0]], test.predicted[row, : len(places) - 1]]
            label = "Forecast from each dot" if row == apart[0] else None
            look: Look = {"color": style.ORANGE, "marker": "o", "ms": 4, "markevery": [0]}
            axes.plot(_times(result, places), path, label=label, **look)

    caption = f"{len(apart)} of the {len(test.origins)} forecasts."
    return Chart("backtest", "Earlier forecasts", caption, evaluation.backtest_frame(result), draw)


def errors_chart(backtests: dict[str, Backtest]) -> Chart:
    errors = pd.DataFrame(
        {name: pd.DataFrame(test.errors).abs().mean() for name, test in backtests.items()}
    ).dropna()
    errors.index += 1

    def draw(axes: Axes, lettering: Lettering) -> None:
        for place, (name, column) in enumerate(errors.items()):
            axes.plot(column, label=name, **style.line_style(place), **_marks(column))
        style.count_ticks(axes.xaxis)
        axes.set(xlabel="Steps ahead", ylabel="Mean absolute error", ylim=(0, None))

    numbers = errors.rename_axis("steps_ahead").reset_index()
    return Chart("errors", "Error by step", "Lower is better.", numbers, draw)


def fit_charts(result: ForecastResult) -> list[Chart]:
    if (fitted := getattr(result.model, "fitted_values_", None)) is None:
        return []
    past, places = result.series.past, recent(result)[-len(fitted) :]
    fitted = fitted[-len(places) :]

    def draw(axes: Axes, lettering: Lettering) -> None:
        _draw_series(axes, lettering, result, places)
        axes.plot(_times(result, places), fitted, label="Fitted", **style.line_style(1))

    numbers = _numbers(result, places, actual=past.observed[places], fitted=fitted)
    caption = "The model has seen these values, so the fit is closer than a forecast would be."
    return [Chart("fitted", "Fitted values", caption, numbers, draw)]


def recent(result: ForecastResult, fewest: int = FEWEST_SHOWN) -> Any:
    count = max(fewest, HORIZONS_SHOWN * result.horizon)
    return np.arange(len(result.series.past))[-count:]


def _numbers(result: ForecastResult, places: Any, **columns: Any) -> pd.DataFrame:
    series = result.series
    return pd.DataFrame({series.time_name: series.past.timeline.labels(places)} | columns)


def _times(result: ForecastResult, places: Any) -> Any:
    line = result.series.past.timeline
    return (
        line.dates(places).tz_localize(None) if line.is_dated else line.numbers(places)
    ).to_numpy()


def _marks(points: Any) -> Look:
    return {"marker": "o"} if len(points) <= MOST_MARKED else {}


def _draw_series(
    axes: Axes,
    lettering: Lettering,
    result: ForecastResult,
    places: Any,
    most_ticks: int = MOST_TICKS,
) -> None:
    series, line = result.series, result.series.past.timeline
    look: Look = {"color": style.INK, "lw": 0.8} | _marks(places)
    axes.plot(_times(result, places), series.past.observed[places], label="Actual", **look)
    axes.set_ylabel(lettering(series.target, "Value"))
    if line.is_dated:
        ticks = AutoDateLocator(minticks=most_ticks // 2, maxticks=most_ticks)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(most_ticks - 1, steps=style.ROUND_STEPS, integer=line.step >= 1)
        )
        axes.set_xlabel(series.time_name.capitalize())


def page_of(result: ForecastResult, file: str, command: str) -> Page:
    series = result.series
    facts = [
        ("File", file),
        ("Read as", series.reading),
        ("Series", f"{series.target!r}: {series.span}"),
        ("Drivers", listed(series.drivers) or "none"),
    ]
    return Page(
        title=f"Forecast of {series.target}",
        subtitle=f"{result.title}, {counted(len(result.forecast), 'step')} ahead, from {file}",
        headlines=_headlines(result),
        sections=[
            _forecast(result),
            _backtest(result),
            _model(result),
            Section("Data", facts=facts, notes=series.notes),
            Section("Repeating the run", code=command),
        ],
    )


def _headlines(result: ForecastResult) -> list[tuple[str, object, str]]:
    has_backtest, times = len(result.backtest.origins) > 0, result.times
    lines: list[tuple[str, object, str]] = []
    for step in sorted({0, len(times) - 1}):
        limits = f"{result.level:g}%: {shown(result.lower[step])} to {shown(result.upper[step])}"
        lines.append((times[step], result.forecast[step], limits if has_backtest else ""))
    if has_backtest:
        own, *naive = (test.scores()["mae"] or 0.0 for test in result.backtests.values())
        lines.append(("Backtest MAE", own, f"naive: {shown(min(naive))}"))
    return lines


def _forecast(result: ForecastResult) -> Section:
    table = evaluation.forecast_frame(result)
    header = [name.capitalize() for name in table.columns[:4]] + list(table.columns[4:])
    caption = (
        f"Judging by the backtest, {result.level:g}% of the values should lie between the lower "
        "and upper limits."
    )
    rows = list(table.itertuples(index=False, name=None))
    return Section(
        "Forecast",
        notes=result.notes,
        tables=[Table("The values", header, rows, caption, folded=len(rows) > 12)],
        charts=forecast_charts(result),
    )


def _backtest(result: ForecastResult) -> Section:
    if not len(result.backtest.origins):
        return Section("Backtest", [result.verdict])
    charts = [backtest_chart(result), errors_chart(result.backtests)]
    return Section(
        "Backtest", [result.verdict], tables=[scores_table(result.backtests)], charts=charts
    )


def scores_table(backtests: dict[str, Backtest], title: str = "Errors over all steps") -> Table:
    rows = [[name, *test.scores().values()] for name, test in backtests.items()]
    caption = "Each forecast used only the values of the series before its start."
    return Table(title, ["Forecast", *evaluation.SCORE_TITLES], rows, caption, marked=[0])


def _model(result: ForecastResult) -> Section:
    model, tables = result.model, []
    facts = [(title, text) for title, text in result.description.items() if title != "Weights"]
    if isinstance(model, AutoForecaster):
        errors = model.member_errors_
        rows = [[name, round(100 * w), errors[name]] for name, w in model.weights_.items()]
        caption = "At each step, the highest and lowest forecasts are trimmed from the mean."
        tables = [Table("Members", ["Member", "Weight, %", "Backtest MAE"], rows, caption)]
    return Section("Model", facts=facts, tables=tables, charts=fit_charts(result))


def write_forecast_report(
    result: ForecastResult, folder: Path, file: str, command: str = ""
) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(result, file, command), folder, NAMES)


def forecast_report_files(folder: Path) -> list[Path]:
    return page_files(folder, NAMES)
