"""Detecting whether a problem or an optimizer has changed since a checkpoint or a study.

Source text would not show changes in helpers or data, so code is compared by its behaviour. An
objective is evaluated again at a few stored points, the *witnesses*. An optimizer makes two short
*trial* runs, and the points that it visits are compared.
"""

import hashlib
import inspect
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from numbers import Number
from time import monotonic
from types import CodeType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import real, whole
from swarmfit.compiled.arrays import Matrix, Vector, get_host_cpu_name
from swarmfit.compiled.policy import NUMBA_VERSION
from swarmfit.engine.contract import MOST_OBJECTIVES, Optimizer
from swarmfit.engine.objective import Objective
from swarmfit.engine.problem import Problem
from swarmfit.engine.record import BEST, WORST, summarize
from swarmfit.engine.search import Search
from swarmfit.engine.space import Choice

Flags = NDArray[np.bool_]

# These replace infinity and NaN in readings, so that they can be compared.
HUGE, NOT_A_NUMBER = 1e300, 2e300
# A function that gives the same values this many times has no noise. A single mismatch needs more
# repeats, since rare noise could have caused it.
STEADY_DRAWS, STEADY_DRAWS_IF_LONE = 3, 9
MOST_DRAWS, FALSE_ALARMS = 200, 1e-4
LEAST_PENALTY = 1e4  # A larger value may be a penalty, which says nothing about rounding.

TRIAL_GENERATIONS = 10, 100
MOST_TRIAL_DIMENSIONS = 30
TRIAL_SECONDS = 1.0
ROUNDING_SETTINGS = (
    "NUMBA_CPU_NAME",
    "NUMBA_CPU_FEATURES",
    "SWARMFIT_VECTOR_BITS",
    "OPENBLAS_CORETYPE",
)


def problem_settings(objective: Objective) -> dict[str, Any]:
    space, function = objective.space, objective.function
    return {
        "dim": space.dim,
        "objectives": objective.objectives,
        "bounds": [space.low.tolist(), space.high.tolist(), space.scales.tolist()],
        "choices": [label(it.options) for it in space.named.values() if isinstance(it, Choice)],
        "noise": float(function.noise) if isinstance(function, Problem) else 0.0,
    }


def optimizer_settings(method: str | None, options: Any) -> dict[str, Any]:
    named = {f"option {name}": stored_option(value) for name, value in asdict(options).items()}
    return {"method": method, **named}


def label(option: Any) -> Any:
    """A description of a `Choice`'s option that is the same in every process.

    A repr will not do, since many contain an address.
    """
    if isinstance(option, list | tuple):
        return [label(item) for item in option]
    if isinstance(option, str | Number):
        return str(option)
    return getattr(option, "__name__", type(option).__name__)


def stored_option(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str | int | float | None):
        return value
    text = str(getattr(value, "__qualname__", value))
    return type(value).__name__ if " at 0x" in text else text


def differing_setting(stored: Mapping[str, Any], given: Mapping[str, Any]) -> str | None:
    """The name of a setting that differs. One that an older file lacks does not count."""
    return next((name for name in given if stored.get(name, given[name]) != given[name]), None)


