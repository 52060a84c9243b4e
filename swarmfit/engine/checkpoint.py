"""Keeping a run on disk, so that the same call resumes it."""

import ast
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, fields, replace
from numbers import Integral
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from swarmfit import archive
from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.state import contents, fill
from swarmfit.engine import driver, identity
from swarmfit.engine.contract import CONTINUE
from swarmfit.engine.fronts.search import FrontSearch
from swarmfit.engine.identity import Witnesses
from swarmfit.engine.loops import Loop, PoolLoop
from swarmfit.engine.objective import Objective
from swarmfit.engine.record import BEST, FIRST, HISTORY_RESOLUTION, WITNESSES, Record
from swarmfit.engine.search import Search
from swarmfit.engine.simulators import Guarded
from swarmfit.engine.stopping import new_survey
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError, InputTypeError

# These come from the call, and are never read from the file.
GIVEN_BY_CALL = "scales", "low", "high", "max_evals", "max_iter", "stall", "inner_box"

BUDGETS = "max_evals", "max_iter"

KIND = "checkpoint"
LEAST_INTERVAL = 0.1  # Seconds.
MOST_SHARE = 0.03  # The largest fraction of the run's time to spend on saving.
# Release 0.1.0 widened each equality by 1e-6, and its stored sums of constraints include that.
BAND_SLACK = 1e-3
RENAMED_FIELDS = {"ledger": "record", "priced": "evaluated", "lineage": "evolution"}  # Since 0.1.0.
WORDS = {"dim": "number of dimensions", "objectives": "number of objectives"}


def snapshot(search: Search) -> dict[str, Any]:
    return {
        "run": contents(search.run),
        "optimizer": contents(search.state),
        "repair": search.repair and search.repair.contents(),
        "survey": search.survey and contents(search.survey),
        "referee": search.referee and contents(search.referee),
        "front": search.contents() if isinstance(search, FrontSearch) else None,
    }


def restore(search: Search, stored: dict[str, Any]) -> None:
    run, stored = search.run, stored if "survey" in stored else migrated(stored, search)
    take_setting(search, stored)
    if stored["referee"]:
        fill(search.call_referee(), stored["referee"] | {"most_evals": search.most_evals})
        run.max_evals = whole("max_evals", stored["run"]["max_evals"], 1, search.most_evals)
    given = {name: getattr(run, name) for name in GIVEN_BY_CALL}
    box = {"lower": run.batch.lower, "upper": run.batch.upper}
    if not len(run.batch.outcomes):
        box["outcomes"] = run.batch.outcomes
    fill(run, stored["run"] | given | {"batch": stored["run"]["batch"] | box})
    run.record.objectives = search.task.objectives
    fill(search.state, stored["optimizer"])
    if isinstance(search, FrontSearch):
        search.fill(stored["front"], goes_on=True)
    check_counts(run, is_racing=bool(search.referee and search.referee.status))
    if search.repair and stored["repair"]:
        search.repair.fill(stored["repair"])
        search.link()
    if stored["survey"]:
        search.survey = new_survey(search.space, run.record)
        fill(search.survey, stored["survey"])
    is_held = search.repair and search.repair.progress and search.repair.watch.is_held
    if stored.get("asks_anew") or is_held:
        run.evaluated = run.wanted
        search.go_on()


def take_setting(search: Search, stored: dict[str, Any]) -> None:
    """Restore what the run had learned: the widened box, and whether there is noise."""
    run = stored["run"]
    if search.space.is_open is not None:
        box = np.where(
            search.space.is_open, [run["low"], run["high"]], [search.space.low, search.space.high]
        )
        if not (np.isfinite(box).all() and np.all(box[0] <= box[1])):
            raise InputError("the box is not one")
        if not np.array_equal(box, [search.space.low, search.space.high]):
            search.set_box(box)
    if run["batch"].get("is_noisy"):
        search.run.record.nfev = whole("nfev", run["record"]["nfev"], 0, search.most_evals)
        search.call_referee().expect_noise(search.run)


