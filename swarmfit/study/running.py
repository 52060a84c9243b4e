"""`run_study`, and the dispatching of its runs to workers."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, suppress
from itertools import product
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import flag, real, whole
from swarmfit.compiled.arrays import Indices
from swarmfit.engine import executors
from swarmfit.engine.contract import MOST_OBJECTIVES
from swarmfit.engine.executors import Lent, Processes, Threads, Workers
from swarmfit.errors import InputError
from swarmfit.files import check_room
from swarmfit.study import bias, matching, members
from swarmfit.study.bias import probe_cases
from swarmfit.study.front_study import FrontStudy
from swarmfit.study.indicators import indicator_named
from swarmfit.study.members import MOST_EVALS, MOST_RUN_BYTES, MOST_RUNS, check_size
from swarmfit.study.resuming import admit
from swarmfit.study.store import Store
from swarmfit.study.study import TOLERANCE, Study
from swarmfit.study.work import Report, RunGroup, StoredRun, Work

Outcome = Future[Report]

SAVE_SECONDS, COUNT_SECONDS = 0.25, 2.0
# The length to aim at for a batch. On a cluster, a task costs milliseconds.
BATCH_SECONDS, REMOTE_BATCH_SECONDS = 0.1, 0.5
MOST_IN_BATCH = 500
LEAST_LENT_ROOM = 64  # The user's executor may be far wider than this machine.
KEPT = "Repeat the study; the runs in its store are kept."

USUAL_RUNS, USUAL_EVALS, USUAL_FRONT_EVALS = 30, 15_000, 25_000
RUN_BYTES = 200  # What a stored run takes beside its point and its curve.
SOME_FAILED = "Some runs of the study failed"


def open_pool(work: Work, workers: Any) -> Workers:
    if not executors.is_dask_client(workers):
        # Compiled here first, an optimizer is compiled once and not by each process.
        for place in range(len(work.entrants)):
            work.warm_up(place)
    return work.open_workers(workers)


def wanted_runs(work: Work, runs: int) -> Indices:
    """By case, how many runs each entrant makes."""
    return np.array([bias.RUNS if case.is_probe else runs for case in work.cases])


def missing_runs(work: Work, runs: int, store: Store) -> NDArray[np.bool_]:
    """By case, entrant and run, whether it is wanted and has no result yet."""
    counts = wanted_runs(work, runs)
    wanted = np.arange(counts.max()) < counts[:, np.newaxis, np.newaxis]
    missing = np.repeat(wanted, len(work.entrants), axis=1)
    cases = {case.name: place for place, case in enumerate(work.cases)}
    entrants = {entrant.name: place for place, entrant in enumerate(work.entrants)}
    query = "SELECT problem, optimizer, run FROM runs WHERE failure IS NULL AND run < ?"
    for problem, optimizer, run in store.rows(query, missing.shape[2]) if store.size else ():
        if problem in cases and optimizer in entrants:
            missing[cases[problem], entrants[optimizer], run] = False
    return missing


class Dispatcher:
    """Hands runs to workers. It holds only the batches under way, so its memory is bounded."""

    def __init__(
        self, work: Work, pool: Workers, store: Store, advance: Callable[[int], None]
    ) -> None:
        self.work, self.pool, self.store, self.advance = work, pool, store, advance
        self.under_way: dict[Outcome, RunGroup] = {}
        self.finished: SimpleQueue[Outcome] = SimpleQueue()
        self.suspects: deque[RunGroup] = deque()  # Runs that were under way when a worker died.
        self.unsaved: list[StoredRun] = []
        self.pace: dict[tuple[int, int], float] = {}  # Seconds a run, by case and entrant.
        self.witnesses: list[tuple[str, dict[str, Any]]] = []  # Unsaved, each with its problem.
        self.seconds = REMOTE_BATCH_SECONDS if pool.is_remote else BATCH_SECONDS
        self.room = 1  # The number of batches to keep under way.
        self.save_at = self.count_at = 0.0

    def run(self, missing: NDArray[np.bool_]) -> None:
        try:
            for batch in self.batches(missing):
                self.submit(batch)
                self.wait_until_fewer(self.room)
                self.try_suspects()
            self.wait_until_fewer(1)
            self.try_suspects()
        finally:
            for outcome in self.under_way:
                outcome.cancel()
            if isinstance(self.pool, Threads):
                self.work.halt.set()
                self.pool.executor.shutdown()
            self.save()

    def refresh(self) -> None:
        if not self.pool.is_connected():
            raise ConnectionError(f"The Dask scheduler has gone. Start it again. {KEPT}")
        if type(self.pool) is not Workers and monotonic() >= self.count_at:  # Workers come and go.
            least = LEAST_LENT_ROOM if isinstance(self.pool, Lent) else 1
            each = 2 if isinstance(self.pool, Processes) else 4
            self.room = max(least, each * self.pool.width())
            self.count_at = monotonic() + COUNT_SECONDS

    def batches(self, missing: NDArray[np.bool_]) -> Iterator[RunGroup]:
        """Yield one run of every pair first. Its time sets the size of later batches."""
        pairs = list(product(*map(range, missing.shape[:2])))
        for case, entrant in pairs:
            if first := np.flatnonzero(missing[case, entrant])[:1].tolist():
                yield RunGroup(entrant, case, tuple(first))
        for case, entrant in pairs:
            rest = np.flatnonzero(missing[case, entrant])[1:]
            while len(rest):
                pace = self.pace.get((case, entrant), self.seconds)
                size = int(np.clip(self.seconds / max(pace, 1e-6), 1, MOST_IN_BATCH))
                yield RunGroup(entrant, case, tuple(rest[:size].tolist()))
                rest = rest[size:]

    def submit(self, batch: RunGroup) -> None:
        self.refresh()
        try:
            outcome = self.pool.submit(Work.perform, batch)
        except BrokenExecutor as error:
            raise ConnectionError(
                f"The executor has lost a worker, and takes no more runs. If workers is a "
                f"number, only the run that kills its worker fails. {KEPT}"
            ) from error
        self.under_way[outcome] = batch
        outcome.add_done_callback(self.finished.put)

    def try_suspects(self) -> None:
        """Repeat alone each run that was under way when a worker died, to find the cause."""
        while self.suspects:
            self.wait_until_fewer(1)
            self.submit(self.suspects.popleft())
            self.wait_until_fewer(1, is_alone=True)

    def wait_until_fewer(self, count: int, is_alone: bool = False) -> None:
        while len(self.under_way) >= count:
            with suppress(Empty):
                self.collect(self.finished.get(timeout=SAVE_SECONDS), is_alone)
            # With one worker, the next chance to save comes only after the next batch.
            if monotonic() >= self.save_at or self.room == 1:
                self.save()
            self.refresh()

    def collect(self, outcome: Outcome, is_alone: bool) -> None:
        batch = self.under_way.pop(outcome)
        if outcome.cancelled():
            raise ConnectionError(
                f"The connection to the workers was lost, or their tasks were cancelled. {KEPT}"
            )
        if (error := outcome.exception()) is None:
            records, witnesses, objectives = outcome.result()
            if objectives > 1:
                entrant = max(self.work.entrants, key=matching.is_for_one)
                raise matching.wrong_count(entrant, records[0].problem, objectives)
            self.witnesses += [(records[0].problem, witnesses)] if witnesses else []
            if seconds := sum(record.seconds for record in records):
                self.pace[batch.case, batch.entrant] = seconds / len(records)
        elif not isinstance(error, Exception):
            raise error
        elif not is_alone:  # A run's own errors are in its record, so this is a worker's death.
            self.suspects.extend(batch._replace(runs=(run,)) for run in batch.runs)
            return
        else:
            records = [self.work.failed(batch, run, error) for run in batch.runs]
        self.unsaved += records
        self.advance(len(records))

    def save(self) -> None:
        if self.unsaved:
            self.store.add(self.unsaved, self.witnesses)
            self.unsaved, self.witnesses = [], []
            self.save_at = monotonic() + SAVE_SECONDS


def run_study(
    optimizers: Any,
    problems: Any = None,
    *,
    dim: int | Sequence[int] | None = None,
    runs: int | None = None,
    max_evals: int | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    shift: int | None = None,
    objectives: int | None = None,
    front_size: int | None = None,
    indicator: str | None = None,
    bias: bool = True,
    tolerance: float = TOLERANCE,
    store: str | os.PathLike[str] | None = None,
    workers: Any = None,
    progress: bool = False,
) -> Study:
    """Compare optimizers: run each one on each problem many times, with equal budgets.

    A run that raises an exception is recorded in ``study.failures``, with a warning, and the others
    go on.

    Parameters
    ----------
    optimizers
        A list of names and ``(name, options)`` pairs. To give each a name of your own, use a dict,
        which may also hold `Optimizer` objects. "all" means every general-purpose optimizer that
        can handle the problems.
    problems
        A suite's name, a `Suite`, a list of problems, or a dict that names each problem. A problem
        is a registered name, a `Problem`, a ``(function, bounds)`` pair, or a dict with ``fun``,
        ``bounds`` and optionally ``constraints``, ``args``, ``vectorized``, ``equality_tolerance``
        and ``optimum``. With several objectives, that dict may have ``maximize``, ``objectives``,
        ``reference_front`` and ``reference_point``. The default is the suite "shifted". For
        optimizers of several objectives it is "zdt", or "dtlz" with more than two.
    dim
        The number of variables of the scalable problems, as for `get_problem`. Problems of a fixed
        size keep that size. With a list, each scalable problem is run at every size.
    runs
        The number of runs of each optimizer on each problem. By default it is the suite's own, or
        else 30.
    max_evals
        The budget of each run. By default it is the suite's own, or else 15,000; with several
        objectives, 25,000.
    max_iter
        A budget in iterations, in place of `max_evals`. It favours a method that makes more
        evaluations in each iteration.
    seed
        Each run's seed is derived from this, the problem's name and the run's number.
    options
        Settings for every optimizer, such as ``{"pop_size": 30}``. An optimizer without a
        population ignores ``pop_size``.
    shift
        As for `get_problem`. It applies to problems that are given by name.
    objectives
        The number of objectives, for problems such as those of "dtlz". For a function, it saves the
        call that counts them.
    front_size
        The most points of each run's front, whatever the population's size. By default it is 100.
    indicator
        What fronts are ranked by: "hypervolume", which is the default, or "igd_plus".
    bias
        With one objective, also measure each optimizer's centre bias. That takes 50 more runs for
        each.
    tolerance
        In the statistics, runs that end this close to the optimum are tied.
    store
        A SQLite file for the runs; by default a temporary one. Runs that it already holds are not
        made again. The call is refused if a problem or an optimizer has changed since they were
        made.
    workers
        A count, an executor or a Dask client. By default, all the cores that this process may use.
    progress
        Show a progress bar on standard error.

    Returns
    -------
    Study
        The runs and their statistics. With several objectives, a `FrontStudy`.

    Examples
    --------
    >>> study = sf.run_study(["pso", "random"], ["sphere", "ackley"], dim=5, runs=5, bias=False)
    >>> study.comparison.mean_ranks.to_dict()
    {'pso': 1.0, 'random': 2.0}
    """
    rules, seed = members.rules_of(problems), whole("seed", seed, least=0)
    runs = whole("runs", (rules.runs or USUAL_RUNS) if runs is None else runs, most=MOST_RUNS)
    if max_evals is not None and max_iter is not None:
        raise InputError("A study has one budget. Give --max-evals or --max-iter, not both.")
    name, stated = ("max_evals", max_evals) if max_iter is None else ("max_iter", max_iter)
    stated = None if stated is None else whole(name, stated, most=MOST_EVALS)
    workers = executors.checked_workers(-1 if workers is None else workers)
    tolerance, progress = real("tolerance", tolerance, least=0), flag("progress", progress)
    shift = None if shift is None else whole("shift", shift, least=0)
    if objectives is not None:
        objectives = whole("objectives", objectives, most=MOST_OBJECTIVES)
    judge, sizes = indicator_named(indicator), (dim, shift, objectives)
    entrants, cases = matching.matched(optimizers, options, problems, sizes, workers)
    front_size = matching.front_size_of(cases, front_size, indicator)
    budget = stated or (USUAL_FRONT_EVALS if front_size else USUAL_EVALS)
    rule = rules.max_evals if stated is None else None
    for case in cases if max_iter is None else ():
        case.max_evals = whole("max_evals", rule(case.dim), most=MOST_EVALS) if rule else budget
    cases += probe_cases() if flag("bias", bias) and not front_size else []
    kept = temporary_store() if store is None else Store(Path(store).absolute())
    kept.check()
    stored = kept.descriptions() if kept.size else {"problems": {}, "settings": {"study": {}}}
    members.keep_stored_names(cases, stored["problems"])
    if rule:  # Curves are sampled at the same shares of each budget, which the store may have set.
        budget = stored["settings"]["study"].get("max_evals") or cases[0].max_evals or budget
    work = Work(entrants, cases, budget, max_iter is not None, seed, store is not None, front_size)
    check_size(*load_of(work, len(entrants) * wanted_runs(work, runs)))
    missing = missing_runs(work, runs, kept)
    count, size = load_of(work, missing.sum(axis=(1, 2)))
    [(held,)] = kept.rows("SELECT COUNT(*) FROM runs") if kept.size else [(0,)]
    check_size(held + count, kept.size + size)
    check_room(kept.path.parent, size)
    for place in range(len(entrants)):
        work.warm_up(place)  # One that does not compile is refused before anything is stored.
    kept.path.parent.mkdir(parents=True, exist_ok=True)
    admit(work, kept, workers)
    if count:
        with closing(open_pool(work, workers)) as pool, bar(count, progress) as advance:
            Dispatcher(work, pool, kept, advance).run(missing)

    names = [entrant.name for entrant in entrants], [case.name for case in work.cases]
    arguments = kept, *names, runs, tolerance
    study = FrontStudy(*arguments, indicator=judge) if front_size else Study(*arguments)
    study.work = work
    study.reused = int(len(entrants) * wanted_runs(work, runs).sum()) - count
    if len(study.failures):
        warnings.warn(f"{SOME_FAILED}: {study.failure_note}", RuntimeWarning, stacklevel=2)
    return study


def load_of(work: Work, counts: Indices) -> tuple[int, int]:
    """How many runs these counts by case are, and about how many bytes they take in a store."""
    floats = [case.dim + len(work.evals) * (not case.is_probe) for case in work.cases]
    if size := work.front_size:
        floats = [size * (case.dim + len(work.evals) * case.objectives) for case in work.cases]
        if 8 * max(floats) > MOST_RUN_BYTES:
            raise InputError(
                f"The fronts of one run would take {8e-6 * max(floats):,.0f} MB, and the limit is "
                f"{MOST_RUN_BYTES / 1e6:g} MB. Ask for smaller fronts."
            )
    return int(counts.sum()), int(counts @ (RUN_BYTES + 8.0 * np.array(floats)))


def temporary_store() -> Store:
    """On disk, so that a study without a store of its own needs no more memory than one with."""
    folder = tempfile.mkdtemp(prefix="swarmfit-")
    store = Store(Path(folder, "study.sqlite"))
    weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
    return store


@contextmanager
def bar(total: int, is_shown: bool) -> Iterator[Callable[[int], None]]:
    if not is_shown:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as shown:
        task = shown.add_task("Runs", total=total)
        yield lambda count: shown.advance(task, count)
