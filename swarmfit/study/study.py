"""A study's results, and the statistics that follow from them."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.search import Search
from swarmfit.errors import InputError
from swarmfit.study import bias, statistics
from swarmfit.study.control import against
from swarmfit.study.dynamics import Dynamics, Tracker, landscape
from swarmfit.study.indicators import Indicator
from swarmfit.study.members import Case
from swarmfit.study.store import Store
from swarmfit.study.work import Work, run_seed, stretched
from swarmfit.tables import counted

TOLERANCE = 1e-8  # As in the CEC competitions and BBOB.
NOT_CEC = "cec2022_f3", "cec2022_f5", "cec2022_f9"
COLUMNS = {
    "optimizer": str,
    "problem": str,
    "run": int,
    "fun": float,
    "nfev": int,
    "seconds": float,
    "violation": float,
    "seed": int,
    "failure": object,
}


class Study:
    """The runs of a comparison of optimizers, and their statistics.

    Get one from `run_study` or `load_study`. Each statistic is computed on first use.

    Parameters
    ----------
    store
        The open store that holds the runs.
    optimizers, problems
        The names of those to include. The attributes are dicts, from each name to its stored
        description.
    runs
        The number of runs of each optimizer on each problem.
    tolerance
        As for `run_study`.

    Attributes
    ----------
    results
        A DataFrame with one row for each run: ``optimizer``, ``problem``, ``run`` (from 0),
        ``fun``, ``error``, ``nfev``, ``seconds``, ``violation``, ``seed`` and ``failure``.
        ``error`` is ``fun`` minus the optimum, and NaN if that is unknown or the run is infeasible.
        ``failure`` is the exception of a run that raised one.
    failures
        The rows of the runs that raised an exception, including runs that measure the centre bias.
    evals
        The evaluation counts at which `curves` are sampled, or iteration counts under `max_iter`.
        If the problems have different budgets, these are the first problem's; see `evals_of`.
    max_evals, max_iter
        The budget. One of the two is None.
    budgets
        Each problem's budget, by name.
    reused
        How many runs `run_study` found in the store, including runs that measure the centre bias.

    Examples
    --------
    >>> study = sf.run_study(["pso", "de"], ["sphere"], dim=2, runs=3, max_evals=300, bias=False)
    >>> list(study.summary)
    ['runs', 'feasible', 'best', 'worst', 'median', 'mean', 'std']
    >>> study.points("pso", "sphere").shape
    (3, 2)
    """

    reused = 0
    indicator: Indicator | None = None  # With several objectives.
    work: Work | None = None  # The optimizers and the problems themselves, which a store lacks.

    def __init__(
        self, store: Store, optimizers: list[str], problems: list[str], runs: int, tolerance: float
    ) -> None:
        self.store, self.runs, self.tolerance = store, runs, tolerance
        stored = store.descriptions()
        self.settings = settings = stored["settings"]["study"]
        self.seed, self.max_iter = settings["seed"], settings.get("max_iter")
        self._shares = np.array(settings["evals"])
        self.optimizers = {name: stored["optimizers"][name] for name in optimizers}
        described = {name: stored["problems"][name] for name in problems}
        self.problems = {name: each for name, each in described.items() if not each["probe"]}
        own = int(self._shares[-1])
        self.budgets = {name: each.get("max_evals") or own for name, each in self.problems.items()}
        self.evals = stretched(self._shares, next(iter(self.budgets.values()), own))
        self.max_evals = None if self.max_iter else int(self.evals[-1])
        self._dynamics: dict[tuple[str, str], Dynamics] = {}
        every = pd.concat([self._read(*item) for item in described.items()], ignore_index=True)
        is_ranked = every["problem"].isin(list(self.problems))
        self.results, self.probes = every[is_ranked].reset_index(drop=True), every[~is_ranked]
        self.failures = every[every["failure"].notna()]

    def _read(self, problem: str, description: dict[str, Any]) -> pd.DataFrame:
        places = {name: place for place, name in enumerate(self.optimizers)}
        query = f"SELECT {', '.join(COLUMNS)} FROM runs WHERE problem = ? AND run < ? ORDER BY run"
        stored = self.store.rows(query, problem, bias.RUNS if description["probe"] else self.runs)
        rows = sorted((row for row in stored if row[0] in places), key=lambda row: places[row[0]])
        cells = np.array(rows, object).reshape(-1, len(COLUMNS)).T
        table = pd.DataFrame(
            {name: pd.Series(cells[at], dtype=COLUMNS[name]) for at, name in enumerate(COLUMNS)}
        )
        optimum = np.nan if description["optimum"] is None else description["optimum"]
        table.insert(4, "error", np.where(table["violation"] == 0, table["fun"] - optimum, np.nan))
        return table

    def __repr__(self) -> str:
        parts = {"optimizer": self.optimizers, "problem": self.problems, "run": self.results}
        counts = (counted(len(each), noun) for noun, each in parts.items())
        return "<Study of {} on {}, {}>".format(*counts)

    @property
    def failure_note(self) -> str:
        first = self.failures.iloc[0]
        return (
            f"{len(self.failures):,} in all. The first was {first['optimizer']} on "
            f"{first['problem']}, run {first['run']}: {first['failure']}"
        )

    @property
    def wrong_functions_note(self) -> str | None:
        # Only release 0.1.0 described a problem by its "values".
        wrong = [name for name in NOT_CEC if "values" in self.problems.get(name, ())]
        if not wrong:
            return None
        return (
            f"This study's {', '.join(wrong)} came from swarmfit-ioh 0.1.0, whose F3, F5 and F9 "
            "are not the competition's functions. Do not compare it with published results."
        )

    @cached_property
    def software(self) -> list[dict[str, str]]:
        """Each set of versions that made runs in the store."""
        return [json.loads(row[0]) for row in self.store.rows("SELECT DISTINCT software FROM runs")]

    @cached_property
    def left_out(self) -> int:
        """How many runs the store holds for other optimizers, problems or run numbers."""
        query = "SELECT COUNT(*) FROM runs WHERE problem NOT LIKE ?"
        [(stored,)] = self.store.rows(query, bias.probe_name("%", "%"))
        return int(stored) - len(self.results)

    def evals_of(self, problem: str) -> Indices:
        """Return the evaluation counts at which a problem's curves are sampled.

        Parameters
        ----------
        problem
            The problem's name.

        Returns
        -------
        numpy.ndarray
            One count for each column of `curves`.
        """
        return stretched(self._shares, self.budgets[problem])

    @property
    def has_one_budget(self) -> bool:
        return len(set(self.budgets.values())) < 2

    @cached_property
    def sizes(self) -> dict[int | str, list[str]]:
        """The problems of each dimension, if the study has several. Others are under "fixed"."""
        dims = {name: self.problems[name]["dim"] for name in self.complete}
        families = {name: name.removesuffix(f"_{dim}d") for name, dim in dims.items()}
        counts, sizes = Counter(families.values()), defaultdict[int | str, list[str]](list)
        for name in sorted(dims, key=lambda name: counts[families[name]] == 1):
            sizes[dims[name] if counts[families[name]] > 1 else "fixed"].append(name)
        return dict(sizes) if len(sizes) > 1 else {}

    def against(self, control: str, dim: int | str | None = None) -> pd.DataFrame:
        """Compare one optimizer with each of the others, as in a paper's table.

        Parameters
        ----------
        control
            The name of that optimizer.
        dim
            In a study with several sizes of each problem, keep only this one of `sizes`.

        Returns
        -------
        pandas.DataFrame
            A row for each problem and optimizer. ``feasible`` counts the feasible runs. ``mean``
            and ``std`` are those of their errors; of their values if the optimum is unknown; or of
            the indicator with several objectives. ``sign`` is + where `control` is better by the
            rank-sum test, − where it is worse, and otherwise =. ``sign_holm`` is the sign after
            Holm's correction over the problems.
        """
        self._check(control, self.optimizers)
        results = self._compared()
        if dim is not None:
            if not self.sizes:
                raise InputError("The study has one size of each problem. Leave out dim.")
            self._check(dim, self.sizes)
            results = results[results["problem"].isin(self.sizes[dim])]
        errors = self._errors(results)
        return against(control, results, errors, self._sign, self.comparison.rank_sum)

    @property
    def _sign(self) -> int:
        """1 if a smaller final value is better, and -1 if a larger one is."""
        return 1

    def _finals_of(self, runs: pd.DataFrame) -> pd.Series:
        return runs["fun"]

    def _errors(self, runs: pd.DataFrame) -> pd.Series:
        """The numbers whose means go into a paper's table."""
        return statistics.errors_of(runs, self.tolerance)

    def _costs(self, runs: pd.DataFrame) -> pd.Series:
        """The numbers that the tests and ranks compare."""
        return self._errors(runs)

    def dynamics(self, optimizer: str, problem: str) -> Dynamics:
        """Repeat an optimizer's first run on a problem, and record how its population moves.

        This needs the study that `run_study` returned, and not one from `load_study`.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        Dynamics
            Its ``table`` has the diversity, exploration, exploitation and best point at about 200
            moments. ``members`` has the first two coordinates of up to 30 members at each, and
            ``best`` is the final best point.
        """
        self._check(optimizer, self.optimizers)
        if (optimizer, problem) not in self._dynamics:
            work, case, trackers = *self._work_on(problem), list[Tracker]()
            entrant = next(each for each in work.entrants if each.name == optimizer)

            def track(search: Search) -> Tracker:
                trackers.append(Tracker(search))
                return trackers[0]

            work.minimize(entrant, case, run_seed(self.seed, case.family, 0), watchers=[track])
            self._dynamics[optimizer, problem] = trackers[0].dynamics()
        return self._dynamics[optimizer, problem]

    def landscape(self, problem: str, through: Vector) -> pd.DataFrame:
        """Evaluate a problem on a grid over its first two coordinates.

        This needs the study that `run_study` returned.

        Parameters
        ----------
        problem
            The problem's name.
        through
            A point that gives the other coordinates, such as the ``best`` of `dynamics`.

        Returns
        -------
        pandas.DataFrame
            The values, with x1 in the columns and x2 in the rows. They are NaN at infeasible
            points.
        """
        return landscape(self._work_on(problem)[1], through)

    def _work_on(self, problem: str) -> tuple[Work, Case]:
        self._check(problem, self.problems)
        if self.work is None:
            raise InputError(
                "This needs the optimizers and problems themselves, but a store holds only "
                "results. Repeat the call of run_study with this store; it reuses the stored runs."
            )
        return self.work, next(case for case in self.work.cases if case.name == problem)

    @staticmethod
    def _check(name: object, names: Collection[object]) -> None:
        if name not in names:
            choices = ", ".join(map(str, names))
            raise InputError(f"{name!r} is not in the study. Choose from: {choices}.")

    def curves(self, optimizer: str, problem: str) -> Matrix:
        """Return the convergence curve of each run.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        numpy.ndarray
            A row for each run, with its best feasible value at each of `evals` (about 100). It is
            infinite until the run has a feasible point.
        """
        return self._arrays("curve", optimizer, problem, np.full(len(self.evals), np.inf))

    def points(self, optimizer: str, problem: str) -> Matrix:
        """Return the best point of each run.

        Parameters
        ----------
        optimizer, problem
            Their names in the study.

        Returns
        -------
        numpy.ndarray
            A row for each run. It is NaN if the run failed, or if the bounds are a dict.
        """
        dim = self.problems.get(problem, {}).get("dim", 0)
        return self._arrays("x", optimizer, problem, np.full(dim, np.nan))

    def _arrays(self, column: str, optimizer: str, problem: str, blank: Matrix) -> Matrix:
        self._check(optimizer, self.optimizers)
        self._check(problem, self.problems)
        query = f"SELECT {column} FROM runs WHERE problem = ? AND optimizer = ? AND run < ?"
        rows = self.store.rows(f"{query} ORDER BY run", problem, optimizer, self.runs)
        arrays = [blank if blob is None else np.frombuffer(blob, "<f8") for (blob,) in rows]
        return np.array(arrays).reshape(-1, len(blank))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table with a row for each problem and optimizer.

        It counts the ``runs`` and the ``feasible`` runs, and has the ``best``, ``worst``,
        ``median``, ``mean`` and sample ``std`` of the feasible runs' values.
        """
        values = self._finals_of(self.results).where(self.results["violation"] == 0)
        keys = [self.results["problem"], self.results["optimizer"]]
        best, worst = ("min", "max")[:: self._sign]
        named = {"runs": "size", "feasible": "count", "best": best, "worst": worst}
        table = values.groupby(keys, sort=False).agg(**named, median="median", mean="mean")
        return table.assign(std=statistics.deviations(values, keys))

    @cached_property
    def complete(self) -> list[str]:
        """The problems that every optimizer has runs on. Only these are compared."""
        entrants = self.results.groupby("problem")["optimizer"].nunique()
        return [name for name in self.problems if entrants.get(name) == len(self.optimizers)]

    @cached_property
    def comparison(self) -> statistics.Comparison:
        """The rank-sum tests, the Friedman ranks and the signed-rank tests.

        Its attributes are ``rank_sum``, ``pairs``, ``tallies``, ``ranks``, ``mean_ranks``,
        ``friedman_statistic`` and ``friedman_p``.
        """
        results = self._compared()
        return statistics.compare(results, list(self.optimizers), self._costs(results))

    @cached_property
    def convergence(self) -> statistics.Convergence:
        """Summaries of the convergence curves.

        Its attributes are ``bands`` (the curves' quartiles), ``areas`` (under the curves), ``ecdf``
        (the fraction of targets reached) and ``ecdf_areas``.
        """
        best = self._compared().query("violation == 0").groupby("problem")["fun"].min()
        optima = {problem: self.problems[problem]["optimum"] for problem in self.complete}
        problems = (
            self._traced(problem, best.get(problem, 0.0) if known is None else known)
            for problem, known in optima.items()
        )
        return statistics.measure(problems, self._steps, self.tolerance)

    def _traced(self, problem: str, origin: float) -> tuple[str, float, Indices, dict[str, Matrix]]:
        curves = {optimizer: self.curves(optimizer, problem) for optimizer in self.optimizers}
        return problem, origin, self.evals_of(problem), curves

    @property
    def _steps(self) -> pd.Index:
        if self.has_one_budget:
            return pd.Index(self.evals, name="iterations" if self.max_iter else "evals")
        return pd.Index(self._shares / self._shares[-1], name="share_of_budget")

    @cached_property
    def bias(self) -> pd.DataFrame:
        """A table of each optimizer's centre bias.

        It has the errors with the optimum ``centred`` and ``moved``, their ``ratio``, and whether
        the optimizer is ``flagged`` as biased.
        """
        return bias.centre_bias(self.probes, list(self.optimizers))

    def _compared(self) -> pd.DataFrame:
        if not self.complete:
            raise InputError("No problem has runs of every optimizer yet. Resume the study.")
        return self.results[self.results["problem"].isin(self.complete)]
