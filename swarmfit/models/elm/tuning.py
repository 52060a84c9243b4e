"""Choosing settings by leave-one-out error, with as few decompositions as will do.

Each setting has a grid of candidates, so that a swarm's near repeats cost nothing. The search
explores on a sample of the rows, where an eigendecomposition is cheap and scores every penalty.
It then refines on more of the rows, with a Cholesky factor for each of a few penalties.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from swarmfit import checks
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread, share_out
from swarmfit.engine.record import Result
from swarmfit.engine.space import Real
from swarmfit.errors import InputError
from swarmfit.models.elm.penalties import WORTHWHILE_GAIN, Valley, factored, find_valley, rung_of
from swarmfit.models.elm.ridge import PenaltyTrial, RidgeRows, Spectrum

Axis = Sequence[Any]
"""One setting's candidates. If there are several, they are positive and rising."""
Place = tuple[int, ...]
Swarm = Callable[..., Result]
"""``swarm(fun, bounds, **settings)``."""

LEAST_EXPLORED_ROWS = 300
EXPLORED_SHARE = 1 / 3
SCOUTED_SHARE, MOST_SCOUTED_ROWS = 1 / 5, 500  # Without a swarm, the sample only gives a start.
LEAST_SHARED_ROWS = 100  # A smaller decomposition does not pay for waking a thread.
EXPLORING_STRIDES, SETTLING_STRIDES = (8, 4, 2), (2, 1)
LEAST_EXPLORING_GAIN = 1e-3  # A smaller share of the error does not pay for another move.
ASTRAY = 2.0  # If refining ends at this many times the sample's error, its search went wrong.
UNINFORMED = 0.98  # Of the targets' variance: a sample with this error has found no pattern.


class Tuned(NamedTuple):
    settings: tuple[Any, ...]
    error: float
    C: float
    search: Result | None


def is_auto(value: Any) -> bool:
    return value is None or checks.is_auto(value)


def half_octaves(middle: float, octaves: int) -> Vector:
    return middle * 2 ** (np.arange(-2 * octaves, 2 * octaves + 1) / 2)


def total_variance(X: Matrix) -> float:
    """Half the mean squared distance between rows, or 1 if they are all alike."""
    with np.errstate(over="ignore", invalid="ignore"):
        variance = float(X.var(axis=0).sum())
    if not np.isfinite(variance):
        raise InputError("The inputs are too large to square. Use scale=True.")
    return variance or 1.0


def explored_rows(rows: int) -> int:
    return min(rows, max(LEAST_EXPLORED_ROWS, int(rows * EXPLORED_SHARE)))


def moved(place: Place, index: int, step: int) -> Place:
    return (*place[:index], place[index] + step, *place[index + 1 :])


