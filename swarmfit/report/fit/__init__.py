"""The report of a fit."""

import os
from pathlib import Path

from swarmfit.report.fit import classes, comparison, inputs, learning, regression
from swarmfit.report.fit.content import page_of
from swarmfit.report.page import page_files, write_page
from swarmfit.workflow import FitResult

CHART_NAMES = [
    name for part in (regression, classes, comparison, learning, inputs) for name in part.NAMES
]


def write_report(result: FitResult, folder: str | os.PathLike[str]) -> list[str]:
    """Write report.html and figures/, replacing any earlier ones. Return notes for the user."""
    return write_page(page_of(result), Path(folder), CHART_NAMES)


def report_files(folder: str | os.PathLike[str]) -> list[Path]:
    """Every path that `write_report` may write or remove."""
    return page_files(Path(folder), CHART_NAMES)