def grows(stored: dict[str, Any], given: dict[str, Any], spent: dict[str, int]) -> bool:
    """Whether the call's budget is larger than the stored one.

    If the stored run had no budget, compare with what it has spent.
    """
    changed = [name for name in BUDGETS if stored.get(name) != given[name]]
    if not any(stored.get(name) for name in BUDGETS):
        stored = spent
    return bool(changed) and all(0 < (stored[name] or 0) < (given[name] or 0) for name in changed)


def carry_on(search: Search, stored: dict[str, Any]) -> None:
    """Keep the count, the history and the best point, and begin the method anew from there."""
    run, theirs = search.run, stored["run"]
    record, room = dict(theirs["record"]), len(run.record.history_evals)
    for name in "history_evals", "history_values":
        record[name] = np.pad(record[name][:room], (0, max(0, room - len(record[name]))))
    take_setting(search, stored)
    fill(run.record, completed(record, contents(run.record)))
    if isinstance(search, FrontSearch):
        search.fill(stored["front"], goes_on=False)
    fill(run.batch.rng, theirs["batch"]["rng"])
    check_history(run.record)
    run.record.objectives = search.task.objectives
    whole("left", run.batch.rng.left, 0, len(run.batch.rng.pool))
    run.nit = whole("nit", theirs["nit"], 0, run.max_iter)
    run.iteration_start = whole("nfev", run.record.nfev, 0, run.max_evals)
    if run.record.nfev:
        search.restart()
        driver.conclude(run, CONTINUE)
        run.evaluated = run.wanted
        search.go_on()


def completed(stored: Any, fresh: Any) -> Any:
    """Give the fields that an older file lacks their initial values."""
    if not isinstance(fresh, dict):
        return stored
    return {name: completed(stored.get(name, value), value) for name, value in fresh.items()}


def migrated(stored: dict[str, Any], search: Search) -> dict[str, Any]:
    """Convert a snapshot of release 0.1.0, where a repair state wrapped the optimizer's."""
    run, fresh = completed(stored["run"], contents(search.run)), contents(search.state)
    sample: list[Any] | None = [] if run["has_equalities"] else None
    repair = {"sample": sample, "blocks": list[Any](), "progress": None}
    stored = stored | {"run": run, "repair": repair, "survey": None, "referee": None}
    if not run["has_equalities"]:
        return stored | {"optimizer": completed(stored["optimizer"], fresh)}
    wrapper = stored["optimizer"]
    if wrapper["steps_left"]:  # The batch is a repair's, and is dropped.
        run["batch"] = run["batch"] | {"points": wrapper["kept_points"]}
    return stored | {
        "optimizer": completed(wrapper["inner"], fresh),
        "asks_anew": wrapper["steps_left"],
    }


def check_counts(run: driver.Run, is_racing: bool) -> None:
    """Validate the stored counts, which the driver's kernels use as unchecked indices."""
    batch, record = run.batch, run.record
    is_running = whole("status", run.status, driver.RUNNING, driver.UNBOUNDED) == driver.RUNNING
    whole("left", batch.rng.left, 0, len(batch.rng.pool))
    whole("size", batch.size, int(is_running), len(batch.points))
    whole("evaluated", run.evaluated, 0, batch.size - 1 if is_running else len(batch.points))
    whole("nfev", record.nfev, run.evaluated, run.max_evals - is_running)
    if is_running and run.wanted != min(batch.size, run.max_evals - record.nfev + run.evaluated):
        raise InputError("wanted does not match the batch and the budget")
    whole("nit", run.nit, 0, run.max_iter - (is_running and not is_racing))
    real("progress", batch.progress, 0, 1)
    real("time_spent", run.time_spent, 0, 1)
    check_history(record)


