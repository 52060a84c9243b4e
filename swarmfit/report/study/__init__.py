"""The report of a study. Matplotlib is imported only for its figures, so tables come quickly."""

import os
from collections.abc import Iterable
from pathlib import Path

from swarmfit.files import remove, replacing, text_of, together
from swarmfit.report import ownership
from swarmfit.report.ownership import PAGE as PAGE
from swarmfit.report.study import tables
from swarmfit.report.table import Table
from swarmfit.study import Study
from swarmfit.tables import write_csv

RUNS_FILE = "runs.csv"
LISTING = f"{tables.FOLDER}/SHA256SUMS"  # Of all that the study has written to its folder.


def write_study_tables(
    study: Study, folder: str | os.PathLike[str], control: str | None = None
) -> dict[str, Table]:
    """Write runs.csv, and tables/ with each table as CSV, Markdown and LaTeX. Return the tables."""
    folder, own = Path(folder), own_files(Path(folder))
    drawn = {path for path in own - {folder / RUNS_FILE} if path.parent != folder / tables.FOLDER}
    with together():
        written = _write_tables(study, folder, control)
        _keep_only([*table_files(folder, written), *drawn], own, folder)
    return written


def write_study_report(
    study: Study,
    folder: str | os.PathLike[str],
    *,
    control: str | None = None,
    dynamics: bool = False,
) -> list[str]:
    """Write a study's report, with its figures and tables, as ``swarmfit bench`` does.

    It writes report.html, runs.csv, the folder figures/, and the folder tables/ with each table as
    CSV, Markdown and LaTeX. An earlier report in the folder is replaced.

    Parameters
    ----------
    study
        The `Study` or `FrontStudy` that `run_study` or `load_study` returned.
    folder
        The folder to write to. It is created if it does not exist.
    control
        The name of one of the study's optimizers. It adds a table of results in which that
        optimizer is tested against each of the others.
    dynamics
        Whether to add figures of diversity, exploration and the search's trajectory for each
        problem that has one objective.

    Returns
    -------
    list of str
        Notes on the figures, such as that no installed font can draw a name.

    Examples
    --------
    >>> from pathlib import Path
    >>> study = sf.run_study(["gwo", "pso"], ["f1"], runs=3, max_evals=300, bias=False, workers=1)
    >>> notes = sf.write_study_report(study, "study", control="gwo")
    >>> Path("study/report.html").exists(), Path("study/tables/control.tex").exists()
    (True, True)
    """
    from swarmfit.report.page import write_page
    from swarmfit.report.study.page import page_of

    folder, own = Path(folder), own_files(Path(folder))
    with together():
        written = _write_tables(study, folder, control)
        notes = write_page(page_of(study, written, control, dynamics), folder)
        _keep_only(
            [*table_files(folder, written), *drawn_files(study, folder, dynamics)], own, folder
        )
    return notes


def _write_tables(study: Study, folder: Path, control: str | None) -> dict[str, Table]:
    written = tables.tables_of(study, control)
    tables.write_tables(written, folder)
    write_csv(study.results, folder / RUNS_FILE)
    return written


def _keep_only(kept: list[Path], own: set[Path], folder: Path) -> None:
    """Remove an earlier report's other files, which could be mistaken for this one's."""
    remove(own.difference(kept))
    with replacing(folder / LISTING) as temporary:
        temporary.write_text(ownership.listing(folder, kept), encoding="utf-8")


def result_files(
    study: Study, folder: Path, with_page: bool, control: str | None, dynamics: bool
) -> list[Path]:
    """Those that its tables, or its whole report, will write."""
    files = table_files(folder, tables.tables_of(study, control))
    return files + drawn_files(study, folder, dynamics) if with_page else files


def drawn_files(study: Study, folder: Path, dynamics: bool) -> list[Path]:
    from swarmfit.report.page import page_files
    from swarmfit.report.study.page import chart_names

    return page_files(folder, chart_names(study, dynamics))


def table_files(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / RUNS_FILE, *tables.table_files(folder, names)]


def own_files(folder: Path) -> set[Path]:
    """What a study wrote to `folder`, and nobody has changed since."""
    if listed := text_of(folder / LISTING):
        return ownership.unchanged_files(folder, listed)
    # Release 0.1.0 kept no list, but its files say what they are.
    own: set[Path] = set()
    if "optimizer,problem,run,fun," in text_of(folder / RUNS_FILE).partition("\n")[0]:
        own.update(table_files(folder, tables.NAMES))
    if "<title>Optimizer study</title>" in text_of(folder / PAGE):
        own |= {folder / PAGE, *ownership.files_of_page(folder)}
    return {path for path in own if path.is_file()}
