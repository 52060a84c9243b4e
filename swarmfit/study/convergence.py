"""How quickly optimizers get there: bands, areas and target ECDFs, from the runs' curves."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Indices, Matrix, Vector

TARGETS = np.logspace(2, -8, 51)
QUARTILES = {"lower": 0.25, "median": 0.5, "upper": 0.75}
LEAST_ERROR = 1e-300


@dataclass(frozen=True, eq=False)
class Convergence:
    """Errors are measured from the optimum or, where that is unknown, from the study's best run.

    Attributes
    ----------
    bands
        The quartiles of the best feasible value, by problem, optimizer and evaluations.
    areas
        By problem and optimizer, the area under the curve of log10(error), with the budget as a
        unit of length, averaged over the runs. Less is better.
    ecdf
        By evaluations and optimizer, the share of `TARGETS` reached, over all problems and runs.
    ecdf_areas
        The mean of that share over the budget. More is better.
    """

    bands: pd.DataFrame
    areas: pd.DataFrame
    ecdf: pd.DataFrame
    ecdf_areas: pd.Series


def mean_over_budget(curves: Matrix, evals: Indices) -> Vector:
    """By the trapezoid rule. `evals` starts at 1 and ends at the budget."""
    return np.trapezoid(curves, evals) / (evals[-1] - 1) if len(evals) > 1 else curves[..., 0]


def share_reached(errors: Matrix) -> Vector:
    missed = np.searchsorted(TARGETS[::-1], errors)
    return 1 - missed.mean(axis=0) / len(TARGETS)


def areas_under(errors: dict[str, Matrix], evals: Indices, floor: float) -> dict[str, float]:
    """Until a run is feasible, it counts as the worst error that any curve of the problem has."""
    worst = max(each[each < np.inf].max(initial=-np.inf) for each in errors.values())
    if worst == -np.inf:
        return dict.fromkeys(errors, np.nan)
    logs = {name: np.log10(each.clip(floor, max(floor, worst))) for name, each in errors.items()}
    return {name: float(mean_over_budget(each, evals).mean()) for name, each in logs.items()}


def band(curves: Matrix, evals: Indices) -> pd.DataFrame:
    # Actual runs, because nothing lies between a value and infinity.
    quartiles = np.quantile(curves, list(QUARTILES.values()), axis=0, method="inverted_cdf")
    return pd.DataFrame(quartiles.T, pd.Index(evals, name="evals"), list(QUARTILES))


def measure(
    problems: Iterable[tuple[str, float, dict[str, Matrix]]], evals: Indices, tolerance: float
) -> Convergence:
    """Each of `problems` is a name, the value to measure from, and each optimizer's curves."""
    bands: dict[tuple[str, str], pd.DataFrame] = {}
    areas, shares = {}, []
    for problem, reference, curves in problems:
        errors = {name: each - reference for name, each in curves.items()}
        bands |= {(problem, name): band(each, evals) for name, each in curves.items()}
        areas[problem] = areas_under(errors, evals, max(tolerance, LEAST_ERROR))
        shares.append([share_reached(each) for each in errors.values()])
    by_problem = pd.DataFrame.from_dict(areas, orient="index").rename_axis("problem")
    ecdf, names = np.mean(shares, axis=0), by_problem.columns
    return Convergence(
        pd.concat(bands, names=["problem", "optimizer"]),
        by_problem,
        pd.DataFrame(ecdf.T, pd.Index(evals, name="evals"), names),
        pd.Series(mean_over_budget(ecdf, evals), names),
    )