def check_history(record: Record) -> None:
    closes_at = 0
    for _ in range(whole("history_length", record.history_length, 0, len(record.history_evals))):
        closes_at += 1 + (closes_at + 1) // HISTORY_RESOLUTION
    # With a smaller value, entries would be added faster than the history's arrays allow for.
    latest = record.nfev + record.nfev // HISTORY_RESOLUTION if record.history_length else 0
    whole("entry_closes_at", record.entry_closes_at, closes_at, latest)


def settings_of(search: Search, objective: Objective, method: Any, seed: Any) -> dict[str, Any]:
    """The settings that must match for a run to resume.

    `max_time` is among them only if it is the run's sole budget.
    """
    limits, name = search.limits, method.lower() if isinstance(method, str) else None
    front = search if isinstance(search, FrontSearch) else None
    signs = front.signs if front else [search.run.record.sign]
    return {
        **identity.problem_settings(objective),
        "direction": ", ".join("minimize" if sign > 0 else "maximize" for sign in signs),
        "front_size": front and front.size,
        **identity.optimizer_settings(name, search.options),
        **asdict(limits),
        "max_time": limits.max_time if limits.paced_by_time else None,
        "noisy": search.run.batch.is_noisy or None,
        "jac": search.task.has_gradient or None,
        "start points (x0)": search.task.starts.tolist(),
        "seed": int(seed) if isinstance(seed, Integral) else None,
    }


