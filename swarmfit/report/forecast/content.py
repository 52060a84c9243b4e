"""What the report of a forecast says, and in which order."""

from swarmfit.forecast import AutoForecaster
from swarmfit.report.forecast import figures
from swarmfit.report.page import Page, Section
from swarmfit.report.table import Table, shown
from swarmfit.tables import counted, listed
from swarmfit.workflow.forecasting import Outlook, forecast_table
from swarmfit.workflow.forecasting.records import SCORE_TITLES


def page_of(outlook: Outlook, file: str, command: str) -> Page:
    series = outlook.series
    facts = [
        ("File", file),
        ("Read as", series.reading),
        ("Series", f"{series.target!r}: {series.span}"),
        ("Drivers", listed(series.drivers) or "none"),
    ]
    return Page(
        title=f"Forecast of {series.target}",
        subtitle=f"{outlook.title}, {counted(len(outlook.forecast), 'step')} ahead, from {file}",
        headlines=_headlines(outlook),
        sections=[
            _forecast(outlook),
            _backtest(outlook),
            _model(outlook),
            Section("Data", facts=facts, notes=series.notes),
            Section("Repeating the run", code=command),
        ],
    )


def _headlines(outlook: Outlook) -> list[tuple[str, object, str]]:
    has_backtest, times = len(outlook.backtest.origins) > 0, outlook.times
    lines: list[tuple[str, object, str]] = []
    for step in sorted({0, len(times) - 1}):
        limits = f"{outlook.level:g}%: {shown(outlook.lower[step])} to {shown(outlook.upper[step])}"
        lines.append((times[step], outlook.forecast[step], limits if has_backtest else ""))
    if has_backtest:
        own, *naive = (test.scores()["mae"] or 0.0 for test in outlook.backtests.values())
        lines.append(("Backtest MAE", own, f"naive: {shown(min(naive))}"))
    return lines


def _forecast(outlook: Outlook) -> Section:
    table = forecast_table(outlook)
    header = [name.capitalize() for name in table.columns[:4]] + list(table.columns[4:])
    caption = (
        f"Lower and upper should hold {outlook.level:g}% of the values, going by the backtest."
    )
    rows = list(table.itertuples(index=False, name=None))
    return Section(
        "Forecast",
        notes=outlook.notes,
        tables=[Table("The values", header, rows, caption, folded=len(rows) > 12)],
        charts=figures.forecast_charts(outlook),
    )


def _backtest(outlook: Outlook) -> Section:
    if not len(outlook.backtest.origins):
        return Section("Backtest", [outlook.verdict])
    rows = [[name, *test.scores().values()] for name, test in outlook.backtests.items()]
    caption = "Each forecast used only the values of the series before its start."
    table = Table("Errors over all steps", ["Forecast", *SCORE_TITLES], rows, caption, marked=[0])
    charts = [figures.backtest_chart(outlook), figures.errors_chart(outlook)]
    return Section("Backtest", [outlook.verdict], tables=[table], charts=charts)


def _model(outlook: Outlook) -> Section:
    model, tables = outlook.model, []
    facts = [(title, text) for title, text in outlook.description.items() if title != "Weights"]
    if isinstance(model, AutoForecaster):
        errors = model.member_errors_
        rows = [[name, round(100 * w), errors[name]] for name, w in model.weights_.items()]
        caption = "At each step, the highest and lowest forecasts are trimmed from the mean."
        tables = [Table("Members", ["Member", "Weight, %", "Backtest MAE"], rows, caption)]
    return Section("Model", facts=facts, tables=tables, charts=figures.fit_charts(outlook))
