"""The report of a forecast."""

from pathlib import Path

from swarmfit.report.forecast.content import page_of
from swarmfit.report.forecast.figures import NAMES
from swarmfit.report.page import page_files, write_page
from swarmfit.workflow.forecasting import Outlook


def write_forecast_report(
    outlook: Outlook, folder: Path, file: str, command: str = ""
) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(outlook, file, command), folder, NAMES)


def forecast_report_files(folder: Path) -> list[Path]:
    return page_files(folder, NAMES)
