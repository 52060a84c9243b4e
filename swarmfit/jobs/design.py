"""`design`: from fitted models to the best inputs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swarmfit import files
from swarmfit.archive import load
from swarmfit.checks import flag, whole
from swarmfit.errors import InputError, spelled
from swarmfit.jobs.tables import TableFit
from swarmfit.tables import ReadOptions, read_file
from swarmfit.workflow.design.evidence import Source
from swarmfit.workflow.design.problem import DesignProblem
from swarmfit.workflow.design.results import find_designs
from swarmfit.workflow.table_model import TableModel

Formulas = str | Sequence[str] | None


def source_of(fit: Any) -> Source:
    """From what `fit_table` returns, the folder that it writes, a model, or a model's file."""
    model, rows = fit, None
    if isinstance(fit, TableFit):
        model, rows = fit.model, fit.predictions
    elif isinstance(fit, str | os.PathLike):
        model = load(files.model_file(Path(fit)))
        if (path := Path(fit, "predictions.csv")).is_file():
            rows = read_file(path, ReadOptions(), tolerant=True).table
    if not isinstance(model, TableModel):
        raise InputError("This model holds no range of its data. Use one from swarmfit fit.")
    if rows is not None:
        rows = rows[rows["set"].notna() & ~rows["set"].isin(["new", "set aside"])]
    return Source(model, rows)


def design(
    fit: Any,
    *,
    maximize: Formulas = None,
    minimize: Formulas = None,
    hit: Mapping[str, float] | None = None,
    constraints: Formulas = None,
    fix: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Any] | None = None,
    step: Mapping[str, float] | None = None,
    fractions: bool = False,
    extrapolate: bool = False,
    n: int | None = None,
    weights: Any = None,
    level: float = 90,
    seed: int = 0,
) -> pd.DataFrame:
    """The best inputs by one fit or several, or the trade-offs between several objectives."""
    problem = DesignProblem(
        [source_of(each) for each in (fit if isinstance(fit, list | tuple) else [fit])],
        maximize=maximize,
        minimize=minimize,
        hit=hit,
        constraints=constraints,
        fix=fix,
        bounds=bounds,
        step=step,
        fractions=flag("fractions", fractions),
        extrapolate=flag("extrapolate", extrapolate),
    )
    result = find_designs(problem, n, weights, level, whole("seed", seed, 0, 2**32 - 1))
    result.table.attrs["notes"] = list(map(spelled, result.notes))
    return result.table
