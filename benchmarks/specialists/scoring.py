"""What a kind of problem is, and how its runs become scores."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from summary import header, row


class Spent(Exception):
    pass


class Meter:
    """Counts a method's evaluations, and keeps its best feasible value and that point."""

    def __init__(self, budget):
        self.left, self.best, self.point = budget, np.inf, None

    def count(self, value, is_feasible=True, point=None):
        if not self.left:
            raise Spent
        self.left -= 1
        if is_feasible and value < self.best:
            self.best, self.point = value, point
        return value


def restarts(search, dim, seed, first=None):
    """Call `search` on points of the unit box until the budget is spent."""
    rng = np.random.default_rng(seed)
    with suppress(Spent), np.errstate(all="ignore"):
        if first is not None:
            search(first)
        while True:
            search(rng.random(dim))


def in_box(box, shares):
    return box[:, 0] + np.clip(shares, 0, 1) * (box[:, 1] - box[:, 0])


@dataclass(frozen=True)
class Kind:
    """A case has a `name`, an `optimum` (None for the best of any run) and a `unit` of error."""

    cases: Callable  # Of the half.
    solve: Callable  # Gives a run's value, or NaN if that method does not take part.
    peers: tuple
    budgets: tuple
    targets: np.ndarray
    seeds: int = 5


@cache
def cases_of(make, half):
    return make(half)


def solved(kind, half, method, place, budget, seed):
    return kind.solve(method, cases_of(kind.cases, half)[place], budget, seed)


def values_of(kind, half, method):
    """By case, budget and seed."""
    axes = range(len(cases_of(kind.cases, half))), kind.budgets, range(kind.seeds)
    jobs = zip(*product([kind], [half], [method], *axes), strict=True)
    with ProcessPoolExecutor() as pool:
        return np.reshape(list(pool.map(solved, *jobs)), [*map(len, axes)])


def scores_of(kind, cases, values):
    scores = np.zeros(values.shape)
    for place, case in enumerate(cases):
        runs = values[:, place]
        optimum = np.nanmin(runs) if case.optimum is None else case.optimum
        errors = (runs - optimum) / case.unit(optimum)
        scores[:, place] = np.mean(errors[..., np.newaxis] <= kind.targets, axis=-1)
    return np.where(np.isnan(values), np.nan, scores)


def lead(scores):
    """The least ratio of the first method's score to another's, over the runs that both made."""
    pairs = [(scores[0][ran], each[ran]) for each in scores[1:] if (ran := ~np.isnan(each)).any()]
    return min(ours.mean() / max(theirs.mean(), 1e-3) for ours, theirs in pairs)


def table(kind, cases, scores):
    yield from header("", "auto", *kind.peers, "auto over the best peer")
    parts = [(case.name, scores[:, place]) for place, case in enumerate(cases)]
    parts += [(f"budget {it:,}", scores[:, :, place]) for place, it in enumerate(kind.budgets)]
    for name, part in [*parts, ("all", scores)]:
        means = ["-" if np.isnan(each).all() else f"{np.nanmean(each):.3f}" for each in part]
        yield row(name, *means, f"{lead(part):.2f}")