def renamed(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    return {RENAMED_FIELDS.get(name, name): renamed(value) for name, value in state.items()}


def upgraded(stored: dict[str, Any], method: Any) -> dict[str, Any]:
    """Convert a file of release 0.1.0.

    It had other names for its settings, one witness point, and no trial runs.
    """
    stored = stored | {part: renamed(stored[part]) for part in ("run", "optimizer")}
    if str(method).lower() == "gwo" and "leader_scores" in (
        pack := stored["optimizer"].get("inner", stored["optimizer"])
    ):
        pack["leaders"] = {
            "points": pack["leaders"],
            "scores": pack["leader_scores"],
            "chosen": pack["chosen"],
        }
    settings, record = dict(stored["settings"]), dict(stored["run"]["record"])
    settings["dim"] = settings["number of dimensions"]
    settings["bounds"] = [*settings["bounds"][1:], settings["kinds of variable"]]
    settings["method"] = settings["method"] if isinstance(method, str) else None
    for name in [name for name in settings if name.startswith("option ")]:
        text = settings.pop(name)
        with suppress(ValueError, SyntaxError):
            settings[name] = identity.stored_option(ast.literal_eval(text))
    points = np.full((WITNESSES, len(record["first_point"])), np.nan)
    outcomes = np.zeros((WITNESSES, 2))
    if record["nfev"]:
        points[FIRST], outcomes[FIRST] = record["first_point"], record["first_outcome"]
        if not record["noise"]:
            points[BEST], outcomes[BEST] = record["best_point"], [record["best_returned"], np.nan]
    record |= {"witness_points": points, "witness_outcomes": outcomes, "worst_value": -np.inf}
    record |= {"without_value": 0, "has_varied": True}
    return stored | {
        "settings": settings,
        "run": stored["run"] | {"record": record},
        "trials": None,
        "slack": BAND_SLACK * stored["run"]["has_equalities"],
    }


class Checkpoint:
    def __init__(
        self,
        path: str | os.PathLike[str],
        search: Search,
        objective: Objective,
        method: Any,
        seed: Any,
        loop: Loop,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"checkpoint must be the path of a file, not {path!r}.")
        self.path, self.search, self.objective = Path(path).expanduser(), search, objective
        self.method, self.settings = method, settings_of(search, objective, method, seed)
        self.optimizer, search.ends_with_time = search.optimizer, search.limits.paced_by_time
        names = [it.name for it in fields(self.optimizer.options) if it.init]
        self.options = {name: getattr(search.options, name) for name in names}
        # An empty file is what `tempfile` and `touch` leave, and holds nothing to lose.
        if self.path.exists() and self.path.stat().st_size:
            # The workers may be the only place where the objective can be evaluated.
            self.resume((loop if isinstance(loop, PoolLoop) else objective).outcomes)
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self.trials = identity.optimizer_trials(
            self.optimizer,
            self.options,
            search.space.dim,
            search.most_evals,
            search.task.objectives,
        )
        self.has_failed = False
        self.write()  # No work is lost yet, so a failure to write may raise.

    def resume(self, evaluate: Callable[[Matrix], Matrix]) -> None:
        stored, record = archive.read(self.path, KIND), self.search.run.record
        with archive.blaming_file(self.path, KIND):
            stored = stored if "trials" in stored else upgraded(stored, self.method)
            theirs, trials = dict(stored["settings"]), stored["trials"]
            identity.check_trials(trials)
            spent = {"max_evals": stored["run"]["record"]["nfev"], "max_iter": stored["run"]["nit"]}
            is_extended = grows(theirs, self.settings, spent)
        theirs |= {name: self.settings[name] for name in BUDGETS if is_extended}
        # `auto` may choose a different method for a larger budget, and did so in release 0.1.0.
        is_another = (is_extended or not trials) and as_optimizer(self.method).delegate is not None
        if name := identity.differing_setting(theirs, self.settings):
            ours, word = self.settings[name], WORDS.get(name, name)
            if isinstance(ours, list):
                raise self.refusal(f"the {word} are different")
            raise self.refusal(
                f"the {word} is different: it has {theirs[name]}, and this call has {ours}"
            )
        if (
            trials
            and not is_another
            and identity.behaves_otherwise(self.optimizer, self.options, trials)
        ):
            raise self.refusal("the method is different: it visits other points")
        guard = self.objective if isinstance(self.objective, Guarded) else None
        if guard and stored["run"]["record"].get("without_value") == spent["max_evals"]:
            return  # Every stored call failed, so start afresh.
        try:
            with archive.blaming_file(self.path, KIND):
                (carry_on if is_extended or is_another else restore)(self.search, stored)
            slack = stored.get("slack", 0.0)
            if guard:  # A call that failed once may succeed now.
                record.witness_points[np.isnan(record.witness_outcomes[:, 0])] = np.nan
            if replace(Witnesses.of_run(self.search), slack=slack).contradict(evaluate):
                if guard:
                    guard.raise_cause(record.best_point)
                raise self.refusal(
                    "the problem is different: the objective or the constraints give other values"
                )
        except KeyboardInterrupt:
            record.nfev = 0  # Otherwise an unchecked point would be returned as the best.
            raise
        if slack:
            record.witness_outcomes[FIRST, 1] = np.nan  # The next file will have no slack.
        if record.nfev:
            self.search.remarks = f" Resumed from {self.path} after {record.nfev:,} evaluations."

    def refusal(self, reason: str) -> InputError:
        return InputError(
            f"The checkpoint {self.path} belongs to another run: {reason}. "
            "Repeat the call that wrote it, or delete it or choose another path to start afresh."
        )

    def write(self) -> None:
        began = monotonic()
        try:
            if self.search.is_between_steps:
                known_by = {"settings": self.settings, "trials": self.trials}
                archive.write(self.path, KIND, known_by | snapshot(self.search))
        finally:
            self.due = monotonic() + max(LEAST_INTERVAL, (monotonic() - began) / MOST_SHARE)

    def save(self) -> None:
        """Write the file. If the disk refuses, warn and let the run go on."""
        try:
            self.write()
        except OSError as error:
            if not self.has_failed:
                self.has_failed = True
                warnings.warn(
                    f"The checkpoint {self.path} could not be updated ({error}). The run goes "
                    "on, and the file keeps an earlier state until it can be written again.",
                    RuntimeWarning,
                    stacklevel=2,
                )

    def update(self) -> None:
        if monotonic() >= self.due:
            self.save()

    close = save
