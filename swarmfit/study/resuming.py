"""Checking that a store's runs match the present call, so that the call may add to them."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from swarmfit.engine import identity
from swarmfit.engine.identity import Witnesses
from swarmfit.engine.search import Search
from swarmfit.errors import InputError
from swarmfit.study import bias
from swarmfit.study.members import Case, StudyOptimizer
from swarmfit.study.store import Store
from swarmfit.study.work import Work, sampled_curve

MOST_BESTS = 8  # How many of a problem's runs have their best points evaluated again.
REPLAYED_EVALS = 600  # Beyond this, another CPU's rounding could have changed the run's path.


def admit(work: Work, store: Store, workers: Any) -> None:
    """Describe the work in a checked store. Refuse if a stored name now means something else."""
    limits = (None, work.budget) if work.in_iterations else (work.budget, None)
    settings: dict[str, Any] = dict(zip(("max_evals", "max_iter"), limits, strict=True))
    settings |= {"seed": work.seed, "front_size": work.front_size, "evals": work.evals.tolist()}
    tables: dict[str, dict[str, dict[str, Any]]] = {
        "settings": {"study": settings},
        "optimizers": {entrant.name: entrant.description() for entrant in work.entrants},
        "problems": {case.name: case.description() for case in work.cases},
    }
    if store.size:
        store.check_kind(work.front_size)
        stored = store.binding_descriptions(tables)
        check_problems(work, store, stored["problems"], workers)
        for entrant in work.entrants:
            if entrant.name in stored["optimizers"]:
                check_optimizer(entrant, work, store, stored["optimizers"][entrant.name])
    first = work.cases[0]
    sizes = first.dim, first.max_evals or bias.EVALS, first.objectives
    for entrant in work.entrants if work.is_kept else ():
        trials = identity.optimizer_trials(entrant.optimizer, entrant.options, *sizes)
        tables["optimizers"][entrant.name]["trials"] = trials
    store.admit(tables)


def check_problems(work: Work, store: Store, stored: Mapping[str, Any], workers: Any) -> None:
    # The user's own workers may be the only place where the problems can be evaluated.
    with closing(work.open_workers(1 if isinstance(workers, int) else workers)) as opened:
        for place, case in enumerate(work.cases):
            if case.name not in stored:
                continue
            # Schema 1 had one budget for all.
            if (
                not case.is_probe
                and "max_evals" not in stored[case.name]
                and case.max_evals != work.budget
            ):
                raise store.refusal(
                    "problems", case.name, f"max_evals {work.budget}, not {case.max_evals}"
                )
            witnesses = witnesses_of(case, store, stored[case.name])
            try:
                has_changed = witnesses and opened.submit(contradicts, place, witnesses).result()
            except Exception as error:
                raise InputError(
                    f"The problem {case.name!r} now fails at a point where {store.path} holds its "
                    f"value ({type(error).__name__}: {error}). Fix it, or store this study "
                    "elsewhere."
                ) from error
            if has_changed:
                raise store.refusal("problems", case.name, "other values")


def contradicts(work: Work, place: int, witnesses: list[Witnesses]) -> bool:
    return sum(witnesses[1:], witnesses[0]).contradict(work.cases[place].objective.outcomes)


def witnesses_of(case: Case, store: Store, description: Mapping[str, Any]) -> list[Witnesses]:
    """Points to evaluate again: from within the best runs, and the results of various runs."""
    found = [Witnesses.from_plain(each) for each in description.get("witnesses", [])]
    if values := description.get("values"):
        found.append(first_release_witnesses(case, values))
    query = "SELECT rowid FROM runs WHERE problem = ? AND x NOTNULL AND fun NOTNULL ORDER BY fun"
    if not case.description()["noise"] and (rows := list(store.rows(query, case.name))):
        places = np.unique(np.linspace(0, len(rows) - 1, MOST_BESTS).astype(int))
        query = f"SELECT x, fun FROM runs WHERE rowid IN ({', '.join('?' * len(places))})"
        blobs, bests = zip(*store.rows(query, *(rows[at][0] for at in places)), strict=True)
        found.append(Witnesses.of_bests([np.frombuffer(blob, "<f8") for blob in blobs], bests))
    if case.objectives > 1 and not case.description()["noise"]:
        found += front_witnesses(case, store)
    return found


def front_witnesses(case: Case, store: Store) -> list[Witnesses]:
    """Points along one front, to detect a change that affects only the front's region."""
    query = "SELECT x, fun FROM fronts WHERE problem = ? AND length(fun) > 0 LIMIT 1"
    found = []
    for x, fun in store.rows(query, case.name):
        values = np.frombuffer(fun, "<f8").reshape(-1, case.objectives)
        rows = np.unique(np.linspace(0, len(values) - 1, MOST_BESTS).astype(int))
        readings = identity.readings_of(values[rows])
        if case.has_constraints:  # The second reading takes them in, and they are not stored.
            readings[:, 1] = np.nan
        points = np.frombuffer(x, "<f8").reshape(-1, case.dim)[rows]
        found.append(Witnesses(points, identity.bounded(readings), np.zeros(len(rows), bool)))
    return found


def first_release_witnesses(case: Case, values: list[float]) -> Witnesses:
    """Release 0.1.0 kept the outcomes at three points, with 0 for NaN."""
    points = Search(case.objective.space, "random", max_evals=3, seed=0).pending()
    outcomes = np.reshape(values, (len(points), -1))
    is_plain = (outcomes != 0) & (abs(outcomes) < identity.HUGE)
    rows = is_plain[:, 0]
    readings = identity.bounded(identity.readings_of(np.where(is_plain, outcomes, np.nan)))[rows]
    # It widened every equality by this much.
    has_equalities = any(np.any(each.lower == each.upper) for each in case.objective.constraints)
    slack = has_equalities * 1e-6 * outcomes.shape[1] ** 2
    return Witnesses(points[rows], readings, np.ones(len(readings), bool), slack)


def check_optimizer(
    entrant: StudyOptimizer, work: Work, store: Store, description: Mapping[str, Any]
) -> None:
    if trials := description.get("trials"):
        has_changed = identity.behaves_otherwise(entrant.optimizer, entrant.options, trials)
    elif description.get("method") == "ga":
        # It is the method that 0.1.0 stored, but it draws its random numbers in another order.
        has_changed = False
    else:
        has_changed = starts_otherwise(entrant, work, store)
    if has_changed:
        raise store.refusal("optimizers", entrant.name, "other code, which visited other points")


def starts_otherwise(entrant: StudyOptimizer, work: Work, store: Store) -> bool:
    """Whether the start of a stored run comes out differently now.

    This replaces the trials, which release 0.1.0 did not store.
    """
    # Constraints are met in other ways now, whatever the optimizer.
    cases = {case.name: case for case in work.cases if not case.has_constraints}
    query = "SELECT problem, seed, curve FROM runs WHERE optimizer = ? AND curve NOTNULL"
    with closing(store.rows(f"{query} ORDER BY seconds", entrant.name)) as runs:
        quickest = next((run for run in runs if run[0] in cases), None)
    if quickest is None:
        return False
    problem, seed, curve = quickest
    evals = work.evals[work.evals <= REPLAYED_EVALS]

    def replayed() -> Any:
        result = work.minimize(entrant, cases[problem], seed, lambda it: it.nfev >= REPLAYED_EVALS)
        return sampled_curve(result, evals)

    now, then = replayed(), np.frombuffer(curve, "<f8")[: len(evals)]
    # With noise, no run can be made again.
    return not np.allclose(now, then, rtol=1e-6) and np.array_equal(now, replayed())
