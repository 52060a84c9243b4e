"""`design`: from fitted models to the best inputs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from swarmfit import files
from swarmfit.checks import check_level, flag, weights_in, whole
from swarmfit.errors import InputError, InputTypeError, spelled
from swarmfit.jobs.goals import Formulas, Settings, read_goals
from swarmfit.jobs.invocation import invocation
from swarmfit.jobs.sources import FitSource, sources_of
from swarmfit.tables import write_table
from swarmfit.workflow.design.evidence import shared_columns
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.results import DesignResult, find_designs
from swarmfit.workflow.table_model import joined

TABLE_FILE, TABLES = "designs.csv", (".csv", ".tsv", ".xlsx")
NO_FOLDERS = ".xls", ".ods", ".txt", ".json", ".html", ".pdf", ".png", ".svg", ".swarmfit"
FIT_FILES = files.MODEL_FILE, files.PREDICTIONS_FILE, "shap.csv", "forecast.csv", "backtest.csv"


def design(
    fit: Any,
    *,
    maximize: Formulas = None,
    minimize: Formulas = None,
    hit: Settings = None,
    constraints: Formulas = None,
    fix: Settings = None,
    bounds: Settings = None,
    step: Settings = None,
    fractions: bool = False,
    extrapolate: bool = False,
    n: int | None = None,
    weights: Any = None,
    level: float = 90,
    seed: int = 0,
    out: str | os.PathLike[str] | Literal[True] | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Find the best inputs according to fitted models, as ``swarmfit design`` does.

    The search stays near the measured rows, and ranks designs by a cautious estimate. With several
    objectives, the designs are trade-offs between them. Every parameter also takes the text of the
    command's option of that name, such as ``bounds="cement=200:400"``.

    Parameters
    ----------
    fit
        A `TableFit`, the folder that it was written to, or its model; or a list of those.
    maximize, minimize
        An objective, or a list of them. Each is a target, an input, or a formula such as
        ``"0.9*cement + 0.05*slag"``.
    hit
        Objectives that are to come as near as possible to a value, such as ``{"slump": 120}``. A
        key may be a formula.
    constraints
        A comparison that every design must meet, such as ``"water/cement <= 0.5"``, or a list.
    fix
        Inputs to hold at a value, such as ``{"age": 28}``. It may lie outside the rows' range.
    bounds
        For each input to restrict, a ``(low, high)`` pair in which an end may be None, or a list of
        the allowed categories.
    step
        For each input that can only be set in steps, their size. Steps count from the input's
        lower bound if one is given, and otherwise from 0.
    fractions
        Whether inputs that hold only whole numbers may take fractional values. Inputs that hold
        only 0 and 1 never do.
    extrapolate
        Whether to also search combinations unlike any measured row, and `bounds` that lie outside
        the rows' range.
    n
        The most designs to return, up to 1,000. By default 5, or 20 with several objectives.
    weights
        With several objectives, recommend the design that TOPSIS ranks first with these weights,
        in the order `maximize`, `minimize`, `hit`. ``"entropy"`` derives them from the front. By
        default the knee of the front is recommended.
    level
        The coverage of the prediction intervals, in percent. It does not change the designs.
    seed
        The random seed of the search.
    out
        A folder for the table and a report, True for a new folder, or a .csv or .xlsx file for the
        table alone. By default nothing is written.
    force
        Whether to replace earlier results in `out`. A fit's own files are never replaced.

    Returns
    -------
    DataFrame
        A row for each design, with the recommended one first. The columns are the inputs,
        ``predicted_<target>``, ``lower``, ``upper``, each objective that is a formula,
        ``nearest_rows`` and ``outside_training_range``. For a `TableFit`, the nearest rows are
        labels of ``fit.predictions.index``. ``attrs["notes"]`` has the notes, and ``attrs["out"]``
        the path that was written, if any.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> mixes = pd.DataFrame({"cement": rng.uniform(250, 450, 40)})
    >>> mixes["water"] = rng.uniform(140, 200, 40)
    >>> mixes["strength"] = 20 * mixes["cement"] / mixes["water"]
    >>> fit = sf.fit_table(mixes, target="strength", model="elm")
    >>> best = sf.design(fit, minimize="cement", constraints="strength >= 45", n=1)
    >>> bool(best["predicted_strength"][0] >= 45)
    True
    """
    level, seed = check_level(level), whole("seed", seed, 0, 2**32 - 1)
    sources = sources_of(fit)
    goals = {"maximize": maximize, "minimize": minimize, "hit": hit, "constraints": constraints}
    limits = {"fix": fix, "bounds": bounds, "step": step}
    problem = problem_of(sources, **goals, **limits, fractions=fractions, extrapolate=extrapolate)
    for source in sources:
        source.check_skill(problem.goals.names)
    weights = weights_in(weights) if isinstance(weights, str) else weights
    with _writer(out, sources, flag("force", force), level, invocation().command) as write:
        result = find_designs(problem, n, weights, level, seed)
        # An input may have the name of a column that is added, such as lower.
        inputs = len(problem.space.variables)
        table = joined(result.table.iloc[:, :inputs], result.table.iloc[:, inputs:])
        notes = list(dict.fromkeys(map(spelled, result.notes)))
        table.attrs = {"notes": notes}
        table.attrs |= write(replace(result, table=table, notes=notes))
    return table