@dataclass(frozen=True)
class Witnesses:
    """Points, and what a problem gave there.

    Attributes
    ----------
    readings
        For each point, the value and the constraints as `summarize` gives them. The latter
        may be NaN, which any fresh reading agrees with.
    is_fair
        The point was not kept for its value, which noise would have flattered.
    slack
        How far the constraints' reading may be off.
    """

    points: Matrix
    readings: Matrix
    is_fair: Flags
    slack: float = 0.0

    @classmethod
    def of_run(cls, search: Search) -> Self:
        record = search.run.record
        rows = np.flatnonzero(~np.isnan(record.witness_points[:, 0]))
        is_fair = ~np.isin(rows, [BEST, WORST])
        return cls(record.witness_points[rows], bounded(record.witness_outcomes[rows]), is_fair)

    @classmethod
    def of_bests(cls, points: Sequence[Vector], values: Sequence[float]) -> Self:
        readings = bounded(np.column_stack([values, np.full(len(values), np.nan)]))
        return cls(np.array(points), readings, np.zeros(len(values), bool))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        points, readings = (np.array(plain[name], float) for name in ("points", "readings"))
        return cls(points, readings, np.array(plain["is_fair"], bool), float(plain["slack"]))

    def plain(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.readings, other.readings]),
            np.concatenate([self.is_fair, other.is_fair]),
            max(self.slack, other.slack),
        )

    def rounding(self) -> Matrix:
        """How far another CPU, or a batch of another size, may move each reading."""
        sizes = np.where(abs(self.readings) < HUGE, abs(self.readings), 0)
        values = sizes[:, 0].clip(max=1e38)
        is_single = np.array_equal(values, values.astype(np.float32)) and (values % 1).any()
        share, cancelled = (1e-6, 1e-6) if is_single else (1e-9, 1e-13)
        # Near zero, the error is that of the larger terms that have cancelled.
        value, constraints = (np.median(np.unique(column)) for column in sizes.T)
        least = cancelled * min(value, LEAST_PENALTY), 1e-10 * constraints + self.slack
        return share * sizes + least

    def contradict(self, evaluate: Callable[[Matrix], Matrix]) -> bool:
        """Whether `evaluate` gives values that show the problem to have changed.

        A stored reading is in doubt until new readings match it, or lie on both sides of it.
        Without noise, one doubt is enough. With noise, several readings that were not selected for
        their value must stay in doubt for longer than chance would explain.
        """
        if not len(self.points):
            return False
        stored, rounding = self.readings, self.rounding()
        low, high = np.full(stored.shape, np.inf), np.full(stored.shape, -np.inf)
        rows = np.ones(len(stored), bool)
        for draws in range(1, MOST_DRAWS + 1):
            fresh = bounded(readings_of(evaluate(self.points[rows])))
            low[rows], high[rows] = np.minimum(low[rows], fresh), np.maximum(high[rows], fresh)
            doubted = (stored < low - rounding) | (stored > high + rounding)
            doubted[:, 1] &= stored[:, 1] != NOT_A_NUMBER
            varies, rows = high - low > rounding, np.zeros(len(stored), bool)
            for doubts, changes in zip(doubted.T, varies.T, strict=True):
                suspects = doubts & self.is_fair
                counts = int(suspects.sum()), int((doubts | changes)[self.is_fair].sum())
                if doubts.any() and not changes.any():
                    if draws >= max(STEADY_DRAWS, STEADY_DRAWS_IF_LONE / doubts.sum()):
                        return True
                    rows[:] = True
                elif chance_of_doubts(*counts, draws) < FALSE_ALARMS:
                    return True
                elif chance_of_doubts(*counts, MOST_DRAWS) < FALSE_ALARMS:
                    rows |= suspects
            if not rows.any():
                break
        return False


def chance_of_doubts(doubted: int, among: int, draws: int) -> float:
    """An upper bound on the probability of so many doubts, for any distribution of noise.

    If nothing has changed, the stored reading is as likely to be the extreme as any new one.
    """
    return math.comb(among, doubted) * (2 / (draws + 1)) ** doubted


def readings_of(outcomes: Matrix) -> Matrix:
    return np.array([summarize(row) for row in np.array(outcomes, float, order="C")])


def bounded(readings: Matrix) -> Matrix:
    return np.nan_to_num(np.clip(readings, -HUGE, HUGE), nan=NOT_A_NUMBER)


def optimizer_trials(
    optimizer: Optimizer, options: Mapping[str, Any], dim: int, most_evals: int, objectives: int = 1
) -> dict[str, Any]:
    """Record an optimizer's behaviour as plain values. No trial exceeds `most_evals`."""
    size = getattr(optimizer.configure(options), "pop_size", None)
    size = size if isinstance(size, int) and size > 30 else 30
    budgets = sorted({min(most_evals, size * generations) for generations in TRIAL_GENERATIONS})
    dim = min(dim, MOST_TRIAL_DIMENSIONS)
    return {
        "dim": dim,
        "objectives": objectives,
        "budgets": budgets,
        "paths": [trial_path(optimizer, options, dim, budget, objectives) for budget in budgets],
        "platform": platform(),
        "code": code_digest(optimizer),
    }


def check_trials(stored: Any) -> None:
    """Raise unless a file's trials, if it has any, are safe to repeat."""
    if stored is not None:
        whole("dim", stored["dim"], most=MOST_TRIAL_DIMENSIONS)
        whole("objectives", stored.get("objectives", 1), most=MOST_OBJECTIVES)
        for budget, path in zip(stored["budgets"], stored["paths"], strict=True):
            whole("budget", budget)
            for checksum in path:
                real("checksum", checksum)


