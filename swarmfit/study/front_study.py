"""A study of problems with several objectives, whose runs are judged by their fronts."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.study import statistics
from swarmfit.study.indicators import (
    CURVE_SAMPLES,
    HYPERVOLUME,
    INDICATORS,
    Indicator,
    Yardstick,
    indicator_named,
    pooled_front,
)
from swarmfit.study.members import Case
from swarmfit.study.store import Store
from swarmfit.study.study import Study
from swarmfit.study.work import Work


class FrontStudy(Study):
    """A `Study` of problems with several objectives, whose runs are judged by their fronts.

    Get one from `run_study` or `load_study`.

    Parameters
    ----------
    store, optimizers, problems, runs, tolerance
        As for `Study`.
    indicator
        The indicator that the statistics and curves use. `by` switches to the other one.

    Attributes
    ----------
    results
        As for `Study`, but with ``hypervolume``, ``igd_plus`` and the front's number of ``points``
        in place of ``fun`` and ``error``. Both indicators are NaN if the run failed or found no
        feasible point.
    front_size
        The most points of a front.
    pooled
        The problems whose true front is unknown. Their reference front is made of the best points
        of all the runs.

    Examples
    --------
    >>> study = sf.run_study(["nsga2", "gde3"], ["zdt1"], dim=3, runs=3, max_evals=500)
    >>> study.results[["hypervolume", "igd_plus"]].shape
    (6, 2)
    >>> study.fronts("gde3", "zdt1")[study.median_run("gde3", "zdt1")].shape[1]
    2
    """

    indicator: Indicator

    def __init__(
        self,
        store: Store,
        optimizers: list[str],
        problems: list[str],
        runs: int,
        tolerance: float,
        *,
        indicator: Indicator,
    ) -> None:
        super().__init__(store, optimizers, problems, runs, tolerance)
        self.indicator, self.front_size = indicator, self.settings["front_size"]
        self.pooled = [name for name, each in self.problems.items() if not each["reference_front"]]
        self._yardsticks = {name: self._yardstick(name) for name in self.problems}
        rows = [row for problem in self.problems for row in self._measured(problem)]
        keys, added = ["optimizer", "problem", "run"], [*INDICATORS, "points"]
        measured = {tuple(row[:3]): row[3:] for row in rows}
        blank = [np.nan] * len(INDICATORS) + [0]
        cells = [measured.get(run, blank) for run in self.results[keys].itertuples(index=False)]
        table = pd.DataFrame(cells, columns=added, dtype=float).astype({"points": int})
        others = self.results.drop(columns=[*keys, "fun", "error"])
        self.results = pd.concat([self.results[keys], table, others], axis="columns")
        self.failures = self.results[self.results["failure"].notna()]

    def by(self, indicator: str) -> Self:
        """Rank the same runs by another indicator.

        Parameters
        ----------
        indicator
            "hypervolume" or "igd_plus".

        Returns
        -------
        FrontStudy
            A copy of the study that uses this indicator.
        """
        other = copy.copy(self)
        other.indicator = indicator_named(indicator)
        for name in "summary", "comparison", "convergence":
            vars(other).pop(name, None)
        return other

    def _signs(self, problem: str) -> Vector:
        return np.where(self.problems[problem]["maximize"], -1.0, 1.0)

    def _stored(self, columns: str, problem: str, optimizer: str) -> Iterator[Any]:
        """For each run: its number, its violation, and these columns of its front."""
        self._check(optimizer, self.optimizers)
        self._check(problem, self.problems)
        query = (
            f"SELECT run, violation, {columns} FROM runs LEFT JOIN fronts "
            "USING (problem, optimizer, run) WHERE problem = ? AND optimizer = ? AND run < ?"
        )
        return self.store.rows(f"{query} ORDER BY run", problem, optimizer, self.runs)

    def _matrix(self, blob: bytes | None, problem: str, width: str = "objectives") -> Matrix:
        return np.frombuffer(blob or b"", "<f8").reshape(-1, self.problems[problem][width]).copy()

    def _finals(self, problem: str) -> Iterator[tuple[str, int, bool, Matrix]]:
        """Each run's optimizer and number, whether it is feasible, and its front to minimize."""
        for optimizer in self.optimizers:
            for run, violation, blob in list(self._stored("fronts.fun", problem, optimizer)):
                front = self._matrix(blob, problem) * self._signs(problem)
                yield optimizer, run, violation == 0, front

    def _yardstick(self, problem: str) -> Yardstick | None:
        described, signs = self.problems[problem], self._signs(problem)
        if problem in self.pooled:
            fronts = (front for *_, is_feasible, front in self._finals(problem) if is_feasible)
            reference = pooled_front(fronts, len(signs))
        else:
            reference = np.array(described["reference_front"]) * signs
        corner = described["reference_point"]
        return Yardstick(reference, corner and signs * corner) if len(reference) else None

    def _measured(self, problem: str) -> Iterator[list[Any]]:
        yardstick = self._yardsticks[problem]
        for optimizer, run, is_feasible, front in self._finals(problem):
            values = [
                yardstick.measure(each, front) if yardstick and is_feasible else np.nan
                for each in INDICATORS.values()
            ]
            yield [optimizer, problem, run, *values, len(front)]

    def reference_front(self, problem: str) -> Matrix:
        """Return the front against which a problem's runs are measured.

        Parameters
        ----------
        problem
            The problem's name.

        Returns
        -------
        numpy.ndarray
            A row of objective values for each point. It is empty if the true front is unknown and
            no run is feasible.
        """
        self._check(problem, self.problems)
        yardstick, signs = self._yardsticks[problem], self._signs(problem)
        return yardstick.front * signs if yardstick else np.zeros((0, len(signs)))

    def fronts(self, optimizer: str, problem: str) -> list[Matrix]:
        """Return the objective values of each run's front.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        list of numpy.ndarray
            An array for each run, with a row for each point. A run without a feasible point gives
            its points of least violation.
        """
        stored = self._stored("fronts.fun", problem, optimizer)
        return [self._matrix(blob, problem) for *_, blob in stored]

    def points(self, optimizer: str, problem: str) -> list[Matrix]:  # type: ignore[override]
        """Return the points of each run's front.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        list of numpy.ndarray
            An array for each run, with a row for each point. If the bounds are a dict, the
            variables are given in numeric form, such as a choice's index.
        """
        stored = self._stored("fronts.x", problem, optimizer)
        return [self._matrix(blob, problem, "dim") for *_, blob in stored]

    def _runs(self, optimizer: str, problem: str) -> pd.DataFrame:
        self._check(optimizer, self.optimizers)
        self._check(problem, self.problems)
        results = self.results
        return results[(results["optimizer"] == optimizer) & (results["problem"] == problem)]

    def median_run(self, optimizer: str, problem: str) -> int:
        """Find the run with the median indicator. Of two in the middle, it takes the better.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        int
            The run's index in `fronts` and `points`.
        """
        if not len(runs := self._runs(optimizer, problem)):
            raise InputError(f"{optimizer} has no runs on {problem} yet. Resume the study.")
        merits = statistics.merits(runs, self._costs(runs))
        return int(np.argsort(statistics.standings(merits), kind="stable")[(len(runs) - 1) // 2])

    def curves(self, optimizer: str, problem: str) -> Matrix:
        """Return the convergence curve of each run.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        numpy.ndarray
            A row for each run, with its indicator at each of `evals`. Until the run has a feasible
            point, the hypervolume is 0 and IGD+ is infinite.
        """
        finals, indicator = self._runs(optimizer, problem)[self.indicator.name], self.indicator
        blank = 0.0 if indicator is HYPERVOLUME else np.inf
        curves = np.full((len(finals), len(self.evals)), blank)
        curves[:, -1] = finals.fillna(blank)
        if yardstick := self._yardsticks[problem]:
            stored, signs = self._stored("earlier", problem, optimizer), self._signs(problem)
            for curve, (*_, blob) in zip(curves, stored, strict=False):
                fronts = self._matrix(blob, problem).reshape(-1, self.front_size, len(signs))
                for at, front in enumerate(fronts):
                    curve[at] = yardstick.measure(indicator, front * signs, CURVE_SAMPLES)
        return curves

    @property
    def _sign(self) -> int:
        return self.indicator.sign

    def _finals_of(self, runs: pd.DataFrame) -> pd.Series:
        return runs[self.indicator.name]

    _errors = _finals_of

    def _costs(self, runs: pd.DataFrame) -> pd.Series:
        if self.indicator is not HYPERVOLUME:
            return runs["igd_plus"]
        # Fronts with no hypervolume rank behind all others, and among themselves by IGD+.
        return (-runs["hypervolume"]).where(runs["hypervolume"] > 0, runs["igd_plus"])

    @cached_property
    def convergence(self) -> statistics.Convergence:
        """The bands of the curves and the areas under them. There are no targets, so no ECDF."""
        problems = (self._traced(name, 0.0) for name in self._compared()["problem"].unique())
        is_volume = self.indicator is HYPERVOLUME
        return statistics.measure(problems, self._steps, self.tolerance, is_volume, False)

    def _work_on(self, problem: str) -> tuple[Work, Case]:
        raise InputError("Dynamics and landscapes follow a best point, and so need one objective.")