def problem_of(sources: Sequence[FitSource], **goals: Any) -> DesignProblem:
    """`goals` are keywords of `design`."""
    return DesignProblem(sources, **read_goals(goals, shared_columns(sources)))


@contextmanager
def _writer(
    out: Any, sources: list[FitSource], force: bool, level: float, command: str
) -> Iterator[Callable[[DesignResult], dict[str, Any]]]:
    """Check `out` before the search. Yield a function that writes there and returns `attrs`."""
    if out is None or out is False:
        yield lambda result: {}
        return
    if out is not True and not isinstance(out, str | os.PathLike):
        raise InputTypeError(f"out is a folder, a .csv or .xlsx file, or True; not {out!r}.")
    path = None if out is True else Path(out)
    if path and path.suffix.lower() in TABLES:
        files.check_destinations([path], _kept_files(sources, path), force=force)
        yield lambda result: _write_alone(result, path, force)
        return
    if path and path.suffix.lower() in NO_FOLDERS and not path.is_dir():
        raise InputError(f"--out is a folder, or a file that ends in .csv or .xlsx; not {path}.")
    if path and (path / files.MODEL_FILE).exists():
        raise InputError(
            f"{path} holds a fit, whose report would be lost. Give --out another folder, such "
            f"as {path / 'design'}."
        )
    # Only a report needs Matplotlib, which is slow to import.
    from swarmfit.report.design import design_report_files, write_design_report

    with files.result_folder(path, f"{Path(sources[0].name).stem}-design") as folder:
        paths = [folder / TABLE_FILE, *design_report_files(folder)]
        kept = _kept_files(sources, paths[0])
        files.check_destinations(paths, kept, force=force, size=files.REPORT_BYTES)

        def write(result: DesignResult) -> dict[str, Any]:
            with files.together():
                write_table(result.table, folder / TABLE_FILE)
                names = [each.name for each in sources]
                notes = write_design_report(result, folder, level, names, command)
            return {"out": str(folder), "notes": [*result.notes, *notes]}

        yield write


def _write_alone(result: DesignResult, path: Path, force: bool) -> dict[str, Any]:
    with files.result_file(path, force=force):
        write_table(result.table, path)
    return {"out": str(path)}


def _kept_files(sources: list[FitSource], out: Path) -> list[Path]:
    """The files never to replace: the fits' own, and the tables of any fit at or above `out`."""
    given = [path for each in sources for path in each.paths]
    nearby = [each for each in out.resolve().parents[:2] if (each / files.MODEL_FILE).exists()]
    for folder in [*filter(Path.is_dir, given), *nearby]:
        given += [*(folder / name for name in FIT_FILES), *folder.glob("figures/*")]
    return list(filter(Path.is_file, given))