@dataclass
class Tuner:
    """``matrix(settings, X)`` gives a new Gram matrix of the rows `X`, or tall features."""

    matrix: Callable[[tuple[Any, ...], Matrix], Matrix]
    axes: Sequence[Axis]
    rows: RidgeRows
    C: float | None
    has_bias: bool
    threads: int
    trials: dict[tuple[Place, int], PenaltyTrial] = field(default_factory=dict)

    def tune(self, count: int, swarm: Swarm | None = None) -> Tuned:
        """The best settings for the first `count` rows."""
        middle, search = tuple(len(axis) // 2 for axis in self.axes), None
        explored = explored_rows(count)
        with one_blas_thread():
            if swarm is not None and any(len(axis) > 1 for axis in self.axes):
                trial_at = partial(self.trial, count=explored)
                place, search = swarm_on_ladders(swarm, trial_at, self.axes, middle)
            else:
                scouted = min(MOST_SCOUTED_ROWS, int(count * SCOUTED_SHARE))
                scouted = min(explored, max(LEAST_EXPLORED_ROWS, scouted))
                place = self.descend(middle, scouted, EXPLORING_STRIDES)
                if self.is_informed(place, scouted):
                    explored = scouted
                else:
                    place = self.descend(middle, explored, (*EXPLORING_STRIDES, 1))
            if explored < count and self.is_informed(place, explored):
                found, valley = Settling(self, count, explored).descend(place)
                if valley.error < ASTRAY * self.trial(place, explored).error:
                    return Tuned(self.settings(found), valley.error, self.C or valley.C, search)
            # With no start to trust, every penalty is tried.
            place = self.descend(place, count, SETTLING_STRIDES)
            best = self.trial(place, count)
            return Tuned(self.settings(place), best.error, best.C, search)

    def settings(self, place: Place) -> tuple[Any, ...]:
        return tuple(axis[step] for axis, step in zip(self.axes, place, strict=True))

    def holds(self, place: Place) -> bool:
        return all(0 <= step < len(axis) for axis, step in zip(self.axes, place, strict=True))

    def trial(self, place: Place, count: int) -> PenaltyTrial:
        if (place, count) not in self.trials:
            X, targets, groups = self.rows.take(slice(count))
            spectrum = Spectrum.of(self.matrix(self.settings(place), X))
            self.trials[place, count] = spectrum.best_trial(targets, self.C, self.has_bias, groups)
        return self.trials[place, count]

    def is_informed(self, place: Place, count: int) -> bool:
        variance = self.rows.targets[:count].var(axis=0).mean()
        return self.C is not None or self.trial(place, count).error < UNINFORMED * variance

    def look_ahead(self, places: Sequence[Place], count: int) -> None:
        """Where there are idle cores, make at once the trials that will probably be asked for."""
        new = [each for each in places if self.holds(each) and (each, count) not in self.trials]

        def make(index: int) -> None:
            with suppress(InputError):  # It is raised again if the trial is asked for.
                self.trial(new[index], count)

        if self.threads > 1 and count >= LEAST_SHARED_ROWS:
            share_out(make, min(len(new), self.threads), self.threads)

    def descend(self, place: Place, count: int, strides: Sequence[int]) -> Place:
        for stride in strides:
            start = None
            while place != start:
                start = place
                # Downwards first: more rows support a finer model.
                for index, step in product(range(len(place)), (-stride, stride)):
                    while self.holds(ahead := moved(place, index, step)):
                        self.look_ahead([place, ahead, moved(place, index, -step)], count)
                        bar = self.trial(place, count).error * (1 - LEAST_EXPLORING_GAIN)
                        if self.trial(ahead, count).error >= bar:
                            break
                        place = ahead
        return place


@dataclass
class Settling:
    """A local search on `count` rows, which takes its first guesses from `explored` rows."""

    tuner: Tuner
    count: int
    explored: int
    valleys: dict[Place, Valley] = field(default_factory=dict)

    def descend(self, place: Place) -> tuple[Place, Valley]:
        self.visit(place, self.sampled_rung(place))
        for stride in SETTLING_STRIDES:
            start = None
            while place != start:
                start = place
                for index, step in product(range(len(place)), (-stride, stride)):
                    while self.improves(place, index, step):
                        place = moved(place, index, step)
        return place, self.valleys[place]

    def sampled_rung(self, place: Place) -> float:
        return rung_of(self.tuner.trial(place, self.explored).cautious_C)

    def visit(self, place: Place, rung: float, rival: Valley | None = None) -> None:
        tuner = self.tuner
        rows = tuner.rows.take(slice(self.count))
        matrix = tuner.matrix(tuner.settings(place), rows.X)
        system = factored(matrix, rows, tuner.has_bias, tuner.threads)
        self.valleys[place] = find_valley(system, tuner.C, rung, rival, tuner.threads)

    def improves(self, place: Place, index: int, step: int) -> bool:
        here, ahead = self.valleys[place], moved(place, index, step)
        if not self.tuner.holds(ahead):
            return False
        if ahead not in self.valleys:
            behind, beyond, far_behind = (
                self.valleys.get(moved(place, index, times * step)) for times in (-1, 2, -2)
            )
            if beyond and far_behind and not promises(far_behind.error, here.error, beyond.error):
                return False
            # The best penalty changes steadily along an axis.
            if beyond:
                drift = (beyond.rung - here.rung) / 2
            elif behind:
                drift = here.rung - behind.rung
            else:
                drift = self.sampled_rung(ahead) - self.sampled_rung(place)
            self.visit(ahead, here.rung + drift, here)
        return self.valleys[ahead].error < here.error * (1 - WORTHWHILE_GAIN)


def promises(behind: float, here: float, beyond: float) -> bool:
    """Whether errors at equal steps leave room for a gain half way from `here` to `beyond`."""
    # The parabola through the three, with a margin of a third of the way to its tangent.
    slope, bend = (beyond - behind) / 2, (beyond + behind) / 2 - here
    return slope / 2 + bend / 6 < -WORTHWHILE_GAIN * here


def swarm_on_ladders(
    swarm: Swarm, trial_at: Callable[[Place], PenaltyTrial], axes: Sequence[Axis], start: Place
) -> tuple[Place, Result]:
    """The swarm moves on a log scale, and each of its points counts as the nearest candidate."""
    names = [f"p{number}" for number in range(1, len(axes) + 1)]
    free = {name: axis for name, axis in zip(names, axes, strict=True) if len(axis) > 1}

    def nearest(point: dict[str, float]) -> Place:
        return tuple(
            int(abs(np.log(np.divide(free[name], point[name]))).argmin()) if name in free else 0
            for name in names
        )

    def point_at(place: Place) -> dict[str, float]:
        rungs = dict(zip(names, place, strict=True))
        return {name: axis[rungs[name]] for name, axis in free.items()}

    bounds = {name: Real(axis[0], axis[-1], log=True) for name, axis in free.items()}
    search = swarm(lambda point: trial_at(nearest(point)).error, bounds, x0=point_at(start))
    place = nearest(search.x)
    return place, replace(search, x=point_at(place) | {"C": trial_at(place).C})
