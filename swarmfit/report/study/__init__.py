"""The report of a study. Matplotlib is imported only for its figures, so tables come quickly."""

import os
from pathlib import Path

from swarmfit.files import together
from swarmfit.report.study import exports, tables
from swarmfit.report.table import Table
from swarmfit.study import Study
from swarmfit.tables import write_csv

RUNS_FILE = "runs.csv"


def write_study_tables(study: Study, folder: str | os.PathLike[str]) -> dict[str, Table]:
    """Write runs.csv, and tables/ with each table as CSV, Markdown and LaTeX. Return the tables."""
    written = tables.tables_of(study)
    with together():
        exports.write_tables(written, Path(folder), tables.NAMES)
        write_csv(study.results, Path(folder, RUNS_FILE))
    return written


def write_study_report(study: Study, folder: str | os.PathLike[str]) -> list[str]:
    """Write report.html, figures/ and the tables, over earlier ones. Return notes for the user."""
    from swarmfit.report.page import write_page
    from swarmfit.report.study.content import chart_names, page_of

    with together():
        page = page_of(study, write_study_tables(study, folder))
        return write_page(page, Path(folder), chart_names(Path(folder)))


def drawn_files(folder: Path) -> list[Path]:
    """The page and the figures that a report in `folder` would replace or remove."""
    from swarmfit.report.page import page_files
    from swarmfit.report.study.content import chart_names

    return page_files(folder, chart_names(folder))


def table_files(folder: Path) -> list[Path]:
    return [folder / RUNS_FILE, *exports.table_files(folder, tables.NAMES)]