def behaves_otherwise(
    optimizer: Optimizer, options: Mapping[str, Any], stored: Mapping[str, Any]
) -> bool:
    """Whether the optimizer's trials differ from the stored ones by more than rounding."""
    is_same_platform = stored.get("platform") == platform()
    for budget, then in zip(stored["budgets"], stored["paths"], strict=True):
        trial = optimizer, options, stored["dim"], budget, stored.get("objectives", 1)
        now = trial_path(*trial)
        if (parting := first_difference(now, then, 1e-9)) < math.inf:
            again = trial_path(*trial, nudge=0.0 if is_same_platform else 1e-14)
            if parting < first_difference(now, again, 1e-12):
                return True
            # It draws unseeded random numbers, so only its code can be compared.
            if is_same_platform:
                return bool(stored.get("code") != code_digest(optimizer))
    return False


def platform() -> str:
    """All that may change a run's rounding."""
    versions = sys.version.split()[0], np.__version__, version("scipy"), NUMBA_VERSION
    settings = [f"{name}={os.environ[name]}" for name in ROUNDING_SETTINGS if name in os.environ]
    return " ".join([get_host_cpu_name(), *versions, *settings])


def first_difference(one: Sequence[float], other: Sequence[float], tolerance: float) -> float:
    pairs = enumerate(zip(one, other, strict=False))  # The clock may have cut one short.
    return next((place for place, (a, b) in pairs if abs(a - b) > tolerance), math.inf)


def trial_path(
    optimizer: Optimizer,
    options: Mapping[str, Any],
    dim: int,
    budget: int,
    objectives: int,
    nudge: float = 0.0,
) -> list[float]:
    """Checksums of the points of a trial run, at growing intervals and at its end.

    The test function has local minima, a constraint, and a flat floor on which the search
    stagnates.
    """
    path: list[float] = []
    weights = np.sqrt(np.arange(2, dim + 2)) / dim
    batches, total, deadline = 0, 0.0, math.inf
    with suppress(Exception):  # The runs themselves will show the error.
        box, itself = [(-2 - nudge, 3)] * dim, replace(optimizer, delegate=None)
        several: dict[str, Any] = {"objectives": objectives, "constraints": 1}
        method, counts = (itself, {}) if objectives == 1 else (optimizer, several)
        search = Search(box, method, options, max_evals=budget, seed=0, noisy=False, **counts)
        while not search.done:
            points = search.ask()
            z = points - 0.7
            values = np.maximum((z * z - np.cos(5 * z)) @ weights, -0.9 * weights.sum())
            batches, total = batches + 1, total + float(np.sum(points @ weights))
            if counts:
                values = values[:, np.newaxis] + np.cos(z[:, :1] + 2 * np.arange(objectives))
            search.tell(values, points[:, :1] - 2.5)
            if batches >= 1.3 ** len(path) or search.done:
                path.append(total / search.run.record.nfev)
            if batches == 3:  # Whatever it had to compile, it has by now.
                deadline = monotonic() + TRIAL_SECONDS
            if monotonic() > deadline:
                break
    return path


def code_digest(optimizer: Optimizer) -> str:
    """A hash of the bytecode of the steps and their helpers, outside swarmfit.

    Comments do not affect it.
    """
    reached: list[Any] = [optimizer.init, optimizer.ask, optimizer.tell]
    parts: list[object] = []
    for each in reached:  # The list grows during the loop.
        function = getattr(each, "py_func", each)
        if not inspect.isfunction(function) or str(function.__module__).startswith("swarmfit."):
            continue
        codes, scope = [function.__code__], function.__globals__
        for code in codes:
            codes += [item for item in code.co_consts if isinstance(item, CodeType)]
            parts += [code.co_code, *(item for item in code.co_consts if isinstance(item, Number))]
            parts += [name for name in code.co_names if name not in scope]
            modules = [vars(it) for it in map(scope.get, code.co_names) if inspect.ismodule(it)]
            for name in code.co_names:
                for value in (names.get(name) for names in (scope, *modules)):
                    if isinstance(value, Number) and name.isupper():
                        parts.append(value)
                    elif callable(value) and not any(value is seen for seen in reached):
                        reached.append(value)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
