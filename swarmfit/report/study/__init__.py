"""The report of a study."""

import os
from pathlib import Path

from swarmfit.files import together
from swarmfit.report.page import page_files, write_page
from swarmfit.report.study import exports, overview, problem_charts, tables
from swarmfit.report.study.content import page_of
from swarmfit.study import Study
from swarmfit.tables import write_csv

RUNS_FILE = "runs.csv"


def write_study_tables(study: Study, folder: str | os.PathLike[str]) -> None:
    """Write runs.csv, and tables/ with each table as CSV, Markdown and LaTeX."""
    with together():
        exports.write_tables(tables.tables_of(study), Path(folder), tables.NAMES)
        write_csv(study.results, Path(folder, RUNS_FILE))


def write_study_report(study: Study, folder: str | os.PathLike[str]) -> list[str]:
    """Write report.html, figures/ and the tables, over earlier ones. Return notes for the user."""
    with together():
        write_study_tables(study, folder)
        return write_page(page_of(study), Path(folder), _chart_names(Path(folder)))


def drawn_files(folder: Path) -> list[Path]:
    """The page and the figures that a report in `folder` would replace or remove."""
    return page_files(folder, _chart_names(folder))


def table_files(folder: Path) -> list[Path]:
    return [folder / RUNS_FILE, *exports.table_files(folder, tables.NAMES)]


def _chart_names(folder: Path) -> list[str]:
    return [*overview.NAMES, *problem_charts.names_in(folder)]
