"""One run with several objectives, stepped from Python."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.checks import flag, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.routine import Routine
from swarmfit.compiled.state import contents, fill
from swarmfit.engine import driver
from swarmfit.engine.bounds import space_of
from swarmfit.engine.contract import (
    CONTINUE,
    MODEST_COORDINATES,
    MOST_COORDINATES,
    MOST_OBJECTIVES,
    Optimizer,
    Scores,
)
from swarmfit.engine.fronts import archive, curve
from swarmfit.engine.fronts.front import Front
from swarmfit.engine.fronts.projection import Projector, find_equalities, new_projector
from swarmfit.engine.problem import as_constraint_rows, as_numbers
from swarmfit.engine.record import NO_TOLERANCES
from swarmfit.engine.search import INTERRUPTED, MESSAGES, Internals, Search, shortfall, whole_from
from swarmfit.engine.space import Space
from swarmfit.errors import InputError

STALLED = "Stalled: no more points have joined the front."
MOST_TRIES = 50  # Points to try, to find one at which the objectives can be counted.
USUAL_SIZE, USUAL_SIZE_FOR_TWO, MOST_SIZE = 300, 200, 10**5


def directions_of(maximize: Any, objectives: int) -> Vector:
    """The sign of each objective."""
    wishes = [maximize] * objectives if np.ndim(maximize) == 0 else list(maximize)
    if len(wishes) != objectives:
        raise InputError(f"maximize lists {len(wishes)} objectives, but there are {objectives}.")
    return np.array([-1.0 if flag("maximize", wish) else 1.0 for wish in wishes])


def first_points(space: Space, x0: Any = None, count: int = MOST_TRIES) -> Matrix:
    """The start points, followed by fixed random points that do not depend on the seed."""
    rows = max(1, min(count, MODEST_COORDINATES // space.dim))
    draws = np.random.default_rng(0).random((rows, space.dim))
    return np.vstack([space.starts(x0), space.lower + draws * (space.upper - space.lower)])


def closed_space(space: Space) -> Space:
    if space.is_open is not None:
        raise InputError("Several objectives need finite bounds for every variable.")
    return space


class FrontSearch(Search):
    """What `Search` makes for several objectives."""

    def __init__(
        self,
        bounds: Any,
        method: str | Optimizer = "auto",
        options: Mapping[str, Any] | None = None,
        *,
        objectives: int,
        front_size: int | None = None,
        maximize: Any = False,
        x0: Any = None,
        _adds_tolerance: bool = True,
        **keywords: Any,
    ) -> None:
        for name in "target", "tol", "noisy":
            if (given := keywords.pop(name, None)) is not None and given is not False:
                raise InputError(f"{name} can be used only with one objective.")
        space = closed_space(bounds if isinstance(bounds, Space) else space_of(bounds, x0))
        objectives = whole("objectives", objectives, 2, MOST_OBJECTIVES)
        self.signs = directions_of(maximize, objectives)
        most = min(MOST_SIZE, MOST_COORDINATES // (curve.SPARE * space.dim))
        self.stated_size = front_size is not None and whole(
            "front_size", front_size, objectives, most
        )
        self.adds_tolerance = _adds_tolerance
        starts = first_points(space, None, 1) if x0 is None else space.starts(x0)
        self.internals = Internals(starts=starts, repairs=False)
        super().__init__(
            space,
            method,
            options,
            objectives=objectives,
            maximize=self.signs[0] < 0,
            noisy=False,
            **keywords,
        )

    @property
    def kind(self) -> Any:
        """The module that keeps such a front."""
        return curve if len(self.signs) == 2 else archive

    def begin(self) -> None:
        objectives, run = len(self.signs), self.run
        usual = USUAL_SIZE_FOR_TWO if objectives == 2 else USUAL_SIZE
        self.size = self.stated_size or max(usual, getattr(self.options, "pop_size", None) or 0)
        self.task.check_size(self.size)
        self.keeper = self.kind.new_front(
            max(self.size, usual), self.space.dim, self.signs, self.most_evals
        )
        self.look_for_equalities()
        run.watches_collapse = False
        super().begin()

    def look_for_equalities(self) -> None:
        """Start collecting constraint values in `sample`, to find pairs that form an equality."""
        count = self.task.constraints or 0
        self.sample: Matrix | None = np.zeros((0, count)) if count > 1 else None
        self.projection: Projector | None = None

    def link(self, gather: Routine = driver.NO_GATHER) -> None:
        super().link(Routine(self.kind.take, driver.GATHER, self.keeper))

    def is_in_machine_code(self, repair: Any) -> bool:
        return not (self.steps is None or self.sample is not None or self.projection)

    def as_outcomes(self, values: Any, constraints: Any, count: int) -> Matrix:
        rows = as_numbers(values, "tell() was given", "real numbers")
        if rows.shape != (count, len(self.signs)):
            raise InputError(
                f"tell() was given values of shape {rows.shape}, but each of the {count} points "
                f"needs a row of {len(self.signs)}."
            )
        excesses = rows[:, :0]
        if constraints is not None:
            excesses = as_constraint_rows(constraints, count, "tell() was given")
        if excesses.shape[1] != self.task.constraints:
            raise InputError(
                f"tell() was given {excesses.shape[1]} constraint values per point, but the "
                f"Search was made with constraints={self.task.constraints}."
            )
        return np.hstack([rows, excesses])

    def _accept(self, outcomes: Matrix) -> None:
        run, batch, count = self.run, self.run.batch, len(outcomes)
        if self.is_in_machine_code(None):
            self.turn.enter(self.steps, outcomes)
            return
        self.is_between_steps = False
        if count:
            numbers, rows = self.pending()[:count], slice(run.evaluated, run.evaluated + count)
            tolerances = self.projection.tolerances if self.projection else NO_TOLERANCES
            is_whole = driver.accept(run, outcomes, tolerances)
            self.gather(numbers, batch.outcomes[rows], batch.scores[rows])
            if is_whole:
                driver.conclude(run, self.verdict())
        self.go_on()

    def gather(self, numbers: Matrix, outcomes: Matrix, scores: Scores) -> None:
        if self.kind.take(self.keeper, numbers, outcomes, scores):
            self.run.record.improved_at = self.run.record.nfev

    def take_out_of_turn(self, numbers: Matrix, outcomes: Matrix) -> Scores:
        self.gather(numbers, outcomes, scores := super().take_out_of_turn(numbers, outcomes))
        return scores

    def verdict(self) -> int:
        batch = self.run.batch
        if self.sample is not None:
            excesses = batch.outcomes[: batch.size, len(self.signs) :]
            sample = np.vstack([self.sample, excesses[np.isfinite(excesses).all(axis=1)]])
            sides = find_equalities(sample, len(self.signs))
            self.sample = sample if sides is None else None
            if sides is not None and len(sides):
                self.projection = new_projector(sides, self.task, batch, self.adds_tolerance)
        if self.projection and not self.projection.tell(batch):
            return CONTINUE
        return whole_from("tell", self.optimizer.tell(self.state, batch))

    def go_on(self) -> None:
        run, projection, self.is_between_steps = self.run, self.projection, False
        if run.status == driver.RUNNING and run.evaluated == run.wanted:
            if projection and projection.held:
                count = projection.ask(run.batch)
            else:
                count = whole_from("ask", self.optimizer.ask(self.state, run.batch))
                if projection:
                    projection.predict(run.batch, count)
            driver.propose(run, count)
        self.is_between_steps = True

    def restart(self) -> None:
        """Begin the optimizer's search anew, from the front."""
        numbers, _ = self.thinned(max(2, len(self.run.batch.points) - 1))
        task = replace(self.task, rng=self.run.batch.rng, starts=self.space.coordinates(numbers))
        self.state, self.run.batch.size = self.optimizer.init(task, self.options)[0], 0
        self.link()

    def contents(self) -> dict[str, Any]:
        return {
            "keeper": contents(self.keeper),
            "sample": self.sample,
            "projection": self.projection and contents(self.projection),
        }

    def fill(self, stored: dict[str, Any], goes_on: bool) -> None:
        """Restore what `contents` returned. Unless `goes_on`, restore only the front."""
        keeper, kept = self.keeper, stored["keeper"]
        dropped = np.resize(kept["dropped"], keeper.dropped.shape)  # A larger budget has more room.
        fill(keeper, kept | {"size": keeper.size, "dropped": dropped})
        whole("count", keeper.count, 0, len(keeper.points) - 1)
        whole("drops", keeper.drops, 0)
        self.look_for_equalities()
        if goes_on:
            self.sample = stored["sample"]
        if goes_on and stored["projection"]:
            sides = stored["projection"]["sides"]
            self.projection = new_projector(sides, self.task, self.run.batch, self.adds_tolerance)
            fill(self.projection, stored["projection"])

    def thinned(self, size: int) -> tuple[Matrix, Matrix]:
        """The points and signed values of up to `size` members, sorted by the first objective."""
        return self.kind.thinned(self.keeper, size)

    def standing(self) -> str:
        count = min(self.keeper.count, self.size)
        return "none feasible" if self.keeper.violation else f"{count:,} points on the front"

    def result(self) -> Front:  # type: ignore[override]
        """The front so far."""
        if not self.run.record.nfev:
            raise RuntimeError("There is no result until a point has been evaluated.")
        numbers, values = self.thinned(self.size)
        violation = self.keeper.violation if len(values) else math.inf
        message = self.stopped or (MESSAGES | {driver.STALLED: STALLED})[self.run.status]
        return Front(
            x=self.space.points(numbers),
            fun=values * self.signs + 0.0,
            nfev=self.run.record.nfev,
            nit=self.run.nit,
            success=self.stopped != INTERRUPTED and not violation,
            message=message + shortfall(violation) + self.remarks,
            violation=violation,
            maximize=tuple((self.signs < 0).tolist()),
        )
